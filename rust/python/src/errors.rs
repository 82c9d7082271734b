//! The exception classes that `tierup._errors` defines.

use pyo3::import_exception;
use pyo3::prelude::*;
use vm::Abort;

import_exception!(tierup._errors, BudgetExceeded);
import_exception!(tierup._errors, ClosedError);
import_exception!(tierup._errors, Error);
import_exception!(tierup._errors, FormatError);
import_exception!(tierup._errors, JavaException);
import_exception!(tierup._errors, JavaExit);

/// Imports the exception classes now, since at Python's recursion limit that would fail, and panic.
pub fn import_all(py: Python) {
    py.get_type::<BudgetExceeded>();
    py.get_type::<ClosedError>();
    py.get_type::<Error>();
    py.get_type::<FormatError>();
    py.get_type::<JavaException>();
    py.get_type::<JavaExit>();
}

/// The error for using a VM that has ended.
pub fn closed(reason: Option<Abort>) -> PyErr {
    match reason {
        Some(Abort::Exit(status)) => {
            ClosedError::new_err(format!("the VM has ended: Java exited with status {status}"))
        }
        _ => ClosedError::new_err("the VM is closed"),
    }
}
