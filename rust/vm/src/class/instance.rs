//! Making objects whose classes may first have to be loaded or initialised.

use std::sync::atomic::Ordering;

use bytecode::Type;
use layout::object::HEADER_SIZE;

use super::library;
use crate::metadata::ClassRef;
use crate::object::{IntoJava, Obj};
use crate::runtime::{JResult, Running};
use crate::{allocate, arch, args, array, class};

/// Initialises `class` and allocates an instance, without running a constructor.
pub fn new(t: &Running, class: ClassRef) -> JResult<Obj<'_>> {
    if class.is_abstract() || class == t.known().class {
        return Err(t.throw("java/lang/InstantiationError", class.java_name()));
    }
    class::initialize(t, class)?;
    // SAFETY: the object is fresh.
    let object = unsafe { t.handle(allocate::object(t, class.id(), class.info().instance_size as usize)?) };
    if class.has_finalizer.load(Ordering::Relaxed) {
        library::call_static::<()>(t, "java/lang/ref/Finalizer", "register(Ljava/lang/Object;)V", args![object])?;
    }
    Ok(object)
}

/// A shallow copy, as `Object.clone` makes.
pub fn copy<'t>(t: &'t Running, object: Obj) -> JResult<Obj<'t>> {
    let class = object.class();
    let copy = if class.is_array() { array::new(t, class, object.length() as i32) } else { new(t, class) }?;
    // SAFETY: both objects are current, of one class and of one size.
    unsafe {
        let size = t.vm().heap.size_of(object.raw()) - HEADER_SIZE;
        if class.element_type().is_none_or(|ty| ty == Type::Ref) {
            arch::copy_references(copy.raw().at(HEADER_SIZE), object.raw().at(HEADER_SIZE), size);
            if !t.vm().heap.is_young(copy.raw()) {
                t.vm().heap.write_barrier_range(copy.raw().0 + HEADER_SIZE, size);
            }
        } else {
            copy.raw().at::<u8>(HEADER_SIZE).copy_from_nonoverlapping(object.raw().at(HEADER_SIZE), size);
        }
    }
    Ok(copy)
}

/// An array of `element` that holds what `make` gives for each item. The handles that `make` creates stay in their
/// scope, so if it needs many it opens one of its own.
pub fn array<I, R: IntoJava>(
    t: &Running,
    element: ClassRef,
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(I) -> JResult<R>,
) -> JResult<Obj<'_>> {
    let items = items.into_iter();
    let array = array::new(t, class::array_of(t, element)?, items.len().try_into().unwrap_or(i32::MAX))?;
    for (index, item) in items.enumerate() {
        array.set_element(index, make(item)?);
    }
    Ok(array)
}
