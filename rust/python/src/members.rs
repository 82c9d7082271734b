//! Lists the attributes of a proxy class, and recognises its methods when they come back as arguments.

use bytecode::Access;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::candidate::Route;
use crate::class::Class;
use crate::field::Field;
use crate::inheritance::{callable_methods, supertypes};
use crate::machine::{Enter, JavaMethod};
use crate::method::Method;
use crate::overloads::{Group, Overloads};

/// A class's public methods and fields, by name. The constructors are under `<init>`.
///
/// A subclass sees the protected ones too, and its constructors initialise the object that they are given.
#[pyfunction]
#[pyo3(signature = (class, /, *, for_subclass = false))]
pub fn members_of<'py>(class: &Bound<'py, Class>, for_subclass: bool) -> PyResult<Bound<'py, PyDict>> {
    let py = class.py();
    let owner = class.get().class;
    let access = if for_subclass { Access::PUBLIC | Access::PROTECTED } else { Access::PUBLIC };
    let route = if for_subclass { Route::Inheritance } else { Route::Attribute };
    let (fields, groups) = class.get().machine.inspect(py, |_| {
        let fields = supertypes(owner).flat_map(|holder| holder.field_refs());
        let fields = fields.filter(|field| field.access.intersects(access) && field.index.is_some());
        let fields = Vec::from_iter(fields.map(|field| (field.name.clone(), field, field.is_static())));
        let mut methods = callable_methods(owner, access);
        if owner.is_abstract() && !for_subclass {
            methods.remove("<init>");
        }
        Ok((fields, Vec::from_iter(methods.iter().map(|(name, methods)| Group::new(name, methods, owner, route)))))
    })?;
    let members = PyDict::new(py);
    // What is set later prevails: a subclass's field over an inherited one, and a method over both.
    for (name, field, is_static) in fields.into_iter().rev() {
        members.set_item(&*name, Field::new(class, field, is_static))?;
    }
    for group in groups {
        members.set_item(group.name.clone(), Overloads::attribute(class, group)?)?;
    }
    Ok(members)
}

/// Describes a callable, if it is a Java method. With `is_bound`, it has been taken from an object.
pub fn java_method(function: &Bound<PyAny>, is_bound: bool) -> PyResult<Option<JavaMethod>> {
    let py = function.py();
    if let Ok(method) = function.cast::<Method>() {
        let arity = method.get().arity(py)?;
        return Ok(Some(JavaMethod { arity: Some(arity).filter(|_| !is_bound) }));
    }
    let Some(methods) = Overloads::of(function)? else { return Ok(None) };
    Ok(Some(JavaMethod { arity: methods.get().arity(py, is_bound)? }))
}
