//! Eden: threads claim buffers from it without a lock.
//!
//! It is never zeroed, and what threads leave unused is garbage, so its objects cannot be walked.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use layout::Ref;
use layout::object::MAX_SMALL_SIZE;
use layout::thread::{Tlab, ZEROING_SLACK};

/// Whatever fits in a buffer is a small object.
const BUFFER: usize = MAX_SMALL_SIZE;
/// An object of this size gets memory of its own, and the thread keeps what is left of its buffer.
const OWN_MEMORY: usize = BUFFER / 8;

/// The ends change only while the world is stopped.
#[derive(Default)]
pub struct Eden {
    top: AtomicUsize,
    /// Where an ordinary claim fails. One that cannot wait for a collection goes on up to `reserve_end`.
    end: AtomicUsize,
    reserve_end: AtomicUsize,
}

impl Eden {
    /// How far threads have claimed it.
    #[inline]
    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    /// # Safety
    /// `start..reserve_end` is mapped and free, and includes `start..end`. No other thread is allocating.
    pub unsafe fn reopen(&self, start: usize, end: usize, reserve_end: usize) {
        self.top.store(start, Relaxed);
        self.end.store(end, Relaxed);
        self.reserve_end.store(reserve_end, Relaxed);
    }

    /// Moves the end down to `end`, or as near as what has been claimed allows.
    pub fn close_at(&self, end: usize) {
        self.end.fetch_min(end.max(self.top.load(Relaxed)), Relaxed);
    }

    /// How much of the reserve is in use.
    pub fn overdraft(&self) -> usize {
        self.top.load(Relaxed).saturating_sub(self.end.load(Relaxed))
    }

    /// Memory for an object of `size` bytes. The rest of what it claims becomes the thread's buffer.
    pub fn refill(&self, tlab: &Tlab, size: usize, overdraw: bool) -> Option<Ref> {
        let has_own_memory = size >= OWN_MEMORY;
        let claim = if has_own_memory { size + ZEROING_SLACK } else { BUFFER };
        let end = if overdraw { &self.reserve_end } else { &self.end }.load(Relaxed);
        let start =
            self.top.try_update(Relaxed, Relaxed, |top| top.checked_add(claim).filter(|&top| top <= end)).ok()?;
        if !has_own_memory {
            tlab.top.set(start + size);
            tlab.end.set(start + claim - ZEROING_SLACK);
        }
        Some(Ref(start))
    }
}
