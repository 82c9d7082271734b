//! What running Android code takes beyond reading DEX: class loading, and Android's cipher names.
//!
//! Nothing here touches a VM until DEX joins its class path. The Android classes themselves are
//! written in Java, in `android/src`, and are embedded as `layer.dex`.

mod ciphers;
mod class_path;
mod loaders;
mod resources;

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use class_path::add_to_class_path;
pub use dex::{Archive, Container, Source};
use vm::class::Definition;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Thread, args};

use crate::lang::throw_not_found;

pub static TABLES: &[&[Binding]] = &[loaders::NATIVES];

/// Opens an entry of a class path. A malformed one is an error of the kind `InvalidData`.
pub fn open(path: &Path) -> io::Result<Container> {
    let file = File::open(path)?;
    let before = file.metadata()?;
    if before.is_dir() {
        return Ok(Container { has_class_files: true, ..Container::default() });
    }
    let container = read(Source::File(file.try_clone()?));
    let version = |status: &Metadata| (status.len(), status.mtime(), status.mtime_nsec());
    if version(&file.metadata()?) != version(&before) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it changed while it was being read"));
    }
    container
}

fn read(source: Source) -> io::Result<Container> {
    Container::read(source).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Defines the class with this binary name if `container` has it, with the checks of `ClassLoader.defineClass`.
fn define(
    t: &Thread,
    container: &Container,
    name: &str,
    loader: Obj,
    domain: Option<Obj>,
) -> JResult<Option<ClassRef>> {
    const BEFORE: &str =
        "preDefineClass(Ljava/lang/String;Ljava/security/ProtectionDomain;)Ljava/security/ProtectionDomain;";
    const AFTER: &str = "postDefineClass(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
    let Some(parsed) = container.find_class(&name.replace('.', "/")) else { return Ok(None) };
    let parsed = parsed.map_err(|error| t.throw_class_error(name, error))?;
    // These are private, so a subclass's methods of the same names do not count.
    let base = t.boot_class("java/lang/ClassLoader")?;
    let protection_domain: Option<Obj> = t.call(base.method_named(BEFORE), args![loader, t.string(name)?, domain])?;
    let how = Definition { protection_domain, ..Definition::new(t.loader(Some(loader))?) };
    let Ok(class) = t.define_class(parsed, how) else {
        // On Android, a class whose superclass or interface is missing is not found.
        return Err(throw_not_found(t, name, t.catch_only("java/lang/NoClassDefFoundError")?));
    };
    t.call::<()>(base.method_named(AFTER), args![loader, class.mirror(t), protection_domain])?;
    Ok(Some(class))
}
