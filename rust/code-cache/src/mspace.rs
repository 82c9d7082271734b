//! An mspace: dlmalloc over one range, which it takes from the start as needed, up to a limit.
//!
//! Every block, with dlmalloc's word before it, is a whole number of granules. So each starts
//! [`BLOCK_OFFSET`] bytes into a granule, and alignment costs no slivers between blocks.

use std::cell::Cell;

use dlmalloc::{Allocator, Dlmalloc};

use crate::memory::{Backing, PAGE};

pub const GRANULE: usize = 32;
pub const BLOCK_OFFSET: usize = 16;
pub const OVERHEAD: usize = size_of::<usize>();
/// What dlmalloc keeps for itself at the end of its memory, rounded up so that a block can end there.
pub const END_RESERVE: usize = 4 * GRANULE - (BLOCK_OFFSET - OVERHEAD);
/// How much of either end of a free block dlmalloc may use for its lists.
const LINKS: usize = 64;

/// What dlmalloc takes for the operating system.
struct Core {
    start: usize,
    backing: Backing,
    /// How much of the range dlmalloc has been given.
    footprint: Cell<usize>,
    limit: usize,
}

// SAFETY: it hands out consecutive parts of its range, each once until it is given back.
unsafe impl Allocator for Core {
    /// Less than `size` may do, because dlmalloc adds it to the free block at the end.
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let size = size.min(self.limit.saturating_sub(self.footprint.get()));
        let given = self.footprint.replace(self.footprint.get() + size);
        let start = if size == 0 { 0 } else { self.start + given };
        (start as *mut u8, size, 0)
    }

    fn free_part(&self, _start: *mut u8, old_size: usize, new_size: usize) -> bool {
        // SAFETY: dlmalloc has finished with the end of its one segment.
        unsafe { self.backing.release(self.start + new_size..self.start + old_size) };
        self.footprint.set(new_size);
        true
    }

    fn remap(&self, _start: *mut u8, _old_size: usize, _new_size: usize, _can_move: bool) -> *mut u8 {
        std::ptr::null_mut()
    }

    fn free(&self, _start: *mut u8, _size: usize) -> bool {
        false
    }

    fn can_release_part(&self, _flags: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

pub struct Mspace {
    /// Boxed, because free blocks point back into it.
    malloc: Box<Dlmalloc<Core>>,
    /// Of its range, which no limit exceeds.
    size: usize,
    used: usize,
}

/// The bytes that a block of `size` takes up.
pub fn cost(size: usize) -> usize {
    (size + OVERHEAD).next_multiple_of(GRANULE)
}

impl Mspace {
    /// # Safety
    /// The `size` bytes from `start` are writable pages with this backing, and belong to the space while it is in use.
    pub unsafe fn new(start: usize, size: usize, backing: Backing) -> Mspace {
        let mut malloc = Dlmalloc::new_with_allocator(Core { start, backing, footprint: Cell::new(0), limit: 0 });
        malloc.set_granularity(PAGE);
        Mspace { malloc: Box::new(malloc), size, used: 0 }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.malloc.allocator_mut().limit = limit.min(self.size);
    }

    pub fn limit(&self) -> usize {
        self.malloc.allocator().limit
    }

    pub fn footprint(&self) -> usize {
        self.malloc.allocator().footprint.get()
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn allocate(&mut self, size: usize) -> Option<usize> {
        if size > self.malloc.allocator().limit {
            return None;
        }
        // SAFETY: the core's memory is this space's alone.
        let block = unsafe { self.malloc.c_malloc(cost(size) - OVERHEAD) } as usize;
        if block == 0 {
            return None;
        }
        assert_eq!(block % GRANULE, BLOCK_OFFSET);
        self.used += cost(size);
        Some(block)
    }

    /// # Safety
    /// `allocate(size)` returned `block`, which is not used again.
    pub unsafe fn free(&mut self, block: usize, size: usize) {
        self.used -= cost(size);
        // SAFETY: the caller's promise. The pages are released first, and without the ends, where dlmalloc then writes.
        unsafe {
            self.malloc.allocator().backing.release(block + LINKS..(block + size).saturating_sub(LINKS));
            self.malloc.c_free(block as *mut u8);
        }
    }

    /// Gives back the free pages at the end.
    pub fn trim(&mut self) {
        // SAFETY: it touches only free memory.
        unsafe { self.malloc.trim(0) };
    }
}
