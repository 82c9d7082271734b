//! The JIT's options, controls and reports. `tierup._jit` gives the reports their classes.

mod defaults;
mod feed;
mod policy;
mod profile;
mod reports;
mod sampler;

use std::ffi::CString;
use std::os::fd::AsFd;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use vm::Running;
use vm::jit::{Hold, Options, PASSES, Refusal, Stage, Tier, WhenFull};

use self::reports::{CacheStats, Entry, Event, Stats, Status};
use crate::errors::Error;
use crate::machine::{Enter, Machine};
use crate::method::Method;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("PASSES", PASSES)?;
    module.add("JIT_DEFAULTS", defaults::of_jit(module.py())?)?;
    module.add_class::<feed::Feed>()?;
    module.add_class::<policy::ProfileCopy>()?;
    module.add_class::<sampler::Sampling>()?;
    module.add_class::<Jit>()
}

fn driver(t: &Running) -> &vm::jit::Jit {
    vm::jit::Jit::of(t.vm())
}

fn tier(name: &str) -> Tier {
    if name == "baseline" { Tier::Baseline } else { Tier::Optimized }
}

fn listed_pass(name: &str) -> PyResult<&'static str> {
    vm::jit::listed_passes().find(|&pass| pass == name).ok_or_else(|| {
        let passes = Vec::from_iter(vm::jit::listed_passes()).join(", ");
        PyValueError::new_err(format!("after must be one of {passes}, not '{name}'"))
    })
}

/// Reads a `JitOptions`, which has checked all but the names of passes.
pub fn options(given: &Bound<PyAny>) -> PyResult<Options> {
    fn get<'py, T: FromPyObjectOwned<'py>>(given: &Bound<'py, PyAny>, name: &str) -> PyResult<T> {
        given.getattr(name)?.extract().map_err(Into::into)
    }
    let globs = |name| -> PyResult<Vec<CString>> {
        let with_nul = |_| PyValueError::new_err(format!("a pattern in {name} holds a null character"));
        get::<Vec<String>>(given, name)?.into_iter().map(|glob| CString::new(glob).map_err(with_nul)).collect()
    };
    let disabled_passes: Vec<String> = get(given, "disabled_passes")?;
    if let Some(unknown) = disabled_passes.iter().find(|name| !PASSES.contains(&name.as_str())) {
        let passes = PASSES.join(", ");
        return Err(PyValueError::new_err(format!("disabled_passes must be among {passes}, not '{unknown}'")));
    }
    Ok(Options {
        enabled: get(given, "enabled")?,
        profiling: get(given, "profiling")?,
        warmup_threshold: get(given, "warmup_threshold")?,
        baseline_threshold: get(given, "baseline_threshold")?,
        compile_threshold: get(given, "compile_threshold")?,
        osr_threshold: get(given, "osr_threshold")?,
        lean_backlog: get(given, "lean_backlog")?,
        sample_batch: get(given, "sample_batch")?,
        priority_thread_weight: get(given, "priority_thread_weight")?,
        invoke_transition_weight: get(given, "invoke_transition_weight")?,
        inline_cache_size: get(given, "inline_cache_size")?,
        initial_capacity: get(given, "initial_capacity")?,
        max_capacity: get(given, "max_capacity")?,
        collection: match get::<String>(given, "collection")?.as_str() {
            "flush" => WhenFull::Flush,
            "aging" => WhenFull::Aging,
            _ => WhenFull::Off,
        },
        background: get(given, "background")?,
        threads: get(given, "threads")?,
        thread_priority: get(given, "thread_priority")?,
        max_tier: tier(&get::<String>(given, "max_tier")?),
        only: globs("only")?,
        exclude: globs("exclude")?,
        disabled_passes,
        perf_map: get(given, "perf_map")?,
        debug_info: get(given, "debug_info")?,
    })
}

/// One VM's JIT and code cache.
#[pyclass(frozen, module = "tierup._core")]
struct Jit(Py<Machine>);

impl Jit {
    /// For what needs no thread.
    fn read<R>(&self, py: Python, work: impl FnOnce(&vm::jit::Jit) -> R) -> PyResult<R> {
        let vm = self.0.get().vm(py)?;
        Ok(work(vm::jit::Jit::of(&vm)))
    }

    /// For what runs no Java and cannot fail.
    fn steer<R>(&self, py: Python, work: impl FnOnce(&vm::jit::Jit, &Running) -> R) -> PyResult<R> {
        self.0.get().refuse_in_policy(py, "steer its JIT")?;
        let result = self.0.inspect(py, |t| Ok(work(driver(t), t)))?;
        self.raise_interruption(py)?;
        Ok(result)
    }

    /// Raises a Ctrl-C that struck inside a policy, if there is no call into Java for it to stop.
    fn raise_interruption(&self, py: Python) -> PyResult<()> {
        let guest = self.0.get().bridge.guests.current(py);
        guest.filter(|guest| guest.has_error() && !guest.is_in_call()).map_or(Ok(()), |guest| Err(guest.take_error()))
    }
}

#[pymethods]
impl Jit {
    #[new]
    fn new(machine: Py<Machine>) -> Jit {
        Jit(machine)
    }

    fn set_options(&self, py: Python, given: &Bound<PyAny>) -> PyResult<()> {
        let options = options(given)?;
        Ok(self.steer(py, |jit, t| jit.set_options(t, options))??)
    }

    /// Has each event written to the process's standard error as it happens.
    fn log_events(&self, py: Python) -> PyResult<()> {
        let file = std::io::stderr().as_fd().try_clone_to_owned()?.into();
        self.read(py, |jit| jit.echo_events(file))
    }

    /// Says which decisions the `Adviser` is asked for. The others are the built-in ones.
    #[pyo3(signature = (*, compile = false, inline = false, evict = false))]
    fn set_policy(&self, py: Python, compile: bool, inline: bool, evict: bool) -> PyResult<()> {
        self.read(py, |jit| jit.set_policy(Arc::new(policy::PythonPolicy { compile, inline, evict })))
    }

    fn set_feed(&self, py: Python, feed: Option<&feed::Feed>) -> PyResult<()> {
        self.read(py, |jit| jit.set_feed(feed.map(|feed| feed.0.clone())))
    }

    fn wait(&self, py: Python) -> PyResult<()> {
        self.0.get().refuse_in_policy(py, "wait for its JIT")?;
        let outcome = self.0.inspect(py, |t| Ok(driver(t).wait(t)?))?;
        self.raise_interruption(py)?;
        outcome.map_err(|paused| Error::new_err(paused.to_string()))
    }

    fn set_paused(&self, py: Python, is_paused: bool) -> PyResult<()> {
        self.0.get().refuse_in_policy(py, "pause its JIT")?;
        if is_paused { self.0.inspect(py, |t| Ok(driver(t).pause(t)?)) } else { self.steer(py, vm::jit::Jit::resume) }
    }

    fn set_priority_thread(&self, py: Python, is_priority: bool) -> PyResult<()> {
        self.steer(py, |jit, t| jit.set_priority_thread(t, is_priority))
    }

    fn deoptimize_all(&self, py: Python) -> PyResult<()> {
        self.steer(py, vm::jit::Jit::deoptimize_all)
    }

    fn boot_completed(&self, py: Python) -> PyResult<()> {
        self.0.get().refuse_in_policy(py, "steer its JIT")?;
        self.0.inspect(py, |t| Ok(driver(t).boot_completed(t)?))?;
        self.raise_interruption(py)
    }

    fn collect(&self, py: Python, full: bool) -> PyResult<()> {
        self.steer(py, |jit, t| jit.collect(t, full))
    }

    fn stats(&self, py: Python) -> PyResult<Stats> {
        Ok(Stats::of(&*self.0.get().vm(py)?))
    }

    fn cache_stats(&self, py: Python) -> PyResult<CacheStats> {
        self.read(py, CacheStats::of)
    }

    #[pyo3(signature = (method = None))]
    fn events(&self, py: Python, method: Option<&str>) -> PyResult<Vec<Event>> {
        let is_wanted = |event: &vm::jit::Event| method.is_none() || event.method.as_deref() == method;
        self.read(py, |jit| jit.events().into_iter().filter(is_wanted).map(reports::event).collect())
    }

    /// The time, the length, and whether it was full.
    fn pauses(&self, py: Python) -> PyResult<Vec<(f64, f64, bool)>> {
        let row = |pause: vm::jit::Pause| (pause.time.as_secs_f64(), pause.length.as_secs_f64(), pause.is_full);
        self.read(py, |jit| jit.pauses().into_iter().map(row).collect())
    }

    fn entries(&self, py: Python) -> PyResult<Vec<Entry>> {
        self.read(py, |jit| jit.all_code().into_iter().map(Entry::of).collect())
    }

    fn lookup(&self, py: Python, address: usize) -> PyResult<Option<Entry>> {
        self.read(py, |jit| jit.lookup(address).map(Entry::of))
    }

    /// What became of the calls in the code at an address, if that is still the current code of `method`.
    fn inlining(&self, py: Python, address: usize, method: &str) -> PyResult<Vec<reports::Call>> {
        self.steer(py, |jit, t| {
            let code = jit.lookup(address).filter(|code| *code.name == *method);
            code.into_iter().flat_map(|code| jit.inlining_of(t, &code)).map(reports::call).collect()
        })
    }

    fn contains(&self, py: Python, address: usize) -> PyResult<bool> {
        self.read(py, |jit| jit.contains(address))
    }

    /// The JIT of a method's VM.
    #[staticmethod]
    fn of(py: Python, method: &Method) -> Jit {
        Jit(method.machine.clone_ref(py))
    }

    #[staticmethod]
    fn tier(py: Python, method: &Method) -> PyResult<&'static str> {
        let code = method.machine.inspect(py, |t| Ok(driver(t).code_of(t, method.target.current())))?;
        Ok(code.map_or("interpreter", |code| code.tier_name()))
    }

    #[staticmethod]
    fn hotness(py: Python, method: &Method) -> PyResult<u16> {
        method.machine.inspect(py, |_| Ok(method.target.current().hotness()))
    }

    #[staticmethod]
    fn profile(py: Python, method: &Method) -> PyResult<Option<profile::Profile>> {
        method.machine.inspect(py, |t| Ok(profile::copy(t, method.target.current())))
    }

    #[staticmethod]
    fn status(py: Python, method: &Method) -> PyResult<Status> {
        method.machine.inspect(py, |t| Ok(Status::of(t, method.target.current())))
    }

    /// Returns whether the method now has such code, or `None` if no loop begins at `osr_offset`.
    #[staticmethod]
    fn compile(py: Python, method: &Method, tier_name: &str, osr_offset: Option<u32>) -> PyResult<Option<bool>> {
        method.machine.get().refuse_in_policy(py, "compile a method")?;
        method.machine.enter(py, |t| {
            let mut osr = None;
            if let Some(offset) = osr_offset {
                osr = driver(t).loops(t, method.target.current())?.into_iter().find(|it| it.begins_at(offset));
                if osr.is_none() {
                    return Ok(None);
                }
            }
            Ok(Some(driver(t).compile(t, method.target.current(), tier(tier_name), osr)?.is_ok()))
        })
    }

    #[staticmethod]
    fn loop_offsets(py: Python, method: &Method) -> PyResult<Vec<u32>> {
        method
            .machine
            .enter(py, |t| Ok(driver(t).loops(t, method.target.current())?.iter().map(|it| it.offset).collect()))
    }

    #[staticmethod]
    fn deoptimize(py: Python, method: &Method) -> PyResult<()> {
        Jit::of(py, method).steer(py, |jit, t| jit.deoptimize(t, method.target))
    }

    #[staticmethod]
    fn set_pinned(py: Python, method: &Method, is_pinned: bool) -> PyResult<()> {
        let change = if is_pinned { vm::jit::Jit::hold } else { vm::jit::Jit::release };
        Jit::of(py, method).steer(py, |jit, t| change(jit, t, method.target, Hold::Pinned))
    }

    #[staticmethod]
    fn disassemble(py: Python, method: &Method, stage: &str, after: Option<&str>) -> PyResult<String> {
        let graph = after.map(listed_pass).transpose()?.map_or(Stage::Ir, Stage::IrAfter);
        // Only translating a method can run Java, so a policy may read one that has run.
        let translated =
            |_: &Running| Ok(method.target.current().code().filter(|_| stage == "bytecode").map(ToString::to_string));
        if let Some(listing) = method.machine.inspect(py, translated)? {
            return Ok(listing);
        }
        let listing = method.machine.enter(py, |t| {
            Ok(match stage {
                "ir" => driver(t).listing(t, method.target.current(), graph)?,
                "clif" => driver(t).listing(t, method.target.current(), Stage::Clif)?,
                "native" => driver(t).native_listing(t, method.target.current())?,
                _ => driver(t).bytecode(t, &method.target.current())?.map(ToString::to_string).ok_or(Refusal::NoBody),
            })
        })?;
        listing.map_err(|refusal| Error::new_err(format!("cannot disassemble the method, because {refusal}")))
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.0)
    }
}
