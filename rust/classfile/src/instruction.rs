//! Decodes JVM instructions (JVMS 6.5) into a few families, so that no other module knows an opcode.

use bytecode::{BinaryOp, ClassError, Condition, InvokeKind, Kind, Type};

use crate::attributes::Body;
use crate::reader::{Reader, Result};

/// Jump targets are absolute offsets. Other 16-bit operands are pool indexes or local slots.
#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Nop,
    Const(Kind, u64),
    Ldc {
        index: u16,
        width: usize,
    },
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i32),
    ArrayLoad(Type),
    ArrayStore(Type),
    /// Drops this many slots.
    Pop(usize),
    /// Copies the top `count` slots to below the `under` slots that follow them.
    Dup {
        count: usize,
        under: usize,
    },
    Swap,
    Binary(BinaryOp, Kind),
    Negate(Kind),
    Convert(Kind, Type),
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// Compares two values, or if `unary` one value with zero or null.
    If {
        condition: Condition,
        kind: Kind,
        unary: bool,
        target: u32,
    },
    Goto(u32),
    Jsr(u32),
    Ret(u16),
    Switch {
        cases: Box<[(i32, u32)]>,
        default: u32,
    },
    Return(Option<Kind>),
    Field {
        index: u16,
        is_static: bool,
        is_put: bool,
    },
    /// `slots` is the redundant argument size of `invokeinterface`.
    Invoke {
        kind: InvokeKind,
        index: u16,
        slots: u8,
    },
    InvokeDynamic(u16),
    New(u16),
    NewPrimitiveArray(Type),
    NewReferenceArray(u16),
    NewMultiArray {
        index: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

#[cold]
pub fn reject<T>(cause: impl Into<String>) -> Result<T> {
    Err(ClassError::Verify(cause.into()))
}

impl Instruction {
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Jsr(_) | Ret(_) | Switch { .. } | Return(_) | Throw)
    }

    /// The offsets that the instruction names.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let (cases, last) = match *self {
            Instruction::If { target, .. } | Instruction::Goto(target) | Instruction::Jsr(target) => {
                (&[][..], Some(target))
            }
            Instruction::Switch { ref cases, default } => (&cases[..], Some(default)),
            _ => (&[][..], None),
        };
        cases.iter().map(|&(_, target)| target).chain(last)
    }
}

/// A method's instructions. Every jump target and handler boundary starts one of them.
pub struct Listing {
    pub instructions: Vec<Instruction>,
    /// The offset of each instruction, then the length of the code.
    pub offsets: Vec<u32>,
    /// For each instruction and the end: whether it is a target or a boundary of a protected range.
    pub leaders: Vec<bool>,
}

impl Listing {
    pub fn new(body: &Body) -> Result<Listing> {
        let mut reader = Reader::new(body.code, 0);
        let capacity = body.code.len() / 2 + 2;
        let mut instructions = Vec::with_capacity(capacity);
        let mut offsets = Vec::with_capacity(capacity);
        while reader.position < body.code.len() {
            let offset = reader.position as u32;
            offsets.push(offset);
            instructions.push(decode(&mut reader).or_else(|error| match error {
                ClassError::Verify(cause) => reject(format!("{cause} at offset {offset}")),
                _ => reject(format!("the instruction at offset {offset} runs past the end of the code")),
            })?);
        }
        offsets.push(body.code.len() as u32);
        let mut leaders = vec![false; offsets.len()];
        for (instruction, offset) in instructions.iter().zip(&offsets) {
            for target in instruction.targets() {
                match offsets.binary_search(&target) {
                    Ok(index) if index < instructions.len() => leaders[index] = true,
                    _ => return reject(format!("the jump at offset {offset} does not lead to an instruction")),
                }
            }
        }
        for boundary in body.catches.iter().flat_map(|catch| [catch.start, catch.end, catch.target]) {
            match offsets.binary_search(&boundary) {
                Ok(index) => leaders[index] = true,
                Err(_) => return reject(format!("the exception table names offset {boundary}, inside an instruction")),
            }
        }
        Ok(Listing { instructions, offsets, leaders })
    }

    /// The index of the instruction that starts at `offset`.
    pub fn index(&self, offset: u32) -> usize {
        self.offsets.partition_point(|&start| start < offset)
    }

    pub fn get(&self, index: usize) -> Result<&Instruction> {
        self.instructions.get(index).map_or_else(|| reject("control falls off the end of the code"), Ok)
    }
}

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Ref];
const ELEMENTS: [Type; 8] =
    [Type::Int, Type::Long, Type::Float, Type::Double, Type::Ref, Type::Byte, Type::Char, Type::Short];
const NEW_ELEMENTS: [Type; 8] =
    [Type::Boolean, Type::Char, Type::Float, Type::Double, Type::Byte, Type::Short, Type::Int, Type::Long];
const CONDITIONS: [Condition; 6] =
    [Condition::Eq, Condition::Ne, Condition::Lt, Condition::Ge, Condition::Gt, Condition::Le];

fn decode(reader: &mut Reader) -> Result<Instruction> {
    use BinaryOp::*;
    use Instruction::*;
    let offset = reader.position as u32;
    let near = |reader: &mut Reader| reader.u16().map(|delta| offset.wrapping_add(delta as i16 as u32));
    let far = |reader: &mut Reader| reader.u32().map(|delta| offset.wrapping_add(delta));
    let int = |value: i32| Const(Kind::Int, u64::from(value as u32));

    let first = reader.u8()?;
    let wide = first == 196;
    let opcode = usize::from(if wide { reader.u8()? } else { first });
    if wide && !matches!(opcode, 21..=25 | 54..=58 | 132 | 169) {
        return reject(format!("opcode {opcode} has no wide form"));
    }
    let slot = |reader: &mut Reader| if wide { reader.u16() } else { reader.u8().map(u16::from) };
    Ok(match opcode {
        0 => Nop,
        1 => Const(Kind::Ref, 0),
        2..=8 => int(opcode as i32 - 3),
        9..=10 => Const(Kind::Long, opcode as u64 - 9),
        11..=13 => Const(Kind::Float, ((opcode - 11) as f32).to_bits().into()),
        14..=15 => Const(Kind::Double, ((opcode - 14) as f64).to_bits()),
        16 => int((reader.u8()? as i8).into()),
        17 => int((reader.u16()? as i16).into()),
        18 => Ldc { index: reader.u8()?.into(), width: 1 },
        19..=20 => Ldc { index: reader.u16()?, width: opcode - 18 },
        21..=25 => Load(KINDS[opcode - 21], slot(reader)?),
        26..=45 => Load(KINDS[(opcode - 26) / 4], (opcode as u16 - 26) % 4),
        46..=53 => ArrayLoad(ELEMENTS[opcode - 46]),
        54..=58 => Store(KINDS[opcode - 54], slot(reader)?),
        59..=78 => Store(KINDS[(opcode - 59) / 4], (opcode as u16 - 59) % 4),
        79..=86 => ArrayStore(ELEMENTS[opcode - 79]),
        87..=88 => Pop(opcode - 86),
        89..=94 => Dup { count: (opcode - 89) / 3 + 1, under: (opcode - 89) % 3 },
        95 => Swap,
        96..=115 => Binary([Add, Sub, Mul, Div, Rem][(opcode - 96) / 4], KINDS[opcode % 4]),
        116..=119 => Negate(KINDS[opcode % 4]),
        120..=131 => Binary([Shl, Shr, Ushr, And, Or, Xor][(opcode - 120) / 2], KINDS[opcode % 2]),
        132 if wide => Increment(reader.u16()?, (reader.u16()? as i16).into()),
        132 => Increment(slot(reader)?, (reader.u8()? as i8).into()),
        133..=144 => {
            // Each numeric kind converts to the three others, in order.
            let from = (opcode - 133) / 3;
            let other = (opcode - 133) % 3;
            Convert(KINDS[from], ELEMENTS[other + usize::from(other >= from)])
        }
        145..=147 => Convert(Kind::Int, ELEMENTS[opcode - 140]),
        148 => Compare { kind: Kind::Long, unordered: 0 },
        149..=152 => Compare { kind: KINDS[2 + (opcode - 149) / 2], unordered: [1, -1][opcode % 2] },
        153..=166 => {
            let kind = if opcode < 165 { Kind::Int } else { Kind::Ref };
            If { condition: CONDITIONS[(opcode - 153) % 6], kind, unary: opcode < 159, target: near(reader)? }
        }
        167 => Goto(near(reader)?),
        168 => Jsr(near(reader)?),
        169 => Ret(slot(reader)?),
        170..=171 => {
            reader.take(reader.position.next_multiple_of(4) - reader.position)?;
            let default = far(reader)?;
            let first = reader.u32()? as i32;
            let cases: Box<[_]> = if opcode == 170 {
                (first..=reader.u32()? as i32).map(|key| Ok((key, far(reader)?))).collect::<Result<_>>()?
            } else {
                (0..first as u32).map(|_| Ok((reader.u32()? as i32, far(reader)?))).collect::<Result<_>>()?
            };
            if (opcode == 170 && cases.is_empty()) || !cases.is_sorted_by(|a, b| a.0 < b.0) {
                return reject("the keys of a switch are out of order");
            }
            Switch { cases, default }
        }
        172..=177 => Return(KINDS.get(opcode - 172).copied()),
        178..=181 => Field { index: reader.u16()?, is_static: opcode < 180, is_put: opcode % 2 == 1 },
        182..=184 => {
            let kind = [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static][opcode - 182];
            Invoke { kind, index: reader.u16()?, slots: 0 }
        }
        185..=186 => match (opcode, reader.u16()?, reader.u8()?, reader.u8()?) {
            (185, index, slots, 0) => Invoke { kind: InvokeKind::Interface, index, slots },
            (186, index, 0, 0) => InvokeDynamic(index),
            _ => return reject("a reserved operand of a call is not zero"),
        },
        187 => New(reader.u16()?),
        188 => match NEW_ELEMENTS.get(usize::from(reader.u8()?.wrapping_sub(4))) {
            Some(&element) => NewPrimitiveArray(element),
            None => return reject("unknown array type"),
        },
        189 => NewReferenceArray(reader.u16()?),
        190 => ArrayLength,
        191 => Throw,
        192 => CheckCast(reader.u16()?),
        193 => InstanceOf(reader.u16()?),
        194 => MonitorEnter,
        195 => MonitorExit,
        197 => NewMultiArray { index: reader.u16()?, dimensions: reader.u8()? },
        198..=199 => If { condition: CONDITIONS[opcode - 198], kind: Kind::Ref, unary: true, target: near(reader)? },
        200 => Goto(far(reader)?),
        201 => Jsr(far(reader)?),
        _ => return reject(format!("unknown opcode {opcode}")),
    })
}
