//! Turns an operation of register code into its instruction.

use std::slice::Iter;

use bytecode::{BinaryOp, Condition, Kind, Op, Operand, Pc, Reg, Type};

use super::instr::Opcode::{self, *};
use super::instr::{Instr, halves};
use super::{CallSite, JumpTable};

pub struct Decoder<'p> {
    /// The register for results that nothing reads.
    pub spare: Reg,
    pub boolean_array: u32,
    /// One for each call and each switch, in order.
    pub call_sites: Iter<'p, CallSite>,
    pub jump_tables: Iter<'p, JumpTable>,
}

impl Decoder<'_> {
    /// `cell` is where the operation's profile cell is, if it has one.
    pub fn decode(&mut self, pc: Pc, op: &Op, next: Option<&Op>, cell: u16) -> Instr {
        let (opcode, registers, immediate) = match *op {
            Op::Nop => (Nop, [0; 3], 0),
            Op::Move { dst, src, .. } => (Move, [dst, src, 0], 0),
            Op::Const { dst, bits, .. } => (Const, [dst, 0, 0], bits),
            Op::Negate { kind, dst, src } => ([NegI, NegL, NegF, NegD][kind as usize], [dst, src, 0], 0),
            Op::Convert { from, to, dst, src } => (conversion(from, to), [dst, src, 0], 0),
            Op::Binary { op, kind, dst, lhs, rhs } => {
                let (rhs, constant) = split(rhs);
                (binary(op, kind, constant.is_some()), [dst, lhs, rhs], i64::from(constant.unwrap_or(0)) as u64)
            }
            Op::Compare { kind, unordered, dst, lhs, rhs } => {
                ([CompareL, CompareF, CompareD][kind as usize - 1], [dst, lhs, rhs], i64::from(unordered) as u64)
            }
            Op::Goto { target } => (Goto, [0, 0, cell], halves(distance(pc, target) as u32, 0)),
            Op::Branch { condition, kind, lhs, rhs, target } => {
                let (rhs, constant) = split(rhs);
                let immediate = halves(distance(pc, target) as u32, constant.unwrap_or(0) as u32);
                (branch(condition, kind, constant.is_some()), [lhs, rhs, cell], immediate)
            }
            Op::Switch { src, .. } => (Switch, [src, 0, cell], address_of_next(&mut self.jump_tables)),
            Op::Return { value: Some((Kind::Ref, src)) } => (ReturnRef, [src, 0, 0], 0),
            Op::Return { value } => (Return, [value.map_or(0, |(_, src)| src), 0, 0], 0),
            Op::ArrayLength { dst, array } => (Length, [dst, array, 0], 0),
            Op::ArrayLoad { element, dst, array, index } => {
                (load_of(element, [ElementI8, ElementU16, ElementI16, Element32, Element64]), [dst, array, index], 0)
            }
            Op::ArrayStore { element, src, array, index } => {
                let opcode = store_of(element, [SetElement8, SetElement16, SetElement32, SetElement64, SetElementRef]);
                (
                    opcode,
                    [src, array, index],
                    if element == Type::Ref { cell.into() } else { self.boolean_array.into() },
                )
            }
            Op::MonitorEnter { object } => (Lock, [0, object, 0], 0),
            Op::MonitorExit { object } => (Unlock, [0, object, 0], 0),

            Op::Throw { .. } | Op::NewMultiArray { .. } | Op::FillArray { .. } => (Slow, [0; 3], 0),
            Op::LoadConstant { dst: a, .. }
            | Op::New { dst: a, .. }
            | Op::GetStatic { dst: a, .. }
            | Op::PutStatic { src: a, .. } => (Slow, [a, 0, 0], 0),
            Op::NewArray { dst: a, length: b, .. }
            | Op::GetField { dst: a, object: b, .. }
            | Op::PutField { src: a, object: b, .. } => (Slow, [a, b, 0], 0),
            Op::CheckCast { src, .. } => (Slow, [0, src, cell], 0),
            Op::InstanceOf { dst, src, .. } => (Slow, [dst, src, cell], 0),
            Op::Invoke { args, result, .. } | Op::InvokeDynamic { args, result, .. } => {
                let dst = result.map_or(self.spare, |(_, dst)| dst);
                (Slow, [dst, args.count, cell], address_of_next(&mut self.call_sites))
            }
        };
        let opcode = if opcode == AddIK && matches!(next, Some(Op::Goto { .. })) { AddIKGoto } else { opcode };
        Instr::new(opcode, registers, immediate)
    }
}

/// From one instruction to another, in bytes.
pub fn distance(from: Pc, to: Pc) -> i32 {
    (to as i32 - from as i32) * size_of::<Instr>() as i32
}

/// Chooses among the opcodes for loading a signed byte, a char, a short, 32 bits and 64 bits.
pub fn load_of(ty: Type, [byte, char, short, word, double_word]: [Opcode; 5]) -> Opcode {
    match ty {
        Type::Boolean | Type::Byte => byte,
        Type::Char => char,
        Type::Short => short,
        Type::Int | Type::Float => word,
        Type::Long | Type::Double | Type::Ref => double_word,
    }
}

/// Chooses among the opcodes for storing 8, 16, 32 and 64 bits, and a reference.
pub fn store_of(ty: Type, opcodes: [Opcode; 5]) -> Opcode {
    opcodes[if ty == Type::Ref { 4 } else { ty.size().ilog2() as usize }]
}

fn address_of_next<T>(items: &mut Iter<T>) -> u64 {
    std::ptr::from_ref(items.next().expect("one for each such operation")) as u64
}

/// A register, or 0 and a constant.
fn split(operand: Operand) -> (Reg, Option<i32>) {
    match operand {
        Operand::Reg(register) => (register, None),
        Operand::Imm(constant) => (0, Some(constant)),
    }
}

fn binary(op: BinaryOp, kind: Kind, is_constant: bool) -> Opcode {
    let family: &[Opcode] = match (kind, is_constant) {
        (Kind::Float, _) => &[AddF, SubF, MulF, DivF, RemF],
        (Kind::Double, _) => &[AddD, SubD, MulD, DivD, RemD],
        (Kind::Int, false) => &[AddI, SubI, MulI, DivI, RemI, AndI, OrI, XorI, ShlI, ShrI, UshrI],
        (Kind::Int, true) => &[AddIK, SubIK, MulIK, DivIK, RemIK, AndIK, OrIK, XorIK, ShlIK, ShrIK, UshrIK],
        (_, false) => &[AddL, SubL, MulL, DivL, RemL, AndL, OrL, XorL, ShlL, ShrL, UshrL],
        (_, true) => &[AddLK, SubLK, MulLK, DivLK, RemLK, AndLK, OrLK, XorLK, ShlLK, ShrLK, UshrLK],
    };
    family[op as usize]
}

/// References compare as longs.
fn branch(condition: Condition, kind: Kind, is_constant: bool) -> Opcode {
    let family = match (kind, is_constant) {
        (Kind::Int, false) => [EqI, NeI, LtI, GeI, GtI, LeI],
        (Kind::Int, true) => [EqIK, NeIK, LtIK, GeIK, GtIK, LeIK],
        (_, false) => [EqL, NeL, LtL, GeL, GtL, LeL],
        (_, true) => [EqLK, NeLK, LtLK, GeLK, GtLK, LeLK],
    };
    family[condition as usize]
}

fn conversion(from: Kind, to: Type) -> Opcode {
    match (from, to) {
        (Kind::Int, Type::Byte) => IToB,
        (Kind::Int, Type::Char) => IToC,
        (Kind::Int, Type::Short) => IToS,
        (Kind::Int, Type::Long) => IToL,
        (Kind::Int, Type::Float) => IToF,
        (Kind::Int, Type::Double) => IToD,
        (Kind::Long, Type::Float) => LToF,
        (Kind::Long, Type::Double) => LToD,
        (Kind::Float, Type::Int) => FToI,
        (Kind::Float, Type::Long) => FToL,
        (Kind::Float, Type::Double) => FToD,
        (Kind::Double, Type::Int) => DToI,
        (Kind::Double, Type::Long) => DToL,
        (Kind::Double, Type::Float) => DToF,
        // From long to int, since readers of an int ignore the upper half.
        _ => Move,
    }
}
