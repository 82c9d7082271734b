//! Finds which elements of a primitive array, or of the rows of a matrix, Java has changed.
//!
//! A second copy of a large buffer would cost more than the first, so only a digest of each block is kept.
//! The Python buffer still has the block's old elements, should Java turn out to have changed it.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use vm::{Obj, Running};

use crate::argument::numbers::Numbers;
use crate::rows;

const LARGEST_SECOND_COPY: usize = 256 << 10;
const BLOCK: usize = 1024;

/// How a primitive array began.
pub enum Memory {
    Bytes(Vec<u8>),
    /// Only for the copy of a contiguous buffer of the array's own layout. No block spans two rows.
    Digests(Vec<u64>),
}

/// Java has given a matrix a row of another length, or none.
pub struct Reshaped;

fn element_size(array: Obj) -> usize {
    array.class().element_type().expect("an array").size()
}

/// The array's rows, unless it has lost the shape of the buffer that it was copied from.
///
/// # Safety
/// There is no safepoint while the result is in use.
unsafe fn rows<'t>(t: &Running, array: Obj<'t>, buffer: Option<&Numbers>) -> Option<Vec<&'t [u8]>> {
    let rows = rows::of(t, array, buffer.map_or(&[array.length()][..], Numbers::shape))?;
    // SAFETY: passed on.
    Some(rows.into_iter().map(|row| unsafe { &*row }).collect())
}

/// The blocks of all rows, each with the number of bytes before it.
fn blocks<'a>(rows: &[&'a [u8]]) -> impl Iterator<Item = (usize, &'a [u8])> {
    let all = rows.iter().flat_map(|row| row.chunks(BLOCK));
    all.scan(0, |start, block| Some((std::mem::replace(start, *start + block.len()), block)))
}

fn digest(block: &[u8]) -> u64 {
    FxBuildHasher.hash_one(block)
}

impl Memory {
    /// `buffer` is what the array was copied from, if that has the array's layout.
    pub fn new(t: &Running, array: Obj, buffer: Option<&Numbers>) -> Memory {
        // SAFETY: nothing here is a safepoint.
        let rows = unsafe { rows(t, array, buffer) }.expect("Java has not seen the array yet");
        if buffer.is_some_and(|buffer| !buffer.is_strided() && buffer.buffer.len_bytes() > LARGEST_SECOND_COPY) {
            Memory::Digests(blocks(&rows).map(|(_, block)| digest(block)).collect())
        } else {
            Memory::Bytes(rows.concat())
        }
    }

    /// Whether each element has changed, if any has. For an array that came from no buffer of its layout.
    pub fn changes(&self, t: &Running, array: Obj) -> Option<std::vec::IntoIter<bool>> {
        let Memory::Bytes(before) = self else { unreachable!("only a buffer has digests") };
        // SAFETY: nothing here is a safepoint.
        let now = unsafe { rows(t, array, None) }?[0];
        let size = element_size(array);
        let pairs = now.chunks(size).zip(before.chunks(size));
        (now != before).then(|| Vec::from_iter(pairs.map(|(now, before)| now != before)).into_iter())
    }

    /// Stores the changed elements in the buffer that was given to [`Memory::new`], if the array still has its shape.
    pub fn write_changes(&self, t: &Running, array: Obj, buffer: &Numbers) -> Result<(), Reshaped> {
        // SAFETY: nothing here is a safepoint.
        let rows = unsafe { rows(t, array, Some(buffer)) }.ok_or(Reshaped)?;
        let digests = match self {
            Memory::Digests(digests) => digests,
            Memory::Bytes(all) => {
                let pairs = blocks(&rows).map(|(start, now)| (start, now, &all[start..start + now.len()]));
                let changed = pairs.filter(|(_, now, before)| now != before);
                changed.for_each(|(start, now, before)| store_differences(buffer, start, now, before));
                return Ok(());
            }
        };
        assert!(array.class().innermost().ty() == Some(buffer.ty), "the copy of another buffer");
        for ((start, now), &first_digest) in blocks(&rows).zip(digests) {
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
        Ok(())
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
