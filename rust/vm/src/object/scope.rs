//! Handle scopes: where the references that Rust code holds are kept, so that the collector can find and move them.
//!
//! A scope lives on the native stack, and the open scopes of a thread form a list. Each has slots of its own. A handle
//! borrows the scope that has its slot, so it cannot outlive that slot:
//!
//! ```compile_fail
//! fn escape(t: &tierup_vm::Running) {
//!     let string = t.scope(|inner| tierup_vm::string::new(inner, "text"));
//! }
//! ```
//!
//! An outer scope can still be used inside an inner one, and what it makes then stays until the outer one ends. So a
//! long loop that reads through an outer handle first takes it into its own scope, by [`Scope::local`].

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use layout::{ClassId, ClassInfo, Ref};

use super::{Bases, Globals, IntoJava, Obj};
use crate::metadata::{ClassRef, Classes, Known, LoaderRef, Root};

/// Enough for nearly every native.
const OWN_SLOTS: usize = 16;
const SPILL_CHUNK: usize = 128;

/// A thread's open scopes, and what handles need of its VM.
pub(crate) struct Handles {
    innermost: Cell<*const Scope>,
    bases: Bases,
    classes: Arc<Classes>,
    globals: Arc<Globals>,
}

pub struct Scope {
    handles: NonNull<Handles>,
    outer: *const Scope,
    used: Cell<usize>,
    spill: OnceCell<Box<Spill>>,
    slots: [Cell<MaybeUninit<Ref>>; OWN_SLOTS],
}

/// The slots past a scope's own, in chunks that never move.
#[derive(Default)]
struct Spill(RefCell<Vec<Box<[Cell<Ref>]>>>);

impl Handles {
    pub fn new(bases: Bases, classes: Arc<Classes>, globals: Arc<Globals>) -> Handles {
        Handles { innermost: Cell::new(std::ptr::null()), bases, classes, globals }
    }

    /// Visits every handle.
    ///
    /// # Safety
    /// The thread is the caller, or the world is stopped.
    pub unsafe fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        let mut next = self.innermost.get();
        // SAFETY: a scope leaves the list before it goes away.
        while let Some(scope) = unsafe { next.as_ref() } {
            // SAFETY: each slot below `used` has been written, and handles keep only raw pointers to it.
            (0..scope.used.get()).for_each(|index| visit(unsafe { &mut *scope.slot(index) }));
            next = scope.outer;
        }
    }
}

impl Scope {
    /// # Safety
    /// The caller is the running thread of `handles`, which outlive the scope. It calls [`Scope::open`] next.
    #[inline]
    pub(crate) unsafe fn new(handles: &Handles) -> Scope {
        Scope {
            handles: NonNull::from(handles),
            outer: handles.innermost.get(),
            used: Cell::new(0),
            spill: OnceCell::new(),
            slots: [const { Cell::new(MaybeUninit::uninit()) }; OWN_SLOTS],
        }
    }

    /// Makes this the thread's innermost scope, until it is dropped.
    ///
    /// # Safety
    /// It does not move afterwards, and is dropped before its outer scope, while the thread still runs.
    #[inline]
    pub(crate) unsafe fn open(&self) {
        self.handles().innermost.set(self);
    }

    #[inline]
    fn handles(&self) -> &Handles {
        // SAFETY: they outlive the scope.
        unsafe { self.handles.as_ref() }
    }

    #[inline]
    fn slot(&self, index: usize) -> *mut Ref {
        self.slots.get(index).map_or_else(|| self.spilled_slot(index - OWN_SLOTS), |slot| slot.as_ptr().cast())
    }

    #[cold]
    fn spilled_slot(&self, index: usize) -> *mut Ref {
        let mut chunks = self.spill.get_or_init(Box::default).0.borrow_mut();
        if chunks.len() <= index / SPILL_CHUNK {
            chunks.push(vec![Cell::default(); SPILL_CHUNK].into());
        }
        chunks[index / SPILL_CHUNK][index % SPILL_CHUNK].as_ptr()
    }

    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub unsafe fn handle(&self, object: Ref) -> Obj<'_> {
        let index = self.used.get();
        let slot = self.slot(index);
        // SAFETY: the slot is this scope's, and is free.
        unsafe { slot.write(object) };
        self.used.set(index + 1);
        Obj { scope: self, slot }
    }

    /// # Safety
    /// `object` is a current reference, or null.
    #[inline]
    pub unsafe fn nullable(&self, object: Ref) -> Option<Obj<'_>> {
        // SAFETY: passed on.
        (!object.is_null()).then(|| unsafe { self.handle(object) })
    }

    /// A handle in this scope, for the object of one in another.
    #[inline]
    pub fn local(&self, object: Obj) -> Obj<'_> {
        assert!(object.scope.handles == self.handles, "an object of another VM");
        // SAFETY: a handle is current.
        unsafe { self.handle(object.raw()) }
    }

    /// The `java.lang.Class`. The handle keeps the class loaded.
    #[inline]
    pub fn mirror(&self, class: ClassRef) -> Obj<'_> {
        // SAFETY: a loaded class's mirror is alive and never moves.
        unsafe { self.handle(class.mirror_address()) }
    }

    /// The `ClassLoader`, which the boot loader lacks.
    pub fn loader_object(&self, loader: LoaderRef) -> Option<Obj<'_>> {
        self.root(*loader.object.get()?)
    }

    #[inline]
    pub fn root(&self, root: Root) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps the element current.
        unsafe { self.nullable(root.raw()) }
    }

    pub(crate) fn set_root(&self, root: Root, value: Option<Obj>) {
        // SAFETY: the root is an element of an `Object[]`.
        unsafe { self.bases().store(root.address() as *mut u8, bytecode::Type::Ref, value.into_bits()) }
    }

    #[inline]
    pub fn known(&self) -> &Known {
        self.handles().classes.known()
    }

    #[inline]
    pub fn bases(&self) -> &Bases {
        &self.handles().bases
    }

    pub(super) fn globals(&self) -> &Arc<Globals> {
        &self.handles().globals
    }

    /// # Safety
    /// `id` names a loaded class of this VM.
    #[inline]
    pub unsafe fn class_info(&self, id: ClassId) -> &ClassInfo {
        // SAFETY: passed on.
        unsafe { self.bases().class_info(id) }
    }

    /// # Safety
    /// `id` names a loaded class of this VM.
    #[inline]
    pub unsafe fn class_by_id(&self, id: ClassId) -> ClassRef {
        // SAFETY: passed on.
        unsafe { self.bases().class_by_id(id) }
    }

    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub unsafe fn class_of(&self, object: Ref) -> ClassRef {
        // SAFETY: an object keeps its class loaded.
        unsafe { self.class_by_id(object.class_id()) }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        self.handles().innermost.set(self.outer);
    }
}
