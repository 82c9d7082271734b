//! The memory of a primitive array of any number of dimensions, row by row.

use layout::object::ELEMENTS_OFFSET;
use vm::{Obj, Running};

/// The innermost arrays in their order, unless one is null or the array has another shape.
///
/// `array` has as many dimensions as `shape`. The addresses hold until the next safepoint.
pub fn of(t: &Running, array: Obj, shape: &[usize]) -> Option<Vec<*const [u8]>> {
    let mut rows = Vec::new();
    gather(t, array, shape, &mut rows).map(|()| rows)
}

fn gather(t: &Running, array: Obj, shape: &[usize], rows: &mut Vec<*const [u8]>) -> Option<()> {
    let (&length, inner) = shape.split_first().filter(|&(&length, _)| length == array.length())?;
    if inner.is_empty() {
        let element = array.class().element().filter(|element| element.is_primitive())?;
        rows.push(std::ptr::slice_from_raw_parts(array.raw().at(ELEMENTS_OFFSET), length * element.ty()?.size()));
        return Some(());
    }
    array.class().element().filter(|element| element.is_array())?;
    let row = |index| t.scope(|t| gather(t, t.local(array).element(index).get::<Option<Obj>>()?, inner, rows));
    (0..length).try_for_each(row)
}
