//! The table of monitors, which hold what does not fit in an object's status word. `monitor` has the operations.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use layout::Ref;
use layout::object::status::{COUNT_MASK, COUNT_ONE, HASHED, INFLATED, OWNER_SHIFT, PAYLOAD_SHIFT, TAG_MASK, THIN};

use super::{Thread, Vm};
use crate::object::Global;
use crate::sync::Lock;

/// In place of an owner's id: a virtual thread that is not mounted. Its continuation lists what it owns.
pub(crate) const UNMOUNTED: u32 = u32::MAX >> OWNER_SHIFT;

#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Monitor {
    /// A thread's id, or 0.
    pub owner: AtomicU32,
    /// Entries beyond the first. Only the owner uses it.
    pub reentries: Cell<u32>,
    pub hash: AtomicU32,
    /// Threads that are entering or waiting, and so hold on to the monitor across safepoints.
    pub users: AtomicU32,
    /// Whether a release has to wake an entrant.
    pub must_wake: AtomicBool,
    pub was_contended: AtomicBool,
    pub object: Cell<Ref>,
    pub entrants: Lock<VecDeque<Arc<Thread>>>,
    pub waiters: Lock<VecDeque<Arc<Thread>>>,
    /// The virtual threads that have left their carriers for this monitor.
    pub unmounted: Lock<Option<Box<Queues>>>,
}

/// Each thread is in one of them from when it unmounts until it owns the monitor.
#[derive(Default)]
pub(crate) struct Queues {
    pub entrants: VecDeque<Arc<VirtualThread>>,
    pub waiters: VecDeque<Arc<VirtualThread>>,
}

pub(crate) struct VirtualThread {
    /// What `Thread.threadId` returns.
    pub id: i64,
    pub object: Global,
}

// SAFETY: `reentries` is the owner's, and `object` is written before the monitor is published or while the world is
// stopped.
unsafe impl Sync for Monitor {}

/// Monitors by index, in chunks of doubling size that never move.
#[derive(Default)]
pub(crate) struct Monitors {
    chunks: [OnceLock<Box<[Monitor]>>; 30],
    pub indexes: Lock<Indexes>,
    /// The entrants that should try again. A release cannot run Java, so a thread of the library's schedules them.
    pub to_unblock: Lock<VecDeque<Arc<VirtualThread>>>,
    /// That thread's id.
    pub unblocker: AtomicU32,
}

#[derive(Default)]
pub(crate) struct Indexes {
    pub used: Vec<u32>,
    free: Vec<u32>,
}

impl Monitors {
    #[inline]
    pub fn get(&self, index: u32) -> &Monitor {
        let chunk = (index + 1).ilog2();
        let monitors =
            self.chunks[chunk as usize].get_or_init(|| (0..1 << chunk).map(|_| Monitor::default()).collect());
        &monitors[(index + 1 - (1 << chunk)) as usize]
    }

    /// Moves the meaning of a status word into a monitor, unless the word has changed. `object` is current. If the
    /// word is a thin lock, the caller owns it or has stopped its owner.
    pub fn inflate(&self, object: Ref, word: u32) {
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

    /// Frees the idle monitors, while the world is stopped. Those that remain are roots.
    pub fn deflate(&self, even_contended: bool) {
        let Indexes { used, free } = &mut *self.indexes.lock();
        free.extend(used.extract_if(.., |&mut index| {
            let monitor = self.get(index);
            let was_contended = monitor.was_contended.swap(false, Ordering::Relaxed) && !even_contended;
            let is_in_use = monitor.owner.load(Ordering::Relaxed) != 0 || monitor.users.load(Ordering::Relaxed) != 0;
            if was_contended || is_in_use {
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
    pub fn forget_threads_but(&self, survivor: &Thread) {
        for monitor in self.indexes.lock().used.iter().map(|&index| self.get(index)) {
            for queue in [&monitor.entrants, &monitor.waiters] {
                queue.lock().retain(|thread| thread.id() == survivor.id());
            }
            // Their scheduler has lost its threads, so they never run again.
            monitor.unmounted.lock().take();
            if monitor.owner.compare_exchange(UNMOUNTED, 0, Ordering::Relaxed, Ordering::Relaxed).is_ok() {
                monitor.reentries.set(0);
            }
        }
        self.to_unblock.lock().clear();
    }

    /// Visits the monitors' objects. The world is stopped.
    pub fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: the world is stopped.
        self.indexes.lock().used.iter().for_each(|&index| visit(unsafe { &mut *self.get(index).object.as_ptr() }));
    }
}

impl Monitor {
    #[inline]
    pub fn try_acquire(&self, thread: &Thread) -> bool {
        self.owner.load(Ordering::SeqCst) == 0
            && self.owner.compare_exchange(0, thread.id(), Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }

    #[inline]
    pub fn release(&self, vm: &Vm) {
        self.owner.store(0, Ordering::SeqCst);
        if self.must_wake.load(Ordering::SeqCst) && self.must_wake.swap(false, Ordering::SeqCst) {
            self.wake_entrants(vm);
        }
    }

    /// One of each kind, since the virtual one may have to wait for the very carrier that the other is.
    #[cold]
    fn wake_entrants(&self, vm: &Vm) {
        self.entrants.lock().front().inspect(|entrant| entrant.wake());
        let unmounted = self.unmounted.lock().as_ref().and_then(|queues| queues.entrants.front().cloned());
        if let Some(entrant) = unmounted {
            vm.monitors.to_unblock.lock().push_back(entrant);
            vm.thread(vm.monitors.unblocker.load(Ordering::SeqCst)).inspect(|unblocker| unblocker.wake());
        }
    }

    /// An entrant has got the lock. A release wakes only the first, so this one's has to wake the next.
    pub fn pass_wake_up_on(&self) {
        let has_unmounted = || self.unmounted.lock().as_ref().is_some_and(|queues| !queues.entrants.is_empty());
        let has_mounted = !self.entrants.lock().is_empty();
        if has_mounted || has_unmounted() {
            self.must_wake.store(true, Ordering::SeqCst);
        }
    }

    /// Takes the monitor from an owner that a fork has left behind.
    pub fn try_inherit(&self, thread: &Thread) -> bool {
        let owner = self.owner.load(Ordering::SeqCst);
        let is_inherited = thread.vm().threads.lost.lock().contains(&owner)
            && self.owner.compare_exchange(owner, thread.id(), Ordering::SeqCst, Ordering::SeqCst).is_ok();
        if is_inherited {
            self.reentries.set(0);
        }
        is_inherited
    }
}
