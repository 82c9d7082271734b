//! Strings, in UTF-16 and in modified UTF-8. C always gets a copy.

use std::ops::Range;

use vm::{Obj, Running, string};

use crate::check::{Outcome, misuse};
use crate::convert::Text;
use crate::pointer::{self, Pointer};
use crate::text;

pub fn from_units(t: &Running, units: Pointer<u16>, length: i32) -> Outcome<Obj<'_>> {
    let length = usize::try_from(length).map_err(|_| misuse("the length is negative"))?;
    Ok(string::from_utf16(t, units.items(length)?)?)
}

pub fn from_utf8(t: &Running, bytes: Pointer<u8>) -> Outcome<Option<Obj<'_>>> {
    Ok(bytes.text().map(|bytes| text::new_string(t, bytes)).transpose()?)
}

pub fn length(_: &Running, string: Text) -> Outcome<usize> {
    let (bytes, is_latin1) = string.0.string_bytes();
    Ok(if is_latin1 { bytes.len() } else { bytes.len() / 2 })
}

pub fn utf8_length(t: &Running, string: Text) -> Outcome<usize> {
    Ok(utf8(string, 0..length(t, string)?).len())
}

pub fn short_utf8_length(t: &Running, string: Text) -> Outcome<i32> {
    Ok(utf8_length(t, string)?.try_into().unwrap_or(i32::MAX))
}

pub fn copy_units(t: &Running, string: Text, is_copy: Pointer<u8>) -> Outcome<usize> {
    let units = string.0.units();
    let bytes = std::ptr::slice_from_raw_parts(units.as_ptr().cast(), size_of_val(&*units));
    // SAFETY: they are the vector's.
    unsafe { pointer::copy_for_c(t, bytes, is_copy) }
}

pub fn copy_utf8(t: &Running, string: Text, is_copy: Pointer<u8>) -> Outcome<usize> {
    let bytes = utf8(string, 0..length(t, string)?);
    // SAFETY: they are the vector's.
    unsafe { pointer::copy_for_c(t, &*bytes, is_copy) }
}

pub fn release(t: &Running, (): (), copy: Pointer<u8>) -> Outcome<()> {
    copy.release(t)
}

pub fn get_region(t: &Running, string: Text, start: i32, count: i32, buffer: Pointer<u16>) -> Outcome<()> {
    let range = region(t, string, start, count)?;
    buffer.items(range.len())?.iter_mut().zip(units(string, range)).for_each(|(to, unit)| *to = unit);
    Ok(())
}

/// The specification does not promise the NUL that follows, but libraries count on it.
pub fn get_utf8_region(t: &Running, string: Text, start: i32, count: i32, buffer: Pointer<u8>) -> Outcome<()> {
    let mut bytes = utf8(string, region(t, string, start, count)?);
    if buffer.address() != 0 {
        bytes.push(0);
    }
    buffer.items(bytes.len())?.copy_from_slice(&bytes);
    Ok(())
}

fn region(t: &Running, string: Text, start: i32, count: i32) -> Outcome<Range<usize>> {
    match (usize::try_from(start), usize::try_from(count)) {
        (Ok(start), Ok(count)) if start + count <= length(t, string)? => Ok(start..start + count),
        _ => Err(t.throw_new("java/lang/StringIndexOutOfBoundsException", None).into()),
    }
}

/// The result must be used up before the next safepoint.
fn units(string: Text, range: Range<usize>) -> impl Iterator<Item = u16> {
    let (bytes, is_latin1) = string.0.string_bytes();
    // SAFETY: the callers reach no safepoint meanwhile.
    let bytes = unsafe { &*bytes };
    range.map(
        move |at| if is_latin1 { bytes[at].into() } else { u16::from_ne_bytes([bytes[2 * at], bytes[2 * at + 1]]) },
    )
}

fn utf8(string: Text, range: Range<usize>) -> Vec<u8> {
    let (bytes, is_latin1) = string.0.string_bytes();
    // SAFETY: there is no safepoint here.
    let latin1 = is_latin1.then(|| &unsafe { &*bytes }[range.clone()]);
    let plain = latin1.filter(|bytes| bytes.is_ascii() && !bytes.contains(&0));
    plain.map_or_else(|| text::encode(units(string, range)), <[u8]>::to_vec)
}
