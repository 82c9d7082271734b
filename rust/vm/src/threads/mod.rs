//! The life of a thread as Java sees it: attaching, starting and the end.
//!
//! `Thread.eetop` holds the VM's id of the thread for as long as it is alive.

mod continuations;
pub(crate) mod dormant;
pub(crate) mod fork;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub use self::continuations::run_continuation;
pub use self::dormant::will_handle_references;
pub use self::fork::other_program_threads;
use crate::class::{instance, library};
use crate::metadata::Root;
use crate::object::Obj;
use crate::runtime::{DEFAULT_STACK, JResult, Origin, Running, STACK_RESERVE, Thread, Vm};
use crate::sync::OsThread;
use crate::wait::{self, status};
use crate::{args, call, gc, keep, monitor, string};

/// Gives a bare thread its `java.lang.Thread`, in the main group.
pub fn become_java(t: &Running, name: &str, is_daemon: bool) -> JResult<()> {
    join_group(t, main_group(t).and_then(|group| t.root(group)), name, is_daemon)
}

/// The same for a thread that C attaches, which may choose its group.
pub fn attach(t: &Running, group: Option<Obj>, name: &str, is_daemon: bool) -> JResult<()> {
    join_group(t, group.or_else(|| t.root(main_group(t)?)), name, is_daemon)?;
    t.object().inspect(|thread| thread.set("contextClassLoader", None::<Obj>));
    Ok(())
}

pub(crate) fn main_group(t: &Running) -> Option<Root> {
    t.vm().threads.main_group.get().copied()
}

pub(crate) fn set_main_group(t: &Running, group: Obj) -> JResult<()> {
    let root = keep::with_loader(t, t.vm().classes.boot_loader(), Some(group))?;
    t.vm().threads.main_group.get_or_init(|| root);
    Ok(())
}

/// The thread that a `java.lang.Thread` stands for, while it is alive.
pub fn of(t: &Running, object: Obj) -> Option<Arc<Thread>> {
    t.vm().thread(object.get::<i64>("eetop") as u32)
}

/// `Thread.start0`.
pub fn start(t: &Running, object: Obj) -> JResult<()> {
    let holder = object.get::<Option<Obj>>("holder").ok_or_else(|| t.throw_null_pointer())?;
    let started = Thread::create(t.vm(), t.vm().stack_size(holder.get::<i64>("stackSize").max(0) as usize));
    let started = started.and_then(|thread| {
        thread.carrier().set_object(object.raw());
        thread.life.is_awaited.store(!holder.get::<bool>("daemon"), Ordering::SeqCst);
        object.set("eetop", i64::from(thread.id()));
        wait::set_status_of(Some(object), status::RUNNABLE);
        if *thread.life.origin.get_or_init(|| dormant::origin_of(object)) == Origin::References {
            dormant::add(t, &thread);
            return Ok(());
        }
        // SAFETY: the thread has never run.
        spawn(&thread).inspect_err(|_| unsafe { thread.detach() })
    });
    started.map_err(|error| {
        object.set("eetop", 0_i64);
        wait::set_status_of(Some(object), 0);
        t.throw("java/lang/OutOfMemoryError", format!("unable to create native thread: {error}"))
    })
}

/// Ends the `java.lang.Thread`: reports an exception in flight, and releases those who join it.
pub fn finish(t: &Running) {
    let Some(object) = t.object() else { return };
    let ignoring_failure = |step: &dyn Fn() -> JResult<()>| {
        let _ = t.contain_panic(step).map_err(|_| t.take_failure());
    };
    if let Some(Ok(uncaught)) = t.has_exception().then(|| t.take_failure()) {
        ignoring_failure(&|| call::on(t, object, "dispatchUncaughtException(Ljava/lang/Throwable;)V", args![uncaught]));
    }
    ignoring_failure(&|| call::on(t, object, "exit()V", &[]));
    ignoring_failure(&|| {
        monitor::lock(t, object)?;
        wait::set_status_of(Some(object), status::TERMINATED);
        object.set("eetop", 0_i64);
        monitor::notify(t, object, true)?;
        monitor::unlock(t, object)
    });
    gc::allocated::give_up_buffer(t.thread());
}

/// Whether another thread that Java started, and that is no daemon, is still alive.
pub fn has_others_to_await(t: &Running) -> bool {
    t.vm().threads().iter().any(|other| other.id() != t.id() && other.life.is_awaited.load(Ordering::SeqCst))
}

pub fn await_others(t: &Running) -> JResult<()> {
    while has_others_to_await(t) {
        t.park(None)?;
    }
    Ok(())
}

/// Runs `work`, which may run Java, on a daemon thread of the system group. What it throws is dropped.
pub fn start_helper(
    vm: &Arc<Vm>,
    name: &'static str,
    work: impl FnOnce(&Running) -> JResult<()> + Send + 'static,
) -> io::Result<()> {
    let thread = Thread::create(vm, DEFAULT_STACK)?;
    let helper = thread.clone();
    let builder = std::thread::Builder::new().name("tierup-helper".to_owned());
    let handle = OsThread::spawn(builder.stack_size(DEFAULT_STACK + 2 * STACK_RESERVE), move || {
        // SAFETY: the thread is new.
        unsafe { helper.claim() };
        helper.enter(|t| {
            let system_group = main_group(t).and_then(|main| t.root(main)?.get("parent"));
            let run = || join_group(t, system_group, name, true).and_then(|()| work(t));
            let _ = t.contain_panic(run).map_err(|_| t.take_failure());
            finish(t);
        });
        helper.vm().config.host.thread_ended(&helper);
        // SAFETY: it has left the VM for the last time.
        unsafe { helper.detach() };
    });
    // SAFETY: the thread has never run.
    let handle = handle.inspect_err(|_| unsafe { thread.detach() })?;
    vm.threads.spawned.lock().push(handle);
    Ok(())
}

/// What follows `main`: waits for the other threads, and runs the shutdown hooks.
pub fn shut_down(t: &Running) -> JResult<()> {
    await_others(t)?;
    library::call_static(t, "java/lang/Shutdown", "shutdown()V", &[])
}

/// Waits for the threads of a VM that has been terminated, and returns whether they have all ended in time.
pub(crate) fn join_all(vm: &Vm, patience: Duration) -> bool {
    let dormant = std::mem::take(&mut *vm.threads.dormant.lock());
    dormant.into_iter().filter_map(|id| vm.thread(id)).for_each(|thread| vm.threads.remove(&thread));
    let deadline = Instant::now() + patience;
    let mut have_ended = true;
    while let Some(handle) = { vm.threads.spawned.lock().pop() } {
        while !handle.is_current() && !handle.has_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        if handle.has_ended() {
            handle.join();
        } else {
            have_ended = false;
        }
    }
    have_ended
}

/// Starts the OS thread of a thread that is new or dormant.
fn spawn(thread: &Thread) -> io::Result<()> {
    let vm = thread.vm();
    let stack_size = thread.carrier().native_stack.size + 2 * STACK_RESERVE;
    let thread = thread.shared();
    let builder = std::thread::Builder::new().name("tierup-java".to_owned());
    let handle = OsThread::spawn(builder.stack_size(stack_size), move || {
        // SAFETY: the thread is new, or is dormant and has lost its OS thread.
        unsafe { thread.claim() };
        thread.enter(|t| {
            t.vm().tiering.thread_started(t);
            t.carrier().arm_poll();
            // A failure is the exception in flight, which `finish` reports.
            let run = || t.object().map_or(Ok(()), |object| call::on(t, object, "run()V", &[]));
            let _ = t.contain_panic(|| run().and_then(|()| t.check_fault()));
            if t.thread().life.has_retired.get() {
                let _ = t.take_failure();
            } else {
                finish(t)
            }
        });
        thread.vm().config.host.thread_ended(&thread);
        if thread.life.has_retired.take() {
            thread.vm().threads.dormant.lock().push(thread.id());
        } else {
            // SAFETY: it has left the VM for the last time.
            unsafe { thread.detach() };
        }
    });
    let handle = handle?;
    let mut spawned = vm.threads.spawned.lock();
    OsThread::reap(&mut spawned);
    spawned.push(handle);
    Ok(())
}

fn join_group(t: &Running, group: Option<Obj>, name: &str, is_daemon: bool) -> JResult<()> {
    let class = library::class(t, "java/lang/Thread")?;
    let object = instance::new(t, class)?;
    t.carrier().set_object(object.raw());
    object.set("eetop", i64::from(t.id()));
    let constructor = class.method_named("<init>(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
    call::method::<()>(t, constructor, args![object, group, string::new(t, name)?])?;
    object.get::<Option<Obj>>("holder").inspect(|holder| holder.set("daemon", is_daemon));
    wait::set_status(t, status::RUNNABLE);
    if t.vm().is_booted() {
        let loader: Option<Obj> =
            library::call_static(t, "java/lang/ClassLoader", "getSystemClassLoader()Ljava/lang/ClassLoader;", &[])?;
        object.set("contextClassLoader", loader);
        t.vm().tiering.thread_started(t);
    }
    Ok(())
}
