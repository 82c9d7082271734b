//! The interpreter's ways into compiled code. The ways back are in `compiled`.
//!
//! The caller of each is the thread that it passes, and is running.

use layout::ThreadInfo;
use layout::call::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, Place, places};

use crate::arch::{self, Returned};
use crate::metadata::{Method, MethodRef};
use crate::runtime::Thread;

/// Calls a method's compiled code. An exception is left in the thread.
///
/// # Safety
/// `arguments` holds the method's arguments and is readable for at least eight words; `entry` is or
/// was its entry point since the last safepoint.
#[inline]
pub(super) unsafe fn call(thread: &Thread, method: MethodRef, entry: usize, arguments: *const u64) -> u64 {
    // SAFETY: passed on.
    let returned = unsafe {
        if method.has_plain_arguments {
            arch::call_compiled(method.address(), arguments, arguments, info_of(thread), entry)
        } else {
            call_placing_arguments(thread, method, entry, arguments)
        }
    };
    result_of(&method, returned)
}

/// # Safety
/// As for [`call`].
#[inline(never)]
unsafe fn call_placing_arguments(thread: &Thread, method: MethodRef, entry: usize, arguments: *const u64) -> Returned {
    let mut integers = [0; INTEGER_ARGUMENTS];
    let mut floats = [0; FLOAT_ARGUMENTS];
    for (index, place) in places(method.parameters.iter().copied()).enumerate() {
        // SAFETY: there is an argument for each parameter.
        let value = unsafe { *arguments.add(index) };
        match place {
            Place::Integer(register) => integers[register] = value,
            Place::Float(register) => floats[register] = value,
            Place::Overflow(slot) => thread.carrier().info.overflow[slot].set(value),
        }
    }
    // SAFETY: the arguments are in their places.
    unsafe { arch::call_compiled(method.address(), integers.as_ptr(), floats.as_ptr(), info_of(thread), entry) }
}

/// Continues an interpreted frame in OSR code.
///
/// # Safety
/// `entry` is code for the frame's method and loop, and `registers` are the frame's.
pub(super) unsafe fn call_osr(thread: &Thread, method: MethodRef, entry: usize, registers: *mut u64) -> u64 {
    let arguments = [registers as u64; FLOAT_ARGUMENTS];
    // SAFETY: passed on.
    result_of(&method, unsafe {
        arch::call_compiled(method.address(), arguments.as_ptr(), arguments.as_ptr(), info_of(thread), entry)
    })
}

#[inline]
pub(super) fn result_of(method: &Method, Returned(integer, float): Returned) -> u64 {
    if method.result.is_some_and(|ty| ty.kind().is_float()) { float.to_bits() } else { integer }
}

/// What compiled code keeps in its thread register. The stubs take it back as the whole thread, which starts with it.
#[inline(always)]
fn info_of(thread: &Thread) -> *const ThreadInfo {
    std::ptr::from_ref(thread).cast()
}
