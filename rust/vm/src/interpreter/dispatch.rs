//! The interpreter's fast loop.
//!
//! It keeps the frame, the method and the instruction in locals, and writes the instruction back
//! only when it stops or calls. An instruction that cannot complete stops before it changes any
//! register, so the slow path can do it again from the start.

use std::hint::cold_path;
use std::sync::atomic::{Ordering, fence};

use bytecode::{Access, Kind, Reg, Type};
use layout::class::VTABLE_OFFSET;
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, MAX_SMALL_SIZE, array_size};
use layout::{ClassId, ClassInfo, Ref};

use super::frame::Frame;
use super::instr::{Instr, NO_REGISTER, Opcode};
use super::program::{CallSite, INLINE_ARGUMENTS, JumpTable};
use crate::class::interface_of;
use crate::profile::{BranchCell, CallCell, ClassesCell, Count, Header, VirtualCallCell};
use crate::{FieldRef, MethodRef, Thread, arch, compiled, store};

/// Why the fast loop stopped. Apart from `Returned`, it is about the thread's innermost frame.
pub enum Stop {
    /// The outermost frame has been popped.
    Returned(u64),
    /// Compiled code threw.
    Thrown,
    Operation,
    StandIn,
    Entry,
    BackEdge,
}

/// A number's form in a register. Whole registers are written, so that copying one never stalls.
trait Bits: Copy {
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
    i64: |bits| bits as i64, |value| value as u64;
    u64: u64::from, u64::from;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: f64::from_bits, f64::to_bits;
    Ref: |bits| Ref(bits as usize), |value: Ref| value.0 as u64;
}

/// The cell at a word of the method's profile, if it has one.
///
/// # Safety
/// The layout has a `T` there, and the result is not kept past a safepoint.
#[inline(always)]
pub(super) unsafe fn cell<'p, T>(method: MethodRef, word: usize) -> Option<&'p T> {
    let profile = method.profile.load(Ordering::Acquire);
    // SAFETY: passed on.
    (!profile.is_null()).then(|| unsafe { &*profile.add(word).cast() })
}

/// # Safety
/// `frame` is of `method`, at its `Enter`, which is `ip`.
#[inline(always)]
pub(super) unsafe fn profile_entry(frame: *mut Frame, method: MethodRef, ip: *const Instr) {
    // SAFETY: passed on; the instruction names the parameters that are references.
    unsafe {
        if let Some(header) = cell::<Header>(method, 0) {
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
/// `cell` and `site` belong to the call that a frame with these registers is making.
#[inline(never)]
pub(super) unsafe fn profile_call(cell: &CallCell, site: &CallSite, registers: *const u64, has_receivers: bool) {
    // SAFETY: passed on; the site names the arguments that are references.
    unsafe {
        let argument = |register| *registers.add(usize::from(register)).cast::<Ref>();
        cell.count.add();
        for (cell, register) in cell.arguments.iter().zip(site.profiled) {
            if register != NO_REGISTER {
                cell.record(argument(register));
            }
        }
        if has_receivers {
            (*std::ptr::from_ref(cell).cast::<VirtualCallCell>()).receivers.record(argument(site.first[0]));
        }
    }
}

/// # Safety
/// Both ids name loaded classes.
#[inline(never)]
unsafe fn is_subtype(t: &Thread, class: ClassId, of: ClassId) -> bool {
    // SAFETY: passed on.
    unsafe { t.class_by_id(class).is_subtype_of(&t.class_by_id(of)) }
}

/// Runs from the thread's innermost frame until something stops it.
///
/// # Safety
/// As for [`super::resume`], and no exception is in flight.
#[inline(never)]
pub(super) unsafe fn dispatch(t: &Thread, outermost: *mut Frame) -> Stop {
    // SAFETY: verification guarantees that an instruction names only its frame's registers, that
    // they hold what it expects, and that it jumps only to instructions. A quickened instruction's
    // immediate comes from resolution. `Enter` checks for room, and the stack has a reserve beyond.
    unsafe {
        let mut frame = t.frame.get();
        let mut method = (*frame).method.unwrap_unchecked();
        let mut ip = (*frame).ip;

        macro_rules! register {
            ($index:expr) => {
                *frame.add(1).cast::<u64>().add(usize::from($index))
            };
        }
        macro_rules! get {
            ($field:ident: $ty:ty) => {
                <$ty>::from_register(register!((*ip).$field))
            };
        }
        macro_rules! set {
            ($value:expr) => {{
                let bits = Bits::to_register($value);
                register!((*ip).a) = bits;
            }};
        }
        macro_rules! stop {
            ($reason:ident) => {{
                cold_path();
                (*frame).ip = ip;
                return Stop::$reason;
            }};
        }
        macro_rules! require {
            ($condition:expr) => {
                let holds: bool = $condition;
                if !holds {
                    stop!(Operation)
                }
            };
        }
        // Operand `b`, which must not be null.
        macro_rules! object {
            () => {{
                let object = get!(b: Ref);
                require!(!object.is_null());
                object
            }};
        }
        macro_rules! element {
            ($ty:ty) => {{
                let (array, index) = (object!(), get!(c: i32) as u32 as usize);
                require!(index < array.length());
                array.at::<$ty>(ELEMENTS_OFFSET).add(index)
            }};
        }
        macro_rules! field {
            ($ty:ty) => {
                object!().at::<$ty>((*ip).immediate() as usize)
            };
        }
        macro_rules! static_field {
            ($ty:ty) => {
                ((*ip).immediate() as *const $ty).read_volatile()
            };
        }
        macro_rules! arithmetic {
            ($ty:ty, $operation:expr) => {
                set!($operation(get!(b: $ty), get!(c: $ty)))
            };
            ($ty:ty, $operation:expr, constant) => {
                set!($operation(get!(b: $ty), (*ip).immediate() as $ty))
            };
        }
        macro_rules! divide {
            ($ty:ty, $operation:ident, $divisor:expr) => {{
                let divisor: $ty = $divisor;
                require!(divisor != 0);
                set!(get!(b: $ty).$operation(divisor))
            }};
        }
        macro_rules! compare {
            ($ty:ty) => {
                set!(get!(b: $ty).partial_cmp(&get!(c: $ty)).map_or((*ip).low() as i32, |order| order as i32))
            };
        }
        macro_rules! jump {
            ($distance:expr) => {{
                let distance: i32 = $distance;
                ip = ip.byte_offset(distance as isize);
                if distance <= 0 && (method.add_samples(t.weight.get()) || t.is_poll_armed()) {
                    stop!(BackEdge)
                }
                continue;
            }};
        }
        macro_rules! branch {
            ($is_taken:expr) => {{
                let counts = cell::<BranchCell>(method, usize::from((*ip).c));
                if $is_taken {
                    counts.inspect(|counts| counts.taken.add());
                    jump!((*ip).low() as i32)
                }
                counts.inspect(|counts| counts.not_taken.add());
            }};
            ($ty:ty, $relation:tt) => {
                branch!(get!(a: $ty) $relation get!(b: $ty))
            };
            ($ty:ty, $relation:tt, constant) => {
                branch!(get!(a: $ty) $relation <$ty>::from((*ip).high() as i32))
            };
        }
        macro_rules! is_instance {
            ($object:expr, $class:expr, $check_offset:expr) => {{
                let (actual, class) = ($object.class_id(), $class);
                let record: *const ClassInfo = t.class_info(actual);
                *record.byte_add($check_offset as usize).cast::<ClassId>() == class || is_subtype(t, actual, class)
            }};
        }
        macro_rules! profile_type {
            ($word:expr, $object:expr) => {
                cell::<ClassesCell>(method, $word as usize).inspect(|cell| cell.record($object))
            };
        }
        macro_rules! profile_result {
            ($bits:expr) => {
                cell::<CallCell>(method, usize::from((*ip).c)).inspect(|cell| cell.result.record(Ref($bits as usize)))
            };
        }
        macro_rules! site {
            () => {
                &*((*ip).immediate() as *const CallSite)
            };
        }
        macro_rules! receiver {
            () => {{
                let receiver = Ref(register!(site!().first[0]) as usize);
                require!(!receiver.is_null());
                receiver
            }};
        }
        macro_rules! call {
            ($callee:expr, $has_receivers:expr $(, $appendix:expr)?) => {{
                let (site, callee): (&CallSite, MethodRef) = (site!(), $callee);
                if let Some(cell) = cell(method, usize::from((*ip).c)) {
                    profile_call(cell, site, &raw const register!(0_u16), $has_receivers);
                }
                let (next, count) = ((*frame).end, usize::from((*ip).b));
                let arguments = next.add(1).cast::<u64>();
                for index in 0..INLINE_ARGUMENTS {
                    *arguments.add(index) = register!(site.first[index]);
                }
                for index in INLINE_ARGUMENTS..count {
                    arguments.add(index).write_volatile(register!((*(site.all as *const (Kind, Reg)).add(index)).1));
                }
                $(*arguments.add(count) = $appendix;)?
                (*frame).ip = ip;
                let entry = callee.entry();
                if entry == arch::interpreter_entry() || t.interpret_only.get() != 0 {
                    ((*next).caller, (*next).method) = (frame, Some(callee));
                    t.frame.set(next);
                    (frame, method, ip) = (next, callee, callee.start.load(Ordering::Acquire));
                    continue;
                }
                method.add_samples(t.transition_weight.get());
                let bits = compiled::call(t, callee, entry, arguments);
                if t.has_exception() {
                    stop!(Thrown)
                }
                if callee.result == Some(Type::Ref) {
                    profile_result!(bits);
                }
                set!(bits)
            }};
        }
        macro_rules! leave {
            () => {{
                let (bits, left) = (get!(a: u64), frame);
                frame = (*left).caller;
                t.frame.set(frame);
                if left == outermost {
                    return Stop::Returned(bits);
                }
                (method, ip) = ((*frame).method.unwrap_unchecked(), (*frame).ip);
                set!(bits);
                bits
            }};
        }

        loop {
            match (*ip).opcode() {
                Opcode::Slow => stop!(Operation),
                Opcode::StandIn => stop!(StandIn),
                Opcode::Enter => {
                    (*frame).reserve(usize::from((*ip).a));
                    if method.add_samples(t.weight.get()) || (*frame).end > t.frame_limit.get() || t.is_poll_armed() {
                        stop!(Entry)
                    }
                    profile_entry(frame, method, ip);
                }
                Opcode::Nop => {}
                Opcode::Move => set!(get!(b: u64)),
                Opcode::Const => set!((*ip).immediate()),
                Opcode::LoadRoot | Opcode::GetStatic64 => set!(static_field!(u64)),

                Opcode::AddI => arithmetic!(i32, i32::wrapping_add),
                Opcode::SubI => arithmetic!(i32, i32::wrapping_sub),
                Opcode::MulI => arithmetic!(i32, i32::wrapping_mul),
                Opcode::DivI => divide!(i32, wrapping_div, get!(c: i32)),
                Opcode::RemI => divide!(i32, wrapping_rem, get!(c: i32)),
                Opcode::ShlI => set!(get!(b: i32).wrapping_shl(get!(c: i32) as u32)),
                Opcode::ShrI => set!(get!(b: i32).wrapping_shr(get!(c: i32) as u32)),
                Opcode::UshrI => set!((get!(b: i32) as u32).wrapping_shr(get!(c: i32) as u32) as i32),
                Opcode::AddL => arithmetic!(i64, i64::wrapping_add),
                Opcode::SubL => arithmetic!(i64, i64::wrapping_sub),
                Opcode::MulL => arithmetic!(i64, i64::wrapping_mul),
                Opcode::DivL => divide!(i64, wrapping_div, get!(c: i64)),
                Opcode::RemL => divide!(i64, wrapping_rem, get!(c: i64)),
                Opcode::ShlL => set!(get!(b: i64).wrapping_shl(get!(c: i32) as u32)),
                Opcode::ShrL => set!(get!(b: i64).wrapping_shr(get!(c: i32) as u32)),
                Opcode::UshrL => set!(get!(b: u64).wrapping_shr(get!(c: i32) as u32)),
                Opcode::AndI | Opcode::AndL => set!(get!(b: u64) & get!(c: u64)),
                Opcode::OrI | Opcode::OrL => set!(get!(b: u64) | get!(c: u64)),
                Opcode::XorI | Opcode::XorL => set!(get!(b: u64) ^ get!(c: u64)),

                Opcode::AddIK => arithmetic!(i32, i32::wrapping_add, constant),
                Opcode::SubIK => arithmetic!(i32, i32::wrapping_sub, constant),
                Opcode::MulIK => arithmetic!(i32, i32::wrapping_mul, constant),
                Opcode::DivIK => divide!(i32, wrapping_div, (*ip).low() as i32),
                Opcode::RemIK => divide!(i32, wrapping_rem, (*ip).low() as i32),
                Opcode::ShlIK => set!(get!(b: i32).wrapping_shl((*ip).low())),
                Opcode::ShrIK => set!(get!(b: i32).wrapping_shr((*ip).low())),
                Opcode::UshrIK => set!((get!(b: i32) as u32).wrapping_shr((*ip).low()) as i32),
                Opcode::AddLK => arithmetic!(i64, i64::wrapping_add, constant),
                Opcode::SubLK => arithmetic!(i64, i64::wrapping_sub, constant),
                Opcode::MulLK => arithmetic!(i64, i64::wrapping_mul, constant),
                Opcode::DivLK => divide!(i64, wrapping_div, (*ip).immediate() as i64),
                Opcode::RemLK => divide!(i64, wrapping_rem, (*ip).immediate() as i64),
                Opcode::ShlLK => set!(get!(b: i64).wrapping_shl((*ip).low())),
                Opcode::ShrLK => set!(get!(b: i64).wrapping_shr((*ip).low())),
                Opcode::UshrLK => set!(get!(b: u64).wrapping_shr((*ip).low())),
                Opcode::AndIK | Opcode::AndLK => set!(get!(b: u64) & (*ip).immediate()),
                Opcode::OrIK | Opcode::OrLK => set!(get!(b: u64) | (*ip).immediate()),
                Opcode::XorIK | Opcode::XorLK => set!(get!(b: u64) ^ (*ip).immediate()),

                Opcode::AddF => set!(get!(b: f32) + get!(c: f32)),
                Opcode::SubF => set!(get!(b: f32) - get!(c: f32)),
                Opcode::MulF => set!(get!(b: f32) * get!(c: f32)),
                Opcode::DivF => set!(get!(b: f32) / get!(c: f32)),
                Opcode::RemF => set!(get!(b: f32) % get!(c: f32)),
                Opcode::AddD => set!(get!(b: f64) + get!(c: f64)),
                Opcode::SubD => set!(get!(b: f64) - get!(c: f64)),
                Opcode::MulD => set!(get!(b: f64) * get!(c: f64)),
                Opcode::DivD => set!(get!(b: f64) / get!(c: f64)),
                Opcode::RemD => set!(get!(b: f64) % get!(c: f64)),

                Opcode::NegI | Opcode::NegL => set!(get!(b: i64).wrapping_neg()),
                Opcode::NegF => set!(-get!(b: f32)),
                Opcode::NegD => set!(-get!(b: f64)),
                Opcode::IToB => set!(i32::from(get!(b: i32) as i8)),
                Opcode::IToC => set!(i32::from(get!(b: i32) as u16)),
                Opcode::IToS => set!(i32::from(get!(b: i32) as i16)),
                Opcode::IToL => set!(i64::from(get!(b: i32))),
                Opcode::IToF => set!(get!(b: i32) as f32),
                Opcode::IToD => set!(f64::from(get!(b: i32))),
                Opcode::LToF => set!(get!(b: i64) as f32),
                Opcode::LToD => set!(get!(b: i64) as f64),
                Opcode::FToI => set!(get!(b: f32) as i32),
                Opcode::FToL => set!(get!(b: f32) as i64),
                Opcode::FToD => set!(f64::from(get!(b: f32))),
                Opcode::DToI => set!(get!(b: f64) as i32),
                Opcode::DToL => set!(get!(b: f64) as i64),
                Opcode::DToF => set!(get!(b: f64) as f32),
                Opcode::CompareL => compare!(i64),
                Opcode::CompareF => compare!(f32),
                Opcode::CompareD => compare!(f64),

                Opcode::Goto => branch!(true),
                Opcode::EqI => branch!(i32, ==),
                Opcode::NeI => branch!(i32, !=),
                Opcode::LtI => branch!(i32, <),
                Opcode::GeI => branch!(i32, >=),
                Opcode::GtI => branch!(i32, >),
                Opcode::LeI => branch!(i32, <=),
                Opcode::EqL => branch!(i64, ==),
                Opcode::NeL => branch!(i64, !=),
                Opcode::LtL => branch!(i64, <),
                Opcode::GeL => branch!(i64, >=),
                Opcode::GtL => branch!(i64, >),
                Opcode::LeL => branch!(i64, <=),
                Opcode::EqIK => branch!(i32, ==, constant),
                Opcode::NeIK => branch!(i32, !=, constant),
                Opcode::LtIK => branch!(i32, <, constant),
                Opcode::GeIK => branch!(i32, >=, constant),
                Opcode::GtIK => branch!(i32, >, constant),
                Opcode::LeIK => branch!(i32, <=, constant),
                Opcode::EqLK => branch!(i64, ==, constant),
                Opcode::NeLK => branch!(i64, !=, constant),
                Opcode::LtLK => branch!(i64, <, constant),
                Opcode::GeLK => branch!(i64, >=, constant),
                Opcode::GtLK => branch!(i64, >, constant),
                Opcode::LeLK => branch!(i64, <=, constant),
                Opcode::Switch => {
                    let (case, distance) = (*((*ip).immediate() as *const JumpTable)).find(get!(a: i32));
                    if let Some(first) = cell::<Count>(method, usize::from((*ip).c)) {
                        (*std::ptr::from_ref(first).add(case as usize)).add();
                    }
                    jump!(distance)
                }
                Opcode::Return => _ = leave!(),
                Opcode::ReturnRef => {
                    let bits = leave!();
                    profile_result!(bits);
                }

                Opcode::New => {
                    let Some(object) = t.bump((*ip).high() as usize) else { stop!(Operation) };
                    *object.at(CLASS_OFFSET) = (*ip).low();
                    set!(object)
                }
                Opcode::NewArray => {
                    let length = get!(b: i32) as u32;
                    let size = array_size(length as usize, (*ip).high() as u8);
                    require!(size <= MAX_SMALL_SIZE);
                    let Some(array) = t.bump(size) else { stop!(Operation) };
                    (*array.at(CLASS_OFFSET), *array.at(LENGTH_OFFSET)) = ((*ip).low(), length);
                    set!(array)
                }
                Opcode::Length => set!(object!().length() as u64),
                Opcode::ElementI8 => set!(i32::from(*element!(i8))),
                Opcode::ElementU16 => set!(i32::from(*element!(u16))),
                Opcode::ElementI16 => set!(i32::from(*element!(i16))),
                Opcode::Element32 => set!(*element!(i32)),
                Opcode::Element64 => set!(*element!(u64)),
                Opcode::SetElement8 => {
                    let slot = element!(u8);
                    let mask = if get!(b: Ref).class_id().0 == (*ip).low() { 1 } else { 0xff };
                    *slot = get!(a: u64) as u8 & mask;
                }
                Opcode::SetElement16 => *element!(u16) = get!(a: u64) as u16,
                Opcode::SetElement32 => *element!(i32) = get!(a: i32),
                Opcode::SetElement64 => *element!(u64) = get!(a: u64),
                Opcode::SetElementRef => {
                    let (slot, value) = (element!(Ref), get!(a: Ref));
                    let element = t.class_info(get!(b: Ref).class_id()).element;
                    profile_type!((*ip).low(), value);
                    require!(value.is_null() || is_instance!(value, element, t.class_info(element).check_offset));
                    store(t, slot.cast(), Type::Ref, value.0 as u64);
                }

                // On x86-64 a plain load also serves a volatile field.
                Opcode::GetI8 => set!(i32::from(field!(i8).read_volatile())),
                Opcode::GetU16 => set!(i32::from(field!(u16).read_volatile())),
                Opcode::GetI16 => set!(i32::from(field!(i16).read_volatile())),
                Opcode::Get32 => set!(field!(i32).read_volatile()),
                Opcode::Get64 => set!(field!(u64).read_volatile()),
                Opcode::PutBoolean => store(t, field!(u8), Type::Boolean, get!(a: u64)),
                Opcode::Put8 => store(t, field!(u8), Type::Byte, get!(a: u64)),
                Opcode::Put16 => store(t, field!(u8), Type::Short, get!(a: u64)),
                Opcode::Put32 => store(t, field!(u8), Type::Int, get!(a: u64)),
                Opcode::Put64 => store(t, field!(u8), Type::Long, get!(a: u64)),
                Opcode::PutRef => store(t, field!(u8), Type::Ref, get!(a: u64)),
                Opcode::GetStaticI8 => set!(i32::from(static_field!(i8))),
                Opcode::GetStaticU16 => set!(i32::from(static_field!(u16))),
                Opcode::GetStaticI16 => set!(i32::from(static_field!(i16))),
                Opcode::GetStatic32 => set!(static_field!(i32)),
                Opcode::PutStatic => {
                    let field = FieldRef::from_address((*ip).immediate() as usize);
                    put_field(t, field.holder.mirror_address(), field, get!(a: u64));
                }
                Opcode::PutVolatile => {
                    put_field(t, object!(), FieldRef::from_address((*ip).immediate() as usize), get!(a: u64));
                }

                Opcode::CallStatic => call!(MethodRef::from_address(site!().callee.load(Ordering::Relaxed)), false),
                Opcode::CallDirect => {
                    receiver!();
                    call!(MethodRef::from_address(site!().callee.load(Ordering::Relaxed)), site!().has_receivers)
                }
                Opcode::CallVirtual => {
                    let record: *const ClassInfo = t.class_info(receiver!().class_id());
                    call!(*record.byte_add(VTABLE_OFFSET + site!().callee.load(Ordering::Relaxed)).cast(), true)
                }
                Opcode::CallInterface => {
                    let record = t.class_info(receiver!().class_id());
                    let interface = ClassId(site!().interface.load(Ordering::Relaxed));
                    let Some(row) = interface_of(record, interface) else { stop!(Operation) };
                    let offset = row.methods as usize + site!().callee.load(Ordering::Relaxed);
                    call!(*std::ptr::from_ref(record).byte_add(offset).cast(), true)
                }
                Opcode::CallWithAppendix => {
                    if site!().has_receivers {
                        receiver!();
                    }
                    let callee = MethodRef::from_address(site!().callee.load(Ordering::Relaxed));
                    call!(callee, site!().has_receivers, *(site!().appendix.load(Ordering::Relaxed) as *const u64))
                }

                Opcode::CheckCast => {
                    let object = get!(b: Ref);
                    require!(object.is_null() || is_instance!(object, ClassId((*ip).low()), (*ip).high()));
                    profile_type!((*ip).c, object);
                }
                Opcode::InstanceOf => {
                    let object = get!(b: Ref);
                    profile_type!((*ip).c, object);
                    set!(i32::from(!object.is_null() && is_instance!(object, ClassId((*ip).low()), (*ip).high())))
                }
                Opcode::Lock => {
                    require!(t.try_lock(object!()));
                }
                Opcode::Unlock => {
                    require!(t.try_unlock(object!()));
                }
            }
            ip = ip.add(1);
        }
    }
}

/// # Safety
/// `holder` has the field, and `bits` is a current value for it.
#[inline(never)]
pub(super) unsafe fn put_field(t: &Thread, holder: Ref, field: FieldRef, bits: u64) {
    // SAFETY: passed on.
    unsafe { store(t, holder.at(field.offset()), field.ty, bits) };
    if field.access.contains(Access::VOLATILE) {
        fence(Ordering::SeqCst);
    }
}
