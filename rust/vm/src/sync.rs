//! Locks and OS threads, in forms that survive a fork. The standard library's locks do, since they keep no
//! process-wide state.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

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

/// An OS thread that can be joined.
///
/// The child of a fork inherits the handle without the thread, and the C library gives that thread's id to the next
/// new one. Joining or dropping a `JoinHandle` there would strike the new thread, so this type does neither.
pub struct OsThread<T = ()> {
    handle: Option<JoinHandle<T>>,
    process: u32,
}

impl<T: Send + 'static> OsThread<T> {
    pub fn spawn(builder: Builder, work: impl FnOnce() -> T + Send + 'static) -> std::io::Result<OsThread<T>> {
        Ok(OsThread { handle: Some(builder.spawn(work)?), process: std::process::id() })
    }
}

impl<T> OsThread<T> {
    /// `None` if the thread panicked, which it has reported, or belongs to a parent process.
    pub fn join(mut self) -> Option<T> {
        self.forget_if_inherited();
        self.handle.take()?.join().ok()
    }

    /// Joins those that have ended. Dropping would detach them, and glibc can free a thread twice if it is detached just
    /// as it exits.
    pub(crate) fn reap(threads: &mut Vec<OsThread<T>>) {
        threads.extract_if(.., |thread| thread.has_ended()).for_each(|ended| drop(ended.join()));
    }

    /// Whether joining would return at once.
    pub fn has_ended(&self) -> bool {
        self.handle.as_ref().is_none_or(JoinHandle::is_finished) || self.is_inherited()
    }

    pub fn is_current(&self) -> bool {
        self.handle.as_ref().is_some_and(|handle| handle.thread().id() == std::thread::current().id())
    }

    pub fn unpark(&self) {
        self.handle.iter().for_each(|handle| handle.thread().unpark());
    }

    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    fn forget_if_inherited(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.handle.take());
        }
    }
}

impl<T> Drop for OsThread<T> {
    fn drop(&mut self) {
        self.forget_if_inherited();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_of_a_parent_process_is_not_waited_for() {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let mut thread = OsThread::spawn(Builder::new(), move || held.recv().is_ok()).unwrap();
        assert!(!thread.has_ended());
        thread.process += 1;
        assert!(thread.has_ended());
        assert_eq!(thread.join(), None);
        release.send(()).unwrap();
        assert_eq!(OsThread::spawn(Builder::new(), || 7).unwrap().join(), Some(7));
    }
}
