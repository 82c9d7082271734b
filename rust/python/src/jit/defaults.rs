//! Tells `JitOptions` the defaults, which are the core's.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use vm::jit::{Options, Tier, WhenFull};

/// `Options::default`, with the names and the types of `JitOptions`.
pub fn of_jit(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let options = Options::default();
    let collection = match options.collection {
        WhenFull::Flush => "flush",
        WhenFull::Aging => "aging",
        WhenFull::Off => "off",
    };
    let max_tier = match options.max_tier {
        Tier::Baseline => "baseline",
        Tier::Optimized => "optimized",
    };
    let defaults = PyDict::new(py);
    defaults.set_item("enabled", options.enabled)?;
    defaults.set_item("profiling", options.profiling)?;
    defaults.set_item("warmup_threshold", options.warmup_threshold)?;
    defaults.set_item("baseline_threshold", options.baseline_threshold)?;
    defaults.set_item("compile_threshold", options.compile_threshold)?;
    defaults.set_item("osr_threshold", options.osr_threshold)?;
    defaults.set_item("lean_backlog", options.lean_backlog)?;
    defaults.set_item("sample_batch", options.sample_batch)?;
    defaults.set_item("priority_thread_weight", options.priority_thread_weight)?;
    defaults.set_item("invoke_transition_weight", options.invoke_transition_weight)?;
    defaults.set_item("inline_cache_size", options.inline_cache_size)?;
    defaults.set_item("initial_capacity", options.initial_capacity)?;
    defaults.set_item("max_capacity", options.max_capacity)?;
    defaults.set_item("collection", collection)?;
    defaults.set_item("background", options.background)?;
    defaults.set_item("threads", options.threads)?;
    defaults.set_item("thread_priority", options.thread_priority)?;
    defaults.set_item("max_tier", max_tier)?;
    defaults.set_item("only", PyTuple::new(py, options.only)?)?;
    defaults.set_item("exclude", PyTuple::new(py, options.exclude)?)?;
    defaults.set_item("disabled_passes", PyTuple::new(py, options.disabled_passes)?)?;
    defaults.set_item("perf_map", options.perf_map)?;
    defaults.set_item("debug_info", options.debug_info)?;
    Ok(defaults)
}
