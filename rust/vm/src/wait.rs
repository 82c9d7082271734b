//! How a thread waits as Java sees it: with a status, and until it is interrupted.
//!
//! A thread may be woken for no reason, so each wait here is a loop on its condition. It polls every time round.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use crate::gc;
use crate::object::Obj;
use crate::runtime::{Abort, JResult, Running, Thread, World, stop};

/// The values of a thread's `threadStatus` field.
pub mod status {
    pub const TERMINATED: i32 = 0x2;
    pub const RUNNABLE: i32 = 0x5;
    pub const BLOCKED: i32 = 0x401;
    pub const WAITING: i32 = 0x91;
    pub const TIMED_WAITING: i32 = 0xa1;
}

pub(crate) fn set_status_of(thread: Option<Obj>, status: i32) {
    thread.and_then(|thread| thread.get::<Option<Obj>>("holder")).inspect(|holder| holder.set("threadStatus", status));
}

pub fn set_status(t: &Running, status: i32) {
    t.scope(|t| set_status_of(t.object(), status));
}

/// Runs `wait` with the status that `Thread.getState` should report meanwhile.
pub fn with_status<R>(t: &Running, status: i32, wait: impl FnOnce() -> R) -> R {
    let life = &t.thread().life;
    let stalls = if status == status::BLOCKED { &life.blocked } else { &life.waited };
    stalls.begin(are_stalls_timed(t));
    set_status(t, status);
    let result = wait();
    set_status(t, status::RUNNABLE);
    stalls.end();
    result
}

/// How often a thread has stalled in one way, and for how long if that is being timed.
#[derive(Clone, Copy)]
pub struct Stalled {
    pub count: u64,
    pub time: Option<Duration>,
}

#[derive(Clone, Copy)]
pub struct Contention {
    pub blocked: Stalled,
    pub waited: Stalled,
}

pub fn contention_of(world: &World, thread: &Thread) -> Contention {
    let is_timed = are_stalls_timed(world.current);
    let [blocked, waited] = [&thread.life.blocked, &thread.life.waited]
        .map(|stalls| Stalled { count: stalls.count(), time: is_timed.then(|| stalls.time()) });
    Contention { blocked, waited }
}

pub fn are_stalls_timed(t: &Running) -> bool {
    t.vm().times_stalls.load(Relaxed)
}

pub fn set_stalls_timed(t: &Running, is_timed: bool) {
    t.vm().times_stalls.store(is_timed, Relaxed);
}

pub fn reset_stall_times(world: &World) {
    for thread in &world.threads {
        thread.life.blocked.reset_time();
        thread.life.waited.reset_time();
    }
}

pub fn is_interrupted(t: &Running) -> bool {
    t.scope(|t| t.object().is_some_and(|object| object.get("interrupted")))
}

/// Clears an interrupt and throws `InterruptedException` for it.
pub fn check_interrupt(t: &Running, message: Option<&str>) -> JResult<()> {
    if !is_interrupted(t) {
        return Ok(());
    }
    t.object().inspect(|object| object.set("interrupted", false));
    fence(SeqCst);
    Err(t.throw_new("java/lang/InterruptedException", message))
}

/// Waits until `is_done`, an interrupt or the timeout. Whoever makes it done wakes this thread.
pub fn until(t: &Running, timeout: Option<Duration>, mut is_done: impl FnMut() -> bool) -> JResult<()> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    with_status(t, if timeout.is_some() { status::TIMED_WAITING } else { status::WAITING }, || {
        while !is_done() && !is_interrupted(t) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if !stop::interrupt_wait(t) {
                t.park(deadline).inspect_err(|_| stop::leave_condition(t))?;
            }
        }
        Ok(())
    })
}

/// `Unsafe.park`.
pub fn for_permit(t: &Running, timeout: Option<Duration>) -> JResult<()> {
    let take = || t.thread().life.has_permit.swap(false, SeqCst);
    if take() { Ok(()) } else { until(t, timeout, take) }
}

pub fn for_pending_references(t: &Running) -> JResult<()> {
    t.vm().collector.handler.store(t.id(), SeqCst);
    while !gc::has_pending_references(t) {
        if may_retire(t) { retire(t) } else { t.park(None) }?;
    }
    Ok(())
}

/// Whether this thread has been asked to retire, and is waiting for work rather than in the midst of some.
pub(crate) fn may_retire(t: &Running) -> bool {
    let is_queue = |name: &str| matches!(name, "java/lang/ref/Reference" | "java/lang/ref/ReferenceQueue");
    t.thread().life.must_retire.load(SeqCst)
        && t.walk(|frame| match &*frame.method.holder.name {
            "java/lang/Object" => ControlFlow::Continue(()),
            waiter => ControlFlow::Break(is_queue(waiter)),
        }) == Some(true)
}

/// Unwinds to the top of the thread, which then turns dormant.
pub(crate) fn retire(t: &Running) -> JResult<()> {
    t.thread().life.has_retired.set(true);
    Err(t.abort(Abort::Closed))
}
