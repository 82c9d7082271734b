//! Copying references so that no other thread can see half of one.
//!
//! `memmove` promises nothing of the kind: it may copy by bytes. Here every access is volatile, so it stays the one
//! instruction that it is written as, and covers whole aligned words, which the processor never splits.

use std::arch::x86_64::{__m128i, __m256i};

use layout::Ref;
use layout::thread::ZEROING_SLACK;

/// A vector at any word's address.
#[derive(Clone, Copy)]
#[repr(C, packed(8))]
struct Words<V>(V);

/// Zeroes in whole vectors, and so a little past the end.
///
/// # Safety
/// The object has just been taken from eden, so [`ZEROING_SLACK`] free bytes follow it.
#[inline(always)]
pub unsafe fn zero_new_object(object: Ref, size: usize) {
    const HALF: usize = ZEROING_SLACK / 2;
    let mut offset = 0;
    while offset < size {
        // SAFETY: passed on. It is volatile so that the loop does not become a call.
        unsafe { object.at::<Words<[__m128i; HALF / 16]>>(offset).write_volatile(std::mem::zeroed()) };
        offset += HALF;
    }
}

/// Like `memmove`, for whole words.
///
/// # Safety
/// Both pointers are aligned to words and valid for `bytes`, which is a number of words.
pub unsafe extern "C" fn copy_references(target: *mut u8, source: *const u8, bytes: usize) {
    // SAFETY: passed on, and each choice has at least one of its units to copy.
    unsafe {
        match bytes {
            0 => {}
            1..16 => target.cast::<u64>().write_volatile(source.cast::<u64>().read_volatile()),
            65.. if is_x86_feature_detected!("avx") => copy_wide(target, source, bytes),
            _ => copy::<__m128i>(target, source, bytes),
        }
    }
}

/// # Safety
/// As for [`copy`].
#[target_feature(enable = "avx")]
unsafe extern "C" fn copy_wide(target: *mut u8, source: *const u8, bytes: usize) {
    // SAFETY: passed on.
    unsafe { copy::<__m256i>(target, source, bytes) }
}

/// The first and the last vector are read first and written last. They may overlap those in between, so that the loop
/// needs no remainder and can keep its stores aligned.
///
/// # Safety
/// As for [`copy_references`], and `bytes` is at least the size of a `V`.
#[inline(always)]
unsafe fn copy<V: Copy>(target: *mut u8, source: *const u8, bytes: usize) {
    let size = size_of::<V>();
    let last = bytes - size;
    // SAFETY: every offset below is a number of words, and at most `last`.
    unsafe {
        let read = |offset: usize| source.add(offset).cast::<Words<V>>().read_volatile();
        let write = |offset: usize, vector| target.add(offset).cast::<Words<V>>().write_volatile(vector);
        let head = read(0);
        let tail = read(last);
        let overwrites_source = target.addr().wrapping_sub(source.addr()) < bytes;
        if overwrites_source {
            let mut end = bytes - (target.addr() + bytes) % size;
            while end > size {
                end -= size;
                write(end, read(end));
            }
        } else {
            let mut offset = size - target.addr() % size;
            while offset < last {
                write(offset, read(offset));
                offset += size;
            }
        }
        write(0, head);
        write(last, tail);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_copies_as_memmove_does_at_every_length_and_overlap() {
        let original = Vec::from_iter(0..96_u64);
        for count in 0..48 {
            for (from, to) in (0..48).flat_map(|from| (0..48).map(move |to| (from, to))) {
                let mut expected = original.clone();
                expected.copy_within(from..from + count, to);
                let mut words = original.clone();
                let start = words.as_mut_ptr();
                // SAFETY: both ranges are in the vector.
                unsafe { copy_references(start.add(to).cast(), start.add(from).cast(), 8 * count) };
                assert_eq!(words, expected, "{count} from {from} to {to}");
            }
        }
    }
}
