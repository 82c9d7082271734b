//! The JIT's driver: when to profile and compile, and what becomes of the code.
//!
//! The runtime (interpreter, stack walker, deoptimization) calls the methods here and nothing else.
//! In return the driver steers it through data:
//! - `Method::info.entry`: `arch::interpreter_entry()`, `arch::aged_entry()`, or compiled code;
//! - `Method::profile`: null, or `Program::profile_words()` zeroed words (see `crate::profile`);
//! - `Method::countdown`, which falls by `Thread::weight` for each entry and back edge and by
//!   `Thread::transition_weight` for each call between tiers. It starts at 0, and the first entry
//!   or back edge to find it negative calls the driver, which must raise it again;
//! - `World::running_code` and `World::deoptimize_frames`.
//!
//! Entry points and profiles may be set at any time, but their memory is freed only while the world
//! is stopped. Compiler threads are bare threads (`Vm::attach_bare`) that enter for each question
//! that touches the heap or a class that could be unloaded.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use bytecode::Pc;
use layout::Ref;
use layout::site::{Reason, SiteTable, Summary};
use rustc_hash::FxHashSet;

use crate::{BootError, ClassRef, Config, MethodRef, Thread, World};

#[derive(Clone, Debug, Default)]
pub struct Options {}

/// The driver's part of each method.
#[derive(Default)]
pub(crate) struct MethodState {}

/// What the runtime needs to know about a compiled method.
#[derive(Clone, Copy)]
pub(crate) struct CodeView<'a> {
    /// The address of its first instruction.
    pub start: usize,
    pub sites: SiteTable<'a>,
    pub summary: &'a Summary,
    pub roots: &'a [Cell<Ref>],
    pub is_osr: bool,
}

/// A frame that has left compiled code. `Reason::Invalidated` means that the code was not at fault.
pub(crate) struct Deoptimization {
    /// The code's `start`. It is not freed before the next safepoint.
    pub code: usize,
    pub reason: Reason,
    /// Where the speculation was made, which may be in an inlined method.
    pub method: MethodRef,
    pub pc: Pc,
}

pub struct Jit {}

impl Jit {
    pub(crate) fn new(_config: &Config) -> Result<Jit, BootError> {
        Ok(Jit {})
    }

    /// A thread is about to run Java; for the first thread, boot has ended. Sets its weights.
    pub(crate) fn thread_started(&self, _t: &Thread) {}

    /// The countdown ran out at an entry. This may be a safepoint. If the method has code
    /// afterwards, this very call runs it.
    pub(crate) fn on_entry(&self, _t: &Thread, method: MethodRef) {
        method.countdown.store(i32::MAX, Ordering::Relaxed);
    }

    /// The countdown ran out on a back edge to `header`. This may be a safepoint. Returns OSR code to enter.
    pub(crate) fn on_back_edge(&self, _t: &Thread, method: MethodRef, _header: Pc) -> Option<usize> {
        method.countdown.store(i32::MAX, Ordering::Relaxed);
        None
    }

    /// The interpreter is entering the code that `on_back_edge` returned. No safepoint.
    pub(crate) fn on_osr_entry(&self, _code: usize) {}

    /// A call came through `arch::aged_entry()`. No safepoint.
    pub(crate) fn on_aged_call(&self, _method: MethodRef) {}

    /// The code that contains a return address. No safepoint, and no lock that a stopped thread can hold.
    pub(crate) fn code_at(&self, _address: usize) -> Option<CodeView<'_>> {
        None
    }

    /// Something happened at an operation that optimized code would assume never does: the
    /// interpreter saw it in a profiled method, or an exception is about to deoptimize a frame
    /// there. No safepoint.
    pub(crate) fn note_trap(&self, _method: MethodRef, _pc: Pc, _reason: Reason) {}

    /// The frame's interpreter frames are complete, so this may be a safepoint. An exception may be
    /// in flight, so it must run no Java.
    pub(crate) fn on_deoptimization(&self, _t: &Thread, _event: Deoptimization) {}

    /// A class has joined its parents' `subtypes`, and cannot have instances yet. This may be a safepoint.
    pub(crate) fn class_added(&self, _t: &Thread, _class: ClassRef) {}

    /// Visits the roots of code (if not `full`) and of queued tasks. Code on a stack is visited by the walker.
    pub(crate) fn visit_strong(&self, _full: bool, _visit: &mut dyn FnMut(&mut Ref)) {}

    pub(crate) fn visit_weak(&self, _full: bool, _visit: &mut dyn FnMut(&mut Ref) -> bool) {}

    /// `dead` will be freed on return: nothing may name those classes or their methods afterwards.
    pub(crate) fn after_full_collection(&self, _world: &World, _dead: &FxHashSet<ClassRef>) {}

    /// Stops the compiler threads. The caller is blocked, or no thread of the VM.
    pub(crate) fn close(&self) {}
}
