//! Putting a VM together from its layers, starting its class library, and closing it.
//!
//! The library starts in three phases, and expects certain classes to be initialised before each.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytecode::ClassError;

use crate::arch::Exits;
use crate::class::{self, instance, library};
use crate::jit::{Jit, Options};
use crate::object::{Obj, Reserves};
use crate::runtime::{Abort, BootError, Config, JResult, Running, Thread, Upcalls, Vm, panic_message};
use crate::threads::{self, dormant};
use crate::{args, compiled, gc, interpreter, keep, snapshot, string, throw};

/// The class file version of the library that the natives are written for.
const LIBRARY_VERSION: u16 = 69;

/// How long closing should wait for threads that are busy outside the VM.
pub const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

static UPCALLS: Upcalls = Upcalls {
    exits: Exits {
        on_call: compiled::on_call,
        on_runtime_call: compiled::on_runtime_call,
        on_redirected_return: compiled::on_redirected_return,
    },
    call: interpreter::call,
    throw: throw::exception,
    collect_at_poll: gc::collect_at_poll,
    wake_reference_threads: dormant::wake,
};

/// Starts a VM. The calling OS thread becomes its main thread, which is returned blocked.
pub fn boot(config: Config, options: &Options) -> Result<Arc<Thread>, BootError> {
    start(config, options, initialize_library)
}

/// Like [`boot`], from a snapshot. `adapt` runs last, and may run Java.
///
/// # Safety
/// `bytes` are from [`snapshot::take`], in this build and on this class library.
pub unsafe fn restore(
    config: Config,
    options: &Options,
    bytes: &[u8],
    adapt: fn(&Running) -> JResult<()>,
) -> Result<Arc<Thread>, BootError> {
    // SAFETY: passed on.
    start(config, options, |t| t.scope(|t| unsafe { snapshot::restore(t, bytes) }).and_then(|()| adapt(t)))
}

/// Stops every thread that the VM started. The memory is freed with the last reference to the
/// VM, which each attached thread holds until it is detached and dropped.
///
/// Returns whether they have all ended. One that has not may still use any memory that Java was given.
pub fn close(vm: &Vm, patience: Duration) -> bool {
    vm.terminate(Abort::Closed);
    let have_compilers_ended = Jit::of(vm).close(patience);
    let have_own_ended = threads::join_all(vm, patience) && have_compilers_ended;
    have_own_ended && !vm.threads().iter().any(|thread| thread.is_attached_by_c())
}

fn parallelism(config: &Config, options: &Options) -> heap::Parallelism {
    let flags = &config.flags;
    let is_forced = config.stress.gc && flags.collector_threads.is_some();
    heap::Parallelism {
        threads: flags.collector_threads.or(flags.processors).map(|count| count as usize),
        is_repeatable: !options.background && !is_forced,
        is_forced,
    }
}

fn start(
    config: Config,
    options: &Options,
    initialize: impl FnOnce(&Running) -> JResult<()>,
) -> Result<Arc<Thread>, BootError> {
    let vm = Vm::new(config, Box::new(Jit::new(options)?), &UPCALLS)?;
    vm.heap.set_parallelism(parallelism(&vm.config, options));
    let class = vm.image.class("java/lang/Class").ok_or(ClassError::Missing("java/lang/Class".into()));
    let class = class.and_then(|(_, bytes)| classfile::parse(bytes, true)).and_then(|class| match class.format {
        bytecode::Format::ClassFile { major: LIBRARY_VERSION, .. } => Ok(class),
        _ => Err(ClassError::UnsupportedVersion("it is of another release".to_owned())),
    });
    let path = vm.config.java_home.clone();
    let class = class.map_err(|error| BootError::Image { path, cause: error.to_string() })?;

    let main = vm.attach_bare()?;
    let start = |t: &Running| {
        class::measure_mirrors(t, class);
        load_first_classes(t).and_then(|()| initialize(t)).map_err(|_| describe_failure(t))?;
        t.vm().booted.store(true, Ordering::Release);
        Jit::of(t.vm()).describe_first_classes(t);
        t.vm().tiering.thread_started(t);
        Ok(())
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| main.enter(start)));
    if let Err(cause) = outcome.unwrap_or_else(|panic| Err(panic_message(&*panic).to_owned())) {
        // SAFETY: the thread has left the VM, and nobody else has it.
        unsafe { main.detach() };
        close(&vm, CLOSE_PATIENCE);
        return Err(BootError::Library(cause));
    }
    Ok(main)
}

fn load_first_classes(t: &Running) -> JResult<()> {
    let known = library::load_known(t)?;
    t.vm().classes.known.get_or_init(|| known);
    class::create_first_mirrors(t)?;
    let next = library::class(t, "java/lang/ref/Reference")?.field_named("next").offset();
    // SAFETY: it is the offset of that field.
    unsafe { t.vm().heap.set_final_reference_next_offset(next) };
    Ok(())
}

fn initialize_library(t: &Running) -> JResult<()> {
    const SYSTEM: &str = "java/lang/System";
    const GROUP: &str = "java/lang/ThreadGroup";
    let initialize = |names: &[&str]| names.iter().try_for_each(|name| class::initialize(t, library::class(t, name)?));

    initialize(&["java/lang/String", SYSTEM, "java/lang/Class", GROUP])?;
    let system_group = library::construct(t, GROUP, "()V", &[])?;
    let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
    threads::set_main_group(
        t,
        library::construct(t, GROUP, descriptor, args![system_group, string::new(t, "main")?])?,
    )?;
    threads::become_java(t, "main", false)?;

    initialize(&["java/lang/Module", "jdk/internal/misc/UnsafeConstants"])?;
    let constants = library::class(t, "jdk/internal/misc/UnsafeConstants")?;
    library::set_static(t, constants, "ADDRESS_SIZE0", size_of::<usize>() as i32);
    library::set_static(t, constants, "PAGE_SIZE", 4096);
    library::set_static(t, constants, "BIG_ENDIAN", cfg!(target_endian = "big"));
    library::set_static(t, constants, "UNALIGNED_ACCESS", true);
    initialize(&["java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
    library::call_static::<()>(t, SYSTEM, "initPhase1()V", &[])?;

    allocate_reserves(t)?;
    // The reference handler does this first, and may wake in a heap too full for the initialiser.
    initialize(&["jdk/internal/ref/Cleaner"])?;
    initialize(&[
        "java/lang/invoke/MethodHandle",
        "java/lang/invoke/ResolvedMethodName",
        "java/lang/invoke/MemberName",
        "java/lang/invoke/MethodHandleNatives",
    ])?;
    if library::call_static::<i32>(t, SYSTEM, "initPhase2(ZZ)I", args![true, true])? != 0 {
        return Err(t.throw("java/lang/InternalError", "the module system failed to start"));
    }
    library::call_static(t, SYSTEM, "initPhase3()V", &[])
}

fn allocate_reserves(t: &Running) -> JResult<()> {
    let keep = |object| keep::with_loader(t, t.vm().classes.boot_loader(), Some(object));
    // They are shared, so they get no stack trace, no cause and no suppressed exceptions.
    let error = |class, message: Option<&str>| {
        let error = instance::new(t, library::class(t, class)?)?;
        error.set("detailMessage", message.map(|message| string::new(t, message)).transpose()?);
        keep(error)
    };
    let reserves = Reserves {
        out_of_memory: error("java/lang/OutOfMemoryError", Some("Java heap space"))?,
        stack_overflow: error("java/lang/StackOverflowError", None)?,
        abort: keep(instance::new(t, t.known().object)?)?,
    };
    t.vm().collector.reserves.get_or_init(|| reserves);
    Ok(())
}

/// Takes what is in flight and describes it with its causes, without running Java.
fn describe_failure(t: &Running) -> String {
    let exception = match t.take_failure() {
        Ok(exception) => exception,
        Err(abort) => return format!("{abort:?}"),
    };
    let cause = |error: &Obj<'_>| -> bool { error.get::<Option<Obj>>("cause").is_some_and(|cause| cause != *error) };
    let chain = std::iter::successors(Some(exception), |error| cause(error).then(|| error.get("cause"))?);
    let describe = |error: Obj| match error.get::<Option<Obj>>("detailMessage") {
        Some(message) => format!("{}: {}", error.class().java_name(), message.text()),
        None => error.class().java_name(),
    };
    chain.take(8).map(describe).collect::<Vec<_>>().join(", caused by ")
}
