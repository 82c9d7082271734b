//! A thread that both Python and the VM know, and its crossings between the two.
//!
//! A call keeps the GIL until it first waits or the ticker polls it, since most calls are over
//! sooner than another thread could use it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::{ffi, import_exception};
use vm::{Abort, JResult, Lock, Requests, Thread};

use crate::bridge::Bridge;
use crate::exit;
use crate::failure::{Failure, Outcome};

import_exception!(tierup._errors, BudgetExceeded);

/// Looking for signals takes the GIL, which a busy Python thread gives up only after 5 ms.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

pub struct Guest {
    pub thread: Arc<Thread>,
    /// Whether Python started the thread, and so whether it leaves the VM when this is dropped.
    is_pythons: bool,
    handles_signals: AtomicBool,
    /// How many calls from Python are in progress.
    depth: AtomicU32,
    is_in_java: AtomicBool,
    holds_gil: AtomicBool,
    has_java_thread: AtomicBool,
    has_limits: AtomicBool,
    /// Whether `set_error` has been called since `take_error`.
    has_error: AtomicBool,
    alarms: Lock<Alarms>,
}

#[derive(Default)]
struct Alarms {
    deadline: Option<Instant>,
    last_signal_check: Option<Instant>,
    /// What the outer call raises for the stop in progress, or for the next, unless a budget is the reason.
    error: Option<PyErr>,
}

impl Alarms {
    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// The calling OS thread.
#[inline]
pub fn current_id() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Ends the Java phase, also when a panic does.
struct Return<'g>(&'g Guest);

impl Drop for Return<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_in_java.store(false, Release);
        self.0.depth.store(self.0.depth.load(Relaxed) - 1, Relaxed);
        self.0.take_gil();
    }
}

impl Guest {
    /// For the calling thread.
    pub fn new(thread: Arc<Thread>, is_pythons: bool, has_java_thread: bool) -> Arc<Guest> {
        exit::protect_thread();
        let guest = Arc::new(Guest {
            thread,
            is_pythons,
            // SAFETY: neither has preconditions.
            handles_signals: AtomicBool::new(unsafe { libc::gettid() == libc::getpid() }),
            depth: AtomicU32::new(0),
            is_in_java: AtomicBool::new(false),
            holds_gil: AtomicBool::new(false),
            has_java_thread: AtomicBool::new(has_java_thread),
            has_limits: AtomicBool::new(false),
            has_error: AtomicBool::new(false),
            alarms: Lock::default(),
        });
        guest.thread.host_state.store(Arc::as_ptr(&guest) as usize, Relaxed);
        guest
    }

    /// The guest of the calling thread, if it has ever run Python.
    #[inline]
    pub fn of(t: &Thread) -> Option<&Guest> {
        // SAFETY: a guest outlives its thread's calls, and clears the address when it is dropped.
        unsafe { (t.host_state.load(Relaxed) as *const Guest).as_ref() }
    }

    /// Makes a guest of a thread that Java started. It keeps one Python thread state until it ends,
    /// which makes its calls cheap and lets `threading.local` work.
    #[cold]
    pub fn adopt<'t>(t: &'t Thread, bridge: &Bridge) -> &'t Guest {
        let guest = Guest::new(t.shared(), false, true);
        bridge.ticker.watch(&guest);
        // SAFETY: every VM is closed before the interpreter finalises. `dismiss` makes the matching call.
        t.blocked(|| unsafe { ffi::PyGILState_Ensure() });
        guest.holds_gil.store(true, Relaxed);
        guest.call_python(|py| {
            if bridge.machine(py).is_some() {
                bridge.guests.borrow(py).insert(current_id(), guest.clone());
            }
        });
        // SAFETY: only `dismiss`, after the thread's last Java, takes this reference back.
        unsafe { &*Arc::into_raw(guest) }
    }

    /// Undoes `adopt`, if that happened. The thread is blocked.
    pub fn dismiss(t: &Thread, bridge: &Bridge) {
        let address = t.host_state.load(Relaxed) as *const Guest;
        if address.is_null() {
            return;
        }
        // SAFETY: `adopt` leaked this reference.
        let guest = unsafe { Arc::from_raw(address) };
        guest.take_gil();
        Python::attach(|py| drop((guest, bridge.guests.borrow(py).remove(&current_id()))));
        // SAFETY: the thread did not hold the GIL when `adopt` made its state.
        unsafe { ffi::PyGILState_Release(ffi::PyGILState_STATE::PyGILState_UNLOCKED) };
    }

    pub fn is_in_java(&self) -> bool {
        self.is_in_java.load(SeqCst)
    }

    pub fn is_in_call(&self) -> bool {
        self.depth.load(Relaxed) > 0
    }

    /// Whether the call in progress has no Java frames beneath it.
    pub fn is_outermost(&self) -> bool {
        self.is_pythons && self.depth.load(Relaxed) == 1
    }

    #[inline]
    pub fn holds_gil(&self) -> bool {
        self.holds_gil.load(Relaxed)
    }

    /// In the Java phase.
    #[inline]
    pub fn release_gil(&self) {
        if self.holds_gil() {
            self.holds_gil.store(false, Relaxed);
            // SAFETY: the thread holds the GIL, and takes it again before the Java phase ends.
            unsafe { ffi::PyEval_SaveThread() };
        }
    }

    /// On a blocked thread.
    #[inline]
    fn take_gil(&self) {
        if !self.holds_gil() {
            // SAFETY: a guest's thread has a thread state, which `release_gil` saved.
            unsafe { ffi::PyEval_RestoreThread(ffi::PyGILState_GetThisThreadState()) };
            self.holds_gil.store(true, Relaxed);
        }
    }

    /// Runs a Java phase. The thread need not have a `java.lang.Thread`, and the VM may have exited.
    #[inline]
    pub fn cross<R>(&self, _: Python, bridge: &Bridge, work: impl FnOnce(&Thread) -> Outcome<R>) -> Outcome<R> {
        self.holds_gil.store(true, Relaxed);
        self.depth.store(self.depth.load(Relaxed) + 1, Relaxed);
        self.is_in_java.store(true, Relaxed);
        let _return = Return(self);
        bridge.ticker.ensure_running();
        self.thread.enter(|t| {
            // Cleanup may call Python, and that Java. The stop belongs to the outer call then.
            let is_in_cleanup = t.is_stopping();
            let end_stop = || {
                if t.is_stopping() && !is_in_cleanup && t.end_stop() {
                    self.has_error.store(true, Relaxed);
                }
            };
            let outcome = work(t);
            end_stop();
            // Describing an exception runs Java again.
            outcome.map_err(|failure| failure.settle(t, self)).inspect_err(|_| end_stop())
        })
    }

    /// Runs work that neither polls nor runs Java, on a thread that has already let go of the GIL.
    pub fn outside_call<R>(&self, work: impl FnOnce(&Thread) -> R) -> R {
        let held_gil = self.holds_gil.swap(false, Relaxed);
        let result = self.thread.enter(work);
        self.holds_gil.store(held_gil, Relaxed);
        result
    }

    /// In the child of a fork, the forking thread gets the signals.
    pub fn become_main(&self) {
        self.handles_signals.store(true, Relaxed);
    }

    /// Takes an error, such as Ctrl-C's, whose call ended before the stop could strike.
    #[inline]
    pub fn late_error(&self) -> Option<Failure> {
        self.has_error.load(Relaxed).then(|| self.take_error())
    }

    /// Gets ready to run Java code.
    #[inline]
    pub fn prepare(&self, t: &Thread) -> JResult<()> {
        if !self.has_java_thread.load(Relaxed) {
            t.uninterrupted(true, || t.become_java_thread(&format!("python-{}", t.id), false))?;
            self.has_java_thread.store(true, Relaxed);
        }
        if self.has_limits.load(Relaxed) { self.check_limits(t) } else { Ok(()) }
    }

    /// Ends the `java.lang.Thread`. The next call gets a new one.
    pub fn finish(&self, t: &Thread) {
        if self.has_java_thread.swap(false, Relaxed) {
            t.finish();
        }
    }

    /// Runs a Python phase inside a Java phase. The thread has the GIL afterwards.
    #[inline]
    pub fn call_python<R>(&self, work: impl FnOnce(Python) -> R) -> R {
        self.thread.blocked(|| {
            let was_in_java = self.is_in_java.load(Relaxed);
            self.is_in_java.store(false, Relaxed);
            self.take_gil();
            let result = Python::attach(work);
            self.is_in_java.store(was_in_java, Relaxed);
            result
        })
    }

    /// From the ticker: polls the thread if it has something to do. Returns whether it is in Java.
    pub fn tick(&self, now: Instant) -> bool {
        if !self.is_in_java.load(SeqCst) {
            return false;
        }
        let alarms = self.alarms.lock();
        if self.holds_gil() || self.are_signals_due(&alarms, now) || alarms.deadline.is_some_and(|end| now >= end) {
            self.thread.request(Requests::HOST);
        }
        true
    }

    fn are_signals_due(&self, alarms: &Alarms, now: Instant) -> bool {
        self.handles_signals.load(Relaxed) && alarms.last_signal_check.is_none_or(|last| now >= last + SIGNAL_PERIOD)
    }

    /// Serves the ticker's poll.
    pub fn poll(&self, t: &Thread, bridge: &Bridge) -> JResult<()> {
        let now = Instant::now();
        let mut alarms = self.alarms.lock();
        let is_due = self.are_signals_due(&alarms, now);
        if is_due {
            alarms.last_signal_check = Some(now);
        }
        drop(alarms);
        if is_due {
            self.call_python(|py| py.check_signals().unwrap_or_else(|error| self.set_error(py, error)));
            bridge.ticker.ensure_running();
        }
        self.release_gil();
        let alarms = self.alarms.lock();
        if alarms.error.is_some() || alarms.is_out_of_time() {
            t.begin_stop();
        }
        Ok(())
    }

    fn check_limits(&self, t: &Thread) -> JResult<()> {
        let is_out_of_time = self.alarms.lock().is_out_of_time();
        if is_out_of_time && !t.is_stopping() { Err(t.abort(Abort::Host)) } else { Ok(()) }
    }

    /// Sets the time after which calls are stopped, and returns the one before.
    pub fn replace_deadline(&self, deadline: Option<Instant>) -> Option<Instant> {
        self.has_limits.store(deadline.is_some(), Relaxed);
        std::mem::replace(&mut self.alarms.lock().deadline, deadline)
    }

    /// Says what the outer call raises. The caller starts the abort, or has the thread polled.
    pub fn set_error(&self, _: Python, error: PyErr) {
        self.has_error.store(true, Relaxed);
        let earlier = self.alarms.lock().error.replace(error);
        drop(earlier);
    }

    /// Why the host stopped the call.
    pub fn take_error(&self) -> Failure {
        let mut alarms = self.alarms.lock();
        self.has_error.store(false, Relaxed);
        let message = if alarms.is_out_of_time() { "Java ran out of time" } else { "Java ran out of steps" };
        alarms.error.take().unwrap_or_else(|| BudgetExceeded::new_err(message)).into()
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.thread.host_state.store(0, Relaxed);
        if self.is_pythons {
            self.thread.detach();
        }
    }
}
