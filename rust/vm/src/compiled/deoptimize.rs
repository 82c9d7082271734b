//! Deoptimization: one compiled frame becomes an interpreter frame for each method in it.
//!
//! There is no safepoint until the new frames are complete, so raw references are safe here. They
//! then run in a nested interpreter. OSR code instead goes back into the frame that it came from,
//! so that a loop can leave and enter compiled code any number of times without growing the stack.

use std::sync::atomic::Ordering;

use bytecode::Type;
use layout::Ref;
use layout::object::status::COUNT_ONE;
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, array_size};
use layout::site::{Location, Position, Reason, Resume, State, VirtualObject};

use super::Exit;
use crate::interpreter::{self, Frame};
use crate::jit::Deoptimization;
use crate::stack::CompiledFrame;
use crate::{ClassRef, Thread, store};

pub(super) enum Cause {
    /// The code's own exit, by its index among the traps.
    Trap(u32),
    /// An exception for which the code has no handler.
    Exception,
    /// Someone else's decision.
    Abandoned,
}

/// Reads the values of a frame state.
struct Values<'f> {
    frame: &'f CompiledFrame<'f>,
    objects: Vec<Ref>,
}

impl<'f> Values<'f> {
    /// Allocates the objects that were optimised away.
    fn materialize(t: &Thread, frame: &'f CompiledFrame, objects: &[VirtualObject]) -> Values<'f> {
        // SAFETY: code keeps the classes that it names loaded.
        let class_of = |object: &VirtualObject| unsafe { t.class_by_id(object.class) };
        let allocate = |object: &VirtualObject| match class_of(object) {
            class if class.is_array() => t.overdraw(array_size(object.length as usize, class.info().element_shift)),
            class => t.overdraw(class.info().instance_size as usize),
        };
        let mut values = Values { frame, objects: objects.iter().map(allocate).collect() };
        let fresh = values.objects.clone();
        for (index, object) in objects.iter().enumerate() {
            values.objects[index] = values.shared_box(class_of(object), object).unwrap_or(fresh[index]);
        }
        for (object, &address) in objects.iter().zip(&fresh) {
            let class = class_of(object);
            // SAFETY: the memory is fresh and of the object's size, and the offsets are its class's.
            unsafe {
                address.at::<layout::ClassId>(CLASS_OFFSET).write(object.class);
                if class.is_array() {
                    address.at::<u32>(LENGTH_OFFSET).write(object.length);
                }
                if let Some(reentries) = object.locks.checked_sub(1) {
                    address.status().store(t.info.lock_word + reentries * COUNT_ONE, Ordering::Relaxed);
                }
                for &(offset, location) in &object.fields {
                    store(t, address.at(offset as usize), type_at(class, offset), values.get(location));
                }
            }
        }
        values
    }

    /// The object that `valueOf` would have given in place of a new box.
    fn shared_box(&self, class: ClassRef, object: &VirtualObject) -> Option<Ref> {
        let ((root, first), &(offset, location)) = (object.cache?, object.fields.first()?);
        let bits = self.get(location);
        let value = if type_at(class, offset) == Type::Long { bits as i64 } else { i64::from(bits as i32) };
        let (cache, index) = (self.frame.code.roots[root as usize].get(), value.wrapping_sub(first) as usize);
        // SAFETY: the root is a current reference to an array of boxes, and the index is checked.
        unsafe { (index < cache.length()).then(|| *cache.at::<Ref>(ELEMENTS_OFFSET).add(index)) }
    }

    fn get(&self, location: Location) -> u64 {
        match location {
            // SAFETY: the state names only slots that the code has written.
            Location::Slot(slot) => unsafe { *self.frame.slot(slot) },
            Location::Constant(bits) => bits,
            Location::Root(index) => self.frame.code.roots[index as usize].get().0 as u64,
            Location::Virtual(index) => self.objects[index as usize].0 as u64,
        }
    }
}

fn type_at(class: ClassRef, offset: u32) -> Type {
    let mut fields = class.lineage().flat_map(|class| &class.get().fields);
    let field = || fields.find(|field| !field.is_static() && field.offset() == offset as usize).map(|field| field.ty);
    class.element_type().or_else(field).expect("a virtual object has only its class's fields")
}

impl Exit<'_> {
    /// Replaces `frame`, the stub's caller, by interpreter frames, and runs or hands over those.
    pub(super) fn deoptimize(&mut self, frame: &CompiledFrame, cause: Cause) {
        let t = self.t;
        let mut positions = Vec::from_iter(frame.site().frames());
        let innermost = positions[0];
        positions.reverse();
        let (reason, position) = match cause {
            Cause::Trap(index) => {
                let trap = frame.code.summary.traps[index as usize];
                (trap.reason, trap.position)
            }
            Cause::Exception => {
                for &position in &positions {
                    t.vm.jit.note_trap(frame.method(position), position.pc, Reason::Exception);
                }
                (Reason::Exception, innermost)
            }
            Cause::Abandoned => (Reason::Invalidated, innermost),
        };
        let event = Deoptimization { code: frame.code.start, reason, method: frame.method(position), pc: position.pc };

        // SAFETY: the boundary outlives the exit. OSR code is called by the frame that it continues.
        let (outermost, caller) = unsafe {
            let below = (*self.boundary).caller;
            if frame.code.is_osr { (below, (*below).caller) } else { ((*self.boundary).end, self.boundary) }
        };
        // SAFETY: the interpreter's stack is free from `outermost` up, and its reserve holds these frames.
        let top = unsafe { self.rebuild(frame, &positions, &frame.site().state(), outermost, caller) };
        self.pop(frame);
        if frame.code.is_osr {
            // SAFETY: as above, and `top` is complete.
            unsafe { ((*self.boundary).caller, (*self.boundary).end) = (top, (*top).end) };
            return t.vm.jit.on_deoptimization(t, event);
        }
        t.frame.set(top);
        t.vm.jit.on_deoptimization(t, event);
        if t.vm.heap.is_collection_overdue() {
            t.collect_at_poll();
        }
        // Only an interpreted callee checks the interpreter's stack, so past its limit there is no other kind.
        let is_past_limit = u32::from(top > t.frame_limit.get());
        t.interpret_only.update(|count| count + is_past_limit);
        // SAFETY: the frames from `outermost` to the top are complete.
        if let Ok(bits) = unsafe { interpreter::resume(t, outermost) } {
            self.saved.set_result(bits);
        }
        t.interpret_only.update(|count| count - is_past_limit);
    }

    /// Writes the interpreter frames from `next` up, and returns the innermost.
    ///
    /// # Safety
    /// The memory from `next` is free for them.
    unsafe fn rebuild(
        &self,
        frame: &CompiledFrame,
        positions: &[Position],
        state: &State,
        mut next: *mut Frame,
        mut top: *mut Frame,
    ) -> *mut Frame {
        let values = Values::materialize(self.t, frame, &state.objects);
        // SAFETY: passed on; a state names only registers of its method.
        unsafe {
            for (&position, registers) in positions.iter().zip(&state.registers) {
                Frame::write_at(next, top, frame.method(position), position.pc);
                (top, next) = (next, (*next).end);
                for &(register, location) in registers {
                    *(*top).registers().add(usize::from(register)) = values.get(location);
                }
            }
            if state.resume == Resume::After && !self.t.has_exception() {
                (*top).complete_operation(|kind| self.saved.result(kind.is_float()));
            }
        }
        top
    }
}
