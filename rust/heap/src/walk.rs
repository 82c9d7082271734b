//! Visiting the objects of the old and the survivor space, without marking.
//!
//! They lie end to end, but for the *gaps* that the workers of a crew leave at the ends of their buffers. A gap begins
//! with a header that has no class, and its size in place of the status.

use std::ops::Range;

use layout::object::{CLASS_OFFSET, STATUS_OFFSET};
use layout::{ClassId, Ref};

use crate::object::{Classes, Object};

const NO_CLASS: ClassId = ClassId(0);

/// # Safety
/// `range` is free, and is at least a word and at most a small object.
pub unsafe fn leave_gap(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe {
        *Ref(range.start).at(STATUS_OFFSET) = range.len() as u32;
        *Ref(range.start).at(CLASS_OFFSET) = NO_CLASS;
    }
}

/// The size of the gap at `address`, if that is one.
///
/// # Safety
/// An object or a gap starts there.
#[inline(always)]
pub unsafe fn gap_at(address: Ref) -> Option<usize> {
    // SAFETY: both have a header.
    unsafe { (address.class_id() == NO_CLASS).then(|| *address.at::<u32>(STATUS_OFFSET) as usize) }
}

/// The objects that start in `range`.
///
/// # Safety
/// `range` is in the used part of one of those spaces, and begins with an object or a gap. Every object in it has its
/// header, and keeps its place meanwhile.
#[inline(always)]
pub unsafe fn objects<'a>(classes: Classes, mut range: Range<usize>) -> impl Iterator<Item = Object<'a>> {
    // SAFETY: each object or gap is followed by another.
    std::iter::from_fn(move || unsafe {
        while !range.is_empty() {
            let Some(size) = gap_at(Ref(range.start)) else {
                let object = classes.view(Ref(range.start));
                range.start += object.size();
                return Some(object);
            };
            range.start += size;
        }
        None
    })
}
