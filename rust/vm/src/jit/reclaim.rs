//! Making room in the code cache: growing it, and collecting it.
//!
//! A collection stops the world, so there is one at a time and other allocators wait for it. Code
//! that is on a stack always survives.
//!
//! Optimized code counts nothing, so *aging* finds out which of it is still in use. A collection leaves the code where
//! it is, but points the method's entry at `arch::aged_entry()`. The next call goes through that stub, which puts the
//! real entry back. Whatever still has the stub at the next collection has not been called in between:
//!
//! ```text
//!           a collection            another collection
//! in use  --------------->  aged  --------------------->  freed
//!    ^                       |
//!    +------- a call --------+
//! ```
//!
//! The policy cannot be asked while the world is stopped. So a lack of room takes two pauses: one to list the code that
//! could go, and one to free what the policy chose in between, as far as it still can.
//!
//! `pressure` decides how often a cache at its maximum may be collected.

use std::hash::BuildHasher;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::code::Life;
use super::events::BY_POLICY;
use super::pool::Task;
use super::{Candidate, Code, Happening, Jit, Refusal, Shortage, State, WhenFull};
use crate::arch;
use crate::metadata::MethodRef;
use crate::runtime::{Running, World};

/// Under stress, one batch or compilation in this many collects, and evicts one method in so many.
const STRESS_PERIOD: u32 = 16;

/// What a collection frees by default, besides OSR code and code that is no longer an entry point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Nothing more.
    Partial,
    /// Code that has not been called since it was aged, and profiles that are not in use. The rest of
    /// the code is aged.
    Aging,
    /// Some code and profiles at random. The rest of the code is aged.
    Stress,
    /// All code and all profiles. What is left of the code is aged.
    Full,
}

const AGED: &str = "aged";

impl Depth {
    /// Why such a collection would free good code, if it would.
    fn reason_to_free(self, t: &Running, code: &Code) -> Option<&'static str> {
        match self {
            Depth::Full => Some("flushed"),
            Depth::Stress => t.carrier().random().is_multiple_of(16 * STRESS_PERIOD).then_some("stress"),
            _ if code.osr.is_some() => Some("osr"),
            Depth::Aging if code.is_aged() => Some(AGED),
            _ => None,
        }
    }
}

/// How an attempt to get memory in the cache ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allocation {
    Done,
    /// There may be room after growing or collecting.
    NoRoom,
}

impl Jit {
    /// Repeats `attempt`, for an allocation of `bytes`, for as long as room can be made for it.
    pub(super) fn retry_with_room(
        &self,
        t: &Running,
        task: &Task,
        bytes: usize,
        mut attempt: impl FnMut() -> Result<Allocation, Refusal>,
    ) -> Result<(), Refusal> {
        let mut has_collected_at_maximum = false;
        while attempt()? == Allocation::NoRoom {
            let stats = self.cache.stats();
            // Code and data each have half of the cache.
            if bytes >= stats.max_capacity / 2 {
                return Err(Refusal::LargerThanCache);
            }
            if stats.capacity < stats.max_capacity {
                self.make_room_below_maximum(t, bytes);
                continue;
            }
            let mut state = self.state.lock();
            let when_full = state.options.collection;
            let is_time = task.may_collect || state.is_collection_due();
            if when_full == WhenFull::Off || has_collected_at_maximum || !is_time {
                state.note_no_room(task.method, bytes, task.may_collect);
                return Err(Refusal::CacheFull);
            }
            state.adjust_wait();
            drop(state);
            self.collect_for_room(t, if when_full == WhenFull::Flush { Depth::Full } else { Depth::Aging }, bytes);
            has_collected_at_maximum = true;
        }
        Ok(())
    }

    fn make_room_below_maximum(&self, t: &Running, needed: usize) {
        let mut state = self.state.lock();
        let depth = match state.options.collection {
            // Flushing and growing take turns.
            WhenFull::Flush if !state.pressure.has_collected => Some(Depth::Full),
            WhenFull::Aging => Some(Depth::Partial),
            WhenFull::Flush | WhenFull::Off => None,
        };
        state.pressure.has_collected = depth.is_some();
        drop(state);
        if let Some(depth) = depth {
            self.collect_for_room(t, depth, needed);
        }
        if depth != Some(Depth::Full) {
            self.grow();
        }
    }

    fn grow(&self) {
        if let Some(capacity) = self.cache.grow() {
            let log = &mut self.state.lock().log;
            log.cache_changed(self.cache.stats());
            log.add(None, Happening::Grow { capacity });
        }
    }

    pub(super) fn stress_cache(&self, t: &Running) {
        let is_drawn = t.vm().config.stress.code_cache && t.carrier().random().is_multiple_of(STRESS_PERIOD);
        if is_drawn && self.state.lock().options.collection != WhenFull::Off {
            self.collect_for(t, Depth::Stress, "stress");
        }
    }

    /// Collects what the policy chooses, since an allocation of `needed` bytes has failed.
    fn collect_for_room(&self, t: &Running, depth: Depth, needed: usize) {
        let stats = self.cache.stats();
        let candidates = t.stop_world(|world| self.list_candidates(world, depth));
        let shortage = Shortage { candidates, needed, can_grow: stats.capacity < stats.max_capacity };
        let defaults = shortage.defaults();
        // Growing needs no code to go, so there is nothing to decide unless some would anyway.
        let is_moot = shortage.can_grow && !defaults.contains(&true);
        let answers = if is_moot { defaults.clone() } else { self.policy(t).evict(t, &shortage) };
        let is_by_policy = answers != defaults;

        // The shortage keeps each `Code` alive, so no other takes its place in memory.
        let chosen = shortage.candidates.iter().zip(answers).filter(|&(_, is_chosen)| is_chosen);
        let reasons: FxHashMap<*const Code, _> = chosen
            .map(|(it, _)| (Arc::as_ptr(&it.code), it.default.filter(|_| !is_by_policy).unwrap_or(BY_POLICY)))
            .collect();
        self.collect_where(t, depth, if is_by_policy { BY_POLICY } else { "no-room" }, |code| {
            let is_back_in_use = |reason: &str| reason == AGED && !code.is_aged();
            reasons.get(&std::ptr::from_ref(code)).copied().filter(|reason| !is_back_in_use(reason))
        });
    }

    fn list_candidates(&self, world: &World, depth: Depth) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let collection = self.cache.begin_collection();
        world.running_code().for_each(|code| collection.mark(code.start));
        collection.for_each_unmarked(|code| {
            if code.is_current() {
                let idle_collections = code.idle_collections.load(Relaxed);
                let default = depth.reason_to_free(world.current, code);
                candidates.push(Candidate { code: code.clone(), idle_collections, default });
            }
        });
        candidates
    }

    /// Collects without asking the policy.
    pub(super) fn collect_for(&self, t: &Running, depth: Depth, reason: &'static str) {
        self.collect_where(t, depth, reason, |code| depth.reason_to_free(t, code));
    }

    /// Frees discarded code, and good code for which `reason_to_free` gives one.
    fn collect_where(
        &self,
        t: &Running,
        depth: Depth,
        reason: &'static str,
        reason_to_free: impl Fn(&Code) -> Option<&'static str>,
    ) {
        t.stop_world(|world| {
            let started = Instant::now();
            let before = self.cache.stats();
            let state = &mut *self.state.lock();
            let methods =
                self.sweep(state, world, |code| if code.is_current() { reason_to_free(code) } else { Some("invalid") });
            let profiles = if depth == Depth::Partial { 0 } else { self.age(state, world, depth) };
            state.prune();
            state.pressure.start_epoch();
            let after = self.cache.stats();
            let collected = Happening::Collect {
                reason,
                is_full: depth == Depth::Full,
                methods,
                profiles,
                code_bytes: (before.code_bytes - after.code_bytes) as u32,
                data_bytes: (before.data_bytes - after.data_bytes) as u32,
            };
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
        self.sampler.settle();
        let collection = self.cache.begin_collection();
        world.running_code().for_each(|code| collection.mark(code.start));
        let mut reasons = Vec::new();
        let is_garbage = |code: &Arc<Code>| reason(code).map(|reason| reasons.push(reason)).is_some();
        let tell_debugger = |freed: &[_]| state.debug_info.iter_mut().for_each(|info| info.forget_code(freed));
        // SAFETY: what is on a stack is marked, and the rest is retired before any thread runs again.
        let freed = unsafe { collection.sweep_with_notice(is_garbage, tell_debugger) };
        for (code, reason) in freed.iter().zip(reasons) {
            if state.retire(code) {
                if code.osr.is_none() {
                    code.method.counters.set_hotness(0, 1);
                    state.record(code.method).backoff.has_lost_memory = true;
                }
                let is_osr = code.osr.is_some();
                let evicted = Happening::Evict { reason, address: code.address, size: code.size as u32, is_osr };
                state.log.add(Some(&code.name), evicted);
            }
            code.set_life(Life::Dead);
        }
        let addresses: FxHashSet<usize> = freed.iter().map(|code| code.address).collect();
        state.young_code.retain(|code| !addresses.contains(&code.address));
        freed.len() as u32
    }

    /// Frees profiles, and ages the code that is left. Returns how many profiles it freed.
    fn age(&self, state: &mut State, world: &World, depth: Depth) -> u32 {
        let mut unused = Vec::new();
        let in_use = self.profiled_by_code();
        // The records' order depends on addresses, so a repeatable choice has to go by their names.
        let draw = if depth == Depth::Stress { world.current.carrier().random() } else { 0 };
        for (method, record) in &mut state.records {
            let is_kept = match depth {
                Depth::Aging => record.backoff.has_run(&state.pressure) && record.code.is_none(),
                Depth::Stress => !(FxBuildHasher.hash_one((draw, &record.name)) as u32).is_multiple_of(STRESS_PERIOD),
                _ => false,
            };
            if !is_kept && method.counters.has_profile() && !in_use.contains(method) {
                record.backoff.has_lost_memory |= record.code.is_none();
                unused.push(*method);
            }
            if record.code.is_some() {
                method.set_entry(arch::aged_entry());
            }
            for code in record.code.iter().chain(&record.osr).filter(|code| !code.is_stub) {
                code.idle_collections.fetch_add(1, Relaxed);
            }
        }
        for stub in state.stubs.values() {
            stub.idle_collections.fetch_add(1, Relaxed);
        }
        self.free_profiles(world, &mut unused);
        unused.len() as u32
    }

    /// Frees them from the lowest up. The order decides what the allocator hands out next, and so what fits
    /// later; that of the records would differ from run to run.
    pub(super) fn free_profiles(&self, _world: &World, methods: &mut [MethodRef]) {
        methods.sort_unstable_by_key(|method| method.counters.profile.load(Relaxed));
        for method in methods {
            let words = NonNull::new(method.counters.profile.swap(std::ptr::null_mut(), Relaxed));
            if let Some((words, bytes)) = words.zip(super::compile::profile_bytes(method)) {
                // SAFETY: no thread keeps a profile's address across a safepoint, and the world is stopped.
                unsafe { self.cache.free_data(words.cast(), bytes) };
            }
        }
    }

    /// Gives an aged method its code back, since it has been called.
    pub(super) fn rejuvenate(&self, method: MethodRef) {
        if let Some(code) = &self.state.lock().record(method).code {
            code.idle_collections.store(0, Relaxed);
            method.set_entry(code.address);
        }
    }
}
