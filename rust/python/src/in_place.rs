//! Adds an enum to a vector without a copy on the stack.
//!
//! An enum is written in parts, and a wide load of those parts stalls the processor. A few such stalls would be much of the
//! cost of a call.

use smallvec::{Array, SmallVec};

/// Like `push`, but the element is made only once there is room for it.
#[inline(always)]
pub fn push<A: Array>(elements: &mut SmallVec<A>, make: impl FnOnce() -> A::Item) {
    let length = elements.len();
    if length == elements.capacity() {
        elements.reserve(1);
    }
    // SAFETY: there is room for one more, and it is written before it is counted.
    unsafe {
        elements.as_mut_ptr().add(length).write(make());
        elements.set_len(length + 1);
    }
}
