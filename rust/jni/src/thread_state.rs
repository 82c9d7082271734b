//! What the functions keep for each thread.

use std::cell::{Cell, OnceCell, RefCell};

use vm::{Global, MethodRef, Running};

#[derive(Default)]
pub struct ThreadState {
    /// How many arrays and strings it has critical access to.
    pub critical_depth: Cell<usize>,
    pub stand_ins: RefCell<Vec<StandIn>>,
    /// What `MonitorEnter` has locked, once for each time.
    pub monitors: RefCell<Vec<Global>>,
    pub buffer_constructor: OnceCell<MethodRef>,
}

/// What C gets for critical access to an array that may move.
pub struct StandIn {
    pub array: Global,
    /// The elements for C, and then the same as they were at first.
    pub words: Vec<u64>,
    /// How many releases are due.
    pub uses: usize,
}

impl ThreadState {
    #[inline]
    pub fn of(t: &Running) -> &ThreadState {
        vm::jni::extension(t)
    }
}
