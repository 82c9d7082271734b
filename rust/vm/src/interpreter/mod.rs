//! The interpreter.
//!
//! [`dispatch`] is the fast loop: it runs resolved operations that succeed, and makes Java calls on
//! its own frame stack. For anything else it stops, and the loop here does that one thing slowly
//! and starts it again. So the fast loop has no safepoint and no way to throw of its own.

mod call;
mod cursor;
mod decode;
mod dispatch;
mod frame;
mod instr;
mod program;
mod step;

use std::sync::atomic::Ordering;

use bytecode::{Handler, Pc};
use layout::site::Reason;

pub(crate) use call::interpret;
pub(crate) use frame::Frame;
pub(crate) use instr::{Instr, intercepted, unprepared};
pub(crate) use program::{Loaded, Program};

use self::dispatch::{Stop, dispatch};
use crate::thread::Step;
use crate::{JResult, Method, Thread, Thrown, compiled};

/// OSR code is not entered with less native stack than this left.
const OSR_STACK_MARGIN: usize = 64 << 10;

/// Runs the thread's frames until `outermost` returns or throws, and pops it. An exception in
/// flight is first thrown in the innermost frame.
///
/// # Safety
/// The frames from `outermost` to the thread's innermost are complete interpreter frames.
pub(crate) unsafe fn resume(t: &Thread, outermost: *mut Frame) -> JResult<u64> {
    loop {
        // SAFETY: the innermost frame is always one of those, or one pushed since.
        unsafe {
            if t.has_exception() {
                unwind(t, outermost)?;
            }
            let slow_path = match dispatch(t, outermost) {
                Stop::Returned(bits) => return Ok(bits),
                Stop::Thrown => continue,
                Stop::Operation => step::execute,
                Stop::StandIn => call::run_stand_in,
                Stop::Entry => enter,
                Stop::BackEdge => take_back_edge,
            };
            // A failure is the exception in flight.
            let _ = t.contain_panic(|| t.scope(|t| slow_path(t, t.frame.get())));
        }
    }
}

impl Method {
    /// Returns whether the JIT wants to hear of it.
    #[inline]
    pub(crate) fn add_samples(&self, weight: i32) -> bool {
        let left = self.countdown.load(Ordering::Relaxed).wrapping_sub(weight);
        self.countdown.store(left, Ordering::Relaxed);
        left < 0
    }

    fn is_countdown_over(&self) -> bool {
        self.countdown.load(Ordering::Relaxed) < 0
    }
}

/// A method's entry, when the stack is short, the poll is armed or the countdown is over.
///
/// # Safety
/// `frame` is the innermost frame, at its `Enter`.
unsafe fn enter(t: &Thread, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        if (*frame).end > t.frame_limit.get() {
            return Err(t.throw_stack_overflow());
        }
        t.poll_at(Step { frame, method, header: None })?;
        if method.is_countdown_over() {
            t.vm.jit.on_entry(t, method);
            if call::run_compiled(t, frame) {
                return Ok(());
            }
        }
        cursor::profile_entry(frame, method, (*frame).ip);
        (*frame).ip = (*frame).ip.add(1);
    }
    Ok(())
}

/// A back edge, when the poll is armed or the countdown is over.
///
/// # Safety
/// `frame` is the innermost frame, at the edge's target.
unsafe fn take_back_edge(t: &Thread, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        t.poll_at(Step { frame, method, header: (*frame).pc() })?;
        let Some(header) = (*frame).pc().filter(|_| method.is_countdown_over()) else { return Ok(()) };
        let has_room = crate::arch::stack_pointer() > t.stack_limit.get() + OSR_STACK_MARGIN;
        let code = t.vm.jit.on_back_edge(t, method, header);
        if let Some(entry) = code.filter(|_| has_room && t.interpret_only.get() == 0) {
            t.vm.jit.on_osr_entry(entry);
            (*frame).hide();
            let bits = compiled::call_osr(t, method, entry, (*frame).registers());
            // If the code deoptimized, it has made the frame live again.
            if !(*frame).is_visible() && !t.has_exception() {
                (*frame).finish(bits);
            }
        }
    }
    Ok(())
}

/// Pops frames until one handles the exception in flight. Fails once `outermost` is popped.
///
/// # Safety
/// As for [`resume`].
#[cold]
unsafe fn unwind(t: &Thread, outermost: *mut Frame) -> JResult<()> {
    loop {
        let frame = t.frame.get();
        // SAFETY: passed on; a handler's register is one of its frame's.
        unsafe {
            if let Some(handler) = (*frame).pc().and_then(|pc| find_handler(t, &*frame, pc)) {
                let exception = t.info.exception.take();
                if let Some(register) = handler.exception {
                    *(*frame).registers().add(usize::from(register)) = exception.0 as u64;
                }
                (*frame).jump(handler.target);
                return Ok(());
            }
            t.frame.set((*frame).caller);
        }
        t.note_unwound(frame);
        if frame == outermost {
            return Err(Thrown::pending());
        }
    }
}

fn find_handler(t: &Thread, frame: &Frame, pc: Pc) -> Option<Handler> {
    let method = frame.method();
    let program = method.program.get()?;
    let code = &program.body.code;
    if t.carries_stop() {
        return t.find_cleanup(frame, code, pc);
    }
    let applies = |handler: &&Handler| {
        if t.aborting().is_some() {
            return code.only_unlocks(handler);
        }
        step::note_trap(t, method, pc, Reason::Exception);
        // If the handler's class does not resolve, the search goes on for that error instead.
        let is_instance = |index| {
            t.scope(|t| {
                let exception = t.catch()?;
                let class = program.resolve_class(t, method, index)?;
                let _ = t.throw_object(exception);
                Ok(exception.is_instance_of(&class))
            })
        };
        handler.class.map_or(JResult::Ok(true), is_instance).unwrap_or(false)
    };
    let handler = code.handlers_at(pc).find(applies)?;
    let replaces_stop = t.aborting().is_none() && t.is_outside_cleanup(frame, code, handler);
    if replaces_stop { t.find_cleanup(frame, code, pc) } else { Some(*handler) }
}
