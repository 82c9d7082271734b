//! `java.lang.Class`: names, subtyping and a class's relatives. Its members are in `reflect::members`.

use std::ops::ControlFlow;

use bytecode::{Access, Format, InnerClass, Name, Relations, Type};
use layout::Ref;
use vm::native::Binding;
use vm::{Class, ClassRef, JResult, Obj, Running, Thrown, args, array, class, instance, library, natives, string};

use super::optional_string;

/// What classes without a class file report: the library's own version.
const CURRENT_VERSION: i32 = 69;

pub static NATIVES: &[Binding] = natives!("java/lang/Class" {
    "forName0(Ljava/lang/String;ZLjava/lang/ClassLoader;Ljava/lang/Class;)Ljava/lang/Class;" => for_name,
    "getPrimitiveClass(Ljava/lang/String;)Ljava/lang/Class;" => primitive_class,
    "initClassName()Ljava/lang/String;" => name,
    "isInstance(Ljava/lang/Object;)Z" => is_instance,
    "isAssignableFrom(Ljava/lang/Class;)Z" => |_: &Running, this: ClassRef, other: ClassRef| {
        Ok(other.is_subtype_of(&this))
    },
    "isHidden()Z" => |_: &Running, this: ClassRef| Ok(this.is_hidden),
    "isRecord0()Z" => |_: &Running, this: ClassRef| Ok(this.is_record()),
    "getSuperclass()Ljava/lang/Class;" => |_: &Running, this: ClassRef| {
        Ok(this.superclass.filter(|_| !this.is_interface()))
    },
    "getInterfaces0()[Ljava/lang/Class;" => interfaces,
    "getEnclosingMethod0()[Ljava/lang/Object;" => enclosing_method,
    "getDeclaringClass0()Ljava/lang/Class;" => declaring_class,
    "getSimpleBinaryName0()Ljava/lang/String;" => simple_name,
    "getDeclaredClasses0()[Ljava/lang/Class;" => declared_classes,
    "getNestHost0()Ljava/lang/Class;" => |t: &Running, this: ClassRef| class::nest_host(t, this),
    "getNestMembers0()[Ljava/lang/Class;" => nest_members,
    "getPermittedSubclasses0()[Ljava/lang/Class;" => permitted_subclasses,
    "getClassFileVersion0()I" => class_file_version,
    "getClassAccessFlagsRaw0()I" => access_flags,
    "desiredAssertionStatus0(Ljava/lang/Class;)Z" => |t: &Running, class: ClassRef| {
        // The assertions of this package check HotSpot's own tables.
        let in_library = t.vm().config.flags.system_assertions && !class.name.starts_with("java/lang/invoke/");
        Ok(if class.is_library { in_library } else { t.vm().config.assertions })
    },
});

pub fn class_array<'t>(t: &'t Running, classes: &[ClassRef]) -> JResult<Obj<'t>> {
    instance::array(t, t.known().class, classes, |&class| Ok(class))
}

fn for_name(t: &Running, name: String, initialize: bool, loader: Option<Obj>) -> JResult<ClassRef> {
    if name.contains('/') {
        return Err(t.throw("java/lang/ClassNotFoundException", name));
    }
    let name = name.replace('.', "/");
    let is_valid = if name.starts_with('[') { bytecode::is_field_descriptor } else { bytecode::is_class_name };
    if !is_valid(&name) {
        return Err(t.throw("java/lang/ClassNotFoundException", name));
    }
    let class = match class::ask_loader(t, class::loader_of(t, loader)?, &name) {
        // On Android, a class that cannot be loaded for whatever reason is not found.
        Err(_) if is_called_from_dex(t) => {
            let cause = t.catch_only("java/lang/LinkageError")?;
            Err(throw_not_found(t, &name.replace('/', "."), cause))
        }
        outcome => outcome,
    }?;
    if initialize {
        class::initialize(t, class)?;
    }
    Ok(class)
}

/// Whether the nearest frame outside the class library is of DEX code.
fn is_called_from_dex(t: &Running) -> bool {
    let is_dex = t.walk(|frame| match frame.method.holder {
        class if class.is_library => ControlFlow::Continue(()),
        class => ControlFlow::Break(class.is_dex()),
    });
    is_dex == Some(true)
}

/// Throws a `ClassNotFoundException` that has a cause.
pub(crate) fn throw_not_found(t: &Running, name: &str, cause: Obj) -> Thrown {
    let descriptor = "(Ljava/lang/String;Ljava/lang/Throwable;)V";
    let create = |name| library::construct(t, "java/lang/ClassNotFoundException", descriptor, args![name, cause]);
    string::new(t, name).and_then(create).map_or_else(|thrown| thrown, |error| t.throw_object(error))
}

fn primitive_class(t: &Running, name: String) -> JResult<ClassRef> {
    let known = t.known();
    let mut classes = Type::PRIMITIVES.into_iter().map(|ty| known.class_of(ty)).chain([known.void]);
    classes.find(|class| *class.name == name).ok_or_else(|| t.throw("java/lang/ClassNotFoundException", &name))
}

/// `Class.getName`, which the mirror caches.
pub fn name(t: &Running, class: ClassRef) -> JResult<Obj<'_>> {
    let mirror = t.mirror(class);
    mirror
        .get::<Option<Obj>>("name")
        .map_or_else(|| string::intern(t, &class.java_name()).inspect(|&name| mirror.set("name", name)), Ok)
}

fn is_instance(t: &Running, this: ClassRef, object: Ref) -> JResult<bool> {
    // SAFETY: the object is current.
    Ok(!object.is_null() && unsafe { t.class_of(object) }.is_subtype_of(&this))
}

fn interfaces(t: &Running, this: ClassRef) -> JResult<Obj<'_>> {
    class_array(t, &this.interfaces)
}

fn relations(class: &Class) -> Option<&Relations> {
    Some(&class.definition()?.relations)
}

/// What a class says about itself as an inner class. A hidden class is never one.
fn own_entry(class: &Class) -> Option<&InnerClass> {
    relations(class)?.inner_classes.iter().find(|entry| entry.inner == class.name)
}

fn enclosing_method(t: &Running, this: ClassRef) -> JResult<Option<Obj<'_>>> {
    let Some(enclosing) = relations(&this).and_then(|relations| relations.enclosing_method.as_ref()) else {
        return Ok(None);
    };
    let parts = array::new(t, t.known().object_array, 3)?;
    parts.set_element(0, class::load_named(t, this, &enclosing.class)?);
    if let Some((name, descriptor)) = &enclosing.method {
        parts.set_element(1, string::intern(t, name)?);
        parts.set_element(2, string::new(t, descriptor)?);
    }
    Ok(Some(parts))
}

/// Checks that `outer` agrees about having `inner`. Shrinkers of DEX keep the two sides separately.
fn check_inner(t: &Running, outer: &Class, inner: &Class) -> JResult<()> {
    let agrees = outer.definition().is_some_and(|definition| {
        definition.format == Format::Dex
            || definition.relations.inner_classes.iter().any(|entry| entry.inner == inner.name)
    });
    if agrees {
        return Ok(());
    }
    let message = format!("{} and {} disagree on InnerClasses attribute", outer.java_name(), inner.java_name());
    Err(t.throw("java/lang/IncompatibleClassChangeError", message))
}

fn declaring_class(t: &Running, this: ClassRef) -> JResult<Option<ClassRef>> {
    let Some(name) = own_entry(&this).and_then(|entry| entry.outer.as_ref()) else { return Ok(None) };
    let outer = class::load_named(t, this, name)?;
    check_inner(t, &outer, &this).map(|()| Some(outer))
}

fn simple_name(t: &Running, this: ClassRef) -> JResult<Option<Obj<'_>>> {
    optional_string(t, own_entry(&this).and_then(|entry| entry.simple_name.as_deref()))
}

fn declared_classes(t: &Running, this: ClassRef) -> JResult<Obj<'_>> {
    let entries = relations(&this).map_or(&[][..], |relations| &relations.inner_classes);
    let members = entries.iter().filter(|entry| entry.outer.as_ref() == Some(&this.name));
    class_array(t, &members.map(|entry| class::load_named(t, this, &entry.inner)).collect::<JResult<Vec<_>>>()?)
}

/// Those of the named classes that can be loaded.
fn loadable(t: &Running, from: &Class, names: &[Name]) -> JResult<Vec<ClassRef>> {
    let load = |name: &Name| match class::load_named(t, from.to_ref(), name) {
        Ok(class) => Some(Ok(class)),
        Err(_) => t.catch_only("java/lang/LinkageError").err().map(Err),
    };
    names.iter().filter_map(load).collect()
}

fn nest_members(t: &Running, this: ClassRef) -> JResult<Obj<'_>> {
    let host = class::nest_host(t, this)?;
    let names = relations(&host).filter(|_| !host.is_hidden).map_or(&[][..], |relations| &relations.nest_members);
    let mut members = vec![host];
    for member in loadable(t, &host, names)? {
        if class::nest_host(t, member)? == host {
            members.push(member);
        }
    }
    class_array(t, &members)
}

fn permitted_subclasses(t: &Running, this: ClassRef) -> JResult<Option<Obj<'_>>> {
    let names = relations(&this).and_then(|relations| relations.permitted_subclasses.as_ref());
    names.map(|names| class_array(t, &loadable(t, &this, names)?)).transpose()
}

fn class_file_version(_: &Running, this: ClassRef) -> JResult<i32> {
    Ok(match this.definition().map(|definition| definition.format) {
        Some(Format::ClassFile { major, minor }) => i32::from(minor) << 16 | i32::from(major),
        _ => CURRENT_VERSION,
    })
}

/// The flags of the class itself, and not those that it has as a member.
pub fn access_flags(_: &Running, class: ClassRef) -> JResult<i32> {
    Ok(if class.is_array() { Access::empty() } else { class.access }.bits().into())
}
