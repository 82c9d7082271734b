//! The call that a hook is given.
//!
//! A round trip through Python would lose the identity of a string or a box. So a value that
//! the hook passes on untouched stays the Java object that it was.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use vm::{Global, IntoJava, JResult, Running, Value};

use super::Route;
use crate::argument::{Argument, Copies};
use crate::candidate::Values;
use crate::exchange::{self, items, returned, tuple};
use crate::gil::GilCell;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::overrides::Declared;
use crate::signature::{Signature, declared_types};
use crate::upcall::Upcall;

/// A Java value that outlives its Java phase.
enum Saved {
    Bits(Option<bytecode::Kind>, u64),
    Object(Global),
}

impl Saved {
    fn new(value: Value) -> Saved {
        match value {
            Value::Ref(Some(object)) => Saved::Object(Global::new(object)),
            _ => Saved::Bits(value.kind(), value.into_bits()),
        }
    }

    fn get<'t>(&self, t: &'t Running) -> Value<'t> {
        match self {
            // SAFETY: the bits are a number's, or null.
            &Saved::Bits(kind, bits) => unsafe { Value::from_bits(t, kind, bits) },
            Saved::Object(object) => object.get(t).into(),
        }
    }
}

/// One call of a hooked method.
#[pyclass(frozen, module = "tierup")]
pub struct Call {
    machine: Py<Machine>,
    route: Route,
    /// Keeps the method loaded.
    _mirror: Global,
    /// The receiver included.
    saved: Vec<Saved>,
    /// The method, as `a.B.m(I)V`.
    #[pyo3(get)]
    method: String,
    /// The receiver, or `None` for a static method.
    #[pyo3(get)]
    this: Py<PyAny>,
    /// The arguments, without the receiver.
    #[pyo3(get)]
    args: Py<PyTuple>,
    last_result: GilCell<Option<(Py<PyAny>, Saved)>>,
}

enum Answer {
    Untouched(Saved),
    Given(Argument),
    /// The hook was removed as the call began.
    Removed(Route),
}

pub fn call<'t>(t: &'t Running, token: u64, route: Route, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    let method = route.method;
    let declared = Signature::of(t, method, method.holder)?.map(|signature| Declared::new(t, method, signature));
    let mut items = items(t, method, arguments, 0, declared.as_ref());
    let this = if method.is_static() { Item::Null } else { items.remove(0) };
    let saved = arguments.iter().copied().map(Saved::new).collect();
    let mirror = Global::new(t.mirror(method.holder));
    let upcall = Upcall::begin(t);
    let answer = upcall.python(|machine| {
        let py = machine.py();
        let Some(function) = upcall.bridge.held.get(py, token) else { return Ok(Answer::Removed(route)) };
        let call = Call {
            machine: machine.clone().unbind(),
            route,
            _mirror: mirror,
            saved,
            method: method.to_string(),
            this: this.into_python(machine)?.unbind(),
            args: tuple(&mut items, machine)?.unbind(),
            last_result: GilCell::default(),
        };
        let call = Bound::new(py, call)?;
        let result = function.call1((&call,))?;
        let last_result = call.get().last_result.borrow(py).take();
        match last_result {
            Some((value, saved)) if value.is(&result) => Ok(Answer::Untouched(saved)),
            _ => returned(&result, method, machine).map(Answer::Given),
        }
    })?;
    match answer {
        Answer::Untouched(saved) => Ok(saved.get(t)),
        Answer::Given(result) => exchange::result(&upcall, result, method, declared.as_ref()),
        Answer::Removed(route) => {
            drop(upcall);
            route.follow(t, arguments)
        }
    }
}

#[pymethods]
impl Call {
    /// Run the method itself and return its result. Without arguments, it gets the call's own.
    #[pyo3(signature = (*args))]
    fn proceed<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let own = self.args.bind(args.py());
        if !args.is_empty() && args.len() != own.len() {
            let message = format!("{} takes {} arguments, not {}", self.method, own.len(), args.len());
            return Err(PyTypeError::new_err(message));
        }
        let changed = args.iter().zip(own).enumerate().filter(|(_, (given, own))| !given.is(own));
        let changed = changed.map(|(index, (given, _))| Ok((index, Argument::new(&given, &self.machine)?)));
        let changed = changed.collect::<PyResult<Vec<_>>>()?;
        let receivers = self.saved.len() - own.len();
        let mut copies = Copies::recording();
        let outcome = self.machine.enter(py, |t| {
            let method = self.route.method;
            let mut values = Values::from_iter(self.saved.iter().map(|saved| saved.get(t)));
            let parameters = if changed.is_empty() { Vec::new() } else { declared_types(t, method, method.holder)?.0 };
            for (index, argument) in &changed {
                argument.check(t, &parameters[*index], || format!("argument {} of {}", index + 1, self.method))?;
                values[receivers + index] = argument.convert(t, &parameters[*index], &mut copies)?;
            }
            let result = self.route.follow(t, &values);
            copies.read(t);
            let result = result?;
            Ok((Item::new(t, method.result, result), Saved::new(result)))
        });
        let (item, saved) = copies.write_back(self.machine.bind(py), outcome)?;
        let result = item.into_python(self.machine.bind(py))?;
        let earlier = self.last_result.borrow(py).replace((result.clone().unbind(), saved));
        drop(earlier);
        Ok(result)
    }

    fn __repr__(&self) -> String {
        format!("<Call of {}>", self.method)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)?;
        visit.call(&self.this)?;
        visit.call(&self.args)?;
        self.last_result.traverse(&visit, |result| visit.call(result.as_ref().map(|(value, _)| value)))
    }
}
