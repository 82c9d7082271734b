//! Making room in the code cache: growing it, and the policies for collecting it.
//!
//! A collection stops the world, so there is one at a time and other allocators wait for it. Code
//! that is on a stack always survives.

use std::hash::BuildHasher;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::code::Life;
use super::pool::Task;
use super::{Code, Happening, Jit, Policy, Refusal, State};
use crate::{MethodRef, Thread, World, arch};

/// Under stress, one batch or compilation in this many collects, and evicts one method in so many.
const STRESS_PERIOD: u32 = 16;

/// What a collection frees, besides OSR code and code that is no longer an entry point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Partial,
    /// Code that has not been called since it was aged, and profiles that are not in use. The rest of
    /// the code is aged.
    Aging,
    /// Some code and profiles at random. The rest of the code is aged.
    Stress,
    /// All code and all profiles.
    Full,
}

impl Jit {
    /// Repeats `attempt`, for an allocation of `bytes`, for as long as room can be made for it.
    pub(super) fn retry_with_room(
        &self,
        t: &Thread,
        task: &Task,
        bytes: usize,
        mut attempt: impl FnMut() -> Result<bool, Refusal>,
    ) -> Result<(), Refusal> {
        let mut has_collected = false;
        while !attempt()? {
            let (stats, mut state) = (self.cache.stats(), self.state.lock());
            if bytes >= stats.max_capacity / 2 {
                return Err(Refusal::LargerThanCache);
            }
            let policy = state.options.collection;
            if stats.capacity < stats.max_capacity {
                let collects = match policy {
                    Policy::Flush => !state.pressure.has_collected,
                    Policy::Aging => true,
                    Policy::Off => false,
                };
                state.pressure.has_collected = collects;
                drop(state);
                if collects {
                    self.collect_for(t, if policy == Policy::Flush { Depth::Full } else { Depth::Partial }, "no-room");
                }
                if let Some(capacity) = (policy != Policy::Flush || !collects).then(|| self.cache.grow()).flatten() {
                    let log = &mut self.state.lock().log;
                    log.cache_changed(self.cache.stats());
                    log.add(None, Happening::Grow { capacity });
                }
            } else if policy != Policy::Off && !has_collected && (task.may_collect || state.is_collection_due()) {
                state.adjust_wait();
                drop(state);
                self.collect_for(t, if policy == Policy::Flush { Depth::Full } else { Depth::Aging }, "no-room");
                has_collected = true;
            } else {
                state.note_no_room(task.method, bytes, task.may_collect);
                return Err(Refusal::CacheFull);
            }
        }
        Ok(())
    }

    pub(super) fn stress_cache(&self, t: &Thread) {
        if t.vm.config.stress.code_cache
            && t.random().is_multiple_of(STRESS_PERIOD)
            && self.state.lock().options.collection != Policy::Off
        {
            self.collect_for(t, Depth::Stress, "stress");
        }
    }

    pub(super) fn collect_for(&self, t: &Thread, depth: Depth, reason: &'static str) {
        t.stop_world(|world| {
            let started = Instant::now();
            let (before, state) = (self.cache.stats(), &mut *self.state.lock());
            let methods = self.sweep(state, world, |code| match depth {
                _ if !code.is_current() => Some("invalid"),
                Depth::Full => Some("flushed"),
                Depth::Stress => t.random().is_multiple_of(16 * STRESS_PERIOD).then_some("stress"),
                _ if code.osr.is_some() => Some("osr"),
                Depth::Aging if code.method.entry() == arch::aged_entry() => Some("aged"),
                _ => None,
            });
            let profiles = if depth == Depth::Partial { 0 } else { self.age(state, world, depth) };
            state.prune();
            state.pressure.start_epoch();
            let after = self.cache.stats();
            let [code_bytes, data_bytes] = [before.code_bytes - after.code_bytes, before.data_bytes - after.data_bytes];
            let (is_full, code_bytes, data_bytes) = (depth == Depth::Full, code_bytes as u32, data_bytes as u32);
            let collected = Happening::Collect { reason, is_full, methods, profiles, code_bytes, data_bytes };
            state.log.cache_changed(after);
            state.log.add_timed(None, collected, started.elapsed());
        });
    }

    /// Frees the code that is on no stack and for which `reason` gives one. Returns how much.
    pub(super) fn sweep(
        &self,
        state: &mut State,
        world: &World,
        mut reason: impl FnMut(&Code) -> Option<&'static str>,
    ) -> u32 {
        let collection = self.cache.begin_collection();
        world.running_code().for_each(|code| collection.mark(code.start));
        let mut reasons = Vec::new();
        // SAFETY: what is on a stack is marked, and the rest is retired before any thread runs again.
        let freed = unsafe { collection.sweep(|code| reason(code).map(|reason| reasons.push(reason)).is_some()) };
        for (code, reason) in freed.iter().zip(reasons) {
            if state.retire(code) {
                if code.osr.is_none() {
                    code.method.set_hotness(0, 1);
                    state.record(code.method).backoff.has_lost_memory = true;
                }
                let evicted = Happening::Evict { reason, size: code.size as u32, is_osr: code.osr.is_some() };
                state.log.add(Some(&code.name), evicted);
            }
            code.set_life(Life::Dead);
        }
        let addresses: FxHashSet<usize> = freed.iter().map(|code| code.address).collect();
        state.young_code.retain(|code| !addresses.contains(&code.address));
        freed.len() as u32
    }

    /// Frees profiles and, unless the collection is full, ages the code that is left. Returns how
    /// many profiles it freed.
    fn age(&self, state: &mut State, world: &World, depth: Depth) -> u32 {
        let mut unused = Vec::new();
        // The records' order depends on addresses, so a repeatable choice has to go by their names.
        let draw = if depth == Depth::Stress { world.current.random() } else { 0 };
        for (method, record) in &mut state.records {
            let is_kept = match depth {
                Depth::Aging => record.backoff.has_run(&state.pressure) && record.code.is_none(),
                Depth::Stress => !(FxBuildHasher.hash_one((draw, &record.name)) as u32).is_multiple_of(STRESS_PERIOD),
                _ => false,
            };
            if !is_kept && !method.profile.load(Relaxed).is_null() {
                record.backoff.has_lost_memory |= record.code.is_none();
                unused.push(*method);
            }
            if depth != Depth::Full && record.code.is_some() {
                method.info.entry.store(arch::aged_entry(), Release);
            }
        }
        self.free_profiles(world, &mut unused);
        unused.len() as u32
    }

    /// Frees them from the lowest up. The order decides what the allocator hands out next, and so what fits
    /// later; that of the records would differ from run to run.
    pub(super) fn free_profiles(&self, _world: &World, methods: &mut [MethodRef]) {
        methods.sort_unstable_by_key(|method| method.profile.load(Relaxed));
        for method in methods {
            let words = NonNull::new(method.profile.swap(std::ptr::null_mut(), Relaxed));
            if let Some((words, bytes)) = words.zip(method.profile_bytes()) {
                // SAFETY: no thread keeps a profile's address across a safepoint, and the world is stopped.
                unsafe { self.cache.free_data(words.cast(), bytes) };
            }
        }
    }

    /// A call came through `arch::aged_entry()`. No safepoint.
    pub(crate) fn on_aged_call(&self, method: MethodRef) {
        if let Some(code) = &self.state.lock().record(method).code {
            method.info.entry.store(code.address, Release);
        }
    }
}
