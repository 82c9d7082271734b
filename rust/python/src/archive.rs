//! Zip files for the Python package, read as a device reads them: `zipfile` refuses an APK that lies.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use natives::android::{self, Source};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Raises `ValueError` for a damaged file.
#[pyclass(frozen, module = "tierup._core")]
pub struct Archive(android::Archive);

pub fn to_python(error: io::Error) -> PyErr {
    if error.raw_os_error().is_some() { error.into() } else { PyValueError::new_err(error.to_string()) }
}

#[pymethods]
impl Archive {
    #[new]
    fn new(path: PathBuf) -> PyResult<Archive> {
        android::Archive::open(Source::File(File::open(path)?)).map(Archive).map_err(to_python)
    }

    /// The name and the CRC-32 of each entry.
    fn entries(&self) -> Vec<(String, u32)> {
        self.0.entries().map(|entry| (String::from_utf8_lossy(entry.name).into_owned(), entry.crc())).collect()
    }

    /// An entry's contents, or `None` if they are more than `limit` bytes.
    fn read<'py>(&self, py: Python<'py>, name: &str, limit: u64) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let entry = self.0.find(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        let contents = (entry.size() <= limit).then(|| self.0.read(entry)).transpose().map_err(to_python)?;
        Ok(contents.map(|contents| PyBytes::new(py, &contents)))
    }
}
