//! The base class of all proxies, each of which keeps one Java object alive.

use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit, ffi};
use vm::{Global, Obj, Running};

use crate::class::Class;
use crate::failure::Outcome;
use crate::machine::{Enter, Machine};
use crate::reference::Reference;

pub struct Proxy {
    pub machine: Py<Machine>,
    pub reference: Reference,
}

/// It is empty from `__new__` until `__init__` has run a constructor.
#[pyclass(frozen, subclass, module = "tierup._core")]
#[derive(Default)]
pub struct Object(OnceLock<Proxy>);

impl Object {
    #[inline]
    pub fn proxy(&self) -> PyResult<&Proxy> {
        self.0.get().ok_or_else(|| PyTypeError::new_err("the Java object has not been constructed"))
    }

    /// For an object that has become an `Argument`.
    #[inline]
    pub fn reference(&self) -> &Reference {
        &self.0.get().expect("an argument has been constructed").reference
    }

    pub fn global(&self) -> Option<&Global> {
        self.0.get().map(|proxy| &proxy.reference.global)
    }

    pub fn fill(&self, machine: Py<Machine>, reference: Reference) -> PyResult<()> {
        self.0
            .set(Proxy { machine, reference })
            .map_err(|_| PyTypeError::new_err("the Java object is already constructed"))
    }

    /// A new proxy, of the Python class that stands for the object's class.
    pub fn wrap<'py>(machine: &Bound<'py, Machine>, reference: Reference) -> PyResult<Bound<'py, PyAny>> {
        let py = machine.py();
        let owned = machine.clone().unbind();
        let class = match machine.get().proxy_class(py, reference.class) {
            Some(class) => class,
            None => {
                let kept = owned.inspect(py, |t| Ok(Class::keep(t, reference.class)))?;
                Class::proxy_class(&Bound::new(py, Class::new(owned.clone_ref(py), kept))?)?
            }
        };
        // SAFETY: every heap type has this slot, of this signature, and it returns a new reference.
        let proxy = unsafe {
            let new: ffi::newfunc = std::mem::transmute(ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_new));
            Bound::from_owned_ptr_or_err(
                py,
                new(class.as_type_ptr(), PyTuple::empty(py).as_ptr(), std::ptr::null_mut()),
            )?
        };
        proxy.cast::<Object>()?.get().fill(owned, reference)?;
        Ok(proxy)
    }

    /// Runs a Java phase with the object.
    pub fn with<R>(&self, py: Python, work: impl FnOnce(&Running, Obj) -> Outcome<R>) -> PyResult<R> {
        let Proxy { machine, reference } = self.proxy()?;
        machine.enter(py, |t| work(t, reference.get(t)))
    }
}

#[pymethods]
impl Object {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(_args: &Bound<PyTuple>) -> Object {
        Object::default()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.0.get().map(|proxy| &proxy.machine))
    }
}

/// The proxy of a class's `java.lang.Class`.
#[pyfunction]
#[pyo3(signature = (class, /))]
pub fn mirror_of<'py>(py: Python<'py>, class: &Class) -> PyResult<Bound<'py, PyAny>> {
    let mirror = class.machine.inspect(py, |t| Ok(Reference::new(t.mirror(class.class))))?;
    Object::wrap(class.machine.bind(py), mirror)
}
