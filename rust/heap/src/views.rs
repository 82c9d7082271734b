//! Primitive arrays that are viewed from outside the heap, and so must keep their address.
//!
//! An array is not known to need that until Python asks for its buffer, by which time it usually lies in a space that
//! moves. One that lies low in eden *lodges* there: collections leave it where it is, and reopen eden above it. That
//! costs no collection.
//!
//! ```text
//! eden:  |  idle  | lodger |  idle  | lodger | new objects ...
//! ```
//!
//! Any other is moved to the pinned space, which does cost one. A program that views the rows of a matrix in turn would
//! pay that for each row. So when such moves follow each other, each takes along ever more neighbours of the same
//! class.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use layout::Ref;

use crate::memory::Mapping;
use crate::object::Classes;
use crate::{walk, young};

/// How much of eden is open to lodgers. It bounds the memory that lies idle between them.
pub const LODGING: usize = 32 << 20;
const FEWEST_NEIGHBOURS: usize = 4096;
const MOST_NEIGHBOURS: usize = 1 << 18;
const NEIGHBOUR_GROWTH: usize = 8;

/// What a view holds. It shares the heap's mapping, so the array stays readable even after the heap is gone.
pub struct KeptPages {
    pub array: Range<usize>,
    _mapping: Arc<Mapping>,
}

#[derive(Default)]
pub struct Views {
    /// One for each view that has been made, including some that have ended.
    pub kept: Vec<Weak<KeptPages>>,
    /// The arrays that the next collection moves to the pinned space.
    pub to_pin: Vec<Ref>,
    /// The arrays that stay in eden, ascending, as the last collection found them.
    pub lodgers: Vec<Range<usize>>,
    /// The lodgers of the last full collection. That cleaned the cards which led to them, so they stay until the next.
    tenured: Vec<Range<usize>>,
    /// The array in `to_pin` whose neighbours go with it.
    pub leader: Option<Ref>,
    /// How many arrays on each side the next move takes along.
    neighbours: usize,
}

impl Views {
    pub fn lodged_bytes(&self) -> usize {
        self.lodgers.iter().map(ExactSizeIterator::len).sum()
    }

    pub fn is_tenured_lodger(&self, object: Ref) -> bool {
        self.tenured.binary_search_by_key(&object.0, |array| array.start).is_ok()
    }

    /// Keeps the array at these addresses alive and in place for as long as the result lives.
    pub fn keep(&mut self, array: Range<usize>, mapping: Arc<Mapping>) -> Arc<KeptPages> {
        let guard = Arc::new(KeptPages { array, _mapping: mapping });
        // Dead guards are dropped only when the list is full, and the room then doubles, so that takes constant time.
        if self.kept.len() == self.kept.capacity() {
            self.kept.retain(|guard| guard.strong_count() > 0);
            self.kept.reserve(self.kept.len());
        }
        self.kept.push(Arc::downgrade(&guard));
        guard
    }

    /// Completes the list of the arrays that this collection pins, and sorts it.
    ///
    /// # Safety
    /// Each of `spaces` is a sequence of objects. If the leader lies in one, it is among those.
    pub unsafe fn choose_arrays_to_pin(&mut self, classes: Classes, spaces: [Range<usize>; 2]) {
        if let Some(leader) = self.leader.take()
            && let Some(space) = spaces.into_iter().find(|space| space.contains(&leader.0))
        {
            // SAFETY: the caller's promise.
            self.to_pin.extend(unsafe { neighbours(classes, leader, space, self.neighbours) });
            self.neighbours =
                self.neighbours.saturating_mul(NEIGHBOUR_GROWTH).clamp(FEWEST_NEIGHBOURS, MOST_NEIGHBOURS);
        } else {
            self.neighbours /= 2;
        }
        self.to_pin.sort_unstable();
        self.to_pin.dedup();
    }

    /// Decides which arrays lodge through a collection, and returns all that it must keep alive.
    pub fn begin_collection(&mut self, eden: &Range<usize>, full: bool) -> Vec<Ref> {
        self.kept.retain(|guard| guard.strong_count() > 0);
        let viewed = Vec::from_iter(self.kept.iter().filter_map(Weak::upgrade).map(|guard| guard.array.clone()));
        self.lodgers = viewed.iter().filter(|array| eden.contains(&array.start)).cloned().collect();
        if !full {
            self.lodgers.extend_from_slice(&self.tenured);
        }
        self.lodgers.sort_unstable_by_key(|array| array.start);
        self.lodgers.dedup();
        if full {
            self.tenured = self.lodgers.clone();
        }
        viewed.iter().map(|array| Ref(array.start)).collect()
    }

    /// Runs a young collection, to which each lodger looks as if it had been copied to where it is.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn with_lodgers_forwarded<R>(&self, collect: impl FnOnce() -> R) -> R {
        let arrays = || self.lodgers.iter().map(|array| Ref(array.start));
        // SAFETY: lodgers are objects in the nursery, and the collection reads no more of one that is forwarded.
        unsafe {
            let headers = Vec::from_iter(arrays().map(|array| *array.at::<u64>(0)));
            arrays().for_each(|array| young::forward(array, array));
            let result = collect();
            arrays().zip(headers).for_each(|(array, header)| *array.at(0) = header);
            result
        }
    }

    /// The parts of `range` that hold no lodger.
    pub fn between_lodgers(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let inside = self.lodgers.iter().filter(move |array| (range.start..range.end).contains(&array.start));
        let starts = [range.start].into_iter().chain(inside.clone().map(|array| array.end));
        starts.zip(inside.map(|array| array.start).chain([range.end])).map(|(start, end)| start..end)
    }
}

/// Up to `count` objects of the array's class on each side of it.
///
/// # Safety
/// `space` is a sequence of objects, of which `array` is one.
unsafe fn neighbours(classes: Classes, array: Ref, space: Range<usize>, count: usize) -> VecDeque<Ref> {
    let mut found = VecDeque::new();
    let mut left_above = count;
    // SAFETY: the caller's promise.
    let class = unsafe { array.class_id() };
    // SAFETY: likewise.
    let mut objects = unsafe { walk::objects(classes, space) };
    while left_above > 0
        && let Some(object) = objects.next()
    {
        if object.class.id == class {
            found.push_back(object.address());
            if object.address() > array {
                left_above -= 1;
            } else if found.len() > count {
                found.pop_front();
            }
        }
    }
    found
}
