//! The SSA form: a reducible graph of blocks, each a list of nodes that ends in a terminator.
//!
//! Invariants, which `crate::check` enforces:
//! - A successor of a `Branch` or a `Switch` has no other predecessor, so no edge is critical.
//! - A phi's arguments are in the order of its block's predecessors.
//! - A loop header has two predecessors: the preheader, then the latch.
//! - Constants float: they are interned and belong to no block.
//!
//! `for (i = 0; i < n; i++) sum += i;` becomes, with its poll left out:
//!
//! ```text
//! b0:  v1 = Parameter 0           b1:  v2 = Phi (0, v5)           b2:  v4 = Add (v3, v2)
//!      Jump -> b1                      v3 = Phi (0, v4)                v5 = Add (v2, 1)
//!                                      Branch Less (v2, v1)            Jump -> b1
//!                                        -> b2, b3                b3:  Return (v3)
//! ```
//!
//! Here `b0` is the loop's *preheader*, `b1` its *header*, and `b2`, which jumps back, its *latch*. Nodes run in the
//! order in which their block lists them. There are no edges for memory or control: a pass that moves a node asks
//! [`Op::writes`] what it may cross.

mod graph;
mod ids;
mod kernel;
mod op;
mod origins;
mod ranges;
mod stamp;
mod state;
mod tidy;

pub use self::graph::{Args, Graph, Node};
pub use self::ids::{BlockId, ENTRY, ENTRY_ORIGIN, NULL, OriginId, StateId, Value};
pub use self::kernel::{Elements, Kernel, Lanewise, Parameter, Routine};
pub use self::op::*;
pub use self::origins::{Origin, Origins};
pub use self::ranges::infer_range;
pub use self::stamp::Stamp;
pub use self::state::{State, VirtualState};
