//! The owner of a VM's loaders and classes, and their unloading.
//!
//! Classes and loaders never move, and are freed only by `unload`, while the world is stopped.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use layout::Ref;
use rustc_hash::FxHashSet;

use super::space::ClassSpace;
use super::{Class, ClassRef, Known, Loader, LoaderRef, Method};
use crate::sync::Lock;

/// Classes that can be unloaded ask for a full collection when there are this many, or twice as
/// many as the last one left. Their memory is outside the heap, which would not notice it.
const UNLOADING_THRESHOLD: usize = 2000;

#[expect(clippy::vec_box, reason = "classes and loaders must not move")]
pub struct Classes {
    pub(crate) space: ClassSpace,
    pub(crate) known: OnceLock<Known>,
    /// What to add to the error for a missing class, given its internal name.
    pub advice: OnceLock<fn(&str) -> Option<&'static str>>,
    /// What agents put before the names of the natives that they wrap, in the order of their transformers.
    pub native_prefixes: Lock<Vec<String>>,
    boot: Box<Loader>,
    pub(crate) loaders: Lock<Vec<Box<Loader>>>,
    all: Lock<Vec<Box<Class>>>,
    /// Held while a class joins the hierarchy, and while assumptions about that are checked.
    pub(crate) hierarchy: Lock<()>,
    /// The size of a `java.lang.Class` without static fields.
    pub(crate) mirror_size: AtomicU32,
    pub(crate) hidden_count: AtomicUsize,
    serial: AtomicUsize,
    unloadable: AtomicUsize,
    survivors: AtomicUsize,
    unloaded: AtomicUsize,
}

// SAFETY: the raw pointers in a class lead to its own record, which changes only through atomics.
unsafe impl Send for Classes {}
// SAFETY: as above.
unsafe impl Sync for Classes {}

impl Classes {
    pub(crate) fn new() -> std::io::Result<Classes> {
        Ok(Classes {
            space: ClassSpace::new()?,
            known: OnceLock::new(),
            advice: OnceLock::new(),
            native_prefixes: Lock::default(),
            boot: Box::default(),
            loaders: Lock::default(),
            all: Lock::default(),
            hierarchy: Lock::default(),
            mirror_size: AtomicU32::new(0),
            hidden_count: AtomicUsize::new(0),
            serial: AtomicUsize::new(0),
            unloadable: AtomicUsize::new(0),
            survivors: AtomicUsize::new(0),
            unloaded: AtomicUsize::new(0),
        })
    }

    #[inline]
    pub fn known(&self) -> &Known {
        self.known.get().expect("the core classes are loaded before anything runs")
    }

    /// Visits the current body of every method that a class declares. `visit` must not reach a safepoint.
    pub fn for_each_method(&self, mut visit: impl FnMut(&Method)) {
        self.all().iter().flat_map(|class| &class.methods).for_each(|method| visit(&method.current()));
    }

    pub fn boot_loader(&self) -> LoaderRef {
        LoaderRef::new(&self.boot)
    }

    /// Every class. The pointers to those that can be unloaded hold until the next safepoint.
    pub fn all(&self) -> Vec<ClassRef> {
        self.all.lock().iter().map(|class| ClassRef::new(class)).collect()
    }

    /// The boot loader and the others, for a snapshot.
    pub(crate) fn loaders(&self) -> Vec<LoaderRef> {
        [&self.boot].into_iter().chain(&*self.loaders.lock()).map(|loader| LoaderRef::new(loader)).collect()
    }

    pub fn unloaded_count(&self) -> usize {
        self.unloaded.load(Ordering::Relaxed)
    }

    pub(crate) fn next_serial(&self) -> usize {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn adopt(&self, class: Box<Class>) {
        self.unloadable.fetch_add(usize::from(class.is_unloadable()), Ordering::Relaxed);
        self.all.lock().push(class);
    }

    pub(crate) fn wants_unloading(&self) -> bool {
        self.unloadable.load(Ordering::Relaxed) > UNLOADING_THRESHOLD.max(2 * self.survivors.load(Ordering::Relaxed))
    }

    /// Visits what keeps the permanent classes alive.
    pub(crate) fn visit_roots(&self, visit: &mut dyn FnMut(&mut Ref)) {
        visit(&mut self.boot.anchor.head());
        for class in self.all.lock().iter().filter(|class| !class.is_unloadable()) {
            visit(&mut class.mirror_address());
        }
    }

    /// The classes and loaders that a full collection did not reach.
    pub(crate) fn find_dead(&self, is_live: &dyn Fn(Ref) -> bool) -> (FxHashSet<ClassRef>, FxHashSet<LoaderRef>) {
        let classes = self.all().into_iter().filter(|class| class.is_unloadable() && !is_live(class.mirror_address()));
        let loaders = self.loaders.lock();
        let loaders = loaders.iter().filter(|loader| !is_live(loader.anchor.head()));
        (classes.collect(), loaders.map(|loader| LoaderRef::new(loader)).collect())
    }

    /// Frees what `find_dead` found. The world is stopped, and nothing refers to them any more.
    pub(crate) fn unload(&self, classes: &FxHashSet<ClassRef>, loaders: &FxHashSet<LoaderRef>) {
        let parents: FxHashSet<ClassRef> = classes.iter().flat_map(|class| class.parents()).collect();
        for parent in parents {
            parent.subtypes.lock().retain(|subtype| !classes.contains(subtype));
        }
        for class in classes {
            self.space.free(class.id(), class.record_size);
        }
        self.boot.constraints.forget(classes, loaders);
        self.all.lock().retain(|class| !classes.contains(&ClassRef::new(class)));
        self.loaders.lock().retain(|loader| !loaders.contains(&LoaderRef::new(loader)));
        let left = self.unloadable.fetch_sub(classes.len(), Ordering::Relaxed) - classes.len();
        self.unloaded.fetch_add(classes.len(), Ordering::Relaxed);
        self.survivors.store(left, Ordering::Relaxed);
    }
}

impl Class {
    /// The classes in whose `subtypes` this one is.
    pub(crate) fn parents(&self) -> impl Iterator<Item = ClassRef> {
        let is_listed = self.definition().is_some();
        self.interfaces.iter().copied().chain(self.superclass).filter(move |_| is_listed)
    }
}
