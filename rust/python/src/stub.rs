//! Classes that stand in for missing ones, and ask a `_stubs.Stub` for their members.
//!
//! A stub overrides every method that it inherits, since a decorator names its Python class only
//! later. Those that the Python class lacks go on to the inherited method.

use bytecode::InvokeKind;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use vm::host::HostClassKind;
use vm::{ClassRef, JResult, Lock, MethodRef, Obj, Role, Running, Value, call, instance};

use crate::argument::Argument;
use crate::argument::convert::receive;
use crate::bridge::{Bridge, Part, Slot};
use crate::callback;
use crate::class::Class;
use crate::held::Shared;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::peer_classes::{Blueprint, open_methods};
use crate::upcall::Upcall;

#[derive(Default)]
struct Stubs(Lock<FxHashMap<ClassRef, Stub>>);

struct Stub {
    /// Of its `_stubs.Stub`.
    token: u64,
    /// The methods of its Python class, and of the subclasses that Java has seen.
    names: Vec<String>,
}

impl Part for Stubs {
    const SLOT: Slot = Slot::Stubs;
}

impl Stubs {
    fn python<'py>(bridge: &Bridge, py: Python<'py>, class: ClassRef) -> PyResult<Bound<'py, PyAny>> {
        let token = bridge.part::<Stubs>().0.lock().get(&class).map(|stub| stub.token);
        token.and_then(|token| bridge.held.get(py, token)).ok_or_else(|| PyValueError::new_err("the stub is not ready"))
    }

    fn supplies(&self, method: MethodRef) -> bool {
        self.0.lock().get(&method.holder).is_some_and(|stub| stub.names.iter().any(|name| **name == *method.name))
    }
}

/// What runs in place of a stub's override that Python does not supply.
fn inherited(method: MethodRef) -> Option<MethodRef> {
    let Role::Declared(_) = method.role else { return None };
    let find = |class: &ClassRef| {
        let found = class.find_method(&method.name, &method.descriptor);
        found.filter(|it| !it.is_abstract() && it.is_virtual())
    };
    method.holder.superclass.iter().chain(&method.holder.interfaces).find_map(find)
}

/// Runs the constructor of the nearest real superclass: the one of this descriptor, or else the plain one.
fn construct_inherited(t: &Running, stub: ClassRef, descriptor: &str, arguments: &[Value]) -> JResult<()> {
    let base = stub.lineage().find(|class| !class.is_stub()).expect("Object is no stub");
    match (base.declared_method("<init>", descriptor), base.declared_method("<init>", "()V")) {
        (Some(same), _) => call::method(t, same, arguments),
        (_, Some(plain)) => call::method(t, plain, &arguments[..1]),
        _ => Err(t.throw("java/lang/NoSuchMethodError", format!("{}.<init>{descriptor}", base.java_name()))),
    }
}

pub fn call<'t>(t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    match method.role {
        _ if method.is_constructor() => construct_inherited(t, method.holder, &method.descriptor, arguments)?,
        // Such a method is in no table, so a subclass's is found by its name.
        Role::Stub(InvokeKind::Virtual | InvokeKind::Interface) => {
            let receiver = arguments[0].get::<Option<Obj>>().map(Obj::class);
            let own = receiver.and_then(|class| class.find_method(&method.name, &method.descriptor));
            if let Some(own) = own.filter(|own| own.is_virtual()) {
                return call::method(t, own, arguments);
            }
        }
        Role::Stub(_) => {}
        _ => {
            let is_supplied = Bridge::of(t).part::<Stubs>().supplies(method);
            if !is_supplied && let Some(inherited) = inherited(method) {
                return call::method(t, inherited, arguments);
            }
        }
    }
    let result = callback::ask(t, method, arguments, 0, |machine, arguments| {
        let stub = Stubs::python(&machine.bridge, arguments.py(), method.holder)?;
        let mut results: Vec<_> =
            stub.call_method1("call", (&*method.name, method.is_static(), arguments))?.extract()?;
        Ok(results.pop())
    })?;
    if let Some(result) = result {
        return Ok(result);
    }
    match inherited(method) {
        Some(inherited) => call::method(t, inherited, arguments),
        None => {
            let advice = natives::android::note_absent_member(t, method.holder, &method.to_string());
            let cause = advice.unwrap_or_else(|| "is not in its stub".to_owned());
            Err(t.throw("java/lang/NoSuchMethodError", format!("{} {cause}", *method)))
        }
    }
}

pub fn field<'t>(t: &'t Running, class: ClassRef, name: &str, ty: ClassRef) -> JResult<Option<Value<'t>>> {
    let upcall = Upcall::begin(t);
    let value = upcall.python(|machine| {
        let stub = Stubs::python(upcall.bridge, machine.py(), class)?;
        let values: Vec<Bound<PyAny>> = stub.call_method1("field", (name,))?.extract()?;
        values.first().map(|value| Argument::new(value, machine.as_unbound())).transpose()
    })?;
    value.map(|value| receive(&upcall, value, &ty.into(), || format!("{}.{name}", class.java_name()))).transpose()
}

/// The Java object for `value`, if that is an instance of a stub's Python class.
pub fn instance_for<'py>(value: &Bound<'py, PyAny>, machine: &Machine) -> PyResult<Option<Bound<'py, PyAny>>> {
    if machine.bridge.part::<Stubs>().0.lock().is_empty() {
        return Ok(None);
    }
    let py = value.py();
    let by_class = machine.owner(py)?.getattr(intern!(py, "_stubs"))?;
    let stub = value.get_type().mro().iter().find_map(|class| by_class.get_item(class).ok());
    stub.map(|stub| stub.call_method1(intern!(py, "instance_for"), (value,))).transpose()
}

/// Defines a class that asks `stub` for its members. `fields` are names and descriptors.
#[pyfunction]
fn define_stub(
    machine: Py<Machine>,
    name: String,
    is_interface: bool,
    supertypes: Vec<Py<Class>>,
    fields: Vec<(String, String)>,
    stub: Bound<PyAny>,
) -> PyResult<Class> {
    let py = stub.py();
    let supertypes = Vec::from_iter(supertypes.iter().map(|parent| parent.get().class));
    let token = machine.get().bridge.held.add(Shared::new(stub.unbind()));
    let kept = machine.enter(py, |t| {
        if supertypes.iter().filter(|parent| !parent.is_interface()).count() > usize::from(!is_interface) {
            return Err(PyValueError::new_err("a class extends at most one class, and an interface none").into());
        }
        let blueprint = Blueprint {
            name,
            kind: if is_interface { HostClassKind::StubInterface } else { HostClassKind::Stub },
            supertypes: &supertypes,
            overridden: if is_interface { Vec::new() } else { open_methods(t, &supertypes) },
            added: Vec::new(),
            fields,
        };
        let class = blueprint.define(t)?;
        Bridge::of(t).part::<Stubs>().0.lock().insert(class, Stub { token, names: Vec::new() });
        Ok(Class::keep(t, class))
    })?;
    Ok(Class::new(machine, kept))
}

/// Adds to the names of the inherited methods that Python overrides in a stub.
#[pyfunction]
#[pyo3(signature = (class, names, /))]
fn override_in_stub(class: &Class, names: Vec<String>) {
    class.machine.get().bridge.part::<Stubs>().0.lock().entry(class.class).and_modify(|stub| stub.names.extend(names));
}

/// Makes an instance of a stub, with this Python object.
#[pyfunction]
#[pyo3(signature = (class, object, /))]
fn new_stub_instance<'py>(class: &Class, object: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    let object = Shared::new(object.unbind());
    let peer = class.machine.enter(py, |t| {
        let peer = instance::new(t, class.class)?;
        Bridge::of(t).held.attach(t, peer, object.clone());
        construct_inherited(t, class.class, "()V", &[peer.into()])?;
        Ok(Item::object(peer))
    })?;
    peer.into_python(class.machine.bind(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(define_stub, module)?)?;
    module.add_function(wrap_pyfunction!(new_stub_instance, module)?)?;
    module.add_function(wrap_pyfunction!(override_in_stub, module)?)
}
