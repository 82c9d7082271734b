//! The attribute of a proxy class that stands for a field.

use std::sync::OnceLock;

use bytecode::{Access, Type};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use vm::{FieldRef, JResult, Obj, Running, class};

use crate::argument::Argument;
use crate::class::Class;
use crate::failure::Outcome;
use crate::generic::Generic;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::signature::{self, view_as};

#[pyclass(frozen, module = "tierup._core")]
pub struct Field {
    machine: Py<Machine>,
    /// The class that it is an attribute of, which declares it or inherits it.
    owner: Py<Class>,
    field: FieldRef,
    #[pyo3(get)]
    is_static: bool,
    types: OnceLock<FieldTypes>,
}

#[derive(Default)]
struct FieldTypes {
    /// What its signature says, if it has one.
    declared: Option<Generic>,
    /// What a proxy of its value remembers.
    remembered: Option<Generic>,
}

impl Field {
    pub fn new(owner: &Bound<Class>, field: FieldRef, is_static: bool) -> Field {
        let machine = owner.get().machine.clone_ref(owner.py());
        Field { machine, owner: owner.clone().unbind(), field, is_static, types: OnceLock::new() }
    }

    fn types(&self, t: &Running) -> JResult<&FieldTypes> {
        if let Some(types) = self.types.get() {
            return Ok(types);
        }
        let holder = self.field.holder;
        let declared = match self.field.ty {
            Type::Ref => signature::of_field(t, self.field)?,
            _ => None,
        };
        let declared = match declared {
            Some(ty) if ty.has_variables() && self.owner.get().class != holder => {
                Some(ty.bind(&view_as(t, holder, holder)?, &view_as(t, self.owner.get().class, holder)?))
            }
            same => same,
        };
        let remembered = declared.as_ref().and_then(|ty| ty.worth_remembering(t));
        Ok(self.types.get_or_init(|| FieldTypes { declared, remembered }))
    }

    /// Its type in a receiver whose proxy remembers type arguments, if they have a say in it.
    fn type_in(&self, t: &Running, receiver: &Argument) -> JResult<Option<Generic>> {
        let Argument::Object(receiver) = receiver else { return Ok(None) };
        let open = self.types(t)?.declared.as_ref().filter(|ty| ty.has_variables());
        let Some((ty, actual)) = open.zip(receiver.get().reference().declared.as_ref()) else { return Ok(None) };
        Ok(Some(ty.bind(&view_as(t, self.owner.get().class, actual.class)?, actual)))
    }

    fn name(&self) -> String {
        format!("{}.{}", self.field.holder.java_name(), self.field.name)
    }

    /// The object that holds the field's value.
    fn holder<'t>(&self, t: &'t Running, receiver: &Argument) -> Outcome<Obj<'t>> {
        let class = self.field.holder;
        if self.is_static {
            class::initialize(t, class)?;
            return Ok(t.mirror(class));
        }
        let object: Option<Obj> = receiver.checked(t, &class.into(), || format!("the owner of {}", self.name()))?.get();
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
        let py = slf.py();
        let this = slf.get();
        if receiver.is_none() && !this.is_static {
            return Ok(slf.into_any());
        }
        let receiver = Argument::new(receiver, &this.machine)?;
        let read = |t: &Running| {
            let remembered = match this.type_in(t, &receiver)? {
                Some(ty) => ty.worth_remembering(t),
                None => this.types(t)?.remembered.clone(),
            };
            Ok(Item::declared(
                t,
                Some(this.field.ty),
                this.holder(t, &receiver)?.load(&this.field),
                remembered.as_ref(),
            ))
        };
        this.machine.enter(py, read)?.into_python(this.machine.bind(py))
    }

    fn __set__(&self, receiver: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        let py = value.py();
        let field = self.field;
        let receiver = Argument::new(receiver, &self.machine)?;
        let value = Argument::new(value, &self.machine)?;
        self.machine.enter(py, |t| {
            if field.access.contains(Access::FINAL) {
                return Err(PyAttributeError::new_err(format!("{} is final", self.name())).into());
            }
            let erasure = class::load_type(t, field.holder.loader, &field.descriptor)?;
            let declared = self.type_in(t, &receiver)?.or(self.types(t)?.declared.clone());
            let target = declared.map_or_else(|| erasure.into(), |ty| ty.within(erasure));
            let value = value.checked(t, &target, || self.name())?;
            self.holder(t, &receiver)?.store(&field, value);
            Ok(())
        })
    }

    #[getter]
    fn is_final(&self, py: Python) -> PyResult<bool> {
        self.machine.inspect(py, |_| Ok(self.field.access.contains(Access::FINAL)))
    }

    /// The Java declaration.
    #[getter]
    fn __doc__(&self, py: Python) -> PyResult<String> {
        self.machine
            .inspect(py, |_| Ok(format!("{} {}", bytecode::source_name(&self.field.descriptor), self.field.name)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.owner)?;
        visit.call(&self.machine)
    }
}
