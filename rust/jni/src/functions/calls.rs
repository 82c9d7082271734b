//! Calling methods and constructors.

use bytecode::{Kind, Type};
use layout::Ref;
use smallvec::SmallVec;
use vm::{ClassRef, IntoJava, MethodRef, Obj, Running, instance, jni};

use crate::check::{self, Outcome, misuse};
use crate::convert::{Rest, UnusedClass};

pub fn allocate(t: &Running, class: ClassRef) -> Outcome<Obj<'_>> {
    if class.is_abstract() {
        return Err(t.throw("java/lang/InstantiationException", class.java_name()).into());
    }
    Ok(instance::new(t, class)?)
}

pub fn construct(t: &Running, class: ClassRef, constructor: MethodRef, rest: Rest) -> Outcome<Obj<'_>> {
    if check::is_on(t) && !constructor.is_constructor() {
        return Err(misuse(format!("{} is no constructor", *constructor)));
    }
    let object = allocate(t, class)?;
    exactly(t, object, UnusedClass, constructor, rest).map(|_| object)
}

pub fn virtually(t: &Running, receiver: Obj, method: MethodRef, rest: Rest) -> Outcome<u64> {
    check::instance(receiver, &method.holder)?;
    call(t, receiver.class().select(&method).unwrap_or(method), Some(receiver), rest)
}

pub fn exactly(t: &Running, receiver: Obj, _: UnusedClass, method: MethodRef, rest: Rest) -> Outcome<u64> {
    check::instance(receiver, &method.holder)?;
    call(t, method, Some(receiver), rest)
}

pub fn statically(t: &Running, _: UnusedClass, method: MethodRef, rest: Rest) -> Outcome<u64> {
    call(t, method, None, rest)
}

/// Gives the result as C wants it.
#[inline(always)]
fn call(t: &Running, method: MethodRef, receiver: Option<Obj>, mut rest: Rest) -> Outcome<u64> {
    if method.is_static() == receiver.is_some() {
        return Err(misuse(format!("{} is {}static", *method, if method.is_static() { "" } else { "not " })));
    }
    if check::is_on(t) {
        check_types(t, method, rest.clone())?;
    }
    let mut arguments = SmallVec::<[u64; 16]>::new();
    if let Some(receiver) = receiver {
        arguments.push(receiver.into_bits());
    }
    for ty in bytecode::parameters(&method.descriptor).filter_map(Type::of) {
        arguments.push(rest.next(t, ty)?);
    }
    // SAFETY: they are as the method declares them, and reading them has reached no safepoint.
    let result = unsafe { vm::call_with_bits(t, method, &arguments) }?;
    // C often picks a function of another type than the method's, and must not get a number for a reference.
    Ok(match (rest.result_type(), method.result) {
        // SAFETY: the result is current.
        (Some(Type::Ref), Some(Type::Ref)) => jni::to_c(t, unsafe { t.nullable(Ref(result as usize)) }),
        (Some(Type::Ref), _) | (_, Some(Type::Ref) | None) => 0,
        (_, Some(ty)) => jni::widen(ty, result),
    })
}

#[cold]
fn check_types(t: &Running, method: MethodRef, mut rest: Rest) -> Outcome<()> {
    let result = rest.result_type();
    let kind = |ty: Option<Type>| ty.map(Type::kind);
    // To drop a result is harmless, and so is to ask for a number that is not there.
    let is_harmless = result.is_none() || (method.result.is_none() && kind(result) != Some(Kind::Ref));
    if kind(result) != kind(method.result) && !is_harmless {
        return Err(misuse(format!("{} has another type of result", *method)));
    }
    for descriptor in bytecode::parameters(&method.descriptor) {
        let Some(ty) = Type::of(descriptor) else { continue };
        let bits = rest.next(t, ty)?;
        if ty == Type::Ref {
            // SAFETY: the reference has just been read.
            check::type_of(t, unsafe { t.nullable(Ref(bits as usize)) }, &method.holder, descriptor)?;
        }
    }
    Ok(())
}
