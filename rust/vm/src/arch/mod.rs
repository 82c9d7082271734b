//! All that is particular to x86-64 and Linux: the stubs between Rust and compiled code, and the
//! native stack.
//!
//! The stubs out of compiled code store registers in a [`Saved`], call Rust, load them again and
//! leave the frame that the saved frame pointer names. So Rust pops compiled frames by changing
//! the `Saved`, and nothing ever jumps over a Rust frame.
//!
//! Each stub describes its frame with `.cfi` directives, which only debuggers and profilers read.
//!
//! Compiled code keeps its thread in `r15`. The stubs find the functions that they call there too, in its [`Exits`].

pub mod assembler;
mod c_call;
mod copy;
mod interrupt;

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use layout::ThreadInfo;

use self::c_call::ARGUMENTS;
pub use self::c_call::{CCall, CPlace, argument_register, c_places};
pub use self::copy::{copy_references, zero_new_object};
pub use self::interrupt::{Interrupted, frameless_return_slot, is_in_entry_stub, is_in_exit_stub};

/// The functions that the stubs call. A thread has them at [`EXITS_OFFSET`].
#[repr(C)]
pub struct Exits<Thread> {
    /// Compiled code calls a method that has none.
    pub on_call: Exit<Thread>,
    /// Compiled code asks for a service, such as memory.
    pub on_runtime_call: Exit<Thread>,
    /// A call returns to a frame that must deoptimize.
    pub on_redirected_return: Exit<Thread>,
}

pub type Exit<Thread> = unsafe extern "C" fn(&Thread, &mut Saved);

pub const EXITS_OFFSET: usize = size_of::<ThreadInfo>();

#[repr(C)]
pub struct Saved {
    /// By hardware number.
    integers: [u64; 16],
    vectors: [[u64; 2]; 16],
}

const RESULT: usize = 0;
const FRAME_POINTER: usize = 5;

impl Saved {
    pub fn integer_argument(&self, index: usize) -> u64 {
        self.integers[ARGUMENTS[index]]
    }

    pub fn float_argument(&self, index: usize) -> u64 {
        self.vectors[index][0]
    }

    pub fn result(&self, is_float: bool) -> u64 {
        if is_float { self.vectors[0][0] } else { self.integers[RESULT] }
    }

    pub fn set_result(&mut self, bits: u64) {
        self.integers[RESULT] = bits;
        self.vectors[0][0] = bits;
    }

    /// The frame from which the stub will return.
    pub fn frame_pointer(&self) -> usize {
        self.integers[FRAME_POINTER] as usize
    }

    /// Makes the stub return from the frame at `frame_pointer`. A Java call preserves no other register.
    pub fn pop_frame(&mut self, frame_pointer: usize) {
        self.integers[FRAME_POINTER] = frame_pointer as u64;
    }
}

/// Where a frame keeps its caller's frame pointer.
pub fn caller_slot(frame_pointer: usize) -> *mut usize {
    frame_pointer as *mut usize
}

pub fn return_slot(frame_pointer: usize) -> *mut usize {
    (frame_pointer + size_of::<usize>()) as *mut usize
}

macro_rules! open_frame {
    () => {
        "push rbp
         .cfi_def_cfa_offset 16
         .cfi_offset rbp, -16
         mov rbp, rsp
         .cfi_def_cfa_register rbp"
    };
}

/// Opens a frame after a return, so it first takes back the slot of the return address.
///
/// While the stub's address is on a stack, a debugger sees it in place of the frame that waits, and goes on from that
/// frame's pointer. It looks one byte before a return address, so the stub is entered after a `nop`.
macro_rules! reopen_frame {
    () => {
        ".cfi_def_cfa rbp, 16
         .cfi_offset rbp, -16
         nop
         sub rsp, 8
         push rbp
         mov rbp, rsp"
    };
}

macro_rules! stub {
    ($name:ident, $entry:expr, $handler:ident, save $save:tt $save_vectors:literal, load $load:tt $load_vectors:literal) => {
        #[unsafe(naked)]
        #[unsafe(link_section = "tierup_exits")]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                $entry,
                "sub rsp, {size}",
                stub!(@save $save),
                concat!(".irp n, ", $save_vectors),
                "movaps [rsp + 128 + 16 * \\n], xmm\\n",
                ".endr",
                "mov rdi, r15",
                "mov rsi, rsp",
                "call qword ptr [r15 + {handler}]",
                concat!(".irp n, ", $load_vectors),
                "movq xmm\\n, [rsp + 128 + 16 * \\n]",
                "movhps xmm\\n, [rsp + 136 + 16 * \\n]",
                ".endr",
                stub!(@load $load),
                "leave",
                ".cfi_def_cfa rsp, 8",
                ".cfi_same_value rbp",
                "ret",
                ".cfi_endproc",
                size = const size_of::<Saved>(),
                handler = const EXITS_OFFSET + offset_of!(Exits<()>, $handler),
            )
        }
    };
    (@save [$($register:ident $number:literal)*]) => {
        concat!($("mov [rsp + 8 * ", $number, "], ", stringify!($register), "\n"),*)
    };
    (@load [$($register:ident $number:literal)*]) => {
        concat!($("mov ", stringify!($register), ", [rsp + 8 * ", $number, "]\n"),*)
    };
}

// Rust preserves the registers that are not listed.
stub!(runtime_stub, open_frame!(), on_runtime_call,
    save [rax 0 rcx 1 rdx 2 rbp 5 rsi 6 rdi 7 r8 8 r9 9 r10 10 r11 11]
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
    load [rax 0 rcx 1 rdx 2 rbp 5 rsi 6 rdi 7 r8 8 r9 9 r10 10 r11 11]
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");

stub!(integer_runtime_stub, open_frame!(), on_runtime_call,
    save [rax 0 rcx 1 rdx 2 rbp 5 rsi 6 rdi 7 r8 8 r9 9 r10 10 r11 11] "0",
    load [rax 0 rcx 1 rdx 2 rbp 5 rsi 6 rdi 7 r8 8 r9 9 r10 10 r11 11] "0");

stub!(interpreter_stub, open_frame!(), on_call,
    save [rcx 1 rdx 2 rbp 5 rsi 6 rdi 7 r8 8 r9 9] "0,1,2,3,4,5,6,7",
    load [rax 0 rbp 5] "0");

stub!(redirect_stub, reopen_frame!(), on_redirected_return,
    save [rax 0 rbp 5] "0",
    load [rax 0 rbp 5] "0");

#[unsafe(naked)]
unsafe extern "C" fn aged_stub() {
    naked_asm!(".cfi_startproc", "jmp {}", ".cfi_endproc", sym interpreter_stub)
}

/// The entry point of every method that has no compiled code.
#[inline]
pub fn interpreter_entry() -> usize {
    interpreter_stub as *const () as usize
}

/// An entry point that tells the JIT of the call, and then interprets it.
pub fn aged_entry() -> usize {
    aged_stub as *const () as usize
}

pub fn runtime_entry() -> usize {
    runtime_stub as *const () as usize
}

pub fn integer_runtime_entry() -> usize {
    integer_runtime_stub as *const () as usize
}

/// The return address that makes a frame deoptimize.
pub fn redirect_entry() -> usize {
    const NOP_LENGTH: usize = 1;
    redirect_stub as *const () as usize + NOP_LENGTH
}

/// Both registers in which a result may come back.
#[repr(C)]
pub struct Returned(pub u64, pub f64);

/// Calls compiled code with `method`, five integer arguments and eight float ones.
///
/// # Safety
/// The pointers are readable for that many words, `target` is code that takes them, and `thread` is the caller's.
#[unsafe(naked)]
#[unsafe(link_section = "tierup_entry")]
pub unsafe extern "C" fn call_compiled(
    method: usize,
    integers: *const u64,
    floats: *const u64,
    thread: *const ThreadInfo,
    target: usize,
) -> Returned {
    naked_asm!(
        ".cfi_startproc",
        open_frame!(),
        // Compiled code preserves none of these. The last push keeps the stack aligned.
        ".irp register, rbx, r12, r13, r14, r15, r15",
        "push \\register",
        ".endr",
        ".cfi_offset rbx, -24",
        ".cfi_offset r12, -32",
        ".cfi_offset r13, -40",
        ".cfi_offset r14, -48",
        ".cfi_offset r15, -56",
        "mov r15, rcx",
        "mov rax, r8",
        ".irp n, 0,1,2,3,4,5,6,7",
        "movq xmm\\n, [rdx + 8 * \\n]",
        ".endr",
        "mov rdx, [rsi + 8]",
        "mov rcx, [rsi + 16]",
        "mov r8, [rsi + 24]",
        "mov r9, [rsi + 32]",
        "mov rsi, [rsi]",
        "call rax",
        ".irp register, r15, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls a leaf with any signature that fits. The convention lets a callee ignore extra arguments.
///
/// # Safety
/// `address` is an `extern "C"` function of some of these arguments, for which they are valid.
pub unsafe fn call_leaf(address: usize, i: [u64; 10], floats: [u64; 4]) -> Returned {
    type Widest = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, f64, f64, f64, f64) -> Returned;
    let f = floats.map(f64::from_bits);
    // SAFETY: passed on.
    let leaf = unsafe { std::mem::transmute::<usize, Widest>(address) };
    leaf(i[0], i[1], i[2], i[3], i[4], i[5], i[6], i[7], i[8], i[9], f[0], f[1], f[2], f[3])
}

#[inline]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// A number for the calling OS thread that is not zero, and that no other live thread has.
#[inline]
pub fn os_thread() -> usize {
    let block;
    // SAFETY: by the ABI, this word is the address of the thread's control block.
    unsafe { asm!("mov {}, fs:0", out(reg) block, options(nomem, nostack, preserves_flags)) };
    block
}

/// The addresses of the calling thread's stack.
pub fn stack_bounds() -> std::ops::Range<usize> {
    /// Assumed where the system will not say.
    const SMALL_STACK: usize = 256 << 10;
    let mut bottom = std::ptr::null_mut();
    let mut size = 0;
    // SAFETY: the attributes are read only after the call that fills them has succeeded.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return stack_pointer() - SMALL_STACK..stack_pointer();
        }
        libc::pthread_attr_getstack(&attributes, &mut bottom, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    bottom as usize..bottom as usize + size
}
