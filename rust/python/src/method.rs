//! One Java method, whatever its access.

use std::ops::RangeInclusive;

use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use vm::{MethodRef, intercept};

use crate::argument::{Argument, Arguments, Copies};
use crate::candidate::{Candidate, Route};
use crate::choice::{Candidates, refuse};
use crate::class::Class;
use crate::machine::{Enter, Machine};

#[pyclass(frozen, subclass, module = "tierup._core")]
pub struct Method {
    pub machine: Py<Machine>,
    /// To be followed only in a Java phase.
    pub target: MethodRef,
    only: Candidates,
    /// Keeps the target loaded.
    #[pyo3(get, name = "_class")]
    class: Py<Class>,
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    descriptor: String,
}

impl Method {
    pub fn arity(&self, py: Python) -> PyResult<RangeInclusive<usize>> {
        self.machine.inspect(py, |_| Ok(self.only.all[0].arity()))
    }

    #[inline(always)]
    fn call<'py>(&self, args: &Bound<'py, PyTuple>, site: Option<(MethodRef, u32)>) -> PyResult<Bound<'py, PyAny>> {
        let mut arguments = Arguments::new();
        Argument::extend(&mut arguments, args, &self.machine)?;
        let machine = self.machine.bind(args.py());
        let mut copies = Copies::recording();
        let outcome = self.machine.enter(args.py(), |t| {
            let found = self.only.choose(t, &arguments)?;
            let found = found.ok_or_else(|| refuse(t, &[&self.only.all[0]], &arguments))?;
            match site {
                None => found.call(t, &arguments, &mut copies),
                Some((caller, offset)) => {
                    intercept::above_call_site(t, caller, offset, || found.call(t, &arguments, &mut copies))?
                }
            }
        });
        copies.write_back(machine, outcome)?.into_python(machine)
    }
}

#[pymethods]
impl Method {
    /// The method that `class` declares.
    #[new]
    fn new(py: Python, class: Py<Class>, name: String, descriptor: String) -> PyResult<Method> {
        let machine = class.get().machine.clone_ref(py);
        let holder = class.get().class;
        let candidate = |target| Candidate::new(target, holder, Route::Name);
        let only = machine.inspect(py, |_| Ok(holder.declared_method(&name, &descriptor).map(candidate)))?;
        let only = only.ok_or_else(|| PyLookupError::new_err(format!("no method {name}{descriptor}")))?;
        Ok(Method { machine, target: only.method, only: Candidates::new([only].into()), class, name, descriptor })
    }

    #[getter]
    fn is_static(&self, py: Python) -> PyResult<bool> {
        self.machine.inspect(py, |_| Ok(self.target.is_static()))
    }

    #[pyo3(signature = (*args))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.call(args, None)
    }

    /// Calls it as if from the call at an offset of `caller`, which belongs to the same VM.
    fn _call_from<'py>(&self, caller: &Method, offset: u32, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        if !caller.machine.is(&self.machine) {
            return Err(PyLookupError::new_err("the caller belongs to another VM"));
        }
        self.call(args, Some((caller.target, offset)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.machine)?;
        visit.call(&self.class)
    }
}
