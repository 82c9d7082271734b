//! The Python class that stands for each Java class.
//!
//! A proxy class keeps its Java class loaded. So the table holds it weakly where that class could be unloaded, and an
//! entry whose key dangles is always a dead one.

use pyo3::prelude::*;
use pyo3::types::{PyType, PyWeakrefReference};
use pyo3::{PyTraverseError, PyVisit, intern};
use rustc_hash::FxHashMap;
use vm::ClassRef;

const FEWEST_TO_SWEEP: usize = 256;

#[derive(Default)]
pub struct ProxyClasses {
    entries: FxHashMap<ClassRef, Entry>,
    size_after_sweep: usize,
}

pub struct ProxyClass<'py> {
    pub class: Bound<'py, PyType>,
    /// Whether its `_adopt` says what stands for each Java object, as for an exception or a Python subclass.
    pub adopts: bool,
}

pub struct Entry {
    class: Kept,
    adopts: bool,
}

enum Kept {
    Lasting(Py<PyType>),
    Unloadable(Py<PyWeakrefReference>),
}

impl Entry {
    /// This may run Python code.
    pub fn new(proxy: &Bound<PyType>, is_unloadable: bool) -> PyResult<Entry> {
        let class = match is_unloadable {
            true => Kept::Unloadable(PyWeakrefReference::new(proxy)?.unbind()),
            false => Kept::Lasting(proxy.clone().unbind()),
        };
        Ok(Entry { class, adopts: proxy.hasattr(intern!(proxy.py(), "_adopt"))? })
    }

    #[inline]
    fn get<'py>(&self, py: Python<'py>) -> Option<ProxyClass<'py>> {
        let class = match &self.class {
            Kept::Lasting(proxy) => proxy.bind(py).clone(),
            Kept::Unloadable(weak) => weak.bind(py).upgrade()?.cast_into().ok()?,
        };
        Some(ProxyClass { class, adopts: self.adopts })
    }
}

impl ProxyClasses {
    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, class: ClassRef) -> Option<ProxyClass<'py>> {
        self.entries.get(&class)?.get(py)
    }

    pub fn insert(&mut self, py: Python, class: ClassRef, entry: Entry) {
        if self.entries.len() > 2 * self.size_after_sweep + FEWEST_TO_SWEEP {
            self.entries.retain(|_, entry| entry.get(py).is_some());
            self.size_after_sweep = self.entries.len();
        }
        self.entries.insert(class, entry);
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        self.entries.values().try_for_each(|entry| match &entry.class {
            Kept::Lasting(proxy) => visit.call(proxy),
            Kept::Unloadable(weak) => visit.call(weak),
        })
    }
}
