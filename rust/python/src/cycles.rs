//! Finds the Python objects that only Java keeps alive, so that `vm::gc::cycles` can tell which of them are garbage.
//!
//! It is Python's own method: an object whose count exceeds the references that were seen has one from elsewhere.
//! Leaving an object out is therefore always safe, since what it refers to then counts as alive.
//!
//! No Python code runs from the first look until Java's collection has ended, and the GIL is held throughout.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyModule};
use rustc_hash::{FxHashMap, FxHashSet};
use vm::gc::cycles::{HostGraph, HostNode, NodeId};
use vm::{Global, gc};

use crate::class::Class;
use crate::held::Shared;
use crate::machine::{Enter, Machine};
use crate::object::Object;

struct Node<'py> {
    /// This reference is one of those that `seen` counts.
    object: Bound<'py, PyAny>,
    seen: isize,
    successors: Vec<NodeId>,
    is_alive: bool,
}

struct Census<'py> {
    py: Python<'py>,
    nodes: Vec<Node<'py>>,
    ids: FxHashMap<*mut PyObject, NodeId>,
    /// The machine, which refers to all that Java holds, and the modules' globals, which lead to everything else.
    left_out: FxHashSet<*mut PyObject>,
}

/// Collects all of Java's garbage, with the cycles that pass through Python's heap.
pub fn collect(machine: &Bound<Machine>) -> PyResult<()> {
    let py = machine.py();
    let bridge = &machine.get().bridge;
    let vm = machine.get().vm(py)?;
    // Attaching a thread runs Python code.
    machine.get().guest(py)?;
    let mut census = Census::new(machine)?;
    let tokens = census.add_held(bridge.held.attached(py));
    census.explore();
    census.find_alive();
    let graph = census.graph(tokens, |global| vm.globals.holds(global));
    let has_candidates = graph.nodes.iter().any(|node| node.global.is_some());
    machine.as_unbound().inspect(py, |t| {
        gc::collect_cycles(t, &graph);
        Ok(())
    })?;
    drop(graph);
    drop(census);
    let has_deaths = vm.globals.has_deaths();
    Machine::release_dead(machine, &vm);
    // A weak reference could still hand out an object of a dead cycle, whose peer no longer knows it.
    if has_candidates && has_deaths { collect_python(py) } else { Ok(()) }
}

pub fn collect_python(py: Python) -> PyResult<()> {
    py.import("gc")?.call_method0("collect").map(drop)
}

impl<'py> Census<'py> {
    fn new(machine: &Bound<'py, Machine>) -> PyResult<Census<'py>> {
        let py = machine.py();
        let mut left_out = FxHashSet::from_iter([machine.as_ptr()]);
        for module in py.import("sys")?.getattr("modules")?.cast_into::<PyDict>()?.values() {
            left_out.extend(module.cast::<PyModule>().ok().map(|module| module.dict().as_ptr()));
        }
        Ok(Census { py, nodes: Vec::new(), ids: FxHashMap::default(), left_out })
    }

    /// Counts one reference to a live object, and gives its node unless it cannot be part of a cycle.
    fn count(&mut self, object: *mut PyObject) -> Option<NodeId> {
        // SAFETY: the object is live, and the GIL is held.
        if unsafe { ffi::PyObject_GC_IsTracked(object) } == 0 || self.left_out.contains(&object) {
            return None;
        }
        let id = *self.ids.entry(object).or_insert_with(|| {
            // SAFETY: as above.
            let object = unsafe { Bound::from_borrowed_ptr(self.py, object) };
            self.nodes.push(Node { object, seen: 1, successors: Vec::new(), is_alive: false });
            self.nodes.len() - 1
        });
        self.nodes[id].seen += 1;
        Some(id)
    }

    /// Starts from what Java's peers hold. `held` has a clone of each entry of the table.
    fn add_held(&mut self, held: Vec<(u64, Shared)>) -> FxHashMap<u64, NodeId> {
        let mut tokens_of = FxHashMap::<_, Vec<u64>>::default();
        for (token, shared) in &held {
            tokens_of.entry(Arc::as_ptr(shared)).or_default().push(*token);
        }
        let mut nodes = FxHashMap::default();
        for (_, shared) in &held {
            let Some(tokens) = tokens_of.remove(&Arc::as_ptr(shared)) else { continue };
            let Some(id) = self.count(shared.as_ptr()) else { continue };
            // Any other clone is that of a call in progress.
            self.nodes[id].is_alive |= Arc::strong_count(shared) > 2 * tokens.len();
            nodes.extend(tokens.into_iter().map(|token| (token, id)));
        }
        nodes
    }

    fn explore(&mut self) {
        let mut next = 0;
        while let Some(node) = self.nodes.get(next) {
            let successors = referents(&node.object).into_iter().filter_map(|object| self.count(object)).collect();
            self.nodes[next].successors = successors;
            next += 1;
        }
    }

    /// Marks what Python can reach without Java's help.
    fn find_alive(&mut self) {
        // SAFETY: the node keeps its object alive.
        let is_root = |node: &Node| node.is_alive || unsafe { ffi::Py_REFCNT(node.object.as_ptr()) } != node.seen;
        let mut work = Vec::from_iter((0..self.nodes.len()).filter(|&id| is_root(&self.nodes[id])));
        work.iter().for_each(|&id| self.nodes[id].is_alive = true);
        while let Some(id) = work.pop() {
            for successor in std::mem::take(&mut self.nodes[id].successors) {
                if !std::mem::replace(&mut self.nodes[successor].is_alive, true) {
                    work.push(successor);
                }
            }
        }
    }

    /// The part that is not alive. The globals of the rest, and of other VMs, stay roots.
    fn graph(&self, mut tokens: FxHashMap<u64, NodeId>, is_ours: impl Fn(&Global) -> bool) -> HostGraph<'_> {
        tokens.retain(|_, id| !self.nodes[*id].is_alive);
        let nodes = self.nodes.iter().map(|node| HostNode {
            successors: node.successors.clone(),
            global: global_of(&node.object).filter(|global| !node.is_alive && is_ours(global)),
        });
        HostGraph { nodes: nodes.collect(), tokens }
    }
}

fn global_of<'a>(object: &'a Bound<PyAny>) -> Option<&'a Global> {
    match object.cast::<Object>() {
        Ok(proxy) => proxy.get().global(),
        Err(_) => object.cast::<Class>().ok().map(|class| &class.get().mirror),
    }
}

/// The objects that `object`, which Python's collector tracks, owns a reference to.
fn referents(object: &Bound<PyAny>) -> Vec<*mut PyObject> {
    unsafe extern "C" fn add(referent: *mut PyObject, found: *mut c_void) -> c_int {
        // SAFETY: `referents` passes its vector.
        unsafe { (*found.cast::<Vec<*mut PyObject>>()).push(referent) };
        0
    }
    let mut found = Vec::<*mut PyObject>::new();
    // SAFETY: the slot has this signature or is null, and the GIL is held.
    unsafe {
        let slot = ffi::PyType_GetSlot(ffi::Py_TYPE(object.as_ptr()), ffi::Py_tp_traverse);
        if let Some(traverse) = std::mem::transmute::<*mut c_void, Option<ffi::traverseproc>>(slot) {
            traverse(object.as_ptr(), add, std::ptr::from_mut(&mut found).cast());
        }
    }
    // A proxy also owns a reference to its class, which PyO3's traversal does not report.
    let class = object.get_type_ptr().cast();
    if object.is_instance_of::<Object>() && !found.contains(&class) {
        found.push(class);
    }
    found
}
