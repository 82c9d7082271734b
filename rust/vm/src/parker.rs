//! Where one thread sleeps. A wake-up is remembered until the next sleep, and means only "look again".
//!
//! Threads that hand work to each other are often woken within microseconds. Going to sleep and being woken cost each
//! side more than that, above all when the core has gone idle in between. So a thread first *watches* for its wake-up for
//! a moment, and offers its core to others meanwhile. The waker then needs no system call.
//!
//! Watching can lose in two ways, and the thread then does without it for a while:
//! - No wake-up comes. Each time in a row, it skips twice as many sleeps, so long waits burn next to nothing.
//! - Another thread takes the core and keeps it. A sleeper would have got it back when woken, and a watcher is late.
//!   If that has cost more than watching had saved, it rests for many times as long as it was late.
//!
//! There is no lock, so a fork finds a parker whole.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

const WATCH: Duration = Duration::from_micros(50);
/// What a watch saves the two threads if it succeeds, and the most that is remembered of that.
const SAVING: Duration = Duration::from_micros(20);
const MOST_SAVED: Duration = Duration::from_millis(50);
const MOST_SKIPS: u32 = 63;
/// To be later than this is to have lost the core. The rest is so many times as long, and at most a second.
const LATE: Duration = Duration::from_micros(500);
const REST_FACTOR: u32 = 64;
const LONGEST_REST: Duration = Duration::from_secs(1);

/// The values of the state.
const AWAKE: u32 = 0;
const WOKEN: u32 = 1;
const ASLEEP: u32 = 2;

pub struct Parker {
    state: AtomicU32,
    /// The times below are in nanoseconds from this one.
    epoch: Instant,
    woken_at: AtomicU64,
    /// Only the sleeper uses the rest. This is how many sleeps its last vain watch cost it.
    penalty: AtomicU32,
    skips: AtomicU32,
    saved: AtomicU64,
    rests_until: AtomicU64,
}

impl Default for Parker {
    fn default() -> Parker {
        Parker {
            state: AtomicU32::new(AWAKE),
            epoch: Instant::now(),
            woken_at: AtomicU64::new(0),
            penalty: AtomicU32::new(0),
            skips: AtomicU32::new(0),
            saved: AtomicU64::new(0),
            rests_until: AtomicU64::new(0),
        }
    }
}

fn load_time(nanoseconds: &AtomicU64) -> Duration {
    Duration::from_nanos(nanoseconds.load(Relaxed))
}

fn store_time(nanoseconds: &AtomicU64, time: Duration) {
    nanoseconds.store(time.as_nanos() as u64, Relaxed);
}

impl Parker {
    /// Only one thread may sleep here.
    pub fn sleep(&self, deadline: Option<Instant>) {
        // A short timed wait would mostly watch in vain, and could end late.
        let has_time = deadline.is_none_or(|deadline| deadline > Instant::now() + 20 * LATE);
        if has_time && !self.is_woken() && self.may_watch() {
            self.watch();
        }
        if self.state.compare_exchange(AWAKE, ASLEEP, SeqCst, SeqCst).is_ok() {
            while !self.is_woken() {
                let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                if left == Some(Duration::ZERO) {
                    break;
                }
                self.futex(libc::FUTEX_WAIT, ASLEEP, left);
            }
        }
        // An exchange, so that the sleeper sees all that came before the wake-up which it takes.
        self.state.swap(AWAKE, SeqCst);
    }

    pub fn wake(&self) {
        if !self.is_woken() {
            store_time(&self.woken_at, self.epoch.elapsed());
        }
        if self.state.swap(WOKEN, SeqCst) == ASLEEP {
            self.futex(libc::FUTEX_WAKE, 1, None);
        }
    }

    fn is_woken(&self) -> bool {
        self.state.load(SeqCst) == WOKEN
    }

    fn may_watch(&self) -> bool {
        let skips = self.skips.load(Relaxed);
        self.skips.store(skips.saturating_sub(1), Relaxed);
        skips == 0 && self.epoch.elapsed() >= load_time(&self.rests_until)
    }

    fn watch(&self) {
        let end = self.epoch.elapsed() + WATCH;
        while !self.is_woken() && self.epoch.elapsed() < end {
            std::thread::yield_now();
        }
        let penalty = self.penalty.load(Relaxed);
        if !self.is_woken() {
            let penalty = (2 * penalty + 1).min(MOST_SKIPS);
            self.penalty.store(penalty, Relaxed);
            return self.skips.store(penalty, Relaxed);
        }
        self.penalty.store(penalty / 2, Relaxed);
        let now = self.epoch.elapsed();
        let delay = now.saturating_sub(load_time(&self.woken_at));
        let saved = load_time(&self.saved);
        if delay <= LATE {
            return store_time(&self.saved, (saved + SAVING).min(MOST_SAVED));
        }
        store_time(&self.saved, saved.saturating_sub(delay));
        if delay > saved {
            store_time(&self.rests_until, now + (delay * REST_FACTOR).min(LONGEST_REST));
        }
    }

    fn futex(&self, operation: libc::c_int, value: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(|timeout| libc::timespec {
            tv_sec: timeout.as_secs().try_into().unwrap_or(libc::time_t::MAX),
            tv_nsec: timeout.subsec_nanos().into(),
        });
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the word and the timeout outlast the call, which only reads them. Callers loop, so any error will do.
        unsafe {
            libc::syscall(libc::SYS_futex, self.state.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_wake_up_is_lost_whether_it_finds_a_thread_watching_or_asleep() {
        const TURNS: u32 = 4000;
        let parkers = [Parker::default(), Parker::default()];
        let turn = AtomicU32::new(0);
        let play = |me: usize| {
            for mine in (me as u32..TURNS).step_by(2) {
                while turn.load(SeqCst) != mine {
                    let deadline = Instant::now() + Duration::from_secs(60);
                    parkers[me].sleep(Some(deadline));
                    assert!(Instant::now() < deadline);
                }
                if mine % 101 == 0 {
                    std::thread::sleep(4 * WATCH);
                }
                turn.store(mine + 1, SeqCst);
                parkers[1 - me].wake();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| play(1));
            play(0);
        });
    }

    #[test]
    fn a_wake_up_ends_one_sleep_and_a_deadline_the_next() {
        let parker = Parker::default();
        parker.wake();
        parker.sleep(None);
        let deadline = Instant::now() + Duration::from_millis(20);
        parker.sleep(Some(deadline));
        assert!(Instant::now() >= deadline);
    }
}
