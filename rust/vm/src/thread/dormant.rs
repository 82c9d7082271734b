//! The library's three threads that process references. They are alive to Java from the start, but
//! have an OS thread only from the first cleared reference until the next fork.
//!
//! Each runs an endless loop with no state of its own, so it can be ended where it waits for work
//! and later be run again from the top.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::{Origin, Thread};
use crate::{Abort, JResult, Obj, Vm};

const HANDLER: &str = "java/lang/ref/Reference$ReferenceHandler";
const FINALIZER: &str = "java/lang/ref/Finalizer$FinalizerThread";
const CLEANER: &str = "jdk/internal/misc/InnocuousThread";
/// How long a fork waits for finalisers and cleaners to run out of work.
const RETIREMENT_TIMEOUT: Duration = Duration::from_millis(500);

impl Origin {
    pub(super) fn of(thread: Obj) -> Origin {
        let is_named = |name| thread.get::<Option<Obj>>("name").is_some_and(|own| own.text() == name);
        match &*thread.class().name {
            HANDLER | FINALIZER => Origin::References,
            CLEANER if is_named("Common-Cleaner") => Origin::References,
            _ => Origin::Program,
        }
    }
}

impl Vm {
    pub(crate) fn dormant_threads(&self) -> Vec<Arc<Thread>> {
        self.threads.dormant.lock().iter().filter_map(|&id| self.thread(id)).collect()
    }
}

impl Thread {
    /// Takes the place of starting one of the three.
    pub(super) fn add_dormant_thread(&self, thread: &Thread) {
        self.vm.threads.dormant.lock().push(thread.id);
        if self.vm.threads.has_woken_dormant.load(Relaxed) {
            self.wake_dormant_threads();
        }
    }

    /// If the system has no thread to spare, the rest stay dormant. The handler is last, so the references stay
    /// pending too, and the next collection tries again.
    pub(crate) fn wake_dormant_threads(&self) {
        self.scope(Thread::spawn_dormant_threads);
    }

    fn spawn_dormant_threads(&self) {
        let mut dormant = self.vm.threads.dormant.lock();
        self.vm.threads.has_woken_dormant.store(true, Relaxed);
        let mut threads = Vec::from_iter(dormant.iter().filter_map(|&id| self.vm.thread(id)));
        threads.sort_by_key(|thread| &*self.dormant_object(thread).class().name == HANDLER);
        for thread in threads {
            let object = self.dormant_object(&thread);
            // These two refuse to run a second time.
            match &*object.class().name {
                FINALIZER => object.set("running", false),
                CLEANER => object.set("hasRun", false),
                _ => {}
            }
            if thread.spawn().is_err() {
                return;
            }
            dormant.retain(|&id| id != thread.id);
        }
    }

    fn dormant_object(&self, thread: &Thread) -> Obj<'_> {
        // SAFETY: the field is a root, which no one writes while the thread is dormant.
        unsafe { self.handle(thread.info.object.get()) }
    }

    /// Whether references are pending and the handler runs, so that waiting for it will end.
    pub fn will_handle_references(&self) -> bool {
        self.announce_pending_references();
        let is_handler = |thread: &Arc<Thread>| &*self.dormant_object(thread).class().name == HANDLER;
        let dormant = self.vm.threads.dormant.lock();
        let is_dormant = dormant.iter().filter_map(|&id| self.vm.thread(id)).any(|thread| is_handler(&thread));
        self.has_pending_references() && !is_dormant
    }

    /// Makes the threads dormant again, unless they stay busy. The handler, which feeds the others, is first.
    pub(crate) fn retire_reference_threads(&self) {
        let deadline = Instant::now() + RETIREMENT_TIMEOUT;
        let is_awake = |thread: &Thread| !self.vm.threads.dormant.lock().contains(&thread.id);
        for thread in self.vm.threads().iter().filter(|thread| thread.origin.get() == Some(&Origin::References)) {
            if thread.id != self.id && is_awake(thread) {
                thread.must_retire.store(true, SeqCst);
                thread.wake();
                while is_awake(thread) && Instant::now() < deadline && self.vm.termination().is_none() {
                    self.waiting(|| std::thread::sleep(Duration::from_micros(50)));
                }
                thread.must_retire.store(false, SeqCst);
            }
        }
    }

    /// Whether this thread has been asked to retire, and is waiting for work rather than in the midst of some.
    pub(crate) fn may_retire(&self) -> bool {
        let is_queue = |name: &str| matches!(name, "java/lang/ref/Reference" | "java/lang/ref/ReferenceQueue");
        self.must_retire.load(SeqCst)
            && self.walk(|frame| match &*frame.method.holder.name {
                "java/lang/Object" => ControlFlow::Continue(()),
                waiter => ControlFlow::Break(is_queue(waiter)),
            }) == Some(true)
    }

    /// Unwinds to the top of the thread, which then turns dormant.
    pub(crate) fn retire(&self) -> JResult<()> {
        self.has_retired.set(true);
        Err(self.abort(Abort::Closed))
    }
}
