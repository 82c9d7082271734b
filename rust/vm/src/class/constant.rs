//! Loadable constants (JVMS 5.4.3.5, 5.4.3.6). Those that the library computes are resolved once for
//! each class: the first outcome, be it a value or a `LinkageError`, is what every thread sees.

use bytecode::{Bootstrap, Constant, MemberRef, Type};

use super::{instance, library};
use crate::metadata::{ClassRef, Resolution, Root};
use crate::object::{Obj, Value};
use crate::runtime::{JResult, Running};
use crate::{args, class, keep, string};

/// The library's side of linking.
pub const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

/// The reference kinds of JVMS 5.4.3.5.
pub mod kind {
    use bytecode::InvokeKind;

    pub const GET_FIELD: u8 = 1;
    pub const PUT_FIELD: u8 = 3;
    pub const VIRTUAL: u8 = 5;
    pub const STATIC: u8 = 6;
    pub const SPECIAL: u8 = 7;
    pub const NEW: u8 = 8;
    pub const INTERFACE: u8 = 9;

    /// How a method of this kind is called; `None` for the kinds of fields.
    pub fn invocation(kind: u8) -> Option<InvokeKind> {
        match kind {
            VIRTUAL => Some(InvokeKind::Virtual),
            STATIC => Some(InvokeKind::Static),
            SPECIAL | NEW => Some(InvokeKind::Special),
            INTERFACE => Some(InvokeKind::Interface),
            _ => None,
        }
    }
}

/// The value of a loadable constant of `class`.
pub fn resolve<'t>(t: &'t Running, class: ClassRef, constant: &Constant) -> JResult<Value<'t>> {
    Ok(match constant {
        Constant::Int(value) => Value::Int(*value),
        Constant::Long(value) => Value::Long(*value),
        Constant::Float(value) => Value::Float(*value),
        Constant::Double(value) => Value::Double(*value),
        Constant::Dynamic { bootstrap, .. } if Type::of(&bootstrap.descriptor) != Some(Type::Ref) => {
            let boxed = as_object(t, class, constant)?;
            boxed.and_then(Obj::unbox).expect("the library boxes a primitive constant").1
        }
        _ => as_object(t, class, constant)?.into(),
    })
}

/// The parameter types and the result type of a method descriptor.
pub fn resolve_types(t: &Running, class: ClassRef, descriptor: &str) -> JResult<(Vec<ClassRef>, ClassRef)> {
    let parameters: JResult<_> = bytecode::parameters(descriptor).map(|ty| resolve_type(t, class, ty)).collect();
    Ok((parameters?, resolve_type(t, class, bytecode::result(descriptor))?))
}

pub fn method_type<'t>(t: &'t Running, class: ClassRef, descriptor: &str) -> JResult<Obj<'t>> {
    let (parameters, result) = resolve_types(t, class, descriptor)?;
    let parameters = instance::array(t, t.known().class, parameters, Ok)?;
    let signature = "findMethodHandleType(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
    library::call_static(t, NATIVES, signature, args![t.mirror(result), parameters])
}

/// What the library needs to run a bootstrap method: the caller, that method, the name, the type
/// and the static arguments.
pub fn bootstrap_arguments<'t>(t: &'t Running, class: ClassRef, bootstrap: &Bootstrap) -> JResult<[Value<'t>; 5]> {
    let method = as_object(t, class, &bootstrap.method)?;
    let ty = if bootstrap.descriptor.starts_with('(') {
        method_type(t, class, &bootstrap.descriptor)?
    } else {
        t.mirror(resolve_type(t, class, &bootstrap.descriptor)?)
    };
    let arguments =
        instance::array(t, t.known().object, &bootstrap.arguments, |argument| as_object(t, class, argument))?;
    Ok([t.mirror(class).into(), method.into(), string::intern(t, &bootstrap.name)?.into(), ty.into(), arguments.into()])
}

/// A constant as a bootstrap method receives it, with numbers boxed.
fn as_object<'t>(t: &'t Running, class: ClassRef, constant: &Constant) -> JResult<Option<Obj<'t>>> {
    match constant {
        &Constant::Int(value) => library::boxed(t, Type::Int, value.into()),
        &Constant::Long(value) => library::boxed(t, Type::Long, value.into()),
        &Constant::Float(value) => library::boxed(t, Type::Float, value.into()),
        &Constant::Double(value) => library::boxed(t, Type::Double, value.into()),
        Constant::String(units) => string::intern_units(t, units).map(Some),
        Constant::Class(name) => Ok(Some(t.mirror(class::resolve(t, class, name)?))),
        Constant::MethodType(descriptor) => once(t, class, constant, || method_type(t, class, descriptor).map(Some)),
        Constant::MethodHandle { kind, member } => once(t, class, constant, || method_handle(t, class, *kind, member)),
        Constant::Dynamic { bootstrap, .. } => once(t, class, constant, || dynamic_constant(t, class, bootstrap)),
    }
}

/// Gives the first outcome of `compute` for this constant. It runs Java, so threads race and hold no lock meanwhile.
fn once<'t>(
    t: &'t Running,
    class: ClassRef,
    constant: &Constant,
    compute: impl FnOnce() -> JResult<Option<Obj<'t>>>,
) -> JResult<Option<Obj<'t>>> {
    let find = |all: &[(Constant, Resolution<Root>)]| all.iter().find(|row| row.0.is_same(constant)).map(|row| row.1);
    let earlier = find(&class.linkage.constants.lock());
    let replay = |outcome: Resolution<Root>| match outcome {
        Ok(value) => Ok(t.root(value)),
        Err(error) => Err(class::throw_again(t, t.root(error).expect("a failure has its error"))),
    };
    if let Some(outcome) = earlier {
        return replay(outcome);
    }
    let outcome = match compute() {
        Ok(value) => Ok(keep::with_class(t, class, value)?),
        Err(_) => Err(keep::with_class(t, class, Some(t.catch_only("java/lang/LinkageError")?))?),
    };
    let mut all = class.linkage.constants.lock();
    if let Some(winner) = find(&all) {
        drop(all);
        return replay(winner);
    }
    all.push((constant.clone(), outcome));
    drop(all);
    // The thread whose failure counts throws the error itself, and not a copy.
    outcome.map(|value| t.root(value)).map_err(|error| t.throw_object(t.root(error).expect("a failure has its error")))
}

fn resolve_type(t: &Running, class: ClassRef, descriptor: &str) -> JResult<ClassRef> {
    match Type::of(descriptor) {
        Some(Type::Ref) => class::resolve(t, class, bytecode::class_name(descriptor)),
        _ => class::load_type(t, class.loader, descriptor),
    }
}

fn method_handle<'t>(t: &'t Running, class: ClassRef, kind: u8, member: &MemberRef) -> JResult<Option<Obj<'t>>> {
    let named = class::resolve(t, class, &member.class)?;
    let ty = match kind::invocation(kind) {
        Some(_) if member.interface.is_some_and(|expected| expected != named.is_interface()) => {
            let message = format!("Inconsistent constant pool data in classfile for class {}.", named.java_name());
            return Err(t.throw("java/lang/IncompatibleClassChangeError", message));
        }
        Some(_) => method_type(t, class, &member.descriptor)?,
        None => t.mirror(resolve_type(t, class, &member.descriptor)?),
    };
    let signature = "linkMethodHandleConstant(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)\
                     Ljava/lang/invoke/MethodHandle;";
    let arguments = args![t.mirror(class), i32::from(kind), t.mirror(named), string::intern(t, &member.name)?, ty];
    library::call_static(t, NATIVES, signature, arguments)
}

fn dynamic_constant<'t>(t: &'t Running, class: ClassRef, bootstrap: &Bootstrap) -> JResult<Option<Obj<'t>>> {
    let signature = format!("linkDynamicConstant({})Ljava/lang/Object;", Type::Ref.descriptor().repeat(5));
    library::call_static(t, NATIVES, &signature, &bootstrap_arguments(t, class, bootstrap)?)
}
