//! Object allocation and garbage collection: precise, moving, generational, and stop-the-world.
//!
//! Small objects start in eden, are copied to a survivor space and then to the old space, which a
//! full collection compacts. Large and pinned objects never move. A large object is young until it
//! has survived a collection, so short-lived buffers die without a full one; a pinned object is old
//! from the start.
//!
//! The heap knows objects only through [`layout::ClassInfo`], and the rest of the VM only through
//! [`Roots`].

mod arena;
mod cards;
mod collect;
mod compact;
mod eden;
mod fork;
mod mark;
mod memory;
mod object;
mod references;
mod sizing;
mod spaces;
mod verify;
mod views;
mod walk;
mod young;

use std::io;
use std::sync::Weak;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use layout::Ref;
use layout::object::{ELEMENTS_OFFSET, MAX_SMALL_SIZE};
use layout::thread::Tlab;
use parking_lot::Mutex;

use crate::arena::Arena;
use crate::eden::Eden;
use crate::memory::CARD;
use crate::sizing::Sizing;
use crate::spaces::{Bump, Spaces};
use crate::views::Views;

const LARGEST_HEAP: usize = 1 << 40;
/// The elements of a large array start on a cache line.
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Young,
    Full,
    /// The last resort before an `OutOfMemoryError`: a full collection that clears soft references.
    Last,
}

/// The references from outside the heap. While it is asked for them, the VM must not read objects
/// or take the heap's lock (by allocating or asking for statistics); `after_marking` may read them.
pub trait Roots {
    /// May be called several times in one collection, and may present null, or a slot twice. Unless
    /// `full`, it may leave out objects that are not young.
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref));
    /// Called once, and presents each slot once, though `strong` may present it too. `visit` answers
    /// false for a dead object.
    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool);
    /// Called in a full collection before anything moves or is freed, to pick classes to unload.
    /// Their records must stay readable until the collection ends.
    fn after_marking(&mut self, is_live: &dyn Fn(Ref) -> bool);
    /// In a full collection, gives `keep` the objects that are live because certain others are. It is called each time
    /// that marking has run dry.
    fn dependent(&mut self, _is_live: &dyn Fn(Ref) -> bool, _keep: &mut dyn FnMut(Ref)) {}
    /// In a full collection, gives `keep` dead objects that must last until the next. Like objects with finalisers,
    /// they lose their weak references, but not their phantom ones.
    fn revived(&mut self, _keep: &mut dyn FnMut(Ref)) {}
}

#[derive(Debug)]
pub struct Outcome {
    pub full: bool,
    /// Whether the live objects exceed the maximum.
    pub exhausted: bool,
    /// References to enqueue. They have been cleared, or if final, made inactive.
    pub pending: Vec<Ref>,
}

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

struct State {
    eden_start: usize,
    /// The survivor space that is in use.
    survivors: Bump,
    old: Bump,
    pinned: Arena,
    large: Arena,
    young_large: Vec<Ref>,
    young_large_bytes: usize,
    sizing: Sizing,
    /// An allocation has failed that only a full collection can make room for.
    is_short_of_room: bool,
    views: Views,
    next_offset: usize,
    poison: Option<u8>,
    collections: u64,
    full_collections: u64,
    paused: Duration,
}

impl State {
    /// The bytes that only a full collection can free.
    fn tenured(&self) -> usize {
        self.old.used().len() + self.pinned.used() + self.large.used() - self.young_large_bytes
    }

    fn has_room(&mut self, size: usize, max: usize) -> bool {
        self.is_short_of_room |= size > max.saturating_sub(self.tenured());
        size <= max.saturating_sub(self.tenured() + self.young_large_bytes)
    }
}

impl Heap {
    /// `class_base` plus a class id is the address of the class's record.
    pub fn new(max_bytes: usize, class_base: usize) -> io::Result<Heap> {
        if max_bytes > LARGEST_HEAP {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a heap can be at most 1 TB"));
        }
        let spaces = Spaces::new(max_bytes, class_base)?;
        let state = State {
            eden_start: spaces.eden.start,
            survivors: Bump::empty(spaces.survivors[0].start),
            old: Bump::empty(spaces.old.start),
            pinned: Arena::new(spaces.pinned.clone(), ELEMENTS_OFFSET),
            large: Arena::new(spaces.large.start + CACHE_LINE - ELEMENTS_OFFSET..spaces.large.end, CACHE_LINE),
            young_large: Vec::new(),
            young_large_bytes: 0,
            sizing: Sizing::new(max_bytes),
            is_short_of_room: false,
            views: Views::default(),
            next_offset: 0,
            poison: None,
            collections: 0,
            full_collections: 0,
            paused: Duration::ZERO,
        };
        let heap = Heap { max: max_bytes, spaces, eden: Eden::default(), state: Mutex::new(state) };
        heap.reopen_eden(&mut heap.state.lock(), heap.spaces.eden.start, false);
        Ok(heap)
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
        if (self.spaces.pinned.start..self.spaces.large.end).contains(&slot) {
            // SAFETY: the slot is in the heap.
            unsafe { self.spaces.cards.dirty(slot) };
        }
    }

    #[inline]
    pub fn write_barrier_range(&self, start: usize, bytes: usize) {
        if start < self.spaces.large.end {
            (start / CARD..(start + bytes).div_ceil(CARD)).for_each(|card| self.write_barrier(card * CARD));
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

    /// Allocates `size` zeroed young bytes that did not fit in `tlab`, and renews that as a rule.
    /// Fails when eden is full. With `overdraw` it goes on into a reserve instead, and
    /// [`Heap::wants_collection`] turns true.
    #[inline]
    pub fn refill(&self, tlab: &Tlab, size: usize, overdraw: bool) -> Option<Ref> {
        assert!(size <= MAX_SMALL_SIZE);
        self.eden.refill(tlab, size, overdraw)
    }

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

    /// Gives the offset of `Reference.next`. A final reference is active while that field is null.
    pub fn set_final_reference_next_offset(&self, offset: usize) {
        self.state.lock().next_offset = offset;
    }

    /// Whether collections overwrite the memory that they vacate, so that stale references fail soon.
    pub fn set_poison(&self, poison: bool) {
        self.state.lock().poison = poison.then_some(collect::POISON);
    }

    pub fn stats(&self) -> Stats {
        let state = self.state.lock();
        let nursery = self.eden.top.load(Relaxed) - state.eden_start + state.survivors.used().len();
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
