//! What compiled code, the collector and the runtime agree on: the layout of objects, classes,
//! methods, threads and frames, and the calls from compiled code into the runtime.
//!
//! Offsets come from the `repr(C)` structs here, through `offset_of!`. No logic of either side
//! belongs in this crate.

pub mod call;
pub mod class;
pub mod object;
pub mod site;
mod site_table;
pub mod thread;

pub use class::{ClassId, ClassInfo, MethodInfo, Shape};
pub use object::Ref;
pub use thread::ThreadInfo;
