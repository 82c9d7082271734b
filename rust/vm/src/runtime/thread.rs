//! A thread, and the VM's list of them.
//!
//! The cells in a thread are touched only by the thread itself while it runs, or by whoever has stopped the world.
//! Other threads use its atomics, which is all that the public methods do. [`Thread::enter`] is the way to the rest.

use std::cell::Cell;
use std::io;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use layout::Ref;

use super::carrier::Carrier;
use super::java_stack::JavaStack;
use super::stalls::Stalls;
use super::{Requests, Vm};
use crate::arch;
use crate::metadata::Root;
use crate::sync::{Lock, OsThread};

/// How much of either stack Java may use, unless the thread asks for more.
pub(crate) const DEFAULT_STACK: usize = 4 << 20;
/// Kept free of either stack: half to construct a `StackOverflowError`, half for the runtime.
pub(crate) const STACK_RESERVE: usize = 512 << 10;

#[repr(C)]
pub struct Thread {
    /// First, so that compiled code finds the carrier's `info` at the thread's address.
    carrier: Carrier,
    stack: JavaStack,
    pub(crate) life: Life,
    this: Weak<Thread>,
    vm: Arc<Vm>,
}

// SAFETY: the module's rule says who may touch the cells.
unsafe impl Send for Thread {}
// SAFETY: as above.
unsafe impl Sync for Thread {}

/// What lies behind a `java.lang.Thread`.
#[derive(Default)]
pub(crate) struct Life {
    /// Unset for a thread of the host's.
    pub origin: OnceLock<Origin>,
    /// Whether the VM's end waits for this thread.
    pub is_awaited: AtomicBool,
    /// The permit of `LockSupport`.
    pub has_permit: AtomicBool,
    /// Whether its present `Object.wait` has been notified.
    pub is_notified: AtomicBool,
    /// Whether it is asked to turn dormant, and whether it is unwinding in order to.
    pub must_retire: AtomicBool,
    pub has_retired: Cell<bool>,
    pub blocked: Stalls,
    pub waited: Stalls,
}

/// Why Java started a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Program,
    /// One of the library's three that process references (see `threads::dormant`).
    References,
}

impl Thread {
    /// What JNI's stubs reach from the thread's address, besides its `ThreadInfo`.
    pub(crate) const ENV_OFFSET: usize = offset_of!(Thread, carrier.c);
    pub(crate) const IS_RUNNING_OFFSET: usize = offset_of!(Thread, carrier.is_running);
    pub(crate) const INNERMOST_OFFSET: usize = offset_of!(Thread, stack.frame);

    /// A blocked thread, already in the VM's list, that no OS thread has claimed yet.
    pub(crate) fn create(vm: &Arc<Vm>, stack_size: usize) -> io::Result<Arc<Thread>> {
        let memory = JavaStack::reserve(stack_size)?;
        Ok(vm.threads.add(|id| {
            Arc::new_cyclic(|this| Thread {
                carrier: Carrier::new(vm, id, stack_size),
                stack: JavaStack::new(vm, id, memory),
                life: Life::default(),
                this: this.clone(),
                vm: vm.clone(),
            })
        }))
    }

    /// Makes the calling OS thread this thread's carrier.
    ///
    /// # Safety
    /// No other OS thread carries it any more.
    pub(crate) unsafe fn claim(&self) {
        self.carrier.claim();
    }

    /// Takes the thread out of the VM, for good. Any OS thread may do this.
    ///
    /// # Safety
    /// The thread is not inside [`Thread::enter`], and is not about to be.
    pub unsafe fn detach(&self) {
        self.carrier.release();
        self.vm.threads.remove(self);
        self.vm.past_slow_paths.take_over(&self.carrier.slow_paths);
        if self.life.is_awaited.swap(false, Ordering::SeqCst) {
            self.vm.threads().iter().for_each(|thread| thread.wake());
        }
    }

    /// Its cells are only for this thread while it runs, or for whoever has stopped the world.
    #[inline]
    pub(crate) fn carrier(&self) -> &Carrier {
        &self.carrier
    }

    /// The caller is this thread and is running, or the world is stopped. Only the id is for anyone.
    #[inline]
    pub(crate) fn stack(&self) -> &JavaStack {
        &self.stack
    }

    #[inline]
    pub fn vm(&self) -> &Arc<Vm> {
        &self.vm
    }

    /// Not zero, and unique among the VM's current threads.
    #[inline]
    pub fn id(&self) -> u32 {
        self.stack.id
    }

    /// The kernel's id of the thread, once it has begun to run.
    pub fn os_id(&self) -> Option<i32> {
        self.carrier.os_id()
    }

    /// A word for the host, at first zero.
    #[inline]
    pub fn host_state(&self) -> &AtomicUsize {
        &self.carrier.host_state
    }

    pub fn shared(&self) -> Arc<Thread> {
        self.this.upgrade().expect("a thread in use has an owner")
    }

    /// Asks something of this thread, at its next poll.
    pub fn request(&self, requests: Requests) {
        self.carrier.requests.fetch_or(requests.bits(), Ordering::SeqCst);
        self.carrier.arm_poll();
        self.wake();
    }

    /// Ends this thread's current or next [`Running::park`](super::Running::park).
    pub fn wake(&self) {
        self.carrier.parker.wake();
    }

    /// `Unsafe.unpark` and `Thread.interrupt0`.
    pub fn grant_permit(&self) {
        self.life.has_permit.store(true, Ordering::SeqCst);
        self.wake();
    }

    /// Whether either stack is at its limit. The caller is this thread.
    #[inline]
    pub(crate) fn is_out_of_stack(&self) -> bool {
        // SAFETY: a thread always has a frame.
        let frames_end = unsafe { (*self.stack.frame.get()).end };
        arch::stack_pointer() < self.carrier.native_stack.limit.get() || frames_end > self.stack.frame_limit.get()
    }

    /// Visits the references that the thread holds outside its frames.
    ///
    /// # Safety
    /// The world is stopped.
    pub(crate) unsafe fn visit_roots(&self, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: passed on.
        unsafe {
            self.stack.handles.visit(visit);
            self.carrier.c.locals.visit(visit);
            visit(&mut *self.carrier.info.exception.as_ptr());
            visit(&mut *self.carrier.info.object.as_ptr());
            visit(&mut *self.carrier.info.current.as_ptr());
        }
    }
}

#[derive(Default)]
pub(crate) struct Threads {
    /// The thread with id `n` is at index `n - 1`.
    pub by_id: Lock<Vec<Option<Arc<Thread>>>>,
    /// The ids of the threads that a fork has left behind.
    pub lost: Lock<Vec<u32>>,
    serial: AtomicU64,
    /// The OS threads that the VM has started.
    pub spawned: Lock<Vec<OsThread>>,
    /// The library's reference-processing threads, while they have no OS thread.
    pub dormant: Lock<Vec<u32>>,
    pub has_woken_dormant: AtomicBool,
    pub main_group: OnceLock<Root>,
}

impl Threads {
    pub(super) fn add(&self, create: impl FnOnce(u32) -> Arc<Thread>) -> Arc<Thread> {
        let mut by_id = self.by_id.lock();
        let is_free = |&index: &usize| by_id[index].is_none() && !self.lost.lock().contains(&(index as u32 + 1));
        let index = (0..by_id.len()).find(is_free).unwrap_or_else(|| {
            by_id.push(None);
            by_id.len() - 1
        });
        by_id[index].insert(create(index as u32 + 1)).clone()
    }

    pub(crate) fn remove(&self, thread: &Thread) {
        let mut by_id = self.by_id.lock();
        let removed = by_id[thread.id() as usize - 1].take_if(|listed| std::ptr::eq(&**listed, thread));
        // This may be the last reference to the thread, which should not be freed under the lock.
        drop(by_id);
        drop(removed);
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }
}
