//! Sparing the child of a fork the copying of pages that hold nothing.
//!
//! The first write to an inherited page copies it, 4 KB at a time, and a child soon writes all of
//! eden. So the free parts of the heap are not inherited: the child finds zeros there, on huge pages
//! of its own, and the parent's stay writable. Even those pages cost more than a few collections, so
//! the child's eden starts small again.

use std::sync::atomic::Ordering::Relaxed;

use crate::Heap;
use crate::memory::HUGE_PAGE;
use crate::sizing::SMALL_EDEN;

impl Heap {
    /// No thread may allocate until [`Heap::after_fork`].
    pub fn prepare_fork(&self) {
        let state = self.state.lock();
        let spaces = &self.spaces;
        let survivors = spaces.survivors.iter().map(|space| {
            let top = if space.start == state.survivors.start { state.survivors.top } else { space.start };
            top..space.end
        });
        let others = [
            self.eden.top.load(Relaxed)..spaces.eden.end,
            state.old.top..spaces.old.end,
            state.large.extent().end..spaces.large.end,
        ];
        for free in survivors.chain(others) {
            spaces.mapping.set_inherited(free.start.next_multiple_of(HUGE_PAGE)..free.end, false);
        }
    }

    pub fn after_fork(&self, is_child: bool) {
        let spaces = &self.spaces;
        spaces.mapping.set_inherited(spaces.all(), true);
        if is_child {
            let state = &mut *self.state.lock();
            // Survivor spaces that stay small would waste most of a huge page.
            let has_grown = state.sizing.eden > SMALL_EDEN;
            for space in spaces.survivors.iter().filter(|_| has_grown).chain([&spaces.eden]) {
                spaces.mapping.prefer_huge_pages(space.clone());
            }
            state.sizing.restart(state.tenured());
            self.eden.close_at(state.eden_start + state.sizing.eden);
        }
    }
}
