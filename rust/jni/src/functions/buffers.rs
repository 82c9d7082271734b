//! Direct buffers.

use vm::{JResult, MethodRef, Obj, Running, args, call, instance, library};

use crate::check::Outcome;
use crate::convert::Status;
use crate::thread_state::ThreadState;

pub fn new(t: &Running, address: i64, capacity: i64) -> Outcome<Obj<'_>> {
    let constructor = constructor(t)?;
    let buffer = instance::new(t, constructor.holder)?;
    call::method::<()>(t, constructor, args![buffer, address, capacity])?;
    Ok(buffer)
}

/// Some libraries make a buffer for each value that they return.
fn constructor(t: &Running) -> JResult<MethodRef> {
    let known = &ThreadState::of(t).buffer_constructor;
    if let Some(&constructor) = known.get() {
        return Ok(constructor);
    }
    let class = library::class(t, "java/nio/DirectByteBuffer")?;
    Ok(*known.get_or_init(|| class.method_named("<init>(JJ)V")))
}

pub fn address(_: &Running, buffer: Option<Obj>) -> Outcome<usize> {
    Ok(buffer.filter(is_direct).map_or(0, |buffer| buffer.get::<i64>("address") as usize))
}

pub fn capacity(_: &Running, buffer: Option<Obj>) -> Outcome<Status> {
    Ok(Status(buffer.filter(is_direct).map_or(-1, |buffer| buffer.get::<i32>("capacity").into())))
}

fn is_direct(object: &Obj) -> bool {
    let class = object.class();
    class.is_library && class.all_interfaces.iter().any(|interface| &*interface.name == "sun/nio/ch/DirectBuffer")
}
