//! The size and the reference slots of an object, from its class's record.

use std::ops::Range;

use layout::object::{ELEMENTS_OFFSET, HEADER_SIZE, MirrorInfo, REFERENT_OFFSET, array_size};
use layout::{ClassId, ClassInfo, Ref, Shape};

pub const WORD: usize = size_of::<Ref>();

/// The address of a reference field or element in the heap.
pub type Slot = *mut Ref;

#[derive(Clone, Copy)]
pub struct Classes {
    base: usize,
}

impl Classes {
    pub fn new(base: usize) -> Classes {
        Classes { base }
    }

    /// # Safety
    /// `id` names a loaded class.
    #[inline(always)]
    pub unsafe fn get<'a>(self, id: ClassId) -> &'a ClassInfo {
        // SAFETY: an id is the offset of a record, which outlives the class's instances.
        unsafe { &*((self.base + id.0 as usize) as *const ClassInfo) }
    }

    /// # Safety
    /// `object` has its header, and stays where it is while the result is in use.
    #[inline(always)]
    pub unsafe fn view<'a>(self, object: Ref) -> Object<'a> {
        // SAFETY: the caller's promise.
        Object { address: object, class: unsafe { self.get(object.class_id()) } }
    }

    /// # Safety
    /// As for [`Classes::view`], but the header, which held `id`, may have been overwritten.
    #[inline(always)]
    pub unsafe fn view_as<'a>(self, object: Ref, id: ClassId) -> Object<'a> {
        // SAFETY: the caller's promise.
        Object { address: object, class: unsafe { self.get(id) } }
    }
}

/// A well-formed object. Making one is unsafe, so that reading its shape is not.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    address: Ref,
    pub class: &'a ClassInfo,
}

impl<'a> Object<'a> {
    #[inline(always)]
    pub fn address(self) -> Ref {
        self.address
    }

    /// # Safety
    /// The object has been copied to `address`.
    #[inline(always)]
    pub unsafe fn moved_to(self, address: Ref) -> Object<'a> {
        Object { address, ..self }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        if self.class.shape == Shape::Instance {
            return self.class.instance_size as usize;
        }
        match self.class.shape {
            Shape::PrimitiveArray | Shape::ReferenceArray => array_size(self.length(), self.class.element_shift),
            Shape::Mirror => self.class.instance_size as usize + self.mirror().static_words as usize * WORD,
            _ => self.class.instance_size as usize,
        }
    }

    #[inline(always)]
    fn length(self) -> usize {
        // SAFETY: only called for arrays.
        unsafe { self.address.length() }
    }

    fn mirror(self) -> &'a MirrorInfo {
        // SAFETY: only called for mirrors, where this follows the header.
        unsafe { &*self.address.at(HEADER_SIZE) }
    }

    /// The addresses of this object, if it is an array of references that has more than `bytes`.
    #[inline(always)]
    pub fn long_array(self, bytes: usize) -> Option<Range<usize>> {
        let is_long = self.class.shape == Shape::ReferenceArray && self.length() * WORD > bytes;
        is_long.then(|| self.address.0..self.address.0 + self.size())
    }

    /// The slot of the referent, if this is a `java.lang.ref.Reference`.
    #[inline(always)]
    pub fn referent(self) -> Option<Slot> {
        use Shape::*;
        matches!(self.class.shape, SoftReference | WeakReference | FinalReference | PhantomReference)
            .then(|| self.address.at(REFERENT_OFFSET))
    }

    /// Visits every reference slot but the referent. The last comes first, so that a tracer that
    /// stacks them goes on with the first.
    #[inline(always)]
    pub fn for_each_slot(self, visit: impl FnMut(Slot)) {
        self.for_each_slot_near(0..usize::MAX, visit);
    }

    /// The same, but leaves out elements and static fields outside `window`.
    #[inline(always)]
    pub fn for_each_slot_near(self, window: Range<usize>, mut visit: impl FnMut(Slot)) {
        for index in (0..self.class.reference_count as usize).rev() {
            // SAFETY: the record lists `reference_count` offsets.
            visit(self.address.at(unsafe { *self.class.reference_offsets.add(index) } as usize));
        }
        let (offset, count) = match self.class.shape {
            Shape::ReferenceArray => (ELEMENTS_OFFSET, self.length()),
            Shape::Mirror => (self.class.instance_size as usize, self.mirror().static_references as usize),
            _ => return,
        };
        let first = self.address.0 + offset;
        let mut slot = window.end.min(first + count * WORD);
        while slot > window.start.max(first) {
            slot -= WORD;
            visit(slot as Slot);
        }
    }
}
