//! A slow check of the heap's invariants, for tests and stress runs.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use layout::object::ALIGNMENT;
use layout::object::status::{FORWARDED, TAG_MASK};
use layout::{Ref, Shape};

use crate::eden::Eden;
use crate::memory::CARD;
use crate::object::{Object, Slot};
use crate::roots::Roots;
use crate::spaces::Spaces;
use crate::state::State;
use crate::walk;

struct Verifier<'a> {
    spaces: &'a Spaces,
    eden: &'a Eden,
    state: &'a State,
    /// Where the objects of the old space start, ascending.
    old: Vec<Ref>,
}

/// # Safety
/// As for [`crate::Heap::verify`], whose parts these are.
pub unsafe fn run(spaces: &Spaces, eden: &Eden, state: &State, roots: &mut dyn Roots) -> Result<(), String> {
    let mut verifier = Verifier { spaces, eden, state, old: Vec::new() };
    // SAFETY: the caller's promise.
    unsafe { verifier.parse_old_space() }?;

    let mut stack = Vec::new();
    roots.strong(true, &mut |root| stack.push((*root, None)));
    roots.weak(true, &mut |root| {
        stack.push((*root, None));
        true
    });
    let mut seen = HashSet::new();
    while let Some((address, holder)) = stack.pop() {
        if address.is_null() || !seen.insert(address) {
            continue;
        }
        // SAFETY: the caller's promise.
        let object = unsafe { verifier.reached(address) }.map_err(|fault| match holder {
            None => format!("a root holds {:#x}, which {fault}", address.0),
            Some((object, slot)) => format!("{} holds {:#x}, which {fault}", describe(object, slot), address.0),
        })?;
        let mut slots = Vec::from_iter(object.referent());
        object.for_each_slot(|slot| slots.push(slot));
        for slot in slots {
            // SAFETY: it is a slot of an object that has passed its checks.
            let target = unsafe { *slot };
            let can_move = spaces.is_young(target) && !state.views.is_tenured_lodger(target);
            let needs_card = can_move && !spaces.is_young(address);
            if needs_card && !verifier.is_remembered(object, slot) {
                return Err(format!("{} holds a young object, but its card is clean", describe(object, slot)));
            }
            stack.push((target, Some((object, slot))));
        }
    }
    Ok(())
}

fn describe(object: Object, slot: Slot) -> String {
    let address = object.address().0;
    format!("offset {} of {address:#x} (class {})", slot as usize - address, object.class.id.0)
}

impl<'a> Verifier<'a> {
    /// # Safety
    /// As for [`run`].
    unsafe fn parse_old_space(&mut self) -> Result<(), String> {
        let mut next = Ref(self.state.old.start);
        let top = self.state.old.top;
        while next.0 < top {
            // SAFETY: the address is in the used part of the old space.
            let size = match unsafe { walk::gap_at(next) } {
                Some(size) if size != 0 && size.is_multiple_of(ALIGNMENT) && next.0 + size <= top => size,
                _ => {
                    self.old.push(next);
                    // SAFETY: likewise.
                    let object = unsafe { self.object(next, top) };
                    object.map_err(|fault| format!("the old object {:#x} {fault}", next.0))?.size()
                }
            };
            let end = next.0 + size;
            for card in (next.0.next_multiple_of(CARD)..end).step_by(CARD) {
                // SAFETY: the card is in the used part of the old space.
                if unsafe { self.spaces.starts.covering(card) } != next {
                    return Err(format!("the card at {card:#x} does not lead to its first object"));
                }
            }
            next = Ref(end);
        }
        Ok(())
    }

    /// The object that a reference leads to, or what is wrong with it.
    ///
    /// # Safety
    /// As for [`run`].
    unsafe fn reached(&self, address: Ref) -> Result<Object<'a>, &'static str> {
        let state = self.state;
        let nursery = [state.survivors.used(), state.eden_start..self.eden.top()];
        let end = if let Some(size) = state.pinned.size_at(address).or_else(|| state.large.size_at(address)) {
            address.0 + size
        } else if let Ok(index) = state.views.lodgers.binary_search_by_key(&address.0, |array| array.start) {
            state.views.lodgers[index].end
        } else if self.old.binary_search(&address).is_ok() {
            state.old.top
        } else {
            nursery.iter().find(|space| space.contains(&address.0)).ok_or("is not the address of an object")?.end
        };
        // SAFETY: the address has been found in a used part of the heap.
        unsafe { self.object(address, end) }
    }

    /// The object at `address`, which must not reach past `end`.
    ///
    /// # Safety
    /// As for [`run`], and `address` is in a used part of the heap.
    unsafe fn object(&self, address: Ref, end: usize) -> Result<Object<'a>, &'static str> {
        if !address.0.is_multiple_of(ALIGNMENT) {
            return Err("is not aligned");
        }
        // SAFETY: the header is in the heap. An aligned id leads to readable memory by the promise of `run`, and
        // only a record holds its own id there.
        let object = unsafe {
            if address.status().load(Relaxed) & TAG_MASK == FORWARDED {
                return Err("has been moved");
            }
            let id = address.class_id();
            let is_plausible = id.0 != 0 && (id.0 as usize).is_multiple_of(ALIGNMENT);
            if !is_plausible || self.spaces.classes.get(id).id != id {
                return Err("has no class");
            }
            self.spaces.classes.view(address)
        };
        if object.size() == 0 || address.0 + object.size() > end {
            return Err("does not fit where it lies");
        }
        Ok(object)
    }

    fn is_remembered(&self, object: Object, slot: Slot) -> bool {
        let cards = &self.spaces.cards;
        let is_instance = !matches!(object.class.shape, Shape::ReferenceArray | Shape::Mirror);
        cards.is_dirty(slot as usize) || (is_instance && cards.is_dirty(object.address().0))
    }
}
