//! Adding to what the boot loader and the application's loader search.

use std::path::Path;

use vm::{JResult, Obj, Running, args, call, library, string};

use crate::agents::boot_path;
use crate::android;
use crate::system::policy;

pub(super) fn append_to_class_path(t: &Running, path: &str) -> JResult<()> {
    policy::check_read(t, Path::new(path))?;
    let loader = t.loader_object(library::system_loader(t)?).ok_or_else(|| t.throw_null_pointer())?;
    let Some(append) = loader.class().find_method("appendToClassPathForInstrumentation", "(Ljava/lang/String;)V")
    else {
        let message = format!("{} has no method appendToClassPathForInstrumentation", loader.class().java_name());
        return Err(t.throw("java/lang/UnsupportedOperationException", message));
    };
    call::method::<()>(t, append, args![loader, string::new(t, path)?])?;
    android::add_to_class_path(t, path, android::Container { has_class_files: true, ..Default::default() })
}

/// The boot loader finds only classes there.
pub(super) fn append_to_boot_loader(t: &Running, path: &str) -> JResult<()> {
    policy::check_read(t, Path::new(path))?;
    boot_path::append(t, path)
        .map_err(|error| t.throw("java/lang/IllegalArgumentException", format!("{path}: {error}")))
}

/// Lets the boot loader find resources there too, which is Java's own business.
pub(super) fn append_boot_resources(t: &Running, path: &str) -> JResult<()> {
    let signature = "bootLoader()Ljdk/internal/loader/BuiltinClassLoader;";
    let loader: Obj = library::call_static(t, "jdk/internal/loader/ClassLoaders", signature, &[])?;
    let path = string::new(t, path)?;
    if loader.get::<Option<Obj>>("ucp").is_some() {
        return call::on(t, loader, "appendClassPath(Ljava/lang/String;)V", args![path]);
    }
    let descriptor = "(Ljava/lang/String;Z)V";
    loader.set("ucp", library::construct(t, "jdk/internal/loader/URLClassPath", descriptor, args![path, true])?);
    Ok(())
}
