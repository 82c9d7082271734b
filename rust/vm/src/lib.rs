//! The Java virtual machine: class loading and linking, the interpreter, threads, monitors, and the
//! runtime and driver of the JIT. It knows neither Python nor which natives exist.
//!
//! The modules are declared below in layers. Each uses only those declared before it, and what must call upward goes
//! through `runtime::seams`.
//!
//! Three rules hold throughout.
//! - A [`Thread`] is either *running*, and may touch the heap, or *blocked*, and may not. Whoever has a [`Running`],
//!   which is always called `t`, is on that thread and running.
//! - Any call that takes `t` and returns a [`JResult`] may reach a safepoint, where objects move. Only an [`Obj`]
//!   survives that, never a raw `Ref`.
//! - A [`Lock`] is never held across a safepoint, so a stopped world holds none.

// The machine, and plain data.
mod arch;
mod parker;
mod profile;
mod program;
mod sync;

// Metadata.
mod metadata;

// Objects and handles.
mod object;

// Threads and safepoints.
mod runtime;

// Collecting, calling and waiting.
pub mod call;
pub mod gc;
mod virtual_thread;
pub mod wait;

// Allocating and locking.
mod allocate;
pub mod array;
mod frame_state;
pub mod keep;
pub mod monitor;
pub mod string;

// Loading and linking.
pub mod class;
pub mod invoke;
mod resolve;
pub mod throw;

// Running code.
pub mod continuation;
mod interpreter;
pub mod jni;
pub mod threads;

// The JIT's runtime and its driver.
mod compiled;
pub mod jit;

// What concerns a whole VM.
pub mod fork;
pub mod intercept;
pub mod redefine;
pub mod snapshot;

// Putting it together.
mod boot;

pub use arch::copy_references;
pub use boot::{CLOSE_PATIENCE, boot, close, restore};
pub use class::{host, instance, library};
pub use heap::{Collection, Stats as HeapStats};
pub use interpreter::call_with_bits;
pub use metadata::{
    Class, ClassRef, Classes, Field, FieldAccess, FieldRef, Form, Known, LinkError, Loader, LoaderRef, Meta, Method,
    MethodRef, Role, Root, Target, accessible_class, link_call, link_field, package_of,
};
pub use object::{Bases, Element, Global, Globals, IntoJava, Obj, Plain, Scope, Value, WeakGlobal, load};
pub use runtime::{
    Abort, Activation, AfterOutOfMemory, BootError, Config, Flags, FromJava, Host, JResult, Need, Requests, Running,
    Stress, Thread, Thrown, Vm, World, halt, native, stop,
};
pub use sync::{Lock, OsThread};
pub use wait::status;
