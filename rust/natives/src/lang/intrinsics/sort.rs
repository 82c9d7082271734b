//! Sorting of primitive arrays, where every correct algorithm gives the same result.
//!
//! The library's quicksort branches on each comparison, and Rust's partitions without branching.

use std::panic::{AssertUnwindSafe, catch_unwind};

use layout::Ref;
use vm::leaves;
use vm::native::Binding;

use super::Array;

pub static LEAVES: &[Binding] = leaves!("java/util/DualPivotQuicksort" {
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => sort_integers::<i32>,
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => sort_integers::<i64>,
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V" => sort_floats,
    "sort(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V" => sort_doubles,
});

/// The stable sort merges runs, as the library does where there are few.
fn sort<T: Ord>(values: &mut [T]) {
    const MOST_RUNS: usize = 8;
    let has_few_runs = values.len() > 256 && values.chunk_by(|a, b| a <= b).nth(MOST_RUNS).is_none();
    // A sort may panic if the order changes under it, which takes a data race in the program.
    let _ = catch_unwind(AssertUnwindSafe(|| if has_few_runs { values.sort() } else { values.sort_unstable() }));
}

extern "C" fn sort_integers<T: Ord>(_sorter: Ref, mut array: Array<T>, _depth: i32, from: i32, to: i32) {
    sort(array.part_mut(from, to - from));
}

/// Sorts floats as integers. Flipping a negative one's other bits gives the same order, and undoes itself.
fn sort_by_bits<T: Ord + Copy>(bits: &mut [T], flip: impl Fn(T) -> T) {
    bits.iter_mut().for_each(|value| *value = flip(*value));
    sort(bits);
    bits.iter_mut().for_each(|value| *value = flip(*value));
}

// The callers have set NaNs and negative zeros aside.
extern "C" fn sort_floats(_sorter: Ref, mut array: Array<i32>, _depth: i32, from: i32, to: i32) {
    sort_by_bits(array.part_mut(from, to - from), |bits| bits ^ (bits >> 31 & i32::MAX));
}

extern "C" fn sort_doubles(_sorter: Ref, mut array: Array<i64>, _depth: i32, from: i32, to: i32) {
    sort_by_bits(array.part_mut(from, to - from), |bits| bits ^ (bits >> 63 & i64::MAX));
}
