//! The references that metadata holds.
//!
//! They are elements of pinned arrays that hang on the owner's own object, a mirror or a `ClassLoader`. So the
//! collector needs no list of them, they have fixed addresses for code to load from, and they die with their owner.

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;

use crate::sync::Lock;

/// An element of a pinned array. It is valid while its owner is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Root(usize);

impl Root {
    pub fn address(self) -> usize {
        self.0
    }

    /// The object, until the next safepoint.
    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: the owner keeps the array alive.
        unsafe { (self.0 as *const Ref).read_volatile() }
    }
}

/// Hands out roots from a chain of arrays. The newest hangs on the owner's `<anchor>` field, and each holds the one
/// before in its first element.
#[derive(Default)]
pub(crate) struct Anchor {
    pub newest: Lock<Chunk>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Chunk {
    pub array: Ref,
    pub length: usize,
    used: usize,
}

impl Anchor {
    /// The newest array, which is alive exactly as long as the owner.
    pub fn head(&self) -> Ref {
        self.newest.lock().array
    }
}

impl Chunk {
    /// # Safety
    /// `array` is a pinned `Object[]` of this length, which the owner keeps alive.
    pub unsafe fn new(array: Ref, length: usize) -> Chunk {
        Chunk { array, length, used: 0 }
    }

    /// The next element, unless all are in use.
    pub fn claim(&mut self) -> Option<Root> {
        let root =
            (self.used < self.length).then(|| Root(self.array.0 + ELEMENTS_OFFSET + self.used * size_of::<Ref>()))?;
        self.used += 1;
        Some(root)
    }
}
