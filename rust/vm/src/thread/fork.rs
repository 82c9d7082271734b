//! What a fork does to threads: in the child, all but the forking and the dormant ones are *lost*.
//!
//! A lost thread is never unwound or freed. Its id is not used again, so a monitor that it owned can
//! be recognised, and goes to the next thread that asks for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::java::set_status;
use super::{Origin, Thread, status};
use crate::Obj;
use crate::fork::Guards;

impl Thread {
    /// The names of the live threads that the program has started, apart from this one.
    pub fn other_program_threads(&self) -> Vec<String> {
        self.stop_world(|world| {
            let is_wanted =
                |thread: &&Arc<Thread>| thread.id != self.id && thread.origin.get() == Some(&Origin::Program);
            let objects = world.threads.iter().filter(is_wanted).filter_map(|thread| world.object_of(thread));
            let live = objects.filter(|object| object.get::<i64>("eetop") != 0);
            live.map(|object| object.get::<Option<Obj>>("name").map(Obj::text).unwrap_or_default()).collect()
        })
    }

    pub(crate) fn lock_threads<'t>(&'t self, guards: &mut Guards<'t>) {
        let threads = &self.vm.threads;
        guards.push(Box::new(threads.dormant.lock()));
        guards.push(Box::new(threads.spawned.lock()));
        guards.push(Box::new(threads.by_id.lock()));
        guards.push(Box::new(self.parker.hold()));
    }

    /// Takes the lost threads out of the VM, and returns them.
    pub(crate) fn abandon_other_threads(&self) -> Vec<Arc<Thread>> {
        let threads = &self.vm.threads;
        self.read_os_id();
        // The handles name OS threads of the parent.
        threads.spawned.lock().drain(..).for_each(std::mem::forget);
        let mut lost = self.vm.threads();
        lost.retain(|thread| thread.id != self.id && !threads.dormant.lock().contains(&thread.id));
        for thread in &lost {
            thread.is_awaited.store(false, SeqCst);
            threads.lost.lock().push(thread.id);
            threads.remove(thread);
        }
        lost
    }

    /// Shows the lost threads to Java as ended, or as dormant if they process references.
    pub(crate) fn end_lost_threads(&self, lost: Vec<Arc<Thread>>) {
        self.vm.threads.has_woken_dormant.store(false, Relaxed);
        // SAFETY: these were roots, and there has been no collection since.
        let objects =
            Vec::from_iter(lost.iter().filter_map(|thread| unsafe { self.nullable(thread.info.object.get()) }));
        for object in objects {
            object.set("eetop", 0_i64);
            set_status(Some(object), status::TERMINATED);
            if Origin::of(object) == Origin::References && self.start_thread(object).is_err() {
                let _ = self.take_failure();
            }
        }
    }
}
