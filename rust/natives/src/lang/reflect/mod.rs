//! Core reflection.

pub mod array;
pub mod call;
pub mod members;
pub mod partial;

use bytecode::Type;
use vm::Value;

/// A primitive `value` of type `from` as one of type `to`, if that is the same or a widening (JLS 5.1.2).
fn widen(value: Value, from: Type, to: Type) -> Option<Value> {
    use Type::{Byte, Char, Double, Float, Int, Long, Short};
    Some(match (from, to, value) {
        _ if from == to => value,
        (Byte, Short, _) | (Byte | Char | Short, Int, _) => value,
        (Byte | Char | Short | Int, Long, Value::Int(value)) => Value::Long(value.into()),
        (Byte | Char | Short | Int, Float, Value::Int(value)) => Value::Float(value as f32),
        (Byte | Char | Short | Int, Double, Value::Int(value)) => Value::Double(value.into()),
        (_, Float, Value::Long(value)) => Value::Float(value as f32),
        (_, Double, Value::Long(value)) => Value::Double(value as f64),
        (_, Double, Value::Float(value)) => Value::Double(value.into()),
        _ => return None,
    })
}
