//! Modified UTF-8, in which both formats keep their text (JVMS 4.4.7).
//!
//! General decoders reject lone surrogates, which Java strings and obfuscated names do contain.

use crate::Name;

/// The UTF-16 units of `bytes`, or `None` if they are malformed.
pub fn decode_text(bytes: &[u8]) -> Option<Vec<u16>> {
    let mut units = Vec::with_capacity(bytes.len());
    let mut rest = bytes.iter().map(|&byte| u16::from(byte));
    while let Some(first) = rest.next() {
        let mut tail = || rest.next().filter(|byte| byte & 0xc0 == 0x80).map(|byte| byte & 0x3f);
        units.push(match first {
            0x01..=0x7f => first,
            0xc0..=0xdf => (first & 0x1f) << 6 | tail()?,
            0xe0..=0xef => first << 12 | tail()? << 6 | tail()?,
            _ => return None,
        });
    }
    Some(units)
}

/// `bytes` as a name. Lone surrogates move to a private-use plane, so that names stay distinct.
pub fn decode_name(bytes: &[u8]) -> Option<Name> {
    if bytes.is_ascii() {
        return str::from_utf8(bytes).ok().map(Name::from);
    }
    let characters = char::decode_utf16(decode_text(bytes)?)
        .map(|unit| unit.map_or_else(|lone| char::from_u32(0x10_0000 + u32::from(lone.unpaired_surrogate())), Some));
    characters.collect::<Option<String>>().map(Name::from)
}

fn has_punctuation(name: &str) -> bool {
    memchr::memchr3(b'.', b';', b'[', name.as_bytes()).is_some()
}

/// Whether `name` can be the name of a field (JVMS 4.2.2).
pub fn is_simple_name(name: &str) -> bool {
    !name.is_empty() && !has_punctuation(name) && memchr::memchr(b'/', name.as_bytes()).is_none()
}

pub fn is_method_name(name: &str) -> bool {
    (is_simple_name(name) && memchr::memchr2(b'<', b'>', name.as_bytes()).is_none())
        || matches!(name, "<init>" | "<clinit>")
}

/// Whether `name` is the internal name of a class that is not an array.
pub fn is_class_name(name: &str) -> bool {
    let has_empty_part = name.is_empty() || name.starts_with('/') || name.ends_with('/') || name.contains("//");
    !has_empty_part && !has_punctuation(name)
}

pub fn is_field_descriptor(text: &str) -> bool {
    let element = text.trim_start_matches('[');
    text.len() - element.len() <= 255
        && match element.as_bytes() {
            [primitive] => b"ZBCSIJFD".contains(primitive),
            [b'L', .., b';'] => is_class_name(&element[1..element.len() - 1]),
            _ => false,
        }
}

pub fn is_method_descriptor(text: &str) -> bool {
    let length: usize =
        crate::parameters(text).take_while(|parameter| is_field_descriptor(parameter)).map(str::len).sum();
    let result = text.strip_prefix('(').and_then(|rest| rest.get(length..)?.strip_prefix(')'));
    result.is_some_and(|result| result == "V" || is_field_descriptor(result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_nul_and_lone_surrogates() {
        assert_eq!(decode_text(b"a\xc0\x80\xed\xa0\x80"), Some(vec![0x61, 0, 0xd800]));
        assert_ne!(decode_name(b"\xed\xa0\x80"), decode_name(b"\xed\xa0\x81"));
        assert_eq!(decode_name(b"\xed\xa0\xbd\xed\xb8\x80").as_deref(), Some("\u{1f600}"));
        assert_eq!(decode_text(b"\xe2\x82"), None);
    }

    #[test]
    fn recognises_descriptors() {
        assert!(is_method_descriptor("(I[[La)b;J)[Z"));
        for bad in ["", "()", "(V)V", "(L;)V", "(La//b;)V", "(I", "()VV", "(é)V", "I)V"] {
            assert!(!is_method_descriptor(bad), "{bad}");
        }
    }
}
