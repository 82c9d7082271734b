//! `Module` and `BootLoader`.
//!
//! The VM keeps which module holds each package, and whether it is exported to all. Reads and other
//! exports stay in the library's own tables, which linking consults.

use std::collections::BTreeSet;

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

/// The packages, with slashes, in which the boot loader has defined a class of the library.
fn loaded_boot_packages(t: &Running) -> BTreeSet<String> {
    let classes =
        t.vm().classes.all().into_iter().filter(|class| class.loader.is_boot() && class.definition().is_some());
    // The VM puts classes of its own there too, under the names of those that they serve.
    let packages = BTreeSet::from_iter(classes.map(|class| class.package().to_owned()));
    packages.into_iter().filter(|package| is_boot_package(t, package)).collect()
}

fn is_boot_package(t: &Running, package: &str) -> bool {
    t.vm().image.module_of(package).is_some() && class::named_module(t, t.vm().classes.boot_loader(), package).is_some()
}

fn boot_packages(t: &Running) -> JResult<Obj<'_>> {
    string_array(t, &Vec::from_iter(loaded_boot_packages(t)))
}

fn boot_package_location(t: &Running, package: String) -> JResult<Option<Obj<'_>>> {
    let module = t.vm().image.module_of(&package).filter(|_| loaded_boot_packages(t).contains(&package));
    optional_string(t, module.map(|module| format!("jrt:/{module}")).as_deref())
}
