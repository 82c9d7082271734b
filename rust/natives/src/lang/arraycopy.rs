//! `System.arraycopy`. Its checks come in HotSpot's order and have its messages.

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;
use layout::{Ref, Shape};
use vm::native::Binding;
use vm::{Class, ClassRef, JResult, Running, Thrown, natives};

pub static NATIVES: &[Binding] = natives!("java/lang/System" {
    "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V" => arraycopy,
});

fn arraycopy(t: &Running, source: Ref, from: i32, target: Ref, to: i32, count: i32) -> JResult<()> {
    if source.is_null() || target.is_null() {
        return Err(t.throw_null_pointer());
    }
    // SAFETY: both are current and not null.
    let (source_info, target_info) = unsafe { (t.class_info(source.class_id()), t.class_info(target.class_id())) };
    // SAFETY: as above.
    let classes = || unsafe { (t.class_of(source), t.class_of(target)) };
    let is_same_class = source_info.id == target_info.id;
    let holds_references = match (source_info.shape, target_info.shape) {
        (Shape::PrimitiveArray, _) if is_same_class => false,
        (Shape::ReferenceArray, Shape::ReferenceArray) => true,
        _ => return Err(throw_wrong_types(t, classes())),
    };
    // SAFETY: both are arrays.
    let lengths = unsafe { (source.length(), target.length()) };
    let start = from as usize;
    let target_start = to as usize;
    let length = count as usize;
    if (from | to | count) < 0 || start + length > lengths.0 || target_start + length > lengths.1 {
        return Err(throw_out_of_bounds(t, &classes().0, (from, lengths.0), (to, lengths.1), count));
    }

    let shift = source_info.element_shift;
    let source = source.at::<u8>(ELEMENTS_OFFSET + (start << shift));
    let target = target.at::<u8>(ELEMENTS_OFFSET + (target_start << shift));
    if !holds_references {
        // SAFETY: both ranges are checked, and hold elements of one size.
        unsafe { target.copy_from(source, length << shift) };
        return Ok(());
    }
    let copied = if is_same_class || classes().0.is_subtype_of(&classes().1) {
        // SAFETY: both ranges are checked, and hold references.
        unsafe { vm::copy_references(target, source, length << shift) };
        length
    } else {
        // SAFETY: both ranges are checked, and are in distinct arrays of references.
        unsafe { copy_instances(t, source.cast(), target.cast(), length, &t.class_by_id(target_info.element)) }
    };
    if copied != 0 {
        t.vm().heap.write_barrier_range(target as usize, copied << shift);
    }
    if copied == length { Ok(()) } else { Err(throw_wrong_element(t, classes())) }
}

/// Copies references up to the first that is no `element`, and returns how many.
///
/// # Safety
/// Both pointers lead to `length` elements of arrays of references.
unsafe fn copy_instances(t: &Running, source: *const Ref, target: *mut Ref, length: usize, element: &Class) -> usize {
    // SAFETY: passed on. Each element is read once, since another thread may be changing it.
    let copy = |&index: &usize| unsafe {
        let value = source.add(index).read_volatile();
        let fits = value.is_null() || t.class_of(value).is_subtype_of(element);
        if fits {
            target.add(index).write_volatile(value);
        }
        fits
    };
    (0..length).take_while(copy).count()
}

fn element_keyword(array: &Class) -> &'static str {
    array.element_type().filter(|&ty| ty != Type::Ref).map_or("object array", Type::keyword)
}

fn throw_array_store(t: &Running, problem: &str) -> Thrown {
    t.throw("java/lang/ArrayStoreException", format!("arraycopy: {problem}"))
}

#[cold]
fn throw_wrong_types(t: &Running, (source, target): (ClassRef, ClassRef)) -> Thrown {
    let problem = if !source.is_array() {
        format!("source type {} is not an array", source.java_name())
    } else if !target.is_array() {
        format!("destination type {} is not an array", target.java_name())
    } else {
        format!("type mismatch: can not copy {}[] into {}[]", element_keyword(&source), element_keyword(&target))
    };
    throw_array_store(t, &problem)
}

#[cold]
fn throw_wrong_element(t: &Running, (source, target): (ClassRef, ClassRef)) -> Thrown {
    let name = |array: &Class| array.element().map(|element| element.java_name()).unwrap_or_default();
    let from = name(&source);
    let to = name(&target);
    let problem = if target.is_subtype_of(&source) {
        format!(
            "element type mismatch: can not cast one of the elements of {from}[] to the type of the destination \
             array, {to}"
        )
    } else {
        format!("type mismatch: can not copy {from}[] into {to}[]")
    };
    throw_array_store(t, &problem)
}

/// `source` and `target` are each a position and the array's length.
#[cold]
fn throw_out_of_bounds(t: &Running, class: &Class, source: (i32, usize), target: (i32, usize), count: i32) -> Thrown {
    let outside = |what: &str, index: i64, length: usize| {
        format!("arraycopy: {what} index {index} out of bounds for {}[{length}]", element_keyword(class))
    };
    let end = |position: i32| i64::from(position) + i64::from(count);
    let message = match () {
        () if source.0 < 0 => outside("source", source.0.into(), source.1),
        () if target.0 < 0 => outside("destination", target.0.into(), target.1),
        () if count < 0 => format!("arraycopy: length {count} is negative"),
        () if end(source.0) > source.1 as i64 => outside("last source", end(source.0), source.1),
        () => outside("last destination", end(target.0), target.1),
    };
    t.throw("java/lang/ArrayIndexOutOfBoundsException", message)
}
