//! The JIT's options, statistics and controls.

use std::ffi::CString;

use compiler::request::Tier;
use pyo3::prelude::*;
use vm::jit::{Options, Policy};

/// Reads a `JitOptions`.
pub fn options(given: &Bound<PyAny>) -> PyResult<Options> {
    let get = |name: &str| given.getattr(name);
    let patterns = |name| -> PyResult<Vec<CString>> {
        get(name)?.extract::<Vec<String>>()?.into_iter().map(|pattern| Ok(CString::new(pattern)?)).collect()
    };
    Ok(Options {
        enabled: get("enabled")?.extract()?,
        profiling: get("profiling")?.extract()?,
        warmup_threshold: get("warmup_threshold")?.extract()?,
        compile_threshold: get("compile_threshold")?.extract()?,
        osr_threshold: get("osr_threshold")?.extract()?,
        sample_batch: get("sample_batch")?.extract()?,
        priority_thread_weight: get("priority_thread_weight")?.extract()?,
        invoke_transition_weight: get("invoke_transition_weight")?.extract()?,
        initial_capacity: get("initial_capacity")?.extract()?,
        max_capacity: get("max_capacity")?.extract()?,
        collection: match get("collection")?.extract()? {
            "flush" => Policy::Flush,
            "aging" => Policy::Aging,
            _ => Policy::Off,
        },
        background: get("background")?.extract()?,
        threads: get("threads")?.extract()?,
        thread_priority: get("thread_priority")?.extract()?,
        max_tier: if get("max_tier")?.eq("baseline")? { Tier::Baseline } else { Tier::Optimized },
        only: patterns("only")?,
        exclude: patterns("exclude")?,
        disabled_passes: get("disabled_passes")?.extract()?,
        perf_map: get("perf_map")?.extract()?,
    })
}

pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
