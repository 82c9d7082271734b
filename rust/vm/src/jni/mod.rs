//! The VM's side of JNI: the references that C holds, and calls of natives that are C functions. The function table and
//! the libraries are another crate's, which comes in through [`CLibraries`].
//!
//! A JNI native starts at the stand-in `instr::JNI`, which takes the *generic path* in `call`. Once it is hot, its entry
//! point is a `stub`. Both give it a frame whose registers are its arguments, so the stack walker needs no case for it.
//!
//! The exception that JNI calls pending is the one in flight.

mod call;
pub(crate) mod stub;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytecode::{Kind, Type};
use layout::Ref;

pub use self::call::{call_c, register, unregister};
pub(crate) use self::call::{call_generic, link, prepare, throw_unlinked};
pub use crate::arch::CCall;
pub use crate::object::{CRef, CRefKind, Locals};
use crate::object::{IntoJava, Obj};
pub use crate::runtime::{CLibraries, Env};
use crate::runtime::{Origin, Running, Thread, Vm};

/// Prepares the VM for C code that uses JNI. Only the first call has an effect.
pub fn install(vm: &Vm, libraries: &'static dyn CLibraries) {
    vm.c.libraries.get_or_init(|| libraries);
}

/// The thread of `vm` that the caller is, if it is one.
pub fn current_thread(vm: &Vm) -> Option<Arc<Thread>> {
    // SAFETY: the call has no preconditions.
    let os_id = || Some(unsafe { libc::gettid() });
    // A thread that has ended may have left its control block to the caller.
    let is_caller = |thread: &&Arc<Thread>| thread.is_current() && thread.os_id() == os_id();
    vm.threads.by_id.lock().iter().flatten().find(is_caller).cloned()
}

/// The thread's one value for the libraries, made on first use.
#[inline]
pub fn extension<T: Default + Send + 'static>(t: &Running) -> &T {
    let value = t.carrier().c.extension.get_or_init(|| Box::new(T::default()));
    value.downcast_ref().expect("a thread has an extension of one type")
}

#[inline]
pub fn locals(t: &Running) -> &Locals {
    &t.carrier().c.locals
}

#[inline]
pub fn new_local(t: &Running, object: Option<Obj>) -> CRef {
    locals(t).add(object.map_or(Ref::NULL, Obj::raw))
}

pub fn new_global(t: &Running, object: Obj) -> CRef {
    t.vm().c.globals.add(t.local(object).raw())
}

pub fn new_weak_global(t: &Running, object: Obj) -> CRef {
    t.vm().c.weak_globals.add(t.local(object).raw())
}

/// Deletes a global or a weak reference, and ignores any other.
///
/// # Safety
/// This VM gave the reference out.
pub unsafe fn delete_global(t: &Running, global: CRef) {
    let slots = match global.kind() {
        CRefKind::Global => &t.vm().c.globals,
        CRefKind::Weak => &t.vm().c.weak_globals,
        CRefKind::Argument | CRefKind::Local => return,
    };
    // SAFETY: passed on.
    unsafe { slots.delete(global) }
}

/// The object of a reference. One that shows as deleted gives null.
///
/// # Safety
/// This VM gave the reference out, and if it is an argument, its native has not returned.
#[inline]
pub unsafe fn resolve(t: &Running, reference: CRef) -> Option<Obj<'_>> {
    // SAFETY: passed on, and the token shows that this thread runs.
    unsafe { t.nullable(reference.resolve(locals(t))?) }
}

/// Whether `reference`, which may be any word, is null or one that this thread may use now. It takes long.
pub fn is_valid(t: &Running, reference: CRef) -> bool {
    let is_given_out = match reference.kind() {
        CRefKind::Argument => reference == CRef::NULL || call::is_argument(t, reference),
        CRefKind::Global => t.vm().c.globals.contains(reference),
        CRefKind::Weak => t.vm().c.weak_globals.contains(reference),
        CRefKind::Local => true,
    };
    // SAFETY: that is checked.
    is_given_out && unsafe { reference.resolve(locals(t)) }.is_some()
}

/// Takes whatever is in flight, an abort's marker included. A stop stays under way and a VM stays ended, so neither is
/// lost if this is not thrown again.
pub fn take_exception(t: &Running) -> Option<Obj<'_>> {
    // SAFETY: the exception is a root.
    unsafe { t.nullable(t.carrier().info.exception.take()) }
}

/// Marks a new bare thread as C's.
pub fn mark_attached(t: &Running, is_daemon: bool) {
    t.thread().life.origin.get_or_init(|| Origin::Program);
    // The VM may have ended too early to tell this thread.
    t.carrier().arm_poll();
    t.carrier().c.is_attached.store(true, Ordering::Relaxed);
    t.thread().life.is_awaited.store(!is_daemon, Ordering::SeqCst);
}

/// Whether the thread has a Java method in progress.
pub fn has_frames(t: &Running) -> bool {
    t.walk(ControlFlow::Break).is_some()
}

/// A value as C wants it in a register. A reference becomes a local one.
#[inline]
pub fn to_c(t: &Running, value: impl IntoJava) -> u64 {
    match value.kind() {
        Some(Kind::Ref) => locals(t).add(Ref(value.into_bits() as usize)).0 as u64,
        _ => value.into_bits(),
    }
}

/// A primitive value from C, where the bits above its type's width are undefined, as a register holds it.
#[inline]
pub fn widen(ty: Type, bits: u64) -> u64 {
    // A `match` would be an indirect jump, on the path of every call.
    let unused = u64::BITS - u8::BITS * ty.size() as u32;
    let is_unsigned = ty == Type::Char || ty == Type::Boolean;
    let value = if is_unsigned { bits << unused >> unused } else { ((bits << unused) as i64 >> unused) as u64 };
    if ty == Type::Boolean { u64::from(value != 0) } else { value }
}
