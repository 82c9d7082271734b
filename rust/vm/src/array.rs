//! Making arrays, and copying ranges of them that Java has asked for, which throws if a range is wrong.

use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, MAX_SMALL_SIZE, array_size};
use layout::{ClassId, Ref};

use crate::allocate;
use crate::metadata::ClassRef;
use crate::object::{Element, Obj};
use crate::runtime::{JResult, Running};

/// As in HotSpot, the last two lengths are refused whatever the heap's size.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

/// `class` is the array's own class.
pub fn new(t: &Running, class: ClassRef, length: i32) -> JResult<Obj<'_>> {
    let size = checked_size(t, class, length)?;
    let array = allocate::object(t, class.id(), size)?;
    // SAFETY: the array is fresh and of that length.
    unsafe {
        array.at::<i32>(LENGTH_OFFSET).write(length);
        Ok(t.handle(array))
    }
}

/// A primitive array with a copy of `length` elements. A large one is not zeroed first.
///
/// # Safety
/// `elements` is outside the heap or pinned, and readable for that many elements of the class's type.
pub unsafe fn from_memory(t: &Running, class: ClassRef, length: i32, elements: *const u8) -> JResult<Obj<'_>> {
    let size = checked_size(t, class, length)?;
    let array = match size {
        ..=MAX_SMALL_SIZE => allocate::object(t, class.id(), size),
        _ => allocate::large(t, size, || t.vm().heap.allocate_large_unzeroed(size)),
    }?;
    // SAFETY: the memory is fresh and of that size, and its header and padding are written too.
    unsafe {
        array.at::<u64>(size - size_of::<u64>()).write(0);
        array.at::<u8>(0).write_bytes(0, ELEMENTS_OFFSET);
        array.at::<ClassId>(CLASS_OFFSET).write(class.id());
        array.at::<i32>(LENGTH_OFFSET).write(length);
        let bytes = (length as usize) << class.info().element_shift;
        array.at::<u8>(ELEMENTS_OFFSET).copy_from_nonoverlapping(elements, bytes);
        Ok(t.handle(array))
    }
}

/// An `Object[]` of these.
pub(crate) fn of_objects<'t>(t: &'t Running, objects: &[Option<Obj>]) -> JResult<Obj<'t>> {
    let array = new(t, t.known().object_array, objects.len() as i32)?;
    for (index, object) in objects.iter().enumerate() {
        // SAFETY: the array has that element. It is new, so it is young and needs no card.
        unsafe { array.raw().at::<Ref>(ELEMENTS_OFFSET).add(index).write(object.map_or(Ref::NULL, Obj::raw)) };
    }
    Ok(array)
}

/// An array that never moves.
pub fn new_pinned(t: &Running, class: ClassRef, length: i32) -> JResult<Obj<'_>> {
    let array = allocate::pinned(t, class, checked_size(t, class, length)?, false)?;
    // SAFETY: the array is fresh and of that length.
    unsafe { array.raw().at::<i32>(LENGTH_OFFSET).write(length) };
    Ok(array)
}

pub fn new_multi<'t>(t: &'t Running, class: ClassRef, lengths: &[i32]) -> JResult<Obj<'t>> {
    // A negative length throws even where an outer one is zero.
    lengths.iter().filter(|&&length| length < 0).try_for_each(|&length| new(t, class, length).map(drop))?;
    // A small matrix takes one allocation: the outer array, and then its rows.
    if let (&[rows, columns], Some(row)) = (lengths, class.element()) {
        let first = checked_size(t, class, rows)?;
        let stride = checked_size(t, row, columns)?;
        if let Some(matrix) = t.carrier().bump(first.saturating_add(stride.saturating_mul(rows as usize))) {
            // SAFETY: the memory is fresh, young, and of the size of all the arrays together.
            unsafe {
                let start = |array: Ref, class: ClassRef, length| {
                    array.at::<ClassId>(CLASS_OFFSET).write(class.id());
                    array.at::<i32>(LENGTH_OFFSET).write(length);
                    array
                };
                for index in 0..rows as usize {
                    let array = start(Ref(matrix.0 + first + index * stride), row, columns);
                    matrix.at::<Ref>(ELEMENTS_OFFSET).add(index).write(array);
                }
                return Ok(t.handle(start(matrix, class, rows)));
            }
        }
    }
    t.check_stacks()?;
    let array = new(t, class, lengths[0])?;
    if let Some(element) = class.element().filter(|_| lengths.len() > 1) {
        for index in 0..array.length() {
            t.scope(|t| new_multi(t, element, &lengths[1..]).map(|inner| array.set_element(index, inner)))?;
        }
    }
    Ok(array)
}

pub fn of<'t, T: Element>(t: &'t Running, values: &[T]) -> JResult<Obj<'t>> {
    let array = new(t, t.known().array_of(T::TYPE), values.len().try_into().unwrap_or(i32::MAX))?;
    write(t, array, 0, values)?;
    Ok(array)
}

/// Checks that `start..start + count` is within the array.
pub fn range(t: &Running, array: Obj, start: i32, count: i32) -> JResult<std::ops::Range<usize>> {
    let length = array.length();
    let end = i64::from(start) + i64::from(count);
    if start < 0 || count < 0 || end > length as i64 {
        let message = format!("Array region {start}..{end} out of bounds for length {length}");
        return Err(t.throw("java/lang/ArrayIndexOutOfBoundsException", message));
    }
    Ok(start as usize..end as usize)
}

pub fn read<T: Element>(t: &Running, array: Obj, start: i32, count: i32) -> JResult<Vec<T>> {
    let range = range(t, array, start, count)?;
    // SAFETY: there is no safepoint during the copy.
    Ok(unsafe { &*array.elements() }[range].to_vec())
}

pub fn write<T: Element>(t: &Running, array: Obj, start: i32, values: &[T]) -> JResult<()> {
    let range = range(t, array, start, values.len().try_into().unwrap_or(-1))?;
    // SAFETY: there is no safepoint during the copy.
    (unsafe { &mut *array.elements() })[range].copy_from_slice(values);
    Ok(())
}

fn checked_size(t: &Running, class: ClassRef, length: i32) -> JResult<usize> {
    assert!(class.is_array(), "a class that is no array's");
    match length {
        ..0 => Err(t.throw("java/lang/NegativeArraySizeException", length.to_string())),
        0..=MAX_ARRAY_LENGTH => Ok(array_size(length as usize, class.info().element_shift)),
        _ => Err(t.throw("java/lang/OutOfMemoryError", "Requested array size exceeds VM limit")),
    }
}
