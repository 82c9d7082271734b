//! An entry of the class path, opened to check it and to find its DEX files.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::PathBuf;

use natives::android;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use zip::ZipArchive;
use zip::result::{ZipError, ZipResult};

use crate::errors::FormatError;
use crate::machine::{Enter, Machine};

#[pyclass(frozen, module = "tierup._core")]
pub struct Container(android::Container);

#[pymethods]
impl Container {
    /// Raises for a damaged file, which Java's class loader would pass over in silence.
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Container> {
        py.detach(|| android::open(&path)).map(Container).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => FormatError::new_err(format!("{}: {error}", path.display())),
            kind => io::Error::new(kind, format!("{}: {error}", path.display())).into(),
        })
    }

    /// Whether it has neither DEX nor class files.
    #[getter]
    fn is_empty(&self) -> bool {
        self.0.files.is_empty() && !self.0.has_class_files
    }

    /// The internal names of the classes in its DEX files.
    fn dex_classes(&self) -> Vec<&str> {
        self.0.files.iter().flat_map(|file| file.class_names()).collect()
    }

    /// Makes its DEX classes loadable in a VM that has `path` on its class path.
    fn add_to(&self, py: Python, machine: Py<Machine>, path: &str) -> PyResult<()> {
        machine.enter(py, |t| Ok(android::add_to_class_path(t, path, self.0.clone())?))
    }
}

/// A JAR's manifest, if it has one. Importing Python's `zipfile` would take longer than starting the VM.
#[pyfunction]
pub fn read_manifest(path: PathBuf) -> PyResult<Option<Vec<u8>>> {
    let file = File::open(&path).and_then(|file| match file.metadata()?.is_dir() {
        true => Err(io::Error::from_raw_os_error(libc::EISDIR)),
        false => Ok(file),
    });
    let file = file.map_err(|error| PyOSError::new_err((error.raw_os_error(), error.to_string())))?;
    let read = || -> ZipResult<Vec<u8>> {
        let mut manifest = Vec::new();
        ZipArchive::new(BufReader::new(file))?.by_name("META-INF/MANIFEST.MF")?.read_to_end(&mut manifest)?;
        Ok(manifest)
    };
    match read() {
        Ok(manifest) => Ok(Some(manifest)),
        Err(ZipError::FileNotFound) => Ok(None),
        Err(error) => Err(FormatError::new_err(format!("{}: truncated, damaged or no JAR ({error})", path.display()))),
    }
}
