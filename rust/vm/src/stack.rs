//! The one stack walker, for roots, stack traces, caller checks, unwinding and deoptimization.
//!
//! A thread's interpreter frames form a list. Where compiled code has called out, the list has a
//! boundary frame, from which frame pointers lead through that run of compiled frames.

use std::ops::ControlFlow;

use bytecode::{Kind, Pc};
use layout::Ref;
use layout::site::{Position, SiteView, Slot};

use crate::interpreter::Frame;
use crate::jit::CodeView;
use crate::{Method, MethodRef, Thread, World, arch};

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
    Interpreted(&'t Frame),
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
        std::iter::from_fn(move || {
            loop {
                // SAFETY: `callee` is a boundary's stub, or a compiled frame found from there.
                if let Some(frame) = (callee != 0).then(|| unsafe { CompiledFrame::caller_of(self, callee) }).flatten()
                {
                    callee = frame.frame_pointer;
                    return Some(Physical::Compiled(frame));
                }
                // SAFETY: the list holds only frames in progress.
                let frame = unsafe { next.as_ref() }?;
                (next, callee) = (frame.caller, frame.stub_frame_pointer());
                if frame.is_visible() {
                    return Some(Physical::Interpreted(frame));
                }
            }
        })
    }

    /// Visits this thread's activations, innermost first. `visit` must not reach a safepoint.
    pub fn walk<B>(&self, mut visit: impl FnMut(Activation) -> ControlFlow<B>) -> Option<B> {
        let walk = self.physical_frames().try_for_each(|frame| match frame {
            Physical::Interpreted(frame) if frame.is_intercepted() => ControlFlow::Continue(()),
            Physical::Interpreted(frame) => visit(Activation { method: frame.method(), pc: frame.pc() }),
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
                Physical::Interpreted(frame) => {
                    let method = frame.method();
                    if full {
                        keep_class(method);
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

impl World<'_> {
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
