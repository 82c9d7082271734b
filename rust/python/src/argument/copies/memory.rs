//! Finds which elements of a primitive array Java has changed.
//!
//! A second copy of a large buffer would cost more than the first, so only a digest of each block is kept.
//! The Python buffer still has the block's old elements, should Java turn out to have changed it.

use std::hash::BuildHasher;

use layout::object::ELEMENTS_OFFSET;
use rustc_hash::FxBuildHasher;
use vm::Obj;

use crate::argument::numbers::Numbers;

const LARGEST_SECOND_COPY: usize = 256 << 10;
const BLOCK: usize = 1024;

/// How a primitive array began.
pub enum Memory {
    Bytes(Vec<u8>),
    /// Only for the copy of a contiguous buffer of the array's own layout.
    Digests(Vec<u64>),
}

fn element_size(array: Obj) -> usize {
    array.class().element_type().expect("an array").size()
}

/// # Safety
/// There is no safepoint while the result is in use.
unsafe fn bytes(array: Obj<'_>) -> &[u8] {
    // SAFETY: these are the array's elements.
    unsafe { std::slice::from_raw_parts(array.raw().at(ELEMENTS_OFFSET), array.length() * element_size(array)) }
}

fn digest(block: &[u8]) -> u64 {
    FxBuildHasher.hash_one(block)
}

impl Memory {
    /// `buffer` is what the array was copied from, if that has the array's layout.
    pub fn new(array: Obj, buffer: Option<&Numbers>) -> Memory {
        // SAFETY: nothing here is a safepoint.
        let bytes = unsafe { bytes(array) };
        if bytes.len() > LARGEST_SECOND_COPY && buffer.is_some_and(|buffer| !buffer.is_strided()) {
            Memory::Digests(bytes.chunks(BLOCK).map(digest).collect())
        } else {
            Memory::Bytes(bytes.to_vec())
        }
    }

    /// Whether each element has changed, if any has. For an array that came from no buffer of its layout.
    pub fn changes(&self, array: Obj) -> Option<std::vec::IntoIter<bool>> {
        let Memory::Bytes(before) = self else { unreachable!("only a buffer has digests") };
        // SAFETY: nothing here is a safepoint.
        let now = unsafe { bytes(array) };
        let size = element_size(array);
        let pairs = now.chunks(size).zip(before.chunks(size));
        (now != before).then(|| Vec::from_iter(pairs.map(|(now, before)| now != before)).into_iter())
    }

    /// Stores the changed elements in the buffer that was given to [`Memory::new`].
    pub fn write_changes(&self, array: Obj, buffer: &Numbers) {
        // SAFETY: nothing here is a safepoint.
        let now = unsafe { bytes(array) };
        let digests = match self {
            Memory::Bytes(before) if now == before => return,
            Memory::Bytes(before) => return store_differences(buffer, 0, now, before),
            Memory::Digests(digests) => digests,
        };
        assert!(now.len() == buffer.buffer.len_bytes(), "the copy of another buffer");
        for ((now, &first_digest), start) in now.chunks(BLOCK).zip(digests).zip((0..).step_by(BLOCK)) {
            if digest(now) == first_digest {
                continue;
            }
            let before = &mut [0; BLOCK][..now.len()];
            // SAFETY: the buffer is exported, contiguous, and as long as the array.
            unsafe { before.as_mut_ptr().copy_from(buffer.buffer.buf_ptr().cast::<u8>().add(start), now.len()) };
            if digest(before) != first_digest {
                recover(before, now, buffer.ty.size(), first_digest);
            }
            store_differences(buffer, start, now, before);
        }
    }
}

/// Turns a block that Python has changed too back into how it began, if each side kept to one end of it.
///
/// That is how two threads meet that fill a part of one buffer each. Otherwise Java's block prevails.
fn recover(python: &mut [u8], java: &[u8], element_size: usize, first_digest: u64) {
    let present = python.to_vec();
    for (head, tail) in [(&*present, java), (java, &*present)] {
        let mut guess = tail.to_vec();
        for start in (0..java.len()).step_by(element_size) {
            let element = start..start + element_size;
            if guess[element.clone()] != head[element.clone()] {
                guess[element.clone()].copy_from_slice(&head[element]);
                if digest(&guess) == first_digest {
                    return python.copy_from_slice(&guess);
                }
            }
        }
    }
}

/// `now` and `before` are a run of elements that is `start` bytes into the array.
fn store_differences(buffer: &Numbers, start: usize, now: &[u8], before: &[u8]) {
    fn sized<const SIZE: usize>(buffer: &Numbers, start: usize, now: &[u8], before: &[u8]) {
        let pairs = now.as_chunks::<SIZE>().0.iter().zip(before.as_chunks::<SIZE>().0);
        for (index, (&now, _)) in pairs.enumerate().filter(|(_, (now, before))| now != before) {
            buffer.store(start / SIZE + index, now);
        }
    }

    match buffer.ty.size() {
        1 => sized::<1>(buffer, start, now, before),
        2 => sized::<2>(buffer, start, now, before),
        4 => sized::<4>(buffer, start, now, before),
        _ => sized::<8>(buffer, start, now, before),
    }
}
