//! The heap as the VM sees it: allocation, the write barrier, and the way in to each operation of a stopped world.
//!
//! No safe method reads an object. They hand out memory and compare addresses, and the unsafe ones rely on what the VM
//! has written there. An object *has its header* when its class id leads to its class's record and, for an array,
//! its length is set, so that together they give the size which was allocated.

use std::io;
use std::sync::Weak;

use layout::Ref;
use layout::object::MAX_SMALL_SIZE;
use layout::thread::Tlab;
use parking_lot::Mutex;

use crate::collect::{self, Collection, Collector, Outcome};
use crate::crew::Parallelism;
use crate::eden::Eden;
use crate::memory::CARD;
use crate::roots::Roots;
use crate::spaces::{self, Spaces};
use crate::state::State;
use crate::views::LODGING;
use crate::{arena, fork, verify, walk};

const LARGEST_HEAP: usize = 1 << 40;

#[derive(Clone, Copy, Debug)]
pub struct Stats {
    pub used: usize,
    /// How much can be in use before the heap is collected in full or resized.
    pub capacity: usize,
    pub max: usize,
    /// Of both kinds.
    pub collections: u64,
    pub full_collections: u64,
    pub pause_seconds: f64,
}

pub struct Heap {
    max: usize,
    spaces: Spaces,
    eden: Eden,
    state: Mutex<State>,
}

impl Heap {
    /// `class_base` plus a class id is the address of the class's record.
    pub fn new(max_bytes: usize, class_base: usize) -> io::Result<Heap> {
        if max_bytes > LARGEST_HEAP {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a heap can be at most 1 TB"));
        }
        let spaces = Spaces::new(max_bytes, class_base)?;
        let eden = Eden::default();
        // SAFETY: the three parts are new, and go into one heap. It has no object yet, and no other thread knows it.
        let state = unsafe {
            let mut state = State::new(&spaces, max_bytes);
            Collector::new(&spaces, &eden, &mut state, max_bytes).reopen_eden(spaces.eden.start, false);
            state
        };
        Ok(Heap { max: max_bytes, spaces, eden, state: Mutex::new(state) })
    }

    /// See [`layout::object::CARD_SHIFT`].
    pub fn card_base(&self) -> usize {
        self.spaces.cards.base()
    }

    #[inline]
    pub fn contains(&self, object: Ref) -> bool {
        self.spaces.all().contains(&object.0)
    }

    /// Whether a young collection may move or free the object.
    #[inline]
    pub fn is_young(&self, object: Ref) -> bool {
        self.spaces.is_young(object)
    }

    /// Whether the object will never move.
    #[inline]
    pub fn is_pinned(&self, object: Ref) -> bool {
        self.spaces.pinned.contains(&object.0) || self.spaces.large.contains(&object.0)
    }

    /// Must accompany each store of a reference. An address outside the heap is ignored.
    #[inline]
    pub fn write_barrier(&self, slot: usize) {
        // The cards of the nursery are never read.
        if (self.spaces.pinned.start..self.spaces.large.end).contains(&slot) {
            // SAFETY: the slot is in the heap.
            unsafe { self.spaces.cards.dirty(slot) };
        }
    }

    /// The same for a run of slots.
    #[inline]
    pub fn write_barrier_range(&self, start: usize, bytes: usize) {
        if start < self.spaces.large.end {
            (start / CARD..start.saturating_add(bytes).div_ceil(CARD)).for_each(|card| self.write_barrier(card * CARD));
        }
    }

    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub unsafe fn size_of(&self, object: Ref) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.spaces.classes.view(object) }.size()
    }

    /// Visits each reference field or element, a referent included.
    ///
    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub unsafe fn for_each_slot(&self, object: Ref, mut visit: impl FnMut(*mut Ref)) {
        // SAFETY: the caller's promise.
        let object = unsafe { self.spaces.classes.view(object) };
        object.referent().into_iter().for_each(&mut visit);
        object.for_each_slot(visit);
    }

    /// Allocates `size` young bytes, not zeroed, that did not fit in `tlab`, and renews that as a rule.
    /// Fails when eden is full. With `overdraw` it goes on into a reserve instead, and
    /// [`Heap::wants_collection`] turns true.
    #[inline]
    pub fn refill(&self, tlab: &Tlab, size: usize, overdraw: bool) -> Option<Ref> {
        assert!(size <= MAX_SMALL_SIZE);
        self.eden.refill(tlab, size, overdraw)
    }

    /// Whether eden is overdrawn.
    #[inline]
    pub fn wants_collection(&self) -> bool {
        self.eden.overdraft() > 0
    }

    /// Whether so much of the reserve is gone that some thread cannot be on its way to a poll.
    #[inline]
    pub fn is_collection_overdue(&self) -> bool {
        self.eden.overdraft() > spaces::RESERVE / 32
    }

    /// Zeroed memory that never moves. After `None`, collect and try again.
    pub fn allocate_large(&self, size: usize) -> Option<Ref> {
        self.large_block(size).map(arena::Block::zeroed)
    }

    /// Like [`Heap::allocate_large`], for a caller that writes every byte before the next safepoint.
    pub fn allocate_large_unzeroed(&self, size: usize) -> Option<Ref> {
        self.large_block(size).map(|block| block.address())
    }

    fn large_block(&self, size: usize) -> Option<arena::Block> {
        let mut state = self.state.lock();
        if !state.has_room(size, self.max) || state.young_large_bytes > state.sizing.large_budget {
            return None;
        }
        let before = state.large.used();
        // The flag that says it is young belongs to its first card, so no other may start there.
        let block = state.large.allocate(size.max(CARD));
        state.is_short_of_room |= block.is_none();
        let block = block?;
        self.spaces.set_young_large(block.address(), true);
        state.young_large.push(block.address());
        state.young_large_bytes += state.large.used() - before;
        Some(block)
    }

    /// Zeroed memory that never moves, and that only a full collection frees. After `None`, collect
    /// and try again. With `overdraw` it may pass the maximum.
    pub fn allocate_pinned(&self, size: usize, overdraw: bool) -> Option<Ref> {
        let mut state = self.state.lock();
        let block = if overdraw || state.has_room(size, self.max) { state.pinned.allocate(size) } else { None };
        drop(state);
        Some(block?.zeroed())
    }

    /// Collects garbage. A young collection turns into a full one when that is due.
    ///
    /// # Safety
    /// No other thread allocates, touches an object or runs a write barrier, and every thread's buffer has been
    /// emptied. Every object has its header, and every reference in one was stored with a write barrier. `roots`
    /// presents every reference from outside the heap, and nothing else in the heap's range.
    pub unsafe fn collect(&self, kind: Collection, roots: &mut dyn Roots) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { Collector::new(&self.spaces, &self.eden, &mut self.state.lock(), self.max).collect(kind, roots) }
    }

    /// Checks every reachable object and reference, and that the cards cover all references from old
    /// objects to young ones.
    ///
    /// # Safety
    /// No other thread touches an object, and every object has its header. A damaged reference is reported if the
    /// class id that it leads to is implausible or lies in the class space; one beyond that is still followed.
    pub unsafe fn verify(&self, roots: &mut dyn Roots) -> Result<(), String> {
        // SAFETY: the caller's promise.
        unsafe { verify::run(&self.spaces, &self.eden, &self.state.lock(), roots) }
    }

    /// Visits every object that has survived a collection and is neither pinned nor large, even if it has died since.
    ///
    /// # Safety
    /// No other thread touches an object, every object has its header, and `visit` does not collect.
    pub unsafe fn for_each_survivor(&self, mut visit: impl FnMut(Ref)) {
        let state = self.state.lock();
        let spaces = [state.old.used(), state.survivors.used()];
        drop(state);
        for space in spaces {
            // SAFETY: the caller's promise.
            unsafe { walk::objects(self.spaces.classes, space) }.for_each(|object| visit(object.address()));
        }
    }

    /// No thread may allocate until [`Heap::after_fork`]: the child would find zeros in place of the object.
    pub fn prepare_fork(&self) {
        let mut state = self.state.lock();
        state.pager = None;
        fork::withhold_free_pages(&self.spaces, &self.eden, &state);
    }

    pub fn after_fork(&self, is_child: bool) {
        self.spaces.mapping.set_inherited(self.spaces.all(), true);
        if is_child {
            fork::restart_nursery(&self.spaces, &self.eden, &mut self.state.lock());
        }
    }

    /// Whether [`Heap::keep_pages`] can keep the array where it is.
    pub fn can_stay(&self, array: Ref) -> bool {
        self.is_pinned(array) || (self.spaces.eden.start..self.spaces.eden.start + LODGING).contains(&array.0)
    }

    /// Has the next collection move an array to where it will stay.
    ///
    /// # Safety
    /// `array` is a current reference to a primitive array, of which there is no view.
    pub unsafe fn pin_at_next_collection(&self, array: Ref) {
        if self.contains(array) && !self.is_pinned(array) {
            self.state.lock().views.to_pin.push(array);
        }
    }

    /// Like [`Heap::pin_at_next_collection`], for an array whose neighbours may be wanted next.
    ///
    /// # Safety
    /// `array` is a current reference to a primitive array, of which there is no view.
    pub unsafe fn pin_with_neighbours(&self, array: Ref) {
        // SAFETY: the caller's promise.
        unsafe { self.pin_at_next_collection(array) };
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
        self.state.lock().views.keep(array.0..array.0 + size, self.spaces.mapping.clone())
    }

    /// Gives the offset of `Reference.next`. A final reference is active while that field is null.
    ///
    /// # Safety
    /// Every class of the shape `FinalReference` has a reference field there. Collections write to it.
    pub unsafe fn set_final_reference_next_offset(&self, offset: usize) {
        self.state.lock().next_offset = offset;
    }

    /// Whether collections overwrite the memory that they vacate, so that stale references fail soon.
    pub fn set_poison(&self, poison: bool) {
        self.state.lock().poison = poison.then_some(collect::POISON);
    }

    pub fn set_parallelism(&self, parallelism: Parallelism) {
        self.state.lock().parallelism = parallelism;
    }

    pub fn stats(&self) -> Stats {
        let state = self.state.lock();
        let nursery = self.eden.top() - state.eden_start + state.survivors.used().len();
        let used = state.tenured() + state.young_large_bytes + nursery + state.views.lodged_bytes();
        Stats {
            used,
            capacity: (state.sizing.tenured_limit + state.sizing.nursery()).min(self.max).max(used),
            max: self.max,
            collections: state.collections,
            full_collections: state.full_collections,
            pause_seconds: state.paused.as_secs_f64(),
        }
    }
}

impl Drop for Heap {
    /// Guards keep the address space, but only their own pages stay resident.
    fn drop(&mut self) {
        self.state.get_mut().pager = None;
        let guards = self.state.get_mut().views.kept.iter().filter_map(Weak::upgrade);
        let mut arrays: Vec<_> = guards.map(|guard| guard.array.clone()).collect();
        arrays.sort_by_key(|array| array.start);
        let mut rest = self.spaces.mapping.range();
        for array in arrays {
            self.spaces.mapping.release(rest.start..array.start);
            rest.start = array.end;
        }
        self.spaces.mapping.release(rest);
    }
}
