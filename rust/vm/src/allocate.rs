//! Allocation: from the thread's buffer, then from the heap, then after ever harder collections.
//!
//! Memory comes zeroed. A raw `Ref` from here must be a whole object, and in a handle or a root, by the next safepoint.

use heap::Collection;
use layout::object::{CLASS_OFFSET, HEADER_SIZE, MAX_SMALL_SIZE};
use layout::{ClassId, Ref};

use crate::gc::allocated;
use crate::metadata::ClassRef;
use crate::object::{Cause, Obj};
use crate::runtime::{Exception, JResult, Requests, Running, Thread};
use crate::{arch, gc};

/// Under stress, a thread collects about once in this many bytes of allocation.
const STRESS_INTERVAL: usize = 24 << 10;

/// An object with its class set and all else zero.
#[inline]
pub(crate) fn object(t: &Running, class: ClassId, size: usize) -> JResult<Ref> {
    let object = match size {
        ..=MAX_SMALL_SIZE => t.carrier().bump(size).map_or_else(|| slowly(t, || refill_zeroed(t.thread(), size)), Ok),
        _ => large(t, size, || t.vm().heap.allocate_large(size)),
    }?;
    // SAFETY: the memory is fresh and has room for a header.
    unsafe { object.at::<ClassId>(CLASS_OFFSET).write(class) };
    Ok(object)
}

/// An object that never moves. An array's caller sets its length before the next safepoint.
pub(crate) fn pinned(t: &Running, class: ClassRef, size: usize, overdraw: bool) -> JResult<Obj<'_>> {
    let attempt = || t.vm().heap.allocate_pinned(size, overdraw);
    let object = attempt().map_or_else(|| slowly(t, attempt), Ok)?;
    allocated::count(t.thread(), size as i64);
    // SAFETY: the memory is fresh and has room for a header.
    unsafe {
        object.at::<ClassId>(CLASS_OFFSET).write(class.id());
        Ok(t.handle(object))
    }
}

/// Young memory without a safepoint. If a collection is due, the thread's next poll makes it. The caller is
/// `thread`, and is running.
pub(crate) fn overdraw(thread: &Thread, size: usize) -> Ref {
    thread.carrier().bump(size).unwrap_or_else(|| {
        let memory = overdraw_unzeroed(thread, size);
        // SAFETY: the memory is fresh from eden.
        unsafe { arch::zero_new_object(memory, size) };
        memory
    })
}

/// Like [`overdraw`], for compiled code whose buffer is too short, and which writes every byte itself.
pub(crate) fn overdraw_unzeroed(thread: &Thread, size: usize) -> Ref {
    let memory = refill(thread, size, true).expect("the nursery's reserve outlasts the way to the next poll");
    if thread.vm().heap.wants_collection() || gc::is_stress_collection_due(thread) {
        thread.request(Requests::COLLECT);
    }
    memory
}

fn refill_zeroed(thread: &Thread, size: usize) -> Option<Ref> {
    // SAFETY: the memory is fresh from eden.
    refill(thread, size, false).inspect(|&memory| unsafe { arch::zero_new_object(memory, size) })
}

/// Allocates a large object of `size` bytes, by way of `attempt`.
pub(crate) fn large(t: &Running, size: usize, attempt: impl Fn() -> Option<Ref>) -> JResult<Ref> {
    slowly(t, attempt).inspect(|_| allocated::count(t.thread(), size as i64))
}

/// Repeats `attempt` after ever harder collections, and in the end throws `OutOfMemoryError`.
#[cold]
fn slowly(t: &Running, attempt: impl Fn() -> Option<Ref>) -> JResult<Ref> {
    if let Some(memory) = by_collecting(t, &attempt) {
        return Ok(memory);
    }
    let has_room = gc::reclaim_from_host(t) && !gc::collect_for(t, Cause::Allocation, Collection::Last);
    has_room.then(|| by_collecting(t, &attempt)).flatten().ok_or_else(|| t.raise(Exception::HeapExhausted))
}

/// Gives nothing if the heap is exhausted.
fn by_collecting(t: &Running, attempt: &dyn Fn() -> Option<Ref>) -> Option<Ref> {
    if gc::stop_awaiting_allocation(t) && gc::collect_for(t, Cause::Allocation, Collection::Last) {
        return None;
    }
    if gc::is_stress_collection_due(t.thread()) {
        gc::collect_garbage(t);
    }
    loop {
        if let Some(memory) = attempt() {
            return Some(memory);
        }
        if gc::collect_garbage(t) {
            return None;
        }
        for collection in [Collection::Full, Collection::Last] {
            if let Some(memory) = attempt() {
                return Some(memory);
            }
            gc::collect_for(t, Cause::Allocation, collection);
        }
        // Other threads may have used up the nursery again, which is no lack of memory.
        match attempt() {
            Some(memory) => return Some(memory),
            None if refill_zeroed(t.thread(), HEADER_SIZE).is_some() => return None,
            None => {}
        }
    }
}

/// Gives the thread a new buffer, and takes `size` bytes from it. The caller is `thread`, and is running.
fn refill(thread: &Thread, size: usize, overdraw: bool) -> Option<Ref> {
    let tlab = &thread.carrier().info.tlab;
    let unused = allocated::unused(thread);
    let memory = thread.vm().heap.refill(tlab, size, overdraw)?;
    if gc::is_under_stress(thread) {
        // A short buffer brings the thread back here soon. Its size is whole words, and the interval on average.
        let allowance = thread.carrier().random() as usize % STRESS_INTERVAL / 8 * 16;
        tlab.end.set(tlab.end.get().min(tlab.top.get() + allowance));
    }
    allocated::count(thread, size as i64 + allocated::unused(thread) - unused);
    Some(memory)
}
