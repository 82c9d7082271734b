//! What `help()` and `inspect.signature` show of a group of methods.

use bytecode::Access;
use pyo3::prelude::*;
use pyo3::types::PyString;
use vm::{JResult, Running};

use super::Group;
use crate::declaration;

pub fn declarations(t: &Running, group: &Group) -> JResult<String> {
    Ok(group.candidates().map(|candidate| declaration::full(t, candidate)).collect::<JResult<Vec<_>>>()?.join("\n"))
}

/// A Python signature that takes whatever the group does.
#[derive(Default)]
pub struct Shape {
    has_self: bool,
    /// Empty where Java's name is unknown.
    names: Vec<String>,
    /// Whether it takes nothing but the named parameters.
    is_exact: bool,
}

impl Shape {
    /// In a Java phase.
    pub fn of(group: &Group) -> Shape {
        let has_self = group.allocates || group.unbound.all.is_empty();
        let [only] = Vec::from_iter(group.candidates())[..] else { return Shape { has_self, ..Shape::default() } };
        let method = only.method;
        let mut names = match declaration::parameter_names(method) {
            Some(names) => Vec::from_iter(names.iter().map(|name| name.to_string())),
            None => vec![String::new(); bytecode::parameters(&method.descriptor).count()],
        };
        let is_exact = !method.access.contains(Access::VARARGS);
        if !is_exact {
            names.pop();
        }
        Shape { has_self, names, is_exact }
    }

    /// As `__text_signature__` has it.
    pub fn text(&self, py: Python) -> PyResult<String> {
        let is_keyword = py.import("keyword")?.getattr("iskeyword")?;
        let mut parts = Vec::from_iter(self.has_self.then(|| "$self".to_owned()));
        for (index, name) in self.names.iter().enumerate() {
            let is_identifier = name.is_ascii() && PyString::new(py, name).call_method0("isidentifier")?.is_truthy()?;
            parts.push(match is_identifier {
                true if is_keyword.call1((name,))?.is_truthy()? || matches!(&**name, "self" | "args") => {
                    format!("{name}_")
                }
                true => name.clone(),
                false => format!("arg{index}"),
            });
        }
        if !parts.is_empty() {
            parts.push("/".to_owned());
        }
        if !self.is_exact {
            parts.push("*args".to_owned());
        }
        Ok(format!("({})", parts.join(", ")))
    }
}
