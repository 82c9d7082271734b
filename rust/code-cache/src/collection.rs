//! Marking and sweeping. Which code is running, and which is still wanted, is for the caller to say.
//!
//! Code cannot be freed while a thread is inside it, or will return into it. Each method has a mark bit for that:
//!
//! 1. Beginning a collection clears the marks.
//! 2. The caller marks an address in the method of every compiled frame of every thread. That takes no lock.
//! 3. Sweeping frees each method that is unmarked and that the caller calls garbage.
//!
//! An unmarked method may well be called again, so the marks only say what *must* stay. The caller has to see to it
//! that no thread enters a method between marking and its being freed, or afterwards; the VM keeps the world stopped
//! until it has unlinked what was swept. A method that is committed meanwhile starts out marked. Frozen code is shared
//! with other processes, and is never freed.

use std::sync::Arc;

use parking_lot::MutexGuard;

use crate::entry::{Entry, HEADER};
use crate::memory::TRAP;
use crate::store::Store;

/// A collection under way. Code that is marked, frozen, or committed meanwhile survives it.
pub struct Collection<'a, T> {
    store: &'a Store<T>,
    _only_one: MutexGuard<'a, ()>,
}

impl<'a, T> Collection<'a, T> {
    pub(crate) fn begin(store: &'a Store<T>, only_one: MutexGuard<'a, ()>) -> Self {
        let state = store.state.lock();
        state.methods.range(state.frozen..).for_each(|&offset| store.marks.clear(offset));
        Collection { store, _only_one: only_one }
    }

    /// Marks the method that holds `address`, if any.
    pub fn mark(&self, address: usize) {
        if let Some(start) = self.store.owners.start_of(address.wrapping_sub(self.store.code_start)) {
            self.store.marks.set(start);
        }
    }

    /// Visits, by address, the owner of each method that a sweep could free. It holds the cache's lock meanwhile.
    pub fn for_each_unmarked(&self, mut visit: impl FnMut(&Arc<T>)) {
        let state = self.store.state.lock();
        for &offset in state.methods.range(state.frozen..).filter(|&&offset| !self.store.marks.get(offset)) {
            // SAFETY: listed methods are committed, and none is freed while the lock is held.
            visit(unsafe { Entry::<T>::at(self.store.code_start + offset) }.owner());
        }
    }

    /// Frees each unmarked method for which `is_garbage`, and returns the owners. It is called with
    /// the cache's lock held.
    ///
    /// # Safety
    /// No thread runs, will enter, or has an [`Entry`] for a method that is freed.
    pub unsafe fn sweep(self, is_garbage: impl FnMut(&Arc<T>) -> bool) -> Vec<Arc<T>> {
        // SAFETY: passed on.
        unsafe { self.sweep_with_notice(is_garbage, |_| {}) }
    }

    /// Like [`Collection::sweep`], but first shows `notice` all that it will free, while the code is still whole.
    ///
    /// # Safety
    /// As for [`Collection::sweep`].
    pub unsafe fn sweep_with_notice(
        self,
        mut is_garbage: impl FnMut(&Arc<T>) -> bool,
        notice: impl FnOnce(&[Arc<T>]),
    ) -> Vec<Arc<T>> {
        let store = self.store;
        let state = &mut *store.state.lock();
        // SAFETY: listed methods are committed, and each is freed after its last use here.
        let entry = |offset: usize| unsafe { Entry::<T>::at(store.code_start + offset) };
        let is_dead = |&offset: &usize| !store.marks.get(offset) && is_garbage(entry(offset).owner());
        let dead = Vec::from_iter(state.methods.extract_if(state.frozen.., is_dead));
        let owners = Vec::from_iter(dead.iter().map(|&offset| entry(offset).owner().clone()));
        notice(&owners);
        for offset in dead {
            let entry = entry(offset);
            let size = entry.code().len();
            let data = entry.data_block();
            store.owners.remove(offset, size);
            // SAFETY: no one uses the method, by the caller's promise. It has left the list, so its owner is taken only
            // here, and these are the blocks that were reserved for it.
            unsafe {
                drop(std::ptr::read(entry.owner()));
                std::ptr::write_bytes((store.writable.start + offset) as *mut u8, TRAP, size);
                state.code.free(store.writable.start + offset - HEADER, HEADER + size);
                state.data.free(data.start, data.len());
            }
        }
        state.code.trim();
        state.data.trim();
        owners
    }
}
