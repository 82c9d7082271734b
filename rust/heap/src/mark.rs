//! The first half of a full collection: finding what is live.

use std::mem::take;

use layout::Ref;

use crate::crew::{COARSE, Crew};
use crate::marker::Marker;
use crate::object::Slot;
use crate::parallel;
use crate::references::{self, Discovered, Tracer};
use crate::roots::Roots;
use crate::spaces::Spaces;

/// The part of the work that stays with the thread that collects.
struct Marking<'a> {
    spaces: &'a Spaces,
    roots: &'a mut dyn Roots,
    marker: Marker<'a>,
}

/// Marks all that is reachable, and returns the references to enqueue.
///
/// # Safety
/// The world is stopped, the bitmap is clear, and the roots are complete. They and `kept` give only objects.
pub unsafe fn run(
    spaces: &Spaces,
    roots: &mut dyn Roots,
    kept: &[Ref],
    discovered: Discovered,
    crew: Option<&Crew>,
) -> Vec<Ref> {
    let mut marker = Marker::new(spaces, discovered);
    marker.stack.extend(kept);
    roots.strong(true, &mut |root| marker.stack.extend(spaces.all().contains(&root.0).then_some(*root)));
    // SAFETY: the stack holds objects.
    unsafe {
        if let Some(crew) = crew {
            parallel::mark::run(crew, spaces, take(&mut marker.stack), &mut marker.discovered);
        }
        let mut marking = Marking { spaces, roots, marker };
        marking.drain();
        references::settle(&mut marking)
    }
}

impl Marking<'_> {
    /// Marks from the objects that `ask` gets out of the roots, and returns whether there were any.
    fn keep_given(&mut self, ask: impl FnOnce(&mut dyn Roots, &mut dyn FnMut(Ref))) -> bool {
        ask(self.roots, &mut |object| self.marker.stack.extend((!object.is_null()).then_some(object)));
        let has_any = !self.marker.stack.is_empty();
        // SAFETY: the caller of `run` answers for the roots, so the stack holds objects.
        unsafe { self.drain() };
        has_any
    }

    /// Marks all that the stack leads to.
    ///
    /// # Safety
    /// The stack holds objects.
    unsafe fn drain(&mut self) {
        // SAFETY: the caller's promise, and only objects are set aside as long arrays.
        unsafe {
            self.marker.advance(usize::MAX);
            while let Some((array, whole)) = self.marker.long_arrays.pop() {
                for part in COARSE.split(whole) {
                    self.marker.scan_elements(array, part);
                    self.marker.advance(usize::MAX);
                }
            }
        }
    }
}

impl Tracer for Marking<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.marker.discovered
    }

    unsafe fn is_live(&self, object: Ref) -> bool {
        // SAFETY: an object is in the heap.
        unsafe { self.spaces.marks.is_marked(object) }
    }

    unsafe fn keep(&mut self, slot: Slot) {
        // SAFETY: the slot holds an object.
        unsafe {
            self.marker.stack.push(*slot);
            self.drain();
        }
    }

    fn keep_dependents(&mut self) {
        let spaces = self.spaces;
        let is_live = |object| spaces.is_marked(object);
        while self.keep_given(|roots, keep| roots.dependent(&is_live, keep)) {}
    }

    fn revive(&mut self) -> bool {
        self.keep_given(|roots, keep| roots.revived(keep))
    }
}
