//! The books that the heap's lock guards: how full each space is, and what the next collection has to do.

use std::ops::Range;
use std::time::Duration;

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;

use crate::arena::Arena;
use crate::crew::Parallelism;
use crate::memory::CACHE_LINE;
use crate::paging::Pager;
use crate::sizing::Sizing;
use crate::spaces::{Bump, Spaces};
use crate::views::Views;

pub struct State {
    /// Where allocation began after the last collection. Only lodgers lie in eden below it.
    pub eden_start: usize,
    /// The survivor space that is in use.
    pub survivors: Bump,
    pub old: Bump,
    pub pinned: Arena,
    pub large: Arena,
    /// The large objects that were allocated since the last collection, and their size in all.
    pub young_large: Vec<Ref>,
    pub young_large_bytes: usize,
    pub sizing: Sizing,
    /// An allocation has failed that only a full collection can make room for.
    pub is_short_of_room: bool,
    pub views: Views,
    /// The offset of `Reference.next`, or 0 until the VM has given it.
    pub next_offset: usize,
    /// The byte with which collections overwrite what they vacate, if they do.
    pub poison: Option<u8>,
    pub parallelism: Parallelism,
    pub pager: Option<Pager>,
    /// What the last young collection cost, in bytes copied. It is the best guess for the next.
    pub young_cost: usize,
    pub collections: u64,
    pub full_collections: u64,
    pub paused: Duration,
}

impl State {
    /// # Safety
    /// It is the only state of `spaces`, and is not used after they are gone.
    pub unsafe fn new(spaces: &Spaces, max_bytes: usize) -> State {
        // SAFETY: each arena gets a space that nothing else allocates from.
        let pinned = unsafe { Arena::new(spaces.pinned.clone(), ELEMENTS_OFFSET) };
        // The elements of a large array start on a cache line.
        let first_large = spaces.large.start + CACHE_LINE - ELEMENTS_OFFSET;
        // SAFETY: likewise.
        let large = unsafe { Arena::new(first_large..spaces.large.end, CACHE_LINE) };
        State {
            eden_start: spaces.eden.start,
            survivors: Bump::empty(spaces.survivors[0].start),
            old: Bump::empty(spaces.old.start),
            pinned,
            large,
            young_large: Vec::new(),
            young_large_bytes: 0,
            sizing: Sizing::new(max_bytes),
            is_short_of_room: false,
            views: Views::default(),
            next_offset: 0,
            poison: None,
            parallelism: Parallelism::default(),
            pager: None,
            young_cost: 0,
            collections: 0,
            full_collections: 0,
            paused: Duration::ZERO,
        }
    }

    /// The bytes that only a full collection can free.
    pub fn tenured(&self) -> usize {
        self.old.used().len() + self.pinned.used() + self.large.used() - self.young_large_bytes
    }

    /// Whether `size` more bytes fit outside the nursery. If a young collection could not make them fit, the next
    /// collection will be a full one.
    pub fn has_room(&mut self, size: usize, max: usize) -> bool {
        self.is_short_of_room |= size > max.saturating_sub(self.tenured());
        size <= max.saturating_sub(self.tenured() + self.young_large_bytes)
    }

    /// The part of a survivor space that holds nothing.
    pub fn free_part(&self, survivor: &Range<usize>) -> Range<usize> {
        let is_in_use = survivor.start == self.survivors.start;
        if is_in_use { self.survivors.top..survivor.end } else { survivor.clone() }
    }
}
