//! Sparing the child of a fork the copying of pages that hold nothing.
//!
//! The first write to an inherited page copies it, 4 KB at a time, and a child soon writes all of
//! eden. So the free parts of the heap are not inherited: the child finds zeros there, on huge pages
//! of its own, and the parent's stay writable. Even those pages cost more than a few collections, so
//! the child's eden starts small again.

use crate::eden::Eden;
use crate::memory::HUGE_PAGE;
use crate::sizing::SMALL_EDEN;
use crate::spaces::Spaces;
use crate::state::State;

pub fn withhold_free_pages(spaces: &Spaces, eden: &Eden, state: &State) {
    let survivors = spaces.survivors.iter().map(|space| state.free_part(space));
    let others =
        [eden.top()..spaces.eden.end, state.old.top..spaces.old.end, state.large.extent().end..spaces.large.end];
    for free in survivors.chain(others) {
        spaces.mapping.set_inherited(free.start.next_multiple_of(HUGE_PAGE)..free.end, false);
    }
}

/// In the child.
pub fn restart_nursery(spaces: &Spaces, eden: &Eden, state: &mut State) {
    // Survivor spaces that stay small would waste most of a huge page.
    let has_grown = state.sizing.eden > SMALL_EDEN;
    for space in spaces.survivors.iter().filter(|_| has_grown).chain([&spaces.eden]) {
        spaces.mapping.prefer_huge_pages(space.clone());
    }
    state.sizing.restart(state.tenured());
    eden.close_at(state.eden_start + state.sizing.eden);
}
