//! The young collection: a depth-first copy, which leaves an object next to its first child.
//!
//! Eden's survivors go to the empty survivor space, or to the old space once that is full. The
//! other survivor space's go to the old space. A young large object that is reached turns old where
//! it lies. Updating a slot is idempotent, so a root or a card may be seen twice.
//!
//! A copied object's header is overwritten with its new address, so every later reference to it finds the copy. The
//! work list holds slots and not objects: taking one copies its target if need be, updates it, and adds the copy's own
//! slots. The search starts from the dirty cards and the roots, and so never looks at a dead object.

use std::mem::take;
use std::ops::Range;

use layout::Ref;
use layout::object::status::{FORWARDED, TAG_MASK};

use crate::arena::Arena;
use crate::crew::Crew;
use crate::memory::prefetch;
use crate::object::{Classes, Object, Slot};
use crate::parallel::buffers::SharedSpace;
use crate::parallel::young::Evacuation;
use crate::references::{self, Discovered, Tracer};
use crate::roots::Roots;
use crate::spaces::{Bump, Spaces};
use crate::walk;

/// What a root and a byte of dirty card cost, in bytes copied.
const ROOT_COST: usize = 16;
const CARD_BYTES_PER_COST: usize = 4;
/// A large object that turns old brings the next full collection nearer, which a larger nursery might have avoided.
const LARGE_BYTES_PER_COST: usize = 8;

pub struct Scavenger<'a> {
    spaces: &'a Spaces,
    classes: Classes,
    /// Eden and the survivor space that is being emptied.
    from: Range<usize>,
    eden: Range<usize>,
    /// Nothing below this address is young.
    young_floor: usize,
    /// From this address on, objects move. The large ones below it can be young, but stay where they are.
    nursery_floor: usize,
    pub to: Bump,
    to_end: usize,
    pub old: Bump,
    /// Slots in the heap that may hold a young object.
    stack: Vec<Slot>,
    discovered: Discovered,
    /// The work besides copying, in bytes that could have been copied instead.
    pub overhead: usize,
}

/// Leaves the address of `copy` in the header of `object`.
///
/// # Safety
/// `object` is in the nursery, and its contents are at `copy`.
#[inline(always)]
pub unsafe fn forward(object: Ref, copy: Ref) {
    // SAFETY: the header is no longer needed.
    unsafe { *object.at::<usize>(0) = copy.0 | FORWARDED as usize };
}

/// # Safety
/// `object` is an object, or was one when the collection began.
#[inline(always)]
unsafe fn forwarded(object: Ref) -> Option<Ref> {
    // SAFETY: the caller's promise.
    let header = unsafe { *object.at::<usize>(0) };
    (header as u32 & TAG_MASK == FORWARDED).then_some(Ref(header & !(TAG_MASK as usize)))
}

/// # Safety
/// `from` is an object of `size` bytes, and `to` is the top of another space. Up to 31 more bytes are copied, since
/// whole chunks are faster than an exact length.
#[inline(always)]
unsafe fn copy_object(from: Ref, to: Ref, size: usize) {
    type Chunk = [u64; 4];
    // SAFETY: every space is followed by mapped memory, and what lies above a top is free.
    unsafe {
        *to.at::<Chunk>(0) = *from.at::<Chunk>(0);
        if size > 64 {
            std::ptr::copy_nonoverlapping(from.at::<u8>(32), to.at(32), size - 32);
        } else if size > 32 {
            *to.at::<Chunk>(32) = *from.at::<Chunk>(32);
        }
    }
}

impl<'a> Scavenger<'a> {
    /// Prepares to fill `capacity` bytes of survivor space number `to`.
    pub fn new(spaces: &'a Spaces, to: usize, capacity: usize, old: Bump, discovered: Discovered) -> Self {
        let eden = spaces.eden.clone();
        let [low, high] = &spaces.survivors;
        let start = spaces.survivors[to].start;
        Scavenger {
            spaces,
            classes: spaces.classes,
            from: if to == 0 { eden.start..high.end } else { low.start..eden.end },
            eden,
            young_floor: spaces.large.start,
            nursery_floor: spaces.large.end,
            to: Bump::empty(start),
            to_end: start + capacity,
            old,
            stack: Vec::with_capacity(1024),
            discovered,
            overhead: 0,
        }
    }

    /// Returns the references to enqueue.
    ///
    /// # Safety
    /// The world is stopped, and the roots and the cards are complete. With a crew, the old space has room for its gaps.
    pub unsafe fn run(
        &mut self,
        roots: &mut dyn Roots,
        arenas: [&Arena; 2],
        kept: &[Ref],
        crew: Option<&Crew>,
    ) -> Vec<Ref> {
        // SAFETY: the caller's promise; every root is null or an object.
        unsafe {
            match crew {
                Some(crew) => self.trace_with(crew, roots, arenas),
                None => self.trace_alone(roots, arenas),
            }
            for &array in kept {
                self.evacuate(array);
            }
            let pending = references::settle(self);
            roots.weak(false, &mut |root| {
                self.overhead += ROOT_COST;
                let is_live = self.is_live(*root);
                if is_live {
                    *root = self.evacuate(*root);
                }
                is_live
            });
            pending
        }
    }

    /// # Safety
    /// As for [`Scavenger::run`].
    unsafe fn trace_alone(&mut self, roots: &mut dyn Roots, arenas: [&Arena; 2]) {
        // SAFETY: the caller's promise; every root is null or an object.
        unsafe {
            self.scan_old_cards();
            for arena in arenas {
                self.scan_arena_cards(arena);
            }
            roots.strong(false, &mut |root| {
                self.overhead += ROOT_COST;
                if root.0 >= self.young_floor {
                    *root = self.evacuate(*root);
                    self.drain();
                }
            });
        }
    }

    /// Copies only the roots' own objects, since a root must be updated while it is presented. The crew does the rest.
    ///
    /// # Safety
    /// As for [`Scavenger::run`].
    unsafe fn trace_with(&mut self, crew: &Crew, roots: &mut dyn Roots, arenas: [&Arena; 2]) {
        let spaces = self.spaces;
        let tenured = self.old.used();
        // SAFETY: the caller's promise; every root is null or an object. This thread allocates nothing while the crew
        // has the free parts of the spaces.
        unsafe {
            roots.strong(false, &mut |root| {
                self.overhead += ROOT_COST;
                if root.0 >= self.young_floor {
                    *root = self.evacuate(*root);
                }
            });
            let to = SharedSpace::new(spaces, crew, self.to.top..self.to_end);
            let old = SharedSpace::new(spaces, crew, self.old.top..spaces.old.end);
            let evacuation = Evacuation { spaces, crew, from: self.from.clone(), to, old, tenured };
            let tally = evacuation.run(take(&mut self.stack), arenas, &mut self.discovered);
            self.to.top = evacuation.to.top();
            self.old.top = evacuation.old.top();
            self.overhead += tally.cards / CARD_BYTES_PER_COST + tally.large_objects / LARGE_BYTES_PER_COST;
        }
    }

    /// # Safety
    /// As for [`Scavenger::run`].
    unsafe fn scan_old_cards(&mut self) {
        let mut rest = self.old.used();
        // SAFETY: the old space is a sequence of objects, whose starts are recorded.
        unsafe {
            while let Some(run) = self.spaces.cards.take_run(rest.clone()) {
                let first = self.spaces.starts.covering(run.start);
                // The present top counts, and not the one in `rest`. An object that this collection has tenured may
                // lie on the last card, whose mark has just been taken.
                for object in walk::objects(self.classes, first.0..run.end.min(self.old.top)) {
                    self.scan(object, run.clone());
                }
                self.drain();
                self.overhead += run.len() / CARD_BYTES_PER_COST;
                rest.start = run.end;
            }
        }
    }

    /// # Safety
    /// As for [`Scavenger::run`], and the arena is one of the heap's.
    unsafe fn scan_arena_cards(&mut self, arena: &Arena) {
        let mut rest = arena.extent();
        // SAFETY: every block of an arena is an object.
        unsafe {
            while let Some(run) = self.spaces.cards.take_run(rest.clone()) {
                for object in arena.overlapping(run.clone()) {
                    // A young one is scanned whole, if it is reached.
                    if !self.spaces.is_young_large(object) {
                        self.scan(self.classes.view(object), run.clone());
                        self.overhead += run.len() / CARD_BYTES_PER_COST;
                    }
                }
                self.drain();
                rest.start = run.end;
            }
        }
    }

    /// Stacks the object's slots that may hold a young object. Of an array or of statics, only those in `window`.
    #[inline(always)]
    fn scan(&mut self, object: Object, window: Range<usize>) {
        let floor = self.young_floor;
        let stack = &mut self.stack;
        object.for_each_slot_near(window, |slot| {
            // SAFETY: it is a slot of the object.
            let target = unsafe { *slot };
            if target.0 >= floor {
                prefetch(target.0);
                stack.push(slot);
            }
        });
        if let Some(slot) = object.referent()
            // SAFETY: it is a slot of the object.
            && unsafe { *slot }.0 >= floor
            && !self.discovered.defer(object)
        {
            self.stack.push(slot);
        }
    }

    /// Updates every stacked slot, and those that this leads to.
    ///
    /// # Safety
    /// As for [`Scavenger::run`].
    #[inline(never)]
    unsafe fn drain(&mut self) {
        while let Some(slot) = self.stack.pop() {
            // SAFETY: only slots of live objects are stacked, and those are in the heap.
            unsafe {
                let target = self.evacuate(*slot);
                *slot = target;
                let is_old_to_young = target.0 >= self.nursery_floor && (slot as usize) < self.nursery_floor;
                if is_old_to_young {
                    self.spaces.cards.dirty(slot as usize);
                }
            }
        }
    }

    /// The address that `object` has after this collection. The slots of a new copy are stacked.
    ///
    /// # Safety
    /// `object` is null, an object, or was one when the collection began.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: Ref) -> Ref {
        // SAFETY: `object` is intact unless it is forwarded, and the old space has room for the
        // whole nursery.
        unsafe {
            if !self.from.contains(&object.0) {
                if self.spaces.is_young_large(object) {
                    self.tenure_large(object);
                }
                return object;
            }
            if let Some(copy) = forwarded(object) {
                return copy;
            }
            let view = self.classes.view(object);
            let size = view.size();
            let copy;
            if self.eden.contains(&object.0) && self.to.top + size <= self.to_end {
                copy = Ref(self.to.top);
                self.to.top += size;
            } else {
                copy = Ref(self.old.top);
                self.old.top += size;
                self.spaces.starts.record(copy, size);
            }
            copy_object(object, copy, size);
            forward(object, copy);
            self.scan(view.moved_to(copy), 0..usize::MAX);
            copy
        }
    }

    /// # Safety
    /// `object` is a young large object.
    #[cold]
    unsafe fn tenure_large(&mut self, object: Ref) {
        self.spaces.set_young_large(object, false);
        // SAFETY: the caller's promise.
        let object = unsafe { self.classes.view(object) };
        self.overhead += object.size() / LARGE_BYTES_PER_COST;
        self.scan(object, 0..usize::MAX);
    }
}

impl Tracer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn is_live(&self, object: Ref) -> bool {
        if self.from.contains(&object.0) {
            // SAFETY: the caller's promise.
            unsafe { forwarded(object) }.is_some()
        } else {
            !self.spaces.is_young_large(object)
        }
    }

    unsafe fn keep(&mut self, slot: Slot) {
        self.stack.push(slot);
        // SAFETY: the caller's promise.
        unsafe { self.drain() };
    }
}
