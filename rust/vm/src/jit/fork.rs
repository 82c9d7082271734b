//! The JIT's part in a fork. The steps come in the order of this file.

use std::io;
use std::time::Duration;

use code_cache::Fork;

use super::Jit;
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
