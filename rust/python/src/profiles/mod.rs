//! Reads profiles and what they describe, and hands them, as plain data, between a VM and `tierup._profile`.

mod checksums;
mod definitions;
mod document;
mod file;
mod image;
mod json;
mod sites;
mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, import_exception};
use vm::Running;
use vm::jit::{Jit, SAVED_ROWS, SavedMethod, SavedProfile};

use self::document::{Document, Method, ReadError};
use self::sites::Sites;
use self::text::Text;
use crate::machine::{Enter, Machine};

import_exception!(tierup._errors, ProfileDataError);
import_exception!(tierup._errors, ProfileVersionError);

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("PROFILE_MAGIC", document::MAGIC)?;
    module.add("PROFILE_VERSION", document::VERSION)?;
    module.add("PROFILE_LIBRARY", document::LIBRARY)?;
    module.add("PROFILE_MAX_BYTES", document::MAX_BYTES)?;
    module.add("PROFILE_MAX_ENTRIES", document::MAX_ENTRIES)?;
    module.add("PROFILE_CACHE_ROWS", SAVED_ROWS)?;
    module.add_class::<definitions::DexTables>()?;
    module.add_class::<image::Image>()?;
    module.add_class::<ProfileFile>()?;
    module.add_class::<ProfileReader>()?;
    module.add_class::<Profiles>()?;
    module.add_class::<Sites>()?;
    module.add_function(wrap_pyfunction!(class_checksum, module)?)?;
    module.add_function(wrap_pyfunction!(definitions::list_class, module)?)?;
    module.add_function(wrap_pyfunction!(jar_checksum, module)?)?;
    module.add_function(wrap_pyfunction!(read_profile, module)?)?;
    module.add_function(wrap_pyfunction!(write_profile, module)?)
}

/// The contents of a file in our own format.
#[pyfunction]
fn read_profile(py: Python, data: &[u8]) -> PyResult<Document> {
    py.detach(|| Document::read(data)).map_err(|error| match error {
        ReadError::Version(_) => ProfileVersionError::new_err(error.to_string()),
        _ => ProfileDataError::new_err(error.to_string()),
    })
}

/// The reverse of [`read_profile`].
#[pyfunction]
fn write_profile(py: Python, document: Document) -> Vec<u8> {
    py.detach(move || document.write())
}

/// Raises `ValueError` for a damaged file.
#[pyfunction]
fn jar_checksum(path: PathBuf) -> PyResult<u32> {
    checksums::of_jar(&path).map_err(crate::archive::to_python)
}

/// `None` if the directory has no such class.
#[pyfunction]
fn class_checksum(directory: PathBuf, name: Text) -> PyResult<Option<u32>> {
    Ok(checksums::of_class(&directory, &String::from(name))?)
}

/// Name, flags and sites.
type MethodRow = (Text, u8, Sites);
/// The methods, how many of them lead in the order of compilation, and the classes, each with whether it is the library's.
type Exported = (Vec<MethodRow>, usize, Vec<(String, bool)>);

fn method_row(SavedMethod { name, flags, sites }: SavedMethod) -> MethodRow {
    (name.into(), flags, sites.into())
}

/// A profile that needs none of Python's checks and conversions.
#[pyclass(frozen, module = "tierup._core")]
pub struct ProfileFile(Arc<SavedProfile>);

/// Reads a file on a thread of its own, while the VM boots.
#[pyclass(module = "tierup._core")]
pub struct ProfileReader(Option<vm::OsThread<Option<SavedProfile>>>);

#[pymethods]
impl ProfileReader {
    #[new]
    fn new(path: PathBuf, classpath: Vec<PathBuf>) -> ProfileReader {
        let builder = std::thread::Builder::new().name("tierup-reader".to_owned());
        ProfileReader(vm::OsThread::spawn(builder, move || file::read(&path, &classpath)).ok())
    }

    /// `None` leaves the file to Python.
    fn finish(&mut self, py: Python) -> Option<ProfileFile> {
        let thread = self.0.take()?;
        py.detach(|| thread.join()?).map(|profile| ProfileFile(Arc::new(profile)))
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
        let profile = self.0.inspect(py, |t| Ok(Jit::of(t.vm()).export_profile(t, samples(hot_at_startup))))?;
        let methods = profile.methods.into_iter().map(method_row);
        let classes = profile.classes.into_iter().map(|class| (class.name, class.is_library));
        Ok((methods.collect(), profile.ordered, classes.collect()))
    }

    fn precompile(
        &self,
        py: Python,
        methods: Vec<MethodRow>,
        order: Vec<String>,
        classes: Vec<String>,
    ) -> PyResult<usize> {
        let methods = methods.into_iter().map(|(name, flags, sites)| file::saved_method(name, Method(flags, sites)));
        let profile = SavedProfile::arrange(methods.collect(), &order, classes);
        self.0.enter(py, |t| Ok(Jit::of(t.vm()).import_profile(t, &profile)?))
    }

    fn precompile_file(&self, py: Python, file: &ProfileFile, in_background: bool) -> PyResult<()> {
        let profile = file.0.clone();
        let import = move |t: &Running| Jit::of(t.vm()).import_profile(t, &profile).map(drop);
        self.0.enter(py, |t| {
            let is_started =
                in_background && vm::threads::start_helper(t.vm(), "Profile Loader", import.clone()).is_ok();
            if !is_started {
                import(t)?;
            }
            Ok(())
        })
    }

    fn has_news(
        &self,
        py: Python,
        file: &ProfileFile,
        counts_library: bool,
        hot_at_startup: Option<u64>,
    ) -> PyResult<bool> {
        self.0.inspect(py, |t| Ok(Jit::of(t.vm()).has_news(t, &file.0, counts_library, samples(hot_at_startup))))
    }

    fn set_startup_milliseconds(&self, py: Python, milliseconds: u64) -> PyResult<()> {
        self.0.get().vm(py).map(|vm| Jit::of(&vm).set_startup_time(Duration::from_millis(milliseconds)))
    }

    /// How many methods have been profiled and compiled.
    fn activity(&self, py: Python) -> PyResult<u64> {
        let vm = self.0.get().vm(py)?;
        let statistics = Jit::of(&vm).statistics();
        Ok(statistics.profiled + statistics.compiled)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.0)
    }
}
