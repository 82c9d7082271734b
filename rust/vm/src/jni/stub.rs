//! The machine code through which a hot native is called.
//!
//! A stub is entered like any compiled method, and finds its C function in the method that it is given. So natives of
//! one [`Shape`] share it. It does only what is common, in this order:
//!
//! 1. If the poll is armed, the stack is short, the host has not been told or there is no function, it hands the whole
//!    call to the generic path.
//! 2. It builds a [`StubFrame`] on the native stack, and lists that as the thread's innermost.
//! 3. It blocks the thread, calls C, and makes the thread run again.
//! 4. It returns, unless the world is stopping, C has thrown or has made local references, or the result is a reference.
//!    Those cases, monitors, and calls from under C that has local references, go through [`finish`].
//!
//! It has no sites. The frame's `ip` is an address in the stub, by which a collection of the code cache sees it in use.

use std::mem::offset_of;

use bytecode::{Access, Kind, Type};
use layout::call::{Place, RuntimeCall, places};
use layout::{ClassInfo, ThreadInfo};
use smallvec::SmallVec;

use super::call;
use crate::arch::assembler::{
    Assembler, At, Condition, Label, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, Register, Vector,
};
use crate::arch::{self, CPlace, c_places};
use crate::metadata::{Class, Method};
use crate::monitor;
use crate::object::{Locals, Mark};
use crate::program::Start;
use crate::runtime::{Env, Frame, Thread, Vm};

const WORD: usize = size_of::<usize>();

const THREAD: Register = R15;
/// These are preserved by C, and a Java call need not preserve them. The method is needed only before the call, and then
/// makes way for the base of the locals.
const METHOD: Register = RBX;
const FUNCTION: Register = R12;
const OUTER_FRAME: Register = R13;
const OUTER_TOP: Register = R14;
const OUTER_BASE: Register = RBX;

const EXCEPTION: At = At(THREAD, offset_of!(ThreadInfo, exception));
const INNERMOST: At = At(THREAD, Thread::INNERMOST_OFFSET);
const IS_RUNNING: At = At(THREAD, Thread::IS_RUNNING_OFFSET);
const LOCALS_TOP: At = At(THREAD, Thread::ENV_OFFSET + offset_of!(Env, locals) + Locals::TOP_OFFSET);
const LOCALS_BASE: At = At(THREAD, Thread::ENV_OFFSET + offset_of!(Env, locals) + Locals::BASE_OFFSET);

/// All that a stub knows of its natives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    is_static: bool,
    is_synchronized: bool,
    /// The receiver included.
    parameters: SmallVec<[Kind; 16]>,
    result: Option<Type>,
}

impl Shape {
    pub fn of(method: &Method) -> Shape {
        Shape {
            is_static: method.is_static(),
            is_synchronized: method.access.contains(Access::SYNCHRONIZED),
            parameters: method.parameters.clone(),
            result: method.result,
        }
    }

    /// Where C wants the `JNIEnv*`, the class if the native is static, and then each parameter.
    fn c_places(&self) -> impl Iterator<Item = CPlace> {
        let leading = std::iter::repeat_n(false, 1 + usize::from(self.is_static));
        c_places(leading.chain(self.parameters.iter().map(|kind| kind.is_float())))
    }
}

/// What a stub keeps above the arguments that it passes on the stack. The native's registers follow.
#[repr(C)]
struct StubFrame {
    boundary: Frame,
    frame: Frame,
}

pub(crate) struct Stub {
    pub code: Vec<u8>,
    /// How far the stack pointer is below the frame pointer.
    pub frame_size: u32,
}

/// The stub for `shape` in this VM. It holds no address of its own, so it can go anywhere.
pub(crate) fn generate(vm: &Vm, shape: &Shape) -> Stub {
    let outgoing = WORD * shape.c_places().filter(|place| matches!(place, CPlace::Stack(_))).count();
    let frame_size = (outgoing + size_of::<StubFrame>() + WORD * shape.parameters.len()).next_multiple_of(16);
    let mut stub = Generator { code: Assembler::default(), shape, outgoing };
    let [mut generic, mut slow_return, mut throw] = Default::default();

    stub.code.open_frame(frame_size);
    stub.check_entry(&mut generic);
    stub.store_arguments();
    stub.list_frame();
    if shape.is_synchronized {
        stub.call_runtime(lock as *const ());
        stub.jump_if_thrown(&mut throw);
    }
    stub.pass_arguments();
    stub.code.load(OUTER_TOP, LOCALS_TOP);
    stub.code.load(OUTER_BASE, LOCALS_BASE);
    if !shape.is_synchronized && shape.result != Some(Type::Ref) {
        stub.call_quickly(vm, &mut slow_return);
    }
    stub.code.store(LOCALS_BASE, OUTER_TOP);
    stub.call_function(vm);
    stub.code.bind(slow_return);
    stub.return_slowly(throw);
    stub.code.bind(generic);
    stub.hand_over(arch::interpreter_entry());
    Stub { code: stub.code.bytes, frame_size: frame_size as u32 }
}

struct Generator<'s> {
    code: Assembler,
    shape: &'s Shape,
    /// The bytes of C's arguments on the stack.
    outgoing: usize,
}

impl Generator<'_> {
    /// A place in the [`StubFrame`].
    fn own(&self, offset: usize) -> At {
        At(RSP, self.outgoing + offset)
    }

    fn register(&self, index: usize) -> At {
        self.own(size_of::<StubFrame>() + WORD * index)
    }

    /// It leaves the arguments as they came.
    fn check_entry(&mut self, generic: &mut Label) {
        let code = &mut self.code;
        code.compare(RSP, At(THREAD, offset_of!(ThreadInfo, limit)));
        code.jump_if(Condition::Below, generic);
        code.test_flag(At(THREAD, Thread::ENV_OFFSET + offset_of!(Env, is_host_told)));
        code.jump_if(Condition::Equal, generic);
        code.load(FUNCTION, At(RDI, offset_of!(Method, start) + offset_of!(Start, function)));
        code.test(FUNCTION);
        code.jump_if(Condition::Equal, generic);
        code.copy(METHOD, RDI);
    }

    fn store_arguments(&mut self) {
        for (index, place) in places(self.shape.parameters.iter().copied()).enumerate() {
            let register = self.register(index);
            match place {
                Place::Integer(number) => self.code.store(register, arch::argument_register(1 + number)),
                Place::Float(number) => self.code.store_vector(register, Vector(number as u8)),
                Place::Overflow(slot) => {
                    self.code.load(RAX, At(THREAD, offset_of!(ThreadInfo, overflow) + WORD * slot));
                    self.code.store(register, RAX);
                }
            }
        }
    }

    /// Fills in the [`StubFrame`]. Neither of its frames takes room on the interpreter's stack.
    fn list_frame(&mut self) {
        let start = self.outgoing;
        let boundary = |field| At(RSP, start + offset_of!(StubFrame, boundary) + field);
        let frame = |field| At(RSP, start + offset_of!(StubFrame, frame) + field);
        let code = &mut self.code;
        code.load(OUTER_FRAME, INNERMOST);
        code.load(RCX, At(OUTER_FRAME, offset_of!(Frame, end)));
        code.store(boundary(offset_of!(Frame, caller)), OUTER_FRAME);
        code.store_zero(boundary(offset_of!(Frame, method)));
        code.store(boundary(offset_of!(Frame, ip)), RBP);
        code.store(boundary(offset_of!(Frame, end)), RCX);

        code.address(RAX, boundary(0));
        code.store(frame(offset_of!(Frame, caller)), RAX);
        code.store(frame(offset_of!(Frame, method)), METHOD);
        code.own_address();
        code.store(frame(offset_of!(Frame, ip)), RAX);
        code.store(frame(offset_of!(Frame, end)), RCX);
        code.address(RAX, frame(0));
        code.store(INNERMOST, RAX);
    }

    fn pass_arguments(&mut self) {
        self.code.address(RDI, At(THREAD, Thread::ENV_OFFSET));
        if self.shape.is_static {
            self.code.load(RSI, At(METHOD, offset_of!(Method, holder)));
            self.code.load(RSI, At(RSI, offset_of!(Class, record)));
            self.code.address(RSI, At(RSI, offset_of!(ClassInfo, mirror)));
        }
        let places = self.shape.c_places().skip(1 + usize::from(self.shape.is_static));
        for (index, place) in places.enumerate() {
            match place {
                CPlace::Integer(number) => self.load_argument(arch::argument_register(number), index),
                CPlace::Vector(number) => self.code.load_vector(Vector(number as u8), self.register(index)),
                CPlace::Stack(word) => {
                    self.load_argument(RAX, index);
                    self.code.store(At(RSP, WORD * word), RAX);
                }
            }
        }
    }

    /// A reference is passed as the address of its register, unless it is null.
    fn load_argument(&mut self, to: Register, index: usize) {
        let register = self.register(index);
        if self.shape.parameters[index] != Kind::Ref {
            return self.code.load(to, register);
        }
        self.code.address(to, register);
        let is_receiver = index == 0 && !self.shape.is_static;
        if !is_receiver {
            self.code.test_word(register);
            self.code.load_if_equal(to, register);
        }
    }

    fn call_function(&mut self, vm: &Vm) {
        self.code.store_flag(IS_RUNNING, false);
        self.code.call(FUNCTION);
        self.code.store_flag(IS_RUNNING, true);
        if vm.safepoints.needs_fence_from_c() {
            self.code.fence();
        }
    }

    /// Stores are most of a stub's time. Unless it is called back by C that has local references, the native's frame of
    /// those already starts in the right place. Otherwise this falls through.
    fn call_quickly(&mut self, vm: &Vm, slow_return: &mut Label) {
        let mut is_nested = Label::default();
        self.code.compare(OUTER_TOP, LOCALS_BASE);
        self.code.jump_if(Condition::NotEqual, &mut is_nested);
        self.call_function(vm);
        self.code.constant(RCX, vm.safepoints.stopping_flag_address());
        self.code.test_flag(At(RCX, 0));
        self.code.jump_if(Condition::NotEqual, slow_return);
        self.jump_if_thrown(slow_return);
        self.code.compare(OUTER_TOP, LOCALS_TOP);
        self.code.jump_if(Condition::NotEqual, slow_return);

        self.code.store(INNERMOST, OUTER_FRAME);
        self.shape.result.inspect(|&ty| self.code.widen_result(ty));
        self.code.close_frame();
        self.code.ret();
        self.code.bind(is_nested);
    }

    fn return_slowly(&mut self, mut throw: Label) {
        if self.shape.result.is_some_and(|ty| ty.kind().is_float()) {
            self.code.copy_from_vector(RDX, Vector(0));
        } else {
            self.code.copy(RDX, RAX);
        }
        self.code.copy(RCX, OUTER_TOP);
        self.code.copy(arch::argument_register(4), OUTER_BASE);
        self.call_runtime(finish as *const ());
        self.jump_if_thrown(&mut throw);
        self.code.copy_to_vector(Vector(0), RAX);
        self.code.close_frame();
        self.code.ret();

        // To the runtime it looks as if the stub's caller had thrown.
        self.code.bind(throw);
        self.code.constant(RDI, RuntimeCall::Throw as usize);
        self.code.load(RSI, EXCEPTION);
        self.hand_over(arch::integer_runtime_entry());
    }

    fn jump_if_thrown(&mut self, label: &mut Label) {
        self.code.test_word(EXCEPTION);
        self.code.jump_if(Condition::NotEqual, label);
    }

    /// Calls [`lock`] or [`finish`].
    fn call_runtime(&mut self, function: *const ()) {
        self.code.copy(RDI, THREAD);
        self.code.address(RSI, self.own(0));
        self.code.constant(RAX, function as usize);
        self.code.call(RAX);
    }

    /// Leaves the stub for good, so that `target` returns to the stub's caller.
    fn hand_over(&mut self, target: usize) {
        self.code.close_frame();
        self.code.constant(RAX, target);
        self.code.jump(RAX);
    }
}

/// Takes a synchronized native's monitor. If that throws, the frame is taken off the list.
///
/// # Safety
/// Only a stub calls it, with its frame listed.
unsafe extern "C" fn lock(thread: &Thread, own: &StubFrame) {
    // SAFETY: the stub runs on this thread, and the frame has its arguments.
    unsafe {
        let is_locked = call::monitor_of(&own.frame).is_none_or(|object| monitor::try_lock(thread, object));
        if !is_locked && thread.scope(|t| t.contain_panic(|| call::lock(t, &own.frame))).is_err() {
            thread.stack().frame.set(own.boundary.caller);
        }
    }
}

/// Ends a call whose function has returned `bits`, and takes the frame off the list. An exception is left in the thread.
///
/// # Safety
/// Only a stub calls it, with its frame listed, and with the locals' `top` and `base` from before the call.
unsafe extern "C" fn finish(thread: &Thread, own: &StubFrame, bits: u64, top: usize, base: usize) -> u64 {
    thread.vm().safepoints.return_from_c(thread.carrier());
    // SAFETY: the stub is on this thread, which now runs, and the frame has its arguments.
    let result = unsafe { thread.scope(|t| t.contain_panic(|| call::finish(t, &own.frame, Mark { top, base }, bits))) };
    thread.stack().frame.set(own.boundary.caller);
    result.unwrap_or(0)
}
