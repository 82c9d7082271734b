//! The built-in functions by which Python calls some `Overloads`, written against CPython's own interface.
//!
//! Through PyO3, the tuple of arguments would cost more than all the rest of a short call.

use std::ffi::CString;
use std::ptr::null_mut;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use super::Overloads;
use crate::slots::slot;

/// What CPython needs to make built-in functions of some `Overloads`, which then owns this.
pub struct Definition {
    raw: ffi::PyMethodDef,
    pub doc: CString,
    _name: CString,
}

// SAFETY: it is never changed, and points only to its own texts.
unsafe impl Send for Definition {}
// SAFETY: as above.
unsafe impl Sync for Definition {}

impl Definition {
    pub fn new(name: &str, doc: &str, is_static: bool) -> Definition {
        let [name, doc] = [name, doc].map(|text| CString::new(text.replace('\0', "")).unwrap_or_default());
        let ml_meth =
            ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: if is_static { call_static } else { call_bound } };
        let raw = ffi::PyMethodDef {
            ml_name: name.as_ptr(),
            ml_meth,
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: doc.as_ptr(),
        };
        Definition { raw, doc, _name: name }
    }
}

/// A built-in function, which takes its arguments without a tuple. Only static methods ignore `receiver`.
#[inline]
pub fn new<'py>(methods: &Bound<'py, Overloads>, receiver: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = methods.py();
    let Overloads { group, definition, .. } = methods.get();
    let this = if group.is_static { methods.clone().into_any() } else { (methods, receiver).into_bound_py_any(py)? };
    let definition = std::ptr::from_ref(&definition.raw).cast_mut();
    // SAFETY: the function keeps `this`, and so its definition, alive. The result is a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_NewEx(definition, this.as_ptr(), null_mut())) }
}

/// # Safety
/// `values` are `count` live objects, and `keywords` is null or a tuple.
#[inline]
unsafe fn lent(
    py: Python<'_>,
    values: *const *mut PyObject,
    count: isize,
    keywords: *mut PyObject,
) -> PyResult<impl Iterator<Item = Borrowed<'_, '_, PyAny>>> {
    // SAFETY: passed on.
    if !keywords.is_null() && unsafe { ffi::PyTuple_Size(keywords) } > 0 {
        return Err(PyTypeError::new_err("a Java method takes no keyword arguments"));
    }
    // SAFETY: as above.
    Ok((0..count).map(move |index| unsafe { Borrowed::from_ptr(py, *values.offset(index)) }))
}

unsafe extern "C" fn call_static(
    this: *mut PyObject,
    values: *const *mut PyObject,
    count: isize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the values. For a static group, `new` made `this` the overloads.
    unsafe {
        slot(|py| {
            let methods = Borrowed::from_ptr(py, this).cast_unchecked::<Overloads>();
            methods.get().call(py, None, lent(py, values, count, keywords)?)
        })
    }
}

unsafe extern "C" fn call_bound(
    this: *mut PyObject,
    values: *const *mut PyObject,
    count: isize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the values. `new` made `this` a pair of overloads and their receiver.
    unsafe {
        slot(|py| {
            let [methods, receiver] = [0, 1].map(|index| Borrowed::from_ptr(py, ffi::PyTuple_GetItem(this, index)));
            let methods = methods.cast_unchecked::<Overloads>();
            methods.get().call(py, Some(receiver.cast()?), lent(py, values, count, keywords)?)
        })
    }
}
