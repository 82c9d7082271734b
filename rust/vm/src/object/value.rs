//! Java values in Rust, and their 64-bit form in registers.
//!
//! In a register, a narrow type is extended to an `int`, and the upper half of a 32-bit value is
//! undefined.

use bytecode::Kind;
use layout::Ref;

use super::{Obj, Scope};
use crate::metadata::ClassRef;

#[derive(Clone, Copy)]
pub enum Value<'t> {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ref(Option<Obj<'t>>),
}

/// An argument list: `args![receiver, 1, true]`.
#[macro_export]
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::Value::from($value)),*] };
}

/// What can be given to Java. A bare address cannot, since it may be stale or made up:
///
/// ```compile_fail,E0277
/// fn forge(object: tierup_vm::Obj) {
///     object.set("value", layout::Ref(8));
/// }
/// ```
///
/// # Safety
/// `into_bits` gives a current value of the kind that `kind` states.
pub unsafe trait IntoJava {
    fn kind(&self) -> Option<Kind>;
    /// A reference's bits hold until the next safepoint.
    fn into_bits(self) -> u64;
}

/// What every Java value of its kind converts to.
pub trait Plain<'t>: Sized {
    const KIND: Option<Kind>;
    /// # Safety
    /// `bits` is a current value of [`Plain::KIND`].
    unsafe fn from_bits(t: &'t Scope, bits: u64) -> Self;
    fn from_value(value: Value<'t>) -> Option<Self>;
}

macro_rules! numbers {
    ($($ty:ty: $kind:ident, $to_value:expr, $from_value:expr;)*) => {$(
        impl From<$ty> for Value<'_> {
            #[inline]
            fn from(value: $ty) -> Self {
                Value::$kind($to_value(value))
            }
        }

        // SAFETY: the bits are those of a value of the kind that it states.
        unsafe impl IntoJava for $ty {
            fn kind(&self) -> Option<Kind> {
                Some(Kind::$kind)
            }

            #[inline]
            fn into_bits(self) -> u64 {
                Value::from(self).into_bits()
            }
        }

        impl<'t> Plain<'t> for $ty {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline]
            unsafe fn from_bits(t: &'t Scope, bits: u64) -> Self {
                // SAFETY: any bits are a number.
                unsafe { Value::from_bits(t, Self::KIND, bits) }.get()
            }

            #[inline]
            fn from_value(value: Value<'t>) -> Option<Self> {
                if let Value::$kind(value) = value { Some($from_value(value)) } else { None }
            }
        }
    )*};
}

numbers! {
    bool: Int, i32::from, |value| value != 0;
    i8: Int, i32::from, |value| value as i8;
    u16: Int, i32::from, |value| value as u16;
    i16: Int, i32::from, |value| value as i16;
    i32: Int, i32::from, i32::from;
    i64: Long, i64::from, i64::from;
    f32: Float, f32::from, f32::from;
    f64: Double, f64::from, f64::from;
}

macro_rules! references {
    ($($ty:ty: $address:expr;)*) => {$(
        // SAFETY: the bits are those of a value of the kind that it states.
        unsafe impl IntoJava for $ty {
            fn kind(&self) -> Option<Kind> {
                Some(Kind::Ref)
            }

            #[inline]
            fn into_bits(self) -> u64 {
                Some(self).into_bits()
            }
        }

        // SAFETY: the bits are those of a value of the kind that it states.
        unsafe impl IntoJava for Option<$ty> {
            fn kind(&self) -> Option<Kind> {
                Some(Kind::Ref)
            }

            #[inline]
            fn into_bits(self) -> u64 {
                self.map_or(Ref::NULL, $address).0 as u64
            }
        }
    )*};
}

references! {
    Obj<'_>: Obj::raw;
    ClassRef: |class| class.mirror_address();
}

impl<'t> Value<'t> {
    pub const NULL: Value<'static> = Value::Ref(None);

    /// # Safety
    /// `bits` is a current value of `kind`.
    #[inline]
    pub unsafe fn from_bits(t: &'t Scope, kind: Option<Kind>, bits: u64) -> Value<'t> {
        match kind {
            None => Value::Void,
            Some(Kind::Int) => Value::Int(bits as i32),
            Some(Kind::Long) => Value::Long(bits as i64),
            Some(Kind::Float) => Value::Float(f32::from_bits(bits as u32)),
            Some(Kind::Double) => Value::Double(f64::from_bits(bits)),
            // SAFETY: passed on.
            Some(Kind::Ref) => Value::Ref(unsafe { t.nullable(Ref(bits as usize)) }),
        }
    }

    /// Panics if the value is of another kind than `T`.
    #[inline]
    pub fn get<T: Plain<'t>>(self) -> T {
        T::from_value(self).expect("a value of the wrong kind")
    }
}

impl<'t> From<Obj<'t>> for Value<'t> {
    #[inline]
    fn from(object: Obj<'t>) -> Self {
        Value::Ref(Some(object))
    }
}

impl<'t> From<Option<Obj<'t>>> for Value<'t> {
    #[inline]
    fn from(object: Option<Obj<'t>>) -> Self {
        Value::Ref(object)
    }
}

// SAFETY: the bits are those of a value of the kind that it states.
unsafe impl IntoJava for Value<'_> {
    #[inline]
    fn kind(&self) -> Option<Kind> {
        match self {
            Value::Void => None,
            Value::Int(_) => Some(Kind::Int),
            Value::Long(_) => Some(Kind::Long),
            Value::Float(_) => Some(Kind::Float),
            Value::Double(_) => Some(Kind::Double),
            Value::Ref(_) => Some(Kind::Ref),
        }
    }

    #[inline]
    fn into_bits(self) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => u64::from(value as u32),
            Value::Long(value) => value as u64,
            Value::Float(value) => u64::from(value.to_bits()),
            Value::Double(value) => value.to_bits(),
            Value::Ref(object) => object.into_bits(),
        }
    }
}

// SAFETY: the bits are those of a value of the kind that it states.
unsafe impl IntoJava for () {
    fn kind(&self) -> Option<Kind> {
        None
    }

    fn into_bits(self) -> u64 {
        0
    }
}

impl<'t> Plain<'t> for Option<Obj<'t>> {
    const KIND: Option<Kind> = Some(Kind::Ref);

    #[inline]
    unsafe fn from_bits(t: &'t Scope, bits: u64) -> Self {
        // SAFETY: passed on.
        unsafe { t.nullable(Ref(bits as usize)) }
    }

    #[inline]
    fn from_value(value: Value<'t>) -> Option<Self> {
        if let Value::Ref(object) = value { Some(object) } else { None }
    }
}
