//! What running Android code takes beyond reading DEX: class loading, and Android's cipher names.
//!
//! Nothing here touches a VM until DEX joins its class path. The Android classes themselves are
//! written in Java, in `android/src`, and are embedded as `layer.dex`.

mod ciphers;
mod class_path;
mod loaders;

use std::fs::File;
use std::io;
use std::path::Path;

use bytecode::Bytes;
pub use class_path::add_to_class_path;
pub use dex::Container;
use vm::class::Definition;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Thread, args};

pub static TABLES: &[&[Binding]] = &[loaders::NATIVES];

/// Opens an entry of a class path. A malformed one is an error of the kind `InvalidData`.
pub fn open(path: &Path) -> io::Result<Container> {
    let file = File::open(path)?;
    if file.metadata()?.is_dir() {
        return Ok(Container { files: Vec::new(), has_class_files: true });
    }
    // SAFETY: nothing read from the mapping is trusted, or assumed to stay as it was. As with any
    // mapped file, it must not be truncated while it is in use.
    read(Bytes::new(unsafe { memmap2::Mmap::map(&file) }?))
}

fn read(bytes: Bytes) -> io::Result<Container> {
    Container::open(bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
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
    let class = t.define_class(parsed, Definition { protection_domain, ..Definition::new(t.loader(Some(loader))?) })?;
    t.call::<()>(base.method_named(AFTER), args![loader, class.mirror(t), protection_domain])?;
    Ok(Some(class))
}
