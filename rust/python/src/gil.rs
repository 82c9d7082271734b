//! State that the GIL guards, and taking the GIL where PyO3 cannot know that it was let go.

use std::cell::{RefCell, RefMut};

use pyo3::{PyTraverseError, PyVisit, Python, ffi};

/// A value that only the holder of the GIL can reach. No Python code may run during a borrow.
#[derive(Default)]
pub struct GilCell<T>(RefCell<T>);

// SAFETY: every access needs the GIL, which the module declares that it uses.
unsafe impl<T: Send> Sync for GilCell<T> {}

impl<T> GilCell<T> {
    #[inline]
    pub fn borrow(&self, _: Python) -> RefMut<'_, T> {
        self.0.borrow_mut()
    }

    /// For `__traverse__`. A value that is borrowed stays so for the whole collection, and is left out.
    pub fn traverse(
        &self,
        _holds_gil: &PyVisit,
        visit: impl FnOnce(&T) -> Result<(), PyTraverseError>,
    ) -> Result<(), PyTraverseError> {
        self.0.try_borrow().map_or(Ok(()), |value| visit(&value))
    }
}

/// Whether Python knows the calling thread. It forgets one that is ending before the destructors of other keys run.
pub fn has_thread_state() -> bool {
    // SAFETY: neither needs the GIL.
    unsafe { ffi::Py_IsInitialized() != 0 && !ffi::PyGILState_GetThisThreadState().is_null() }
}

/// Like `Python::attach`, on a blocked thread that may have released the GIL behind PyO3's back.
pub fn with_gil<R>(work: impl FnOnce(Python) -> R) -> R {
    struct Ensured(ffi::PyGILState_STATE);

    impl Drop for Ensured {
        fn drop(&mut self) {
            // SAFETY: this is the state that the matching call returned.
            unsafe { ffi::PyGILState_Release(self.0) }
        }
    }

    crate::exit::protect_thread();
    // SAFETY: every VM is closed before the interpreter finalises.
    let _ensured = Ensured(unsafe { ffi::PyGILState_Ensure() });
    Python::attach(work)
}
