//! Listing a class path and finding call sites, for `tierup._explore`. No VM takes part.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use ::explore::{Argument, Callee, ClassPath, Index};
use bytecode::Type;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use crate::errors::FormatError;

/// Results, and what could not be read for them.
type Findings<T> = (Vec<T>, Vec<String>);

/// The caller, the offset, the callee's descriptor and the arguments.
type Site<'py> = (String, u32, String, Bound<'py, PyTuple>);

#[pyclass(frozen, module = "tierup._core")]
pub struct Survey(ClassPath);

impl Survey {
    fn ask<R: Send>(
        &self,
        py: Python,
        question: impl FnOnce(&Index, &mut Vec<String>) -> R + Send,
    ) -> (R, Vec<String>) {
        let mut faults = Vec::new();
        (py.detach(|| question(&self.0.index(), &mut faults)), faults)
    }
}

#[pymethods]
impl Survey {
    #[new]
    fn new(py: Python, paths: Vec<PathBuf>) -> PyResult<Survey> {
        let mut class_path = ClassPath::default();
        for path in paths {
            py.detach(|| class_path.add(&path)).map_err(|error| match error.kind() {
                ErrorKind::InvalidData => FormatError::new_err(format!("{}: {error}", path.display())),
                kind => io::Error::new(kind, format!("{}: {error}", path.display())).into(),
            })?;
        }
        Ok(Survey(class_path))
    }

    fn classes(&self) -> Vec<String> {
        self.0.index().names().map(|name| name.replace('/', ".")).collect()
    }

    fn methods(&self, py: Python) -> Findings<String> {
        self.ask(py, ::explore::methods)
    }

    fn strings<'py>(&self, py: Python<'py>) -> PyResult<Findings<Bound<'py, PyAny>>> {
        let (strings, faults) = self.ask(py, ::explore::strings);
        Ok((strings.iter().map(|units| text(py, units)).collect::<PyResult<_>>()?, faults))
    }

    /// `unknown` stands for each argument that is no constant.
    fn callers<'py>(
        &self,
        holder: &str,
        name: &str,
        descriptor: &str,
        unknown: &Bound<'py, PyAny>,
    ) -> PyResult<Findings<Site<'py>>> {
        let callee = Callee { class: holder, name, descriptor };
        let (sites, faults) = self.ask(unknown.py(), |index, faults| ::explore::callers(index, &callee, faults));
        let sites = sites
            .into_iter()
            .map(|site| Ok((site.caller, site.offset, site.descriptor.to_string(), values(&site.arguments, unknown)?)));
        Ok((sites.collect::<PyResult<_>>()?, faults))
    }
}

fn text<'py>(py: Python<'py>, units: &[u16]) -> PyResult<Bound<'py, PyAny>> {
    let bytes = Vec::from_iter(units.iter().flat_map(|unit| unit.to_le_bytes()));
    PyBytes::new(py, &bytes).call_method1("decode", ("utf-16-le", "surrogatepass"))
}

fn values<'py>(arguments: &[Argument], unknown: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
    let values = arguments.iter().map(|argument| value(argument, unknown)).collect::<PyResult<Vec<_>>>()?;
    PyTuple::new(unknown.py(), values)
}

fn value<'py>(argument: &Argument, unknown: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = unknown.py();
    match *argument {
        Argument::Unknown => Ok(unknown.clone()),
        Argument::Null => Ok(py.None().into_bound(py)),
        Argument::Number(Type::Boolean, bits) => (bits != 0).into_bound_py_any(py),
        Argument::Number(Type::Char, bits) => text(py, &[bits as u16]),
        Argument::Number(Type::Long, bits) => (bits as i64).into_bound_py_any(py),
        Argument::Number(Type::Float, bits) => f32::from_bits(bits as u32).into_bound_py_any(py),
        Argument::Number(Type::Double, bits) => f64::from_bits(bits).into_bound_py_any(py),
        Argument::Number(_, bits) => (bits as i32).into_bound_py_any(py),
        Argument::Text(ref units) => text(py, units),
        Argument::Array(Type::Byte, ref elements) => {
            let byte =
                |element: &Argument| if let &Argument::Number(_, bits) = element { Some(bits as u8) } else { None };
            Ok(PyBytes::new(py, &Vec::from_iter(elements.iter().filter_map(byte))).into_any())
        }
        Argument::Array(_, ref elements) => values(elements, unknown).map(Bound::into_any),
    }
}
