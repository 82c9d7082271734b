//! A space whose objects never move: best fit, with coalescing.
//!
//! The books are kept outside the space, so free pages can go back to the system. Blocks and holes
//! tile `start..top`, no two holes touch, and no hole touches `top`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use layout::Ref;

use crate::memory::{Mapping, PAGE, fill};

pub struct Arena {
    range: Range<usize>,
    granule: usize,
    top: usize,
    /// Memory from here on is known to be zero.
    untouched: usize,
    used: usize,
    /// The size of each, by its start.
    blocks: BTreeMap<usize, usize>,
    holes: BTreeMap<usize, usize>,
    holes_by_size: BTreeSet<Hole>,
}

/// Ordered by size first, so that the best fit is the first that is large enough.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hole {
    size: usize,
    start: usize,
}

/// New memory, which its owner clears after it has let go of the heap's lock. The range is the part at its start that
/// may not be zero yet.
#[must_use]
pub struct Block(Range<usize>);

impl Block {
    pub fn zeroed(self) -> Ref {
        // SAFETY: the arena has just set this range aside, and gave it to no one else.
        unsafe { fill(self.0.clone(), 0) };
        Ref(self.0.start)
    }

    pub fn address(&self) -> Ref {
        Ref(self.0.start)
    }
}

impl Arena {
    /// Blocks are multiples of `granule` bytes.
    ///
    /// # Safety
    /// `range` is mapped, and is the arena's alone, for as long as it and its blocks are in use.
    pub unsafe fn new(range: Range<usize>, granule: usize) -> Arena {
        Arena {
            top: range.start,
            untouched: range.start,
            range,
            granule,
            used: 0,
            blocks: BTreeMap::new(),
            holes: BTreeMap::new(),
            holes_by_size: BTreeSet::new(),
        }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn extent(&self) -> Range<usize> {
        self.range.start..self.top
    }

    pub fn size_at(&self, object: Ref) -> Option<usize> {
        self.blocks.get(&object.0).copied()
    }

    pub fn objects(&self) -> impl Iterator<Item = Ref> {
        self.blocks.keys().map(|&start| Ref(start))
    }

    pub fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = Ref> {
        let before_end = self.blocks.range(..range.end).rev();
        before_end.take_while(move |(start, size)| *start + *size > range.start).map(|(&start, _)| Ref(start))
    }

    pub fn allocate(&mut self, size: usize) -> Option<Block> {
        let size = size.max(1).checked_next_multiple_of(self.granule)?;
        let start = if let Some(&hole) = self.holes_by_size.range(Hole { size, start: 0 }..).next() {
            self.remove_hole(hole.start);
            if hole.size > size {
                self.add_hole(hole.start + size, hole.size - size);
            }
            hole.start
        } else if size <= self.range.end - self.top {
            self.top += size;
            self.top - size
        } else {
            return None;
        };
        self.blocks.insert(start, size);
        self.used += size;
        let stale = start..self.untouched.min(start + size);
        self.untouched = self.untouched.max(self.top);
        Some(Block(stale))
    }

    pub fn free(&mut self, object: Ref, poison: Option<u8>) {
        let size = self.blocks.remove(&object.0).expect("only blocks are freed");
        let mut start = object.0;
        let mut end = object.0 + size;
        if let Some(poison) = poison {
            // SAFETY: the block is this arena's, and dead.
            unsafe { fill(start..end, poison) };
        }
        self.used -= size;
        if let Some((&before, size)) = self.holes.range(..start).next_back()
            && before + size == start
        {
            start -= self.remove_hole(before);
        }
        end += self.remove_hole(end);
        if end == self.top {
            self.top = start;
        } else {
            self.add_hole(start, end - start);
        }
    }

    pub fn sweep(&mut self, is_live: impl Fn(Ref) -> bool, poison: Option<u8>) {
        for dead in self.objects().filter(|&object| !is_live(object)).collect::<Vec<_>>() {
            self.free(dead, poison);
        }
    }

    /// Gives free pages back to the system, if more than `allowance` bytes have been touched.
    pub fn trim(&mut self, mapping: &Mapping, allowance: usize) {
        if self.untouched - self.range.start <= allowance {
            return;
        }
        for &Hole { size, start } in self.holes_by_size.range(Hole { size: 16 * PAGE, start: 0 }..) {
            mapping.release(start..start + size);
        }
        mapping.release(self.top..self.untouched.next_multiple_of(PAGE));
        self.untouched = self.untouched.min(self.top.next_multiple_of(PAGE));
    }

    fn add_hole(&mut self, start: usize, size: usize) {
        self.holes.insert(start, size);
        self.holes_by_size.insert(Hole { size, start });
    }

    /// Returns the size of the hole, or 0 if none starts there.
    fn remove_hole(&mut self, start: usize) -> usize {
        let size = self.holes.remove(&start).unwrap_or(0);
        self.holes_by_size.remove(&Hole { size, start });
        size
    }
}
