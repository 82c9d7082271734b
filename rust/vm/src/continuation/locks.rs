//! Monitors as a virtual thread uses them: where it would block, it leaves its carrier.
//!
//! It joins one of the monitor's queues of unmounted threads, and is frozen with the object that it awaits. A release has
//! the first entrant scheduled, which tries for the lock before it is thawed, and unmounts again if it is too late. The
//! locks that it holds meanwhile belong to no carrier.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::freeze::{Capture, Occasion};
use super::thaw::Frozen;
use super::words::Pending;
use crate::class::library;
use crate::object::{Global, Obj};
use crate::runtime::monitors::{Monitor, UNMOUNTED, VirtualThread};
use crate::runtime::{JResult, Running};
use crate::virtual_thread::{self, State};
use crate::{args, monitor, wait};

/// The virtual thread, if it is what is running now.
fn mounted(t: &Running) -> Option<Obj<'_>> {
    (t.is_virtual() && t.stack().mount.get().is_virtual).then(|| t.current_thread())?
}

fn queue_entry(thread: Obj) -> Arc<VirtualThread> {
    Arc::new(VirtualThread { id: thread.get("tid"), object: Global::new(thread) })
}

/// What an operation that locks does, once the object has turned out not to be free.
#[inline]
pub fn lock(t: &Running, object: Obj) -> JResult<()> {
    match mounted(t) {
        Some(thread) => lock_or_unmount(t, thread, t.local(object)),
        None => monitor::lock(t, object),
    }
}

fn lock_or_unmount<'t>(t: &'t Running, thread: Obj, object: Obj<'t>) -> JResult<()> {
    let Some(monitor) = monitor::lock_or_inflate(t, object) else { return Ok(()) };
    monitor.was_contended.store(true, Relaxed);
    let may_be_brief = monitor.owner.load(Relaxed) != UNMOUNTED;
    if may_be_brief && monitor::spin_until(|| monitor.try_acquire(t.thread())) {
        return Ok(());
    }
    let Some(capture) = capture(t, Occasion::Lock(object))? else {
        return holding_carrier(t, || monitor::lock(t, object));
    };
    let Some(monitor) = monitor::lock_or_inflate(t, object) else { return Ok(()) };
    monitor.users.fetch_add(1, Relaxed);
    monitor.unmounted.lock().get_or_insert_default().entrants.push_back(queue_entry(thread));
    if try_enter(t, monitor, thread) {
        return Ok(());
    }
    virtual_thread::set_state(thread, State::Blocking);
    Err(capture.freeze(t))
}

/// `Object.wait`.
pub fn wait(t: &Running, object: Obj, timeout: Option<Duration>) -> JResult<()> {
    let Some(thread) = mounted(t).filter(|_| monitor::is_held(t, object)) else {
        return monitor::wait(t, object, timeout);
    };
    wait::check_interrupt(t, None)?;
    let reentries = monitor::inflated(t, object).reentries.get();
    let Some(capture) = capture(t, Occasion::Wait(t.local(object), reentries))? else {
        return holding_carrier(t, || monitor::wait(t, object, timeout));
    };
    thread.set("notified", false);
    timeout.inspect(|timeout| thread.set("timeout", timeout.as_millis() as i64));
    virtual_thread::set_state(thread, if timeout.is_some() { State::TimedWaiting } else { State::Waiting });
    let monitor = monitor::inflated(t, object);
    monitor.users.fetch_add(1, Relaxed);
    monitor.unmounted.lock().get_or_insert_default().waiters.push_back(queue_entry(thread));
    monitor.reentries.set(0);
    monitor.release(t.vm());
    Err(capture.freeze(t))
}

/// `None` if the thread is pinned. Neither operation can throw for want of heap, so that pins it too.
fn capture<'t>(t: &'t Running, occasion: Occasion<'t>) -> JResult<Option<Capture<'t>>> {
    Capture::take(t, occasion).map(Result::ok).or_else(|_| t.catch().map(|_| None))
}

/// Takes the lock for a thread that is among the entrants, or else sees to it that a release wakes one of those.
fn try_enter(t: &Running, monitor: &Monitor, thread: Obj) -> bool {
    monitor.must_wake.store(true, SeqCst);
    if !monitor.try_acquire(t.thread()) && !monitor.try_inherit(t.thread()) {
        return false;
    }
    let id = thread.get::<i64>("tid");
    if let Some(queues) = monitor.unmounted.lock().as_deref_mut() {
        // It has either been woken as the first, or has only just joined.
        if queues.entrants.pop_front_if(|entrant| entrant.id == id).is_none() {
            queues.entrants.iter().rposition(|entrant| entrant.id == id).and_then(|at| queues.entrants.remove(at));
        }
    }
    monitor.pass_wake_up_on();
    monitor.users.fetch_sub(1, Relaxed);
    true
}

/// Takes the lock that a continuation awaits, if any, before it is thawed. If that fails, it stays frozen.
pub fn take_awaited(t: &Running, frozen: &Frozen) -> bool {
    let Some((object, thread)) = frozen.awaited().zip(t.current_thread()) else { return true };
    let monitor = monitor::inflated(t, object);
    if let Some(queues) = monitor.unmounted.lock().as_deref_mut()
        && frozen.pending() == Pending::Wait
        && !thread.get::<bool>("notified")
    {
        // Its time is up, or it has been interrupted.
        let id = thread.get::<i64>("tid");
        let place = queues.waiters.iter().position(|waiter| waiter.id == id);
        queues.entrants.extend(place.and_then(|at| queues.waiters.remove(at)));
    }
    let has_lock = try_enter(t, monitor, thread);
    if has_lock {
        monitor.reentries.set(frozen.reentries());
    } else {
        virtual_thread::set_state(thread, State::Blocking);
    }
    has_lock
}

/// Waits for a virtual thread that a release has woken. The library's unblocker calls this, and schedules it.
pub fn next_to_unblock(t: &Running) -> JResult<Obj<'_>> {
    let monitors = &t.vm().monitors;
    monitors.unblocker.store(t.id(), SeqCst);
    loop {
        let next = monitors.to_unblock.lock().pop_front();
        if let Some(next) = next {
            let thread = next.object.get(t);
            thread.set("onWaitingList", true);
            return Ok(thread);
        }
        wait::with_status(t, wait::status::WAITING, || t.park(None))?;
    }
}

/// Runs `block`. If that holds up a virtual thread's carrier, the scheduler may add another meanwhile: more frames pin here
/// than on HotSpot, and a program that is right there must not run out of carriers.
#[inline]
pub fn holding_carrier(t: &Running, block: impl FnOnce() -> JResult<()>) -> JResult<()> {
    const BLOCKER: &str = "jdk/internal/misc/Blocker";
    // The library pins a thread while it works on the scheduler itself.
    if mounted(t).is_none() || t.stack().mount.get().pins > 0 {
        return block();
    }
    let has_begun = library::call_static::<bool>(t, BLOCKER, "begin()Z", &[]).or_else(|_| t.catch().map(|_| false))?;
    let failure = block().err().map(|_| t.catch()).transpose()?;
    // A lock may have been taken by now, so only an abort may get out.
    library::call_static::<()>(t, BLOCKER, "end(Z)V", args![has_begun]).or_else(|_| t.catch().map(drop))?;
    failure.map_or(Ok(()), |exception| Err(t.throw_object(exception)))
}
