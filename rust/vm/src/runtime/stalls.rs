//! How often, and for how long, a thread has been blocked or has waited. It is what the thread bean calls contention.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The stalls of one kind. The cells are the thread's own, or of whoever has stopped the world.
#[derive(Default)]
pub(crate) struct Stalls {
    count: Cell<u64>,
    past: Cell<Duration>,
    /// When the present one began, if it is timed.
    since: Cell<Option<Instant>>,
}

impl Stalls {
    pub fn begin(&self, is_timed: bool) {
        self.count.update(|count| count + 1);
        self.since.set(is_timed.then(Instant::now));
    }

    pub fn end(&self) {
        self.past.set(self.time());
        self.since.set(None);
    }

    pub fn count(&self) -> u64 {
        self.count.get()
    }

    /// With the present one so far.
    pub fn time(&self) -> Duration {
        self.past.get() + self.since.get().map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn reset_time(&self) {
        self.past.take();
        self.since.set(self.since.get().map(|_| Instant::now()));
    }
}
