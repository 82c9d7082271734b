//! Polls: the places where a running thread looks whether anything is wanted of it.
//!
//! One word is both the thread's stack limit and its poll, so a method's entry tests both at once. To *arm* the poll is
//! to set that word above any stack pointer. The thread then lets the world stop if that is wanted, serves its
//! [`Requests`], and sets the word back.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bitflags::bitflags;

use super::stop::{self, Step};
use super::{JResult, Running, walk};
use crate::sync::Finally;

/// How long a request of the host waits for the library to finish loading or initialising a class.
const LONGEST_DEFERRAL: Duration = Duration::from_secs(2);

bitflags! {
    /// What a thread is asked to do at its next poll.
    #[derive(Clone, Copy)]
    pub struct Requests: u8 {
        const COLLECT = 1;
        /// Call [`crate::Host::poll`].
        const HOST = 2;
        /// Throw the error for a fault in a mapped file.
        const FAULT = 4;
    }
}

impl Running {
    /// A safepoint in a native. It fails only by an abort, a stop or a fault in a mapped file.
    #[inline]
    pub fn poll(&self) -> JResult<()> {
        if self.carrier().is_poll_armed() { serve_in_native(self) } else { Ok(()) }
    }

    /// The safepoint at a call or a back edge in the interpreter.
    #[inline]
    pub(crate) fn poll_at(&self, step: Step) -> JResult<()> {
        if self.carrier().is_poll_armed() { serve_step(self, step) } else { Ok(()) }
    }

    /// A safepoint in compiled code, which leaves a stop or a fault to the interpreter.
    pub(crate) fn poll_in_compiled_code(&self) -> JResult<()> {
        serve_requests(self)?;
        if stop::is_under_way(self) || self.has_faulted() {
            walk::redirect(self.thread(), walk::compiled_frames(self.thread()).take(1));
        }
        Ok(())
    }

    /// Whether a poll has more to do than count a step, so that a wait should end.
    pub fn is_wanted(&self) -> bool {
        let has_request = || self.carrier().requests.load(Ordering::SeqCst) != 0 || self.vm().termination().is_some();
        self.carrier().is_poll_armed() && (!is_stepping(self) || has_request() || stop::is_due(self))
    }

    /// Runs `work`. If `applies`, the host's requests wait meanwhile, since a stop would leave the
    /// library broken for good.
    pub fn uninterrupted<R>(&self, applies: bool, work: impl FnOnce() -> R) -> R {
        let depth = &self.stack().uninterrupted;
        depth.update(|depth| depth + u32::from(applies));
        let _restore = Finally(|| {
            depth.update(|depth| depth - u32::from(applies));
            if depth.get() == 0 && self.carrier().deferred_since.take().is_some() {
                self.thread().request(Requests::HOST);
            }
        });
        work()
    }

    /// Sleeps until [`Thread::wake`](super::Thread::wake) or the deadline, or for less, and polls. Callers loop on
    /// their condition.
    pub fn park(&self, deadline: Option<Instant>) -> JResult<()> {
        if self.is_wanted() {
            return serve_in_native(self);
        }
        self.park_without_polling(stop::shorten_park(self, deadline));
        self.poll()
    }

    pub(crate) fn park_without_polling(&self, deadline: Option<Instant>) {
        let parker = &self.carrier().parker;
        self.waiting(|| parker.sleep(deadline));
    }
}

/// Whether the poll stays armed, so that each call and back edge takes the slow path.
fn is_stepping(t: &Running) -> bool {
    t.stack().budget.is_counting() || stop::is_under_way(t)
}

#[cold]
fn serve_step(t: &Running, step: Step) -> JResult<()> {
    serve_requests(t)?;
    if step.can_throw() {
        t.check_fault()?;
    }
    stop::take_step(t, step)
}

#[cold]
fn serve_in_native(t: &Running) -> JResult<()> {
    serve_requests(t)?;
    t.check_fault()?;
    if stop::is_due(t) { stop::serve_in_native(t) } else { Ok(()) }
}

#[cold]
fn serve_requests(t: &Running) -> JResult<()> {
    let carrier = t.carrier();
    if !is_stepping(t) {
        carrier.disarm_poll();
    }
    t.yield_to_world();
    if let Some(reason) = t.vm().termination() {
        carrier.arm_poll();
        return Err(t.abort(reason));
    }
    // A fault stays requested, and the poll armed, until a place that can throw.
    let requests = Requests::from_bits_retain(carrier.requests.fetch_and(Requests::FAULT.bits(), Ordering::SeqCst));
    if requests.contains(Requests::FAULT) {
        carrier.arm_poll();
    }
    if requests.contains(Requests::COLLECT) {
        (t.vm().upcalls.collect_at_poll)(t);
    }
    if requests.contains(Requests::HOST) && !defer_host(t) { t.scope(|t| t.vm().config.host.poll(t)) } else { Ok(()) }
}

/// Returns whether the host's request is put off. [`Running::uninterrupted`] then makes it again.
fn defer_host(t: &Running) -> bool {
    if t.stack().uninterrupted.get() == 0 {
        return false;
    }
    let since = t.carrier().deferred_since.get().unwrap_or_else(Instant::now);
    t.carrier().deferred_since.set(Some(since));
    since.elapsed() < LONGEST_DEFERRAL
}
