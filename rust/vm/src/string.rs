//! Making strings. Each is Latin-1 whenever it fits.

use std::sync::Arc;

use bytecode::Type;

use crate::object::{LATIN1, Obj, UTF16};
use crate::runtime::{JResult, Running};
use crate::{allocate, array};

pub fn new<'t>(t: &'t Running, text: &str) -> JResult<Obj<'t>> {
    if text.is_ascii() {
        return coded(t, text.as_bytes(), LATIN1);
    }
    from_utf16(t, &Vec::from_iter(text.encode_utf16()))
}

pub fn from_latin1<'t>(t: &'t Running, bytes: &[u8]) -> JResult<Obj<'t>> {
    coded(t, bytes, LATIN1)
}

pub fn from_utf16<'t>(t: &'t Running, units: &[u16]) -> JResult<Obj<'t>> {
    if units.iter().all(|&unit| unit <= 0xff) {
        coded(t, &Vec::from_iter(units.iter().map(|&unit| unit as u8)), LATIN1)
    } else {
        coded(t, &Vec::from_iter(units.iter().flat_map(|unit| unit.to_ne_bytes())), UTF16)
    }
}

pub fn intern<'t>(t: &'t Running, text: &str) -> JResult<Obj<'t>> {
    intern_units(t, &text.encode_utf16().collect())
}

/// `String.intern`.
pub fn intern_object<'t>(t: &Running, string: Obj<'t>) -> Obj<'t> {
    t.vm().interned.add(string, string.short_units().as_slice())
}

pub fn intern_units<'t>(t: &'t Running, units: &Arc<[u16]>) -> JResult<Obj<'t>> {
    match t.vm().interned.find(t, units) {
        Some(string) => Ok(string),
        None => Ok(t.vm().interned.add(from_utf16(t, units)?, units.clone())),
    }
}

fn coded<'t>(t: &'t Running, bytes: &[u8], coder: u8) -> JResult<Obj<'t>> {
    let known = t.known();
    let value = array::of(t, bytes)?;
    let string = allocate::object(t, known.string.id(), known.string.info().instance_size as usize)?;
    // SAFETY: the string is fresh, and these are its fields.
    unsafe {
        t.bases().store(string.at(known.string_value), Type::Ref, value.raw().0 as u64);
        string.at::<u8>(known.string_coder).write(coder);
        Ok(t.handle(string))
    }
}
