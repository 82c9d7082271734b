//! Events on their way to a reader outside the VM.
//!
//! Events happen under the driver's lock, often with the world stopped, where the host cannot be called. So they queue
//! here, without limit, until a thread of the host's takes them.

use std::sync::{Arc, Condvar, PoisonError};

use super::{Event, Jit};
use crate::sync::Lock;

#[derive(Default)]
pub struct Feed {
    queue: Lock<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    /// Those that have been taken included.
    count: u64,
    wakes: u64,
}

impl Feed {
    pub(super) fn push(&self, event: Event) {
        let mut queue = self.queue.lock();
        queue.events.push(event);
        queue.count += 1;
        self.changed.notify_all();
    }

    /// How many events it has had.
    pub fn count(&self) -> u64 {
        self.queue.lock().count
    }

    /// Oldest first.
    pub fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.queue.lock().events)
    }

    /// How often [`Feed::wake`] has been called.
    pub fn wakes(&self) -> u64 {
        self.queue.lock().wakes
    }

    /// Sleeps while there is no event to take, and no wake after the first `wakes`. Nobody may sleep during a fork.
    pub fn sleep(&self, wakes: u64) {
        let is_quiet = |queue: &mut Queue| queue.events.is_empty() && queue.wakes == wakes;
        drop(self.changed.wait_while(self.queue.lock(), is_quiet).unwrap_or_else(PoisonError::into_inner));
    }

    pub fn wake(&self) {
        self.queue.lock().wakes += 1;
        self.changed.notify_all();
    }
}

impl Jit {
    /// From now on, each event also goes to `feed`, and no longer to the one before.
    pub fn set_feed(&self, feed: Option<Arc<Feed>>) {
        self.state.lock().log.feed = feed;
    }
}
