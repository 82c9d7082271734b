//! Keeps Python's exit from tearing through the VM's frames.
//!
//! While the interpreter finalises, Python before 3.14 ends any other thread that wants the GIL with `pthread_exit`.
//! That unwinds the stack, which aborts the process if Rust or Java frames are on it. So each thread that runs Java
//! has a cleanup handler that makes it sleep instead, as later versions of Python do.

use std::cell::{OnceCell, UnsafeCell};
use std::ffi::c_void;

/// Room for the C library's record of a handler.
#[derive(Default)]
struct Record(UnsafeCell<[usize; 4]>);

unsafe extern "C" {
    fn _pthread_cleanup_push(record: *mut [usize; 4], handler: extern "C" fn(*mut c_void), argument: *mut c_void);
}

thread_local! {
    /// The C library runs a handler once unwinding has passed its record, and at once if that is not on the stack.
    static RECORD: OnceCell<Box<Record>> = const { OnceCell::new() };
}

extern "C" fn sleep_if_finalizing(_: *mut c_void) {
    // SAFETY: neither call has preconditions.
    unsafe {
        while pyo3::ffi::Py_IsInitialized() == 0 {
            libc::pause();
        }
    }
}

/// Protects the calling thread for the rest of its life.
pub fn protect_thread() {
    let register = || {
        let record = Box::<Record>::default();
        // SAFETY: the record outlives its use, since a thread's handlers run before its local values are dropped.
        unsafe { _pthread_cleanup_push(record.0.get(), sleep_if_finalizing, std::ptr::null_mut()) };
        record
    };
    // A thread whose local values are already gone is past the point where handlers run.
    let _ = RECORD.try_with(|record| _ = record.get_or_init(register));
}
