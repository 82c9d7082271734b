//! Hands profiles, as plain data, between a VM and `tierup._profile`.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use vm::jit::{SavedMethod, SavedProfile, SavedSite};

use crate::machine::{Enter, Machine};

/// Name, flags and sites.
type MethodRow = (String, u8, Vec<(String, SavedSite)>);
/// The methods, how many of them lead in the order of compilation, and the classes, each with whether it is the library's.
type Exported = (Vec<MethodRow>, usize, Vec<(String, bool)>);

#[pyclass(frozen, module = "tierup._core")]
pub struct Profiles(Py<Machine>);

#[pymethods]
impl Profiles {
    #[new]
    fn new(machine: Py<Machine>) -> Profiles {
        Profiles(machine)
    }

    fn export(&self, py: Python, hot_at_startup: Option<u64>) -> PyResult<Exported> {
        let samples = hot_at_startup.map(|samples| samples.try_into().unwrap_or(u16::MAX));
        let profile = self.0.inspect(py, |t| Ok(t.vm.jit.export_profile(t, samples)))?;
        let methods = profile.methods.into_iter().map(|method| (method.name, method.flags, method.sites));
        Ok((methods.collect(), profile.ordered, profile.classes))
    }

    fn precompile(&self, py: Python, methods: Vec<MethodRow>, ordered: usize, classes: Vec<String>) -> PyResult<usize> {
        let profile = SavedProfile {
            methods: methods.into_iter().map(|(name, flags, sites)| SavedMethod { name, flags, sites }).collect(),
            ordered,
            classes: classes.into_iter().map(|name| (name, false)).collect(),
        };
        self.0.enter(py, |t| Ok(t.vm.jit.import_profile(t, &profile)?))
    }

    fn set_startup_milliseconds(&self, py: Python, milliseconds: u64) -> PyResult<()> {
        self.0.get().vm(py).map(|vm| vm.jit.set_startup_time(Duration::from_millis(milliseconds)))
    }

    /// How many methods have been profiled and compiled.
    fn activity(&self, py: Python) -> PyResult<u64> {
        let statistics = self.0.get().vm(py)?.jit.statistics();
        Ok(statistics.profiled + statistics.compiled)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.0)
    }
}
