//! The VM's part in the state of a `java.lang.VirtualThread`, which the library's scheduler acts on.
//!
//! The VM says why it has unmounted a thread, and moves one that is notified on to `BLOCKED`. All else is the library's.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, fence};

use crate::object::Obj;
use crate::runtime::Running;
use crate::runtime::monitors::Monitor;

/// The library's numbers.
#[derive(Clone, Copy)]
pub enum State {
    Blocking = 12,
    Blocked = 13,
    Waiting = 15,
    Wait = 16,
    TimedWaiting = 17,
    TimedWait = 18,
}

fn with_state<R>(thread: Obj, work: impl FnOnce(&AtomicI32) -> R) -> R {
    // SAFETY: the field is an aligned int, and `work` has no token with which to reach a safepoint.
    work(unsafe { AtomicI32::from_ptr(thread.raw().at(thread.class().field_named("state").offset())) })
}

pub fn set_state(thread: Obj, state: State) {
    with_state(thread, |field| field.store(state as i32, SeqCst));
}

/// Has the first unmounted waiter of a monitor that this thread owns, or all of them, compete for it.
pub fn notify(t: &Running, monitor: &Monitor, all: bool) {
    let mut unmounted = monitor.unmounted.lock();
    let Some(queues) = unmounted.as_deref_mut() else { return };
    let count = if all { queues.waiters.len() } else { queues.waiters.len().min(1) };
    for waiter in queues.waiters.drain(..count) {
        t.scope(|t| {
            let thread = waiter.object.get(t);
            thread.set("notified", true);
            // One that is still on its way to these states looks at the flag when it has got there.
            fence(SeqCst);
            for waiting in [State::Wait, State::TimedWait] {
                let _ =
                    with_state(thread, |it| it.compare_exchange(waiting as i32, State::Blocked as i32, SeqCst, SeqCst));
            }
        });
        queues.entrants.push_back(waiter);
        monitor.must_wake.store(true, SeqCst);
    }
}
