//! Visiting the objects of the old and the survivor space, without marking. They lie end to end.

use std::ops::Range;

use layout::Ref;

use crate::object::Classes;

/// # Safety
/// `space` is the used part of one of those. Every object in it has its header, and keeps its place meanwhile.
pub unsafe fn for_each_object(classes: Classes, space: Range<usize>, mut visit: impl FnMut(Ref)) {
    let mut next = space.start;
    while next < space.end {
        let object = Ref(next);
        // SAFETY: the address is the start of an object.
        next += unsafe { classes.view(object) }.size();
        visit(object);
    }
}
