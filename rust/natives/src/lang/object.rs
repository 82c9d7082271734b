//! `Object`, `String` and the boxes.

use std::time::Duration;

use layout::Ref;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, continuation, instance, leaves, monitor, natives, string};

use super::illegal_argument;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Object" {
        "getClass()Ljava/lang/Class;" => class_of,
        "hashCode()I" => |t: &Running, this: Obj| Ok(monitor::identity_hash(t, this)),
        "clone()Ljava/lang/Object;" => clone,
        "notify()V" => |t: &Running, this: Obj| monitor::notify(t, this, false),
        "notifyAll()V" => |t: &Running, this: Obj| monitor::notify(t, this, true),
        "wait0(J)V" => wait,
    }
    "java/lang/String" {
        "intern()Ljava/lang/String;" => intern,
    }
);

pub static LEAVES: &[Binding] = leaves!(
    "java/lang/Float" {
        "floatToRawIntBits(F)I" => float_to_bits,
        "intBitsToFloat(I)F" => float_from_bits,
    }
    "java/lang/Double" {
        "doubleToRawLongBits(D)J" => double_to_bits,
        "longBitsToDouble(J)D" => double_from_bits,
    }
);

fn class_of(t: &Running, this: Ref) -> JResult<ClassRef> {
    // SAFETY: a receiver is current and not null.
    Ok(unsafe { t.class_of(this) })
}

fn clone<'t>(t: &'t Running, this: Obj) -> JResult<Obj<'t>> {
    let class = this.class();
    if !class.is_subtype_of(&t.known().cloneable) {
        return Err(t.throw("java/lang/CloneNotSupportedException", class.java_name()));
    }
    instance::copy(t, this)
}

fn wait(t: &Running, this: Obj, millis: i64) -> JResult<()> {
    let millis = u64::try_from(millis).map_err(|_| illegal_argument(t, "timeout value is negative"))?;
    continuation::wait(t, this, (millis != 0).then(|| Duration::from_millis(millis)))
}

fn intern<'t>(t: &Running, this: Obj<'t>) -> JResult<Obj<'t>> {
    Ok(string::intern_object(t, this))
}

extern "C" fn float_to_bits(value: f32) -> u32 {
    value.to_bits()
}

extern "C" fn float_from_bits(bits: u32) -> f32 {
    f32::from_bits(bits)
}

extern "C" fn double_to_bits(value: f64) -> u64 {
    value.to_bits()
}

extern "C" fn double_from_bits(bits: u64) -> f64 {
    f64::from_bits(bits)
}
