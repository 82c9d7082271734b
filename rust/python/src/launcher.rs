//! What a VM needs of the process around it: its flags, its limits, and for `tierup run` its signals and its end.

use std::fs::File;
use std::io::Write;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::OnceLock;

use natives::DescriptorLimit;
use pyo3::prelude::*;
use vm::AfterOutOfMemory;

use crate::bridge::{Part, Slot};
use crate::machine::{Enter, Machine};

/// The attributes of `_launch.Flags`. What is `None` takes the default of [`vm::Flags`].
#[derive(FromPyObject)]
pub struct Flags {
    arguments: Option<Vec<String>>,
    processors: Option<u32>,
    collector_threads: Option<u32>,
    uses_container: Option<bool>,
    system_assertions: Option<bool>,
    explicit_collections: Option<bool>,
    checks_jni: bool,
    trace_depth: Option<usize>,
    on_out_of_memory: Option<String>,
    exits_on_out_of_memory: bool,
    crashes_on_out_of_memory: bool,
    raises_descriptor_limit: bool,
}

impl Flags {
    /// Any VM but the launcher's is a guest in its process.
    pub fn descriptor_limit(flags: Option<&Flags>, is_launcher: bool) -> Option<DescriptorLimit> {
        let when = if is_launcher { DescriptorLimit::AtOnce } else { DescriptorLimit::WhenNeeded };
        flags.is_none_or(|flags| flags.raises_descriptor_limit).then_some(when)
    }
}

impl From<Flags> for vm::Flags {
    fn from(flags: Flags) -> vm::Flags {
        let default = vm::Flags::default();
        let after_out_of_memory = if flags.crashes_on_out_of_memory {
            AfterOutOfMemory::Crash
        } else if flags.exits_on_out_of_memory {
            AfterOutOfMemory::Exit
        } else {
            default.after_out_of_memory
        };
        vm::Flags {
            arguments: flags.arguments,
            processors: flags.processors,
            collector_threads: flags.collector_threads,
            uses_container: flags.uses_container.unwrap_or(default.uses_container),
            system_assertions: flags.system_assertions.unwrap_or(default.system_assertions),
            explicit_collections: flags.explicit_collections.unwrap_or(default.explicit_collections),
            checks_jni: flags.checks_jni,
            trace_depth: flags.trace_depth.unwrap_or(default.trace_depth),
            on_out_of_memory: flags.on_out_of_memory,
            after_out_of_memory,
        }
    }
}

/// A pipe that gets a zero byte when Java halts.
#[derive(Default)]
pub struct HaltNotice(OnceLock<File>);

impl Part for HaltNotice {
    const SLOT: Slot = Slot::HaltNotice;
}

impl HaltNotice {
    pub fn send(&self) {
        // It fails only if the pipe is full of signals, each of which ends the process too.
        let _ = self.0.get().map(|mut pipe| pipe.write(&[0]));
    }
}

/// The bytes of memory that the process may use.
#[pyfunction]
fn usable_memory(uses_container: Option<bool>) -> u64 {
    natives::memory(uses_container.unwrap_or(vm::Flags::default().uses_container))
}

/// Has a zero byte written to an open pipe when Java halts.
#[pyfunction]
fn notify_of_halt(machine: &Machine, pipe: RawFd) -> PyResult<()> {
    // SAFETY: the caller has the pipe open, and only a copy of it is kept.
    let copy = unsafe { BorrowedFd::borrow_raw(pipe) }.try_clone_to_owned()?;
    machine.bridge.part::<HaltNotice>().0.get_or_init(|| copy.into());
    Ok(())
}

/// Starts Java's handler for a signal.
#[pyfunction]
fn deliver_signal(py: Python, machine: Py<Machine>, signal: i32) -> PyResult<()> {
    machine.enter(py, |t| Ok(natives::deliver_signal(t, signal)?))
}

/// Every thread's stack.
#[pyfunction]
fn dump_threads(py: Python, machine: Py<Machine>) -> PyResult<String> {
    machine.inspect(py, |t| Ok(natives::dump_threads(t)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(usable_memory, module)?)?;
    module.add_function(wrap_pyfunction!(dump_threads, module)?)?;
    module.add_function(wrap_pyfunction!(notify_of_halt, module)?)?;
    module.add_function(wrap_pyfunction!(deliver_signal, module)?)
}
