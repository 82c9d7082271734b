//! Throwing, and the pending exception.
//!
//! C can clear the exception of a stop, or the abort of a VM that has ended. Both come again at the thread's next poll.

use vm::jni::{self, Env};
use vm::{ClassRef, JResult, Obj, Running, Thread, args, call, instance, library, string};

use super::{calls, members};
use crate::check::{self, Outcome, misuse};
use crate::convert::{OK, Status};
use crate::pointer::Pointer;
use crate::text;

pub fn throw(t: &Running, exception: Obj) -> Outcome<Status> {
    check::instance(exception, &t.known().throwable)?;
    let _ = t.throw_object(exception);
    Ok(OK)
}

pub fn throw_new(t: &Running, class: ClassRef, message: Pointer<u8>) -> Outcome<Status> {
    if !class.is_subtype_of(&t.known().throwable) {
        return Err(misuse(format!("{} is no Throwable", class.java_name())));
    }
    let message = message.text().map(|message| text::new_string(t, message)).transpose()?;
    let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
    let constructor = members::method(t, class, "<init>", descriptor, false)?;
    let exception = calls::allocate(t, class)?;
    call::method::<()>(t, constructor, &args![exception, message][..constructor.parameters.len()])?;
    throw(t, exception)
}

/// Careful C calls this after every other function, so it does not enter the VM.
///
/// # Safety
/// `env` is a live `JNIEnv*`.
pub unsafe extern "C" fn is_pending(env: *const Env) -> bool {
    // SAFETY: passed on.
    unsafe { Thread::of_env(env) }.has_exception_in_c()
}

pub fn pending(t: &Running) -> Outcome<Option<Obj<'_>>> {
    let Some(in_flight) = jni::take_exception(t) else { return Ok(None) };
    let is_abort = !in_flight.is_instance_of(&t.known().throwable);
    let stand_in = || library::class(t, "java/lang/ThreadDeath").and_then(|class| instance::new(t, class)).ok();
    let shown = if is_abort { stand_in() } else { Some(in_flight) };
    let _ = t.throw_object(in_flight);
    Ok(shown)
}

pub fn clear(t: &Running) -> Outcome<()> {
    jni::take_exception(t);
    Ok(())
}

pub fn describe(t: &Running) -> Outcome<()> {
    if let Some(exception) = t.has_exception().then(|| t.catch().ok()).flatten() {
        let _ = print(t, exception);
    }
    clear(t)
}

fn print(t: &Running, exception: Obj) -> JResult<()> {
    let name =
        t.current_thread().and_then(|thread| thread.get::<Option<Obj>>("name")).map(Obj::text).unwrap_or_default();
    let heading = string::new(t, &format!("Exception in thread \"{name}\" "))?;
    if let Some(stream) = library::get_static(t, library::class(t, "java/lang/System")?, "err") {
        call::on::<()>(t, stream, "print(Ljava/lang/String;)V", args![heading])?;
    }
    call::on(t, exception, "printStackTrace()V", &[])
}

/// C counts on this not to return, so it has to end the process.
pub fn fatal_error(_: &Running, message: Pointer<u8>) -> Outcome<()> {
    let message = text::name(message.text().unwrap_or_default());
    eprintln!("FATAL ERROR in native method: {message}");
    std::process::abort()
}
