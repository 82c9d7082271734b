//! Locks, wait sets and identity hashes, which share an object's status word.
//!
//! A thin lock's word is written only by its owner. Another thread that needs more than to wait
//! briefly stops the world to inflate it. Collections deflate the monitors that have gone quiet.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use layout::Ref;
use layout::object::status::{COUNT_MASK, COUNT_ONE, HASHED, INFLATED, OWNER_SHIFT, PAYLOAD_SHIFT, TAG_MASK, THIN};

use super::{Thread, World, status};
use crate::{JResult, Lock, Obj, Thrown};

/// Rounds of exponential back-off before a thread stops spinning.
const SPINS: u32 = 10;

#[derive(Default)]
#[repr(align(64))]
struct Monitor {
    /// A thread's id, or 0.
    owner: AtomicU32,
    /// Entries beyond the first. Only the owner uses it.
    reentries: Cell<u32>,
    hash: AtomicU32,
    /// Threads that are entering or waiting, and so hold on to the monitor across safepoints.
    users: AtomicU32,
    /// Whether a release has to wake an entrant.
    must_wake: AtomicBool,
    was_contended: AtomicBool,
    object: Cell<Ref>,
    entrants: Lock<VecDeque<Arc<Thread>>>,
    waiters: Lock<VecDeque<Arc<Thread>>>,
}

// SAFETY: `reentries` is the owner's, and `object` is written before the monitor is published or
// while the world is stopped.
unsafe impl Sync for Monitor {}

/// Monitors by index, in chunks of doubling size that never move.
#[derive(Default)]
pub(crate) struct Monitors {
    chunks: [OnceLock<Box<[Monitor]>>; 30],
    indexes: Lock<Indexes>,
}

#[derive(Default)]
struct Indexes {
    used: Vec<u32>,
    free: Vec<u32>,
}

impl Monitors {
    #[inline]
    fn get(&self, index: u32) -> &Monitor {
        let chunk = (index + 1).ilog2();
        let monitors =
            self.chunks[chunk as usize].get_or_init(|| (0..1 << chunk).map(|_| Monitor::default()).collect());
        &monitors[(index + 1 - (1 << chunk)) as usize]
    }

    /// Moves the meaning of a status word into a monitor, unless the word has changed.
    fn inflate(&self, object: Ref, word: u32) {
        let mut indexes = self.indexes.lock();
        let index = indexes.free.pop().unwrap_or(indexes.used.len() as u32);
        let monitor = self.get(index);
        let thin = if word & TAG_MASK == THIN { word } else { 0 };
        monitor.owner.store(thin >> OWNER_SHIFT, Ordering::Relaxed);
        monitor.reentries.set((thin & COUNT_MASK) / COUNT_ONE);
        monitor.hash.store((word ^ thin) >> PAYLOAD_SHIFT, Ordering::Relaxed);
        monitor.object.set(object);
        let inflated = index << PAYLOAD_SHIFT | INFLATED;
        // SAFETY: callers pass a current reference.
        match unsafe { object.status() }.compare_exchange(word, inflated, Ordering::AcqRel, Ordering::Relaxed) {
            Ok(_) => indexes.used.push(index),
            Err(_) => indexes.free.push(index),
        }
    }

    /// Before a collection: frees the idle monitors. Those that remain are roots.
    pub fn deflate(&self, even_contended: bool) {
        let Indexes { used, free } = &mut *self.indexes.lock();
        free.extend(used.extract_if(.., |&mut index| {
            let monitor = self.get(index);
            let was_contended = monitor.was_contended.swap(false, Ordering::Relaxed) && !even_contended;
            if was_contended || monitor.owner.load(Ordering::Relaxed) != 0 || monitor.users.load(Ordering::Relaxed) != 0
            {
                return false;
            }
            let hash = monitor.hash.load(Ordering::Relaxed);
            let word = if hash == 0 { 0 } else { hash << PAYLOAD_SHIFT | HASHED };
            // SAFETY: the object was a root of every collection since the inflation.
            unsafe { monitor.object.get().status() }.store(word, Ordering::Relaxed);
            true
        }));
    }

    /// In the child of a fork.
    pub fn forget_threads_but(&self, t: &Thread) {
        for monitor in self.indexes.lock().used.iter().map(|&index| self.get(index)) {
            for queue in [&monitor.entrants, &monitor.waiters] {
                queue.lock().retain(|thread| thread.id == t.id);
            }
        }
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: the world is stopped.
        self.indexes.lock().used.iter().for_each(|&index| visit(unsafe { &mut *self.get(index).object.as_ptr() }));
    }
}

impl Monitor {
    #[inline]
    fn try_acquire(&self, t: &Thread) -> bool {
        self.owner.load(Ordering::SeqCst) == 0
            && self.owner.compare_exchange(0, t.id, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }

    #[inline]
    fn release(&self) {
        self.owner.store(0, Ordering::SeqCst);
        if self.must_wake.load(Ordering::SeqCst) && self.must_wake.swap(false, Ordering::SeqCst) {
            self.entrants.lock().front().inspect(|entrant| entrant.wake());
        }
    }

    /// Takes the monitor from an owner that a fork has left behind.
    fn try_inherit(&self, t: &Thread) -> bool {
        let owner = self.owner.load(Ordering::SeqCst);
        let is_inherited = t.vm.threads.lost.lock().contains(&owner)
            && self.owner.compare_exchange(owner, t.id, Ordering::SeqCst, Ordering::SeqCst).is_ok();
        if is_inherited {
            self.reentries.set(0);
        }
        is_inherited
    }

    /// Waits for ownership. Unless `may_abort`, it cannot fail.
    fn acquire(&self, t: &Thread, may_abort: bool) -> JResult<()> {
        self.was_contended.store(true, Ordering::Relaxed);
        if spin_until(|| self.try_acquire(t)) {
            return Ok(());
        }
        self.users.fetch_add(1, Ordering::Relaxed);
        self.entrants.lock().push_back(t.shared());
        let outcome = t.with_status(status::BLOCKED, || {
            loop {
                self.must_wake.store(true, Ordering::SeqCst);
                if self.try_acquire(t) || self.try_inherit(t) {
                    return Ok(());
                }
                if may_abort {
                    t.park(None)?
                } else {
                    t.park_without_polling(None)
                }
                if spin_until(|| self.try_acquire(t)) {
                    return Ok(());
                }
            }
        });
        let mut entrants = self.entrants.lock();
        entrants.retain(|entrant| entrant.id != t.id);
        // This thread may have taken the one wake-up, so it passes the duty on.
        if let Some(next) = entrants.front() {
            if outcome.is_ok() { self.must_wake.store(true, Ordering::SeqCst) } else { next.wake() }
        }
        self.users.fetch_sub(1, Ordering::Relaxed);
        outcome
    }
}

fn spin_until(mut attempt: impl FnMut() -> bool) -> bool {
    (0..SPINS).any(|round| {
        attempt() || {
            (0..1 << round).for_each(|_| std::hint::spin_loop());
            false
        }
    })
}

impl Thread {
    /// Locks an object if that needs no waiting and no inflation.
    ///
    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub(crate) unsafe fn try_lock(&self, object: Ref) -> bool {
        // SAFETY: passed on.
        let status = unsafe { object.status() };
        match status.load(Ordering::Acquire) {
            0 => status.compare_exchange(0, self.info.lock_word, Ordering::Acquire, Ordering::Relaxed).is_ok(),
            word if word & TAG_MASK == INFLATED => {
                let monitor = self.vm.monitors.get(word >> PAYLOAD_SHIFT);
                let is_reentry = monitor.owner.load(Ordering::Relaxed) == self.id;
                if is_reentry {
                    monitor.reentries.update(|count| count + 1);
                }
                is_reentry || monitor.try_acquire(self)
            }
            word if self.owns_thin(word) && word & COUNT_MASK != COUNT_MASK => {
                status.store(word + COUNT_ONE, Ordering::Relaxed);
                true
            }
            _ => false,
        }
    }

    /// Unlocks an object, unless this thread does not hold it.
    ///
    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub(crate) unsafe fn try_unlock(&self, object: Ref) -> bool {
        // SAFETY: passed on.
        let status = unsafe { object.status() };
        let word = status.load(Ordering::Acquire);
        if self.owns_thin(word) {
            status.store(if word == self.info.lock_word { 0 } else { word - COUNT_ONE }, Ordering::Release);
            return true;
        }
        let Some(monitor) = self.owned_monitor(word) else { return false };
        match monitor.reentries.get() {
            0 => monitor.release(),
            count => monitor.reentries.set(count - 1),
        }
        true
    }

    #[inline]
    fn owns_thin(&self, word: u32) -> bool {
        word & !COUNT_MASK == self.info.lock_word
    }

    #[inline]
    fn owned_monitor(&self, word: u32) -> Option<&Monitor> {
        let monitor = (word & TAG_MASK == INFLATED).then(|| self.vm.monitors.get(word >> PAYLOAD_SHIFT))?;
        (monitor.owner.load(Ordering::Relaxed) == self.id).then_some(monitor)
    }

    /// The object's monitor, until the next safepoint.
    fn monitor(&self, object: Obj) -> &Monitor {
        loop {
            match object.status_word() {
                word if word & TAG_MASK == INFLATED => return self.vm.monitors.get(word >> PAYLOAD_SHIFT),
                word if self.is_foreign_thin(word) => self.stop_world(|_| match object.status_word() {
                    word if word & TAG_MASK == INFLATED => {}
                    word => self.vm.monitors.inflate(object.raw(), word),
                }),
                word => self.vm.monitors.inflate(object.raw(), word),
            }
        }
    }

    fn is_foreign_thin(&self, word: u32) -> bool {
        word != 0 && word & TAG_MASK == THIN && !self.owns_thin(word)
    }

    pub fn lock(&self, object: Obj) -> JResult<()> {
        // SAFETY: a handle is current.
        let attempt = || unsafe { self.try_lock(object.raw()) };
        if attempt() || (self.is_foreign_thin(object.status_word()) && spin_until(attempt)) {
            return Ok(());
        }
        let monitor = self.monitor(object);
        if attempt() { Ok(()) } else { monitor.acquire(self, true) }
    }

    pub fn unlock(&self, object: Obj) -> JResult<()> {
        // SAFETY: a handle is current.
        if unsafe { self.try_unlock(object.raw()) } { Ok(()) } else { Err(self.throw_not_owner()) }
    }

    pub fn holds_lock(&self, object: Obj) -> bool {
        let word = object.status_word();
        self.owns_thin(word) || self.owned_monitor(word).is_some()
    }

    fn throw_not_owner(&self) -> Thrown {
        self.throw("java/lang/IllegalMonitorStateException", "current thread is not owner")
    }

    /// `Object.wait`.
    pub fn wait(&self, object: Obj, timeout: Option<Duration>) -> JResult<()> {
        if !self.holds_lock(object) {
            return Err(self.throw_not_owner());
        }
        self.check_interrupt(None)?;
        if self.may_retire() {
            return self.retire();
        }
        let monitor = self.monitor(object);
        monitor.users.fetch_add(1, Ordering::Relaxed);
        self.is_notified.store(false, Ordering::SeqCst);
        monitor.waiters.lock().push_back(self.shared());
        let reentries = monitor.reentries.take();
        monitor.release();

        let is_notified = || self.is_notified.load(Ordering::SeqCst);
        // A thread that is to retire wakes spuriously, and does so at its next wait.
        let is_done = || is_notified() || self.may_retire();
        let outcome = if spin_until(is_notified) { Ok(()) } else { self.wait_until(timeout, is_done) };
        monitor.waiters.lock().retain(|waiter| waiter.id != self.id);
        // Even an abort takes the lock back, because its unwind releases it.
        monitor.acquire(self, false)?;
        monitor.reentries.set(reentries);
        monitor.users.fetch_sub(1, Ordering::Relaxed);
        // A thread that is stopping may never act on its notification, so it passes that on.
        if self.is_stopping() && is_notified() {
            self.notify(object, false)?;
        }
        outcome.and_then(|()| if is_notified() { Ok(()) } else { self.check_interrupt(None) })
    }

    /// `Object.notify` and `notifyAll`.
    pub fn notify(&self, object: Obj, all: bool) -> JResult<()> {
        if !self.holds_lock(object) {
            return Err(self.throw_not_owner());
        }
        if let Some(monitor) = self.owned_monitor(object.status_word()) {
            let mut waiters = monitor.waiters.lock();
            let count = if all { waiters.len() } else { waiters.len().min(1) };
            for waiter in waiters.drain(..count) {
                waiter.is_notified.store(true, Ordering::SeqCst);
                waiter.wake();
            }
        }
        Ok(())
    }
}

impl World<'_> {
    /// The objects that `thread` has locked. Its frames or their code refer to each, in order to unlock it.
    pub fn held_monitors(&self, thread: &Thread) -> Vec<Obj<'_>> {
        let mut held = Vec::new();
        thread.visit_frames(true, &mut |&mut object| {
            // SAFETY: the world is stopped, and frames hold only current references.
            let word = if object.is_null() { 0 } else { unsafe { object.status() }.load(Ordering::Acquire) };
            if (thread.owns_thin(word) || thread.owned_monitor(word).is_some()) && !held.contains(&object) {
                held.push(object);
            }
        });
        // SAFETY: as above.
        held.into_iter().map(|object| unsafe { self.current.handle(object) }).collect()
    }

    /// The object whose monitor `thread` waits in or for, and the `java.lang.Thread` that owns it.
    pub fn awaited_monitor(&self, thread: &Thread) -> Option<(Obj<'_>, Option<Obj<'_>>)> {
        let monitors = &self.current.vm.monitors;
        let has_it = |queue: &Lock<VecDeque<Arc<Thread>>>| queue.lock().iter().any(|other| other.id == thread.id);
        let used = monitors.indexes.lock().used.clone();
        let mut all = used.into_iter().map(|index| monitors.get(index));
        let monitor = all.find(|monitor| has_it(&monitor.entrants) || has_it(&monitor.waiters))?;
        let owner = self.threads.iter().find(|owner| owner.id == monitor.owner.load(Ordering::Relaxed));
        // SAFETY: the object of a monitor in use is a root.
        Some((unsafe { self.current.handle(monitor.object.get()) }, owner.and_then(|owner| self.object_of(owner))))
    }
}

impl Obj<'_> {
    fn status_word(self) -> u32 {
        // SAFETY: a handle is current.
        unsafe { self.raw().status() }.load(Ordering::Acquire)
    }

    /// `System.identityHashCode`. It may be a safepoint.
    pub fn identity_hash(self) -> i32 {
        let t = self.thread();
        let fresh = || (t.random() >> PAYLOAD_SHIFT).max(1);
        loop {
            match self.status_word() {
                0 => {
                    let word = fresh() << PAYLOAD_SHIFT | HASHED;
                    // SAFETY: a handle is current.
                    let _ =
                        unsafe { self.raw().status() }.compare_exchange(0, word, Ordering::AcqRel, Ordering::Relaxed);
                }
                word if word & TAG_MASK == HASHED => return (word >> PAYLOAD_SHIFT) as i32,
                _ => {
                    let hash = &t.monitor(self).hash;
                    if hash.load(Ordering::Acquire) == 0 {
                        let _ = hash.compare_exchange(0, fresh(), Ordering::AcqRel, Ordering::Relaxed);
                    }
                    return hash.load(Ordering::Acquire) as i32;
                }
            }
        }
    }
}
