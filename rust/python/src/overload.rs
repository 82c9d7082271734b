//! Choosing among methods of one name (JLS 15.12.2).

use std::sync::OnceLock;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use smallvec::SmallVec;
use vm::{ClassRef, JResult, MethodRef, Thread};

use crate::argument::Argument;
use crate::callback::functional_method;
use crate::candidate::{Candidate, Match};
use crate::failure::{Failure, Outcome};
use crate::fit::{Boxes, Fit, is_subtype};

/// How arguments are matched to parameters, in the order of trial: the worst fit that is allowed,
/// and whether the last ones are gathered into an array.
const PHASES: [(Fit, bool); 5] = [
    (Fit::Strict, false),
    (Fit::BoxedElements, false),
    (Fit::BoxedElements, true),
    (Fit::Loose, false),
    (Fit::Loose, true),
];

impl Match<'_> {
    #[inline]
    fn fit(&self, t: &Thread, arguments: &[Argument], index: usize, boxes: Boxes) -> JResult<Fit> {
        match &arguments[index] {
            Argument::Null if index == 0 && self.candidate.has_receiver() => Ok(Fit::Never),
            argument => argument.fit(t, &self.parameter(index), boxes),
        }
    }

    #[inline]
    fn worst_fit(&self, t: &Thread, arguments: &[Argument], boxes: Boxes) -> JResult<Fit> {
        (0..arguments.len()).try_fold(Fit::Strict, |worst, index| Ok(worst.max(self.fit(t, arguments, index, boxes)?)))
    }

    fn erasure(&self, index: usize) -> ClassRef {
        let parameter = self.parameter(index);
        parameter.fallback().unwrap_or(parameter.class)
    }

    /// Whether each buffer goes as an array of its own element type.
    fn keeps_buffers(&self, t: &Thread, arguments: &[Argument]) -> bool {
        arguments.iter().enumerate().all(|(index, argument)| match argument {
            Argument::Numbers(numbers) => t.vm.known().array_of(numbers.ty).is_subtype_of(&self.erasure(index)),
            _ => true,
        })
    }

    fn is_as_specific_as(&self, other: &Match, t: &Thread, arguments: &[Argument], boxes: Boxes) -> JResult<bool> {
        // Which class declares the method does not matter.
        let first = usize::from(self.candidate.has_receiver() && other.candidate.has_receiver());
        for (index, argument) in arguments.iter().enumerate().skip(first) {
            let (mine, theirs) = (self.fit(t, arguments, index, boxes)?, other.fit(t, arguments, index, boxes)?);
            let wins_tie = || {
                let (mine, theirs) = (self.erasure(index), other.erasure(index));
                is_closer(mine, theirs) || suits_better(t, argument, mine, theirs)
            };
            if mine > theirs || (mine == theirs && !wins_tie()) {
                return Ok(false);
            }
        }
        let count = arguments.len();
        let is_empty = self.gathers && count < self.types.parameters.len().min(other.types.parameters.len());
        Ok(!is_empty || is_closer(self.erasure(count), other.erasure(count)))
    }
}

/// Decides between two interfaces that a callable fits. Defaults are there to be left, and `*args` to be filled.
fn suits_better(t: &Thread, argument: &Argument, mine: ClassRef, theirs: ClassRef) -> bool {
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
    /// The first few lists of argument shapes that settled a choice, each with the index chosen.
    known: [OnceLock<(SmallVec<[usize; 4]>, usize)>; 4],
}

impl Candidates {
    /// `owner` is the class that they are called on.
    pub fn new(methods: impl IntoIterator<Item = MethodRef>, owner: ClassRef) -> Candidates {
        let all = methods.into_iter().map(|method| Candidate::new(method, owner)).collect();
        Candidates { all, known: Default::default() }
    }

    /// The most specific candidate that accepts the arguments, if any does.
    #[inline]
    pub fn choose(&self, t: &Thread, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        for (shapes, index) in self.known.iter().map_while(OnceLock::get) {
            if shapes.len() == arguments.len() && shapes.iter().zip(arguments).all(|(&it, own)| own.shape() == Some(it))
            {
                return Ok(self.all[*index].again());
            }
        }
        self.choose_anew(t, arguments)
    }

    fn choose_anew(&self, t: &Thread, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        let mut choice = most_specific(t, &self.all, arguments, Boxes::Typed)?;
        // A box from Java goes wherever its plain value would.
        if let Choice::Ambiguous(_) = choice
            && let plain @ Choice::One(..) = most_specific(t, &self.all, arguments, Boxes::Plain)?
        {
            choice = plain;
        }
        let (found, allowed) = match choice {
            Choice::None => return Ok(None),
            Choice::One(found, allowed) => (found, allowed),
            Choice::Ambiguous(candidates) => {
                let (call, list) = (describe_call(candidates[0], arguments), list(candidates.into_iter()));
                let message = format!("{call} is ambiguous; vm.method() can name one of:{list}");
                return Err(PyTypeError::new_err(message).into());
            }
        };
        // Only the loose conversions, and preferences for a narrower type, look at more than the shapes.
        if allowed < Fit::Loose
            && !found.gathers
            && found.types.parameters.iter().all(|it| it.fallback().is_none_or(|erasure| erasure == it.class))
            && let Some(free) = self.known.iter().find(|known| known.get().is_none())
            && let Some(shapes) = arguments.iter().map(Argument::shape).collect()
            && let Some(index) = self.all.iter().position(|candidate| std::ptr::eq(candidate, found.candidate))
        {
            let _ = free.set((shapes, index));
        }
        Ok(Some(found))
    }
}

enum Choice<'c> {
    None,
    /// With the worst fit that its phase allows.
    One(Match<'c>, Fit),
    Ambiguous(Vec<&'c Candidate>),
}

fn most_specific<'c>(
    t: &Thread,
    candidates: &'c [Candidate],
    arguments: &[Argument],
    boxes: Boxes,
) -> JResult<Choice<'c>> {
    for (allowed, gathers) in PHASES {
        let mut matches = SmallVec::<[Match; 8]>::new();
        for candidate in candidates {
            match candidate.arrange(t, arguments.len(), gathers)? {
                Some(found) if found.worst_fit(t, arguments, boxes)? <= allowed => matches.push(found),
                _ => {}
            }
        }
        if let Some(found) = best(t, &matches, arguments, boxes)? {
            return Ok(Choice::One(found, allowed));
        }
        // For `Arrays.fill(bytearray(1), 0)` either argument could be converted, and the buffer's type says more.
        let direct =
            SmallVec::<[Match; 8]>::from_iter(matches.iter().copied().filter(|it| it.keeps_buffers(t, arguments)));
        if let Some(found) = best(t, &direct, arguments, boxes)? {
            return Ok(Choice::One(found, allowed));
        }
        if !matches.is_empty() {
            return Ok(Choice::Ambiguous(matches.iter().map(|found| found.candidate).collect()));
        }
    }
    Ok(Choice::None)
}

/// The match that is as specific as all the others.
fn best<'c>(t: &Thread, matches: &[Match<'c>], arguments: &[Argument], boxes: Boxes) -> JResult<Option<Match<'c>>> {
    'next: for (index, found) in matches.iter().enumerate() {
        for (_, other) in matches.iter().enumerate().filter(|&(position, _)| position != index) {
            if !found.is_as_specific_as(other, t, arguments, boxes)? {
                continue 'next;
            }
        }
        return Ok(Some(*found));
    }
    Ok(None)
}

/// The error for arguments that `choose` found nothing for.
#[cold]
pub fn refuse(t: &Thread, candidates: &[&Candidate], arguments: &[Argument]) -> Failure {
    let (call, list) = (describe_call(candidates[0], arguments), list(candidates.iter().copied()));
    let diagnose = || {
        for (candidate, gathers) in candidates.iter().flat_map(|candidate| [(candidate, false), (candidate, true)]) {
            if let Some(found) = candidate.arrange(t, arguments.len(), gathers)?
                && found.worst_fit(t, arguments, Boxes::Typed)? == Fit::Overflow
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
    let has_receiver = candidate.has_receiver()
        && matches!(arguments.first(), Some(Argument::Object(first)) if first.get().reference().class.is_subtype_of(&method.holder));
    let types = Vec::from_iter(arguments.iter().skip(has_receiver.into()).map(Argument::describe)).join(", ");
    let name = if method.is_constructor() { String::new() } else { format!(".{}", method.name) };
    format!("{}{name}({types})", method.holder.java_name())
}

fn list<'c>(candidates: impl Iterator<Item = &'c Candidate>) -> String {
    candidates.map(|candidate| format!("\n    {}", candidate.signature())).collect()
}
