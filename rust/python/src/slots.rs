//! Looking a method up and calling it, written against CPython's own interface. Through PyO3 and
//! Python's `__getattr__`, they would cost more than all the rest of a short call.

use std::ffi::{CString, c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;

use crate::member::Overloads;

/// Runs the body of a slot, on a thread that holds the GIL.
#[inline]
fn slot(body: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>) -> *mut PyObject {
    let run = |py: Python| {
        let outcome = catch_unwind(AssertUnwindSafe(|| body(py).map(Bound::into_ptr)));
        outcome.unwrap_or_else(|_| Err(PanicException::new_err("tierup panicked"))).unwrap_or_else(|error| {
            error.restore(py);
            null_mut()
        })
    };
    // SAFETY: the interpreter has just called the slot.
    unsafe { Python::attach_unchecked(run) }
}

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
pub fn function<'py>(methods: &Bound<'py, Overloads>, receiver: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, Overloads { group, definition, .. }) = (methods.py(), methods.get());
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
    // SAFETY: `function` made `this`, and the caller lends the values.
    slot(|py| unsafe {
        Borrowed::from_ptr(py, this).cast_unchecked::<Overloads>().get().call(
            py,
            None,
            lent(py, values, count, keywords)?,
        )
    })
}

unsafe extern "C" fn call_bound(
    this: *mut PyObject,
    values: *const *mut PyObject,
    count: isize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: as above.
    slot(|py| unsafe {
        let [methods, receiver] = [0, 1].map(|index| Borrowed::from_ptr(py, ffi::PyTuple_GetItem(this, index)));
        methods.cast_unchecked::<Overloads>().get().call(py, Some(receiver.cast()?), lent(py, values, count, keywords)?)
    })
}

/// The base of the proxies' metaclass: a `type` that asks `_missing` about an attribute that it lacks.
pub fn class_type(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let mut slots = [
        ffi::PyType_Slot { slot: ffi::Py_tp_base, pfunc: (&raw mut ffi::PyType_Type).cast() },
        ffi::PyType_Slot { slot: ffi::Py_tp_getattro, pfunc: class_attribute as *mut c_void },
        ffi::PyType_Slot::default(),
    ];
    let (name, flags) = (c"tierup._core.ClassType".as_ptr(), ffi::Py_TPFLAGS_BASETYPE as c_uint);
    let mut spec = ffi::PyType_Spec { name, basicsize: 0, itemsize: 0, flags, slots: slots.as_mut_ptr() };
    // SAFETY: the slots end with an empty one, and the result is a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)) }
}

unsafe extern "C" fn class_attribute(class: *mut PyObject, name: *mut PyObject) -> *mut PyObject {
    // SAFETY: `type` has this slot, of this signature, and the caller lends both objects.
    unsafe {
        let inherited: ffi::getattrofunc =
            std::mem::transmute(ffi::PyType_GetSlot(&raw mut ffi::PyType_Type, ffi::Py_tp_getattro));
        let found = inherited(class, name);
        if !found.is_null() || ffi::PyErr_ExceptionMatches(ffi::PyExc_AttributeError) == 0 {
            return found;
        }
        ffi::PyErr_Clear();
        slot(|py| {
            let (class, name) = (Borrowed::from_ptr(py, class), Borrowed::from_ptr(py, name));
            class.get_type().call_method1("_missing", (class, name))
        })
    }
}
