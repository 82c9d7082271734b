//! `ClassLoader`: defining classes from class files, and finding the ones that the VM has.

use bytecode::{Bytes, Name};
use vm::class::{self, Definition, Hidden};
use vm::jit::Jit;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, array, instance, library, natives};

use super::string_array;
use crate::agents::{self, Transformed};

/// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const PRIVILEGED: i32 = 8;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ClassLoader" {
        "defineClass0(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;[BIILjava/security/ProtectionDomain;\
         ZILjava/lang/Object;)Ljava/lang/Class;" => define_by_lookup,
        "defineClass1(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/ProtectionDomain;\
         Ljava/lang/String;)Ljava/lang/Class;" => define_from_array,
        "defineClass2(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/nio/ByteBuffer;IILjava/security/ProtectionDomain;\
         Ljava/lang/String;)Ljava/lang/Class;" => define_from_buffer,
        "findBootstrapClass(Ljava/lang/String;)Ljava/lang/Class;" => |t: &Running, name: Option<String>| {
            name.map_or(Ok(None), |name| library::find_class(t, &name.replace('.', "/")))
        },
        "findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;" => find_loaded,
        "retrieveDirectives()Ljava/lang/AssertionStatusDirectives;" => assertion_directives,
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;" =>
            |t: &Running, (), name, array, start, length, loader, domain| {
                define_from_array(t, loader, name, array, start, length, domain, None)
            },
    }
);

/// Defines the class in `bytes`. `name`, if given, is what it must be called, or for a hidden class will be.
fn define(t: &Running, name: Option<String>, bytes: Vec<u8>, how: Definition) -> JResult<ClassRef> {
    let name = name.map(|name| Name::from(name.replace('.', "/")));
    let define = |transformed, how| define_as_transformed(t, name.clone(), transformed, how);
    agents::define_transformed(t, name.as_deref(), Bytes::new(bytes), how, define)
}

fn define_as_transformed(t: &Running, name: Option<Name>, given: Transformed, how: Definition) -> JResult<ClassRef> {
    let is_privileged = how.loader.is_boot() || how.hidden.is_some_and(|hidden| hidden.is_privileged);
    let is_trusted = is_privileged && !given.is_changed;
    // A hidden class is verified under another name than its file has.
    let may_have_verdict = !is_trusted && how.hidden.is_none();
    let verdict = may_have_verdict.then(|| Jit::of(t.vm()).verdict_on(&given.file)).flatten();
    let parse = || match verdict {
        Some(verdict) => classfile::parse_with_verdict(given.file, verdict),
        None => classfile::parse(given.file, is_trusted),
    };
    // A large class takes milliseconds, for which a collection should not have to wait.
    let mut class =
        t.blocked(parse).map_err(|error| class::throw_error(t, name.as_deref().unwrap_or("<Unknown>"), error))?;
    match name {
        Some(name) if how.hidden.is_some() => class.name = name,
        Some(name) if name != class.name => {
            return Err(t.throw("java/lang/NoClassDefFoundError", format!("{name} (wrong name: {})", class.name)));
        }
        _ => {}
    }
    class::define(t, class, how)
}

#[expect(clippy::too_many_arguments, reason = "the library's signature")]
fn define_from_array(
    t: &Running,
    loader: Option<Obj>,
    name: Option<String>,
    array: Obj,
    start: i32,
    length: i32,
    protection_domain: Option<Obj>,
    source: Option<String>,
) -> JResult<ClassRef> {
    let how = Definition { loader: class::loader_of(t, loader)?, protection_domain, source, hidden: None };
    define(t, name, vm::array::read(t, array, start, length)?, how)
}

#[expect(clippy::too_many_arguments, reason = "the library's signature")]
fn define_from_buffer(
    t: &Running,
    loader: Option<Obj>,
    name: Option<String>,
    buffer: Obj,
    start: i32,
    length: i32,
    protection_domain: Option<Obj>,
    source: Option<String>,
) -> JResult<ClassRef> {
    let address = (buffer.get::<i64>("address") + i64::from(start)) as *const u8;
    // SAFETY: the library passes a direct buffer with its own position and remainder.
    let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(address, length as usize) } } else { &[] };
    define(
        t,
        name,
        bytes.to_vec(),
        Definition { loader: class::loader_of(t, loader)?, protection_domain, source, hidden: None },
    )
}

#[expect(clippy::too_many_arguments, reason = "the library's signature")]
fn define_by_lookup(
    t: &Running,
    loader: Option<Obj>,
    lookup: ClassRef,
    name: Option<String>,
    array: Obj,
    start: i32,
    length: i32,
    protection_domain: Option<Obj>,
    initialize: bool,
    flags: i32,
    class_data: Option<Obj>,
) -> JResult<ClassRef> {
    let nest_host = (flags & NESTMATE != 0).then(|| class::nest_host(t, lookup)).transpose()?;
    let hidden =
        Hidden { nest_host, is_strong: flags & STRONG != 0, is_privileged: flags & PRIVILEGED != 0, class_data };
    let hidden = (flags & HIDDEN != 0).then_some(hidden);
    let how = Definition { loader: class::loader_of(t, loader)?, protection_domain, source: None, hidden };
    let class = define(t, name, vm::array::read(t, array, start, length)?, how)?;
    if initialize { class::initialize(t, class) } else { class::link(t, class) }.map(|()| class)
}

fn find_loaded(t: &Running, this: Obj, name: Option<String>) -> JResult<Option<ClassRef>> {
    let loader = class::loader_of(t, Some(this))?;
    Ok(name.and_then(|name| loader.recorded(&name.replace('.', "/"))))
}

fn assertion_directives(t: &Running) -> JResult<Obj<'_>> {
    let directives = instance::new(t, library::class(t, "java/lang/AssertionStatusDirectives")?)?;
    for (names, switches) in [("classes", "classEnabled"), ("packages", "packageEnabled")] {
        directives.set(names, string_array(t, &[""; 0])?);
        directives.set(switches, array::new(t, t.known().array_of(bytecode::Type::Boolean), 0)?);
    }
    directives.set("deflt", t.vm().config.assertions);
    Ok(directives)
}
