//! Every way in which a lower layer of this crate calls a higher one, besides the VM's `Host`. `boot` fills them in.
//!
//! None is on the path of a plain call.

use std::ops::RangeInclusive;

use pyo3::prelude::*;

use super::Machine;
use crate::reference::Reference;

type Found<'py> = PyResult<Option<Bound<'py, PyAny>>>;

pub struct Seams {
    /// Makes a proxy. Any Java phase may fail with a throwable, and making its proxy takes another.
    pub wrap: for<'py> fn(&Bound<'py, Machine>, Reference) -> PyResult<Bound<'py, PyAny>>,
    /// Collects the garbage of both heaps. Any call may find that due, and it has to look into proxies.
    pub collect_cycles: fn(&Bound<Machine>) -> PyResult<()>,
    /// Recognises a Java method, which takes arguments but can also be one. The flag says that it has its receiver.
    pub java_method: fn(&Bound<PyAny>, bool) -> PyResult<Option<JavaMethod>>,
    /// The proxy for an argument that is an instance of a stub's Python class.
    pub stub_instance: for<'py> fn(&Bound<'py, PyAny>, &Machine) -> Found<'py>,
}

/// A Java method that Python passes on as a callable.
pub struct JavaMethod {
    /// The numbers of arguments that it can be called with.
    pub arity: Option<RangeInclusive<usize>>,
}
