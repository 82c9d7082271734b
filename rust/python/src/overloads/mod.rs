//! The attribute of a proxy class that stands for the methods of one name. Every plain call from Python starts here.

mod function;
mod help;
mod shortcut;

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit, intern};
use vm::{ClassRef, MethodRef, Running};

use self::function::Kind;
use self::shortcut::Shortcut;
use crate::argument::{Argument, Arguments, Copies};
use crate::bridge::Bridge;
use crate::candidate::{Candidate, Route};
use crate::choice::{Candidates, refuse};
use crate::class::Class;
use crate::failure::Outcome;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::object::Object;

/// The methods of one name.
pub struct Group {
    pub name: String,
    /// Whether they are constructors that give a new object.
    allocates: bool,
    /// The static ones, or those constructors.
    unbound: Candidates,
    bound: Candidates,
    owner: ClassRef,
    /// Without a receiver and with one: for the first call that was like an earlier one, if that was plain enough.
    shortcuts: [OnceLock<Option<Shortcut>>; 2],
}

impl Group {
    /// `owner` is the class that they are called on.
    pub fn new(name: &str, methods: &[MethodRef], owner: ClassRef, route: Route) -> Group {
        let candidates = methods.iter().map(|&method| Candidate::new(method, owner, route));
        let (bound, unbound): (Vec<_>, Vec<_>) = candidates.partition(Candidate::has_receiver);
        Group {
            name: name.to_owned(),
            allocates: name == "<init>" && bound.is_empty(),
            unbound: Candidates::new(unbound.into()),
            bound: Candidates::new(bound.into()),
            owner,
            shortcuts: Default::default(),
        }
    }

    fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.unbound.all.iter().chain(&self.bound.all)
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
        result: &mut Item,
    ) -> Outcome<()> {
        let preferred = self.preferred(has_receiver);
        let Some(found) = preferred.recall(arguments) else {
            return self.choose_and_call(t, arguments, has_receiver, copies).map(|item| *result = item);
        };
        self.shortcuts[usize::from(has_receiver)].get_or_init(|| {
            let marks_results = Bridge::of(t).dialect.keeps_number_types.load(Relaxed);
            Shortcut::new(&found, preferred.index_of(found.candidate), arguments, self.owner).filter(|_| !marks_results)
        });
        found.call_into(t, arguments, copies, result)
    }

    #[inline]
    fn preferred(&self, has_receiver: bool) -> &Candidates {
        if has_receiver { &self.bound } else { &self.unbound }
    }

    #[inline(never)]
    fn choose_and_call<'a>(
        &self,
        t: &Running,
        arguments: &'a [Argument],
        has_receiver: bool,
        copies: &mut Copies<'a>,
    ) -> Outcome<Item> {
        let bound = (&self.bound, arguments);
        let unbound = (&self.unbound, arguments.get(has_receiver.into()..).unwrap_or_default());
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
}

impl Overloads {
    /// The attribute of a proxy class for a group.
    pub fn attribute<'py>(class: &Bound<'py, Class>, group: Group) -> PyResult<Bound<'py, PyAny>> {
        let has_static = !group.allocates && !group.unbound.all.is_empty();
        let has_others = group.allocates || !group.bound.all.is_empty();
        let machine = class.get().machine.clone_ref(class.py());
        let methods = Bound::new(class.py(), Overloads { machine, class: class.clone().unbind(), group })?;
        match has_others.then(|| function::new(&methods, Kind::Method, None)).transpose()? {
            Some(method) if !has_static => Ok(method),
            method => function::new(&methods, Kind::Static, method),
        }
    }

    /// The overloads of what [`Overloads::attribute`] gave.
    pub fn of<'a, 'py>(value: &'a Bound<'py, PyAny>) -> PyResult<Option<Borrowed<'a, 'py, Overloads>>> {
        function::overloads(value)
    }

    /// With `has_receiver`, the first value is the object that the method was taken from.
    #[inline(always)]
    fn call<'a, 'py>(
        &self,
        py: Python<'py>,
        has_receiver: bool,
        values: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>> + Clone,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(Some(shortcut)) = self.group.shortcuts[usize::from(has_receiver)].get() {
            let candidate = &self.group.preferred(has_receiver).all[shortcut.index];
            if let Some(outcome) = shortcut.call(py, &self.machine, candidate, values.clone()) {
                return outcome;
            }
        }
        self.convert_and_call(py, has_receiver, values)
    }

    #[inline(never)]
    fn convert_and_call<'a, 'py>(
        &self,
        py: Python<'py>,
        has_receiver: bool,
        values: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if self.group.allocates {
            return self.construct(py, values).map(|()| py.None().into_bound(py));
        }
        let mut arguments = Arguments::new();
        for value in values {
            Argument::push(&mut arguments, &value, &self.machine)?;
        }
        let machine = self.machine.bind(py);
        let mut copies = Copies::recording();
        let mut result = Item::Null;
        let outcome =
            self.machine.enter(py, |t| self.group.call(t, &arguments, has_receiver, &mut copies, &mut result));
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

    /// The first value is the empty proxy.
    #[inline(never)]
    fn construct<'a, 'py>(
        &self,
        py: Python<'py>,
        mut values: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>>,
    ) -> PyResult<()> {
        let receiver = values.next().ok_or_else(|| PyTypeError::new_err("call the class to construct"))?;
        let own = self.machine.get().proxy_class(py, self.class.get().class);
        // As in `ArrayList.__init__(self)`, for the instance of a subclass.
        if own.is_some_and(|own| !receiver.get_type().is(&own.class))
            && let Some(construct) = receiver.getattr_opt(intern!(py, "_construct"))?
        {
            return construct.call1(PyTuple::new(py, values)?).map(drop);
        }
        let object = receiver.cast::<Object>()?;
        let mut arguments = Arguments::new();
        values.try_for_each(|value| Argument::push(&mut arguments, &value, &self.machine))?;
        let arguments = &*arguments;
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
        Object::fill(&object, self.machine.clone_ref(py), reference)
    }
}

#[pymethods]
impl Overloads {
    #[getter]
    fn __name__(&self) -> &str {
        if self.group.name == "<init>" { "__init__" } else { &self.group.name }
    }

    #[getter]
    fn __qualname__(&self) -> String {
        format!("{}.{}", self.class.get().name, self.__name__())
    }

    /// The Java declarations, one to a line, while the VM runs.
    #[getter]
    fn __doc__(&self, py: Python) -> Option<String> {
        self.machine.enter(py, |t| Ok(help::declarations(t, &self.group)?)).ok()
    }

    /// For `inspect.signature`.
    #[getter]
    fn __text_signature__(&self, py: Python) -> PyResult<String> {
        let shape = self.machine.inspect(py, |_| Ok(help::Shape::of(&self.group))).ok();
        shape.unwrap_or_default().text(py)
    }

    fn __repr__(&self) -> String {
        format!("<Java method {}>", self.group.name)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.class)?;
        visit.call(&self.machine)
    }
}
