//! What one place in a method has seen, as a file and Python's `Site` hold it.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde::Deserialize;
use vm::jit::{SavedRow, SavedSite, SavedValue};

use super::text::Text;

/// [`SavedSite`] explains the fields. Their order is the file's.
#[derive(Deserialize, FromPyObject)]
pub struct Site {
    counts: Vec<u32>,
    classes: Vec<(Text, u32)>,
    overflow: u32,
    null_seen: bool,
    missing_types: bool,
    values: Vec<(Text, bool)>,
}

/// As a tuple of tuples, since a large profile has so many that anything else would hold up the exit that saves it.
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
