//! The JIT's part in a fork. The steps come in the order of this file.

use std::io;
use std::time::{Duration, Instant};

use code_cache::Fork;

use super::pool::{Cause, Job};
use super::{Jit, Options};
use crate::runtime::Running;
use crate::sync::Guards;

/// A policy may be waiting for a lock that the host has taken for the fork. Its thread is then left to the parent.
const PATIENCE: Duration = Duration::from_secs(2);

impl Jit {
    /// Ends the compiler threads, and holds tasks back until [`Jit::allow_threads`].
    pub(crate) fn stop_threads(&self, t: &Running) {
        t.waiting(|| self.pool.stop_threads(PATIENCE));
        t.waiting(|| self.sampler.suspend());
    }

    /// The world must stay stopped from here until the fork.
    pub(crate) fn prepare_fork(&self) -> io::Result<Fork> {
        self.cache.prepare_fork()
    }

    pub(crate) fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.state.lock()));
        guards.push(Box::new(self.compilers.lock()));
        self.pool.lock_all(guards);
        self.sampler.lock_all(guards);
    }

    /// Drops the tasks, and takes code memory of its own.
    ///
    /// # Safety
    /// `fork` is from this JIT's last `prepare_fork`, and no code has run since.
    pub(crate) unsafe fn enter_child(&self, fork: io::Result<Fork>) -> io::Result<()> {
        self.pool.forget_tasks();
        // SAFETY: the cache cannot change while the world is stopped.
        unsafe { self.cache.enter_child(fork?) }?;
        let mut state = self.state.lock();
        state.known_objects.clear();
        // Without the map, the child's code merely has no names in a profile.
        state.perf_map = state.options.perf_map.then(|| self.open_perf_map().ok()).flatten();
        self.describe_to_child(&mut state);
        Ok(())
    }

    pub(crate) fn allow_threads(&self, t: &Running) {
        self.sampler.resume(t.vm());
        self.pool.allow_threads();
        self.dispatch_queued(t);
    }
}

/// A new child's compiler threads hold back, until its hot methods have waited long enough or somebody waits for them.
///
/// The child is busy copying the pages that it writes, and with a second thread running, each copy also interrupts that
/// thread's core. Most children of a warm parent ask only for a few methods that were nearly hot already.
pub(super) struct Respite {
    end: Instant,
    samples_left: u32,
}

impl Respite {
    const TIME: Duration = Duration::from_millis(100);
    /// Interpreting these takes a few milliseconds at most, which is what the interruptions would cost.
    const SAMPLES: u32 = 50_000;

    pub(super) fn begin() -> Respite {
        Respite { end: Instant::now() + Respite::TIME, samples_left: Respite::SAMPLES }
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.end.checked_duration_since(Instant::now())
    }

    /// A hot method repeats its request after each batch of samples.
    pub(super) fn can_put_off(&mut self, job: Job, options: &Options) -> bool {
        self.samples_left = self.samples_left.saturating_sub(options.sample_batch.into());
        self.samples_left > 0 && matches!(job, Job::Profile | Job::Compile { cause: Cause::Warm | Cause::Hot, .. })
    }
}

#[cfg(test)]
mod tests {
    use compiler::request::Tier;

    use super::*;

    fn compile(cause: Cause) -> Job {
        Job::Compile { tier: Tier::Optimized, osr: None, cause }
    }

    #[test]
    fn a_respite_puts_off_only_so_many_samples_and_no_precompilation() {
        let options = Options { sample_batch: 1000, ..Options::default() };
        let mut respite = Respite::begin();
        assert_eq!((0..100).filter(|_| respite.can_put_off(compile(Cause::Hot), &options)).count(), 49);
        assert!(!Respite::begin().can_put_off(compile(Cause::Precompile), &options));
    }
}
