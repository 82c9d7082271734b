//! Forking the process.
//!
//! The fork happens with the world stopped, so the heap, the classes and the code cache are whole.
//! The few locks that a blocked thread may take are held as well. Nothing more is needed for
//! safety: the VM's own threads are ended first only so that no work is lost with them.

use std::io;

use crate::thread::Stop;
use crate::{Collection, Thread, Vm};

/// The guard of a lock, whatever it protects.
pub(crate) trait Guard {}

impl<T> Guard for std::sync::MutexGuard<'_, T> {}

pub(crate) type Guards<'v> = Vec<Box<dyn Guard + 'v>>;

/// A VM that stands still for a fork. Each process ends it in its own way.
pub struct Fork<'t> {
    thread: &'t Thread,
    code: io::Result<code_cache::Fork>,
    guards: Guards<'t>,
    stop: Stop<'t>,
}

impl Thread {
    /// Empties the nursery, and ends the VM's own threads as they finish their work. [`Thread::after_fork`] must follow.
    pub fn before_fork(&self) {
        // The second promotes what survived the first.
        for _ in 0..2 {
            self.collect(Collection::Young);
        }
        self.retire_reference_threads();
        self.vm.jit.stop_threads(self);
    }

    /// Called on a blocked thread, which must not enter the VM while it has the result.
    pub fn begin_fork(&self) -> Fork<'_> {
        let vm: &Vm = &self.vm;
        let (stop, code) = self.enter(|_| (self.stop_others(), vm.jit.prepare_fork()));
        vm.heap.prepare_fork();
        let mut guards = Guards::new();
        vm.jit.lock_all(&mut guards);
        self.lock_threads(&mut guards);
        vm.globals.lock_all(&mut guards);
        Fork { thread: self, code, guards, stop }
    }

    /// Lets the VM's own threads start again when there is work, in the parent and in the child.
    pub fn after_fork(&self) {
        self.vm.jit.allow_threads(self);
        self.announce_pending_references();
    }
}

impl Fork<'_> {
    pub fn resume_parent(self) {
        self.thread.vm.heap.after_fork(false);
    }

    /// The first thing to do in the child. If it fails, the code cache is still the parent's, and
    /// the VM must be closed without further use.
    pub fn enter_child(self) -> io::Result<()> {
        let Fork { thread, code, guards, stop } = self;
        drop((guards, stop));
        thread.vm.heap.after_fork(true);
        let lost = thread.abandon_other_threads();
        // SAFETY: the world has been stopped since `prepare_fork`, and now has no other thread.
        unsafe { thread.vm.jit.enter_child(code) }?;
        thread.enter(|t| {
            t.vm.monitors.forget_threads_but(t);
            t.vm.classes.all().iter().for_each(|class| class.forget_threads_but(t));
            t.end_lost_threads(lost);
        });
        Ok(())
    }
}
