//! What running Android code takes beyond reading DEX: class loading, the framework, and Android's cryptography.
//!
//! Nothing here touches a VM until DEX joins its class path. The Android classes themselves are
//! written in Java, in `android/src`, and are embedded as `layer.dex`.

mod ciphers;
mod class_path;
mod framework;
mod loaders;
mod providers;
mod resources;

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use dex::{Archive, Container, Source};
use vm::class::{self, Definition};
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, args, call, library, string};

pub use self::class_path::add_to_class_path;
pub use self::framework::{explain_absent_member, missing, note_absent_member};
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

fn layer() -> Container {
    const LAYER: &[u8] = include_bytes!("../../android/layer.dex");
    Container::open(bytecode::Bytes::new(LAYER)).expect("the layer is a valid DEX file")
}

fn read(source: Source) -> io::Result<Container> {
    Container::read(source).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Defines the class with this binary name if `container` has it, with the checks of `ClassLoader.defineClass`.
fn define(
    t: &Running,
    container: &Container,
    name: &str,
    loader: Obj,
    domain: Option<Obj>,
) -> JResult<Option<ClassRef>> {
    const BEFORE: &str =
        "preDefineClass(Ljava/lang/String;Ljava/security/ProtectionDomain;)Ljava/security/ProtectionDomain;";
    const AFTER: &str = "postDefineClass(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
    let Some(parsed) = container.find_class(&name.replace('.', "/")) else { return Ok(None) };
    let parsed = parsed.map_err(|error| class::throw_error(t, name, error))?;
    // These are private, so a subclass's methods of the same names do not count.
    let base = library::class(t, "java/lang/ClassLoader")?;
    let protection_domain: Option<Obj> =
        call::method(t, base.method_named(BEFORE), args![loader, string::new(t, name)?, domain])?;
    let how = Definition { protection_domain, ..Definition::new(class::loader_of(t, Some(loader))?) };
    let Ok(class) = framework::with_supertypes(t, parsed, how, |name| container.has_class(name)) else {
        // On Android, a class whose superclass or interface is missing is not found.
        return Err(throw_not_found(t, name, t.catch_only("java/lang/NoClassDefFoundError")?));
    };
    call::method::<()>(t, base.method_named(AFTER), args![loader, t.mirror(class), protection_domain])?;
    Ok(Some(class))
}
