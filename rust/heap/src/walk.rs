//! Visiting the objects of the spaces that move, without marking.
//!
//! Objects there lie end to end. The only gaps are the unused ends of threads' buffers, which are zero.

use std::sync::atomic::Ordering::Relaxed;

use layout::Ref;
use layout::object::ALIGNMENT;

use crate::Heap;

impl Heap {
    /// Visits every object that is neither pinned nor large, the dead ones that are not yet collected too.
    ///
    /// # Safety
    /// No other thread touches an object, and every object has its header.
    pub unsafe fn for_each_small_object(&self, mut visit: impl FnMut(Ref)) {
        let state = self.state.lock();
        let spaces = [state.old.used(), state.survivors.used(), state.eden_start..self.eden.top.load(Relaxed)];
        drop(state);
        for space in spaces {
            let mut next = space.start;
            while next < space.end {
                let object = Ref(next);
                // SAFETY: the address is the start of an object, or in a gap.
                unsafe {
                    if object.class_id().0 == 0 {
                        next += ALIGNMENT;
                    } else {
                        next += self.size_of(object);
                        visit(object);
                    }
                }
            }
        }
    }
}
