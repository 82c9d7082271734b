//! `invokeBasic` and `linkTo*`, the methods through which every method handle calls.
//!
//! They have no body. The VM makes one method for each erased signature in use, and a call of it
//! goes on to the method that its handle or `MemberName` stands for. Only the library can reach
//! them, and it guarantees that the kinds of the arguments agree.

use bytecode::{Access, MethodDef, Op, Pc, Type};
use compiler::env::{Dispatch, Linker};
use layout::Ref;

use super::member::reference_kind;
use crate::call;
use crate::class::constant::kind;
use crate::class::library;
use crate::metadata::{HandleFields, LinkError, MethodRef, Role, Target, Translation, link_call};
use crate::object::{Obj, Value};
use crate::runtime::{JResult, Running, native};

/// The linker that serves calls of `declared` with this descriptor, if `declared` is one.
pub(super) fn target_for(t: &Running, declared: MethodRef, descriptor: &str) -> JResult<Option<Target>> {
    let binding = t.vm().bindings.find(&declared);
    let role = match &*declared.name {
        "invokeBasic" => Role::Linker(Linker::InvokeBasic),
        "linkToStatic" | "linkToSpecial" | "linkToVirtual" | "linkToInterface" => Role::Linker(Linker::LinkTo),
        "linkToNative" if binding.is_some() => Role::Foreign,
        _ => return Ok(None),
    };
    know_handle_fields(t)?;
    let erase = |descriptor| Type::of(descriptor).map_or("V", |ty| ty.max(Type::Int).descriptor());
    let parameters: String = bytecode::parameters(descriptor).map(erase).collect();
    let definition = MethodDef {
        name: declared.name.clone(),
        descriptor: format!("({parameters}){}", erase(bytecode::result(descriptor))).into(),
        access: (declared.access - Access::VARARGS) | Access::SYNTHETIC,
        hints: declared.hints,
    };
    let method = declared.holder.synthetic_method(&definition, role);
    if let Some(function) = binding {
        native::bind(&method, function);
    }
    Ok(Some(Target::of(method, declared.holder)))
}

/// What a call of a linker will resolve to, if finding out needs no loading. A lambda form may never be interpreted.
pub(crate) fn peek_linker(t: &Running, translation: &Translation, pc: Pc) -> Option<Target> {
    let Op::Invoke { kind, method: index, .. } = translation.body.code.ops[pc as usize] else { return None };
    let member = &translation.body.code.methods[index as usize];
    let from = translation.method().holder;
    t.known().handle_fields.get().filter(|_| &*member.class == "java/lang/invoke/MethodHandle")?;
    let declared = link_call(&from, from.peek_class(&t.vm().classes, &member.class)?, member, kind).ok()?.method;
    // With the fields known, this cannot throw.
    target_for(t, declared, &member.descriptor).ok()?
}

/// The method that a linker calls, given its first and last arguments.
#[inline]
pub(crate) fn linker_target(t: &Running, linker: Linker, first: Option<Obj>, last: Option<Obj>) -> JResult<MethodRef> {
    let object = (if linker == Linker::LinkTo { last } else { first }).ok_or_else(|| t.throw_null_pointer())?;
    // SAFETY: the library passes a linker what it expects.
    let found = t.known().handle_fields.get().and_then(|fields| unsafe { follow(fields, linker, object.raw()) });
    let (method, kind) = found.ok_or_else(|| t.throw("java/lang/InternalError", "a method handle is not resolved"))?;
    if kind == kind::STATIC {
        return Ok(method);
    }
    let receiver = first.ok_or_else(|| t.throw_null_pointer())?.class();
    if matches!(kind, kind::SPECIAL | kind::NEW) {
        return Ok(method);
    }
    receiver.select(&method).ok_or_else(|| {
        let class = receiver.java_name();
        let interface = method.holder.java_name();
        t.throw_link_error(&LinkError::incompatible(format!(
            "Class {class} does not implement the requested interface {interface}"
        )))
    })
}

/// Calls a method handle, which is the first of `arguments`. The others are of the kinds of its type's parameters.
pub fn call_handle<'t>(t: &'t Running, arguments: &[Value]) -> JResult<Value<'t>> {
    know_handle_fields(t)?;
    let class = t.known().handle_fields.get().map(|fields| fields.class);
    let handle = arguments[0].get::<Option<Obj>>().filter(|handle| class.is_some_and(|it| handle.is_instance_of(&it)));
    call::method(t, linker_target(t, Linker::InvokeBasic, handle, None)?, arguments)
}

/// Where a linker goes when its handle or `MemberName` is `object`. It runs no Java.
pub fn constant_linker_target(t: &Running, linker: Linker, object: Obj) -> Option<Target> {
    let class = if linker == Linker::LinkTo { "java/lang/invoke/MemberName" } else { "java/lang/invoke/MethodHandle" };
    let class = t.vm().classes.boot_loader().recorded(class)?;
    let fields = t.known().handle_fields.get().filter(|_| object.is_instance_of(&class))?;
    // SAFETY: the object's class is checked.
    let (method, kind) = unsafe { follow(fields, linker, object.raw()) }?;
    let target = Target::of(method, method.holder);
    Some(if matches!(kind, kind::SPECIAL | kind::NEW) {
        Target { dispatch: Dispatch::Direct, ..target }
    } else {
        target
    })
}

/// The method that `object` stands for and its reference kind, if it is resolved.
///
/// # Safety
/// `object` is current, and is a `MethodHandle` for `InvokeBasic` and a `MemberName` for `LinkTo`.
#[inline]
unsafe fn follow(fields: &HandleFields, linker: Linker, object: Ref) -> Option<(MethodRef, u8)> {
    // SAFETY: each offset is that of a field of the object at hand, of the type that is read.
    unsafe {
        let get = |object: Ref, offset| Some(object.at::<Ref>(offset).read_volatile()).filter(|to| !to.is_null());
        let member = if linker == Linker::LinkTo { object } else { get(get(object, fields.form)?, fields.entry)? };
        let method = MethodRef::from_address(*get(member, fields.resolved)?.at::<usize>(fields.target));
        Some((method, reference_kind(*member.at::<i32>(fields.flags))))
    }
}

#[inline]
fn know_handle_fields(t: &Running) -> JResult<()> {
    if t.known().handle_fields.get().is_none() {
        let fields = load_handle_fields(t)?;
        t.known().handle_fields.get_or_init(|| fields);
    }
    Ok(())
}

fn load_handle_fields(t: &Running) -> JResult<HandleFields> {
    let offset = |class, field| Ok(library::class(t, class)?.field_named(field).offset());
    Ok(HandleFields {
        class: library::class(t, "java/lang/invoke/MethodHandle")?,
        form: offset("java/lang/invoke/MethodHandle", "form")?,
        entry: offset("java/lang/invoke/LambdaForm", "vmentry")?,
        flags: offset("java/lang/invoke/MemberName", "flags")?,
        resolved: offset("java/lang/invoke/MemberName", "method")?,
        target: offset("java/lang/invoke/ResolvedMethodName", "<target>")?,
    })
}
