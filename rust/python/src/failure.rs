//! How a Java phase fails, and what Python raises for it.

use pyo3::import_exception;
use pyo3::prelude::*;
use vm::{Abort, JResult, Obj, Thread, Thrown, args};

use crate::guest::{BudgetExceeded, Guest};
use crate::held::token_of;
use crate::item::Item;
use crate::machine::Machine;

import_exception!(tierup._errors, ClosedError);
import_exception!(tierup._errors, Error);
import_exception!(tierup._errors, FormatError);
import_exception!(tierup._errors, JavaException);
import_exception!(tierup._errors, JavaExit);

const LONGEST_CHAIN: usize = 64;

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    /// Still in flight on the thread.
    Thrown(Thrown),
    /// An exception and its causes.
    Java(Vec<Exception>),
    Python(Box<PyErr>),
}

/// All is read at once, since the VM may be closed by the time anyone looks.
pub struct Exception {
    class_name: String,
    message: Option<String>,
    stack_trace: String,
    throwable: Item,
    /// The token of the Python exception that it stands for.
    peer: Option<u64>,
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Failure {
        Failure::Thrown(thrown)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Failure {
        Failure::Python(Box::new(error))
    }
}

/// Imports the exception classes now, since at Python's recursion limit that would fail, and panic.
pub fn import_errors(py: Python) {
    py.get_type::<BudgetExceeded>();
    py.get_type::<ClosedError>();
    py.get_type::<Error>();
    py.get_type::<FormatError>();
    py.get_type::<JavaException>();
    py.get_type::<JavaExit>();
}

pub fn closed(reason: Option<Abort>) -> PyErr {
    match reason {
        Some(Abort::Exit(status)) => {
            ClosedError::new_err(format!("the VM has ended: Java exited with status {status}"))
        }
        _ => ClosedError::new_err("the VM is closed"),
    }
}

impl Failure {
    /// Takes what is in flight off the thread.
    #[cold]
    pub fn settle(self, t: &Thread, guest: &Guest) -> Failure {
        let Failure::Thrown(_) = self else { return self };
        match t
            .catch()
            .and_then(|head| t.uninterrupted(true, || describe_chain(head)))
            .map_err(|_| t.take_failure().err())
        {
            Ok(chain) => Failure::Java(chain),
            Err(Some(Abort::Host)) => guest.take_error(),
            Err(Some(Abort::Exit(status))) => JavaExit::new_err(status).into(),
            Err(reason) => closed(reason).into(),
        }
    }

    #[cold]
    pub fn into_error(self, machine: &Bound<Machine>) -> PyErr {
        let chain = match self {
            Failure::Java(chain) => chain,
            Failure::Python(error) => return *error,
            Failure::Thrown(_) => unreachable!("a Java phase settles its failure"),
        };
        let errors = chain.into_iter().rev().map(|Exception { class_name, message, stack_trace, throwable, peer }| {
            if let Some(original) = peer.and_then(|token| machine.get().bridge.held.get(machine.py(), token)) {
                return PyErr::from_value(original);
            }
            let throwable = throwable.into_python(machine).ok().map(Bound::unbind);
            JavaException::new_err((class_name, message, stack_trace, throwable))
        });
        let with_cause = |cause, error: PyErr| {
            error.set_cause(machine.py(), Some(cause));
            error
        };
        errors.reduce(with_cause).expect("a chain has its head")
    }
}

/// Fails only by an abort.
fn describe_chain(head: Obj) -> JResult<Vec<Exception>> {
    let t = head.thread();
    // These methods can be overridden, and so can fail.
    fn or_default<T: Default>(t: &Thread, outcome: JResult<T>) -> JResult<T> {
        outcome.or_else(|_| t.catch().map(|_| T::default()))
    }
    let mut chain = vec![head];
    while let Some(cause) = or_default(t, chain[chain.len() - 1].call("getCause()Ljava/lang/Throwable;", &[]))? {
        if chain.contains(&cause) || chain.len() == LONGEST_CHAIN {
            break;
        }
        chain.push(cause);
    }
    let describe = |exception: Obj| {
        Ok(Exception {
            class_name: exception.class().java_name(),
            message: or_default(t, exception.call("getMessage()Ljava/lang/String;", &[]))?,
            stack_trace: or_default(t, stack_trace(exception))?,
            throwable: Item::object(exception),
            peer: token_of(exception),
        })
    };
    chain.into_iter().map(describe).collect()
}

fn stack_trace(exception: Obj) -> JResult<String> {
    let t = exception.thread();
    let text = t.construct("java/io/StringWriter", "()V", &[])?;
    let writer = t.construct("java/io/PrintWriter", "(Ljava/io/Writer;)V", args![text])?;
    exception.call::<()>("printStackTrace(Ljava/io/PrintWriter;)V", args![writer])?;
    text.call("toString()Ljava/lang/String;", &[])
}
