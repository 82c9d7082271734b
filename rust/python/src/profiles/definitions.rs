//! What a class file or a DEX file defines, for `tierup._profile.containers`. A malformed one raises `ValueError`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use bytecode::{Bytes, ClassError};
use dex::{DexFile, Tables};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn malformed(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// A class file's internal name, and its methods as `m(I)V`. `None` if it is of a version that no VM here can load.
#[pyfunction]
pub fn list_class(data: &[u8]) -> PyResult<Option<(String, Vec<String>)>> {
    // Only names are read, so the checks that make a class safe to run are left out.
    let trusted = true;
    match classfile::parse(Bytes::new(data.to_vec()), trusted) {
        Ok(class) => {
            let methods = class.methods.iter().map(|method| format!("{}{}", method.name, method.descriptor));
            Ok(Some((class.name.to_string(), methods.collect())))
        }
        Err(ClassError::UnsupportedVersion(_)) => Ok(None),
        Err(error) => Err(malformed(error)),
    }
}

/// The tables of a DEX file. Types and methods are given by their indexes.
#[pyclass(frozen, module = "tierup._core")]
pub struct DexTables {
    file: Arc<DexFile>,
    tables: Tables,
}

#[pymethods]
impl DexTables {
    #[new]
    fn new(data: &[u8]) -> PyResult<DexTables> {
        let file = DexFile::parse(Bytes::new(data.to_vec())).map_err(malformed)?.swap_remove(0);
        let tables = Tables::read(&file).map_err(malformed)?;
        Ok(DexTables { file, tables })
    }

    /// The Adler-32 that the header claims.
    fn checksum(&self) -> u32 {
        self.file.checksum()
    }

    /// The descriptor of each type.
    fn types(&self) -> Vec<&str> {
        self.tables.types.iter().map(|descriptor| &**descriptor).collect()
    }

    /// The declaring type of each method, and its `m(I)V`.
    fn methods(&self) -> Vec<(u32, String)> {
        let methods = self.tables.methods.iter();
        methods.map(|method| (method.class, format!("{}{}", method.name, method.descriptor))).collect()
    }

    /// The type of each class definition.
    fn class_defs(&self) -> Vec<u32> {
        self.tables.class_defs.clone()
    }

    fn defined_methods(&self) -> Vec<u32> {
        self.tables.definitions.keys().copied().collect()
    }

    /// The type that each virtual or interface call in a method declares, by the call's offset.
    fn virtual_calls(&self, method: u32) -> PyResult<BTreeMap<u32, u32>> {
        self.tables.virtual_calls(&self.file, method).map_err(malformed)
    }
}
