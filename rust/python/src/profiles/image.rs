//! The machine code that is kept for a profile.

use std::path::PathBuf;

use natives::ImageFile;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use vm::jit::Jit;

use crate::machine::{Enter, Machine};

#[pyclass(frozen, module = "tierup._core")]
pub struct Image {
    machine: Py<Machine>,
    file: Option<ImageFile>,
}

#[pymethods]
impl Image {
    #[new]
    fn new(py: Python, machine: Py<Machine>, cache: PathBuf, profile: PathBuf) -> PyResult<Image> {
        let file = machine.enter(py, |t| Ok(ImageFile::open(t, &cache, profile)))?;
        Ok(Image { machine, file })
    }

    fn doubt_profile(&self, py: Python) -> PyResult<()> {
        self.machine.get().vm(py).map(|vm| Jit::of(&vm).doubt_profile())
    }

    fn save(&self, py: Python) -> PyResult<()> {
        let vm = self.machine.get().vm(py)?;
        py.detach(|| self.file.iter().for_each(|file| file.save(&vm)));
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)
    }
}
