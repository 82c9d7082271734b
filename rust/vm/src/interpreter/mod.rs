//! The interpreter.
//!
//! [`mod@dispatch`] is the fast loop: it runs resolved operations that succeed, and makes Java calls on
//! its own frame stack. For anything else it stops, and the loop here does that one thing slowly
//! and starts it again. So the fast loop has no safepoint and no way to throw of its own.

mod call;
mod cursor;
mod dispatch;
mod leave;
mod report;
mod step;

use bytecode::{Handler, Pc};
use layout::site::Reason;

pub use self::call::{above_call_site, call_from, call_with_bits};
pub(crate) use self::call::{call, call_body, interpret};
use self::dispatch::{Stop, dispatch};
use crate::resolve;
use crate::runtime::stop::{self, Step};
use crate::runtime::{Frame, JResult, Running, Thread, Thrown};

/// OSR code is not entered with less native stack than this left.
const OSR_STACK_MARGIN: usize = 64 << 10;

/// Runs the thread's frames until `outermost` returns or throws, and pops it. An exception in
/// flight is first thrown in the innermost frame.
///
/// # Safety
/// The caller is `thread`, and is running. The frames from `outermost` to its innermost are complete interpreter
/// frames.
pub(crate) unsafe fn resume(thread: &Thread, outermost: *mut Frame) -> JResult<u64> {
    loop {
        // SAFETY: passed on. The innermost frame is always one of those, or one pushed since, and each slow path gets
        // it at the kind of place that its `Stop` names.
        unsafe {
            if thread.carrier().has_exception() {
                thread.scope(|t| unwind(t, outermost))?;
            }
            let slow_path = match dispatch(thread, outermost) {
                Stop::Returned(bits) => return Ok(bits),
                Stop::Thrown => continue,
                Stop::Operation => step::execute,
                Stop::StandIn => call::run_stand_in,
                Stop::Entry => enter,
                Stop::BackEdge => take_back_edge,
            };
            // A failure is the exception in flight.
            let _ = thread.scope(|t| t.contain_panic(|| slow_path(t, t.stack().frame.get())));
        }
    }
}

/// A method's entry, when the stack is short, the poll is armed or the countdown is over.
///
/// # Safety
/// `frame` is the innermost frame, at its `Enter`.
unsafe fn enter(t: &Running, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        if (*frame).end > t.stack().frame_limit.get() {
            return Err(t.throw_stack_overflow());
        }
        t.poll_at(Step { frame, method, header: None })?;
        if method.counters.is_countdown_over() {
            t.carrier().steering.profile_gate.open();
            t.vm().tiering.on_entry(t, method);
            if call::run_compiled(t.thread(), frame) {
                return Ok(());
            }
        }
        cursor::profile_entry(t.thread(), frame, method, (*frame).ip);
        (*frame).ip = (*frame).ip.add(1);
    }
    Ok(())
}

/// A back edge, when the poll is armed or the countdown is over.
///
/// # Safety
/// `frame` is the innermost frame, at the edge's target.
unsafe fn take_back_edge(t: &Running, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        t.poll_at(Step { frame, method, header: (*frame).pc() })?;
        let Some(header) = (*frame).pc().filter(|_| method.counters.is_countdown_over()) else { return Ok(()) };
        t.carrier().steering.profile_gate.open();
        let has_room = t.carrier().native_stack.has_room_for(OSR_STACK_MARGIN);
        let code = t.vm().tiering.on_back_edge(t, method, header);
        if let Some(entry) = code.filter(|_| has_room && t.carrier().may_enter_compiled_code()) {
            t.vm().tiering.on_osr_entry();
            (*frame).hide();
            let bits = leave::call_osr(t.thread(), method, entry, (*frame).registers());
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
unsafe fn unwind(t: &Running, outermost: *mut Frame) -> JResult<()> {
    loop {
        let frame = t.stack().frame.get();
        // SAFETY: passed on; a handler's register is one of its frame's.
        unsafe {
            if let Some(handler) = (*frame).pc().and_then(|pc| find_handler(t, &*frame, pc)) {
                let exception = t.carrier().info.exception.take();
                if let Some(register) = handler.exception {
                    *(*frame).registers().add(usize::from(register)) = exception.0 as u64;
                }
                (*frame).jump(handler.target);
                return Ok(());
            }
            t.stack().frame.set((*frame).caller);
        }
        stop::note_unwound(t, frame);
        if frame == outermost {
            return Err(Thrown::pending());
        }
    }
}

fn find_handler(t: &Running, frame: &Frame, pc: Pc) -> Option<Handler> {
    if t.stack().is_yielding.get() {
        return None;
    }
    let method = frame.method();
    let translation = method.translation.get()?;
    let code = &translation.body.code;
    if stop::is_carried(t) {
        return stop::find_cleanup(t, frame, code, pc);
    }
    let applies = |handler: &&Handler| {
        // An abort enters only the handlers that release a monitor and throw again.
        if t.aborting().is_some() {
            return code.only_unlocks(handler);
        }
        step::note_trap(t, method, pc, Reason::Exception);
        // If the handler's class does not resolve, the search goes on for that error instead.
        let is_instance = |index| {
            t.scope(|t| {
                let exception = t.catch()?;
                let class = resolve::class(t, translation, index)?;
                let _ = t.throw_object(exception);
                Ok(exception.is_instance_of(&class))
            })
        };
        handler.class.map_or(JResult::Ok(true), is_instance).unwrap_or(false)
    };
    let handler = code.handlers_at(pc).find(applies)?;
    // What cleanup throws must not reach a handler that would carry on, and so swallow the stop.
    let replaces_stop = t.aborting().is_none() && stop::is_outside_cleanup(t, frame, code, handler);
    if replaces_stop { stop::find_cleanup(t, frame, code, pc) } else { Some(*handler) }
}
