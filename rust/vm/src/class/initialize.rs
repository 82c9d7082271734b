//! Initialising a class (JVMS 5.5).
//!
//! One thread runs the initialiser, and others that need the class wait for it. Once the class is linked, its state
//! changes only under its `progress` lock, which is never held while Java runs.

use std::sync::atomic::Ordering;

use bytecode::Op;
use layout::class::INITIALIZED;

use super::{constant, library, link, translate};
use crate::metadata::state::{FAILED, INITIALIZING, LINKED};
use crate::metadata::{ClassRef, MethodRef};
use crate::object::Obj;
use crate::runtime::{JResult, Running, Thrown, stop};
use crate::{args, call};

/// Returns once the class is initialised, or is being initialised by this thread.
#[inline]
pub fn initialize(t: &Running, class: ClassRef) -> JResult<()> {
    if class.is_initialized() { Ok(()) } else { t.scope(|t| initialize_slowly(t, class)) }
}

/// In the child of a fork. An initialiser that another thread was running starts again: the child has no other way to
/// the class.
pub(crate) fn forget_lost_initializers(t: &Running, class: ClassRef) {
    if class.info().state.load(Ordering::Acquire) == INITIALIZING {
        let mut progress = class.linkage.progress.lock();
        progress.waiters.clear();
        if progress.initializer != t.id() {
            progress.has_run = false;
            class.info().state.store(LINKED, Ordering::Release);
        }
    }
}

/// Lets the initialisers of DEX classes that threw run again, since a stub may have supplied what they missed.
pub fn forget_dex_failures(t: &Running) {
    for class in t.vm().classes.all().into_iter().filter(|class| class.is_dex()) {
        let has_thrown = t.scope(|t| t.mirror(class).get::<Option<Obj>>("<initialization error>").is_some());
        let mut progress = class.linkage.progress.lock();
        if has_thrown && class.info().state.load(Ordering::Acquire) == FAILED {
            progress.has_run = false;
            class.info().state.store(LINKED, Ordering::Release);
        }
    }
}

fn initialize_slowly(t: &Running, class: ClassRef) -> JResult<()> {
    t.check_stacks()?;
    link(t, class)?;
    if await_turn(t, class)? == Turn::NotNeeded {
        return Ok(());
    }
    t.stack().initializing.update(|depth| depth + 1);
    let outcome = t.uninterrupted(class.is_library, || run_initializers(t, class));
    t.stack().initializing.update(|depth| depth - 1);
    let failed = if may_try_again(t, class) { LINKED } else { FAILED };
    let mut progress = class.linkage.progress.lock();
    class.info().state.store(if outcome.is_ok() { INITIALIZED } else { failed }, Ordering::Release);
    let waiters = std::mem::take(&mut progress.waiters);
    waiters.into_iter().filter_map(|id| t.vm().thread(id)).for_each(|waiter| waiter.wake());
    drop(progress);
    outcome.inspect(|()| t.vm().tiering.class_initialized(t, class))
}

#[derive(PartialEq, Eq)]
enum Turn {
    /// This thread must run the initialiser.
    Taken,
    /// The class is initialised, or this thread is already in its initialiser.
    NotNeeded,
}

/// Waits until no other thread is initialising the class. Throws if one has failed to.
fn await_turn(t: &Running, class: ClassRef) -> JResult<Turn> {
    let state = &class.info().state;
    loop {
        let mut progress = class.linkage.progress.lock();
        match state.load(Ordering::Acquire) {
            INITIALIZED => return Ok(Turn::NotNeeded),
            INITIALIZING if progress.initializer == t.id() => return Ok(Turn::NotNeeded),
            INITIALIZING => progress.waiters.push(t.id()),
            FAILED => {
                drop(progress);
                return Err(throw_failed_before(t, class)?);
            }
            _ => {
                progress.initializer = t.id();
                state.store(INITIALIZING, Ordering::Release);
                return Ok(Turn::Taken);
            }
        }
        drop(progress);
        t.park(None)?;
    }
}

fn run_initializers(t: &Running, class: ClassRef) -> JResult<()> {
    let mirror = t.mirror(class);
    for (field, definition) in class.fields.iter().zip(class.definition().map_or(&[][..], |class| &class.fields)) {
        if let Some(constant) = definition.initial.as_ref().filter(|_| field.is_static()) {
            t.scope(|t| {
                mirror.store(field, constant::resolve(t, class, constant)?);
                Ok(())
            })?;
        }
    }
    let outcome = initialize_supertypes(t, class).and_then(|()| {
        class.has_finalizer.store(needs_finalizer(t, class)?, Ordering::Relaxed);
        let Some(initializer) = initializer(class) else { return Ok(()) };
        class.linkage.progress.lock().has_run = true;
        call::method(t, initializer, &[])
    });
    let is_own_fault = || !may_try_again(t, class) && !stop::is_carried(t);
    outcome.or_else(|thrown| Err(if is_own_fault() { record_failure(t, class, t.catch()?)? } else { thrown }))
}

/// Whether initialisation may start again after what is in flight. A program's initialiser never runs twice. The
/// library's does after a stop or a lack of stack or heap: the VM outlives the call, and would be of little use
/// with part of its library broken for good.
fn may_try_again(t: &Running, class: ClassRef) -> bool {
    // SAFETY: the exception is a root.
    let thrown = unsafe { t.nullable(t.carrier().info.exception.get()) };
    let is_shortage =
        |thrown: Obj| matches!(&*thrown.class().name, "java/lang/StackOverflowError" | "java/lang/OutOfMemoryError");
    let is_stopped = t.aborting().is_some() || stop::is_carried(t);
    if class.is_library {
        is_stopped || thrown.is_some_and(is_shortage)
    } else {
        is_stopped && !class.linkage.progress.lock().has_run
    }
}

fn initialize_supertypes(t: &Running, class: ClassRef) -> JResult<()> {
    if class.is_interface() {
        return Ok(());
    }
    class.superclass.map_or(Ok(()), |superclass| initialize(t, superclass))?;
    let has_defaults =
        |interface: &&ClassRef| interface.methods.iter().any(|method| !method.is_abstract() && !method.is_static());
    class.all_interfaces.iter().filter(has_defaults).try_for_each(|&interface| initialize(t, interface))
}

fn needs_finalizer(t: &Running, class: ClassRef) -> JResult<bool> {
    let inherited = class.superclass.is_some_and(|superclass| superclass.has_finalizer.load(Ordering::Relaxed));
    match class.declared_method("finalize", "()V").filter(|method| method.is_virtual() && !class.is_interface()) {
        Some(method) if method.is_native() || method.is_abstract() => Ok(true),
        Some(method) => Ok(!matches!(translate(t, &method)?.body.code.ops[..], [Op::Return { .. }])),
        None => Ok(inherited),
    }
}

/// Throws what the initialiser threw, and keeps a summary that holds on to none of its objects.
fn record_failure(t: &Running, class: ClassRef, thrown: Obj) -> JResult<Thrown> {
    const WRAPPER: &str = "java/lang/ExceptionInInitializerError";
    if !t.vm().is_booted() {
        return Ok(t.throw_object(thrown));
    }
    let message = thrown.get::<Option<Obj>>("detailMessage").map_or(String::new(), |text| format!(": {}", text.text()));
    let thread =
        t.current_thread().and_then(|thread| thread.get::<Option<Obj>>("name")).map_or(String::new(), Obj::text);
    let summary = format!("Exception {}{message} [in thread \"{thread}\"]", thrown.class().java_name());
    t.mirror(class).set("<initialization error>", library::new_exception(t, WRAPPER, Some(&summary))?);
    if thrown.is_instance_of(&*library::class(t, "java/lang/Error")?) {
        return Ok(t.throw_object(thrown));
    }
    Ok(t.throw_object(library::construct(t, WRAPPER, "(Ljava/lang/Throwable;)V", args![thrown])?))
}

fn throw_failed_before(t: &Running, class: ClassRef) -> JResult<Thrown> {
    let cause = t.mirror(class).get::<Option<Obj>>("<initialization error>");
    let reason = if cause.is_some() { "" } else { ": its initialiser was stopped before it had finished" };
    let message = format!("Could not initialize class {}{reason}", class.java_name());
    let error = library::new_exception(t, "java/lang/NoClassDefFoundError", Some(&message))?;
    if let Some(cause) = cause {
        error.set("cause", cause);
    }
    Ok(t.throw_object(error))
}

fn initializer(class: ClassRef) -> Option<MethodRef> {
    class.declared_method("<clinit>", "()V").filter(|method| method.parameters.is_empty())
}
