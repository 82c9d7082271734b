//! Calls from Java to Python, on any thread, and how their exceptions travel.
//!
//! A Python exception crosses Java as a `tierup.PythonException`, so that `finally` runs and a
//! `Future` can carry it. One that asks to stop, such as Ctrl-C, crosses as an abort instead.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use vm::host::{self, HostClass, HostClassKind};
use vm::{Abort, ClassRef, JResult, Running, Thrown, args, call, class, instance, library, string, throw};

use crate::bridge::Bridge;
use crate::errors::{BudgetExceeded, JavaException};
use crate::guest::Guest;
use crate::held::Shared;
use crate::machine::Machine;
use crate::object::Object;

const PYTHON_EXCEPTION: &str = "tierup/PythonException";

/// What Java throws for a Python exception.
enum Raised {
    Abort(Abort),
    /// A `JavaException` that came from this VM.
    Again(Py<Object>),
    /// A `JavaException` that Python made.
    New {
        class_name: String,
        message: Option<String>,
    },
    /// Any other exception.
    Python {
        error: Shared,
        message: String,
    },
}

impl Raised {
    fn new(machine: &Bound<Machine>, guest: &Guest, error: PyErr) -> Raised {
        let py = machine.py();
        let asks_to_stop = !error.is_instance_of::<PyException>(py) || error.is_instance_of::<BudgetExceeded>(py);
        if asks_to_stop && guest.is_in_call() {
            guest.set_error(py, error);
            return Raised::Abort(Abort::Host);
        }
        let as_java = || -> PyResult<Option<Raised>> {
            let error = error.value(py);
            let throwable = error.getattr("throwable")?;
            if throwable.is_none() {
                let class_name = error.getattr("class_name")?.extract()?;
                let message = error.getattr("message")?.extract()?;
                return Ok(Some(Raised::New { class_name, message }));
            }
            let throwable = Object::required(&throwable)?;
            Ok(throwable.get().proxy()?.machine.is(machine).then(|| Raised::Again(throwable.unbind())))
        };
        let java = error.is_instance_of::<JavaException>(py).then(as_java).and_then(Result::ok).flatten();
        java.unwrap_or_else(|| {
            let message = error.to_string();
            Raised::Python { error: Shared::new(error.into_value(py).into_any()), message }
        })
    }

    /// If making the exception fails, that failure is in flight instead.
    fn throw(&self, t: &Running) -> JResult<Thrown> {
        if let Some(reason) = t.vm().termination() {
            return Ok(t.abort(reason));
        }
        let construct = |class: ClassRef, holder: ClassRef, message: Option<&str>| {
            let constructor = holder.declared_method("<init>", "(Ljava/lang/String;)V");
            let constructor = constructor.ok_or_else(|| t.throw("java/lang/InstantiationError", class.java_name()))?;
            let exception = instance::new(t, class)?;
            let message = message.map(|text| string::new(t, text)).transpose()?;
            call::method::<()>(t, constructor, args![exception, message])?;
            JResult::Ok(exception)
        };
        let exception = match self {
            Raised::Abort(reason) => return Ok(t.abort(*reason)),
            Raised::Again(throwable) => throwable.get().reference().get(t),
            Raised::New { class_name, message } => {
                let class = class::load(t, library::system_loader(t)?, &class_name.replace('.', "/"))?;
                construct(class, class, message.as_deref())?
            }
            Raised::Python { error, message } => {
                let class = python_exception(t)?;
                let superclass = library::class(t, "java/lang/RuntimeException")?;
                let exception = construct(class, superclass, Some(message))?;
                Bridge::of(t).held.attach(t, exception, error.clone());
                exception
            }
        };
        let throwable = t.known().throwable;
        Ok(if exception.is_instance_of(&throwable) {
            t.throw_object(exception)
        } else {
            throw::class_cast(t, exception.class(), throwable)
        })
    }
}

fn python_exception(t: &Running) -> JResult<ClassRef> {
    let loader = t.vm().classes.boot_loader();
    if let Some(class) = loader.recorded(PYTHON_EXCEPTION) {
        return Ok(class);
    }
    let class = HostClass {
        name: PYTHON_EXCEPTION.to_owned(),
        loader,
        superclass: "java/lang/RuntimeException",
        interfaces: Vec::new(),
        methods: Vec::new(),
        fields: Vec::new(),
        kind: HostClassKind::Named,
    };
    host::define_class(t, class)
}

/// A call to Python in progress on this thread.
pub struct Upcall<'t> {
    pub t: &'t Running,
    pub bridge: &'t Bridge,
    guest: &'t Guest,
}

impl<'t> Upcall<'t> {
    #[inline]
    pub fn begin(t: &'t Running) -> Upcall<'t> {
        let bridge = Bridge::of(t);
        let adopt = || bridge.guests.adopt(t, |py| Machine::of(py, bridge).is_some());
        Upcall { t, bridge, guest: Guest::of(t).unwrap_or_else(adopt) }
    }

    /// Runs a Python phase, and throws what it raises. If its result holds Python objects, that
    /// must go to [`Upcall::discard`].
    #[inline]
    pub fn python<R>(&self, work: impl FnOnce(&Bound<Machine>) -> PyResult<R> + Send) -> JResult<R> {
        let vm = self.t.vm();
        let outcome = self.guest.call_python(self.t, |py| {
            let machine = Machine::of(py, self.bridge).ok_or(Raised::Abort(Abort::Closed))?;
            Machine::release_dead(&machine, vm);
            work(&machine).map_err(|error| Raised::new(&machine, self.guest, error))
        });
        self.bridge.guests.ticker.ensure_running();
        outcome.map_err(|raised| {
            let (Ok(thrown) | Err(thrown)) = self.t.uninterrupted(true, || raised.throw(self.t));
            self.discard(raised);
            thrown
        })
    }

    /// Like [`Upcall::python`], where Java is not prepared for an exception: it aborts the outer call.
    pub fn notify(&self, work: impl FnOnce(&Bound<Machine>) -> PyResult<()> + Send) -> JResult<()> {
        let vm = self.t.vm();
        let must_abort = self.python(|machine| {
            let Err(error) = work(machine) else { return Ok(false) };
            if self.guest.is_in_call() {
                self.guest.set_error(machine.py(), error);
            } else if vm.termination().is_none() {
                error.write_unraisable(machine.py(), None);
            }
            Ok(self.guest.is_in_call())
        })?;
        if must_abort { Err(self.t.abort(Abort::Host)) } else { Ok(()) }
    }

    /// Runs a Python phase that cannot fail.
    pub fn aside(&self, work: impl FnOnce(Python) + Send) {
        self.guest.call_python(self.t, work);
        self.bridge.guests.ticker.ensure_running();
    }

    pub fn guest(&self) -> &'t Guest {
        self.guest
    }

    /// Ends the call without letting go of the GIL. The caller sees to that soon, before it waits for anything.
    pub fn keep_gil(self) {
        std::mem::forget(self);
    }

    /// Drops what a Java phase must not.
    pub fn discard<T: Send>(&self, python_objects: T) {
        self.guest.call_python(self.t, |_| drop(python_objects));
    }
}

impl Drop for Upcall<'_> {
    #[inline]
    fn drop(&mut self) {
        // The ticker watches only calls from Python, so nothing would take it away later.
        if !self.guest.is_in_call() {
            self.guest.release_gil();
        }
    }
}
