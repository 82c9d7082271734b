//! A collection from start to end: choosing its kind, running its phases, and resizing afterwards.

use std::mem::take;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use layout::Ref;

use crate::compact::Compactor;
use crate::memory::{CARD, HUGE_PAGE, fill};
use crate::references::Discovered;
use crate::spaces::Bump;
use crate::young::{self, Scavenger};
use crate::{Collection, Heap, Outcome, Roots, State, mark, sizing};

/// As a header, it is neither forwarded nor an aligned class id; as an address, it is not canonical.
pub const POISON: u8 = 0xd9;
/// With poison, eden starts where it last ended, for this long, so that stale references stay wrong.
const POISONED_STRETCH: usize = 8 << 20;

impl Heap {
    /// Collects garbage. A young collection turns into a full one when that is due.
    ///
    /// # Safety
    /// No other thread touches an object, every thread's buffer has been emptied, every object has
    /// its header, and `roots` presents every reference from outside the heap.
    pub unsafe fn collect(&self, kind: Collection, roots: &mut dyn Roots) -> Outcome {
        let started = Instant::now();
        let state = &mut *self.state.lock();
        // SAFETY: the caller's promise.
        unsafe { self.choose_arrays_to_pin(state) };
        let full = kind != Collection::Young
            || state.is_short_of_room
            || state.sizing.is_full_due(state.tenured(), state.pinned.used())
            || state.views.to_pin.iter().any(|array| self.spaces.old.contains(&array.0));
        let kept = state.views.begin_collection(&self.spaces.eden, full);

        let eden = state.eden_start..self.eden.top.load(Relaxed);
        let survivors = state.survivors.used();
        let old_eden_size = state.sizing.eden;
        let discovered = Discovered::new(kind == Collection::Last, state.next_offset);
        // SAFETY: the caller's promise.
        let pending = unsafe {
            if full {
                // Arrays that have ceased to lodge lie below the part in use.
                self.collect_full(state, self.spaces.eden.start..eden.end, roots, &kept, discovered)
            } else {
                self.collect_young(state, eden.len(), roots, &kept, discovered)
            }
        };
        if full {
            if kind != Collection::Young {
                state.sizing.shrink();
            }
            state.sizing.after_full(state.tenured(), state.pinned.used());
            self.trim_tenured(state, if kind == Collection::Young { state.sizing.tenured_limit } else { 0 });
            state.full_collections += 1;
        }
        if kind == Collection::Last {
            state.sizing.large_budget = self.max;
        }
        self.vacate(state, survivors);
        if state.poison.is_some() {
            state.views.between_lodgers(eden.clone()).for_each(|part| self.vacate(state, part));
        }
        self.reopen_eden(state, eden.end, kind != Collection::Young || state.sizing.eden < old_eden_size);
        state.collections += 1;
        state.paused += started.elapsed();
        Outcome { full, exhausted: full && state.tenured() > self.max, pending }
    }

    unsafe fn collect_young(
        &self,
        state: &mut State,
        eden_bytes: usize,
        roots: &mut dyn Roots,
        kept: &[Ref],
        discovered: Discovered,
    ) -> Vec<Ref> {
        let spaces = &self.spaces;
        let to = usize::from(state.survivors.start == spaces.survivors[0].start);
        let mut scavenger = Scavenger::new(spaces, to, sizing::survivor_for(state.sizing.eden), state.old, discovered);
        // SAFETY: the world is stopped, and the arrays to pin are all in the nursery.
        let pending = unsafe {
            for array in take(&mut state.views.to_pin) {
                if let Some(copy) = self.copy_to_pinned(state, array) {
                    young::forward(array, copy);
                }
            }
            state.views.with_lodgers_forwarded(|| scavenger.run(roots, [&state.pinned, &state.large], kept))
        };
        let cost = scavenger.overhead + scavenger.to.used().len() + (scavenger.old.top - state.old.top);
        state.old = scavenger.old;
        state.survivors = scavenger.to;
        for object in take(&mut state.young_large) {
            if spaces.is_young_large(object) {
                spaces.set_young_large(object, false);
                state.large.free(object, state.poison);
            }
        }
        let allocated = eden_bytes + take(&mut state.young_large_bytes);
        state.sizing.after_young(allocated, cost, state.tenured());
        pending
    }

    unsafe fn collect_full(
        &self,
        state: &mut State,
        eden: Range<usize>,
        roots: &mut dyn Roots,
        kept: &[Ref],
        discovered: Discovered,
    ) -> Vec<Ref> {
        let spaces = &self.spaces;
        // SAFETY: the bitmap covers the heap.
        let is_live = |object: Ref| spaces.all().contains(&object.0) && unsafe { spaces.marks.is_marked(object) };
        // SAFETY: the caller's promise.
        let mut pending = unsafe { mark::run(spaces, roots, kept, discovered) };
        roots.after_marking(&is_live);

        for object in take(&mut state.young_large) {
            spaces.set_young_large(object, false);
        }
        for arena in [&mut state.pinned, &mut state.large] {
            arena.sweep(is_live, state.poison);
        }
        let old = state.old.used();
        // SAFETY: marking has ended, and nothing has moved yet.
        unsafe {
            let mut pinned = Vec::new();
            for array in take(&mut state.views.to_pin).into_iter().filter(|&array| is_live(array)) {
                if let Some(copy) = self.copy_to_pinned(state, array) {
                    spaces.marks.flip(array, self.size_of(array));
                    pinned.push((array, copy));
                }
            }
            for array in &state.views.lodgers {
                spaces.marks.flip(Ref(array.start), array.len());
                pinned.push((Ref(array.start), Ref(array.start)));
            }
            pinned.sort_unstable();
            let compactor = Compactor::plan(spaces, [old.clone(), state.survivors.used(), eden], pinned);
            compactor.run(roots, state.pinned.objects().chain(state.large.objects()));
            for reference in &mut pending {
                *reference = compactor.new_address(*reference);
            }
            state.old.top = compactor.top;
        }
        spaces.marks.clear();
        spaces.cards.clean_all();
        state.survivors = Bump::empty(state.survivors.start);
        state.young_large_bytes = 0;
        state.is_short_of_room = false;

        self.vacate(state, state.old.top..old.end.max(state.old.top));
        pending
    }

    /// # Safety
    /// `array` is a primitive array, and the world is stopped.
    unsafe fn copy_to_pinned(&self, state: &mut State, array: Ref) -> Option<Ref> {
        // SAFETY: the new block is as large as the array.
        unsafe {
            let size = self.size_of(array);
            let copy = state.pinned.allocate(size)?.zeroed();
            std::ptr::copy_nonoverlapping(array.at::<u8>(0), copy.at(0), size);
            Some(copy)
        }
    }

    fn vacate(&self, state: &State, range: Range<usize>) {
        if let Some(poison) = state.poison {
            // SAFETY: the collection has moved everything out of the range.
            unsafe { fill(range, poison) };
        }
    }

    /// Gives back free pages outside the nursery, apart from those that `expected` bytes would soon touch again.
    fn trim_tenured(&self, state: &mut State, expected: usize) {
        let spaces = &self.spaces;
        if state.poison.is_none() {
            let kept = state.old.top + expected.saturating_sub(state.tenured());
            spaces.mapping.release(kept.next_multiple_of(HUGE_PAGE)..spaces.old.end);
            state.pinned.trim(&spaces.mapping, expected);
            state.large.trim(&spaces.mapping, expected);
        }
    }

    /// Makes eden empty, and gives back the nursery's pages beyond its present size.
    pub(crate) fn reopen_eden(&self, state: &mut State, last_top: usize, trim: bool) {
        let spaces = &self.spaces;
        let size = state.sizing.eden;
        let moves_on = state.poison.is_some() && last_top < spaces.eden.start + POISONED_STRETCH;
        let start = if moves_on { last_top.next_multiple_of(CARD) } else { spaces.eden.start };
        let start = state.views.lodgers.last().map_or(start, |highest| start.max(highest.end.next_multiple_of(CARD)));
        if state.poison.is_none() && (trim || last_top > start + size + HUGE_PAGE) {
            spaces.mapping.release((start + size).next_multiple_of(HUGE_PAGE)..spaces.eden.end);
            for survivor in &spaces.survivors {
                let used = if survivor.start == state.survivors.start { state.survivors.top } else { survivor.start };
                spaces.mapping.release(used.next_multiple_of(HUGE_PAGE)..survivor.end);
            }
        }
        // The next collection cannot fail, because eden never holds more than the old space can take.
        let young = state.survivors.used().len() + state.views.lodged_bytes();
        let room = (spaces.old.end - state.old.top).saturating_sub(young + CARD);
        let reserve_end = spaces.eden.end.min(start + room);
        state.eden_start = start;
        self.eden.reopen(start, reserve_end.min(start + size), reserve_end);
    }
}
