//! How many bytes each thread has allocated.
//!
//! The fast paths count nothing. A buffer counts in full when it is granted, and what is unused is taken off when it is
//! given up or asked about.

use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::{Running, Thread, World};

/// For each function that takes a thread: the caller is that thread and is running, or the world is stopped.
pub(crate) fn count(thread: &Thread, bytes: i64) {
    thread.carrier().granted.update(|granted| granted + bytes);
    thread.vm().collector.granted.fetch_add(bytes, Relaxed);
}

/// What is left of the thread's buffer.
pub(crate) fn unused(thread: &Thread) -> i64 {
    let tlab = &thread.carrier().info.tlab;
    (tlab.end.get() - tlab.top.get()) as i64
}

pub(crate) fn give_up_buffer(thread: &Thread) {
    count(thread, -unused(thread));
    thread.carrier().info.tlab.top.set(0);
    thread.carrier().info.tlab.end.set(0);
}

fn by(thread: &Thread) -> i64 {
    thread.carrier().granted.get() - unused(thread)
}

pub fn by_current_thread(t: &Running) -> i64 {
    by(t.thread())
}

pub fn by_thread(_: &World, thread: &Thread) -> i64 {
    by(thread)
}

/// By all threads, even those that have ended.
pub fn total(world: &World) -> i64 {
    let unused: i64 = world.threads.iter().map(|thread| unused(thread)).sum();
    world.current.vm().collector.granted.load(Relaxed) - unused
}
