//! Memory that C has passed, and memory that is made for C.

use std::ffi::CStr;

use vm::Running;

use crate::check::{Issue, Outcome, misuse};

/// An argument that points to C's memory. C vouches that it is null, or is as long as the function requires.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

impl<T: Copy> Pointer<T> {
    /// # Safety
    /// C has passed it for a `T`, and it is used only during that call.
    pub unsafe fn new(address: u64) -> Pointer<T> {
        Pointer(address as *mut T)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn items<'a>(self, length: usize) -> Outcome<&'a mut [T]> {
        match length {
            0 => Ok(&mut []),
            _ if self.0.is_null() => Err(misuse("a pointer is null")),
            // SAFETY: C's promise.
            _ => Ok(unsafe { std::slice::from_raw_parts_mut(self.0, length) }),
        }
    }

    #[inline]
    pub fn read(self) -> Option<T> {
        // SAFETY: C's promise.
        unsafe { self.0.as_ref() }.copied()
    }

    /// Does nothing if it is null.
    #[inline]
    pub fn write(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: C's promise.
            unsafe { self.0.write(value) }
        }
    }
}

impl Pointer<u8> {
    /// The bytes before the next NUL.
    #[inline]
    pub fn text<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: C's promise.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes())
    }

    /// Frees what [`copy_for_c`] has made.
    pub fn release(self, t: &Running) -> Outcome<()> {
        if !self.0.is_null() {
            Issue::Copy.verify(t, self.address())?;
            Issue::Copy.take_back(t, self.address());
            // SAFETY: C's promise.
            unsafe { libc::free(self.0.cast()) };
        }
        Ok(())
    }
}

/// A copy that C has until it releases it. A wide NUL follows it, as C expects of any string.
///
/// # Safety
/// `bytes` is readable until the next safepoint.
pub unsafe fn copy_for_c(t: &Running, bytes: *const [u8], is_copy: Pointer<u8>) -> Outcome<usize> {
    const END: usize = size_of::<u16>();
    // SAFETY: the memory is fresh, and has room for both.
    let copy = unsafe {
        let copy = libc::malloc(bytes.len() + END).cast::<u8>();
        if copy.is_null() {
            return Err(t.throw("java/lang/OutOfMemoryError", "no native memory for a copy").into());
        }
        copy.copy_from_nonoverlapping(bytes.cast(), bytes.len());
        copy.add(bytes.len()).write_bytes(0, END);
        copy
    };
    is_copy.write(true.into());
    Ok(Issue::Copy.give(t, copy as usize))
}
