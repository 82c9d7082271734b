//! Updating and moving the objects as a [`Compactor`] has planned, by one thread or by a crew.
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
use crate::crew::{COARSE, Crew, Grain};
use crate::memory::{CACHE_LINE, HUGE_PAGE, prefetch};
use crate::object::{Object, Slot};
use crate::spaces::Spaces;

/// How many slots wait together for their targets' entries in the tables to be fetched.
const BATCH: usize = 64;
/// How many runs ahead their first lines are fetched, and how many lines.
const RUNS_AHEAD: usize = 4;
const LINES: usize = 4;

struct Chunk {
    source: Range<usize>,
    moved: Once,
}

/// Updates every live object, and moves those that can move.
///
/// # Safety
/// `fixed` are the live objects that do not move. The objects are as they were when the plan was made.
pub unsafe fn run(crew: Option<&Crew>, spaces: &Spaces, compactor: &Compactor, fixed: impl Iterator<Item = Ref>) {
    let grain = crew.map_or(COARSE, |crew| crew.grain);
    // SAFETY: the caller's promise. No slot is in two parts, and no object in two chunks. The chunks are cut before
    // any start is recorded anew.
    unsafe {
        let mut parts = Vec::new();
        for address in fixed {
            match spaces.classes.view(address).long_array(grain.bytes) {
                Some(whole) => parts.extend(grain.split(whole).map(|part| (address, part))),
                None => parts.push((address, 0..usize::MAX)),
            }
        }
        for_each(crew, &parts, |(address, part)| {
            for_each_slot(spaces.classes.view(*address), part.clone(), |slot| compactor.update(slot));
        });

        // Neighbouring chunks would reach a new huge page together, and the kernel would clear one for each of them.
        let growth = compactor.sources()[0].end.next_multiple_of(HUGE_PAGE)..compactor.top;
        let pages = Vec::from_iter(growth.step_by(HUGE_PAGE));
        for_each(crew, &pages, |&page| spaces.mapping.populate(page..compactor.top.min(page + HUGE_PAGE)));

        let mut chunks = Vec::new();
        for source in compactor.sources() {
            cut(spaces, source.clone(), grain, &mut chunks);
        }
        for_each(crew, &chunks, |chunk| chunk.moved.call_once(|| slide(spaces, compactor, chunk, &chunks)));
    }
}

fn for_each<T: Sync>(crew: Option<&Crew>, items: &[T], work: impl Fn(&T) + Sync) {
    match crew {
        Some(crew) => crew.for_each(items, work),
        None => items.iter().for_each(work),
    }
}

/// The referent too. Of an array or of statics, only those in `window`.
#[inline(always)]
fn for_each_slot(object: Object, window: Range<usize>, mut visit: impl FnMut(Slot)) {
    object.for_each_slot_near(window, &mut visit);
    object.referent().into_iter().for_each(visit);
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
        let runs = Vec::from_iter(spaces.marks.runs(chunk.source.clone()));
        let Some(first) = runs.first() else { return };
        let bottom = compactor.new_address(Ref(first.start)).0;
        let top = update_runs(spaces, compactor, &runs, bottom);

        let lowest = chunks.partition_point(|other| other.source.end <= bottom);
        let in_the_way = chunks[lowest..].iter().take_while(|other| other.source.start < top.min(chunk.source.start));
        in_the_way.for_each(|other| other.moved.wait());

        let mut to = bottom;
        for run in runs {
            if to != run.start {
                std::ptr::copy(run.start as *const u8, to as *mut u8, run.len());
            }
            to += run.len();
        }
    }
}

/// Readies runs of adjacent live objects for a move to `to`, and returns where they will end.
///
/// # Safety
/// Each run is whole objects that have not been updated yet, and the plan puts them end to end from `to` on.
#[inline(never)]
unsafe fn update_runs(spaces: &Spaces, compactor: &Compactor, runs: &[Range<usize>], mut to: usize) -> usize {
    let mut waiting = Vec::with_capacity(2 * BATCH);
    for (index, run) in runs.iter().enumerate() {
        if let Some(coming) = runs.get(index + RUNS_AHEAD) {
            (0..LINES).for_each(|line| prefetch(coming.start + line * CACHE_LINE));
        }
        let distance = run.start - to;
        let mut next = run.start;
        while next < run.end {
            // SAFETY: a marked word after an object starts an object, whose slots hold null or old addresses.
            unsafe {
                let object = spaces.classes.view(Ref(next));
                let size = object.size();
                for_each_slot(object, 0..usize::MAX, |slot| {
                    let target = *slot;
                    // Most targets are in the same run, and move as far. Not writing keeps pages shared after a fork.
                    if !run.contains(&target.0) {
                        waiting.extend(compactor.prepare_lookup(target).then_some(slot));
                    } else if distance > 0 {
                        *slot = Ref(target.0 - distance);
                    }
                });
                if waiting.len() >= BATCH {
                    waiting.drain(..).for_each(|slot| compactor.update(slot));
                }
                spaces.starts.record(Ref(next - distance), size);
                next += size;
            }
        }
        to += run.len();
    }
    // SAFETY: as above.
    waiting.into_iter().for_each(|slot| unsafe { compactor.update(slot) });
    to
}
