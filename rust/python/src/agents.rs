//! Starting Java agents.

use pyo3::prelude::*;

use crate::machine::{Enter, Machine};

/// Runs the `premain` of the agent in a JAR, or with `is_main_jar` the `agentmain` of its `Launcher-Agent-Class`.
#[pyfunction]
pub fn start_agent(
    py: Python,
    machine: Py<Machine>,
    jar: &str,
    options: Option<&str>,
    is_main_jar: bool,
) -> PyResult<()> {
    machine.enter(py, |t| Ok(natives::start_agent(t, jar, options, is_main_jar)?))
}
