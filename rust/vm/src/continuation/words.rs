//! A frozen continuation, as two arrays. `references` has each object that its frames refer to, and `words` all else:
//!
//! ```text
//! pending | reentries | n | n locks | a frame | a frame | ...
//!                                     ^ the innermost
//! a frame:   each reference | each number, and its register | method | pc and the two counts
//! ```
//!
//! A lock is an index into `references`, and a reference is that together with its register. Registers that are dead or
//! zero are left out. Frames are read from the end, the outermost first. The first of `references` is the object that
//! the thread awaits, and the mirrors among them keep the methods loaded.
//!
//! `words` never changes and holds no object. So threads that park at the same place, as most do, can share one.

use bytecode::{Pc, Reg};
use smallvec::SmallVec;

use crate::metadata::MethodRef;

pub const AWAITED: usize = 0;

const HEADER: usize = 3;

/// What is left to do of the operation at which the innermost frame was frozen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    Nothing,
    /// To lock the awaited object.
    Lock,
    /// The same, at the end of `Object.wait`.
    Wait,
}

#[derive(Default)]
pub struct Writer {
    words: SmallVec<[i64; 96]>,
    frame_start: usize,
}

impl Writer {
    /// `reentries` is for the awaited lock.
    pub fn begin(&mut self, pending: Pending, reentries: u32) {
        self.words.extend([pending as i64, reentries.into(), 0]);
        self.frame_start = HEADER;
    }

    /// `index` is `None` for null.
    #[inline]
    pub fn add_reference(&mut self, register: Reg, index: Option<usize>) {
        if let Some(index) = index {
            self.words.push((index as i64) << Reg::BITS | i64::from(register));
        }
    }

    /// Completes the frame whose references have been added.
    #[inline]
    pub fn end_frame(&mut self, method: MethodRef, pc: Pc, numbers: impl Iterator<Item = (Reg, u64)>) {
        let references = (self.words.len() - self.frame_start) as i64;
        let mut count = 0;
        for (register, bits) in numbers.filter(|&(_, bits)| bits != 0) {
            self.words.push(bits as i64);
            self.words.push(register.into());
            count += 1;
        }
        self.words.push(method.address() as i64);
        self.words.push((i64::from(pc) << Reg::BITS | references) << Reg::BITS | count);
        self.frame_start = self.words.len();
    }

    pub fn finish(&mut self, locks: &[i64]) -> &[i64] {
        if !locks.is_empty() {
            self.words[HEADER - 1] = locks.len() as i64;
            self.words.insert_from_slice(HEADER, locks);
        }
        &self.words
    }
}

#[derive(Clone, Copy)]
pub struct Words<'w>(pub &'w [i64]);

pub struct FrozenFrame<'w> {
    pub method: MethodRef,
    pub pc: Pc,
    references: &'w [i64],
    numbers: &'w [[i64; 2]],
}

impl<'w> Words<'w> {
    pub fn pending(self) -> Pending {
        [Pending::Nothing, Pending::Lock, Pending::Wait][self.0[0] as usize]
    }

    pub fn reentries(self) -> u32 {
        self.0[1] as u32
    }

    pub fn locks(self) -> &'w [i64] {
        &self.0[HEADER..][..self.0[HEADER - 1] as usize]
    }

    /// The outermost first.
    ///
    /// # Safety
    /// The words are those of a continuation that is alive.
    pub unsafe fn frames(self) -> impl Iterator<Item = FrozenFrame<'w>> {
        let mut left = &self.0[HEADER + self.locks().len()..];
        std::iter::from_fn(move || {
            let (rest, &[method, counts]) = left.split_last_chunk()?;
            let (rest, numbers) = rest.split_at(rest.len() - 2 * usize::from(counts as Reg));
            let (rest, references) = rest.split_at(rest.len() - usize::from((counts >> Reg::BITS) as Reg));
            left = rest;
            // SAFETY: passed on, and the continuation keeps the method's class loaded.
            let method = unsafe { MethodRef::from_address(method as usize) };
            Some(FrozenFrame {
                method,
                pc: (counts >> (2 * Reg::BITS)) as Pc,
                references,
                numbers: numbers.as_chunks().0,
            })
        })
    }
}

impl FrozenFrame<'_> {
    /// Each register, with its index in the continuation's references.
    pub fn references(&self) -> impl Iterator<Item = (Reg, usize)> {
        self.references.iter().map(|&word| (word as Reg, (word >> Reg::BITS) as usize))
    }

    pub fn numbers(&self) -> impl Iterator<Item = (Reg, u64)> {
        self.numbers.iter().map(|&[bits, register]| (register as Reg, bits as u64))
    }
}
