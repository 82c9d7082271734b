//! The state of the fast loop, and the steps from which its handlers are made.
//!
//! All of it is inlined, so the cursor lives in argument registers from one handler to the next.
//!
//! # Safety
//! Each method of [`Cursor`] requires that it is at an instruction of the shape that the method
//! reads. Verification then guarantees that the instruction names only its frame's registers, that
//! they hold what it expects, and that it jumps only to instructions; resolution answers for the
//! immediate. `Enter` checks for room, and the stack has a reserve beyond.

use std::hint::cold_path;
use std::sync::atomic::{Ordering, fence};

use bytecode::{Access, Kind, Reg, Type};
use layout::object::ELEMENTS_OFFSET;
use layout::{ClassId, ClassInfo, Ref};

use super::dispatch::{Handler, Stop, call_compiled, handler_of};
use crate::arch;
use crate::metadata::{FieldRef, MethodRef, interface_of};
use crate::profile::{BranchCell, CallCell, ClassesCell, Header, RECEIVERS_WORD};
use crate::program::instr::{Instr, NO_REGISTER};
use crate::program::{CallSite, INLINE_ARGUMENTS};
use crate::runtime::{Frame, Thread};

/// The handler to run next, or the reason to stop at the cursor.
pub type Next = Result<Handler, Stop>;

pub struct Cursor<'t> {
    pub thread: &'t Thread,
    pub frame: *mut Frame,
    pub ip: &'t Instr,
    pub method: MethodRef,
    pub outermost: *mut Frame,
}

/// Leaves the instruction to the slow path unless `condition` holds.
#[inline(always)]
pub fn require(condition: bool) -> Result<(), Stop> {
    if condition { Ok(()) } else { stop(Stop::Operation) }
}

#[inline(always)]
pub fn stop<T>(reason: Stop) -> Result<T, Stop> {
    cold_path();
    Err(reason)
}

#[expect(unsafe_op_in_unsafe_fn, reason = "the module gives the one argument for all of these")]
impl<'t> Cursor<'t> {
    #[inline(always)]
    pub unsafe fn registers(&self) -> *mut u64 {
        self.frame.add(1).cast()
    }

    #[inline(always)]
    pub unsafe fn get<T: Bits>(&self, register: Reg) -> T {
        T::from_register(*self.registers().add(usize::from(register)))
    }

    #[inline(always)]
    pub unsafe fn a<T: Bits>(&self) -> T {
        self.get(self.ip.a)
    }

    #[inline(always)]
    pub unsafe fn b<T: Bits>(&self) -> T {
        self.get(self.ip.b)
    }

    #[inline(always)]
    pub unsafe fn c<T: Bits>(&self) -> T {
        self.get(self.ip.c)
    }

    /// The immediate.
    #[inline(always)]
    pub fn k<T: Bits>(&self) -> T {
        T::from_register(self.ip.immediate())
    }

    #[inline(always)]
    pub unsafe fn advance(&mut self) -> Next {
        self.ip = &*std::ptr::from_ref(self.ip).add(1);
        Ok(handler_of(self.ip))
    }

    /// Writes the destination and advances.
    #[inline(always)]
    pub unsafe fn set(&mut self, value: impl Bits) -> Next {
        *self.registers().add(usize::from(self.ip.a)) = value.to_register();
        self.advance()
    }

    /// Stores operand `a` and advances.
    #[inline(always)]
    pub unsafe fn put<T>(&mut self, address: *mut T, ty: Type) -> Next {
        self.thread.carrier().bases.store(address.cast(), ty, self.a());
        self.advance()
    }

    /// Operand `b`, which must not be null.
    #[inline(always)]
    pub unsafe fn object(&self) -> Result<Ref, Stop> {
        let object: Ref = self.b();
        require(!object.is_null())?;
        Ok(object)
    }

    #[inline(always)]
    pub unsafe fn element<T>(&self) -> Result<*mut T, Stop> {
        let (array, index) = (self.object()?, self.c::<u32>() as usize);
        require(index < array.length())?;
        Ok(array.at::<T>(ELEMENTS_OFFSET).add(index))
    }

    #[inline(always)]
    pub unsafe fn field<T>(&self) -> Result<*mut T, Stop> {
        Ok(self.object()?.at(self.ip.immediate() as usize))
    }

    /// What is at the address in the immediate.
    #[inline(always)]
    pub unsafe fn absolute<T>(&self) -> T {
        (self.ip.immediate() as *const T).read_volatile()
    }

    #[inline(always)]
    pub unsafe fn divide<T: Bits + PartialEq + Default>(&mut self, operation: impl Fn(T, T) -> T, divisor: T) -> Next {
        require(divisor != T::default())?;
        self.set(operation(self.b(), divisor))
    }

    #[inline(always)]
    pub unsafe fn compare<T: Bits + PartialOrd>(&mut self) -> Next {
        self.set(self.b::<T>().partial_cmp(&self.c()).map_or(self.k(), |order| order as i32))
    }

    /// The profile cell that `c` names.
    #[inline(always)]
    pub unsafe fn cell<T>(&self) -> Option<&'t T> {
        cell(self.thread, self.method, usize::from(self.ip.c))
    }

    #[inline(always)]
    pub unsafe fn jump(&mut self, distance: i32) -> Next {
        self.ip = &*std::ptr::from_ref(self.ip).byte_offset(distance as isize);
        if distance <= 0
            && (self.method.counters.add_samples(self.thread.carrier().steering.weight.get())
                || self.thread.carrier().is_poll_armed())
        {
            return stop(Stop::BackEdge);
        }
        Ok(handler_of(self.ip))
    }

    #[inline(always)]
    pub unsafe fn branch(&mut self, is_taken: bool) -> Next {
        let counts = self.cell::<BranchCell>();
        if is_taken {
            if let Some(counts) = counts {
                counts.taken.add();
            }
            self.jump(self.ip.low() as i32)
        } else {
            if let Some(counts) = counts {
                counts.not_taken.add();
            }
            self.advance()
        }
    }

    /// The constant that a branch compares with.
    #[inline(always)]
    pub fn bound<T: From<i32>>(&self) -> T {
        T::from(self.ip.high() as i32)
    }

    /// Whether a non-null object is an instance of a class. Rare kinds of class are left to the slow path.
    #[inline(always)]
    pub unsafe fn is_instance(&self, object: Ref, class: ClassId) -> Result<bool, Stop> {
        let (actual, wanted) =
            (self.thread.carrier().bases.class_info(object.class_id()), self.thread.carrier().bases.class_info(class));
        if *std::ptr::from_ref(actual).byte_add(wanted.check_offset as usize).cast::<ClassId>() == class {
            return Ok(true);
        }
        if wanted.check_offset as usize != std::mem::offset_of!(ClassInfo, id) {
            return Ok(false);
        }
        require(self.thread.carrier().bases.class_by_id(class).is_interface())?;
        Ok(interface_of(actual, class).is_some())
    }

    #[inline(always)]
    pub unsafe fn profile_type(&self, word: usize, object: Ref) {
        if let Some(cell) = classes_cell(self.thread, self.method, word) {
            cell.record(object);
        }
    }

    #[inline(always)]
    pub unsafe fn site(&self) -> &'t CallSite {
        &*(self.ip.immediate() as *const CallSite)
    }

    /// The callee, or the offset of its entry in a table.
    #[inline(always)]
    pub unsafe fn callee(&self) -> usize {
        self.site().callee.load(Ordering::Relaxed)
    }

    /// The record of the receiver's class.
    #[inline(always)]
    pub unsafe fn receiver(&self) -> Result<&'t ClassInfo, Stop> {
        let receiver: Ref = self.get(self.site().first[0]);
        require(!receiver.is_null())?;
        Ok(self.thread.carrier().bases.class_info(receiver.class_id()))
    }

    #[inline(always)]
    pub unsafe fn call(&mut self, callee: usize, has_receivers: bool) -> Next {
        let (site, callee, next) = (self.site(), MethodRef::from_address(callee), (*self.frame).end);
        if let Some(cell) = cell_address(self.thread, self.method, usize::from(self.ip.c)) {
            profile_call(self.thread, cell, site, self.registers(), has_receivers);
        }
        let arguments = next.add(1).cast::<u64>();
        for index in 0..INLINE_ARGUMENTS {
            *arguments.add(index) = self.get(site.first[index]);
        }
        for index in INLINE_ARGUMENTS..usize::from(self.ip.b) {
            cold_path();
            *arguments.add(index) = self.get((*(site.all as *const (Kind, Reg)).add(index)).1);
        }
        (*self.frame).ip = self.ip;
        ((*next).caller, (*next).method) = (self.frame, Some(callee));
        if callee.entry() != arch::interpreter_entry() && self.thread.carrier().may_enter_compiled_code() {
            return Ok(call_compiled);
        }
        self.thread.stack().frame.set(next);
        (self.frame, self.method, self.ip) = (next, callee, &*callee.start.instr.load(Ordering::Acquire));
        Ok(handler_of(self.ip))
    }

    /// Completes the call at the cursor.
    #[inline(always)]
    pub unsafe fn receive(&mut self, bits: u64, is_reference: bool) -> Next {
        if is_reference && let Some(cell) = self.cell::<CallCell>() {
            cell.result.record(Ref(bits as usize));
        }
        self.set(bits)
    }

    /// Returns from the frame.
    #[inline(always)]
    pub unsafe fn leave(&mut self, bits: u64, is_reference: bool) -> Next {
        let caller = (*self.frame).caller;
        self.thread.stack().frame.set(caller);
        if self.frame == self.outermost {
            return Err(Stop::Returned(bits));
        }
        (self.frame, self.method, self.ip) = (caller, (*caller).method.unwrap_unchecked(), &*(*caller).ip);
        self.receive(bits, is_reference)
    }
}

/// A number's form in a register. Whole registers are written, so that copying one never stalls.
pub trait Bits: Copy {
    fn from_register(bits: u64) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(
        impl Bits for $ty {
            #[inline(always)]
            fn from_register(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn to_register(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

bits! {
    i32: |bits| bits as i32, |value| u64::from(value as u32);
    u32: |bits| bits as u32, u64::from;
    i64: |bits| bits as i64, |value| value as u64;
    u64: u64::from, u64::from;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: f64::from_bits, f64::to_bits;
    Ref: |bits| Ref(bits as usize), |value: Ref| value.0 as u64;
}

/// The address of a word of the method's profile, if it has one. It holds until the next safepoint.
#[inline(always)]
pub(super) fn cell_address(thread: &Thread, method: MethodRef, word: usize) -> Option<*const u64> {
    let profile = thread.carrier().steering.profile_gate.pass(method.counters.profile.load(Ordering::Acquire));
    (!profile.is_null()).then(|| profile.cast_const().wrapping_add(word))
}

/// The cell at a word of the method's profile, if it has one.
///
/// # Safety
/// The layout has a `T` there, and the result is not kept past a safepoint.
#[inline(always)]
unsafe fn cell<'p, T>(thread: &Thread, method: MethodRef, word: usize) -> Option<&'p T> {
    // SAFETY: passed on.
    cell_address(thread, method, word).map(|address| unsafe { &*address.cast() })
}

/// # Safety
/// As for [`cell`], with an inline cache at `word`.
#[inline(always)]
pub(super) unsafe fn classes_cell<'p>(thread: &Thread, method: MethodRef, word: usize) -> Option<&'p ClassesCell> {
    // SAFETY: passed on.
    cell_address(thread, method, word)
        .map(|address| unsafe { ClassesCell::at(address, thread.carrier().steering.cache_rows) })
}

/// # Safety
/// `frame` is of `method`, at its `Enter`, which is `ip`.
#[inline(always)]
pub(super) unsafe fn profile_entry(thread: &Thread, frame: *mut Frame, method: MethodRef, ip: *const Instr) {
    // SAFETY: passed on; the instruction names the parameters that are references.
    unsafe {
        if let Some(header) = cell::<Header>(thread, method, 0) {
            header.entries.add();
            for (cell, register) in header.parameters.iter().zip([(*ip).b, (*ip).c]) {
                if register != NO_REGISTER {
                    cell.record(*(*frame).registers().add(usize::from(register)).cast());
                }
            }
        }
    }
}

/// # Safety
/// The cell at `address` and `site` belong to the call that a frame with these registers is making.
#[inline(always)]
pub(super) unsafe fn profile_call(
    thread: &Thread,
    address: *const u64,
    site: &CallSite,
    registers: *const u64,
    has_receivers: bool,
) {
    // SAFETY: passed on; the site names the arguments that are references.
    unsafe {
        let argument = |register| *registers.add(usize::from(register)).cast::<Ref>();
        let cell = &*address.cast::<CallCell>();
        cell.count.add();
        for (cell, register) in cell.arguments.iter().zip(site.profiled) {
            if register != NO_REGISTER {
                cell.record(argument(register));
            }
        }
        if has_receivers {
            let receivers = ClassesCell::at(address.add(RECEIVERS_WORD), thread.carrier().steering.cache_rows);
            receivers.record(argument(site.first[0]));
        }
    }
}

/// # Safety
/// `holder` has the field, and `bits` is a current value for it.
#[inline]
pub(super) unsafe fn put_field(thread: &Thread, holder: Ref, field: FieldRef, bits: u64) {
    // SAFETY: passed on.
    unsafe { thread.carrier().bases.store(holder.at(field.offset()), field.ty, bits) };
    if field.access.contains(Access::VOLATILE) {
        fence(Ordering::SeqCst);
    }
}
