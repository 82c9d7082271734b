//! The way between the VM and `tierup._android`, which stands in for Android's framework.

use pyo3::prelude::*;
use vm::{JResult, Need, Running, class};

use crate::machine::{Enter, Machine};
use crate::upcall::Upcall;

pub fn supply_class(t: &Running, name: &str, need: Need) -> JResult<()> {
    let need = match need {
        Need::Itself => "itself",
        Need::Superclass => "superclass",
        Need::Interface => "interface",
    };
    Upcall::begin(t).python(|machine| {
        let android = machine.get().owner(machine.py())?.getattr("android")?;
        android.call_method1("_supply", (name.replace('/', "."), need)).map(drop)
    })
}

/// Each absent class or member of the framework that was asked for, and how often.
#[pyfunction]
fn missing_from_android(py: Python, machine: Py<Machine>) -> PyResult<Vec<(String, u64)>> {
    machine.inspect(py, |t| Ok(natives::android::missing(t)))
}

/// Lets the initialisers of DEX classes that threw run again.
#[pyfunction]
fn forget_dex_failures(py: Python, machine: Py<Machine>) -> PyResult<()> {
    machine.enter(py, |t| {
        class::forget_dex_failures(t);
        Ok(())
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(forget_dex_failures, module)?)?;
    module.add_function(wrap_pyfunction!(missing_from_android, module)?)
}
