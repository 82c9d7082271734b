//! What a fork does to threads: in the child, all but the forking and the dormant ones are *lost*.
//!
//! A lost thread is never unwound or freed. Its id is not used again, so a monitor that it owned can
//! be recognised, and goes to the next thread that asks for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::dormant;
use crate::class::library;
use crate::object::Obj;
use crate::runtime::{Origin, Running, Thread};
use crate::sync::Guards;
use crate::threads;
use crate::wait::{self, status};

/// The names of the live threads that the program has started, apart from this one.
pub fn other_program_threads(t: &Running) -> Vec<String> {
    t.stop_world(|world| {
        let is_wanted =
            |thread: &&Arc<Thread>| thread.id() != t.id() && thread.life.origin.get() == Some(&Origin::Program);
        let objects = world.threads.iter().filter(is_wanted).filter_map(|thread| world.object_of(thread));
        let live = objects.filter(|object| object.get::<i64>("eetop") != 0);
        let name = |object: Obj| object.get::<Option<Obj>>("name").map(Obj::text).unwrap_or_default();
        live.filter(|&object| !is_schedulers(t, object, &name(object))).map(name).collect()
    })
}

/// Whether it is one of the threads behind virtual threads, which the child starts anew.
fn is_schedulers(t: &Running, thread: Obj, name: &str) -> bool {
    let is_innocuous = &*thread.class().name == "jdk/internal/misc/InnocuousThread";
    match &*thread.class().name {
        // One that has a continuation is running a virtual thread, which is the program's.
        "jdk/internal/misc/CarrierThread" => thread.get::<Option<Obj>>("cont").is_none(),
        "java/util/concurrent/DelayScheduler" => {
            let class = t.vm().classes.boot_loader().recorded("java/lang/VirtualThread");
            let pool = class.and_then(|class| library::get_static::<Option<Obj>>(t, class, "DEFAULT_SCHEDULER"));
            pool.is_some_and(|pool| pool.get::<Option<Obj>>("delayScheduler") == Some(t.local(thread)))
        }
        _ => is_innocuous && (name == "VirtualThread-unblocker" || name.ends_with("Poller")),
    }
}

pub(crate) fn lock_all<'t>(survivor: &'t Thread, guards: &mut Guards<'t>) {
    let threads = &survivor.vm().threads;
    guards.push(Box::new(threads.dormant.lock()));
    guards.push(Box::new(threads.spawned.lock()));
    guards.push(Box::new(threads.by_id.lock()));
}

/// Takes the lost threads out of the VM, and returns them.
pub(crate) fn abandon_others(survivor: &Thread) -> Vec<Arc<Thread>> {
    let threads = &survivor.vm().threads;
    survivor.carrier().read_os_id();
    threads.spawned.lock().clear();
    let mut lost = survivor.vm().threads();
    lost.retain(|thread| thread.id() != survivor.id() && !threads.dormant.lock().contains(&thread.id()));
    for thread in &lost {
        thread.life.is_awaited.store(false, SeqCst);
        threads.lost.lock().push(thread.id());
        threads.remove(thread);
    }
    lost
}

/// Shows the lost threads to Java as ended, or as dormant if they process references.
pub(crate) fn end_lost(t: &Running, lost: Vec<Arc<Thread>>) {
    t.vm().threads.has_woken_dormant.store(false, Relaxed);
    // SAFETY: these were roots, and there has been no collection since.
    let objects =
        Vec::from_iter(lost.iter().filter_map(|thread| unsafe { t.nullable(thread.carrier().info.object.get()) }));
    for object in objects {
        object.set("eetop", 0_i64);
        wait::set_status_of(Some(object), status::TERMINATED);
        if dormant::origin_of(object) == Origin::References && threads::start(t, object).is_err() {
            let _ = t.take_failure();
        }
    }
}
