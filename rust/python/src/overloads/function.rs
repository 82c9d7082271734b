//! The objects by which Python calls some `Overloads`, written against CPython's own interface.
//!
//! They take their arguments without a tuple, and for `object.method(...)` CPython makes no bound method. Through PyO3,
//! either would cost more than all the rest of a short call.

use std::ffi::{CStr, c_int, c_uint, c_ulong, c_void};
use std::mem::offset_of;
use std::ptr::null_mut;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::impl_::trampoline::get_trampoline_function;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};

use super::Overloads;
use crate::slots::slot;

/// The stable ABI has these two from Python 3.12 on, and 3.11 has the same.
const HAVE_VECTORCALL: c_ulong = 1 << 11;
const ARGUMENTS_OFFSET: usize = 1 << (usize::BITS - 1);

/// What a function takes from its overloads.
const ATTRIBUTES: [&CStr; 4] = [c"__name__", c"__qualname__", c"__doc__", c"__text_signature__"];

static TYPES: PyOnceLock<[Py<PyType>; 2]> = PyOnceLock::new();
static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// Each is a Python type of its own, since one flag of the type tells CPython which it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Its first argument is the object that it was taken from.
    Method,
    /// It is called without that object.
    Static,
}

type Vectorcall = unsafe extern "C" fn(*mut PyObject, *const *mut PyObject, isize, *mut PyObject) -> *mut PyObject;

/// No field changes after [`new`].
#[repr(C)]
struct Function {
    head: PyObject,
    vectorcall: Option<Vectorcall>,
    /// An owned `Overloads`.
    overloads: *mut PyObject,
    /// For a static function some of whose overloads are not, the owned method that an instance gets. Otherwise null.
    for_instances: *mut PyObject,
    kind: Kind,
}

pub fn new<'py>(
    overloads: &Bound<'py, Overloads>,
    kind: Kind,
    for_instances: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = overloads.py();
    let class = types(py)?[kind as usize].bind(py);
    // SAFETY: the type's instances are `Function`s. This one starts as zeros, which `traverse` allows for.
    unsafe {
        let object = Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class.as_type_ptr(), 0))?;
        let function = object.as_ptr().cast::<Function>();
        // Unlike `slot`, the wrapper that PyO3's macros use takes it on trust that the caller has the GIL.
        (*function).vectorcall = Some(get_trampoline_function!(fastcall_cfunction_with_keywords, vectorcall));
        (*function).overloads = overloads.clone().into_ptr();
        (*function).for_instances = for_instances.map_or(null_mut(), Bound::into_ptr);
        (*function).kind = kind;
        Ok(object)
    }
}

/// The overloads of `value`, if it is one of these functions.
pub fn overloads<'a, 'py>(value: &'a Bound<'py, PyAny>) -> PyResult<Option<Borrowed<'a, 'py, Overloads>>> {
    let is_one = types(value.py())?.iter().any(|class| value.get_type().is(class));
    // SAFETY: it is a function, which `value` keeps alive.
    Ok(is_one.then(|| unsafe { parts(value.py(), value.as_ptr()).0 }))
}

/// # Safety
/// `this` is a function that lives for `'a`.
#[inline]
unsafe fn parts<'a, 'py>(py: Python<'py>, this: *mut PyObject) -> (Borrowed<'a, 'py, Overloads>, Kind) {
    let function = this.cast::<Function>();
    // SAFETY: passed on.
    unsafe { (Borrowed::from_ptr(py, (*function).overloads).cast_unchecked(), (*function).kind) }
}

fn types(py: Python<'_>) -> PyResult<&[Py<PyType>; 2]> {
    TYPES.get_or_try_init(py, || {
        let method = new_type(py, c"tierup._core.JavaMethod", ffi::Py_TPFLAGS_METHOD_DESCRIPTOR)?;
        Ok([method, new_type(py, c"tierup._core.JavaStaticMethod", 0)?])
    })
}

fn new_type(py: Python, name: &'static CStr, extra_flags: c_ulong) -> PyResult<Py<PyType>> {
    let offset = ffi::PyMemberDef {
        name: c"__vectorcalloffset__".as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: offset_of!(Function, vectorcall) as isize,
        flags: ffi::Py_READONLY,
        ..ffi::PyMemberDef::default()
    };
    let getter = |name: &CStr| ffi::PyGetSetDef {
        name: name.as_ptr(),
        get: Some(attribute),
        closure: name.as_ptr().cast_mut().cast(),
        ..ffi::PyGetSetDef::default()
    };
    // The type points to these for as long as the process runs.
    let members = Box::leak(Box::new([offset, ffi::PyMemberDef::default()]));
    let getters = Vec::from_iter(ATTRIBUTES.map(getter).into_iter().chain([ffi::PyGetSetDef::default()])).leak();
    let slot = |slot, pfunc| ffi::PyType_Slot { slot, pfunc };
    let mut slots = [
        slot(ffi::Py_tp_call, call as *mut c_void),
        slot(ffi::Py_tp_dealloc, deallocate as *mut c_void),
        slot(ffi::Py_tp_descr_get, bind as *mut c_void),
        slot(ffi::Py_tp_getset, getters.as_mut_ptr().cast()),
        slot(ffi::Py_tp_members, members.as_mut_ptr().cast()),
        slot(ffi::Py_tp_repr, describe as *mut c_void),
        slot(ffi::Py_tp_traverse, traverse as *mut c_void),
        ffi::PyType_Slot::default(),
    ];
    let fixed = ffi::Py_TPFLAGS_IMMUTABLETYPE | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;
    let mut spec = ffi::PyType_Spec {
        name: name.as_ptr(),
        basicsize: size_of::<Function>() as c_int,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_HAVE_GC | HAVE_VECTORCALL | fixed | extra_flags) as c_uint,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each list ends with an empty entry, and the result is a new reference.
    Ok(unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)) }?.cast_into()?.unbind())
}

#[cold]
fn keywords_refused() -> PyErr {
    PyTypeError::new_err("a Java method takes no keyword arguments")
}

/// # Safety
/// The caller lends the function and the values. `keywords` is null or a tuple.
unsafe fn vectorcall(
    py: Python,
    this: *mut PyObject,
    values: *const *mut PyObject,
    count: isize,
    keywords: *mut PyObject,
) -> PyResult<*mut PyObject> {
    // SAFETY: passed on.
    unsafe {
        if !keywords.is_null() && ffi::PyTuple_Size(keywords) > 0 {
            return Err(keywords_refused());
        }
        let (overloads, kind) = parts(py, this);
        let values = (0..count as usize & !ARGUMENTS_OFFSET).map(|index| Borrowed::from_ptr(py, *values.add(index)));
        overloads.get().call(py, kind == Kind::Method, values).map(Bound::into_ptr)
    }
}

unsafe extern "C" fn call(this: *mut PyObject, values: *mut PyObject, keywords: *mut PyObject) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the function, a tuple, and null or a dict.
    unsafe {
        slot(|py| {
            if Borrowed::from_ptr_or_opt(py, keywords).is_some_and(|it| !it.cast_unchecked::<PyDict>().is_empty()) {
                return Err(keywords_refused());
            }
            let (overloads, kind) = parts(py, this);
            let values = Borrowed::from_ptr(py, values).cast_unchecked::<PyTuple>();
            overloads.get().convert_and_call(py, kind == Kind::Method, values.iter_borrowed())
        })
    }
}

unsafe extern "C" fn bind(this: *mut PyObject, receiver: *mut PyObject, _class: *mut PyObject) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the function, and the receiver unless that is null.
    unsafe {
        let function = this.cast::<Function>();
        let method = if (*function).kind == Kind::Method { this } else { (*function).for_instances };
        if receiver.is_null() || method.is_null() {
            ffi::Py_INCREF(this);
            return this;
        }
        slot(|py| {
            let pair = (Borrowed::from_ptr(py, method), Borrowed::from_ptr(py, receiver));
            METHOD.import(py, "types", "MethodType")?.call1(pair)
        })
    }
}

unsafe extern "C" fn attribute(this: *mut PyObject, name: *mut c_void) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the function. `new_type` made the closure a C string.
    unsafe { ffi::PyObject_GetAttrString((*this.cast::<Function>()).overloads, name.cast()) }
}

unsafe extern "C" fn describe(this: *mut PyObject) -> *mut PyObject {
    // SAFETY: the caller holds the GIL and lends the function.
    unsafe { ffi::PyObject_Repr((*this.cast::<Function>()).overloads) }
}

unsafe extern "C" fn traverse(this: *mut PyObject, visit: ffi::visitproc, state: *mut c_void) -> c_int {
    // SAFETY: the caller holds the GIL and lends the function, which owns these references.
    unsafe {
        let function = this.cast::<Function>();
        let owned = [(*function).overloads, (*function).for_instances, ffi::Py_TYPE(this).cast()];
        let mut answers = owned.into_iter().filter(|object| !object.is_null()).map(|object| visit(object, state));
        answers.find(|&answer| answer != 0).unwrap_or(0)
    }
}

unsafe extern "C" fn deallocate(this: *mut PyObject) {
    // SAFETY: the caller holds the GIL, and nothing refers to the function any more.
    unsafe {
        let function = this.cast::<Function>();
        let owned = [(*function).overloads, (*function).for_instances, ffi::Py_TYPE(this).cast()];
        ffi::PyObject_GC_UnTrack(this.cast());
        ffi::PyObject_GC_Del(this.cast());
        owned.into_iter().for_each(|object| ffi::Py_XDECREF(object));
    }
}
