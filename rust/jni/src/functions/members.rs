//! The IDs of methods and fields, by name and from reflection. Asking for one initialises its class.

use bytecode::Name;
use vm::{ClassRef, FieldRef, MethodRef, Obj, Running, args, call, class};

use crate::check::{self, Outcome, misuse};
use crate::convert::UnusedClass;

pub fn instance_method(t: &Running, class: ClassRef, name: Name, descriptor: Name) -> Outcome<MethodRef> {
    method(t, class, &name, &descriptor, false)
}

pub fn static_method(t: &Running, class: ClassRef, name: Name, descriptor: Name) -> Outcome<MethodRef> {
    method(t, class, &name, &descriptor, true)
}

pub fn method(t: &Running, class: ClassRef, name: &str, descriptor: &str, is_static: bool) -> Outcome<MethodRef> {
    class::initialize(t, class)?;
    let is_inherited = !name.starts_with('<');
    let found =
        if is_inherited { class.find_method(name, descriptor) } else { class.declared_method(name, descriptor) };
    found.filter(|method| method.is_static() == is_static && *method.descriptor == *descriptor).ok_or_else(|| {
        let modifier = if is_static { "static " } else { "" };
        t.throw("java/lang/NoSuchMethodError", format!("{modifier}{}.{name}{descriptor}", class.descriptor())).into()
    })
}

pub fn instance_field(t: &Running, class: ClassRef, name: Name, descriptor: Name) -> Outcome<FieldRef> {
    field(t, class, &name, &descriptor, false)
}

pub fn static_field(t: &Running, class: ClassRef, name: Name, descriptor: Name) -> Outcome<FieldRef> {
    field(t, class, &name, &descriptor, true)
}

fn field(t: &Running, class: ClassRef, name: &str, descriptor: &str, is_static: bool) -> Outcome<FieldRef> {
    class::initialize(t, class)?;
    // A field of the other kind hides nothing.
    let of_kind = |class: ClassRef| class.find_field(name, descriptor).filter(|field| field.is_static() == is_static);
    let missing = || t.throw("java/lang/NoSuchFieldError", format!("{}.{name} {descriptor}", class.java_name()));
    let field = class.lineage().find_map(of_kind).ok_or_else(missing)?;
    class::initialize(t, field.holder)?;
    Ok(field)
}

pub fn from_reflected_method(t: &Running, member: Obj) -> Outcome<MethodRef> {
    let (class, index) = place(t, member, &["java/lang/reflect/Method", "java/lang/reflect/Constructor"])?;
    Ok(class.methods[index].to_ref())
}

pub fn from_reflected_field(t: &Running, member: Obj) -> Outcome<FieldRef> {
    let (class, index) = place(t, member, &["java/lang/reflect/Field"])?;
    Ok(class.fields[index].to_ref())
}

/// The class of a reflected member, and its index there.
fn place(t: &Running, member: Obj, kinds: &[&str]) -> Outcome<(ClassRef, usize)> {
    let is_of_kind = kinds.contains(&&*member.class().name);
    let class = is_of_kind.then(|| member.get::<Option<Obj>>("clazz")?.as_class()).flatten();
    let class = class.ok_or_else(|| check::wrong_class(member, "a reflected member"))?;
    class::initialize(t, class)?;
    Ok((class, member.get::<i32>("slot") as usize))
}

pub fn to_reflected_method(t: &Running, _: UnusedClass, method: MethodRef) -> Outcome<Obj<'_>> {
    let lister = if method.is_constructor() {
        "getDeclaredConstructors0(Z)[Ljava/lang/reflect/Constructor;"
    } else {
        "getDeclaredMethods0(Z)[Ljava/lang/reflect/Method;"
    };
    reflected(t, method.holder, lister, method.index())
}

pub fn to_reflected_field(t: &Running, _: UnusedClass, field: FieldRef) -> Outcome<Obj<'_>> {
    reflected(t, field.holder, "getDeclaredFields0(Z)[Ljava/lang/reflect/Field;", field.index)
}

fn reflected<'t>(t: &'t Running, class: ClassRef, lister: &str, index: Option<usize>) -> Outcome<Obj<'t>> {
    let members: Obj = call::on(t, t.mirror(class), lister, args![false])?;
    let is_it = |member: &Obj| Some(member.get::<i32>("slot") as usize) == index;
    members.objects().flatten().find(is_it).ok_or_else(|| misuse("reflection does not show this member"))
}
