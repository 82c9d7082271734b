//! The Java class of a Python class that extends Java's. `_subclasses.py` has the Python side.

use std::collections::{BTreeSet, HashMap};

use bytecode::Access;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use vm::host::HostClassKind;
use vm::{ClassRef, MethodRef};

use crate::class::Class;
use crate::held::Shared;
use crate::machine::{Enter, Machine};
use crate::peer_classes::{Blueprint, open_methods};

/// The fewest arguments that a Python method takes besides `self`, and the most, if there is a limit.
type Arity = (usize, Option<usize>);

fn is_final(method: &MethodRef) -> bool {
    let is_visible = method.access.intersects(Access::PUBLIC | Access::PROTECTED);
    is_visible && !method.is_static() && method.access.contains(Access::FINAL)
}

/// Defines the class for which `python_class` stands from now on. Returns it, and the abstract methods that it lacks.
///
/// Each of `methods` overrides the overloads of its name whose arguments it can take, and any that is abstract. `added`
/// has the names and descriptors of methods that nothing need declare.
#[pyfunction]
pub fn define_subclass(
    machine: Py<Machine>,
    name: String,
    supertypes: Vec<Py<Class>>,
    methods: HashMap<String, Arity>,
    added: Vec<(String, String)>,
    python_class: Bound<PyType>,
) -> PyResult<(Class, BTreeSet<String>)> {
    let py = python_class.py();
    if supertypes.iter().any(|parent| !parent.get().machine.is(&machine)) {
        return Err(PyTypeError::new_err("the base classes belong to different VMs"));
    }
    let supertypes = Vec::from_iter(supertypes.iter().map(|parent| parent.get().class));
    let is_overridden = |method: &MethodRef| {
        let count = method.parameters.len() - 1;
        let takes_them = |&(fewest, most): &Arity| (fewest..=most.unwrap_or(usize::MAX)).contains(&count);
        methods.get(&*method.name).is_some_and(|arity| method.is_abstract() || takes_them(arity))
    };
    let (kept, lacking) = machine.enter(py, |t| {
        // A stub's instances have a Python object of their own.
        let mut ancestors =
            supertypes.iter().filter(|parent| !parent.is_interface()).flat_map(|parent| parent.lineage());
        if let Some(stub) = ancestors.find(|class: &ClassRef| class.is_stub()) {
            let message = format!("{} is a stub: use vm.stub with extends to inherit from it", stub.java_name());
            return Err(PyTypeError::new_err(message).into());
        }
        // A clone starts with the Python object of its original, and gets its own by passing through Python.
        let is_clone =
            |method: &MethodRef| &*method.name == "clone" && method.parameters.len() == 1 && !method.is_abstract();
        let (overridden, others): (Vec<_>, Vec<_>) =
            open_methods(t, &supertypes).into_iter().partition(|method| is_overridden(method) || is_clone(method));
        // A Python method that overrides nothing is a helper, unless it has the shape of a final method.
        let is_spare = |method: &MethodRef| overridden.iter().all(|other| other.name != method.name);
        let inherited = supertypes.iter().flat_map(|parent| parent.lineage()).flat_map(|class| class.method_refs());
        if let Some(method) = inherited.filter(is_final).filter(is_overridden).find(is_spare) {
            return Err(PyTypeError::new_err(format!("{} is final, and cannot be overridden", *method)).into());
        }
        let is_new = |(name, descriptor): &&(String, String)| {
            !overridden.iter().any(|method| *method.name == **name && *method.descriptor == **descriptor)
        };
        let added = added.iter().filter(is_new).map(|(name, descriptor)| ((&**name).into(), (&**descriptor).into()));
        let added = added.collect();
        let kind = HostClassKind::Named;
        let class =
            Blueprint { name, kind, supertypes: &supertypes, overridden, added, fields: Vec::new() }.define(t)?;
        let lacking = others.iter().filter(|method| method.is_abstract()).map(|method| method.name.to_string());
        Ok((Class::keep(t, class), lacking.collect()))
    })?;
    let class = Class::new(machine, kept);
    // Java can make an instance by the class's name, so the Python class lasts as long as the VM.
    class.machine.get().bridge.held.add(Shared::new(python_class.clone().into_any().unbind()));
    class.machine.get().add_proxy_class(class.class, class.is_unloadable, python_class)?;
    Ok((class, lacking))
}
