//! The natives of `java.lang.invoke`.

use vm::invoke::MemberName;
use vm::jit::Jit;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, Target, natives};

pub static TABLES: &[&[Binding]] = &[HANDLES];

static HANDLES: &[Binding] = natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "init(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V" => init,
        "expand(Ljava/lang/invoke/MemberName;)V" => |t: &Running, member: Obj| MemberName(member).expand(t),
        "resolve(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;" => resolve,
        "objectFieldOffset(Ljava/lang/invoke/MemberName;)J" => field_offset,
        "staticFieldOffset(Ljava/lang/invoke/MemberName;)J" => field_offset,
        "staticFieldBase(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" =>
            |_: &Running, member: Obj| Ok(MemberName(member).class()),
        "setCallSiteTargetNormal(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => retarget,
        "setCallSiteTargetVolatile(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => retarget,
    }
    // A call instruction is linked to an adapter, so only reflection arrives at these.
    "java/lang/invoke/MethodHandle" {
        "invoke([Ljava/lang/Object;)Ljava/lang/Object;" => |t: &Running| refuse_reflection(t, "invoke"),
        "invokeExact([Ljava/lang/Object;)Ljava/lang/Object;" => |t: &Running| refuse_reflection(t, "invokeExact"),
    }
};

/// Resolves a `MemberName` to what a `Field`, `Method` or `Constructor` reflects.
fn init(t: &Running, member: Obj, reflected: Obj) -> JResult<()> {
    let class = reflected.get::<Option<Obj>>("clazz").and_then(Obj::as_class).expect("a member has a class");
    let slot = reflected.get::<i32>("slot") as usize;
    if &*reflected.class().name == "java/lang/reflect/Field" {
        MemberName(member).set_field(&class.fields[slot], false);
        return Ok(());
    }
    let method = class.methods[slot].to_ref();
    // The library deals with these itself when it finds the member left blank.
    if method.is_signature_polymorphic() { Ok(()) } else { MemberName(member).set_method(t, Target::of(method, class)) }
}

fn resolve<'t>(
    t: &'t Running,
    member: Obj<'t>,
    caller: Option<ClassRef>,
    _lookup_mode: i32,
    is_speculative: bool,
) -> JResult<Option<Obj<'t>>> {
    match MemberName(member).resolve(t, caller, is_speculative) {
        Ok(is_found) => Ok(is_found.then_some(member)),
        Err(_) if is_speculative => t.catch_only("java/lang/LinkageError").map(|_| None),
        Err(thrown) => Err(thrown),
    }
}

fn field_offset(t: &Running, member: Obj) -> JResult<i64> {
    MemberName(member).field_offset().ok_or_else(|| t.throw("java/lang/InternalError", "not a resolved field"))
}

fn retarget(t: &Running, site: Obj, target: Option<Obj>) -> JResult<()> {
    Jit::of(t.vm()).retarget(t, site, target);
    Ok(())
}

fn refuse_reflection(t: &Running, method: &str) -> JResult<()> {
    let message = format!("MethodHandle.{method} cannot be invoked reflectively");
    Err(t.throw("java/lang/UnsupportedOperationException", message))
}
