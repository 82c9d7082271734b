//! References that outlive a handle scope.
//!
//! A [`Global`] belongs to Rust code, and keeps its object until it is dropped. A [`WeakGlobal`] does not keep it. What
//! belongs to a class or a loader is a `Root` instead.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use layout::Ref;
use rustc_hash::FxHashSet;

use super::{Obj, Scope};
use crate::sync::{Guards, Lock};

#[derive(Default)]
pub struct Globals {
    table: Lock<Table>,
    /// Whether the table has deaths to report, for a look without the lock.
    has_deaths: AtomicBool,
}

#[derive(Default)]
struct Table {
    objects: Vec<Ref>,
    free: Vec<usize>,
    /// The objects of the weak globals, null once they are dead.
    weak: Vec<Ref>,
    free_weak: Vec<usize>,
    /// Objects, held weakly, with the tokens that report their deaths.
    watched: Vec<(Ref, u64)>,
    /// The tokens of the watched objects that have died.
    deaths: Vec<u64>,
}

impl Globals {
    pub(crate) fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.table.lock()));
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        self.table.lock().objects.iter_mut().for_each(visit);
    }

    /// Changes the object of a global, while the world is stopped.
    pub(crate) fn replace(&self, global: &Global, object: Ref) -> Ref {
        assert!(self.holds(global), "an object of another VM");
        std::mem::replace(&mut self.table.lock().objects[global.index], object)
    }

    pub(crate) fn watched(&self) -> Vec<(Ref, u64)> {
        self.table.lock().watched.clone()
    }

    /// Reports the deaths of these tokens' objects, although they are still there.
    pub(crate) fn declare_dead(&self, tokens: FxHashSet<u64>) {
        let mut table = self.table.lock();
        table.watched.retain(|(_, token)| !tokens.contains(token));
        table.deaths.extend(tokens);
    }

    pub(crate) fn visit_watched(&self, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let Table { weak, watched, deaths, .. } = &mut *self.table.lock();
        for object in weak.iter_mut().filter(|object| !object.is_null()) {
            if !visit(object) {
                *object = Ref::NULL;
            }
        }
        deaths.extend(watched.extract_if(.., |(object, _)| !visit(object)).map(|(_, token)| token));
        self.has_deaths.store(!deaths.is_empty(), Ordering::Relaxed);
    }

    /// Has [`Self::take_deaths`] give `token` once the object has been collected.
    pub fn watch(&self, object: Obj, token: u64) {
        self.table.lock().watched.push((object.raw(), token));
    }

    #[inline]
    pub fn has_deaths(&self) -> bool {
        self.has_deaths.load(Ordering::Relaxed)
    }

    pub fn take_deaths(&self) -> Vec<u64> {
        let mut table = self.table.lock();
        self.has_deaths.store(false, Ordering::Relaxed);
        std::mem::take(&mut table.deaths)
    }

    /// Whether `global` is of this VM.
    pub fn holds(&self, global: &Global) -> bool {
        std::ptr::eq(&*global.globals, self)
    }
}

/// A reference that any thread may hold and drop, even after the VM is gone.
pub struct Global {
    globals: Arc<Globals>,
    index: usize,
}

impl Global {
    pub fn new(object: Obj) -> Global {
        let globals = object.scope.globals().clone();
        let mut guard = globals.table.lock();
        let index = guard.free.pop().unwrap_or_else(|| {
            guard.objects.push(Ref::NULL);
            guard.objects.len() - 1
        });
        guard.objects[index] = object.raw();
        drop(guard);
        Global { globals, index }
    }

    pub fn get<'t>(&self, t: &'t Scope) -> Obj<'t> {
        assert!(t.globals().holds(self), "an object of another VM");
        // SAFETY: the collector keeps the table current.
        unsafe { t.handle(self.globals.table.lock().objects[self.index]) }
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        let mut table = self.globals.table.lock();
        table.objects[self.index] = Ref::NULL;
        table.free.push(self.index);
    }
}

/// Like a [`Global`], but the object can be collected. Unlike a `WeakReference`, it starts no thread when that happens.
pub struct WeakGlobal {
    globals: Arc<Globals>,
    index: usize,
}

impl WeakGlobal {
    pub fn new(object: Obj) -> WeakGlobal {
        let globals = object.scope.globals().clone();
        let mut guard = globals.table.lock();
        let index = guard.free_weak.pop().unwrap_or_else(|| {
            guard.weak.push(Ref::NULL);
            guard.weak.len() - 1
        });
        guard.weak[index] = object.raw();
        drop(guard);
        WeakGlobal { globals, index }
    }

    pub fn get<'t>(&self, t: &'t Scope) -> Option<Obj<'t>> {
        assert!(Arc::ptr_eq(&self.globals, t.globals()), "an object of another VM");
        // SAFETY: the collector keeps the table current.
        unsafe { t.nullable(self.globals.table.lock().weak[self.index]) }
    }
}

impl Drop for WeakGlobal {
    fn drop(&mut self) {
        let mut table = self.globals.table.lock();
        table.weak[self.index] = Ref::NULL;
        table.free_weak.push(self.index);
    }
}
