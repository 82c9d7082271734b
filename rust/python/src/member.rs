//! The attributes of a proxy class: its methods, by name, and its fields.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use bytecode::{Access, Type};
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use vm::{ClassRef, FieldRef, JResult, MethodRef, Obj, Thread};

use crate::argument::{Argument, Arguments};
use crate::candidate::Candidate;
use crate::class::Class;
use crate::copies::Copies;
use crate::failure::Outcome;
use crate::generic::Generic;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::object::Object;
use crate::overload::{Candidates, refuse};
use crate::signature::{self, view_as};
use crate::slots::{self, Definition};

/// The methods of one name.
pub struct Group {
    pub name: String,
    /// Whether all are static methods.
    pub is_static: bool,
    /// The static ones, or the constructors.
    unbound: Candidates,
    bound: Candidates,
}

impl Group {
    pub fn new(name: &str, methods: &[MethodRef], owner: ClassRef) -> Group {
        let is_unbound = |method: &MethodRef| method.is_static() || method.is_constructor();
        let select =
            |wanted| Candidates::new(methods.iter().copied().filter(|method| is_unbound(method) == wanted), owner);
        let is_static = methods.iter().all(|method| method.is_static());
        Group { name: name.to_owned(), is_static, unbound: select(true), bound: select(false) }
    }

    /// The Java signatures, one to a line. In a Java phase.
    pub fn signatures(&self) -> String {
        Vec::from_iter(self.unbound.all.iter().chain(&self.bound.all).map(Candidate::signature)).join("\n")
    }

    /// With `has_receiver`, the first argument is the object that the method was taken from.
    /// Without, it may be one too, as in `String.length("abc")`.
    #[inline]
    fn call<'a>(
        &self,
        t: &Thread,
        arguments: &'a [Argument],
        has_receiver: bool,
        copies: &mut Copies<'a>,
    ) -> Outcome<Item> {
        let (bound, unbound) = ((&self.bound, arguments), (&self.unbound, &arguments[has_receiver.into()..]));
        let order = if has_receiver { [bound, unbound] } else { [unbound, bound] };
        for (candidates, arguments) in order {
            if let Some(found) = candidates.choose(t, arguments)? {
                return found.call(t, arguments, copies);
            }
        }
        let all = Vec::from_iter(order.iter().flat_map(|(candidates, _)| candidates.all.iter()));
        Err(refuse(t, &all, order[usize::from(order[0].0.all.is_empty())].1))
    }
}

#[pyclass(frozen, module = "tierup._core")]
pub struct Overloads {
    machine: Py<Machine>,
    /// Keeps the methods loaded.
    class: Py<Class>,
    pub group: Group,
    pub definition: Definition,
}

impl Overloads {
    /// The attribute of a proxy class for a group, whose signatures are `doc`.
    pub fn attribute<'py>(class: &Bound<'py, Class>, group: Group, doc: &str) -> PyResult<Bound<'py, PyAny>> {
        let (is_static, definition) = (group.is_static, Definition::new(&group.name, doc, group.is_static));
        let machine = class.get().machine.clone_ref(class.py());
        let methods = Bound::new(class.py(), Overloads { machine, class: class.clone().unbind(), group, definition })?;
        if is_static { slots::function(&methods, &methods) } else { Ok(methods.into_any()) }
    }

    #[inline]
    pub fn call<'a, 'py>(
        &self,
        py: Python<'py>,
        receiver: Option<Borrowed<'a, 'py, Object>>,
        values: impl Iterator<Item = Borrowed<'a, 'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (mut arguments, is_constructor) = (Arguments::new(), self.group.name == "<init>");
        if let Some(receiver) = receiver.filter(|_| !is_constructor) {
            arguments.push(Argument::object(&receiver, &self.machine)?);
        }
        for value in values {
            arguments.push(Argument::new(&value, &self.machine)?);
        }
        if is_constructor {
            let object = receiver.ok_or_else(|| PyTypeError::new_err("call the class to construct"))?;
            return self.construct(py, object.get(), &arguments).map(|()| py.None().into_bound(py));
        }
        let (machine, mut copies) = (self.machine.bind(py), Copies::recording());
        let outcome = self.machine.enter(py, |t| self.group.call(t, &arguments, receiver.is_some(), &mut copies));
        copies.write_back(machine, outcome)?.into_python(machine)
    }

    /// From the fewest arguments that any takes to the most, besides the object that they were taken from.
    pub fn arity(&self, py: Python, has_receiver: bool) -> PyResult<Option<RangeInclusive<usize>>> {
        self.machine.inspect(py, |_| {
            let given = usize::from(has_receiver);
            let bound = self.group.bound.all.iter().map(Candidate::arity);
            let bound = bound.map(|all| all.start().saturating_sub(given)..=all.end().saturating_sub(given));
            let all = self.group.unbound.all.iter().map(Candidate::arity).chain(bound);
            Ok(all.reduce(|one, other| *one.start().min(other.start())..=*one.end().max(other.end())))
        })
    }

    fn construct(&self, py: Python, object: &Object, arguments: &[Argument]) -> PyResult<()> {
        let (candidates, mut copies) = (&self.group.unbound, Copies::recording());
        let outcome = self.machine.enter(py, |t| {
            let found = candidates
                .choose(t, arguments)?
                .ok_or_else(|| refuse(t, &Vec::from_iter(&candidates.all), arguments))?;
            found.call(t, arguments, &mut copies)
        });
        let Item::Object(reference) = copies.write_back(self.machine.bind(py), outcome)? else {
            unreachable!("a constructor gives its object")
        };
        object.fill(self.machine.clone_ref(py), reference)
    }
}

#[pymethods]
impl Overloads {
    #[pyo3(signature = (*args))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.call(args.py(), None, args.iter_borrowed())
    }

    fn __get__<'py>(
        slf: Bound<'py, Self>,
        receiver: &Bound<'py, PyAny>,
        _class: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if receiver.is_none() { Ok(slf.into_any()) } else { slots::function(&slf, receiver) }
    }

    #[getter]
    fn __name__(&self) -> &str {
        &self.group.name
    }

    /// The Java signatures, one to a line.
    #[getter]
    fn __doc__(&self) -> String {
        self.definition.doc.to_string_lossy().into_owned()
    }

    fn __repr__(&self) -> String {
        format!("<Java method {}>", self.group.name)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.class)?;
        visit.call(&self.machine)
    }
}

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

    fn types(&self, t: &Thread) -> JResult<&FieldTypes> {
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
    fn type_in(&self, t: &Thread, receiver: &Argument) -> JResult<Option<Generic>> {
        let Argument::Object(receiver) = receiver else { return Ok(None) };
        let open = self.types(t)?.declared.as_ref().filter(|ty| ty.has_variables());
        let Some((ty, actual)) = open.zip(receiver.get().reference().declared.as_ref()) else { return Ok(None) };
        Ok(Some(ty.bind(&view_as(t, self.owner.get().class, actual.class)?, actual)))
    }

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
        let (py, this) = (slf.py(), slf.get());
        if receiver.is_none() && !this.is_static {
            return Ok(slf.into_any());
        }
        let receiver = Argument::new(receiver, &this.machine)?;
        let read = |t: &Thread| {
            let remembered = match this.type_in(t, &receiver)? {
                Some(ty) => ty.worth_remembering(t),
                None => this.types(t)?.remembered.clone(),
            };
            Ok(Item::declared(Some(this.field.ty), this.holder(t, &receiver)?.load(&this.field), remembered.as_ref()))
        };
        this.machine.enter(py, read)?.into_python(this.machine.bind(py))
    }

    fn __set__(&self, receiver: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        let (py, field) = (value.py(), self.field);
        let (receiver, value) = (Argument::new(receiver, &self.machine)?, Argument::new(value, &self.machine)?);
        self.machine.enter(py, |t| {
            if field.access.contains(Access::FINAL) {
                return Err(PyAttributeError::new_err(format!("{} is final", self.name())).into());
            }
            let erasure = t.load_type(field.holder.loader, &field.descriptor)?;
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
