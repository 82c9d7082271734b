//! The driver's side of the seam through which the runtime reaches it. The seam says what each call means.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytecode::Pc;
use heap::Heap;
use layout::Ref;
use layout::site::Reason;
use rustc_hash::FxHashSet;

use super::Jit;
use crate::metadata::{ClassRef, Classes, MethodRef};
use crate::runtime::{CodeView, Deoptimization, Origin, Running, Tiering, World};

impl Tiering for Jit {
    fn inline_cache_size(&self) -> usize {
        self.inline_cache_size
    }

    fn thread_started(&self, t: &Running) {
        self.sampler.add_thread(t.thread());
        self.has_threads.fetch_or(t.thread().life.origin.get() == Some(&Origin::Program), Relaxed);
        if t.vm().is_booted() {
            self.state.lock().set_weights(t.thread());
        }
    }

    fn on_entry(&self, t: &Running, method: MethodRef) {
        self.test_thresholds(t, method, None);
    }

    fn on_back_edge(&self, t: &Running, method: MethodRef, header: Pc) -> Option<usize> {
        if !self.test_thresholds(t, method, Some(header)) {
            return None;
        }
        let state = self.state.lock();
        let code = state.records.get(&method)?.code_for(Some(header))?;
        code.idle_collections.store(0, Relaxed);
        Some(code.address)
    }

    fn on_baseline_batch(&self, t: &Running, method: MethodRef, header: Option<Pc>) -> bool {
        if self.count_lean_code(t, method, header) {
            return false;
        }
        let may_have_osr = self.test_thresholds(t, method, header);
        let has_osr = may_have_osr && self.state.lock().record(method).code_for(header).is_some();
        if has_osr {
            // The interpreter looks for the code at its first back edge.
            method.counters.set_hotness(method.hotness(), 1);
        }
        has_osr
    }

    fn on_osr_entry(&self) {
        self.osr_entries.fetch_add(1, Relaxed);
    }

    fn on_aged_call(&self, method: MethodRef) {
        self.rejuvenate(method.current());
    }

    fn note_trap(&self, method: MethodRef, pc: Pc, reason: Reason) {
        self.state.lock().record(method).trap(pc, reason);
    }

    fn on_deoptimization(&self, classes: &Classes, event: Deoptimization) {
        self.judge_deoptimization(classes, event);
    }

    fn class_added(&self, t: &Running, class: ClassRef) {
        self.describe_class(t, class);
        self.index_class(class);
        self.abandon_broken_by(t, class);
    }

    fn class_initialized(&self, t: &Running, class: ClassRef) {
        self.precompile_waiting_for(t, class);
    }

    fn code_at(&self, address: usize) -> Option<CodeView<'_>> {
        self.view_at(address)
    }

    fn visit_strong(&self, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        self.visit_strong_roots(full, visit);
    }

    fn visit_weak(&self, heap: &Heap, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        self.visit_weak_roots(heap, full, visit);
    }

    fn after_full_collection(&self, world: &World, dead: &FxHashSet<ClassRef>) {
        self.sampler.settle();
        self.forget_unloaded(world, dead);
    }

    fn note_pause(&self, started: Instant, is_full: bool) {
        self.state.lock().log.add_pause(started, is_full);
    }
}
