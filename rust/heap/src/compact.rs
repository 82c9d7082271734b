//! The second half of a full collection: sliding every live movable object down into the old space.
//!
//! An object's new address is its card's destination plus the marked words before it in that card.
//! Nothing is kept in headers, so one pass both moves objects and updates their slots (Kermany and
//! Petrank, "The Compressor", 2006).

use std::ops::Range;

use layout::Ref;

use crate::bitmap::bit_index;
use crate::memory::CARD;
use crate::object::{Object, Slot, WORD};
use crate::roots::Roots;
use crate::spaces::Spaces;

/// Set in a root between its update and the end of the pass, since a root may be presented twice.
const UPDATED: usize = 1;

pub struct Compactor<'a> {
    spaces: &'a Spaces,
    /// The used parts of the movable spaces, ascending, no two in one card.
    sources: [Range<usize>; 3],
    /// Nothing below this address moves.
    settled: usize,
    /// Live arrays that were unmarked, to lodge or be copied to the pinned space, sorted by their old address.
    pinned: Vec<(Ref, Ref)>,
    /// The top of the old space afterwards.
    pub top: usize,
}

impl<'a> Compactor<'a> {
    /// # Safety
    /// Marking has ended, and `sources` hold all marked movable objects, the old space first.
    pub unsafe fn plan(spaces: &'a Spaces, mut sources: [Range<usize>; 3], pinned: Vec<(Ref, Ref)>) -> Self {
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
        self.pinned.binary_search_by_key(&object, |pair| pair.0).ok().map(|index| self.pinned[index].1)
    }

    /// # Safety
    /// `object` is null or the old address of a live object.
    #[inline(always)]
    pub unsafe fn new_address(&self, object: Ref) -> Ref {
        if object.0 < self.settled || self.spaces.large.contains(&object.0) {
            return object;
        }
        // SAFETY: the tables cover the object.
        let (live, first) = unsafe { (self.spaces.marks.card(object.0), *self.spaces.destinations.entry(object.0)) };
        let bit = 1 << bit_index(object.0);
        if live & bit == 0 {
            return self.pinned_copy(object).unwrap_or(object);
        }
        Ref(first + (live & (bit - 1)).count_ones() as usize * WORD)
    }

    /// # Safety
    /// `fixed` are the live objects that do not move, and the roots are those that were marked.
    pub unsafe fn run(&self, roots: &mut dyn Roots, fixed: impl Iterator<Item = Ref>) {
        // SAFETY: strong roots and the slots of live objects hold the old addresses of live objects.
        unsafe {
            let mut any_updated = false;
            roots.strong(true, &mut |root| {
                if root.0 & UPDATED == 0 && self.spaces.all().contains(&root.0) && self.new_address(*root) != *root {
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
            for object in fixed {
                self.update(self.spaces.classes.view(object));
            }
            self.slide();
        }
    }

    #[inline(always)]
    unsafe fn update(&self, object: Object) {
        // SAFETY: the caller passes each live object once.
        let update = |slot: Slot| unsafe {
            let target = self.new_address(*slot);
            // Not writing keeps pages shared with the parent of a fork.
            if target != *slot {
                *slot = target;
            }
        };
        object.for_each_slot(update);
        if let Some(slot) = object.referent() {
            update(slot);
        }
    }

    /// Moves each run of adjacent live objects with one copy.
    unsafe fn slide(&self) {
        const LONGEST_RUN: usize = 16 << 10;
        let Spaces { marks, classes, starts, .. } = self.spaces;
        let mut top = self.spaces.old.start;
        for source in &self.sources {
            let mut next = source.start;
            // SAFETY: a marked word after a gap or after an object starts an object. Objects only
            // move down and in order, so none is overwritten before it has moved.
            unsafe {
                while next < source.end {
                    let start = marks.find(next..source.end, true);
                    let end = marks.find(start..source.end.min(start + LONGEST_RUN), false);
                    next = start;
                    while next < end {
                        let object = classes.view(Ref(next));
                        self.update(object);
                        starts.record(Ref(top + (next - start)), object.size());
                        next += object.size();
                    }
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
