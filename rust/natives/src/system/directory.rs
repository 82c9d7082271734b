//! The directory in which relative paths start. It is one for `java.io`, `java.nio`, absolute paths and children.
//!
//! The library takes it to be fixed, but the host may change the process's at any time, and Java follows. Only a VM
//! that was given `user.dir` stays there.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use vm::native::Binding;
use vm::{JResult, Lock, Obj, Running, args, call, library, natives, string};

use super::os::{os_bytes, os_string};

pub const PROPERTY: &str = "user.dir";

pub static NATIVES: &[Binding] = natives!(
    "java/io/UnixFileSystem" { "resolve(Ljava/io/File;)Ljava/lang/String;" => absolute_path }
    "sun/nio/fs/UnixFileSystem" {
        "defaultDirectory()[B" => current_as_bytes,
        "needToResolveAgainstDefaultDirectory()Z" => |t: &Running| Ok(fixed(t).is_some()),
    }
    "sun/nio/fs/UnixNativeDispatcher" { "getcwd()[B" => current_as_bytes }
);

/// The directory that was last put in the property.
#[derive(Default)]
struct Announced(Lock<PathBuf>);

/// The directory that the VM was given, if any.
pub fn fixed(t: &Running) -> Option<&Path> {
    t.vm().config.properties.iter().find(|(name, _)| name == PROPERTY).map(|(_, value)| Path::new(value))
}

/// The path to give the system for one that Java has.
pub fn locate<'p>(t: &Running, path: &'p Path) -> Cow<'p, Path> {
    // The empty path names no file.
    let directory = fixed(t).filter(|_| !path.as_os_str().is_empty());
    directory.map_or(path.into(), |directory| directory.join(path).into())
}

/// The first value of the property.
pub fn at_start(t: &Running) -> io::Result<PathBuf> {
    let directory = std::env::current_dir()?;
    t.vm().extension::<Announced>().0.lock().clone_from(&directory);
    Ok(directory)
}

fn current(t: &Running) -> PathBuf {
    // A directory that has been removed has no name any more.
    let of_process = || std::env::current_dir().unwrap_or_else(|_| t.vm().extension::<Announced>().0.lock().clone());
    fixed(t).map_or_else(of_process, Path::to_owned)
}

fn current_as_bytes(t: &Running) -> JResult<Obj<'_>> {
    os_bytes(t, current(t))
}

/// Sets the property if the directory has changed. Until then, a value that the program has put there stays.
pub fn update_property(t: &Running) -> JResult<()> {
    let directory = current(t);
    let announced = t.vm().extension::<Announced>();
    if fixed(t).is_some() || *announced.0.lock() == directory {
        return Ok(());
    }
    let properties: Obj = library::call_static(t, "java/lang/System", "getProperties()Ljava/util/Properties;", &[])?;
    let entry = args![string::new(t, PROPERTY)?, os_string(t, &directory)?];
    call::on::<Option<Obj>>(t, properties, "put(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;", entry)?;
    *announced.0.lock() = directory;
    Ok(())
}

fn absolute_path<'t>(t: &'t Running, file_system: Obj<'t>, file: Obj<'t>) -> JResult<Obj<'t>> {
    let path: Obj = call::on(t, file, "getPath()Ljava/lang/String;", &[])?;
    if call::on(t, file_system, "isAbsolute(Ljava/io/File;)Z", args![file])? {
        return Ok(path);
    }
    let join = "resolve(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;";
    call::on(t, file_system, join, args![os_string(t, current(t))?, path])
}
