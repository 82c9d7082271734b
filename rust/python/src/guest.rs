//! A thread that both Python and the VM know: who has the GIL, and what may stop its calls.
//!
//! A call keeps the GIL until it first waits or the ticker polls it, since most calls are over
//! sooner than another thread could use it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use pyo3::ffi;
use pyo3::prelude::*;
use vm::{Abort, JResult, Lock, Requests, Running, Thread, stop, threads};

use crate::errors::{BudgetExceeded, Error};
use crate::exit;

/// Looking for signals takes the GIL, which a busy Python thread gives up only after 5 ms.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

pub struct Guest {
    pub thread: Arc<Thread>,
    /// Whether Python started the thread, and so whether it leaves the VM when this is dropped.
    is_pythons: bool,
    handles_signals: AtomicBool,
    /// How many calls from Python are in progress.
    depth: AtomicU32,
    /// Whether it is in the Java phase of such a call, where the ticker watches it.
    is_in_java: AtomicBool,
    holds_gil: AtomicBool,
    /// Whether it has a `java.lang.Thread`, which is made only once it runs Java code.
    has_java_thread: AtomicBool,
    /// Whether `alarms` has a deadline, so that a call without one takes no lock.
    has_limits: AtomicBool,
    /// Whether `set_error` has been called since `take_error`.
    has_error: AtomicBool,
    /// Whether it is inside a JIT policy, which may only read the VM.
    is_in_policy: AtomicBool,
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

/// Which side started a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Python's thread that booted the VM, and so has a `java.lang.Thread` already.
    Boot,
    Python,
    Java,
}

/// A call from Python in progress. Dropping it ends the Java phase, also in a panic.
pub struct JavaPhase<'g>(&'g Guest);

impl Drop for JavaPhase<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_in_java.store(false, Release);
        self.0.depth.store(self.0.depth.load(Relaxed) - 1, Relaxed);
        self.0.take_gil();
    }
}

/// A call to Python in progress. Dropping it goes back to the phase before, also in a panic.
struct PythonPhase<'g> {
    guest: &'g Guest,
    was_in_java: bool,
}

impl Drop for PythonPhase<'_> {
    #[inline]
    fn drop(&mut self) {
        self.guest.is_in_java.store(self.was_in_java, Relaxed);
    }
}

impl Guest {
    /// For the calling thread.
    pub fn new(thread: Arc<Thread>, origin: Origin) -> Arc<Guest> {
        exit::protect_thread();
        let guest = Arc::new(Guest {
            thread,
            is_pythons: origin != Origin::Java,
            // SAFETY: neither has preconditions.
            handles_signals: AtomicBool::new(unsafe { libc::gettid() == libc::getpid() }),
            depth: AtomicU32::new(0),
            is_in_java: AtomicBool::new(false),
            holds_gil: AtomicBool::new(false),
            has_java_thread: AtomicBool::new(origin != Origin::Python),
            has_limits: AtomicBool::new(false),
            has_error: AtomicBool::new(false),
            is_in_policy: AtomicBool::new(false),
            alarms: Lock::default(),
        });
        guest.thread.host_state().store(Arc::as_ptr(&guest) as usize, Relaxed);
        guest
    }

    /// The guest of the calling thread, if it has ever run Python.
    #[inline]
    pub fn of(t: &Running) -> Option<&Guest> {
        // SAFETY: the token is the proof.
        unsafe { Guest::of_thread(t.thread()) }
    }

    /// Like [`Guest::of`], on a thread that may be blocked.
    ///
    /// # Safety
    /// The caller is `thread`, and is inside [`Thread::enter`].
    #[inline]
    pub unsafe fn of_thread(thread: &Thread) -> Option<&Guest> {
        // SAFETY: a guest outlives its thread's calls, and clears the address when it is dropped.
        unsafe { (thread.host_state().load(Relaxed) as *const Guest).as_ref() }
    }

    /// Gives a thread that Java started a Python thread state, and the GIL.
    pub fn create_thread_state(&self, t: &Running) {
        // SAFETY: every VM is closed before the interpreter finalises.
        t.blocked(|| unsafe { ffi::PyGILState_Ensure() });
        self.holds_gil.store(true, Relaxed);
    }

    pub fn is_in_java(&self) -> bool {
        self.is_in_java.load(SeqCst)
    }

    pub fn is_in_call(&self) -> bool {
        self.depth.load(Relaxed) > 0
    }

    #[inline]
    pub fn is_in_policy(&self) -> bool {
        self.is_in_policy.load(Relaxed)
    }

    pub fn set_in_policy(&self, is_in_policy: bool) {
        self.is_in_policy.store(is_in_policy, Relaxed);
    }

    /// The thread is in the middle of the JIT's work, which Java or a wait for the JIT could need to end first.
    #[inline]
    pub fn refuse_in_policy(&self, action: &str) -> PyResult<()> {
        #[cold]
        fn refusal(action: &str) -> PyErr {
            Error::new_err(format!("a policy may read the VM, but not {action}"))
        }
        if self.is_in_policy() { Err(refusal(action)) } else { Ok(()) }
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
    pub fn take_gil(&self) {
        if !self.holds_gil() {
            // SAFETY: a guest's thread has a thread state, which `release_gil` saved.
            unsafe { ffi::PyEval_RestoreThread(ffi::PyGILState_GetThisThreadState()) };
            self.holds_gil.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn begin_java_phase(&self, _: Python) -> JavaPhase<'_> {
        self.holds_gil.store(true, Relaxed);
        self.depth.store(self.depth.load(Relaxed) + 1, Relaxed);
        self.is_in_java.store(true, Relaxed);
        JavaPhase(self)
    }

    /// Ends the stop that is under way, if there is one, as its call returns.
    #[inline]
    pub fn end_stop(&self, t: &Running) {
        if stop::is_under_way(t) && stop::end(t) {
            self.has_error.store(true, Relaxed);
        }
    }

    /// Runs work that neither polls nor runs Java, on a thread that has already let go of the GIL.
    pub fn outside_call<R>(&self, work: impl FnOnce(&Running) -> R) -> R {
        let held_gil = self.holds_gil.swap(false, Relaxed);
        let result = self.thread.enter(work);
        // A JIT policy may have taken it.
        self.release_gil();
        self.holds_gil.store(held_gil, Relaxed);
        result
    }

    /// In the child of a fork, the forking thread gets the signals.
    pub fn become_main(&self) {
        self.handles_signals.store(true, Relaxed);
    }

    /// After a call, this means an error such as Ctrl-C's, whose stop came too late to strike.
    #[inline]
    pub fn has_error(&self) -> bool {
        self.has_error.load(Relaxed)
    }

    /// Gets ready to run Java code.
    #[inline]
    pub fn prepare(&self, t: &Running) -> JResult<()> {
        if !self.has_java_thread.load(Relaxed) {
            t.uninterrupted(true, || threads::become_java(t, &format!("python-{}", t.id()), false))?;
            self.has_java_thread.store(true, Relaxed);
        }
        if self.has_limits.load(Relaxed) { self.check_limits(t) } else { Ok(()) }
    }

    /// Ends the `java.lang.Thread`. The next call gets a new one.
    pub fn finish(&self, t: &Running) {
        if self.has_java_thread.swap(false, Relaxed) {
            threads::finish(t);
        }
    }

    /// Runs a Python phase inside a Java phase. The thread has the GIL afterwards.
    #[inline]
    pub fn call_python<R>(&self, t: &Running, work: impl FnOnce(Python) -> R + Send) -> R {
        t.blocked(|| {
            let _phase = PythonPhase { guest: self, was_in_java: self.is_in_java.load(Relaxed) };
            self.is_in_java.store(false, Relaxed);
            self.take_gil();
            Python::attach(work)
        })
    }

    /// From the ticker: polls the thread if it has something to do. Returns whether it is in Java.
    pub fn tick(&self, now: Instant) -> bool {
        if !self.is_in_java.load(SeqCst) {
            return false;
        }
        let alarms = self.alarms.lock();
        let is_late = alarms.deadline.is_some_and(|deadline| now >= deadline);
        if self.holds_gil() || self.are_signals_due(&alarms, now) || is_late {
            self.thread.request(Requests::HOST);
        }
        true
    }

    fn are_signals_due(&self, alarms: &Alarms, now: Instant) -> bool {
        self.handles_signals.load(Relaxed) && alarms.last_signal_check.is_none_or(|last| now >= last + SIGNAL_PERIOD)
    }

    /// Runs Python's signal handlers if it is time to, and returns whether it was.
    pub fn check_signals(&self, t: &Running) -> bool {
        let now = Instant::now();
        let mut alarms = self.alarms.lock();
        if !self.are_signals_due(&alarms, now) {
            return false;
        }
        alarms.last_signal_check = Some(now);
        drop(alarms);
        self.call_python(t, |py| py.check_signals().unwrap_or_else(|error| self.set_error(py, error)));
        true
    }

    /// Begins to stop the call if it has an error to raise, or no time left.
    pub fn stop_if_due(&self, t: &Running) {
        let alarms = self.alarms.lock();
        if alarms.error.is_some() || alarms.is_out_of_time() {
            stop::begin(t);
        }
    }

    fn check_limits(&self, t: &Running) -> JResult<()> {
        let is_out_of_time = self.alarms.lock().is_out_of_time();
        if is_out_of_time && !stop::is_under_way(t) { Err(t.abort(Abort::Host)) } else { Ok(()) }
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
    #[cold]
    pub fn take_error(&self) -> PyErr {
        let mut alarms = self.alarms.lock();
        self.has_error.store(false, Relaxed);
        let message = if alarms.is_out_of_time() { "Java ran out of time" } else { "Java ran out of steps" };
        alarms.error.take().unwrap_or_else(|| BudgetExceeded::new_err(message))
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.thread.host_state().store(0, Relaxed);
        if self.is_pythons {
            // SAFETY: whoever enters a thread of Python's holds its guest meanwhile, and this was the last holder.
            unsafe { self.thread.detach() };
        }
    }
}
