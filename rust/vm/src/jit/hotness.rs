//! Hotness, and what its thresholds set off.
//!
//! Testing every threshold at every call would be slow, so the interpreter only subtracts from a *countdown*, and
//! calls the driver when that turns negative. The driver notes the *target*, which is the hotness when the countdown is
//! at 0. Hotness itself is stored nowhere: it is the target less the countdown. With batches of 128 samples:
//!
//! ```text
//!                        target   countdown   hotness
//! a batch begins            383         127       256
//! 100 samples later         383          27       356
//! the driver is called      383          -1       384
//! the next batch begins     511         127       384
//! ```
//!
//! At the end of each batch the thresholds are tested against the method's state, and not only for a crossing. So a
//! request that was dropped, or a profile that was freed, is asked for again a batch later.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Pc;
use compiler::request::Tier;

use super::options::CORES;
use super::pool::{Cause, Job};
use super::pressure::Admission;
use super::reclaim::Allocation;
use super::record::{Loops, Record};
use super::{Jit, Options, State};
use crate::arch;
use crate::metadata::{Method, MethodRef};
use crate::runtime::{Running, Thread};

/// How many back edges may go by in search of a loop that has OSR code, before another is compiled.
const OSR_PROBES: u8 = 64;
/// A call that takes this many samples is worth entering by OSR.
pub(super) const LONG_CALL: u32 = 1000;
/// A compilation on the requesting thread is put off with less stack than this left.
const COMPILER_STACK: usize = 64 << 10;
/// At this many times the compile threshold, a method has waited too long for the compiler threads.
const OVERDUE: u16 = 4;

/// A method at the end of a batch of samples.
#[derive(Clone, Copy)]
struct Sample {
    method: MethodRef,
    /// The loop whose back edge ended the batch, or `None` if an entry did.
    header: Option<Pc>,
    hotness: u16,
}

/// What a method has earned and does not have.
struct Wants {
    profile: bool,
    /// Code that goes on counting and profiling.
    baseline: bool,
    code: bool,
    /// Code for the loop that it is in.
    osr: bool,
}

impl Jit {
    /// Starts the method's next batch, and asks for what it has earned. Returns whether it may have OSR code for
    /// `header`. This may be a safepoint.
    pub(super) fn test_thresholds(&self, t: &Running, method: MethodRef, header: Option<Pc>) -> bool {
        self.watch_startup(t, Some(method));
        let next_attempt = self.restore_on_use(t, method);
        let sample = Sample { method, header, hotness: method.hotness() };
        let mut state = self.state.lock();
        let options = state.options.clone();
        method.counters.start_batch(sample.hotness, options.sample_batch);
        if let Some(samples) = next_attempt {
            method.counters.end_batch_within(samples);
        }
        let has_reached_any = sample.is_warm(&options) || sample.is_due_baseline(&options) || sample.is_hot(&options);
        if !has_reached_any && state.records.get(&method).is_none_or(|record| record.osr.is_empty()) {
            return false;
        }

        let record = state.record(method);
        let has_osr = header.is_some() && record.code_for(header).is_some();
        // Nested loops share one countdown, so the next back edge may well be that of a loop which has code.
        let is_in_other_loop = header.is_some() && !has_osr && !record.osr.is_empty();
        // Only a request gives OSR code to a method that is not hot, and it is meant for the first back edge.
        let has_requested_loop = header.is_none() && !record.osr.is_empty() && !has_reached_any;
        if (is_in_other_loop || has_requested_loop) && record.probes < OSR_PROBES {
            record.probes += 1;
            method.counters.set_hotness(sample.hotness, 1);
            return false;
        }
        record.probes = 0;
        record.declined.count(options.sample_batch);

        let mut wants = sample.wants(record, &options);
        let tier = record.next_tier(&options);
        let is_overdue = sample.is_overdue(&options);
        // With an image the hottest methods have code, and the queue can wait.
        let is_catching_up = record.saved_loops.is_some() && !self.saved.has_inherited_code.load(Relaxed);
        if let Some(refusal) = record.restriction().filter(|_| wants.compiling()) {
            state.refuse(method, refusal);
            wants.baseline = false;
            wants.code = false;
            wants.osr = false;
        }

        // A profile is allocated right here. Only making room for one is a task.
        let admission = state.admit(method, wants.profile || wants.compiling());
        let is_admitted = admission != Admission::Denied;
        let lacks_room =
            wants.profile && is_admitted && self.allocate_profile(&mut state, method) == Allocation::NoRoom;
        let is_free_to_help = state.is_free_to_help(t);
        drop(state);

        let can_compile = !options.is_synchronous() || t.carrier().native_stack.has_room_for(COMPILER_STACK);
        if is_admitted && can_compile {
            let compile = |osr| Job::Compile { tier, osr, cause: Cause::Hot };
            let jobs = [
                lacks_room.then_some(Job::Profile),
                wants.baseline.then_some(Job::Compile { tier: Tier::Baseline, osr: None, cause: Cause::Warm }),
                wants.code.then(|| compile(None)),
                wants.osr.then(|| compile(header)),
            ];
            for job in jobs.into_iter().flatten() {
                self.submit(t, &options, method, job, admission == Admission::MayCollect);
            }
        }
        let enters_new_baseline = wants.baseline && header.is_none() && method.entry() != arch::interpreter_entry();
        if enters_new_baseline {
            // The code will count this very call again.
            method.counters.add_samples(-1);
        }
        // Interpreting on would teach the compiler nothing that a saved run did not. And while the program's threads
        // take all the cores, the compiler's get next to none.
        let may_help = is_overdue && wants.compiling() && is_free_to_help;
        if may_help && (is_catching_up || is_starving_the_compiler(t)) {
            self.help(t);
        }
        self.stress_cache(t);
        has_osr || wants.osr
    }
}

impl Sample {
    fn is_warm(self, options: &Options) -> bool {
        options.profiling && self.hotness >= options.warmup_threshold
    }

    fn is_due_baseline(self, options: &Options) -> bool {
        options.enabled && (1..=self.hotness).contains(&options.baseline_threshold)
    }

    fn is_hot(self, options: &Options) -> bool {
        options.enabled && self.hotness >= options.compile_threshold
    }

    fn is_overdue(self, options: &Options) -> bool {
        self.hotness >= options.compile_threshold.saturating_mul(OVERDUE)
    }

    fn wants(self, record: &Record, options: &Options) -> Wants {
        let Sample { method, header, hotness } = self;
        let is_interpreted = header.is_some() || record.code.is_none();
        let needs_profile = is_interpreted && !record.is_excluded && !record.relies_on_saved();
        let profile = self.is_warm(options) && needs_profile && !method.counters.has_profile();

        let may_ask = |entry: Option<Pc>| !record.given_up.contains(&entry) && !record.declined.holds_back(entry);
        let lacks_code = |entry: Option<Pc>| !record.is_served(entry, Cause::Hot) && may_ask(entry);
        // An initialiser is called once, and an obsolete body never again, so only their loops can gain.
        let may_gain = lacks_code(None) && &*method.name != "<clinit>" && !method.is_obsolete();
        let code = may_gain && self.is_hot(options);
        let baseline = may_gain && !code && record.code.is_none() && self.is_due_baseline(options);

        let is_in_hot_loop = header.is_some() && self.is_hot(options) && hotness >= options.osr_threshold;
        // Short loops end soon, and their next run is in the method's own code.
        let is_worth_osr = || !code || options.is_synchronous() || loops_of(&method, record) == Loops::Long;
        Wants { profile, baseline, code, osr: is_in_hot_loop && lacks_code(header) && is_worth_osr() }
    }
}

impl Wants {
    fn compiling(&self) -> bool {
        self.baseline || self.code || self.osr
    }
}

impl State {
    /// Whether the calling thread may be held up by a compilation that is meant for the compiler's threads.
    pub(super) fn is_free_to_help(&self, t: &Running) -> bool {
        !self.options.is_synchronous() && !self.pressure.is_full && !self.priority_threads.contains(&t.id())
    }

    /// `thread` is the caller, or the world is stopped.
    pub(super) fn set_weights(&self, thread: &Thread) {
        let weight = if self.priority_threads.contains(&thread.id()) { self.options.priority_thread_weight } else { 1 };
        thread.carrier().steering.weight.set(weight.into());
        thread.carrier().steering.transition_weight.set(self.options.invoke_transition_weight.into());
    }
}

/// Whether more threads want to run than there are cores.
pub(super) fn is_starving_the_compiler(t: &Running) -> bool {
    t.vm().running_thread_count() > *CORES
}

/// A method's loops are long if its hotness comes from few calls. No safepoint.
fn loops_of(method: &Method, record: &Record) -> Loops {
    if let Some(saved) = record.saved_loops.filter(|_| record.relies_on_saved()) {
        return saved;
    }
    let entries = method.profile().map_or(0, |profile| profile.entries());
    if u32::from(method.hotness()) >= entries.saturating_mul(LONG_CALL) { Loops::Long } else { Loops::Short }
}
