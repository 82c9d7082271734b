//! The slow path of every operation: resolves and quickens it, and performs it with all its checks.
//!
//! An operation on a class that is still being initialised is not quickened, since other threads
//! must wait there.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::{Access, InvokeKind, Kind, Op, Pc, Reg, Type};
use compiler::env::Dispatch;
use layout::Ref;
use layout::object::{ELEMENTS_OFFSET, MAX_SMALL_SIZE};
use layout::site::Reason;

use super::call;
use super::cursor::{cell_address, classes_cell, profile_call, put_field};
use crate::class::{self, instance};
use crate::metadata::{ClassRef, FieldRef, LinkError, Loaded, MethodRef, Target, Translation};
use crate::object::{IntoJava, Obj, load};
use crate::program::decode::{load_of, store_of};
use crate::program::instr::Opcode::{self, *};
use crate::program::instr::halves;
use crate::runtime::{Frame, JResult, Running};
use crate::{array, continuation, monitor, resolve, throw};

/// The operation at which a frame has stopped.
struct Operation<'t> {
    t: &'t Running,
    frame: *mut Frame,
    method: MethodRef,
    translation: &'t Translation,
    pc: Pc,
}

/// # Safety
/// `frame` is the innermost frame, at an operation at which the fast loop stopped.
pub(super) unsafe fn execute(t: &Running, frame: *mut Frame) -> JResult<()> {
    // SAFETY: passed on.
    let (method, pc) = unsafe { ((*frame).method(), (*frame).pc().expect("the frame is at an operation")) };
    let operation = Operation { t, frame, method, translation: class::translate(t, &method)?, pc };
    match operation.translation.body.code.ops[pc as usize] {
        op @ (Op::Invoke { args, .. } | Op::InvokeDynamic { args, .. }) => {
            operation.call(op, operation.translation.body.code.args(args))
        }
        op => {
            let bits = operation.perform(op)?;
            // SAFETY: every other operation that can complete here falls through.
            unsafe { (*frame).complete_operation(|_| bits) };
            Ok(())
        }
    }
}

/// Tells the JIT what a profiled method does, so that its first code need not find out.
pub(super) fn note_trap(t: &Running, method: MethodRef, pc: Pc, reason: Reason) {
    if method.counters.has_profile() {
        t.vm().tiering.note_trap(method, pc, reason);
    }
}

impl<'t> Operation<'t> {
    fn get(&self, register: Reg) -> u64 {
        // SAFETY: an operation names only its frame's registers.
        unsafe { *(*self.frame).registers().add(usize::from(register)) }
    }

    fn nullable(&self, register: Reg) -> Option<Obj<'t>> {
        // SAFETY: callers name an operand that is a reference, which the collector keeps current.
        unsafe { self.t.nullable(Ref(self.get(register) as usize)) }
    }

    fn object(&self, register: Reg) -> JResult<Obj<'t>> {
        self.nullable(register).ok_or_else(|| self.trap(Reason::NullCheck).throw_null_pointer())
    }

    /// Notes the trap, and gives the token with which to throw for it.
    fn trap(&self, reason: Reason) -> &Running {
        note_trap(self.t, self.method, self.pc, reason);
        self.t
    }

    fn class(&self, index: u32) -> JResult<ClassRef> {
        resolve::class(self.t, self.translation, index)
    }

    fn quicken(&self, opcode: Opcode, immediate: u64) {
        let instr = self.translation.program.instr(self.pc);
        if instr.opcode() == Slow {
            instr.quicken(opcode, immediate);
        }
    }

    /// Returns the operation's result, if it has one.
    fn perform(&self, op: Op) -> JResult<u64> {
        let t = self.t;
        let code = &self.translation.body.code;
        match op {
            Op::Binary { .. } => Err(throw::division_by_zero(self.trap(Reason::DivisionByZero))),
            Op::Throw { src } => Err(t.throw_object(self.object(src)?)),
            Op::LoadConstant { constant, .. } => {
                let (opcode, immediate, bits) = match resolve::constant(t, self.translation, constant)? {
                    Loaded::Number(bits) => (Const, bits, bits),
                    Loaded::Reference(root) => (LoadRoot, root.address() as u64, root.raw().0 as u64),
                };
                self.quicken(opcode, immediate);
                Ok(bits)
            }
            Op::New { class, .. } => {
                let class = self.class(class)?;
                let object = instance::new(t, class)?;
                let size = class.info().instance_size;
                if class.is_initialized() && !class.has_finalizer.load(Relaxed) && size as usize <= MAX_SMALL_SIZE {
                    self.quicken(New, halves(class.id().0, size));
                }
                Ok(object.into_bits())
            }
            Op::NewArray { class, length, .. } => {
                let class = self.class(class)?;
                self.quicken(NewArray, halves(class.id().0, class.info().element_shift.into()));
                array::new(t, class, self.get(length) as i32).map(Obj::into_bits)
            }
            Op::NewMultiArray { class, lengths, .. } => {
                let lengths: Vec<i32> = code.args(lengths).iter().map(|&(_, length)| self.get(length) as i32).collect();
                array::new_multi(t, self.class(class)?, &lengths).map(Obj::into_bits)
            }
            Op::ArrayLength { array, .. } => Ok(self.object(array)?.length() as u64),
            Op::ArrayLoad { array, index, .. } | Op::ArrayStore { array, index, .. } => {
                let array = self.object(array)?;
                let index = self.get(index) as i32;
                let length = array.length() as i32;
                match op {
                    Op::ArrayStore { src, .. } if (0..length).contains(&index) => {
                        self.store_reference(array, index, src)
                    }
                    _ => Err(throw::index_out_of_bounds(self.trap(Reason::BoundsCheck), index, length)),
                }
            }
            Op::FillArray { array, data } => {
                let array = self.object(array)?;
                let data = &code.array_data[data as usize];
                if data.length as usize > array.length() {
                    return Err(throw::index_out_of_bounds(t, data.length as i32 - 1, array.length() as i32));
                }
                let ty = array.class().element_type().filter(|&ty| ty != Type::Ref);
                assert_eq!(
                    ty.map(|ty| ty.size() * data.length as usize),
                    Some(data.bytes.len()),
                    "unverified array data"
                );
                // SAFETY: the array is primitive and holds that many bytes.
                unsafe { array.raw().at::<u8>(ELEMENTS_OFFSET).copy_from(data.bytes.as_ptr(), data.bytes.len()) };
                Ok(0)
            }
            Op::GetField { object, .. } => self.access_field(Some(object), None),
            Op::PutField { src, object, .. } => self.access_field(Some(object), Some(src)),
            Op::GetStatic { .. } => self.access_field(None, None),
            Op::PutStatic { src, .. } => self.access_field(None, Some(src)),
            Op::CheckCast { src, class } => match self.test_type(CheckCast, src, class)? {
                Some((actual, class)) if !actual.is_subtype_of(&class) => {
                    Err(throw::class_cast(self.trap(Reason::ClassCast), actual, class))
                }
                _ => Ok(0),
            },
            Op::InstanceOf { src, class, .. } => Ok(self
                .test_type(InstanceOf, src, class)?
                .is_some_and(|(actual, class)| actual.is_subtype_of(&class))
                .into()),
            Op::MonitorEnter { object } => continuation::lock(t, self.object(object)?).map(|()| 0),
            Op::MonitorExit { object } => monitor::unlock(t, self.object(object)?).map(|()| 0),
            _ => unreachable!("the fast loop always completes {op:?}"),
        }
    }

    /// Within bounds, the fast loop stops only at a reference that it cannot check.
    fn store_reference(&self, array: Obj, index: i32, src: Reg) -> JResult<u64> {
        let value = self.object(src)?;
        self.profile_type(src);
        if !array.class().element().is_some_and(|element| value.is_instance_of(&element)) {
            return Err(throw::array_store(self.trap(Reason::ArrayStore), value.class()));
        }
        array.set_element(index as usize, value);
        Ok(0)
    }

    fn profile_type(&self, src: Reg) {
        // SAFETY: the operation's cell is of this kind, and the register is current.
        unsafe {
            let cell = classes_cell(self.t.thread(), self.method, self.translation.program.cell(self.pc));
            cell.inspect(|cell| cell.record(Ref(self.get(src) as usize)));
        }
    }

    /// The operand's class and the tested one. Null resolves nothing.
    fn test_type(&self, opcode: Opcode, src: Reg, index: u32) -> JResult<Option<(ClassRef, ClassRef)>> {
        let object = self.nullable(src);
        self.profile_type(src);
        let class = if object.is_some() {
            Some(self.class(index)?)
        } else {
            self.translation.peek_class(&self.t.vm().classes, index)
        };
        class.inspect(|class| self.quicken(opcode, class.id().0.into()));
        Ok(object.map(Obj::class).zip(class))
    }

    fn access_field(&self, object: Option<Reg>, source: Option<Reg>) -> JResult<u64> {
        let field = resolve::field(self.t, self.translation, self.pc)?;
        if field.is_static() {
            class::initialize(self.t, field.holder)?;
        }
        if !field.is_static() || field.holder.is_initialized() {
            self.quicken_field(field, source.is_some());
        }
        let holder = object.map_or(Ok(field.holder.mirror_address()), |object| self.object(object).map(Obj::raw))?;
        // SAFETY: verification guarantees that the holder has the field, and the value's kind.
        unsafe {
            source.inspect(|&source| put_field(self.t.thread(), holder, field, self.get(source)));
            Ok(load(holder.at(field.offset()), field.ty))
        }
    }

    fn quicken_field(&self, field: FieldRef, is_write: bool) {
        let (opcode, immediate) = match (field.is_static(), is_write) {
            (false, false) => (load_of(field.ty, [GetI8, GetU16, GetI16, Get32, Get64]), field.offset()),
            (false, true) if field.access.contains(Access::VOLATILE) => (PutVolatile, field.address()),
            (false, true) if field.ty == Type::Boolean => (PutBoolean, field.offset()),
            (false, true) => (store_of(field.ty, [Put8, Put16, Put32, Put64, PutRef]), field.offset()),
            (true, false) => (
                load_of(field.ty, [GetStaticI8, GetStaticU16, GetStaticI16, GetStatic32, GetStatic64]),
                field.holder.mirror_address().0 + field.offset(),
            ),
            (true, true) => (PutStatic, field.address()),
        };
        self.quicken(opcode, immediate as u64);
    }

    fn call(&self, op: Op, arguments: &[(Kind, Reg)]) -> JResult<()> {
        let target = resolve::call(self.t, self.translation, self.pc)?;
        let has_receiver = matches!(op, Op::Invoke { kind, .. } if kind != InvokeKind::Static);
        if target.dispatch == Dispatch::Static {
            class::initialize(self.t, target.method.holder)?;
        }
        if target.dispatch != Dispatch::Static || target.method.holder.is_initialized() {
            self.quicken_call(&target, has_receiver);
        }
        let receiver = has_receiver.then(|| self.object(arguments[0].1)).transpose()?;
        let callee = match (target.dispatch, receiver) {
            (Dispatch::Virtual(_) | Dispatch::Interface(_), Some(receiver)) => {
                self.select(&target, receiver.class())?
            }
            _ => target.method,
        };
        let values = arguments.iter().map(|&(_, register)| self.get(register));
        let site = self.translation.program.call_site(self.pc);
        // SAFETY: the cell and the site are this call's, and these are the callee's arguments.
        unsafe {
            if let Some(cell) = cell_address(self.t.thread(), self.method, self.translation.program.cell(self.pc)) {
                profile_call(self.t.thread(), cell, site, (*self.frame).registers(), site.has_receivers);
            }
            let frame =
                call::push(self.t.thread(), callee, values.chain(target.appendix.map(|root| root.raw().0 as u64)));
            call::run_compiled(self.t.thread(), frame);
        }
        Ok(())
    }

    fn select(&self, target: &Target, receiver: ClassRef) -> JResult<MethodRef> {
        receiver.select(&target.method).filter(|_| receiver.is_subtype_of(&target.named)).ok_or_else(|| {
            let class = receiver.java_name();
            let interface = target.named.java_name();
            self.t.throw_link_error(&LinkError::incompatible(format!(
                "Class {class} does not implement the requested interface {interface}"
            )))
        })
    }

    fn quicken_call(&self, target: &Target, has_receiver: bool) {
        let site = self.translation.program.call_site(self.pc);
        let entry_offset = |index: u32| index as usize * size_of::<MethodRef>();
        let (opcode, callee) = match target.dispatch {
            _ if target.appendix.is_some() => (CallWithAppendix, target.method.address()),
            Dispatch::Virtual(index) => (CallVirtual, entry_offset(index)),
            Dispatch::Interface(index) => (CallInterface, entry_offset(index)),
            _ => (if has_receiver { CallDirect } else { CallStatic }, target.method.address()),
        };
        site.callee.store(callee, Relaxed);
        site.interface.store(target.method.holder.id().0, Relaxed);
        site.appendix.store(target.appendix.map_or(0, |root| root.address()), Relaxed);
        self.quicken(opcode, std::ptr::from_ref(site) as u64);
    }
}
