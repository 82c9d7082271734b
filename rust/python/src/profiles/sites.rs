//! What the places in one method have seen, and the union of two such records.
//!
//! A large profile has so many sites that the exit which saves it cannot wait for Python to make an object of each. So
//! Python holds a method's sites as one [`Sites`], and unpacks it only to show it or to convert it.
//!
//! The union takes the larger of two counts, not their sum, so that saving the same run twice changes nothing.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde::{Deserialize, Deserializer};
use vm::jit::{MANY_CLASSES, SAVED_ROWS, SavedRow, SavedSite, SavedValue};

use super::json::{Object, Row, ToJson, in_order};
use super::text::Text;

/// [`SavedSite`] explains the fields. Their order is that of the file, and of Python's `Site`.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Site {
    counts: Vec<u32>,
    classes: Vec<(Text, u32)>,
    overflow: u32,
    null_seen: bool,
    missing_types: bool,
    values: Vec<(Text, bool)>,
}

/// By kind and place, as in `call@12`.
#[derive(Clone)]
#[pyclass(frozen, eq, from_py_object, module = "tierup._core")]
pub struct Sites(Arc<Vec<(Text, Site)>>);

#[pymethods]
impl Sites {
    #[new]
    fn new(sites: Vec<(Text, Site)>) -> Sites {
        Sites(sites.into())
    }

    fn __getnewargs__(&self) -> (Vec<(Text, Site)>,) {
        (self.unpack(),)
    }

    pub fn __len__(&self) -> usize {
        self.0.len()
    }

    fn unpack(&self) -> Vec<(Text, Site)> {
        self.0.to_vec()
    }

    fn union(&self, other: &Sites) -> Sites {
        if self.0.is_empty() || other.0.is_empty() {
            return if self.0.is_empty() { other } else { self }.clone();
        }
        let mut others = other.by_place();
        let mut united = Vec::from_iter(self.0.iter().map(|(place, own)| match others.remove(place) {
            Some(site) if site != own => (place.clone(), own.union(site)),
            _ => (place.clone(), own.clone()),
        }));
        united.extend(other.0.iter().filter(|(place, _)| others.contains_key(place)).cloned());
        Sites(united.into())
    }

    /// Whether these have every place that `other` has.
    fn covers(&self, other: &Sites) -> bool {
        other.0.is_empty() || {
            let own = self.by_place();
            other.0.iter().all(|(place, _)| own.contains_key(place))
        }
    }
}

impl Sites {
    fn by_place(&self) -> HashMap<&Text, &Site> {
        self.0.iter().map(|(place, site)| (place, site)).collect()
    }
}

impl PartialEq for Sites {
    fn eq(&self, other: &Sites) -> bool {
        self.by_place() == other.by_place()
    }
}

impl Site {
    fn union(&self, other: &Site) -> Site {
        let (classes, left_out) = union_of_rows(&self.classes, &other.classes);
        Site {
            counts: pairwise(&self.counts, &other.counts, |one, other| *one.max(other)),
            classes,
            overflow: self.overflow.max(other.overflow).max(left_out),
            null_seen: self.null_seen || other.null_seen,
            missing_types: self.missing_types || other.missing_types,
            values: pairwise(&self.values, &other.values, |(one, one_was_null), (other, other_was_null)| {
                (union_of_classes(one, other), *one_was_null || *other_was_null)
            }),
        }
    }
}

/// Unites the items at each index, and keeps the rest of the longer list.
fn pairwise<T: Clone>(first: &[T], second: &[T], unite: impl Fn(&T, &T) -> T) -> Vec<T> {
    let common = first.len().min(second.len());
    let rest = first[common..].iter().chain(&second[common..]).cloned();
    first.iter().zip(second).map(|(one, other)| unite(one, other)).chain(rest).collect()
}

/// The commonest rows, sorted by class, and the overflow that the others make.
fn union_of_rows(first: &[(Text, u32)], second: &[(Text, u32)]) -> (Vec<(Text, u32)>, u32) {
    let mut rows = Vec::from_iter(first.iter().chain(second));
    rows.sort_by_key(|&(class, count)| (class, Reverse(count)));
    rows.dedup_by_key(|(class, _)| class);
    let mut left_out = 0;
    if rows.len() > SAVED_ROWS {
        rows.sort_by_key(|&(_, count)| Reverse(count));
        left_out = rows[SAVED_ROWS].1.max(1);
        rows.truncate(SAVED_ROWS);
        rows.sort();
    }
    (rows.into_iter().cloned().collect(), left_out)
}

fn union_of_classes(one: &Text, other: &Text) -> Text {
    if one == other || other.is_empty() {
        one.clone()
    } else if one.is_empty() {
        other.clone()
    } else {
        MANY_CLASSES.to_owned().into()
    }
}

impl<'de> Deserialize<'de> for Sites {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Sites, D::Error> {
        in_order(json).map(Sites::new)
    }
}

impl ToJson for Sites {
    fn write(&self, json: &mut Vec<u8>) {
        Object(&self.0).write(json);
    }
}

impl ToJson for Site {
    fn write(&self, json: &mut Vec<u8>) {
        Row(&[&self.counts, &self.classes, &self.overflow, &self.null_seen, &self.missing_types, &self.values])
            .write(json);
    }
}

/// As a tuple of tuples, in the order of the fields.
impl<'py> IntoPyObject<'py> for Site {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let counts = PyTuple::new(py, self.counts)?;
        let classes = PyTuple::new(py, self.classes)?;
        let values = PyTuple::new(py, self.values)?;
        (counts, classes, self.overflow, self.null_seen, self.missing_types, values).into_pyobject(py)
    }
}

impl FromPyObject<'_, '_> for Site {
    type Error = PyErr;

    fn extract(fields: Borrowed<'_, '_, PyAny>) -> PyResult<Site> {
        let (counts, classes, overflow, null_seen, missing_types, values) = fields.extract()?;
        Ok(Site { counts, classes, overflow, null_seen, missing_types, values })
    }
}

impl From<Vec<(String, SavedSite)>> for Sites {
    fn from(sites: Vec<(String, SavedSite)>) -> Sites {
        Sites::new(sites.into_iter().map(|(place, site)| (place.into(), site.into())).collect())
    }
}

impl From<Sites> for Vec<(String, SavedSite)> {
    fn from(sites: Sites) -> Self {
        Arc::unwrap_or_clone(sites.0).into_iter().map(|(place, site)| (place.into(), site.into())).collect()
    }
}

impl From<Site> for SavedSite {
    fn from(Site { counts, classes, overflow, null_seen, missing_types, values }: Site) -> SavedSite {
        let rows = classes.into_iter().map(|(class, count)| SavedRow { class: class.into(), count });
        let values = values.into_iter().map(|(class, null_seen)| SavedValue { class: class.into(), null_seen });
        SavedSite { counts, rows: rows.collect(), overflow, null_seen, missing_types, values: values.collect() }
    }
}

impl From<SavedSite> for Site {
    fn from(SavedSite { counts, rows, overflow, null_seen, missing_types, values }: SavedSite) -> Site {
        let classes = rows.into_iter().map(|row| (row.class.into(), row.count));
        let values = values.into_iter().map(|value| (value.class.into(), value.null_seen));
        Site { counts, classes: classes.collect(), overflow, null_seen, missing_types, values: values.collect() }
    }
}
