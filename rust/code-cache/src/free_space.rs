//! How the room in the code space is split up. The allocator does not tell, so it follows from where the methods are.

use crate::entry::{Entry, HEADER};
use crate::mspace::{BLOCK_OFFSET, END_RESERVE, OVERHEAD, cost};
use crate::store::Store;

/// The gaps between methods, and the room after the last, within the present capacity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FreeSpace {
    pub blocks: usize,
    /// The size of the largest code that would fit.
    pub largest_block: usize,
}

impl FreeSpace {
    pub(crate) fn of<T>(store: &Store<T>) -> FreeSpace {
        let state = store.state.lock();
        let mut free = FreeSpace::default();
        let mut end_of_previous = state.frozen + BLOCK_OFFSET - OVERHEAD;
        for &offset in state.methods.range(state.frozen..) {
            // SAFETY: the lock keeps every method from being freed.
            let size = unsafe { Entry::<T>::at(store.code_start + offset) }.code().len();
            let start = offset - HEADER - OVERHEAD;
            free.add_gap(start - end_of_previous);
            end_of_previous = start + cost(HEADER + size);
        }
        free.add_gap((state.frozen + state.code.limit()).saturating_sub(end_of_previous + END_RESERVE));
        free
    }

    fn add_gap(&mut self, bytes: usize) {
        if bytes > 0 {
            self.blocks += 1;
            self.largest_block = self.largest_block.max(bytes - OVERHEAD - HEADER);
        }
    }
}
