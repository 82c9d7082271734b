//! A Java class as the Python package sees it, and the making of its proxy class.

use std::collections::BTreeMap;

use bytecode::Access;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::{PyTraverseError, PyVisit};
use vm::{ClassRef, FieldRef, Global, MethodRef, Thread};

use crate::argument::Argument;
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::member::{Field, Group, Overloads};

#[pyclass(frozen, module = "tierup._core")]
pub struct Class {
    pub machine: Py<Machine>,
    /// To be followed only in a Java phase.
    pub class: ClassRef,
    /// As `Class.getName` gives it.
    #[pyo3(get)]
    name: String,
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
    pub fn keep(t: &Thread, class: ClassRef) -> Kept {
        Kept {
            class,
            name: class.java_name(),
            is_unloadable: class.is_unloadable(),
            mirror: Global::new(class.mirror(t)),
        }
    }

    pub fn new(machine: Py<Machine>, Kept { class, name, is_unloadable, mirror }: Kept) -> Class {
        Class { machine, class, name, is_unloadable, mirror }
    }
}

/// The class and all its supertypes, each before the classes that it overrides.
fn supertypes(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    class.lineage().chain(class.get().all_interfaces.iter().rev().copied())
}

/// The public methods that Java code could call on the class, by name.
fn public_methods(class: ClassRef) -> BTreeMap<&'static str, Vec<MethodRef>> {
    let parameters = |method: &MethodRef| {
        let descriptor = &*method.get().descriptor;
        &descriptor[..descriptor.len() - bytecode::result(descriptor).len()]
    };
    let mut groups = BTreeMap::<_, Vec<MethodRef>>::new();
    for holder in supertypes(class) {
        let is_inherited = |method: &MethodRef| match &*method.name {
            "<init>" => holder == class && !class.is_abstract(),
            name => !name.starts_with('<') && (holder == class || !(holder.is_interface() && method.is_static())),
        };
        // Bridges are left out: the method that one stands for is found in its own class.
        let is_public =
            |method: &MethodRef| method.access.contains(Access::PUBLIC) && !method.access.contains(Access::BRIDGE);
        for method in holder.methods.iter().map(MethodRef::new).filter(is_public).filter(is_inherited) {
            let group = groups.entry(&*method.get().name).or_default();
            if !group.iter().any(|other| parameters(other) == parameters(&method)) {
                group.push(method);
            }
        }
    }
    groups
}

#[pymethods]
impl Class {
    /// The Python class whose instances stand for this class's.
    pub fn proxy_class<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyType>> {
        let (machine, class) = (slf.get().machine.get(), slf.get().class);
        if let Some(proxy) = machine.proxy_class(slf.py(), class) {
            return Ok(proxy);
        }
        machine
            .add_proxy_class(slf.get(), slf.py().import("tierup._proxies")?.call_method1("build", (slf,))?.cast_into()?)
    }

    /// The public methods and fields, by name. The constructors are under `<init>`.
    fn members<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let py = slf.py();
        let class = slf.get().class;
        let (fields, groups) = slf.get().machine.inspect(py, |_| {
            let fields = supertypes(class).flat_map(|holder| &holder.get().fields);
            let fields = fields.filter(|field| field.access.contains(Access::PUBLIC) && field.index.is_some());
            let fields =
                Vec::from_iter(fields.map(|field| (field.name.clone(), FieldRef::new(field), field.is_static())));
            let groups = public_methods(class).into_iter().map(|(name, methods)| Group::new(name, &methods, class));
            Ok((fields, Vec::from_iter(groups.map(|group| (group.signatures(), group)))))
        })?;
        let members = PyDict::new(py);
        for (name, field, is_static) in fields.into_iter().rev() {
            members.set_item(&*name, Field::new(slf, field, is_static))?;
        }
        for (doc, group) in groups {
            members.set_item(group.name.clone(), Overloads::attribute(slf, group, &doc)?)?;
        }
        Ok(members)
    }

    /// The names of the class and of all that it extends or implements.
    fn supertypes(&self, py: Python) -> PyResult<Vec<String>> {
        self.machine.inspect(py, |_| Ok(supertypes(self.class).map(|class| class.java_name()).collect()))
    }

    /// The simple and the internal name of each public member class, inherited ones too.
    fn member_classes(&self, py: Python) -> PyResult<Vec<(String, String)>> {
        self.machine.inspect(py, |_| {
            let members = supertypes(self.class).filter_map(|class| class.get().definition()).flat_map(|outer| {
                let entries = outer.relations.inner_classes.iter();
                entries
                    .filter(|entry| entry.outer.as_ref() == Some(&outer.name) && entry.access.contains(Access::PUBLIC))
            });
            Ok(members
                .filter_map(|entry| Some((entry.simple_name.as_ref()?.to_string(), entry.inner.to_string())))
                .collect())
        })
    }

    /// The class with this internal name, as this class's loader finds it.
    fn relative(&self, py: Python, name: &str) -> PyResult<Class> {
        let kept = self.machine.enter(py, |t| Ok(Class::keep(t, t.load_class(self.class.loader, name)?)))?;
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
        self.machine.enter(py, |t| Ok(self.class.link(t)?))
    }

    /// The `java.lang.Class`.
    fn mirror<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.machine.inspect(py, |t| Ok(Item::object(self.class.mirror(t))))?.into_python(self.machine.bind(py))
    }

    fn is_subtype_of(&self, py: Python, other: &Class) -> PyResult<bool> {
        Ok(self.machine.is(&other.machine)
            && self.machine.inspect(py, |_| Ok(self.class.is_subtype_of(&other.class)))?)
    }

    /// For an array class: a new array of a length, or of some values.
    fn new_array<'py>(&self, contents: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, contents) = (contents.py(), Argument::new(contents, &self.machine)?);
        let array = self.machine.enter(py, |t| match *contents.plain() {
            _ if !self.class.is_array() => Err(PyTypeError::new_err(format!("{} is no array class", self.name)).into()),
            Argument::Int(length) => {
                let checked = i32::try_from(length).ok().filter(|&length| length >= 0);
                let length =
                    checked.ok_or_else(|| PyValueError::new_err(format!("no array has the length {length}")))?;
                Ok(Item::object(t.new_array(self.class, length)?))
            }
            _ => Ok(Item::new(None, contents.checked(t, &self.class.into(), || "the array's contents".to_owned())?)),
        })?;
        array.into_python(self.machine.bind(py))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)
    }
}
