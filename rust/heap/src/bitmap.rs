//! The mark bitmap of a full collection.
//!
//! It has a bit for each word, so one `u64` for each card. Every word of a movable object is marked, which lets
//! compaction find an address by counting bits; of a fixed object, just the first.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use layout::Ref;

use crate::memory::{CARD, Table, prefetch};
use crate::object::WORD;

const _: () = assert!(CARD == 64 * WORD);

/// All zeros outside a full collection.
pub struct Bitmap(Table<u64>);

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

    /// Marks the words of an unmarked object, or unmarks those of a marked one.
    ///
    /// # Safety
    /// The `size` bytes are in the heap and are at least a word, and no other thread uses the bitmap.
    #[inline(always)]
    pub unsafe fn flip(&self, object: Ref, size: usize) {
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

    /// Marks the words of an object, and returns whether this was the first call to do so.
    ///
    /// # Safety
    /// The `size` bytes are in the heap and are at least a word. Other threads only read and claim meanwhile.
    #[inline(always)]
    pub unsafe fn claim(&self, object: Ref, size: usize) -> bool {
        // SAFETY: the table covers the object.
        let entry = |address| unsafe { AtomicU64::from_ptr(self.0.entry(address)) };
        let low_bits = |words: usize| u64::MAX >> 64_usize.saturating_sub(words);
        let first = bit_index(object.0);
        if entry(object.0).fetch_or(low_bits(size / WORD) << first, Relaxed) >> first & 1 != 0 {
            return false;
        }
        let end = object.0 + size;
        let mut card = (object.0 / CARD + 1) * CARD;
        while card < end {
            entry(card).fetch_or(low_bits((end - card) / WORD), Relaxed);
            card += CARD;
        }
        true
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

    pub fn expect_use(&self, range: &Range<usize>) {
        self.0.expect_use(range);
    }

    pub fn clear(&self) {
        self.0.reset();
    }
}
