//! Which module a class is in, and access between modules (JVMS 5.4.4).
//!
//! A class may use a public one of another module only if its own module reads that one, and that one exports the
//! package to it.
//!
//! The library's `Module` objects know both, so the VM asks them, unless a class in an unnamed module
//! uses a package that is exported to all. Neither right is ever taken back, so each answer of yes is
//! remembered. The library's own classes are trusted.

use bytecode::Name;

use super::describe_loader;
use crate::metadata::{Class, ClassRef, LinkError, LoaderRef};
use crate::object::Obj;
use crate::runtime::{JResult, Running};
use crate::{args, call, keep, monitor, string};

/// Throws `IllegalAccessError` unless the module of `class` may use `other`.
pub(super) fn check_module_access(t: &Running, class: ClassRef, other: ClassRef) -> JResult<()> {
    let Some(grant) = class.needed_grant(&other).filter(|grant| !class.loader.grants.lock().contains(grant)) else {
        return Ok(());
    };
    t.scope(|t| {
        let Some((own, theirs)) = module_of(t, class).zip(module_of(t, other)) else { return Ok(()) };
        let package = other.package().replace('/', ".");
        let can_read: bool = call::on(t, own, "canRead(Ljava/lang/Module;)Z", args![theirs])?;
        let is_exported = || -> JResult<bool> {
            let signature = "isExported(Ljava/lang/String;Ljava/lang/Module;)Z";
            call::on(t, theirs, signature, args![string::new(t, &package)?, own])
        };
        if can_read && is_exported()? {
            class.loader.grants.lock().insert(grant);
            return Ok(());
        }
        let [own, theirs] = [own, theirs].map(|module| describe(t, module));
        let reason = if can_read {
            format!("{theirs} does not export {package} to {own}")
        } else {
            format!("{own} does not read {theirs}")
        };
        let name = class.java_name();
        let other = other.innermost().java_name();
        let message = format!("class {name} (in {own}) cannot access class {other} (in {theirs}) because {reason}");
        Err(t.throw_link_error(&LinkError::illegal_access(message)))
    })
}

/// The named module that holds a package of this loader.
pub fn named_module<'t>(t: &'t Running, loader: LoaderRef, package: &str) -> Option<Obj<'t>> {
    t.root(*loader.modules.lock().get(package)?)
}

/// Places packages, named with slashes, in a named module.
pub fn define_module(
    t: &Running,
    loader: LoaderRef,
    module: Obj,
    packages: impl IntoIterator<Item = Name>,
) -> JResult<()> {
    let root = keep::with_loader(t, loader, Some(module))?;
    loader.modules.lock().extend(packages.into_iter().map(|package| (package, root)));
    if loader.is_boot() && !t.vm().is_booted() {
        fill_in_modules(t);
    }
    Ok(())
}

pub(crate) fn restore_packages(
    t: &Running,
    loader: LoaderRef,
    modules: &[(&str, Obj)],
    exported: &[&str],
) -> JResult<()> {
    for packages in modules.chunk_by(|one, next| one.1 == next.1) {
        let root = keep::with_loader(t, loader, Some(packages[0].1))?;
        loader.modules.lock().extend(packages.iter().map(|&(package, _)| (package.into(), root)));
    }
    loader.exported.lock().extend(exported.iter().map(|&package| package.into()));
    Ok(())
}

/// The `Module`, once the module system has made it.
pub fn module_of<'t>(t: &'t Running, class: ClassRef) -> Option<Obj<'t>> {
    named_module(t, class.loader, home_package(&class)).or_else(|| match t.loader_object(class.loader) {
        Some(loader) => loader.get("unnamedModule"),
        // Until `java.base` is defined, every class is waiting for it.
        None => t.root(named_module(t, class.loader, "java/lang").and(class.loader.unnamed_module())?),
    })
}

/// Gives a module to the classes that were loaded before theirs was defined.
pub(crate) fn fill_in_modules(t: &Running) {
    let offset = t.known().class.field_named("module").offset();
    let unnamed = t.vm().classes.boot_loader().unnamed_module.get().and_then(|root| t.root(*root)).map(Obj::raw);
    for class in t.vm().classes.all() {
        // SAFETY: the offset is that of a reference field of every mirror.
        let module = unsafe { *class.mirror_address().at::<layout::Ref>(offset) };
        if module.is_null() || Some(module) == unnamed {
            t.scope(|t| t.mirror(class).set("module", module_of(t, class)));
        }
    }
}

pub fn set_boot_unnamed_module(t: &Running, module: Obj) -> JResult<()> {
    let boot = t.vm().classes.boot_loader();
    let root = keep::with_loader(t, boot, Some(module))?;
    boot.unnamed_module.get_or_init(|| root);
    Ok(())
}

/// A class's module and loader, as error messages give them.
pub fn describe_place(t: &Running, class: ClassRef) -> String {
    t.scope(|t| {
        let name = module_of(t, class).and_then(|module| module.get::<Option<Obj>>("name"));
        let module = name.map_or("unnamed module".to_owned(), |name| format!("module {}", name.text()));
        format!("{module} of loader {}", describe_loader(t, class.loader))
    })
}

fn home_package(class: &Class) -> &str {
    if class.innermost().is_primitive() { "java/lang" } else { class.package() }
}

fn describe(t: &Running, module: Obj) -> String {
    match module.get::<Option<Obj>>("name") {
        Some(name) => format!("module {}", name.text()),
        None => format!("unnamed module @{:#x}", monitor::identity_hash(t, module)),
    }
}
