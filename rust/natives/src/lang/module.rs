//! `Module` and `BootLoader`.
//!
//! The VM keeps which module holds each package, and whether it is exported to all. Reads and other
//! exports stay in the library's own tables, which linking consults.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vm::native::Binding;
use vm::{JResult, Obj, Running, class, natives};

use super::{ignore, optional_string, string_array};

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Module" {
        "defineModule0(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V" => define_module,
        "addReads0(Ljava/lang/Module;Ljava/lang/Module;)V" => ignore,
        "addExports0(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V" => ignore,
        "addExportsToAll0(Ljava/lang/Module;Ljava/lang/String;)V" => |t: &Running, module: Obj, package: String| {
            class::loader_of(t, module.get("loader")).map(|loader| loader.export_to_all(&package.replace('.', "/")))
        },
        "addExportsToAllUnnamed0(Ljava/lang/Module;Ljava/lang/String;)V" => ignore,
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0(Ljava/lang/Module;)V" => vm::class::set_boot_unnamed_module,
        "getSystemPackageNames()[Ljava/lang/String;" => boot_packages,
        "getSystemPackageLocation(Ljava/lang/String;)Ljava/lang/String;" => boot_package_location,
    }
);

fn define_module(t: &Running, module: Obj, _is_open: (), _version: (), _location: (), packages: Obj) -> JResult<()> {
    let loader = class::loader_of(t, module.get("loader"))?;
    let packages: Vec<String> = packages.objects().flatten().map(|name| name.text().replace('.', "/")).collect();
    if let Some((package, other)) = packages.iter().find_map(|name| Some((name, class::named_module(t, loader, name)?)))
    {
        let name = |module: Obj| module.get::<Option<Obj>>("name").map(Obj::text).unwrap_or_default();
        let package = package.replace('/', ".");
        let module = name(module);
        let other = name(other);
        let message = format!(
            "Package {package} for module {module} is already in another module, {other}, defined to the class loader"
        );
        return Err(t.throw("java/lang/IllegalStateException", message));
    }
    class::define_module(t, loader, module, packages.into_iter().map(Into::into))
}

/// The wanted packages, with slashes, in which the boot loader has loaded a class, and where it found each.
fn loaded_boot_packages(t: &Running, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let mut classes = t.vm().classes.all();
    classes.retain(|class| class.loader.is_boot() && class.definition().is_some());
    let mut sources = FxHashMap::<&str, Option<String>>::default();
    for class in classes.iter().filter(|class| is_wanted(class.package())) {
        // Only a class from an agent's JAR or directory has a path.
        let source = sources.entry(class.package()).or_default();
        *source = source.take().or_else(|| class.source.clone().filter(|path| path.starts_with('/')));
    }
    // The VM puts classes of its own there too, under the names of those that they serve. Those come from nowhere.
    let located = |(package, source): (&str, _)| Some((package.to_owned(), module_location(t, package).or(source)?));
    sources.into_iter().filter_map(located).collect()
}

fn module_location(t: &Running, package: &str) -> Option<String> {
    class::named_module(t, t.vm().classes.boot_loader(), package)?;
    t.vm().image.module_of(package).map(|module| format!("jrt:/{module}"))
}

fn boot_packages(t: &Running) -> JResult<Obj<'_>> {
    string_array(t, &Vec::from_iter(loaded_boot_packages(t, |_| true).into_keys()))
}

fn boot_package_location(t: &Running, package: String) -> JResult<Option<Obj<'_>>> {
    optional_string(t, loaded_boot_packages(t, |other| other == package).get(&package).map(String::as_str))
}
