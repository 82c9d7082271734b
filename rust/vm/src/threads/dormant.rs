//! The library's three threads that process references. They are alive to Java from the start, but
//! have an OS thread only from the first cleared reference until the next fork.
//!
//! Each runs an endless loop with no state of its own, so it can be ended where it waits for work
//! and later be run again from the top.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use crate::gc;
use crate::object::Obj;
use crate::runtime::{Origin, Running, Thread, Vm};

const HANDLER: &str = "java/lang/ref/Reference$ReferenceHandler";
const FINALIZER: &str = "java/lang/ref/Finalizer$FinalizerThread";
const CLEANER: &str = "jdk/internal/misc/InnocuousThread";
/// How long a fork waits for finalisers and cleaners to run out of work.
const RETIREMENT_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) fn origin_of(thread: Obj) -> Origin {
    let is_named = |name| thread.get::<Option<Obj>>("name").is_some_and(|own| own.text() == name);
    match &*thread.class().name {
        HANDLER | FINALIZER => Origin::References,
        CLEANER if is_named("Common-Cleaner") => Origin::References,
        _ => Origin::Program,
    }
}

pub(crate) fn all(vm: &Vm) -> Vec<Arc<Thread>> {
    vm.threads.dormant.lock().iter().filter_map(|&id| vm.thread(id)).collect()
}

/// Takes the place of starting one of the three.
pub(super) fn add(t: &Running, thread: &Thread) {
    t.vm().threads.dormant.lock().push(thread.id());
    if t.vm().threads.has_woken_dormant.load(Relaxed) {
        wake(t);
    }
}

/// Gives each dormant thread an OS thread. If the system has none to spare, the rest stay dormant. The handler is
/// last, so the references stay pending too, and the next collection tries again.
pub(crate) fn wake(t: &Running) {
    t.scope(spawn_all);
}

fn spawn_all(t: &Running) {
    let mut dormant = t.vm().threads.dormant.lock();
    t.vm().threads.has_woken_dormant.store(true, Relaxed);
    let mut threads = Vec::from_iter(dormant.iter().filter_map(|&id| t.vm().thread(id)));
    threads.sort_by_key(|thread| &*object_of(t, thread).class().name == HANDLER);
    for thread in threads {
        let object = object_of(t, &thread);
        // These two refuse to run a second time.
        match &*object.class().name {
            FINALIZER => object.set("running", false),
            CLEANER => object.set("hasRun", false),
            _ => {}
        }
        if super::spawn(&thread).is_err() {
            return;
        }
        dormant.retain(|&id| id != thread.id());
    }
}

/// Makes the threads dormant again, unless they stay busy. The handler, which feeds the others, is first.
pub(crate) fn retire_all(t: &Running) {
    let deadline = Instant::now() + RETIREMENT_TIMEOUT;
    let is_awake = |thread: &Thread| !t.vm().threads.dormant.lock().contains(&thread.id());
    for thread in t.vm().threads().iter().filter(|thread| thread.life.origin.get() == Some(&Origin::References)) {
        if thread.id() != t.id() && is_awake(thread) {
            thread.life.must_retire.store(true, SeqCst);
            thread.wake();
            while is_awake(thread) && Instant::now() < deadline && t.vm().termination().is_none() {
                t.waiting(|| std::thread::sleep(Duration::from_micros(50)));
            }
            thread.life.must_retire.store(false, SeqCst);
        }
    }
}

/// Whether references are pending and the handler runs, so that waiting for it will end.
pub fn will_handle_references(t: &Running) -> bool {
    gc::announce_pending_references(t);
    let is_handler = |thread: &Arc<Thread>| &*object_of(t, thread).class().name == HANDLER;
    let dormant = t.vm().threads.dormant.lock();
    let is_dormant = dormant.iter().filter_map(|&id| t.vm().thread(id)).any(|thread| is_handler(&thread));
    gc::has_pending_references(t) && !is_dormant
}

fn object_of<'t>(t: &'t Running, thread: &Thread) -> Obj<'t> {
    // SAFETY: the field is a root. Only a collection writes it while the thread is dormant, and `t` is running.
    unsafe { t.handle(thread.carrier().info.object.get()) }
}
