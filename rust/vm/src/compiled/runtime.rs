//! The services that compiled code reaches through the runtime stub.

use layout::call::RuntimeCall;
use layout::{ClassId, Ref};

use super::{Cause, Exit};
use crate::arch::{self, Saved};
use crate::{IntoJava, JResult, Thread};

pub(crate) extern "C" fn on_runtime_call(t: &Thread, saved: &mut Saved) {
    // SAFETY: compiled code passes one of the enum's values.
    let call = unsafe { std::mem::transmute::<u32, RuntimeCall>(saved.integer_argument(0) as u32) };
    let operands = [saved.integer_argument(1), saved.integer_argument(2)];
    if call == RuntimeCall::Allocate && t.vm.heap.is_collection_overdue() {
        poll_on_return(t, saved);
    }
    // SAFETY: compiled code passes the operands that the call documents.
    if let Some(result) = unsafe { serve_without_safepoint(t, call, operands) } {
        return t.info.result.set(result);
    }
    let stub_frame = saved.frame_pointer();
    let mut boundary = None;
    let mut exit = Exit::begin(t, saved, &mut boundary);
    if call == RuntimeCall::Deoptimize {
        let frame = exit.caller().expect("only compiled code deoptimizes");
        exit.deoptimize(&frame, Cause::Trap(operands[0] as u32));
        return exit.finish();
    }
    // SAFETY: as above.
    let outcome = t.contain_panic(|| t.scope(|t| unsafe { serve(t, call, operands, stub_frame) }));
    exit.stress();
    if let Ok(result) = outcome {
        t.info.result.set(result);
        // SAFETY: the stub's frame has a return address.
        if unsafe { *arch::return_slot(stub_frame) } == arch::redirect_entry() {
            exit.saved.set_result(result);
        }
    }
    exit.finish();
}

/// A recursion that allocates on its way out passes no poll. The frame that allocates is not at a
/// site, so the next one deoptimizes, and collects as it does.
#[cold]
fn poll_on_return(t: &Thread, saved: &mut Saved) {
    let mut boundary = None;
    let exit = Exit::begin(t, saved, &mut boundary);
    t.redirect(t.compiled_frames().skip(1).take(1));
    exit.finish();
}

/// # Safety
/// The operands are what the call documents.
#[inline]
unsafe fn serve_without_safepoint(t: &Thread, call: RuntimeCall, [a, b]: [u64; 2]) -> Option<u64> {
    // SAFETY: passed on.
    unsafe {
        match call {
            RuntimeCall::Allocate => Some(t.overdraw(a as u32 as usize).0 as u64),
            RuntimeCall::IsSubtype => {
                Some(t.class_by_id(ClassId(a as u32)).is_subtype_of(&t.class_by_id(ClassId(b as u32))).into())
            }
            RuntimeCall::MonitorEnter => t.try_lock(Ref(a as usize)).then_some(0),
            RuntimeCall::MonitorExit => t.try_unlock(Ref(a as usize)).then_some(0),
            _ => None,
        }
    }
}

/// # Safety
/// The operands are what the call documents.
unsafe fn serve(t: &Thread, call: RuntimeCall, [a, b]: [u64; 2], stack_pointer: usize) -> JResult<u64> {
    // SAFETY: passed on.
    let (class, object) = (|id| unsafe { t.class_by_id(ClassId(id as u32)) }, || unsafe { t.handle(Ref(a as usize)) });
    match call {
        RuntimeCall::Allocate | RuntimeCall::IsSubtype | RuntimeCall::Deoptimize => unreachable!("served earlier"),
        RuntimeCall::PollAtEntry if stack_pointer < t.stack_limit.get() => Err(t.throw_stack_overflow()),
        RuntimeCall::PollAtEntry => t.check_fault().and_then(|()| t.poll_in_compiled_code()).map(IntoJava::into_bits),
        RuntimeCall::Poll => t.poll_in_compiled_code().map(IntoJava::into_bits),
        RuntimeCall::NewInstance => t.new_instance(class(a)).map(IntoJava::into_bits),
        RuntimeCall::NewArray => t.new_array(class(a), b as i32).map(IntoJava::into_bits),
        RuntimeCall::NewMultiArray => {
            let words = &t.info.overflow[..b as u32 as usize];
            let lengths: smallvec::SmallVec<[i32; 4]> = words.iter().map(|word| word.get() as i32).collect();
            t.new_multi_array(class(a), &lengths).map(IntoJava::into_bits)
        }
        RuntimeCall::InitializeClass => class(a).initialize(t).map(IntoJava::into_bits),
        RuntimeCall::MonitorEnter => t.lock(object()).map(IntoJava::into_bits),
        RuntimeCall::MonitorExit => t.unlock(object()).map(IntoJava::into_bits),
        RuntimeCall::Throw => Err(t.throw_object(object())),
        RuntimeCall::ThrowNullPointer => Err(t.throw_null_pointer()),
        RuntimeCall::ThrowDivisionByZero => Err(t.throw_division_by_zero()),
        RuntimeCall::ThrowIndexOutOfBounds => Err(t.throw_index_out_of_bounds(a as i32, b as i32)),
        RuntimeCall::ThrowClassCast => Err(t.throw_class_cast(&class(a), &class(b))),
        RuntimeCall::ThrowArrayStore => Err(t.throw_array_store(&class(a))),
    }
}
