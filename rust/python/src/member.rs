//! The attributes of a proxy class: its methods, by name, and its fields.

use std::sync::Arc;

use bytecode::Access;
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use vm::{FieldRef, MethodRef, Obj, Thread};

use crate::argument::{Argument, Arguments};
use crate::failure::Outcome;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::object::{Object, Reference};
use crate::overload::{Candidate, choose, refuse};

/// The methods of one name, whose class the machine's table of proxy classes keeps loaded.
pub struct Group {
    name: String,
    /// The static ones, or the constructors.
    unbound: Box<[Candidate]>,
    bound: Box<[Candidate]>,
}

impl Group {
    pub fn new(name: &str, methods: &[MethodRef]) -> Group {
        let (unbound, bound): (Vec<_>, Vec<_>) = methods
            .iter()
            .map(|&method| Candidate::new(method))
            .partition(|it| it.method.is_static() || it.method.is_constructor());
        Group { name: name.to_owned(), unbound: unbound.into(), bound: bound.into() }
    }

    /// With `has_receiver`, the first argument is the object that the method was taken from.
    /// Without, it may be one too, as in `String.length("abc")`.
    #[inline]
    fn call(&self, t: &Thread, arguments: &[Argument], has_receiver: bool) -> Outcome<Item> {
        let (bound, unbound) = ((&self.bound, arguments), (&self.unbound, &arguments[has_receiver.into()..]));
        let order = if has_receiver { [bound, unbound] } else { [unbound, bound] };
        for (candidates, arguments) in order {
            if let Some(found) = choose(t, candidates, arguments)? {
                return Ok(Item::new(found.candidate.method.result, found.call(t, arguments)?));
            }
        }
        let all = Vec::from_iter(order.iter().flat_map(|(candidates, _)| candidates.iter()));
        Err(refuse(t, &all, order[usize::from(order[0].0.is_empty())].1))
    }
}

#[pyclass(frozen, module = "tierup._core")]
pub struct Overloads {
    pub machine: Py<Machine>,
    pub group: Arc<Group>,
    pub receiver: Option<Py<Object>>,
}

impl Overloads {
    fn construct(&self, py: Python, object: &Object, arguments: &[Argument]) -> PyResult<()> {
        let candidates = &self.group.unbound;
        let reference = self.machine.enter(py, |t| {
            let found =
                choose(t, candidates, arguments)?.ok_or_else(|| refuse(t, &Vec::from_iter(candidates), arguments))?;
            Ok(Reference::new(found.call(t, arguments)?.get::<Option<Obj>>().expect("a constructor gives its object")))
        })?;
        object.fill(self.machine.clone_ref(py), reference)
    }
}

#[pymethods]
impl Overloads {
    #[pyo3(signature = (*args))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let mut arguments = Arguments::new();
        if self.group.name == "<init>" {
            let object = self.receiver.as_ref().ok_or_else(|| PyTypeError::new_err("call the class to construct"))?;
            Argument::extend(&mut arguments, args, &self.machine)?;
            return self.construct(py, object.get(), &arguments).map(|()| py.None().into_bound(py));
        }
        if let Some(receiver) = &self.receiver {
            arguments.push(Argument::new(receiver.bind(py), &self.machine)?);
        }
        Argument::extend(&mut arguments, args, &self.machine)?;
        let item = self.machine.enter(py, |t| self.group.call(t, &arguments, self.receiver.is_some()))?;
        item.into_python(self.machine.bind(py))
    }

    fn __get__<'py>(
        slf: Bound<'py, Self>,
        receiver: &Bound<PyAny>,
        _class: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, Self>> {
        let this = slf.get();
        if receiver.is_none() || this.receiver.is_some() {
            return Ok(slf);
        }
        let receiver = Some(receiver.cast::<Object>()?.clone().unbind());
        Bound::new(
            slf.py(),
            Overloads { machine: this.machine.clone_ref(slf.py()), group: this.group.clone(), receiver },
        )
    }

    #[getter]
    fn __name__(&self) -> &str {
        &self.group.name
    }

    /// The Java signatures, one to a line.
    #[getter]
    fn __doc__(&self, py: Python) -> PyResult<String> {
        let all = self.group.unbound.iter().chain(&self.group.bound);
        self.machine.inspect(py, |_| Ok(Vec::from_iter(all.map(Candidate::signature)).join("\n")))
    }

    fn __repr__(&self) -> String {
        format!("<Java method {}>", self.group.name)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)?;
        visit.call(&self.receiver)
    }
}

#[pyclass(frozen, module = "tierup._core")]
pub struct Field {
    pub machine: Py<Machine>,
    pub field: FieldRef,
    pub is_static: bool,
}

impl Field {
    fn name(&self) -> String {
        format!("{}.{}", self.field.holder.java_name(), self.field.name)
    }

    /// The object that holds the field's value.
    fn holder<'t>(&self, t: &'t Thread, receiver: &Argument) -> Outcome<Obj<'t>> {
        let class = self.field.holder;
        if self.is_static {
            class.initialize(t)?;
            return Ok(class.mirror(t));
        }
        let object: Option<Obj> = receiver.checked(t, class, || format!("the owner of {}", self.name()))?.get();
        Ok(object.ok_or_else(|| PyAttributeError::new_err(format!("{} is not static", self.name())))?)
    }
}

#[pymethods]
impl Field {
    fn __get__<'py>(
        slf: Bound<'py, Self>,
        receiver: &Bound<PyAny>,
        _class: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, this) = (slf.py(), slf.get());
        if receiver.is_none() && !this.is_static {
            return Ok(slf.into_any());
        }
        let receiver = Argument::new(receiver, &this.machine)?;
        let read = |t: &Thread| Ok(Item::new(Some(this.field.ty), this.holder(t, &receiver)?.load(&this.field)));
        this.machine.enter(py, read)?.into_python(this.machine.bind(py))
    }

    fn __set__(&self, receiver: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        let (py, field) = (value.py(), self.field);
        let (receiver, value) = (Argument::new(receiver, &self.machine)?, Argument::new(value, &self.machine)?);
        self.machine.enter(py, |t| {
            if field.access.contains(Access::FINAL) {
                return Err(PyAttributeError::new_err(format!("{} is final", self.name())).into());
            }
            let value = value.checked(t, t.load_type(field.holder.loader, &field.descriptor)?, || self.name())?;
            self.holder(t, &receiver)?.store(&field, value);
            Ok(())
        })
    }

    /// The Java declaration.
    #[getter]
    fn __doc__(&self, py: Python) -> PyResult<String> {
        self.machine
            .inspect(py, |_| Ok(format!("{} {}", bytecode::source_name(&self.field.descriptor), self.field.name)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)
    }
}
