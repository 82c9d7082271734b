//! Hot methods of the library, done in Rust in place of their Java bodies. Both tiers gain by it.
//!
//! A leaf cannot throw, so it replaces only a method whose Java callers have checked its arguments.
//! A data race, as on a shared `StringBuilder`, can still undo such a check. So each range is cut to
//! its array: a race may give a wrong result, but never touches other memory.

pub mod arrays;
pub mod big_integer;
pub mod ciphers;
pub mod digests;
pub mod math;
pub mod sort;
pub mod strings;

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;

/// An argument of a leaf: null, or an array of `T` that stays put until the leaf returns.
#[repr(transparent)]
struct Array<T>(Ref, std::marker::PhantomData<T>);

impl<T> Array<T> {
    fn len(&self) -> usize {
        // SAFETY: the binding's descriptor says that it is an array.
        if self.0.is_null() { 0 } else { unsafe { self.0.length() } }
    }

    /// As much as the array has of `count` values of `U`, starting at value `start`.
    fn locate<U>(&self, start: i32, count: i32) -> *mut [U] {
        let length = self.len() * size_of::<T>() / size_of::<U>();
        let start = length.min(start as usize);
        let count = (length - start).min(count.max(0) as usize);
        std::ptr::slice_from_raw_parts_mut(self.0.at(ELEMENTS_OFFSET + start * size_of::<U>()), count)
    }

    /// Part of the array, seen as another primitive type.
    fn view<U>(&self, start: i32, count: i32) -> &[U] {
        // SAFETY: the range is in the array, whose elements are aligned for every primitive type.
        unsafe { &*self.locate(start, count) }
    }

    fn view_mut<U>(&mut self, start: i32, count: i32) -> &mut [U] {
        // SAFETY: as in `view`. The library passes no array as both a source and a target.
        unsafe { &mut *self.locate(start, count) }
    }

    fn part(&self, start: i32, count: i32) -> &[T] {
        self.view(start, count)
    }

    fn part_mut(&mut self, start: i32, count: i32) -> &mut [T] {
        self.view_mut(start, count)
    }

    fn all(&self) -> &[T] {
        self.part(0, i32::MAX)
    }
}

/// An index as Java gives it: counted from `start`, or -1.
fn index_from(start: i32, found: Option<usize>) -> i32 {
    found.map_or(-1, |index| start + index as i32)
}
