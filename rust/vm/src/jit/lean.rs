//! Lean code: what a hot method gets first while many others wait for the compiler.
//!
//! Inlining makes a compilation some six times as dear, and a large program turns thousands of methods hot in its first
//! seconds. Most of them gain far more by leaving the interpreter than by inlining. So with a backlog, the compiler
//! speculates on the profile as always, but inlines next to nothing:
//!
//! ```text
//!                    hot, and a backlog             still counting, at twice the threshold
//! interpreter  ------------------------>  lean  ------------------------------------------->  full
//!              ----------------------------------------------------------------------------->
//!                    hot, and no backlog
//! ```
//!
//! Lean code counts its calls and loops, and adds nothing to the profile. Those that go on running are *promoted*, the
//! busiest first and in turn with the methods that are still interpreted. The others are inlined by their callers, or
//! never matter.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::{Op, Pc};
use compiler::request::Tier;

use super::hotness::is_starving_the_compiler;
use super::pool::{Cause, Job};
use super::pressure::Admission;
use super::record::Record;
use super::{Code, Invalidation, Jit};
use crate::metadata::MethodRef;
use crate::runtime::Running;

/// At this many times the compile threshold, lean code is promoted.
const PROMOTION: u32 = 2;
/// At this many, it has waited too long for compiler threads that get no core.
const OVERDUE: u32 = 32;
/// A batch of samples costs compiled code more of its time than it does the interpreter, so its batches are longer.
const BATCHES: u16 = 8;

impl Jit {
    /// Whether a compilation that is about to begin should be lean.
    pub(super) fn should_be_lean(&self, method: MethodRef, tier: Tier, cause: Cause) -> bool {
        let is_call = |op: &Op| matches!(op, Op::Invoke { .. } | Op::InvokeDynamic { .. });
        let has_calls = || method.code().is_some_and(|code| code.ops.iter().any(is_call));
        if cause != Cause::Hot || tier != Tier::Optimized || !has_calls() {
            return false;
        }
        let backlog = self.pool.backlog();
        let state = self.state.lock();
        let options = &state.options;
        // The methods that came from an image have no profile until the saved one is in, so it is too soon to inline them.
        let is_in_a_hurry = backlog >= options.lean_backlog || self.saved.is_profile_pending.load(Relaxed);
        let is_allowed = options.lean_backlog > 0 && options.compile_threshold > 0 && !state.policy.steers_compiler();
        is_allowed && is_in_a_hurry
    }

    /// Starts the next batch of a method that has lean code, and asks for its promotion if that is due. `header` is the loop
    /// that ended the last one. Returns false, and does nothing, if it has none. This may be a safepoint.
    pub(super) fn count_lean_code(&self, t: &Running, method: MethodRef, header: Option<Pc>) -> bool {
        let Some(code) = self.state.lock().record(method).next_to_promote(header) else { return false };
        let next_attempt = self.restore_on_use(t, method);
        let mut state = self.state.lock();
        let options = state.options.clone();
        let samples = method.counters.samples();
        let batch = options.sample_batch.saturating_mul(BATCHES);
        method.counters.set_samples(samples, next_attempt.map_or(batch, |due| due.min(batch)));

        let record = state.record(method);
        let job = Job::Compile { tier: record.next_tier(&options), osr: code.osr, cause: Cause::Promoted };
        let may_ask =
            code.is_current() && !record.given_up.contains(&code.osr) && !record.declined.holds_back(code.osr);
        record.declined.count(batch);
        let threshold = u32::from(options.compile_threshold);
        if samples < PROMOTION * threshold
            || !may_ask
            || !options.enabled
            || self.saved.is_profile_pending.load(Relaxed)
        {
            return true;
        }
        let has_profile = method.counters.has_profile() || state.saved.profiles.contains_key(&method);
        if options.profiling && !has_profile {
            // A full cache has taken the profile, or the code came from an image without one.
            state.invalidate(&code, Invalidation::Unprofiled);
            state.record(method).saved_loops = None;
            return true;
        }
        let admission = state.admit(method, true);
        let may_help = samples >= OVERDUE * threshold && state.is_free_to_help(t);
        drop(state);
        if admission != Admission::Denied {
            self.submit(t, &options, method, job, admission == Admission::MayCollect);
        }
        if may_help && is_starving_the_compiler(t) {
            self.help(t);
        }
        true
    }
}

impl Record {
    /// The method's own code comes first. Once that is final, only a frame that is still in a loop goes on counting.
    fn next_to_promote(&self, header: Option<Pc>) -> Option<Arc<Code>> {
        let loops = self.osr.iter().filter(|_| header.is_some());
        self.code.iter().chain(loops).find(|code| code.is_lean()).cloned()
    }
}
