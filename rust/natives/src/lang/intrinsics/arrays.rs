//! Hash codes and comparison of arrays, which strings and buffers use too, and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use layout::Ref;
use vm::leaves;
use vm::native::Binding;

use super::{Array, index_from};

/// How many elements a long array's hash takes in at once.
const LANES: usize = 32;

pub static LEAVES: &[Binding] = leaves!(
    "jdk/internal/util/ArraysSupport" {
        "hashCode([BIII)I" => hash_code::<i8, i8>,
        "hashCode([CIII)I" => hash_code::<u16, u16>,
        "hashCode([SIII)I" => hash_code::<i16, i16>,
        "hashCode([IIII)I" => hash_code::<i32, i32>,
        "hashCodeOfUnsigned([BIII)I" => hash_code::<u8, u8>,
        "hashCodeOfUTF16([BIII)I" => hash_code::<u8, u16>,
        "mismatch([B[BI)I" => mismatch_from_start,
        "mismatch([BI[BII)I" => mismatch_of_bytes,
        "vectorizedMismatch(Ljava/lang/Object;JLjava/lang/Object;JII)I" => mismatch_of_memory,
    }
    "java/util/Base64$Encoder" {
        "encodeBlock([BII[BIZ)V" => encode_base64,
    }
);

extern "C" fn hash_code<T, U: Copy + Into<i32>>(array: Array<T>, start: i32, count: i32, initial: i32) -> i32 {
    let values = array.view::<U>(start, count);
    if values.len() < LANES { hash_short(values, initial) } else { hash_long(values, initial) }
}

/// Takes values in fours, which shortens the chain of multiplications.
#[inline(always)]
fn hash_short<U: Copy + Into<i32>>(values: &[U], initial: i32) -> i32 {
    let step = |hash: i32, value: &U| hash.wrapping_mul(31).wrapping_add((*value).into());
    let (fours, rest) = values.as_chunks::<4>();
    let add = |hash: i32, four: &[U; 4]| hash.wrapping_mul(31 * 31 * 31 * 31).wrapping_add(four.iter().fold(0, step));
    rest.iter().fold(fours.iter().fold(initial, add), step)
}

#[inline(never)]
fn hash_long<U: Copy + Into<i32>>(values: &[U], initial: i32) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<U: Copy + Into<i32>>(values: &[U], initial: i32) -> i32 {
            hash_in_lanes(values, initial)
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(values, initial) };
    }
    hash_in_lanes(values, initial)
}

/// Each lane hashes every `LANES`th value, and the lanes are then hashed as values themselves.
#[inline(always)]
fn hash_in_lanes<U: Copy + Into<i32>>(values: &[U], initial: i32) -> i32 {
    const STRIDE: i32 = 31_i32.wrapping_pow(LANES as u32);
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0; LANES];
    lanes[LANES - 1] = initial;
    for row in rows {
        lanes = std::array::from_fn(|lane| lanes[lane].wrapping_mul(STRIDE).wrapping_add(row[lane].into()));
    }
    hash_short(rest, hash_short::<i32>(&lanes, 0))
}

/// The first index at which both have a byte, and different ones.
#[inline]
pub fn mismatch(left: &[u8], right: &[u8]) -> Option<usize> {
    let length = left.len().min(right.len());
    let left = &left[..length];
    let right = &right[..length];
    let word = |bytes: &[u8], at: usize| bytes[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
    let compare_word = |at: usize| match word(left, at) ^ word(right, at) {
        0 => None,
        difference => Some(at + difference.trailing_zeros() as usize / 8),
    };
    if length < 8 {
        return left.iter().zip(right).position(|(left, right)| left != right);
    }
    let rows = left.as_chunks::<32>().0.iter().zip(right.as_chunks::<32>().0);
    let mut at = 32 * rows.take_while(|(left, right)| left == right).count();
    while at + 8 < length {
        if let Some(index) = compare_word(at) {
            return Some(index);
        }
        at += 8;
    }
    compare_word(length - 8)
}

extern "C" fn mismatch_from_start(left: Array<u8>, right: Array<u8>, count: i32) -> i32 {
    mismatch_of_bytes(left, 0, right, 0, count)
}

extern "C" fn mismatch_of_bytes(left: Array<u8>, from: i32, right: Array<u8>, right_from: i32, count: i32) -> i32 {
    index_from(0, mismatch(left.part(from, count), right.part(right_from, count)))
}

/// Without a mismatch, Java expects the complement of the number of elements left unchecked: -1.
extern "C" fn mismatch_of_memory(left: Ref, from: usize, right: Ref, right_from: usize, count: i32, shift: i32) -> i32 {
    if count <= 0 {
        return -1;
    }
    // SAFETY: the Java body reads these ranges through `Unsafe`, so its callers answer for them.
    let bytes = |base: Ref, offset| unsafe { std::slice::from_raw_parts(base.at(offset), (count as usize) << shift) };
    index_from(0, mismatch(bytes(left, from), bytes(right, right_from)).map(|index| index >> shift))
}

/// Encodes whole groups of three bytes.
extern "C" fn encode_base64(_: Ref, source: Array<u8>, from: i32, end: i32, mut target: Array<u8>, to: i32, url: i32) {
    let source = source.part(from, end - from);
    let target = target.part_mut(to, i32::MAX);
    // It fails only for lack of room, which the caller has checked.
    let _ = if url != 0 { &URL_SAFE_NO_PAD } else { &STANDARD_NO_PAD }.encode_slice(source, target);
}
