//! Finding and defining classes, and questions about them.

use std::ops::ControlFlow;

use bytecode::Name;
use vm::{ClassRef, JResult, LoaderRef, Obj, Running, args, array, class, library, string};

use crate::check::{Outcome, misuse};
use crate::pointer::Pointer;
use crate::text;

const NATIVE_LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";

pub fn define(
    t: &Running,
    name: Pointer<u8>,
    loader: Option<Obj>,
    bytes: Pointer<u8>,
    length: i32,
) -> Outcome<ClassRef> {
    let signature = "defineClass1(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/ProtectionDomain;\
                     Ljava/lang/String;)Ljava/lang/Class;";
    let bytes = bytes.items(usize::try_from(length).map_err(|_| misuse("the length is negative"))?)?;
    let name = name.text().map(|name| string::new(t, &text::name(name))).transpose()?;
    let arguments = args![loader, name, array::of(t, bytes)?, 0, length, None::<Obj>, None::<Obj>];
    Ok(library::call_static(t, "java/lang/ClassLoader", signature, arguments)?)
}

pub fn find(t: &Running, name: Name) -> Outcome<ClassRef> {
    // HotSpot takes a descriptor too, and libraries have come to rely on that.
    let name = name.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')).unwrap_or(&name);
    if name.contains('.') {
        return Err(t.throw("java/lang/NoClassDefFoundError", name).into());
    }
    let class = class::load(t, loader_of_caller(t)?, name)?;
    class::initialize(t, class)?;
    Ok(class)
}

/// That of the native in progress, or in `JNI_OnLoad` that of the library.
fn loader_of_caller(t: &Running) -> JResult<LoaderRef> {
    let caller = t.walk(|frame| match frame.method {
        method if method.is_hidden() => ControlFlow::Continue(()),
        method => ControlFlow::Break(method.holder),
    });
    match caller {
        None => library::system_loader(t),
        Some(class) if class.is_library && &*class.name == NATIVE_LIBRARIES => {
            let class: Option<ClassRef> =
                library::call_static(t, NATIVE_LIBRARIES, "getFromClass()Ljava/lang/Class;", &[])?;
            Ok(class.map_or(t.vm().classes.boot_loader(), |class| class.loader))
        }
        Some(class) => Ok(class.loader),
    }
}

pub fn superclass(_: &Running, class: ClassRef) -> Outcome<Option<ClassRef>> {
    Ok(class.superclass.filter(|_| !class.is_interface()))
}

pub fn is_assignable(_: &Running, from: ClassRef, to: ClassRef) -> Outcome<bool> {
    Ok(from == to || (!from.is_primitive() && !to.is_primitive() && from.is_subtype_of(&to)))
}

pub fn of_object(_: &Running, object: Obj) -> Outcome<ClassRef> {
    Ok(object.class())
}

pub fn is_instance(t: &Running, object: Option<Obj>, class: ClassRef) -> Outcome<bool> {
    object.map_or(Ok(true), |object| is_assignable(t, object.class(), class))
}

pub fn module(t: &Running, class: ClassRef) -> Outcome<Option<Obj<'_>>> {
    Ok(t.mirror(class).get("module"))
}
