//! A method in the cache, and the two steps that put it there.
//!
//! ```text
//! code space:  | Header | code |        data space:  | Arc<T> | tables |
//! ```

use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::MutexGuard;

use crate::mspace::{BLOCK_OFFSET, GRANULE};
use crate::{CodeCache, State};

/// Lies just before a method's code.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Header {
    pub code_size: u32,
    frame_size: u32,
    /// How far before the code its block in the data space is.
    data_distance: u32,
    tables_size: u32,
}

pub(crate) const HEADER: usize = size_of::<Header>();
const OWNER: usize = size_of::<Arc<()>>();
const _: () = assert!(BLOCK_OFFSET + HEADER == GRANULE, "code starts on a granule");

/// A view of a committed method, whose owner is a `T`.
pub struct Entry<'a, T> {
    address: usize,
    header: Header,
    owner: PhantomData<&'a Arc<T>>,
}

impl<'a, T> Entry<'a, T> {
    /// # Safety
    /// A committed method starts at `address`, and is not freed during `'a`.
    #[inline]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Entry { address, header: unsafe { *((address - HEADER) as *const Header) }, owner: PhantomData }
    }

    /// Of the first instruction.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline]
    pub fn code(&self) -> &'a [u8] {
        // SAFETY: the code is readable, and does not change.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.header.code_size as usize) }
    }

    pub fn frame_size(&self) -> u32 {
        self.header.frame_size
    }

    /// The memory that [`Reservation::tables`] gave. Its owner may go on changing it.
    #[inline]
    pub fn tables(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut((self.data_block().0 + OWNER) as *mut u8, self.header.tables_size as usize)
    }

    #[inline]
    pub fn owner(&self) -> &'a Arc<T> {
        // SAFETY: `commit` wrote it there, and only freeing the method takes it.
        unsafe { &*(self.data_block().0 as *const Arc<T>) }
    }

    /// The address and the size.
    #[inline]
    pub(crate) fn data_block(&self) -> (usize, usize) {
        (self.address - self.header.data_distance as usize, OWNER + self.header.tables_size as usize)
    }
}

/// Room for one method, whose final addresses are known. It holds the cache's lock; dropping it
/// gives the room back.
pub struct Reservation<'a, T> {
    cache: &'a CodeCache<T>,
    state: MutexGuard<'a, State>,
    /// In the writable view.
    code_block: usize,
    code_size: usize,
    data_block: usize,
    tables_size: usize,
    is_committed: bool,
}

impl<T> CodeCache<T> {
    /// Fails if either half has no room within the present capacity.
    pub fn reserve(&self, code_size: usize, tables_size: usize) -> Option<Reservation<'_, T>> {
        assert!(code_size > 0);
        let mut state = self.state.lock();
        let code_block = state.code.allocate(HEADER.saturating_add(code_size))?;
        let Some(data_block) = state.data.allocate(OWNER.saturating_add(tables_size)) else {
            // SAFETY: it has just been allocated.
            unsafe { state.code.free(code_block, HEADER + code_size) };
            return None;
        };
        Some(Reservation { cache: self, state, code_block, code_size, data_block, tables_size, is_committed: false })
    }
}

impl<T> Reservation<'_, T> {
    /// Where the code will run, aligned to 32.
    pub fn address(&self) -> usize {
        self.code_block + HEADER - self.cache.writable.start + self.cache.code_start
    }

    pub fn code(&mut self) -> &mut [u8] {
        // SAFETY: the block is reserved, and no one runs it yet.
        unsafe { std::slice::from_raw_parts_mut((self.code_block + HEADER) as *mut u8, self.code_size) }
    }

    /// At their final address, aligned to 8, and not zeroed.
    pub fn tables(&mut self) -> &mut [u8] {
        // SAFETY: the block is reserved.
        unsafe { std::slice::from_raw_parts_mut((self.data_block + OWNER) as *mut u8, self.tables_size) }
    }

    /// Makes the method known to lookups and collections. The cache keeps `owner` until it frees it.
    pub fn commit(mut self, frame_size: u32, owner: Arc<T>) {
        let header = Header {
            code_size: self.code_size as u32,
            frame_size,
            data_distance: (self.address() - self.data_block) as u32,
            tables_size: self.tables_size as u32,
        };
        // SAFETY: both blocks are reserved, aligned, and start with room for these.
        unsafe {
            (self.code_block as *mut Header).write(header);
            (self.data_block as *mut Arc<T>).write(owner);
        }
        let offset = self.address() - self.cache.code_start;
        self.cache.owners.set(offset, self.code_size, true);
        // A collection under way has not seen it run. The next one starts by clearing the mark.
        self.cache.marks.set(offset);
        self.state.methods.insert(offset);
        self.state.has_new_code = true;
        self.is_committed = true;
    }
}

impl<T> Drop for Reservation<'_, T> {
    fn drop(&mut self) {
        if !self.is_committed {
            // SAFETY: `reserve` allocated them with these sizes.
            unsafe {
                self.state.code.free(self.code_block, HEADER + self.code_size);
                self.state.data.free(self.data_block, OWNER + self.tables_size);
            }
        }
    }
}
