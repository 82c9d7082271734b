//! Sorting of primitive arrays, where every correct algorithm gives the same result.
//!
//! The library's quicksort branches on each comparison, and Rust's partitions without branching. A long range is
//! first partitioned into short ones here, with polls in between. At each poll the array has all its values.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use layout::Ref;
use layout::call::{LeafLimit, Work};
use vm::native::Binding;
use vm::{Element, JResult, Obj, Running, array, short_leaves};

use super::Array;

/// How many values are sorted, or looked at, between two polls.
const STRETCH: usize = 1 << 16;
/// Below this many values, setting up the counts costs more than comparing does.
const LEAST_FOR_RADIX: usize = 512;
const LIMIT: LeafLimit = LeafLimit { work: Work::Span { from: 3, to: 4 }, most: STRETCH as i64 };

pub static LEAVES: &[Binding] = short_leaves!("java/util/DualPivotQuicksort" {
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => (sort_short::<i32>, LIMIT, sort_long::<i32>),
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => (sort_short::<i64>, LIMIT, sort_long::<i64>),
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V" => (sort_short::<f32>, LIMIT, sort_long::<f32>),
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V" => (sort_short::<f64>, LIMIT, sort_long::<f64>),
});

/// An element that is sorted as an integer. The callers have set NaNs and negative zeros aside.
trait Sortable: Element {
    /// An integer of the same size and alignment.
    type Bits: Ord + Copy + Into<i64>;

    /// Turns bits into a key that has the values' order, and a key back into bits.
    fn flip(bits: Self::Bits) -> Self::Bits {
        bits
    }
}

impl Sortable for i32 {
    type Bits = i32;
}

impl Sortable for i64 {
    type Bits = i64;
}

impl Sortable for f32 {
    type Bits = i32;

    fn flip(bits: i32) -> i32 {
        bits ^ (bits >> 31 & i32::MAX)
    }
}

impl Sortable for f64 {
    type Bits = i64;

    fn flip(bits: i64) -> i64 {
        bits ^ (bits >> 63 & i64::MAX)
    }
}

/// The stable sort merges runs, as the library does where there are few.
fn sort<T: Sortable>(values: &mut [T::Bits]) {
    const MOST_RUNS: usize = 8;
    values.iter_mut().for_each(|value| *value = T::flip(*value));
    let has_few_runs = values.len() > 256 && values.chunk_by(|a, b| a <= b).nth(MOST_RUNS).is_none();
    // A sort may panic if the order changes under it, which takes a data race in the program.
    let _ = catch_unwind(AssertUnwindSafe(|| match values.len() {
        _ if has_few_runs => values.sort(),
        LEAST_FOR_RADIX.. if size_of::<T::Bits>() == size_of::<i32>() => radix_sort(values),
        _ => values.sort_unstable(),
    }));
    values.iter_mut().for_each(|value| *value = T::flip(*value));
}

/// Sorts 32-bit keys by one byte at a time, the lowest first. A byte that is the same in all of them takes no pass.
fn radix_sort<Key: Copy + Into<i64>>(values: &mut [Key]) {
    let mut counts = [[0_u32; 256]; 4];
    for &key in values.iter() {
        (0..).zip(&mut counts).for_each(|(place, counts)| counts[digit(key, place)] += 1);
    }
    let mut spare = values.to_vec();
    let mut source = &mut *values;
    let mut target = &mut spare[..];
    let mut is_in_spare = false;
    for (place, counts) in (0..).zip(&mut counts) {
        if !counts.contains(&(source.len() as u32)) {
            distribute(source, target, place, counts);
            std::mem::swap(&mut source, &mut target);
            is_in_spare = !is_in_spare;
        }
    }
    if is_in_spare {
        target.copy_from_slice(source);
    }
}

/// A byte of a key, with the sign flipped so that bytes have the keys' order.
fn digit(key: impl Into<i64>, place: u32) -> usize {
    usize::from(((key.into() as u32 ^ (1 << 31)) >> (8 * place)) as u8)
}

/// Copies the keys in the order of one digit, given how many have each value of it.
///
/// Inlined, it comes out at half the speed.
#[inline(never)]
fn distribute<Key: Copy + Into<i64>>(source: &[Key], target: &mut [Key], place: u32, counts: &mut [u32; 256]) {
    let mut start = 0;
    for count in counts.iter_mut() {
        let length = std::mem::replace(count, start);
        start += length;
    }
    for &key in source {
        let next = &mut counts[digit(key, place)];
        target[*next as usize] = key;
        *next += 1;
    }
}

extern "C" fn sort_short<T: Sortable>(_sorter: Ref, mut array: Array<T::Bits>, _depth: i32, from: i32, to: i32) {
    sort::<T>(array.part_mut(from, to - from));
}

fn sort_long<T: Sortable>(t: &Running, _sorter: (), array: Obj, _depth: i32, from: i32, to: i32) -> JResult<()> {
    let mut parts = vec![array::range(t, array, from, to - from)?];
    while let Some(part) = parts.pop() {
        if part.len() <= STRETCH {
            with_bits::<T, _>(array, |bits| sort::<T>(&mut bits[part]));
            t.poll()?;
        } else if !is_sorted::<T>(t, array, &part)? {
            let pivot = with_bits::<T, _>(array, |bits| median_of_sample::<T>(&bits[part.clone()]));
            let middle = partition::<T>(t, array, &part, |key| key < pivot)?;
            // If nothing is less than the pivot, the values that equal it are set aside, so the part always shrinks.
            let rest = if middle == part.start { partition::<T>(t, array, &part, |key| key <= pivot)? } else { middle };
            parts.extend([rest..part.end, part.start..middle]);
        }
    }
    Ok(())
}

/// Runs `work`, which reaches no safepoint, on the elements.
fn with_bits<T: Sortable, R>(array: Obj, work: impl FnOnce(&mut [T::Bits]) -> R) -> R {
    // SAFETY: the bits have the elements' layout, and the array stays put without a safepoint.
    work(unsafe { &mut *(array.elements::<T>() as *mut [T::Bits]) })
}

fn stretches(part: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    part.clone().step_by(STRETCH).map(|start| start..part.end.min(start + STRETCH))
}

fn is_sorted<T: Sortable>(t: &Running, array: Obj, part: &Range<usize>) -> JResult<bool> {
    for stretch in stretches(part) {
        let with_next = stretch.start..part.end.min(stretch.end + 1);
        if !with_bits::<T, _>(array, |bits| bits[with_next].is_sorted_by_key(|&bits| T::flip(bits))) {
            return Ok(false);
        }
        t.poll()?;
    }
    Ok(true)
}

/// The sample is scattered, so that no regular pattern of values misleads it.
fn median_of_sample<T: Sortable>(values: &[T::Bits]) -> T::Bits {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let at = |number: usize| ((number as f64 * GOLDEN_RATIO).fract() * values.len() as f64) as usize;
    let mut keys: [T::Bits; 63] = std::array::from_fn(|number| T::flip(values[at(number)]));
    let middle = keys.len() / 2;
    *keys.select_nth_unstable(middle).1
}

/// Moves the values whose keys pass `goes_first` to the front, and returns where they end.
fn partition<T: Sortable>(
    t: &Running,
    array: Obj,
    part: &Range<usize>,
    goes_first: impl Fn(T::Bits) -> bool,
) -> JResult<usize> {
    let mut end = part.start;
    for stretch in stretches(part) {
        with_bits::<T, _>(array, |bits| {
            for index in stretch {
                let passes = goes_first(T::flip(bits[index]));
                bits.swap(end, index);
                end += usize::from(passes);
            }
        });
        t.poll()?;
    }
    Ok(end)
}
