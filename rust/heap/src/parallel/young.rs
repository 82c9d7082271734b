//! Copying by a crew.
//!
//! A worker claims an object by swapping its header for [`CLAIMED`], and at once replaces that with the address of the
//! copy. Only it writes and scans the copy. The others want just the address, so nothing needs to be ordered.
//!
//! Two workers may meet at a slot, since an instance can lie on the cards of both. They then store the same value. All
//! dirty cards are cleaned before any slot is updated, so no worker can lose another's mark.

use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use layout::object::status::{FORWARDED, TAG_MASK};
use layout::object::{CLASS_OFFSET, HEADER_SIZE};
use layout::{ClassId, Ref};
use parking_lot::Mutex;

use super::buffers::{Buffer, SharedSpace};
use crate::arena::Arena;
use crate::crew::{Crew, Others, Worker};
use crate::memory::{CACHE_LINE, prefetch};
use crate::object::{Object, Slot};
use crate::references::Discovered;
use crate::spaces::Spaces;
use crate::walk;

/// The header of an object that is forwarded, but not yet to anywhere.
const CLAIMED: usize = FORWARDED as usize;
/// How far ahead of a copy its buffer is fetched.
const WRITE_AHEAD: usize = 256;

/// How much is fetched around the target of an old slot, most of it below.
const NEIGHBOURHOOD: usize = 5 * CACHE_LINE;

/// What the workers of a young collection have in common.
pub struct Evacuation<'a> {
    pub spaces: &'a Spaces,
    pub crew: &'a Crew,
    /// Eden and the survivor space that is being emptied.
    pub from: Range<usize>,
    pub to: SharedSpace<'a>,
    pub old: SharedSpace<'a>,
    /// The part of the old space that was in use before this collection.
    pub tenured: Range<usize>,
}

/// What a crew has done besides copying, in bytes.
#[derive(Default)]
pub struct Tally {
    pub cards: usize,
    pub large_objects: usize,
}

enum Task<'a> {
    /// By their addresses.
    Slots(Vec<usize>),
    /// The elements of a live array that lie at these addresses.
    Elements(Ref, Range<usize>),
    /// Runs of cards that were dirty, in an arena or else in the old space.
    Cards(Option<&'a Arena>, Vec<Range<usize>>),
}

/// Only [`Evacuation::run`] makes one, whose promise covers all its tasks.
struct Copier<'a> {
    shared: &'a Evacuation<'a>,
    spaces: &'a Spaces,
    to: Buffer<'a>,
    old: Buffer<'a>,
    /// The addresses of slots that may hold a young object.
    stack: Vec<usize>,
    /// Large objects that this worker has tenured, and has yet to scan.
    large: Vec<Ref>,
    discovered: Discovered,
    tally: Tally,
}

impl Evacuation<'_> {
    /// Updates `slots`, the slots on dirty cards, and all that these lead to.
    ///
    /// # Safety
    /// The world is stopped, the cards are complete, and the arenas are the heap's. `slots` belong to live objects.
    /// The old space has [room](super::buffers::room_needed) for the whole nursery.
    pub unsafe fn run(&self, slots: Vec<Slot>, arenas: [&Arena; 2], discovered: &mut Discovered) -> Tally {
        // SAFETY: the caller's promise.
        let mut tasks = unsafe { self.take_cards(arenas) };
        tasks.push(Task::Slots(slots.into_iter().map(|slot| slot as usize).collect()));
        let blank = discovered.blank();
        let new_copier = || Copier {
            shared: self,
            spaces: self.spaces,
            to: Buffer::new(&self.to),
            old: Buffer::new(&self.old),
            stack: Vec::new(),
            large: Vec::new(),
            discovered: blank.blank(),
            tally: Tally::default(),
        };
        let mut tally = Tally::default();
        discovered.merge(self.crew.search(tasks, new_copier).map(|copier| {
            tally.cards += copier.tally.cards;
            tally.large_objects += copier.tally.large_objects;
            copier.discovered
        }));
        tally
    }

    /// Cleans every dirty card, and returns the tasks of scanning them.
    ///
    /// # Safety
    /// As for [`Evacuation::run`].
    unsafe fn take_cards<'a>(&self, arenas: [&'a Arena; 2]) -> Vec<Task<'a>> {
        let spaces =
            arenas.map(|arena| (Some(arena), arena.extent())).into_iter().chain([(None, self.tenured.clone())]);
        let stripes = spaces.flat_map(|(arena, used)| self.crew.grain.split(used).map(move |stripe| (arena, stripe)));
        let tasks = Mutex::new(Vec::new());
        self.crew.for_each(&Vec::from_iter(stripes), |(arena, stripe)| {
            let mut rest = stripe.clone();
            let mut runs = Vec::new();
            // SAFETY: the stripe is in the heap, and no other has any of its cards.
            while let Some(run) = unsafe { self.spaces.cards.take_run(rest.clone()) } {
                rest.start = run.end;
                runs.push(run);
            }
            if !runs.is_empty() {
                tasks.lock().push(Task::Cards(*arena, runs));
            }
        });
        tasks.into_inner()
    }
}

/// # Safety
/// `address` is that of a slot or a header.
#[inline(always)]
unsafe fn word<'a>(address: usize) -> &'a AtomicUsize {
    // SAFETY: both are aligned words, which workers write only through this function.
    unsafe { AtomicUsize::from_ptr(address as *mut usize) }
}

/// What an old object refers to lies anywhere in eden, but the objects that were made for it lie next to it.
///
/// # Safety
/// `slot` is the address of one.
#[inline(always)]
unsafe fn prefetch_around(slot: usize) {
    // SAFETY: the caller's promise.
    let target = unsafe { word(slot) }.load(Relaxed);
    (0..NEIGHBOURHOOD)
        .step_by(CACHE_LINE)
        .for_each(|offset| prefetch(target.wrapping_add(CACHE_LINE).wrapping_sub(offset)));
}

impl<'a> Worker for Copier<'a> {
    type Task = Task<'a>;

    fn perform(&mut self, task: Task<'a>, others: &Others<Task<'a>>) {
        match task {
            Task::Slots(slots) => self.stack.extend(slots),
            // SAFETY: a large array stays where it is.
            Task::Elements(array, window) => self.scan(unsafe { self.spaces.classes.view(array) }, window),
            Task::Cards(arena, runs) => {
                for run in runs {
                    self.scan_cards(arena, run);
                    // SAFETY: only slots are stacked.
                    self.stack.iter().for_each(|&slot| unsafe { prefetch_around(slot) });
                    self.drain(others);
                }
            }
        }
        self.drain(others);
        while !self.large.is_empty() {
            take(&mut self.large).into_iter().for_each(|object| self.scan_large(object, others));
            self.drain(others);
        }
    }
}

impl<'a> Copier<'a> {
    fn scan_cards(&mut self, arena: Option<&Arena>, run: Range<usize>) {
        let spaces = self.spaces;
        self.tally.cards += run.len();
        // SAFETY: every block of an arena is an object, and the tenured part of the old space has its starts recorded.
        unsafe {
            if let Some(arena) = arena {
                // A young one is scanned whole, if it is reached.
                for object in arena.overlapping(run.clone()).filter(|&object| !spaces.is_young_large(object)) {
                    self.scan(spaces.classes.view(object), run.clone());
                }
            } else {
                let starts = spaces.starts.covering(run.start).0..run.end.min(self.shared.tenured.end);
                walk::objects(spaces.classes, starts).for_each(|object| self.scan(object, run.clone()));
            }
        }
    }

    fn scan_large(&mut self, address: Ref, others: &Others<Task<'a>>) {
        // SAFETY: it is a large object, which stays where it is.
        let object = unsafe { self.spaces.classes.view(address) };
        self.tally.large_objects += object.size();
        let grain = self.shared.crew.grain;
        match object.long_array(grain.bytes) {
            Some(whole) => grain.split(whole).for_each(|part| others.give(Task::Elements(address, part))),
            None => self.scan(object, 0..usize::MAX),
        }
    }

    /// Stacks the object's slots that may hold a young object. Of an array or of statics, only those in `window`.
    #[inline(always)]
    fn scan(&mut self, object: Object, window: Range<usize>) {
        let floor = self.spaces.large.start;
        // SAFETY: it is given only slots of the object.
        let target_of = |slot: Slot| unsafe { word(slot as usize) }.load(Relaxed);
        let stack = &mut self.stack;
        object.for_each_slot_near(window, |slot| {
            let target = target_of(slot);
            if target >= floor {
                prefetch(target);
                stack.push(slot as usize);
            }
        });
        if let Some(slot) = object.referent()
            && target_of(slot) >= floor
            && !self.discovered.defer(object)
        {
            self.stack.push(slot as usize);
        }
    }

    /// Updates every stacked slot, and those that this leads to, or has others do so.
    #[inline(never)]
    fn drain(&mut self, others: &Others<Task<'a>>) {
        let nursery_floor = self.spaces.large.end;
        loop {
            for _ in 0..self.shared.crew.grain.steps {
                let Some(slot) = self.stack.pop() else { return };
                // SAFETY: only slots of live objects are stacked, and those are in the heap.
                unsafe {
                    let target = self.evacuate(Ref(word(slot).load(Relaxed)));
                    word(slot).store(target.0, Relaxed);
                    if target.0 >= nursery_floor && slot < nursery_floor {
                        self.spaces.cards.dirty(slot);
                    }
                }
            }
            others.share(&mut self.stack, Task::Slots);
        }
    }

    /// The address that `object` has after this collection. The slots of a new copy are stacked.
    ///
    /// # Safety
    /// `object` is null, an object, or was one when the collection began.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: Ref) -> Ref {
        if !self.shared.from.contains(&object.0) {
            if self.spaces.claim_young_large(object) {
                self.large.push(object);
            }
            return object;
        }
        // SAFETY: the caller's promise.
        let header = unsafe { word(object.0) };
        loop {
            let seen = header.load(Relaxed);
            if seen == CLAIMED {
                std::thread::yield_now();
            } else if seen as u32 & TAG_MASK == FORWARDED {
                return Ref(seen & !(TAG_MASK as usize));
            } else if header.compare_exchange(seen, CLAIMED, Relaxed, Relaxed).is_ok() {
                // SAFETY: it has just been claimed.
                return unsafe { self.copy(object, seen) };
            }
        }
    }

    /// # Safety
    /// This worker has claimed `object`, which had this header.
    #[inline(always)]
    unsafe fn copy(&mut self, object: Ref, header: usize) -> Ref {
        let spaces = self.spaces;
        // SAFETY: all but the header is intact, and the memory of the copy is this worker's.
        unsafe {
            let view = spaces.classes.view_as(object, ClassId((header >> (8 * CLASS_OFFSET)) as u32));
            let size = view.size();
            let survivor = if spaces.eden.contains(&object.0) { self.to.allocate(size) } else { None };
            let copy = survivor.or_else(|| self.old.allocate(size)).expect("the old space has room for the nursery");
            word(object.0).store(copy.0 | FORWARDED as usize, Relaxed);
            if survivor.is_none() {
                spaces.starts.record(copy, size);
            }
            prefetch(copy.0 + WRITE_AHEAD);
            *copy.at(0) = header;
            std::ptr::copy_nonoverlapping(object.at::<u8>(HEADER_SIZE), copy.at(HEADER_SIZE), size - HEADER_SIZE);
            self.scan(view.moved_to(copy), 0..usize::MAX);
            copy
        }
    }
}
