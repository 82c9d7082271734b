//! The two steps that put a method in the cache: reserve room, so that the code can be written for its final address,
//! and commit it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use parking_lot::MutexGuard;

use crate::entry::{HEADER, Header, OWNER};
use crate::store::{State, Store};

/// Room for one method, whose final addresses are known. It holds the cache's lock; dropping it
/// gives the room back.
pub struct Reservation<'a, T> {
    store: &'a Store<T>,
    state: MutexGuard<'a, State>,
    /// In the writable view.
    code_block: usize,
    code_size: usize,
    data_block: usize,
    tables_size: usize,
    is_committed: bool,
}

impl<'a, T> Reservation<'a, T> {
    pub(crate) fn new(store: &'a Store<T>, code_size: usize, tables_size: usize) -> Option<Self> {
        assert!(code_size > 0);
        let mut state = store.state.lock();
        let code_block = state.code.allocate(HEADER.saturating_add(code_size))?;
        let Some(data_block) = state.data.allocate(OWNER.saturating_add(tables_size)) else {
            // SAFETY: it has just been allocated.
            unsafe { state.code.free(code_block, HEADER + code_size) };
            return None;
        };
        Some(Reservation { store, state, code_block, code_size, data_block, tables_size, is_committed: false })
    }

    /// Where the code will run, aligned to 32.
    pub fn address(&self) -> usize {
        self.code_block + HEADER - self.store.writable.start + self.store.code_start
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
        let offset = self.address() - self.store.code_start;
        // A lookup of any address, without the lock, must not find the method before its header.
        fence(Release);
        self.store.owners.insert(offset, self.code_size);
        // A collection under way has not seen it run. The next one starts by clearing the mark.
        self.store.marks.set(offset);
        self.state.methods.insert(offset);
        self.state.has_new_code = true;
        self.is_committed = true;
    }
}

impl<T> Drop for Reservation<'_, T> {
    fn drop(&mut self) {
        if !self.is_committed {
            // SAFETY: `new` allocated them with these sizes, and nothing else knows of them.
            unsafe {
                self.state.code.free(self.code_block, HEADER + self.code_size);
                self.state.data.free(self.data_block, OWNER + self.tables_size);
            }
        }
    }
}
