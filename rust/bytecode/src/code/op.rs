//! The operations of register code.
//!
//! Every read of a register states its [`Kind`], and on every path to a read the last write had
//! that kind. Liveness alone therefore tells which registers hold references. An operation that
//! throws leaves its destination unchanged. A destination may also be a source.

use crate::{Code, Kind, Type};

/// A register of a frame. Arguments arrive in the first ones, the receiver in register 0.
pub type Reg = u16;

/// An index into [`Code::ops`]. Source offsets, which users see, are in [`Code::offsets`].
pub type Pc = u32;

/// An index into one of the tables of [`Code`].
pub type Index = u32;

/// A right-hand operand. Immediates are for `Int` and `Long` (sign-extended); 0 also stands for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Imm(i32),
}

/// A run of [`Code::arguments`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Args {
    pub start: u32,
    pub count: u16,
}

/// Arithmetic with Java's semantics. The count of a shift is always an `Int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
}

impl BinaryOp {
    pub const fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr)
    }
}

/// A signed comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Static,
    /// `invokespecial`, and DEX's `invoke-direct` and `invoke-super`.
    Special,
    /// Also calls of signature-polymorphic methods, whose reference has the call's own descriptor.
    Virtual,
    Interface,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Op {
    Nop,
    Move {
        kind: Kind,
        dst: Reg,
        src: Reg,
    },
    /// A number's bits (32-bit kinds zero-extended), or null.
    Const {
        kind: Kind,
        dst: Reg,
        bits: u64,
    },
    /// An entry of [`Code::constants`] that needs resolving: never a plain number.
    LoadConstant {
        kind: Kind,
        dst: Reg,
        constant: Index,
    },

    Negate {
        kind: Kind,
        dst: Reg,
        src: Reg,
    },
    /// A primitive conversion. `to` is `Byte`, `Char` or `Short` only from `Int`.
    Convert {
        from: Kind,
        to: Type,
        dst: Reg,
        src: Reg,
    },
    Binary {
        op: BinaryOp,
        kind: Kind,
        dst: Reg,
        lhs: Reg,
        rhs: Operand,
    },
    /// Gives -1, 0 or 1 for `Long`, `Float` or `Double`, and `unordered` if either side is NaN.
    Compare {
        kind: Kind,
        unordered: i8,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
    },

    Goto {
        target: Pc,
    },
    /// Compares `Int`s or `Long`s, or `Ref`s for equality.
    Branch {
        condition: Condition,
        kind: Kind,
        lhs: Reg,
        rhs: Operand,
        target: Pc,
    },
    Switch {
        src: Reg,
        table: Index,
    },
    Return {
        value: Option<(Kind, Reg)>,
    },
    Throw {
        src: Reg,
    },

    New {
        dst: Reg,
        class: Index,
    },
    /// `class` is the array's class, not its element's.
    NewArray {
        dst: Reg,
        class: Index,
        length: Reg,
    },
    NewMultiArray {
        dst: Reg,
        class: Index,
        lengths: Args,
    },
    ArrayLength {
        dst: Reg,
        array: Reg,
    },
    /// `Byte` serves boolean arrays too; `Boolean` does not occur.
    ArrayLoad {
        element: Type,
        dst: Reg,
        array: Reg,
        index: Reg,
    },
    ArrayStore {
        element: Type,
        src: Reg,
        array: Reg,
        index: Reg,
    },
    /// Copies an entry of [`Code::array_data`] to the start of a primitive array.
    FillArray {
        array: Reg,
        data: Index,
    },

    GetField {
        kind: Kind,
        dst: Reg,
        object: Reg,
        field: Index,
    },
    PutField {
        kind: Kind,
        src: Reg,
        object: Reg,
        field: Index,
    },
    GetStatic {
        kind: Kind,
        dst: Reg,
        field: Index,
    },
    PutStatic {
        kind: Kind,
        src: Reg,
        field: Index,
    },

    Invoke {
        kind: InvokeKind,
        method: Index,
        args: Args,
        result: Option<(Kind, Reg)>,
    },
    /// Each such operation has an entry of [`Code::call_sites`] to itself.
    InvokeDynamic {
        site: Index,
        args: Args,
        result: Option<(Kind, Reg)>,
    },

    CheckCast {
        src: Reg,
        class: Index,
    },
    InstanceOf {
        dst: Reg,
        src: Reg,
        class: Index,
    },
    MonitorEnter {
        object: Reg,
    },
    MonitorExit {
        object: Reg,
    },
}

impl Op {
    /// The register written, with its kind.
    pub fn definition(&self) -> Option<(Kind, Reg)> {
        match *self {
            Op::Move { kind, dst, .. }
            | Op::Const { kind, dst, .. }
            | Op::LoadConstant { kind, dst, .. }
            | Op::Negate { kind, dst, .. }
            | Op::Binary { kind, dst, .. }
            | Op::GetField { kind, dst, .. }
            | Op::GetStatic { kind, dst, .. } => Some((kind, dst)),
            Op::Convert { to: ty, dst, .. } | Op::ArrayLoad { element: ty, dst, .. } => Some((ty.kind(), dst)),
            Op::Compare { dst, .. } | Op::ArrayLength { dst, .. } | Op::InstanceOf { dst, .. } => {
                Some((Kind::Int, dst))
            }
            Op::New { dst, .. } | Op::NewArray { dst, .. } | Op::NewMultiArray { dst, .. } => Some((Kind::Ref, dst)),
            Op::Invoke { result, .. } | Op::InvokeDynamic { result, .. } => result,
            _ => None,
        }
    }

    /// Calls `read` for each register read, with its kind.
    pub fn for_each_use(&self, code: &Code, mut read: impl FnMut(Kind, Reg)) {
        match *self {
            Op::Nop
            | Op::Const { .. }
            | Op::LoadConstant { .. }
            | Op::Goto { .. }
            | Op::Return { value: None }
            | Op::New { .. }
            | Op::GetStatic { .. } => {}
            Op::Move { kind, src, .. }
            | Op::Negate { kind, src, .. }
            | Op::Convert { from: kind, src, .. }
            | Op::PutStatic { kind, src, .. }
            | Op::Return { value: Some((kind, src)) } => read(kind, src),
            Op::Binary { kind, lhs, rhs, .. } | Op::Branch { kind, lhs, rhs, .. } => {
                read(kind, lhs);
                if let Operand::Reg(rhs) = rhs {
                    let is_count = matches!(self, Op::Binary { op, .. } if op.is_shift());
                    read(if is_count { Kind::Int } else { kind }, rhs);
                }
            }
            Op::Compare { kind, lhs, rhs, .. } => {
                read(kind, lhs);
                read(kind, rhs);
            }
            Op::Switch { src, .. } | Op::NewArray { length: src, .. } => read(Kind::Int, src),
            Op::Throw { src }
            | Op::ArrayLength { array: src, .. }
            | Op::FillArray { array: src, .. }
            | Op::GetField { object: src, .. }
            | Op::CheckCast { src, .. }
            | Op::InstanceOf { src, .. }
            | Op::MonitorEnter { object: src }
            | Op::MonitorExit { object: src } => read(Kind::Ref, src),
            Op::ArrayLoad { array, index, .. } => {
                read(Kind::Ref, array);
                read(Kind::Int, index);
            }
            Op::ArrayStore { element, src, array, index } => {
                read(Kind::Ref, array);
                read(Kind::Int, index);
                read(element.kind(), src);
            }
            Op::PutField { kind, src, object, .. } => {
                read(Kind::Ref, object);
                read(kind, src);
            }
            Op::NewMultiArray { lengths: args, .. } | Op::Invoke { args, .. } | Op::InvokeDynamic { args, .. } => {
                code.args(args).iter().for_each(|&(kind, reg)| read(kind, reg));
            }
        }
    }

    /// Whether execution can continue with the next operation.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Op::Goto { .. } | Op::Switch { .. } | Op::Return { .. } | Op::Throw { .. })
    }

    pub fn can_throw(&self) -> bool {
        match *self {
            Op::Binary { op: BinaryOp::Div | BinaryOp::Rem, kind, rhs, .. } => {
                !kind.is_float() && !matches!(rhs, Operand::Imm(divisor) if divisor != 0)
            }
            Op::Nop
            | Op::Move { .. }
            | Op::Const { .. }
            | Op::Negate { .. }
            | Op::Convert { .. }
            | Op::Binary { .. }
            | Op::Compare { .. }
            | Op::Goto { .. }
            | Op::Branch { .. }
            | Op::Switch { .. }
            | Op::Return { .. } => false,
            _ => true,
        }
    }
}
