//! Forking. Both views of the code are shared mappings, so a child needs memory of its own for all
//! that either process may still write.
//!
//! Before a fork, the code so far is frozen: it stays shared and is never freed, and both processes
//! go on in the space after it. Once a quarter of the maximum would be frozen, the child gets a copy
//! of the newer code instead.

use std::io;

use crate::memory::{Backing, CodeFile, View};
use crate::mspace::Mspace;
use crate::{CodeCache, State};

/// The child's code memory. The parent drops it after the fork.
pub struct Fork(CodeFile);

impl<T> CodeCache<T> {
    /// From here until the fork has happened, no thread may change the cache.
    pub fn prepare_fork(&self) -> io::Result<Fork> {
        let mut state = self.state.lock();
        state.code.trim();
        let end = state.frozen + state.code.footprint();
        if state.has_new_code && end <= self.max_capacity / 4 {
            self.open_code_space(&mut state, end)?;
        }
        state.has_new_code = false;
        // SAFETY: the footprint is mapped, and the lock keeps it from changing.
        let contents = unsafe {
            std::slice::from_raw_parts((self.writable.start + state.frozen) as *const u8, state.code.footprint())
        };
        CodeFile::new(self.half() - state.frozen, contents).map(Fork)
    }

    /// The first thing to do in the child.
    ///
    /// # Safety
    /// `fork` is this cache's, which has not changed since it made it.
    pub unsafe fn enter_child(&self, fork: Fork) -> io::Result<()> {
        // SAFETY: the file holds the same as the memory that it replaces.
        unsafe { self.show(self.state.lock().frozen, &fork.0) }
    }

    /// Freezes what lies before `start`, and starts an empty mspace there.
    pub(crate) fn open_code_space(&self, state: &mut State, start: usize) -> io::Result<()> {
        // SAFETY: no code lies beyond `start`, and the old mspace's memory is never written again.
        unsafe {
            self.show(start, &CodeFile::new(self.half() - start, &[])?)?;
            self.writable.seal(start);
            state.frozen_code_bytes += state.code.used();
            state.code = Mspace::new(self.writable.start + start, Backing::File);
        }
        state.frozen = start;
        self.set_limits(state);
        Ok(())
    }

    /// # Safety
    /// As for `Mapping::show`.
    unsafe fn show(&self, start: usize, file: &CodeFile) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.reservation.show(self.half() + start, file, View::Executable)?;
            self.writable.show(start, file, View::Writable)
        }
    }
}
