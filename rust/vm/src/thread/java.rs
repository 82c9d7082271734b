//! The life of a thread as Java sees it: attaching, starting, waiting, interruption and the end.
//!
//! `Thread.eetop` holds the VM's id of the thread for as long as it is alive.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use super::{DEFAULT_STACK, Origin, STACK_RESERVE, Thread};
use crate::{Abort, JResult, Obj, Vm, args};

/// The values of a thread's `threadStatus` field.
pub mod status {
    pub const TERMINATED: i32 = 0x2;
    pub const RUNNABLE: i32 = 0x5;
    pub const BLOCKED: i32 = 0x401;
    pub const WAITING: i32 = 0x91;
    pub const TIMED_WAITING: i32 = 0xa1;
}

/// What the class library needs to load a class and link a call site, with room to spare.
const SMALLEST_STACK: usize = 1 << 20;
const LARGEST_STACK: usize = 4 << 30;
/// How long closing waits for threads that are stuck outside the VM.

impl Vm {
    fn stack_size(&self, requested: usize) -> usize {
        // A thread's own wish is a hint, while `-Xss` is also a limit.
        let (requested, least) = match (requested, self.config.stack_size) {
            (0, configured @ 1..) => (configured, SMALLEST_STACK),
            _ => (requested, DEFAULT_STACK),
        };
        // Frames here are larger than HotSpot's, for which programs choose their sizes.
        requested.saturating_mul(4).clamp(least, LARGEST_STACK).next_multiple_of(4096)
    }

    /// Makes the calling OS thread a thread of the VM that has no `java.lang.Thread`: it can use the
    /// heap but should run no Java. It is blocked until it enters, and ends by [`Thread::detach`].
    pub fn attach_bare(self: &Arc<Vm>) -> io::Result<Arc<Thread>> {
        let thread = Thread::create(self, self.stack_size(0))?;
        thread.claim_stack();
        Ok(thread)
    }

    /// Runs `work`, which may run Java, on a daemon thread of the system group. What it throws is dropped.
    pub fn start_helper(
        self: &Arc<Vm>,
        name: &'static str,
        work: impl FnOnce(&Thread) -> JResult<()> + Send + 'static,
    ) -> io::Result<()> {
        let thread = Thread::create(self, DEFAULT_STACK)?;
        let helper = thread.clone();
        let builder = std::thread::Builder::new().name("tierup-helper".to_owned());
        let handle = builder.stack_size(DEFAULT_STACK + 2 * STACK_RESERVE).spawn(move || {
            helper.claim_stack();
            helper.enter(|t| {
                let system_group = t.main_group().and_then(|main| main.get(t)?.get("parent"));
                let run = || t.join_group(system_group, name, true).and_then(|()| work(t));
                let _ = t.contain_panic(run).map_err(|_| t.take_failure());
                t.finish();
            });
            helper.vm.config.host.thread_ended(&helper);
            helper.detach();
        });
        let handle = handle.inspect_err(|_| thread.detach())?;
        self.threads.spawned.lock().push(handle);
        Ok(())
    }

    /// How long closing waits for threads that are busy outside the VM.
    pub const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

    /// Stops every thread that the VM started. The memory is freed with the last reference to the
    /// VM, which each attached thread holds until it is detached and dropped.
    ///
    /// Returns whether they have all ended. One that has not may still use any memory that Java was given.
    pub fn close(&self) -> bool {
        self.close_within(Vm::CLOSE_PATIENCE)
    }

    pub fn close_within(&self, patience: Duration) -> bool {
        self.terminate(Abort::Closed);
        self.jit.close();
        let dormant = std::mem::take(&mut *self.threads.dormant.lock());
        dormant.into_iter().filter_map(|id| self.thread(id)).for_each(|thread| self.threads.remove(&thread));
        let deadline = Instant::now() + patience;
        let mut have_ended = true;
        while let Some(handle) = { self.threads.spawned.lock().pop() } {
            let is_other = handle.thread().id() != std::thread::current().id();
            while is_other && !handle.is_finished() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_micros(200));
            }
            if handle.is_finished() {
                let _ = handle.join();
            } else {
                have_ended = false;
            }
        }
        have_ended
    }
}

impl Thread {
    /// Gives a bare thread its `java.lang.Thread`, in the main group.
    pub fn become_java_thread(&self, name: &str, is_daemon: bool) -> JResult<()> {
        self.join_group(self.main_group().and_then(|group| group.get(self)), name, is_daemon)
    }

    fn join_group(&self, group: Option<Obj>, name: &str, is_daemon: bool) -> JResult<()> {
        let class = self.boot_class("java/lang/Thread")?;
        let object = self.new_instance(class)?;
        self.info.object.set(object.raw());
        object.set("eetop", i64::from(self.id));
        let constructor = class.method_named("<init>(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
        self.call::<()>(constructor, args![object, group, self.string(name)?])?;
        object.get::<Option<Obj>>("holder").inspect(|holder| holder.set("daemon", is_daemon));
        self.set_status(status::RUNNABLE);
        if self.vm.is_booted() {
            let loader: Option<Obj> =
                self.call_static("java/lang/ClassLoader", "getSystemClassLoader()Ljava/lang/ClassLoader;", &[])?;
            object.set("contextClassLoader", loader);
            self.vm.jit.thread_started(self);
        }
        Ok(())
    }

    pub(crate) fn main_group(&self) -> Option<crate::Root> {
        self.vm.threads.main_group.get().copied()
    }

    pub(crate) fn set_main_group(&self, group: Obj) -> JResult<()> {
        let root = self.vm.classes.boot_loader().keep(self, Some(group))?;
        self.vm.threads.main_group.get_or_init(|| root);
        Ok(())
    }

    /// Takes a blocked thread that has no frames out of the VM. It must not enter again. Any OS
    /// thread may do this, but only the thread's own can first [`Thread::finish`] it.
    pub fn detach(&self) {
        self.vm.threads.remove(self);
        if self.is_awaited.swap(false, Ordering::SeqCst) {
            self.vm.threads().iter().for_each(|thread| thread.wake());
        }
    }

    pub fn set_status(&self, status: i32) {
        self.scope(|t| set_status(t.object(), status));
    }

    /// Runs `wait` with the status that `Thread.getState` should report meanwhile.
    pub fn with_status<R>(&self, status: i32, wait: impl FnOnce() -> R) -> R {
        self.set_status(status);
        let result = wait();
        self.set_status(status::RUNNABLE);
        result
    }

    /// The thread that a `java.lang.Thread` stands for, while it is alive.
    pub fn thread_of(&self, object: Obj) -> Option<Arc<Thread>> {
        self.vm.thread(object.get::<i64>("eetop") as u32)
    }

    /// `Thread.start0`.
    pub fn start_thread(&self, object: Obj) -> JResult<()> {
        let holder = object.get::<Option<Obj>>("holder").ok_or_else(|| self.throw_null_pointer())?;
        let started = Thread::create(&self.vm, self.vm.stack_size(holder.get::<i64>("stackSize").max(0) as usize));
        let started = started.and_then(|thread| {
            thread.info.object.set(object.raw());
            thread.is_awaited.store(!holder.get::<bool>("daemon"), Ordering::SeqCst);
            object.set("eetop", i64::from(thread.id));
            set_status(Some(object), status::RUNNABLE);
            if *thread.origin.get_or_init(|| Origin::of(object)) == Origin::References {
                self.add_dormant_thread(&thread);
                return Ok(());
            }
            thread.spawn().inspect_err(|_| thread.detach())
        });
        started.map_err(|error| {
            object.set("eetop", 0_i64);
            set_status(Some(object), 0);
            self.throw("java/lang/OutOfMemoryError", format!("unable to create native thread: {error}"))
        })
    }

    pub(super) fn spawn(&self) -> io::Result<()> {
        let thread = self.shared();
        let builder = std::thread::Builder::new().name("tierup-java".to_owned());
        let handle = builder.stack_size(self.stack_size + 2 * STACK_RESERVE).spawn(move || {
            thread.claim_stack();
            thread.enter(|t| {
                t.vm.jit.thread_started(t);
                t.arm_poll();
                // A failure is the exception in flight, which `finish` reports.
                let run = || t.object().map_or(Ok(()), |object| object.call("run()V", &[]));
                let _ = t.contain_panic(|| run().and_then(|()| t.check_fault()));
                if t.has_retired.get() {
                    let _ = t.take_failure();
                } else {
                    t.finish()
                }
            });
            thread.vm.config.host.thread_ended(&thread);
            if thread.has_retired.take() { thread.vm.threads.dormant.lock().push(thread.id) } else { thread.detach() }
        });
        let handle = handle?;
        let mut spawned = self.vm.threads.spawned.lock();
        spawned.retain(|handle| !handle.is_finished());
        spawned.push(handle);
        Ok(())
    }

    /// Ends the `java.lang.Thread`: reports an exception in flight, and releases those who join it.
    pub fn finish(&self) {
        let Some(object) = self.object() else { return };
        let ignoring_failure = |step: &dyn Fn() -> JResult<()>| {
            let _ = self.contain_panic(step).map_err(|_| self.take_failure());
        };
        if let Some(Ok(uncaught)) = self.has_exception().then(|| self.take_failure()) {
            ignoring_failure(&|| object.call("dispatchUncaughtException(Ljava/lang/Throwable;)V", args![uncaught]));
        }
        ignoring_failure(&|| object.call("exit()V", &[]));
        ignoring_failure(&|| {
            self.lock(object)?;
            set_status(Some(object), status::TERMINATED);
            object.set("eetop", 0_i64);
            self.notify(object, true)?;
            self.unlock(object)
        });
    }

    /// Whether another thread that Java started, and that is no daemon, is still alive.
    pub fn has_others_to_await(&self) -> bool {
        self.vm.threads().iter().any(|other| other.id != self.id && other.is_awaited.load(Ordering::SeqCst))
    }

    pub fn await_other_threads(&self) -> JResult<()> {
        while self.has_others_to_await() {
            self.park(None)?;
        }
        Ok(())
    }

    pub fn is_interrupted(&self) -> bool {
        self.scope(|t| t.object().is_some_and(|object| object.get("interrupted")))
    }

    /// Clears an interrupt and throws `InterruptedException` for it.
    pub fn check_interrupt(&self, message: Option<&str>) -> JResult<()> {
        if !self.is_interrupted() {
            return Ok(());
        }
        self.object().inspect(|object| object.set("interrupted", false));
        fence(Ordering::SeqCst);
        Err(self.throw_new("java/lang/InterruptedException", message))
    }

    /// Waits until `is_done`, an interrupt or the timeout. Whoever makes it done wakes this thread.
    pub fn wait_until(&self, timeout: Option<Duration>, mut is_done: impl FnMut() -> bool) -> JResult<()> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.with_status(if timeout.is_some() { status::TIMED_WAITING } else { status::WAITING }, || {
            while !is_done() && !self.is_interrupted() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
                if !self.interrupt_for_stop() {
                    self.park(deadline).inspect_err(|_| self.leave_condition())?;
                }
            }
            Ok(())
        })
    }

    /// `Unsafe.park`.
    pub fn await_permit(&self, timeout: Option<Duration>) -> JResult<()> {
        let take = || self.has_permit.swap(false, Ordering::SeqCst);
        if take() { Ok(()) } else { self.wait_until(timeout, take) }
    }

    /// `Unsafe.unpark` and `Thread.interrupt0`, from any thread.
    pub fn grant_permit(&self) {
        self.has_permit.store(true, Ordering::SeqCst);
        self.wake();
    }
}

pub(super) fn set_status(thread: Option<Obj>, status: i32) {
    thread.and_then(|thread| thread.get::<Option<Obj>>("holder")).inspect(|holder| holder.set("threadStatus", status));
}
