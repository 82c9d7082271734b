//! The interpreter's instructions: one for each operation of register code, predecoded.
//!
//! An instruction that needs resolving starts as `Slow`. Quickening writes its immediate and then
//! its opcode, so a thread that sees the opcode sees the immediate. Unless a comment says
//! otherwise, `a` is the destination (or the stored value), `b` and `c` are the sources, and
//! "cell" is the index of a word in the method's profile.

use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
#[rustfmt::skip]
pub enum Opcode {
    /// Left to the slow path, at least for now.
    Slow,
    /// Stands in for the whole method; `a` says how.
    StandIn,
    /// Starts a program. `a`: the number of registers; `b`, `c`: the profiled parameters.
    Enter,
    /// Stands in for a method that has a Rust function.
    CallFunction,
    /// Stands in for a method that has a newer body.
    Forward,
    Nop, Move, Const,
    /// The immediate is the address of a root.
    LoadRoot,

    AddI, SubI, MulI, DivI, RemI, AndI, OrI, XorI, ShlI, ShrI, UshrI,
    AddL, SubL, MulL, DivL, RemL, AndL, OrL, XorL, ShlL, ShrL, UshrL,
    AddIK, SubIK, MulIK, DivIK, RemIK, AndIK, OrIK, XorIK, ShlIK, ShrIK, UshrIK,
    AddLK, SubLK, MulLK, DivLK, RemLK, AndLK, OrLK, XorLK, ShlLK, ShrLK, UshrLK,
    AddF, SubF, MulF, DivF, RemF,
    AddD, SubD, MulD, DivD, RemD,
    NegI, NegL, NegF, NegD,
    IToB, IToC, IToS, IToL, IToF, IToD, LToF, LToD, FToI, FToL, FToD, DToI, DToL, DToF,
    /// The immediate is the result for NaN.
    CompareL, CompareF, CompareD,

    /// `a`, `b`: the operands; `c`: the cell; low immediate: the distance in bytes; high: the constant.
    Goto,
    /// An `AddIK` that also does the `Goto` after it, as a counted loop ends.
    AddIKGoto,
    EqI, NeI, LtI, GeI, GtI, LeI,
    EqL, NeL, LtL, GeL, GtL, LeL,
    EqIK, NeIK, LtIK, GeIK, GtIK, LeIK,
    EqLK, NeLK, LtLK, GeLK, GtLK, LeLK,
    /// `a`: the key; `c`: the cell; the immediate is the address of a `JumpTable`.
    Switch,
    Return, ReturnRef,

    /// Low immediate: the class; high: its size, or for an array its element shift.
    New, NewArray,
    Length,
    /// `b`: the array; `c`: the index.
    ElementI8, ElementU16, ElementI16, Element32, Element64,
    /// The immediate of the first is the class of `boolean[]`, and of the last its cell.
    SetElement8, SetElement16, SetElement32, SetElement64, SetElementRef,

    /// `b`: the object; the immediate is the offset.
    GetI8, GetU16, GetI16, Get32, Get64,
    PutBoolean, Put8, Put16, Put32, Put64, PutRef,
    /// The immediate is the address.
    GetStaticI8, GetStaticU16, GetStaticI16, GetStatic32, GetStatic64,
    /// The immediate is the address of the `Field`.
    PutStatic, PutVolatile,

    /// `b`: the number of arguments; `c`: the cell; the immediate is the address of a `CallSite`.
    CallStatic, CallDirect, CallVirtual, CallInterface, CallWithAppendix,
    /// `b`: the object; `c`: the cell; the immediate is the class.
    CheckCast, InstanceOf,
    Lock, Unlock,
}

impl Opcode {
    pub const COUNT: usize = Opcode::Unlock as usize + 1;
}

/// The `a` of a [`Opcode::StandIn`].
pub mod stand_in {
    /// Decides how the method runs.
    pub const PREPARE: u16 = 0;
    pub const LINKER: u16 = 1;
    pub const HOST: u16 = 2;
    /// Not at a method's start, but before each operation of a stepped copy.
    pub const STEP: u16 = 3;
    pub const JNI: u16 = 4;
}

/// In place of a register that there is none of.
pub const NO_REGISTER: u16 = u16::MAX;

#[repr(C, align(16))]
pub struct Instr {
    opcode: AtomicU16,
    pub a: u16,
    pub b: u16,
    pub c: u16,
    immediate: AtomicU64,
}

pub static UNPREPARED: Instr = Instr::new(Opcode::StandIn, [stand_in::PREPARE, 0, 0], 0);
pub static FUNCTION: Instr = Instr::new(Opcode::CallFunction, [0; 3], 0);
pub static FORWARD: Instr = Instr::new(Opcode::Forward, [0; 3], 0);
pub static LINKER: Instr = Instr::new(Opcode::StandIn, [stand_in::LINKER, 0, 0], 0);
pub static INTERCEPTED: Instr = Instr::new(Opcode::StandIn, [stand_in::HOST, 0, 0], 0);
pub static JNI: Instr = Instr::new(Opcode::StandIn, [stand_in::JNI, 0, 0], 0);
pub static RETURN: Instr = Instr::new(Opcode::Return, [0; 3], 0);
pub static RETURN_REFERENCE: Instr = Instr::new(Opcode::ReturnRef, [0; 3], 0);
/// Never run: marks a frame whose method continues in compiled code.
pub static HIDDEN: Instr = Instr::new(Opcode::Nop, [0; 3], 0);

/// The first instruction of a method that has not run.
pub fn unprepared() -> *mut Instr {
    std::ptr::from_ref(&UNPREPARED).cast_mut()
}

pub const fn halves(low: u32, high: u32) -> u64 {
    low as u64 | (high as u64) << 32
}

impl Instr {
    pub const fn new(opcode: Opcode, [a, b, c]: [u16; 3], immediate: u64) -> Instr {
        Instr { opcode: AtomicU16::new(opcode as u16), a, b, c, immediate: AtomicU64::new(immediate) }
    }

    #[inline(always)]
    pub fn opcode(&self) -> Opcode {
        // SAFETY: only opcodes are stored.
        unsafe { std::mem::transmute(self.opcode.load(Ordering::Acquire)) }
    }

    #[inline(always)]
    pub fn immediate(&self) -> u64 {
        // SAFETY: once the opcode is visible, the immediate is only ever rewritten with the same value.
        unsafe { *self.immediate.as_ptr() }
    }

    #[inline(always)]
    pub fn low(&self) -> u32 {
        self.immediate() as u32
    }

    #[inline(always)]
    pub fn high(&self) -> u32 {
        (self.immediate() >> 32) as u32
    }

    pub fn quicken(&self, opcode: Opcode, immediate: u64) {
        self.immediate.store(immediate, Ordering::Relaxed);
        self.opcode.store(opcode as u16, Ordering::Release);
    }
}
