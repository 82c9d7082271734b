//! Address space from the operating system. All of this crate's system calls are here.
//!
//! A mapping is private, reads as zeros at first, and is resident only where it has been written.

use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

pub const CACHE_LINE: usize = 64;
pub const PAGE: usize = 4 << 10;
pub const HUGE_PAGE: usize = 2 << 20;

pub struct Mapping {
    start: usize,
    bytes: usize,
}

/// A part of a mapping.
pub struct Pages(pub Arc<Mapping>, pub Range<usize>);

impl Mapping {
    pub fn new(bytes: usize) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice disturbs nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mapping = Mapping { start: start as usize, bytes };
        // Where huge pages are the default, each space and table would start at 2 MB resident.
        mapping.advise(mapping.range(), libc::MADV_NOHUGEPAGE);
        Ok(mapping)
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes
    }

    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        self.advise(range, libc::MADV_HUGEPAGE);
    }

    /// Whether the child of a fork gets the contents of the whole pages in `range`, or zeros.
    pub fn set_inherited(&self, range: Range<usize>, is_inherited: bool) {
        self.advise(range, if is_inherited { libc::MADV_KEEPONFORK } else { libc::MADV_WIPEONFORK });
    }

    /// Makes the whole pages in `range` resident, and leaves their contents. A kernel before Linux 5.14 does nothing.
    pub fn populate(&self, range: Range<usize>) {
        self.advise(range, libc::MADV_POPULATE_WRITE);
    }

    /// Gives back the whole pages in `range`, which then read as zeros.
    pub fn release(&self, range: Range<usize>) {
        self.advise(range, libc::MADV_DONTNEED);
    }

    fn advise(&self, range: Range<usize>, advice: i32) {
        let start = range.start.next_multiple_of(PAGE);
        let end = range.end / PAGE * PAGE;
        if start < end {
            assert!(self.start <= start && end <= self.start + self.bytes);
            // SAFETY: the pages are this mapping's and stay mapped. At worst they turn to zeros, and no reference into
            // a mapping is held across that.
            unsafe { libc::madvise(start as *mut _, end - start, advice) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}

/// # Safety
/// `range` is mapped, and nothing else uses it.
pub unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::write_bytes(range.start as *mut u8, byte, range.len()) };
}

#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address as *const i8, std::arch::x86_64::_MM_HINT_T0)
    };
}

/// The bytes of heap that one entry of a [`Table`] stands for.
pub const CARD: usize = 1 << layout::object::CARD_SHIFT;

/// An integer for each card of the heap, zero at first.
pub struct Table<T> {
    mapping: Arc<Mapping>,
    /// Where the entry for address 0 would be.
    bias: usize,
    entries: PhantomData<T>,
}

impl<T> Table<T> {
    pub fn new(heap: &Range<usize>) -> io::Result<Table<T>> {
        let mapping = Mapping::new((heap.len() / CARD * size_of::<T>()).next_multiple_of(PAGE) + PAGE)?;
        let bias = mapping.start.wrapping_sub(heap.start / CARD * size_of::<T>());
        Ok(Table { mapping: Arc::new(mapping), bias, entries: PhantomData })
    }

    /// The entry for an address. It is valid if the address is in the heap.
    #[inline(always)]
    pub fn entry(&self, address: usize) -> *mut T {
        self.bias.wrapping_add(address / CARD * size_of::<T>()) as *mut T
    }

    /// Prepares for the use of most entries for `range`, in any order. If there are many, huge pages spare a fault for
    /// each 4 KB of them, and most misses in the TLB. Returns where they are.
    pub fn expect_use(&self, range: &Range<usize>) -> Pages {
        let entries = self.entry(range.start) as usize..self.entry(range.end) as usize;
        if entries.len() >= HUGE_PAGE {
            self.mapping.prefer_huge_pages(entries.clone());
        }
        Pages(self.mapping.clone(), entries)
    }

    /// Zeroes every entry, and gives the memory back.
    pub fn reset(&self) {
        self.mapping.release(self.mapping.range());
    }
}
