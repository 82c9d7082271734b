//! A VM as Python holds it: its end, the Python threads that use it, and the way into a Java phase.
//!
//! Only guests own the VM's memory. Pointers to its classes and methods may therefore dangle after
//! `close`, and are followed only in a Java phase, which cannot start after that.

mod enter;
mod proxy_classes;
mod seams;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use natives::Policy;
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyTraverseError, PyVisit};
use vm::{ClassRef, Thread, Vm, args, call, library, stop, string};

pub use self::enter::{Enter, raise};
pub use self::proxy_classes::ProxyClass;
use self::proxy_classes::{Entry, ProxyClasses};
pub use self::seams::{JavaMethod, Seams};
use crate::bridge::{Bridge, Part, Slot};
use crate::errors::closed;
use crate::gil::GilCell;
use crate::guest::{Guest, Origin, current_id};

/// How long closing waits for threads that are busy outside the VM, when Python is about to end them anyway.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(200);

#[pyclass(frozen, module = "tierup._core")]
pub struct Machine {
    pub bridge: Arc<Bridge>,
    pub seams: &'static Seams,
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

/// The way from Java's threads to the machine, until it is closed. The machine reports this reference to itself to
/// Python's collector.
#[derive(Default)]
struct OwnMachine(GilCell<Option<Py<Machine>>>);

impl Part for OwnMachine {
    const SLOT: Slot = Slot::OwnMachine;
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
            let guests = &self.bridge.guests;
            let guest = guests.by_thread.borrow(py).all().remove(&self.id);
            if let Some(guest) = guest.filter(|_| self.id == current_id()) {
                let _ = guests.cross(py, &guest, |t| {
                    guest.finish(t);
                    Ok(())
                });
            }
        });
    }
}

impl Machine {
    /// For a VM that the calling thread has just booted, as `main`. `owner` is the `tierup.VM`.
    pub fn new(
        py: Python,
        bridge: Arc<Bridge>,
        seams: &'static Seams,
        main: Arc<Thread>,
        owner: Py<PyAny>,
        attachments: Py<PyAny>,
    ) -> PyResult<Py<Machine>> {
        let open = Open { vm: main.vm().clone(), owner, attachments, proxy_classes: ProxyClasses::default() };
        let machine = Machine { bridge, seams, open: GilCell::default() };
        *machine.open.borrow(py) = Some(open);
        machine.attach(py, Guest::new(main, Origin::Boot))?;
        let machine = Py::new(py, machine)?;
        *machine.get().own().borrow(py) = Some(machine.clone_ref(py));
        Ok(machine)
    }

    /// The bridge's machine, until it is closed.
    #[inline]
    pub fn of<'py>(py: Python<'py>, bridge: &Bridge) -> Option<Bound<'py, Machine>> {
        bridge.part::<OwnMachine>().0.borrow(py).as_ref().map(|machine| machine.bind(py).clone())
    }

    /// Lets go of the Python objects whose peers have been collected.
    #[inline(always)]
    pub fn release_dead(machine: &Bound<Machine>, vm: &Vm) {
        let held = &machine.get().bridge.held;
        if vm.globals.has_deaths() {
            held.release(machine.py(), &vm.globals.take_deaths());
        }
        if held.take_cycles_due() {
            // Nobody asked for this collection, and it fails only if the VM is closed meanwhile.
            let _ = (machine.get().seams.collect_cycles)(machine);
        }
    }

    fn own(&self) -> &GilCell<Option<Py<Machine>>> {
        &self.bridge.part::<OwnMachine>().0
    }

    fn with_open<R>(&self, py: Python, work: impl FnOnce(&mut Open) -> R) -> PyResult<R> {
        self.open.borrow(py).as_mut().map(work).ok_or_else(|| closed(None))
    }

    /// The VM, until it is closed.
    pub fn vm(&self, py: Python) -> PyResult<Arc<Vm>> {
        self.with_open(py, |open| open.vm.clone())
    }

    /// The calling thread's, which is attached first if it is new to the VM.
    #[inline(always)]
    pub fn guest(&self, py: Python) -> PyResult<Arc<Guest>> {
        match self.bridge.guests.current(py) {
            Some(guest) => Ok(guest),
            None => self.attach(py, Guest::new(self.vm(py)?.attach_bare()?, Origin::Python)),
        }
    }

    #[cold]
    fn attach(&self, py: Python, guest: Arc<Guest>) -> PyResult<Arc<Guest>> {
        let attachment = Attachment { bridge: self.bridge.clone(), id: current_id() };
        self.with_open(py, |open| open.attachments.clone_ref(py))?.setattr(py, "attachment", attachment)?;
        // Another thread may have closed the VM while Python ran.
        self.with_open(py, |_| self.bridge.guests.by_thread.borrow(py).all().insert(current_id(), guest.clone()))?;
        self.bridge.guests.ticker.watch(&guest);
        Ok(guest)
    }

    /// In the child of a fork that the VM was not taken through. It counts as closed, and nothing of it is touched.
    pub fn abandon(&self, py: Python) {
        std::mem::forget(self.open.borrow(py).take());
        std::mem::forget(std::mem::take(self.bridge.guests.by_thread.borrow(py).all()));
    }

    pub fn is_abandoned(&self, py: Python) -> bool {
        self.open.borrow(py).is_none() && self.own().borrow(py).is_some()
    }

    /// The `tierup.VM`, until it is closed.
    pub fn owner<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.with_open(py, |open| open.owner.bind(py).clone())
    }

    pub fn proxy_class<'py>(&self, py: Python<'py>, class: ClassRef) -> Option<ProxyClass<'py>> {
        self.open.borrow(py).as_ref()?.proxy_classes.get(py, class)
    }

    /// Returns the class's proxy class, which is `proxy` unless another thread was first.
    pub fn add_proxy_class<'py>(
        &self,
        class: ClassRef,
        is_unloadable: bool,
        proxy: Bound<'py, PyType>,
    ) -> PyResult<ProxyClass<'py>> {
        let py = proxy.py();
        let entry = Entry::new(&proxy, is_unloadable)?;
        if let Some(first) = self.proxy_class(py, class) {
            return Ok(first);
        }
        self.with_open(py, |open| open.proxy_classes.insert(py, class, entry))?;
        Ok(self.proxy_class(py, class).expect("`proxy` is alive"))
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

#[pymethods]
impl Machine {
    /// Stops all threads and frees the VM, as soon as every call in progress has unwound.
    #[pyo3(signature = (at_exit = false))]
    fn close(&self, py: Python, at_exit: bool) {
        let patience = if at_exit { PATIENCE_AT_EXIT } else { vm::CLOSE_PATIENCE };
        let Some(open) = self.open.borrow(py).take() else { return };
        let guests = std::mem::take(self.bridge.guests.by_thread.borrow(py).all());
        let this = self.own().borrow(py).take();
        let have_threads_ended = py.detach(|| {
            let have_ended = vm::close(&open.vm, patience);
            let deadline = Instant::now() + patience;
            while guests.values().any(|guest| guest.is_in_java()) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_micros(200));
            }
            self.bridge.guests.ticker.stop();
            have_ended
        });
        let may_still_use_buffers = !have_threads_ended || guests.values().any(|guest| guest.is_in_call());
        if may_still_use_buffers {
            self.bridge.lent.keep_as_long_as(&open.vm);
        }
        let streams = self.bridge.streams.object.borrow(py).take();
        self.bridge.held.clear(py);
        drop((guests, streams, open, this));
        give_memory_back();
    }

    /// Whether the calling thread is inside this VM's JIT policy.
    #[getter]
    pub fn is_in_policy(&self, py: Python) -> bool {
        self.bridge.guests.current(py).is_some_and(|guest| guest.is_in_policy())
    }

    /// Raises `Error` inside a policy, which may not do `action`.
    pub fn refuse_in_policy(&self, py: Python, action: &str) -> PyResult<()> {
        self.bridge.guests.current(py).map_or(Ok(()), |guest| guest.refuse_in_policy(action))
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

    /// See [`Dialect`](crate::dialect::Dialect).
    #[pyo3(signature = (*, keeps_strings, keeps_number_types, has_own_conversions))]
    fn set_dialect(&self, keeps_strings: bool, keeps_number_types: bool, has_own_conversions: bool) {
        let dialect = &self.bridge.dialect;
        dialect.keeps_strings.store(keeps_strings, Relaxed);
        dialect.keeps_number_types.store(keeps_number_types, Relaxed);
        dialect.has_own_conversions.store(has_own_conversions, Relaxed);
    }

    /// Runs the shutdown hooks.
    fn shut_down(slf: Py<Self>, py: Python) -> PyResult<()> {
        slf.enter(py, |t| Ok(library::call_static(t, "java/lang/Shutdown", "shutdown()V", &[])?))
    }

    /// The internal names of the library's classes.
    fn library_classes(&self, py: Python) -> PyResult<Vec<String>> {
        Ok(self.vm(py)?.image.class_names().collect())
    }

    fn add_classpath(slf: Py<Self>, py: Python, path: &str) -> PyResult<()> {
        slf.enter(py, |t| {
            Policy::allow_reading(t.vm(), path.as_ref());
            let loader = t.loader_object(library::system_loader(t)?).ok_or_else(|| t.throw_null_pointer())?;
            let path = string::new(t, path)?;
            Ok(call::on(t, loader, "appendToClassPathForInstrumentation(Ljava/lang/String;)V", args![path])?)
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
        slf.inspect(py, |t| Ok(stop::replace_steps(t, steps)))
    }

    fn gc(slf: &Bound<Self>) -> PyResult<()> {
        slf.get().refuse_in_policy(slf.py(), "collect its garbage")?;
        match slf.get().vm(slf.py())?.termination() {
            None => (slf.get().seams.collect_cycles)(slf),
            reason => Err(closed(reason)),
        }
    }

    /// Bytes used, capacity, collections, seconds paused, and the longest wait for a safepoint.
    fn heap_stats(slf: Py<Self>, py: Python) -> PyResult<(usize, usize, u64, f64, f64)> {
        let (stats, wait) = slf.inspect(py, |t| Ok((t.vm().heap.stats(), t.vm().longest_safepoint_wait())))?;
        Ok((stats.used, stats.capacity, stats.collections, stats.pause_seconds, wait.as_secs_f64()))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.bridge.held.traverse(&visit)?;
        self.own().traverse(&visit, |machine| visit.call(machine))?;
        self.bridge.streams.object.traverse(&visit, |streams| visit.call(streams))?;
        self.open.traverse(&visit, |open| {
            let Some(open) = open else { return Ok(()) };
            visit.call(&open.owner)?;
            open.proxy_classes.traverse(&visit)
        })
    }
}
