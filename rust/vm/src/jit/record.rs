//! What the driver remembers about a method. It outlives the method's profile and code, so that no
//! speculation fails twice, and goes when the class is unloaded.

use std::fmt;
use std::sync::Arc;

use bytecode::Pc;
use compiler::request::{ParameterEffects, Tier};
use layout::site::Reason;

use super::code::Life;
use super::image::Attempts;
use super::policy::Declined;
use super::pool::Cause;
use super::pressure::Backoff;
use super::{Code, Happening, Options, Refusal, State};
use crate::arch;
use crate::metadata::MethodRef;

/// After a kind of speculation has failed at this many operations of a method, it is not tried there again.
const FAILURES_PER_METHOD: usize = 8;
/// After this many failed speculations, a method's code is compiled without any.
const FAILURES_FOR_BASELINE: u32 = 32;

/// Why a method has to run in the interpreter, for as long as someone says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Pinned,
    Traced,
    Hooked,
}

impl Hold {
    pub fn name(self) -> &'static str {
        match self {
            Hold::Pinned => "pinned",
            Hold::Traced => "traced",
            Hold::Hooked => "hooked",
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Hold::Pinned { "pinned to the interpreter" } else { self.name() })
    }
}

/// Something at an operation that optimized code would assume never happens.
#[derive(Clone, Debug)]
pub struct Trap {
    pub pc: Pc,
    pub reason: Reason,
    /// How often code left here; 0 if only the interpreter has seen it happen.
    pub count: u32,
    /// Whether the operation has been compiled again since.
    pub is_recompiled: bool,
    /// The compiled method in which it last failed.
    pub root: Option<Arc<str>>,
}

#[derive(Default)]
pub(super) struct Record {
    /// `a.B.m(I)V`.
    pub name: Arc<str>,
    pub code: Option<Arc<Code>>,
    pub osr: Vec<Arc<Code>>,
    pub is_excluded: bool,
    pub holds: Vec<Hold>,
    pub traps: Vec<Trap>,
    /// How many of its compilations a failed speculation has ended.
    pub failures: u32,
    /// How many any trap has ended, counting those at operations that were merely unresolved.
    pub discards: u32,
    /// Why it was last refused, until it is compiled.
    pub refusal: Option<Refusal>,
    /// The entries, `None` for the method's own, at which compiling is not tried again.
    pub given_up: Vec<Option<Pc>>,
    /// The back edges that have gone by in search of a loop that has OSR code.
    pub probes: u8,
    pub effects: Option<ParameterEffects>,
    pub backoff: Backoff,
    pub declined: Declined,
    /// Precompiling does not set it.
    pub rank: Option<Rank>,
    /// Set if a saved run gathered a whole profile, up to compiling the method: how long its loops were.
    pub saved_loops: Option<Loops>,
    /// Whether a saved profile has it as hot.
    pub is_listed: bool,
    pub attempts: Attempts,
}

/// A method's place in the order of compilation, which a saved profile keeps. Those that needed only lean code come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub is_lean: bool,
    pub compiled_before: u64,
}

/// Whether one call of a method runs for long enough to be worth entering by OSR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loops {
    Short,
    Long,
}

impl Record {
    /// What keeps the method from being compiled or inlined at present.
    pub fn restriction(&self) -> Option<Refusal> {
        self.holds.first().map(|&hold| Refusal::Held(hold)).or(self.is_excluded.then_some(Refusal::Excluded))
    }

    /// Whether a saved profile spares this run its own, which is so until a guess has failed.
    pub fn relies_on_saved(&self) -> bool {
        self.saved_loops.is_some() && self.discards == 0 && self.traps.iter().all(|trap| trap.count == 0)
    }

    pub fn next_tier(&self, options: &Options) -> Tier {
        if self.failures >= FAILURES_FOR_BASELINE { Tier::Baseline } else { options.max_tier }
    }

    pub fn code_for(&self, osr: Option<Pc>) -> Option<&Arc<Code>> {
        self.code.iter().chain(&self.osr).find(|code| code.osr == osr)
    }

    /// Whether a compilation for this cause would add nothing to the code that is there.
    pub fn is_served(&self, osr: Option<Pc>, cause: Cause) -> bool {
        match cause {
            Cause::Warm => self.code_for(osr).is_some(),
            Cause::Hot | Cause::Precompile => !self.lacks_final_code(osr) || self.has_lean_code(osr),
            Cause::Promoted => !self.has_lean_code(osr),
            Cause::Saved => !self.lacks_final_code(osr),
            Cause::Requested => false,
        }
    }

    /// Whether the method, or that loop, has no code or only code that is meant to be replaced.
    pub fn lacks_final_code(&self, osr: Option<Pc>) -> bool {
        self.code_for(osr).is_none_or(|code| code.probing.counts)
    }

    fn has_lean_code(&self, osr: Option<Pc>) -> bool {
        self.code_for(osr).is_some_and(|code| code.is_lean())
    }

    /// Whether saved code would be better than what is there.
    pub fn gains_by(&self, osr: Option<Pc>, is_lean: bool) -> bool {
        self.lacks_final_code(osr) && !(is_lean && self.has_lean_code(osr))
    }

    pub fn trap(&mut self, pc: Pc, reason: Reason) -> &mut Trap {
        let known = self.traps.iter().position(|trap| trap.pc == pc && trap.reason == reason);
        let index = known.unwrap_or_else(|| {
            self.traps.push(Trap { pc, reason, count: 0, is_recompiled: false, root: None });
            self.traps.len() - 1
        });
        &mut self.traps[index]
    }
}

impl State {
    pub(super) fn record(&mut self, method: MethodRef) -> &mut Record {
        self.records.entry(method).or_insert_with(|| Record {
            name: method.to_string().into(),
            is_excluded: self.options.excludes(&method),
            ..Record::default()
        })
    }

    /// Like [`Record::restriction`], for a method that may have no record. It is the same for all of a method's bodies.
    pub(super) fn restriction(&self, method: MethodRef) -> Option<Refusal> {
        let method = method.declared();
        let excluded = || self.options.excludes(&method).then_some(Refusal::Excluded);
        self.records.get(&method).map_or_else(excluded, Record::restriction)
    }

    /// Whether a speculation of this kind has failed at the operation, or too often in its method.
    pub(super) fn has_trapped(&self, method: MethodRef, pc: Pc, reason: Reason) -> bool {
        let Some(record) = self.records.get(&method) else { return false };
        let mut traps = record.traps.iter().filter(|trap| trap.reason == reason);
        let failed_places = traps.clone().filter(|trap| trap.count > 0).count();
        failed_places >= FAILURES_PER_METHOD || traps.any(|trap| trap.pc == pc)
    }

    pub(super) fn report(&mut self, method: MethodRef, what: Happening) {
        let name = self.record(method).name.clone();
        self.log.add(Some(&name), what);
    }

    /// Records a refusal, unless it only repeats the last one.
    pub(super) fn refuse(&mut self, method: MethodRef, refusal: Refusal) {
        if self.record(method).refusal.replace(refusal.clone()).as_ref() != Some(&refusal) {
            self.report(method, Happening::Refuse(refusal));
        }
    }

    /// Makes sure that `code` is never entered again. Returns whether it could be until now.
    pub(super) fn retire(&mut self, code: &Code) -> bool {
        if code.life() != Life::Current {
            return false;
        }
        code.set_life(Life::Retired);
        if code.is_stub {
            self.withdraw_stubs(|_, _, stub| std::ptr::eq(stub, code));
            return true;
        }
        let record = self.record(code.method);
        if code.osr.is_some() {
            record.osr.retain(|other| other.osr != code.osr);
        } else {
            record.code = None;
            code.method.set_entry(arch::interpreter_entry());
        }
        true
    }
}
