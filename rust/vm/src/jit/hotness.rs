//! Hotness, and what its thresholds set off.
//!
//! The interpreter only counts down. A method's hotness is the value at which the countdown is to
//! end, less what is left of it. Each time that it ends, once in a batch of samples, the thresholds
//! are tested against the method's state; so whatever was dropped or freed is asked for again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU16};

use bytecode::Pc;

use super::pool::{Cause, Job};
use super::{Jit, Options, State};
use crate::{Method, MethodRef, Thread};

/// How many back edges may go by in search of a loop that has OSR code, before another is compiled.
const OSR_PROBES: u8 = 64;
/// A call that takes this many samples is worth entering by OSR.
pub(super) const LONG_CALL: u32 = 1000;
/// A compilation on the requesting thread is put off with less stack than this left.
const COMPILER_STACK: usize = 64 << 10;
/// At this many times the compile threshold, a method has waited too long for the compiler threads.
const OVERDUE: u16 = 4;

/// The driver's part of each method.
#[derive(Default)]
pub(crate) struct MethodState {
    /// The hotness when the countdown is at 0.
    target: AtomicI32,
    /// The hotness when start-up ended.
    pub(super) at_startup: AtomicU16,
}

impl Method {
    pub fn hotness(&self) -> u16 {
        let samples = self.jit.target.load(Relaxed).saturating_sub(self.countdown.load(Relaxed));
        samples.clamp(0, u16::MAX.into()) as u16
    }

    /// Whether its hotness comes from few calls. No safepoint.
    pub(super) fn has_long_loops(&self) -> bool {
        let entries = self.profile_view().map_or(0, |profile| profile.entries());
        u32::from(self.hotness()) >= entries.saturating_mul(LONG_CALL)
    }

    /// Sets the hotness, and has the thresholds tested after `samples` more.
    pub(super) fn set_hotness(&self, hotness: u16, samples: u16) {
        self.jit.target.store(i32::from(hotness) + i32::from(samples) - 1, Relaxed);
        self.countdown.store(i32::from(samples) - 1, Relaxed);
    }

    /// Sets the hotness, and has the thresholds tested at the end of its batch.
    pub(super) fn start_batch(&self, hotness: u16, options: &Options) {
        let begun = if hotness == u16::MAX { 0 } else { hotness % options.sample_batch };
        self.set_hotness(hotness, options.sample_batch - begun);
    }
}

impl Jit {
    /// A thread is about to run Java; for the first thread, boot has ended. Sets its weights.
    pub(crate) fn thread_started(&self, t: &Thread) {
        if t.vm.is_booted() {
            self.state.lock().set_weights(t);
        }
    }

    /// The countdown ran out at an entry. This may be a safepoint. If the method has code
    /// afterwards, this very call runs it.
    pub(crate) fn on_entry(&self, t: &Thread, method: MethodRef) {
        self.test_thresholds(t, method, None);
    }

    /// The countdown ran out on a back edge to `header`. This may be a safepoint. Returns OSR code to enter.
    pub(crate) fn on_back_edge(&self, t: &Thread, method: MethodRef, header: Pc) -> Option<usize> {
        if !self.test_thresholds(t, method, Some(header)) {
            return None;
        }
        self.state.lock().records.get(&method)?.code_for(Some(header)).map(|code| code.address)
    }

    /// The interpreter is entering the code that `on_back_edge` returned. No safepoint.
    pub(crate) fn on_osr_entry(&self, _code: usize) {
        self.osr_entries.fetch_add(1, Relaxed);
    }

    /// Returns whether the method may have OSR code for `header`.
    fn test_thresholds(&self, t: &Thread, method: MethodRef, header: Option<Pc>) -> bool {
        self.watch_startup(t, Some(method));
        let hotness = method.hotness();
        let mut state = self.state.lock();
        let options = state.options.clone();
        method.start_batch(hotness, &options);
        let is_warm = options.profiling && hotness >= options.warmup_threshold;
        let is_hot = options.enabled && hotness >= options.compile_threshold;
        if !is_warm && !is_hot {
            return false;
        }

        let record = state.record(method);
        let has_osr = header.is_some() && record.code_for(header).is_some();
        if header.is_some() && !has_osr && !record.osr.is_empty() && record.probes < OSR_PROBES {
            record.probes += 1;
            method.set_hotness(hotness, 1);
            return false;
        }
        record.probes = 0;
        let is_interpreted = header.is_some() || record.code.is_none();
        let wants_profile = is_warm
            && is_interpreted
            && !record.is_excluded
            && !record.relies_on_saved()
            && method.profile.load(Relaxed).is_null();
        let is_wanted =
            |entry: Option<Pc>| is_hot && record.code_for(entry).is_none() && !record.given_up.contains(&entry);
        // An initialiser is called once, so only its loops can gain.
        let mut wants_code = is_wanted(None) && &*method.name != "<clinit>";
        let mut wants_osr = header.is_some() && hotness >= options.osr_threshold && is_wanted(header);
        // Short loops end soon, and their next run is in the method's own code.
        let has_long_loops =
            || record.saved_long_loops.filter(|_| record.relies_on_saved()).unwrap_or_else(|| method.has_long_loops());
        wants_osr &= !wants_code || options.is_synchronous() || has_long_loops();
        let tier = record.next_tier(&options);
        // Interpreting it on teaches the compiler nothing that the saved run did not.
        let is_overdue =
            record.saved_long_loops.is_some() && hotness >= options.compile_threshold.saturating_mul(OVERDUE);
        if let Some(refusal) = record.restriction().filter(|_| wants_code || wants_osr) {
            state.refuse(method, refusal);
            (wants_code, wants_osr) = (false, false);
        }

        let admission = state.admit(method, wants_profile || wants_code || wants_osr);
        let lacks_room = wants_profile && admission.is_some() && !self.allocate_profile(&mut state, method);
        let helps = is_overdue
            && (wants_code || wants_osr)
            && !state.pressure.is_full
            && !state.priority_threads.contains(&t.id);
        drop(state);
        let has_stack = crate::arch::stack_pointer() > t.stack_limit.get() + COMPILER_STACK;
        if let Some(may_collect) = admission.filter(|_| has_stack || !options.is_synchronous()) {
            let compile = |osr| Job::Compile { tier, osr, cause: Cause::Hot };
            for (is_wanted, job) in
                [(lacks_room, Job::Profile), (wants_code, compile(None)), (wants_osr, compile(header))]
            {
                if is_wanted {
                    self.submit(t, &options, method, job, may_collect);
                }
            }
        }
        if helps && !options.is_synchronous() {
            self.help(t);
        }
        self.stress_cache(t);
        has_osr || wants_osr
    }
}

impl State {
    /// `t` is the calling thread, or the world is stopped.
    pub(super) fn set_weights(&self, t: &Thread) {
        let weight = if self.priority_threads.contains(&t.id) { self.options.priority_thread_weight } else { 1 };
        t.weight.set(weight.into());
        t.transition_weight.set(self.options.invoke_transition_weight.into());
    }
}
