//! Puts a new variable into SSA form, for passes that give one value several definitions.
//!
//! The pass visits blocks in the order of the [`Cfg`](crate::analysis::Cfg), and says what each leaves in the variable.
//! Every merge gets a phi, and [`Graph::tidy`] drops those that are not needed.

use bytecode::Kind;
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Graph, Stamp, Value};

/// The hints of phis that no register of the interpreter shares. Those of frames have a serial number above bit 16.
const OWN_HINTS: u32 = 1 << 31;

pub struct Variable {
    kind: Kind,
    /// What holds of all its values.
    stamp: Stamp,
    hint: u32,
    at_end: FxHashMap<BlockId, Value>,
    phis: Vec<(BlockId, Value)>,
}

impl Variable {
    /// A variable for values of the kind and stamp of `model`.
    pub fn like(graph: &Graph, model: Value) -> Variable {
        Variable {
            kind: graph.kind(model),
            stamp: graph[model].stamp,
            hint: OWN_HINTS | model.as_u32(),
            at_end: FxHashMap::default(),
            phis: Vec::new(),
        }
    }

    /// Its value at the start of a block. All the block's predecessors must get one before [`Variable::finish`].
    pub fn enter(&mut self, graph: &mut Graph, block: BlockId) -> Value {
        if let [pred] = graph[block].preds[..] {
            return self.at_end[&pred];
        }
        let phi = graph.add_phi(block, self.hint, self.kind, &[]);
        graph[phi].stamp = self.stamp;
        self.phis.push((block, phi));
        phi
    }

    pub fn leave(&mut self, block: BlockId, value: Value) {
        self.at_end.insert(block, value);
    }

    pub fn at_end_of(&self, block: BlockId) -> Option<Value> {
        self.at_end.get(&block).copied()
    }

    /// Gives the phis their inputs.
    pub fn finish(&self, graph: &mut Graph) {
        for &(block, phi) in &self.phis {
            graph[phi].args = graph[block].preds.iter().map(|pred| self.at_end[pred]).collect();
        }
    }
}
