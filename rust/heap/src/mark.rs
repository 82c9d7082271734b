//! The first half of a full collection: finding what is live.
//!
//! The bitmap has a bit for each word, so one `u64` for each card. Every word of a movable object is
//! marked, which lets compaction find an address by counting bits; of a fixed object, just the first.

use std::io;
use std::ops::Range;

use layout::Ref;

use crate::Roots;
use crate::memory::{CARD, Table, prefetch};
use crate::object::{Slot, WORD};
use crate::references::{self, Discovered, Tracer};
use crate::spaces::Spaces;

const _: () = assert!(CARD == 64 * WORD);

/// All zeros outside a full collection. Every address that it is given must be in the heap.
pub struct Bitmap(Table<u64>);

#[inline(always)]
pub fn bit_index(address: usize) -> usize {
    address / WORD % 64
}

impl Bitmap {
    pub fn new(heap: &Range<usize>) -> io::Result<Bitmap> {
        Table::new(heap).map(Bitmap)
    }

    /// The bits of the card that holds `address`.
    #[inline(always)]
    pub unsafe fn card(&self, address: usize) -> u64 {
        // SAFETY: the table covers the heap.
        unsafe { *self.0.entry(address) }
    }

    #[inline(always)]
    pub unsafe fn is_marked(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.card(object.0) >> bit_index(object.0) & 1 != 0 }
    }

    /// Marks the words of an unmarked object, or unmarks those of a marked one.
    #[inline(always)]
    pub unsafe fn flip(&self, object: Ref, size: usize) {
        let mut entry = self.0.entry(object.0);
        let mut first = bit_index(object.0);
        let mut words = size / WORD;
        // SAFETY: the table covers the object.
        unsafe {
            while first + words > 64 {
                *entry ^= u64::MAX << first;
                (entry, first, words) = (entry.add(1), 0, first + words - 64);
            }
            *entry ^= u64::MAX >> (64 - words) << first;
        }
    }

    /// The first word in `range` whose bit equals `marked`, or else the range's end.
    #[inline(always)]
    pub unsafe fn find(&self, range: Range<usize>, marked: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            // SAFETY: the caller's promise.
            let bits = unsafe { self.card(address) };
            let bits = if marked { bits } else { !bits } >> bit_index(address);
            if bits != 0 {
                return range.end.min(address + bits.trailing_zeros() as usize * WORD);
            }
            address = (address / CARD + 1) * CARD;
        }
        range.end
    }

    pub fn clear(&self) {
        self.0.reset();
    }
}

struct Marker<'a> {
    spaces: &'a Spaces,
    roots: &'a mut dyn Roots,
    stack: Vec<Ref>,
    discovered: Discovered,
}

/// Marks all that is reachable, and returns the references to enqueue.
///
/// # Safety
/// The world is stopped, and the roots are complete.
pub unsafe fn run(spaces: &Spaces, roots: &mut dyn Roots, kept: &[Ref], discovered: Discovered) -> Vec<Ref> {
    let mut marker = Marker { spaces, roots, stack: kept.to_vec(), discovered };
    marker.roots.strong(true, &mut |root| {
        if spaces.all().contains(&root.0) {
            marker.stack.push(*root);
        }
    });
    // SAFETY: the stack holds objects.
    unsafe {
        marker.drain();
        references::settle(&mut marker)
    }
}

impl Marker<'_> {
    /// Marks from the objects that `ask` gets out of the roots, and returns whether there were any.
    fn keep_given(&mut self, ask: impl FnOnce(&mut dyn Roots, &mut dyn FnMut(Ref))) -> bool {
        ask(self.roots, &mut |object| self.stack.extend((!object.is_null()).then_some(object)));
        let has_any = !self.stack.is_empty();
        // SAFETY: the caller of `run` answers for the roots, so the stack holds objects.
        unsafe { self.drain() };
        has_any
    }

    unsafe fn drain(&mut self) {
        let Marker { spaces, stack, discovered, .. } = self;
        while let Some(address) = stack.pop() {
            // SAFETY: the stack holds objects, whose slots hold objects or null.
            unsafe {
                if spaces.marks.is_marked(address) {
                    continue;
                }
                let object = spaces.classes.view(address);
                let is_fixed = address.0 < spaces.old.start || spaces.large.contains(&address.0);
                spaces.marks.flip(address, if is_fixed { WORD } else { object.size() });
                let mut reach = |target: Ref| {
                    if !target.is_null() && !spaces.marks.is_marked(target) {
                        prefetch(target.0);
                        stack.push(target);
                    }
                };
                object.for_each_slot(|slot| reach(*slot));
                if object.class.unloadable {
                    reach(object.class.mirror);
                }
                if let Some(slot) = object.referent()
                    && !(*slot).is_null()
                    && !discovered.defer(object)
                {
                    reach(*slot);
                }
            }
        }
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_live(&self, object: Ref) -> bool {
        // SAFETY: only referents that are not null are asked about.
        unsafe { self.spaces.marks.is_marked(object) }
    }

    unsafe fn keep(&mut self, slot: Slot) {
        // SAFETY: the slot holds an object.
        unsafe {
            self.stack.push(*slot);
            self.drain();
        }
    }

    fn keep_dependents(&mut self) {
        let marks = &self.spaces.marks;
        // SAFETY: the roots ask only about objects.
        let is_live = |object: Ref| unsafe { marks.is_marked(object) };
        while self.keep_given(|roots, keep| roots.dependent(&is_live, keep)) {}
    }

    fn revive(&mut self) -> bool {
        self.keep_given(|roots, keep| roots.revived(keep))
    }
}
