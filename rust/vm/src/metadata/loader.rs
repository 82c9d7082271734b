//! What the VM keeps for each class loader.
//!
//! A loader's table holds the classes that it defined and those that it was asked for. Its anchor
//! keeps all of them alive for as long as the `ClassLoader` is.

use std::sync::{Arc, OnceLock};

use bytecode::{Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::Constraints;
use super::{Anchor, ClassRef, Classes, LinkError, Meta, Root, package_of};
use crate::sync::Lock;

pub type LoaderRef = Meta<Loader>;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    #[default]
    Boot,
    Platform,
    Application,
    User,
}

#[derive(Default)]
pub struct Loader {
    pub(crate) rank: Rank,
    /// The `ClassLoader`; unset for the boot loader.
    pub(crate) object: OnceLock<Root>,
    pub(crate) anchor: Anchor,
    classes: Lock<FxHashMap<Name, ClassRef>>,
    /// The `Module` of each package that is in a named one.
    pub(crate) modules: Lock<FxHashMap<Name, Root>>,
    /// Those of its packages that are exported to every module.
    pub(crate) exported: Lock<FxHashSet<Name>>,
    /// What its modules have been found to have access to.
    pub(crate) grants: Lock<FxHashSet<Grant>>,
    /// The same for all loaders of a VM.
    pub(super) constraints: Arc<Constraints>,
    /// For the boot loader, which has no object to hold it.
    pub(crate) unnamed_module: OnceLock<Root>,
}

/// A module's right to a package of another, as two addresses that stand for them in its loader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Grant {
    /// The root of the `Module`, or 0 for the unnamed one.
    pub module: usize,
    /// The name that the package's loader keeps. For a package of an unnamed module, that loader itself.
    pub package: usize,
}

impl Loader {
    /// A new loader of the same VM as `boot`.
    pub(crate) fn beside(boot: &Loader, rank: Rank) -> Loader {
        Loader { rank, constraints: boot.constraints.clone(), ..Loader::default() }
    }

    pub fn is_boot(&self) -> bool {
        self.rank == Rank::Boot
    }

    /// Whether it is the boot, platform or application loader, which live as long as the VM.
    pub fn is_built_in(&self) -> bool {
        self.rank != Rank::User
    }

    /// The class that this loader has defined or been asked for.
    pub fn recorded(&self, name: &str) -> Option<ClassRef> {
        self.classes.lock().get(name).copied()
    }

    /// Records `class` under its name, and returns the one that is there now.
    pub(crate) fn record(&self, class: ClassRef) -> Result<ClassRef, LinkError> {
        let record = || *self.classes.lock().entry(class.name.clone()).or_insert(class);
        self.constraints.admit(LoaderRef::new(self), class, record)
    }

    /// This loader's own copy of the name of a package that is in a named module, and that module.
    pub(super) fn named_package(&self, package: &str) -> Option<(Name, Root)> {
        self.modules.lock().get_key_value(package).map(|(name, &module)| (name.clone(), module))
    }

    /// Notes that a package, named with slashes, is exported to every module.
    pub fn export_to_all(&self, package: &str) {
        self.exported.lock().insert(package.into());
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

    /// Whether asking this loader for `name` is certain to end at the boot loader.
    pub(crate) fn defers_to_boot(&self, classes: &Classes, name: &str) -> bool {
        self.is_boot() || (self.is_built_in() && classes.boot_loader().modules.lock().contains_key(package_of(name)))
    }

    /// The class or array class that `name` means here, if no loading is needed to tell.
    pub fn peek(&self, classes: &Classes, name: &str) -> Option<ClassRef> {
        if let Some(element) = name.strip_prefix('[') {
            let element = match Type::of(element)? {
                Type::Ref => self.peek(classes, bytecode::class_name(element))?,
                primitive => classes.known().class_of(primitive),
            };
            return element.array.get().copied();
        }
        self.recorded(name)
            .or_else(|| self.defers_to_boot(classes, name).then(|| classes.boot_loader().recorded(name))?)
    }
}
