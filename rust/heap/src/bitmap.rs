//! The mark bitmap of a full collection.
//!
//! It has a bit for each word, so one `u64` for each card. Every word of a movable object is marked, which lets
//! compaction find an address by counting bits; of a fixed object, just the first.

use std::io;
use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use layout::Ref;

use crate::memory::{CARD, Pages, Table, prefetch};
use crate::object::WORD;

const _: () = assert!(CARD == 64 * WORD);

/// All zeros outside a full collection.
pub struct Bitmap(Table<u64>);

/// One thread's way to set marks. An atomic write is dear, so it gathers those of one card.
pub struct Pen<'a> {
    bitmap: &'a Bitmap,
    /// The start of the card, and its marks that only this thread knows.
    card: usize,
    bits: u64,
}

#[inline(always)]
pub fn bit_index(address: usize) -> usize {
    address / WORD % 64
}

impl Bitmap {
    pub fn new(heap: &Range<usize>) -> io::Result<Bitmap> {
        Table::new(heap).map(Bitmap)
    }

    /// The bits of the card that holds `address`.
    ///
    /// # Safety
    /// `address` is in the heap.
    #[inline(always)]
    pub unsafe fn card(&self, address: usize) -> u64 {
        // SAFETY: the table covers the heap.
        unsafe { AtomicU64::from_ptr(self.0.entry(address)) }.load(Relaxed)
    }

    /// # Safety
    /// `object` is in the heap.
    #[inline(always)]
    pub unsafe fn is_marked(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (self.card(object.0) >> bit_index(object.0)) & 1 != 0 }
    }

    #[inline(always)]
    pub fn prefetch(&self, object: Ref) {
        prefetch(self.0.entry(object.0) as usize);
    }

    /// Unmarks the words of a marked object.
    ///
    /// # Safety
    /// The `size` bytes are in the heap and are at least a word, and no other thread uses the bitmap.
    #[inline(always)]
    pub unsafe fn unmark(&self, object: Ref, size: usize) {
        let mut entry = self.0.entry(object.0);
        let mut first = bit_index(object.0);
        let mut words = size / WORD;
        // SAFETY: the table covers the object.
        unsafe {
            while first + words > 64 {
                *entry ^= u64::MAX << first;
                entry = entry.add(1);
                words -= 64 - first;
                first = 0;
            }
            *entry ^= (u64::MAX >> (64 - words)) << first;
        }
    }

    pub fn pen(&self) -> Pen<'_> {
        Pen { bitmap: self, card: 0, bits: 0 }
    }

    /// The stretches of marked words in `range`.
    ///
    /// # Safety
    /// `range` is in the heap.
    #[inline(always)]
    pub unsafe fn runs(&self, mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the caller's promise.
        std::iter::from_fn(move || unsafe {
            let start = self.find(range.clone(), true);
            range.start = self.find(start..range.end, false);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// The first word in `range` whose bit equals `marked`, or else the range's end.
    ///
    /// # Safety
    /// `range` is in the heap.
    #[inline(always)]
    pub unsafe fn find(&self, range: Range<usize>, marked: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            // SAFETY: the caller's promise.
            let bits = unsafe { self.card(address) };
            let bits = if marked { bits } else { !bits } >> bit_index(address);
            if bits != 0 {
                return range.end.min(address + bits.trailing_zeros() as usize * WORD);
            }
            address = (address / CARD + 1) * CARD;
        }
        range.end
    }

    pub fn expect_use(&self, range: &Range<usize>) -> Pages {
        self.0.expect_use(range)
    }

    pub fn clear(&self) {
        self.0.reset();
    }
}

impl Pen<'_> {
    /// # Safety
    /// `object` is in the heap.
    #[inline(always)]
    pub unsafe fn is_marked(&self, object: Ref) -> bool {
        let own = if object.0 / CARD * CARD == self.card { self.bits } else { 0 };
        // SAFETY: the caller's promise.
        (own | unsafe { self.bitmap.card(object.0) }) >> bit_index(object.0) & 1 != 0
    }

    /// # Safety
    /// The `size` bytes are in the heap and are at least a word. Other threads only read and mark meanwhile.
    #[inline(always)]
    pub unsafe fn mark(&mut self, object: Ref, size: usize) {
        let end = object.0 + size;
        let mut start = object.0;
        while start < end {
            let card = start / CARD * CARD;
            if card != self.card {
                self.publish();
                self.card = card;
            }
            let words = (end.min(card + CARD) - start) / WORD;
            self.bits |= u64::MAX >> (64 - words) << bit_index(start);
            start = card + CARD;
        }
    }

    /// Makes all its marks known to the bitmap.
    #[inline(always)]
    pub fn publish(&mut self) {
        if self.bits != 0 {
            // SAFETY: there are bits only for a card of the heap, which the table covers.
            unsafe { AtomicU64::from_ptr(self.bitmap.0.entry(self.card)) }.fetch_or(take(&mut self.bits), Relaxed);
        }
    }
}
