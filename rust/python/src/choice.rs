//! Choosing among methods of one name (JLS 15.12.2).
//!
//! Ever looser phases are tried, and the first in which any method fits decides, by the most specific one. The choice is
//! remembered for the shapes of the arguments, so that the next call like it only compares a few numbers.

use std::sync::OnceLock;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use smallvec::SmallVec;
use vm::{ClassRef, JResult, Running};

use crate::argument::Argument;
use crate::argument::fit::{Boxes, Fit, is_subtype};
use crate::candidate::{Candidate, Match};
use crate::declaration;
use crate::failure::{Failure, Outcome};
use crate::generic::Generic;
use crate::inheritance::functional_method;

/// One way to match arguments to parameters.
struct Phase {
    /// The worst fit that is allowed.
    allowed: Fit,
    /// Whether the last arguments are gathered into an array.
    gathers: bool,
}

/// In the order of trial.
const PHASES: [Phase; 5] = [
    Phase { allowed: Fit::Strict, gathers: false },
    Phase { allowed: Fit::BoxedElements, gathers: false },
    Phase { allowed: Fit::BoxedElements, gathers: true },
    Phase { allowed: Fit::Loose, gathers: false },
    Phase { allowed: Fit::Loose, gathers: true },
];

/// The arguments of one call, against which matches are judged.
#[derive(Clone, Copy)]
struct Trial<'a> {
    t: &'a Running,
    arguments: &'a [Argument],
    boxes: Boxes,
}

impl Trial<'_> {
    #[inline]
    fn fit(self, found: &Match, index: usize) -> JResult<Fit> {
        match &self.arguments[index] {
            Argument::Null if index == 0 && found.candidate.has_receiver() => Ok(Fit::Never),
            argument => argument.fit(self.t, &found.parameter(index), self.boxes),
        }
    }

    #[inline]
    fn worst_fit(self, found: &Match) -> JResult<Fit> {
        (0..self.arguments.len()).try_fold(Fit::Strict, |worst, index| Ok(worst.max(self.fit(found, index)?)))
    }

    /// Whether each buffer goes as an array of its own element type.
    fn keeps_buffers(self, found: &Match) -> bool {
        self.arguments.iter().enumerate().all(|(index, argument)| match argument {
            Argument::Numbers(numbers) => self.t.known().array_of(numbers.ty).is_subtype_of(&erasure(found, index)),
            _ => true,
        })
    }

    fn is_as_specific(self, found: &Match, other: &Match) -> JResult<bool> {
        // Which class declares the method does not matter.
        let first = usize::from(found.candidate.has_receiver() && other.candidate.has_receiver());
        for (index, argument) in self.arguments.iter().enumerate().skip(first) {
            let mine = self.fit(found, index)?;
            let theirs = self.fit(other, index)?;
            let wins_tie = || {
                let mine = erasure(found, index);
                let theirs = erasure(other, index);
                is_closer(mine, theirs) || suits_better(self.t, argument, mine, theirs)
            };
            if mine > theirs || (mine == theirs && !wins_tie()) {
                return Ok(false);
            }
        }
        let count = self.arguments.len();
        let gathers_nothing = found.gathers && count < found.types.parameters.len().min(other.types.parameters.len());
        Ok(!gathers_nothing || is_closer(erasure(found, count), erasure(other, count)))
    }

    fn most_specific<'c>(self, candidates: &'c [Candidate]) -> JResult<Choice<'c>> {
        for Phase { allowed, gathers } in PHASES {
            let mut matches = SmallVec::<[Match; 8]>::new();
            for candidate in candidates {
                match candidate.arrange(self.t, self.arguments.len(), gathers)? {
                    Some(found) if self.worst_fit(&found)? <= allowed => matches.push(found),
                    _ => {}
                }
            }
            if let Some(found) = self.best(&matches)? {
                return Ok(Choice::One(found, allowed));
            }
            // For `Arrays.fill(bytearray(1), 0)` either argument could be converted, and the buffer's type says more.
            let direct = SmallVec::<[Match; 8]>::from_iter(matches.iter().copied().filter(|it| self.keeps_buffers(it)));
            if let Some(found) = self.best(&direct)? {
                return Ok(Choice::One(found, allowed));
            }
            if !matches.is_empty() {
                return Ok(Choice::Ambiguous(matches.iter().map(|found| found.candidate).collect()));
            }
        }
        Ok(Choice::None)
    }

    /// The match that is as specific as all the others.
    fn best<'c>(self, matches: &[Match<'c>]) -> JResult<Option<Match<'c>>> {
        'next: for (index, found) in matches.iter().enumerate() {
            for (_, other) in matches.iter().enumerate().filter(|&(position, _)| position != index) {
                if !self.is_as_specific(found, other)? {
                    continue 'next;
                }
            }
            return Ok(Some(*found));
        }
        Ok(None)
    }
}

/// The class of a parameter, without its type arguments and preferences.
fn erasure(found: &Match, index: usize) -> ClassRef {
    let parameter = found.parameter(index);
    parameter.fallback().unwrap_or(parameter.class)
}

/// Decides between two interfaces that a callable fits. Defaults are there to be left, and `*args` to be filled.
fn suits_better(t: &Running, argument: &Argument, mine: ClassRef, theirs: ClassRef) -> bool {
    let Argument::Callable(callable) = argument else { return false };
    let Some(arity) = callable.inner_arity.as_ref().or(callable.arity.as_ref()) else { return false };
    let count = |interface| functional_method(t, interface).map(|method| method.parameters.len());
    let Some((mine, theirs)) = count(mine).zip(count(theirs)) else { return false };
    if *arity.end() == usize::MAX { mine > theirs } else { mine < theirs }
}

/// Whether a parameter of class `mine` is at least as good a choice as one of `theirs`.
fn is_closer(mine: ClassRef, theirs: ClassRef) -> bool {
    match (mine.element(), theirs.element()) {
        (Some(mine), Some(theirs)) => is_closer(mine, theirs),
        _ => is_subtype(&mine, &theirs),
    }
}

/// Methods of one name, and the choices that have been made among them.
pub struct Candidates {
    pub all: Box<[Candidate]>,
    /// The first few choices that the shapes of the arguments settled.
    known: [OnceLock<Known>; 4],
}

struct Known {
    /// The [`Argument::shape`] of each.
    shapes: SmallVec<[usize; 4]>,
    /// Of the candidate that was chosen.
    index: usize,
}

impl Known {
    #[inline(always)]
    fn applies_to(&self, arguments: &[Argument]) -> bool {
        self.shapes.len() == arguments.len()
            && self.shapes.iter().zip(arguments).all(|(&shape, argument)| argument.shape() == Some(shape))
    }
}

impl Candidates {
    pub fn new(all: Box<[Candidate]>) -> Candidates {
        Candidates { all, known: Default::default() }
    }

    /// The most specific candidate that accepts the arguments, if any does.
    pub fn choose(&self, t: &Running, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        self.recall(arguments).map_or_else(|| self.choose_anew(t, arguments), |found| Ok(Some(found)))
    }

    /// The choice that was made for arguments of these shapes before.
    #[inline(always)]
    pub fn recall(&self, arguments: &[Argument]) -> Option<Match<'_>> {
        for known in self.known.iter().map_while(OnceLock::get) {
            if known.applies_to(arguments) {
                return self.all[known.index].again();
            }
        }
        None
    }

    fn choose_anew(&self, t: &Running, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        let trial = Trial { t, arguments, boxes: Boxes::Typed };
        let mut choice = trial.most_specific(&self.all)?;
        // A box from Java goes wherever its plain value would.
        if let Choice::Ambiguous(_) = choice
            && let plain @ Choice::One(..) = (Trial { boxes: Boxes::Plain, ..trial }).most_specific(&self.all)?
        {
            choice = plain;
        }
        let (found, allowed) = match choice {
            Choice::None => return Ok(None),
            Choice::One(found, allowed) => (found, allowed),
            Choice::Ambiguous(candidates) => {
                let call = describe_call(candidates[0], arguments);
                let list = list(candidates.into_iter());
                let message = format!("{call} is ambiguous; vm.method() can name one of:{list}");
                return Err(PyTypeError::new_err(message).into());
            }
        };
        // Only the loose conversions, and preferences for a narrower type, look at more than the shapes.
        let has_preference =
            |parameter: &Generic| parameter.fallback().is_some_and(|erasure| erasure != parameter.class);
        if allowed < Fit::Loose && !found.gathers && !found.types.parameters.iter().any(has_preference) {
            self.remember(found.candidate, arguments);
        }
        Ok(Some(found))
    }

    /// Does nothing if there is no room, or if an argument has no shape.
    fn remember(&self, chosen: &Candidate, arguments: &[Argument]) {
        if let Some(free) = self.known.iter().find(|known| known.get().is_none())
            && let Some(shapes) = arguments.iter().map(Argument::shape).collect()
        {
            let _ = free.set(Known { shapes, index: self.index_of(chosen) });
        }
    }

    pub fn index_of(&self, chosen: &Candidate) -> usize {
        self.all.iter().position(|candidate| std::ptr::eq(candidate, chosen)).expect("it was chosen from these")
    }
}

enum Choice<'c> {
    None,
    /// With the worst fit that its phase allows.
    One(Match<'c>, Fit),
    Ambiguous(Vec<&'c Candidate>),
}

/// The error for arguments that `choose` found nothing for.
#[cold]
pub fn refuse(t: &Running, candidates: &[&Candidate], arguments: &[Argument]) -> Failure {
    let call = describe_call(candidates[0], arguments);
    let list = list(candidates.iter().copied());
    let trial = Trial { t, arguments, boxes: Boxes::Typed };
    let diagnose = || {
        for (candidate, gathers) in candidates.iter().flat_map(|candidate| [(candidate, false), (candidate, true)]) {
            if let Some(found) = candidate.arrange(t, arguments.len(), gathers)?
                && trial.worst_fit(&found)? == Fit::Overflow
            {
                return Ok(PyOverflowError::new_err(format!("an argument of {call} is out of range for:{list}")));
            }
        }
        if let [only] = candidates {
            only.load_types(t)?;
        }
        JResult::Ok(PyTypeError::new_err(format!("{call} matches none of:{list}")))
    };
    diagnose().map_or_else(Failure::from, Failure::from)
}

fn describe_call(candidate: &Candidate, arguments: &[Argument]) -> String {
    let method = candidate.method;
    let is_receiver = |first: &Argument| match first {
        Argument::Object(object) => object.get().reference().class.is_subtype_of(&method.holder),
        _ => false,
    };
    let has_receiver = candidate.has_receiver() && arguments.first().is_some_and(is_receiver);
    let types = Vec::from_iter(arguments.iter().skip(has_receiver.into()).map(Argument::describe)).join(", ");
    let name = if method.is_constructor() { String::new() } else { format!(".{}", method.name) };
    format!("{}{name}({types})", method.holder.java_name())
}

fn list<'c>(candidates: impl Iterator<Item = &'c Candidate>) -> String {
    candidates.map(|candidate| format!("\n    {}", declaration::brief(candidate))).collect()
}
