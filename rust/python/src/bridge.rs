//! What a VM needs of Python: polls, the GIL, the standard streams and the methods that Python runs.

use std::any::Any;
use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, OnceLock};

use bytecode::{Code, Pc};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use vm::{ClassRef, Host, JResult, MethodRef, Thread, Value, Vm};

use crate::boxes::Wrappers;
use crate::callable::Peers;
use crate::callback::Callbacks;
use crate::cycles;
use crate::gil::GilCell;
use crate::guest::Guest;
use crate::held::Held;
use crate::launcher::HaltNotice;
use crate::layers::Layers;
use crate::lent::Lent;
use crate::machine::Machine;
use crate::overrides::Overrides;
use crate::stub::{self, Stubs};
use crate::ticker::Ticker;
use crate::upcall::Upcall;

#[derive(Default)]
pub struct Bridge {
    /// Until it is closed. The machine reports this reference to itself to Python's collector.
    pub machine: GilCell<Option<Py<Machine>>>,
    pub held: Held,
    pub callbacks: Callbacks,
    pub peers: Peers,
    pub overrides: Overrides,
    pub wrappers: Wrappers,
    /// What caller-sensitive methods find beneath them when Python calls.
    pub caller: OnceLock<MethodRef>,
    pub stubs: Stubs,
    pub layers: Layers,
    pub ticker: Ticker,
    /// By OS thread.
    pub guests: GilCell<FxHashMap<usize, Arc<Guest>>>,
    /// Without streams, Java uses the process's descriptors.
    pub has_streams: bool,
    pub streams: GilCell<Option<Py<PyAny>>>,
    pub lent: Lent,
    pub halt_notice: HaltNotice,
}

impl Bridge {
    #[inline]
    pub fn of(t: &Thread) -> &Bridge {
        (&*t.vm.config.host as &dyn Any).downcast_ref().expect("this module starts every VM that it sees")
    }

    #[inline]
    pub fn machine<'py>(&self, py: Python<'py>) -> Option<Bound<'py, Machine>> {
        self.machine.borrow(py).as_ref().map(|machine| machine.bind(py).clone())
    }

    /// Lets go of the Python objects whose peers have been collected.
    #[inline]
    pub fn release_dead(&self, py: Python, vm: &Vm) {
        if vm.has_deaths() {
            self.held.release(py, &vm.take_deaths());
        }
        if self.held.take_cycles_due() {
            self.collect_cycles(py);
        }
    }

    /// For a collection that nobody asked for. It fails only if the VM is closed meanwhile.
    #[cold]
    fn collect_cycles(&self, py: Python) {
        let _ = self.machine(py).map(|machine| cycles::collect(&machine));
    }
}

impl Host for Bridge {
    fn poll(&self, t: &Thread) -> JResult<()> {
        Guest::of(t).map_or(Ok(()), |guest| guest.poll(t, self))
    }

    fn while_waiting(&self, t: &Thread, wait: &mut dyn FnMut()) {
        Guest::of(t).inspect(|guest| guest.release_gil());
        wait();
    }

    fn intercept<'t>(&self, t: &'t Thread, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        self.layers.intercept(t, method, arguments)
    }

    fn step(&self, t: &Thread, method: MethodRef, code: &Code, pc: Pc) -> JResult<()> {
        self.layers.step(t, method, code, pc)
    }

    fn stub_field<'t>(&self, t: &'t Thread, stub: ClassRef, name: &str, ty: ClassRef) -> JResult<Option<Value<'t>>> {
        stub::field(t, stub, name, ty)
    }

    fn reclaim(&self, t: &Thread) -> bool {
        // The launcher's Python holds none of the program's objects.
        if !self.has_streams {
            return false;
        }
        let upcall = Upcall::begin(t);
        upcall.aside(|py| {
            let _ = cycles::collect_python(py);
            if !self.held.attached(py).is_empty() {
                self.collect_cycles(py);
            }
        });
        true
    }

    fn class_defined(&self, t: &Thread, class: ClassRef) {
        self.layers.class_defined(t, class);
    }

    fn classes_unloading(&self, is_dead: &dyn Fn(ClassRef) -> bool) {
        self.callbacks.forget(is_dead);
        self.overrides.forget(is_dead);
    }

    fn thread_ended(&self, t: &Thread) {
        Guest::dismiss(t, self);
    }

    fn is_process_stream(&self, _descriptor: i32) -> bool {
        !self.has_streams
    }

    fn inheritable_stream(&self, descriptor: i32) -> Option<RawFd> {
        self.stream_descriptor(descriptor)
    }

    fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<usize> {
        self.write_stream(descriptor, bytes)
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_stream(buffer)
    }

    fn halted(&self) {
        self.halt_notice.send();
    }
}
