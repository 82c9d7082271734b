//! Primitive arrays that are viewed from outside the heap, and so must keep their address.
//!
//! One that lies low in eden *lodges* there: collections leave it where it is, and reopen eden above
//! it. That costs no collection. Any other is moved to the pinned space, which does cost one. So
//! when such moves follow each other, each takes along ever more neighbours of the same class.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use layout::Ref;

use crate::memory::Mapping;
use crate::{Heap, State, young};

/// How much of eden is open to lodgers. It bounds the memory that lies idle between them.
const LODGING: usize = 32 << 20;
const FEWEST_NEIGHBOURS: usize = 4096;
const MOST_NEIGHBOURS: usize = 1 << 18;
const NEIGHBOUR_GROWTH: usize = 8;

pub struct KeptPages {
    pub array: Range<usize>,
    _mapping: Arc<Mapping>,
}

#[derive(Default)]
pub struct Views {
    pub kept: Vec<Weak<KeptPages>>,
    pub to_pin: Vec<Ref>,
    /// The arrays that stay in eden, ascending, as the last collection found them.
    pub lodgers: Vec<Range<usize>>,
    /// The lodgers of the last full collection. That cleaned the cards which led to them, so they stay until the next.
    tenured: Vec<Range<usize>>,
    /// The one of them whose neighbours go with it.
    leader: Option<Ref>,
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

impl Heap {
    /// Whether [`Heap::keep_pages`] can keep the array where it is.
    pub fn can_stay(&self, array: Ref) -> bool {
        self.is_pinned(array) || (self.spaces.eden.start..self.spaces.eden.start + LODGING).contains(&array.0)
    }

    /// Has the next collection move a primitive array, of which there is no view, to where it will stay.
    pub fn pin_at_next_collection(&self, array: Ref) {
        if self.contains(array) && !self.is_pinned(array) {
            self.state.lock().views.to_pin.push(array);
        }
    }

    /// Like [`Heap::pin_at_next_collection`], for an array whose neighbours may be wanted next.
    pub fn pin_with_neighbours(&self, array: Ref) {
        self.pin_at_next_collection(array);
        self.state.lock().views.leader = Some(array);
    }

    /// A guard that keeps an array alive and in place, and its memory valid after the heap is gone.
    ///
    /// # Safety
    /// `array` is a current reference to a primitive array.
    pub unsafe fn keep_pages(&self, array: Ref) -> impl Send + Sync + use<> {
        assert!(self.can_stay(array), "an array that has yet to be pinned");
        // SAFETY: the caller's promise.
        let size = unsafe { self.size_of(array) };
        let guard = Arc::new(KeptPages { array: array.0..array.0 + size, _mapping: self.spaces.mapping.clone() });
        let kept = &mut self.state.lock().views.kept;
        if kept.len() == kept.capacity() {
            kept.retain(|guard| guard.strong_count() > 0);
            kept.reserve(kept.len());
        }
        kept.push(Arc::downgrade(&guard));
        guard
    }

    /// Completes the list of the arrays that this collection pins, and sorts it.
    ///
    /// # Safety
    /// The world is stopped, and the collection has yet to move anything.
    pub(crate) unsafe fn choose_arrays_to_pin(&self, state: &mut State) {
        let views = &mut state.views;
        let spaces = [state.old.used(), state.survivors.used()];
        let space_of = |array: Ref| spaces.into_iter().find(|space| space.contains(&array.0));
        let leader = views.leader.take();
        if let Some((leader, space)) = leader.zip(leader.and_then(space_of)) {
            // SAFETY: both spaces are sequences of objects.
            views.to_pin.extend(unsafe { self.neighbours(leader, space, views.neighbours) });
            views.neighbours =
                views.neighbours.saturating_mul(NEIGHBOUR_GROWTH).clamp(FEWEST_NEIGHBOURS, MOST_NEIGHBOURS);
        } else {
            views.neighbours /= 2;
        }
        views.to_pin.sort_unstable();
        views.to_pin.dedup();
    }

    /// Up to `count` objects of the array's class on each side of it.
    ///
    /// # Safety
    /// `space` is a sequence of objects, of which `array` is one.
    unsafe fn neighbours(&self, array: Ref, space: Range<usize>, count: usize) -> VecDeque<Ref> {
        let mut found = VecDeque::new();
        let mut left_above = count;
        let mut next = Ref(space.start);
        while left_above > 0 && next.0 < space.end {
            // SAFETY: the caller's promise.
            let (is_alike, size) = unsafe { (next.class_id() == array.class_id(), self.size_of(next)) };
            if is_alike {
                found.push_back(next);
                if next > array {
                    left_above -= 1;
                } else if found.len() > count {
                    found.pop_front();
                }
            }
            next.0 += size;
        }
        found
    }
}
