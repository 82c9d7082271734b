//! Starting the class library, in the order that its three initialisation phases expect, and
//! running a program as the `java` launcher does.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytecode::ClassError;

use crate::exception::panic_message;
use crate::gc::Reserves;
use crate::{Config, JResult, Known, LoaderRef, Obj, Thread, Vm, args};

/// The class file version of the library that the natives are written for.
const LIBRARY_VERSION: u16 = 69;

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("{}: not the class library of a JDK 25: {cause}", path.display())]
    Image { path: PathBuf, cause: String },
    #[error("cannot reserve address space for the VM, which takes about 3 GB and 7 times max_heap: {0}")]
    Memory(#[from] io::Error),
    #[error("cannot open the class library: {0}")]
    Descriptors(io::Error),
    #[error("cannot open the map for perf: {0}")]
    PerfMap(io::Error),
    #[error("the class library failed to start: {0}")]
    Library(String),
}

impl Vm {
    /// Starts a VM. The calling OS thread becomes its main thread, which is returned blocked.
    pub fn boot(config: Config) -> Result<Arc<Thread>, BootError> {
        Vm::start(config, initialize_library)
    }

    /// Like [`Vm::boot`], from a snapshot. `adapt` runs last, and may run Java.
    ///
    /// # Safety
    /// `snapshot` is from [`Thread::snapshot`], in this build and on this class library.
    pub unsafe fn restore(
        config: Config,
        snapshot: &[u8],
        adapt: fn(&Thread) -> JResult<()>,
    ) -> Result<Arc<Thread>, BootError> {
        // SAFETY: passed on.
        Vm::start(config, |t| t.scope(|t| unsafe { t.restore(snapshot) }).and_then(|()| adapt(t)))
    }

    fn start(config: Config, initialize: impl FnOnce(&Thread) -> JResult<()>) -> Result<Arc<Thread>, BootError> {
        let vm = Vm::new(config)?;
        let class = vm.image.class("java/lang/Class").ok_or(ClassError::Missing("java/lang/Class".into()));
        let class = class.and_then(|(_, bytes)| classfile::parse(bytes, true)).and_then(|class| match class.format {
            bytecode::Format::ClassFile { major: LIBRARY_VERSION, .. } => Ok(class),
            _ => Err(ClassError::UnsupportedVersion("it is of another release".to_owned())),
        });
        let path = vm.config.java_home.clone();
        let class = class.map_err(|error| BootError::Image { path, cause: error.to_string() })?;

        let main = vm.attach_bare()?;
        let start = |t: &Thread| {
            t.measure_mirrors(class);
            load_first_classes(t).and_then(|()| initialize(t)).map_err(|_| t.describe_failure())?;
            t.vm.booted.store(true, Ordering::Release);
            t.vm.jit.thread_started(t);
            Ok(())
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| main.enter(start)));
        if let Err(cause) = outcome.unwrap_or_else(|panic| Err(panic_message(&*panic).to_owned())) {
            main.detach();
            vm.close();
            return Err(BootError::Library(cause));
        }
        Ok(main)
    }
}

fn load_first_classes(t: &Thread) -> JResult<()> {
    let known = Known::load(t)?;
    t.vm.known.get_or_init(|| known);
    t.create_first_mirrors()?;
    t.vm.heap.set_final_reference_next_offset(t.boot_class("java/lang/ref/Reference")?.field_named("next").offset());
    Ok(())
}

fn initialize_library(t: &Thread) -> JResult<()> {
    const SYSTEM: &str = "java/lang/System";
    const GROUP: &str = "java/lang/ThreadGroup";
    let initialize = |names: &[&str]| names.iter().try_for_each(|name| t.boot_class(name)?.initialize(t));

    initialize(&["java/lang/String", SYSTEM, "java/lang/Class", GROUP])?;
    let system_group = t.construct(GROUP, "()V", &[])?;
    let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
    t.set_main_group(t.construct(GROUP, descriptor, args![system_group, t.string("main")?])?)?;
    t.become_java_thread("main", false)?;

    initialize(&["java/lang/Module", "jdk/internal/misc/UnsafeConstants"])?;
    let constants = t.boot_class("jdk/internal/misc/UnsafeConstants")?;
    constants.set_static(t, "ADDRESS_SIZE0", size_of::<usize>() as i32);
    constants.set_static(t, "PAGE_SIZE", 4096);
    constants.set_static(t, "BIG_ENDIAN", cfg!(target_endian = "big"));
    constants.set_static(t, "UNALIGNED_ACCESS", true);
    initialize(&["java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
    t.call_static::<()>(SYSTEM, "initPhase1()V", &[])?;

    allocate_reserves(t)?;
    // The reference handler does this first, and may wake in a heap too full for the initialiser.
    initialize(&["jdk/internal/ref/Cleaner"])?;
    initialize(&[
        "java/lang/invoke/MethodHandle",
        "java/lang/invoke/ResolvedMethodName",
        "java/lang/invoke/MemberName",
        "java/lang/invoke/MethodHandleNatives",
    ])?;
    if t.call_static::<i32>(SYSTEM, "initPhase2(ZZ)I", args![true, true])? != 0 {
        return Err(t.throw("java/lang/InternalError", "the module system failed to start"));
    }
    t.call_static(SYSTEM, "initPhase3()V", &[])
}

fn allocate_reserves(t: &Thread) -> JResult<()> {
    let keep = |object| t.vm.classes.boot_loader().keep(t, Some(object));
    // They are shared, so they get no stack trace, no cause and no suppressed exceptions.
    let error = |class, message: Option<&str>| {
        let error = t.new_instance(t.boot_class(class)?)?;
        error.set("detailMessage", message.map(|message| t.string(message)).transpose()?);
        keep(error)
    };
    let reserves = Reserves {
        out_of_memory: error("java/lang/OutOfMemoryError", Some("Java heap space"))?,
        stack_overflow: error("java/lang/StackOverflowError", None)?,
        abort: keep(t.new_instance(t.vm.known().object)?)?,
    };
    t.vm.collector.reserves.get_or_init(|| reserves);
    Ok(())
}

impl Thread {
    /// The application class loader.
    pub fn system_loader(&self) -> JResult<LoaderRef> {
        self.loader(self.call_static("java/lang/ClassLoader", "getSystemClassLoader()Ljava/lang/ClassLoader;", &[])?)
    }

    /// What follows `main`: waits for the other threads, and runs the shutdown hooks.
    pub fn shut_down(&self) -> JResult<()> {
        self.await_other_threads()?;
        self.call_static("java/lang/Shutdown", "shutdown()V", &[])
    }

    /// Takes what is in flight and describes it with its causes, without running Java.
    pub fn describe_failure(&self) -> String {
        let exception = match self.take_failure() {
            Ok(exception) => exception,
            Err(abort) => return format!("{abort:?}"),
        };
        let cause =
            |error: &Obj<'_>| -> bool { error.get::<Option<Obj>>("cause").is_some_and(|cause| cause != *error) };
        let chain = std::iter::successors(Some(exception), |error| cause(error).then(|| error.get("cause"))?);
        let describe = |error: Obj| match error.get::<Option<Obj>>("detailMessage") {
            Some(message) => format!("{}: {}", error.class().java_name(), message.text()),
            None => error.class().java_name(),
        };
        chain.take(8).map(describe).collect::<Vec<_>>().join(", caused by ")
    }
}
