//! The thread that polls calls from Python every few milliseconds, so that they let go of the GIL
//! and notice signals and deadlines. It starts with the first call and parks while there is none.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use vm::{Lock, OsThread};

use crate::guest::Guest;

const PERIOD: Duration = Duration::from_millis(4);

#[derive(Default)]
pub struct Ticker {
    shared: Arc<Shared>,
    thread: Lock<Option<OsThread>>,
}

#[derive(Default)]
struct Shared {
    guests: Lock<Vec<Weak<Guest>>>,
    /// A guest marks itself as in Java and then reads this; the ticker clears this and reads the
    /// marks a whole period later, which spares each call a fence.
    is_awake: AtomicBool,
    must_stop: AtomicBool,
}

impl Ticker {
    pub fn watch(&self, guest: &Arc<Guest>) {
        let mut guests = self.shared.guests.lock();
        guests.retain(|guest| guest.strong_count() > 0);
        guests.push(Arc::downgrade(guest));
    }

    pub fn watch_only(&self, guest: &Arc<Guest>) {
        *self.shared.guests.lock() = vec![Arc::downgrade(guest)];
    }

    #[inline]
    pub fn ensure_running(&self) {
        if !self.shared.is_awake.load(SeqCst) {
            self.wake();
        }
    }

    #[cold]
    fn wake(&self) {
        let mut thread = self.thread.lock();
        self.shared.is_awake.store(true, SeqCst);
        if let Some(thread) = &*thread {
            return thread.unpark();
        }
        let shared = self.shared.clone();
        let builder = std::thread::Builder::new().name("tierup-ticker".to_owned());
        *thread = OsThread::spawn(builder, move || shared.run()).ok();
        // If the system has no thread to spare, the next call tries again.
        self.shared.is_awake.fetch_and(thread.is_some(), SeqCst);
    }

    /// Ends the thread. The next call starts another.
    pub fn stop(&self) {
        let mut thread = self.thread.lock();
        if let Some(thread) = thread.take() {
            self.shared.must_stop.store(true, SeqCst);
            thread.unpark();
            thread.join();
            self.shared.must_stop.store(false, SeqCst);
            self.shared.is_awake.store(false, SeqCst);
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, SeqCst);
        self.thread.lock().iter().for_each(OsThread::unpark);
    }
}

impl Shared {
    fn run(&self) {
        while !self.must_stop.load(SeqCst) {
            if self.tick() {
                continue;
            }
            self.is_awake.store(false, SeqCst);
            if self.tick() {
                self.is_awake.store(true, SeqCst);
            }
            while !self.is_awake.load(SeqCst) && !self.must_stop.load(SeqCst) {
                std::thread::park();
            }
        }
    }

    /// Waits for one period and polls. Returns whether any guest is in Java.
    fn tick(&self) -> bool {
        if !self.must_stop.load(SeqCst) {
            std::thread::park_timeout(PERIOD);
        }
        let now = Instant::now();
        let guests: Vec<_> = self.guests.lock().iter().filter_map(Weak::upgrade).collect();
        guests.into_iter().filter(|guest| guest.tick(now)).count() > 0
    }
}
