//! When the methods of a saved profile are compiled.
//!
//! Code that is compiled before a class is initialised keeps a check for that, and cannot fold the class's
//! constants. So a method waits for its own class; and if building its graph meets more such classes on
//! paths that the saved run took, that attempt ends there and the method waits for those too. One that
//! turns hot meanwhile is compiled as any other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use crate::jit::Jit;
use crate::jit::pool::Cause;
use crate::metadata::{ClassRef, MethodRef};
use crate::runtime::Running;

impl Jit {
    /// Returns false if the method is not to be precompiled.
    pub(super) fn schedule(&self, t: &Running, method: MethodRef, may_hold: bool) -> bool {
        let mut state = self.state.lock();
        let record = state.record(method);
        record.is_listed = true;
        if record.is_served(None, Cause::Precompile) || record.restriction().is_some() {
            return false;
        }
        if let Some(held) = state.saved.held.as_mut().filter(|_| may_hold) {
            held.push(method);
            return true;
        }
        drop(state);
        self.wait_for_classes(method, vec![method.holder]) || self.precompile(t, method)
    }

    /// What was held back never turned hot in the saved run. If the rest comes from an image, compiling it would be most of
    /// this run's work.
    pub fn main_begins(&self, t: &Running) {
        if !self.saved.has_inherited_code.load(Relaxed) {
            self.release_precompiles(t);
        }
    }

    pub(super) fn release_precompiles(&self, t: &Running) {
        let held = self.state.lock().saved.held.take();
        for method in held.into_iter().flatten() {
            self.schedule(t, method, false);
        }
    }

    /// Has the method precompiled once all these classes are initialised. Returns false, and does
    /// nothing, if they are already.
    pub(in crate::jit) fn wait_for_classes(&self, method: MethodRef, mut classes: Vec<ClassRef>) -> bool {
        let mut state = self.state.lock();
        // With the fence in `precompile_waiting_for`, either that sees the switch or this sees the class's state.
        self.saved.has_waited.store(true, SeqCst);
        fence(SeqCst);
        classes.retain(|class| !class.is_initialized());
        classes.pop().map(|class| state.saved.waiting.entry(class).or_default().push((method, classes))).is_some()
    }

    /// `class` has been initialised. This may be a safepoint.
    pub(in crate::jit) fn precompile_waiting_for(&self, t: &Running, class: ClassRef) {
        fence(SeqCst);
        if !self.saved.has_waited.load(SeqCst) {
            return;
        }
        let waiting = self.state.lock().saved.waiting.remove(&class);
        for (method, others) in waiting.into_iter().flatten() {
            if !self.wait_for_classes(method, others) {
                self.precompile(t, method);
            }
        }
    }
}
