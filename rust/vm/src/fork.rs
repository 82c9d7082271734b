//! Forking the process.
//!
//! The fork happens with the world stopped, so the heap, the classes and the code cache are whole.
//! The few locks that a blocked thread may take are held as well. Nothing more is needed for
//! safety: the VM's own threads are ended first only so that no work is lost with them.

use std::io;

use heap::Collection;

use crate::jit::Jit;
use crate::runtime::{Running, Stopped, Thread, Vm};
use crate::sync::Guards;
use crate::threads::{self, dormant};
use crate::{class, gc};

/// A VM that stands still for a fork. Each process ends it in its own way.
pub struct Fork<'t> {
    thread: &'t Thread,
    code: io::Result<code_cache::Fork>,
    guards: Guards<'t>,
    stop: Stopped<'t>,
}

impl Fork<'_> {
    pub fn resume_parent(self) {
        self.thread.vm().heap.after_fork(false);
    }

    /// The first thing to do in the child. If it fails, the code cache is still the parent's, and
    /// the VM must be closed without further use.
    pub fn enter_child(self) -> io::Result<()> {
        let Fork { thread, code, guards, stop } = self;
        drop((guards, stop));
        thread.vm().heap.after_fork(true);
        let lost = threads::fork::abandon_others(thread);
        // SAFETY: the world has been stopped since `prepare_fork`, and now has no other thread.
        unsafe { Jit::of(thread.vm()).enter_child(code) }?;
        thread.enter(|t| {
            t.vm().monitors.forget_threads_but(thread);
            t.vm().classes.all().into_iter().for_each(|class| class::forget_lost_initializers(t, class));
            threads::fork::end_lost(t, lost);
        });
        Ok(())
    }
}

/// Empties the nursery, and ends the VM's own threads as they finish their work. [`after`] must follow.
pub fn before(t: &Running) {
    // The second promotes what survived the first.
    for _ in 0..2 {
        gc::collect(t, Collection::Young);
    }
    dormant::retire_all(t);
    Jit::of(t.vm()).stop_threads(t);
}

/// Called on a blocked thread, which must not enter the VM while it has the result.
pub fn begin(thread: &Thread) -> Fork<'_> {
    let vm: &Vm = thread.vm();
    let (stop, code) = thread.enter(|t| (vm.safepoints.stop_others(t), Jit::of(vm).prepare_fork()));
    vm.heap.prepare_fork();
    let mut guards = Guards::new();
    Jit::of(vm).lock_all(&mut guards);
    threads::fork::lock_all(thread, &mut guards);
    vm.globals.lock_all(&mut guards);
    Fork { thread, code, guards, stop }
}

/// Lets the VM's own threads start again when there is work, in the parent and in the child.
pub fn after(t: &Running) {
    Jit::of(t.vm()).allow_threads(t);
    gc::announce_pending_references(t);
}
