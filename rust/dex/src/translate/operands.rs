//! Reading and writing registers: the checks that each operand must pass.

use bytecode::{ClassError, Kind, Op, Operand, RefType, Reg, Type};

use super::finish::Place;
use super::frame::Value;
use super::translator::Translator;
use crate::instruction::{Source, VReg};
use crate::reader::{Result, reject};

impl Translator<'_> {
    pub(super) fn reg(&mut self, reg: VReg, kind: Kind) -> Result<Reg> {
        self.registers.get(Place::Dex(reg), kind)
    }

    #[cold]
    pub(super) fn mismatch<T>(&self, expected: &str, reg: VReg) -> Result<T> {
        reject(format!("expected {expected} in v{reg}, but found {}", self.frame.get(reg).describe(&self.types)))
    }

    /// Reads a number, or a reference that need not be initialized.
    pub(super) fn read(&mut self, reg: VReg, kind: Kind) -> Result<Reg> {
        if self.frame.get(reg).kinds().contains(&kind) {
            return self.reg(reg, kind);
        }
        self.mismatch(
            &if kind == Kind::Ref { "a reference".to_owned() } else { format!("{kind:?}").to_lowercase() },
            reg,
        )
    }

    pub(super) fn read_object(&mut self, reg: VReg, class: RefType) -> Result<Reg> {
        match self.frame.get(reg) {
            Value::NULL | Value::Impossible => self.reg(reg, Kind::Ref),
            Value::Object(actual) => self.read_as(reg, actual, class),
            _ => self.mismatch(&self.types.describe(class), reg),
        }
    }

    /// Reads a reference of type `actual` as a `class`.
    ///
    /// If a missing class leaves that undecided, a cast decides it when the instruction runs.
    pub(super) fn read_as(&mut self, reg: VReg, actual: RefType, class: RefType) -> Result<Reg> {
        let src = self.reg(reg, Kind::Ref)?;
        let outcome = match self.types.is_assignable(actual, class) {
            // ART lets even an array pass as any interface.
            Ok(false) => self.types.is_assignable(RefType::OBJECT, class),
            other => other,
        };
        match outcome {
            Ok(true) => {}
            Ok(false) => return self.mismatch(&self.types.describe(class), reg),
            Err(ClassError::Missing(_)) => {
                let class = self.class_index(class);
                self.emit(Op::CheckCast { src, class });
            }
            Err(other) => return Err(other),
        }
        Ok(src)
    }

    /// Reads a value of the type that a field descriptor names.
    pub(super) fn read_typed(&mut self, reg: VReg, descriptor: &str) -> Result<(Kind, Reg)> {
        match Value::of(descriptor, &mut self.types) {
            Value::Object(class) => Ok((Kind::Ref, self.read_object(reg, class)?)),
            _ => {
                let kind = Type::of(descriptor).map_or(Kind::Int, Type::kind);
                Ok((kind, self.read(reg, kind)?))
            }
        }
    }

    /// Reads an array whose elements are `wanted`, and gives its type unless it is surely null.
    pub(super) fn read_array(&mut self, reg: VReg, wanted: impl Fn(Type) -> bool) -> Result<(Reg, Option<RefType>)> {
        let array = match self.frame.get(reg) {
            Value::NULL | Value::Impossible => None,
            Value::Object(array) if self.types.is_array(array, wanted) => Some(array),
            _ => return self.mismatch("an array that suits the instruction", reg),
        };
        Ok((self.reg(reg, Kind::Ref)?, array))
    }

    /// The value of a source, if it is known and can be an immediate of this kind.
    pub(super) fn immediate(&self, source: Source, kind: Kind) -> Option<i32> {
        match source {
            Source::Literal(value) => Some(value),
            Source::Reg(reg) => match (self.frame.get(reg), kind) {
                (Value::Const(value), Kind::Int) | (Value::Const(value @ 0), Kind::Ref) => Some(value),
                (Value::WideConst(value), Kind::Long) => value,
                _ => None,
            },
        }
    }

    pub(super) fn operand(&mut self, source: Source, kind: Kind) -> Result<Operand> {
        match self.immediate(source, kind) {
            Some(value) => Ok(Operand::Imm(value)),
            None => self.in_register(source, kind).map(Operand::Reg),
        }
    }

    /// A literal here is always an int.
    pub(super) fn in_register(&mut self, source: Source, kind: Kind) -> Result<Reg> {
        match source {
            Source::Reg(reg) => self.read(reg, kind),
            Source::Literal(value) => {
                let dst = self.registers.get(Place::Scratch(1), Kind::Int)?;
                self.emit(Op::Const { kind: Kind::Int, dst, bits: (value as u32).into() });
                Ok(dst)
            }
        }
    }

    /// Gives a register a new value, and returns the register of that value's first kind.
    pub(super) fn write(&mut self, reg: VReg, value: Value) -> Result<Reg> {
        if !self.frame.set(reg, value) {
            return reject(format!("v{reg} is outside the frame"));
        }
        self.reg(reg, value.kinds().first().copied().unwrap_or(Kind::Int))
    }
}

/// Whether an instruction for `access` can reach a field or an element of type `actual`.
pub fn suits(access: Type, actual: Type) -> bool {
    access == actual || matches!((access, actual), (Type::Int, Type::Float) | (Type::Long, Type::Double))
}
