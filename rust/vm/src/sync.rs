//! Locks and wake-ups. They are the standard library's, which keep no process-wide state and so
//! survive a fork.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// A mutex that ignores poisoning, since a panic fails one call and not the VM.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Lock<T> {
        Lock(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where one thread sleeps. A wake-up is remembered until the next sleep, and means only "look again".
#[derive(Default)]
pub struct Parker {
    woken: Lock<bool>,
    signal: Condvar,
}

impl Parker {
    pub fn sleep(&self, deadline: Option<Instant>) {
        let woken = self.woken.lock();
        let mut woken = match deadline {
            None => self.signal.wait_while(woken, |woken| !*woken).unwrap_or_else(PoisonError::into_inner),
            Some(deadline) => {
                let left = deadline.saturating_duration_since(Instant::now());
                self.signal.wait_timeout_while(woken, left, |woken| !*woken).unwrap_or_else(PoisonError::into_inner).0
            }
        };
        *woken = false;
    }

    /// Keeps others from being halfway through a wake-up.
    pub fn hold(&self) -> MutexGuard<'_, bool> {
        self.woken.lock()
    }

    pub fn wake(&self) {
        if !std::mem::replace(&mut *self.woken.lock(), true) {
            self.signal.notify_one();
        }
    }
}

/// The guard of a lock, whatever it protects.
pub(crate) trait Guard {}

impl<T> Guard for std::sync::MutexGuard<'_, T> {}

pub(crate) type Guards<'v> = Vec<Box<dyn Guard + 'v>>;

/// Runs a closure when dropped, so that a panic cannot leave a thread in the wrong state.
pub(crate) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}
