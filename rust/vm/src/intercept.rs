//! Running something else in a method's place: the host, for hooked and traced methods, or a binding.
//!
//! An intercepted method starts at a stand-in, and is never compiled or inlined. For the host, its own body lives on in
//! a copy, which stack traces show in its place.

use crate::class::{self, library};
use crate::interpreter;
pub use crate::interpreter::{above_call_site, call_from};
use crate::jit::{Hold, Jit};
use crate::metadata::{MethodRef, Role};
use crate::object::Value;
use crate::program::instr;
use crate::runtime::native::{self, Binding};
use crate::runtime::{FromJava, JResult, Running};

/// Sends all calls of these methods to the host, running code's too.
pub fn start(t: &Running, methods: &[MethodRef], reason: Hold) {
    Jit::of(t.vm()).hold_all(t, methods, reason);
    methods.iter().for_each(|method| method.start.set(&instr::INTERCEPTED));
}

/// Undoes one [`start`]. With `is_last`, the method runs its own body again.
pub fn stop(t: &Running, method: MethodRef, reason: Hold, is_last: bool) {
    if is_last {
        method.start.set(if method.is_obsolete() { &instr::FORWARD } else { &instr::UNPREPARED });
    }
    Jit::of(t.vm()).release(t, method, reason);
}

/// A copy of a declared method that is not intercepted. With `is_stepped`, it reports each
/// operation to [`crate::Host::step`].
pub fn original(t: &Running, method: MethodRef, is_stepped: bool) -> MethodRef {
    let body = method.current();
    let (class, index) = body.declaration().expect("only a declared method has a body");
    let definition = bytecode::MethodDef { hints: body.hints, ..class.methods[index].clone() };
    let copy = method.holder.synthetic_method(&definition, Role::Copy { of: body, is_stepped });
    if is_stepped && copy.code().is_none() {
        Jit::of(t.vm()).hold(t, copy, Hold::Traced);
    }
    copy
}

/// Puts a binding in force from now on, for a method of the library that has a Java body.
pub fn bind(t: &Running, binding: &'static Binding) -> JResult<()> {
    let method = library::class(t, binding.class)?.method_named(binding.signature);
    Jit::of(t.vm()).hold(t, method, Hold::Hooked);
    native::bind(&method, &binding.function);
    method.start.set(&instr::FUNCTION);
    Ok(())
}

/// Runs the Java body that a binding stands in for.
pub fn call_body<'t, R: FromJava<'t>>(t: &'t Running, binding: &Binding, arguments: &[Value]) -> JResult<R> {
    // Some of the library's modules belong to the platform's loader, or the application's.
    let elsewhere = || class::load(t, library::system_loader(t)?, binding.class);
    let method = library::find_class(t, binding.class)?.map_or_else(elsewhere, Ok)?.method_named(binding.signature);
    let bits = interpreter::call_body(t, method, arguments)?;
    // SAFETY: the result is current, and of the method's kind.
    unsafe { R::from_java(t, method.result.map(|ty| ty.kind()), bits) }
}
