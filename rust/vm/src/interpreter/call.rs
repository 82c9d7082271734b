//! Calls into Java from Rust, and the methods that something else stands in for: natives, leaves,
//! linkers, and those that cannot run.

use std::sync::atomic::Ordering;

use bytecode::{Kind, Op};
use layout::Ref;

use super::{leave, report, resume};
use crate::metadata::{LinkError, Method, MethodRef, Role};
use crate::object::{IntoJava, Obj, Value};
use crate::program::instr::{self, Instr, stand_in};
use crate::runtime::native::{self, Arguments, Function, ShortLeaf};
use crate::runtime::{Frame, JResult, Running, Thread, Thrown};
use crate::{arch, class, invoke, jni};

/// Sets a frame that Rust calls apart from the one below it. See [`Frame::is_callee`].
const GAP: usize = align_of::<Frame>();

/// What `call::method` leads to.
pub(crate) fn call(t: &Running, method: MethodRef, arguments: &[Value]) -> JResult<u64> {
    let frame = push_call(t, method, arguments)?;
    // SAFETY: the frame is new.
    unsafe { run(t, method, frame) }
}

/// Like `call::method`, for a caller that has the arguments as registers hold them, and wants the result so.
///
/// # Safety
/// `arguments` are current values for the method's parameters.
#[inline]
pub unsafe fn call_with_bits(t: &Running, method: MethodRef, arguments: &[u64]) -> JResult<u64> {
    t.check_stacks()?;
    // SAFETY: passed on.
    unsafe { run(t, method, push_after(t.thread(), GAP, method, arguments.iter().copied())) }
}

/// # Safety
/// `frame` is the thread's innermost, is of `method`, has its arguments and has not started.
#[inline]
unsafe fn run(t: &Running, method: MethodRef, frame: *mut Frame) -> JResult<u64> {
    let thread = t.thread();
    let entry = method.entry();
    // SAFETY: passed on, and the token shows that this thread runs.
    unsafe {
        if entry == arch::interpreter_entry() || !t.carrier().may_enter_compiled_code() {
            return resume(thread, frame);
        }
        (*frame).hide();
        let bits = leave::call(thread, method, entry, (*frame).registers());
        t.stack().frame.set((*frame).caller);
        if t.has_exception() { Err(Thrown::pending()) } else { Ok(bits) }
    }
}

/// Like [`call`], but interprets the method's own code, whatever stands in for it.
pub(crate) fn call_body(t: &Running, method: MethodRef, arguments: &[Value]) -> JResult<u64> {
    let method = method.current();
    let start = class::translate(t, &method)?.program.start();
    let frame = push_call(t, method, arguments)?;
    // SAFETY: the token shows that this thread runs. The frame is its innermost, and has its arguments.
    unsafe {
        (*frame).ip = start;
        resume(t.thread(), frame)
    }
}

/// Calls `method` with a frame of `caller` beneath, for a method that asks who has called it.
/// `caller` takes no arguments, and does not run.
pub fn call_from<'t>(t: &'t Running, caller: MethodRef, method: MethodRef, arguments: &[Value]) -> JResult<Value<'t>> {
    assert!(caller.parameters.is_empty(), "{} takes arguments", *caller);
    t.check_stacks()?;
    // SAFETY: the frame needs no arguments, the call leaves it innermost again, and the result is current.
    unsafe {
        let frame = push(t.thread(), caller, std::iter::empty());
        (*frame).ip = instr::unprepared();
        let bits = call(t, method, arguments);
        t.stack().frame.set((*frame).caller);
        Ok(Value::from_bits(t, method.result.map(|ty| ty.kind()), bits?))
    }
}

/// Runs `work` above a frame of `caller` that is at its call at this source offset, for code that looks at the stack.
/// The frame's registers are zero, and it does not run.
pub fn above_call_site<R>(t: &Running, caller: MethodRef, offset: u32, work: impl FnOnce() -> R) -> JResult<R> {
    let caller = caller.current();
    let translation = class::translate(t, &caller)?;
    let code = &translation.body.code;
    let is_it = |&pc: &usize| code.offsets[pc] == offset && matches!(code.ops[pc], Op::Invoke { .. });
    let Some(pc) = (0..code.ops.len()).find(is_it) else {
        return Err(t.throw("java/lang/IllegalArgumentException", format!("{} has no call at {offset}", *caller)));
    };
    let below = t.stack().frame.get();
    // SAFETY: the frame is written only if it fits, holds no references, and `work` leaves it innermost again.
    unsafe {
        let frame = (*below).end.byte_add(GAP);
        let size = size_of::<Frame>() + translation.program.registers() * size_of::<u64>();
        if frame.wrapping_byte_add(size) > t.stack().frame_limit.get() {
            return Err(t.throw_stack_overflow());
        }
        Frame::write_at(frame, below, caller, pc as bytecode::Pc);
        t.stack().frame.set(frame);
    }
    let result = work();
    t.stack().frame.set(below);
    Ok(result)
}

/// Runs a method in a nested interpreter.
///
/// # Safety
/// The caller is `thread`, and is running. `write_arguments` fills the registers with current values for
/// the method's parameters.
#[inline]
pub(crate) unsafe fn interpret(
    thread: &Thread,
    method: MethodRef,
    write_arguments: impl FnOnce(*mut u64),
) -> JResult<u64> {
    // SAFETY: passed on.
    unsafe {
        if thread.is_out_of_stack() {
            return Err(thread.scope(Running::throw_stack_overflow));
        }
        let frame = push(thread, method, std::iter::empty());
        write_arguments((*frame).registers());
        if !std::ptr::eq((*frame).ip, &instr::FUNCTION) {
            return resume(thread, frame);
        }
        let bits = call_function(thread, frame);
        thread.stack().frame.set((*frame).caller);
        if thread.carrier().has_exception() { Err(Thrown::pending()) } else { Ok(bits) }
    }
}

/// If the method has code that this thread may enter, runs the whole frame there.
///
/// # Safety
/// The caller is `thread`, and is running. `frame` is its innermost frame, and has not started.
#[inline]
pub(super) unsafe fn run_compiled(thread: &Thread, frame: *mut Frame) -> bool {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        let entry = method.entry();
        let is_compiled = entry != arch::interpreter_entry() && thread.carrier().may_enter_compiled_code();
        if is_compiled {
            (*frame).hide();
            let bits = leave::call(thread, method, entry, (*frame).registers());
            if !thread.carrier().has_exception() {
                (*frame).finish(bits);
            }
        }
        is_compiled
    }
}

/// # Safety
/// `frame` is the innermost frame, at a stand-in.
pub(super) unsafe fn run_stand_in(t: &Running, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on; until it starts, a frame's registers are its arguments.
    unsafe {
        let method = (*frame).method();
        if let Some(pc) = (*frame).pc() {
            // Only a stepped copy has stand-ins inside its code, one before each of the original's operations.
            report::step(t, &*frame, pc)?;
            (*frame).ip = (*frame).ip.add(1);
            return Ok(());
        }
        (*frame).reserve(method.parameters.len() + 1);
        let argument = |index: usize| {
            let is_reference = method.parameters.get(index) == Some(&Kind::Ref);
            is_reference.then(|| t.nullable(*(*frame).registers().add(index).cast::<Ref>()))?
        };
        match ((*(*frame).ip).a, &method.role) {
            (stand_in::HOST, _) => {
                let mut arguments = smallvec::SmallVec::<[Value; 6]>::new();
                for (index, &kind) in method.parameters.iter().enumerate() {
                    arguments.push(Value::from_bits(t, Some(kind), *(*frame).registers().add(index)));
                }
                t.poll()?;
                let result = t.vm().config.host.intercept(t, method, &arguments)?;
                assert!(result.kind() == method.result.map(|ty| ty.kind()), "a wrong result for {}", *method);
                (*frame).finish(result.into_bits());
            }
            (stand_in::JNI, _) => {
                if method.counters.add_samples(t.carrier().steering.weight.get()) {
                    t.vm().tiering.on_entry(t, method);
                }
                let bits = jni::call_generic(t, &*frame)?;
                (*frame).finish(bits);
            }
            (stand_in::LINKER, &Role::Linker(linker)) => {
                let last = argument(method.parameters.len().wrapping_sub(1));
                let target = invoke::linker_target(t, linker, argument(0), last)?;
                (*frame).method = Some(target);
                (*frame).ip = target.start.instr.load(Ordering::Acquire);
                run_compiled(t.thread(), frame);
            }
            _ => {
                let start = std::ptr::from_ref(prepare(t, &method, argument(0))?).cast_mut();
                let _ = method.start.instr.compare_exchange(
                    instr::unprepared(),
                    start,
                    Ordering::Release,
                    Ordering::Relaxed,
                );
                (*frame).ip = start;
            }
        }
    }
    Ok(())
}

/// Decides how the method runs, and returns its first instruction.
fn prepare<'m>(t: &Running, method: &'m Method, receiver: Option<Obj>) -> JResult<&'m Instr> {
    match &method.role {
        Role::Linker(_) => return Ok(&instr::LINKER),
        Role::Foreign => return Ok(&instr::FUNCTION),
        Role::Fails(error) => return Err(t.throw_link_error(error)),
        Role::Stub(_) => return Ok(&instr::INTERCEPTED),
        Role::Declared(_) | Role::Revised { .. } | Role::Copy { .. } => {}
    }
    if let Some(function) = t.vm().bindings.find(method) {
        native::bind(method, function);
        Ok(&instr::FUNCTION)
    } else if method.is_native() {
        prepare_native(t, method)
    } else if method.is_abstract() {
        let class = receiver.map_or(method.holder, Obj::class);
        Err(t.throw_link_error(&LinkError::abstract_method(&class, method)))
    } else {
        Ok(class::translate(t, method)?.program.start())
    }
}

/// For a native that has no binding.
fn prepare_native(t: &Running, method: &Method) -> JResult<&'static Instr> {
    if jni::link(t, method.to_ref())?.is_some() {
        return Ok(&instr::JNI);
    }
    if !method.holder.is_library {
        return Err(jni::throw_unlinked(t, method));
    }
    // These only prepare the C code that the VM's own natives replace.
    if matches!(&*method.name, "registerNatives" | "initIDs" | "initNative") && method.descriptor.ends_with(")V") {
        return Ok(&instr::RETURN);
    }
    Err(t.throw("java/lang/UnsatisfiedLinkError", format!("native method {method} is not implemented")))
}

/// Calls a method's Rust function. An exception is left in the thread.
///
/// # Safety
/// The caller is `thread`, and is running. `frame` is its innermost frame, has not started, and is of a method with a
/// function.
#[inline(never)]
pub(super) unsafe fn call_function(thread: &Thread, frame: *mut Frame) -> u64 {
    // SAFETY: passed on. A frame has its arguments, and the stack has room beyond them.
    unsafe {
        let callee = (*frame).method();
        let method = &*callee;
        let registers = (*frame).registers();
        match *native::bound(method).unwrap_unchecked() {
            Function::ShortLeaf(short) if short.limit.admits(|index| *registers.add(index) as i32) => {
                call_leaf(method, (short.leaf)(), registers)
            }
            Function::Native(native) | Function::ShortLeaf(&ShortLeaf { native, .. }) => {
                (*frame).reserve(method.parameters.len() + 1);
                let arguments = || Arguments { kinds: &method.parameters, registers };
                thread.scope(|t| t.contain_panic(|| native(t, arguments()))).unwrap_or(0)
            }
            Function::Leaf(address) => call_leaf(method, address(), registers),
        }
    }
}

/// # Safety
/// `address` is the method's leaf, and `registers` has its arguments and is readable for ten words.
#[inline(always)]
unsafe fn call_leaf(method: &Method, address: usize, registers: *const u64) -> u64 {
    // With one class of arguments, each is already at its register's index.
    let is_uniform = method.has_plain_arguments || method.parameters.len() == 1;
    // SAFETY: passed on.
    unsafe {
        let (integers, floats) =
            if is_uniform { (*registers.cast(), *registers.cast()) } else { sort_arguments(method, registers) };
        leave::result_of(method, arch::call_leaf(address, integers, floats))
    }
}

/// # Safety
/// `registers` has a value for each parameter.
unsafe fn sort_arguments(method: &Method, registers: *const u64) -> ([u64; 10], [u64; 4]) {
    let mut integers = [0; 10];
    let mut floats = [0; 4];
    let mut next_integer = integers.iter_mut();
    let mut next_float = floats.iter_mut();
    for (index, kind) in method.parameters.iter().enumerate() {
        let place = if kind.is_float() { next_float.next() } else { next_integer.next() };
        // SAFETY: passed on.
        *place.expect("a leaf has few parameters") = unsafe { *registers.add(index) };
    }
    (integers, floats)
}

/// Pushes the frame of a call from Rust.
#[inline]
fn push_call(t: &Running, method: MethodRef, arguments: &[Value]) -> JResult<*mut Frame> {
    let kinds = arguments.iter().map(IntoJava::kind);
    assert!(kinds.eq(method.parameters.iter().copied().map(Some)), "wrong arguments for {}", *method);
    t.check_stacks()?;
    // SAFETY: the arguments are current, and of the right kinds.
    Ok(unsafe { push_after(t.thread(), GAP, method, arguments.iter().map(|&argument| argument.into_bits())) })
}

/// Pushes a frame that is about to start.
///
/// # Safety
/// The caller is `thread`, and is running. `arguments` are current values for the method's parameters.
#[inline]
pub(super) unsafe fn push(thread: &Thread, method: MethodRef, arguments: impl Iterator<Item = u64>) -> *mut Frame {
    // SAFETY: passed on.
    unsafe { push_after(thread, 0, method, arguments) }
}

/// Like [`push`], `gap` bytes past the end of the innermost frame.
///
/// # Safety
/// As for [`push`].
#[inline]
unsafe fn push_after(
    thread: &Thread,
    gap: usize,
    method: MethodRef,
    arguments: impl Iterator<Item = u64>,
) -> *mut Frame {
    let caller = thread.stack().frame.get();
    // SAFETY: the stack has a reserve beyond the last frame that was checked.
    unsafe {
        let frame = (*caller).end.byte_add(gap);
        frame.write(Frame { caller, method: Some(method), ip: method.start.instr.load(Ordering::Acquire), end: frame });
        (*frame).reserve(method.parameters.len() + 1);
        arguments.enumerate().for_each(|(index, bits)| *(*frame).registers().add(index) = bits);
        thread.stack().frame.set(frame);
        frame
    }
}
