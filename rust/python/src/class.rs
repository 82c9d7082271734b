//! A Java class as the Python package sees it, and the making of its proxy class.

use bytecode::Access;
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyTraverseError, PyVisit};
use vm::{ClassRef, Global, Running, class};

use crate::inheritance::supertypes;
use crate::machine::{Enter, Machine, ProxyClass};

#[pyclass(frozen, module = "tierup._core")]
pub struct Class {
    pub machine: Py<Machine>,
    /// To be followed only in a Java phase.
    pub class: ClassRef,
    /// As `Class.getName` gives it.
    #[pyo3(get)]
    pub name: String,
    pub is_unloadable: bool,
    pub mirror: Global,
}

/// A class that stays loaded after its Java phase.
pub struct Kept {
    class: ClassRef,
    name: String,
    is_unloadable: bool,
    mirror: Global,
}

impl Class {
    pub fn keep(t: &Running, class: ClassRef) -> Kept {
        Kept {
            class,
            name: class.java_name(),
            is_unloadable: class.is_unloadable(),
            mirror: Global::new(t.mirror(class)),
        }
    }

    pub fn new(machine: Py<Machine>, Kept { class, name, is_unloadable, mirror }: Kept) -> Class {
        Class { machine, class, name, is_unloadable, mirror }
    }

    /// The Python class whose instances stand for this class's. The `tierup.VM` builds it at its first use.
    pub fn proxy<'py>(slf: &Bound<'py, Self>) -> PyResult<ProxyClass<'py>> {
        let this = slf.get();
        let machine = this.machine.get();
        if let Some(proxy) = machine.proxy_class(slf.py(), this.class) {
            return Ok(proxy);
        }
        let built = machine.owner(slf.py())?.call_method1("_build_class", (slf,))?;
        machine.add_proxy_class(this.class, this.is_unloadable, built.cast_into()?)
    }
}

/// The loaded classes of any loader that have this name, as `Class.getName` gives it. The newest comes first.
#[pyfunction]
pub fn loaded_classes(py: Python, machine: Py<Machine>, name: &str) -> PyResult<Vec<Class>> {
    let all = machine.inspect(py, |t| {
        let is_it = |class: &ClassRef| class.name.len() == name.len() && class.java_name() == name;
        // A thread that lost a race to define a class leaves its copy behind.
        let is_in_use = |class: &ClassRef| class.is_hidden || class.loader.recorded(&class.name) == Some(*class);
        let found = t.vm().classes.all().into_iter().rev().filter(is_it).filter(is_in_use);
        Ok(Vec::from_iter(found.map(|class| Class::keep(t, class))))
    })?;
    Ok(all.into_iter().map(|kept| Class::new(machine.clone_ref(py), kept)).collect())
}

/// The simple and the internal name of each that the class itself declares.
fn public_member_classes(class: ClassRef) -> Vec<(String, String)> {
    let Some(outer) = class.definition() else { return Vec::new() };
    let entries = outer.relations.inner_classes.iter();
    let members = entries.filter(|entry| entry.outer.as_ref() == Some(&outer.name));
    let public = members.filter(|entry| entry.access.contains(Access::PUBLIC));
    public.filter_map(|entry| Some((entry.simple_name.as_ref()?.to_string(), entry.inner.to_string()))).collect()
}

#[pymethods]
impl Class {
    fn proxy_class<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyType>> {
        Ok(Class::proxy(slf)?.class)
    }

    /// The `tierup.VM`.
    #[getter]
    fn owner<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.machine.get().owner(py)
    }

    /// As `Class.getModifiers` gives them.
    #[getter]
    fn modifiers(&self, py: Python) -> PyResult<u32> {
        self.machine.inspect(py, |_| Ok(self.class.modifiers().bits().into()))
    }

    #[getter]
    fn is_interface(&self, py: Python) -> PyResult<bool> {
        self.machine.inspect(py, |_| Ok(self.class.is_interface()))
    }

    /// `None` for `Object`.
    fn superclass(&self, py: Python) -> PyResult<Option<Class>> {
        let kept = self.machine.inspect(py, |t| Ok(self.class.superclass.map(|it| Class::keep(t, it))))?;
        Ok(kept.map(|kept| Class::new(self.machine.clone_ref(py), kept)))
    }

    /// The class of arrays of this one.
    fn array_class(&self, py: Python) -> PyResult<Class> {
        let kept = self.machine.enter(py, |t| Ok(Class::keep(t, class::array_of(t, self.class)?)))?;
        Ok(Class::new(self.machine.clone_ref(py), kept))
    }

    /// The names of the class and of all that it extends or implements.
    fn supertypes(&self, py: Python) -> PyResult<Vec<String>> {
        self.machine.inspect(py, |_| Ok(supertypes(self.class).map(|class| class.java_name()).collect()))
    }

    /// The simple and the internal name of each public member class, inherited ones too.
    fn member_classes(&self, py: Python) -> PyResult<Vec<(String, String)>> {
        self.machine.inspect(py, |_| Ok(supertypes(self.class).flat_map(public_member_classes).collect()))
    }

    /// The class with this internal name, as this class's loader finds it.
    fn relative(&self, py: Python, name: &str) -> PyResult<Class> {
        let kept = self.machine.enter(py, |t| Ok(Class::keep(t, class::load(t, self.class.loader, name)?)))?;
        Ok(Class::new(self.machine.clone_ref(py), kept))
    }

    /// The class and all that it extends or implements.
    fn lineage(&self, py: Python) -> PyResult<Vec<Class>> {
        let all =
            self.machine.inspect(py, |t| Ok(Vec::from_iter(supertypes(self.class).map(|it| Class::keep(t, it)))))?;
        Ok(all.into_iter().map(|kept| Class::new(self.machine.clone_ref(py), kept)).collect())
    }

    /// The name and descriptor of each declared method, and whether it is a bridge.
    fn declared_methods(&self, py: Python) -> PyResult<Vec<(String, String, bool)>> {
        let describe =
            |it: &vm::Method| (it.name.to_string(), it.descriptor.to_string(), it.access.contains(Access::BRIDGE));
        self.machine.inspect(py, |_| Ok(self.class.methods.iter().map(describe).collect()))
    }

    /// Verifies the class.
    fn link(&self, py: Python) -> PyResult<()> {
        self.machine.enter(py, |t| Ok(class::link(t, self.class)?))
    }

    fn is_subtype_of(&self, py: Python, other: &Class) -> PyResult<bool> {
        Ok(self.machine.is(&other.machine)
            && self.machine.inspect(py, |_| Ok(self.class.is_subtype_of(&other.class)))?)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)
    }
}
