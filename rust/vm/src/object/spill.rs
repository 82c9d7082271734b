//! Where a thread's handles go once its handle stack is full, so that no input can overflow it.
//!
//! The top of the stack goes on counting past its end, which keeps leaving a scope a single store. An
//! address past the end is never read: it stands for an index here.

use std::cell::{Cell, RefCell};

use layout::Ref;

const CHUNK: usize = 1 << 12;

/// Slots in chunks that never move.
#[derive(Default)]
pub(crate) struct Spill(RefCell<Vec<Box<[Cell<Ref>]>>>);

impl Spill {
    /// Stores `object` at `index`, and returns the slot's address.
    #[cold]
    pub fn put(&self, index: usize, object: Ref) -> *const Ref {
        let mut chunks = self.0.borrow_mut();
        while chunks.len() <= index / CHUNK {
            chunks.push(vec![Cell::default(); CHUNK].into());
        }
        let slot = &chunks[index / CHUNK][index % CHUNK];
        slot.set(object);
        slot.as_ptr()
    }

    /// Visits the first `count` slots, which are all that are in use, and frees the chunks after them.
    pub fn visit(&self, count: usize, visit: &mut dyn FnMut(&mut Ref)) {
        let mut chunks = self.0.borrow_mut();
        chunks.truncate(count.div_ceil(CHUNK));
        for slot in chunks.iter().flatten().take(count) {
            let mut object = slot.get();
            visit(&mut object);
            slot.set(object);
        }
    }
}
