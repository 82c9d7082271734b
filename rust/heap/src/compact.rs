//! The second half of a full collection: sliding every live movable object down into the old space.
//!
//! Objects keep their order, so each one moves to just after all the live words before it. The bitmap has a bit for
//! each of those words. Planning adds them up card by card, and the rest of an address comes from counting within one
//! card:
//!
//! ```text
//! card                 0            1            2              (with 8 words to a card)
//! marks                11100000     00011011     11000000
//! destination          0            3            7
//!                                         ^ the object here goes to word 3 + 2
//! ```
//!
//! So a new address can be worked out at any time, whether or not the object has moved yet. Nothing is kept in headers,
//! and one pass both moves objects and updates their slots (Kermany and Petrank, "The Compressor", 2006).

use std::ops::Range;

use layout::Ref;

use crate::bitmap::bit_index;
use crate::memory::CARD;
use crate::object::{Object, Slot, WORD};
use crate::roots::Roots;
use crate::spaces::Spaces;

/// Set in a root between its update and the end of the pass. A root may be presented twice, and its new address must
/// not then be taken for an old one.
const UPDATED: usize = 1;

/// A live array that takes no part in the sliding, and has been unmarked for that reason.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pinned {
    pub from: Ref,
    /// Its copy in the pinned space, or the same address if it lodges in eden.
    pub to: Ref,
}

pub struct Compactor<'a> {
    spaces: &'a Spaces,
    /// The used parts of the movable spaces, ascending, no two in one card.
    sources: [Range<usize>; 3],
    /// Nothing below this address moves.
    settled: usize,
    /// Sorted by their old address.
    pinned: Vec<Pinned>,
    /// The top of the old space afterwards.
    pub top: usize,
}

impl<'a> Compactor<'a> {
    /// # Safety
    /// Marking has ended, and `sources` hold all marked movable objects: the used parts of the old space, of
    /// a survivor space and of eden.
    pub unsafe fn plan(spaces: &'a Spaces, mut sources: [Range<usize>; 3], pinned: Vec<Pinned>) -> Self {
        sources.sort_by_key(|source| source.start);
        // SAFETY: the sources are in the heap, which the tables cover.
        unsafe {
            let settled = spaces.marks.find(sources[0].clone(), false);
            let mut top = settled / CARD * CARD;
            for source in [top..sources[0].end, sources[1].clone(), sources[2].clone()] {
                for card in (source.start / CARD * CARD..source.end).step_by(CARD) {
                    let live = spaces.marks.card(card);
                    if live != 0 {
                        *spaces.destinations.entry(card) = top;
                        top += live.count_ones() as usize * WORD;
                    }
                }
            }
            Compactor { spaces, sources, settled, pinned, top }
        }
    }

    /// # Safety
    /// `object` is null or in the heap.
    unsafe fn is_live(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        object.is_null() || unsafe { self.spaces.marks.is_marked(object) } || self.pinned_copy(object).is_some()
    }

    #[cold]
    fn pinned_copy(&self, object: Ref) -> Option<Ref> {
        self.pinned.binary_search_by_key(&object, |array| array.from).ok().map(|index| self.pinned[index].to)
    }

    /// # Safety
    /// `object` is null or the old address of a live object.
    #[inline(always)]
    pub unsafe fn new_address(&self, object: Ref) -> Ref {
        if object.0 < self.settled || self.spaces.large.contains(&object.0) {
            return object;
        }
        // SAFETY: the tables cover the object.
        let live = unsafe { self.spaces.marks.card(object.0) };
        // SAFETY: likewise.
        let first = unsafe { *self.spaces.destinations.entry(object.0) };
        let bit = 1 << bit_index(object.0);
        // Only arrays that stay out of the sliding are live without a mark.
        if live & bit == 0 {
            return self.pinned_copy(object).unwrap_or(object);
        }
        Ref(first + (live & (bit - 1)).count_ones() as usize * WORD)
    }

    pub fn sources(&self) -> &[Range<usize>] {
        &self.sources
    }

    /// # Safety
    /// It runs once, and the roots are those that were marked.
    pub unsafe fn update_roots(&self, roots: &mut dyn Roots) {
        // SAFETY: strong roots hold the old addresses of live objects.
        unsafe {
            let mut any_updated = false;
            roots.strong(true, &mut |root| {
                let is_pending = root.0 & UPDATED == 0 && self.spaces.all().contains(&root.0);
                if is_pending && self.new_address(*root) != *root {
                    root.0 = self.new_address(*root).0 | UPDATED;
                    any_updated = true;
                }
            });
            roots.weak(true, &mut |root| {
                if root.0 & UPDATED != 0 {
                    return true;
                }
                let is_live = self.is_live(*root);
                if is_live {
                    *root = self.new_address(*root);
                }
                is_live
            });
            if any_updated {
                roots.strong(true, &mut |root| root.0 &= !UPDATED);
            }
        }
    }

    /// Updates every live object, and moves those that can move.
    ///
    /// # Safety
    /// `fixed` are the live objects that do not move. The objects are as they were when the plan was made.
    pub unsafe fn finish(&self, fixed: impl Iterator<Item = Ref>) {
        // SAFETY: the caller's promise.
        unsafe {
            for object in fixed {
                self.update(self.spaces.classes.view(object), 0..usize::MAX);
            }
            self.slide();
        }
    }

    /// Updates the slots of an object. Of an array or of statics, only those in `window`.
    ///
    /// # Safety
    /// The object is live, and those slots have not been updated yet.
    #[inline(always)]
    pub unsafe fn update(&self, object: Object, window: Range<usize>) {
        // SAFETY: it is a slot of the object, and holds null or an old address by the caller's promise.
        let update = |slot: Slot| unsafe {
            let target = self.new_address(*slot);
            // Not writing keeps pages shared with the parent of a fork.
            if target != *slot {
                *slot = target;
            }
        };
        object.for_each_slot_near(window, update);
        if let Some(slot) = object.referent() {
            update(slot);
        }
    }

    /// Readies the objects that start in `run` for a move to `to`, and returns their size in all.
    ///
    /// # Safety
    /// `run` begins with an object, all its words are marked, and it has not been updated yet.
    #[inline(always)]
    pub unsafe fn update_run(&self, run: Range<usize>, to: usize) -> usize {
        let mut next = run.start;
        while next < run.end {
            // SAFETY: a marked word after an object starts an object.
            unsafe {
                let object = self.spaces.classes.view(Ref(next));
                self.update(object, 0..usize::MAX);
                self.spaces.starts.record(Ref(to + (next - run.start)), object.size());
                next += object.size();
            }
        }
        next - run.start
    }

    /// Moves each run of adjacent live objects with one copy.
    ///
    /// # Safety
    /// It runs once, while the objects are as they were when the plan was made.
    unsafe fn slide(&self) {
        const LONGEST_RUN: usize = 16 << 10;
        let marks = &self.spaces.marks;
        let mut top = self.spaces.old.start;
        for source in &self.sources {
            let mut next = source.start;
            // SAFETY: a marked word after a gap or after an object starts an object. Objects only
            // move down and in order, so none is overwritten before it has moved.
            unsafe {
                while next < source.end {
                    let start = marks.find(next..source.end, true);
                    let end = marks.find(start..source.end.min(start + LONGEST_RUN), false);
                    next = start + self.update_run(start..end, top);
                    if top != start {
                        std::ptr::copy(start as *const u8, top as *mut u8, next - start);
                    }
                    top += next - start;
                }
            }
        }
    }
}

impl Drop for Compactor<'_> {
    fn drop(&mut self) {
        self.spaces.destinations.reset();
    }
}
