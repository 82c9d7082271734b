//! Calls into Java from Rust.
//!
//! Each is a safepoint. A reference that it returns gets its handle in the scope of `t`.

use smallvec::SmallVec;

use crate::metadata::{MethodRef, split_signature};
use crate::object::{Obj, Value};
use crate::runtime::{FromJava, JResult, Running};

/// Calls exactly `method`, whose class the caller has initialised if need be. The receiver is
/// the first argument. The caller answers for the classes of references; kinds are checked.
#[inline]
pub fn method<'t, R: FromJava<'t>>(t: &'t Running, method: MethodRef, arguments: &[Value]) -> JResult<R> {
    let bits = (t.vm().upcalls.call)(t, method, arguments)?;
    // SAFETY: the result is current, and of the method's kind.
    unsafe { R::from_java(t, method.result.map(|ty| ty.kind()), bits) }
}

/// Calls the instance method `name(parameters)result` of the library, as the receiver's class has it.
pub fn on<'t, R: FromJava<'t>>(t: &'t Running, receiver: Obj, signature: &str, arguments: &[Value]) -> JResult<R> {
    let class = receiver.class();
    let (name, descriptor) = split_signature(signature);
    // The highest declaration is the library's; a private namesake below it is not meant.
    let declared = class.lineage().filter_map(|class| class.declared_method(name, descriptor)).last();
    let selected = declared.and_then(|method| class.select(&method)).unwrap_or_else(|| class.method_named(signature));
    with_receiver(t, selected, receiver, arguments)
}

pub(crate) fn with_receiver<'t, R: FromJava<'t>>(
    t: &'t Running,
    callee: MethodRef,
    receiver: Obj,
    arguments: &[Value],
) -> JResult<R> {
    let all: SmallVec<[Value; 8]> = [Value::from(receiver)].into_iter().chain(arguments.iter().copied()).collect();
    method(t, callee, &all)
}
