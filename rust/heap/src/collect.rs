//! A collection from start to end: choosing its kind, running its phases, and resizing afterwards.

use std::mem::take;
use std::ops::Range;
use std::time::Instant;

use layout::Ref;

use crate::arena::Arena;
use crate::compact::{Compactor, Pinned};
use crate::crew::Crew;
use crate::eden::Eden;
use crate::memory::{CARD, HUGE_PAGE, Pages, fill};
use crate::paging::Pager;
use crate::references::Discovered;
use crate::roots::Roots;
use crate::spaces::{Bump, Spaces};
use crate::state::State;
use crate::young::{self, Scavenger};
use crate::{mark, parallel, sizing, slide};

/// As a header, it is neither forwarded nor an aligned class id; as an address, it is not canonical.
pub const POISON: u8 = 0xd9;
/// With poison, eden starts where it last ended, for this long, so that stale references stay wrong.
const POISONED_STRETCH: usize = 8 << 20;

/// With this much in the old space, pages that may never be used are a small price for shorter pauses.
const PAGED_AHEAD: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Young,
    Full,
    /// The last resort before an `OutOfMemoryError`: a full collection that clears soft references.
    Last,
}

#[derive(Debug)]
pub struct Outcome {
    pub full: bool,
    /// Whether the live objects exceed the maximum.
    pub exhausted: bool,
    /// How many threads did the work.
    pub workers: usize,
    /// References to enqueue. They have been cleared, or if final, made inactive.
    pub pending: Vec<Ref>,
}

/// The parts of a heap whose world is stopped.
pub struct Collector<'a> {
    spaces: &'a Spaces,
    eden: &'a Eden,
    state: &'a mut State,
    max: usize,
}

impl<'a> Collector<'a> {
    /// # Safety
    /// The parts are those of one heap. While the collector lives, no other thread allocates or touches an object.
    pub unsafe fn new(spaces: &'a Spaces, eden: &'a Eden, state: &'a mut State, max: usize) -> Self {
        Collector { spaces, eden, state, max }
    }

    /// # Safety
    /// As for [`crate::Heap::collect`].
    pub unsafe fn collect(mut self, kind: Collection, roots: &mut dyn Roots) -> Outcome {
        let started = Instant::now();
        self.state.pager = None;
        let old_top = self.state.old.top;
        let small_spaces = [self.state.old.used(), self.state.survivors.used()];
        // SAFETY: both are sequences of objects, and nothing has moved yet.
        unsafe { self.state.views.choose_arrays_to_pin(self.spaces.classes, small_spaces) };
        let is_full_asked_for = kind != Collection::Young;
        let full = is_full_asked_for || self.is_full_due();
        let kept = self.state.views.begin_collection(&self.spaces.eden, full);

        let eden = self.state.eden_start..self.eden.top();
        let survivors = self.state.survivors.used();
        let old_eden_size = self.state.sizing.eden;
        // SAFETY: whoever set the offset has promised that it is that of `Reference.next`.
        let discovered = unsafe { Discovered::new(kind == Collection::Last, self.state.next_offset) };
        let crew = self.start_crew(full, eden.len() + survivors.len());
        // SAFETY: the caller's promise. A young collection is chosen only if no array to pin is old.
        let pending = unsafe {
            if full {
                // Arrays that have ceased to lodge lie below the part in use.
                self.collect_full(self.spaces.eden.start..eden.end, roots, &kept, discovered, crew.as_ref())
            } else {
                self.collect_young(eden.len(), roots, &kept, discovered, crew.as_ref())
            }
        };
        let workers = crew.map_or(1, |crew| crew.size());
        if full {
            self.resize_after_full(kind);
        }
        let has_shrunk = self.state.sizing.eden < old_eden_size;
        // SAFETY: every live object but the lodgers has left eden and the survivor space that was in use.
        unsafe {
            self.vacate(survivors);
            if self.state.poison.is_some() {
                self.state.views.between_lodgers(eden.clone()).for_each(|part| self.vacate(part));
            }
            self.reopen_eden(eden.end, is_full_asked_for || has_shrunk);
        }
        // A program that asks for a full collection wants memory back.
        if !is_full_asked_for {
            self.start_pager(if full { 0 } else { self.state.old.top - old_top });
        }
        self.state.collections += 1;
        self.state.paused += started.elapsed();
        Outcome { full, exhausted: full && self.state.tenured() > self.max, workers, pending }
    }

    /// A crew, if this collection promises to be long. `nursery` is how many bytes are in use there.
    fn start_crew(&self, full: bool, nursery: usize) -> Option<Crew> {
        let state = &*self.state;
        let young = state.young_cost.min(nursery);
        if full {
            return Crew::start(state.parallelism, state.old.used().len() + young);
        }
        if state.parallelism.is_repeatable {
            return None;
        }
        // Arrays that have ceased to lodge lie below the part of eden that is in use.
        let most = nursery + (state.eden_start - self.spaces.eden.start);
        let room = self.spaces.old.end - state.old.top;
        Crew::start(state.parallelism, young).filter(|crew| parallel::buffers::room_needed(crew, most) <= room)
    }

    /// In a large heap, readies the pages for the next collection, which is likely to tenure as many bytes as this one.
    /// The nursery's are left until they are written, which they may never be.
    fn start_pager(&mut self, tenuring: usize) {
        let spaces = self.spaces;
        let state = &*self.state;
        if state.old.used().len() < PAGED_AHEAD || state.parallelism.most_threads() < 2 {
            return;
        }
        let mut wanted = Vec::new();
        if self.is_full_due() {
            let eden = state.eden_start..spaces.eden.end.min(state.eden_start + state.sizing.eden);
            for source in [&state.old.used(), &eden] {
                wanted.extend([spaces.marks.expect_use(source), spaces.destinations.expect_use(source)]);
            }
        } else {
            wanted.push(Pages(spaces.mapping.clone(), state.old.top..spaces.old.end.min(state.old.top + tenuring)));
        }
        self.state.pager = Some(Pager::start(wanted));
    }

    fn is_full_due(&self) -> bool {
        let state = &*self.state;
        let must_move_old_array = state.views.to_pin.iter().any(|array| self.spaces.old.contains(&array.0));
        state.is_short_of_room || state.sizing.is_full_due(state.tenured(), state.pinned.used()) || must_move_old_array
    }

    /// A program that asks for a full collection wants memory back. One that merely came to need it will soon fill
    /// the same pages again.
    fn resize_after_full(&mut self, kind: Collection) {
        let state = &mut *self.state;
        let was_asked_for = kind != Collection::Young;
        if was_asked_for {
            state.sizing.shrink();
        }
        state.sizing.after_full(state.tenured(), state.pinned.used());
        state.full_collections += 1;
        if kind == Collection::Last {
            state.sizing.large_budget = self.max;
        }
        let expected = if was_asked_for { 0 } else { state.sizing.tenured_limit };
        self.trim_tenured(expected);
    }

    /// Returns the references to enqueue.
    ///
    /// # Safety
    /// As for [`Collector::collect`], and every array to pin is in the nursery. A crew is from `start_crew`.
    unsafe fn collect_young(
        &mut self,
        eden_bytes: usize,
        roots: &mut dyn Roots,
        kept: &[Ref],
        discovered: Discovered,
        crew: Option<&Crew>,
    ) -> Vec<Ref> {
        let spaces = self.spaces;
        let to = usize::from(self.state.survivors.start == spaces.survivors[0].start);
        let state = &mut *self.state;
        let mut scavenger = Scavenger::new(spaces, to, sizing::survivor_for(state.sizing.eden), state.old, discovered);
        // SAFETY: the world is stopped, and the arrays to pin are all in the nursery.
        let pending = unsafe {
            for array in take(&mut state.views.to_pin) {
                if let Some(copy) = copy_to_pinned(spaces, &mut state.pinned, array) {
                    young::forward(array, copy);
                }
            }
            state.views.with_lodgers_forwarded(|| scavenger.run(roots, [&state.pinned, &state.large], kept, crew))
        };
        let cost = scavenger.overhead + scavenger.to.used().len() + (scavenger.old.top - state.old.top);
        state.young_cost = cost;
        state.old = scavenger.old;
        state.survivors = scavenger.to;
        // Those that were reached have ceased to be young.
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

    /// Returns the references to enqueue.
    ///
    /// # Safety
    /// As for [`Collector::collect`], and `eden` covers every object in eden.
    unsafe fn collect_full(
        &mut self,
        eden: Range<usize>,
        roots: &mut dyn Roots,
        kept: &[Ref],
        discovered: Discovered,
        crew: Option<&Crew>,
    ) -> Vec<Ref> {
        let spaces = self.spaces;
        let state = &mut *self.state;
        let is_live = |object| spaces.is_marked(object);
        for source in [&state.old.used(), &eden] {
            spaces.marks.expect_use(source);
            spaces.destinations.expect_use(source);
        }
        // SAFETY: the caller's promise.
        let mut pending = unsafe { mark::run(spaces, roots, kept, discovered, crew) };
        roots.after_marking(&is_live);

        for object in take(&mut state.young_large) {
            spaces.set_young_large(object, false);
        }
        for arena in [&mut state.pinned, &mut state.large] {
            arena.sweep(is_live, state.poison);
        }
        let old = state.old.used();
        // SAFETY: marking has ended, and nothing has moved yet. The arrays that are unmarked here were marked: those to
        // pin are live, and lodgers were kept. After the sweep, the arenas hold only live objects.
        unsafe {
            let mut pinned = Vec::new();
            for array in take(&mut state.views.to_pin).into_iter().filter(|&array| is_live(array)) {
                if let Some(copy) = copy_to_pinned(spaces, &mut state.pinned, array) {
                    spaces.marks.unmark(array, spaces.classes.view(array).size());
                    pinned.push(Pinned { from: array, to: copy });
                }
            }
            for array in &state.views.lodgers {
                spaces.marks.unmark(Ref(array.start), array.len());
                pinned.push(Pinned { from: Ref(array.start), to: Ref(array.start) });
            }
            pinned.sort_unstable();
            let compactor = Compactor::plan(spaces, [old.clone(), state.survivors.used(), eden], pinned);
            compactor.update_roots(roots);
            let fixed = state.pinned.objects().chain(state.large.objects());
            slide::run(crew, spaces, &compactor, fixed);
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

        let freed = state.old.top..old.end.max(state.old.top);
        // SAFETY: compaction has left nothing above the new top.
        unsafe { self.vacate(freed) };
        pending
    }

    /// # Safety
    /// `range` is in the heap, and holds nothing live.
    unsafe fn vacate(&self, range: Range<usize>) {
        if let Some(poison) = self.state.poison {
            // SAFETY: the caller's promise.
            unsafe { fill(range, poison) };
        }
    }

    /// Gives back free pages outside the nursery, apart from those that `expected` bytes would soon touch again.
    fn trim_tenured(&mut self, expected: usize) {
        let spaces = self.spaces;
        let state = &mut *self.state;
        if state.poison.is_none() {
            let kept = state.old.top + expected.saturating_sub(state.tenured());
            spaces.mapping.release(kept.next_multiple_of(HUGE_PAGE)..spaces.old.end);
            state.pinned.trim(&spaces.mapping, expected);
            state.large.trim(&spaces.mapping, expected);
        }
    }

    /// Makes eden empty. With `trim`, or if the reserve was much used, it gives back the nursery's pages beyond its
    /// present size. `last_top` is how far eden had been filled.
    ///
    /// # Safety
    /// Eden holds nothing live but the lodgers, and no thread has a buffer in it.
    pub unsafe fn reopen_eden(&mut self, last_top: usize, trim: bool) {
        let spaces = self.spaces;
        let state = &mut *self.state;
        let size = state.sizing.eden;
        let moves_on = state.poison.is_some() && last_top < spaces.eden.start + POISONED_STRETCH;
        let start = if moves_on { last_top.next_multiple_of(CARD) } else { spaces.eden.start };
        let start = state.views.lodgers.last().map_or(start, |highest| start.max(highest.end.next_multiple_of(CARD)));
        let has_overflowed = last_top > start + size + HUGE_PAGE;
        if state.poison.is_none() && (trim || has_overflowed) {
            spaces.mapping.release((start + size).next_multiple_of(HUGE_PAGE)..spaces.eden.end);
            for free in spaces.survivors.iter().map(|survivor| state.free_part(survivor)) {
                spaces.mapping.release(free.start.next_multiple_of(HUGE_PAGE)..free.end);
            }
        }
        // The next collection cannot fail, because eden never holds more than the old space can take.
        let young = state.survivors.used().len() + state.views.lodged_bytes();
        let room = (spaces.old.end - state.old.top).saturating_sub(young + CARD);
        let reserve_end = spaces.eden.end.min(start + room);
        state.eden_start = start;
        // SAFETY: the range is in eden above every lodger, so it is free by the caller's promise.
        unsafe { self.eden.reopen(start, reserve_end.min(start + size), reserve_end) };
    }
}

/// # Safety
/// `array` is a primitive array, and the world is stopped.
unsafe fn copy_to_pinned(spaces: &Spaces, pinned: &mut Arena, array: Ref) -> Option<Ref> {
    // SAFETY: the array is readable by the caller's promise, and the new block is as large.
    unsafe {
        let size = spaces.classes.view(array).size();
        let copy = pinned.allocate(size)?.zeroed();
        std::ptr::copy_nonoverlapping(array.at::<u8>(0), copy.at(0), size);
        Some(copy)
    }
}
