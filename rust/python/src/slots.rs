//! Type slots that are written against CPython's own interface, and the metaclass that looks a method up by one.
//!
//! Through PyO3 and Python's `__getattr__`, the lookup would cost more than all the rest of a short call.

use std::ffi::{c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::LazyLock;

use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

static CLASS_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// How `type` itself looks an attribute up.
static TYPE_ATTRIBUTE: LazyLock<ffi::getattrofunc> = LazyLock::new(|| {
    // SAFETY: `type` has this slot, of this signature.
    unsafe { std::mem::transmute(ffi::PyType_GetSlot(&raw mut ffi::PyType_Type, ffi::Py_tp_getattro)) }
});

/// Runs the body of a slot, and raises its error or its panic.
///
/// # Safety
/// The thread holds the GIL.
#[inline]
pub unsafe fn slot(body: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>) -> *mut PyObject {
    let run = |py: Python| {
        let outcome = catch_unwind(AssertUnwindSafe(|| body(py).map(Bound::into_ptr)));
        outcome.unwrap_or_else(|_| Err(PanicException::new_err("tierup panicked"))).unwrap_or_else(|error| {
            error.restore(py);
            null_mut()
        })
    };
    // SAFETY: passed on.
    unsafe { Python::attach_unchecked(run) }
}

/// The base of the proxies' metaclass: a `type` that asks `_missing` about an attribute that it lacks.
pub fn class_type(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    Ok(CLASS_TYPE.get_or_try_init(py, || PyResult::Ok(new_class_type(py)?.cast_into()?.unbind()))?.bind(py))
}

fn new_class_type(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let mut slots = [
        ffi::PyType_Slot { slot: ffi::Py_tp_base, pfunc: (&raw mut ffi::PyType_Type).cast() },
        ffi::PyType_Slot { slot: ffi::Py_tp_getattro, pfunc: class_attribute as *mut c_void },
        ffi::PyType_Slot::default(),
    ];
    let name = c"tierup._core.ClassType".as_ptr();
    let flags = ffi::Py_TPFLAGS_BASETYPE as c_uint;
    let mut spec = ffi::PyType_Spec { name, basicsize: 0, itemsize: 0, flags, slots: slots.as_mut_ptr() };
    // SAFETY: the slots end with an empty one, and the result is a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)) }
}

unsafe extern "C" fn class_attribute(class: *mut PyObject, name: *mut PyObject) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends both objects.
    unsafe {
        let found = TYPE_ATTRIBUTE(class, name);
        if !found.is_null() || ffi::PyErr_ExceptionMatches(ffi::PyExc_AttributeError) == 0 {
            return found;
        }
        ffi::PyErr_Clear();
        slot(|py| {
            let class = Borrowed::from_ptr(py, class);
            let name = Borrowed::from_ptr(py, name);
            class.get_type().call_method1("_missing", (class, name))
        })
    }
}
