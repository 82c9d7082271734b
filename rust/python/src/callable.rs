//! Python callables on their way to Java: how many arguments one takes, and which Java objects stand for it.
//!
//! Java compares listeners by identity. So a callable, or an equal bound method, has one peer for each
//! interface for as long as Java keeps that peer.

use std::ops::RangeInclusive;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyTuple, PyType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vm::{ClassRef, JResult, Lock, Obj, Thread, WeakGlobal};

use crate::bridge::Bridge;
use crate::callback;
use crate::generic::Generic;
use crate::held::Shared;
use crate::member::Overloads;
use crate::method::Method;

/// The flag of a Python function that has `*args`.
const CO_VARARGS: usize = 4;
const FEWEST_PEERS_TO_SWEEP: usize = 64;

static FUNCTION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static METHOD_WRAPPER: PyOnceLock<Py<PyType>> = PyOnceLock::new();

pub struct Callable {
    pub object: Shared,
    identity: Identity,
    /// The numbers of arguments that it can be called with, if that is known.
    pub arity: Option<RangeInclusive<usize>>,
    /// For a decorator's wrapper, those of the function inside, to which it probably passes its own.
    pub inner_arity: Option<RangeInclusive<usize>>,
}

/// Equal for equal callables. It is made of addresses, which a live peer keeps from being reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    receiver: usize,
    function: usize,
}

impl Callable {
    pub fn new(value: &Bound<PyAny>) -> PyResult<Callable> {
        let py = value.py();
        let is_method = value.is_exact_instance(METHOD.import(py, "types", "MethodType")?);
        let function = if is_method { value.getattr(intern!(py, "__func__"))? } else { value.clone() };
        let identity = if is_method {
            Identity {
                receiver: value.getattr(intern!(py, "__self__"))?.as_ptr().addr(),
                function: function.as_ptr().addr(),
            }
        } else {
            Identity::of_other(value)?
        };
        let (arity, inner_arity) =
            match plain_arity(&function, is_method)?.map_or_else(|| java_arity(value), |it| Ok(Some(it)))? {
                Some(arity) => (Some(arity), None),
                None => {
                    type Limits = Option<(usize, Option<usize>)>;
                    let (own, inner): (Limits, Limits) =
                        py.import("tierup._callables")?.call_method1("arities", (value,))?.extract()?;
                    let range = |limits: Limits| limits.map(|(fewest, most)| fewest..=most.unwrap_or(usize::MAX));
                    (range(own), range(inner))
                }
            };
        Ok(Callable { object: Shared::new(value.clone().unbind()), identity, arity, inner_arity })
    }
}

/// How many positional arguments a function takes, if it is written in Python and is no decorator's wrapper.
fn plain_arity(function: &Bound<PyAny>, is_bound: bool) -> PyResult<Option<RangeInclusive<usize>>> {
    let py = function.py();
    if !function.is_exact_instance(FUNCTION.import(py, "types", "FunctionType")?) {
        return Ok(None);
    }
    let code = function.getattr(intern!(py, "__code__"))?;
    let number = |name| code.getattr(name)?.extract::<usize>();
    let is_variadic = number(intern!(py, "co_flags"))? & CO_VARARGS != 0;
    if is_variadic && function.hasattr(intern!(py, "__wrapped__"))? {
        return Ok(None);
    }
    let most = number(intern!(py, "co_argcount"))?.saturating_sub(is_bound.into());
    let defaults = function.getattr(intern!(py, "__defaults__"))?.len().unwrap_or(0);
    Ok(Some(most.saturating_sub(defaults)..=if is_variadic { usize::MAX } else { most }))
}

/// How many arguments a Java method takes, if `value` is one.
fn java_arity(value: &Bound<PyAny>) -> PyResult<Option<RangeInclusive<usize>>> {
    let py = value.py();
    if let Ok(method) = value.cast::<Method>() {
        return method.get().arity(py).map(Some);
    }
    let owner = if value.is_instance_of::<PyCFunction>() { &value.getattr(intern!(py, "__self__"))? } else { value };
    match (owner.cast::<Overloads>(), bound_pair(owner)) {
        (Ok(methods), _) => methods.get().arity(py, false),
        (_, Some((methods, _))) => methods.get().arity(py, true),
        _ => Ok(None),
    }
}

/// A Java instance method is a built-in function, whose `__self__` is a new pair of its overloads and its object.
fn bound_pair<'py>(receiver: &Bound<'py, PyAny>) -> Option<(Bound<'py, Overloads>, Bound<'py, PyAny>)> {
    receiver.cast_exact::<PyTuple>().ok()?.extract().ok()
}

impl Identity {
    /// Of a callable that is no method written in Python.
    fn of_other(value: &Bound<PyAny>) -> PyResult<Identity> {
        let py = value.py();
        let is_built_in = value.is_instance_of::<PyCFunction>()
            || value.is_exact_instance(METHOD_WRAPPER.import(py, "types", "MethodWrapperType")?);
        if !is_built_in {
            return Ok(Identity { receiver: 0, function: value.as_ptr().addr() });
        }
        let receiver = value.getattr(intern!(py, "__self__"))?;
        Ok(match bound_pair(&receiver) {
            Some((methods, object)) => Identity { receiver: object.as_ptr().addr(), function: methods.as_ptr().addr() },
            // Its hash is made of the addresses of the receiver and of the C function.
            None => Identity { receiver: receiver.as_ptr().addr(), function: value.hash()? as usize },
        })
    }
}

/// The peers of callables. It keeps neither side alive.
#[derive(Default)]
pub struct Peers(Lock<Table>);

#[derive(Default)]
struct Table {
    /// There are several only if one callable has had to give results of several types.
    peers: FxHashMap<(Identity, ClassRef), SmallVec<[Peer; 1]>>,
    size_after_sweep: usize,
}

struct Peer {
    object: WeakGlobal,
    token: u64,
    result: Option<Generic>,
}

impl Peer {
    /// The peer of a collected cycle outlives its callable a little, and another may have that one's address by now.
    fn get<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        self.object.get(t).filter(|_| Bridge::of(t).held.holds(self.token))
    }
}

impl Table {
    fn find<'t>(&self, t: &'t Thread, key: (Identity, ClassRef), result: &Option<Generic>) -> Option<Obj<'t>> {
        let mut serving = self.peers.get(&key)?.iter().filter(|peer| result.is_none() || peer.result == *result);
        serving.find_map(|peer| peer.get(t))
    }

    fn add(&mut self, t: &Thread, key: (Identity, ClassRef), new: Peer) {
        let is_alive = |peer: &mut Peer| t.scope(|t| peer.get(t).is_some());
        if self.peers.len() > 2 * self.size_after_sweep + FEWEST_PEERS_TO_SWEEP {
            self.peers.retain(|_, peers| peers.iter_mut().any(is_alive));
            self.size_after_sweep = self.peers.len();
        }
        let peers = self.peers.entry(key).or_default();
        peers.retain(is_alive);
        peers.push(new);
    }
}

impl Callable {
    /// The Java object that stands for it as a functional interface.
    pub fn peer<'t>(&self, t: &'t Thread, interface: &Generic) -> JResult<Obj<'t>> {
        let bridge = Bridge::of(t);
        let (class, result) = callback::function_class(t, interface)?;
        let key = (self.identity, interface.class);
        if let Some(known) = bridge.peers.0.lock().find(t, key, &result) {
            return Ok(known);
        }
        let peer = t.new_instance(class)?;
        let token = bridge.held.attach(peer, self.object.clone());
        // Another thread may have been first meanwhile.
        let mut table = bridge.peers.0.lock();
        Ok(table.find(t, key, &result).unwrap_or_else(|| {
            table.add(t, key, Peer { object: WeakGlobal::new(peer), token, result });
            peer
        }))
    }
}
