//! The runtime of compiled code: calls in and out of it, and unwinding through it.
//!
//! Each way out pushes a boundary frame, does its work, and ends in [`Exit::finish`], which leaves
//! the stub returning either normally or to a site that takes the exception in flight.

mod deoptimize;
mod runtime;

use layout::call::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, Place, places};
use layout::class::MethodId;
use layout::site::OnThrow;

pub(crate) use runtime::on_runtime_call;

use self::deoptimize::Cause;
use crate::arch::{self, Returned, Saved};
use crate::interpreter::{self, Frame};
use crate::stack::CompiledFrame;
use crate::{Method, MethodRef, Thread};

/// Under stress, one return to compiled code in this many deoptimizes the whole stack.
const STRESS_PERIOD: u32 = 32;

/// Calls a method's compiled code. An exception is left in the thread.
///
/// # Safety
/// `arguments` holds the method's arguments and is readable for at least eight words; `entry` is or
/// was its entry point since the last safepoint.
#[inline]
pub(crate) unsafe fn call(t: &Thread, method: MethodRef, entry: usize, arguments: *const u64) -> u64 {
    // SAFETY: passed on.
    let returned = unsafe {
        if method.has_plain_arguments {
            arch::call_compiled(method.address(), arguments, arguments, t, entry)
        } else {
            call_placing_arguments(t, method, entry, arguments)
        }
    };
    result_of(&method, returned)
}

/// # Safety
/// As for [`call`].
#[inline(never)]
unsafe fn call_placing_arguments(t: &Thread, method: MethodRef, entry: usize, arguments: *const u64) -> Returned {
    let (mut integers, mut floats) = ([0; INTEGER_ARGUMENTS], [0; FLOAT_ARGUMENTS]);
    for (index, place) in places(method.parameters.iter().copied()).enumerate() {
        // SAFETY: there is an argument for each parameter.
        let value = unsafe { *arguments.add(index) };
        match place {
            Place::Integer(register) => integers[register] = value,
            Place::Float(register) => floats[register] = value,
            Place::Overflow(slot) => t.info.overflow[slot].set(value),
        }
    }
    // SAFETY: the arguments are in their places.
    unsafe { arch::call_compiled(method.address(), integers.as_ptr(), floats.as_ptr(), t, entry) }
}

/// Continues an interpreted frame in OSR code.
///
/// # Safety
/// `entry` is code for the frame's method and loop, and `registers` are the frame's.
pub(crate) unsafe fn call_osr(t: &Thread, method: MethodRef, entry: usize, registers: *mut u64) -> u64 {
    let arguments = [registers as u64; FLOAT_ARGUMENTS];
    // SAFETY: passed on.
    result_of(&method, unsafe {
        arch::call_compiled(method.address(), arguments.as_ptr(), arguments.as_ptr(), t, entry)
    })
}

#[inline]
pub(crate) fn result_of(method: &Method, Returned(integer, float): Returned) -> u64 {
    if method.result.is_some_and(|ty| ty.kind().is_float()) { float.to_bits() } else { integer }
}

/// A call out of compiled code, in progress.
struct Exit<'t> {
    t: &'t Thread,
    saved: &'t mut Saved,
    boundary: *mut Frame,
}

impl<'t> Exit<'t> {
    /// `boundary` is storage that outlives the exit.
    #[inline]
    fn begin(t: &'t Thread, saved: &'t mut Saved, boundary: &'t mut Option<Frame>) -> Exit<'t> {
        let caller = t.frame.get();
        // SAFETY: a thread always has a frame.
        let boundary = boundary.insert(Frame::boundary(caller, saved.frame_pointer(), unsafe { (*caller).end }));
        t.frame.set(boundary);
        Exit { t, saved, boundary: t.frame.get() }
    }

    /// The compiled frame to which the stub will return.
    fn caller(&self) -> Option<CompiledFrame<'t>> {
        // SAFETY: the frame pointer is the stub's, or that of a compiled frame popped since.
        unsafe { CompiledFrame::caller_of(self.t, self.saved.frame_pointer()) }
    }

    fn pop(&mut self, frame: &CompiledFrame) {
        let saved_registers = frame.code.summary.saved_registers.iter();
        // SAFETY: the frame's prologue wrote these slots.
        let registers = saved_registers.map(|&(number, slot)| (number, unsafe { *frame.slot(slot) }));
        self.saved.pop_frame(frame.frame_pointer, registers);
        // SAFETY: the boundary outlives the exit.
        unsafe { (*self.boundary).set_stub_frame_pointer(frame.frame_pointer) };
    }

    #[inline]
    fn stress(&self) {
        if self.t.vm.config.stress.deopt && self.t.random().is_multiple_of(STRESS_PERIOD) {
            self.t.redirect_frames(|_| true);
        }
    }

    #[inline]
    fn finish(mut self) {
        if self.t.has_exception() {
            self.unwind();
        }
        // SAFETY: the boundary outlives the exit.
        self.t.frame.set(unsafe { (*self.boundary).caller });
    }

    #[inline(never)]
    fn unwind(&mut self) {
        // A redirected frame gets the exception through its own stub.
        while self.t.has_exception()
            && let Some(frame) = self.caller().filter(|frame| !frame.is_redirected)
        {
            match frame.site().on_throw() {
                OnThrow::Unwind => self.pop(&frame),
                OnThrow::Catch if self.t.is_catchable() => return,
                // The popped frames free their stack only as the stub returns, and a handler may need it.
                _ => return self.t.redirect(std::iter::once(frame)),
            }
        }
    }
}

/// Compiled code calls a method that has none.
pub(crate) extern "C" fn on_call(t: &Thread, saved: &mut Saved) {
    // SAFETY: the first argument of a Java call is its callee.
    let method = unsafe { Method::from_id(MethodId(saved.integer_argument(0) as usize)) };
    let mut boundary = None;
    let exit = Exit::begin(t, saved, &mut boundary);
    let write_arguments = |registers: *mut u64| {
        // SAFETY: there is room for each parameter, and for the stack's reserve beyond.
        let write = |(index, bits)| unsafe { *registers.add(index) = bits };
        if method.has_plain_arguments {
            return (1..=INTEGER_ARGUMENTS).map(|index| exit.saved.integer_argument(index)).enumerate().for_each(write);
        }
        let read = |place| match place {
            Place::Integer(register) => exit.saved.integer_argument(1 + register),
            Place::Float(register) => exit.saved.float_argument(register),
            Place::Overflow(slot) => t.info.overflow[slot].get(),
        };
        places(method.parameters.iter().copied()).map(read).enumerate().for_each(write);
    };
    method.add_samples(t.transition_weight.get());
    if method.entry() == arch::aged_entry() {
        t.vm.jit.on_aged_call(method);
    }
    // SAFETY: these are the method's arguments.
    if let Ok(bits) = unsafe { interpreter::interpret(t, method, write_arguments) } {
        exit.saved.set_result(bits);
    }
    exit.stress();
    exit.finish();
}

/// A call returns, or throws, to a frame that must not run on.
pub(crate) extern "C" fn on_redirected_return(t: &Thread, saved: &mut Saved) {
    let (_, return_address) = t.redirected.borrow_mut().pop().expect("a redirected frame is listed");
    // SAFETY: the stub has taken back this slot.
    unsafe { *arch::return_slot(saved.frame_pointer()) = return_address };
    let mut boundary = None;
    let mut exit = Exit::begin(t, saved, &mut boundary);
    let frame = exit.caller().expect("code on a stack is not freed");
    let lacks_handler = t.has_exception() && t.is_catchable() && frame.site().on_throw() == OnThrow::Deoptimize;
    exit.deoptimize(&frame, if lacks_handler { Cause::Exception } else { Cause::Abandoned });
    exit.finish();
}
