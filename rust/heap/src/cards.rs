//! The remembered set: one byte for each *card*, which is 512 bytes of heap.
//!
//! A young collection must find every reference into the young generation without reading the old one. So each store of
//! a reference also marks its card as dirty (the *write barrier*), and the collection reads only the dirty cards.
//!
//! ```text
//! cards       |   clean   |   dirty   |   clean   |
//! old space   | a |     b     | c |  d  |    e    |
//!                     ^ the dirty card begins inside b, and `Starts` says how far
//! ```
//!
//! It scans `b`, `c` and `d` here. A card is cleaned before it is scanned, and dirtied again if one of its slots still
//! leads to a young object afterwards.
//!
//! Between collections, a slot outside the young generation that holds a young object is on a dirty card, or belongs to
//! an instance that starts on one. Cards of the nursery mean nothing.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use layout::Ref;
use layout::object::DIRTY_CARD;

use crate::memory::{CARD, Table};

/// How many cards the search for a dirty one tests at once.
const STRIDE: usize = 64;

/// In cards. A short run is still in the cache when its slots are updated.
const LONGEST_RUN: usize = 16;

pub struct Cards {
    table: Table<u8>,
    heap: Range<usize>,
}

impl Cards {
    pub fn new(heap: &Range<usize>) -> io::Result<Cards> {
        Ok(Cards { table: Table::new(heap)?, heap: heap.clone() })
    }

    /// Where the card of address 0 would be, so that a barrier need only shift and add.
    pub fn base(&self) -> usize {
        self.table.entry(0) as usize
    }

    /// # Safety
    /// `address` is in the heap.
    #[inline(always)]
    pub unsafe fn dirty(&self, address: usize) {
        // SAFETY: the table covers the heap.
        unsafe { AtomicU8::from_ptr(self.table.entry(address)) }.store(DIRTY_CARD, Relaxed);
    }

    pub fn is_dirty(&self, address: usize) -> bool {
        // SAFETY: the table covers the heap, which holds the address. Barriers write the entry atomically too.
        self.heap.contains(&address) && unsafe { AtomicU8::from_ptr(self.table.entry(address)) }.load(Relaxed) != 0
    }

    /// Cleans the first run of dirty cards that overlaps `range`, and returns what it covers.
    ///
    /// # Safety
    /// `range` is in the heap, and the world is stopped.
    pub unsafe fn take_run(&self, range: Range<usize>) -> Option<Range<usize>> {
        let first = range.start / CARD;
        let count = range.end.div_ceil(CARD).checked_sub(first)?;
        // SAFETY: the table covers the range, and no other thread is running.
        let cards = unsafe { std::slice::from_raw_parts_mut(self.table.entry(range.start), count) };
        let is_clean = |chunk: &&[u8; STRIDE]| chunk.iter().fold(0, |all, card| all | card) == 0;
        let skipped = cards.as_chunks().0.iter().take_while(is_clean).count() * STRIDE;
        let start = skipped + cards[skipped..].iter().position(|&card| card != 0)?;
        let length = cards[start..].iter().take(LONGEST_RUN).take_while(|&&card| card != 0).count();
        cards[start..start + length].fill(0);
        Some((first + start) * CARD..(first + start + length) * CARD)
    }

    pub fn clean_all(&self) {
        self.table.reset();
    }
}

/// For each card of the old space: how far before it the object that covers its first byte starts.
/// Only small objects get there, so the distance fits.
pub struct Starts(Table<u16>);

const _: () = assert!(layout::object::MAX_SMALL_SIZE <= u16::MAX as usize);

impl Starts {
    pub fn new(heap: &Range<usize>) -> io::Result<Starts> {
        Table::new(heap).map(Starts)
    }

    /// # Safety
    /// The object is in the old space, and the world is stopped.
    #[inline(always)]
    pub unsafe fn record(&self, object: Ref, size: usize) {
        let mut card = object.0.next_multiple_of(CARD);
        while card < object.0 + size {
            // SAFETY: the table covers the old space.
            unsafe { *self.0.entry(card) = (card - object.0) as u16 };
            card += CARD;
        }
    }

    /// # Safety
    /// `card` is the start of a card in the used part of the old space.
    #[inline]
    pub unsafe fn covering(&self, card: usize) -> Ref {
        // SAFETY: the table covers the old space.
        Ref(card - unsafe { *self.0.entry(card) } as usize)
    }
}
