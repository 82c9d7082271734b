//! The JIT's part in a fork. The steps come in the order of this file.

use std::io;

use code_cache::Fork;

use super::Jit;
use crate::Thread;
use crate::fork::Guards;

impl Jit {
    /// Ends the compiler threads, and holds tasks back until [`Jit::allow_threads`].
    pub(crate) fn stop_threads(&self, t: &Thread) {
        t.waiting(|| self.pool.stop_threads());
    }

    /// The world must stay stopped from here until the fork.
    pub(crate) fn prepare_fork(&self) -> io::Result<Fork> {
        self.cache.prepare_fork()
    }

    pub(crate) fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.state.lock()));
        guards.push(Box::new(self.compilers.lock()));
        self.pool.lock_all(guards);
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
        Ok(())
    }

    pub(crate) fn allow_threads(&self, t: &Thread) {
        self.pool.allow_threads();
        self.dispatch_queued(t);
    }
}
