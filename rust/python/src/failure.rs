//! How a Java phase fails, in a form that outlasts the phase. `machine::raise` makes the Python exception of it.

use pyo3::prelude::*;
use vm::{Abort, JResult, Obj, Running, Thrown, args, call, library};

use crate::errors::{JavaExit, closed};
use crate::guest::Guest;
use crate::held::token_of;
use crate::reference::Reference;

const LONGEST_CHAIN: usize = 64;

pub type Outcome<T> = Result<T, Failure>;

/// It fits two registers, since every call returns one or its result.
pub enum Failure {
    /// Still in flight on the thread.
    Thrown(Thrown),
    Java(Box<Chain>),
    Python(Box<PyErr>),
}

/// An exception and its causes.
pub struct Chain(pub Vec<Exception>);

/// All is read at once, since the VM may be closed by the time anyone looks.
pub struct Exception {
    pub class_name: String,
    pub message: Option<String>,
    pub stack_trace: String,
    pub throwable: Reference,
    /// The token of the Python exception that it stands for.
    pub peer: Option<u64>,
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

impl Failure {
    /// Takes what is in flight off the thread.
    #[cold]
    pub fn settle(self, t: &Running, guest: &Guest) -> Failure {
        let Failure::Thrown(_) = self else { return self };
        let described = t.catch().and_then(|head| t.uninterrupted(true, || describe_chain(t, head)));
        if let Ok(chain) = described {
            return Failure::Java(Box::new(Chain(chain)));
        }
        match t.take_failure().err() {
            Some(Abort::Host) => guest.take_error().into(),
            Some(Abort::Exit(status)) => JavaExit::new_err(status).into(),
            reason => closed(reason).into(),
        }
    }
}

/// Fails only by an abort.
fn describe_chain<'t>(t: &'t Running, head: Obj<'t>) -> JResult<Vec<Exception>> {
    // These methods can be overridden, and so can fail.
    fn or_default<T: Default>(t: &Running, outcome: JResult<T>) -> JResult<T> {
        outcome.or_else(|_| t.catch().map(|_| T::default()))
    }
    let mut chain = vec![head];
    let cause_of = |exception| or_default(t, call::on(t, exception, "getCause()Ljava/lang/Throwable;", &[]));
    while let Some(cause) = cause_of(chain[chain.len() - 1])? {
        if chain.contains(&cause) || chain.len() == LONGEST_CHAIN {
            break;
        }
        chain.push(cause);
    }
    let describe = |exception: Obj| {
        Ok(Exception {
            class_name: exception.class().java_name(),
            message: or_default(t, call::on(t, exception, "getMessage()Ljava/lang/String;", &[]))?,
            stack_trace: or_default(t, stack_trace(t, exception))?,
            throwable: Reference::new(exception),
            peer: token_of(exception),
        })
    };
    chain.into_iter().map(describe).collect()
}

fn stack_trace(t: &Running, exception: Obj) -> JResult<String> {
    let text = library::construct(t, "java/io/StringWriter", "()V", &[])?;
    let writer = library::construct(t, "java/io/PrintWriter", "(Ljava/io/Writer;)V", args![text])?;
    call::on::<()>(t, exception, "printStackTrace(Ljava/io/PrintWriter;)V", args![writer])?;
    call::on(t, text, "toString()Ljava/lang/String;", &[])
}
