//! The mark bitmap of a full collection.
//!
//! It has a bit for each word, so one `u64` for each card. Every word of a movable object is marked, which lets
//! compaction find an address by counting bits; of a fixed object, just the first.

use std::io;
use std::ops::Range;

use layout::Ref;

use crate::memory::{CARD, Table};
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
        unsafe { *self.0.entry(address) }
    }

    /// # Safety
    /// `object` is in the heap.
    #[inline(always)]
    pub unsafe fn is_marked(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (self.card(object.0) >> bit_index(object.0)) & 1 != 0 }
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

    pub fn clear(&self) {
        self.0.reset();
    }
}
