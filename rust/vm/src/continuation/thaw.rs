//! Reads a frozen continuation, and puts its frames back on a stack.

use std::sync::atomic::Ordering::Relaxed;

use layout::object::ELEMENTS_OFFSET;

use super::words::{AWAITED, Pending, Words};
use crate::metadata::MethodRef;
use crate::monitor;
use crate::object::Obj;
use crate::runtime::{Activation, Frame, JResult, Running};

/// The fields that the VM adds to `Continuation`. Both are null unless it is frozen.
pub const WORDS: &str = "<words>";
pub const REFERENCES: &str = "<references>";

pub struct Frozen<'t> {
    continuation: Obj<'t>,
    words: Obj<'t>,
    references: Obj<'t>,
}

impl<'t> Frozen<'t> {
    pub fn of(continuation: Obj<'t>) -> Option<Frozen<'t>> {
        let words = continuation.get::<Option<Obj>>(WORDS)?;
        Some(Frozen { continuation, words, references: continuation.get::<Option<Obj>>(REFERENCES)? })
    }

    /// # Safety
    /// The caller uses the result only up to the next safepoint.
    unsafe fn words(&self) -> Words<'_> {
        // SAFETY: passed on, and the array never changes.
        Words(unsafe { &*self.words.elements() })
    }

    pub fn pending(&self) -> Pending {
        // SAFETY: the words are read at once.
        unsafe { self.words() }.pending()
    }

    pub fn reentries(&self) -> u32 {
        // SAFETY: the words are read at once.
        unsafe { self.words() }.reentries()
    }

    pub fn awaited(&self) -> Option<Obj<'t>> {
        self.references.element(AWAITED).get()
    }

    /// Puts the frames on top of the stack, gives this thread their locks, and returns the outermost. The innermost is
    /// still at its operation.
    ///
    /// # Safety
    /// The caller runs those frames, or unwinds them, before it returns to its own.
    pub unsafe fn thaw(self, t: &Running) -> JResult<*mut Frame> {
        let mut top = t.stack().frame.get();
        // SAFETY: there is no safepoint until the frames are listed. Each is written only if it fits, and the words name
        // only its registers and the continuation's references. A lock that it holds has a monitor already.
        unsafe {
            let outermost = (*top).end;
            let references = self.references.raw().at::<u64>(ELEMENTS_OFFSET);
            for frozen in self.words().frames() {
                let frame = (*top).end;
                if frame.wrapping_byte_add(frame_bytes(frozen.method)) > t.stack().frame_limit.get() {
                    return Err(t.throw_stack_overflow());
                }
                Frame::write_at(frame, top, frozen.method, frozen.pc);
                let registers = (*frame).registers();
                frozen
                    .references()
                    .for_each(|(register, index)| *registers.add(register.into()) = *references.add(index));
                frozen.numbers().for_each(|(register, bits)| *registers.add(register.into()) = bits);
                top = frame;
            }
            for &index in self.words().locks() {
                let lock = self.references.element(index as usize).get::<Option<Obj>>();
                lock.inspect(|&lock| monitor::inflated(t, lock).owner.store(t.id(), Relaxed));
            }
            t.stack().frame.set(top);
            self.continuation.set(WORDS, None::<Obj>);
            self.continuation.set(REFERENCES, None::<Obj>);
            Ok(outermost)
        }
    }
}

pub fn frame_bytes(method: MethodRef) -> usize {
    let registers = method.translation.get().map_or(0, |translation| translation.program.registers());
    size_of::<Frame>() + registers * size_of::<u64>()
}

/// The activations of a continuation that has yielded, innermost first. It keeps their classes loaded until it runs again.
pub fn activations(continuation: Obj) -> Vec<Activation> {
    let Some(frozen) = Frozen::of(continuation) else { return Vec::new() };
    // SAFETY: the handle keeps the continuation alive, and there is no safepoint here.
    let frames = unsafe { frozen.words().frames() };
    let mut all = Vec::from_iter(frames.map(|frame| Activation { method: frame.method, pc: Some(frame.pc) }));
    all.reverse();
    all
}
