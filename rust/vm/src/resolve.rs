//! Resolving the operands of a method's operations, at their first execution. The results go into its [`Translation`].

use std::sync::OnceLock;

use bytecode::{Index, Op, Pc};

use crate::class::{self, constant, host};
use crate::metadata::{ClassRef, FieldRef, Loaded, Resolution, Target, Translation, link_call, link_field};
use crate::object::{IntoJava, Value};
use crate::runtime::{JResult, Running};
use crate::{invoke, keep};

pub fn class(t: &Running, translation: &Translation, index: Index) -> JResult<ClassRef> {
    let name = &translation.body.code.classes[index as usize];
    once(&translation.classes[index as usize], || class::resolve(t, translation.method().holder, name))
}

pub fn field(t: &Running, translation: &Translation, pc: Pc) -> JResult<FieldRef> {
    let operand = translation.field_operand(pc);
    if let Some(field) = operand.cached() {
        return Ok(field);
    }
    let user = translation.method();
    let named = class::resolve(t, user.holder, &operand.member.class)?;
    if operand.access.is_static {
        host::supply_stub_field(t, named, operand.member)?;
    }
    let field = class::link_member(t, user.holder, named, || link_field(&user, named, operand.member, operand.access))
        .map_err(|thrown| t.vm().config.host.link_failed(t, named, operand.member, thrown))?;
    Ok(*operand.cache.get_or_init(|| field))
}

pub fn call(t: &Running, translation: &Translation, pc: Pc) -> JResult<Target> {
    once(translation.call_target(pc), || link(t, translation, pc))?
        .map_err(|error| t.root(error).map_or_else(|| t.throw_null_pointer(), |error| class::throw_again(t, error)))
}

/// Only a dynamic call remembers its error here. Any other fails in the same way when it is linked again.
fn link(t: &Running, translation: &Translation, pc: Pc) -> JResult<Resolution<Target>> {
    let code = &translation.body.code;
    let from = translation.method().holder;
    match code.ops[pc as usize] {
        Op::Invoke { kind, method: index, .. } => {
            let member = &code.methods[index as usize];
            let named = class::resolve(t, from, &member.class)?;
            let target = class::link_member(t, from, named, || link_call(&from, named, member, kind))
                .map_err(|thrown| t.vm().config.host.link_failed(t, named, member, thrown))?;
            if target.method.is_signature_polymorphic() {
                return t.uninterrupted(true, || invoke::link_polymorphic(t, from, target.method, member)).map(Ok);
            }
            Ok(Ok(target))
        }
        Op::InvokeDynamic { site, .. } => {
            let site = &code.call_sites[site as usize];
            match t.uninterrupted(true, || invoke::link_call_site(t, translation.method(), site)) {
                Ok(target) => Ok(Ok(target)),
                Err(_) => keep::with_class(t, from, Some(t.catch_only("java/lang/LinkageError")?)).map(Err),
            }
        }
        _ => unreachable!("an operation that is no call"),
    }
}

pub fn constant(t: &Running, translation: &Translation, index: Index) -> JResult<Loaded> {
    let holder = translation.method().holder;
    once(&translation.constants[index as usize], || {
        Ok(match constant::resolve(t, holder, &translation.body.code.constants[index as usize])? {
            Value::Ref(object) => Loaded::Reference(keep::with_class(t, holder, object)?),
            number => Loaded::Number(number.into_bits()),
        })
    })
}

/// Like `get_or_try_init`, but holds no lock while `make` runs Java.
fn once<T: Copy>(cell: &OnceLock<T>, make: impl FnOnce() -> JResult<T>) -> JResult<T> {
    cell.get().map_or_else(|| make().map(|value| *cell.get_or_init(|| value)), |&value| Ok(value))
}
