//! Class loaders, and finding a class by name (JVMS 5.3).
//!
//! A loader's table holds the classes that it defined and those that it was asked for. Its anchor
//! keeps all of them alive for as long as the `ClassLoader` is.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use bytecode::{Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::Constraints;
use super::modules::Grant;
use super::{ClassRef, Definition, package_of};
use crate::object::Anchor;
use crate::{JResult, Lock, Meta, Obj, Root, Thread, args};

pub type LoaderRef = Meta<Loader>;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    #[default]
    Boot,
    Platform,
    Application,
    User,
}

#[derive(Default)]
pub struct Loader {
    pub(super) rank: Rank,
    /// The `ClassLoader`; unset for the boot loader.
    object: OnceLock<Root>,
    pub(super) anchor: Anchor,
    classes: Lock<FxHashMap<Name, ClassRef>>,
    /// The `Module` of each package that is in a named one.
    modules: Lock<FxHashMap<Name, Root>>,
    /// Those of its packages that are exported to every module.
    pub(super) exported: Lock<FxHashSet<Name>>,
    /// What its modules have been found to have access to.
    pub(super) grants: Lock<FxHashSet<Grant>>,
    /// The same for all loaders of a VM.
    pub(super) constraints: Arc<Constraints>,
    /// For the boot loader, which has no object to hold it.
    pub(super) unnamed_module: OnceLock<Root>,
}

impl Loader {
    pub fn is_boot(&self) -> bool {
        self.rank == Rank::Boot
    }

    /// Whether it is the boot, platform or application loader, which live as long as the VM.
    pub fn is_built_in(&self) -> bool {
        self.rank != Rank::User
    }

    pub fn object<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        self.object.get()?.get(t)
    }

    /// Keeps `value` alive for as long as the loader is.
    pub fn keep(&self, t: &Thread, value: Option<Obj>) -> JResult<Root> {
        self.anchor.keep(t, self.object(t), value)
    }

    /// The class that this loader has defined or been asked for.
    pub fn recorded(&self, name: &str) -> Option<ClassRef> {
        self.classes.lock().get(name).copied()
    }

    /// Records `class` under its name, and returns the one that is there now.
    pub(crate) fn record(&self, t: &Thread, class: ClassRef) -> JResult<ClassRef> {
        let record = || *self.classes.lock().entry(class.name.clone()).or_insert(class);
        self.constraints.admit(LoaderRef::new(self), class, record).map_err(|error| error.throw(t))
    }

    /// This loader's own copy of the name of a package that is in a named module, and that module.
    pub(super) fn named_package(&self, package: &str) -> Option<(Name, Root)> {
        self.modules.lock().get_key_value(package).map(|(name, &module)| (name.clone(), module))
    }

    /// Notes that a package, named with slashes, is exported to every module.
    pub fn export_to_all(&self, package: &str) {
        self.exported.lock().insert(package.into());
    }

    /// The named module that holds a package of this loader.
    pub fn module_of<'t>(&self, t: &'t Thread, package: &str) -> Option<Obj<'t>> {
        self.modules.lock().get(package)?.get(t)
    }

    /// Places packages, named with slashes, in a named module.
    pub fn define_module(&self, t: &Thread, module: Obj, packages: impl IntoIterator<Item = Name>) -> JResult<()> {
        let root = self.keep(t, Some(module))?;
        self.modules.lock().extend(packages.into_iter().map(|package| (package, root)));
        if self.is_boot() && !t.vm.is_booted() {
            t.fill_in_modules();
        }
        Ok(())
    }

    pub(crate) fn unnamed_module(&self) -> Option<Root> {
        self.unnamed_module.get().copied()
    }

    /// For a snapshot: the packages of named modules, module by module, and those that are exported to all.
    pub(crate) fn packages(&self) -> (Vec<(Name, Root)>, Vec<Name>) {
        let mut modules = Vec::from_iter(self.modules.lock().clone());
        modules.sort_by_key(|(_, module)| module.address());
        (modules, self.exported.lock().iter().cloned().collect())
    }

    pub(crate) fn restore_packages(&self, t: &Thread, modules: &[(&str, Obj)], exported: &[&str]) -> JResult<()> {
        for packages in modules.chunk_by(|one, next| one.1 == next.1) {
            let root = self.keep(t, Some(packages[0].1))?;
            self.modules.lock().extend(packages.iter().map(|&(package, _)| (package.into(), root)));
        }
        self.exported.lock().extend(exported.iter().map(|&package| package.into()));
        Ok(())
    }

    /// How error messages name the loader.
    pub fn describe(&self, t: &Thread) -> String {
        let name = self.object(t).and_then(|object| object.get::<Option<Obj>>("nameAndId"));
        name.map_or("'bootstrap'".to_owned(), Obj::text)
    }

    /// Whether asking this loader for `name` is certain to end at the boot loader.
    fn defers_to_boot(&self, t: &Thread, name: &str) -> bool {
        self.is_boot()
            || (self.is_built_in() && t.vm.classes.boot_loader().modules.lock().contains_key(package_of(name)))
    }

    /// The class or array class that `name` means here, if no loading is needed to tell.
    pub fn peek(&self, t: &Thread, name: &str) -> Option<ClassRef> {
        if let Some(element) = name.strip_prefix('[') {
            let element = match Type::of(element)? {
                Type::Ref => self.peek(t, bytecode::class_name(element))?,
                primitive => t.vm.known().class_of(primitive),
            };
            return element.array.get().copied();
        }
        self.recorded(name)
            .or_else(|| self.defers_to_boot(t, name).then(|| t.vm.classes.boot_loader().recorded(name))?)
    }
}

impl Thread {
    /// The record of a `ClassLoader`, or of the boot loader.
    pub fn loader(&self, object: Option<Obj>) -> JResult<LoaderRef> {
        let boot = self.vm.classes.boot_loader();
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
                boot.keep(self, Some(object))?;
            }
            let loader = Box::new(Loader { rank, constraints: boot.constraints.clone(), ..Loader::default() });
            let chunk = Anchor::chunk(self, 0)?;
            let mut loaders = self.vm.classes.loaders.lock();
            if field().load(Ordering::Acquire) == 0 {
                loader.object.get_or_init(|| loader.anchor.extend(Some(object), chunk, Some(object)));
                field().store(LoaderRef::new(&loader).address() as i64, Ordering::Release);
                loaders.push(loader);
            }
        }
        // SAFETY: the record lives as long as the object.
        Ok(unsafe { LoaderRef::from_address(field().load(Ordering::Acquire) as usize) })
    }

    /// Loads a class of the library by its internal name.
    pub fn boot_class(&self, name: &str) -> JResult<ClassRef> {
        self.load_class(self.vm.classes.boot_loader(), name)
    }

    /// The boot loader's class of this name, if it has one.
    pub fn find_boot_class(&self, name: &str) -> JResult<Option<ClassRef>> {
        let boot = self.vm.classes.boot_loader();
        if let Some(class) = boot.recorded(name) {
            return Ok(Some(class));
        }
        let Some((module, bytes)) = self.vm.image.class(name) else { return Ok(None) };
        if module != "java.base" && !boot.modules.lock().contains_key(package_of(name)) {
            return Ok(None);
        }
        let parsed = classfile::parse(bytes, true).map_err(|error| self.throw_class_error(name, error))?;
        self.define_class(parsed, Definition::new(boot)).map(Some)
    }

    /// Like [`Thread::ask_loader`], for the VM and its host. A DEX class whose parent is missing counts as
    /// not found, but they get the error that names the parent.
    pub fn find_class(&self, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
        self.ask_loader(loader, name).or_else(|_| {
            let error = self.catch_only("java/lang/ClassNotFoundException")?;
            let is_missing_parent = |cause: &Obj| {
                self.vm.classes.advice.get().is_some() && &*cause.class().name == "java/lang/NoClassDefFoundError"
            };
            Err(self.throw_object(error.get::<Option<Obj>>("cause").filter(is_missing_parent).unwrap_or(error)))
        })
    }

    /// Loads a class or array class by its internal name, as `Class.forName` does: a missing one is
    /// a `ClassNotFoundException`.
    pub fn ask_loader(&self, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
        let missing = || self.throw("java/lang/ClassNotFoundException", name);
        if name.starts_with('[') {
            let element = name.trim_start_matches('[');
            let dimensions = name.len() - element.len();
            let class = match Type::of(element).filter(|_| dimensions <= u8::MAX.into()) {
                Some(Type::Ref) if element.ends_with(';') && !element.starts_with("L[") => {
                    self.ask_loader(loader, bytecode::class_name(element))?
                }
                Some(primitive) if primitive != Type::Ref && element.len() == 1 => self.vm.known().class_of(primitive),
                _ => return Err(missing()),
            };
            return (0..dimensions).try_fold(class, |class, _| class.array_class(self));
        }
        if let Some(class) = loader.recorded(name) {
            return Ok(class);
        }
        if loader.defers_to_boot(self, name) {
            match self.find_boot_class(name)? {
                Some(class) => return Ok(class),
                None if loader.is_boot() => return Err(missing()),
                None => {}
            }
        }
        self.scope(|t| {
            let object = loader.object(t).ok_or_else(missing)?;
            let java_name = t.string(&name.replace('/', "."))?;
            // A loader that has not registered as parallel capable counts on the VM to lock it.
            let guard = object.get::<Option<Obj>>("parallelLockMap").is_none().then_some(object);
            guard.map_or(Ok(()), |guard| t.lock(guard))?;
            let found: JResult<Option<ClassRef>> = t.uninterrupted(loader.is_built_in(), || {
                object.call("loadClass(Ljava/lang/String;)Ljava/lang/Class;", args![java_name])
            });
            guard.map_or(Ok(()), |guard| t.unlock(guard))?;
            let class = found?.filter(|class| *class.name == *name && !class.is_primitive()).ok_or_else(missing)?;
            if class.is_unloadable() && class.loader != loader {
                loader.keep(t, Some(class.mirror(t)))?;
            }
            loader.record(t, class)
        })
    }

    /// Loads a class or array class as resolution does: a missing one is a `NoClassDefFoundError`.
    pub fn load_class(&self, loader: LoaderRef, name: &str) -> JResult<ClassRef> {
        self.find_class(loader, name).or_else(|_| {
            let cause = self.catch_only("java/lang/ClassNotFoundException")?;
            let advice = self.vm.classes.advice.get().and_then(|advise| advise(name));
            let message = advice.map_or(name.to_owned(), |advice| format!("{name} {advice}"));
            let error = self.new_exception("java/lang/NoClassDefFoundError", Some(&message))?;
            error.set("cause", cause);
            Err(self.throw_object(error))
        })
    }

    /// The class that a field descriptor, or `V`, denotes.
    pub fn load_type(&self, loader: LoaderRef, descriptor: &str) -> JResult<ClassRef> {
        match Type::of(descriptor) {
            Some(Type::Ref) => self.load_class(loader, bytecode::class_name(descriptor)),
            Some(primitive) => Ok(self.vm.known().class_of(primitive)),
            None => Ok(self.vm.known().void),
        }
    }
}
