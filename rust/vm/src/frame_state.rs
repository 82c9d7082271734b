//! Reads what a compiled frame's registers would hold in the interpreter, for deoptimizing or freezing it.
//!
//! Nothing here is a safepoint, and the references that it gives hold until the next.

use std::sync::atomic::Ordering;

use bytecode::Type;
use layout::Ref;
use layout::object::status::COUNT_ONE;
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MirrorInfo, array_size};
use layout::site::{Location, VirtualObject};

use crate::allocate;
use crate::metadata::ClassRef;
use crate::runtime::{CompiledFrame, Thread};

/// Reads the values of a frame state.
pub(crate) struct Values<'f> {
    frame: &'f CompiledFrame<'f>,
    objects: Vec<Ref>,
}

impl<'f> Values<'f> {
    /// Allocates the objects that were optimised away.
    pub fn materialize(thread: &Thread, frame: &'f CompiledFrame, objects: &[VirtualObject]) -> Values<'f> {
        if objects.is_empty() {
            return Values { frame, objects: Vec::new() };
        }
        let class_of = |object: &VirtualObject| {
            let mirror = frame.code.roots[object.mirror as usize].get();
            // SAFETY: the root is a mirror, which keeps its class loaded while the code is on a stack.
            unsafe { thread.carrier().bases.class_by_id((*mirror.at::<MirrorInfo>(HEADER_SIZE)).class) }
        };
        let allocate = |object: &VirtualObject| match class_of(object) {
            class if class.is_array() => {
                allocate::overdraw(thread, array_size(object.length as usize, class.info().element_shift))
            }
            class => allocate::overdraw(thread, class.info().instance_size as usize),
        };
        // Objects may refer to each other, so all get their addresses before any is filled in.
        let mut values = Values { frame, objects: objects.iter().map(allocate).collect() };
        let fresh = values.objects.clone();
        for (index, object) in objects.iter().enumerate() {
            values.objects[index] = values.shared_box(class_of(object), object).unwrap_or(fresh[index]);
        }
        for (object, &address) in objects.iter().zip(&fresh) {
            let class = class_of(object);
            // SAFETY: the memory is fresh and of the object's size, and the offsets are its class's.
            unsafe {
                address.at::<layout::ClassId>(CLASS_OFFSET).write(class.id());
                if class.is_array() {
                    address.at::<u32>(LENGTH_OFFSET).write(object.length);
                }
                if let Some(reentries) = object.locks.checked_sub(1) {
                    address.status().store(thread.carrier().info.lock_word + reentries * COUNT_ONE, Ordering::Relaxed);
                }
                for &(offset, location) in &object.fields {
                    thread.carrier().bases.store(
                        address.at(offset as usize),
                        type_at(class, offset),
                        values.get(location),
                    );
                }
            }
        }
        values
    }

    /// The object that `valueOf` would have given in place of a new box.
    fn shared_box(&self, class: ClassRef, object: &VirtualObject) -> Option<Ref> {
        let (root, first) = object.cache?;
        let &(offset, location) = object.fields.first()?;
        let bits = self.get(location);
        let value = if type_at(class, offset) == Type::Long { bits as i64 } else { i64::from(bits as i32) };
        let cache = self.frame.code.roots[root as usize].get();
        let index = value.wrapping_sub(first) as usize;
        // SAFETY: the root is a current reference to an array of boxes, and the index is checked.
        unsafe { (index < cache.length()).then(|| *cache.at::<Ref>(ELEMENTS_OFFSET).add(index)) }
    }

    pub fn get(&self, location: Location) -> u64 {
        match location {
            // SAFETY: the state names only slots that the code has written.
            Location::Slot(slot) => unsafe { *self.frame.slot(slot) },
            Location::Constant(bits) => bits,
            Location::Root(index) => self.frame.code.roots[index as usize].get().0 as u64,
            Location::Virtual(index) => self.objects[index as usize].0 as u64,
        }
    }
}

fn type_at(class: ClassRef, offset: u32) -> Type {
    let field = || class.instance_fields().find(|field| field.offset() == offset as usize).map(|field| field.ty);
    class.element_type().or_else(field).expect("a virtual object has only its class's fields")
}
