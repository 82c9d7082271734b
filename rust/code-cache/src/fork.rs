//! Forking. Both views of the code are shared mappings, so a child needs memory of its own for all
//! that either process may still write.
//!
//! Before a fork, the code so far is frozen: it stays shared and is never freed, and both processes
//! go on in the space after it. Once a quarter of the maximum would be frozen, the child gets a copy
//! of the newer code instead.

use std::io;

use crate::memory::CodeFile;
use crate::store::Store;

/// The child's code memory. The parent drops it after the fork.
pub struct Fork(CodeFile);

impl Fork {
    pub(crate) fn prepare<T>(store: &Store<T>) -> io::Result<Fork> {
        let mut state = store.state.lock();
        state.code.trim();
        let end = state.frozen + state.code.footprint();
        if state.has_new_code && end <= store.max_capacity / 4 {
            // SAFETY: that is where the footprint ends.
            unsafe { store.open_code_space(&mut state, end) }?;
        }
        state.has_new_code = false;
        // SAFETY: the footprint is mapped, and the lock keeps it from changing.
        let contents = unsafe {
            std::slice::from_raw_parts((store.writable.start + state.frozen) as *const u8, state.code.footprint())
        };
        CodeFile::new(store.half() - state.frozen, contents).map(Fork)
    }

    /// # Safety
    /// It was prepared from `store`, which has not changed since.
    pub(crate) unsafe fn enter_child<T>(self, store: &Store<T>) -> io::Result<()> {
        let state = store.state.lock();
        // SAFETY: the file holds the same as the memory that it replaces.
        unsafe { store.show(&state, state.frozen, &self.0) }
    }
}
