//! Locks, wait sets and identity hashes, which share an object's status word.
//!
//! Most objects are never locked or hashed, and most locks are never contended. So the word has four forms:
//!
//! | Form | Holds | Until |
//! |---|---|---|
//! | Zero | Nothing | It is locked or hashed |
//! | Thin | The owner's id, and how often it has entered again | The last unlock, which makes it zero |
//! | Hashed | The identity hash | It is locked |
//! | Inflated | The index of a `Monitor`, which has room for everything | A collection finds that idle |
//!
//! A word is *inflated* when it has to say more than one form can: the object is both locked and hashed, the count is
//! full, or a thread has to wait.
//!
//! Taking a thin lock is a compare-and-swap from zero. From then on only the owner writes the word, so entering again
//! and unlocking are plain stores. The price is that another thread cannot just inflate it, since the owner's next
//! store would undo that. So a contender first spins, and then stops the owner to inflate the word.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use layout::Ref;
use layout::object::status::{COUNT_MASK, COUNT_ONE, HASHED, INFLATED, OWNER_SHIFT, PAYLOAD_SHIFT, TAG_MASK, THIN};

use crate::object::Obj;
use crate::runtime::monitors::Monitor;
use crate::runtime::{JResult, Running, Thread, Thrown, World, stop, walk};
use crate::sync::Lock;
use crate::virtual_thread;
use crate::wait::{self, status};

/// Rounds of exponential back-off before a thread stops spinning.
const SPINS: u32 = 10;
/// The round at which spinning for a contended monitor starts. Each look takes the cache line from the owner, and threads
/// that look often pass the lock to and fro, where one could have had many turns.
const FIRST_CONTENDED_SPIN: u32 = 6;

pub fn lock(t: &Running, object: Obj) -> JResult<()> {
    lock_or_inflate(t, object).map_or(Ok(()), |monitor| acquire(t, monitor, true))
}

/// Locks an object that is free or soon will be. Otherwise returns its monitor, which holds until the next safepoint.
pub(crate) fn lock_or_inflate<'t>(t: &'t Running, object: Obj) -> Option<&'t Monitor> {
    // SAFETY: a handle is current.
    let attempt = || unsafe { try_lock(t.thread(), object.raw()) };
    let may_be_brief = || is_foreign_thin(t.thread(), status_word(object));
    if attempt() || (may_be_brief() && spin_until(attempt)) {
        return None;
    }
    Some(inflated(t, object)).filter(|_| !attempt())
}

pub fn unlock(t: &Running, object: Obj) -> JResult<()> {
    // SAFETY: a handle is current.
    if unsafe { try_unlock(t.thread(), object.raw()) } { Ok(()) } else { Err(throw_not_owner(t)) }
}

pub fn is_held(t: &Running, object: Obj) -> bool {
    let word = status_word(object);
    owns_thin(t.thread(), word) || owned_monitor(t.thread(), word).is_some()
}

/// `Object.wait`.
pub fn wait(t: &Running, object: Obj, timeout: Option<Duration>) -> JResult<()> {
    if !is_held(t, object) {
        return Err(throw_not_owner(t));
    }
    wait::check_interrupt(t, None)?;
    if wait::may_retire(t) {
        return wait::retire(t);
    }
    let monitor = inflated(t, object);
    monitor.users.fetch_add(1, Ordering::Relaxed);
    t.thread().life.is_notified.store(false, Ordering::SeqCst);
    monitor.waiters.lock().push_back(t.thread().shared());
    let reentries = monitor.reentries.take();
    monitor.release(t.vm());

    let is_notified = || t.thread().life.is_notified.load(Ordering::SeqCst);
    // A thread that is to retire wakes spuriously, and does so at its next wait.
    let is_done = || is_notified() || wait::may_retire(t);
    let outcome = if spin_until(is_notified) { Ok(()) } else { wait::until(t, timeout, is_done) };
    monitor.waiters.lock().retain(|waiter| waiter.id() != t.id());
    // Even an abort takes the lock back, because its unwind releases it.
    acquire(t, monitor, false)?;
    monitor.reentries.set(reentries);
    monitor.users.fetch_sub(1, Ordering::Relaxed);
    // A thread that is stopping may never act on its notification, so it passes that on.
    if stop::is_under_way(t) && is_notified() {
        notify(t, object, false)?;
    }
    outcome.and_then(|()| if is_notified() { Ok(()) } else { wait::check_interrupt(t, None) })
}

/// `Object.notify` and `notifyAll`.
pub fn notify(t: &Running, object: Obj, all: bool) -> JResult<()> {
    if !is_held(t, object) {
        return Err(throw_not_owner(t));
    }
    if let Some(monitor) = owned_monitor(t.thread(), status_word(object)) {
        let mut waiters = monitor.waiters.lock();
        let count = if all { waiters.len() } else { waiters.len().min(1) };
        for waiter in waiters.drain(..count) {
            waiter.life.is_notified.store(true, Ordering::SeqCst);
            waiter.wake();
        }
        if all || count == 0 {
            virtual_thread::notify(t, monitor, all);
        }
    }
    Ok(())
}

/// The objects that `thread` has locked. Its frames or their code refer to each, in order to unlock it.
pub fn held_by<'t>(world: &World<'t>, thread: &Thread) -> Vec<Obj<'t>> {
    let mut held = Vec::new();
    walk::visit_frames(thread, true, &mut |&mut object| {
        // SAFETY: the world is stopped, and frames hold only current references.
        let word = if object.is_null() { 0 } else { unsafe { object.status() }.load(Ordering::Acquire) };
        if (owns_thin(thread, word) || owned_monitor(thread, word).is_some()) && !held.contains(&object) {
            held.push(object);
        }
    });
    // SAFETY: as above.
    held.into_iter().map(|object| unsafe { world.current.handle(object) }).collect()
}

/// The object whose monitor `thread` waits in or for, and the `java.lang.Thread` that owns it.
pub fn awaited_by<'t>(world: &World<'t>, thread: &Thread) -> Option<(Obj<'t>, Option<Obj<'t>>)> {
    let monitors = &world.current.vm().monitors;
    let has_it = |queue: &Lock<VecDeque<Arc<Thread>>>| queue.lock().iter().any(|other| other.id() == thread.id());
    let used = monitors.indexes.lock().used.clone();
    let mut all = used.into_iter().map(|index| monitors.get(index));
    let monitor = all.find(|monitor| has_it(&monitor.entrants) || has_it(&monitor.waiters))?;
    let owner = world.threads.iter().find(|owner| owner.id() == monitor.owner.load(Ordering::Relaxed));
    // SAFETY: the object of a monitor in use is a root.
    Some((unsafe { world.current.handle(monitor.object.get()) }, owner.and_then(|owner| world.object_of(owner))))
}

/// `System.identityHashCode`. It may be a safepoint.
pub fn identity_hash(t: &Running, object: Obj) -> i32 {
    loop {
        // SAFETY: a handle is current.
        match unsafe { try_hash(t.thread(), object.raw()) } {
            Some(hash) => return hash as i32,
            None => _ = inflated(t, object),
        }
    }
}

/// An object's identity hash, unless a thin lock leaves no room for one.
///
/// # Safety
/// The caller is `thread`, and is running. `object` is a current, non-null reference.
#[inline]
pub(crate) unsafe fn try_hash(thread: &Thread, object: Ref) -> Option<u32> {
    let fresh = || (thread.carrier().random() >> PAYLOAD_SHIFT).max(1);
    // SAFETY: passed on.
    let status = unsafe { object.status() };
    loop {
        match status.load(Ordering::Acquire) {
            0 => _ = status.compare_exchange(0, fresh() << PAYLOAD_SHIFT | HASHED, Ordering::AcqRel, Ordering::Relaxed),
            word if word & TAG_MASK == HASHED => return Some(word >> PAYLOAD_SHIFT),
            word if word & TAG_MASK == INFLATED => {
                let hash = &thread.vm().monitors.get(word >> PAYLOAD_SHIFT).hash;
                if hash.load(Ordering::Acquire) == 0 {
                    let _ = hash.compare_exchange(0, fresh(), Ordering::AcqRel, Ordering::Relaxed);
                }
                return Some(hash.load(Ordering::Acquire));
            }
            _ => return None,
        }
    }
}

/// Locks an object if that needs no waiting and no inflation.
///
/// # Safety
/// The caller is `thread`, and is running. `object` is a current, non-null reference.
#[inline]
pub(crate) unsafe fn try_lock(thread: &Thread, object: Ref) -> bool {
    // SAFETY: passed on.
    let status = unsafe { object.status() };
    match status.load(Ordering::Acquire) {
        0 => status.compare_exchange(0, thread.carrier().info.lock_word, Ordering::Acquire, Ordering::Relaxed).is_ok(),
        word if word & TAG_MASK == INFLATED => {
            let monitor = thread.vm().monitors.get(word >> PAYLOAD_SHIFT);
            let is_reentry = monitor.owner.load(Ordering::Relaxed) == thread.id();
            if is_reentry {
                monitor.reentries.update(|count| count.saturating_add(1));
            }
            is_reentry || monitor.try_acquire(thread)
        }
        word if owns_thin(thread, word) && word & COUNT_MASK != COUNT_MASK => {
            status.store(word + COUNT_ONE, Ordering::Relaxed);
            true
        }
        _ => false,
    }
}

/// Unlocks an object, unless this thread does not hold it.
///
/// # Safety
/// The caller is `thread`, and is running. `object` is a current, non-null reference.
#[inline]
pub(crate) unsafe fn try_unlock(thread: &Thread, object: Ref) -> bool {
    // SAFETY: passed on.
    let status = unsafe { object.status() };
    let word = status.load(Ordering::Acquire);
    if owns_thin(thread, word) {
        status.store(if word == thread.carrier().info.lock_word { 0 } else { word - COUNT_ONE }, Ordering::Release);
        return true;
    }
    let Some(monitor) = owned_monitor(thread, word) else { return false };
    match monitor.reentries.get() {
        0 => monitor.release(thread.vm()),
        count => monitor.reentries.set(count - 1),
    }
    true
}

/// Waits for ownership. Unless `may_abort`, it cannot fail.
fn acquire(t: &Running, monitor: &Monitor, may_abort: bool) -> JResult<()> {
    monitor.was_contended.store(true, Ordering::Relaxed);
    if spin_for(t, monitor) {
        return Ok(());
    }
    monitor.users.fetch_add(1, Ordering::Relaxed);
    monitor.entrants.lock().push_back(t.thread().shared());
    let outcome = wait::with_status(t, status::BLOCKED, || {
        loop {
            monitor.must_wake.store(true, Ordering::SeqCst);
            if monitor.try_acquire(t.thread()) || monitor.try_inherit(t.thread()) {
                return Ok(());
            }
            if may_abort {
                t.park(None)?
            } else {
                t.park_without_polling(None)
            }
            if spin_for(t, monitor) {
                return Ok(());
            }
        }
    });
    monitor.entrants.lock().retain(|entrant| entrant.id() != t.id());
    if outcome.is_ok() {
        monitor.pass_wake_up_on();
    } else {
        // The last release may have woken this one, which will make none of its own.
        monitor.entrants.lock().front().inspect(|next| next.wake());
    }
    monitor.users.fetch_sub(1, Ordering::Relaxed);
    outcome
}

/// The object's monitor, until the next safepoint.
pub(crate) fn inflated<'t>(t: &'t Running, object: Obj) -> &'t Monitor {
    loop {
        match status_word(object) {
            word if word & TAG_MASK == INFLATED => return t.vm().monitors.get(word >> PAYLOAD_SHIFT),
            word if is_foreign_thin(t.thread(), word) => {
                let owner = word >> OWNER_SHIFT;
                let _stopped = t.vm().safepoints.stop_chosen(t, |thread| thread.id() == owner);
                let word = status_word(object);
                if word & TAG_MASK == THIN && word >> OWNER_SHIFT == owner {
                    t.vm().monitors.inflate(object.raw(), word);
                }
            }
            word => t.vm().monitors.inflate(object.raw(), word),
        }
    }
}

fn spin_for(t: &Running, monitor: &Monitor) -> bool {
    spin_from(FIRST_CONTENDED_SPIN, || monitor.try_acquire(t.thread()))
}

pub(crate) fn spin_until(attempt: impl FnMut() -> bool) -> bool {
    spin_from(0, attempt)
}

fn spin_from(first_round: u32, mut attempt: impl FnMut() -> bool) -> bool {
    (first_round..SPINS).any(|round| {
        attempt() || {
            (0..1 << round).for_each(|_| std::hint::spin_loop());
            false
        }
    })
}

fn status_word(object: Obj) -> u32 {
    // SAFETY: a handle is current.
    unsafe { object.raw().status() }.load(Ordering::Acquire)
}

#[inline]
fn owns_thin(thread: &Thread, word: u32) -> bool {
    word & !COUNT_MASK == thread.carrier().info.lock_word
}

fn is_foreign_thin(thread: &Thread, word: u32) -> bool {
    word != 0 && word & TAG_MASK == THIN && !owns_thin(thread, word)
}

#[inline]
fn owned_monitor(thread: &Thread, word: u32) -> Option<&Monitor> {
    let monitor = (word & TAG_MASK == INFLATED).then(|| thread.vm().monitors.get(word >> PAYLOAD_SHIFT))?;
    (monitor.owner.load(Ordering::Relaxed) == thread.id()).then_some(monitor)
}

fn throw_not_owner(t: &Running) -> Thrown {
    t.throw("java/lang/IllegalMonitorStateException", "current thread is not owner")
}
