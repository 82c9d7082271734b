//! Stopping a call for the host, as a budget or Ctrl-C does, so that Java's state stays sound.
//!
//! A stop first *seeks* a good place (`search`), and interrupts a wait to get to one. There it
//! *strikes*: it throws a `ThreadDeath`, which runs `finally` blocks but passes the handlers that would carry on. If
//! such *cleanup* swallows it or outlasts its grace, the stop seeks again. In the end it turns into an abort, which
//! runs nothing.
//!
//! Throughout, the thread stays in the interpreter with its poll armed, so that this module sees each of its steps
//! and other threads pay nothing.

mod budget;
mod search;

use std::time::{Duration, Instant};

use bytecode::{Code, Handler, Pc, Sequel};

pub use self::budget::replace_steps;
pub(crate) use self::budget::{Budget, take_step};
use self::search::Search;
pub(crate) use self::search::Step;
use super::{Abort, Exception, Frame, JResult, Running, Thread, Thrown};
use crate::metadata::MethodRef;
use crate::object::Obj;

/// How long cleanup may run, counted from the first strike.
const GRACE: Duration = Duration::from_secs(1);
/// How long a stop may take before it turns into an abort.
const LIMIT: Duration = Duration::from_secs(3);
/// How often a parked thread sees whether its stop is due.
const LOOK_PERIOD: Duration = Duration::from_millis(5);

const STOP: &str = "java/lang/ThreadDeath";

#[derive(Clone, Copy)]
pub(crate) struct Stopping {
    began: Instant,
    /// When the stop first changed what the program does. From then on the call has no result.
    struck: Option<Instant>,
    has_interrupted: bool,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Seeking(Search),
    /// Whatever is in flight stands for the stop.
    Unwinding,
    /// A handler in this frame has caught the stop.
    Cleaning {
        frame: *const Frame,
        method: MethodRef,
    },
}

impl Stopping {
    fn is_in_grace(&self) -> bool {
        self.struck.is_some_and(|struck| struck.elapsed() < GRACE)
    }

    fn is_overdue(&self) -> bool {
        self.began.elapsed() > LIMIT
    }
}

/// Starts to stop the call in progress, unless that has begun. The host calls [`end`] when the call ends.
pub fn begin(t: &Running) {
    if is_under_way(t) {
        return;
    }
    let phase = Phase::Seeking(Search::new());
    t.stack().stopping.set(Some(Stopping { began: Instant::now(), struck: None, has_interrupted: false, phase }));
    t.carrier().steering.interpret_only.update(|count| count + 1);
    t.carrier().arm_poll();
}

#[inline]
pub fn is_under_way(t: &Running) -> bool {
    t.stack().stopping.get().is_some()
}

/// Returns whether the stop has struck. If so, what is in flight has become an abort.
pub fn end(t: &Running) -> bool {
    let Some(stopping) = t.stack().stopping.take() else { return false };
    t.carrier().steering.interpret_only.update(|count| count - 1);
    if stopping.has_interrupted {
        set_interrupted(t, false);
    }
    if stopping.struck.is_some() && t.has_exception() && t.aborting().is_none() {
        let _ = t.abort_at_once(Abort::Host);
    }
    stopping.struck.is_some()
}

/// Makes the call fail even if it ends before the stop has found its place.
fn commit(t: &Running) {
    update(t, |stopping| _ = stopping.struck.get_or_insert_with(Instant::now));
}

/// Throws the stop here and now.
pub(crate) fn strike(t: &Running) -> Thrown {
    begin(t);
    commit(t);
    update(t, |stopping| stopping.phase = Phase::Unwinding);
    // Cleanup should not see an interrupt that was meant for a wait: it would close any channel that it used.
    if t.stack().stopping.get().is_some_and(|stopping| stopping.has_interrupted) {
        set_interrupted(t, false);
    }
    let thrown = t.uninterrupted(true, || t.raise(Exception::Bare { class: STOP }));
    if is_throwing(t.thread(), STOP) { thrown } else { t.abort_at_once(Abort::Host) }
}

/// Whether the exception in flight is a stop's own. The caller is `thread`, and is running.
pub(crate) fn is_in_flight(thread: &Thread) -> bool {
    thread.stack().stopping.get().is_some() && is_throwing(thread, STOP)
}

/// A call or a back edge of a thread that is stopping.
fn step_towards(t: &Running, step: Step) -> JResult<()> {
    let Some(stopping) = t.stack().stopping.get() else { return Ok(()) };
    if stopping.is_overdue() {
        return Err(t.abort_at_once(Abort::Host));
    }
    let mut search = match stopping.phase {
        Phase::Seeking(search) => search,
        Phase::Cleaning { frame, method } if stopping.is_in_grace() && step.is_inside(frame, method) => {
            return Ok(());
        }
        Phase::Cleaning { .. } | Phase::Unwinding => Search::new(),
    };
    if search.ends_at(t, step) {
        return Err(strike(t));
    }
    update(t, |stopping| stopping.phase = Phase::Seeking(search));
    Ok(())
}

/// Whether a native that is still working or waiting should poll for the stop's sake.
pub(super) fn is_due(t: &Running) -> bool {
    t.stack().stopping.get().is_some_and(|stopping| match stopping.phase {
        _ if stopping.is_overdue() => true,
        Phase::Seeking(search) => search.ends_in_native(t),
        Phase::Cleaning { .. } => !stopping.is_in_grace(),
        Phase::Unwinding => true,
    })
}

/// A poll in a native, for which [`is_due`] holds.
pub(super) fn serve_in_native(t: &Running) -> JResult<()> {
    match t.stack().stopping.get() {
        Some(stopping) if stopping.is_overdue() => Err(t.abort_at_once(Abort::Host)),
        Some(Stopping { phase: Phase::Seeking(_), .. }) => Err(strike(t)),
        _ => {
            update(t, |stopping| stopping.phase = Phase::Seeking(Search::new()));
            Ok(())
        }
    }
}

/// When a park that should last until `deadline` has to end.
pub(super) fn shorten_park(t: &Running, deadline: Option<Instant>) -> Option<Instant> {
    let next_look = is_under_way(t).then(|| Instant::now() + LOOK_PERIOD);
    deadline.into_iter().chain(next_look).min()
}

/// Interrupts the wait that is about to begin, if the thread is stopping and has not tried that yet. Code that
/// waits knows how to back out after an interrupt, and seldom after anything else.
pub(crate) fn interrupt_wait(t: &Running) -> bool {
    let Some(Stopping { phase: Phase::Seeking(search), .. }) = t.stack().stopping.get() else { return false };
    let Some(search) = search.after_interrupt(t) else { return false };
    commit(t);
    update(t, |stopping| {
        stopping.has_interrupted = true;
        stopping.phase = Phase::Seeking(search);
    });
    set_interrupted(t, true);
    true
}

/// For a wait that a stop has ended by force. `Condition.awaitUninterruptibly` has no way to back out, and its
/// node would take the next signal.
pub(crate) fn leave_condition(t: &Running) {
    /// The bit of a node's status that says that it still waits for a signal.
    const AWAITS_SIGNAL: i32 = 2;
    let Some(thread) = t.object().filter(|_| is_under_way(t)) else { return };
    let is_condition = |blocker: &Obj| {
        let class = blocker.class();
        class.is_library && class.name.ends_with("Synchronizer$ConditionObject")
    };
    let condition = thread.get::<Option<Obj>>("parkBlocker").filter(is_condition);
    // No thread is half-way through a signal's update of the status while the world is stopped.
    condition.inspect(|condition| {
        t.stop_world(|_| {
            let first = condition.get::<Option<Obj>>("firstWaiter");
            let mut nodes = std::iter::successors(first, |node| node.get("nextWaiter"));
            if let Some(node) = nodes.find(|node| node.get::<Option<Obj>>("waiter") == Some(thread)) {
                node.set("status", node.get::<i32>("status") & !AWAITS_SIGNAL);
            }
        })
    });
}

/// Whether the exception in flight stands for a stop, so that only [`find_cleanup`] may handle it.
pub(crate) fn is_carried(t: &Running) -> bool {
    t.stack().stopping.get().is_some_and(|stopping| match stopping.phase {
        _ if is_throwing(t.thread(), STOP) => true,
        _ if t.aborting().is_some() => false,
        Phase::Unwinding => true,
        Phase::Seeking(_) => stopping.has_interrupted && is_throwing(t.thread(), "java/lang/InterruptedException"),
        Phase::Cleaning { .. } => false,
    })
}

/// The handler that cleans up for the stop in flight, in `frame`, which is at `pc` of `code`.
pub(crate) fn find_cleanup(t: &Running, frame: &Frame, code: &Code, pc: Pc) -> Option<Handler> {
    let method = frame.method();
    // SAFETY: the exception is a root.
    let thrown = unsafe { t.class_of(t.carrier().info.exception.get()) };
    // Only the library can define these names, so comparing them needs no resolution, which could run Java.
    let is_instance = |name: &str| name.starts_with("java/") && thrown.lineage().any(|class| *class.name == *name);
    let catches = |handler: &Handler| handler.class.is_none_or(|index| is_instance(&code.classes[index as usize]));
    let cleans_up = |handler: &Handler| {
        let sequel = code.sequel(handler);
        // The library may keep the stop as a task's outcome. It strikes again once that method has returned.
        let may_return = handler.class.is_none() || method.holder.is_library;
        !sequel.retries && (may_return || !sequel.returns)
    };
    let applies = |handler: &&Handler| {
        code.only_unlocks(handler) || code.can_enter(handler, pc) && catches(handler) && cleans_up(handler)
    };
    let handler = code.handlers_at(pc).find(applies).copied();
    let phase = if handler.is_some() { Phase::Cleaning { frame, method } } else { Phase::Unwinding };
    update(t, |stopping| stopping.phase = phase);
    handler
}

/// Whether `frame` is cleaning up, and its `handler` would carry on instead of leading back to the rethrow.
pub(crate) fn is_outside_cleanup(t: &Running, frame: &Frame, code: &Code, handler: &Handler) -> bool {
    let Some(Stopping { phase: Phase::Cleaning { frame: cleaning, .. }, .. }) = t.stack().stopping.get() else {
        return false;
    };
    let carries_on = |sequel: Sequel| sequel.returns || !sequel.throws;
    std::ptr::eq(cleaning, frame) && !frame.method().holder.is_library && carries_on(code.sequel(handler))
}

/// An exception leaves `frame`. What comes out of cleanup takes the stop's place.
pub(crate) fn note_unwound(t: &Running, frame: *const Frame) {
    update(t, |stopping| {
        if matches!(stopping.phase, Phase::Cleaning { frame: cleaning, .. } if cleaning == frame) {
            stopping.phase = Phase::Unwinding;
        }
    });
}

fn update(t: &Running, change: impl FnOnce(&mut Stopping)) {
    if let Some(mut stopping) = t.stack().stopping.get() {
        change(&mut stopping);
        t.stack().stopping.set(Some(stopping));
    }
}

fn set_interrupted(t: &Running, is_interrupted: bool) {
    t.scope(|t| t.object().inspect(|object| object.set("interrupted", is_interrupted)).is_some());
}

fn is_throwing(thread: &Thread, class: &str) -> bool {
    let exception = thread.carrier().info.exception.get();
    // SAFETY: the exception is a root.
    !exception.is_null() && *unsafe { thread.carrier().bases.class_by_id(exception.class_id()) }.name == *class
}
