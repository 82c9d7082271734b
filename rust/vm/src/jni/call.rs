//! Finding a native's C function, and the generic path to it.

use std::sync::atomic::Ordering;

use bytecode::{Access, Kind, Type};
use layout::Ref;

use super::{locals, widen};
use crate::arch::CCall;
use crate::metadata::{Method, MethodRef};
use crate::monitor;
use crate::object::{CRef, Mark, Obj};
use crate::program::instr;
use crate::runtime::{Env, Frame, JResult, Running, Thrown};

/// The method that keeps the function. A hook's copy shares that of its original.
fn declared(method: &Method) -> &Method {
    method.index().map_or(method, |index| &method.holder.methods[index])
}

/// The address of a native's C function, if it has one yet. The caller knows that it has no binding.
fn function_of(method: &Method) -> Option<usize> {
    Some(declared(method).start.function.load(Ordering::Acquire) as usize).filter(|&address| address != 0)
}

/// Whether the VM itself runs this native. Its `function` is then no address of C's.
fn is_built_in(t: &Running, method: &Method) -> bool {
    t.vm().bindings.find(method).is_some()
}

/// Gives a native its C function. Returns false if the VM itself runs it.
///
/// # Safety
/// `address` is a JNI function for the method's descriptor, and stays one for as long as the method can be called.
pub unsafe fn register(t: &Running, method: &Method, address: usize) -> bool {
    let is_free = method.is_native() && !is_built_in(t, method);
    if is_free {
        declared(method).start.function.store(address as *mut (), Ordering::Release);
    }
    is_free
}

/// Has a native look for its function again at its next call.
pub fn unregister(t: &Running, method: &Method) {
    // SAFETY: zero stands for no function.
    unsafe { register(t, method, 0) };
}

/// The C function of a native that has no binding, which is looked up in its loader's libraries if need be.
pub(crate) fn link(t: &Running, method: MethodRef) -> JResult<Option<usize>> {
    let (None, Some(libraries)) = (function_of(&method), t.vm().c.libraries.get()) else {
        return Ok(function_of(&method));
    };
    // SAFETY: the seam promises such a function.
    Ok(libraries.find_function(t, method)?.filter(|&address| unsafe { register(t, &method, address) }))
}

/// Does now what a native's first call would, if that makes it a JNI native.
pub(crate) fn prepare(t: &Running, method: MethodRef) -> JResult<()> {
    let is_new = || method.start.is(&instr::UNPREPARED);
    if method.is_native() && is_new() && !is_built_in(t, &method) && link(t, method)?.is_some() && is_new() {
        method.start.set(&instr::JNI);
    }
    Ok(())
}

pub(crate) fn throw_unlinked(t: &Running, method: &Method) -> Thrown {
    t.throw("java/lang/UnsatisfiedLinkError", format!("'{}'", method.source_form()))
}

/// Runs `work`, which is C code that may use JNI, in a frame of local references of its own.
///
/// The caller is a native, and `work` gets its thread's `JNIEnv*`.
pub fn call_c<R>(t: &Running, work: impl FnOnce(*const Env) -> R + Send) -> JResult<R> {
    let mark = locals(t).begin();
    // SAFETY: the token is the proof, and what is `Send` has no token and no handle.
    unsafe { t.thread().leave_for_c() };
    let result = work(t.thread().env());
    t.vm().safepoints.return_from_c(t.carrier());
    locals(t).end(mark);
    check_outcome(t).map(|()| result)
}

/// Calls the C function of the frame's method, and gives its result as a register holds it.
///
/// # Safety
/// `frame` is the innermost frame, is a JNI native's, and has its arguments.
pub(crate) unsafe fn call_generic(t: &Running, frame: &Frame) -> JResult<u64> {
    let method = frame.method();
    t.check_stacks()?;
    t.poll()?;
    let function = link(t, method)?.ok_or_else(|| throw_unlinked(t, &method))?;
    // SAFETY: passed on.
    unsafe {
        lock(t, frame)?;
        let mut call = place_arguments(t, frame);
        let mark = locals(t).begin();
        t.thread().leave_for_c();
        call.call(function as u64);
        t.vm().safepoints.return_from_c(t.carrier());
        finish(t, frame, mark, call.result(method.result.is_some_and(|ty| ty.kind().is_float())))
    }
}

/// # Safety
/// As for [`call_generic`].
unsafe fn place_arguments(t: &Running, frame: &Frame) -> CCall {
    let method = frame.method();
    let class = method.is_static().then(|| (Kind::Ref, class_argument(&method).0 as u64));
    let arguments = method.parameters.iter().enumerate().map(|(index, &kind)| {
        let register = frame.registers().wrapping_add(index);
        // SAFETY: the frame has a register for each parameter.
        let bits = unsafe { *register };
        (kind, if kind == Kind::Ref && bits != 0 { register as u64 } else { bits })
    });
    let all = [(Kind::Ref, t.thread().env() as u64)].into_iter().chain(class).chain(arguments);
    CCall::with(all.map(|(kind, bits)| (kind.is_float(), bits)))
}

/// The reference to its class that a static native gets. The native's frame keeps the mirror alive.
fn class_argument(method: &Method) -> CRef {
    CRef(&raw const method.holder.info().mirror as usize)
}

/// The object that a synchronized native locks.
///
/// # Safety
/// As for [`call_generic`].
#[inline]
pub(super) unsafe fn monitor_of(frame: &Frame) -> Option<Ref> {
    let method = frame.method();
    // SAFETY: the receiver is the first argument.
    let receiver = || unsafe { *frame.registers().cast() };
    let object = || if method.is_static() { method.holder.mirror_address() } else { receiver() };
    method.access.contains(Access::SYNCHRONIZED).then(object)
}

/// # Safety
/// As for [`call_generic`].
pub(super) unsafe fn lock(t: &Running, frame: &Frame) -> JResult<()> {
    // SAFETY: passed on, and the frame keeps its arguments current.
    unsafe { monitor_of(frame).map_or(Ok(()), |object| monitor::lock(t, t.handle(object))) }
}

/// What follows the return from C, whose result is `bits`.
///
/// # Safety
/// As for [`call_generic`]. The function's frame of locals began at `mark`.
#[inline]
pub(super) unsafe fn finish(t: &Running, frame: &Frame, mark: Mark, bits: u64) -> JResult<u64> {
    let result = match frame.method().result {
        // A function that throws may return anything.
        _ if t.has_exception() => 0,
        // SAFETY: the function promises a reference, and its locals are still there.
        Some(Type::Ref) => unsafe { CRef(bits as usize).resolve(locals(t)) }.unwrap_or(Ref::NULL).0 as u64,
        Some(ty) => widen(ty, bits),
        None => 0,
    };
    locals(t).end(mark);
    // SAFETY: passed on. There is no safepoint between resolving the result and returning it.
    if let Some(object) = unsafe { monitor_of(frame).filter(|&object| !monitor::try_unlock(t.thread(), object)) } {
        // SAFETY: as above.
        return Err(throw_not_held(t, unsafe { t.handle(object) }));
    }
    check_outcome(t).map(|()| result)
}

/// C has released the native's own monitor.
#[cold]
fn throw_not_held(t: &Running, object: Obj) -> Thrown {
    super::take_exception(t);
    monitor::unlock(t, object).expect_err("a second attempt to unlock fails as the first did")
}

/// C may have swallowed the abort of a VM that has ended, or have thrown something else in its place.
#[inline]
fn check_outcome(t: &Running) -> JResult<()> {
    match t.vm().termination() {
        Some(reason) => Err(t.abort(reason)),
        None if t.has_exception() => Err(Thrown::pending()),
        None => Ok(()),
    }
}

/// Whether `reference`, which may be any word, is an argument of a native that is in progress on this thread.
pub(super) fn is_argument(t: &Running, reference: CRef) -> bool {
    // SAFETY: the list holds only frames in progress.
    let follow = |frame: *mut Frame| unsafe { frame.as_ref() };
    let frames = std::iter::successors(follow(t.stack().frame.get()), |frame| follow(frame.caller));
    let has_it = |frame: &Frame, method: MethodRef| {
        let register = |index| CRef(frame.registers().wrapping_add(index) as usize);
        let mut parameters = method.parameters.iter().enumerate();
        reference == class_argument(&method)
            || parameters.any(|(at, &kind)| kind == Kind::Ref && register(at) == reference)
    };
    let mut visible = frames.filter(|frame| frame.is_visible());
    visible.any(|frame| frame.method().is_native() && has_it(frame, frame.method()))
}
