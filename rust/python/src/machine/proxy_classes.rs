//! The Python class that stands for each Java class.
//!
//! A proxy class keeps its Java class loaded. So the table holds it weakly where that class could be unloaded, and an
//! entry whose key dangles is always a dead one.

use pyo3::prelude::*;
use pyo3::types::{PyType, PyWeakrefReference};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;
use vm::ClassRef;

const FEWEST_TO_SWEEP: usize = 256;

#[derive(Default)]
pub struct ProxyClasses {
    entries: FxHashMap<ClassRef, Entry>,
    size_after_sweep: usize,
}

pub enum Entry {
    Lasting(Py<PyType>),
    Unloadable(Py<PyWeakrefReference>),
}

impl Entry {
    /// This may run Python's collector.
    pub fn new(proxy: &Bound<PyType>, is_unloadable: bool) -> PyResult<Entry> {
        if is_unloadable {
            Ok(Entry::Unloadable(PyWeakrefReference::new(proxy)?.unbind()))
        } else {
            Ok(Entry::Lasting(proxy.clone().unbind()))
        }
    }

    #[inline]
    fn get<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyType>> {
        match self {
            Entry::Lasting(proxy) => Some(proxy.bind(py).clone()),
            Entry::Unloadable(weak) => weak.bind(py).upgrade()?.cast_into().ok(),
        }
    }
}

impl ProxyClasses {
    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, class: ClassRef) -> Option<Bound<'py, PyType>> {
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
        self.entries.values().try_for_each(|entry| match entry {
            Entry::Lasting(proxy) => visit.call(proxy),
            Entry::Unloadable(weak) => visit.call(weak),
        })
    }
}
