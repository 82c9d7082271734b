//! What the package does to single Java objects, and that no method of Java's does.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use vm::{Obj, instance, monitor};

use crate::argument::Argument;
use crate::class::Class;
use crate::item::Item;
use crate::machine::Enter;
use crate::object::Object;
use crate::reference::Reference;

/// Fills an empty proxy with a new instance, whose constructor is yet to run.
#[pyfunction]
#[pyo3(signature = (class, target, /))]
fn allocate(py: Python, class: &Class, target: &Bound<Object>) -> PyResult<()> {
    let reference = class.machine.enter(py, |t| Ok(Reference::new(instance::new(t, class.class)?)))?;
    Object::fill(target, class.machine.clone_ref(py), reference)
}

/// Fills an empty proxy with the object of another.
#[pyfunction]
fn bind(py: Python, target: &Bound<Object>, source: &Object) -> PyResult<()> {
    let reference = source.with(py, |_, object| Ok(Reference::new(object)))?;
    Object::fill(target, source.proxy()?.machine.clone_ref(py), reference)
}

/// Whether a proxy has its object.
#[pyfunction]
fn is_bound(object: &Object) -> bool {
    object.global().is_some()
}

/// Java's `==`.
#[pyfunction]
fn is_same(one: &Bound<PyAny>, other: &Bound<PyAny>) -> PyResult<bool> {
    let one = Object::required(one)?;
    let other = Object::required(other)?;
    let one = one.get().proxy()?;
    let (py, other) = (other.py(), other.get().proxy()?);
    Ok(one.machine.is(&other.machine)
        && one.machine.inspect(py, |t| Ok(one.reference.get(t) == other.reference.get(t)))?)
}

/// A value as an object that counts as no more than a `class`, for its attributes and for the choice among overloads.
#[pyfunction]
#[pyo3(signature = (class, value, /))]
fn cast<'py>(class: &Class, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    let value = Argument::new(value, &class.machine)?;
    let item = class.machine.enter(py, |t| {
        // A proxy may have been cast to a supertype before.
        let own = if let Argument::Object(object) = &value { Some(object.get().reference().get(t)) } else { None };
        let object: Option<Obj> = match own.filter(|object| object.is_instance_of(&class.class)) {
            None => value.checked(t, &class.class.into(), || "the value to cast".to_owned())?.get(),
            object => object,
        };
        Ok(object.map_or(Item::Null, |object| Item::Object(Reference { class: class.class, ..Reference::new(object) })))
    })?;
    item.into_python(class.machine.bind(py))
}

/// The `str`, `int`, `float` or `bool` for the proxy of a string or a box.
#[pyfunction]
fn value_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    let object = Object::required(object)?;
    let item = object.get().with(py, |t, object| Ok(Item::value_of(t, object)))?;
    let item = item.ok_or_else(|| PyTypeError::new_err("the object is neither a string nor a box"))?;
    item.into_python(object.get().proxy()?.machine.bind(py))
}

/// The class that a `java.lang.Class` stands for.
#[pyfunction]
fn class_of_mirror(mirror: &Bound<PyAny>) -> PyResult<Class> {
    let py = mirror.py();
    let mirror = Object::required(mirror)?;
    let kept = mirror.get().with(py, |t, object| {
        Ok(Class::keep(t, object.as_class().ok_or_else(|| PyTypeError::new_err("the object is no java.lang.Class"))?))
    })?;
    Ok(Class::new(mirror.get().proxy()?.machine.clone_ref(py), kept))
}

/// Raises what Python would see if Java threw this.
#[pyfunction]
fn throw(throwable: &Bound<PyAny>) -> PyResult<()> {
    Object::required(throwable)?.get().with(throwable.py(), |t, object| {
        if !object.is_instance_of(&t.known().throwable) {
            return Err(PyTypeError::new_err("only a Throwable can be thrown").into());
        }
        Err(t.throw_object(object).into())
    })
}

#[pyfunction]
fn enter_monitor(object: &Bound<PyAny>) -> PyResult<()> {
    Object::required(object)?.get().with(object.py(), |t, object| Ok(monitor::lock(t, object)?))
}

#[pyfunction]
fn exit_monitor(object: &Bound<PyAny>) -> PyResult<()> {
    Object::required(object)?.get().with(object.py(), |t, object| Ok(monitor::unlock(t, object)?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(allocate, module)?)?;
    module.add_function(wrap_pyfunction!(bind, module)?)?;
    module.add_function(wrap_pyfunction!(cast, module)?)?;
    module.add_function(wrap_pyfunction!(class_of_mirror, module)?)?;
    module.add_function(wrap_pyfunction!(enter_monitor, module)?)?;
    module.add_function(wrap_pyfunction!(exit_monitor, module)?)?;
    module.add_function(wrap_pyfunction!(is_bound, module)?)?;
    module.add_function(wrap_pyfunction!(is_same, module)?)?;
    module.add_function(wrap_pyfunction!(throw, module)?)?;
    module.add_function(wrap_pyfunction!(value_of, module)?)
}
