//! Finding and running a program's `main`, by the rules of Java 25 (JLS 12.1.4).

use bytecode::Access;
use pyo3::exceptions::PyLookupError;
use vm::{Class, ClassRef, JResult, MethodRef, Thread, Value, args};

use crate::failure::Outcome;
use crate::guest::Guest;

pub fn find_class(t: &Thread, name: &str) -> JResult<Option<ClassRef>> {
    let found = t.find_class(t.system_loader()?, name);
    found.map(Some).or_else(|_| t.catch_only("java/lang/ClassNotFoundException").map(|_| None))
}

fn main_method(class: &Class) -> Option<MethodRef> {
    let find = |descriptor| class.find_method("main", descriptor).filter(|method| !method.is_private());
    find("([Ljava/lang/String;)V").or_else(|| find("()V"))
}

pub fn run_main(t: &Thread, name: &str, arguments: &[Vec<u16>], as_launcher: bool) -> Outcome<i32> {
    let lacks = |what: &str| PyLookupError::new_err(format!("{} has no {what}", name.replace('/', ".")));
    let class = t.find_class(t.system_loader()?, name)?;
    class.link(t)?;
    let main = main_method(&class).ok_or_else(|| lacks("method void main(String[]) or void main()"))?;
    let constructor = class.declared_method("<init>", "()V");
    let constructor = constructor.filter(|found| !found.access.contains(Access::PRIVATE) && !class.is_abstract());
    if !main.is_static() && constructor.is_none() {
        return Err(lacks("constructor without parameters, which its instance method main needs").into());
    }
    let run = || {
        class.initialize(t)?;
        t.vm.jit.release_precompiles(t);
        let mut values = Vec::new();
        if let Some(constructor) = constructor.filter(|_| !main.is_static()) {
            let instance = t.new_instance(class)?;
            t.call::<()>(constructor, args![instance])?;
            values.push(Value::from(instance));
        }
        if values.len() < main.parameters.len() {
            values.push(t.object_array(&t.vm.known().string, arguments, |units| t.utf16_string(units))?.into());
        }
        t.call::<()>(class.select(&main).unwrap_or(main), &values)?;
        t.check_fault()
    };
    // The launcher's other thread must be able to end the process, whatever this one gets stuck in.
    Guest::of(t).inspect(|guest| guest.release_gil());
    let status = match run() {
        Ok(()) => 0,
        Err(thrown) if !as_launcher => return Err(thrown.into()),
        Err(_) => report_uncaught(t).map(|()| 1)?,
    };
    // The others may be waiting for this thread to end.
    Guest::of(t).filter(|guest| guest.is_outermost() && t.has_others_to_await()).inspect(|guest| guest.finish(t));
    t.await_other_threads()?;
    t.poll()?;
    Ok(status)
}

fn report_uncaught(t: &Thread) -> JResult<()> {
    let (exception, thread) = (t.catch()?, t.object().expect("main runs on a Java thread"));
    thread.call("dispatchUncaughtException(Ljava/lang/Throwable;)V", args![exception]).or_else(|_| t.catch().map(drop))
}
