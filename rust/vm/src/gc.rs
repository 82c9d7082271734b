//! The VM's side of garbage collection: the roots, class unloading, and the hand-over of cleared
//! references to the library.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use heap::{Collection, Roots};
use layout::Ref;
use rustc_hash::FxHashSet;

use crate::cycles::{HostGraph, Trial};
use crate::{ClassRef, JResult, LoaderRef, Lock, Obj, Root, Thread, World};

/// Under stress, one collection in this many is full, and so starts with a check of the heap.
const STRESS_FULL_PERIOD: u32 = 64;

#[derive(Default)]
pub(crate) struct Collector {
    pub reserves: OnceLock<Reserves>,
    count: AtomicU64,
    was_exhausted: AtomicBool,
    /// Under stress, how many chances to collect are let go, since a deep stack or a large heap makes each slow.
    stress_rest: AtomicUsize,
    /// The most bytes in use before any collection, and those in use after the last.
    peak_used: AtomicUsize,
    last_used: AtomicUsize,
    last_full: Lock<Option<Instant>>,
    /// References that the library has yet to enqueue.
    pending: Lock<Vec<Ref>>,
    /// The id of the thread that waits for them.
    handler: AtomicU32,
}

/// What the VM throws when it cannot allocate or call.
pub(crate) struct Reserves {
    pub out_of_memory: Root,
    pub stack_overflow: Root,
    /// The marker of an abort, which is no `Throwable`.
    pub abort: Root,
}

struct AllRoots<'w> {
    world: &'w World<'w>,
    dead: (FxHashSet<ClassRef>, FxHashSet<LoaderRef>),
    trial: Option<Trial<'w>>,
}

impl Roots for AllRoots<'_> {
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        let vm = &self.world.current.vm;
        for thread in &self.world.threads {
            thread.visit_roots(visit);
            thread.visit_frames(full, visit);
        }
        vm.globals.visit(visit);
        vm.monitors.visit(visit);
        vm.collector.pending.lock().iter_mut().for_each(&mut *visit);
        vm.jit.visit_strong(full, visit);
        if full {
            vm.classes.visit_roots(visit);
        }
    }

    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let vm = &self.world.current.vm;
        vm.interned.visit(full, visit);
        vm.globals.visit_watched(visit);
        vm.jit.visit_weak(&vm.heap, full, visit);
    }

    fn after_marking(&mut self, is_live: &dyn Fn(Ref) -> bool) {
        self.dead = self.world.current.vm.classes.find_dead(is_live);
    }

    fn dependent(&mut self, is_live: &dyn Fn(Ref) -> bool, keep: &mut dyn FnMut(Ref)) {
        if let Some(trial) = &mut self.trial {
            trial.follow(is_live, keep);
        }
    }

    fn revived(&mut self, keep: &mut dyn FnMut(Ref)) {
        if let Some(trial) = self.trial.take() {
            trial.end(&self.world.current.vm, keep);
        }
    }
}

impl World<'_> {
    /// Returns whether the live objects exceed the heap's maximum.
    fn collect(&self, collection: Collection) -> bool {
        self.collect_with(collection, None)
    }

    fn collect_with(&self, collection: Collection, host: Option<&HostGraph>) -> bool {
        let (vm, started) = (&self.current.vm, Instant::now());
        for thread in &self.threads {
            thread.info.tlab.top.set(0);
            thread.info.tlab.end.set(0);
        }
        vm.monitors.deflate(!matches!(collection, Collection::Young));
        let mut roots = AllRoots { world: self, dead: Default::default(), trial: None };
        if vm.config.stress.verify && !matches!(collection, Collection::Young) {
            // SAFETY: the world is stopped, and these are all its roots.
            unsafe { vm.heap.verify(&mut roots) }.expect("the heap is consistent");
        }
        roots.trial = host.map(|graph| Trial::begin(vm, graph));
        vm.collector.peak_used.fetch_max(vm.heap.stats().used, Ordering::Relaxed);
        // SAFETY: as above, and no thread has a buffer.
        let outcome = unsafe { vm.heap.collect(collection, &mut roots) };
        vm.collector.last_used.store(vm.heap.stats().used, Ordering::Relaxed);
        vm.interned.after_collection(&vm.heap, outcome.full);
        if outcome.full {
            *vm.collector.last_full.lock() = Some(started);
            let (classes, loaders) = &roots.dead;
            vm.jit.after_full_collection(self, classes);
            if !classes.is_empty() {
                vm.config.host.classes_unloading(&|class| classes.contains(&class));
            }
            vm.classes.unload(vm, classes, loaders);
        }
        if vm.config.stress.gc {
            let frames: usize = self.threads.iter().map(|thread| self.activations(thread).len()).sum();
            let bytes = if outcome.full { vm.heap.stats().used } else { 0 };
            vm.collector.stress_rest.store(frames / 32 + (bytes >> 16), Ordering::Relaxed);
        }
        vm.collector.pending.lock().extend(outcome.pending);
        vm.collector.count.fetch_add(1, Ordering::Relaxed);
        vm.collector.was_exhausted.store(outcome.exhausted, Ordering::Relaxed);
        vm.jit.note_pause(started, outcome.full);
        outcome.exhausted
    }
}

impl Thread {
    /// Collects, and returns whether the live objects exceed the heap's maximum.
    pub fn collect(&self, collection: Collection) -> bool {
        let is_exhausted = self.stop_world(|world| world.collect(collection));
        self.announce_pending_references();
        is_exhausted
    }

    /// A full collection that also finds the dead cycles through `host`.
    pub fn collect_cycles(&self, host: &HostGraph) {
        self.stop_world(|world| world.collect_with(Collection::Full, Some(host)));
        self.announce_pending_references();
    }

    /// Asks the host to let go of what only its own garbage refers to, and returns whether it may have.
    pub fn reclaim_from_host(&self) -> bool {
        // The host's finalisers may call Java.
        let can_run_java = self.vm.is_booted() && !self.info.object.get().is_null() && !self.has_exception();
        if !can_run_java || self.vm.termination().is_some() || self.is_reclaiming.replace(true) {
            return false;
        }
        let has_tried = self.scope(|t| t.vm.config.host.reclaim(t));
        self.is_reclaiming.set(false);
        has_tried
    }

    /// Makes room in the nursery unless another thread just has, as [`Thread::collect`] does.
    pub(crate) fn collect_garbage(&self) -> bool {
        let collector = &self.vm.collector;
        let seen = collector.count.load(Ordering::Relaxed);
        let is_full = self.vm.config.stress.gc && self.random().is_multiple_of(STRESS_FULL_PERIOD);
        let is_exhausted = self.stop_world(|world| {
            if collector.count.load(Ordering::Relaxed) != seen {
                return collector.was_exhausted.load(Ordering::Relaxed);
            }
            world.collect(if is_full { Collection::Full } else { Collection::Young }) && world.collect(Collection::Last)
        });
        self.announce_pending_references();
        is_exhausted
    }

    pub(crate) fn is_under_gc_stress(&self) -> bool {
        self.vm.config.stress.gc && self.vm.is_booted()
    }

    /// Counts one chance to collect under stress, and returns whether to take it.
    pub(crate) fn is_stress_collection_due(&self) -> bool {
        let rest = &self.vm.collector.stress_rest;
        self.is_under_gc_stress()
            && rest.try_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1)).is_err()
    }

    /// Collects for compiled code that has overdrawn the nursery. Such code cannot throw at its
    /// allocations, so if the heap is exhausted the thread interprets up to its next one.
    pub(crate) fn collect_at_poll(&self) {
        let is_due = self.vm.heap.wants_collection() || self.vm.config.stress.gc;
        if is_due && self.collect_garbage() && !self.awaits_allocation.replace(true) {
            self.interpret_only.update(|count| count + 1);
            self.redirect_frames(|_| true);
        }
    }

    /// Ends the wait that `collect_at_poll` began, if there is one.
    pub(crate) fn stop_awaiting_allocation(&self) -> bool {
        let was_waiting = self.awaits_allocation.take();
        self.interpret_only.update(|count| count - u32::from(was_waiting));
        was_waiting
    }

    pub fn last_full_collection(&self) -> Option<Instant> {
        *self.vm.collector.last_full.lock()
    }

    pub fn used_after_collection(&self) -> usize {
        self.vm.collector.last_used.load(Ordering::Relaxed)
    }

    pub fn peak_heap_use(&self) -> usize {
        self.vm.collector.peak_used.load(Ordering::Relaxed).max(self.vm.heap.stats().used)
    }

    pub fn reset_peak_heap_use(&self) {
        self.vm.collector.peak_used.store(0, Ordering::Relaxed);
    }

    pub(crate) fn announce_pending_references(&self) {
        if self.has_pending_references() && self.vm.is_booted() {
            self.wake_dormant_threads();
            self.vm.thread(self.vm.collector.handler.load(Ordering::SeqCst)).inspect(|handler| handler.wake());
        }
    }

    pub fn has_pending_references(&self) -> bool {
        !self.vm.collector.pending.lock().is_empty()
    }

    pub fn await_pending_references(&self) -> JResult<()> {
        self.vm.collector.handler.store(self.id, Ordering::SeqCst);
        while !self.has_pending_references() {
            if self.may_retire() { self.retire() } else { self.park(None) }?;
        }
        Ok(())
    }

    /// Takes the pending references, as a list through their `discovered` fields.
    pub fn take_pending_references(&self) -> Option<Obj<'_>> {
        let mut head = Ref::NULL;
        for reference in std::mem::take(&mut *self.vm.collector.pending.lock()) {
            // SAFETY: these were roots, and there is no safepoint in the loop.
            self.scope(|t| unsafe { t.handle(reference).set("discovered", t.nullable(head)) });
            head = reference;
        }
        // SAFETY: as above.
        unsafe { self.nullable(head) }
    }
}
