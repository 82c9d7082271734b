//! The operations of the IR, and what each may do to memory.

use bytecode::{Condition, Type};
use layout::ClassId;
use layout::call::RuntimeCall;
use layout::object::ELEMENTS_OFFSET;
use layout::site::Trap;

use super::ids::{NULL, Value};
use crate::env::ObjectId;
use crate::symbol::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// Java's conversion from the operand's kind to the node's.
    Convert,
    /// From `Int` to `Byte`, `Char` or `Short`, and back.
    Narrow(Type),
    ZeroExtend,
    /// The same bits as another kind. Those of a reference are stale after the next safepoint.
    Reinterpret,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor is not zero.
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    Min,
    Max,
    MulHigh,
    UnsignedMulHigh,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MulHigh | UnsignedMulHigh)
    }
}

/// What a class test makes of null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnNull {
    Impossible,
    Pass,
    Fail,
}

/// A copy of this many elements or fewer, if their number is a constant, is made of loads and stores.
pub const SHORT_COPY: i64 = 4;

/// A predicate of two values. The float tests are false if either is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    Less,
    /// Unsigned.
    Below,
    FloatEqual,
    FloatLess,
    FloatAtMost,
    /// Whether the first value is an instance of `class`. The second is unused.
    Class {
        class: ClassId,
        exact: bool,
        null: OnNull,
    },
    /// Whether the first class id names a subtype of the second.
    Subtype,
    /// Whether the class with the first id has the second value, a method, at this index of its virtual table.
    Entry(u32),
}

/// The claim that a test has the outcome `expect`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cond {
    pub test: Test,
    pub a: Value,
    pub b: Value,
    pub expect: bool,
}

impl Cond {
    pub fn new(test: Test, a: Value, b: Value) -> Cond {
        Cond { test, a, b, expect: true }
    }

    pub fn equal(a: Value, b: Value) -> Cond {
        Cond::new(Test::Equal, a, b)
    }

    pub fn less(a: Value, b: Value) -> Cond {
        Cond::new(Test::Less, a, b)
    }

    pub fn below(a: Value, b: Value) -> Cond {
        Cond::new(Test::Below, a, b)
    }

    pub fn non_null(object: Value) -> Cond {
        !Cond::equal(object, NULL)
    }

    pub fn instance_of(object: Value, class: ClassId, null: OnNull) -> Cond {
        Cond::new(Test::Class { class, exact: false, null }, object, NULL)
    }

    pub fn exactly(object: Value, class: ClassId, null: OnNull) -> Cond {
        Cond::new(Test::Class { class, exact: true, null }, object, NULL)
    }

    pub fn compare(condition: Condition, a: Value, b: Value) -> Cond {
        match condition {
            Condition::Eq => Cond::equal(a, b),
            Condition::Ne => !Cond::equal(a, b),
            Condition::Lt => Cond::less(a, b),
            Condition::Ge => !Cond::less(a, b),
            Condition::Gt => Cond::less(b, a),
            Condition::Le => !Cond::less(b, a),
        }
    }

    /// This claim if `holds`, and else its opposite.
    pub fn when(self, holds: bool) -> Cond {
        Cond { expect: self.expect == holds, ..self }
    }
}

impl std::ops::Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        self.when(false)
    }
}

/// A part of memory. Different regions do not overlap, except that `Any` overlaps all but `Fixed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// The instance field that a class declares at an offset.
    Field(ClassId, u32),
    Static(ClassId, u32),
    Elements(Type),
    /// Hotness and profiles.
    Counts,
    /// Class records, which do not change.
    Fixed,
    Any,
}

impl Region {
    pub fn overlaps(self, other: Region) -> bool {
        match (self, other) {
            (Region::Fixed, _) | (_, Region::Fixed) => false,
            (Region::Any, _) | (_, Region::Any) => true,
            _ => self == other,
        }
    }
}

/// What may be assumed about the value in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Plain,
    /// It does not change once its object is constructed. If `stable`, nor do an array's set elements.
    Constant {
        stable: bool,
    },
    /// It does not change once it is other than zero.
    Stable,
    /// Each access happens, but other memory is not ordered by it.
    Opaque,
    /// A load acquires. A store releases, but may pass a later load.
    Ordered,
    Volatile,
}

/// The place `base + (index << shift) + offset`. The index is optional, and an `Int` one is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: Region,
    pub ty: Type,
    pub mode: Mode,
    pub shift: u8,
    pub offset: i32,
}

impl Access {
    pub fn new(region: Region, ty: Type, mode: Mode, offset: usize) -> Access {
        Access { region, ty, mode, shift: 0, offset: offset as i32 }
    }

    pub fn element(ty: Type) -> Access {
        Access { shift: element_shift(ty), ..Access::new(Region::Elements(ty), ty, Mode::Plain, ELEMENTS_OFFSET) }
    }

    /// Whether it is a whole field or element, whose value may be remembered.
    pub fn is_tracked(self) -> bool {
        matches!(self.mode, Mode::Plain | Mode::Constant { .. } | Mode::Stable)
            && !matches!(self.region, Region::Any | Region::Fixed)
    }

    pub fn synchronizes(self) -> bool {
        matches!(self.mode, Mode::Ordered | Mode::Volatile)
    }
}

pub fn element_shift(ty: Type) -> u8 {
    ty.size().trailing_zeros() as u8
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Takes the expected value, then the new one.
    CompareExchange,
    Exchange,
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(i64),
    Object(ObjectId),
    /// A class id or an address.
    Symbol(Symbol),
    /// Stands in frame states for an object that escape analysis has removed.
    Virtual,
    /// A node that has been replaced. None survives [`super::Graph::tidy`].
    Alias(Value),
    /// An argument by its index, or in OSR code a register of the interpreter.
    Parameter(u16),
    /// The number names the variable that it merges. Phis with the same one try to share a stack slot.
    Phi(u32),

    Unary(Unary),
    Binary(Binary),
    Fma,
    /// Gives -1, 0 or 1 by the order of its operands, and this number if either is NaN.
    Compare(i8),
    /// `(a, b, if true, if false)`.
    Select(Test),
    /// A copy of a constant that has a place in a block, so that it can stay in a register through a loop.
    Hold,
    Length,
    /// The class id of an object.
    ClassOf,
    /// The `java.lang.Class` for a class id.
    Mirror,

    /// `(base, index?)`.
    Load(Access),
    /// `(base, index?, value)`.
    Store(Access),
    /// `(base, index, operands..)`. Gives the old value.
    Atomic(Atomic, Access),
    /// Orders memory. Only a full one needs an instruction.
    Fence {
        full: bool,
    },
    /// `(source, source byte offset, target, target byte offset, bytes)`, which may overlap.
    Copy(Type),
    /// `(inputs.., start, end, initial?)`: runs one of [`super::Graph::kernels`], and gives its reduction.
    Vector(u32),
    /// The virtual thread, if one is mounted. Mounting is a call, so neither node may move past one.
    CurrentThread,
    CarrierThread,
    PendingException,
    ClearException,
    /// Keeps its operand reachable up to here.
    KeepAlive,

    New {
        class: ClassId,
        size: u32,
    },
    /// `(class id, length)`. Without a state, the length is a constant that makes a small array.
    NewArray(Type),
    /// `(value, cache, lowest cached, highest cached)`: the `valueOf` of a wrapper class.
    Box {
        class: ClassId,
        ty: Type,
        offset: u16,
        size: u16,
    },
    Lock,
    Unlock,
    /// Marks an object that no other thread has seen as locked this many times.
    StartLocked(u32),

    /// `(a, b)`: deoptimizes to its state unless the test has the outcome `expect`.
    Guard {
        test: Test,
        expect: bool,
        trap: Trap,
    },
    /// Stops for a safepoint if one is asked for. At a method's entry it is also the check for stack overflow.
    Poll {
        at_entry: bool,
    },
    /// `(MethodId, arguments..)`.
    Call,
    Runtime(RuntimeCall),
    /// A C function that may read and write primitive arrays.
    Leaf(Symbol),

    Jump,
    Branch(Test),
    /// An index into [`super::Graph::switches`].
    Switch(u32),
    Return,
    Deoptimize(Trap),
    /// Follows a call that always throws.
    Unreachable,
}

/// Which remembered values of memory a node makes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Region(Region),
    PrimitiveArrays,
}

impl Writes {
    /// Whether a place in `region` may change. A constant one does so only by a store to that very field.
    pub fn changes(self, region: Region, is_constant: bool) -> bool {
        match self {
            Writes::Nothing => false,
            Writes::Region(Region::Any) if is_constant => false,
            Writes::Region(written) => written.overlaps(region),
            Writes::PrimitiveArrays => matches!(region, Region::Elements(ty) if ty != Type::Ref),
        }
    }
}

impl Op {
    /// Whether it belongs to no block, and is available everywhere.
    pub fn floats(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Symbol(_) | Op::Virtual)
    }

    /// Whether the result depends on the operands alone.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Select(_) => true,
            Op::Hold | Op::Length | Op::ClassOf | Op::Mirror => true,
            Op::Load(access) => access.region == Region::Fixed,
            _ => false,
        }
    }

    /// Whether the node can go when its result is unused, given that it has no state.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => !access.synchronizes(),
            Op::Parameter(_) | Op::Phi(_) | Op::CurrentThread | Op::CarrierThread | Op::PendingException => true,
            _ => self.is_pure() || self.allocates(),
        }
    }

    pub fn allocates(self) -> bool {
        matches!(self, Op::New { .. } | Op::NewArray(_) | Op::Box { .. })
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Jump | Op::Branch(_) | Op::Switch(_) | Op::Return | Op::Deoptimize(_) | Op::Unreachable)
    }

    /// Whether it always calls out and may run Java code.
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call | Op::Runtime(_))
    }

    /// Whether it makes a call on its usual path, so that no value stays in a register across it.
    pub fn clobbers_registers(self) -> bool {
        self.is_call() || matches!(self, Op::Leaf(_) | Op::Copy(_))
    }

    pub fn writes(self) -> Writes {
        match self {
            Op::Load(access) | Op::Store(access) if access.synchronizes() => Writes::Region(Region::Any),
            Op::Store(access) => Writes::Region(access.region),
            Op::Copy(Type::Boolean | Type::Byte) => Writes::Region(Region::Elements(Type::Byte)),
            Op::Copy(ty) => Writes::Region(Region::Elements(ty)),
            Op::Leaf(_) | Op::Vector(_) => Writes::PrimitiveArrays,
            Op::Atomic(..) | Op::Fence { .. } | Op::Lock | Op::Call | Op::Runtime(_) => Writes::Region(Region::Any),
            _ => Writes::Nothing,
        }
    }
}
