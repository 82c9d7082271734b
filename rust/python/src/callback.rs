//! Python's implementations of Java interfaces: making their peers, and running the calls that Java makes on them.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use vm::{ClassRef, JResult, MethodRef, Obj, Running, Value, instance};

use crate::bridge::Bridge;
use crate::callable::Callable;
use crate::class::Class;
use crate::generic::Generic;
use crate::held::{Shared, token_of};
use crate::inheritance::overridable;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::overrides::Overrides;
use crate::peer_classes::{PeerClasses, is_function_class};
use crate::upcall::{Upcall, items, returned, tuple};

/// A Java object that calls the methods `names` of a Python object, or without names the object itself.
fn implement<'t>(
    t: &'t Running,
    interfaces: &[ClassRef],
    object: &Shared,
    names: Option<&[String]>,
) -> JResult<Obj<'t>> {
    let bridge = Bridge::of(t);
    let types = Vec::from_iter(interfaces.iter().copied().map(Generic::from));
    let peer = instance::new(t, bridge.part::<PeerClasses>().class(t, &types, names)?)?;
    bridge.held.attach(t, peer, object.clone());
    Ok(peer)
}

/// Runs a method of one of the [`PeerClasses`].
#[inline]
pub fn call<'t>(t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    let token = arguments[0].get::<Option<Obj>>().and_then(token_of).unwrap_or_default();
    let upcall = Upcall::begin(t);
    let declared = upcall.bridge.part::<Overrides>().declared(t, method)?;
    let mut items = items(t, method, arguments, 1, declared.as_deref());
    let result = upcall.python(|machine| {
        let peer = upcall.bridge.held.get(machine.py(), token);
        let peer = peer.ok_or_else(|| PyValueError::new_err("this Java object has no Python object"))?;
        let function = if is_function_class(method.holder) { peer } else { peer.getattr(&*method.name)? };
        returned(&function.call1(tuple(&mut items, machine)?)?, method, machine)
    })?;
    upcall.result(result, method, declared.as_deref())
}

/// `names` are the attributes of `object`, which is called itself if it lacks a functional interface's method.
#[pyfunction]
pub fn new_implementation<'py>(
    machine: Bound<'py, Machine>,
    interfaces: Vec<Py<Class>>,
    object: Bound<'py, PyAny>,
    mut names: Vec<String>,
) -> PyResult<Bound<'py, PyAny>> {
    if interfaces.iter().any(|interface| !interface.get().machine.is(&machine)) {
        return Err(PyValueError::new_err("an interface belongs to another VM"));
    }
    let interfaces = Vec::from_iter(interfaces.iter().map(|interface| interface.get().class));
    let callable = object.is_callable().then(|| Callable::new(&object, machine.get())).transpose()?;
    let kind = object.get_type().name()?.to_string();
    let object = Shared::new(object.unbind());
    let peer = machine.as_unbound().enter(machine.py(), |t| {
        if let Some(class) = interfaces.iter().find(|class| !class.is_interface()) {
            return Err(PyTypeError::new_err(format!("{} is no interface", class.java_name())).into());
        }
        let methods = overridable(t, &interfaces);
        names.retain(|name| methods.iter().any(|method| *method.name == **name));
        let open =
            Vec::from_iter(methods.iter().filter(|method| method.is_abstract()).map(|method| method.name.to_string()));
        let mut missing = Vec::from_iter(open.iter().filter(|name| !names.contains(name)).cloned());
        let is_functional = open.iter().all(|name| *name == open[0]);
        let is_function = callable.is_some() && is_functional && !missing.is_empty();
        if !missing.is_empty() && !is_function {
            missing.sort();
            missing.dedup();
            return Err(
                PyTypeError::new_err(format!("the {kind} object lacks the methods {}", missing.join(", "))).into()
            );
        }
        Ok(Item::object(match (&callable, &interfaces[..]) {
            (Some(callable), &[interface]) if is_function => callable.peer(t, &interface.into())?,
            _ => implement(t, &interfaces, &object, (!is_function).then_some(&names))?,
        }))
    })?;
    peer.into_python(&machine)
}
