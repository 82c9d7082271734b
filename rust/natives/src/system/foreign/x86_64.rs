//! One call by the System V convention, with arguments that are already in their places.

use std::arch::asm;

/// Registers by their number in the instruction set, and the arguments on the stack.
#[derive(Default)]
pub struct Machine {
    pub integers: [u64; 16],
    /// The lower halves.
    pub vectors: [u64; 16],
    pub stack: Vec<u64>,
}

impl Machine {
    /// Calls `target`, and leaves its results in the registers.
    ///
    /// # Safety
    /// `target` is a C function that takes these arguments and does not unwind.
    pub unsafe fn call(&mut self, target: u64) {
        // The stack stays aligned to 16 bytes.
        self.stack.resize(self.stack.len().next_multiple_of(2), 0);
        let Machine { integers, vectors, stack } = self;
        // SAFETY: the callee preserves r12, from which the stack pointer is restored; the rest is passed on.
        unsafe {
            asm!(
                "mov r12, rsp",
                "2: sub r13, 1",
                "jb 3f",
                "push qword ptr [r10 + 8 * r13]",
                "jmp 2b",
                "3: call r11",
                "mov rsp, r12",
                in("r10") stack.as_ptr(),
                in("r11") target,
                out("r12") _,
                inout("r13") stack.len() => _,
                inout("rax") integers[0],
                in("rcx") integers[1],
                inout("rdx") integers[2],
                in("rsi") integers[6],
                in("rdi") integers[7],
                in("r8") integers[8],
                in("r9") integers[9],
                inout("xmm0") vectors[0],
                inout("xmm1") vectors[1],
                in("xmm2") vectors[2],
                in("xmm3") vectors[3],
                in("xmm4") vectors[4],
                in("xmm5") vectors[5],
                in("xmm6") vectors[6],
                in("xmm7") vectors[7],
                clobber_abi("C"),
            );
        }
    }
}
