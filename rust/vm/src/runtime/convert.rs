//! Taking values from Java, as the types that natives and callers ask for.
//!
//! A value of another kind than was asked for is a fault of the VM, and panics.

use bytecode::Kind;
use layout::Ref;

use super::{JResult, Running};
use crate::metadata::ClassRef;
use crate::object::{Obj, Plain, Value};

/// What an argument of a native, or the result of a call, converts to. The types that cannot be
/// null throw `NullPointerException`.
pub trait FromJava<'t>: Sized {
    /// # Safety
    /// `bits` is a current value of `kind`.
    unsafe fn from_java(t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self>;
}

impl<'t, T: Plain<'t>> FromJava<'t> for T {
    #[inline]
    unsafe fn from_java(t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        assert!(kind == T::KIND, "a value of the wrong kind");
        // SAFETY: the kind is checked.
        Ok(unsafe { T::from_bits(t, bits) })
    }
}

/// Ignores a value of any kind.
impl FromJava<'_> for () {
    unsafe fn from_java(_: &Running, _: Option<Kind>, _: u64) -> JResult<Self> {
        Ok(())
    }
}

impl<'t> FromJava<'t> for Value<'t> {
    unsafe fn from_java(t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        // SAFETY: passed on.
        Ok(unsafe { Value::from_bits(t, kind, bits) })
    }
}

/// An address that may be null, and is stale after the next safepoint. It spares a hot native a handle.
impl FromJava<'_> for Ref {
    #[inline]
    unsafe fn from_java(_: &Running, kind: Option<Kind>, bits: u64) -> JResult<Ref> {
        assert!(kind == Some(Kind::Ref), "a value of the wrong kind");
        Ok(Ref(bits as usize))
    }
}

macro_rules! conversions {
    ($($ty:ty: $base:ty, |$t:ident, $value:ident| $convert:expr;)*) => {$(
        impl<'t> FromJava<'t> for $ty {
            #[inline]
            unsafe fn from_java($t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self> {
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
