//! Puts a machine together from the layers, and starts its VM.

use std::path::PathBuf;
use std::sync::Arc;

use natives::Policy;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use vm::{BootError, Config, Stress};

use crate::bridge::Bridge;
use crate::errors::Error;
use crate::launcher::Flags;
use crate::machine::{Machine, Seams};
use crate::object::Object;
use crate::streams::Streams;
use crate::{cycles, jit, members, stub};

static SEAMS: Seams = Seams {
    wrap: Object::wrap,
    collect_cycles: cycles::collect,
    java_method: members::java_method,
    stub_instance: stub::instance_for,
};

/// The attributes of `_vm._Settings`.
#[derive(FromPyObject)]
pub struct Settings<'py> {
    java_home: PathBuf,
    cache: Option<PathBuf>,
    properties: Vec<(String, String)>,
    max_heap: usize,
    stack_size: usize,
    assertions: bool,
    flags: Option<Flags>,
    is_launcher: bool,
    stress: Vec<String>,
    deny: Vec<String>,
    seed: u64,
    jit: Bound<'py, PyAny>,
    streams: Option<Py<PyAny>>,
}

impl Settings<'_> {
    fn stress(&self) -> Stress {
        let has = |mode: &str| self.stress.iter().any(|given| given == mode);
        Stress { gc: has("gc"), deopt: has("deopt"), code_cache: has("code-cache"), verify: !self.stress.is_empty() }
    }

    fn policy(&self) -> Policy {
        let denies = |what: &str| self.deny.iter().any(|given| given == what);
        Policy {
            deny_files: denies("files"),
            deny_network: denies("network"),
            deny_processes: denies("processes"),
            deny_native: denies("native"),
        }
    }
}

/// Starts a VM for `owner`, which is the `tierup.VM`.
#[pyfunction]
pub fn boot(py: Python, owner: Py<PyAny>, settings: Settings) -> PyResult<Py<Machine>> {
    let stress = settings.stress();
    let policy = settings.policy();
    let options = jit::options(&settings.jit)?;
    let descriptor_limit = Flags::descriptor_limit(settings.flags.as_ref(), settings.is_launcher);
    let bridge = Arc::new(Bridge::new(Streams::new(py, settings.streams)));
    let config = Config {
        java_home: settings.java_home,
        properties: settings.properties,
        max_heap: settings.max_heap,
        stack_size: settings.stack_size,
        assertions: settings.assertions,
        flags: settings.flags.map(Into::into).unwrap_or_default(),
        stress,
        seed: settings.seed,
        natives: natives::all(),
        host: bridge.clone(),
    };
    let attachments = py.import("_thread")?.getattr("_local")?.call0()?.unbind();
    let start = || match settings.cache {
        Some(directory) => natives::start(config, &options, &directory),
        None => vm::boot(config, &options),
    };
    let main = py.detach(start).map_err(to_python)?;
    policy.apply(main.vm());
    descriptor_limit.inspect(|limit| limit.raise(main.vm()));
    Machine::new(py, bridge, &SEAMS, main, owner, attachments)
}

fn to_python(error: BootError) -> PyErr {
    match error {
        BootError::Image { .. } => PyValueError::new_err(error.to_string()),
        BootError::Descriptors(cause) => cause.into(),
        BootError::Memory(_) => PyMemoryError::new_err(error.to_string()),
        _ => Error::new_err(error.to_string()),
    }
}
