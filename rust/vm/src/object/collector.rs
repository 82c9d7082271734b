//! What the VM remembers from one collection to the next.
//!
//! It is only data, here so that the VM can hold it. `gc` has the operations.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Instant;

use heap::Stats;
use layout::Ref;

use crate::metadata::Root;
use crate::sync::Lock;

#[derive(Default)]
pub(crate) struct Collector {
    pub reserves: OnceLock<Reserves>,
    pub count: AtomicU64,
    /// The bytes that all threads have been given to allocate from (see `gc::allocated`).
    pub granted: AtomicI64,
    pub was_exhausted: AtomicBool,
    /// Under stress, how many chances to collect are let go, since a deep stack or a large heap makes each slow.
    pub stress_rest: AtomicUsize,
    /// The most bytes in use before any collection, and those in use after the last.
    pub peak_used: AtomicUsize,
    pub last_used: AtomicUsize,
    pub last_full: Lock<Option<Instant>>,
    /// References that the library has yet to enqueue.
    pub pending: Lock<Vec<Ref>>,
    /// The id of the thread that waits for them.
    pub handler: AtomicU32,
    pub reports: Lock<Reports>,
}

#[derive(Default)]
pub(crate) struct Reports {
    pub last: Option<Report>,
    /// Those that the listener has yet to take, while it wants them.
    pub backlog: Option<VecDeque<Report>>,
    /// The id of its thread.
    pub listener: Option<u32>,
}

/// What one collection did.
#[derive(Clone, Copy)]
pub struct Report {
    pub cause: Cause,
    pub is_full: bool,
    pub workers: usize,
    pub started: Instant,
    pub ended: Instant,
    pub before: Stats,
    pub after: Stats,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Allocation,
    /// `System.gc`.
    Program,
    /// Any other need, such as to pin an array or to search the heap.
    Vm,
}

/// What the VM throws when it cannot allocate or call.
pub(crate) struct Reserves {
    pub out_of_memory: Root,
    pub stack_overflow: Root,
    /// The marker of an abort, which is no `Throwable`.
    pub abort: Root,
}
