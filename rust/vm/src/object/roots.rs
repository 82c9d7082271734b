//! References that outlive a handle scope.
//!
//! A [`Root`] belongs to a class or a loader and dies with it. A [`Global`] belongs to Rust code,
//! and keeps its object until it is dropped. A [`WeakGlobal`] does not keep it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytecode::Type;
use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use rustc_hash::FxHashSet;

use super::{IntoJava, Obj, store};
use crate::fork::Guards;
use crate::{JResult, Lock, Thread};

/// An element of a pinned array, so its address is fixed. It is valid while its owner is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Root(usize);

impl Root {
    pub fn address(self) -> usize {
        self.0
    }

    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: the owner keeps the array alive.
        unsafe { (self.0 as *const Ref).read_volatile() }
    }

    pub fn get(self, t: &Thread) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps the element current.
        unsafe { t.nullable(self.raw()) }
    }

    pub fn set(self, t: &Thread, value: Option<Obj>) {
        // SAFETY: the root is an element of an `Object[]`.
        unsafe { store(t, self.0 as *mut u8, Type::Ref, value.into_bits()) }
    }
}

/// Hands out roots from a chain of pinned arrays. The newest hangs on the owner's `<anchor>` field,
/// and each holds the one before in its first element.
#[derive(Default)]
pub(crate) struct Anchor(Lock<Chunk>);

#[derive(Clone, Copy, Default)]
struct Chunk {
    array: Ref,
    used: usize,
    length: usize,
}

impl Anchor {
    /// The newest array, which is alive exactly as long as the owner.
    pub fn head(&self) -> Ref {
        self.0.lock().array
    }

    pub fn keep(&self, t: &Thread, owner: Option<Obj>, value: Option<Obj>) -> JResult<Root> {
        let mut chunk = self.0.lock();
        if chunk.used < chunk.length {
            return Ok(chunk.push(t, value));
        }
        let previous = chunk.length;
        drop(chunk);
        Ok(self.extend(owner, Anchor::chunk(t, previous)?, value))
    }

    /// The array to follow one of length `previous`.
    pub fn chunk(t: &Thread, previous: usize) -> JResult<Obj<'_>> {
        t.new_pinned_array(t.vm.known().object_array, (2 * previous + 2).clamp(6, 510) as i32)
    }

    /// Adds an array to the chain, and keeps `value` in it.
    pub fn extend(&self, owner: Option<Obj>, array: Obj, value: Option<Obj>) -> Root {
        let t = array.thread();
        let mut chunk = self.0.lock();
        // SAFETY: the owner keeps the previous array alive, and it never moves.
        let previous = unsafe { t.nullable(chunk.array) };
        *chunk = Chunk { array: array.raw(), used: 0, length: array.length() };
        chunk.push(t, previous);
        owner.inspect(|owner| owner.set("<anchor>", array));
        chunk.push(t, value)
    }
}

impl Chunk {
    fn push(&mut self, t: &Thread, value: Option<Obj>) -> Root {
        let root = Root(self.array.0 + ELEMENTS_OFFSET + self.used * size_of::<Ref>());
        self.used += 1;
        root.set(t, value);
        root
    }
}

#[derive(Default)]
pub(crate) struct Globals(Lock<Table>, AtomicBool);

#[derive(Default)]
struct Table {
    objects: Vec<Ref>,
    free: Vec<usize>,
    /// The objects of the weak globals, null once they are dead.
    weak: Vec<Ref>,
    free_weak: Vec<usize>,
    /// Objects, held weakly, with the tokens that report their deaths.
    watched: Vec<(Ref, u64)>,
    /// The flag beside the table says whether there are any.
    deaths: Vec<u64>,
}

impl Globals {
    pub fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.0.lock()));
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        self.0.lock().objects.iter_mut().for_each(visit);
    }

    /// Changes the object of a global, while the world is stopped.
    pub fn replace(&self, global: &Global, object: Ref) -> Ref {
        assert!(std::ptr::eq(&*global.table, self), "an object of another VM");
        std::mem::replace(&mut self.0.lock().objects[global.index], object)
    }

    pub fn watched(&self) -> Vec<(Ref, u64)> {
        self.0.lock().watched.clone()
    }

    /// Reports the deaths of these tokens' objects, although they are still there.
    pub fn declare_dead(&self, tokens: FxHashSet<u64>) {
        let mut table = self.0.lock();
        table.watched.retain(|(_, token)| !tokens.contains(token));
        table.deaths.extend(tokens);
    }

    pub fn visit_watched(&self, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let Table { weak, watched, deaths, .. } = &mut *self.0.lock();
        for object in weak.iter_mut().filter(|object| !object.is_null()) {
            if !visit(object) {
                *object = Ref::NULL;
            }
        }
        deaths.extend(watched.extract_if(.., |(object, _)| !visit(object)).map(|(_, token)| token));
        self.1.store(!deaths.is_empty(), Ordering::Relaxed);
    }
}

impl crate::Vm {
    /// Has [`Self::take_deaths`] give `token` once the object has been collected.
    pub fn watch(&self, object: Obj, token: u64) {
        self.globals.0.lock().watched.push((object.raw(), token));
    }

    #[inline]
    pub fn has_deaths(&self) -> bool {
        self.globals.1.load(Ordering::Relaxed)
    }

    pub fn take_deaths(&self) -> Vec<u64> {
        let mut table = self.globals.0.lock();
        self.globals.1.store(false, Ordering::Relaxed);
        std::mem::take(&mut table.deaths)
    }
}

/// A reference that any thread may hold and drop, even after the VM is gone.
pub struct Global {
    table: Arc<Globals>,
    index: usize,
}

impl Global {
    pub fn new(object: Obj) -> Global {
        let table = object.thread().vm.globals.clone();
        let mut guard = table.0.lock();
        let index = guard.free.pop().unwrap_or_else(|| {
            guard.objects.push(Ref::NULL);
            guard.objects.len() - 1
        });
        guard.objects[index] = object.raw();
        drop(guard);
        Global { table, index }
    }

    pub fn belongs_to(&self, vm: &crate::Vm) -> bool {
        Arc::ptr_eq(&self.table, &vm.globals)
    }

    pub fn get<'t>(&self, t: &'t Thread) -> Obj<'t> {
        assert!(self.belongs_to(&t.vm), "an object of another VM");
        // SAFETY: the collector keeps the table current.
        unsafe { t.handle(self.table.0.lock().objects[self.index]) }
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        let mut table = self.table.0.lock();
        table.objects[self.index] = Ref::NULL;
        table.free.push(self.index);
    }
}

/// Like a [`Global`], but the object can be collected. Unlike a `WeakReference`, it starts no thread when that happens.
pub struct WeakGlobal {
    table: Arc<Globals>,
    index: usize,
}

impl WeakGlobal {
    pub fn new(object: Obj) -> WeakGlobal {
        let table = object.thread().vm.globals.clone();
        let mut guard = table.0.lock();
        let index = guard.free_weak.pop().unwrap_or_else(|| {
            guard.weak.push(Ref::NULL);
            guard.weak.len() - 1
        });
        guard.weak[index] = object.raw();
        drop(guard);
        WeakGlobal { table, index }
    }

    pub fn get<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        assert!(Arc::ptr_eq(&self.table, &t.vm.globals), "an object of another VM");
        // SAFETY: the collector keeps the table current.
        unsafe { t.nullable(self.table.0.lock().weak[self.index]) }
    }
}

impl Drop for WeakGlobal {
    fn drop(&mut self) {
        let mut table = self.table.0.lock();
        table.weak[self.index] = Ref::NULL;
        table.free_weak.push(self.index);
    }
}
