//! Reads the arrays, collections and maps that arguments become, from their fields and without running Java.
//!
//! The addresses hold until the next safepoint. Another thread may be changing the object, so no
//! size is trusted, and no walk goes on for ever.

use bytecode::Type;
use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use vm::{JResult, Obj, Running, array};

use super::java_length;
use crate::argument::fit::{LINKED_LIST, LIST, SET};

fn slots(array: Obj<'_>) -> impl ExactSizeIterator<Item = Ref> {
    assert!(array.class().element_type() == Some(Type::Ref), "an array of primitives");
    let first = array.raw().at::<Ref>(ELEMENTS_OFFSET);
    // SAFETY: these are the array's elements, and no caller reaches a safepoint while it reads them.
    (0..array.length()).map(move |index| unsafe { first.add(index).read_volatile() })
}

fn size(object: Obj) -> usize {
    object.get::<i32>("size").max(0) as usize
}

fn map_of(set: Obj) -> Obj {
    set.get::<Option<Obj>>("map").expect("a set has its map")
}

/// The fields `parts` of up to `count` nodes that the field `link` joins.
fn chain(first: Option<Obj>, link: &str, parts: &[&str], count: usize) -> Vec<Ref> {
    let Some(first) = first else { return Vec::new() };
    let offset = |name: &str| first.class().field_named(name).offset();
    let link = offset(link);
    let parts = Vec::from_iter(parts.iter().map(|part| offset(part)));
    // SAFETY: each node is of the class that declares these fields, which hold references.
    let load = |node: Ref, offset: usize| unsafe { node.at::<Ref>(offset).read_volatile() };
    let nodes = std::iter::successors(Some(first.raw()), |&node| Some(load(node, link)).filter(|next| !next.is_null()));
    nodes.take(count).flat_map(|node| parts.iter().map(move |&part| load(node, part))).collect()
}

/// The elements in their order. A map has its keys and values in turn.
pub fn of(object: Obj) -> Vec<Ref> {
    let entries = |map: Obj, parts| chain(map.get("head"), "after", parts, size(map));
    match &*object.class().name {
        _ if object.class().is_array() => slots(object).collect(),
        LIST => object.get::<Option<Obj>>("elementData").into_iter().flat_map(slots).take(size(object)).collect(),
        LINKED_LIST => chain(object.get("first"), "next", &["item"], size(object)),
        SET => entries(map_of(object), &["key"]),
        _ => entries(object, &["key", "value"]),
    }
}

/// The length of what [`of`] gives for a collection or a map.
pub fn count(object: Obj) -> usize {
    match &*object.class().name {
        LIST | LINKED_LIST => size(object),
        SET => size(map_of(object)),
        _ => 2 * size(object),
    }
}

pub fn is_array_of(array: Obj, elements: &[Ref]) -> bool {
    slots(array).eq(elements.iter().copied())
}

/// An `Object[]` with the elements of a collection or a map that no other thread has yet.
pub fn to_array<'t>(t: &'t Running, object: Obj) -> JResult<Obj<'t>> {
    let array = array::new(t, t.known().object_array, java_length(count(object)))?;
    for (index, element) in of(object).into_iter().enumerate() {
        // SAFETY: there has been no safepoint since the address was read.
        t.scope(|t| array.set_element(index, unsafe { t.nullable(element) }));
    }
    Ok(array)
}
