//! Choosing among methods of one name (JLS 15.12.2), and calling the one chosen.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytecode::Access;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use smallvec::SmallVec;
use vm::{ClassRef, JResult, Method, MethodRef, Thread, Value};

use crate::argument::Argument;
use crate::convert::{self, Fit, is_subtype};
use crate::failure::{Failure, Outcome};
use crate::guest::Guest;

/// A call that takes longer than this is worth the cost of letting go of the GIL.
const LONG_CALL: Duration = Duration::from_micros(100);

/// How arguments are matched to parameters, in the order of trial: the worst fit that is allowed,
/// and whether the last ones are gathered into an array.
const PHASES: [(Fit, bool); 5] = [
    (Fit::Strict, false),
    (Fit::BoxedElements, false),
    (Fit::BoxedElements, true),
    (Fit::Loose, false),
    (Fit::Loose, true),
];

pub struct Candidate {
    pub method: MethodRef,
    /// The receiver included, unless it is a constructor.
    parameters: OnceLock<Box<[ClassRef]>>,
    /// Whether its last call was long, so that the next one lets go of the GIL from the start.
    is_long: AtomicBool,
}

/// A candidate that accepts the arguments.
pub struct Match<'c> {
    pub candidate: &'c Candidate,
    parameters: &'c [ClassRef],
    gathers: bool,
}

impl Candidate {
    fn new(method: MethodRef) -> Candidate {
        Candidate { method, parameters: OnceLock::new(), is_long: AtomicBool::new(false) }
    }

    fn has_receiver(&self) -> bool {
        !self.method.is_static() && !self.method.is_constructor()
    }

    #[cold]
    fn load_parameters(&self, t: &Thread) -> JResult<Box<[ClassRef]>> {
        let Method { holder, descriptor, .. } = self.method.get();
        let declared = bytecode::parameters(descriptor).map(|parameter| t.load_type(holder.loader, parameter));
        self.has_receiver().then_some(Ok(*holder)).into_iter().chain(declared).collect()
    }

    /// An overload for an optional library that is absent must not hide the others.
    #[inline]
    fn parameters(&self, t: &Thread) -> JResult<Option<&[ClassRef]>> {
        if let Some(parameters) = self.parameters.get() {
            return Ok(Some(parameters));
        }
        match self.load_parameters(t) {
            Ok(loaded) => Ok(Some(self.parameters.get_or_init(|| loaded))),
            Err(_) => t.catch_only("java/lang/NoClassDefFoundError").map(|_| None),
        }
    }

    /// The match, if the number of arguments is right. A receiver is the first argument.
    #[inline]
    fn arrange(&self, t: &Thread, count: usize, gathers: bool) -> JResult<Option<Match<'_>>> {
        let arity = self.method.parameters.len() - usize::from(self.method.is_constructor());
        let is_variadic = || self.method.access.contains(Access::VARARGS) && count + 1 >= arity;
        if !(if gathers { is_variadic() } else { count == arity }) {
            return Ok(None);
        }
        let can_gather = |parameters: &&[ClassRef]| !gathers || parameters.last().is_some_and(|last| last.is_array());
        Ok(self.parameters(t)?.filter(can_gather).map(|parameters| Match { candidate: self, parameters, gathers }))
    }

    /// `static int max(int, int)`.
    pub fn signature(&self) -> String {
        let method = self.method;
        let mut parameters =
            Vec::from_iter(bytecode::parameters(&method.descriptor).map(bytecode::source_name)).join(", ");
        if method.access.contains(Access::VARARGS) && parameters.ends_with("[]") {
            parameters.replace_range(parameters.len() - 2.., "...");
        }
        if method.is_constructor() {
            return format!("{}({parameters})", method.holder.java_name());
        }
        let result = bytecode::source_name(bytecode::result(&method.descriptor));
        format!("{}{result} {}({parameters})", if method.is_static() { "static " } else { "" }, method.name)
    }
}

impl<'c> Match<'c> {
    #[inline]
    fn parameter(&self, index: usize) -> ClassRef {
        match self.parameters {
            [fixed @ .., last] if self.gathers && index >= fixed.len() => last.element().expect("an array gathers"),
            _ => self.parameters[index],
        }
    }

    #[inline]
    fn fit(&self, t: &Thread, arguments: &[Argument], index: usize) -> JResult<Fit> {
        match &arguments[index] {
            Argument::Null if index == 0 && self.candidate.has_receiver() => Ok(Fit::Never),
            argument => argument.fit(t, self.parameter(index)),
        }
    }

    #[inline]
    fn worst_fit(&self, t: &Thread, arguments: &[Argument]) -> JResult<Fit> {
        (0..arguments.len()).try_fold(Fit::Strict, |worst, index| Ok(worst.max(self.fit(t, arguments, index)?)))
    }

    fn is_as_specific_as(&self, other: &Match, t: &Thread, arguments: &[Argument]) -> JResult<bool> {
        // Which class declares the method does not matter.
        let first = usize::from(self.candidate.has_receiver() && other.candidate.has_receiver());
        for index in first..arguments.len() {
            let (mine, theirs) = (self.fit(t, arguments, index)?, other.fit(t, arguments, index)?);
            if mine > theirs || (mine == theirs && !is_closer(self.parameter(index), other.parameter(index))) {
                return Ok(false);
            }
        }
        let is_empty = self.gathers && arguments.len() < self.parameters.len().min(other.parameters.len());
        Ok(!is_empty || is_closer(self.parameter(arguments.len()), other.parameter(arguments.len())))
    }

    /// Appends the converted arguments.
    #[inline]
    pub fn convert<'t>(&self, t: &'t Thread, arguments: &[Argument], values: &mut Values<'t>) -> JResult<()> {
        let (fixed, rest) = arguments.split_at(self.parameters.len() - usize::from(self.gathers));
        for (argument, &parameter) in fixed.iter().zip(self.parameters) {
            values.push(argument.convert(t, parameter)?);
        }
        if self.gathers {
            values.push(convert::array(t, self.parameters[fixed.len()], rest.iter())?.into());
        }
        Ok(())
    }

    /// Calls the method as Java would. A constructor gives its new object.
    #[inline]
    pub fn call<'t>(&self, t: &'t Thread, arguments: &[Argument]) -> JResult<Value<'t>> {
        let Candidate { method, is_long, .. } = self.candidate;
        let guest = Guest::of(t).expect("a call from Python has a guest");
        if !is_long.load(Ordering::Relaxed) {
            let result = self.invoke(t, *method, arguments);
            if !guest.holds_gil() {
                is_long.store(true, Ordering::Relaxed);
            }
            return result;
        }
        guest.release_gil();
        let start = Instant::now();
        let result = self.invoke(t, *method, arguments);
        is_long.store(start.elapsed() > LONG_CALL, Ordering::Relaxed);
        result
    }

    #[inline]
    fn invoke<'t>(&self, t: &'t Thread, method: MethodRef, arguments: &[Argument]) -> JResult<Value<'t>> {
        let mut values = Values::new();
        if method.is_static() {
            method.holder.initialize(t)?;
            self.convert(t, arguments, &mut values)?;
            t.call(method, &values)
        } else if method.is_constructor() {
            values.push(t.new_instance(method.holder)?.into());
            self.convert(t, arguments, &mut values)?;
            t.call::<()>(method, &values).map(|()| values[0])
        } else {
            self.convert(t, arguments, &mut values)?;
            let receiver = values[0].get::<Option<vm::Obj>>().expect("null fits no receiver");
            t.call(receiver.class().select(&method).unwrap_or(method), &values)
        }
    }
}

pub type Values<'t> = SmallVec<[Value<'t>; 6]>;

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

impl FromIterator<MethodRef> for Candidates {
    fn from_iter<I: IntoIterator<Item = MethodRef>>(methods: I) -> Candidates {
        Candidates { all: methods.into_iter().map(Candidate::new).collect(), known: Default::default() }
    }
}

impl Candidates {
    /// The most specific candidate that accepts the arguments, if any does.
    #[inline]
    pub fn choose(&self, t: &Thread, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        for (shapes, index) in self.known.iter().map_while(OnceLock::get) {
            if shapes.len() == arguments.len() && shapes.iter().zip(arguments).all(|(&it, own)| own.shape() == Some(it))
            {
                let candidate = &self.all[*index];
                return Ok(candidate.parameters.get().map(|parameters| Match {
                    candidate,
                    parameters,
                    gathers: false,
                }));
            }
        }
        self.choose_anew(t, arguments)
    }

    fn choose_anew(&self, t: &Thread, arguments: &[Argument]) -> Outcome<Option<Match<'_>>> {
        let Some((found, allowed)) = most_specific(t, &self.all, arguments)? else { return Ok(None) };
        // Only the loose conversions look at more than the shapes.
        if allowed < Fit::Loose
            && !found.gathers
            && let Some(free) = self.known.iter().find(|known| known.get().is_none())
            && let Some(shapes) = arguments.iter().map(Argument::shape).collect()
            && let Some(index) = self.all.iter().position(|candidate| std::ptr::eq(candidate, found.candidate))
        {
            let _ = free.set((shapes, index));
        }
        Ok(Some(found))
    }
}

/// The choice, with the worst fit that its phase allows.
fn most_specific<'c>(
    t: &Thread,
    candidates: &'c [Candidate],
    arguments: &[Argument],
) -> Outcome<Option<(Match<'c>, Fit)>> {
    for (allowed, gathers) in PHASES {
        let mut matches = SmallVec::<[Match; 8]>::new();
        for candidate in candidates {
            match candidate.arrange(t, arguments.len(), gathers)? {
                Some(found) if found.worst_fit(t, arguments)? <= allowed => matches.push(found),
                _ => {}
            }
        }
        'next: for (index, found) in matches.iter().enumerate() {
            for (_, other) in matches.iter().enumerate().filter(|&(position, _)| position != index) {
                if !found.is_as_specific_as(other, t, arguments)? {
                    continue 'next;
                }
            }
            return Ok(Some((matches.swap_remove(index), allowed)));
        }
        if let Some(first) = matches.first() {
            let call = describe_call(first.candidate, arguments);
            let list = list(matches.iter().map(|found| found.candidate));
            return Err(PyTypeError::new_err(format!("{call} is ambiguous; vm.method() can name one of:{list}")).into());
        }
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
                && found.worst_fit(t, arguments)? == Fit::Overflow
            {
                return Ok(PyOverflowError::new_err(format!("an argument of {call} is out of range for:{list}")));
            }
        }
        if let [only] = candidates {
            only.load_parameters(t)?;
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
