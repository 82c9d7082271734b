//! Objects in the heap.
//!
//! An object is 8-aligned and starts with a 32-bit status word and a 32-bit [`ClassId`]. An array
//! continues with its length, and a class mirror with a [`MirrorInfo`].

use std::sync::atomic::AtomicU32;

use serde::{Deserialize, Serialize};

/// The byte offset of a class's record in the class space. No class has id 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(transparent)]
pub struct ClassId(pub u32);

pub const ALIGNMENT: usize = 8;
pub const STATUS_OFFSET: usize = 0;
pub const CLASS_OFFSET: usize = 4;
pub const HEADER_SIZE: usize = 8;
pub const LENGTH_OFFSET: usize = 8;
pub const ELEMENTS_OFFSET: usize = 16;

/// The referent is the first field of a `java.lang.ref.Reference`, and is not in its reference map.
pub const REFERENT_OFFSET: usize = HEADER_SIZE;

/// The largest object that is allocated from a thread-local buffer, and so starts young.
pub const MAX_SMALL_SIZE: usize = 32 << 10;

/// Storing a reference writes [`DIRTY_CARD`] to `card_base + (slot address >> CARD_SHIFT)`. For a
/// field of an instance other than a mirror, the object's address may stand in for the slot's.
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;

/// The size of an array with elements of `1 << element_shift` bytes.
#[inline]
pub const fn array_size(length: usize, element_shift: u8) -> usize {
    (ELEMENTS_OFFSET + (length << element_shift)).next_multiple_of(ALIGNMENT)
}

/// The status word. Its low two bits say what the others mean; 0 is unlocked and without a hash.
///
/// A thin lock is taken by compare-and-swap from 0 to the thread's `lock_word`. After that only
/// its owner writes the word, with plain stores: other threads inflate it at a safepoint. An
/// object's age is not here, because the space that holds the object tells it.
pub mod status {
    pub const TAG_MASK: u32 = 3;
    /// Above the tag: 8 bits of re-entry count, then the owner.
    pub const THIN: u32 = 0;
    /// Above the tag: the identity hash.
    pub const HASHED: u32 = 1;
    /// Above the tag: the index of a monitor, which also keeps the hash.
    pub const INFLATED: u32 = 2;
    /// During a collection: the whole header is the new address.
    pub const FORWARDED: u32 = 3;
    pub const PAYLOAD_SHIFT: u32 = 2;
    pub const COUNT_ONE: u32 = 1 << PAYLOAD_SHIFT;
    pub const COUNT_MASK: u32 = 0xff * COUNT_ONE;
    pub const OWNER_SHIFT: u32 = 10;
}

/// Follows the header of a `java.lang.Class`, which never moves and holds its class's static
/// fields after its own: first the references, then the rest.
#[repr(C)]
pub struct MirrorInfo {
    /// The class that this mirror stands for.
    pub class: ClassId,
    pub static_references: u16,
    /// The size of all static fields, in 8-byte words.
    pub static_words: u16,
}

/// The address of an object, or null. It is stale after the next safepoint unless it is in a root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Ref(pub usize);

impl Ref {
    pub const NULL: Ref = Ref(0);

    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The address of whatever lies at `offset` in the object.
    #[inline]
    pub const fn at<T>(self, offset: usize) -> *mut T {
        self.0.wrapping_add(offset) as *mut T
    }

    /// # Safety
    /// `self` is a current, non-null reference.
    #[inline]
    pub unsafe fn class_id(self) -> ClassId {
        // SAFETY: every object has a header.
        unsafe { *self.at(CLASS_OFFSET) }
    }

    /// # Safety
    /// `self` is a current, non-null reference, and the result is not kept past a safepoint.
    #[inline]
    pub unsafe fn status<'a>(self) -> &'a AtomicU32 {
        // SAFETY: every object has an aligned header.
        unsafe { AtomicU32::from_ptr(self.at(STATUS_OFFSET)) }
    }

    /// # Safety
    /// `self` is a current reference to an array.
    #[inline]
    pub unsafe fn length(self) -> usize {
        // SAFETY: every array has a length.
        unsafe { *self.at::<u32>(LENGTH_OFFSET) as usize }
    }
}
