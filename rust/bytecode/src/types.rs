//! Value types and the descriptors that name them (JVMS 4.3).
//!
//! The functions here take descriptors that a front end has already checked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A class name in internal form (`java/lang/String`, `[I`), a member name or a descriptor.
pub type Name = Arc<str>;

/// What a register holds. Every kind, `Long` and `Double` included, takes one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Ref,
}

impl Kind {
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Kind::Float | Kind::Double)
    }

    /// How many slots or registers a value takes in the source formats.
    pub const fn width(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }
}

/// What a field or an array element holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(u8)]
pub enum Type {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Ref,
}

impl Type {
    pub const PRIMITIVES: [Type; 8] =
        [Type::Boolean, Type::Byte, Type::Char, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double];

    /// The type of a field descriptor, or `None` for `V`.
    pub fn of(descriptor: &str) -> Option<Type> {
        Some(match descriptor.as_bytes().first()? {
            b'Z' => Type::Boolean,
            b'B' => Type::Byte,
            b'C' => Type::Char,
            b'S' => Type::Short,
            b'I' => Type::Int,
            b'J' => Type::Long,
            b'F' => Type::Float,
            b'D' => Type::Double,
            b'L' | b'[' => Type::Ref,
            _ => return None,
        })
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Type::Long => Kind::Long,
            Type::Float => Kind::Float,
            Type::Double => Kind::Double,
            Type::Ref => Kind::Ref,
            _ => Kind::Int,
        }
    }

    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Type::Boolean | Type::Byte => 1,
            Type::Char | Type::Short => 2,
            Type::Int | Type::Float => 4,
            Type::Long | Type::Double | Type::Ref => 8,
        }
    }

    /// The descriptor, taking a reference as `Object`.
    pub const fn descriptor(self) -> &'static str {
        ["Z", "B", "C", "S", "I", "J", "F", "D", "Ljava/lang/Object;"][self as usize]
    }

    /// The name in Java source.
    pub const fn keyword(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "Object"][self as usize]
    }

    /// The internal name of the class that boxes this type.
    pub const fn wrapper(self) -> &'static str {
        match self {
            Type::Boolean => "java/lang/Boolean",
            Type::Byte => "java/lang/Byte",
            Type::Char => "java/lang/Character",
            Type::Short => "java/lang/Short",
            Type::Int => "java/lang/Integer",
            Type::Long => "java/lang/Long",
            Type::Float => "java/lang/Float",
            Type::Double => "java/lang/Double",
            Type::Ref => "java/lang/Object",
        }
    }

    /// Whether `value` is in the range of this type, which an `Int` register represents.
    pub fn holds(self, value: i32) -> bool {
        match self {
            Type::Boolean => matches!(value, 0 | 1),
            Type::Byte => i8::try_from(value).is_ok(),
            Type::Char => u16::try_from(value).is_ok(),
            Type::Short => i16::try_from(value).is_ok(),
            _ => true,
        }
    }
}

/// The length of the field descriptor at the start of `text`.
fn descriptor_length(text: &str) -> usize {
    let dimensions = text.bytes().take_while(|&byte| byte == b'[').count();
    match text.as_bytes().get(dimensions) {
        Some(b'L') => memchr::memchr(b';', text.as_bytes()).map_or(text.len(), |end| end + 1),
        _ => text.len().min(dimensions + 1),
    }
}

/// The field descriptors of a method descriptor's parameters.
pub fn parameters(descriptor: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = descriptor.strip_prefix('(').unwrap_or("");
    std::iter::from_fn(move || {
        if rest.is_empty() || rest.starts_with(')') {
            return None;
        }
        let (first, others) = rest.split_at_checked(descriptor_length(rest))?;
        rest = others;
        Some(first)
    })
}

/// The descriptor of a method descriptor's result, which may be `V`.
pub fn result(descriptor: &str) -> &str {
    let mut brackets = memchr::memchr_iter(b')', descriptor.as_bytes());
    if let (Some(only), None) = (brackets.next(), brackets.next()) {
        return &descriptor[only + 1..];
    }
    // A class name may contain ')', so the parameters are stepped over.
    let length: usize = parameters(descriptor).map(str::len).sum();
    descriptor.get(length + 2..).unwrap_or("V")
}

/// The internal name of the class that a reference descriptor denotes.
pub fn class_name(descriptor: &str) -> &str {
    descriptor.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(descriptor)
}

/// The descriptor of the class or array with this internal name.
pub fn class_descriptor(name: &str) -> String {
    if name.starts_with('[') { name.to_owned() } else { format!("L{name};") }
}

/// A descriptor as Java source spells it: `java.lang.String[]`.
pub fn source_name(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match Type::of(element) {
        Some(Type::Ref) => class_name(element).replace('/', "."),
        Some(primitive) => primitive.keyword().to_owned(),
        None => "void".to_owned(),
    };
    name + &"[]".repeat(descriptor.len() - element.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_method_descriptors() {
        let descriptor = "(I[[La)b;J)[Z";
        assert_eq!(parameters(descriptor).collect::<Vec<_>>(), ["I", "[[La)b;", "J"]);
        assert_eq!(result(descriptor), "[Z");
        assert_eq!(source_name("[[Ljava/lang/String;"), "java.lang.String[][]");
    }
}
