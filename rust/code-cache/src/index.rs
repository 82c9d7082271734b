//! Two tables over the granules of the code space, both read without a lock: which method each
//! belongs to, and the marks of a collection. Offsets are from the start of the code space.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU16, AtomicU64};

use crate::memory::Mapping;
use crate::mspace::GRANULE;

/// For each granule of a method: 1 more than its distance from the first. So any address leads to its method's start.
///
/// ```text
/// code   | free | method a        | free | method b  |
/// rows   |  0   |  1  |  2  |  3  |  0   |  1  |  2  |
/// ```
///
/// A distance that does not fit is given as the largest that does, and the search goes on from there.
pub struct Owners {
    table: Mapping,
    granules: usize,
}

impl Owners {
    pub fn new(code_bytes: usize) -> io::Result<Owners> {
        let granules = code_bytes / GRANULE;
        Ok(Owners { table: Mapping::new(granules * size_of::<AtomicU16>(), c"tierup-jit-index")?, granules })
    }

    #[inline]
    fn rows(&self) -> &[AtomicU16] {
        // SAFETY: the mapping has this many, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.table.start as *const AtomicU16, self.granules) }
    }

    fn rows_of(&self, start: usize, size: usize) -> &[AtomicU16] {
        &self.rows()[start / GRANULE..(start + size).div_ceil(GRANULE)]
    }

    pub fn insert(&self, start: usize, size: usize) {
        for (distance, row) in self.rows_of(start, size).iter().enumerate() {
            row.store(u16::try_from(distance + 1).unwrap_or(u16::MAX), Relaxed);
        }
    }

    pub fn remove(&self, start: usize, size: usize) {
        self.rows_of(start, size).iter().for_each(|row| row.store(0, Relaxed));
    }

    /// Where the method that has `offset`'s granule starts: one load for each 2 MB of it.
    #[inline]
    pub fn start_of(&self, offset: usize) -> Option<usize> {
        let mut granule = offset / GRANULE;
        loop {
            let row = self.rows().get(granule)?.load(Acquire);
            granule -= usize::from(row.checked_sub(1)?);
            if row != u16::MAX {
                return Some(granule * GRANULE);
            }
        }
    }
}

/// A bit for each granule. That of a method's first granule is its mark.
pub struct Marks {
    table: Mapping,
    words: usize,
}

impl Marks {
    pub fn new(code_bytes: usize) -> io::Result<Marks> {
        let words = (code_bytes / GRANULE).div_ceil(64);
        Ok(Marks { table: Mapping::new(words * size_of::<AtomicU64>(), c"tierup-jit-marks")?, words })
    }

    fn bit(&self, offset: usize) -> (&AtomicU64, u64) {
        // SAFETY: the mapping has this many, and lives as long as `self`.
        let words = unsafe { std::slice::from_raw_parts(self.table.start as *const AtomicU64, self.words) };
        (&words[offset / GRANULE / 64], 1 << (offset / GRANULE % 64))
    }

    pub fn set(&self, offset: usize) {
        let (word, bit) = self.bit(offset);
        word.fetch_or(bit, Relaxed);
    }

    pub fn clear(&self, offset: usize) {
        let (word, bit) = self.bit(offset);
        word.fetch_and(!bit, Relaxed);
    }

    pub fn get(&self, offset: usize) -> bool {
        let (word, bit) = self.bit(offset);
        word.load(Relaxed) & bit != 0
    }
}
