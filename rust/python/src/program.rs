//! Finding and running a program's `main`, by the rules of Java 25 (JLS 12.1.4).

use bytecode::Access;
use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use vm::jit::Jit;
use vm::{ClassRef, JResult, MethodRef, Running, Value, args, call, class, instance, library, string, threads};

use crate::argument::units;
use crate::class::Class;
use crate::failure::Outcome;
use crate::guest::Guest;
use crate::machine::{Enter, Machine};

/// The class with this internal name, as the application's loader finds it.
#[pyfunction]
pub fn find_class(py: Python, machine: Py<Machine>, name: &str) -> PyResult<Option<Class>> {
    let kept = machine.enter(py, |t| match class::find(t, library::system_loader(t)?, name) {
        Ok(class) => Ok(Some(Class::keep(t, class))),
        Err(_) => Ok(t.catch_only("java/lang/ClassNotFoundException").map(|_| None)?),
    })?;
    Ok(kept.map(|kept| Class::new(machine, kept)))
}

/// What to say of a class that was not found, if the class library lacks its module.
#[pyfunction]
pub fn advice_for_class(py: Python, machine: Py<Machine>, name: &str) -> PyResult<Option<String>> {
    machine.inspect(py, |t| Ok(natives::advice_for_class(t, name)))
}

/// With `as_launcher`, an uncaught exception goes to its handler and gives the status 1.
#[pyfunction]
pub fn run_main(
    py: Python,
    machine: Py<Machine>,
    name: &str,
    args: Vec<Bound<PyString>>,
    as_launcher: bool,
) -> PyResult<i32> {
    let args = args.iter().map(units).collect::<PyResult<Vec<_>>>()?;
    machine.enter(py, |t| launch(t, name, &args, as_launcher))
}

fn main_method(class: ClassRef) -> Option<MethodRef> {
    let find = |descriptor| class.find_method("main", descriptor).filter(|method| !method.is_private());
    find("([Ljava/lang/String;)V").or_else(|| find("()V"))
}

fn launch(t: &Running, name: &str, arguments: &[Vec<u16>], as_launcher: bool) -> Outcome<i32> {
    let lacks = |what: &str| PyLookupError::new_err(format!("{} has no {what}", name.replace('/', ".")));
    let class = class::find(t, library::system_loader(t)?, name)?;
    class::link(t, class)?;
    let main = main_method(class).ok_or_else(|| lacks("method void main(String[]) or void main()"))?;
    let constructor = class.declared_method("<init>", "()V");
    let constructor = constructor.filter(|found| !found.access.contains(Access::PRIVATE) && !class.is_abstract());
    if !main.is_static() && constructor.is_none() {
        return Err(lacks("constructor without parameters, which its instance method main needs").into());
    }
    let run = || {
        class::initialize(t, class)?;
        Jit::of(t.vm()).main_begins(t);
        let mut values = Vec::new();
        if let Some(constructor) = constructor.filter(|_| !main.is_static()) {
            let instance = instance::new(t, class)?;
            call::method::<()>(t, constructor, args![instance])?;
            values.push(Value::from(instance));
        }
        if values.len() < main.parameters.len() {
            values.push(instance::array(t, t.known().string, arguments, |units| string::from_utf16(t, units))?.into());
        }
        call::method::<()>(t, class.select(&main).unwrap_or(main), &values)?;
        t.check_fault()
    };
    // The launcher's other thread must be able to end the process, whatever this one gets stuck in.
    let guest = Guest::of(t).expect("a call from Python has a guest");
    guest.release_gil();
    let status = match run() {
        Ok(()) => 0,
        Err(thrown) if !as_launcher => return Err(thrown.into()),
        Err(_) => report_uncaught(t).map(|()| 1)?,
    };
    // The others may be waiting for this thread to end.
    if guest.is_outermost() && threads::has_others_to_await(t) {
        guest.finish(t);
    }
    threads::await_others(t)?;
    t.poll()?;
    Ok(status)
}

fn report_uncaught(t: &Running) -> JResult<()> {
    let exception = t.catch()?;
    let thread = t.object().expect("main runs on a Java thread");
    call::on(t, thread, "dispatchUncaughtException(Ljava/lang/Throwable;)V", args![exception])
        .or_else(|_| t.catch().map(drop))
}
