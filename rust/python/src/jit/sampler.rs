//! A session of the sampling profiler. `tierup._samples` gives its results their classes.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use vm::jit::{self, Jit, Mode, SampledFrame, Sampler, SessionId, Stack};

use crate::errors::Error;
use crate::machine::Machine;

/// It outlasts its VM.
#[pyclass(frozen, module = "tierup._core")]
pub struct Sampling {
    sampler: Arc<Sampler>,
    id: SessionId,
}

#[derive(IntoPyObject)]
struct Samples {
    count: u64,
    /// The method, the tier, and whether it is inlined.
    frames: Vec<(String, &'static str, bool)>,
    /// The parent, the frame, and the seconds.
    stacks: Vec<(Option<u32>, u32, f64)>,
    start: f64,
    step: f64,
    /// The seconds in each tier.
    steps: Vec<[f64; Mode::NAMES.len()]>,
    failure: Option<String>,
}

impl From<jit::Samples> for Samples {
    fn from(jit::Samples { count, frames, stacks, timeline, failure }: jit::Samples) -> Samples {
        let frame = |SampledFrame { method, mode, is_inlined }| (method.to_string(), mode.name(), is_inlined);
        let stack = |(Stack { parent, frame }, time): (Stack, Duration)| (parent, frame, time.as_secs_f64());
        Samples {
            count,
            frames: frames.into_iter().map(frame).collect(),
            stacks: stacks.into_iter().map(stack).collect(),
            start: timeline.start.as_secs_f64(),
            step: timeline.step.as_secs_f64(),
            steps: timeline.steps.iter().map(|step| step.map(|time| time.as_secs_f64())).collect(),
            failure,
        }
    }
}

#[pymethods]
impl Sampling {
    #[new]
    fn new(py: Python, machine: &Machine, interval_nanoseconds: u64) -> PyResult<Sampling> {
        let vm = machine.vm(py)?;
        let sampler = Jit::of(&vm).sampler().clone();
        let id = Sampler::begin(&vm, Duration::from_nanos(interval_nanoseconds));
        Ok(Sampling { sampler, id: id.map_err(|error| Error::new_err(format!("cannot sample: {error}")))? })
    }

    fn so_far(&self) -> Samples {
        self.sampler.samples(Some(self.id)).into()
    }

    /// Afterwards the session has no samples.
    fn end(&self) -> Samples {
        self.sampler.end(self.id).into()
    }

    /// Of all the sessions that a VM has had.
    #[staticmethod]
    fn all_of(py: Python, machine: &Machine) -> PyResult<Samples> {
        Ok(Jit::of(&*machine.vm(py)?).sampler().samples(None).into())
    }
}
