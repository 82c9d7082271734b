//! One call to C, by the System V convention.

use std::arch::asm;

use layout::call::FLOAT_ARGUMENTS;

use super::assembler::Register;

/// The registers of the integer arguments, by hardware number.
pub const ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];

pub fn argument_register(index: usize) -> Register {
    Register(ARGUMENTS[index] as u8)
}

/// Where an argument travels, by its index among those that go the same way.
#[derive(Clone, Copy)]
pub enum CPlace {
    Integer(usize),
    Vector(usize),
    Stack(usize),
}

/// The place of each argument, given whether it is a float.
pub fn c_places(are_floats: impl Iterator<Item = bool>) -> impl Iterator<Item = CPlace> {
    let mut integers = (0..ARGUMENTS.len()).map(CPlace::Integer);
    let mut vectors = (0..FLOAT_ARGUMENTS).map(CPlace::Vector);
    let mut stack = (0..).map(CPlace::Stack);
    are_floats
        .map_while(move |is_float| if is_float { vectors.next() } else { integers.next() }.or_else(|| stack.next()))
}

/// Registers by their number in the instruction set, and the arguments on the stack.
#[derive(Default)]
pub struct CCall {
    pub integers: [u64; 16],
    /// The lower halves.
    pub vectors: [u64; 16],
    pub stack: Vec<u64>,
}

impl CCall {
    /// Each argument comes with whether it is a float.
    pub(crate) fn with(arguments: impl Iterator<Item = (bool, u64)> + Clone) -> CCall {
        let mut call = CCall::default();
        for (place, (_, bits)) in c_places(arguments.clone().map(|(is_float, _)| is_float)).zip(arguments) {
            match place {
                CPlace::Integer(index) => call.integers[ARGUMENTS[index]] = bits,
                CPlace::Vector(index) => call.vectors[index] = bits,
                CPlace::Stack(_) => call.stack.push(bits),
            }
        }
        call
    }

    pub(crate) fn result(&self, is_float: bool) -> u64 {
        if is_float { self.vectors[0] } else { self.integers[0] }
    }

    /// Calls `target`, and leaves its results in the registers.
    ///
    /// # Safety
    /// `target` is a C function that takes these arguments and does not unwind.
    pub unsafe fn call(&mut self, target: u64) {
        // The stack stays aligned to 16 bytes.
        self.stack.resize(self.stack.len().next_multiple_of(2), 0);
        let CCall { integers, vectors, stack } = self;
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
