//! The services that compiled code reaches through the runtime stub.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Pc;
use layout::call::RuntimeCall;
use layout::site::Position;
use layout::{ClassId, Ref, Shape};

use super::{Cause, Exit};
use crate::arch::{self, Saved};
use crate::class::{self, instance};
use crate::object::IntoJava;
use crate::runtime::{JResult, Running, SlowPath, Thread, walk};
use crate::{allocate, array, continuation, monitor, throw};

/// Compiled code asks for a service.
///
/// # Safety
/// Only its stub calls it.
pub(crate) unsafe extern "C" fn on_runtime_call(thread: &Thread, saved: &mut Saved) {
    // SAFETY: compiled code passes one of the enum's values.
    let call = unsafe { std::mem::transmute::<u32, RuntimeCall>(saved.integer_argument(0) as u32) };
    let operands = [saved.integer_argument(1), saved.integer_argument(2)];
    thread.carrier().slow_paths.count(SlowPath::Runtime(call));
    if call == RuntimeCall::Allocate && thread.vm().heap.is_collection_overdue() {
        poll_on_return(thread, saved);
    }
    // SAFETY: compiled code passes the operands that the call documents.
    if let Some(result) = unsafe { serve_without_safepoint(thread, call, operands) } {
        return thread.carrier().info.result.set(result);
    }
    let stub_frame = saved.frame_pointer();
    let mut boundary = None;
    let mut exit = Exit::begin(thread, saved, &mut boundary);
    if call == RuntimeCall::Deoptimize {
        let frame = exit.caller().expect("only compiled code deoptimizes");
        exit.deoptimize(&frame, Cause::Trap(operands[0] as u32));
        return exit.finish();
    }
    if call == RuntimeCall::EndBatch {
        return end_batch(exit, Pc::try_from(operands[0] as i32).ok());
    }
    // SAFETY: as above, and compiled code runs on this thread.
    let outcome = unsafe { thread.scope(|t| t.contain_panic(|| serve(t, call, operands, stub_frame))) };
    exit.stress();
    if let Ok(result) = outcome {
        thread.carrier().info.result.set(result);
        // A frame that deoptimizes on return looks for the result where a Java call leaves it.
        // SAFETY: the stub's frame has a return address.
        if unsafe { *arch::return_slot(stub_frame) } == arch::redirect_entry() {
            exit.saved.set_result(result);
        }
    }
    exit.finish();
}

/// Has the driver test the thresholds of a method that counts in baseline code. A loop that has OSR code gets there by
/// way of the interpreter, whose frame that code expects.
fn end_batch(mut exit: Exit, header: Option<Pc>) {
    let thread = exit.thread;
    let frame = exit.caller().expect("only compiled code counts");
    let method = frame.method(Position { method: 0, pc: 0 });
    // SAFETY: compiled code runs on this thread.
    let has_osr =
        unsafe { thread.scope(|t| t.contain_panic(|| Ok(t.vm().tiering.on_baseline_batch(t, method, header)))) };
    // The driver may have given this very code up, and the frame then deoptimizes on return anyway.
    if let (Ok(true), Some(frame)) = (has_osr, exit.caller().filter(|frame| !frame.is_redirected)) {
        exit.deoptimize(&frame, Cause::Promoted);
    }
    exit.finish();
}

/// Forces an overdue collection on a recursion that allocates as it returns, and so passes no poll. The frame that
/// allocates is not at a site, so its caller is redirected instead, and collects as it deoptimizes.
#[cold]
fn poll_on_return(thread: &Thread, saved: &mut Saved) {
    let mut boundary = None;
    let exit = Exit::begin(thread, saved, &mut boundary);
    walk::redirect(thread, walk::compiled_frames(thread).skip(1).take(1));
    exit.finish();
}

/// # Safety
/// The operands are what the call documents.
#[inline]
unsafe fn serve_without_safepoint(thread: &Thread, call: RuntimeCall, [a, b]: [u64; 2]) -> Option<u64> {
    // SAFETY: passed on.
    unsafe {
        match call {
            RuntimeCall::Allocate => Some(allocate::overdraw_unzeroed(thread, a as u32 as usize).0 as u64),
            RuntimeCall::TryClone => Some(try_clone(thread, Ref(a as usize)).unwrap_or(Ref::NULL).0 as u64),
            RuntimeCall::IdentityHash => monitor::try_hash(thread, Ref(a as usize)).map(u64::from),
            RuntimeCall::IsSubtype => {
                let class = |id: u64| thread.carrier().bases.class_by_id(ClassId(id as u32));
                Some(class(a).is_subtype_of(&class(b)).into())
            }
            RuntimeCall::MonitorEnter => monitor::try_lock(thread, Ref(a as usize)).then_some(0),
            RuntimeCall::MonitorExit => monitor::try_unlock(thread, Ref(a as usize)).then_some(0),
            _ => None,
        }
    }
}

/// Copies an object into the thread's buffer, if it fits there and nothing else is to be done.
///
/// # Safety
/// The caller is `thread`, and is running. `object` is current, and not null.
unsafe fn try_clone(thread: &Thread, object: Ref) -> Option<Ref> {
    // SAFETY: passed on. The copy is young and of the object's size, and gets all but its status word.
    unsafe {
        let class = thread.carrier().bases.class_by_id(object.class_id());
        let is_plain = class.info().shape == Shape::Instance && !class.has_finalizer.load(Relaxed);
        let may_copy = class.is_array() || (is_plain && class.is_subtype_of(&thread.vm().known().cloneable));
        if !may_copy {
            return None;
        }
        let size = thread.vm().heap.size_of(object);
        let copy = thread.carrier().bump_unzeroed(size)?;
        arch::copy_references(copy.at(0), object.at(0), size);
        copy.status().store(0, Relaxed);
        Some(copy)
    }
}

/// # Safety
/// The operands are what the call documents.
unsafe fn serve(t: &Running, call: RuntimeCall, [a, b]: [u64; 2], stack_pointer: usize) -> JResult<u64> {
    // SAFETY: passed on.
    let class = |id| unsafe { t.class_by_id(ClassId(id as u32)) };
    // SAFETY: passed on, and no call reaches a safepoint before it takes its object.
    let object = || unsafe { t.handle(Ref(a as usize)) };
    match call {
        RuntimeCall::Allocate
        | RuntimeCall::TryClone
        | RuntimeCall::IsSubtype
        | RuntimeCall::Deoptimize
        | RuntimeCall::EndBatch => {
            unreachable!("served earlier")
        }
        RuntimeCall::PollAtEntry if stack_pointer < t.carrier().native_stack.limit.get() => {
            Err(t.throw_stack_overflow())
        }
        RuntimeCall::PollAtEntry => t.check_fault().and_then(|()| t.poll_in_compiled_code()).map(IntoJava::into_bits),
        RuntimeCall::Poll => t.poll_in_compiled_code().map(IntoJava::into_bits),
        RuntimeCall::IdentityHash => Ok(monitor::identity_hash(t, object()).into_bits()),
        RuntimeCall::NewInstance => instance::new(t, class(a)).map(IntoJava::into_bits),
        RuntimeCall::NewArray => array::new(t, class(a), b as i32).map(IntoJava::into_bits),
        RuntimeCall::NewMultiArray => {
            let words = &t.carrier().info.overflow[..b as u32 as usize];
            let lengths: smallvec::SmallVec<[i32; 4]> = words.iter().map(|word| word.get() as i32).collect();
            array::new_multi(t, class(a), &lengths).map(IntoJava::into_bits)
        }
        RuntimeCall::InitializeClass => class::initialize(t, class(a)).map(IntoJava::into_bits),
        RuntimeCall::MonitorEnter => continuation::lock(t, object()).map(IntoJava::into_bits),
        RuntimeCall::MonitorExit => monitor::unlock(t, object()).map(IntoJava::into_bits),
        RuntimeCall::Throw => Err(t.throw_object(object())),
        RuntimeCall::ThrowNullPointer => Err(t.throw_null_pointer()),
        RuntimeCall::ThrowDivisionByZero => Err(throw::division_by_zero(t)),
        RuntimeCall::ThrowIndexOutOfBounds => Err(throw::index_out_of_bounds(t, a as i32, b as i32)),
        RuntimeCall::ThrowClassCast => Err(throw::class_cast(t, class(a), class(b))),
        RuntimeCall::ThrowArrayStore => Err(throw::array_store(t, class(a))),
    }
}
