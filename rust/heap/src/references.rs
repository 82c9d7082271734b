//! `java.lang.ref`: which referents a collection clears, and which it revives for finalization.
//!
//! Tracing sets references aside instead of following them. Afterwards they are settled from the
//! strongest kind to the weakest: soft and weak, final, phantom.

use std::mem::take;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use layout::object::REFERENT_OFFSET;
use layout::{Ref, Shape};

use crate::object::{Object, Slot};

/// What settling needs from a collector.
pub trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    /// Whether tracing has reached the object so far, or this collection leaves it alone.
    ///
    /// # Safety
    /// `object` is an object, or was one when the collection began.
    unsafe fn is_live(&self, object: Ref) -> bool;
    /// Treats a slot of a live object as strong, and traces all that it leads to.
    ///
    /// # Safety
    /// `slot` holds a reference that the collector has not updated, or has updated in this collection.
    unsafe fn keep(&mut self, slot: Slot);
    /// Traces what the roots want because of what has been kept since the last call.
    fn keep_dependents(&mut self) {}
    /// Traces the dead objects that the roots revive, and returns whether there were any.
    fn revive(&mut self) -> bool {
        false
    }
}

/// The references that tracing has set aside, by when they are settled.
#[derive(Default)]
pub struct Discovered {
    /// Otherwise soft references are as good as strong ones.
    clear_soft: bool,
    /// The offset of `Reference.next`; 0 while it is unknown, when nothing is finalized.
    next_offset: usize,
    weak: Vec<Ref>,
    finals: Vec<Ref>,
    phantom: Vec<Ref>,
}

impl Discovered {
    /// # Safety
    /// `next_offset` is 0, or the offset of a reference field that every `FinalReference` has.
    pub unsafe fn new(clear_soft: bool, next_offset: usize) -> Discovered {
        Discovered { clear_soft, next_offset, ..Discovered::default() }
    }

    /// Empty lists with the same rules, for a worker.
    pub fn blank(&self) -> Discovered {
        Discovered { clear_soft: self.clear_soft, next_offset: self.next_offset, ..Discovered::default() }
    }

    /// Takes over the workers' lists. The order that results does not depend on who found what.
    pub fn merge(&mut self, others: impl Iterator<Item = Discovered>) {
        for other in others {
            self.weak.extend(other.weak);
            self.finals.extend(other.finals);
            self.phantom.extend(other.phantom);
        }
        self.weak.sort_unstable();
        self.phantom.sort_unstable();
    }

    /// Sets a reference aside, unless its referent is to be traced like any field.
    #[inline(never)]
    pub fn defer(&mut self, reference: Object) -> bool {
        // SAFETY: it is asked only of a final reference, which has this field by the promise of `new`.
        // Another worker may be updating the field, though neither to null nor from it.
        let is_active =
            || unsafe { AtomicUsize::from_ptr(reference.address().at(self.next_offset)) }.load(Relaxed) == 0;
        let list = match reference.class.shape {
            Shape::SoftReference if self.clear_soft => &mut self.weak,
            Shape::WeakReference => &mut self.weak,
            Shape::FinalReference if self.next_offset != 0 && is_active() => &mut self.finals,
            Shape::PhantomReference => &mut self.phantom,
            _ => return false,
        };
        list.push(reference.address());
        true
    }
}

/// Returns the references to enqueue, each once.
///
/// # Safety
/// The tracer has finished with the strong roots.
pub unsafe fn settle(tracer: &mut impl Tracer) -> Vec<Ref> {
    let mut pending = Vec::new();
    loop {
        tracer.keep_dependents();
        let weak = take(&mut tracer.discovered().weak);
        // SAFETY: the tracer discovered them.
        unsafe { clear_dead(tracer, weak, &mut pending) };

        let mut finals = take(&mut tracer.discovered().finals);
        if finals.is_empty() && !tracer.revive() {
            break;
        }
        finals.sort_unstable();
        finals.dedup();
        // All are judged before any is revived, so objects that die together are finalized together.
        for &reference in &finals {
            let next = reference.at::<Ref>(tracer.discovered().next_offset);
            // SAFETY: both are fields of a live reference, and it was set aside with a referent that is not null.
            // A field that points at its own object needs no card.
            unsafe {
                if !tracer.is_live(*reference.at(REFERENT_OFFSET)) {
                    // This makes it inactive, so later collections trace its referent like any field.
                    *next = reference;
                    pending.push(reference);
                }
            }
        }
        for reference in finals {
            // SAFETY: the slot is a live reference's referent.
            unsafe { tracer.keep(reference.at(REFERENT_OFFSET)) };
        }
    }
    let phantom = take(&mut tracer.discovered().phantom);
    // SAFETY: the tracer discovered them.
    unsafe { clear_dead(tracer, phantom, &mut pending) };
    pending
}

/// # Safety
/// `references` are live. One may be listed twice.
unsafe fn clear_dead(tracer: &mut impl Tracer, references: Vec<Ref>, pending: &mut Vec<Ref>) {
    for reference in references {
        let slot = reference.at::<Ref>(REFERENT_OFFSET);
        // SAFETY: the slot is a live reference's referent.
        unsafe {
            if (*slot).is_null() {
                continue;
            }
            // A live referent may have moved, and keeping it updates the slot.
            if tracer.is_live(*slot) {
                tracer.keep(slot);
            } else {
                *slot = Ref::NULL;
                pending.push(reference);
            }
        }
    }
}
