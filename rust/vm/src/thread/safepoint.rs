//! The one mechanism that stops threads: a poll word for each, and a flag that it is running.
//!
//! To stop the world, a thread raises `is_stopping`, arms every poll, and waits until no other
//! thread runs. A thread that starts to run raises its own flag first and then looks at
//! `is_stopping`, so one of the two always sees the other.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bitflags::bitflags;
use layout::thread::POLL_ARMED;

use super::{Step, Thread};
use crate::{Abort, JResult, Lock, Vm};

/// How long a request of the host waits for the library to finish loading or initialising a class.
const LONGEST_DEFERRAL: Duration = Duration::from_secs(2);

/// How often a wait for a slow thread yields before it sleeps.
const YIELDS: u32 = 200;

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

#[derive(Default)]
pub(crate) struct Threads {
    /// The thread with id `n` is at index `n - 1`.
    pub(super) by_id: Lock<Vec<Option<Arc<Thread>>>>,
    /// The ids of the threads that a fork has left behind.
    pub(super) lost: Lock<Vec<u32>>,
    serial: AtomicU64,
    is_stopping: AtomicBool,
    /// Held for as long as the world is stopped.
    world: Lock<()>,
    /// In nanoseconds: the most CPU time that a thread has used between being asked to stop and stopping.
    longest_wait: AtomicU64,
    pub(super) termination: OnceLock<Abort>,
    pub(super) spawned: Lock<Vec<JoinHandle<()>>>,
    /// The library's reference-processing threads, while they have no OS thread.
    pub(super) dormant: Lock<Vec<u32>>,
    pub(super) has_woken_dormant: AtomicBool,
    pub(super) main_group: OnceLock<crate::Root>,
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

    pub(super) fn remove(&self, thread: &Thread) {
        let mut by_id = self.by_id.lock();
        let removed = by_id[thread.id as usize - 1].take_if(|listed| std::ptr::eq(&**listed, thread));
        drop(by_id);
        drop(removed);
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }
}

impl Vm {
    /// Every thread, the VM's own included. Only their atomics may be used, unless the world is stopped.
    pub fn threads(&self) -> Vec<Arc<Thread>> {
        self.threads.by_id.lock().iter().flatten().cloned().collect()
    }

    pub fn thread_count(&self) -> usize {
        self.threads.by_id.lock().iter().flatten().count()
    }

    pub fn thread(&self, id: u32) -> Option<Arc<Thread>> {
        self.threads.by_id.lock().get((id as usize).checked_sub(1)?)?.clone()
    }

    /// The most CPU time of its own that any thread has needed to reach a safepoint for another.
    pub fn longest_safepoint_wait(&self) -> Duration {
        Duration::from_nanos(self.threads.longest_wait.load(Ordering::Relaxed))
    }

    /// Why the VM has ended, if it has.
    pub fn termination(&self) -> Option<Abort> {
        self.threads.termination.get().copied()
    }

    /// Ends the VM: from now on every thread aborts at its next poll. The first reason stands.
    pub fn terminate(&self, reason: Abort) -> Abort {
        let reason = *self.threads.termination.get_or_init(|| reason);
        self.threads().iter().for_each(|thread| thread.request(Requests::empty()));
        reason
    }
}

/// Proof that no thread runs but the one that holds it.
pub struct World<'t> {
    pub current: &'t Thread,
    pub threads: Vec<Arc<Thread>>,
}

/// Keeps the other threads from running.
pub(crate) struct Stop<'t> {
    threads: &'t Threads,
    _world: MutexGuard<'t, ()>,
}

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.threads.is_stopping.store(false, Ordering::SeqCst);
    }
}

/// Runs a closure when dropped, so that a panic cannot leave a thread in the wrong state.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Thread {
    /// Asks something of this thread, from any thread.
    pub fn request(&self, requests: Requests) {
        self.requests.fetch_or(requests.bits(), Ordering::SeqCst);
        self.arm_poll();
        self.wake();
    }

    pub(crate) fn arm_poll(&self) {
        self.info.limit.store(POLL_ARMED, Ordering::SeqCst);
    }

    /// Ends this thread's current or next [`Thread::park`], from any thread.
    pub fn wake(&self) {
        self.parker.wake();
    }

    #[inline]
    pub fn is_poll_armed(&self) -> bool {
        self.info.limit.load(Ordering::Relaxed) == POLL_ARMED
    }

    /// Whether a poll has more to do than count a step, so that a wait should end.
    pub fn is_wanted(&self) -> bool {
        let has_request = || self.requests.load(Ordering::SeqCst) != 0 || self.vm.termination().is_some();
        self.is_poll_armed() && (!self.is_stepping() || has_request() || self.is_stop_due())
    }

    /// Whether the poll stays armed, so that each call and back edge takes the slow path.
    fn is_stepping(&self) -> bool {
        self.is_counting_steps() || self.is_stopping()
    }

    /// A safepoint in a native. It fails only by an abort, a stop or a fault in a mapped file.
    #[inline]
    pub fn poll(&self) -> JResult<()> {
        if self.is_poll_armed() { self.serve_poll() } else { Ok(()) }
    }

    /// The safepoint at a call or a back edge in the interpreter.
    #[inline]
    pub(crate) fn poll_at(&self, step: Step) -> JResult<()> {
        if self.is_poll_armed() { self.serve_step(step) } else { Ok(()) }
    }

    #[cold]
    fn serve_step(&self, step: Step) -> JResult<()> {
        self.serve_requests()?;
        if step.can_throw() {
            self.check_fault()?;
        }
        self.take_step(step)
    }

    /// A safepoint in compiled code, which leaves a stop or a fault to the interpreter.
    pub(crate) fn poll_in_compiled_code(&self) -> JResult<()> {
        self.serve_requests()?;
        if self.is_stopping() || self.has_faulted() {
            self.redirect(self.compiled_frames().take(1));
        }
        Ok(())
    }

    #[cold]
    fn serve_poll(&self) -> JResult<()> {
        self.serve_requests()?;
        self.check_fault()?;
        if self.is_stop_due() { self.serve_stop() } else { Ok(()) }
    }

    #[cold]
    fn serve_requests(&self) -> JResult<()> {
        if !self.is_stepping() {
            self.info.limit.store(self.stack_limit.get(), Ordering::SeqCst);
        }
        self.yield_to_world();
        if let Some(reason) = self.vm.termination() {
            self.arm_poll();
            return Err(self.abort(reason));
        }
        let requests = Requests::from_bits_retain(self.requests.fetch_and(Requests::FAULT.bits(), Ordering::SeqCst));
        if requests.contains(Requests::FAULT) {
            self.arm_poll(); // until a place that can throw
        }
        if requests.contains(Requests::COLLECT) {
            self.collect_at_poll();
        }
        if !requests.contains(Requests::HOST) {
            return Ok(());
        }
        if self.uninterrupted.get() > 0 {
            let since = self.deferred_since.get().unwrap_or_else(Instant::now);
            self.deferred_since.set(Some(since));
            if since.elapsed() < LONGEST_DEFERRAL {
                return Ok(());
            }
        }
        self.scope(|t| t.vm.config.host.poll(t))
    }

    /// A safepoint that serves no request, and so cannot fail.
    pub(crate) fn yield_to_world(&self) {
        if self.vm.threads.is_stopping.load(Ordering::SeqCst) {
            self.blocked(|| ());
        }
    }

    /// Runs `work`. If `applies`, the host's requests wait meanwhile, since a stop would leave the
    /// library broken for good.
    pub fn uninterrupted<R>(&self, applies: bool, work: impl FnOnce() -> R) -> R {
        self.uninterrupted.update(|depth| depth + u32::from(applies));
        let _restore = Finally(|| {
            self.uninterrupted.update(|depth| depth - u32::from(applies));
            if self.uninterrupted.get() == 0 && self.deferred_since.take().is_some() {
                self.request(Requests::HOST);
            }
        });
        work()
    }

    #[inline]
    fn start_running(&self) {
        self.is_running.swap(true, Ordering::SeqCst);
        while self.vm.threads.is_stopping.load(Ordering::SeqCst) {
            self.is_running.store(false, Ordering::Release);
            drop(self.vm.threads.world.lock());
            self.is_running.swap(true, Ordering::SeqCst);
        }
    }

    /// From outside the VM, on the OS thread that attached: runs `work` in a handle scope.
    #[inline]
    pub fn enter<R>(&self, work: impl for<'t> FnOnce(&'t Thread) -> R) -> R {
        let was_running = self.is_running.load(Ordering::Relaxed);
        if !was_running {
            self.start_running();
        }
        let _restore = Finally(|| self.is_running.store(was_running, Ordering::Release));
        self.scope(work)
    }

    /// Runs `work`, which must not touch the heap or handles, as a safepoint. It may
    /// [`Thread::enter`] again.
    #[inline]
    pub fn blocked<R>(&self, work: impl FnOnce() -> R) -> R {
        self.is_running.store(false, Ordering::Release);
        let _restore = Finally(|| self.start_running());
        work()
    }

    /// Like [`Thread::blocked`], for work that may take long, such as a system call.
    pub fn waiting<R>(&self, work: impl FnOnce() -> R) -> R {
        let (mut work, mut result) = (Some(work), None);
        self.blocked(|| self.vm.config.host.while_waiting(self, &mut || result = work.take().map(|work| work())));
        result.expect("the host runs the wait")
    }

    /// Sleeps until [`Thread::wake`] or the deadline, or for less, and polls. Callers loop on their condition.
    pub fn park(&self, deadline: Option<Instant>) -> JResult<()> {
        if self.is_wanted() {
            return self.serve_poll();
        }
        self.park_without_polling(self.deadline_for_stop(deadline));
        self.poll()
    }

    pub(super) fn park_without_polling(&self, deadline: Option<Instant>) {
        self.waiting(|| self.parker.sleep(deadline));
    }

    /// Runs `work` while no other thread runs. This is a safepoint, also before `work` starts.
    pub fn stop_world<R>(&self, work: impl FnOnce(&World) -> R) -> R {
        let _stop = self.stop_others();
        work(&World { current: self, threads: self.vm.threads() })
    }

    pub(crate) fn stop_others(&self) -> Stop<'_> {
        let threads = &self.vm.threads;
        let stop = Stop { threads, _world: self.blocked(|| threads.world.lock()) };
        threads.is_stopping.store(true, Ordering::SeqCst);
        let mut others = self.vm.threads();
        others.retain(|thread| thread.id != self.id && thread.is_running.load(Ordering::SeqCst));
        others.iter().for_each(|thread| thread.arm_poll());
        let mut spins = 0..200;
        while others.iter().any(|thread| thread.is_running.load(Ordering::SeqCst)) {
            if spins.next().is_none() {
                threads.await_slow(others);
                break;
            }
            std::hint::spin_loop();
        }
        stop
    }

    /// The CPU time that the thread has used, while it lives. Any thread may ask.
    fn cpu_time(&self) -> Option<Duration> {
        /// In the kernel's name for a clock: the scheduler's count, for one thread.
        const OF_THREAD: libc::clockid_t = 6;
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live value, and an unknown clock is only an error.
        let status = unsafe { libc::clock_gettime(!self.os_id()? << 3 | OF_THREAD, &mut time) };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

impl Threads {
    /// Waits for threads that did not stop at once, and notes how long they ran on.
    #[cold]
    fn await_slow(&self, mut slow: Vec<Arc<Thread>>) {
        slow.retain(|thread| thread.is_running.load(Ordering::SeqCst));
        let starts: Vec<_> = slow.iter().map(|thread| thread.cpu_time()).collect();
        for (thread, start) in slow.iter().zip(starts) {
            let mut last_running = start;
            for round in 0_u32.. {
                // The clock is read first: a thread that has left the VM may go on using the CPU elsewhere.
                let now = thread.cpu_time();
                if !thread.is_running.load(Ordering::SeqCst) {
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
