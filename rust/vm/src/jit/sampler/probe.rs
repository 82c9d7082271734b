//! What samples one thread, and how much CPU time each of its samples stands for.
//!
//! Alarms do not keep their period: a timer waits for the scheduler's tick, and a counter skips the time in the kernel.
//! So a sample does not weigh one interval. It weighs the CPU time since the last, and the seconds always add up.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::alarms::Counter;
use super::capture::{Activity, capture};
use super::ring::{Ring, Sample};
use crate::arch::Interrupted;
use crate::runtime::Thread;

pub struct Probe {
    pub thread: Arc<Thread>,
    pub os_id: i32,
    pub ring: Ring,
    /// Opened only once the thread has turned out to be busy.
    pub counter: OnceLock<Counter>,
    /// When the events' clock began.
    pub epoch: Instant,
    /// The CPU time between two signals of the timer.
    pub timer_period: Duration,
    /// The reading of the thread's CPU clock, in nanoseconds, up to which samples have been weighed.
    pub accounted: AtomicU64,
    /// The least weight of the next sample, in nanoseconds. What a thread does after its last sample is lost, which for
    /// a short one is most or all. So the first sample of a new thread weighs a whole period, however soon it comes.
    pub least_weight: AtomicU64,
}

impl Probe {
    /// # Safety
    /// The caller is the signal handler, and `at` is what it has interrupted.
    pub unsafe fn sample(&self, at: &Interrupted) {
        let carrier = self.thread.carrier();
        let Some(now) = carrier.is_current().then(|| carrier.cpu_time()).flatten() else { return };
        // Without room, the time goes to a later sample.
        let Some(mut draft) = self.ring.begin() else { return };
        let weight = self.weigh(now, at);
        if weight.is_zero() {
            return;
        }
        // SAFETY: passed on, and this is the thread.
        let activity = unsafe { capture(&self.thread, at, &mut |frame| draft.push(frame)) };
        // A thread without frames is outside Java.
        if !draft.is_empty() || activity == Activity::Collecting {
            draft.publish(Sample { activity, time: self.epoch.elapsed(), weight });
        }
    }

    fn weigh(&self, now: Duration, at: &Interrupted) -> Duration {
        let mut least = self.least_weight.swap(0, Relaxed);
        // Only the timer sees system calls. It takes its whole period for one, and the counter's samples make up for it.
        if at.has_left_system_call && self.counter.get().is_some() {
            least = self.timer_period.as_nanos() as u64;
        }
        let weight = (now.as_nanos() as u64).saturating_sub(self.accounted.load(Relaxed)).max(least);
        self.accounted.fetch_add(weight, Relaxed);
        Duration::from_nanos(weight)
    }
}
