//! A VM as Python holds it: its start and end, its guests, and the way into a Java phase.
//!
//! Only guests own the VM's memory. Pointers to its classes and methods may therefore dangle after
//! `close`, and are followed only in a Java phase, which cannot start after that.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use natives::Policy;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};
use vm::{BootError, ClassRef, Config, Stress, Thread, Vm, args};

use crate::bridge::Bridge;
use crate::class::Class;
use crate::cycles;
use crate::failure::{Error, Outcome, closed};
use crate::gil::GilCell;
use crate::guest::{Guest, current_id};
use crate::launcher::Flags;
use crate::program;
use crate::proxy_classes::{Entry, ProxyClasses};

/// How long closing waits for threads that are busy outside the VM, when Python is about to end them anyway.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(200);

#[pyclass(frozen, module = "tierup._core")]
pub struct Machine {
    pub bridge: Arc<Bridge>,
    /// `None` once closed.
    open: GilCell<Option<Open>>,
}

struct Open {
    vm: Arc<Vm>,
    /// The `tierup.VM`, which every proxy keeps alive.
    owner: Py<PyAny>,
    /// A thread-local namespace with each Python thread's `Attachment`.
    attachments: Py<PyAny>,
    proxy_classes: ProxyClasses,
}

/// The attributes of `_vm._Settings`.
#[derive(FromPyObject)]
struct Settings<'py> {
    java_home: PathBuf,
    cache: Option<PathBuf>,
    properties: Vec<(String, String)>,
    max_heap: usize,
    stack_size: usize,
    assertions: bool,
    flags: Option<Flags>,
    stress: Vec<String>,
    deny: Vec<String>,
    seed: u64,
    jit: Bound<'py, PyAny>,
    streams: Option<Py<PyAny>>,
}

/// Takes a Python thread out of the VM when the thread ends.
#[pyclass(frozen)]
struct Attachment {
    bridge: Arc<Bridge>,
    id: usize,
}

impl Drop for Attachment {
    fn drop(&mut self) {
        Python::attach(|py| {
            let guest = self.bridge.guests.borrow(py).remove(&self.id);
            if let Some(guest) = guest.filter(|_| self.id == current_id()) {
                let _ = guest.cross(py, &self.bridge, |t| {
                    guest.finish(t);
                    Ok(())
                });
            }
        });
    }
}

impl Machine {
    fn with_open<R>(&self, py: Python, work: impl FnOnce(&mut Open) -> R) -> PyResult<R> {
        self.open.borrow(py).as_mut().map(work).ok_or_else(|| closed(None))
    }

    /// The VM, until it is closed.
    pub fn vm(&self, py: Python) -> PyResult<Arc<Vm>> {
        self.with_open(py, |open| open.vm.clone())
    }

    #[inline]
    pub fn guest(&self, py: Python) -> PyResult<Arc<Guest>> {
        let guest = self.bridge.guests.borrow(py).get(&current_id()).cloned();
        guest.map_or_else(|| self.attach(py, Guest::new(self.vm(py)?.attach_bare()?, true, false)), Ok)
    }

    #[cold]
    fn attach(&self, py: Python, guest: Arc<Guest>) -> PyResult<Arc<Guest>> {
        let attachment = Attachment { bridge: self.bridge.clone(), id: current_id() };
        self.with_open(py, |open| open.attachments.clone_ref(py))?.setattr(py, "attachment", attachment)?;
        // Another thread may have closed the VM while Python ran.
        self.with_open(py, |_| self.bridge.guests.borrow(py).insert(current_id(), guest.clone()))?;
        self.bridge.ticker.watch(&guest);
        Ok(guest)
    }

    /// The `tierup.VM`, until it is closed.
    pub fn owner<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.with_open(py, |open| open.owner.bind(py).clone())
    }

    pub fn proxy_class<'py>(&self, py: Python<'py>, class: ClassRef) -> Option<Bound<'py, PyType>> {
        self.open.borrow(py).as_ref()?.proxy_classes.get(py, class)
    }

    /// Returns the class's proxy class, which is `proxy` unless another thread was first.
    pub fn add_proxy_class<'py>(&self, class: &Class, proxy: Bound<'py, PyType>) -> PyResult<Bound<'py, PyType>> {
        let py = proxy.py();
        let entry = Entry::new(&proxy, class.is_unloadable)?;
        if let Some(first) = self.proxy_class(py, class.class) {
            return Ok(first);
        }
        self.with_open(py, |open| open.proxy_classes.insert(py, class.class, entry))?;
        Ok(proxy)
    }
}

/// The C library keeps freed memory for as long as anything that is still in use lies beyond it.
fn give_memory_back() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The ways into a Java phase. `work` must neither use nor drop a Python object.
pub trait Enter {
    /// For work that runs no Java code, which is possible even after `System.exit`.
    fn inspect<R>(&self, py: Python, work: impl FnOnce(&Thread) -> Outcome<R>) -> PyResult<R>;

    fn enter<R>(&self, py: Python, work: impl FnOnce(&Thread) -> Outcome<R>) -> PyResult<R>;
}

impl Enter for Py<Machine> {
    fn inspect<R>(&self, py: Python, work: impl FnOnce(&Thread) -> Outcome<R>) -> PyResult<R> {
        let machine = self.get();
        machine.guest(py)?.cross(py, &machine.bridge, work).map_err(|failure| failure.into_error(self.bind(py)))
    }

    #[inline]
    fn enter<R>(&self, py: Python, work: impl FnOnce(&Thread) -> Outcome<R>) -> PyResult<R> {
        let machine = self.get();
        let guest = machine.guest(py)?;
        if let Some(reason) = guest.thread.vm.termination() {
            return Err(closed(Some(reason)));
        }
        let outcome = guest.cross(py, &machine.bridge, |t| {
            guest.prepare(t)?;
            let result = work(t);
            if result.is_ok() {
                t.check_fault()?;
            }
            result
        });
        machine.bridge.release_dead(py, &guest.thread.vm);
        guest.late_error().map_or(outcome, Err).map_err(|failure| failure.into_error(self.bind(py)))
    }
}

#[pymethods]
impl Machine {
    #[staticmethod]
    fn boot(py: Python, owner: Py<PyAny>, settings: Settings) -> PyResult<Py<Machine>> {
        let bridge = Arc::new(Bridge { has_streams: settings.streams.is_some(), ..Bridge::default() });
        *bridge.streams.borrow(py) = settings.streams;
        let stresses = |mode: &str| settings.stress.iter().any(|given| given == mode);
        let denies = |what: &str| settings.deny.iter().any(|given| given == what);
        let descriptor_limit = Flags::descriptor_limit(settings.flags.as_ref());
        let config = Config {
            java_home: settings.java_home,
            properties: settings.properties,
            max_heap: settings.max_heap,
            stack_size: settings.stack_size,
            assertions: settings.assertions,
            flags: settings.flags.map(Into::into).unwrap_or_default(),
            stress: Stress {
                gc: stresses("gc"),
                deopt: stresses("deopt"),
                code_cache: stresses("code-cache"),
                verify: !settings.stress.is_empty(),
            },
            seed: settings.seed,
            jit: crate::jit::options(&settings.jit)?,
            natives: natives::all(),
            host: bridge.clone(),
        };
        let attachments = py.import("_thread")?.getattr("_local")?.call0()?.unbind();
        let start = || match settings.cache {
            Some(directory) => natives::start(config, &directory),
            None => Vm::boot(config),
        };
        let main = py.detach(start).map_err(|error| match error {
            BootError::Image { .. } => PyValueError::new_err(error.to_string()),
            BootError::Descriptors(cause) => cause.into(),
            BootError::Memory(_) => PyMemoryError::new_err(error.to_string()),
            _ => Error::new_err(error.to_string()),
        })?;
        Policy { deny_files: denies("files"), deny_network: denies("network"), deny_processes: denies("processes") }
            .apply(&main.vm);
        descriptor_limit.inspect(|limit| limit.raise(&main.vm));
        let machine = Machine { bridge, open: GilCell::default() };
        *machine.open.borrow(py) =
            Some(Open { vm: main.vm.clone(), owner, attachments, proxy_classes: ProxyClasses::default() });
        machine.attach(py, Guest::new(main, true, true))?;
        let machine = Py::new(py, machine)?;
        *machine.get().bridge.machine.borrow(py) = Some(machine.clone_ref(py));
        Ok(machine)
    }

    /// Stops all threads and frees the VM, as soon as every call in progress has unwound.
    #[pyo3(signature = (at_exit = false))]
    fn close(&self, py: Python, at_exit: bool) {
        let patience = if at_exit { PATIENCE_AT_EXIT } else { Vm::CLOSE_PATIENCE };
        let Some(open) = self.open.borrow(py).take() else { return };
        let guests = std::mem::take(&mut *self.bridge.guests.borrow(py));
        let this = self.bridge.machine.borrow(py).take();
        let have_threads_ended = py.detach(|| {
            let have_ended = open.vm.close_within(patience);
            let deadline = Instant::now() + patience;
            while guests.values().any(|guest| guest.is_in_java()) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_micros(200));
            }
            self.bridge.ticker.stop();
            have_ended
        });
        if !have_threads_ended || guests.values().any(|guest| guest.is_in_call()) {
            self.bridge.lent.keep_as_long_as(&open.vm);
        }
        let streams = self.bridge.streams.borrow(py).take();
        self.bridge.held.clear(py);
        drop((guests, streams, open, this));
        give_memory_back();
    }

    #[getter]
    fn is_open(&self, py: Python) -> bool {
        self.open.borrow(py).is_some()
    }

    /// Whether Java can still run: the VM is not closed, and has not exited.
    #[getter]
    fn is_running(&self, py: Python) -> bool {
        self.vm(py).is_ok_and(|vm| vm.termination().is_none())
    }

    /// What Java gave to `System.exit`, if it has called that.
    #[getter]
    fn exit_status(&self, py: Python) -> PyResult<Option<i32>> {
        Ok(if let Some(vm::Abort::Exit(status)) = self.vm(py)?.termination() { Some(status) } else { None })
    }

    /// Runs the shutdown hooks.
    fn shut_down(slf: Py<Self>, py: Python) -> PyResult<()> {
        slf.enter(py, |t| Ok(t.call_static("java/lang/Shutdown", "shutdown()V", &[])?))
    }

    /// With `as_launcher`, an uncaught exception goes to its handler and gives the status 1.
    fn run_main(slf: Py<Self>, py: Python, name: &str, args: Vec<Bound<PyString>>, as_launcher: bool) -> PyResult<i32> {
        let args = args.iter().map(crate::argument::units).collect::<PyResult<Vec<_>>>()?;
        slf.enter(py, |t| program::run_main(t, name, &args, as_launcher))
    }

    /// The class with this internal name, as the application's loader finds it.
    fn find_class(slf: Py<Self>, py: Python, name: &str) -> PyResult<Option<Class>> {
        let class = slf.enter(py, |t| Ok(program::find_class(t, name)?.map(|class| Class::keep(t, class))))?;
        Ok(class.map(|kept| Class::new(slf, kept)))
    }

    /// The internal names of the library's classes.
    fn library_classes(&self, py: Python) -> PyResult<Vec<String>> {
        Ok(self.vm(py)?.image.class_names().collect())
    }

    fn add_classpath(slf: Py<Self>, py: Python, path: &str) -> PyResult<()> {
        slf.enter(py, |t| {
            Policy::allow_reading(&t.vm, path.as_ref());
            let loader = t.system_loader()?.object(t).ok_or_else(|| t.throw_null_pointer())?;
            Ok(loader.call("appendToClassPathForInstrumentation(Ljava/lang/String;)V", args![t.string(path)?])?)
        })
    }

    /// Gives this thread `seconds` from now, or no limit, and returns what it had left.
    fn replace_time_limit(&self, py: Python, seconds: Option<f64>) -> PyResult<Option<f64>> {
        let now = Instant::now();
        let deadline = seconds.and_then(|seconds| now.checked_add(Duration::try_from_secs_f64(seconds.max(0.0)).ok()?));
        Ok(self.guest(py)?.replace_deadline(deadline).map(|before| (before - now).as_secs_f64()))
    }

    /// Allows this thread so many more steps, or any number, and returns what it had left.
    fn replace_step_limit(slf: Py<Self>, py: Python, steps: Option<u64>) -> PyResult<Option<u64>> {
        slf.inspect(py, |t| Ok(t.replace_steps(steps)))
    }

    fn gc(slf: &Bound<Self>) -> PyResult<()> {
        match slf.get().vm(slf.py())?.termination() {
            None => cycles::collect(slf),
            reason => Err(closed(reason)),
        }
    }

    /// Bytes used, capacity, collections and seconds paused.
    fn heap_stats(slf: Py<Self>, py: Python) -> PyResult<(usize, usize, u64, f64, f64)> {
        let (stats, wait) = slf.inspect(py, |t| Ok((t.vm.heap.stats(), t.vm.longest_safepoint_wait())))?;
        Ok((stats.used, stats.capacity, stats.collections, stats.pause_seconds, wait.as_secs_f64()))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.bridge.held.traverse(&visit)?;
        self.bridge.machine.traverse(&visit, |machine| visit.call(machine))?;
        self.bridge.streams.traverse(&visit, |streams| visit.call(streams))?;
        self.open.traverse(&visit, |open| {
            let Some(open) = open else { return Ok(()) };
            visit.call(&open.owner)?;
            open.proxy_classes.traverse(&visit)
        })
    }
}
