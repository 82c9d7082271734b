//! Puts the JIT's questions to a `tierup.Policy`, by way of its `Adviser` (see `tierup._jit.adviser`).
//!
//! A question is an upcall like any other: the thread is blocked before it waits for the GIL. A compiler thread
//! becomes a guest at its first one, so that the policy can read the VM from there.

use pyo3::exceptions::PyRecursionError;
use pyo3::intern;
use pyo3::prelude::*;
use vm::jit::{CompileRequest, InlineSite, Policy, Shortage, Tier};
use vm::{Requests, Running};

use super::profile::{self, Profile};
use super::reports::Entry;
use crate::guest::Guest;
use crate::machine::Machine;
use crate::upcall::Upcall;

/// Which decisions Python makes. It holds no Python object, since any thread may drop it.
pub struct PythonPolicy {
    pub compile: bool,
    pub inline: bool,
    pub evict: bool,
}

/// A profile as it was when its method was offered. Few policies look at it, so it becomes Python's only on demand.
#[pyclass(frozen, module = "tierup._core")]
pub struct ProfileCopy(Profile);

#[pymethods]
impl ProfileCopy {
    fn unpack(&self) -> Profile {
        self.0.clone()
    }
}

#[derive(IntoPyObject)]
struct Request {
    method: String,
    hotness: u16,
    osr: bool,
    osr_offset: Option<u32>,
    bytecode_size: u32,
    default: &'static str,
    _profile: Option<ProfileCopy>,
}

#[derive(IntoPyObject)]
struct Site {
    root: String,
    caller: String,
    callee: String,
    offset: u32,
    depth: u32,
    bytecode_size: u32,
    frequency: f32,
    graph_size: usize,
    default: bool,
    reason: &'static str,
}

#[derive(IntoPyObject)]
struct Pressure {
    /// Each with its idle collections, and whether the default frees it.
    candidates: Vec<(Entry, u32, bool)>,
    needed: usize,
    can_grow: bool,
}

impl Policy for PythonPolicy {
    fn compile(&self, t: &Running, request: &CompileRequest) -> Option<Tier> {
        if !self.compile {
            return Some(request.default);
        }
        let question = Request {
            method: request.method.to_string(),
            hotness: request.hotness,
            osr: request.osr_offset.is_some(),
            osr_offset: request.osr_offset,
            bytecode_size: request.method.bytecode_size(),
            default: vm::jit::tier_name(request.default),
            _profile: profile::copy(t, request.method).map(ProfileCopy),
        };
        let answer: Option<String> =
            ask(&Upcall::begin(t), |adviser| adviser.call_method1(intern!(adviser.py(), "compile"), (question,)));
        match answer.as_deref() {
            None => Some(request.default),
            Some("interpreter") => None,
            Some(name) => Some(super::tier(name)),
        }
    }

    fn steers_compiler(&self) -> bool {
        self.compile || self.inline
    }

    fn inline(&self, t: &Running, site: &InlineSite) -> bool {
        if !self.inline {
            return site.default;
        }
        let question = Site {
            root: site.root.to_string(),
            caller: site.caller.to_string(),
            callee: site.callee.to_string(),
            offset: site.offset,
            depth: site.depth,
            bytecode_size: site.callee.bytecode_size(),
            frequency: site.frequency,
            graph_size: site.graph_size,
            default: site.default,
            reason: site.reason,
        };
        let upcall = Upcall::begin(t);
        let answer = ask(&upcall, |adviser| adviser.call_method1(intern!(adviser.py(), "inline"), (question,)));
        // The next question is microseconds away, and a busy Python thread would make each wait 5 ms for the GIL.
        upcall.keep_gil();
        answer.unwrap_or(site.default)
    }

    fn end_inlining(&self, t: &Running) {
        if let Some(guest) = Guest::of(t).filter(|guest| self.inline && !guest.is_in_call()) {
            guest.release_gil();
        }
    }

    fn evict(&self, t: &Running, shortage: &Shortage) -> Vec<bool> {
        if !self.evict {
            return shortage.defaults();
        }
        let describe =
            |it: &vm::jit::Candidate| (Entry::of(it.code.clone()), it.idle_collections, it.default.is_some());
        let candidates = shortage.candidates.iter().map(describe).collect();
        let question = Pressure { candidates, needed: shortage.needed, can_grow: shortage.can_grow };
        ask(&Upcall::begin(t), |adviser| adviser.call_method1(intern!(adviser.py(), "evict"), (question,)))
            .unwrap_or_else(|| shortage.defaults())
    }
}

/// Gives the adviser's answer, or `None` for the default.
fn ask<R: for<'py> FromPyObjectOwned<'py> + Send>(
    upcall: &Upcall,
    question: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> + Send,
) -> Option<R> {
    let guest = upcall.guest();
    let bridge = upcall.bridge;
    if guest.is_in_policy() {
        return None;
    }
    let mut answer = None;
    upcall.aside(|py| {
        // This reference also keeps Python's collector from closing the VM under its own policy.
        let Some(machine) = Machine::of(py, bridge) else { return };
        let Some(adviser) = adviser_of(&machine).ok().filter(|adviser| !adviser.is_none()) else { return };
        guest.set_in_policy(true);
        let outcome = question(&adviser);
        if machine.get().is_abandoned(py) {
            leave_child();
        }
        match outcome {
            Ok(value) => answer = value.extract().ok(),
            Err(error) => pass_on(py, guest, error),
        }
        drop(adviser);
        guest.set_in_policy(false);
    });
    answer
}

fn adviser_of<'py>(machine: &Bound<'py, Machine>) -> PyResult<Bound<'py, PyAny>> {
    let py = machine.py();
    machine.get().owner(py)?.getattr(intern!(py, "_jit"))?.getattr(intern!(py, "_adviser"))
}

/// The adviser reports the policy's own faults, and raises only what a signal handler did, such as Ctrl-C.
fn pass_on(py: Python, guest: &Guest, error: PyErr) {
    // The thread was too deep in Python to ask, or to report.
    if error.is_instance_of::<PyRecursionError>(py) {
        return;
    }
    if guest.is_in_call() {
        guest.set_error(py, error);
        guest.thread.request(Requests::HOST);
    } else {
        error.write_unraisable(py, None);
    }
}

/// Ends a child that a policy has forked. It shares the parent's code cache, so it must not go on with the JIT's work.
fn leave_child() -> ! {
    eprintln!("tierup: a process that was forked inside a policy cannot return from it");
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(1) }
}
