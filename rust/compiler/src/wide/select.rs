//! Chooses the AVX2 instructions for a kernel's steps, on as many virtual registers as it likes.
//!
//! The widest kind in the kernel fills 256 bits, and sets the number of lanes. A narrower one takes half a register.

use bytecode::{Kind, Type};

use super::encode::{Opcode, Prefix};
use crate::ir::{Binary, Elements, Kernel, Lanewise, Parameter, Test, Unary};

pub const LOAD: Opcode = Opcode::new(1, 0x6f).with(Prefix::Pf3);
pub const STORE: Opcode = Opcode::new(1, 0x7f).with(Prefix::Pf3);
const AND: Opcode = Opcode::new(1, 0xdb);
const AND_NOT: Opcode = Opcode::new(1, 0xdf);
const OR: Opcode = Opcode::new(1, 0xeb);
const XOR: Opcode = Opcode::new(1, 0xef);

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vector(pub usize);

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub enum Source {
    Vector(Vector),
    /// By index.
    Parameter(usize),
    /// The elements whose [`Parameter::End`] has this index.
    Elements(usize),
}

/// What follows an instruction's operands.
#[derive(Clone, Copy)]
pub enum Suffix {
    None,
    Byte(u8),
    Vector(Vector),
}

/// The fields of a VEX instruction. Which of them it writes is up to the opcode.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub opcode: Opcode,
    pub is_256: bool,
    /// A vector, or more bits of the opcode.
    pub register: Result<Vector, u8>,
    pub source: Option<Vector>,
    pub operand: Source,
    pub suffix: Suffix,
}

impl Instruction {
    pub fn vectors(&self) -> impl Iterator<Item = Vector> {
        let operand = if let Source::Vector(vector) = self.operand { Some(vector) } else { None };
        let suffix = if let Suffix::Vector(vector) = self.suffix { Some(vector) } else { None };
        [self.register.ok(), self.source, operand, suffix].into_iter().flatten()
    }
}

pub struct Selection {
    pub lanes: usize,
    pub parameters: Vec<Parameter>,
    /// Runs once. What it defines is kept for the whole loop.
    pub before: Vec<Instruction>,
    pub body: Vec<Instruction>,
    pub after: Vec<Instruction>,
    pub vector_count: usize,
    int_size: usize,
}

/// A step's value, in all lanes.
#[derive(Clone, Copy)]
struct Lanes {
    vector: Vector,
    kind: Kind,
}

/// The shifts of 32-bit lanes by a constant, as their opcode tells them apart.
#[derive(Clone, Copy)]
enum Shift {
    Logical = 2,
    Arithmetic = 4,
    Left = 6,
}

/// How a comparison of floats may come out.
#[derive(Clone, Copy)]
enum Predicate {
    Equal = 0,
    Less = 1,
    AtMost = 2,
    Unordered = 3,
    Ordered = 7,
}

fn float_opcode(kind: Kind, byte: u8) -> Opcode {
    Opcode::new(1, byte).with(if kind == Kind::Double { Prefix::P66 } else { Prefix::None })
}

/// Gives nothing if AVX2 lacks an operation.
pub fn select(kernel: &Kernel) -> Option<Selection> {
    let mut this = Selection {
        lanes: 0,
        parameters: vec![Parameter::Countdown],
        before: Vec::new(),
        body: Vec::new(),
        after: Vec::new(),
        vector_count: 0,
        int_size: kernel.int_size,
    };
    this.lanes = 32 / kernel.steps.iter().filter_map(|&(_, kind)| Some(this.size(kind?))).max()?;
    let mut values = Vec::new();
    for &(step, kind) in &kernel.steps {
        let kind = kind.unwrap_or(Kind::Int);
        values.push(Lanes { vector: this.step(step, kind, &values)?, kind });
    }
    if let Some((op, term)) = kernel.reduction {
        let Lanes { vector: term, kind } = values[term];
        let all = this.splat(Parameter::Neutral, kind);
        this.update(this.opcode(op, kind)?, kind, all, term);
        this.after.push(this.instruction(STORE, kind, all, Source::Parameter(0)));
    }
    Some(this)
}

impl Selection {
    fn size(&self, kind: Kind) -> usize {
        match kind {
            Kind::Int => self.int_size,
            Kind::Float => 4,
            Kind::Long | Kind::Double | Kind::Ref => 8,
        }
    }

    fn is_256(&self, kind: Kind) -> bool {
        self.size(kind) * self.lanes == 32
    }

    fn new_vector(&mut self) -> Vector {
        self.vector_count += 1;
        Vector(self.vector_count - 1)
    }

    fn parameter(&mut self, parameter: Parameter) -> usize {
        self.parameters.iter().position(|&known| known == parameter).unwrap_or_else(|| {
            self.parameters.push(parameter);
            self.parameters.len() - 1
        })
    }

    /// An instruction as wide as the lanes of `kind`.
    fn instruction(&self, opcode: Opcode, kind: Kind, register: Vector, operand: Source) -> Instruction {
        let is_256 = self.is_256(kind);
        Instruction { opcode, is_256, register: Ok(register), source: None, operand, suffix: Suffix::None }
    }

    fn unary(&mut self, opcode: Opcode, kind: Kind, operand: Source) -> Vector {
        let result = self.new_vector();
        self.body.push(self.instruction(opcode, kind, result, operand));
        result
    }

    fn binary(&mut self, opcode: Opcode, kind: Kind, x: Vector, y: Vector) -> Vector {
        let result = self.unary(opcode, kind, Source::Vector(y));
        self.last().source = Some(x);
        result
    }

    /// `target = target op operand`.
    fn update(&mut self, opcode: Opcode, kind: Kind, target: Vector, operand: Vector) {
        self.body.push(Instruction {
            source: Some(target),
            ..self.instruction(opcode, kind, target, Source::Vector(operand))
        });
    }

    fn last(&mut self) -> &mut Instruction {
        self.body.last_mut().expect("an instruction has just been added")
    }

    fn splat(&mut self, parameter: Parameter, kind: Kind) -> Vector {
        let broadcast = Opcode::new(2, [0x78, 0x79, 0x58, 0x59][self.size(kind).ilog2() as usize]);
        self.load_once(broadcast, kind, parameter)
    }

    fn load_once(&mut self, opcode: Opcode, kind: Kind, parameter: Parameter) -> Vector {
        let result = self.new_vector();
        let source = Source::Parameter(self.parameter(parameter));
        self.before.push(self.instruction(opcode, kind, result, source));
        result
    }

    fn constant(&mut self, bits: u64, kind: Kind) -> Vector {
        self.splat(Parameter::Constant(bits), kind)
    }

    fn step(&mut self, step: Lanewise, kind: Kind, values: &[Lanes]) -> Option<Vector> {
        let vector = |index: usize| values[index].vector;
        Some(match step {
            Lanewise::Splat(argument) => self.splat(Parameter::Argument(argument), kind),
            Lanewise::Counter => self.counter(),
            Lanewise::Load(place) => self.load(place, kind),
            Lanewise::Store(place, stored) => self.store(place, values[stored]),
            Lanewise::Unary(Unary::Convert, x) => self.convert(values[x], kind)?,
            Lanewise::Unary(op, x) => self.unary_step(op, kind, vector(x))?,
            Lanewise::Binary(op @ (Binary::Min | Binary::Max), x, y) if kind.is_float() => {
                self.float_extreme(op, kind, vector(x), vector(y))
            }
            Lanewise::Binary(op, x, y) => self.binary(self.opcode(op, kind)?, kind, vector(x), vector(y)),
            Lanewise::Shift(op, x, count) => {
                let count = self.splat(Parameter::ShiftCount(count, 8 * self.size(kind) as u8), kind);
                self.binary(self.opcode(op, kind)?, kind, vector(x), count)
            }
            Lanewise::Fma([x, y, z]) => {
                // The instruction adds to its first operand.
                let sum = self.unary(LOAD, kind, Source::Vector(vector(z)));
                self.update(Opcode::new(2, 0xb8).with_w(kind == Kind::Double), kind, sum, vector(y));
                self.last().source = Some(vector(x));
                sum
            }
            Lanewise::Select(test, [a, b, yes, no]) => {
                let mask = self.compare(test, values[a].kind, vector(a), vector(b))?;
                let mask = match (self.size(values[a].kind), self.size(kind)) {
                    (4, 8) => self.convert(Lanes { vector: mask, kind: Kind::Int }, Kind::Long)?,
                    (8, 4) => self.convert(Lanes { vector: mask, kind: Kind::Long }, Kind::Int)?,
                    _ => mask,
                };
                self.blend(kind, mask, vector(yes), vector(no))
            }
        })
    }

    fn opcode(&self, op: Binary, kind: Kind) -> Option<Opcode> {
        let size = self.size(kind);
        let by_size = |bytes: [u8; 4]| Opcode::new(1, bytes[size.ilog2() as usize]);
        Some(match (op, size) {
            (Binary::Add, _) if kind.is_float() => float_opcode(kind, 0x58),
            (Binary::Mul, _) if kind.is_float() => float_opcode(kind, 0x59),
            (Binary::Sub, _) if kind.is_float() => float_opcode(kind, 0x5c),
            (Binary::Div, _) if kind.is_float() => float_opcode(kind, 0x5e),
            (Binary::Add, _) => by_size([0xfc, 0xfd, 0xfe, 0xd4]),
            (Binary::Sub, _) => by_size([0xf8, 0xf9, 0xfa, 0xfb]),
            (Binary::And, _) => AND,
            (Binary::Or, _) => OR,
            (Binary::Xor, _) => XOR,
            (Binary::Mul, 2) => Opcode::new(1, 0xd5),
            (Binary::Mul, 4) => Opcode::new(2, 0x40),
            (Binary::Min, 4) => Opcode::new(2, 0x39),
            (Binary::Max, 4) => Opcode::new(2, 0x3d),
            (Binary::Shl, 4 | 8) => Opcode::new(2, 0x47).with_w(size == 8),
            (Binary::Ushr, 4 | 8) => Opcode::new(2, 0x45).with_w(size == 8),
            (Binary::Shr, 4) => Opcode::new(2, 0x46),
            _ => return None,
        })
    }

    /// It is stepped before its use, so it starts one round early.
    fn counter(&mut self) -> Vector {
        let add = Opcode::new(1, 0xfe);
        let offsets = u64::from_le_bytes(std::array::from_fn(|lane| (lane as i8 - self.lanes as i8) as u8));
        let counter = self.load_once(Opcode::new(2, 0x21), Kind::Int, Parameter::Constant(offsets));
        let start = self.splat(Parameter::Start, Kind::Int);
        self.update(add, Kind::Int, counter, start);
        self.before.extend(self.body.pop());
        let lanes = self.constant(self.lanes as u64, Kind::Int);
        self.update(add, Kind::Int, counter, lanes);
        counter
    }

    fn load(&mut self, place: Elements, kind: Kind) -> Vector {
        let opcode = match place.ty {
            ty if ty.size() == self.size(kind) => LOAD,
            Type::Char => Opcode::new(2, 0x33),
            Type::Short => Opcode::new(2, 0x23),
            _ => Opcode::new(2, 0x21),
        };
        let elements = Source::Elements(self.parameter(Parameter::End(place)));
        self.unary(opcode, kind, elements)
    }

    /// Gives what it has stored.
    fn store(&mut self, place: Elements, Lanes { vector, kind }: Lanes) -> Vector {
        let is_narrower = place.ty.size() < self.size(kind);
        let stored = if is_narrower { self.pack(vector, place.ty.size()) } else { vector };
        let bytes = place.ty.size() * self.lanes;
        let opcode = match bytes {
            4 => Opcode::new(1, 0x7e),
            8 => Opcode::new(1, 0xd6),
            _ => STORE,
        };
        let elements = Source::Elements(self.parameter(Parameter::End(place)));
        self.body.push(Instruction { is_256: bytes == 32, ..self.instruction(opcode, kind, stored, elements) });
        stored
    }

    /// The low `size` bytes of each 32-bit lane, side by side. Packing saturates, so the rest is made the sign first.
    fn pack(&mut self, x: Vector, size: usize) -> Vector {
        let low = self.extend(x, size, Shift::Arithmetic);
        let mut high = low;
        if self.is_256(Kind::Int) {
            high = self.new_vector();
            let extract = self.instruction(Opcode::new(3, 0x39), Kind::Int, low, Source::Vector(high));
            self.body.push(Instruction { suffix: Suffix::Byte(1), ..extract });
        }
        let mut pack = |byte, first, second| {
            let packed = self.binary(Opcode::new(1, byte), Kind::Int, first, second);
            self.last().is_256 = false;
            packed
        };
        let shorts = pack(0x6b, low, high);
        if size == 1 { pack(0x63, shorts, shorts) } else { shorts }
    }

    /// Extends the low `size` bytes of each 32-bit lane, by shifting them up and then `back`.
    fn extend(&mut self, x: Vector, size: usize, back: Shift) -> Vector {
        let unused = 32 - 8 * size as u8;
        let top = self.shift(Shift::Left, x, unused);
        self.shift(back, top, unused)
    }

    fn shift(&mut self, shift: Shift, x: Vector, count: u8) -> Vector {
        let result = self.new_vector();
        self.body.push(Instruction {
            register: Err(shift as u8),
            source: Some(result),
            suffix: Suffix::Byte(count),
            ..self.instruction(Opcode::new(1, 0x72), Kind::Int, result, Source::Vector(x))
        });
        result
    }

    fn unary_step(&mut self, op: Unary, kind: Kind, x: Vector) -> Option<Vector> {
        let sign = 1 << (8 * self.size(kind) - 1);
        Some(match op {
            Unary::Negate | Unary::Abs if kind.is_float() => {
                let sign = self.constant(sign, kind);
                self.binary(if op == Unary::Abs { AND_NOT } else { XOR }, kind, sign, x)
            }
            Unary::Negate => {
                let zero = self.constant(0, kind);
                self.binary(self.opcode(Binary::Sub, kind)?, kind, zero, x)
            }
            Unary::Abs if self.size(kind) == 4 => self.unary(Opcode::new(2, 0x1e), kind, Source::Vector(x)),
            Unary::Sqrt => self.unary(float_opcode(kind, 0x51), kind, Source::Vector(x)),
            // In narrow lanes, only the low bits are ever used.
            Unary::Narrow(_) if self.int_size < 4 => x,
            Unary::Narrow(Type::Char) => self.extend(x, 2, Shift::Logical),
            Unary::Narrow(ty) => self.extend(x, ty.size(), Shift::Arithmetic),
            _ => return None,
        })
    }

    fn convert(&mut self, Lanes { vector: x, kind: from }: Lanes, to: Kind) -> Option<Vector> {
        let source = Source::Vector(x);
        Some(match (from, to) {
            (Kind::Int, Kind::Long) => self.unary(Opcode::new(2, 0x25), to, source),
            (Kind::Int, Kind::Float) => self.unary(Opcode::new(1, 0x5b).with(Prefix::None), to, source),
            (Kind::Int, Kind::Double) => self.unary(Opcode::new(1, 0xe6).with(Prefix::Pf3), to, source),
            (Kind::Float, Kind::Double) | (Kind::Double, Kind::Float) => {
                self.unary(float_opcode(from, 0x5a), Kind::Double, source)
            }
            (Kind::Long, Kind::Int) => {
                // The even words of each half, and then the even pairs.
                let halves = self.unary(Opcode::new(1, 0x70), from, source);
                self.last().suffix = Suffix::Byte(0b1000);
                let joined = self.unary(Opcode::new(3, 0x00).with_w(true), from, Source::Vector(halves));
                self.last().suffix = Suffix::Byte(0b1000);
                joined
            }
            // The processor gives the least `int` for whatever is out of range. Java wants the nearest, and 0 for NaN.
            (Kind::Float, Kind::Int) => {
                let x = self.zero_for_nan(from, x);
                let truncated = self.unary(Opcode::new(1, 0x5b).with(Prefix::Pf3), from, Source::Vector(x));
                let has_changed_sign = self.binary(AND_NOT, to, x, truncated);
                let is_too_large = self.shift(Shift::Arithmetic, has_changed_sign, 31);
                self.binary(XOR, to, truncated, is_too_large)
            }
            (Kind::Double, Kind::Int) => {
                let x = self.zero_for_nan(from, x);
                let largest = self.constant(f64::from(i32::MAX).to_bits(), from);
                let clamped = self.binary(float_opcode(from, 0x5d), from, x, largest);
                self.unary(Opcode::new(1, 0xe6), from, Source::Vector(clamped))
            }
            _ => return None,
        })
    }

    fn zero_for_nan(&mut self, kind: Kind, x: Vector) -> Vector {
        let is_number = self.compare_floats(Predicate::Ordered, kind, x, x);
        self.binary(AND, kind, x, is_number)
    }

    /// The processor's minimum and maximum give their second operand for two zeros, and if either is NaN.
    fn float_extreme(&mut self, op: Binary, kind: Kind, x: Vector, y: Vector) -> Vector {
        let (byte, join_signs) = if op == Binary::Min { (0x5d, OR) } else { (0x5f, AND) };
        let one_way = self.binary(float_opcode(kind, byte), kind, x, y);
        let other_way = self.binary(float_opcode(kind, byte), kind, y, x);
        let extreme = self.binary(join_signs, kind, one_way, other_way);
        let has_nan = self.compare_floats(Predicate::Unordered, kind, x, y);
        let first_nan = self.binary(float_opcode(kind, 0x58), kind, x, y);
        self.blend(kind, has_nan, first_nan, extreme)
    }

    /// All ones in the lanes for which the test holds.
    fn compare(&mut self, test: Test, kind: Kind, a: Vector, b: Vector) -> Option<Vector> {
        Some(match (test, kind) {
            (Test::Equal, Kind::Int) => self.binary(Opcode::new(1, 0x76), kind, a, b),
            (Test::Equal, Kind::Long) => self.binary(Opcode::new(2, 0x29), kind, a, b),
            (Test::Less, Kind::Int) => self.binary(Opcode::new(1, 0x66), kind, b, a),
            (Test::Less, Kind::Long) => self.binary(Opcode::new(2, 0x37), kind, b, a),
            (Test::FloatEqual, _) => self.compare_floats(Predicate::Equal, kind, a, b),
            (Test::FloatLess, _) => self.compare_floats(Predicate::Less, kind, a, b),
            (Test::FloatAtMost, _) => self.compare_floats(Predicate::AtMost, kind, a, b),
            _ => return None,
        })
    }

    fn compare_floats(&mut self, predicate: Predicate, kind: Kind, a: Vector, b: Vector) -> Vector {
        let mask = self.binary(float_opcode(kind, 0xc2), kind, a, b);
        self.last().suffix = Suffix::Byte(predicate as u8);
        mask
    }

    fn blend(&mut self, kind: Kind, mask: Vector, yes: Vector, no: Vector) -> Vector {
        let result = self.binary(Opcode::new(3, 0x4c), kind, no, yes);
        self.last().suffix = Suffix::Vector(mask);
        result
    }
}
