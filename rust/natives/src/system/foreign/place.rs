//! Where the library says that a value travels.

use vm::{IntoJava, JResult, Obj, Running, Value, call};

use crate::system::os::Address;

#[derive(Clone, Copy)]
pub enum Place {
    /// By its number in the instruction set.
    Integer(usize),
    Vector(usize),
    /// The index of a word.
    Stack(usize),
    Target,
    /// Where a result of several registers is written.
    ResultBuffer,
    /// Where `errno` is written.
    ErrnoBuffer,
}

impl Place {
    /// Reads a `VMStorage`.
    pub fn of(storage: Obj) -> Place {
        let index = storage.get::<i32>("indexOrOffset") as usize;
        match storage.get::<i8>("type") {
            0 => Place::Integer(index),
            1 => Place::Vector(index),
            3 => Place::Stack(index / 8),
            4 => [Place::Target, Place::ResultBuffer, Place::ErrnoBuffer][index],
            _ => unreachable!("no layout of the library is passed in x87 registers"),
        }
    }
}

/// Each register of a result, with its part of the result buffer.
pub fn parts(results: &[Place], mut buffer: u64) -> impl Iterator<Item = (Place, Address)> {
    results.iter().map(move |&place| {
        let part = Address::of(buffer as *mut u8);
        buffer += if matches!(place, Place::Vector(_)) { 16 } else { 8 };
        (place, part)
    })
}

/// A value as C wants it in a register.
pub fn bits(value: Value) -> u64 {
    match value {
        Value::Int(value) => value as u64,
        value => value.into_bits(),
    }
}

/// The descriptor of a `MethodType`.
pub fn descriptor(t: &Running, ty: Obj) -> JResult<String> {
    call::on(t, ty, "toMethodDescriptorString()Ljava/lang/String;", &[])
}
