//! Safepoints: how one thread gets the heap, the classes and the code to itself.
//!
//! A thread is either *running*, and may hold raw references, or *blocked*, and may not touch the heap at all. To *stop
//! the world* is to wait until no other thread is running, and to keep them so. A blocked thread, such as one in a
//! system call or in Python, need not be woken for that. A running one notices at its next *poll*, and blocks.
//!
//! Two flags settle who goes first, without a lock on the common path:
//!
//! ```text
//! to start running                     to stop the world
//!   set own is_running                   take the world's lock, set is_stopping
//!   if is_stopping:                      arm the poll of each thread that is_running
//!     clear it, wait for the lock,       wait until none is
//!     and start again
//! ```
//!
//! Each side writes its own flag and then reads the other's, so at least one of them sees the other. That takes a fence on
//! each side. For a thread that returns from C, the fence would be most of the cost of the call. So once a VM has hot
//! natives, the side that stops the world has the kernel put a fence into every thread (`membarrier`), and they go without.
//!
//! So objects can move wherever a thread polls or blocks. What it does while blocked must be `Send`, which neither the
//! token nor a handle is:
//!
//! ```compile_fail,E0277
//! fn peek(t: &tierup_vm::Running, string: tierup_vm::Obj) -> String {
//!     t.blocked(|| string.text())
//! }
//! ```

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, compiler_fence, fence};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use super::carrier::Carrier;
use super::{Running, Thread};
use crate::sync::{Finally, Lock};

/// How often a wait for other threads spins, and then yields, before it sleeps.
const SPINS: u32 = 200;
const YIELDS: u32 = 200;

#[derive(Default)]
pub(crate) struct Safepoints {
    is_stopping: AtomicBool,
    /// Whether stopping the world fences the other threads. It is set under the world's lock, and for good.
    fences_others: AtomicBool,
    /// Held for as long as the world is stopped.
    world: Lock<()>,
    /// In nanoseconds: the most CPU time that a thread has used between being asked to stop and stopping.
    pub longest_wait: AtomicU64,
}

/// Proof that no thread runs but the one that holds it.
#[non_exhaustive]
pub struct World<'t> {
    pub current: &'t Running,
    pub threads: Vec<Arc<Thread>>,
}

/// Keeps the other threads from running, until it is dropped.
pub(crate) struct Stopped<'v> {
    safepoints: &'v Safepoints,
    _world: MutexGuard<'v, ()>,
}

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        self.safepoints.is_stopping.store(false, Ordering::SeqCst);
    }
}

impl Safepoints {
    /// Whether the world is stopped, or about to be.
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }

    #[inline]
    pub(super) fn start_running(&self, carrier: &Carrier) {
        carrier.c.is_host_told.set(false);
        carrier.is_running.swap(true, Ordering::SeqCst);
        while self.is_stopping.load(Ordering::SeqCst) {
            carrier.is_running.store(false, Ordering::Release);
            drop(self.world.lock());
            carrier.is_running.swap(true, Ordering::SeqCst);
        }
    }

    /// Like [`Safepoints::start_running`], for a thread in C. JNI's stubs do the same in their own code.
    #[inline]
    pub fn return_from_c(&self, carrier: &Carrier) {
        carrier.is_running.store(true, Ordering::Relaxed);
        if self.needs_fence_from_c() {
            fence(Ordering::SeqCst)
        } else {
            compiler_fence(Ordering::SeqCst)
        }
        if self.is_stopping() {
            self.start_running(carrier);
        }
    }

    #[inline]
    pub fn needs_fence_from_c(&self) -> bool {
        !self.fences_others.load(Ordering::Acquire)
    }

    pub fn stopping_flag_address(&self) -> usize {
        self.is_stopping.as_ptr() as usize
    }

    /// Moves the cost of the fence to whoever stops the world, if the system allows. This is a safepoint.
    pub fn spare_c_the_fence(&self, t: &Running) {
        // Registering takes milliseconds.
        if self.needs_fence_from_c() && t.waiting(|| membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) {
            t.stop_world(|_| self.fences_others.store(true, Ordering::Release));
        }
    }

    /// Stops the world of `t`. This is a safepoint, since another thread may do so first.
    pub fn stop_others(&self, t: &Running) -> Stopped<'_> {
        self.stop_chosen(t, |_| true)
    }

    /// Stops those other threads that are chosen. The rest run on, but none starts to, and so none stops the world.
    pub fn stop_chosen(&self, t: &Running, is_chosen: impl Fn(&Thread) -> bool) -> Stopped<'_> {
        let stopped = Stopped { safepoints: self, _world: t.blocked(|| self.world.lock()) };
        self.is_stopping.store(true, Ordering::SeqCst);
        if !self.needs_fence_from_c() {
            fence_all_threads();
        }
        let is_running = |thread: &Arc<Thread>| thread.carrier().is_running.load(Ordering::SeqCst);
        let mut others = t.vm().threads();
        others.retain(|thread| thread.id() != t.id() && is_chosen(thread) && is_running(thread));
        others.iter().for_each(|thread| thread.carrier().arm_poll());
        for _ in 0..SPINS {
            if !others.iter().any(is_running) {
                return stopped;
            }
            std::hint::spin_loop();
        }
        self.await_slow(others);
        stopped
    }

    /// Waits for threads that did not stop at once, and notes how long they ran on.
    #[cold]
    fn await_slow(&self, mut slow: Vec<Arc<Thread>>) {
        slow.retain(|thread| thread.carrier().is_running.load(Ordering::SeqCst));
        let starts: Vec<_> = slow.iter().map(|thread| thread.carrier().cpu_time()).collect();
        for (thread, start) in slow.iter().zip(starts) {
            let mut last_running = start;
            for round in 0_u32.. {
                // The clock is read first: a thread that has left the VM may go on using the CPU elsewhere.
                let now = thread.carrier().cpu_time();
                if !thread.carrier().is_running.load(Ordering::SeqCst) {
                    break;
                }
                last_running = now;
                if round < YIELDS { std::thread::yield_now() } else { std::thread::sleep(Duration::from_micros(20)) }
            }
            let used = last_running.zip(start).map_or(Duration::ZERO, |(last, start)| last.saturating_sub(start));
            self.longest_wait.fetch_max(used.as_nanos() as u64, Ordering::Relaxed);
        }
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

fn fence_all_threads() {
    let attempt = || membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    // On some systems the child of a fork has to register again.
    let is_done = attempt() || (membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && attempt());
    assert!(is_done, "the system has withdrawn membarrier");
}

impl Thread {
    /// Like [`Running::blocked`], for work that is not `Send` for some other reason.
    ///
    /// # Safety
    /// The caller is this thread, and is running. `work` uses no token or handle from outside itself.
    #[inline]
    pub unsafe fn blocked<R>(&self, work: impl FnOnce() -> R) -> R {
        self.carrier().is_running.store(false, Ordering::Release);
        let _restore = Finally(|| self.vm().safepoints.start_running(self.carrier()));
        work()
    }

    /// Like [`Running::waiting`], for work that is not `Send` for some other reason.
    ///
    /// # Safety
    /// As for [`Thread::blocked`].
    pub unsafe fn waiting<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut work = Some(work);
        let mut result = None;
        let mut wait = || result = work.take().map(|work| work());
        // SAFETY: passed on.
        unsafe { self.blocked(|| self.vm().config.host.while_waiting(self, &mut wait)) };
        result.expect("the host runs the wait")
    }
}

impl Running {
    /// Runs `work` as a safepoint. It may [`Thread::enter`] again.
    #[inline]
    pub fn blocked<R>(&self, work: impl FnOnce() -> R + Send) -> R {
        // SAFETY: the token is the proof, and what is `Send` has no token and no handle.
        unsafe { self.thread().blocked(work) }
    }

    /// Like [`Running::blocked`], for work that may take long, such as a system call. The host is told.
    pub fn waiting<R>(&self, work: impl FnOnce() -> R + Send) -> R {
        // SAFETY: as above.
        unsafe { self.thread().waiting(work) }
    }

    /// A safepoint that serves no request, and so cannot fail.
    pub(crate) fn yield_to_world(&self) {
        if self.vm().safepoints.is_stopping.load(Ordering::SeqCst) {
            self.blocked(|| ());
        }
    }

    /// Runs `work` while no other thread runs. This is a safepoint, also before `work` starts.
    pub fn stop_world<'t, R>(&'t self, work: impl FnOnce(&World<'t>) -> R) -> R {
        let _stopped = self.vm().safepoints.stop_others(self);
        work(&World { current: self, threads: self.vm().threads() })
    }
}
