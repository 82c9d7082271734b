//! The Java Native Interface: all that C calls, and the libraries that call it. The way from Java to C, and the
//! references that C holds, are in `vm::jni`.
//!
//! ```text
//! C ─> thunk ─> x86_64::entry ─> Function::call ─> a function of `functions`
//!      its own  saves registers  enters the VM     safe Rust, with converted arguments
//! ```
//!
//! C is trusted as far as the specification trusts it: that pointers are valid, and that references and IDs came from this
//! VM. What is cheap to check is always checked, and throws. `-Xcheck:jni` checks the rest.
//!
//! C may keep what it was given for longer than a VM lasts. So a `JavaVM` is never freed, and knows that its VM has gone.

// The machine.
mod thunk;
mod x86_64;

// What functions are made of.
mod check;
mod convert;
mod function;
mod pointer;
mod text;
mod thread_state;

// The two interfaces.
mod functions;
mod java_vm;
mod table;

// Libraries.
mod library;

pub use java_vm::JavaVm;
pub use library::{Library, is_jdks};
pub use thunk::{Callee, Thunk};
pub use x86_64::Incoming;
