//! Objects and the references to them that Rust code holds: handles, values and globals.
//!
//! Everything here reads and writes objects that exist. Nothing allocates, throws or reaches a safepoint.

mod array;
mod c_references;
mod collector;
mod globals;
mod handle;
mod memory;
mod scope;
mod string;
mod value;

pub use self::array::Element;
pub use self::c_references::{CRef, CRefKind, Locals};
pub(crate) use self::c_references::{Mark, Slots};
pub use self::collector::{Cause, Report};
pub(crate) use self::collector::{Collector, Reserves};
pub use self::globals::{Global, Globals, WeakGlobal};
pub use self::handle::Obj;
pub use self::memory::{Bases, load};
pub(crate) use self::scope::Handles;
pub use self::scope::Scope;
pub(crate) use self::string::{Interned, LATIN1, UTF16};
pub use self::value::{IntoJava, Plain, Value};
