//! The references that C code holds, which JNI calls `jobject`.
//!
//! A [`CRef`] is a word whose low two bits tell its kind:
//!
//! | Kind | The rest of the word | Lasts until |
//! |---|---|---|
//! | Argument | The address of a register in a native's frame, or of a class's mirror in its record | The native returns |
//! | Local | An index into the thread's [`Locals`] | The native returns, or C deletes it |
//! | Global, weak | The address of a slot in the VM's [`Slots`] | C deletes it |
//!
//! So passing an argument to C allocates nothing. Only running threads touch these tables.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use layout::Ref;

use crate::sync::Lock;

const KIND_BITS: usize = 2;
const KIND_MASK: usize = (1 << KIND_BITS) - 1;
const SLOTS_PER_CHUNK: usize = 256;
/// What a slot holds while nobody has it. Null cannot say that, since it is what a dead weak reference holds.
const VACANT: Ref = Ref(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct CRef(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CRefKind {
    Argument,
    Weak,
    Global,
    Local,
}

impl CRef {
    pub const NULL: CRef = CRef(0);

    /// Null counts as an argument.
    #[inline]
    pub fn kind(self) -> CRefKind {
        [CRefKind::Argument, CRefKind::Weak, CRefKind::Global, CRefKind::Local][self.0 & KIND_MASK]
    }

    #[inline]
    fn slot(self) -> *mut Ref {
        (self.0 & !KIND_MASK) as *mut Ref
    }

    /// The object, until the next safepoint. It is `None` if the reference has been deleted, as far as that shows.
    ///
    /// # Safety
    /// The caller is the running thread of `locals`. Its VM gave out this reference, and if that is an argument, the
    /// native has not returned.
    #[inline]
    pub(crate) unsafe fn resolve(self, locals: &Locals) -> Option<Ref> {
        match self.kind() {
            _ if self == CRef::NULL => Some(Ref::NULL),
            CRefKind::Local => locals.get(self),
            // SAFETY: the caller's promise, and slots last as long as the VM.
            _ => Some(unsafe { *self.slot() }).filter(|&object| object != VACANT),
        }
    }
}

/// One thread's local references. They form a stack of *frames*: one for each native in progress, and those that C pushes.
#[derive(Default)]
#[repr(C)]
pub struct Locals {
    /// How many slots are in use.
    top: Cell<usize>,
    /// Where the innermost frame starts.
    base: Cell<usize>,
    table: RefCell<Table>,
}

#[derive(Default)]
struct Table {
    /// A deleted reference leaves null.
    slots: Vec<Ref>,
    /// The deleted slots below the top, those of the innermost frame last.
    holes: Vec<usize>,
    /// The frames that C has pushed.
    pushed: Vec<Mark>,
}

/// The state of a thread's locals before a frame began.
#[derive(Clone, Copy)]
pub struct Mark {
    pub(crate) top: usize,
    pub(crate) base: usize,
}

impl Locals {
    pub(crate) const TOP_OFFSET: usize = offset_of!(Locals, top);
    pub(crate) const BASE_OFFSET: usize = offset_of!(Locals, base);

    #[inline]
    pub(crate) fn add(&self, object: Ref) -> CRef {
        if object.is_null() {
            return CRef::NULL;
        }
        let table = &mut *self.table.borrow_mut();
        let index = table.holes.pop_if(|hole| *hole >= self.base.get()).unwrap_or_else(|| self.grow(table));
        table.slots[index] = object;
        CRef(index << KIND_BITS | CRefKind::Local as usize)
    }

    /// Gives the index of a new slot, which holds garbage.
    #[inline]
    fn grow(&self, table: &mut Table) -> usize {
        let index = self.top.replace(self.top.get() + 1);
        if index == table.slots.len() {
            table.slots.push(Ref::NULL);
        }
        index
    }

    #[inline]
    fn get(&self, local: CRef) -> Option<Ref> {
        let object = *self.table.borrow().slots[..self.top.get()].get(local.0 >> KIND_BITS)?;
        (!object.is_null()).then_some(object)
    }

    /// Does nothing unless `local` is a live local reference.
    #[inline]
    pub fn delete(&self, local: CRef) {
        if local.kind() != CRefKind::Local || self.get(local).is_none() {
            return;
        }
        let index = local.0 >> KIND_BITS;
        let table = &mut *self.table.borrow_mut();
        table.slots[index] = Ref::NULL;
        if index >= self.base.get() {
            table.holes.push(index);
        }
    }

    /// Begins a native's frame. A compiled stub does the same in its own code.
    #[inline]
    pub(crate) fn begin(&self) -> Mark {
        Mark { top: self.top.get(), base: self.base.replace(self.top.get()) }
    }

    /// Ends a frame, and those that C has left open inside it.
    #[inline]
    pub(crate) fn end(&self, mark: Mark) {
        self.base.set(mark.base);
        if self.top.replace(mark.top) != mark.top {
            let table = &mut *self.table.borrow_mut();
            while table.holes.pop_if(|hole| *hole >= mark.top).is_some() {}
            while table.pushed.pop_if(|pushed| pushed.top >= mark.top).is_some() {}
        }
    }

    /// `PushLocalFrame`. The frame starts with an empty slot, so that a native which leaves it open has moved the top.
    pub fn push_frame(&self) {
        let mark = self.begin();
        let table = &mut *self.table.borrow_mut();
        table.pushed.push(mark);
        let index = self.grow(table);
        table.slots[index] = Ref::NULL;
    }

    /// `PopLocalFrame`. Returns false if the innermost frame is none that C has pushed.
    pub fn pop_frame(&self) -> bool {
        let innermost = self.table.borrow().pushed.last().copied().filter(|mark| mark.top == self.base.get());
        innermost.inspect(|&mark| self.end(mark)).is_some()
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        self.table.borrow_mut().slots[..self.top.get()].iter_mut().for_each(visit);
    }
}

/// A VM's global references of one kind. A slot never moves, so it is read without the lock.
pub(crate) struct Slots {
    kind: CRefKind,
    pool: Lock<Pool>,
}

#[derive(Default)]
struct Pool {
    chunks: Vec<Box<[Cell<Ref>]>>,
    vacant: Vec<CRef>,
}

impl Slots {
    pub fn new(kind: CRefKind) -> Slots {
        Slots { kind, pool: Lock::default() }
    }

    pub fn add(&self, object: Ref) -> CRef {
        let Pool { chunks, vacant } = &mut *self.pool.lock();
        if vacant.is_empty() {
            let chunk = chunks.push_mut(vec![Cell::new(VACANT); SLOTS_PER_CHUNK].into());
            vacant.extend(chunk.iter().rev().map(|slot| CRef(slot.as_ptr() as usize | self.kind as usize)));
        }
        let global = vacant.pop().expect("a new chunk has room");
        // SAFETY: it is one of this pool's slots.
        unsafe { *global.slot() = object };
        global
    }

    /// Does nothing if the reference has been deleted already.
    ///
    /// # Safety
    /// `global` came from [`Slots::add`] on this pool.
    pub unsafe fn delete(&self, global: CRef) {
        let mut pool = self.pool.lock();
        // SAFETY: the caller's promise.
        if unsafe { global.slot().replace(VACANT) } != VACANT {
            pool.vacant.push(global);
        }
    }

    /// Whether `global`, which may be any word, names a slot of this pool.
    pub fn contains(&self, global: CRef) -> bool {
        let slot = global.slot().cast_const().cast();
        global.slot().is_aligned() && self.pool.lock().chunks.iter().any(|chunk| chunk.as_ptr_range().contains(&slot))
    }

    /// Visits each object, and clears the slots of those for which `visit` says false.
    pub fn visit(&self, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        for slot in self.pool.lock().chunks.iter().flatten() {
            let mut object = slot.get();
            if object != VACANT && !object.is_null() {
                slot.set(if visit(&mut object) { object } else { Ref::NULL });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_that_deletes_its_locals_uses_no_more_slots() {
        let locals = Locals::default();
        let mut previous = locals.add(Ref(8));
        for address in 2..100 {
            let next = locals.add(Ref(8 * address));
            locals.delete(std::mem::replace(&mut previous, next));
        }
        assert_eq!((locals.top.get(), locals.get(previous)), (2, Some(Ref(8 * 99))));
    }

    #[test]
    fn a_native_ends_the_frames_that_it_left_open_and_no_others() {
        let locals = Locals::default();
        locals.push_frame();
        let outer = locals.add(Ref(8));
        let mark = locals.begin();
        assert!(!locals.pop_frame());
        locals.push_frame();
        let inner = locals.add(Ref(16));
        locals.end(mark);
        assert_eq!((locals.get(outer), locals.get(inner)), (Some(Ref(8)), None));
        assert!(locals.pop_frame() && !locals.pop_frame());
    }
}
