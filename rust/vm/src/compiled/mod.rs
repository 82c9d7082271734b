//! The runtime of compiled code: its calls out, and unwinding through it.
//!
//! Each way out pushes a boundary frame, does its work, and ends in [`Exit::finish`], which leaves
//! the stub returning either normally or to a site that takes the exception in flight.
//!
//! No call returns an error. To throw, [`Exit::unwind`] pops compiled frames by changing the frame pointer that
//! the stub will load, until it comes to one that catches, to one that must deoptimize in order to, or to Rust.

mod deoptimize;
mod runtime;

use layout::call::{INTEGER_ARGUMENTS, Place, places};
use layout::class::MethodId;
use layout::site::OnThrow;

use self::deoptimize::Cause;
pub(crate) use self::runtime::on_runtime_call;
use crate::arch::{self, Saved};
use crate::interpreter;
use crate::metadata::{Method, Role};
use crate::runtime::{CompiledFrame, Frame, SlowPath, Thread, walk};

/// Under stress, one return to compiled code in this many deoptimizes the whole stack.
const STRESS_PERIOD: u32 = 32;

/// A call out of compiled code, in progress.
struct Exit<'t> {
    thread: &'t Thread,
    saved: &'t mut Saved,
    boundary: *mut Frame,
}

/// Compiled code calls a method that has none.
///
/// # Safety
/// Only its stub calls it.
pub(crate) unsafe extern "C" fn on_call(thread: &Thread, saved: &mut Saved) {
    // SAFETY: the first argument of a Java call is its callee.
    let method = unsafe { Method::from_id(MethodId(saved.integer_argument(0) as usize)) };
    let mut boundary = None;
    let exit = Exit::begin(thread, saved, &mut boundary);
    let write_arguments = |registers: *mut u64| {
        // SAFETY: there is room for each parameter, and for the stack's reserve beyond.
        let write = |(index, bits)| unsafe { *registers.add(index) = bits };
        if method.has_plain_arguments {
            return (1..=INTEGER_ARGUMENTS).map(|index| exit.saved.integer_argument(index)).enumerate().for_each(write);
        }
        let read = |place| match place {
            Place::Integer(register) => exit.saved.integer_argument(1 + register),
            Place::Float(register) => exit.saved.float_argument(register),
            Place::Overflow(slot) => thread.carrier().info.overflow[slot].get(),
        };
        places(method.parameters.iter().copied()).map(read).enumerate().for_each(write);
    };
    thread.carrier().slow_paths.count(match method.role {
        Role::Linker(_) => SlowPath::LinkerCall,
        _ if method.is_native() => SlowPath::NativeCall,
        _ => SlowPath::InterpretedCall,
    });
    // The library's natives are never compiled, and threads that count in one place hold each other up.
    if !(method.is_native() && method.holder.is_library) {
        method.counters.add_samples(thread.carrier().steering.transition_weight.get());
    }
    if method.entry() == arch::aged_entry() {
        thread.vm().tiering.on_aged_call(method);
    }
    // SAFETY: compiled code runs on this thread, and these are the method's arguments.
    if let Ok(bits) = unsafe { interpreter::interpret(thread, method, write_arguments) } {
        exit.saved.set_result(bits);
    }
    exit.stress();
    exit.finish();
}

/// A call returns, or throws, to a frame that must not run on.
///
/// # Safety
/// Only its stub calls it.
pub(crate) unsafe extern "C" fn on_redirected_return(thread: &Thread, saved: &mut Saved) {
    let return_address =
        thread.stack().redirected.borrow_mut().pop().expect("a redirected frame is listed").return_address;
    // SAFETY: the stub has taken back this slot.
    unsafe { *arch::return_slot(saved.frame_pointer()) = return_address };
    let mut boundary = None;
    let mut exit = Exit::begin(thread, saved, &mut boundary);
    let frame = exit.caller().expect("code on a stack is not freed");
    if thread.stack().is_yielding.get() {
        exit.pop(&frame);
        return exit.finish();
    }
    let lacks_handler =
        thread.carrier().has_exception() && thread.is_catchable() && frame.site().on_throw() == OnThrow::Deoptimize;
    exit.deoptimize(&frame, if lacks_handler { Cause::Exception } else { Cause::Abandoned });
    exit.finish();
}

impl<'t> Exit<'t> {
    /// `boundary` is storage that outlives the exit.
    #[inline]
    fn begin(thread: &'t Thread, saved: &'t mut Saved, boundary: &'t mut Option<Frame>) -> Exit<'t> {
        let caller = thread.stack().frame.get();
        // SAFETY: a thread always has a frame.
        let boundary = boundary.insert(Frame::boundary(caller, saved.frame_pointer(), unsafe { (*caller).end }));
        thread.stack().frame.set(boundary);
        Exit { thread, saved, boundary: thread.stack().frame.get() }
    }

    /// The compiled frame to which the stub will return.
    fn caller(&self) -> Option<CompiledFrame<'t>> {
        // SAFETY: the frame pointer is the stub's, or that of a compiled frame popped since.
        unsafe { CompiledFrame::caller_of(self.thread, self.saved.frame_pointer()) }
    }

    fn pop(&mut self, frame: &CompiledFrame) {
        self.saved.pop_frame(frame.frame_pointer);
        // SAFETY: the boundary outlives the exit.
        unsafe { (*self.boundary).set_stub_frame_pointer(frame.frame_pointer) };
    }

    #[inline]
    fn stress(&self) {
        if self.thread.vm().config.stress.deopt && self.thread.carrier().random().is_multiple_of(STRESS_PERIOD) {
            walk::redirect_frames(self.thread, |_| true);
        }
    }

    #[inline]
    fn finish(mut self) {
        if self.thread.carrier().has_exception() {
            self.unwind();
        }
        // SAFETY: the boundary outlives the exit.
        self.thread.stack().frame.set(unsafe { (*self.boundary).caller });
    }

    #[inline(never)]
    fn unwind(&mut self) {
        // A redirected frame gets the exception through its own stub.
        while self.thread.carrier().has_exception()
            && let Some(frame) = self.caller().filter(|frame| !frame.is_redirected)
        {
            match if self.thread.stack().is_yielding.get() { OnThrow::Unwind } else { frame.site().on_throw() } {
                OnThrow::Unwind => self.pop(&frame),
                OnThrow::Catch if self.thread.is_catchable() => return,
                // The popped frames free their stack only as the stub returns, and a handler may need it.
                _ => return walk::redirect(self.thread, std::iter::once(frame)),
            }
        }
    }
}
