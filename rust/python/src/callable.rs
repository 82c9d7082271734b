//! Python callables on their way to Java: how many arguments one takes, and which Java objects stand for it.
//!
//! Java compares listeners by identity. So a callable, or an equal bound method, has one peer for each
//! interface for as long as Java keeps that peer.

use std::ops::RangeInclusive;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vm::{ClassRef, JResult, Lock, Obj, Running, WeakGlobal, instance};

use crate::bridge::{Bridge, Part, Slot};
use crate::generic::Generic;
use crate::held::Shared;
use crate::machine::Machine;
use crate::peer_classes::function_class;

/// The flag of a Python function that has `*args`.
const CO_VARARGS: usize = 4;
const FEWEST_PEERS_TO_SWEEP: usize = 64;

static FUNCTION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static METHOD_WRAPPER: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// The numbers of arguments that something can be called with, if they are known.
type Arity = Option<RangeInclusive<usize>>;

pub struct Callable {
    pub object: Shared,
    identity: Identity,

    pub arity: Arity,
    /// For a decorator's wrapper, those of the function inside, to which it probably passes its own.
    pub inner_arity: Arity,
}

/// Equal for equal callables. It is made of addresses, which a live peer keeps from being reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    receiver: usize,
    function: usize,
}

impl Callable {
    pub fn new(value: &Bound<PyAny>, machine: &Machine) -> PyResult<Callable> {
        let py = value.py();
        let is_method = value.is_exact_instance(METHOD.import(py, "types", "MethodType")?);
        let function = if is_method { value.getattr(intern!(py, "__func__"))? } else { value.clone() };
        let plain = plain_arity(&function, is_method)?;
        let java = if plain.is_none() { (machine.seams.java_method)(&function, is_method)? } else { None };
        let identity = if is_method {
            let receiver = value.getattr(intern!(py, "__self__"))?;
            Identity { receiver: receiver.as_ptr().addr(), function: function.as_ptr().addr() }
        } else {
            Identity::of_other(value)?
        };
        let (arity, inner_arity) = match plain.or(java.and_then(|method| method.arity)) {
            Some(arity) => (Some(arity), None),
            None => inspected_arities(value)?,
        };
        Ok(Callable { object: Shared::new(value.clone().unbind()), identity, arity, inner_arity })
    }
}

/// The arity of any callable, and that of the function inside it, as Python's `inspect` finds them.
fn inspected_arities(value: &Bound<PyAny>) -> PyResult<(Arity, Arity)> {
    type Limits = Option<(usize, Option<usize>)>;
    let (own, inner): (Limits, Limits) =
        value.py().import("tierup._callables")?.call_method1("arities", (value,))?.extract()?;
    let range = |limits: Limits| limits.map(|(fewest, most)| fewest..=most.unwrap_or(usize::MAX));
    Ok((range(own), range(inner)))
}

/// How many positional arguments a function takes, if it is written in Python and is no decorator's wrapper.
fn plain_arity(function: &Bound<PyAny>, is_bound: bool) -> PyResult<Arity> {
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

impl Identity {
    /// Of a callable that is no bound method.
    fn of_other(value: &Bound<PyAny>) -> PyResult<Identity> {
        let py = value.py();
        let is_built_in = value.is_instance_of::<PyCFunction>()
            || value.is_exact_instance(METHOD_WRAPPER.import(py, "types", "MethodWrapperType")?);
        if !is_built_in {
            return Ok(Identity { receiver: 0, function: value.as_ptr().addr() });
        }
        let receiver = value.getattr(intern!(py, "__self__"))?;
        // Its hash is made of the addresses of the receiver and of the C function.
        Ok(Identity { receiver: receiver.as_ptr().addr(), function: value.hash()? as usize })
    }
}

/// The peers of callables. It keeps neither side alive.
#[derive(Default)]
struct Peers(Lock<Table>);

impl Part for Peers {
    const SLOT: Slot = Slot::Peers;
}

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
    fn get<'t>(&self, t: &'t Running) -> Option<Obj<'t>> {
        self.object.get(t).filter(|_| Bridge::of(t).held.holds(self.token))
    }
}

impl Table {
    fn find<'t>(&self, t: &'t Running, key: (Identity, ClassRef), result: &Option<Generic>) -> Option<Obj<'t>> {
        let mut serving = self.peers.get(&key)?.iter().filter(|peer| result.is_none() || peer.result == *result);
        serving.find_map(|peer| peer.get(t))
    }

    fn add(&mut self, t: &Running, key: (Identity, ClassRef), new: Peer) {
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
    pub fn peer<'t>(&self, t: &'t Running, interface: &Generic) -> JResult<Obj<'t>> {
        let bridge = Bridge::of(t);
        let peers = &bridge.part::<Peers>().0;
        let (class, result) = function_class(t, interface)?;
        let key = (self.identity, interface.class);
        if let Some(known) = peers.lock().find(t, key, &result) {
            return Ok(known);
        }
        let peer = instance::new(t, class)?;
        let token = bridge.held.attach(t, peer, self.object.clone());
        // Another thread may have been first meanwhile.
        let mut table = peers.lock();
        Ok(table.find(t, key, &result).unwrap_or_else(|| {
            table.add(t, key, Peer { object: WeakGlobal::new(peer), token, result });
            peer
        }))
    }
}
