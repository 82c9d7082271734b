//! The loops of `String`, `StringBuilder` and the basic charsets, on arrays of Latin-1 or UTF-16.

use vm::leaves;
use vm::native::Binding;

use super::arrays::mismatch;
use super::{Array, index_from};

/// Below this length, a plain loop is done before a vectorised one has started.
const SHORT_TEXT: usize = 16;
/// From this length on, a search repays the set-up of a vectorised searcher.
const LONG_TEXT: usize = 256;

pub static LEAVES: &[Binding] = leaves!(
    "java/lang/StringLatin1" {
        "equals([B[B)Z" => equals,
        "compareTo([B[B)I" => compare::<u8>,
        "indexOfChar([BIII)I" => index_of_byte,
        "indexOf([BI[BII)I" => index_of_bytes,
        "inflate([BI[CII)V" => inflate::<u16>,
        "inflate([BI[BII)V" => inflate::<u8>,
    }
    "java/lang/StringUTF16" {
        "compareTo([B[B)I" => compare::<u16>,
        "indexOfChar([BIII)I" => index_of_unit,
        "indexOfUnsafe([BI[BII)I" => index_of_units::<u16>,
        "indexOfLatin1Unsafe([BI[BII)I" => index_of_units::<u8>,
        "compress([CI[BII)I" => narrow::<u16, 0xff>,
        "compress([BI[BII)I" => narrow::<u8, 0xff>,
        "getChars([BII[CI)V" => get_chars,
    }
    "java/lang/StringCoding" {
        "countPositives([BII)I" => count_ascii,
        "implEncodeISOArray([BI[BII)I" => narrow::<u8, 0xff>,
        "implEncodeAsciiArray([CI[BII)I" => narrow::<u16, 0x7f>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray([CI[BII)I" => narrow::<u16, 0xff>,
    }
);

extern "C" fn equals(left: Array<u8>, right: Array<u8>) -> i32 {
    (left.all() == right.all()).into()
}

extern "C" fn compare<Unit: Copy + Into<i32>>(left: Array<u8>, right: Array<u8>) -> i32 {
    let index = mismatch(left.all(), right.all()).map_or(usize::MAX, |index| index / size_of::<Unit>());
    let left = left.view::<Unit>(0, i32::MAX);
    let right = right.view::<Unit>(0, i32::MAX);
    match left.get(index).zip(right.get(index)) {
        Some((&left, &right)) => left.into() - right.into(),
        None => left.len() as i32 - right.len() as i32,
    }
}

extern "C" fn index_of_byte(text: Array<u8>, wanted: i32, from: i32, end: i32) -> i32 {
    let text = text.part(from, end.saturating_sub(from));
    let wanted = wanted as u8;
    let is_short = text.len() < SHORT_TEXT;
    index_from(from, if is_short { text.iter().position(|&byte| byte == wanted) } else { memchr::memchr(wanted, text) })
}

extern "C" fn index_of_bytes(text: Array<u8>, end: i32, wanted: Array<u8>, length: i32, from: i32) -> i32 {
    let text = text.part(from, end.saturating_sub(from));
    let wanted = wanted.part(0, length);
    let is_at = |&at: &usize| text[at..].get(..wanted.len()).is_some_and(|here| here.iter().eq(wanted));
    let found = match (wanted, text.len()) {
        (&[first, ..], ..SHORT_TEXT) => (0..text.len()).filter(|&at| text[at] == first).find(is_at),
        (&[first, ..], ..LONG_TEXT) => memchr::memchr_iter(first, text).find(is_at),
        _ => memchr::memmem::find(text, wanted),
    };
    index_from(from, found)
}

/// How many values come before the first that `stops`. Whole rows are tested with vectors.
#[inline(always)]
fn count_until<U: Copy>(values: &[U], stops: impl Fn(U) -> bool) -> usize {
    let passes = |row: &&[U; 16]| !row.iter().fold(false, |found, &value| found | stops(value));
    let passed = 16 * values.as_chunks().0.iter().take_while(passes).count();
    passed + values[passed..].iter().take_while(|&&value| !stops(value)).count()
}

fn find_unit(text: &[u16], wanted: u16) -> Option<usize> {
    Some(count_until(text, |unit| unit == wanted)).filter(|&index| index < text.len())
}

extern "C" fn index_of_unit(text: Array<u8>, wanted: i32, from: i32, end: i32) -> i32 {
    let text = text.view(from, end.saturating_sub(from));
    index_from(from, u16::try_from(wanted).ok().and_then(|wanted| find_unit(text, wanted)))
}

extern "C" fn index_of_units<Unit: Copy + Into<u16>>(
    text: Array<u8>,
    end: i32,
    wanted: Array<u8>,
    length: i32,
    from: i32,
) -> i32 {
    let text = text.view::<u16>(from, end.saturating_sub(from));
    let wanted = wanted.view::<Unit>(0, length);
    let search = || {
        let (&first, rest) = wanted.split_first()?;
        let mut next = 0;
        let mut compared = 0;
        // On repetitive text this search takes quadratic time, and a leaf has no safepoint.
        while compared <= LONG_TEXT + 8 * next {
            next += find_unit(&text[next..], first.into())? + 1;
            let pairs = text[next..].get(..rest.len())?.iter().zip(rest);
            let matched = pairs.take_while(|&(&unit, &wanted)| unit == wanted.into()).count();
            if matched == rest.len() {
                return Some(next - 1);
            }
            compared += matched;
        }
        Some(next + find_in_linear_time(&text[next..], wanted)?)
    };
    index_from(from, search())
}

/// The search of Knuth, Morris and Pratt.
#[cold]
fn find_in_linear_time<Unit: Copy + Into<u16>>(text: &[u16], wanted: &[Unit]) -> Option<usize> {
    // For each prefix, the length of the longest shorter one that is also its suffix.
    let mut borders = vec![0; wanted.len()];
    let extend = |borders: &[usize], mut matched: usize, unit: u16| {
        while matched > 0 && wanted[matched].into() != unit {
            matched = borders[matched - 1];
        }
        matched + usize::from(wanted[matched].into() == unit)
    };
    for index in 1..wanted.len() {
        borders[index] = extend(&borders, borders[index - 1], wanted[index].into());
    }
    let mut matched = 0;
    let last = text.iter().position(|&unit| {
        matched = extend(&borders, matched, unit);
        matched == wanted.len()
    })?;
    Some(last + 1 - wanted.len())
}

extern "C" fn inflate<T>(source: Array<u8>, from: i32, mut target: Array<T>, to: i32, count: i32) {
    target.view_mut::<u16>(to, count).iter_mut().zip(source.part(from, count)).for_each(|(unit, &byte)| {
        *unit = byte.into();
    });
}

/// Copies units as bytes up to the first above `LIMIT`, and returns how many.
extern "C" fn narrow<T, const LIMIT: u16>(
    source: Array<T>,
    from: i32,
    mut target: Array<u8>,
    to: i32,
    count: i32,
) -> i32 {
    let source = source.view::<u16>(from, count);
    let count = count_until(source, |unit| unit & !LIMIT != 0) as i32;
    target.part_mut(to, count).iter_mut().zip(source).for_each(|(byte, &unit)| *byte = unit as u8);
    count
}

extern "C" fn get_chars(source: Array<u8>, from: i32, end: i32, mut target: Array<u16>, to: i32) {
    let source = source.view::<u16>(from, end.saturating_sub(from));
    let target = target.part_mut(to, source.len() as i32);
    target.copy_from_slice(&source[..target.len()]);
}

extern "C" fn count_ascii(bytes: Array<i8>, from: i32, count: i32) -> i32 {
    count_until(bytes.part(from, count), i8::is_negative) as i32
}
