//! Lists the attributes of a proxy class, and recognises its methods when they come back as arguments.

use bytecode::Access;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

use crate::class::Class;
use crate::field::Field;
use crate::inheritance::{public_methods, supertypes};
use crate::machine::{BoundMethod, Enter, JavaMethod};
use crate::method::Method;
use crate::overloads::{Group, Overloads};

/// A class's public methods and fields, by name. The constructors are under `<init>`.
#[pyfunction]
#[pyo3(signature = (class, /))]
pub fn members_of<'py>(class: &Bound<'py, Class>) -> PyResult<Bound<'py, PyDict>> {
    let py = class.py();
    let owner = class.get().class;
    let (fields, groups) = class.get().machine.inspect(py, |_| {
        let fields = supertypes(owner).flat_map(|holder| holder.field_refs());
        let fields = fields.filter(|field| field.access.contains(Access::PUBLIC) && field.index.is_some());
        let fields = Vec::from_iter(fields.map(|field| (field.name.clone(), field, field.is_static())));
        let groups = public_methods(owner).into_iter().map(|(name, methods)| Group::new(&name, &methods, owner));
        Ok((fields, Vec::from_iter(groups.map(|group| (group.signatures(), group)))))
    })?;
    let members = PyDict::new(py);
    // What is set later prevails: a subclass's field over an inherited one, and a method over both.
    for (name, field, is_static) in fields.into_iter().rev() {
        members.set_item(&*name, Field::new(class, field, is_static))?;
    }
    for (doc, group) in groups {
        members.set_item(group.name.clone(), Overloads::attribute(class, group, &doc)?)?;
    }
    Ok(members)
}

/// Describes a callable, if it is a Java method.
pub fn java_method(value: &Bound<PyAny>) -> PyResult<Option<JavaMethod>> {
    let py = value.py();
    if let Ok(method) = value.cast::<Method>() {
        return Ok(Some(JavaMethod { arity: Some(method.get().arity(py)?), bound: None }));
    }
    let owner = if value.is_instance_of::<PyCFunction>() { &value.getattr(intern!(py, "__self__"))? } else { value };
    if let Ok(methods) = owner.cast::<Overloads>() {
        return Ok(Some(JavaMethod { arity: methods.get().arity(py, false)?, bound: None }));
    }
    let Some((methods, receiver)) = bound_pair(owner) else { return Ok(None) };
    let bound = BoundMethod { overloads: methods.as_ptr().addr(), receiver: receiver.as_ptr().addr() };
    Ok(Some(JavaMethod { arity: methods.get().arity(py, true)?, bound: Some(bound) }))
}

/// A Java instance method is a built-in function, whose `__self__` is a new pair of its overloads and its object.
fn bound_pair<'py>(owner: &Bound<'py, PyAny>) -> Option<(Bound<'py, Overloads>, Bound<'py, PyAny>)> {
    owner.cast_exact::<PyTuple>().ok()?.extract().ok()
}
