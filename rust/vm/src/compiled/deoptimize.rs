//! Deoptimization: one compiled frame becomes an interpreter frame for each method in it.
//!
//! Wherever compiled code may be left, the compiler has recorded a *state*. For each method inlined there, it says
//! where the value of each live register is: in a slot of the frame, a constant, a root of the code, or a *virtual*
//! object whose allocation was optimised away. Say that `f` has inlined `g`, and a guard in `g` fails:
//!
//! ```text
//! the compiled frame       the state                           the interpreter's frames
//!   slot 1: 7                g at 2: r0 = slot 1                 g at 2: r0 = 7
//!   slot 2: 9                f at 5: r0 = virtual 0              f at 5: r0 = a new Point, with x = 9
//!                            virtual 0: Point, x = slot 2
//! ```
//!
//! 1. The virtual objects are allocated, filled in, and locked if the code had left out their locks.
//! 2. The interpreter's frames are written, the outermost first.
//! 3. The compiled frame is popped, so that the stub will return to its caller.
//! 4. A nested interpreter runs the new frames to their end, and the stub returns the result.
//!
//! There is no safepoint until the new frames are complete, so raw references are safe here.
//!
//! OSR code has no fourth step. It overwrites the frame that it came from, and returns to the interpreter that is
//! waiting there. So a loop can leave and enter compiled code any number of times without growing the stack.

use std::sync::atomic::{Ordering, compiler_fence};

use layout::site::{Position, Reason, Resume, State};

use super::Exit;
use crate::frame_state::Values;
use crate::runtime::{CompiledFrame, Deoptimization, Frame};
use crate::{gc, interpreter};

pub(super) enum Cause {
    /// The code's own exit, by its index among the traps.
    Trap(u32),
    /// An exception for which the code has no handler.
    Exception,
    /// The frame was redirected for no fault of its own: by a new class, a stop, or a request.
    Abandoned,
    /// It is at the header of a loop that has OSR code.
    Promoted,
}

impl Exit<'_> {
    /// Replaces `frame`, the stub's caller, by interpreter frames, and runs or hands over those.
    pub(super) fn deoptimize(&mut self, frame: &CompiledFrame, cause: Cause) {
        let thread = self.thread;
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
                    thread.vm().tiering.note_trap(frame.method(position), position.pc, Reason::Exception);
                }
                (Reason::Exception, innermost)
            }
            Cause::Abandoned => (Reason::Invalidated, innermost),
            Cause::Promoted => (Reason::Promoted, innermost),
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
            // The sampler may follow the link at once.
            compiler_fence(Ordering::SeqCst);
            // SAFETY: as above, and `top` is complete.
            unsafe { ((*self.boundary).caller, (*self.boundary).end) = (top, (*top).end) };
            return thread.vm().tiering.on_deoptimization(&thread.vm().classes, event);
        }
        thread.stack().frame.set(top);
        thread.vm().tiering.on_deoptimization(&thread.vm().classes, event);
        if thread.vm().heap.is_collection_overdue() {
            // SAFETY: compiled code runs on this thread.
            unsafe { thread.scope(gc::collect_at_poll) };
        }
        // Compiled code does not check the interpreter's stack. Past its limit every callee is interpreted, so that the
        // next call overflows before more deoptimizations can use up the reserve.
        let is_past_limit = u32::from(top > thread.stack().frame_limit.get());
        thread.carrier().steering.interpret_only.update(|count| count + is_past_limit);
        // SAFETY: the frames from `outermost` to the top are complete.
        if let Ok(bits) = unsafe { interpreter::resume(thread, outermost) } {
            self.saved.set_result(bits);
        }
        thread.carrier().steering.interpret_only.update(|count| count - is_past_limit);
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
        let values = Values::materialize(self.thread, frame, &state.objects);
        // SAFETY: passed on; a state names only registers of its method.
        unsafe {
            for (&position, registers) in positions.iter().zip(&state.registers) {
                Frame::write_at(next, top, frame.method(position), position.pc);
                top = next;
                next = (*next).end;
                for &(register, location) in registers {
                    *(*top).registers().add(usize::from(register)) = values.get(location);
                }
            }
            if state.resume == Resume::After && !self.thread.carrier().has_exception() {
                (*top).complete_operation(|kind| self.saved.result(kind.is_float()));
            }
        }
        top
    }
}
