//! The first half of a full collection: finding what is live.
//!
//! It is a depth-first search from the roots, with a stack of its own. An object is marked when it comes off the stack
//! and not when it goes on, which gives the prefetch of its header time to complete.

use std::mem::take;

use layout::Ref;

use crate::crew::Crew;
use crate::memory::prefetch;
use crate::object::Slot;
use crate::parallel;
use crate::references::{self, Discovered, Tracer};
use crate::roots::Roots;
use crate::spaces::Spaces;

struct Marker<'a> {
    spaces: &'a Spaces,
    roots: &'a mut dyn Roots,
    stack: Vec<Ref>,
    discovered: Discovered,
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
    let mut marker = Marker { spaces, roots, stack: kept.to_vec(), discovered };
    marker.roots.strong(true, &mut |root| {
        if spaces.all().contains(&root.0) {
            marker.stack.push(*root);
        }
    });
    // SAFETY: the stack holds objects.
    unsafe {
        match crew {
            Some(crew) => parallel::mark::run(crew, spaces, take(&mut marker.stack), &mut marker.discovered),
            None => marker.drain(),
        }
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

    /// Marks all that the stack leads to.
    ///
    /// # Safety
    /// The stack holds objects.
    unsafe fn drain(&mut self) {
        let Marker { spaces, stack, discovered, .. } = self;
        while let Some(address) = stack.pop() {
            // SAFETY: the stack holds objects, whose slots hold objects or null.
            unsafe {
                if spaces.marks.is_marked(address) {
                    continue;
                }
                let object = spaces.classes.view(address);
                spaces.marks.flip(address, spaces.bytes_to_mark(object));
                let mut reach = |target: Ref| {
                    if !target.is_null() && !spaces.marks.is_marked(target) {
                        prefetch(target.0);
                        stack.push(target);
                    }
                };
                object.for_each_slot(|slot| reach(*slot));
                // A class lives as long as its mirror, and must outlive its instances.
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

    unsafe fn is_live(&self, object: Ref) -> bool {
        // SAFETY: an object is in the heap.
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
        let spaces = self.spaces;
        let is_live = |object| spaces.is_marked(object);
        while self.keep_given(|roots, keep| roots.dependent(&is_live, keep)) {}
    }

    fn revive(&mut self) -> bool {
        self.keep_given(|roots, keep| roots.revived(keep))
    }
}
