//! How the cost of a commit and of a lookup grows with the number of methods in the cache.
//!
//! Logarithmic growth from 3,000 to 30,000 methods would be a ratio of 1.29, and linear growth 10.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use tierup_code_cache::CodeCache;

/// Nanoseconds for each commit and for each lookup.
fn measure(methods: usize) -> [f64; 2] {
    const LOOKUPS: usize = 1_000_000;
    let cache = CodeCache::new(64 << 20, 64 << 20).unwrap();
    let commit = |index: usize| {
        let mut reservation = cache.reserve(64 + index * 37 % 400, 64).unwrap();
        let address = reservation.address();
        reservation.code().fill(0x90);
        reservation.commit(0, Arc::new(index));
        address + 32
    };
    let started = Instant::now();
    let addresses: Vec<usize> = (0..methods).map(commit).collect();
    let committed = Instant::now();
    for step in 0..LOOKUPS {
        // SAFETY: nothing is freed.
        black_box(unsafe { cache.running(addresses[step * 7919 % methods]) }.unwrap());
    }
    let nanoseconds = |time: std::time::Duration, count: usize| time.as_secs_f64() * 1e9 / count as f64;
    [nanoseconds(committed - started, methods), nanoseconds(committed.elapsed(), LOOKUPS)]
}

fn main() {
    let best = |methods| (0..9).map(|_| measure(methods)).fold([f64::MAX; 2], |a, b| [a[0].min(b[0]), a[1].min(b[1])]);
    let few = best(3_000);
    let many = best(30_000);
    for (index, name) in ["commit", "lookup"].into_iter().enumerate() {
        let few = few[index];
        let many = many[index];
        println!("{name}: {few:.1} ns with 3,000 methods, {many:.1} ns with 30,000, ratio {:.2}", many / few);
    }
}
