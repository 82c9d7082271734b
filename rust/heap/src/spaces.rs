//! Where the spaces lie in the heap's one reservation, and the tables that cover it.
//!
//! ```text
//! | pinned | old | large | survivor 0 | eden and its reserve | survivor 1 |
//! ```
//!
//! The order makes the common questions single comparisons: all that can be young lies above the
//! old space, eden adjoins either survivor space, and sliding downwards empties the young spaces
//! into the old one.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use layout::Ref;

use crate::bitmap::Bitmap;
use crate::cards::{Cards, Starts};
use crate::memory::{HUGE_PAGE, Mapping, Table};
use crate::object::{Classes, Object, WORD};
use crate::sizing;

/// How far threads can allocate past the end of eden while they head for a safepoint.
pub const RESERVE: usize = 256 << 20;

/// A space that is filled from its start.
#[derive(Clone, Copy)]
pub struct Bump {
    pub start: usize,
    pub top: usize,
}

impl Bump {
    pub fn empty(start: usize) -> Bump {
        Bump { start, top: start }
    }

    pub fn used(self) -> Range<usize> {
        self.start..self.top
    }
}

pub struct Spaces {
    pub mapping: Arc<Mapping>,
    pub pinned: Range<usize>,
    pub old: Range<usize>,
    pub large: Range<usize>,
    pub eden: Range<usize>,
    pub survivors: [Range<usize>; 2],
    pub classes: Classes,
    pub cards: Cards,
    pub starts: Starts,
    pub marks: Bitmap,
    /// During compaction, for each card with live words: where the first of them goes.
    pub destinations: Table<usize>,
    /// Set for a large object until it has survived a collection.
    young_large: Table<AtomicBool>,
}

impl Spaces {
    pub fn new(max_bytes: usize, class_base: usize) -> io::Result<Spaces> {
        let eden = sizing::largest_eden(max_bytes) + RESERVE;
        let survivor = sizing::survivor_for(sizing::largest_eden(max_bytes)) + HUGE_PAGE;
        // Twice the maximum leaves the spaces that cannot be compacted room for their holes.
        let fixed = 2 * max_bytes + RESERVE;
        // A collection may have to tenure all of the nursery before it can tell that the maximum is passed.
        let old = max_bytes + 2 * eden;
        let sizes = [fixed, old, fixed, survivor, eden, survivor];
        let sizes = sizes.map(|size| size.next_multiple_of(HUGE_PAGE));
        let mapping = Mapping::new(sizes.iter().sum::<usize>() + 2 * HUGE_PAGE)?;
        let mut next = mapping.range().start.next_multiple_of(HUGE_PAGE);
        let [pinned, old, large, low, eden, high] = sizes.map(|size| {
            next += size;
            // A space that stays small stays on small pages.
            mapping.prefer_huge_pages(next - size + 2 * HUGE_PAGE..next);
            next - size..next
        });
        let all = pinned.start..high.end;
        Ok(Spaces {
            mapping: Arc::new(mapping),
            pinned,
            old,
            large,
            eden,
            survivors: [low, high],
            classes: Classes::new(class_base),
            cards: Cards::new(&all)?,
            starts: Starts::new(&all)?,
            marks: Bitmap::new(&all)?,
            destinations: Table::new(&all)?,
            young_large: Table::new(&all)?,
        })
    }

    #[inline(always)]
    pub fn all(&self) -> Range<usize> {
        self.pinned.start..self.survivors[1].end
    }

    /// Eden and both survivor spaces.
    #[inline(always)]
    pub fn nursery(&self) -> Range<usize> {
        self.large.end..self.survivors[1].end
    }

    #[inline(always)]
    pub fn is_young(&self, object: Ref) -> bool {
        self.nursery().contains(&object.0) || self.is_young_large(object)
    }

    #[inline(always)]
    pub fn is_young_large(&self, object: Ref) -> bool {
        // SAFETY: the table covers the large space.
        self.large.contains(&object.0) && unsafe { &*self.young_large.entry(object.0) }.load(Relaxed)
    }

    /// Makes a young large object old, and returns whether it was this call that did. Any address may be passed.
    #[inline(always)]
    pub fn claim_young_large(&self, object: Ref) -> bool {
        // SAFETY: the table covers the large space, where the object is.
        self.is_young_large(object) && unsafe { &*self.young_large.entry(object.0) }.swap(false, Relaxed)
    }

    /// Whether a full collection has marked the object. Any address may be asked about.
    #[inline]
    pub fn is_marked(&self, object: Ref) -> bool {
        // SAFETY: the bitmap covers the heap.
        self.all().contains(&object.0) && unsafe { self.marks.is_marked(object) }
    }

    /// How much of an object the bitmap marks.
    #[inline(always)]
    pub fn bytes_to_mark(&self, object: Object) -> usize {
        let address = object.address().0;
        let is_fixed = address < self.old.start || self.large.contains(&address);
        if is_fixed { WORD } else { object.size() }
    }

    /// No two large objects start in one card, so each has a flag of its own.
    pub fn set_young_large(&self, object: Ref, young: bool) {
        assert!(self.large.contains(&object.0));
        // SAFETY: the table covers the large space.
        unsafe { &*self.young_large.entry(object.0) }.store(young, Relaxed);
    }
}
