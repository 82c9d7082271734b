//! The interpreter's fast loop: a handler for each opcode, which ends by jumping to the next.
//!
//! Those jumps are tail calls, so each handler has a branch of its own to predict. A handler must not
//! let the address of a local escape, or its tail call stays a call; a test checks the machine code.
//!
//! The instruction is written back to the frame only at a stop or a call. An instruction that cannot complete stops
//! before it changes anything, so the slow path can do it again from the start.

use std::sync::atomic::Ordering;

use bytecode::Type;
use layout::class::VTABLE_OFFSET;
use layout::object::{CLASS_OFFSET, LENGTH_OFFSET, MAX_SMALL_SIZE, array_size};
use layout::{ClassId, Ref};

use super::call::call_function;
use super::cursor::{Cursor, Next, profile_entry, put_field, require, stop};
use crate::metadata::{FieldRef, MethodRef, interface_of};
use crate::monitor;
use crate::profile::Count;
use crate::program::JumpTable;
use crate::program::instr::{Instr, Opcode};
use crate::runtime::{Frame, Thread};

/// Why the fast loop stopped. Apart from `Returned`, it is about the thread's innermost frame.
pub enum Stop {
    /// The outermost frame has been popped.
    Returned(u64),
    /// Compiled code or a native threw.
    Thrown,
    Operation,
    StandIn,
    Entry,
    BackEdge,
}

/// Takes the fields of a [`Cursor`].
pub type Handler = unsafe fn(&Thread, *mut Frame, &Instr, MethodRef, *mut Frame) -> Stop;

/// Runs from the thread's innermost frame until something stops it.
///
/// # Safety
/// As for [`super::resume`], and no exception is in flight.
#[inline]
pub(super) unsafe fn dispatch(thread: &Thread, outermost: *mut Frame) -> Stop {
    let frame = thread.stack().frame.get();
    // SAFETY: passed on.
    unsafe { handler_of(&*(*frame).ip)(thread, frame, &*(*frame).ip, (*frame).method(), outermost) }
}

#[inline(always)]
pub fn handler_of(instr: &Instr) -> Handler {
    HANDLERS[instr.opcode() as usize]
}

macro_rules! handler {
    ($visibility:vis $name:ident($c:ident) $body:expr) => {
        #[allow(non_snake_case, reason = "handlers are named after opcodes")]
        $visibility unsafe fn $name(thread: &Thread, frame: *mut Frame, ip: &Instr, method: MethodRef, outermost: *mut Frame) -> Stop {
            #[inline(always)]
            #[allow(unused, reason = "the simplest handlers use neither the cursor nor anything unsafe")]
            unsafe fn body($c: &mut Cursor) -> Next {
                // SAFETY: the cursor is at an instruction of this handler's shape.
                unsafe { $body }
            }
            let mut c = Cursor { thread, frame, ip, method, outermost };
            // SAFETY: as above; a body returns the handler for where it leaves the cursor.
            unsafe {
                match body(&mut c) {
                    Ok(next) => next(c.thread, c.frame, c.ip, c.method, c.outermost),
                    Err(reason) => {
                        (*c.frame).ip = c.ip;
                        reason
                    }
                }
            }
        }
    };
}

macro_rules! handlers {
    ($c:ident; $($opcode:ident => $body:expr,)*) => {
        $(handler!($opcode($c) $body);)*

        static HANDLERS: [Handler; Opcode::COUNT] = {
            // The match makes the compiler check that no opcode is left out.
            match Opcode::Slow { $(Opcode::$opcode)|* => {} }
            let mut table: [Handler; Opcode::COUNT] = [Slow; Opcode::COUNT];
            $(table[Opcode::$opcode as usize] = $opcode;)*
            table
        };
    };
}

// The second half of a call whose callee has code. The next frame has the callee and its arguments.
handler!(pub call_compiled(c) {
    let next = (*c.frame).end;
    let callee = (*next).method.unwrap_unchecked();
    c.method.counters.add_samples(c.thread.carrier().steering.transition_weight.get());
    let bits = super::leave::call(c.thread, callee, callee.entry(), (*next).registers());
    if c.thread.carrier().has_exception() { stop(Stop::Thrown) } else { c.receive(bits, callee.result == Some(Type::Ref)) }
});

/// # Safety
/// `object` is a current, non-null reference.
#[inline(never)]
unsafe fn try_lock(thread: &Thread, object: Ref) -> bool {
    // SAFETY: passed on.
    unsafe { monitor::try_lock(thread, object) }
}

/// # Safety
/// `object` is a current, non-null reference.
#[inline(never)]
unsafe fn try_unlock(thread: &Thread, object: Ref) -> bool {
    // SAFETY: passed on.
    unsafe { monitor::try_unlock(thread, object) }
}

handlers! {
    c;
    Slow => stop(Stop::Operation),
    StandIn => stop(Stop::StandIn),
    Enter => {
        (*c.frame).reserve(usize::from(c.ip.a));
        if c.method.counters.add_samples(c.thread.carrier().steering.weight.get()) || (*c.frame).end > c.thread.stack().frame_limit.get() || c.thread.carrier().is_poll_armed() {
            return stop(Stop::Entry);
        }
        profile_entry(c.thread, c.frame, c.method, c.ip);
        c.advance()
    },
    CallFunction => {
        (*c.frame).ip = c.ip;
        let bits = call_function(c.thread, c.frame);
        if c.thread.carrier().has_exception() { stop(Stop::Thrown) } else { c.leave(bits, c.method.result == Some(Type::Ref)) }
    },
    Forward => {
        c.method = c.method.current();
        (*c.frame).method = Some(c.method);
        c.ip = &*c.method.start.instr.load(Ordering::Acquire);
        Ok(handler_of(c.ip))
    },
    Nop => c.advance(),
    Move => c.set(c.b::<u64>()),
    Const => c.set(c.k::<u64>()),
    LoadRoot => c.set(c.absolute::<u64>()),

    AddI => c.set(i32::wrapping_add(c.b(), c.c())),
    SubI => c.set(i32::wrapping_sub(c.b(), c.c())),
    MulI => c.set(i32::wrapping_mul(c.b(), c.c())),
    DivI => c.divide(i32::wrapping_div, c.c()),
    RemI => c.divide(i32::wrapping_rem, c.c()),
    AndI => c.set(c.b::<i32>() & c.c::<i32>()),
    OrI => c.set(c.b::<i32>() | c.c::<i32>()),
    XorI => c.set(c.b::<i32>() ^ c.c::<i32>()),
    ShlI => c.set(i32::wrapping_shl(c.b(), c.c())),
    ShrI => c.set(i32::wrapping_shr(c.b(), c.c())),
    UshrI => c.set(u32::wrapping_shr(c.b(), c.c())),

    AddL => c.set(i64::wrapping_add(c.b(), c.c())),
    SubL => c.set(i64::wrapping_sub(c.b(), c.c())),
    MulL => c.set(i64::wrapping_mul(c.b(), c.c())),
    DivL => c.divide(i64::wrapping_div, c.c()),
    RemL => c.divide(i64::wrapping_rem, c.c()),
    AndL => c.set(c.b::<i64>() & c.c::<i64>()),
    OrL => c.set(c.b::<i64>() | c.c::<i64>()),
    XorL => c.set(c.b::<i64>() ^ c.c::<i64>()),
    ShlL => c.set(i64::wrapping_shl(c.b(), c.c())),
    ShrL => c.set(i64::wrapping_shr(c.b(), c.c())),
    UshrL => c.set(u64::wrapping_shr(c.b(), c.c())),

    AddIK => c.set(i32::wrapping_add(c.b(), c.k())),
    SubIK => c.set(i32::wrapping_sub(c.b(), c.k())),
    MulIK => c.set(i32::wrapping_mul(c.b(), c.k())),
    DivIK => c.divide(i32::wrapping_div, c.k()),
    RemIK => c.divide(i32::wrapping_rem, c.k()),
    AndIK => c.set(c.b::<i32>() & c.k::<i32>()),
    OrIK => c.set(c.b::<i32>() | c.k::<i32>()),
    XorIK => c.set(c.b::<i32>() ^ c.k::<i32>()),
    ShlIK => c.set(i32::wrapping_shl(c.b(), c.k())),
    ShrIK => c.set(i32::wrapping_shr(c.b(), c.k())),
    UshrIK => c.set(u32::wrapping_shr(c.b(), c.k())),

    AddLK => c.set(i64::wrapping_add(c.b(), c.k())),
    SubLK => c.set(i64::wrapping_sub(c.b(), c.k())),
    MulLK => c.set(i64::wrapping_mul(c.b(), c.k())),
    DivLK => c.divide(i64::wrapping_div, c.k()),
    RemLK => c.divide(i64::wrapping_rem, c.k()),
    AndLK => c.set(c.b::<i64>() & c.k::<i64>()),
    OrLK => c.set(c.b::<i64>() | c.k::<i64>()),
    XorLK => c.set(c.b::<i64>() ^ c.k::<i64>()),
    ShlLK => c.set(i64::wrapping_shl(c.b(), c.k())),
    ShrLK => c.set(i64::wrapping_shr(c.b(), c.k())),
    UshrLK => c.set(u64::wrapping_shr(c.b(), c.k())),

    AddF => c.set(c.b::<f32>() + c.c::<f32>()),
    SubF => c.set(c.b::<f32>() - c.c::<f32>()),
    MulF => c.set(c.b::<f32>() * c.c::<f32>()),
    DivF => c.set(c.b::<f32>() / c.c::<f32>()),
    RemF => c.set(c.b::<f32>() % c.c::<f32>()),
    AddD => c.set(c.b::<f64>() + c.c::<f64>()),
    SubD => c.set(c.b::<f64>() - c.c::<f64>()),
    MulD => c.set(c.b::<f64>() * c.c::<f64>()),
    DivD => c.set(c.b::<f64>() / c.c::<f64>()),
    RemD => c.set(c.b::<f64>() % c.c::<f64>()),

    NegI => c.set(c.b::<i32>().wrapping_neg()),
    NegL => c.set(c.b::<i64>().wrapping_neg()),
    NegF => c.set(-c.b::<f32>()),
    NegD => c.set(-c.b::<f64>()),
    IToB => c.set(i32::from(c.b::<i32>() as i8)),
    IToC => c.set(i32::from(c.b::<i32>() as u16)),
    IToS => c.set(i32::from(c.b::<i32>() as i16)),
    IToL => c.set(c.b::<i32>() as i64),
    IToF => c.set(c.b::<i32>() as f32),
    IToD => c.set(c.b::<i32>() as f64),
    LToF => c.set(c.b::<i64>() as f32),
    LToD => c.set(c.b::<i64>() as f64),
    FToI => c.set(c.b::<f32>() as i32),
    FToL => c.set(c.b::<f32>() as i64),
    FToD => c.set(c.b::<f32>() as f64),
    DToI => c.set(c.b::<f64>() as i32),
    DToL => c.set(c.b::<f64>() as i64),
    DToF => c.set(c.b::<f64>() as f32),
    CompareL => c.compare::<i64>(),
    CompareF => c.compare::<f32>(),
    CompareD => c.compare::<f64>(),

    Goto => c.branch(true),
    AddIKGoto => {
        c.set(i32::wrapping_add(c.b(), c.k()))?;
        c.branch(true)
    },
    EqI => c.branch(c.a::<i32>() == c.b::<i32>()),
    NeI => c.branch(c.a::<i32>() != c.b::<i32>()),
    LtI => c.branch(c.a::<i32>() < c.b::<i32>()),
    GeI => c.branch(c.a::<i32>() >= c.b::<i32>()),
    GtI => c.branch(c.a::<i32>() > c.b::<i32>()),
    LeI => c.branch(c.a::<i32>() <= c.b::<i32>()),
    EqL => c.branch(c.a::<i64>() == c.b::<i64>()),
    NeL => c.branch(c.a::<i64>() != c.b::<i64>()),
    LtL => c.branch(c.a::<i64>() < c.b::<i64>()),
    GeL => c.branch(c.a::<i64>() >= c.b::<i64>()),
    GtL => c.branch(c.a::<i64>() > c.b::<i64>()),
    LeL => c.branch(c.a::<i64>() <= c.b::<i64>()),
    EqIK => c.branch(c.a::<i32>() == c.bound::<i32>()),
    NeIK => c.branch(c.a::<i32>() != c.bound::<i32>()),
    LtIK => c.branch(c.a::<i32>() < c.bound::<i32>()),
    GeIK => c.branch(c.a::<i32>() >= c.bound::<i32>()),
    GtIK => c.branch(c.a::<i32>() > c.bound::<i32>()),
    LeIK => c.branch(c.a::<i32>() <= c.bound::<i32>()),
    EqLK => c.branch(c.a::<i64>() == c.bound::<i64>()),
    NeLK => c.branch(c.a::<i64>() != c.bound::<i64>()),
    LtLK => c.branch(c.a::<i64>() < c.bound::<i64>()),
    GeLK => c.branch(c.a::<i64>() >= c.bound::<i64>()),
    GtLK => c.branch(c.a::<i64>() > c.bound::<i64>()),
    LeLK => c.branch(c.a::<i64>() <= c.bound::<i64>()),
    Switch => {
        let (case, distance) = (*(c.ip.immediate() as *const JumpTable)).find(c.a());
        if let Some(first) = c.cell::<Count>() {
            (*std::ptr::from_ref(first).add(case as usize)).add();
        }
        c.jump(distance)
    },
    Return => c.leave(c.a(), false),
    ReturnRef => c.leave(c.a(), true),

    New => {
        let object = c.thread.carrier().bump(c.ip.high() as usize).ok_or(Stop::Operation)?;
        *object.at(CLASS_OFFSET) = c.ip.low();
        c.set(object)
    },
    NewArray => {
        let size = array_size(c.b::<u32>() as usize, c.ip.high() as u8);
        require(size <= MAX_SMALL_SIZE)?;
        let array = c.thread.carrier().bump(size).ok_or(Stop::Operation)?;
        (*array.at(CLASS_OFFSET), *array.at(LENGTH_OFFSET)) = (c.ip.low(), c.b::<u32>());
        c.set(array)
    },
    Length => c.set(c.object()?.length() as u64),
    ElementI8 => c.set(i32::from(*c.element::<i8>()?)),
    ElementU16 => c.set(i32::from(*c.element::<u16>()?)),
    ElementI16 => c.set(i32::from(*c.element::<i16>()?)),
    Element32 => c.set(*c.element::<u32>()?),
    Element64 => c.set(*c.element::<u64>()?),
    SetElement8 => {
        let is_boolean = c.object()?.class_id().0 == c.ip.low();
        c.put(c.element::<u8>()?, if is_boolean { Type::Boolean } else { Type::Byte })
    },
    SetElement16 => c.put(c.element::<u16>()?, Type::Char),
    SetElement32 => c.put(c.element::<u32>()?, Type::Int),
    SetElement64 => c.put(c.element::<u64>()?, Type::Long),
    SetElementRef => {
        let (slot, value) = (c.element::<Ref>()?, c.a::<Ref>());
        require(value.is_null() || c.is_instance(value, c.thread.carrier().bases.class_info(c.b::<Ref>().class_id()).element)?)?;
        c.profile_type(c.ip.low() as usize, value);
        c.put(slot, Type::Ref)
    },

    // On x86-64 a plain load also serves a volatile field.
    GetI8 => c.set(i32::from(c.field::<i8>()?.read_volatile())),
    GetU16 => c.set(i32::from(c.field::<u16>()?.read_volatile())),
    GetI16 => c.set(i32::from(c.field::<i16>()?.read_volatile())),
    Get32 => c.set(c.field::<u32>()?.read_volatile()),
    Get64 => c.set(c.field::<u64>()?.read_volatile()),
    GetStaticI8 => c.set(i32::from(c.absolute::<i8>())),
    GetStaticU16 => c.set(i32::from(c.absolute::<u16>())),
    GetStaticI16 => c.set(i32::from(c.absolute::<i16>())),
    GetStatic32 => c.set(c.absolute::<u32>()),
    GetStatic64 => c.set(c.absolute::<u64>()),
    PutBoolean => c.put(c.field::<u8>()?, Type::Boolean),
    Put8 => c.put(c.field::<u8>()?, Type::Byte),
    Put16 => c.put(c.field::<u8>()?, Type::Char),
    Put32 => c.put(c.field::<u8>()?, Type::Int),
    Put64 => c.put(c.field::<u8>()?, Type::Long),
    PutRef => c.put(c.field::<u8>()?, Type::Ref),
    PutStatic => {
        let field = FieldRef::from_address(c.ip.immediate() as usize);
        put_field(c.thread, field.holder.mirror_address(), field, c.a());
        c.advance()
    },
    PutVolatile => {
        put_field(c.thread, c.object()?, FieldRef::from_address(c.ip.immediate() as usize), c.a());
        c.advance()
    },

    CallStatic => c.call(c.callee(), false),
    CallDirect => {
        c.receiver()?;
        c.call(c.callee(), c.site().has_receivers)
    },
    CallVirtual => c.call(*std::ptr::from_ref(c.receiver()?).byte_add(VTABLE_OFFSET + c.callee()).cast(), true),
    CallInterface => {
        let (record, interface) = (c.receiver()?, ClassId(c.site().interface.load(Ordering::Relaxed)));
        let row = interface_of(record, interface).ok_or(Stop::Operation)?;
        c.call(*std::ptr::from_ref(record).byte_add(row.methods as usize + c.callee()).cast(), true)
    },
    CallWithAppendix => {
        let (site, last) = (c.site(), (*(*c.frame).end).registers().add(usize::from(c.ip.b)));
        require(!site.has_receivers || c.receiver().is_ok())?;
        let next = c.call(c.callee(), site.has_receivers);
        *last = *(site.appendix.load(Ordering::Relaxed) as *const u64);
        next
    },

    CheckCast => {
        require(c.b::<Ref>().is_null() || c.is_instance(c.b(), ClassId(c.ip.low()))?)?;
        c.profile_type(usize::from(c.ip.c), c.b());
        c.advance()
    },
    InstanceOf => {
        let is_instance = !c.b::<Ref>().is_null() && c.is_instance(c.b(), ClassId(c.ip.low()))?;
        c.profile_type(usize::from(c.ip.c), c.b());
        c.set(i32::from(is_instance))
    },
    Lock => {
        require(try_lock(c.thread, c.object()?))?;
        c.advance()
    },
    Unlock => {
        require(try_unlock(c.thread, c.object()?))?;
        c.advance()
    },
}
