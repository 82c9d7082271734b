//! The VM's side of garbage collection: the roots, class unloading, and the hand-over of cleared
//! references to the library.
//!
//! A collection runs on the thread that asks for it, with the world stopped. So whatever here collects is a safepoint.

pub mod allocated;
pub mod cycles;
pub mod reports;

use std::sync::atomic::Ordering;
use std::time::Instant;

use heap::{Collection, Roots};
use layout::Ref;
use rustc_hash::FxHashSet;

use self::cycles::{HostGraph, Trial};
use crate::metadata::{Class, ClassRef, LoaderRef};
use crate::object::{Cause, Obj, Report};
use crate::runtime::{Running, Thread, World, walk};
use crate::sync::Finally;

/// Under stress, one collection in this many is full, and so starts with a check of the heap.
const STRESS_FULL_PERIOD: u32 = 64;

/// Collects, and returns whether the live objects exceed the heap's maximum.
pub fn collect(t: &Running, collection: Collection) -> bool {
    collect_for(t, Cause::Vm, collection)
}

/// The same, for a cause that the management beans name.
pub fn collect_for(t: &Running, cause: Cause, collection: Collection) -> bool {
    let is_exhausted = t.stop_world(|world| collect_stopped(world, cause, collection, None));
    announce_pending_references(t);
    is_exhausted
}

/// A full collection that also finds the dead cycles through `host`.
pub fn collect_cycles(t: &Running, host: &HostGraph) {
    t.stop_world(|world| collect_stopped(world, Cause::Vm, Collection::Full, Some(host)));
    announce_pending_references(t);
}

/// Runs `work` in a stopped world, with every instance of `class` that may be alive. Those must be small objects.
pub fn with_instances_of<'t, R>(t: &'t Running, class: &Class, work: impl FnOnce(&World<'t>, Vec<Obj<'t>>) -> R) -> R {
    let result = t.stop_world(|world| {
        // Eden cannot be searched, so it is emptied.
        collect_stopped(world, Cause::Vm, Collection::Young, None);
        let mut found = Vec::new();
        // SAFETY: the world is stopped, and what the heap holds is current whether it is reachable or not.
        unsafe {
            t.vm().heap.for_each_survivor(|object| {
                if t.class_of(object).is_subtype_of(class) {
                    found.push(t.handle(object));
                }
            });
        }
        work(world, found)
    });
    announce_pending_references(t);
    result
}

/// Asks the host to let go of what only its own garbage refers to, and returns whether it may have.
pub fn reclaim_from_host(t: &Running) -> bool {
    // The host's finalisers may call Java.
    let can_run_java = t.vm().is_booted() && !t.carrier().info.object.get().is_null() && !t.has_exception();
    if !can_run_java || t.vm().termination().is_some() || t.carrier().is_reclaiming.replace(true) {
        return false;
    }
    let has_tried = t.scope(|t| t.vm().config.host.reclaim(t));
    t.carrier().is_reclaiming.set(false);
    has_tried
}

/// Makes room in the nursery, unless another thread just has. Returns whether the heap is exhausted, which it
/// reports only after the hardest kind of collection.
pub(crate) fn collect_garbage(t: &Running) -> bool {
    let collector = &t.vm().collector;
    let seen = collector.count.load(Ordering::Relaxed);
    let is_full = t.vm().config.stress.gc && t.carrier().random().is_multiple_of(STRESS_FULL_PERIOD);
    let is_exhausted = t.stop_world(|world| {
        if collector.count.load(Ordering::Relaxed) != seen {
            return collector.was_exhausted.load(Ordering::Relaxed);
        }
        collect_stopped(world, Cause::Allocation, if is_full { Collection::Full } else { Collection::Young }, None)
            && collect_stopped(world, Cause::Allocation, Collection::Last, None)
    });
    announce_pending_references(t);
    is_exhausted
}

pub(crate) fn is_under_stress(thread: &Thread) -> bool {
    thread.vm().config.stress.gc && thread.vm().is_booted()
}

/// Counts one chance to collect under stress, and returns whether to take it.
pub(crate) fn is_stress_collection_due(thread: &Thread) -> bool {
    let rest = &thread.vm().collector.stress_rest;
    is_under_stress(thread) && rest.try_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1)).is_err()
}

/// Collects for compiled code that has overdrawn the nursery. Such code cannot throw at its
/// allocations, so if the heap is exhausted the thread interprets up to its next one.
pub(crate) fn collect_at_poll(t: &Running) {
    let is_due = t.vm().heap.wants_collection() || t.vm().config.stress.gc;
    if is_due && collect_garbage(t) && !t.carrier().awaits_allocation.replace(true) {
        t.carrier().steering.interpret_only.update(|count| count + 1);
        walk::redirect_frames(t.thread(), |_| true);
    }
}

/// Ends the wait that [`collect_at_poll`] began, and returns whether there was one.
pub(crate) fn stop_awaiting_allocation(t: &Running) -> bool {
    let was_waiting = t.carrier().awaits_allocation.take();
    t.carrier().steering.interpret_only.update(|count| count - u32::from(was_waiting));
    was_waiting
}

pub fn last_full_collection(t: &Running) -> Option<Instant> {
    *t.vm().collector.last_full.lock()
}

pub fn used_after_collection(t: &Running) -> usize {
    t.vm().collector.last_used.load(Ordering::Relaxed)
}

pub fn peak_heap_use(t: &Running) -> usize {
    t.vm().collector.peak_used.load(Ordering::Relaxed).max(t.vm().heap.stats().used)
}

pub fn reset_peak_heap_use(t: &Running) {
    t.vm().collector.peak_used.store(0, Ordering::Relaxed);
}

pub(crate) fn announce_pending_references(t: &Running) {
    if has_pending_references(t) && t.vm().is_booted() {
        (t.vm().upcalls.wake_reference_threads)(t);
        t.vm().thread(t.vm().collector.handler.load(Ordering::SeqCst)).inspect(|handler| handler.wake());
    }
}

pub fn has_pending_references(t: &Running) -> bool {
    !t.vm().collector.pending.lock().is_empty()
}

/// Takes the pending references, as a list through their `discovered` fields.
pub fn take_pending_references(t: &Running) -> Option<Obj<'_>> {
    let mut head = Ref::NULL;
    for reference in std::mem::take(&mut *t.vm().collector.pending.lock()) {
        // SAFETY: these were roots, and there is no safepoint in the loop.
        t.scope(|t| unsafe { t.handle(reference).set("discovered", t.nullable(head)) });
        head = reference;
    }
    // SAFETY: as above.
    unsafe { t.nullable(head) }
}

/// Returns whether the live objects exceed the heap's maximum.
fn collect_stopped(world: &World, cause: Cause, collection: Collection, host: Option<&HostGraph>) -> bool {
    let vm = world.current.vm();
    let started = Instant::now();
    let is_collecting = &world.current.carrier().is_collecting;
    is_collecting.store(true, Ordering::Relaxed);
    let _done = Finally(|| is_collecting.store(false, Ordering::Relaxed));
    for thread in &world.threads {
        allocated::give_up_buffer(thread);
    }
    let asks_for_full = !matches!(collection, Collection::Young);
    vm.monitors.deflate(asks_for_full);
    let mut roots =
        AllRoots { world, dead_classes: FxHashSet::default(), dead_loaders: FxHashSet::default(), trial: None };
    if vm.config.stress.verify && asks_for_full {
        // SAFETY: the world is stopped, and these are all its roots.
        unsafe { vm.heap.verify(&mut roots) }.expect("the heap is consistent");
    }
    roots.trial = host.map(|graph| Trial::begin(vm, graph));
    let before = vm.heap.stats();
    vm.collector.peak_used.fetch_max(before.used, Ordering::Relaxed);
    // SAFETY: as above, and no thread has a buffer.
    let outcome = unsafe { vm.heap.collect(collection, &mut roots) };
    let after = vm.heap.stats();
    vm.collector.last_used.store(after.used, Ordering::Relaxed);
    vm.interned.after_collection(&vm.heap, outcome.full);
    if outcome.full {
        *vm.collector.last_full.lock() = Some(started);
        let classes = &roots.dead_classes;
        vm.tiering.after_full_collection(world, classes);
        if !classes.is_empty() {
            vm.config.host.classes_unloading(&|class| classes.contains(&class));
        }
        vm.classes.unload(classes, &roots.dead_loaders);
    }
    if vm.config.stress.gc {
        let frames: usize = world.threads.iter().map(|thread| world.activations(thread).len()).sum();
        let bytes = if outcome.full { vm.heap.stats().used } else { 0 };
        vm.collector.stress_rest.store(frames / 32 + (bytes >> 16), Ordering::Relaxed);
    }
    vm.collector.pending.lock().extend(outcome.pending);
    vm.collector.count.fetch_add(1, Ordering::Relaxed);
    vm.collector.was_exhausted.store(outcome.exhausted, Ordering::Relaxed);
    vm.tiering.note_pause(started, outcome.full);
    let ended = Instant::now();
    reports::add(vm, Report { cause, is_full: outcome.full, workers: outcome.workers, started, ended, before, after });
    outcome.exhausted
}

struct AllRoots<'w> {
    world: &'w World<'w>,
    /// What a full collection has found that it can unload.
    dead_classes: FxHashSet<ClassRef>,
    dead_loaders: FxHashSet<LoaderRef>,
    trial: Option<Trial<'w>>,
}

impl Roots for AllRoots<'_> {
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        let vm = self.world.current.vm();
        for thread in &self.world.threads {
            // SAFETY: the world is stopped.
            unsafe { thread.visit_roots(visit) };
            walk::visit_frames(thread, full, visit);
        }
        vm.globals.visit(visit);
        vm.c.globals.visit(&mut |object| {
            visit(object);
            true
        });
        vm.monitors.visit(visit);
        vm.collector.pending.lock().iter_mut().for_each(&mut *visit);
        vm.tiering.visit_strong(full, visit);
        if full {
            vm.classes.visit_roots(visit);
        }
    }

    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let vm = self.world.current.vm();
        vm.interned.visit(full, visit);
        vm.globals.visit_watched(visit);
        vm.c.weak_globals.visit(visit);
        vm.tiering.visit_weak(&vm.heap, full, visit);
    }

    fn after_marking(&mut self, is_live: &dyn Fn(Ref) -> bool) {
        (self.dead_classes, self.dead_loaders) = self.world.current.vm().classes.find_dead(is_live);
    }

    fn dependent(&mut self, is_live: &dyn Fn(Ref) -> bool, keep: &mut dyn FnMut(Ref)) {
        if let Some(trial) = &mut self.trial {
            trial.follow(is_live, keep);
        }
    }

    fn revived(&mut self, keep: &mut dyn FnMut(Ref)) {
        if let Some(trial) = self.trial.take() {
            trial.end(self.world.current.vm(), keep);
        }
    }
}
