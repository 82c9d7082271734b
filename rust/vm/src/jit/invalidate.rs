//! How code stops being a method's own: a failed speculation, a new class, an unloaded one, a call site's new
//! target, a method's new body, or a request.
//!
//! After a failed speculation the code is still right, so its other frames run on. In the other cases
//! it may be wrong, and they continue in the interpreter.

use std::sync::Arc;

use bytecode::{Op, Pc};
use layout::site::Reason;
use rustc_hash::FxHashSet;

use super::code::Life;
use super::{Code, Happening, Invalidation, Jit, Refusal, State, WhenFull, env, hierarchy};
use crate::metadata::{ClassRef, Classes, MethodRef};
use crate::runtime::{Deoptimization, Running, World};

/// A method is left to the interpreter after traps have ended this many of its compilations. Each
/// teaches the compiler something, so only a fault in the compiler gets this far.
const MOST_DISCARDS: u32 = 400;

impl Jit {
    /// Records a deoptimization, and invalidates the code if it was at fault.
    pub(super) fn judge_deoptimization(&self, classes: &Classes, event: Deoptimization) {
        let Deoptimization { reason, method, pc, .. } = event;
        let code = self.cache.lookup(event.code).expect("the code is not freed before the next safepoint");
        let is_blameless = matches!(reason, Reason::Invalidated | Reason::Promoted);
        // Compiling again would gain nothing if the code was not at fault, or would stop at the same operation.
        let stays_valid = is_blameless || (reason == Reason::Unresolved && !is_resolved(classes, method, pc));
        let mut state = self.state.lock();
        let record = state.record(method);
        let site = record.name.clone();
        if !is_blameless {
            let trap = record.trap(pc, reason);
            trap.count = trap.count.saturating_add(1);
            trap.is_recompiled = false;
            trap.root = Some(code.name.clone());
        }
        state.log.add(Some(&code.name), Happening::Deoptimize { reason, site, offset: method.source_offset(pc) });
        if stays_valid || !code.is_current() {
            return;
        }
        state.invalidate(&code, Invalidation::Trap(reason));
        let root = state.record(code.method);
        root.failures += u32::from(reason != Reason::Unresolved);
        root.discards += 1;
        if root.discards >= MOST_DISCARDS {
            root.given_up.push(code.osr);
            state.refuse(code.method, Refusal::Unstable);
        }
    }

    /// Gives up the code whose assumptions a new class breaks. This may be a safepoint.
    pub(super) fn abandon_broken_by(&self, t: &Running, class: ClassRef) {
        if class.is_abstract() || self.state.lock().broken_by(class).is_empty() {
            return;
        }
        // Code stays listed until its frames have been dealt with, so a second such class waits too.
        t.stop_world(|world| {
            let broken = self.state.lock().broken_by(class);
            self.abandon(world, broken, &Invalidation::ClassLoaded(class.java_name().into()));
        });
    }

    /// Gives up the code that runs any of these bodies, which are about to become obsolete.
    pub(crate) fn abandon_bodies(&self, world: &World, bodies: &[MethodRef]) {
        let ids = FxHashSet::from_iter(bodies.iter().map(|body| body.id()));
        if !ids.is_empty() {
            self.abandon_where(world, &Invalidation::Redefined, |code| code.embedded.iter().any(|id| ids.contains(id)));
        }
    }

    /// Invalidates the chosen code, and has its frames continue in the interpreter.
    pub(super) fn abandon_where(&self, world: &World, why: &Invalidation, mut is_chosen: impl FnMut(&Code) -> bool) {
        let mut all = self.all_code();
        all.retain(|code| code.life() != Life::Dead && is_chosen(code));
        self.abandon(world, all, why);
    }

    pub(super) fn abandon(&self, world: &World, codes: Vec<Arc<Code>>, why: &Invalidation) {
        let mut state = self.state.lock();
        for code in &codes {
            state.invalidate(code, why.clone());
            code.set_life(Life::Dead);
        }
        drop(state);
        let starts: FxHashSet<usize> = codes.iter().map(|code| code.address).collect();
        world.deoptimize_frames(|code| starts.contains(&code.start));
    }

    /// `dead` will be freed on return: nothing may name those classes or their methods afterwards.
    pub(super) fn forget_unloaded(&self, world: &World, dead: &FxHashSet<ClassRef>) {
        let state = &mut *self.state.lock();
        let orphans = std::mem::take(&mut state.orphans);
        // None of them is on a stack, which would have kept its roots.
        for code in &orphans {
            state.invalidate(code, Invalidation::Unloaded);
            code.set_life(Life::Dead);
        }
        if !orphans.is_empty() {
            if state.options.collection != WhenFull::Off {
                self.sweep(state, world, |code| (!code.is_current()).then_some("invalid"));
            }
            state.prune();
            state.pressure.start_epoch();
        }
        if dead.is_empty() {
            return;
        }
        state.debug_info.iter_mut().for_each(|info| info.forget_classes(dead));
        state.image.iter_mut().for_each(|image| image.forget_classes(dead));
        let dead_ids: FxHashSet<_> = dead.iter().map(|class| class.id()).collect();
        let before = self.cache.stats().data_bytes;
        let unloaded = state.records.extract_if(|method, _| dead.contains(&method.holder));
        self.free_profiles(world, &mut Vec::from_iter(unloaded.map(|(method, _)| method)));
        for method in state.records.keys() {
            if let Some(profile) = method.profile() {
                profile.forget(&|class| dead_ids.contains(&class));
            }
        }
        if self.cache.stats().data_bytes < before {
            state.pressure.start_epoch();
        }
    }
}

impl State {
    pub(super) fn invalidate(&mut self, code: &Code, why: Invalidation) {
        if !self.retire(code) {
            return;
        }
        let has_guessed_wrong =
            matches!(why, Invalidation::Trap(_) | Invalidation::ClassLoaded(_) | Invalidation::Retargeted);
        if let Some((image, ticket)) = self.image.as_mut().zip(code.ticket).filter(|_| has_guessed_wrong) {
            image.remove(ticket);
            // The method's lean code is likely to have made the same guess.
            if !matches!(why, Invalidation::Trap(Reason::Unresolved)) {
                image.remove_lean(ticket);
            }
        }
        if !matches!(why, Invalidation::Replaced) {
            code.method.counters.start_batch(self.options.warmup_threshold, self.options.sample_batch);
        }
        self.log.add(Some(&code.name), Happening::Invalidate { why, is_osr: code.osr.is_some() });
    }

    /// Forgets what dead code assumed.
    pub(super) fn prune(&mut self) {
        self.watches.prune();
        self.dependents.retain(|_, dependents| {
            dependents.retain(|code| code.life() != Life::Dead);
            !dependents.is_empty()
        });
    }

    fn broken_by(&self, class: ClassRef) -> Vec<Arc<Code>> {
        let mut broken = Vec::new();
        for parent in class.lineage().chain(class.all_interfaces.iter().copied()) {
            let is_broken = |code: &&Arc<Code>| {
                code.life() != Life::Dead
                    && code.assumptions.iter().any(|assumption| hierarchy::is_broken_by(assumption, class, parent))
            };
            broken.extend(self.dependents.get(&parent.id()).into_iter().flatten().filter(is_broken).cloned());
        }
        broken
    }
}

/// Whether the compiler would now find the operation resolved.
fn is_resolved(classes: &Classes, method: MethodRef, pc: Pc) -> bool {
    let Some(translation) = method.translation.get() else { return true };
    match translation.body.code.ops[pc as usize] {
        Op::New { class, .. }
        | Op::NewArray { class, .. }
        | Op::NewMultiArray { class, .. }
        | Op::CheckCast { class, .. }
        | Op::InstanceOf { class, .. } => translation.peek_class(classes, class).is_some(),
        Op::GetField { .. } | Op::PutField { .. } | Op::GetStatic { .. } | Op::PutStatic { .. } => {
            translation.peek_field(classes, pc).is_some()
        }
        Op::Invoke { .. } | Op::InvokeDynamic { .. } => translation.peek_call(classes, pc).is_some(),
        Op::LoadConstant { constant, .. } => env::peek_constant(classes, method, constant).is_some(),
        _ => true,
    }
}
