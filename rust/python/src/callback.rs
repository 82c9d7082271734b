//! Peers, which are the Java objects that stand for Python's, and the calls that Java makes on them.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use vm::{ClassRef, JResult, MethodRef, Obj, Running, Value, instance};

use crate::bridge::Bridge;
use crate::callable::Callable;
use crate::class::Class;
use crate::exchange::{self, items, returned, tuple};
use crate::generic::Generic;
use crate::held::{Shared, token_of};
use crate::inheritance::overridable;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::object::Object;
use crate::overrides::Overrides;
use crate::peer_classes::{PeerClasses, is_function_class};
use crate::upcall::Upcall;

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

/// Runs a method of a `Blueprint` by `run`, which gets the arguments but the first `skip`. It may lack the method.
#[inline(always)]
pub fn ask<'t>(
    t: &'t Running,
    method: MethodRef,
    arguments: &[Value<'t>],
    skip: usize,
    run: impl for<'py> FnOnce(&Machine, Bound<'py, PyTuple>) -> PyResult<Option<Bound<'py, PyAny>>> + Send,
) -> JResult<Option<Value<'t>>> {
    let upcall = Upcall::begin(t);
    let declared = upcall.bridge.part::<Overrides>().declared(t, method)?;
    let mut items = items(t, method, arguments, skip, declared.as_deref());
    let result = upcall.python(|machine| {
        let result = run(machine.get(), tuple(&mut items, machine)?)?;
        result.map(|result| returned(&result, method, machine)).transpose()
    })?;
    result.map(|result| exchange::result(&upcall, result, method, declared.as_deref())).transpose()
}

/// Runs a method of a peer that is no stub.
#[inline]
pub fn call<'t>(t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    let token = arguments[0].get::<Option<Obj>>().and_then(token_of).unwrap_or_default();
    if token == 0 {
        return call_newcomer(t, method, arguments);
    }
    let result = ask(t, method, arguments, 1, |machine, arguments| {
        let peer = machine.bridge.held.get(arguments.py(), token);
        let peer = peer.ok_or_else(|| PyValueError::new_err("this Java object has no Python object"))?;
        let function = if is_function_class(method.holder) { peer } else { peer.getattr(&*method.name)? };
        function.call1(arguments).map(Some)
    })?;
    Ok(result.expect("a peer has its methods"))
}

/// Calls an instance of a subclass that Java has made, by its constructor or by deserializing. It gets its Python object
/// on the way to Python.
#[cold]
fn call_newcomer<'t>(t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    let name = if method.is_constructor() { "_initialize" } else { &*method.name };
    let result = ask(t, method, arguments, 0, |_, arguments| {
        arguments.get_item(0)?.call_method1(name, arguments.get_slice(1, arguments.len())).map(Some)
    })?;
    Ok(result.expect("a peer has its methods"))
}

/// Gives a peer its Python object.
#[pyfunction]
fn attach_peer(instance: &Bound<PyAny>, object: Py<PyAny>) -> PyResult<()> {
    let object = Shared::new(object);
    Object::required(instance)?.get().with(instance.py(), |t, peer| {
        if token_of(peer).is_none() {
            return Err(PyTypeError::new_err("only a peer can have a Python object").into());
        }
        Bridge::of(t).held.attach(t, peer, object.clone());
        Ok(())
    })
}

/// The Python object behind a value, if that is a peer.
#[pyfunction]
fn peer_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    let Some(object) = Object::behind(value)? else { return Ok(None) };
    let proxy = object.get().proxy()?;
    let token = proxy.machine.inspect(py, |t| Ok(token_of(proxy.reference.get(t))))?;
    Ok(token.and_then(|token| proxy.machine.get().bridge.held.get(py, token)))
}

/// `names` are the attributes of `object`, which is called itself if it lacks a functional interface's method.
#[pyfunction]
fn new_implementation<'py>(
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

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(attach_peer, module)?)?;
    module.add_function(wrap_pyfunction!(new_implementation, module)?)?;
    module.add_function(wrap_pyfunction!(peer_of, module)?)
}
