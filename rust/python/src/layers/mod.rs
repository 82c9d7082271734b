//! Hooks and traces. Each is a layer around some methods; the newest is outermost.
//!
//! A call passes inward through its method's layers. A trace reports it and goes on. A hook gets the rest of the
//! [`Route`], and follows it only if Python says `proceed`.

mod hook;

use std::ffi::CString;
use std::sync::Arc;

use bytecode::{Code, Format, Pc, Reg};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use vm::jit::Hold;
use vm::{ClassRef, Global, JResult, Lock, MethodRef, Running, Value, call, intercept};

use crate::bridge::{Bridge, Part, Slot};
use crate::exchange::{Items, items, tuple};
use crate::held::Shared;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::method::Method;
use crate::upcall::Upcall;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Hook,
    Trace,
    InstructionTrace,
}

#[derive(Clone, Copy)]
pub struct Layer {
    /// Of its Python function.
    token: u64,
    kind: Kind,
}

impl Layer {
    fn hold(self) -> Hold {
        if self.kind == Kind::Hook { Hold::Hooked } else { Hold::Traced }
    }
}

/// A call's way through a method's layers.
#[derive(Clone)]
pub struct Route {
    pub method: MethodRef,
    layers: Arc<[Layer]>,
    /// How many layers are still to be passed.
    left: usize,
}

#[derive(Default)]
pub struct Layers(Lock<State>);

impl Part for Layers {
    const SLOT: Slot = Slot::Layers;
}

#[derive(Default)]
struct State {
    /// The mirror keeps the method loaded.
    methods: FxHashMap<MethodRef, (Arc<[Layer]>, Global)>,
    /// Traces apply to classes that are loaded later, too.
    patterns: Vec<(CString, Layer)>,
}

fn has_body(method: &vm::Method) -> bool {
    let is_generated = method.holder.definition().is_none_or(|class| class.format == Format::Generated);
    !method.is_abstract() && !method.is_signature_polymorphic() && !is_generated
}

fn matches(pattern: &CString, method: &vm::Method) -> bool {
    let name = format!("{}.{}", method.holder.java_name(), method.name);
    let name = if pattern.as_bytes().contains(&b'(') { name + &method.descriptor } else { name };
    // SAFETY: both are C strings.
    CString::new(name).is_ok_and(|name| unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) } == 0)
}

impl Layers {
    fn add(&self, t: &Running, mut methods: Vec<MethodRef>, layer: Layer) {
        let mut state = self.0.lock();
        methods.retain(|&method| {
            let mirror = || t.scope(|t| Global::new(t.mirror(method.holder)));
            let (layers, _) = state.methods.entry(method).or_insert_with(|| (Arc::default(), mirror()));
            let is_new = layers.iter().all(|known| known.token != layer.token);
            *layers = layers.iter().copied().chain(is_new.then_some(layer)).collect();
            is_new
        });
        drop(state);
        if !methods.is_empty() {
            intercept::start(t, &methods, layer.hold());
        }
    }

    fn add_trace(&self, t: &Running, classes: &[ClassRef], pattern: &CString, layer: Layer) {
        let methods = classes.iter().flat_map(|class| &class.methods);
        let methods = methods.filter(|method| has_body(method) && !method.is_hidden() && matches(pattern, method));
        self.add(t, methods.map(vm::Method::to_ref).collect(), layer);
    }

    pub fn class_defined(&self, t: &Running, class: ClassRef) {
        let patterns = self.0.lock().patterns.clone();
        patterns.iter().for_each(|(pattern, layer)| self.add_trace(t, &[class], pattern, *layer));
    }

    fn remove(&self, t: &Running, token: u64) {
        let mut state = self.0.lock();
        state.patterns.retain(|(_, layer)| layer.token != token);
        state.methods.retain(|&method, (layers, _)| {
            if let Some(&layer) = layers.iter().find(|layer| layer.token == token) {
                *layers = layers.iter().copied().filter(|layer| layer.token != token).collect();
                intercept::stop(t, method, layer.hold(), layers.is_empty());
            }
            !layers.is_empty()
        });
    }

    fn of(&self, method: MethodRef) -> Arc<[Layer]> {
        self.0.lock().methods.get(&method).map(|(layers, _)| layers.clone()).unwrap_or_default()
    }

    /// Runs a method inside its layers.
    #[inline]
    pub fn call<'t>(&self, t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        let layers = self.of(method);
        Route { method, left: layers.len(), layers }.follow(t, arguments)
    }

    pub fn step(&self, t: &Running, method: MethodRef, code: &Code, pc: Pc, live: &[(Reg, Value)]) -> JResult<()> {
        let registers = live.iter().map(|&(register, _)| register).collect();
        let place = (code.offsets[pc as usize], code.line(pc), code.describe(pc), registers);
        let values = || live.iter().map(|&(_, value)| Item::new(t, None, value)).collect();
        let layers = self.of(method);
        let mut traces = layers.iter().filter(|layer| layer.kind == Kind::InstructionTrace);
        traces.try_for_each(|layer| report(t, layer.token, "instruction", method, values(), Some(&place)))
    }
}

impl Route {
    /// Runs the layers that are left, and inside them the method.
    pub fn follow<'t>(&self, t: &'t Running, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        let method = self.method;
        let Some(&Layer { token, kind }) = self.layers[..self.left].last() else {
            let is_stepped = self.layers.iter().any(|layer| layer.kind == Kind::InstructionTrace);
            return call::method(t, intercept::original(t, method, is_stepped), arguments);
        };
        let rest = Route { left: self.left - 1, ..self.clone() };
        if kind == Kind::Hook {
            return hook::call(t, token, rest, arguments);
        }
        // A static method's event has `None` for its receiver.
        let receiver = method.is_static().then_some(Item::Null);
        report(
            t,
            token,
            "entry",
            method,
            receiver.into_iter().chain(items(t, method, arguments, 0, None)).collect(),
            None,
        )?;
        match rest.follow(t, arguments) {
            Ok(result) => {
                report(t, token, "exit", method, Items::from_iter([Item::new(t, method.result, result)]), None)?;
                Ok(result)
            }
            Err(_) => {
                let exception = t.catch()?;
                report(t, token, "throw", method, Items::from_iter([Item::object(exception)]), None)?;
                Err(t.throw_object(exception))
            }
        }
    }
}

/// An instruction's offset, line and text, and the registers whose values go with it.
type Place = (u32, Option<u32>, String, Vec<Reg>);

/// Calls a trace's function.
fn report(
    t: &Running,
    token: u64,
    kind: &str,
    method: MethodRef,
    mut values: Items,
    place: Option<&Place>,
) -> JResult<()> {
    let upcall = Upcall::begin(t);
    upcall.notify(|machine| {
        let Some(function) = upcall.bridge.held.get(machine.py(), token) else { return Ok(()) };
        function.call1((kind, method.to_string(), tuple(&mut values, machine)?, place)).map(drop)
    })
}

/// Returns the token that removes it.
#[pyfunction]
fn add_hook(py: Python, method: &Method, function: Py<PyAny>) -> PyResult<u64> {
    let target = method.target;
    let function = Shared::new(function);
    method.machine.enter(py, |t| {
        if !has_body(&target) {
            return Err(
                PyValueError::new_err(format!("{} has no body to replace: hook what implements it", *target)).into()
            );
        }
        let bridge = Bridge::of(t);
        let token = bridge.held.add(function.clone());
        bridge.part::<Layers>().add(t, vec![target], Layer { token, kind: Kind::Hook });
        Ok(token)
    })
}

/// `function` gets the kind, the method, a tuple of values, and an instruction's [`Place`].
#[pyfunction]
fn add_trace(
    py: Python,
    machine: Py<Machine>,
    pattern: &str,
    function: Py<PyAny>,
    instructions: bool,
) -> PyResult<u64> {
    let pattern = CString::new(pattern)?;
    let function = Shared::new(function);
    machine.enter(py, |t| {
        let bridge = Bridge::of(t);
        let kind = if instructions { Kind::InstructionTrace } else { Kind::Trace };
        let layer = Layer { token: bridge.held.add(function.clone()), kind };
        bridge.part::<Layers>().0.lock().patterns.push((pattern.clone(), layer));
        bridge.part::<Layers>().add_trace(t, &t.vm().classes.all(), &pattern, layer);
        Ok(layer.token)
    })
}

#[pyfunction]
fn remove_layer(py: Python, machine: Py<Machine>, token: u64) -> PyResult<()> {
    machine.inspect(py, |t| {
        Bridge::of(t).part::<Layers>().remove(t, token);
        Ok(())
    })?;
    machine.get().bridge.held.release(py, &[token]);
    Ok(())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<hook::Call>()?;
    module.add_function(wrap_pyfunction!(add_hook, module)?)?;
    module.add_function(wrap_pyfunction!(add_trace, module)?)?;
    module.add_function(wrap_pyfunction!(remove_layer, module)?)
}
