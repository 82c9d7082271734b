//! The extension module `tierup._core`: it converts values and delegates to the VM.
//!
//! All work is split between two phases that never overlap on one thread.
//! - In the *Python phase* the thread holds the GIL and is blocked as far as the VM knows. It turns
//!   Python objects into `Argument`s, and `Item`s into Python objects.
//! - In the *Java phase* the thread may touch the heap, and may lose the GIL at any poll. It must
//!   neither use nor drop a Python object.
//!
//! So a running thread never waits for the GIL, and the GIL and the collector cannot deadlock.
//!
//! The modules are declared below in layers. Each uses only those declared before it, and what must call upward goes
//! through `machine::Seams`. A part keeps its state for a VM in a slot of the `Bridge`.

// Python's C interface, and files that need no VM.
mod archive;
mod errors;
mod exit;
mod gil;
mod in_place;
mod slots;

// Java's types.
mod generic;
mod inheritance;
mod rows;
mod signature;

// What each side keeps of the other's objects.
mod dialect;
mod held;
mod lent;
mod reference;

// Guests and their crossings.
mod guest;

mod failure;
mod ticker;

mod guests;
mod streams;

// The core of a machine, which every later part shares.
mod bridge;
mod machine;

// Proxies, and Java's values on their way to Python.
mod boxes;
mod class;
mod object;

mod cycles;
mod item;

mod array;

// The way from Java to Python.
mod upcall;

// Java objects that stand for Python's.
mod overrides;
mod peer_classes;

mod byte_buffer;
mod callable;

// Python's values on their way to Java.
mod argument;
mod elements;
mod instances;

// Overloads and members.
mod keys;

mod candidate;
mod choice;
mod declaration;
mod field;
mod method;
mod overloads;

mod members;

// Methods that Python runs for Java.
mod exchange;

mod callback;
mod layers;
mod stub;
mod subclass;

// What concerns a whole VM: its program, its process, its JIT and its profiles.
mod agents;
mod android;
mod container;
mod explore;
mod fork;
mod jit;
mod launcher;
mod profiles;
mod program;

// Putting it together.
mod boot;
mod host;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    errors::import_all(module.py());
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("ClassType", slots::class_type(module.py())?)?;
    module.add_class::<archive::Archive>()?;
    module.add_class::<class::Class>()?;
    module.add_class::<container::Container>()?;
    module.add_class::<explore::Survey>()?;
    module.add_class::<machine::Machine>()?;
    module.add_class::<field::Field>()?;
    module.add_class::<method::Method>()?;
    module.add_class::<array::Array>()?;
    module.add_class::<object::Object>()?;
    module.add_function(wrap_pyfunction!(agents::start_agent, module)?)?;
    module.add_function(wrap_pyfunction!(boot::boot, module)?)?;
    module.add_function(wrap_pyfunction!(byte_buffer::new_byte_buffer, module)?)?;
    module.add_function(wrap_pyfunction!(class::loaded_classes, module)?)?;
    module.add_function(wrap_pyfunction!(container::read_manifest, module)?)?;
    module.add_function(wrap_pyfunction!(elements::new_array, module)?)?;
    module.add_function(wrap_pyfunction!(elements::set_element, module)?)?;
    module.add_function(wrap_pyfunction!(members::members_of, module)?)?;
    module.add_function(wrap_pyfunction!(object::mirror_of, module)?)?;
    module.add_function(wrap_pyfunction!(program::advice_for_class, module)?)?;
    module.add_function(wrap_pyfunction!(program::find_class, module)?)?;
    module.add_function(wrap_pyfunction!(program::run_main, module)?)?;
    module.add_function(wrap_pyfunction!(subclass::define_subclass, module)?)?;
    android::register(module)?;
    callback::register(module)?;
    fork::register(module)?;
    instances::register(module)?;
    launcher::register(module)?;
    profiles::register(module)?;
    stub::register(module)?;
    layers::register(module)?;
    jit::register(module)
}
