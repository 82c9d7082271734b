//! What the verifier knows about each register.

use bytecode::{Kind, RefType, RefTypes, Type};

use crate::instruction::VReg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Unusable: never written, of different types on different paths, or an upper half.
    Conflict,
    /// A 32-bit constant: an int or a float, and null as well if it is 0.
    Const(i32),
    /// One of several 32-bit constants.
    Consts {
        is_bit: bool,
    },
    /// A long or a double constant, with its bits if they fit an immediate.
    WideConst(Option<i32>),
    /// An int that is 0 or 1.
    Bit,
    /// Never `Kind::Ref`.
    Number(Kind),
    /// A reference in code that cannot run, which therefore suits every class.
    Impossible,
    Object(RefType),
    /// The result of the `new-instance` at an offset, before a constructor has run.
    Uninitialized(u32, RefType),
    UninitializedThis,
}

impl Value {
    pub const NULL: Value = Value::Const(0);

    pub fn of(descriptor: &str, types: &mut RefTypes) -> Value {
        match Type::of(descriptor) {
            Some(Type::Ref) => Value::Object(types.named(bytecode::class_name(descriptor))),
            Some(Type::Boolean) => Value::Bit,
            Some(ty) => Value::Number(ty.kind()),
            None => Value::Conflict,
        }
    }

    /// The kinds that the value may be read as. Only constants have several.
    pub fn kinds(self) -> &'static [Kind] {
        use Kind::*;
        match self {
            Value::Conflict => &[],
            Value::NULL => &[Int, Float, Ref],
            Value::Const(_) | Value::Consts { .. } => &[Int, Float],
            Value::WideConst(_) => &[Long, Double],
            Value::Bit | Value::Number(Int) => &[Int],
            Value::Number(Long) => &[Long],
            Value::Number(Float) => &[Float],
            Value::Number(Double) => &[Double],
            _ => &[Ref],
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Value::WideConst(_) | Value::Number(Kind::Long | Kind::Double))
    }

    pub fn is_bit(self) -> bool {
        matches!(self, Value::Const(0 | 1) | Value::Consts { is_bit: true } | Value::Bit)
    }

    /// What a register holds if it may be either.
    pub fn join(self, other: Value, types: &mut RefTypes) -> Value {
        use Value::*;
        let is_bit = self.is_bit() && other.is_bit();
        match (self, other) {
            _ if self == other => self,
            (Const(_) | Consts { .. }, Const(_) | Consts { .. }) => Consts { is_bit },
            (WideConst(_), WideConst(_)) => WideConst(None),
            (Object(a), Object(b)) => Object(types.union(a, b)),
            (Const(0) | Impossible, object @ Object(_)) | (object @ Object(_), Const(0) | Impossible) => object,
            (Const(0), Impossible) | (Impossible, Const(0)) => Impossible,
            _ if is_bit => Bit,
            _ => match self.kinds().iter().find(|kind| other.kinds().contains(kind)) {
                None | Some(Kind::Ref) => Conflict,
                Some(&kind) => Number(kind),
            },
        }
    }

    pub fn describe(self, types: &RefTypes) -> String {
        match self {
            Value::Conflict => "no usable value".to_owned(),
            Value::Const(value) => format!("the constant {value}"),
            Value::Consts { .. } => "a constant".to_owned(),
            Value::WideConst(_) => "a wide constant".to_owned(),
            Value::Bit => "boolean".to_owned(),
            Value::Number(kind) => format!("{kind:?}").to_lowercase(),
            Value::Impossible => "null".to_owned(),
            Value::Object(ty) => types.describe(ty),
            Value::Uninitialized(_, class) => format!("an uninitialized {}", types.describe(class)),
            Value::UninitializedThis => "uninitialized this".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub values: Vec<Value>,
    /// Whether this is a constructor that has yet to call another.
    pub must_construct: bool,
    /// How many monitors the method holds, unless paths disagree.
    pub locks: Option<u8>,
}

impl Frame {
    pub fn get(&self, reg: VReg) -> Value {
        self.values.get(reg as usize).copied().unwrap_or(Value::Conflict)
    }

    /// Writes a register or a pair, and says whether it is inside the frame.
    #[must_use]
    pub fn set(&mut self, reg: VReg, value: Value) -> bool {
        let low = reg as usize;
        let high = reg as usize + usize::from(value.is_wide());
        if high >= self.values.len() {
            return false;
        }
        if low > 0 && self.values[low - 1].is_wide() {
            self.values[low - 1] = Value::Conflict;
        }
        self.values[high] = Value::Conflict;
        self.values[low] = value;
        true
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.values.iter_mut().filter(|value| **value == old).for_each(|value| *value = new);
    }

    /// Admits `other` as well, and says whether that changed anything.
    pub fn join(&mut self, other: &Frame, types: &mut RefTypes) -> bool {
        let before = (self.must_construct, self.locks);
        self.must_construct |= other.must_construct;
        self.locks = self.locks.filter(|_| self.locks == other.locks);
        let mut changed = before != (self.must_construct, self.locks);
        for (value, &incoming) in self.values.iter_mut().zip(&other.values).filter(|(old, new)| *old != *new) {
            let joined = value.join(incoming, types);
            changed |= std::mem::replace(value, joined) != joined;
        }
        changed
    }
}
