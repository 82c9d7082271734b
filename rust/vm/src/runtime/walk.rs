//! The one stack walker, for roots, stack traces, caller checks, unwinding and deoptimization.
//!
//! # Frames and boundaries
//! Interpreter frames are on the Java stack, and form a list through `Frame::caller`. Compiled frames are on the native
//! stack, and are in no list, so a call between them costs no bookkeeping. Instead, whenever compiled code calls out,
//! the runtime adds a *boundary* to the list: a frame with no method, which holds the stub's frame pointer. Here the
//! interpreted `a` has called the compiled `b` and `c`, and `c` has called the interpreted `d`:
//!
//! ```text
//! the list                        the native stack
//!   d
//!   | caller
//!   boundary ---------------->    the stub
//!   |                             c
//!   | caller                      b
//!   |                             Rust, whose return address is in no compiled code
//!   a
//! ```
//!
//! The walker follows the list. At a boundary it follows frame pointers for as long as the return addresses are in
//! compiled code, and then goes on with the list. So it finds `d`, `c`, `b`, `a`. Each return address names a *site*,
//! which tells the methods inlined there and the slots that hold references.
//!
//! # Redirected returns
//! Code that has become invalid may be waiting for a call to return. It tests no flag afterwards. Instead its callee's
//! return address is overwritten with `arch::redirect_entry()`, a stub that deoptimizes the frame. The true address
//! moves to `JavaStack::redirected`, where the walker and that stub look it up.
//!
//! # Who may walk
//! Every function here that takes a [`Thread`] requires that the caller is that thread and is running, or that the
//! world is stopped. What it gives holds only until that thread runs on.

use std::cell::Cell;
use std::ops::ControlFlow;

use bytecode::{Kind, Op, Pc, Reg};
use layout::Ref;
use layout::site::{Location, Position, SiteTable, SiteView, Slot, Summary};

use super::java_stack::Redirected;
use super::parked_sites::ParkedSites;
use super::{Frame, Thread, World};
use crate::arch;
use crate::metadata::{ClassRef, Method, MethodRef};
use crate::object::Obj;

/// A method in progress, be it interpreted, compiled or inlined.
#[derive(Clone, Copy)]
pub struct Activation {
    pub method: MethodRef,
    /// `None` in a native, and before the first operation.
    pub pc: Option<Pc>,
}

/// What the runtime needs to know about a compiled method.
#[derive(Clone, Copy)]
pub(crate) struct CodeView<'a> {
    /// The address of its first instruction.
    pub start: usize,
    /// The offsets of the sites count from this far past `start`.
    pub padding: usize,
    pub sites: SiteTable<'a>,
    pub summary: &'a Summary,
    pub roots: &'a [Cell<Ref>],
    pub parked_sites: &'a ParkedSites,
    pub is_osr: bool,
}

pub(crate) struct CompiledFrame<'t> {
    pub code: CodeView<'t>,
    pub frame_pointer: usize,
    pub return_address: usize,
    return_slot: *mut usize,
    pub is_redirected: bool,
}

/// A frame as it is on a stack. A compiled one may stand for several activations.
///
/// `is_calling` says that the callee of its present operation is running, with no Rust function of the VM in between.
pub(crate) enum Physical<'t> {
    Interpreted { frame: &'t Frame, is_calling: bool },
    Compiled { frame: CompiledFrame<'t>, is_calling: bool },
}

impl<'t> CompiledFrame<'t> {
    /// The compiled frame that called the frame at `callee`, if its caller is one.
    ///
    /// # Safety
    /// `callee` is the frame pointer of a stub or of compiled code on the stack of `thread`.
    #[inline]
    pub unsafe fn caller_of(thread: &'t Thread, callee: usize) -> Option<CompiledFrame<'t>> {
        let return_slot = arch::return_slot(callee);
        // SAFETY: such frames keep a frame pointer.
        let (frame_pointer, mut return_address) = unsafe { (*arch::caller_slot(callee), *return_slot) };
        let is_redirected = return_address == arch::redirect_entry();
        if is_redirected {
            let redirected = thread.stack().redirected.borrow();
            let index = redirected.partition_point(|other| other.frame_pointer > frame_pointer);
            return_address = redirected[index].return_address;
        }
        let code = thread.vm().tiering.code_at(return_address)?;
        Some(CompiledFrame { code, frame_pointer, return_address, return_slot, is_redirected })
    }

    #[inline]
    pub fn site(&self) -> SiteView<'t> {
        self.code
            .sites
            .site((self.return_address - self.code.start - self.code.padding) as u32)
            .expect("every call that is a safepoint has a site")
    }

    #[inline]
    pub fn slot(&self, slot: Slot) -> *mut u64 {
        (self.frame_pointer as *mut u64).wrapping_sub(slot as usize)
    }

    #[inline]
    pub fn method(&self, position: Position) -> MethodRef {
        // SAFETY: a frame keeps the classes of its methods loaded.
        unsafe { Method::from_id(self.code.summary.methods[position.method as usize]) }
    }
}

/// The frames that `end` has led to, innermost first, or all if it is null.
#[inline]
pub(crate) fn frames_above(thread: &Thread, end: *const Frame) -> impl Iterator<Item = Physical<'_>> {
    let is_end =
        move |frame: &Physical| matches!(*frame, Physical::Interpreted { frame, .. } if std::ptr::eq(frame, end));
    physical_frames(thread).take_while(move |frame| !is_end(frame))
}

/// Visits the activations of those frames. `visit` must not reach a safepoint.
pub(super) fn activations<B>(
    thread: &Thread,
    end: *const Frame,
    mut visit: impl FnMut(Activation) -> ControlFlow<B>,
) -> Option<B> {
    let walk = frames_above(thread, end).try_for_each(|frame| match frame {
        Physical::Interpreted { frame, .. } if frame.is_intercepted() => ControlFlow::Continue(()),
        Physical::Interpreted { frame, .. } => visit(Activation { method: frame.method(), pc: frame.pc() }),
        Physical::Compiled { frame, .. } => frame
            .site()
            .frames()
            .try_for_each(|position| visit(Activation { method: frame.method(position), pc: Some(position.pc) })),
    });
    walk.break_value()
}

/// Visits the references in frames; if `full`, also what keeps their code and classes alive. The world is
/// stopped.
pub(crate) fn visit_frames(thread: &Thread, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
    // SAFETY: the world is stopped. Each slot is one that a map names as a reference, a root of code, or a local.
    let mut visit_slot = |slot: *mut u64| visit(unsafe { &mut *slot.cast() });
    for frame in physical_frames(thread) {
        // A mirror never moves, so it is enough to visit a copy of its address.
        let mut keep_class = |method: MethodRef| visit_slot(&mut (method.holder.mirror_address().0 as u64));
        match frame {
            Physical::Interpreted { frame, is_calling } => {
                let method = frame.method();
                if full {
                    keep_class(method);
                }
                if full && is_calling {
                    release_arguments(frame);
                }
                let mut visit_register = |register| visit_slot(frame.registers().wrapping_add(register));
                match frame.pc().zip(method.translation.get()) {
                    Some((pc, translation)) => {
                        translation.body.liveness().references(pc).map(usize::from).for_each(visit_register);
                    }
                    None => (0..method.parameters.len())
                        .filter(|&index| method.parameters[index] == Kind::Ref)
                        .for_each(&mut visit_register),
                }
            }
            Physical::Compiled { frame, .. } => {
                if full {
                    // SAFETY: the frame has kept these classes loaded so far.
                    frame.code.summary.methods.iter().for_each(|&id| keep_class(unsafe { Method::from_id(id) }));
                    frame.code.roots.iter().for_each(|root| visit_slot(root.as_ptr().cast()));
                }
                frame.site().references().for_each(|slot| visit_slot(frame.slot(slot)));
            }
        }
    }
}

/// Makes the chosen compiled frames continue in the interpreter when their calls return.
pub(crate) fn redirect_frames(thread: &Thread, mut is_chosen: impl FnMut(&CodeView) -> bool) {
    redirect(thread, compiled_frames(thread).filter(|frame| is_chosen(&frame.code)));
}

/// Each of `frames` is this thread's, and is at a site.
pub(crate) fn redirect<'t>(thread: &'t Thread, frames: impl Iterator<Item = CompiledFrame<'t>>) {
    let frames: Vec<_> = frames.filter(|frame| !frame.is_redirected).collect();
    let mut redirected = thread.stack().redirected.borrow_mut();
    for frame in frames {
        redirected.push(Redirected { frame_pointer: frame.frame_pointer, return_address: frame.return_address });
        // SAFETY: the slot is in a frame that is waiting for its callee.
        unsafe { *frame.return_slot = arch::redirect_entry() };
    }
    // Outermost first, so that the next to return is last.
    redirected.sort_by_key(|frame| std::cmp::Reverse(frame.frame_pointer));
}

pub(crate) fn compiled_frames(thread: &Thread) -> impl Iterator<Item = CompiledFrame<'_>> {
    physical_frames(thread)
        .filter_map(|frame| if let Physical::Compiled { frame, .. } = frame { Some(frame) } else { None })
}

impl<'t> World<'t> {
    /// For each of a thread's [`Self::activations`], those objects among `held` that it has locked.
    pub fn locks_by_activation<'o>(&self, thread: &Thread, held: &[Obj<'o>]) -> Vec<Vec<Obj<'o>>> {
        let among_held = |bits: u64| held.iter().copied().find(|object| object.raw().0 as u64 == bits);
        let mut all = Vec::new();
        for frame in physical_frames(thread) {
            match frame {
                Physical::Interpreted { frame, .. } if frame.is_intercepted() => {}
                Physical::Interpreted { frame, .. } => {
                    let registers = frame.pc().map_or(Vec::new(), |pc| lock_registers(&frame.method(), pc));
                    // SAFETY: an operation names only its frame's registers.
                    let read = |register: Reg| unsafe { *frame.registers().add(usize::from(register)) };
                    all.push(registers.into_iter().map(read).filter_map(among_held).collect());
                }
                Physical::Compiled { frame, .. } => {
                    let state = frame.site().state();
                    for (position, live) in frame.site().frames().zip(state.registers.iter().rev()) {
                        let read = |register: Reg| match live.iter().find(|row| row.0 == register)?.1 {
                            // SAFETY: the state names only slots that the code has written.
                            Location::Slot(slot) => Some(unsafe { *frame.slot(slot) }),
                            Location::Root(index) => Some(frame.code.roots[index as usize].get().0 as u64),
                            Location::Constant(_) | Location::Virtual(_) => None,
                        };
                        let registers = lock_registers(&frame.method(position), position.pc);
                        all.push(registers.into_iter().filter_map(read).filter_map(among_held).collect());
                    }
                }
            }
        }
        all
    }

    /// The activations of any thread, innermost first.
    pub fn activations(&self, thread: &Thread) -> Vec<Activation> {
        self.activations_above(thread, std::ptr::null())
    }

    /// Those of a virtual thread, if it is running.
    pub fn activations_of_mounted(&self, virtual_thread: Obj) -> Option<Vec<Activation>> {
        let carrier = self.threads.iter().find(|thread| thread.carrier().info.current.get() == virtual_thread.raw())?;
        let mount = carrier.stack().mount.get();
        mount.is_virtual.then(|| self.activations_above(carrier, mount.entry))
    }

    fn activations_above(&self, thread: &Thread, end: *const Frame) -> Vec<Activation> {
        let mut all = Vec::new();
        activations::<()>(thread, end, |activation| {
            all.push(activation);
            ControlFlow::Continue(())
        });
        all
    }

    /// The `java.lang.Thread` of any thread, as a handle of the current one.
    pub fn object_of(&self, thread: &Thread) -> Option<Obj<'t>> {
        // SAFETY: the field is a root.
        unsafe { self.current.nullable(thread.carrier().info.object.get()) }
    }

    /// The code of every compiled frame on every stack.
    pub(crate) fn running_code(&self) -> impl Iterator<Item = CodeView<'_>> {
        let code_of = |frame| match frame {
            Physical::Compiled { frame, .. } => Some(frame.code),
            // A native that came through a JNI stub has an address in that as its position.
            Physical::Interpreted { frame, .. } => self.current.vm().tiering.code_at(frame.ip as usize),
        };
        self.threads.iter().flat_map(|thread| physical_frames(thread)).filter_map(code_of)
    }

    /// Makes every compiled frame that contains a method of `class` continue in the interpreter.
    pub fn deoptimize_frames_with(&self, class: ClassRef) {
        // SAFETY: a frame keeps the classes of its methods loaded.
        let holder = |id| unsafe { Method::from_id(id) }.holder;
        self.deoptimize_frames(|code| code.summary.methods.iter().any(|&id| holder(id) == class));
    }

    /// Makes every frame of the chosen code continue in the interpreter.
    pub(crate) fn deoptimize_frames(&self, mut is_chosen: impl FnMut(&CodeView) -> bool) {
        self.threads.iter().for_each(|thread| redirect_frames(thread, &mut is_chosen));
    }
}

/// The frames, innermost first, without boundaries and those that have handed over to compiled code.
#[inline]
fn physical_frames(thread: &Thread) -> impl Iterator<Item = Physical<'_>> {
    let mut next = thread.stack().frame.get();
    // In a run of compiled frames, the frame pointer from which to go on. Otherwise zero.
    let mut callee = 0;
    // Whether the frame last passed was called by the next one's own operation, and not by the VM on its way.
    let mut has_callee = false;
    std::iter::from_fn(move || {
        loop {
            // SAFETY: `callee` is a boundary's stub, or a compiled frame found from there.
            if let Some(frame) = (callee != 0).then(|| unsafe { CompiledFrame::caller_of(thread, callee) }).flatten() {
                callee = frame.frame_pointer;
                return Some(Physical::Compiled { frame, is_calling: std::mem::replace(&mut has_callee, true) });
            }
            // SAFETY: the list holds only frames in progress.
            let frame = unsafe { next.as_ref() }?;
            next = frame.caller;
            callee = frame.stub_frame_pointer();
            let is_calling = has_callee;
            if callee == 0 {
                has_callee = frame.is_callee();
            }
            if frame.is_visible() {
                return Some(Physical::Interpreted { frame, is_calling });
            }
        }
    })
}

/// Clears the references that a frame has only in order to pass them to its callee, which is running.
fn release_arguments(frame: &Frame) {
    let method = frame.method();
    let Some((pc, translation)) = frame.pc().zip(method.translation.get()) else { return };
    let code = &translation.body.code;
    let (Op::Invoke { args, .. } | Op::InvokeDynamic { args, .. }) = code.ops[pc as usize] else { return };
    for &(kind, register) in code.args(args) {
        if kind == Kind::Ref && !translation.body.liveness().outlives(code, pc, register) {
            // SAFETY: an operation names only its frame's registers, and nothing reads this one again.
            unsafe { *frame.registers().add(usize::from(register)) = 0 };
        }
    }
}

/// The registers with the objects that `method` has locked at `pc`, the last one first.
fn lock_registers(method: &Method, pc: Pc) -> Vec<Reg> {
    method
        .translation
        .get()
        .map_or(Vec::new(), |translation| translation.body.code.held_locks(pc, translation.body.liveness()))
}
