//! Local, global and weak references. A frame of locals grows as needed, so its capacity means nothing.

use vm::jni::{self, CRef, CRefKind};
use vm::{Obj, Running};

use crate::check::{self, Outcome, misuse};
use crate::convert::{OK, Status};

pub fn ensure_capacity(_: &Running, capacity: i32) -> Outcome<Status> {
    Ok(if capacity < 0 { Status(-1) } else { OK })
}

pub fn push_frame(t: &Running, capacity: i32) -> Outcome<Status> {
    if capacity >= 0 {
        jni::locals(t).push_frame();
    }
    ensure_capacity(t, capacity)
}

pub fn pop_frame<'t>(t: &'t Running, result: Option<Obj<'t>>) -> Outcome<Option<Obj<'t>>> {
    if !jni::locals(t).pop_frame() && check::is_on(t) {
        return Err(misuse("no frame has been pushed"));
    }
    Ok(result)
}

pub fn new_local<'t>(_: &'t Running, object: Option<Obj<'t>>) -> Outcome<Option<Obj<'t>>> {
    Ok(object)
}

pub fn new_global(t: &Running, object: Option<Obj>) -> Outcome<CRef> {
    Ok(object.map_or(CRef::NULL, |object| jni::new_global(t, object)))
}

pub fn new_weak(t: &Running, object: Option<Obj>) -> Outcome<CRef> {
    Ok(object.map_or(CRef::NULL, |object| jni::new_weak_global(t, object)))
}

pub fn delete_local(t: &Running, reference: CRef) -> Outcome<()> {
    if reference.kind() != CRefKind::Argument {
        expect_kind(t, reference, CRefKind::Local)?;
    }
    jni::locals(t).delete(reference);
    Ok(())
}

pub fn delete_global(t: &Running, reference: CRef) -> Outcome<()> {
    // SAFETY: it is an argument, for which C vouches.
    expect_kind(t, reference, CRefKind::Global).map(|()| unsafe { jni::delete_global(t, reference) })
}

pub fn delete_weak(t: &Running, reference: CRef) -> Outcome<()> {
    // SAFETY: it is an argument, for which C vouches.
    expect_kind(t, reference, CRefKind::Weak).map(|()| unsafe { jni::delete_global(t, reference) })
}

#[inline]
fn expect_kind(t: &Running, reference: CRef, kind: CRefKind) -> Outcome<()> {
    if check::is_on(t) && reference != CRef::NULL && reference.kind() != kind {
        let found = match reference.kind() {
            CRefKind::Argument | CRefKind::Local => "local",
            CRefKind::Global => "global",
            CRefKind::Weak => "weak",
        };
        return Err(misuse(format!("the reference is a {found} one")));
    }
    Ok(())
}

pub fn are_same(_: &Running, one: Option<Obj>, other: Option<Obj>) -> Outcome<bool> {
    Ok(one == other)
}

/// A `jobjectRefType`.
pub fn kind(t: &Running, word: usize) -> Outcome<i32> {
    let reference = CRef(word);
    Ok(match reference.kind() {
        _ if reference == CRef::NULL || !jni::is_valid(t, reference) => 0,
        CRefKind::Argument | CRefKind::Local => 1,
        CRefKind::Global => 2,
        CRefKind::Weak => 3,
    })
}
