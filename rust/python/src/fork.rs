//! Takes the open VMs through `os.fork`.
//!
//! Python's hooks do what may wait. A VM is stopped only inside the C library's `fork`, where the
//! forking thread has the GIL and no Python code can run: another thread that took the GIL and
//! then waited for the stopped VM would never give it back.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use vm::{Running, fork, threads};

use crate::bridge::Bridge;
use crate::errors::Error;
use crate::guest::{Guest, current_id};
use crate::machine::Machine;

/// A VM on its way through a fork.
struct Forking {
    /// Only inside `fork`. It borrows the guest's thread, and so is dropped first.
    stopped: Option<(fork::Fork<'static>, natives::Fork)>,
    failure: Option<std::io::Error>,
    bridge: Arc<Bridge>,
    guest: Arc<Guest>,
}

thread_local! {
    /// The VMs that are between Python's hooks, on the thread that forks.
    static FORKING: RefCell<Vec<Forking>> = const { RefCell::new(Vec::new()) };
}

/// Ends the VM's own threads, and returns the names of the program's, which the child will lack.
#[pyfunction]
fn before_fork(py: Python, machine: &Machine) -> PyResult<Vec<String>> {
    // A policy is in the middle of the JIT's work, which cannot be waited for.
    if machine.vm(py).is_err() || machine.is_in_policy(py) {
        return Ok(Vec::new());
    }
    let guest = machine.guest(py)?;
    let others = py.detach(|| {
        guest.outside_call(|t| {
            fork::before(t);
            threads::other_program_threads(t)
        })
    });
    let forking = Forking { stopped: None, failure: None, bridge: machine.bridge.clone(), guest };
    FORKING.with_borrow_mut(|all| all.push(forking));
    Ok(others)
}

/// Follows `before_fork` in both processes. After an error the VM must be closed.
#[pyfunction]
fn after_fork(py: Python, machine: &Machine, is_child: bool) -> PyResult<()> {
    if is_child && machine.is_in_policy(py) {
        machine.abandon(py);
    }
    let is_it = |forking: &mut Forking| Arc::ptr_eq(&forking.bridge, &machine.bridge);
    let Some(forking) = FORKING.with_borrow_mut(|all| all.extract_if(.., is_it).next()) else { return Ok(()) };
    if let Some(error) = forking.failure {
        return Err(Error::new_err(format!("a VM did not survive the fork: {error}")));
    }
    py.detach(|| forking.guest.outside_call(fork::after));
    if forking.bridge.guests.by_thread.borrow(py).all().values().any(|guest| guest.is_in_call()) {
        forking.bridge.guests.ticker.ensure_running();
    }
    if is_child {
        let restart = |t: &Running| natives::restart_scheduler(t).map_err(|_| _ = t.take_failure());
        let outcome = py.detach(|| forking.guest.outside_call(restart));
        outcome.map_err(|()| Error::new_err("a VM did not survive the fork: its virtual threads have no scheduler"))?;
    }
    Ok(())
}

fn for_each_vm(work: impl FnMut(&mut Forking)) {
    // A thread may fork while it is being torn down.
    let _ = FORKING.try_with(|all| all.borrow_mut().iter_mut().for_each(work));
}

extern "C" fn stop() {
    for_each_vm(|forking| {
        forking.bridge.guests.ticker.stop();
        // SAFETY: the guest keeps the thread for longer than `stopped`.
        let thread = unsafe { &*Arc::as_ptr(&forking.guest.thread) };
        forking.stopped = Some((fork::begin(thread), natives::Fork::prepare(thread.vm())));
        // A thread that came back from Python before the world stopped has started another.
        forking.bridge.guests.ticker.stop();
    });
}

extern "C" fn resume_parent() {
    for_each_vm(|forking| forking.stopped.take().into_iter().for_each(|(vm, _)| vm.resume_parent()));
}

extern "C" fn enter_child() {
    for_each_vm(|Forking { stopped, failure, bridge, guest }| {
        let Some((vm, natives)) = stopped.take() else { return };
        // SAFETY: Python forks with the GIL held.
        let py = unsafe { Python::assume_attached() };
        // The others' calls never end, and new threads may get their OS ids.
        bridge.guests.by_thread.borrow(py).all().extract_if(|&id, _| id != current_id()).for_each(std::mem::forget);
        bridge.guests.ticker.watch_only(guest);
        guest.become_main();
        *failure = vm.enter_child().err();
        if failure.is_none() {
            guest.thread.enter(|t| natives.enter_child(t));
        } else {
            guest.thread.vm().terminate(vm::Abort::Closed);
        }
    });
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the handlers last as long as the process, since Python never unloads an extension.
    let add_handlers = || unsafe { libc::pthread_atfork(Some(stop), Some(resume_parent), Some(enter_child)) };
    if !IS_REGISTERED.swap(true, Ordering::Relaxed) && add_handlers() != 0 {
        return Err(pyo3::exceptions::PyMemoryError::new_err("cannot register for forks"));
    }
    module.add_function(wrap_pyfunction!(before_fork, module)?)?;
    module.add_function(wrap_pyfunction!(after_fork, module)?)
}
