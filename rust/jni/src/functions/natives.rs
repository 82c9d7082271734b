//! Giving natives their C functions: by `RegisterNatives`, or by the names that libraries export.

use std::fmt::Write;

use vm::{ClassRef, JResult, Method, MethodRef, Running, args, jni, library, string};

use crate::check::{Outcome, misuse};
use crate::convert::{OK, Status};
use crate::pointer::Pointer;
use crate::text;

/// `JNINativeMethod`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registration {
    name: Pointer<u8>,
    descriptor: Pointer<u8>,
    function: usize,
}

pub fn register(t: &Running, class: ClassRef, list: Pointer<Registration>, count: i32) -> Outcome<Status> {
    for entry in list.items(count.max(0) as usize)? {
        let read = |pointer: Pointer<u8>| pointer.text().map(text::name).ok_or_else(|| misuse("a name is null"));
        let name = read(entry.name)?;
        let descriptor = read(entry.descriptor)?;
        let refuse = |message: String| Err(t.throw("java/lang/NoSuchMethodError", message).into());
        let Some(method) = class.lineage().find_map(|class| class.declared_method(&name, &descriptor)) else {
            return refuse(format!(
                "Method '{}.{name}{descriptor}' name or signature does not match",
                class.java_name()
            ));
        };
        let is_wrapped_by_it = |native: &MethodRef| native.wrapper(&t.vm().classes) == Some(method);
        let method = if method.is_native() {
            method
        } else {
            natives_of(method.holder).find(is_wrapped_by_it).unwrap_or(method)
        };
        if !method.is_native() {
            return refuse(format!("Method '{}' is not declared as native", method.source_form()));
        }
        // SAFETY: C vouches for its function.
        if !unsafe { jni::register(t, &method, entry.function) } {
            return refuse(format!("Method '{}' is built in", method.source_form()));
        }
    }
    Ok(OK)
}

fn natives_of(class: ClassRef) -> impl Iterator<Item = MethodRef> {
    class.method_refs().filter(|method| method.is_native())
}

pub fn unregister(t: &Running, class: ClassRef) -> Outcome<Status> {
    class.methods.iter().for_each(|method| jni::unregister(t, method));
    Ok(OK)
}

/// Looks in the libraries of the native's loader, for its short name and then for its long one. If an agent has
/// renamed it with a prefix, the names that it had before come next.
pub fn find(t: &Running, method: MethodRef) -> JResult<Option<usize>> {
    let class = method.holder;
    // No library serves that module, whose natives are first called at moments when Java must not run.
    if class.is_library && t.vm().image.class(&class.name).is_some_and(|(module, _)| module == "java.base") {
        return Ok(None);
    }
    for name in [method].into_iter().chain(method.wrapper(&t.vm().classes)).flat_map(|it| names(&it)) {
        let signature = "findNative(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
        let arguments = args![
            t.loader_object(class.loader),
            t.mirror(class),
            string::new(t, &name)?,
            string::new(t, &method.name)?
        ];
        let address: i64 = library::call_static(t, "java/lang/ClassLoader", signature, arguments)?;
        if address != 0 {
            return Ok(Some(address as usize));
        }
    }
    Ok(None)
}

fn names(method: &Method) -> [String; 2] {
    let short = format!("Java_{}_{}", mangle(&method.holder.name), mangle(&method.name));
    let long = format!("{short}__{}", mangle(&String::from_iter(bytecode::parameters(&method.descriptor))));
    [short, long]
}

fn mangle(name: &str) -> String {
    let mut mangled = String::new();
    for unit in name.encode_utf16() {
        match u8::try_from(unit).unwrap_or(0) {
            plain if plain.is_ascii_alphanumeric() => mangled.push(plain.into()),
            b'/' => mangled.push('_'),
            b'_' => mangled.push_str("_1"),
            b';' => mangled.push_str("_2"),
            b'[' => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").expect("a string takes any text"),
        }
    }
    mangled
}
