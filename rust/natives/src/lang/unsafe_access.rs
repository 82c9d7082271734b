//! `Unsafe`'s access to fields and elements, and its questions about classes.
//!
//! A location is a base and an offset in bytes; with a null base the offset is an address. A static
//! field's base is its class's mirror. As in any JVM, the Java caller answers for the location.
//!
//! A location need not be aligned. Rust's atomics must be, so the others get the plain instruction that HotSpot uses.

use std::arch::asm;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU16, AtomicUsize, fence};

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, class, instance, leaves, natives};

use super::illegal_argument;
use super::reflect::members::reflected_field;

pub static NATIVES: &[Binding] = natives!("jdk/internal/misc/Unsafe" {
    "putReference(Ljava/lang/Object;JLjava/lang/Object;)V" => put_reference,
    "putReferenceVolatile(Ljava/lang/Object;JLjava/lang/Object;)V" => |t: &Running, (), base, offset, value| {
        put_reference(t, (), base, offset, value).inspect(|()| fence(SeqCst))
    },
    "compareAndExchangeReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
        exchange_reference,
    "compareAndSetReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
        |t: &Running, (), base, offset, expected: Ref, value: Ref| {
            slot(t, base, offset).map(|slot| slot.compare_exchange(expected.0, value.0, SeqCst, SeqCst).is_ok())
        },
    "objectFieldOffset0(Ljava/lang/reflect/Field;)J" => |t: &Running, (), field| field_offset(t, field, false),
    "staticFieldOffset0(Ljava/lang/reflect/Field;)J" => |t: &Running, (), field| field_offset(t, field, true),
    "staticFieldBase0(Ljava/lang/reflect/Field;)Ljava/lang/Object;" => |t: &Running, (), field: Obj| {
        field_offset(t, field, true).map(|_| reflected_field(field).holder)
    },
    "objectFieldOffset1(Ljava/lang/Class;Ljava/lang/String;)J" => |t: &Running, (), class: ClassRef, name: String| {
        let field = class.fields.iter().find(|field| *field.name == name && field.index.is_some());
        field.map(|field| field.offset() as i64).ok_or_else(|| t.throw("java/lang/InternalError", name))
    },
    "arrayBaseOffset0(Ljava/lang/Class;)I" => |t: &Running, (), class| {
        element_size(t, (), class).map(|_| ELEMENTS_OFFSET as i32)
    },
    "arrayIndexScale0(Ljava/lang/Class;)I" => element_size,
    "shouldBeInitialized0(Ljava/lang/Class;)Z" => |_: &Running, (), class: ClassRef| Ok(!class.is_initialized()),
    "ensureClassInitialized0(Ljava/lang/Class;)V" => |t: &Running, (), class: ClassRef| class::initialize(t, class),
    "allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;" => allocate_instance,
    "throwException(Ljava/lang/Throwable;)V" => |t: &Running, (), thrown: Obj| Err::<(), _>(t.throw_object(thrown)),
});

pub static LEAVES: &[Binding] = leaves!("jdk/internal/misc/Unsafe" {
    "getBoolean(Ljava/lang/Object;J)Z" => get_boolean,
    "getByte(Ljava/lang/Object;J)B" => byte::get,
    "getChar(Ljava/lang/Object;J)C" => char::get,
    "getShort(Ljava/lang/Object;J)S" => short::get,
    "getInt(Ljava/lang/Object;J)I" => int::get,
    "getLong(Ljava/lang/Object;J)J" => long::get,
    "getFloat(Ljava/lang/Object;J)F" => float::get,
    "getDouble(Ljava/lang/Object;J)D" => double::get,
    "getReference(Ljava/lang/Object;J)Ljava/lang/Object;" => long::get_volatile,
    "putBoolean(Ljava/lang/Object;JZ)V" => byte::put,
    "putByte(Ljava/lang/Object;JB)V" => byte::put,
    "putChar(Ljava/lang/Object;JC)V" => char::put,
    "putShort(Ljava/lang/Object;JS)V" => short::put,
    "putInt(Ljava/lang/Object;JI)V" => int::put,
    "putLong(Ljava/lang/Object;JJ)V" => long::put,
    "putFloat(Ljava/lang/Object;JF)V" => float::put,
    "putDouble(Ljava/lang/Object;JD)V" => double::put,
    "getBooleanVolatile(Ljava/lang/Object;J)Z" => get_boolean,
    "getByteVolatile(Ljava/lang/Object;J)B" => byte::get_volatile,
    "getCharVolatile(Ljava/lang/Object;J)C" => char::get_volatile,
    "getShortVolatile(Ljava/lang/Object;J)S" => short::get_volatile,
    "getIntVolatile(Ljava/lang/Object;J)I" => int::get_volatile,
    "getLongVolatile(Ljava/lang/Object;J)J" => long::get_volatile,
    "getFloatVolatile(Ljava/lang/Object;J)F" => float::get_volatile,
    "getDoubleVolatile(Ljava/lang/Object;J)D" => double::get_volatile,
    "getReferenceVolatile(Ljava/lang/Object;J)Ljava/lang/Object;" => long::get_volatile,
    "putBooleanVolatile(Ljava/lang/Object;JZ)V" => byte::put_volatile,
    "putByteVolatile(Ljava/lang/Object;JB)V" => byte::put_volatile,
    "putCharVolatile(Ljava/lang/Object;JC)V" => char::put_volatile,
    "putShortVolatile(Ljava/lang/Object;JS)V" => short::put_volatile,
    "putIntVolatile(Ljava/lang/Object;JI)V" => int::put_volatile,
    "putLongVolatile(Ljava/lang/Object;JJ)V" => long::put_volatile,
    "putFloatVolatile(Ljava/lang/Object;JF)V" => float::put_volatile,
    "putDoubleVolatile(Ljava/lang/Object;JD)V" => double::put_volatile,
    "compareAndSetInt(Ljava/lang/Object;JII)Z" => set_int,
    "compareAndSetLong(Ljava/lang/Object;JJJ)Z" => set_long,
    "compareAndExchangeInt(Ljava/lang/Object;JII)I" => exchange_int,
    "compareAndExchangeLong(Ljava/lang/Object;JJJ)J" => exchange_long,
    "fullFence()V" => full_fence,
    // The library's versions of these take several calls each.
    "getCharUnaligned(Ljava/lang/Object;J)C" => char::get,
    "getShortUnaligned(Ljava/lang/Object;J)S" => short::get,
    "getIntUnaligned(Ljava/lang/Object;J)I" => int::get,
    "getLongUnaligned(Ljava/lang/Object;J)J" => long::get,
    "putCharUnaligned(Ljava/lang/Object;JC)V" => char::put,
    "putShortUnaligned(Ljava/lang/Object;JS)V" => short::put,
    "putIntUnaligned(Ljava/lang/Object;JI)V" => int::put,
    "putLongUnaligned(Ljava/lang/Object;JJ)V" => long::put,
});

/// A module of accessors for each type: its form in a register, its atomic form in memory, and the
/// conversions from and to memory.
macro_rules! accessors {
    ($($name:ident: $java:ty, $atomic:ty, $widen:expr, $narrow:expr;)*) => {$(
        mod $name {
            use super::*;

            pub extern "C" fn get(_: Ref, base: Ref, offset: usize) -> $java {
                // SAFETY: the caller answers for the location.
                $widen(unsafe { base.at::<$atomic>(offset).read_unaligned() }.into_inner())
            }

            pub extern "C" fn put(_: Ref, base: Ref, offset: usize, value: $java) {
                // SAFETY: the caller answers for the location.
                unsafe { base.at::<$atomic>(offset).write_unaligned(<$atomic>::new($narrow(value))) }
            }

            pub extern "C" fn get_volatile(this: Ref, base: Ref, offset: usize) -> $java {
                let location = base.at::<$atomic>(offset);
                if !location.is_aligned() {
                    return get(this, base, offset);
                }
                // SAFETY: the caller answers for the location, and it is aligned.
                $widen(unsafe { &*location }.load(SeqCst))
            }

            pub extern "C" fn put_volatile(this: Ref, base: Ref, offset: usize, value: $java) {
                let location = base.at::<$atomic>(offset);
                if !location.is_aligned() {
                    put(this, base, offset, value);
                    return fence(SeqCst);
                }
                // SAFETY: the caller answers for the location, and it is aligned.
                unsafe { &*location }.store($narrow(value), SeqCst)
            }
        }
    )*};
}

accessors! {
    byte: i32, AtomicI8, i32::from, |value| value as i8;
    char: i32, AtomicU16, i32::from, |value| value as u16;
    short: i32, AtomicI16, i32::from, |value| value as i16;
    int: i32, AtomicI32, i32::from, i32::from;
    long: i64, AtomicI64, i64::from, i64::from;
    float: f32, AtomicI32, |bits| f32::from_bits(bits as u32), |value| f32::to_bits(value) as i32;
    double: f64, AtomicI64, |bits| f64::from_bits(bits as u64), |value| f64::to_bits(value) as i64;
}

extern "C" fn get_boolean(this: Ref, base: Ref, offset: usize) -> i32 {
    (byte::get_volatile(this, base, offset) != 0).into()
}

extern "C" fn exchange_int(_: Ref, base: Ref, offset: usize, expected: i32, value: i32) -> i32 {
    let found;
    // SAFETY: the caller answers for the location. The instruction is atomic at any alignment.
    unsafe {
        asm!(
            "lock cmpxchg dword ptr [{location}], {value:e}",
            location = in(reg) base.at::<i32>(offset),
            value = in(reg) value,
            inout("eax") expected => found,
            options(nostack),
        );
    }
    found
}

extern "C" fn exchange_long(_: Ref, base: Ref, offset: usize, expected: i64, value: i64) -> i64 {
    let found;
    // SAFETY: the caller answers for the location. The instruction is atomic at any alignment.
    unsafe {
        asm!(
            "lock cmpxchg qword ptr [{location}], {value:r}",
            location = in(reg) base.at::<i64>(offset),
            value = in(reg) value,
            inout("rax") expected => found,
            options(nostack),
        );
    }
    found
}

extern "C" fn set_int(this: Ref, base: Ref, offset: usize, expected: i32, value: i32) -> i32 {
    (exchange_int(this, base, offset, expected, value) == expected).into()
}

extern "C" fn set_long(this: Ref, base: Ref, offset: usize, expected: i64, value: i64) -> i32 {
    (exchange_long(this, base, offset, expected, value) == expected).into()
}

extern "C" fn full_fence() {
    fence(SeqCst);
}

/// The slot for a reference that is about to be stored, with its card marked.
fn slot(t: &Running, base: Ref, offset: i64) -> JResult<&AtomicUsize> {
    if base.is_null() {
        return Err(t.throw_null_pointer());
    }
    let slot = base.at::<usize>(offset as usize);
    t.vm().heap.write_barrier(slot as usize);
    // SAFETY: the caller answers for the location and its alignment.
    Ok(unsafe { AtomicUsize::from_ptr(slot) })
}

fn put_reference(t: &Running, _this: (), base: Ref, offset: i64, value: Ref) -> JResult<()> {
    slot(t, base, offset).map(|slot| slot.store(value.0, std::sync::atomic::Ordering::Release))
}

fn exchange_reference(
    t: &Running,
    _this: (),
    base: Ref,
    offset: i64,
    expected: Ref,
    value: Ref,
) -> JResult<Option<Obj<'_>>> {
    let found = slot(t, base, offset)?.compare_exchange(expected.0, value.0, SeqCst, SeqCst);
    // SAFETY: the caller answers for the location, which holds a current reference.
    Ok(unsafe { t.nullable(Ref(found.unwrap_or_else(|found| found))) })
}

fn field_offset(t: &Running, field: Obj, is_static: bool) -> JResult<i64> {
    match reflected_field(field) {
        field if field.is_static() == is_static => Ok(field.offset() as i64),
        _ => Err(t.throw_new("java/lang/IllegalArgumentException", None)),
    }
}

fn element_size(t: &Running, _this: (), class: ClassRef) -> JResult<i32> {
    class.element_type().map(|ty| ty.size() as i32).ok_or_else(|| illegal_argument(t, "not an array class"))
}

pub fn allocate_instance(t: &Running, _this: (), class: ClassRef) -> JResult<Obj<'_>> {
    if class == t.known().class {
        return Err(t.throw("java/lang/IllegalAccessException", class.java_name()));
    }
    if class.is_abstract() {
        return Err(t.throw("java/lang/InstantiationException", class.java_name()));
    }
    instance::new(t, class)
}
