//! Calling methods and constructors.

use bytecode::{Kind, Type};
use smallvec::SmallVec;
use vm::{ClassRef, MethodRef, Obj, Running, Value, call, instance};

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

pub fn virtually<'t>(t: &'t Running, receiver: Obj<'t>, method: MethodRef, rest: Rest) -> Outcome<Value<'t>> {
    check::instance(receiver, &method.holder)?;
    call(t, receiver.class().select(&method).unwrap_or(method), Some(receiver), rest)
}

pub fn exactly<'t>(
    t: &'t Running,
    receiver: Obj<'t>,
    _: UnusedClass,
    method: MethodRef,
    rest: Rest,
) -> Outcome<Value<'t>> {
    check::instance(receiver, &method.holder)?;
    call(t, method, Some(receiver), rest)
}

pub fn statically(t: &Running, _: UnusedClass, method: MethodRef, rest: Rest) -> Outcome<Value<'_>> {
    call(t, method, None, rest)
}

#[inline(always)]
fn call<'t>(t: &'t Running, method: MethodRef, receiver: Option<Obj<'t>>, mut rest: Rest) -> Outcome<Value<'t>> {
    if method.is_static() == receiver.is_some() {
        return Err(misuse(format!("{} is {}static", *method, if method.is_static() { "" } else { "not " })));
    }
    let mut arguments = SmallVec::<[Value; 8]>::new();
    if let Some(receiver) = receiver {
        arguments.push(receiver.into());
    }
    for ty in bytecode::parameters(&method.descriptor).filter_map(Type::of) {
        arguments.push(rest.next(t, ty)?);
    }
    if check::is_on(t) {
        check_types(t, method, &arguments[usize::from(receiver.is_some())..], rest.result_type())?;
    }
    let result = call::method(t, method, &arguments)?;
    // C often picks a function of another type than the method's, and must not get a number for a reference.
    let is_reference = |ty| ty == Some(Type::Ref);
    Ok(if is_reference(rest.result_type()) == is_reference(method.result) { result } else { Value::Void })
}

#[cold]
fn check_types(t: &Running, method: MethodRef, arguments: &[Value], result: Option<Type>) -> Outcome<()> {
    let kind = |ty: Option<Type>| ty.map(Type::kind);
    // To drop a result is harmless, and so is to ask for a number that is not there.
    let is_harmless = result.is_none() || (method.result.is_none() && kind(result) != Some(Kind::Ref));
    if kind(result) != kind(method.result) && !is_harmless {
        return Err(misuse(format!("{} has another type of result", *method)));
    }
    bytecode::parameters(&method.descriptor).zip(arguments).try_for_each(|(descriptor, argument)| match *argument {
        Value::Ref(value) => check::type_of(t, value, &method.holder, descriptor),
        _ => Ok(()),
    })
}
