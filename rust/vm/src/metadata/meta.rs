//! Pointers to metadata.
//!
//! A loader owns its classes and a class its members. They are freed when the collector finds the
//! class's mirror dead, or with the VM. So whoever keeps a pointer across a safepoint must keep the
//! class alive: by a frame, an instance, its mirror, or a class that has resolved it.
//!
//! What is borrowed through a pointer lasts no longer than that pointer, and only metadata can be pointed to:
//!
//! ```compile_fail,E0515
//! fn name(class: tierup_vm::ClassRef) -> &'static str {
//!     &class.name
//! }
//! ```
//!
//! ```compile_fail,E0624
//! let dangling = tierup_vm::Meta::new(&String::new());
//! ```

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;

/// A pointer to a loader, class, method or field. It compares by identity.
#[repr(transparent)]
pub struct Meta<T>(NonNull<T>);

impl<T> Meta<T> {
    pub(crate) fn new(value: &T) -> Meta<T> {
        Meta(NonNull::from(value))
    }

    /// # Safety
    /// `address` came from [`Meta::address`], and the owning class is still loaded.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Meta<T> {
        // SAFETY: it was a reference.
        Meta(unsafe { NonNull::new_unchecked(address as *mut T) })
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the holder keeps the class alive, as the module requires.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

// SAFETY: once published, metadata changes only through atomics and locks.
unsafe impl<T> Send for Meta<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Meta<T> {}
