//! Waiting for a descriptor in a way that others can end, without signals.
//!
//! A wait watches two descriptors: its own, and the thread's *bell*, which stands in for the signal
//! that the library sends when it closes a channel. It also wakes now and then to look at the
//! thread's poll, so that closing the VM and Ctrl-C reach it.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;
use vm::{JResult, Lock, Thread};

use super::os::Outcome;

/// The longest that a waiting thread overlooks its poll.
pub const SLICE: Duration = Duration::from_millis(25);

/// By thread id. A bell that rings for nobody costs the next waiter one retry.
#[derive(Default)]
struct Bells(Lock<FxHashMap<u32, Arc<OwnedFd>>>);

fn bell(t: &Thread, thread: u32) -> Result<Arc<OwnedFd>, Errno> {
    let bells = t.vm.extension::<Bells>();
    let mut bells = bells.0.lock();
    if let Some(bell) = bells.get(&thread) {
        return Ok(bell.clone());
    }
    let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
    bells.insert(thread, bell.clone());
    Ok(bell)
}

/// In the child of a fork, whose bells would also ring in its parent.
pub fn forget_bells(t: &Thread) {
    t.vm.extension::<Bells>().0.lock().clear();
}

/// Makes the current or next wait of a thread fail with `EINTR`.
pub fn interrupt(t: &Thread, thread: u32) -> Result<(), Errno> {
    rustix::io::write(bell(t, thread)?, &1_u64.to_ne_bytes()).map(drop)
}

/// A timeout as the library gives it: negative means none.
pub fn milliseconds(timeout: i64) -> Option<Duration> {
    u64::try_from(timeout).ok().map(Duration::from_millis)
}

/// Sleeps between two attempts at something that has no descriptor to wait for.
pub fn pause(t: &Thread, duration: Duration) -> JResult<()> {
    t.park(Some(Instant::now() + duration))
}

/// Waits for `events`, and gives those that came: none if the time ran out.
pub fn until_ready(t: &Thread, fd: BorrowedFd, events: PollFlags, timeout: Option<Duration>) -> Outcome<PollFlags> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let bell = bell(t, t.id)?;
    let slice = || {
        let left = deadline.map_or(SLICE, |deadline| deadline.saturating_duration_since(Instant::now()).min(SLICE));
        let mut watched = [PollFd::new(&fd, events), PollFd::new(&bell, PollFlags::IN)];
        match poll(&mut watched, Timespec::try_from(left).ok().as_ref()) {
            Ok(0) if left < SLICE => Some(Ok(PollFlags::empty())),
            Ok(0) | Err(Errno::INTR) => None,
            Ok(_) if watched[0].revents().is_empty() => {
                let _ = rustix::io::read(&bell, &mut [0; 8]);
                Some(Err(Errno::INTR))
            }
            ready => Some(ready.map(|_| watched[0].revents())),
        }
    };
    loop {
        let result = t.waiting(|| {
            loop {
                let result = slice();
                if result.is_some() || t.is_wanted() {
                    return result;
                }
            }
        });
        match result {
            Some(result) => return Ok(result?),
            None => t.poll()?,
        }
    }
}
