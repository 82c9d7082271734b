//! Stopping a call for the host, as a budget or Ctrl-C does, so that Java's state stays sound.
//!
//! A stop first *seeks* a good place ([`super::stop_point`]), and interrupts a wait to get to one. There it
//! *strikes*: it throws a `ThreadDeath`, which runs `finally` blocks but passes the handlers that would carry on. If
//! such *cleanup* swallows it or outlasts its grace, the stop seeks again. In the end it turns into an abort, which
//! runs nothing.
//!
//! Throughout, the thread stays in the interpreter with its poll armed, so that this module sees each of its steps
//! and other threads pay nothing.

use std::time::{Duration, Instant};

use bytecode::{Code, Handler, Pc, Sequel};

use super::Thread;
use super::stop_point::{Search, Step};
use crate::interpreter::Frame;
use crate::{Abort, JResult, MethodRef, Obj, Thrown};

/// How long cleanup may run, counted from the first strike.
const GRACE: Duration = Duration::from_secs(1);
/// How long a stop may take before it turns into an abort.
const LIMIT: Duration = Duration::from_secs(3);
/// How often a parked thread sees whether its stop is due.
const LOOK_PERIOD: Duration = Duration::from_millis(5);

const STOP: &str = "java/lang/ThreadDeath";

#[derive(Clone, Copy)]
pub(super) struct Stopping {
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

impl Thread {
    /// Starts to stop the call in progress, unless that has begun. The host calls [`Thread::end_stop`] when the call ends.
    pub fn begin_stop(&self) {
        if self.is_stopping() {
            return;
        }
        let phase = Phase::Seeking(Search::new());
        self.stopping.set(Some(Stopping { began: Instant::now(), struck: None, has_interrupted: false, phase }));
        self.interpret_only.update(|count| count + 1);
        self.arm_poll();
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.stopping.get().is_some()
    }

    /// Returns whether the stop has struck. If so, what is in flight has become an abort.
    pub fn end_stop(&self) -> bool {
        let Some(stopping) = self.stopping.take() else { return false };
        self.interpret_only.update(|count| count - 1);
        if stopping.has_interrupted {
            self.set_interrupted(false);
        }
        if stopping.struck.is_some() && self.has_exception() && self.aborting().is_none() {
            let _ = self.abort_at_once(Abort::Host);
        }
        stopping.struck.is_some()
    }

    fn update_stop(&self, change: impl FnOnce(&mut Stopping)) {
        if let Some(mut stopping) = self.stopping.get() {
            change(&mut stopping);
            self.stopping.set(Some(stopping));
        }
    }

    /// Makes the call fail even if it ends before the stop has found its place.
    pub(super) fn commit_to_stop(&self) {
        self.update_stop(|stopping| _ = stopping.struck.get_or_insert_with(Instant::now));
    }

    /// Throws the stop here and now.
    pub(crate) fn strike(&self) -> Thrown {
        self.begin_stop();
        self.commit_to_stop();
        self.update_stop(|stopping| stopping.phase = Phase::Unwinding);
        // Cleanup should not see an interrupt that was meant for a wait: it would close any channel that it used.
        if self.stopping.get().is_some_and(|stopping| stopping.has_interrupted) {
            self.set_interrupted(false);
        }
        // Without its constructor, a throwable has no stack trace and takes no suppressed exceptions.
        let throw = |t: &Thread| Ok(t.throw_object(t.new_instance(t.boot_class(STOP)?)?));
        let thrown: JResult<Thrown> = self.uninterrupted(true, || self.scope(throw));
        thrown.unwrap_or_else(|_| self.abort_at_once(Abort::Host))
    }

    /// Whether the exception in flight is a stop's own.
    pub(crate) fn is_stop_in_flight(&self) -> bool {
        self.is_stopping() && self.is_in_flight(STOP)
    }

    fn is_in_flight(&self, class: &str) -> bool {
        let exception = self.info.exception.get();
        // SAFETY: the exception is a root.
        !exception.is_null() && *unsafe { self.class_of(exception) }.name == *class
    }

    /// A call or a back edge of a thread that is stopping.
    pub(super) fn step_towards_stop(&self, step: Step) -> JResult<()> {
        let Some(stopping) = self.stopping.get() else { return Ok(()) };
        if stopping.is_overdue() {
            return Err(self.abort_at_once(Abort::Host));
        }
        let mut search = match stopping.phase {
            Phase::Seeking(search) => search,
            Phase::Cleaning { frame, method } if stopping.is_in_grace() && step.is_inside(frame, method) => {
                return Ok(());
            }
            Phase::Cleaning { .. } | Phase::Unwinding => Search::new(),
        };
        if search.ends_at(self, step) {
            return Err(self.strike());
        }
        self.update_stop(|stopping| stopping.phase = Phase::Seeking(search));
        Ok(())
    }

    /// Whether a native that is still working or waiting should poll for the stop's sake.
    pub(super) fn is_stop_due(&self) -> bool {
        self.stopping.get().is_some_and(|stopping| match stopping.phase {
            _ if stopping.is_overdue() => true,
            Phase::Seeking(search) => search.ends_in_native(self),
            Phase::Cleaning { .. } => !stopping.is_in_grace(),
            Phase::Unwinding => true,
        })
    }

    /// A poll in a native, for which [`Thread::is_stop_due`] holds.
    pub(super) fn serve_stop(&self) -> JResult<()> {
        match self.stopping.get() {
            Some(stopping) if stopping.is_overdue() => Err(self.abort_at_once(Abort::Host)),
            Some(Stopping { phase: Phase::Seeking(_), .. }) => Err(self.strike()),
            _ => {
                self.update_stop(|stopping| stopping.phase = Phase::Seeking(Search::new()));
                Ok(())
            }
        }
    }

    /// When a park that should last until `deadline` has to end.
    pub(super) fn deadline_for_stop(&self, deadline: Option<Instant>) -> Option<Instant> {
        let next_look = self.is_stopping().then(|| Instant::now() + LOOK_PERIOD);
        deadline.into_iter().chain(next_look).min()
    }

    /// Interrupts the wait that is about to begin, if the thread is stopping and has not tried that yet. Code that
    /// waits knows how to back out after an interrupt, and seldom after anything else.
    pub(super) fn interrupt_for_stop(&self) -> bool {
        let Some(Stopping { phase: Phase::Seeking(search), .. }) = self.stopping.get() else { return false };
        let Some(search) = search.after_interrupt(self) else { return false };
        self.commit_to_stop();
        self.update_stop(|stopping| {
            stopping.has_interrupted = true;
            stopping.phase = Phase::Seeking(search);
        });
        self.set_interrupted(true);
        true
    }

    fn set_interrupted(&self, is_interrupted: bool) {
        self.scope(|t| t.object().inspect(|object| object.set("interrupted", is_interrupted)).is_some());
    }

    /// For a wait that a stop has ended by force. `Condition.awaitUninterruptibly` has no way to back out, and its
    /// node would take the next signal.
    pub(super) fn leave_condition(&self) {
        /// The bit of a node's status that says that it still waits for a signal.
        const AWAITS_SIGNAL: i32 = 2;
        let Some(thread) = self.object().filter(|_| self.is_stopping()) else { return };
        let is_condition = |blocker: &Obj| {
            let class = blocker.class();
            class.is_library && class.name.ends_with("Synchronizer$ConditionObject")
        };
        let condition = thread.get::<Option<Obj>>("parkBlocker").filter(is_condition);
        // No thread is half-way through a signal's update of the status while the world is stopped.
        condition.inspect(|condition| {
            self.stop_world(|_| {
                let first = condition.get::<Option<Obj>>("firstWaiter");
                let mut nodes = std::iter::successors(first, |node| node.get("nextWaiter"));
                if let Some(node) = nodes.find(|node| node.get::<Option<Obj>>("waiter") == Some(thread)) {
                    node.set("status", node.get::<i32>("status") & !AWAITS_SIGNAL);
                }
            })
        });
    }

    /// Whether the exception in flight stands for a stop, so that only [`Thread::find_cleanup`] may handle it.
    pub(crate) fn carries_stop(&self) -> bool {
        self.stopping.get().is_some_and(|stopping| match stopping.phase {
            _ if self.is_in_flight(STOP) => true,
            _ if self.aborting().is_some() => false,
            Phase::Unwinding => true,
            Phase::Seeking(_) => stopping.has_interrupted && self.is_in_flight("java/lang/InterruptedException"),
            Phase::Cleaning { .. } => false,
        })
    }

    /// The handler that cleans up for the stop in flight, in `frame`, which is at `pc` of `code`.
    pub(crate) fn find_cleanup(&self, frame: &Frame, code: &Code, pc: Pc) -> Option<Handler> {
        let method = frame.method();
        // SAFETY: the exception is a root.
        let thrown = unsafe { self.class_of(self.info.exception.get()) };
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
        self.update_stop(|stopping| stopping.phase = phase);
        handler
    }

    /// Whether `frame` is cleaning up, and its `handler` would carry on instead of leading back to the rethrow.
    pub(crate) fn is_outside_cleanup(&self, frame: &Frame, code: &Code, handler: &Handler) -> bool {
        let Some(Stopping { phase: Phase::Cleaning { frame: cleaning, .. }, .. }) = self.stopping.get() else {
            return false;
        };
        let carries_on = |sequel: Sequel| sequel.returns || !sequel.throws;
        std::ptr::eq(cleaning, frame) && !frame.method().holder.is_library && carries_on(code.sequel(handler))
    }

    /// An exception leaves `frame`. What comes out of cleanup takes the stop's place.
    pub(crate) fn note_unwound(&self, frame: *const Frame) {
        self.update_stop(|stopping| {
            if matches!(stopping.phase, Phase::Cleaning { frame: cleaning, .. } if cleaning == frame) {
                stopping.phase = Phase::Unwinding;
            }
        });
    }
}
