//! Times when the compiler's threads hold back, because the program gains more by having the cores.
//!
//! Tasks queue up meanwhile. A respite ends when its time is over, when hot methods have waited long enough, or when
//! somebody asks for code or waits for it.

use std::time::{Duration, Instant};

use super::Options;
use super::options::CORES;
use super::pool::{Cause, Job};

pub(super) struct Respite {
    end: Instant,
    samples_left: u32,
}

impl Respite {
    /// A new child is busy copying the pages that it writes, and with a second thread running, each copy also interrupts
    /// that thread's core. Most children of a warm parent ask only for a few methods that were nearly hot already.
    pub fn after_fork() -> Respite {
        // Interpreting these takes a few milliseconds at most, which is what the interruptions would cost.
        Respite { end: Instant::now() + Duration::from_millis(100), samples_left: 50_000 }
    }

    /// In a run with an image the hottest methods need no compiler, and loading classes ahead saves more than compiling the
    /// rest. `None` if there is a core for each beside the program's.
    pub fn while_loading_ahead() -> Option<Respite> {
        (*CORES < 3).then(|| Respite { end: Instant::now() + Duration::from_secs(2), samples_left: u32::MAX })
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.end.checked_duration_since(Instant::now())
    }

    /// A hot method repeats its request after each batch of samples.
    pub fn can_put_off(&mut self, job: Job, options: &Options) -> bool {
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
        let mut respite = Respite::after_fork();
        assert_eq!((0..100).filter(|_| respite.can_put_off(compile(Cause::Hot), &options)).count(), 49);
        assert!(!Respite::after_fork().can_put_off(compile(Cause::Precompile), &options));
    }
}
