//! Visiting the objects of the spaces that move, without marking.
//!
//! Objects there lie end to end. The only gaps are the unused ends of threads' buffers, which are zero.

use std::ops::Range;

use layout::Ref;
use layout::object::ALIGNMENT;

use crate::object::Classes;

/// # Safety
/// `space` is the used part of a space that moves. Every object in it has its header, and keeps its place meanwhile.
pub unsafe fn for_each_object(classes: Classes, space: Range<usize>, mut visit: impl FnMut(Ref)) {
    let mut next = space.start;
    while next < space.end {
        let object = Ref(next);
        // SAFETY: the address is the start of an object, or in a gap, where the class reads as 0.
        unsafe {
            if object.class_id().0 == 0 {
                next += ALIGNMENT;
            } else {
                next += classes.view(object).size();
                visit(object);
            }
        }
    }
}
