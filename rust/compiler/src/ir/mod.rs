//! The SSA form: a reducible graph of blocks, each a list of nodes that ends in a terminator.
//!
//! Invariants, which `crate::check` enforces:
//! - A successor of a `Branch` or a `Switch` has no other predecessor, so no edge is critical.
//! - A phi's arguments are in the order of its block's predecessors.
//! - A loop header has two predecessors: the preheader, then the latch.
//! - Constants float: they are interned and belong to no block.

mod graph;
mod ids;
mod kernel;
mod op;
mod ranges;
mod stamp;
mod state;
mod tidy;

pub use graph::{Args, Graph, Node};
pub use ids::{BlockId, ENTRY, NULL, StateId, Value};
pub use kernel::{Elements, Kernel, Lanewise};
pub use op::*;
pub use ranges::infer_range;
pub use stamp::Stamp;
pub use state::{State, VirtualState};
