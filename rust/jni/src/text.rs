//! Text in modified UTF-8, as JNI passes it.

use bytecode::Name;
use vm::{JResult, Obj, Running, string};

pub fn encode(units: impl Iterator<Item = u16>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    for unit in units {
        let tail = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            0x01..=0x7f => bytes.push(unit as u8),
            0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    bytes
}

/// C often passes standard UTF-8 instead, so that is what malformed text is taken for.
pub fn new_string<'t>(t: &'t Running, bytes: &[u8]) -> JResult<Obj<'t>> {
    if bytes.is_ascii() {
        return string::from_latin1(t, bytes);
    }
    match bytecode::decode_text(bytes) {
        Some(units) => string::from_utf16(t, &units),
        None => string::new(t, &String::from_utf8_lossy(bytes)),
    }
}

pub fn name(bytes: &[u8]) -> Name {
    bytecode::decode_name(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into())
}
