//! Sliding by a crew. Every object ends up where one thread would have put it.
//!
//! The spaces are cut into chunks of whole objects. Updating a chunk's slots needs only the tables, and is most of the
//! work. Moving it must wait until the chunks that lie in its way have moved:
//!
//! ```text
//! before   | a . a . | . b b . | c c . c |
//! after    | a a b b   c c c                 b waits for a, and c for b
//! ```
//!
//! Those are always earlier ones, and chunks are begun in order, so the earliest never waits.

use std::ops::Range;
use std::sync::Once;

use layout::Ref;

use crate::compact::Compactor;
use crate::crew::{Crew, Grain};
use crate::memory::HUGE_PAGE;
use crate::spaces::Spaces;

struct Chunk {
    source: Range<usize>,
    moved: Once,
}

/// Updates every live object, and moves those that can move.
///
/// # Safety
/// As for [`Compactor::finish`].
pub unsafe fn run(crew: &Crew, spaces: &Spaces, compactor: &Compactor, fixed: impl Iterator<Item = Ref>) {
    // SAFETY: the caller's promise. No slot is in two parts, and no object in two chunks. The chunks are cut before
    // any start is recorded anew.
    unsafe {
        let mut parts = Vec::new();
        for address in fixed {
            match spaces.classes.view(address).long_array(crew.grain.bytes) {
                Some(whole) => parts.extend(crew.grain.split(whole).map(|part| (address, part))),
                None => parts.push((address, 0..usize::MAX)),
            }
        }
        crew.for_each(&parts, |(address, part)| compactor.update(spaces.classes.view(*address), part.clone()));

        // Neighbouring chunks would reach a new huge page together, and the kernel would clear one for each of them.
        let growth = compactor.sources()[0].end.next_multiple_of(HUGE_PAGE)..compactor.top;
        let pages = Vec::from_iter(growth.step_by(HUGE_PAGE));
        crew.for_each(&pages, |&page| spaces.mapping.populate(page..compactor.top.min(page + HUGE_PAGE)));

        let mut chunks = Vec::new();
        for source in compactor.sources() {
            cut(spaces, source.clone(), crew.grain, &mut chunks);
        }
        crew.for_each(&chunks, |chunk| chunk.moved.call_once(|| slide(spaces, compactor, chunk, &chunks)));
    }
}

/// Adds chunks that tile `source`, and whose ends lie inside no live object.
///
/// # Safety
/// `source` is the used part of a movable space, and marking has ended.
unsafe fn cut(spaces: &Spaces, source: Range<usize>, grain: Grain, chunks: &mut Vec<Chunk>) {
    let mut start = source.start;
    for Range { end: wanted, .. } in grain.split(source.clone()) {
        if wanted <= start {
            continue;
        }
        // SAFETY: the caller's promise. Short of the source's end, `wanted` is the start of a card.
        let end = unsafe {
            if wanted < source.end && spaces.old.contains(&wanted) {
                spaces.starts.covering(wanted).0
            } else {
                // The nursery has no table of starts, but every buffer in eden ends with words that are not used.
                spaces.marks.find(wanted..source.end, false)
            }
        };
        if end > start {
            chunks.push(Chunk { source: start..end, moved: Once::new() });
            start = end;
        }
    }
}

/// # Safety
/// It runs once for each of `chunks`, which ascend, and `moved` is set when it returns.
unsafe fn slide(spaces: &Spaces, compactor: &Compactor, chunk: &Chunk, chunks: &[Chunk]) {
    // SAFETY: a chunk is in the heap. It is intact, since whoever would overwrite it waits for it. Its own objects
    // only move down and in order.
    unsafe {
        let first = spaces.marks.find(chunk.source.clone(), true);
        if first == chunk.source.end {
            return;
        }
        let bottom = compactor.new_address(Ref(first)).0;
        let mut top = bottom;
        for run in spaces.marks.runs(chunk.source.clone()) {
            top += compactor.update_run(run, top);
        }

        let lowest = chunks.partition_point(|other| other.source.end <= bottom);
        let in_the_way = chunks[lowest..].iter().take_while(|other| other.source.start < top.min(chunk.source.start));
        in_the_way.for_each(|other| other.moved.wait());

        let mut to = bottom;
        for run in spaces.marks.runs(chunk.source.clone()) {
            if to != run.start {
                std::ptr::copy(run.start as *const u8, to as *mut u8, run.len());
            }
            to += run.len();
        }
    }
}
