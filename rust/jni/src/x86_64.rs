//! Being called by C, by the System V convention.
//!
//! [`entry`] saves the registers as a variadic C function does. So a [`VaList`] reads the arguments of any call, and
//! variadic functions need nothing special.

use std::arch::naked_asm;
use std::mem::offset_of;

/// The registers of the integer arguments, by their number in the instruction set.
const INTEGER_ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];
const INTEGER_RESULTS: [usize; 2] = [0, 2];

/// The bytes of a thunk's code, and of its [`Target`].
pub const THUNK_SIZE: usize = size_of::<Target>();

/// A call from C in progress.
#[repr(C, align(16))]
pub struct Incoming {
    integers: [u64; 6],
    /// Only the lower halves are saved.
    vectors: [[u64; 2]; 8],
    stack: *const u64,
    integer_results: [u64; 2],
    vector_results: [u64; 2],
}

/// Where a thunk leads.
#[repr(C)]
pub struct Target {
    pub context: *const (),
    pub handler: unsafe extern "C" fn(*const (), *mut Incoming),
}

/// C's `va_list`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

impl Incoming {
    #[inline]
    pub(crate) fn arguments(&self) -> VaList {
        let vector_offset = offset_of!(Incoming, vectors) as u32;
        VaList { integer_offset: 0, vector_offset, stack: self.stack, registers: std::ptr::from_ref(self).cast() }
    }

    /// The argument in the register with this number in the instruction set.
    pub fn integer(&self, number: usize) -> u64 {
        self.integers[index_among(&INTEGER_ARGUMENTS, number)]
    }

    pub fn vector(&self, number: usize) -> u64 {
        self.vectors[number][0]
    }

    /// # Safety
    /// C has passed that many words on the stack.
    pub unsafe fn stack_word(&self, index: usize) -> u64 {
        // SAFETY: passed on.
        unsafe { *self.stack.add(index) }
    }

    /// A result of any type that one register holds.
    #[inline]
    pub fn set_result(&mut self, bits: u64) {
        self.integer_results = [bits, 0];
        self.vector_results = [bits, 0];
    }

    pub fn set_integer_result(&mut self, number: usize, bits: u64) {
        self.integer_results[index_among(&INTEGER_RESULTS, number)] = bits;
    }

    pub fn set_vector_result(&mut self, number: usize, bits: u64) {
        self.vector_results[number] = bits;
    }
}

fn index_among(registers: &[usize], number: usize) -> usize {
    registers.iter().position(|&register| register == number).expect("the convention uses this register")
}

impl VaList {
    /// # Safety
    /// The call is in progress, and has another argument that is no float.
    #[inline]
    pub unsafe fn integer(&mut self) -> u64 {
        let offset = self.integer_offset as usize;
        self.integer_offset += size_of::<u64>() as u32;
        // SAFETY: passed on.
        unsafe { self.take(offset, offset_of!(Incoming, vectors)) }
    }

    /// # Safety
    /// The call is in progress, and has another argument that is a float.
    #[inline]
    pub unsafe fn float(&mut self) -> u64 {
        let offset = self.vector_offset as usize;
        self.vector_offset += size_of::<[u64; 2]>() as u32;
        // SAFETY: passed on.
        unsafe { self.take(offset, offset_of!(Incoming, stack)) }
    }

    /// # Safety
    /// There is an argument at `offset` among the registers, or if that is not before `end`, on the stack.
    #[inline]
    unsafe fn take(&mut self, offset: usize, end: usize) -> u64 {
        // SAFETY: passed on.
        unsafe {
            if offset < end {
                return *self.registers.add(offset).cast();
            }
            self.stack = self.stack.add(1);
            *self.stack.sub(1)
        }
    }
}

/// Code that goes to [`entry`] with the address of its target, which lies `distance` bytes after it. The address of `entry`
/// is in the word at `entry_distance`.
pub fn thunk_code(distance: usize, entry_distance: usize) -> [u8; THUNK_SIZE] {
    const TRAP: u8 = 0xcc;
    let [a, b, c, d] = (distance as u32 - 7).to_le_bytes();
    let [e, f, g, h] = (entry_distance as u32 - 13).to_le_bytes();
    // `lea r10, [rip + abcd]` ends at byte 7, and `jmp [rip + efgh]` at byte 13.
    [0x4c, 0x8d, 0x15, a, b, c, d, 0xff, 0x25, e, f, g, h, TRAP, TRAP, TRAP]
}

/// # Safety
/// Only a thunk jumps here.
#[unsafe(naked)]
pub unsafe extern "C" fn entry() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, {size}",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0,1,2,3,4,5,6,7",
        "movq [rsp + {vectors} + 16 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rbp + 16]",
        "mov [rsp + {stack}], rax",
        "mov rdi, [r10 + {context}]",
        "mov rsi, rsp",
        "call qword ptr [r10 + {handler}]",
        "mov rax, [rsp + {integer_results}]",
        "mov rdx, [rsp + {integer_results} + 8]",
        "movq xmm0, [rsp + {vector_results}]",
        "movq xmm1, [rsp + {vector_results} + 8]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        size = const size_of::<Incoming>(),
        vectors = const offset_of!(Incoming, vectors),
        stack = const offset_of!(Incoming, stack),
        integer_results = const offset_of!(Incoming, integer_results),
        vector_results = const offset_of!(Incoming, vector_results),
        context = const offset_of!(Target, context),
        handler = const offset_of!(Target, handler),
    )
}
