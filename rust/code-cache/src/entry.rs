//! A method in the cache. It has a block in each half, and its header leads from the one to the other.
//!
//! ```text
//! code space:  | Header | code |        data space:  | Arc<T> | tables |
//! ```

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use crate::mspace::{BLOCK_OFFSET, GRANULE};

/// Lies just before a method's code.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Header {
    pub code_size: u32,
    pub frame_size: u32,
    /// How far before the code its block in the data space is.
    pub data_distance: u32,
    pub tables_size: u32,
}

pub(crate) const HEADER: usize = size_of::<Header>();
pub(crate) const OWNER: usize = size_of::<Arc<()>>();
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

    /// The memory that [`crate::Reservation::tables`] gave. Its owner may go on changing it.
    #[inline]
    pub fn tables(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(
            (self.data_block().start + OWNER) as *mut u8,
            self.header.tables_size as usize,
        )
    }

    #[inline]
    pub fn owner(&self) -> &'a Arc<T> {
        // SAFETY: `commit` wrote it there, and only freeing the method takes it.
        unsafe { &*(self.data_block().start as *const Arc<T>) }
    }

    #[inline]
    pub(crate) fn data_block(&self) -> Range<usize> {
        let start = self.address - self.header.data_distance as usize;
        start..start + OWNER + self.header.tables_size as usize
    }
}
