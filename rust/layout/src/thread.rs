//! The part of a thread that compiled code reads, through Cranelift's pinned register.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use crate::Ref;

/// The value of [`ThreadInfo::limit`] that sends a thread to a safepoint.
pub const POLL_ARMED: usize = usize::MAX;

/// How far past the end of a new object its zeroing may run. That much follows every buffer.
pub const ZEROING_SLACK: usize = 64;

/// A thread-local allocation buffer. The memory in `top..end` is young, and holds garbage: whoever takes an object
/// from it writes every byte. Those stores miss the cache while the program goes on, where zeroing the whole buffer
/// would wait for each line.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
}

#[repr(C)]
pub struct ThreadInfo {
    /// The lowest stack pointer that Java code may use, or [`POLL_ARMED`]. A method's entry polls
    /// if the stack pointer is below it (unsigned), and a loop if it is negative.
    pub limit: AtomicUsize,
    pub tlab: Tlab,
    /// The exception in flight, or null. A handler takes it and clears it.
    pub exception: Cell<Ref>,
    /// The `java.lang.Thread` of the platform thread.
    pub object: Cell<Ref>,
    /// The same, or the virtual thread that is mounted on it.
    pub current: Cell<Ref>,
    /// The status word of an object that this thread has locked once.
    pub lock_word: u32,
    /// The result of the last [`crate::call::RuntimeCall`]. It is not a root.
    pub result: Cell<u64>,
    /// Arguments that do not fit in registers. The callee reads them before its first safepoint.
    pub overflow: [Cell<u64>; 256],
}
