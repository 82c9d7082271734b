//! Makes Java arrays and stores into them, which converts Python values.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::argument::Argument;
use crate::array::{Array, position};
use crate::class::Class;
use crate::item::Item;
use crate::machine::Enter;

/// A new array of an array class: of a length, or of some values.
#[pyfunction]
#[pyo3(signature = (class, contents, /))]
pub fn new_array<'py>(class: &Class, contents: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = contents.py();
    let contents = Argument::new(contents, &class.machine)?;
    let array = class.machine.enter(py, |t| {
        if !class.class.is_array() {
            return Err(PyTypeError::new_err(format!("{} is no array class", class.name)).into());
        }
        let Argument::Int(length) = *contents.plain() else {
            let array = contents.checked(t, &class.class.into(), || "the array's contents".to_owned())?;
            return Ok(Item::new(t, None, array));
        };
        let checked = i32::try_from(length).ok().filter(|&length| length >= 0);
        let length = checked.ok_or_else(|| PyValueError::new_err(format!("no array has the length {length}")))?;
        Ok(Item::object(vm::array::new(t, class.class, length)?))
    })?;
    array.into_python(class.machine.bind(py))
}

#[pyfunction]
pub fn set_element(array: &Bound<Array>, index: isize, value: &Bound<PyAny>) -> PyResult<()> {
    let object = array.as_super().get();
    let value = Argument::new(value, &object.proxy()?.machine)?;
    object.with(array.py(), |t, array| {
        let position = position(array, index)?;
        let element = array.class().element().expect("an array");
        array.set_element(position, value.checked(t, &element.into(), || "the element".to_owned())?);
        Ok(())
    })
}
