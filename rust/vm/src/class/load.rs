//! Finding a class by its name, through a loader (JVMS 5.3).
//!
//! The three ways in differ only in what they throw for a missing class. A loader is asked for a name until it has
//! given a class, which stands from then on.

use std::sync::atomic::{AtomicI64, Ordering};

use bytecode::Type;

use super::{array_of, library};
use crate::metadata::{ClassRef, Loader, LoaderRef, Rank};
use crate::object::Obj;
use crate::runtime::{JResult, Running};
use crate::{args, call, keep, monitor, string};

/// The record of a `ClassLoader`, or of the boot loader.
pub fn loader_of(t: &Running, object: Option<Obj>) -> JResult<LoaderRef> {
    let boot = t.vm().classes.boot_loader();
    let Some(object) = object else { return Ok(boot) };
    let offset = object.class().field_named("<record>").offset();
    // SAFETY: the field is an aligned long, and each use is before the next safepoint.
    let field = || unsafe { AtomicI64::from_ptr(object.raw().at(offset)) };
    if field().load(Ordering::Acquire) == 0 {
        let rank = match &*object.class().name {
            _ if !object.class().loader.is_boot() => Rank::User,
            "jdk/internal/loader/ClassLoaders$PlatformClassLoader" => Rank::Platform,
            "jdk/internal/loader/ClassLoaders$AppClassLoader" => Rank::Application,
            _ => Rank::User,
        };
        if rank != Rank::User {
            keep::with_loader(t, boot, Some(object))?;
        }
        let loader = Box::new(Loader::beside(&boot, rank));
        let chunk = keep::new_chunk(t, 0)?;
        let mut loaders = t.vm().classes.loaders.lock();
        if field().load(Ordering::Acquire) == 0 {
            loader.object.get_or_init(|| keep::extend(t, &loader.anchor, Some(object), chunk, Some(object)));
            field().store(LoaderRef::new(&loader).address() as i64, Ordering::Release);
            loaders.push(loader);
        }
    }
    // SAFETY: the record lives as long as the object.
    Ok(unsafe { LoaderRef::from_address(field().load(Ordering::Acquire) as usize) })
}

/// Like [`ask_loader`], for the VM and its host. A DEX class whose parent is missing counts as
/// not found, but they get the error that names the parent.
pub fn find(t: &Running, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
    ask_loader(t, loader, name).or_else(|_| {
        let error = t.catch_only("java/lang/ClassNotFoundException")?;
        let is_missing_parent = |cause: &Obj| {
            t.vm().classes.advice.get().is_some() && &*cause.class().name == "java/lang/NoClassDefFoundError"
        };
        Err(t.throw_object(error.get::<Option<Obj>>("cause").filter(is_missing_parent).unwrap_or(error)))
    })
}

/// Loads a class or array class by its internal name, as `Class.forName` does: a missing one is
/// a `ClassNotFoundException`.
pub fn ask_loader(t: &Running, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
    let missing = || t.throw("java/lang/ClassNotFoundException", name);
    if name.starts_with('[') {
        let element = name.trim_start_matches('[');
        let dimensions = name.len() - element.len();
        let class = match Type::of(element).filter(|_| dimensions <= u8::MAX.into()) {
            Some(Type::Ref) if element.ends_with(';') && !element.starts_with("L[") => {
                ask_loader(t, loader, bytecode::class_name(element))?
            }
            Some(primitive) if primitive != Type::Ref && element.len() == 1 => t.known().class_of(primitive),
            _ => return Err(missing()),
        };
        return (0..dimensions).try_fold(class, |class, _| array_of(t, class));
    }
    if let Some(class) = loader.recorded(name) {
        return Ok(class);
    }
    if loader.defers_to_boot(&t.vm().classes, name) {
        match library::find_class(t, name)? {
            Some(class) => return Ok(class),
            None if loader.is_boot() => return Err(missing()),
            None => {}
        }
    }
    t.scope(|t| {
        let object = t.loader_object(loader).ok_or_else(missing)?;
        let java_name = string::new(t, &name.replace('/', "."))?;
        // A loader that has not registered as parallel capable counts on the VM to lock it.
        let guard = object.get::<Option<Obj>>("parallelLockMap").is_none().then_some(object);
        guard.map_or(Ok(()), |guard| monitor::lock(t, guard))?;
        let found: JResult<Option<ClassRef>> = t.uninterrupted(loader.is_built_in(), || {
            call::on(t, object, "loadClass(Ljava/lang/String;)Ljava/lang/Class;", args![java_name])
        });
        guard.map_or(Ok(()), |guard| monitor::unlock(t, guard))?;
        let class = found?.filter(|class| *class.name == *name && !class.is_primitive()).ok_or_else(missing)?;
        if class.is_unloadable() && class.loader != loader {
            keep::with_loader(t, loader, Some(t.mirror(class)))?;
        }
        loader.record(class).map_err(|error| t.throw_link_error(&error))
    })
}

/// Loads a class or array class as resolution does: a missing one is a `NoClassDefFoundError`.
pub fn load(t: &Running, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
    find(t, loader, name).or_else(|_| {
        let cause = t.catch_only("java/lang/ClassNotFoundException")?;
        let advice = t.vm().classes.advice.get().and_then(|advise| advise(name));
        let message = advice.map_or(name.to_owned(), |advice| format!("{name} {advice}"));
        let error = library::new_exception(t, "java/lang/NoClassDefFoundError", Some(&message))?;
        error.set("cause", cause);
        Err(t.throw_object(error))
    })
}

/// The class that a field descriptor, or `V`, denotes.
pub fn load_type(t: &Running, loader: LoaderRef, descriptor: &str) -> JResult<ClassRef> {
    match Type::of(descriptor) {
        Some(Type::Ref) => load(t, loader, bytecode::class_name(descriptor)),
        Some(primitive) => Ok(t.known().class_of(primitive)),
        None => Ok(t.known().void),
    }
}

/// How error messages name the loader.
pub fn describe_loader(t: &Running, loader: LoaderRef) -> String {
    let name = t.loader_object(loader).and_then(|object| object.get::<Option<Obj>>("nameAndId"));
    name.map_or("'bootstrap'".to_owned(), Obj::text)
}
