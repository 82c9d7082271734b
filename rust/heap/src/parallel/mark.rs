//! Marking by a crew: a marker for each worker, which shares its stack and the long arrays that it meets.

use std::ops::Range;

use layout::Ref;

use crate::crew::{Crew, Grain, Others, Worker};
use crate::marker::Marker;
use crate::references::Discovered;
use crate::spaces::Spaces;

enum Task {
    Objects(Vec<Ref>),
    /// The elements of a marked array that lie at these addresses.
    Elements(Ref, Range<usize>),
}

/// Only [`run`] makes one, whose promise covers all its tasks.
struct Member<'a> {
    marker: Marker<'a>,
    grain: Grain,
}

/// Marks `objects` and all that they lead to.
///
/// # Safety
/// The world is stopped, and they are objects.
pub unsafe fn run(crew: &Crew, spaces: &Spaces, objects: Vec<Ref>, discovered: &mut Discovered) {
    let blank = discovered.blank();
    let new_member = || Member { marker: Marker::new(spaces, blank.blank()), grain: crew.grain };
    discovered.merge(crew.search(vec![Task::Objects(objects)], new_member).map(|member| member.marker.discovered));
}

impl Worker for Member<'_> {
    type Task = Task;

    fn perform(&mut self, task: Task, others: &Others<Task>) {
        let Member { marker, grain } = self;
        match task {
            Task::Objects(objects) => marker.stack.extend(objects),
            // SAFETY: the array has been marked.
            Task::Elements(array, window) => unsafe { marker.scan_elements(array, window) },
        }
        loop {
            // SAFETY: only objects are stacked.
            let has_more = unsafe { marker.advance(grain.steps) };
            for (array, whole) in marker.long_arrays.drain(..) {
                grain.split(whole).for_each(|part| others.give(Task::Elements(array, part)));
            }
            if !has_more {
                return;
            }
            others.share(&mut marker.stack, Task::Objects);
        }
    }
}
