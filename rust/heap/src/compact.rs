//! The plan for the second half of a full collection, which slides every live movable object down into the old space.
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
use crate::memory::{CARD, prefetch};
use crate::object::{Slot, WORD};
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

    /// Starts to fetch what finding the object's new address takes. Returns false if it is known to stay.
    #[inline(always)]
    pub fn prepare_lookup(&self, object: Ref) -> bool {
        let may_move = object.0 >= self.settled;
        if may_move {
            self.spaces.marks.prefetch(object);
            prefetch(self.spaces.destinations.entry(object.0) as usize);
        }
        may_move
    }

    /// # Safety
    /// It is a slot of a live object, and has not been updated yet.
    #[inline(always)]
    pub unsafe fn update(&self, slot: Slot) {
        // SAFETY: by the caller's promise it holds null or an old address.
        unsafe {
            let target = self.new_address(*slot);
            // Not writing keeps pages shared with the parent of a fork.
            if target != *slot {
                *slot = target;
            }
        }
    }
}

impl Drop for Compactor<'_> {
    fn drop(&mut self) {
        self.spaces.destinations.reset();
    }
}
