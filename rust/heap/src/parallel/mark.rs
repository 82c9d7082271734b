//! Marking by a crew. Whoever sets an object's first bit scans it.
//!
//! Marking mostly waits for memory. So an object that comes off the stack first passes through a short queue, while its
//! fields and its marks are fetched, and many such fetches are under way at once. Only then is it tested for a mark.

use std::collections::VecDeque;
use std::ops::Range;

use layout::Ref;

use crate::crew::{Crew, Grain, Others, Worker};
use crate::memory::prefetch;
use crate::object::Object;
use crate::references::Discovered;
use crate::spaces::Spaces;

/// More would interleave so many paths that the processor's own prefetching loses track of them.
const FETCHES: usize = 8;
/// Most objects end within this many bytes, which may be on the next cache line.
const FIELDS: usize = 32;

enum Task {
    Objects(Vec<Ref>),
    /// The elements of a marked array that lie at these addresses.
    Elements(Ref, Range<usize>),
}

/// Only [`run`] makes one, whose promise covers all its tasks.
struct Marker<'a> {
    spaces: &'a Spaces,
    grain: Grain,
    stack: Vec<Ref>,
    fetching: VecDeque<Ref>,
    discovered: Discovered,
}

/// Marks `objects` and all that they lead to.
///
/// # Safety
/// The world is stopped, and they are objects.
pub unsafe fn run(crew: &Crew, spaces: &Spaces, objects: Vec<Ref>, discovered: &mut Discovered) {
    let blank = discovered.blank();
    let new_marker = || Marker {
        spaces,
        grain: crew.grain,
        stack: Vec::new(),
        fetching: VecDeque::with_capacity(FETCHES),
        discovered: blank.blank(),
    };
    discovered.merge(crew.search(vec![Task::Objects(objects)], new_marker).map(|marker| marker.discovered));
}

impl Worker for Marker<'_> {
    type Task = Task;

    fn perform(&mut self, task: Task, others: &Others<Task>) {
        match task {
            Task::Objects(objects) => self.stack.extend(objects),
            // SAFETY: the array has been marked.
            Task::Elements(array, window) => self.scan(unsafe { self.spaces.classes.view(array) }, window),
        }
        loop {
            for _ in 0..self.grain.steps {
                let Some(object) = self.next_object() else { return };
                // SAFETY: only objects are stacked.
                unsafe { self.mark(object, others) };
            }
            others.share(&mut self.stack, Task::Objects);
        }
    }
}

impl Marker<'_> {
    #[inline(always)]
    fn next_object(&mut self) -> Option<Ref> {
        while self.fetching.len() < FETCHES
            && let Some(object) = self.stack.pop()
        {
            prefetch(object.0);
            prefetch(object.0 + FIELDS);
            self.spaces.marks.prefetch(object);
            self.fetching.push_back(object);
        }
        self.fetching.pop_front()
    }

    /// # Safety
    /// `address` is that of an object.
    #[inline(always)]
    unsafe fn mark(&mut self, address: Ref, others: &Others<Task>) {
        // SAFETY: the caller's promise. The slots of an object hold objects or null.
        unsafe {
            if self.spaces.marks.is_marked(address) {
                return;
            }
            let object = self.spaces.classes.view(address);
            if !self.spaces.marks.claim(address, self.spaces.bytes_to_mark(object)) {
                return;
            }
            match object.long_array(self.grain.bytes) {
                Some(whole) => self.grain.split(whole).for_each(|part| others.give(Task::Elements(address, part))),
                None => self.scan(object, 0..usize::MAX),
            }
            if object.class.unloadable {
                self.reach(object.class.mirror);
            }
            if let Some(slot) = object.referent()
                && !(*slot).is_null()
                && !self.discovered.defer(object)
            {
                self.reach(*slot);
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Object, window: Range<usize>) {
        // SAFETY: it is a slot of the object, and holds an object or null. Marking writes no slot.
        object.for_each_slot_near(window, |slot| self.reach(unsafe { *slot }));
    }

    #[inline(always)]
    fn reach(&mut self, target: Ref) {
        if !target.is_null() {
            self.stack.push(target);
        }
    }
}
