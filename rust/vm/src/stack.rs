//! The one stack walker, for roots, stack traces, caller checks, unwinding and deoptimization.
//!
//! A thread's interpreter frames form a list. Where compiled code has called out, the list has a
//! boundary frame, from which frame pointers lead through that run of compiled frames.

use std::ops::ControlFlow;

use bytecode::{Kind, Op, Pc, Reg};
use layout::Ref;
use layout::site::{Location, Position, SiteView, Slot};

use crate::interpreter::Frame;
use crate::jit::CodeView;
use crate::{Class, Method, MethodRef, Obj, Thread, World, arch};

/// A method in progress, be it interpreted, compiled or inlined.
#[derive(Clone, Copy)]
pub struct Activation {
    pub method: MethodRef,
    /// `None` in a native, and before the first operation.
    pub pc: Option<Pc>,
}

pub(crate) struct CompiledFrame<'t> {
    pub code: CodeView<'t>,
    pub frame_pointer: usize,
    return_address: usize,
    return_slot: *mut usize,
    pub is_redirected: bool,
}

enum Physical<'t> {
    /// `is_calling` says that the callee of its present operation is running.
    Interpreted {
        frame: &'t Frame,
        is_calling: bool,
    },
    Compiled(CompiledFrame<'t>),
}

impl<'t> CompiledFrame<'t> {
    /// The compiled frame that called the frame at `callee`, if its caller is one.
    ///
    /// # Safety
    /// `callee` is the frame pointer of a stub or of compiled code on the stack of `t`.
    #[inline]
    pub unsafe fn caller_of(t: &'t Thread, callee: usize) -> Option<CompiledFrame<'t>> {
        let return_slot = arch::return_slot(callee);
        // SAFETY: such frames keep a frame pointer.
        let (frame_pointer, mut return_address) = unsafe { (*arch::caller_slot(callee), *return_slot) };
        let is_redirected = return_address == arch::redirect_entry();
        if is_redirected {
            let redirected = t.redirected.borrow();
            return_address = redirected[redirected.partition_point(|&(frame, _)| frame > frame_pointer)].1;
        }
        let code = t.vm.jit.code_at(return_address)?;
        Some(CompiledFrame { code, frame_pointer, return_address, return_slot, is_redirected })
    }

    #[inline]
    pub fn site(&self) -> SiteView<'t> {
        self.code
            .sites
            .site((self.return_address - self.code.start) as u32)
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

impl Thread {
    /// The frames, innermost first. The thread is the caller, or the world is stopped.
    #[inline]
    fn physical_frames(&self) -> impl Iterator<Item = Physical<'_>> {
        let (mut next, mut callee) = (self.frame.get(), 0);
        let mut has_callee = false;
        std::iter::from_fn(move || {
            loop {
                // SAFETY: `callee` is a boundary's stub, or a compiled frame found from there.
                if let Some(frame) = (callee != 0).then(|| unsafe { CompiledFrame::caller_of(self, callee) }).flatten()
                {
                    callee = frame.frame_pointer;
                    has_callee = true;
                    return Some(Physical::Compiled(frame));
                }
                // SAFETY: the list holds only frames in progress.
                let frame = unsafe { next.as_ref() }?;
                (next, callee) = (frame.caller, frame.stub_frame_pointer());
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

    /// Visits this thread's activations, innermost first. `visit` must not reach a safepoint.
    pub fn walk<B>(&self, mut visit: impl FnMut(Activation) -> ControlFlow<B>) -> Option<B> {
        let walk = self.physical_frames().try_for_each(|frame| match frame {
            Physical::Interpreted { frame, .. } if frame.is_intercepted() => ControlFlow::Continue(()),
            Physical::Interpreted { frame, .. } => visit(Activation { method: frame.method(), pc: frame.pc() }),
            Physical::Compiled(frame) => frame
                .site()
                .frames()
                .try_for_each(|position| visit(Activation { method: frame.method(position), pc: Some(position.pc) })),
        });
        walk.break_value()
    }

    /// Visits the references in frames; if `full`, also what keeps their code and classes alive.
    pub(crate) fn visit_frames(&self, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: the world is stopped, and the maps name only slots that hold references.
        let mut visit_slot = |slot: *mut u64| visit(unsafe { &mut *slot.cast() });
        for frame in self.physical_frames() {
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
                    match frame.pc().zip(method.program.get()) {
                        Some((pc, program)) => {
                            program.body.liveness().references(pc).map(usize::from).for_each(visit_register);
                        }
                        None => (0..method.parameters.len())
                            .filter(|&index| method.parameters[index] == Kind::Ref)
                            .for_each(&mut visit_register),
                    }
                }
                Physical::Compiled(frame) => {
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
    pub(crate) fn redirect_frames(&self, mut is_chosen: impl FnMut(&CodeView) -> bool) {
        self.redirect(self.compiled_frames().filter(|frame| is_chosen(&frame.code)));
    }

    /// Each of `frames` is this thread's, and is at a site.
    pub(crate) fn redirect<'t>(&'t self, frames: impl Iterator<Item = CompiledFrame<'t>>) {
        let frames: Vec<_> = frames.filter(|frame| !frame.is_redirected).collect();
        let mut redirected = self.redirected.borrow_mut();
        for frame in frames {
            redirected.push((frame.frame_pointer, frame.return_address));
            // SAFETY: the slot is in a frame that is waiting for its callee.
            unsafe { *frame.return_slot = arch::redirect_entry() };
        }
        // Outermost first, so that the next to return is last.
        redirected.sort_by_key(|&(frame, _)| std::cmp::Reverse(frame));
    }

    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        self.physical_frames()
            .filter_map(|frame| if let Physical::Compiled(frame) = frame { Some(frame) } else { None })
    }
}

/// Clears the references that a frame has only in order to pass them to its callee, which is running.
fn release_arguments(frame: &Frame) {
    let method = frame.method();
    let Some((pc, program)) = frame.pc().zip(method.program.get()) else { return };
    let code = &program.body.code;
    let (Op::Invoke { args, .. } | Op::InvokeDynamic { args, .. }) = code.ops[pc as usize] else { return };
    for &(kind, register) in code.args(args) {
        if kind == Kind::Ref && !program.body.liveness().outlives(code, pc, register) {
            // SAFETY: an operation names only its frame's registers, and nothing reads this one again.
            unsafe { *frame.registers().add(usize::from(register)) = 0 };
        }
    }
}

/// The registers with the objects that `method` has locked at `pc`, the last one first.
fn lock_registers(method: &Method, pc: Pc) -> Vec<Reg> {
    method.program.get().map_or(Vec::new(), |program| program.body.code.held_locks(pc, program.body.liveness()))
}

impl World<'_> {
    /// For each of a thread's [`Self::activations`], those objects among `held` that it has locked.
    pub fn locks_by_activation<'o>(&self, thread: &Thread, held: &[Obj<'o>]) -> Vec<Vec<Obj<'o>>> {
        let among_held = |bits: u64| held.iter().copied().find(|object| object.raw().0 as u64 == bits);
        let mut all = Vec::new();
        for frame in thread.physical_frames() {
            match frame {
                Physical::Interpreted { frame, .. } if frame.is_intercepted() => {}
                Physical::Interpreted { frame, .. } => {
                    let registers = frame.pc().map_or(Vec::new(), |pc| lock_registers(&frame.method(), pc));
                    // SAFETY: an operation names only its frame's registers.
                    let read = |register: Reg| unsafe { *frame.registers().add(usize::from(register)) };
                    all.push(registers.into_iter().map(read).filter_map(among_held).collect());
                }
                Physical::Compiled(frame) => {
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

    /// Every instance of `class`, a class of small objects, that has not been collected.
    pub fn instances_of(&self, class: &Class) -> Vec<Obj<'_>> {
        let t = self.current;
        let mut found = Vec::new();
        // SAFETY: the world is stopped, and what the heap holds is current whether it is reachable or not.
        unsafe {
            t.vm.heap.for_each_small_object(|object| {
                if t.class_of(object).is_subtype_of(class) {
                    found.push(t.handle(object));
                }
            });
        }
        found
    }

    /// The activations of any thread, innermost first.
    pub fn activations(&self, thread: &Thread) -> Vec<Activation> {
        let mut activations = Vec::new();
        thread.walk::<()>(|activation| {
            activations.push(activation);
            ControlFlow::Continue(())
        });
        activations
    }

    /// The `java.lang.Thread` of any thread, as a handle of the current one.
    pub fn object_of(&self, thread: &Thread) -> Option<crate::Obj<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.current.nullable(thread.info.object.get()) }
    }

    /// The code of every compiled frame on every stack.
    pub(crate) fn running_code(&self) -> impl Iterator<Item = CodeView<'_>> {
        self.threads.iter().flat_map(|thread| thread.compiled_frames()).map(|frame| frame.code)
    }

    /// Makes every compiled frame that contains a method of `class` continue in the interpreter.
    pub fn deoptimize_frames_with(&self, class: crate::ClassRef) {
        // SAFETY: a frame keeps the classes of its methods loaded.
        let holder = |id| unsafe { Method::from_id(id) }.holder;
        self.deoptimize_frames(|code| code.summary.methods.iter().any(|&id| holder(id) == class));
    }

    /// Makes every frame of the chosen code continue in the interpreter.
    pub(crate) fn deoptimize_frames(&self, mut is_chosen: impl FnMut(&CodeView) -> bool) {
        self.threads.iter().for_each(|thread| thread.redirect_frames(&mut is_chosen));
    }
}
