//! What compiled code, the collector and the runtime agree on: the layout of objects, classes,
//! methods, threads and frames, and the calls from compiled code into the runtime.
//!
//! Offsets come from the `repr(C)` structs here, through `offset_of!`. No logic of either side
//! belongs in this crate.
//!
//! The modules, each using only those before it: [`object`] (headers and references), [`class`] (class and method
//! records), [`thread`], [`site`] (frames at safepoints) and [`call`] (calling conventions).

pub mod call;
pub mod class;
pub mod object;
pub mod site;
pub mod thread;

pub use class::{ClassInfo, MethodInfo, Shape};
pub use object::{ClassId, Ref};
pub use thread::ThreadInfo;
