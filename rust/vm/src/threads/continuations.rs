//! Mounts a continuation on this thread's stack, and runs it until it yields or ends. See `crate::continuation`.

use layout::Ref;

use crate::class::{instance, library};
use crate::continuation::{self, Frozen, Pending};
use crate::metadata::{ClassRef, ContinuationParts};
use crate::object::Obj;
use crate::runtime::{JResult, Mount, Running};
use crate::{arch, args, call, interpreter, wait};

/// `Continuation.enterSpecial`, which must be the innermost frame.
pub fn run_continuation(t: &Running, continuation: Obj, has_started: bool, is_virtual: bool) -> JResult<()> {
    let stack = t.stack();
    // SAFETY: a thread always has a frame.
    let entry = unsafe { &*stack.frame.get() };
    assert_eq!(&*entry.method().name, "enterSpecial", "a yield finds the continuation in this frame");
    let outer = stack.mount.replace(Mount { entry, is_virtual, pins: 0 });
    let outcome = t.contain_panic(|| {
        if has_started {
            return go_on(t, continuation);
        }
        let ContinuationParts { chunk, enter } = parts(t, entry.method().holder)?;
        // The library takes a continuation that has a chunk for started. The frames are elsewhere.
        continuation.set("tail", instance::new(t, chunk)?);
        call::method(t, enter, args![continuation, false])
    });
    stack.mount.set(outer);
    t.carrier().steering.profile_gate.open();
    if stack.is_yielding.take() {
        t.carrier().info.exception.set(Ref::NULL);
        return Ok(());
    }
    outcome
}

fn parts(t: &Running, continuation: ClassRef) -> JResult<ContinuationParts> {
    let known = &t.known().continuation_parts;
    if let Some(&parts) = known.get() {
        return Ok(parts);
    }
    let chunk = library::class(t, "jdk/internal/vm/StackChunk")?;
    let enter = continuation.method_named("enter(Ljdk/internal/vm/Continuation;Z)V");
    Ok(*known.get_or_init(|| ContinuationParts { chunk, enter }))
}

fn go_on(t: &Running, continuation: Obj) -> JResult<()> {
    // The scope ends before the frames run, so that it keeps none of their old values alive.
    let thawed = t.scope(|t| {
        let frozen = Frozen::of(t.local(continuation)).expect("a continuation that has started is frozen");
        if !continuation::take_awaited(t, &frozen) {
            return Ok(None);
        }
        let is_notified = || t.current_thread().is_some_and(|thread| thread.get("notified"));
        let may_be_interrupted = frozen.pending() == Pending::Wait && !is_notified();
        // SAFETY: the frames run below.
        let outermost = unsafe { frozen.thaw(t) }?;
        // SAFETY: a thread always has a frame.
        if unsafe { &*t.stack().frame.get() }.method().entry() != arch::interpreter_entry() {
            t.carrier().steering.profile_gate.shut_unless_sampled();
        }
        if !may_be_interrupted || wait::check_interrupt(t, None).is_ok() {
            // SAFETY: the innermost frame is at a call or a lock, which falls through.
            unsafe { (*t.stack().frame.get()).complete_operation(|_| 0) };
        }
        Ok(Some(outermost))
    })?;
    // SAFETY: the frames are complete. An exception in flight is thrown in the innermost.
    thawed.map_or(Ok(()), |outermost| unsafe { interpreter::resume(t.thread(), outermost) }.map(drop))
}
