//! Waiting in a way that others can end, without signals.
//!
//! When the library closes a channel it sends a signal to the threads that use it. Here that is a mark on the thread,
//! and a *bell*: a descriptor that a wait watches beside its own. Threads share a few bells, so that they cost no
//! descriptor each. A bell rings once, and those who were not meant go back to wait with a new one.
//!
//! A wait also wakes now and then to look at the thread's poll, so that closing the VM and Ctrl-C reach it.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;
use vm::{JResult, Lock, Running, Thread};

use super::os::Outcome;

/// The longest that a waiting thread overlooks its poll.
pub const SLICE: Duration = Duration::from_millis(25);
/// More of them wake fewer threads in vain.
const BELLS: usize = 8;

#[derive(Default)]
struct Interrupts {
    /// Thread ids. A mark that comes too late for one wait costs the next a retry.
    marked: FxHashSet<u32>,
    bells: [Option<Arc<OwnedFd>>; BELLS],
}

impl Interrupts {
    /// Only on a running thread, so that no fork finds the lock held.
    fn with<R>(t: &Running, work: impl FnOnce(&mut Interrupts) -> R) -> R {
        work(&mut t.vm().extension::<Lock<Interrupts>>().lock())
    }

    fn check(&mut self, thread: u32) -> Result<(), Errno> {
        if self.marked.remove(&thread) { Err(Errno::INTR) } else { Ok(()) }
    }

    /// None if the process is out of descriptors.
    fn bell(&mut self, thread: u32) -> Option<Arc<OwnedFd>> {
        let bell = &mut self.bells[thread as usize % BELLS];
        if bell.is_none() {
            *bell = eventfd(0, EventfdFlags::CLOEXEC).ok().map(Arc::new);
        }
        bell.clone()
    }
}

/// In the child of a fork, whose bells would also ring in its parent.
pub fn forget_bells(t: &Running) {
    Interrupts::with(t, |interrupts| *interrupts = Interrupts::default());
}

/// Makes the current or next wait of a thread fail with `EINTR`.
pub fn interrupt(t: &Running, thread: u32) {
    let bell = Interrupts::with(t, |interrupts| {
        interrupts.marked.insert(thread);
        interrupts.bells[thread as usize % BELLS].take()
    });
    // A first write to an `eventfd` cannot fail.
    let _ = bell.map(|bell| rustix::io::write(bell, &1_u64.to_ne_bytes()));
}

/// For a wait that watches no bell.
pub fn check_interrupt(t: &Running) -> Result<(), Errno> {
    Interrupts::with(t, |interrupts| interrupts.check(t.id()))
}

/// A timeout as the library gives it: negative means none.
pub fn milliseconds(timeout: i64) -> Option<Duration> {
    u64::try_from(timeout).ok().map(Duration::from_millis)
}

/// Sleeps between two attempts at something that has no descriptor to wait for.
pub fn pause(t: &Running, duration: Duration) -> JResult<()> {
    t.park(Some(Instant::now() + duration))
}

/// The pause that adds at most a tenth to a wait that began at `start`.
pub fn backoff(start: Instant) -> Duration {
    (start.elapsed() / 10).clamp(Duration::from_micros(100), SLICE)
}

/// Runs `work`, which nothing can end, on a thread of its own that the caller may leave behind.
pub fn aside<T: Send + 'static>(t: &Running, work: impl FnOnce() -> T + Clone + Send + 'static) -> JResult<T> {
    let (sender, mut receiver) = mpsc::sync_channel(1);
    let copy = work.clone();
    // A thread that cannot start drops the sender.
    let _ = std::thread::Builder::new().name("tierup-lookup".to_owned()).spawn(move || sender.send(copy()).is_ok());
    loop {
        let receiver = &mut receiver;
        match t.waiting(move || receiver.recv_timeout(SLICE)) {
            Ok(result) => return Ok(result),
            Err(mpsc::RecvTimeoutError::Timeout) => t.poll()?,
            Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(t.waiting(work)),
        }
    }
}

/// Waits for `events`, and gives those that came: none if the time ran out.
pub fn until_ready(t: &Running, fd: BorrowedFd, events: PollFlags, timeout: Option<Duration>) -> Outcome<PollFlags> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    loop {
        let bell = Interrupts::with(t, |interrupts| interrupts.check(t.id()).map(|()| interrupts.bell(t.id())))?;
        let thread = t.thread();
        match t.waiting(|| watch(thread, PollFd::new(&fd, events), bell.as_deref(), deadline))? {
            Some(events) => return Ok(events),
            None => t.poll()?,
        }
    }
}

/// Gives none when the thread must look for an interrupt or poll.
fn watch(
    thread: &Thread,
    own: PollFd,
    bell: Option<&OwnedFd>,
    deadline: Option<Instant>,
) -> Result<Option<PollFlags>, Errno> {
    let mut watched = [own.clone(), bell.map_or(own, |bell| PollFd::new(bell, PollFlags::IN))];
    loop {
        let left = deadline.map_or(SLICE, |deadline| deadline.saturating_duration_since(Instant::now()).min(SLICE));
        match poll(&mut watched, Timespec::try_from(left).ok().as_ref()) {
            Ok(0) if left < SLICE => return Ok(Some(PollFlags::empty())),
            Ok(0) | Err(Errno::INTR) if bell.is_none() || thread.enter(Running::is_wanted) => return Ok(None),
            Ok(0) | Err(Errno::INTR) => {}
            ready => return ready.map(|_| Some(watched[0].revents()).filter(|events| !events.is_empty())),
        }
    }
}
