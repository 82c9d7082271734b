//! Verification types, and the frame that holds one for each local and stack slot (JVMS 4.10.1.2).

use bytecode::{Kind, RefType, RefTypes, Type};

use crate::reader::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Unusable. In the locals it also follows each long and double.
    Top,
    /// Never `Kind::Ref`.
    Number(Kind),
    /// Follows each long and double on the stack.
    Half,
    Null,
    Object(RefType),
    /// The result of the `new` at this offset, before its constructor has run.
    Uninitialized(u32),
    UninitializedThis,
    /// The index of the instruction that follows a `jsr`.
    Address(u32),
}

impl Value {
    pub const INT: Value = Value::Number(Kind::Int);
    pub const OBJECT: Value = Value::Object(RefType::OBJECT);

    pub fn of(descriptor: &str, types: &mut RefTypes) -> Value {
        match Type::of(descriptor).map(Type::kind) {
            Some(Kind::Ref) => Value::Object(types.named(bytecode::class_name(descriptor))),
            Some(kind) => Value::Number(kind),
            None => Value::Top,
        }
    }

    pub fn kind(self) -> Option<Kind> {
        match self {
            Value::Number(kind) => Some(kind),
            Value::Top | Value::Half | Value::Address(_) => None,
            _ => Some(Kind::Ref),
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Value::Number(Kind::Long | Kind::Double))
    }

    pub fn is_assignable(self, to: Value, types: &mut RefTypes) -> Result<bool> {
        match (self, to) {
            (Value::Object(from), Value::Object(to)) => types.is_assignable(from, to),
            (Value::Null, Value::Object(_)) | (_, Value::Top) => Ok(true),
            _ => Ok(self == to),
        }
    }

    /// What a slot holds if it may be either.
    pub fn join(self, other: Value, types: &mut RefTypes) -> Value {
        match (self, other) {
            (Value::Object(a), Value::Object(b)) => Value::Object(types.union(a, b)),
            (Value::Null, object @ Value::Object(_)) | (object @ Value::Object(_), Value::Null) => object,
            _ if self == other => self,
            _ => Value::Top,
        }
    }

    pub fn describe(self, types: &RefTypes) -> String {
        match self {
            Value::Top => "no usable value".to_owned(),
            Value::Number(kind) => format!("{kind:?}").to_lowercase(),
            Value::Half => "half of a long or double".to_owned(),
            Value::Null => "null".to_owned(),
            Value::Object(ty) => types.describe(ty),
            Value::Uninitialized(offset) => format!("the uninitialized object from offset {offset}"),
            Value::UninitializedThis => "uninitialized this".to_owned(),
            Value::Address(_) => "a return address".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Locals past the end are `Top`.
    pub locals: Vec<Value>,
    pub stack: Vec<Value>,
    /// Whether this is a constructor that has yet to call another.
    pub must_construct: bool,
}

/// One value for each slot, with `filler` after each long and double.
pub fn slots(values: &[Value], filler: Value) -> Vec<Value> {
    values.iter().flat_map(|&value| [value].into_iter().chain(value.is_wide().then_some(filler))).collect()
}

impl Frame {
    /// A frame from lists in which a long or a double is one entry.
    pub fn new(locals: &[Value], stack: &[Value]) -> Frame {
        let must_construct = locals.contains(&Value::UninitializedThis);
        Frame { locals: slots(locals, Value::Top), stack: slots(stack, Value::Half), must_construct }
    }

    pub fn size(&self) -> usize {
        self.locals.len() + self.stack.len() + 1
    }

    pub fn bytes(&self) -> usize {
        size_of::<Frame>() + self.size() * size_of::<Value>()
    }

    pub fn local(&self, slot: usize) -> Value {
        self.locals.get(slot).copied().unwrap_or(Value::Top)
    }

    pub fn set_local(&mut self, slot: usize, value: Value) {
        let end = slot + 1 + usize::from(value.is_wide());
        self.locals.resize(self.locals.len().max(end), Value::Top);
        if slot > 0 && self.locals[slot - 1].is_wide() {
            self.locals[slot - 1] = Value::Top;
        }
        self.locals[end - 1] = Value::Top;
        self.locals[slot] = value;
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.locals.iter_mut().chain(&mut self.stack).filter(|value| **value == old).for_each(|value| *value = new);
    }

    /// The frame in which a handler starts.
    pub fn catching(&self, exception: Value) -> Frame {
        Frame { locals: self.locals.clone(), stack: vec![exception], must_construct: self.must_construct }
    }
}
