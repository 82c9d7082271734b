//! The base class of all proxies, each of which keeps one Java object alive.
//!
//! Python lets no class have both this base and one such as `Exception`. So an instance of such a class has a proxy as its
//! attribute `_proxy`, and counts as that wherever Java is concerned.

use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};
use vm::{Global, Obj, Running};

use crate::class::Class;
use crate::failure::Outcome;
use crate::machine::{Enter, Machine, ProxyClass};
use crate::reference::Reference;
use crate::slots::class_type;

pub struct Proxy {
    pub machine: Py<Machine>,
    pub reference: Reference,
    /// Of the Python object that this is part of.
    address: usize,
}

/// It is empty from `__new__` until `__init__` has run a constructor.
#[pyclass(frozen, subclass, module = "tierup._core")]
#[derive(Default)]
pub struct Object(OnceLock<Proxy>);

impl Object {
    #[inline]
    pub fn proxy(&self) -> PyResult<&Proxy> {
        self.0.get().ok_or_else(|| {
            PyTypeError::new_err("the Java object has not been constructed: call super().__init__() first")
        })
    }

    /// For an object that has become an `Argument`.
    #[inline]
    pub fn reference(&self) -> &Reference {
        &self.0.get().expect("an argument has been constructed").reference
    }

    pub fn global(&self) -> Option<&Global> {
        self.0.get().map(|proxy| &proxy.reference.global)
    }

    pub fn fill(this: &Bound<Object>, machine: Py<Machine>, reference: Reference) -> PyResult<()> {
        (this.get().0)
            .set(Proxy { machine, reference, address: this.as_ptr() as usize })
            .map_err(|_| PyTypeError::new_err("the Java object is already constructed"))
    }

    /// What stands for the object in Python, which is a new proxy unless its class adopts it.
    pub fn wrap<'py>(machine: &Bound<'py, Machine>, reference: Reference) -> PyResult<Bound<'py, PyAny>> {
        let py = machine.py();
        let owned = machine.clone().unbind();
        let ProxyClass { class, adopts } = match machine.get().proxy_class(py, reference.class) {
            Some(class) => class,
            None => {
                let kept = owned.inspect(py, |t| Ok(Class::keep(t, reference.class)))?;
                Class::proxy(&Bound::new(py, Class::new(owned.clone_ref(py), kept))?)?
            }
        };
        if !adopts {
            return Object::instantiate(&class, owned, reference);
        }
        let proxy = Object::instantiate(class.getattr(intern!(py, "_holder"))?.cast()?, owned, reference)?;
        class.call_method1(intern!(py, "_adopt"), (proxy,))
    }

    #[inline]
    fn instantiate<'py>(
        class: &Bound<'py, PyType>,
        machine: Py<Machine>,
        reference: Reference,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = class.py();
        // SAFETY: every heap type has this slot, of this signature, and it returns a new reference.
        let proxy = unsafe {
            let new: ffi::newfunc = std::mem::transmute(ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_new));
            Bound::from_owned_ptr_or_err(
                py,
                new(class.as_type_ptr(), PyTuple::empty(py).as_ptr(), std::ptr::null_mut()),
            )?
        };
        Object::fill(proxy.cast()?, machine, reference)?;
        Ok(proxy)
    }

    /// The proxy that `value` is or has.
    pub fn behind<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, Object>>> {
        let py = value.py();
        if let Ok(object) = value.cast::<Object>() {
            return Ok(Some(object.clone()));
        }
        if !value.get_type().is_instance(class_type(py)?)? {
            return Ok(None);
        }
        Ok(Some(value.getattr(intern!(py, "_proxy"))?.cast_into()?))
    }

    /// Like [`Object::behind`], for a parameter that takes nothing else.
    pub fn required<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Object>> {
        let refusal = || Err(PyTypeError::new_err(format!("a {} is no Java object", value.get_type().name()?)));
        Object::behind(value)?.map_or_else(refusal, Ok)
    }

    /// Runs a Java phase with the object.
    pub fn with<R>(&self, py: Python, work: impl FnOnce(&Running, Obj) -> Outcome<R>) -> PyResult<R> {
        let Proxy { machine, reference, .. } = self.proxy()?;
        machine.enter(py, |t| work(t, reference.get(t)))
    }
}

#[pymethods]
impl Object {
    #[new]
    #[pyo3(signature = (*_args, **_keywords))]
    fn new(_args: &Bound<PyTuple>, _keywords: Option<&Bound<PyDict>>) -> Object {
        Object::default()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        let Some(proxy) = self.0.get() else { return Ok(()) };
        // An instance owns a reference to its class, which leads to the machine. Python leaves it to this base to say
        // so, and PyO3 does not.
        // SAFETY: the address is this object's. `Py` is a pointer, and this one is only lent.
        let class = unsafe {
            let class = ffi::Py_TYPE(proxy.address as *mut ffi::PyObject);
            std::mem::transmute::<*mut ffi::PyTypeObject, ManuallyDrop<Py<PyType>>>(class)
        };
        visit.call(&*class)?;
        visit.call(&proxy.machine)
    }
}

/// The proxy of a class's `java.lang.Class`.
#[pyfunction]
#[pyo3(signature = (class, /))]
pub fn mirror_of<'py>(py: Python<'py>, class: &Class) -> PyResult<Bound<'py, PyAny>> {
    let mirror = class.machine.inspect(py, |t| Ok(Reference::new(t.mirror(class.class))))?;
    Object::wrap(class.machine.bind(py), mirror)
}
