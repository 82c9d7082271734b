//! Loadable constants (JVMS 5.4.3.5, 5.4.3.6). Those that the library computes are resolved once for
//! each class: the first outcome, be it a value or a `LinkageError`, is what every thread sees.

use bytecode::{Bootstrap, Constant, MemberRef, Type};

use super::{NATIVES, kind};
use crate::{ClassRef, JResult, Obj, Root, Thread, Value, args};

impl Thread {
    /// The value of a loadable constant of `class`.
    pub fn resolve_constant(&self, class: ClassRef, constant: &Constant) -> JResult<Value<'_>> {
        Ok(match constant {
            Constant::Int(value) => Value::Int(*value),
            Constant::Long(value) => Value::Long(*value),
            Constant::Float(value) => Value::Float(*value),
            Constant::Double(value) => Value::Double(*value),
            Constant::Dynamic { bootstrap, .. } if Type::of(&bootstrap.descriptor) != Some(Type::Ref) => {
                let boxed = as_object(self, class, constant)?;
                boxed.and_then(Obj::unbox).expect("the library boxes a primitive constant").1
            }
            _ => as_object(self, class, constant)?.into(),
        })
    }
}

/// A constant as a bootstrap method receives it, with numbers boxed.
fn as_object<'t>(t: &'t Thread, class: ClassRef, constant: &Constant) -> JResult<Option<Obj<'t>>> {
    match constant {
        &Constant::Int(value) => t.boxed(Type::Int, value.into()),
        &Constant::Long(value) => t.boxed(Type::Long, value.into()),
        &Constant::Float(value) => t.boxed(Type::Float, value.into()),
        &Constant::Double(value) => t.boxed(Type::Double, value.into()),
        Constant::String(units) => t.intern_units(units).map(Some),
        Constant::Class(name) => Ok(Some(class.resolve_class(t, name)?.mirror(t))),
        Constant::MethodType(descriptor) => once(t, class, constant, || method_type(t, class, descriptor).map(Some)),
        Constant::MethodHandle { kind, member } => once(t, class, constant, || method_handle(t, class, *kind, member)),
        Constant::Dynamic { bootstrap, .. } => once(t, class, constant, || dynamic_constant(t, class, bootstrap)),
    }
}

fn once<'t>(
    t: &'t Thread,
    class: ClassRef,
    constant: &Constant,
    compute: impl FnOnce() -> JResult<Option<Obj<'t>>>,
) -> JResult<Option<Obj<'t>>> {
    let is_it = |known: &Constant| match (known, constant) {
        (Constant::Dynamic { key: known, .. }, Constant::Dynamic { key, .. }) => known == key,
        _ => known == constant,
    };
    let find = |all: &[(Constant, Result<Root, Root>)]| all.iter().find(|row| is_it(&row.0)).map(|row| row.1);
    let earlier = find(&class.resolved.lock());
    let (outcome, is_new) = match earlier {
        Some(outcome) => (outcome, false),
        None => {
            let outcome = match compute() {
                Ok(value) => Ok(class.keep(t, value)?),
                Err(_) => Err(class.keep(t, Some(t.catch_only("java/lang/LinkageError")?))?),
            };
            let mut all = class.resolved.lock();
            find(&all).map(|winner| (winner, false)).unwrap_or_else(|| {
                all.push((constant.clone(), outcome));
                (outcome, true)
            })
        }
    };
    outcome.map(|root| root.get(t)).map_err(|root| {
        let error = root.get(t).expect("a failure has its error");
        if is_new { t.throw_object(error) } else { t.throw_again(error) }
    })
}

fn resolve_type(t: &Thread, class: ClassRef, descriptor: &str) -> JResult<ClassRef> {
    match Type::of(descriptor) {
        Some(Type::Ref) => class.resolve_class(t, bytecode::class_name(descriptor)),
        _ => t.load_type(class.loader, descriptor),
    }
}

/// The parameter types and the result type of a method descriptor.
pub fn resolve_types(t: &Thread, class: ClassRef, descriptor: &str) -> JResult<(Vec<ClassRef>, ClassRef)> {
    let parameters: JResult<_> = bytecode::parameters(descriptor).map(|ty| resolve_type(t, class, ty)).collect();
    Ok((parameters?, resolve_type(t, class, bytecode::result(descriptor))?))
}

pub fn method_type<'t>(t: &'t Thread, class: ClassRef, descriptor: &str) -> JResult<Obj<'t>> {
    let (parameters, result) = resolve_types(t, class, descriptor)?;
    let parameters = t.object_array(&t.vm.known().class, parameters, Ok)?;
    let signature = "findMethodHandleType(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
    t.call_static(NATIVES, signature, args![result.mirror(t), parameters])
}

fn method_handle<'t>(t: &'t Thread, class: ClassRef, kind: u8, member: &MemberRef) -> JResult<Option<Obj<'t>>> {
    let named = class.resolve_class(t, &member.class)?;
    let ty = match kind::invocation(kind) {
        Some(_) if member.interface.is_some_and(|expected| expected != named.is_interface()) => {
            let message = format!("Inconsistent constant pool data in classfile for class {}.", named.java_name());
            return Err(t.throw("java/lang/IncompatibleClassChangeError", message));
        }
        Some(_) => method_type(t, class, &member.descriptor)?,
        None => resolve_type(t, class, &member.descriptor)?.mirror(t),
    };
    let signature = "linkMethodHandleConstant(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)\
                     Ljava/lang/invoke/MethodHandle;";
    let arguments = args![class.mirror(t), i32::from(kind), named.mirror(t), t.intern(&member.name)?, ty];
    t.call_static(NATIVES, signature, arguments)
}

fn dynamic_constant<'t>(t: &'t Thread, class: ClassRef, bootstrap: &Bootstrap) -> JResult<Option<Obj<'t>>> {
    let signature = format!("linkDynamicConstant({})Ljava/lang/Object;", Type::Ref.descriptor().repeat(5));
    t.call_static(NATIVES, &signature, &bootstrap_arguments(t, class, bootstrap)?)
}

/// What the library needs to run a bootstrap method: the caller, that method, the name, the type
/// and the static arguments.
pub fn bootstrap_arguments<'t>(t: &'t Thread, class: ClassRef, bootstrap: &Bootstrap) -> JResult<[Value<'t>; 5]> {
    let method = as_object(t, class, &bootstrap.method)?;
    let ty = if bootstrap.descriptor.starts_with('(') {
        method_type(t, class, &bootstrap.descriptor)?
    } else {
        resolve_type(t, class, &bootstrap.descriptor)?.mirror(t)
    };
    let arguments =
        t.object_array(&t.vm.known().object, &bootstrap.arguments, |argument| as_object(t, class, argument))?;
    Ok([class.mirror(t).into(), method.into(), t.intern(&bootstrap.name)?.into(), ty.into(), arguments.into()])
}
