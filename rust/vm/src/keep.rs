//! Keeping an object alive for as long as a class or a loader is.
//!
//! The object goes into a [`Root`] of the owner's `Anchor`, and cannot be taken out again.

use crate::array;
use crate::metadata::{Anchor, Chunk, ClassRef, LoaderRef, Root};
use crate::object::Obj;
use crate::runtime::{JResult, Running};

pub fn with_class(t: &Running, class: ClassRef, value: Option<Obj>) -> JResult<Root> {
    let owner = class.innermost();
    match &owner.own_anchor {
        Some(anchor) => with_anchor(t, anchor, Some(t.mirror(owner.to_ref())), value),
        None => with_loader(t, owner.loader, value),
    }
}

pub fn with_loader(t: &Running, loader: LoaderRef, value: Option<Obj>) -> JResult<Root> {
    with_anchor(t, &loader.anchor, t.loader_object(loader), value)
}

fn with_anchor(t: &Running, anchor: &Anchor, owner: Option<Obj>, value: Option<Obj>) -> JResult<Root> {
    let mut newest = anchor.newest.lock();
    if let Some(root) = newest.claim() {
        t.set_root(root, value);
        return Ok(root);
    }
    let previous_length = newest.length;
    drop(newest);
    Ok(extend(t, anchor, owner, new_chunk(t, previous_length)?, value))
}

/// An array to add to an anchor, and only `new_chunk` makes one.
pub(crate) struct NewChunk<'t>(Obj<'t>);

/// The array to follow one of `previous_length`.
pub(crate) fn new_chunk(t: &Running, previous_length: usize) -> JResult<NewChunk<'_>> {
    array::new_pinned(t, t.known().object_array, (2 * previous_length + 2).clamp(6, 510) as i32).map(NewChunk)
}

/// Adds an array to an anchor's chain, and keeps `value` in it. This is no safepoint.
pub(crate) fn extend(t: &Running, anchor: &Anchor, owner: Option<Obj>, chunk: NewChunk, value: Option<Obj>) -> Root {
    let NewChunk(array) = chunk;
    let mut newest = anchor.newest.lock();
    // SAFETY: the owner keeps the previous array alive, and it never moves.
    let previous = unsafe { t.nullable(newest.array) };
    // SAFETY: the array is pinned, and is hung on the owner. The boot loader has no object, and its anchor is a root.
    *newest = unsafe { Chunk::new(array.raw(), array.length()) };
    owner.inspect(|owner| owner.set("<anchor>", array));
    let mut push = |value| {
        let root = newest.claim().expect("a new array has room");
        t.set_root(root, value);
        root
    };
    push(previous);
    push(value)
}
