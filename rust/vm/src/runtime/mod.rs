//! Threads, safepoints, and the state that a VM's threads share.
//!
//! A [`Thread`] pairs a *carrier*, which is an OS thread, with a *Java stack*. Any thread may hold one, and use the few
//! methods that are public. To do more, a thread needs a [`Running`], the proof that it is this thread and is inside
//! the VM. The layers above are functions that take that token. Where this layer needs them, it goes through `seams`.

mod c_state;
mod carrier;
mod config;
mod convert;
mod ending;
mod exception;
mod fault;
mod frame;
mod java_stack;
pub(crate) mod monitors;
pub mod native;
pub(crate) mod parked_sites;
mod poll;
mod profile_gate;
mod running;
mod safepoint;
mod seams;
mod slow_paths;
mod stalls;
pub mod stop;
mod thread;
mod vm;
pub(crate) mod walk;

pub use self::c_state::Env;
pub use self::config::{AfterOutOfMemory, Config, Flags, Stress};
pub use self::convert::FromJava;
pub use self::ending::halt;
pub(crate) use self::exception::panic_message;
pub use self::exception::{Abort, JResult, Thrown};
pub(crate) use self::frame::Frame;
pub(crate) use self::java_stack::Mount;
pub use self::poll::Requests;
pub use self::running::Running;
pub(crate) use self::safepoint::Stopped;
pub use self::safepoint::World;
pub use self::seams::{CLibraries, Host, Need};
pub(crate) use self::seams::{Deoptimization, Exception, Tiering, Upcalls};
pub(crate) use self::slow_paths::SlowPath;
pub use self::thread::Thread;
pub(crate) use self::thread::{DEFAULT_STACK, Origin, STACK_RESERVE};
pub use self::vm::{BootError, Vm};
pub use self::walk::Activation;
pub(crate) use self::walk::{CodeView, CompiledFrame};
