//! The VM, its threads and their monitors.

use vm::{Global, Obj, Running, continuation, library, monitor};

use crate::check::Outcome;
use crate::convert::{OK, Status};
use crate::java_vm::{self, JavaVm};
use crate::pointer::Pointer;
use crate::thread_state::ThreadState;

pub fn version(_: &Running) -> Outcome<i32> {
    Ok(java_vm::VERSION)
}

pub fn java_vm(t: &Running, result: Pointer<usize>) -> Outcome<Status> {
    result.write(JavaVm::of(t).address());
    Ok(OK)
}

pub fn is_virtual_thread(t: &Running, object: Option<Obj>) -> Outcome<bool> {
    let class = library::class(t, "java/lang/BaseVirtualThread")?;
    Ok(object.is_some_and(|object| object.is_instance_of(&class)))
}

pub fn enter_monitor(t: &Running, object: Obj) -> Outcome<Status> {
    monitor::lock(t, object)?;
    // No frame need refer to the object, so a virtual thread could not take this lock along.
    continuation::pin(t);
    ThreadState::of(t).monitors.borrow_mut().push(Global::new(object));
    Ok(OK)
}

pub fn exit_monitor(t: &Running, object: Obj) -> Outcome<Status> {
    monitor::unlock(t, object)?;
    let mut held = ThreadState::of(t).monitors.borrow_mut();
    if let Some(index) = held.iter().rposition(|held| held.get(t) == object) {
        held.remove(index);
        continuation::unpin(t);
    }
    Ok(OK)
}
