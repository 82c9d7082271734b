//! Calls from Java to Python, on any thread, and how their exceptions travel.
//!
//! A Python exception crosses Java as a `tierup.PythonException`, so that `finally` runs and a
//! `Future` can carry it. One that asks to stop, such as Ctrl-C, crosses as an abort instead.

use bytecode::Type;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use vm::host::{self, HostClass, HostClassKind};
use vm::{
    Abort, ClassRef, JResult, MethodRef, Running, Thrown, Value, args, call, class, instance, library, string, throw,
};

use crate::argument::Argument;
use crate::bridge::Bridge;
use crate::errors::{BudgetExceeded, JavaException};
use crate::failure::Failure;
use crate::generic::Generic;
use crate::guest::Guest;
use crate::held::Shared;
use crate::item::Item;
use crate::machine::{Machine, raise};
use crate::object::Object;
use crate::overrides::Declared;

const PYTHON_EXCEPTION: &str = "tierup/PythonException";

pub type Items = SmallVec<[Item; 4]>;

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
            let throwable = throwable.cast_into::<Object>()?;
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
    t: &'t Running,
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

    /// Converts what Python gave, and throws a `TypeError` if it does not fit.
    #[inline(always)]
    pub fn receive(&self, given: Argument, target: &Generic, place: impl FnOnce() -> String) -> JResult<Value<'t>> {
        let value = if target.class.ty().is_none() { Ok(Value::Void) } else { given.checked(self.t, target, place) };
        let is_plain_data = matches!(given, Argument::Null | Argument::Bool(_) | Argument::Int(_) | Argument::Float(_));
        if !is_plain_data {
            self.discard(given);
        }
        match value {
            Ok(value) => Ok(value),
            Err(Failure::Thrown(thrown)) => Err(thrown),
            Err(failure) => self.python(|machine| Err(raise(machine, failure))),
        }
    }

    /// Converts what Python returned for `method`.
    #[inline(always)]
    pub fn result(&self, given: Argument, method: MethodRef, declared: Option<&Declared>) -> JResult<Value<'t>> {
        match (&given, method.result) {
            (Argument::Null, None) => Ok(Value::Void),
            (&Argument::Bool(flag), Some(Type::Boolean)) => Ok(flag.into()),
            (&Argument::Int(number), Some(Type::Int)) if let Ok(number) = number.try_into() => Ok(Value::Int(number)),
            (&Argument::Float(number), Some(Type::Double)) => Ok(Value::Double(number)),
            _ => self.convert_result(given, method, declared),
        }
    }

    fn convert_result(&self, given: Argument, method: MethodRef, declared: Option<&Declared>) -> JResult<Value<'t>> {
        match class::load_type(self.t, method.holder.loader, bytecode::result(&method.descriptor)) {
            Ok(erasure) => {
                let target = declared.map_or_else(|| erasure.into(), |declared| declared.result.within(erasure));
                self.receive(given, &target, || format!("the result of {}", method.name))
            }
            Err(thrown) => {
                self.discard(given);
                Err(thrown)
            }
        }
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

/// A method's arguments, the receiver first, after leaving out `skip` of them. Their proxies remember the `declared`
/// types.
#[inline(always)]
pub fn items(t: &Running, method: MethodRef, arguments: &[Value], skip: usize, declared: Option<&Declared>) -> Items {
    let receivers = usize::from(!method.is_static());
    let mut items = Items::new();
    for (index, ty) in method.parameter_types().enumerate() {
        if index >= skip {
            let remembered = || declared?.remembered.get(index.checked_sub(receivers)?)?.as_ref();
            items.push(Item::declared(t, Some(ty), arguments[index], remembered()));
        }
    }
    items
}

/// Takes the items out.
#[inline(always)]
pub fn tuple<'py>(items: &mut Items, machine: &Bound<'py, Machine>) -> PyResult<Bound<'py, PyTuple>> {
    let mut values = SmallVec::<[_; 4]>::new();
    for item in items.drain(..) {
        values.push(item.into_python(machine)?);
    }
    PyTuple::new(machine.py(), &values)
}

/// What a function returned for `method`. The result of a `void` method is not looked at.
#[inline]
pub fn returned(value: &Bound<PyAny>, method: MethodRef, machine: &Bound<Machine>) -> PyResult<Argument> {
    if method.result.is_none() { Ok(Argument::Null) } else { Argument::new(value, machine.as_unbound()) }
}
