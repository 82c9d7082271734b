//! Java values in Rust, and their 64-bit form in registers.
//!
//! In a register, a narrow type is extended to an `int`, and the upper half of a 32-bit value is
//! undefined.

use bytecode::{Kind, Type};
use layout::Ref;

use crate::{ClassRef, JResult, Obj, Thread};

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

/// What can be given to Java.
pub trait IntoJava {
    fn kind(&self) -> Option<Kind>;
    /// A reference's bits hold until the next safepoint.
    fn into_bits(self) -> u64;
}

/// What every Java value of its kind converts to.
pub trait Plain<'t>: Sized {
    const KIND: Option<Kind>;
    /// # Safety
    /// `bits` is a current value of [`Plain::KIND`].
    unsafe fn from_bits(t: &'t Thread, bits: u64) -> Self;
    fn from_value(value: Value<'t>) -> Option<Self>;
}

/// What an argument of a native, or the result of a call, converts to. The types that cannot be
/// null throw `NullPointerException`.
pub trait FromJava<'t>: Sized {
    /// # Safety
    /// `bits` is a current value of `kind`.
    unsafe fn from_java(t: &'t Thread, kind: Option<Kind>, bits: u64) -> JResult<Self>;
}

macro_rules! numbers {
    ($($ty:ty: $kind:ident, $to_value:expr, $from_value:expr;)*) => {$(
        impl From<$ty> for Value<'_> {
            #[inline]
            fn from(value: $ty) -> Self {
                Value::$kind($to_value(value))
            }
        }

        impl IntoJava for $ty {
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
            unsafe fn from_bits(t: &'t Thread, bits: u64) -> Self {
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
        impl IntoJava for $ty {
            fn kind(&self) -> Option<Kind> {
                Some(Kind::Ref)
            }

            #[inline]
            fn into_bits(self) -> u64 {
                Some(self).into_bits()
            }
        }

        impl IntoJava for Option<$ty> {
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
    pub unsafe fn from_bits(t: &'t Thread, kind: Option<Kind>, bits: u64) -> Value<'t> {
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

impl IntoJava for Value<'_> {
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

impl IntoJava for () {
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
    unsafe fn from_bits(t: &'t Thread, bits: u64) -> Self {
        // SAFETY: passed on.
        unsafe { t.nullable(Ref(bits as usize)) }
    }

    #[inline]
    fn from_value(value: Value<'t>) -> Option<Self> {
        if let Value::Ref(object) = value { Some(object) } else { None }
    }
}

impl<'t, T: Plain<'t>> FromJava<'t> for T {
    #[inline]
    unsafe fn from_java(t: &'t Thread, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        assert!(kind == T::KIND, "a value of the wrong kind");
        // SAFETY: the kind is checked.
        Ok(unsafe { T::from_bits(t, bits) })
    }
}

/// Ignores a value of any kind.
impl FromJava<'_> for () {
    unsafe fn from_java(_: &Thread, _: Option<Kind>, _: u64) -> JResult<Self> {
        Ok(())
    }
}

impl<'t> FromJava<'t> for Value<'t> {
    unsafe fn from_java(t: &'t Thread, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        // SAFETY: passed on.
        Ok(unsafe { Value::from_bits(t, kind, bits) })
    }
}

macro_rules! conversions {
    ($($ty:ty: $base:ty, |$t:ident, $value:ident| $convert:expr;)*) => {$(
        impl<'t> FromJava<'t> for $ty {
            #[inline]
            unsafe fn from_java($t: &'t Thread, kind: Option<Kind>, bits: u64) -> JResult<Self> {
                // SAFETY: passed on.
                let $value = unsafe { <$base>::from_java($t, kind, bits) }?;
                $convert
            }
        }
    )*};
}

conversions! {
    Obj<'t>: Option<Obj<'t>>, |t, object| object.ok_or_else(|| t.throw_null_pointer());
    ClassRef: Obj, |t, object| Ok(object.as_class().expect("a value that is no class"));
    Option<ClassRef>: Option<Obj>, |t, object| Ok(object.and_then(Obj::as_class));
    String: Obj, |t, object| Ok(object.text());
    Option<String>: Option<Obj>, |t, object| Ok(object.map(Obj::text));
}

/// Reads memory into a register's form.
///
/// # Safety
/// `address` is readable and aligned for `ty`.
#[inline]
pub unsafe fn load(address: *const u8, ty: Type) -> u64 {
    // SAFETY: passed on. The reads are volatile since Java may race on them.
    unsafe {
        match ty {
            Type::Boolean | Type::Byte => u64::from(address.cast::<i8>().read_volatile() as u32),
            Type::Char => u64::from(address.cast::<u16>().read_volatile()),
            Type::Short => u64::from(address.cast::<i16>().read_volatile() as u32),
            Type::Int | Type::Float => u64::from(address.cast::<u32>().read_volatile()),
            Type::Long | Type::Double | Type::Ref => address.cast::<u64>().read_volatile(),
        }
    }
}

/// Writes a register's value to memory, with the write barrier.
///
/// # Safety
/// `address` is writable and aligned for `ty`. For a reference, it is a slot in the heap and `bits` is current.
#[inline]
pub unsafe fn store(t: &Thread, address: *mut u8, ty: Type, bits: u64) {
    // SAFETY: passed on.
    unsafe {
        match ty {
            Type::Boolean => address.write_volatile(bits as u8 & 1),
            Type::Byte => address.write_volatile(bits as u8),
            Type::Char | Type::Short => address.cast::<u16>().write_volatile(bits as u16),
            Type::Int | Type::Float => address.cast::<u32>().write_volatile(bits as u32),
            Type::Long | Type::Double => address.cast::<u64>().write_volatile(bits),
            Type::Ref => {
                address.cast::<u64>().write_volatile(bits);
                let card = t.card_base.wrapping_add(address as usize >> layout::object::CARD_SHIFT);
                (card as *mut u8).write_volatile(layout::object::DIRTY_CARD);
            }
        }
    }
}
