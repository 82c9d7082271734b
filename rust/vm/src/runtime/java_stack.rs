//! The Java side of a thread: its frames, its handles, the id by which it owns locks, and what it is in the midst of.
//!
//! Only interpreted frames are in this memory. Compiled ones are on the carrier's stack, between them (see `walk`).
//!
//! All of it is for the thread itself while it runs, or for whoever has stopped the world.

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::atomic::{Ordering, compiler_fence};

use bytecode::Name;
use memmap2::{MmapMut, MmapOptions};

use super::stop::{Budget, Stopping};
use super::{Abort, Frame, STACK_RESERVE, Vm};
use crate::metadata::LoaderRef;
use crate::object::Handles;

pub(crate) struct JavaStack {
    pub frame: Innermost,
    pub frame_limit: Cell<*mut Frame>,
    pub handles: Handles,
    pub id: u32,
    /// The compiled frames that will deoptimize on return, outermost first.
    pub redirected: RefCell<Vec<Redirected>>,
    /// Whether the limits of both stacks are lowered, in order to throw.
    pub is_in_reserve: Cell<bool>,
    /// How many exceptions are under construction.
    pub nested_throws: Cell<u32>,
    /// The reason for the abort in flight, if one is.
    pub abort_reason: Cell<Abort>,
    /// The classes whose supertypes are being loaded.
    pub defining: RefCell<Vec<(LoaderRef, Name)>>,
    /// How many class initialisers are in progress.
    pub initializing: Cell<u32>,
    /// How many calls of `Running::uninterrupted` apply.
    pub uninterrupted: Cell<u32>,
    pub stopping: Cell<Option<Stopping>>,
    pub budget: Budget,
    pub mount: Cell<Mount>,
    /// Whether the abort in flight only drops frames that have been frozen. It enters no handler, and ends at the mount.
    pub is_yielding: Cell<bool>,
    _memory: MmapMut,
}

/// The innermost frame. The sampler's signal handler follows the list from here at any instruction, so a frame's header
/// is written before the frame is listed, and is overwritten only afterwards. The fences take no instruction.
#[repr(transparent)]
pub(crate) struct Innermost(Cell<*mut Frame>);

impl Innermost {
    #[inline(always)]
    pub fn get(&self) -> *mut Frame {
        self.0.get()
    }

    #[inline(always)]
    pub fn set(&self, frame: *mut Frame) {
        compiler_fence(Ordering::SeqCst);
        self.0.set(frame);
        compiler_fence(Ordering::SeqCst);
    }
}

/// The innermost continuation that is running on this stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mount {
    /// The frame of the native that runs it, whose first argument it is. Null if there is none.
    pub entry: *const Frame,
    /// Whether it is a virtual thread's.
    pub is_virtual: bool,
    /// How many reasons there are that it must not yield now.
    pub pins: u32,
}

/// A compiled frame whose callee returns to `arch::redirect_entry()`.
#[derive(Clone, Copy)]
pub(crate) struct Redirected {
    pub frame_pointer: usize,
    /// Where the callee would have returned to.
    pub return_address: usize,
}

impl JavaStack {
    /// The memory for `size` bytes of frames.
    pub(super) fn reserve(size: usize) -> io::Result<MmapMut> {
        MmapOptions::new().len(size + STACK_RESERVE).no_reserve_swap().map_anon()
    }

    /// `memory` is from [`JavaStack::reserve`].
    pub(super) fn new(vm: &Vm, id: u32, mut memory: MmapMut) -> JavaStack {
        let size = memory.len() - STACK_RESERVE;
        let base = memory.as_mut_ptr().cast::<Frame>();
        // SAFETY: the memory is fresh, and larger than a frame.
        unsafe { base.write(Frame::boundary(std::ptr::null_mut(), 0, base.add(1))) };
        JavaStack {
            frame: Innermost(Cell::new(base)),
            frame_limit: Cell::new(base.wrapping_byte_add(size)),
            handles: Handles::new(vm.bases(), vm.classes.clone(), vm.globals.clone()),
            id,
            redirected: RefCell::default(),
            is_in_reserve: Cell::new(false),
            nested_throws: Cell::new(0),
            abort_reason: Cell::new(Abort::Closed),
            defining: RefCell::default(),
            initializing: Cell::new(0),
            uninterrupted: Cell::new(0),
            stopping: Cell::new(None),
            budget: Budget::default(),
            mount: Cell::default(),
            is_yielding: Cell::new(false),
            _memory: memory,
        }
    }
}
