//! Where a stop strikes.
//!
//! Most places are bad ones: inside `unlock`, half-way through a map's resizing, or in a `finally` block that runs in
//! the ordinary way. The best is the back edge of the program's own long-running loop. So a search lets the thread
//! run on, and asks for less the longer that takes. It counts steps as well as time, so that a budget of steps
//! ends at the same place in every run.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use bytecode::Pc;

use crate::metadata::{Class, MethodRef};
use crate::runtime::{Frame, Running};

/// A loop that has been going round for this many steps is where the time goes, and is no short piece of cleanup.
const STEADY: u64 = 1000;

/// A call or a back edge in the interpreter.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// Only compared: a callee's is greater than its caller's.
    pub frame: *const Frame,
    pub method: MethodRef,
    /// The target of a back edge, and `None` at a method's entry.
    pub header: Option<Pc>,
}

/// Orders back edges from the outermost loop inwards.
type Depth = (*const Frame, Option<Pc>);

impl Step {
    /// Whether the activation of `method` in `frame` is still in progress.
    pub(super) fn is_inside(&self, frame: *const Frame, method: MethodRef) -> bool {
        let is_in_callee = self.frame > frame;
        // An entry at the same address is that of a later activation.
        let is_own_back_edge = self.frame == frame && self.method == method && self.header.is_some();
        is_in_callee || is_own_back_edge
    }

    /// Whether any exception may be thrown here. At a loop's header a handler's registers may be out of date.
    pub(crate) fn can_throw(&self) -> bool {
        let Some((header, code)) = self.header.zip(self.method.code()) else { return true };
        code.handlers_at(header).all(|handler| code.can_enter(handler, header))
    }

    fn depth(&self) -> Depth {
        (self.frame, self.header)
    }

    /// Whether the method's own `finally` blocks can run after a strike here.
    fn reaches_cleanup(&self) -> bool {
        self.header.zip(self.method.code()).is_none_or(|(header, code)| code.reaches_cleanup(header))
    }
}

/// What is running, in the order of the harm that a strike may do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Program,
    Library,
    /// Code that updates what outlives the call: a collection, a lock, or a class that is being initialised.
    Delicate,
}

impl Place {
    fn of(class: &Class) -> Place {
        const COLLECTIONS: [&str; 7] = ["Map", "Set", "List", "Queue", "Deque", "Vector", "Hashtable"];
        let Some(name) = class.name.strip_prefix("java/util/") else {
            return if class.is_library { Place::Library } else { Place::Program };
        };
        let outer = name.split_once('$').map_or(name, |(outer, _)| outer);
        let is_collection = COLLECTIONS.iter().any(|kind| outer.ends_with(kind));
        if is_collection || name.starts_with("concurrent/") { Place::Delicate } else { Place::Library }
    }
}

/// How long a search passes over a kind of place: until either is used up.
#[derive(Clone, Copy)]
struct Patience {
    steps: u64,
    time: Duration,
}

impl Patience {
    const NONE: Patience = Patience { steps: 0, time: Duration::ZERO };
    const SHORT: Patience = Patience { steps: 100_000, time: Duration::from_millis(30) };
    const LONGER: Patience = Patience { steps: 200_000, time: Duration::from_millis(60) };
    const LONGEST: Patience = Patience { steps: 10_000_000, time: Duration::from_millis(500) };
}

/// The outermost loop that has gone round lately.
#[derive(Clone, Copy)]
struct Loop {
    depth: Depth,
    place: Place,
    first_seen: u64,
    last_seen: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Search {
    began: Instant,
    steps: u64,
    outermost: Option<Loop>,
    has_interrupted: bool,
    /// Looked up when it first matters, since that takes a walk of the stack.
    stakes: Option<Stakes>,
}

/// Whether any frame has something to lose by a strike.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stakes {
    Low,
    High,
}

impl Search {
    pub fn new() -> Search {
        Search { began: Instant::now(), steps: 0, outermost: None, has_interrupted: false, stakes: None }
    }

    /// The search that goes on after interrupting a wait, unless it should not be interrupted.
    pub fn after_interrupt(self, t: &Running) -> Option<Search> {
        let waits_for_initializer = || t.stack().initializing.get() > 0 && !self.has_spent(Patience::LONGEST);
        let is_sheltered = t.stack().uninterrupted.get() > 0 || waits_for_initializer();
        let next = Search { has_interrupted: true, stakes: Some(Stakes::High), ..Search::new() };
        (!self.has_interrupted && !is_sheltered).then_some(next)
    }

    fn has_spent(&self, patience: Patience) -> bool {
        self.steps >= patience.steps || self.began.elapsed() >= patience.time
    }

    /// Whether to strike in a native that is still working or waiting.
    pub fn ends_in_native(&self, t: &Running) -> bool {
        let patience = if t.stack().initializing.get() > 0 { Patience::LONGEST } else { Patience::SHORT };
        t.stack().uninterrupted.get() == 0 && self.began.elapsed() >= patience.time
    }

    /// Takes a step, and returns whether to strike at it.
    pub fn ends_at(&mut self, t: &Running, step: Step) -> bool {
        if t.stack().uninterrupted.get() > 0 {
            return false;
        }
        self.steps += 1;
        let is_steady = self.follow_loops(step) && step.reaches_cleanup();
        let patience = match self.place(t, step) {
            Place::Program if is_steady || *self.stakes.get_or_insert_with(|| stakes(t)) == Stakes::Low => {
                Patience::NONE
            }
            Place::Program if step.reaches_cleanup() => Patience::SHORT,
            Place::Library if is_steady => Patience::SHORT,
            Place::Program | Place::Library => Patience::LONGER,
            Place::Delicate => Patience::LONGEST,
        };
        self.has_spent(patience)
    }

    /// Returns whether `step` is the back edge of a steady loop, with no busy one around it.
    fn follow_loops(&mut self, step: Step) -> bool {
        let now = self.steps;
        self.outermost.take_if(|outermost| now - outermost.last_seen > STEADY);
        if step.header.is_none() {
            return false;
        }
        match &mut self.outermost {
            Some(outermost) if step.depth() > outermost.depth => false,
            Some(outermost) if step.depth() == outermost.depth => {
                outermost.last_seen = now;
                now - outermost.first_seen >= STEADY
            }
            _ => {
                let place = Place::of(&step.method.holder);
                self.outermost = Some(Loop { depth: step.depth(), place, first_seen: now, last_seen: now });
                false
            }
        }
    }

    fn place(&self, t: &Running, step: Step) -> Place {
        match (Place::of(&step.method.holder), self.outermost) {
            _ if t.stack().initializing.get() > 0 => Place::Delicate,
            // The library expects that the program's code may throw, but not that its own helpers do.
            (Place::Library, Some(outermost)) => outermost.place.max(Place::Library),
            (place, _) => place,
        }
    }
}

/// They are high if a strike could hit the program's cleanup, or a collection's work.
fn stakes(t: &Running) -> Stakes {
    let found = t.walk(|activation| {
        let is_at_risk = match Place::of(&activation.method.holder) {
            Place::Program => activation.method.code().is_some_and(|code| code.has_cleanup()),
            Place::Library => false,
            Place::Delicate => true,
        };
        if is_at_risk { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if found.is_some() { Stakes::High } else { Stakes::Low }
}
