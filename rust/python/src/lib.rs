//! The extension module `tierup._core`: it converts values and delegates to the VM.
//!
//! All work is split between two phases that never overlap on one thread.
//! - In the *Python phase* the thread holds the GIL and is blocked as far as the VM knows. It turns
//!   Python objects into `Argument`s, and `Item`s into Python objects.
//! - In the *Java phase* the thread may touch the heap, and may lose the GIL at any poll. It must
//!   neither use nor drop a Python object.
//!
//! So a running thread never waits for the GIL, and the GIL and the collector cannot deadlock.

mod archive;
mod argument;
mod boxes;
mod bridge;
mod callable;
mod callback;
mod candidate;
mod class;
mod container;
mod convert;
mod copies;
mod cycles;
mod exit;
mod failure;
mod fit;
mod fork;
mod generic;
mod gil;
mod guest;
mod held;
mod hook;
mod item;
mod jit;
mod keys;
mod launcher;
mod layers;
mod lent;
mod machine;
mod member;
mod method;
mod numbers;
mod object;
mod overload;
mod overrides;
mod profiles;
mod program;
mod proxy_classes;
mod signature;
mod slots;
mod streams;
mod stub;
mod ticker;
mod upcall;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    failure::import_errors(module.py());
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("ClassType", slots::class_type(module.py())?)?;
    module.add_class::<archive::Archive>()?;
    module.add_class::<class::Class>()?;
    module.add_class::<container::Container>()?;
    module.add_class::<machine::Machine>()?;
    module.add_class::<member::Field>()?;
    module.add_class::<member::Overloads>()?;
    module.add_class::<method::Method>()?;
    module.add_class::<object::Array>()?;
    module.add_class::<object::Object>()?;
    module.add_function(wrap_pyfunction!(container::read_manifest, module)?)?;
    callback::register(module)?;
    fork::register(module)?;
    launcher::register(module)?;
    profiles::register(module)?;
    stub::register(module)?;
    layers::register(module)?;
    jit::register(module)
}
