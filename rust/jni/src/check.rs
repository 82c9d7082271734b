//! How a function fails, and what only `-Xcheck:jni` looks for.

use std::ops::ControlFlow;

use rustc_hash::FxHashSet;
use vm::{Class, Lock, Obj, Running, Thrown, Vm, class};

pub enum Failure {
    Thrown,
    /// C has broken a rule of the specification.
    Misuse(Box<str>),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Thrown> for Failure {
    fn from(_: Thrown) -> Failure {
        Failure::Thrown
    }
}

#[cold]
pub fn misuse(what: impl Into<Box<str>>) -> Failure {
    Failure::Misuse(what.into())
}

#[inline]
pub fn is_on(t: &Running) -> bool {
    t.vm().config.flags.checks_jni
}

/// `JNI misuse in GetIntField, called by a.B.m()V: ...`
#[cold]
pub fn describe(t: &Running, function: &str, what: &str) -> String {
    let caller = t.walk(|frame| ControlFlow::Break(frame.method));
    let caller = caller.map_or("a thread that C attached".to_owned(), |method| method.to_string());
    format!("JNI misuse in {function}, called by {caller}: {what}")
}

/// Writes to the VM's standard error, since C may well clear an exception unseen.
#[cold]
pub fn print(t: &Running, line: &str) {
    let vm = t.vm();
    t.waiting(|| print_while_blocked(vm, line));
}

#[cold]
pub fn print_while_blocked(vm: &Vm, line: &str) {
    // There is nobody to tell if this fails.
    let _ = vm.config.host.write(2, format!("tierup: {line}\n").as_bytes());
}

/// What C gets as a bare address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Issue {
    Method,
    Field,
    Copy,
}

#[derive(Default)]
struct Issued(Lock<FxHashSet<(Issue, usize)>>);

impl Issue {
    /// Notes that C has the address, and returns that.
    #[inline]
    pub fn give(self, t: &Running, address: usize) -> usize {
        if is_on(t) {
            t.vm().extension::<Issued>().0.lock().insert((self, address));
        }
        address
    }

    #[inline]
    pub fn verify(self, t: &Running, address: usize) -> Outcome<()> {
        if address != 0 && !is_on(t) { Ok(()) } else { self.look_up(t, address) }
    }

    #[cold]
    fn look_up(self, t: &Running, address: usize) -> Outcome<()> {
        if t.vm().extension::<Issued>().0.lock().contains(&(self, address)) {
            return Ok(());
        }
        Err(misuse(match self {
            Issue::Method => "this is no method ID",
            Issue::Field => "this is no field ID",
            Issue::Copy => "this memory is not from the matching function, or has been released",
        }))
    }

    #[inline]
    pub fn take_back(self, t: &Running, address: usize) {
        if is_on(t) {
            t.vm().extension::<Issued>().0.lock().remove(&(self, address));
        }
    }
}

/// Checks a value against the descriptor that `holder` has for it.
pub fn type_of(t: &Running, value: Option<Obj>, holder: &Class, descriptor: &str) -> Outcome<()> {
    let Some(value) = value else { return Ok(()) };
    instance(value, &*class::load_type(t, holder.loader, descriptor)?)
}

#[inline]
pub fn instance(object: Obj, class: &Class) -> Outcome<()> {
    if object.is_instance_of(class) { Ok(()) } else { Err(wrong_class(object, &class.java_name())) }
}

#[cold]
pub fn wrong_class(object: Obj, expected: &str) -> Failure {
    misuse(format!("expected {expected}, and got an instance of {}", object.class().java_name()))
}
