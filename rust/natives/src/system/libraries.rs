//! Native libraries and the mapped class library.
//!
//! The JDK's libraries for `java.base` and its neighbours count as built in, since their natives are bound by name. Their
//! files are never opened. The `jni` crate opens all others.

use std::path::Path;
use std::sync::Arc;

use jni::Library;
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, library, natives, string};

use super::handles::Handles;
use super::policy;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/System" { "mapLibraryName(Ljava/lang/String;)Ljava/lang/String;" => file_name }
    "jdk/internal/loader/NativeLibraries" {
        "findBuiltinLib(Ljava/lang/String;)Ljava/lang/String;" => find_built_in,
        "load(Ljdk/internal/loader/NativeLibraries$NativeLibraryImpl;Ljava/lang/String;ZZ)Z" => load,
        "unload(Ljava/lang/String;ZJ)V" => unload,
    }
    "jdk/internal/loader/RawNativeLibraries" {
        "load0(Ljdk/internal/loader/RawNativeLibraries$RawNativeLibraryImpl;Ljava/lang/String;)Z" =>
            |t: &Running, library, name: String| check(t, &name).map(|()| open_plain(t, library, &name)),
        "unload0(Ljava/lang/String;J)V" => |t: &Running, (): (), handle: i64| Libraries::close(t, handle),
    }
    "jdk/internal/loader/NativeLibrary" { "findEntry0(JLjava/lang/String;)J" => find }
    "jdk/internal/jimage/NativeImageBuffer" { "getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;" => image }
);

const BUILT_IN: &[&str] = &[
    "attach",
    "extnet",
    "instrument",
    "jaas",
    "java",
    "jimage",
    "management",
    "management_ext",
    "net",
    "nio",
    "prefs",
    "rmi",
    "zip",
];

/// The library behind `Linker.defaultLookup`.
const SYSTEM_LOOKUP: &str = "syslookup";

type Libraries = Handles<Arc<Library>>;

fn file_name(t: &Running, name: String) -> JResult<Obj<'_>> {
    string::new(t, &format!("lib{name}.so"))
}

fn short_name(path: &str) -> Option<&str> {
    Path::new(path).file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".so")
}

fn find_built_in(t: &Running, file: String) -> JResult<Option<Obj<'_>>> {
    short_name(&file)
        .filter(|name| BUILT_IN.contains(name) || *name == SYSTEM_LOOKUP)
        .map(|name| string::new(t, name))
        .transpose()
}

fn load(t: &Running, library: Obj, name: String, is_built_in: bool) -> JResult<bool> {
    if !is_built_in {
        check(t, &name)?;
        library.set("handle", Libraries::add(t, Arc::new(Library::load(t, Path::new(&name))?)));
        return Ok(true);
    }
    if name == SYSTEM_LOOKUP {
        // It depends on the C library, whose symbols are then found too.
        return Ok(open_plain(t, library, "libm.so.6"));
    }
    library.set("handle", -1_i64);
    Ok(true)
}

/// The library's class loader has been collected.
fn unload(t: &Running, (): (), (): (), handle: i64) -> JResult<()> {
    let library = Libraries::remove(t, handle).map(|entry| entry.lock().clone());
    library.map_or(Ok(()), |library| library.unload(t))
}

fn check(t: &Running, name: &str) -> JResult<()> {
    if jni::is_jdks(t.vm(), Path::new(name)) { Ok(()) } else { policy::check_library(t, name) }
}

/// Sets the `handle` of a `NativeLibrary` that is for looking up C functions, if `name` can be opened.
fn open_plain(t: &Running, library: Obj, name: &str) -> bool {
    Library::open_plain(t, name).map(|opened| library.set("handle", Libraries::add(t, Arc::new(opened)))).is_some()
}

/// Gives zero if there is no such symbol. The libraries that are built in have none.
fn find(t: &Running, handle: i64, name: String) -> JResult<i64> {
    let library = Libraries::get(t, handle).ok().map(|entry| entry.lock().clone());
    Ok(library.and_then(|library| library.find(t, &name)).unwrap_or(0) as i64)
}

/// The VM's own mapping, if that is the image asked for. Otherwise the library maps the file itself.
fn image(t: &Running, path: String) -> JResult<Option<Obj<'_>>> {
    if Path::new(&path) != t.vm().config.java_home.join("lib/modules") {
        return Ok(None);
    }
    let address = t.vm().image_bytes.as_ptr() as i64;
    let length = t.vm().image_bytes.len() as i64;
    library::construct(t, "java/nio/DirectByteBuffer", "(JJ)V", args![address, length]).map(Some)
}
