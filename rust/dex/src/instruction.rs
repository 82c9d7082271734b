//! Decodes Dalvik instructions into a few families, so that no other module knows an opcode.

use bytecode::{BinaryOp, Condition, Kind, Type};
use smallvec::SmallVec;

use crate::reader::{Reader, Result, reject};

/// A register of the DEX frame.
pub type VReg = u32;

/// What an instruction says about a value: its size, but not whether it is floating-point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Single,
    Wide,
    Object,
}

impl Shape {
    pub fn of(kind: Kind) -> Shape {
        match kind {
            Kind::Int | Kind::Float => Shape::Single,
            Kind::Long | Kind::Double => Shape::Wide,
            Kind::Ref => Shape::Object,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Reg(VReg),
    Literal(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Virtual,
    Super,
    Direct,
    Static,
    Interface,
    /// With the index of the call's own prototype.
    Polymorphic(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loadable {
    String,
    Class,
    MethodHandle,
    MethodType,
}

/// Both halves of a wide argument are listed.
pub type Arguments = SmallVec<[VReg; 5]>;

/// Targets are absolute offsets. In accesses, `Int` stands for floats too and `Long` for doubles.
#[derive(Clone, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Move { shape: Shape, dst: VReg, src: VReg },
    MoveResult(Shape, VReg),
    MoveException(VReg),
    Return(Option<(Shape, VReg)>),
    Const(VReg, i32),
    ConstWide(VReg, i64),
    Load { what: Loadable, dst: VReg, index: u32 },
    MonitorEnter(VReg),
    MonitorExit(VReg),
    CheckCast { object: VReg, class: u32 },
    InstanceOf { dst: VReg, object: VReg, class: u32 },
    ArrayLength { dst: VReg, array: VReg },
    New { dst: VReg, class: u32 },
    NewArray { dst: VReg, length: VReg, class: u32 },
    FilledNewArray { class: u32, elements: Arguments },
    FillArray { array: VReg, width: usize, bytes: &'a [u8] },
    Throw(VReg),
    Goto(u32),
    Switch { src: VReg, cases: Vec<(i32, u32)> },
    Compare { kind: Kind, unordered: i8, dst: VReg, lhs: VReg, rhs: VReg },
    If { condition: Condition, lhs: VReg, rhs: Source, target: u32 },
    Element { access: Type, is_put: bool, value: VReg, array: VReg, index: VReg },
    Field { access: Type, is_put: bool, value: VReg, object: Option<VReg>, field: u32 },
    Invoke { call: Call, method: u32, args: Arguments },
    InvokeCustom { site: u32, args: Arguments },
    Negate { kind: Kind, dst: VReg, src: VReg },
    Convert { from: Kind, to: Type, dst: VReg, src: VReg },
    Binary { op: BinaryOp, kind: Kind, dst: VReg, lhs: Source, rhs: Source },
}

impl Instruction<'_> {
    pub fn falls_through(&self) -> bool {
        !matches!(self, Instruction::Return(_) | Instruction::Throw(_) | Instruction::Goto(_))
    }

    /// The offsets that the instruction can jump to.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let (cases, single) = match *self {
            Instruction::If { target, .. } | Instruction::Goto(target) => (&[][..], Some(target)),
            Instruction::Switch { ref cases, .. } => (&cases[..], None),
            _ => (&[][..], None),
        };
        cases.iter().map(|&(_, target)| target).chain(single)
    }
}

const SHAPES: [Shape; 3] = [Shape::Single, Shape::Wide, Shape::Object];
const KINDS: [Kind; 4] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double];
const NUMBERS: [Type; 7] = [Type::Int, Type::Long, Type::Float, Type::Double, Type::Byte, Type::Char, Type::Short];
const ACCESSES: [Type; 7] = [Type::Int, Type::Long, Type::Ref, Type::Boolean, Type::Byte, Type::Char, Type::Short];
const CALLS: [Call; 5] = [Call::Virtual, Call::Super, Call::Direct, Call::Static, Call::Interface];
const CONDITIONS: [Condition; 6] =
    [Condition::Eq, Condition::Ne, Condition::Lt, Condition::Ge, Condition::Gt, Condition::Le];
const OPERATORS: [BinaryOp; 11] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr]
};

/// The instruction at `offset`, and the offset of the next.
pub fn decode(code: &[u8], offset: u32) -> Result<(Instruction<'_>, u32)> {
    let mut decoder = Decoder { code, offset, reader: Reader::new(code, 2 * offset as usize) };
    match decoder.instruction() {
        Ok(instruction) => Ok((instruction, ((code.len() - decoder.reader.rest.len()) / 2) as u32)),
        Err(bytecode::ClassError::Format(_)) => reject("control or a payload runs past the end of the code"),
        Err(other) => Err(other),
    }
}

struct Decoder<'a> {
    code: &'a [u8],
    offset: u32,
    reader: Reader<'a>,
}

impl<'a> Decoder<'a> {
    fn byte(&mut self) -> Result<u32> {
        self.reader.u8().map(u32::from)
    }

    fn unit(&mut self) -> Result<u32> {
        self.reader.u16().map(u32::from)
    }

    fn short(&mut self) -> Result<i32> {
        self.reader.u16().map(|unit| (unit as i16).into())
    }

    fn near(&mut self) -> Result<u32> {
        self.short().map(|delta| self.offset.wrapping_add_signed(delta))
    }

    fn far(&mut self) -> Result<u32> {
        self.reader.u32().map(|delta| self.offset.wrapping_add(delta))
    }

    /// The pool index and the registers of a call. `first` is the byte after the opcode.
    fn arguments(&mut self, first: u32, is_range: bool) -> Result<(u32, Arguments)> {
        let index = self.unit()?;
        let registers = self.unit()?;
        if is_range {
            return Ok((index, (registers..registers + first).collect()));
        } else if first >> 4 > 5 {
            return reject("a call lists more than five registers");
        }
        Ok((index, (0..first >> 4).map(|place| (first << 16 | registers) >> (4 * place) & 15).collect()))
    }

    /// The contents of the payload that the next operand points to.
    fn payload(&mut self, identifier: u16) -> Result<Reader<'a>> {
        let mut payload = Reader::new(self.code, 2 * self.far()? as usize);
        if payload.u16()? == identifier { Ok(payload) } else { reject("the payload is of the wrong kind") }
    }

    fn cases(&mut self, is_packed: bool) -> Result<Vec<(i32, u32)>> {
        let mut payload = self.payload(if is_packed { 0x100 } else { 0x200 })?;
        let count = u32::from(payload.u16()?);
        let keys = if is_packed {
            payload.u32().map(|first| (0..count).map(|step| first.wrapping_add(step)).collect())?
        } else {
            payload.list(count, Reader::u32)?
        };
        if !keys.is_sorted_by(|&a, &b| (a as i32) < b as i32) {
            return reject("the keys of a switch are out of order");
        }
        keys.into_iter().map(|key| Ok((key as i32, self.offset.wrapping_add(payload.u32()?)))).collect()
    }

    fn instruction(&mut self) -> Result<Instruction<'a>> {
        use Instruction::*;
        // The second byte is either one operand or two of four bits.
        let opcode = self.byte()? as usize;
        let aa = self.byte()?;
        let a = aa & 15;
        let b = aa >> 4;
        Ok(match opcode {
            0x00 if (1..=3).contains(&aa) => return reject("control reaches a payload"),
            0x00 => Nop,
            0x01 | 0x04 | 0x07 => Move { shape: SHAPES[opcode / 3], dst: a, src: b },
            0x02 | 0x05 | 0x08 => Move { shape: SHAPES[opcode / 3], dst: aa, src: self.unit()? },
            0x03 | 0x06 | 0x09 => Move { shape: SHAPES[opcode / 3 - 1], dst: self.unit()?, src: self.unit()? },
            0x0a..=0x0c => MoveResult(SHAPES[opcode - 0x0a], aa),
            0x0d => MoveException(aa),
            0x0e => Return(None),
            0x0f..=0x11 => Return(Some((SHAPES[opcode - 0x0f], aa))),
            0x12 => Const(a, i32::from(aa as i8) >> 4),
            0x13 => Const(aa, self.short()?),
            0x14 => Const(aa, self.reader.u32()? as i32),
            0x15 => Const(aa, self.short()? << 16),
            0x16 => ConstWide(aa, self.short()?.into()),
            0x17 => ConstWide(aa, (self.reader.u32()? as i32).into()),
            0x18 => ConstWide(aa, i64::from(self.reader.u32()?) | i64::from(self.reader.u32()?) << 32),
            0x19 => ConstWide(aa, i64::from(self.short()?) << 48),
            0x1a => Load { what: Loadable::String, dst: aa, index: self.unit()? },
            0x1b => Load { what: Loadable::String, dst: aa, index: self.reader.u32()? },
            0x1c => Load { what: Loadable::Class, dst: aa, index: self.unit()? },
            0x1d => MonitorEnter(aa),
            0x1e => MonitorExit(aa),
            0x1f => CheckCast { object: aa, class: self.unit()? },
            0x20 => InstanceOf { dst: a, object: b, class: self.unit()? },
            0x21 => ArrayLength { dst: a, array: b },
            0x22 => New { dst: aa, class: self.unit()? },
            0x23 => NewArray { dst: a, length: b, class: self.unit()? },
            0x24 | 0x25 => {
                self.arguments(aa, opcode == 0x25).map(|(class, elements)| FilledNewArray { class, elements })?
            }
            0x26 => {
                let mut payload = self.payload(0x300)?;
                let width = usize::from(payload.u16()?);
                let count = payload.u32()? as usize;
                FillArray { array: aa, width, bytes: payload.take(width * count)? }
            }
            0x27 => Throw(aa),
            0x28 => Goto(self.offset.wrapping_add_signed((aa as i8).into())),
            0x29 => Goto(self.near()?),
            0x2a => Goto(self.far()?),
            0x2b | 0x2c => Switch { src: aa, cases: self.cases(opcode == 0x2b)? },
            0x2d..=0x31 => {
                use Kind::*;
                let (kind, unordered) = [(Float, -1), (Float, 1), (Double, -1), (Double, 1), (Long, 0)][opcode - 0x2d];
                Compare { kind, unordered, dst: aa, lhs: self.byte()?, rhs: self.byte()? }
            }
            0x32..=0x37 => {
                If { condition: CONDITIONS[opcode - 0x32], lhs: a, rhs: Source::Reg(b), target: self.near()? }
            }
            0x38..=0x3d => {
                If { condition: CONDITIONS[opcode - 0x38], lhs: aa, rhs: Source::Literal(0), target: self.near()? }
            }
            0x44..=0x6d => {
                let access = ACCESSES[(opcode - 0x44) % 7];
                let is_put = (opcode - 0x44) / 7 % 2 == 1;
                match opcode {
                    ..0x52 => Element { access, is_put, value: aa, array: self.byte()?, index: self.byte()? },
                    0x52..0x60 => Field { access, is_put, value: a, object: Some(b), field: self.unit()? },
                    _ => Field { access, is_put, value: aa, object: None, field: self.unit()? },
                }
            }
            0x6e..=0x72 | 0x74..=0x78 => {
                let (method, args) = self.arguments(aa, opcode >= 0x74)?;
                Invoke { call: CALLS[(opcode - 0x6e) % 6], method, args }
            }
            0x7b | 0x7d => Negate { kind: KINDS[(opcode - 0x7b) / 2], dst: a, src: b },
            0x7f | 0x80 => Negate { kind: KINDS[opcode - 0x7d], dst: a, src: b },
            0x7c | 0x7e => {
                let kind = KINDS[(opcode - 0x7c) / 2];
                Binary { op: BinaryOp::Xor, kind, dst: a, lhs: Source::Reg(b), rhs: Source::Literal(-1) }
            }
            0x81..=0x8c => {
                // Each numeric kind converts to the three others, in order.
                let from = (opcode - 0x81) / 3;
                let other = (opcode - 0x81) % 3;
                Convert { from: KINDS[from], to: NUMBERS[other + usize::from(other >= from)], dst: a, src: b }
            }
            0x8d..=0x8f => Convert { from: Kind::Int, to: NUMBERS[opcode - 0x89], dst: a, src: b },
            0x90..=0xcf => {
                let (op, kind) = match (opcode - 0x90) % 32 {
                    integral @ ..22 => (OPERATORS[integral % 11], KINDS[integral / 11]),
                    floating => (OPERATORS[(floating - 22) % 5], KINDS[2 + (floating - 22) / 5]),
                };
                let (dst, lhs, rhs) = if opcode < 0xb0 { (aa, self.byte()?, self.byte()?) } else { (a, a, b) };
                Binary { op, kind, dst, lhs: Source::Reg(lhs), rhs: Source::Reg(rhs) }
            }
            0xd0..=0xe2 => {
                let (op, dst, src, literal) = match opcode {
                    ..0xd8 => (OPERATORS[opcode - 0xd0], a, b, self.short()?),
                    _ => (OPERATORS[opcode - 0xd8], aa, self.byte()?, (self.byte()? as i8).into()),
                };
                let src = Source::Reg(src);
                let literal = Source::Literal(literal);
                // The only subtraction with a literal is the reversed one.
                let (lhs, rhs) = if op == BinaryOp::Sub { (literal, src) } else { (src, literal) };
                Binary { op, kind: Kind::Int, dst, lhs, rhs }
            }
            0xfa | 0xfb => {
                let (method, args) = self.arguments(aa, opcode == 0xfb)?;
                Invoke { call: Call::Polymorphic(self.reader.u16()?), method, args }
            }
            0xfc | 0xfd => self.arguments(aa, opcode == 0xfd).map(|(site, args)| InvokeCustom { site, args })?,
            0xfe => Load { what: Loadable::MethodHandle, dst: aa, index: self.unit()? },
            0xff => Load { what: Loadable::MethodType, dst: aa, index: self.unit()? },
            _ => return reject(format!("unknown opcode {opcode:#04x}")),
        })
    }
}
