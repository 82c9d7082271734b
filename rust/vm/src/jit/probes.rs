//! Compiled code that counts and profiles, as the interpreter does.
//!
//! Baseline code between the two thresholds does both, until optimized code replaces it. Code that is compiled at first
//! use only profiles, and only if the options ask for profiles from the first call. Lean code only counts.
//!
//! The code holds the addresses of its profile's cells. So the profile must be the same one when the code is installed,
//! and no collection frees it while the code is in the cache. Counts are added inline; classes and cases are recorded by
//! the leaves here, which share the interpreter's cells and rules.

use compiler::probes::{Probes, Recorder, Recording};
use compiler::request::{Request, Tier};
use layout::Ref;
use rustc_hash::FxHashSet;

use super::Jit;
use super::pool::Cause;
use crate::metadata::MethodRef;
use crate::profile::{CallCell, ClassesCell, Count, Header, Profile, RECEIVERS_WORD, ValueCell};
use crate::program::JumpTable;

/// What a piece of code does of all this.
#[derive(Clone, Copy)]
pub(super) struct Probing {
    pub counts: bool,
    /// The address of the profile that it writes.
    profile: Option<usize>,
}

impl Probing {
    pub fn of(probes: &Probes) -> Probing {
        Probing { counts: probes.counts, profile: probes.recording.as_ref().map(|it| it.header) }
    }

    /// False if a collection took the profile while the code was being compiled.
    pub fn suits(self, method: MethodRef) -> bool {
        self.profile.is_none_or(|address| method.profile().is_some_and(|profile| profile.address() == address))
    }
}

impl Jit {
    /// The probes that a compilation should build. It allocates the profile for them, if there is room.
    pub(super) fn probes(&self, method: MethodRef, request: &Request, cause: Cause) -> Probes {
        let mut state = self.state.lock();
        let options = state.options.clone();
        let is_on_its_way = cause == Cause::Warm || (cause == Cause::Requested && options.baseline_threshold > 0);
        let counts = is_on_its_way && request.tier == Tier::Baseline && request.osr.is_none();
        let profiles = (counts && options.profiling) || options.profiles_at_first_use();
        if profiles {
            self.allocate_profile(&mut state, method);
        }
        Probes {
            counts: counts || request.is_lean,
            recording: method.profile().filter(|_| profiles).and_then(|profile| recording(method, &profile)),
        }
    }

    /// The methods whose profiles some code writes, even if that code is only finishing a call.
    pub(super) fn profiled_by_code(&self) -> FxHashSet<MethodRef> {
        let mut methods = FxHashSet::default();
        self.cache.for_each(|entry| methods.extend(entry.owner().probing.profile.map(|_| entry.owner().method)));
        methods
    }
}

fn recording(method: MethodRef, profile: &Profile) -> Option<Recording> {
    let translation = method.translation.get()?;
    let switches = (0..).zip(&translation.body.code.ops).filter(|(_, op)| matches!(op, bytecode::Op::Switch { .. }));
    Some(Recording {
        header: profile.address(),
        cells: profile.cell_addresses().collect(),
        jump_tables: switches
            .map(|(pc, _)| (pc, std::ptr::from_ref(translation.program.jump_table(pc)) as usize))
            .collect(),
        cache_rows: translation.program.cache_rows,
        recorder: recorder(),
    })
}

pub(super) fn recorder() -> Recorder {
    Recorder {
        entry: record_entry as *const () as usize,
        call: record_call as *const () as usize,
        result: record_result as *const () as usize,
        class: record_class as *const () as usize,
        case: record_case as *const () as usize,
    }
}

/// # Safety
/// Each value is a current reference, null, or [`Recorder::ABSENT`].
unsafe fn record_values(cells: &[ValueCell; 2], values: [usize; 2]) {
    for (cell, value) in cells.iter().zip(values).filter(|&(_, value)| value != Recorder::ABSENT) {
        // SAFETY: passed on.
        unsafe { cell.record(Ref(value)) };
    }
}

/// # Safety
/// This and the other leaves take what [`Recorder`] says, with cells of a profile that is not freed.
unsafe extern "C" fn record_entry(header: &Header, first: usize, second: usize) {
    header.entries.add();
    // SAFETY: passed on.
    unsafe { record_values(&header.parameters, [first, second]) };
}

/// # Safety
/// As for [`record_entry`].
unsafe extern "C" fn record_call(cell: *const u64, first: usize, second: usize, receiver: usize, rows: usize) {
    // SAFETY: passed on. Only a call that has an inline cache passes its receiver.
    unsafe {
        let call = &*cell.cast::<CallCell>();
        call.count.add();
        record_values(&call.arguments, [first, second]);
        if receiver != Recorder::ABSENT {
            ClassesCell::at(cell.add(RECEIVERS_WORD), rows).record(Ref(receiver));
        }
    }
}

/// # Safety
/// As for [`record_entry`].
unsafe extern "C" fn record_result(cell: &CallCell, result: usize) {
    // SAFETY: passed on.
    unsafe { cell.result.record(Ref(result)) };
}

/// # Safety
/// As for [`record_entry`].
unsafe extern "C" fn record_class(cell: *const u64, value: usize, rows: usize) {
    // SAFETY: passed on.
    unsafe { ClassesCell::at(cell, rows).record(Ref(value)) };
}

/// # Safety
/// As for [`record_entry`].
unsafe extern "C" fn record_case(counts: *const Count, table: &JumpTable, key: i32) {
    let (case, _) = table.find(key);
    // SAFETY: a switch's cell has a count for each case and for the default.
    unsafe { (*counts.add(case as usize)).add() };
}
