//! The class library, by name: its classes, its static members and its constructors.
//!
//! Classes have their internal names, and methods are written `name(parameters)result`. A member that the library lacks
//! is a fault of the VM, and panics.

use bytecode::{Bytes, Type};

use super::define::define_primitive;
use super::{Definition, instance};
use crate::metadata::{ClassRef, Known, LoaderRef, MethodRef, package_of};
use crate::object::{IntoJava, Obj, Plain, Value};
use crate::runtime::{FromJava, JResult, Running};
use crate::{args, call, class, string};

/// How many exceptions may be under construction at once, each thrown while making the one before.
const MOST_NESTED_THROWS: u32 = 16;

/// Loads a class of the library by its internal name.
pub fn class(t: &Running, name: &str) -> JResult<ClassRef> {
    class::load(t, t.vm().classes.boot_loader(), name)
}

/// The boot loader's class of this name, if it has one.
pub fn find_class(t: &Running, name: &str) -> JResult<Option<ClassRef>> {
    let boot = t.vm().classes.boot_loader();
    if let Some(class) = boot.recorded(name) {
        return Ok(Some(class));
    }
    if let Some(search) = t.vm().boot_search.get() {
        return search(t, name);
    }
    let Some(bytes) = class_file(t, name) else { return Ok(None) };
    let parsed = classfile::parse(bytes, true).map_err(|error| class::throw_error(t, name, error))?;
    class::define(t, parsed, Definition::new(boot)).map(Some)
}

/// The file of a class in one of the boot loader's modules.
pub fn class_file(t: &Running, name: &str) -> Option<Bytes> {
    let (module, bytes) = t.vm().image.class(name)?;
    let boot = t.vm().classes.boot_loader();
    (module == "java.base" || boot.modules.lock().contains_key(package_of(name))).then_some(bytes)
}

/// Initialises a class of the library and calls its static method `name(parameters)result`.
pub fn call_static<'t, R: FromJava<'t>>(
    t: &'t Running,
    class: &str,
    signature: &str,
    arguments: &[Value],
) -> JResult<R> {
    let class = self::class(t, class)?;
    class::initialize(t, class)?;
    call::method(t, class.method_named(signature), arguments)
}

/// Makes an instance of a class of the library, by the constructor with this descriptor.
pub fn construct<'t>(t: &'t Running, class: &str, descriptor: &str, arguments: &[Value]) -> JResult<Obj<'t>> {
    let class = self::class(t, class)?;
    let constructor = class.declared_method("<init>", descriptor);
    let constructor = constructor.unwrap_or_else(|| panic!("{} has no constructor {descriptor}", class.name));
    let object = instance::new(t, class)?;
    call::with_receiver::<()>(t, constructor, object, arguments)?;
    Ok(object)
}

/// Reads a static field of a library class by name, without initialising the class.
pub fn get_static<'t, T: Plain<'t>>(t: &'t Running, class: ClassRef, name: &str) -> T {
    let field = class.field_named(name);
    t.mirror(field.holder).load(&field).get()
}

pub fn set_static(t: &Running, class: ClassRef, name: &str, value: impl IntoJava) {
    let field = class.field_named(name);
    t.mirror(field.holder).store(&field, value);
}

pub fn new_exception<'t>(t: &'t Running, class: &str, message: Option<&str>) -> JResult<Obj<'t>> {
    // Without this, a broken library would recurse while it reports being broken.
    let depth = t.stack().nested_throws.get();
    assert!(depth < MOST_NESTED_THROWS, "cannot construct {class}: {}", message.unwrap_or_default());
    assert!(t.vm().classes.known.get().is_some(), "{class}: {}", message.unwrap_or_default());
    t.stack().nested_throws.set(depth + 1);
    let exception = match message {
        Some(text) => string::new(t, text).and_then(|text| construct(t, class, "(Ljava/lang/String;)V", args![text])),
        None => construct(t, class, "()V", &[]),
    };
    // Not a decrement: a panic that was contained meanwhile has reset the count.
    t.stack().nested_throws.set(depth);
    exception
}

/// Boxes a value of type `ty` as `valueOf` does. A reference is returned as it is.
pub fn boxed<'t>(t: &'t Running, ty: Type, value: Value<'t>) -> JResult<Option<Obj<'t>>> {
    if ty == Type::Ref {
        return Ok(value.get());
    }
    call::method(t, value_of(t, ty)?, &[value])
}

/// The method that boxes a primitive type, with its class initialised.
fn value_of(t: &Running, ty: Type) -> JResult<MethodRef> {
    let cell = &t.known().value_of[ty as usize];
    if let Some(&method) = cell.get() {
        return Ok(method);
    }
    let wrapper = class(t, ty.wrapper())?;
    class::initialize(t, wrapper)?;
    Ok(*cell.get_or_init(|| wrapper.method_named(&format!("valueOf({})L{};", ty.descriptor(), ty.wrapper()))))
}

/// The application class loader.
pub fn system_loader(t: &Running) -> JResult<LoaderRef> {
    class::loader_of(t, call_static(t, "java/lang/ClassLoader", "getSystemClassLoader()Ljava/lang/ClassLoader;", &[])?)
}

/// Loads the classes that the VM itself uses.
pub(crate) fn load_known(t: &Running) -> JResult<Known> {
    let object = class(t, "java/lang/Object")?;
    let string = class(t, "java/lang/String")?;
    let throwable = class(t, "java/lang/Throwable")?;
    let mut primitives = [object; 8];
    let mut primitive_arrays = [object; 8];
    for ty in Type::PRIMITIVES {
        primitives[ty as usize] = define_primitive(t, Some(ty))?;
        primitive_arrays[ty as usize] = class::array_of(t, primitives[ty as usize])?;
    }
    Ok(Known {
        object,
        class: class(t, "java/lang/Class")?,
        string,
        cloneable: class(t, "java/lang/Cloneable")?,
        throwable,
        backtrace: throwable.field_named("backtrace"),
        backtrace_depth: throwable.field_named("depth"),
        implicit_constructors: Default::default(),
        object_array: class::array_of(t, object)?,
        void: define_primitive(t, None)?,
        primitives,
        primitive_arrays,
        value_of: Default::default(),
        handle_fields: Default::default(),
        continuation_parts: Default::default(),
        string_value: string.field_named("value").offset(),
        string_coder: string.field_named("coder").offset(),
    })
}
