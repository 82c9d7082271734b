//! The JIT's options, statistics and controls.

use pyo3::prelude::*;

/// Reads a `JitOptions`.
pub fn options(_options: &Bound<PyAny>) -> PyResult<vm::jit::Options> {
    Ok(vm::jit::Options::default())
}

pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
