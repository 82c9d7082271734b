//! The operation that each node stands for, for profilers and debuggers.
//!
//! The table is beside the nodes, so a node that a pass rewrites in place, or moves, keeps its origin. One that a pass
//! adds has none, and counts as a part of the next node in its block that has one. A pass has to say something only
//! where that would be wrong, as when it copies nodes.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use layout::site::Position;

use super::ids::{OriginId, Value};

#[derive(Clone, Copy)]
pub struct Origin {
    pub position: Position,
    /// The call through which the method is inlined.
    pub caller: Option<OriginId>,
}

#[derive(Clone, Default)]
pub struct Origins {
    /// The first is where the compiled method is entered. An operation that is built twice is here twice.
    pub all: PrimaryMap<OriginId, Origin>,
    /// What a node gets when it is appended to a block. Only the builder sets it.
    pub current: Option<OriginId>,
    of_nodes: SecondaryMap<Value, PackedOption<OriginId>>,
}

impl Origins {
    pub fn of(&self, node: Value) -> Option<OriginId> {
        self.of_nodes[node].expand()
    }

    /// Makes `node` a part of the same operation as `original`.
    pub fn copy(&mut self, original: Value, node: Value) {
        self.of_nodes[node] = self.of_nodes[original];
    }

    pub(super) fn note_appended(&mut self, node: Value) {
        self.of_nodes[node] = self.current.into();
    }

    pub(super) fn memory(&self) -> usize {
        self.all.len() * size_of::<Origin>() + self.of_nodes.capacity() * size_of::<OriginId>()
    }
}
