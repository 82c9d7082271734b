//! Calls into Java from Rust, and the methods that something else stands in for: natives, leaves,
//! linkers, and those that cannot run.

use std::sync::atomic::Ordering;

use bytecode::Kind;
use layout::Ref;

use super::instr::{self, Instr, stand_in};
use super::{Frame, resume};
use crate::class::LinkError;
use crate::jit::Hold;
use crate::native::{Arguments, Binding, Function, ShortLeaf};
use crate::{FromJava, IntoJava, JResult, Method, MethodRef, Obj, Role, Thread, Thrown, Value, arch, compiled, invoke};

/// Sets a frame that Rust calls apart from the one below it. See [`Frame::is_callee`].
const GAP: usize = align_of::<Frame>();

/// Pushes a frame that is about to start.
///
/// # Safety
/// `arguments` are current values for the method's parameters.
#[inline]
pub(super) unsafe fn push(t: &Thread, method: MethodRef, arguments: impl Iterator<Item = u64>) -> *mut Frame {
    // SAFETY: passed on.
    unsafe { push_after(t, 0, method, arguments) }
}

/// Like [`push`], `gap` bytes past the end of the innermost frame.
///
/// # Safety
/// As for [`push`].
#[inline]
unsafe fn push_after(t: &Thread, gap: usize, method: MethodRef, arguments: impl Iterator<Item = u64>) -> *mut Frame {
    let caller = t.frame.get();
    // SAFETY: the stack has a reserve beyond the last frame that was checked.
    unsafe {
        let frame = (*caller).end.byte_add(gap);
        frame.write(Frame { caller, method: Some(method), ip: method.start.load(Ordering::Acquire), end: frame });
        (*frame).reserve(method.parameters.len() + 1);
        arguments.enumerate().for_each(|(index, bits)| *(*frame).registers().add(index) = bits);
        t.frame.set(frame);
        frame
    }
}

/// If the method has code that this thread may enter, runs the whole frame there.
///
/// # Safety
/// `frame` is the innermost frame, and has not started.
#[inline]
pub(super) unsafe fn run_compiled(t: &Thread, frame: *mut Frame) -> bool {
    // SAFETY: passed on.
    unsafe {
        let method = (*frame).method();
        let entry = method.entry();
        let is_compiled = entry != arch::interpreter_entry() && t.interpret_only.get() == 0;
        if is_compiled {
            (*frame).hide();
            let bits = compiled::call(t, method, entry, (*frame).registers());
            if !t.has_exception() {
                (*frame).finish(bits);
            }
        }
        is_compiled
    }
}

/// Runs a method in a nested interpreter.
///
/// # Safety
/// `write_arguments` fills the registers with current values for the method's parameters.
#[inline]
pub(crate) unsafe fn interpret(t: &Thread, method: MethodRef, write_arguments: impl FnOnce(*mut u64)) -> JResult<u64> {
    t.check_stacks()?;
    // SAFETY: passed on.
    unsafe {
        let frame = push(t, method, std::iter::empty());
        write_arguments((*frame).registers());
        if !std::ptr::eq((*frame).ip, &instr::FUNCTION) {
            return resume(t, frame);
        }
        let bits = call_function(t, frame);
        t.frame.set((*frame).caller);
        if t.has_exception() { Err(Thrown::pending()) } else { Ok(bits) }
    }
}

/// # Safety
/// `frame` is the innermost frame, at a stand-in.
pub(super) unsafe fn run_stand_in(t: &Thread, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on; until it starts, a frame's registers are its arguments.
    unsafe {
        let method = (*frame).method();
        if let Some(pc) = (*frame).pc() {
            report_step(t, method, pc / 2)?;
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
                let value = |(index, &kind)| Value::from_bits(t, Some(kind), *(*frame).registers().add(index));
                let arguments: smallvec::SmallVec<[Value; 6]> =
                    method.parameters.iter().enumerate().map(value).collect();
                t.poll()?;
                let result = t.vm.config.host.intercept(t, method, &arguments)?;
                assert!(result.kind() == method.result.map(|ty| ty.kind()), "a wrong result for {}", *method);
                (*frame).finish(result.into_bits());
            }
            (stand_in::LINKER, &Role::Linker(linker)) => {
                let last = argument(method.parameters.len().wrapping_sub(1));
                let target = invoke::linker_target(t, linker, argument(0), last)?;
                ((*frame).method, (*frame).ip) = (Some(target), target.start.load(Ordering::Acquire));
                run_compiled(t, frame);
            }
            _ => {
                let start = std::ptr::from_ref(method.prepare(t, argument(0))?).cast_mut();
                let _ = method.start.compare_exchange(instr::unprepared(), start, Ordering::Release, Ordering::Relaxed);
                (*frame).ip = start;
            }
        }
    }
    Ok(())
}

/// Calls a method's Rust function. An exception is left in the thread.
///
/// # Safety
/// `frame` is the innermost frame, has not started, and is of a method with a function.
#[inline(never)]
pub(super) unsafe fn call_function(t: &Thread, frame: *mut Frame) -> u64 {
    // SAFETY: passed on. A frame has its arguments, and the stack has room beyond them.
    unsafe {
        let (method, registers) = ((*frame).method().get(), (*frame).registers());
        match *method.function.get().unwrap_unchecked() {
            Function::ShortLeaf(short) if short.limit.admits(|index| *registers.add(index) as i32) => {
                call_leaf(method, (short.leaf)(), registers)
            }
            Function::Native(native) | Function::ShortLeaf(&ShortLeaf { native, .. }) => {
                (*frame).reserve(method.parameters.len() + 1);
                let arguments = || Arguments { kinds: &method.parameters, registers };
                t.contain_panic(|| t.scope(|t| native(t, arguments()))).unwrap_or(0)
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
        compiled::result_of(method, arch::call_leaf(address, integers, floats))
    }
}

/// # Safety
/// `registers` has a value for each parameter.
unsafe fn sort_arguments(method: &Method, registers: *const u64) -> ([u64; 10], [u64; 4]) {
    let (mut integers, mut floats) = ([0; 10], [0; 4]);
    let (mut next_integer, mut next_float) = (integers.iter_mut(), floats.iter_mut());
    for (index, kind) in method.parameters.iter().enumerate() {
        let place = if kind.is_float() { next_float.next() } else { next_integer.next() };
        // SAFETY: passed on.
        *place.expect("a leaf has few parameters") = unsafe { *registers.add(index) };
    }
    (integers, floats)
}

/// `pc` counts in the code of the method that `copy` is a stepped copy of.
fn report_step(t: &Thread, copy: MethodRef, pc: bytecode::Pc) -> JResult<()> {
    let method = &copy.holder.get().methods[copy.index().expect("a copy has its method's index")];
    t.vm.config.host.step(t, MethodRef::new(method), &method.program(t)?.body.code, pc)
}

impl Method {
    /// Decides how the method runs, and returns its first instruction.
    pub(crate) fn prepare(&self, t: &Thread, receiver: Option<Obj>) -> JResult<&Instr> {
        match &self.role {
            Role::Linker(_) => return Ok(&instr::LINKER),
            Role::Foreign => return Ok(&instr::FUNCTION),
            Role::Fails(error) => return Err(error.throw(t)),
            Role::Stub(_) => return Ok(&instr::INTERCEPTED),
            Role::Declared(_) | Role::Copy { .. } => {}
        }
        // These only prepare the C code that the library normally comes with.
        let sets_up_jni = self.is_native()
            && self.holder.is_library
            && matches!(&*self.name, "registerNatives" | "initIDs" | "initNative")
            && self.descriptor.ends_with(")V");
        if let Some(function) = t.vm.bindings.find(self).or(sets_up_jni.then_some(Function::Native(|_, _| Ok(0)))) {
            self.function.get_or_init(|| function);
            Ok(&instr::FUNCTION)
        } else if self.is_native() {
            let cause = if self.holder.is_library { "is not implemented" } else { "needs JNI, which is not supported" };
            Err(t.throw("java/lang/UnsatisfiedLinkError", format!("native method {self} {cause}")))
        } else if self.is_abstract() {
            let class = receiver.map_or(self.holder, Obj::class);
            Err(LinkError::abstract_method(&class, self).throw(t))
        } else {
            Ok(self.program(t)?.start())
        }
    }
}

impl Thread {
    /// Calls exactly `method`, whose class the caller has initialised if need be. The receiver is
    /// the first argument. The caller answers for the classes of references; kinds are checked.
    pub fn call<'t, R: FromJava<'t>>(&'t self, method: MethodRef, arguments: &[Value]) -> JResult<R> {
        let kinds = arguments.iter().map(IntoJava::kind);
        assert!(kinds.eq(method.parameters.iter().copied().map(Some)), "wrong arguments for {}", *method);
        self.check_stacks()?;
        // SAFETY: the arguments are current and of the right kinds, and so is the result.
        unsafe {
            let frame = push_after(self, GAP, method, arguments.iter().map(|&argument| argument.into_bits()));
            let entry = method.entry();
            let bits = if entry == arch::interpreter_entry() || self.interpret_only.get() != 0 {
                resume(self, frame)?
            } else {
                (*frame).hide();
                let bits = compiled::call(self, method, entry, (*frame).registers());
                self.frame.set((*frame).caller);
                if self.has_exception() { Err(Thrown::pending()) } else { Ok(bits) }?
            };
            R::from_java(self, method.result.map(|ty| ty.kind()), bits)
        }
    }

    /// Like [`Thread::call`], with a frame of `caller` beneath, for a method that asks who has called it.
    /// `caller` takes no arguments, and does not run.
    pub fn call_from<'t>(&'t self, caller: MethodRef, method: MethodRef, arguments: &[Value]) -> JResult<Value<'t>> {
        assert!(caller.parameters.is_empty(), "{} takes arguments", *caller);
        self.check_stacks()?;
        // SAFETY: the frame needs no arguments, and the call leaves it innermost again.
        unsafe {
            let frame = push(self, caller, std::iter::empty());
            (*frame).ip = instr::unprepared();
            let result = self.call(method, arguments);
            self.frame.set((*frame).caller);
            result
        }
    }

    /// Puts a binding in force from now on, for a method of the library that has a Java body.
    pub fn intercept(&self, binding: &Binding) -> JResult<()> {
        let method = self.boot_class(binding.class)?.method_named(binding.signature);
        self.vm.jit.hold(self, method, Hold::Hooked);
        method.function.get_or_init(|| binding.function);
        method.start.store(std::ptr::from_ref(&instr::FUNCTION).cast_mut(), Ordering::Release);
        Ok(())
    }

    /// Runs the Java body that an intercepting binding stands in for.
    pub fn call_body<'t, R: FromJava<'t>>(&'t self, binding: &Binding, arguments: &[Value]) -> JResult<R> {
        let method = self.boot_class(binding.class)?.method_named(binding.signature);
        let kinds = arguments.iter().map(IntoJava::kind);
        assert!(kinds.eq(method.parameters.iter().copied().map(Some)), "wrong arguments for {}", *method);
        let start = method.program(self)?.start();
        self.check_stacks()?;
        // SAFETY: the arguments are current and of the right kinds, and so is the result.
        unsafe {
            let frame = push_after(self, GAP, method, arguments.iter().map(|&argument| argument.into_bits()));
            (*frame).ip = start;
            R::from_java(self, method.result.map(|ty| ty.kind()), resume(self, frame)?)
        }
    }

    /// Initialises a class of the library and calls its static method `name(parameters)result`.
    pub fn call_static<'t, R: FromJava<'t>>(&'t self, class: &str, signature: &str, arguments: &[Value]) -> JResult<R> {
        let class = self.boot_class(class)?;
        class.initialize(self)?;
        self.call(class.method_named(signature), arguments)
    }

    /// Makes an instance of a class of the library, by the constructor with this descriptor.
    pub fn construct(&self, class: &str, descriptor: &str, arguments: &[Value]) -> JResult<Obj<'_>> {
        let class = self.boot_class(class)?;
        let constructor = class.declared_method("<init>", descriptor);
        let constructor = constructor.unwrap_or_else(|| panic!("{} has no constructor {descriptor}", class.name));
        let object = self.new_instance(class)?;
        let all: smallvec::SmallVec<[Value; 8]> =
            [object.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call::<()>(constructor, &all)?;
        Ok(object)
    }
}
