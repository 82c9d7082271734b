//! Reading and writing fields.

use std::sync::atomic::{Ordering, fence};

use bytecode::{Access, Type};
use vm::{Field, FieldRef, IntoJava, Obj, Running, Value, jni};

use crate::check::{self, Outcome, misuse};
use crate::convert::{Operand, UnusedClass};

pub fn get<'t>(t: &'t Running, ty: Type, object: Obj<'t>, field: FieldRef) -> Outcome<Value<'t>> {
    Ok(owner(t, ty, Some(object), &field)?.load(&field))
}

pub fn get_static(t: &Running, ty: Type, _: UnusedClass, field: FieldRef) -> Outcome<Value<'_>> {
    Ok(owner(t, ty, None, &field)?.load(&field))
}

pub fn set(t: &Running, ty: Type, object: Obj, field: FieldRef, Operand(value): Operand) -> Outcome<()> {
    store(t, owner(t, ty, Some(object), &field)?, &field, value)
}

pub fn set_static(t: &Running, ty: Type, _: UnusedClass, field: FieldRef, Operand(value): Operand) -> Outcome<()> {
    store(t, owner(t, ty, None, &field)?, &field, value)
}

/// The object that has the field, which for a static one is its class.
#[inline(always)]
fn owner<'t>(t: &'t Running, ty: Type, object: Option<Obj<'t>>, field: &Field) -> Outcome<Obj<'t>> {
    // Libraries mix up the types of numbers, and get away with it.
    let is_tolerated = || !check::is_on(t) && ty != Type::Ref && field.ty != Type::Ref;
    if ty != field.ty && !is_tolerated() {
        return Err(misuse(format!("{} is of type {}", describe(field), bytecode::source_name(&field.descriptor))));
    }
    match (object, field.is_static()) {
        (Some(object), false) => check::instance(object, &field.holder).map(|()| object),
        (None, true) => Ok(t.mirror(field.holder)),
        (Some(_), true) => Err(misuse(format!("{} is static", describe(field)))),
        (None, false) => Err(misuse(format!("{} is not static", describe(field)))),
    }
}

#[inline]
fn store(t: &Running, owner: Obj, field: &Field, value: Value) -> Outcome<()> {
    let value = match value {
        Value::Ref(object) if check::is_on(t) => {
            check::type_of(t, object, &field.holder, &field.descriptor).map(|()| value)?
        }
        Value::Ref(_) => value,
        // SAFETY: the field is no reference either, and any bits are a number.
        _ => unsafe { Value::from_bits(t, Some(field.ty.kind()), jni::widen(field.ty, value.into_bits())) },
    };
    owner.store(field, value);
    if field.access.contains(Access::VOLATILE) {
        fence(Ordering::SeqCst);
    }
    Ok(())
}

#[cold]
fn describe(field: &Field) -> String {
    format!("the field {}.{}", field.holder.java_name(), field.name)
}
