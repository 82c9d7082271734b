//! The attribute of a proxy class that stands for the methods of one name. Every plain call from Python starts here.

mod function;

use std::ops::RangeInclusive;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use vm::{ClassRef, MethodRef, Running};

use self::function::Definition;
use crate::argument::{Argument, Arguments, Copies};
use crate::candidate::Candidate;
use crate::choice::{Candidates, refuse};
use crate::class::Class;
use crate::failure::Outcome;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::object::Object;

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
    #[inline(always)]
    fn call<'a>(
        &self,
        t: &Running,
        arguments: &'a [Argument],
        has_receiver: bool,
        copies: &mut Copies<'a>,
    ) -> Outcome<Item> {
        let bound = (&self.bound, arguments);
        let unbound = (&self.unbound, &arguments[has_receiver.into()..]);
        let order = if has_receiver { [bound, unbound] } else { [unbound, bound] };
        for (candidates, arguments) in order {
            if let Some(found) = candidates.choose(t, arguments)? {
                return found.call(t, arguments, copies);
            }
        }
        let all = Vec::from_iter(order.iter().flat_map(|(candidates, _)| candidates.all.iter()));
        let [(preferred, its_arguments), (_, other_arguments)] = order;
        Err(refuse(t, &all, if preferred.all.is_empty() { other_arguments } else { its_arguments }))
    }
}

#[pyclass(frozen, module = "tierup._core")]
pub struct Overloads {
    machine: Py<Machine>,
    /// Keeps the methods loaded.
    class: Py<Class>,
    group: Group,
    definition: Definition,
}

impl Overloads {
    /// The attribute of a proxy class for a group, whose signatures are `doc`.
    pub fn attribute<'py>(class: &Bound<'py, Class>, group: Group, doc: &str) -> PyResult<Bound<'py, PyAny>> {
        let is_static = group.is_static;
        let definition = Definition::new(&group.name, doc, group.is_static);
        let machine = class.get().machine.clone_ref(class.py());
        let methods = Bound::new(class.py(), Overloads { machine, class: class.clone().unbind(), group, definition })?;
        if is_static { function::new(&methods, &methods) } else { Ok(methods.into_any()) }
    }

    #[inline]
    pub fn call<'a, 'py>(
        &self,
        py: Python<'py>,
        receiver: Option<Borrowed<'a, 'py, Object>>,
        values: impl Iterator<Item = Borrowed<'a, 'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut arguments = Arguments::new();
        let is_constructor = self.group.name == "<init>";
        if let Some(receiver) = receiver.filter(|_| !is_constructor) {
            arguments.push(Argument::object(&receiver, &self.machine)?);
        }
        for value in values {
            Argument::push(&mut arguments, &value, &self.machine)?;
        }
        if is_constructor {
            let object = receiver.ok_or_else(|| PyTypeError::new_err("call the class to construct"))?;
            return self.construct(py, object.get(), &arguments).map(|()| py.None().into_bound(py));
        }
        let machine = self.machine.bind(py);
        let mut copies = Copies::recording();
        // An item is large, and would be copied by each layer that returned it.
        let mut result = Item::Null;
        let outcome = self
            .machine
            .enter(py, |t| self.group.call(t, &arguments, receiver.is_some(), &mut copies).map(|item| result = item));
        copies.write_back(machine, outcome)?;
        result.into_python(machine)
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
        let candidates = &self.group.unbound;
        let mut copies = Copies::recording();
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
        if receiver.is_none() { Ok(slf.into_any()) } else { function::new(&slf, receiver) }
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
