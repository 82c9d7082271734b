//! Where the workers of a young collection put their copies: each claims buffers from the top of a shared space.

use std::mem::replace;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use layout::Ref;
use layout::object::MAX_SMALL_SIZE;

use crate::crew::Crew;
use crate::memory::HUGE_PAGE;
use crate::spaces::Spaces;
use crate::walk;

/// An object that does not fit gets memory of its own, unless this many like it would fit in a new buffer.
const SMALL_PER_BUFFER: usize = 16;

fn buffer_size(crew: &Crew) -> usize {
    (crew.grain.bytes / 8).min(MAX_SMALL_SIZE)
}

/// The most that `bytes` of objects can take up, with the gaps between them.
pub fn room_needed(crew: &Crew, bytes: usize) -> usize {
    bytes + bytes / (SMALL_PER_BUFFER - 1) + crew.size() * buffer_size(crew)
}

/// The free part of the old or a survivor space.
pub struct SharedSpace<'a> {
    spaces: &'a Spaces,
    top: AtomicUsize,
    end: usize,
    buffer_size: usize,
    /// How far above the top pages are made resident.
    lead: usize,
}

impl<'a> SharedSpace<'a> {
    /// # Safety
    /// The world is stopped, and nothing else uses `free` while the result lives.
    pub unsafe fn new(spaces: &'a Spaces, crew: &Crew, free: Range<usize>) -> Self {
        SharedSpace {
            spaces,
            top: AtomicUsize::new(free.start),
            end: free.end,
            buffer_size: buffer_size(crew),
            lead: crew.size() * HUGE_PAGE,
        }
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    fn claim(&self, size: usize) -> Option<usize> {
        let start =
            self.top.try_update(Relaxed, Relaxed, |top| Some(top + size).filter(|&top| top <= self.end)).ok()?;
        // All workers reach a new huge page at about the same time, and the kernel would clear one for each of them.
        // So the first to enter a page sees to one further on, while the others go on copying.
        let page = start.next_multiple_of(HUGE_PAGE);
        if page < start + size {
            let ahead = page + self.lead;
            self.spaces.mapping.populate(ahead..self.end.min(ahead + HUGE_PAGE));
        }
        Some(start)
    }
}

/// One worker's part of a space. What it leaves unused becomes a gap.
pub struct Buffer<'a> {
    space: &'a SharedSpace<'a>,
    free: Range<usize>,
    is_space_full: bool,
}

impl<'a> Buffer<'a> {
    pub fn new(space: &'a SharedSpace<'a>) -> Self {
        Buffer { space, free: 0..0, is_space_full: false }
    }

    #[inline(always)]
    pub fn allocate(&mut self, size: usize) -> Option<Ref> {
        let start = self.free.start;
        if start + size <= self.free.end {
            self.free.start += size;
            return Some(Ref(start));
        }
        if self.is_space_full { None } else { self.allocate_from_space(size) }
    }

    #[cold]
    fn allocate_from_space(&mut self, size: usize) -> Option<Ref> {
        let buffer_size = self.space.buffer_size;
        if size > buffer_size / SMALL_PER_BUFFER {
            return self.space.claim(size).map(Ref);
        }
        let start = self.space.claim(buffer_size);
        self.is_space_full = start.is_none();
        let start = start?;
        self.move_to(start + size..start + buffer_size);
        Some(Ref(start))
    }

    fn move_to(&mut self, free: Range<usize>) {
        let rest = replace(&mut self.free, free);
        if rest.is_empty() {
            return;
        }
        let spaces = self.space.spaces;
        // SAFETY: the rest is whole words of a buffer, which is no larger than a small object and is this worker's.
        unsafe {
            if spaces.old.contains(&rest.start) {
                spaces.starts.record(Ref(rest.start), rest.len());
            }
            walk::leave_gap(rest);
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.move_to(0..0);
    }
}
