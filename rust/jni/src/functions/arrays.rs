//! Arrays, by element, by region, and as a copy.

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;
use vm::{ClassRef, Obj, Running, array, class, throw};

use crate::check::{self, Failure, Issue, Outcome};
use crate::pointer::{self, Pointer};

/// The modes of a release: to keep the copy, and to drop its changes.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

pub fn length(_: &Running, array: Obj) -> Outcome<usize> {
    if array.class().is_array() { Ok(array.length()) } else { Err(check::wrong_class(array, "an array")) }
}

pub fn new(t: &Running, ty: Type, length: i32) -> Outcome<Obj<'_>> {
    Ok(array::new(t, t.known().array_of(ty), length)?)
}

pub fn new_of_objects<'t>(t: &'t Running, length: i32, element: ClassRef, initial: Option<Obj>) -> Outcome<Obj<'t>> {
    if element.is_primitive() {
        return Err(check::misuse(format!("{} is no class of objects", element.java_name())));
    }
    let array = array::new(t, class::array_of(t, element)?, length)?;
    if let Some(initial) = initial {
        check::instance(initial, &element)?;
        (0..array.length()).for_each(|index| array.set_element(index, initial));
    }
    Ok(array)
}

pub fn get_object<'t>(t: &'t Running, array: Obj<'t>, index: i32) -> Outcome<Option<Obj<'t>>> {
    Ok(array.element(object_index(t, array, index)?).get())
}

pub fn set_object(t: &Running, array: Obj, index: i32, value: Option<Obj>) -> Outcome<()> {
    let index = object_index(t, array, index)?;
    let is_foreign = |value: &Obj| array.class().element().is_some_and(|element| !value.is_instance_of(&element));
    if let Some(value) = value.filter(is_foreign) {
        return Err(cannot_store(t, value, array.class(), index));
    }
    array.set_element(index, value);
    Ok(())
}

fn object_index(t: &Running, array: Obj, index: i32) -> Outcome<usize> {
    if array.class().element_type() != Some(Type::Ref) {
        return Err(check::wrong_class(array, "an array of objects"));
    }
    let within = usize::try_from(index).ok().filter(|&index| index < array.length());
    within.ok_or_else(|| throw::index_out_of_bounds(t, index, array.length() as i32).into())
}

#[cold]
fn cannot_store(t: &Running, value: Obj, array: ClassRef, index: usize) -> Failure {
    let place = bytecode::source_name(&array.descriptor()).replacen("[]", &format!("[{index}]"), 1);
    let message = format!("type mismatch: can not store {} to {place}", value.class().java_name());
    t.throw("java/lang/ArrayStoreException", message).into()
}

pub fn copy_elements(t: &Running, ty: Type, array: Obj, is_copy: Pointer<u8>) -> Outcome<usize> {
    // SAFETY: they are the array's.
    unsafe { pointer::copy_for_c(t, bytes_as(t, ty, array)?, is_copy) }
}

pub fn release_elements(t: &Running, ty: Type, array: Obj, copy: Pointer<u8>, mode: i32) -> Outcome<()> {
    if mode != ABORT {
        Issue::Copy.verify(t, copy.address())?;
        // SAFETY: there is no safepoint during the copy.
        let elements = unsafe { &mut *bytes_as(t, ty, array)? };
        elements.copy_from_slice(copy.items(elements.len())?);
    }
    if mode == COMMIT { Ok(()) } else { copy.release(t) }
}

pub fn get_region(t: &Running, ty: Type, array: Obj, start: i32, count: i32, buffer: Pointer<u8>) -> Outcome<()> {
    let region = region(t, ty, array, start, count)?;
    // SAFETY: there is no safepoint during the copy. The buffer may be this very array, by critical access.
    unsafe { buffer.items(region.len())?.as_mut_ptr().copy_from(region.cast(), region.len()) };
    Ok(())
}

pub fn set_region(t: &Running, ty: Type, array: Obj, start: i32, count: i32, buffer: Pointer<u8>) -> Outcome<()> {
    let region = region(t, ty, array, start, count)?;
    // SAFETY: as in `get_region`.
    unsafe { region.cast::<u8>().copy_from(buffer.items(region.len())?.as_ptr(), region.len()) };
    Ok(())
}

#[inline]
fn region(t: &Running, ty: Type, array: Obj, start: i32, count: i32) -> Outcome<*mut [u8]> {
    let bytes = bytes_as(t, ty, array)?;
    if count < 0 {
        return Err(t.throw("java/lang/ArrayIndexOutOfBoundsException", format!("Length {count} is negative")).into());
    }
    let range = array::range(t, array, start, count)?;
    let first = bytes.cast::<u8>().wrapping_add(range.start * ty.size());
    Ok(std::ptr::slice_from_raw_parts_mut(first, range.len() * ty.size()))
}

/// Like [`bytes`], for a function of this type. Libraries mix up types of one size, and get away with it.
#[inline]
fn bytes_as(t: &Running, ty: Type, array: Obj) -> Outcome<*mut [u8]> {
    match array.class().element_type() {
        Some(actual) if actual == ty || (actual.size() == ty.size() && !check::is_on(t)) => bytes(array),
        _ => Err(check::wrong_class(array, &format!("{}[]", ty.keyword()))),
    }
}

/// The elements of a primitive array, until the next safepoint.
#[inline]
pub fn bytes(array: Obj) -> Outcome<*mut [u8]> {
    let ty = array.class().element_type().filter(|&ty| ty != Type::Ref);
    let ty = ty.ok_or_else(|| check::wrong_class(array, "an array of primitives"))?;
    Ok(std::ptr::slice_from_raw_parts_mut(array.raw().at(ELEMENTS_OFFSET), array.length() * ty.size()))
}
