//! The ways from Python into a Java phase, and the exception that Python raises when one fails.

use pyo3::exceptions::PyBaseException;
use pyo3::intern;
use pyo3::prelude::*;
use vm::Running;

use super::Machine;
use crate::errors::{JavaException, closed};
use crate::failure::{Exception, Failure, Outcome};

/// `work` must neither use nor drop a Python object.
pub trait Enter {
    /// For work that runs no Java code, which is possible even after `System.exit`.
    fn inspect<R>(&self, py: Python, work: impl FnOnce(&Running) -> Outcome<R>) -> PyResult<R>;

    fn enter<R>(&self, py: Python, work: impl FnOnce(&Running) -> Outcome<R>) -> PyResult<R>;
}

impl Enter for Py<Machine> {
    fn inspect<R>(&self, py: Python, work: impl FnOnce(&Running) -> Outcome<R>) -> PyResult<R> {
        let machine = self.get();
        let guest = machine.guest(py)?;
        machine.bridge.guests.cross(py, &guest, work).map_err(|failure| raise(self.bind(py), failure))
    }

    #[inline]
    fn enter<R>(&self, py: Python, work: impl FnOnce(&Running) -> Outcome<R>) -> PyResult<R> {
        let machine = self.get();
        let guest = machine.guest(py)?;
        if let Some(reason) = guest.thread.vm().termination() {
            return Err(closed(Some(reason)));
        }
        guest.refuse_in_policy("run Java")?;
        let outcome = machine.bridge.guests.cross(py, &guest, |t| {
            guest.prepare(t)?;
            let result = work(t);
            if result.is_ok() {
                t.check_fault()?;
            }
            result
        });
        Machine::release_dead(self.bind(py), guest.thread.vm());
        if guest.has_error() {
            return Err(guest.take_error());
        }
        outcome.map_err(|failure| raise(self.bind(py), failure))
    }
}

/// What Python raises for a failure that is no longer in flight.
#[cold]
pub fn raise(machine: &Bound<Machine>, failure: Failure) -> PyErr {
    let chain = match failure {
        Failure::Java(chain) => chain.0,
        Failure::Python(error) => return *error,
        Failure::Thrown(_) => unreachable!("a Java phase settles its failure"),
    };
    let with_cause = |cause, error: PyErr| {
        error.set_cause(machine.py(), Some(cause));
        error
    };
    let errors = chain.into_iter().rev().map(|exception| to_python(machine, exception));
    errors.reduce(with_cause).expect("a chain has its head")
}

/// An exception that began in Python is itself again.
fn to_python(machine: &Bound<Machine>, exception: Exception) -> PyErr {
    let Exception { class_name, message, stack_trace, throwable, peer } = exception;
    let py = machine.py();
    let peer = peer.and_then(|token| machine.get().bridge.held.get(py, token));
    if let Some(original) = peer.filter(|peer| peer.is_instance_of::<PyBaseException>()) {
        return PyErr::from_value(original);
    }
    let details = (class_name, message, stack_trace);
    let of_its_class = (machine.get().seams.wrap)(machine, throwable).and_then(|error| {
        error.call_method1(intern!(py, "_describe"), (&details.0, &details.1, &details.2))?;
        Ok(PyErr::from_value(error))
    });
    // The VM may have been closed meanwhile, or Python's stack be full.
    of_its_class.unwrap_or_else(|_| JavaException::new_err(details))
}
