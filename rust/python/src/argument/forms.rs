//! The Java objects that Python code can make of a value. `_conversions.py` lists them.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::class::Class;
use crate::machine::Machine;

pub struct Form {
    pub class: Py<Class>,
    /// 0 for the value's own form, 1 for another that is as good, and more for one that Java would want spelled out.
    pub rank: u8,
    /// Takes the value, and gives something that fits the class.
    pub make: Py<PyAny>,
}

impl Form {
    pub fn all_of(value: &Bound<PyAny>, machine: &Machine) -> PyResult<Vec<Form>> {
        let py = value.py();
        let listed = machine.owner(py)?.call_method1(intern!(py, "_forms_of"), (value,))?;
        let form = |(class, rank, make): (Py<Class>, _, _)| match std::ptr::eq(class.get().machine.get(), machine) {
            true => Ok(Form { class, rank, make }),
            false => Err(PyValueError::new_err("a conversion leads to a class of another VM")),
        };
        listed.try_iter()?.map(|entry| form(entry?.extract()?)).collect()
    }
}
