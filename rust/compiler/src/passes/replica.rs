//! Copies nodes, so that each copy uses the copies that were made before it.

use rustc_hash::FxHashMap;

use crate::ir::{Graph, StateId, Value};

pub struct Replica<'a> {
    pub graph: &'a mut Graph,
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl<'a> Replica<'a> {
    /// `values` pairs originals with what stands for them from the start.
    pub fn new(graph: &'a mut Graph, values: impl IntoIterator<Item = (Value, Value)>) -> Replica<'a> {
        Replica { graph, values: values.into_iter().collect(), states: FxHashMap::default() }
    }

    /// What stands for a value in the copy: itself, unless it has been copied.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// Copies a node with its state. The caller places it.
    pub fn node(&mut self, original: Value) -> Value {
        let mut node = self.graph[original].clone();
        node.args.iter_mut().for_each(|arg| *arg = self.value(*arg));
        node.state = node.state.map(|original| {
            self.states.get(&original).copied().unwrap_or_else(|| {
                let mut state = self.graph[original].clone();
                state.values_mut().for_each(|value| *value = self.value(*value));
                *self.states.entry(original).or_insert(self.graph.states.push(state))
            })
        });
        let copy = self.graph.nodes.push(node);
        self.graph.origins.copy(original, copy);
        self.values.insert(original, copy);
        copy
    }
}
