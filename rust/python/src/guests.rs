//! All the guests of one VM, and their crossings into Java.
//!
//! The ticker runs whenever a guest is in Java: each way into a Java phase, or back into one, makes sure of that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use vm::{Running, Thread, stop};

use crate::failure::Outcome;
use crate::gil::{self, GilCell};
use crate::guest::{Guest, Origin, current_id};
use crate::ticker::Ticker;

/// The guests by [`current_id`]. Most calls come from the same thread as the last, whose guest is kept at hand.
#[derive(Default)]
pub struct ByThread {
    all: FxHashMap<usize, Arc<Guest>>,
    /// A copy of an entry of `all`, so dropping it never drops a guest.
    latest: Option<(usize, Arc<Guest>)>,
}

impl ByThread {
    #[inline(always)]
    fn get(&mut self, id: usize) -> Option<Arc<Guest>> {
        match &self.latest {
            Some((latest, guest)) if *latest == id => Some(guest.clone()),
            _ => self.look_up(id),
        }
    }

    #[cold]
    fn look_up(&mut self, id: usize) -> Option<Arc<Guest>> {
        let guest = self.all.get(&id)?;
        self.latest = Some((id, guest.clone()));
        Some(guest.clone())
    }

    /// The whole table, which the caller may change.
    pub fn all(&mut self) -> &mut FxHashMap<usize, Arc<Guest>> {
        self.latest = None;
        &mut self.all
    }
}

#[derive(Default)]
pub struct Guests {
    pub by_thread: GilCell<ByThread>,
    pub ticker: Ticker,
}

impl Guests {
    /// The calling thread's.
    #[inline(always)]
    pub fn current(&self, py: Python) -> Option<Arc<Guest>> {
        self.by_thread.borrow(py).get(current_id())
    }

    /// Runs a Java phase. The thread need not have a `java.lang.Thread`, and the VM may have exited.
    #[inline]
    pub fn cross<R>(&self, py: Python, guest: &Guest, work: impl FnOnce(&Running) -> Outcome<R>) -> Outcome<R> {
        let _phase = guest.begin_java_phase(py);
        self.ticker.ensure_running();
        guest.thread.enter(|t| {
            // Cleanup may call Python, and that Java. The stop belongs to the outer call then.
            let is_in_cleanup = stop::is_under_way(t);
            let end_stop = || {
                if !is_in_cleanup {
                    guest.end_stop(t);
                }
            };
            let outcome = work(t);
            end_stop();
            // Describing an exception runs Java again.
            outcome.map_err(|failure| failure.settle(t, guest)).inspect_err(|_| end_stop())
        })
    }

    /// Serves the ticker's poll.
    pub fn poll(&self, t: &Running) {
        let Some(guest) = Guest::of(t) else { return };
        if guest.check_signals(t) {
            self.ticker.ensure_running();
        }
        guest.release_gil();
        guest.stop_if_due(t);
    }

    /// Makes a guest of a thread that Java or the JIT started, and lists it if the machine `is_open`.
    ///
    /// It keeps one Python thread state until it ends, which makes its calls cheap and lets `threading.local` work.
    #[cold]
    pub fn adopt<'t>(&self, t: &'t Running, is_open: impl FnOnce(Python) -> bool + Send) -> &'t Guest {
        let guest = Guest::new(t.thread().shared(), Origin::Java);
        self.ticker.watch(&guest);
        guest.create_thread_state(t);
        guest.call_python(t, |py| {
            if is_open(py) {
                self.by_thread.borrow(py).all().insert(current_id(), guest.clone());
            }
        });
        // SAFETY: only `dismiss`, after the thread's last Java, takes this reference back.
        unsafe { &*Arc::into_raw(guest) }
    }

    /// Undoes [`Guests::adopt`], if that happened.
    ///
    /// # Safety
    /// The caller is `thread`, which Java or the JIT started or C attached. It has done its last work, and is blocked.
    pub unsafe fn dismiss(&self, thread: &Thread) {
        let address = thread.host_state().load(Relaxed) as *const Guest;
        // SAFETY: it has no preconditions.
        if address.is_null() || unsafe { ffi::Py_IsInitialized() } == 0 {
            return;
        }
        // SAFETY: such a thread has its guest from `adopt`, which leaked this reference.
        let guest = unsafe { Arc::from_raw(address) };
        let unlist = |guest, py: Python| {
            let listed = self.by_thread.borrow(py).all().remove(&current_id());
            drop((guest, listed));
        };
        if !gil::has_thread_state() {
            // C detaches the thread as it exits.
            return gil::with_gil(|py| unlist(guest, py));
        }
        guest.take_gil();
        Python::attach(|py| unlist(guest, py));
        // SAFETY: this matches the call that made the thread's state, when the thread did not hold the GIL.
        unsafe { ffi::PyGILState_Release(ffi::PyGILState_STATE::PyGILState_UNLOCKED) };
    }
}
