//! How large eden is, and when a full collection is due.
//!
//! Eden starts small enough to stay in the cache. It doubles while collecting it costs more than a
//! few percent of what it holds, but only once those collections have cost as much as touching the
//! new pages will. It shrinks when it has long cost next to nothing. Costs are counted in bytes copied
//! and not in time, so a program collects at the same points on every run.

use crate::memory::PAGE;

pub const SMALL_EDEN: usize = 4 << 20;
/// Eden passes this size only beside a larger old generation, or for a program that has long been held up by its collections.
const ROOMY_EDEN: usize = 128 << 20;
const ROOMIEST_EDEN: usize = 512 << 20;
/// That is when those that each cost more than its size divided by `DEAR` have together cost `PATIENCE` times its size.
const DEAR: usize = 8;
const PATIENCE: usize = 3;
/// What is left of eden when the heap is full.
const SMALLEST_EDEN: usize = 256 << 10;
/// Eden grows when a collection costs more than its size divided by this.
const COSTLY: usize = 40;
/// It shrinks when this many collections in a row have each cost less than its size divided by `CHEAP`.
const CHEAP_COLLECTIONS_TO_SHRINK: u32 = 32;
const CHEAP: usize = 8 * COSTLY;
/// What the first touch of a byte costs.
const PAGE_FAULT_COST: usize = 2;
/// The least that may be tenured, and pinned, between two full collections.
const TENURED_STEP: usize = 24 << 20;
const PINNED_STEP: usize = 1 << 20;

pub fn largest_eden(max: usize) -> usize {
    (max / 3).clamp(SMALLEST_EDEN, 1 << 30)
}

pub fn survivor_for(eden: usize) -> usize {
    eden / 4
}

pub struct Sizing {
    max: usize,
    pub eden: usize,
    cheap_collections: u32,
    /// What the costly collections of an eden of this size have cost.
    spent: usize,
    /// How far eden may grow beside a small old generation, and what the dear collections of one so large have cost.
    room: usize,
    spent_for_room: usize,
    /// A full collection is due when the tenured bytes, or the pinned ones, pass these.
    pub tenured_limit: usize,
    pinned_limit: usize,
    /// How many bytes of young large objects call for a collection.
    pub large_budget: usize,
}

impl Sizing {
    pub fn new(max: usize) -> Sizing {
        let mut sizing = Sizing {
            max,
            eden: SMALL_EDEN,
            cheap_collections: 0,
            spent: 0,
            room: ROOMY_EDEN,
            spent_for_room: 0,
            tenured_limit: 0,
            pinned_limit: 0,
            large_budget: 0,
        };
        sizing.after_full(0, 0);
        sizing
    }

    pub fn is_full_due(&self, tenured: usize, pinned: usize) -> bool {
        tenured > self.tenured_limit || pinned > self.pinned_limit
    }

    pub fn after_young(&mut self, allocated: usize, cost: usize, tenured: usize) {
        let mut eden = self.eden;
        // A collection that was asked for early says nothing about eden's size.
        if allocated >= eden / 2 {
            self.cheap_collections = if cost < eden / CHEAP { self.cheap_collections + 1 } else { 0 };
            self.spent += if cost > eden / COSTLY { cost } else { 0 };
            self.spent_for_room += if eden >= self.room && cost > eden / DEAR { cost } else { 0 };
            if self.spent_for_room >= PATIENCE * self.room {
                self.spent_for_room = 0;
                self.room = ROOMIEST_EDEN.min(2 * self.room);
                eden = eden.max(self.room);
            } else if self.spent >= PAGE_FAULT_COST * eden {
                self.spent = 0;
                eden *= 2;
            } else if self.cheap_collections == CHEAP_COLLECTIONS_TO_SHRINK {
                self.cheap_collections = 0;
                self.spent = 0;
                eden /= 2;
            }
        }
        self.resize(eden, tenured);
    }

    pub fn after_full(&mut self, tenured: usize, pinned: usize) {
        self.resize(self.eden, tenured);
        // Close to the maximum, the nursery's share gives way, and then the steps get ever smaller.
        let room = self.max.saturating_sub(tenured);
        let room = room.saturating_sub(self.nursery()).max(room / 2);
        let step = tenured.max(TENURED_STEP).max(self.eden).min(room);
        self.tenured_limit = self.max.min(tenured + step);
        self.pinned_limit = pinned + pinned.max(PINNED_STEP);
    }

    /// For a program that asks for a full collection, and so for memory to be given back.
    pub fn shrink(&mut self) {
        self.eden /= 2;
        self.room = ROOMY_EDEN;
    }

    /// For a process that has yet to touch the pages of its eden.
    pub fn restart(&mut self, tenured: usize) {
        self.cheap_collections = 0;
        self.spent = 0;
        self.resize(SMALL_EDEN, tenured);
    }

    pub fn nursery(&self) -> usize {
        self.eden + 2 * survivor_for(self.eden)
    }

    fn resize(&mut self, wanted: usize, tenured: usize) {
        let half_of_free = self.max.saturating_sub(tenured) / 2;
        let ceiling = largest_eden(self.max).min(self.room.max(tenured / 2)).min(half_of_free);
        self.eden = wanted.max(SMALL_EDEN).min(ceiling).max(SMALLEST_EDEN) / PAGE * PAGE;
        self.large_budget = self.eden.max(2 * SMALL_EDEN);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of eden after this many collections, each of which finds `surviving` bytes alive at most.
    fn eden_after(collections: usize, surviving: usize) -> usize {
        let mut sizing = Sizing::new(8 << 30);
        (0..collections).for_each(|_| sizing.after_young(sizing.eden, surviving.min(sizing.eden), 0));
        sizing.eden
    }

    #[test]
    fn eden_passes_its_usual_limit_only_after_many_dear_collections() {
        assert_eq!(eden_after(1000, 10 << 20), ROOMY_EDEN);
        assert_eq!(eden_after(12, 70 << 20), ROOMY_EDEN);
        assert_eq!(eden_after(1000, 30 << 20), 2 * ROOMY_EDEN);
        assert_eq!(eden_after(1000, 200 << 20), ROOMIEST_EDEN);
    }
}
