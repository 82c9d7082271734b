//! Interpreter frames: a header, then a 64-bit register for each of the method's and a spare one
//! that takes unused results.
//!
//! ```text
//! | caller | method | ip | end | r0 | r1 | ... | spare | caller | method | ...
//! ^ a frame                                            ^ its `end`, where its callee goes
//! ```
//!
//! The arguments arrive in the first registers. A frame has no map of its own: the method's liveness at `ip` says which
//! registers hold references. `walk` shows how frames and boundaries make up a stack.

use bytecode::{Kind, Pc, Type};

use crate::metadata::MethodRef;
use crate::program::instr::{self, Instr};

#[repr(C)]
pub struct Frame {
    pub caller: *mut Frame,
    /// `None` in a boundary, which marks where compiled code called out, or the bottom of the stack.
    pub(crate) method: Option<MethodRef>,
    /// The instruction in progress, while the fast loop is not running this frame. A boundary keeps
    /// its stub's frame pointer here.
    pub(crate) ip: *const Instr,
    /// Where the next frame goes.
    pub end: *mut Frame,
}

impl Frame {
    pub fn boundary(caller: *mut Frame, stub_frame_pointer: usize, end: *mut Frame) -> Frame {
        Frame { caller, method: None, ip: stub_frame_pointer as *const Instr, end }
    }

    /// Zero unless this is a boundary.
    pub fn stub_frame_pointer(&self) -> usize {
        if self.method.is_none() { self.ip as usize } else { 0 }
    }

    pub fn set_stub_frame_pointer(&mut self, frame_pointer: usize) {
        self.ip = frame_pointer as *const Instr;
    }

    /// Writes a frame that is at `pc`, with every register zero.
    ///
    /// # Safety
    /// There is room at `at`, and the method has been translated.
    pub unsafe fn write_at(at: *mut Frame, caller: *mut Frame, method: MethodRef, pc: Pc) {
        let program = &method.translation.get().expect("compiled methods have been translated").program;
        // SAFETY: passed on.
        unsafe {
            at.write(Frame { caller, method: Some(method), ip: program.instr(pc), end: at });
            (*at).reserve(program.registers());
            (*at).registers().write_bytes(0, program.registers());
        }
    }

    #[inline]
    pub fn method(&self) -> MethodRef {
        self.method.expect("a boundary has no method")
    }

    #[inline]
    pub fn registers(&self) -> *mut u64 {
        (std::ptr::from_ref(self) as usize + size_of::<Frame>()) as *mut u64
    }

    #[inline]
    pub(crate) fn reserve(&mut self, registers: usize) {
        self.end = self.registers().wrapping_add(registers).cast();
    }

    /// `None` before the first operation and in a stand-in. The live registers are then the arguments.
    pub fn pc(&self) -> Option<Pc> {
        self.method?.translation.get()?.program.pc_of(self.ip)
    }

    pub(crate) fn jump(&mut self, pc: Pc) {
        self.ip = self.method().translation.get().expect("a frame with a position has code").program.instr(pc);
    }

    /// Whether the frame stands for an activation. One that has handed over to compiled code does not.
    pub fn is_visible(&self) -> bool {
        self.method.is_some() && !std::ptr::eq(self.ip, &instr::HIDDEN)
    }

    /// Whether the frame below made this one by a call of its own. A frame that the VM calls on the way,
    /// such as a class initialiser's, leaves a gap.
    pub fn is_callee(&self) -> bool {
        // SAFETY: a frame's caller outlives it.
        unsafe { self.caller.as_ref() }.is_some_and(|caller| std::ptr::eq(caller.end, self))
    }

    /// Whether the host is running the method. If it goes on to the body, that has a frame of its own.
    pub fn is_intercepted(&self) -> bool {
        std::ptr::eq(self.ip, &instr::INTERCEPTED)
    }

    pub(crate) fn hide(&mut self) {
        self.ip = &instr::HIDDEN;
    }

    /// Makes the frame return `bits` as the interpreter's next act.
    ///
    /// # Safety
    /// There is no safepoint before that.
    #[inline]
    pub(crate) unsafe fn finish(&mut self, bits: u64) {
        // SAFETY: every frame has at least the spare register.
        unsafe { *self.registers() = bits };
        self.ip = if self.method().result == Some(Type::Ref) { &instr::RETURN_REFERENCE } else { &instr::RETURN };
    }

    /// Gives the operation in progress its result, if it has one, and moves past it.
    ///
    /// # Safety
    /// The frame is at an operation that falls through.
    pub unsafe fn complete_operation(&mut self, result: impl FnOnce(Kind) -> u64) {
        let method = self.method();
        let operation = method.code().zip(self.pc()).map(|(code, pc)| code.ops[pc as usize]);
        // SAFETY: an operation names only its frame's registers, and another follows it.
        unsafe {
            if let Some((kind, register)) = operation.and_then(|operation| operation.definition()) {
                *self.registers().add(usize::from(register)) = result(kind);
            }
            self.ip = self.ip.add(1);
        }
    }
}
