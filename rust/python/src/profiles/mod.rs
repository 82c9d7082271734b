//! Hands profiles, as plain data, between a VM and `tierup._profile`.

mod file;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use vm::Thread;
use vm::jit::{SavedMethod, SavedProfile, SavedSite};

use crate::machine::{Enter, Machine};

/// Name, flags and sites.
type MethodRow = (String, u8, Vec<(String, SavedSite)>);
/// The methods, how many of them lead in the order of compilation, and the classes, each with whether it is the library's.
type Exported = (Vec<MethodRow>, usize, Vec<(String, bool)>);

/// A profile that needs none of Python's checks and conversions.
#[pyclass(frozen, module = "tierup._core")]
pub struct ProfileFile(Arc<SavedProfile>);

/// Reads a file on a thread of its own, while the VM boots.
#[pyclass(module = "tierup._core")]
pub struct ProfileReader(Option<JoinHandle<Option<SavedProfile>>>);

#[pymethods]
impl ProfileReader {
    #[new]
    fn new(path: PathBuf, classpath: Vec<PathBuf>) -> ProfileReader {
        let builder = std::thread::Builder::new().name("tierup-reader".to_owned());
        ProfileReader(builder.spawn(move || file::read(&path, &classpath)).ok())
    }

    /// `None` leaves the file to Python.
    fn finish(&mut self, py: Python) -> Option<ProfileFile> {
        let thread = self.0.take()?;
        py.detach(|| thread.join().ok()?).map(|profile| ProfileFile(Arc::new(profile)))
    }
}

fn samples(count: Option<u64>) -> Option<u16> {
    count.map(|count| count.try_into().unwrap_or(u16::MAX))
}

#[pyclass(frozen, module = "tierup._core")]
pub struct Profiles(Py<Machine>);

#[pymethods]
impl Profiles {
    #[new]
    fn new(machine: Py<Machine>) -> Profiles {
        Profiles(machine)
    }

    fn export(&self, py: Python, hot_at_startup: Option<u64>) -> PyResult<Exported> {
        let profile = self.0.inspect(py, |t| Ok(t.vm.jit.export_profile(t, samples(hot_at_startup))))?;
        let methods = profile.methods.into_iter().map(|method| (method.name, method.flags, method.sites));
        Ok((methods.collect(), profile.ordered, profile.classes))
    }

    fn precompile(
        &self,
        py: Python,
        methods: Vec<MethodRow>,
        order: Vec<String>,
        classes: Vec<String>,
    ) -> PyResult<usize> {
        let methods = methods.into_iter().map(|(name, flags, sites)| SavedMethod { name, flags, sites }).collect();
        let profile = SavedProfile::arrange(methods, &order, classes);
        self.0.enter(py, |t| Ok(t.vm.jit.import_profile(t, &profile)?))
    }

    fn precompile_file(&self, py: Python, file: &ProfileFile, in_background: bool) -> PyResult<()> {
        let profile = file.0.clone();
        let import = move |t: &Thread| t.vm.jit.import_profile(t, &profile).map(drop);
        self.0.enter(py, |t| {
            let is_started = in_background && t.vm.start_helper("Profile Loader", import.clone()).is_ok();
            Ok(if is_started { Ok(()) } else { import(t) }?)
        })
    }

    fn has_news(
        &self,
        py: Python,
        file: &ProfileFile,
        counts_library: bool,
        hot_at_startup: Option<u64>,
    ) -> PyResult<bool> {
        self.0.inspect(py, |t| Ok(t.vm.jit.has_news(t, &file.0, counts_library, samples(hot_at_startup))))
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
