//! One thread's depth-first search for what is live.
//!
//! Marking mostly waits for memory. So an object that comes off the stack first passes through a short queue, while its
//! fields and its marks are fetched, and many such fetches are under way at once. An object that lies near the one that
//! refers to it has been fetched with that, and goes straight ahead.
//!
//! Several markers may share the bitmap. Each gathers the marks of one card before it publishes them, so two can scan
//! the same object. That does no harm, since marking writes nothing else.

use std::collections::VecDeque;
use std::ops::Range;

use layout::Ref;

use crate::bitmap::Pen;
use crate::memory::{CACHE_LINE, prefetch};
use crate::object::Object;
use crate::references::Discovered;
use crate::spaces::Spaces;

/// More would interleave so many paths that the processor's own prefetching loses track of them.
const FETCHES: usize = 8;
/// How many cache lines are fetched for an object and those that follow it.
const LINES: usize = 4;
/// Objects this close together are likely to come with each other.
const NEAR: usize = 256;
/// An array of references that is longer than this is scanned in parts.
const LONG_ARRAY: usize = 8 << 10;

pub struct Marker<'a> {
    spaces: &'a Spaces,
    pen: Pen<'a>,
    pub stack: Vec<Ref>,
    fetching: VecDeque<Ref>,
    near: Vec<Ref>,
    /// Marked arrays whose elements are yet to be scanned, with their addresses.
    pub long_arrays: Vec<(Ref, Range<usize>)>,
    pub discovered: Discovered,
}

impl<'a> Marker<'a> {
    pub fn new(spaces: &'a Spaces, discovered: Discovered) -> Marker<'a> {
        Marker {
            spaces,
            pen: spaces.marks.pen(),
            stack: Vec::new(),
            fetching: VecDeque::with_capacity(FETCHES),
            near: Vec::new(),
            long_arrays: Vec::new(),
            discovered,
        }
    }

    /// Takes on up to `steps` objects, and returns whether there may be more. Long arrays are left to the caller.
    ///
    /// # Safety
    /// The world is stopped, and the stack holds objects.
    #[inline(never)]
    pub unsafe fn advance(&mut self, steps: usize) -> bool {
        let has_more = (0..steps).all(|_| {
            let object = self.near.pop().or_else(|| self.next_fetched());
            // SAFETY: the caller's promise, and only objects are added.
            object.map(|object| unsafe { self.mark(object) }).is_some()
        });
        self.pen.publish();
        has_more
    }

    /// Stacks the elements that lie at these addresses.
    ///
    /// # Safety
    /// The world is stopped, and `array` is an object.
    pub unsafe fn scan_elements(&mut self, array: Ref, window: Range<usize>) {
        // SAFETY: the caller's promise.
        self.scan(unsafe { self.spaces.classes.view(array) }, window);
    }

    #[inline(always)]
    fn next_fetched(&mut self) -> Option<Ref> {
        while self.fetching.len() < FETCHES
            && let Some(object) = self.stack.pop()
        {
            (0..LINES).for_each(|line| prefetch(object.0 + line * CACHE_LINE));
            self.spaces.marks.prefetch(object);
            self.fetching.push_back(object);
        }
        self.fetching.pop_front()
    }

    /// # Safety
    /// `address` is that of an object.
    #[inline(always)]
    unsafe fn mark(&mut self, address: Ref) {
        // SAFETY: the caller's promise. The slots of an object hold objects or null.
        unsafe {
            if self.pen.is_marked(address) {
                return;
            }
            let object = self.spaces.classes.view(address);
            self.pen.mark(address, self.spaces.bytes_to_mark(object));
            // A class lives as long as its mirror, and must outlive its instances.
            let mirror = object.class.mirror;
            if object.class.unloadable && !mirror.is_null() && !self.pen.is_marked(mirror) {
                self.stack.push(mirror);
            }
            match object.long_array(LONG_ARRAY) {
                Some(whole) => self.long_arrays.push((address, whole)),
                None => self.scan(object, 0..usize::MAX),
            }
            if let Some(slot) = object.referent()
                && !(*slot).is_null()
                && !self.discovered.defer(object)
            {
                self.stack.push(*slot);
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Object, window: Range<usize>) {
        object.for_each_slot_near(window, |slot| {
            // SAFETY: it is a slot of the object, and holds an object or null. Marking writes no slot.
            let target = unsafe { *slot };
            if target.0.abs_diff(slot as usize) < NEAR {
                self.near.push(target);
            } else if !target.is_null() {
                self.stack.push(target);
            }
        });
    }
}
