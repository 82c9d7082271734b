//! The Java virtual machine: class loading and linking, the interpreter, threads, monitors, and the
//! runtime and driver of the JIT. It knows neither Python nor which natives exist.
//!
//! Three rules hold throughout.
//! - A [`Thread`] is either *running*, and may touch the heap, or *blocked*, and may not. Whoever
//!   has a `&Thread` is on that thread and running, unless a function says otherwise.
//! - Any call that takes a `&Thread` and returns a [`JResult`] may reach a safepoint, where objects
//!   move. Only an [`Obj`] survives that, never a raw `Ref`.
//! - A [`Lock`] is never held across a safepoint, so a stopped world holds none.

mod arch;
mod boot;
pub mod class;
mod compiled;
pub mod cycles;
mod exception;
mod flags;
mod fork;
mod gc;
pub mod intercept;
mod interpreter;
pub mod invoke;
pub mod jit;
mod known;
mod meta;
mod method;
pub mod native;
mod object;
mod profile;
mod snapshot;
mod stack;
mod sync;
mod thread;
mod vm;

pub use boot::BootError;
pub use class::{Class, ClassRef, Field, FieldRef, Loader, LoaderRef};
pub use exception::{Abort, JResult, Thrown};
pub use flags::{AfterOutOfMemory, Flags};
pub use fork::Fork;
pub use heap::Collection;
pub use known::Known;
pub use meta::Meta;
pub use method::{Method, MethodRef, Role};
pub use object::{Element, FromJava, Global, IntoJava, Obj, Plain, Root, Value, WeakGlobal, load, store};
pub use stack::Activation;
pub use sync::Lock;
pub use thread::{Requests, Thread, World, status};
pub use vm::{Config, Host, Stress, Vm};
