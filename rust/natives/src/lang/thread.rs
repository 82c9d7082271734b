//! `Thread`. A virtual thread is bound to an OS thread of its own, so each thread is its own carrier.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use vm::native::Binding;
use vm::{Activation, JResult, Obj, Thread, World, natives};

use super::backtrace;
use super::management::threads::count_started_thread;
use super::system::current_time_millis;
use super::{ignore, illegal_argument, no};

const SCOPED_VALUE_CACHE: &str = "<scoped value cache>";

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Thread" {
        "currentThread()Ljava/lang/Thread;" => current,
        "currentCarrierThread()Ljava/lang/Thread;" => current,
        "getNextThreadIdOffset()J" => |t: &Thread| Ok(t.vm.extension::<NextId>().0.as_ptr() as i64),
        "start0()V" => |t: &Thread, this| t.start_thread(this).map(|()| count_started_thread(t)),
        "yield0()V" => |t: &Thread| {
            t.blocked(std::thread::yield_now);
            t.check_fault()
        },
        "sleepNanos0(J)V" => sleep,
        "interrupt0()V" => |t: &Thread, this: Obj| unpark(t, (), Some(this)),
        "holdsLock(Ljava/lang/Object;)Z" => |t: &Thread, object: Obj| Ok(t.holds_lock(object)),
        "getThreads()[Ljava/lang/Thread;" => all_threads,
        "getStackTrace0()Ljava/lang/Object;" => stack_trace,
        "dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;" => stack_traces,
        "scopedValueCache()[Ljava/lang/Object;" => scoped_value_cache,
        "setScopedValueCache([Ljava/lang/Object;)V" => |t: &Thread, cache: Option<Obj>| {
            t.object().inspect(|thread| thread.set(SCOPED_VALUE_CACHE, cache));
            Ok(())
        },
        // The library searches the stack only for bindings that the VM has dropped, and this one drops none.
        "findScopedValueBindings()Ljava/lang/Object;" => |_: &Thread| Ok(None::<Obj>),
        "ensureMaterializedForStackWalk(Ljava/lang/Object;)V" => ignore,
        "setPriority0(I)V" => ignore,
        "setNativeName(Ljava/lang/String;)V" => ignore,
        "clearInterruptEvent()V" => ignore,
    }
    "jdk/internal/misc/Unsafe" {
        "park(ZJ)V" => park,
        "unpark(Ljava/lang/Object;)V" => unpark,
    }
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0()Z" => no,
    }
    "jdk/internal/vm/Continuation" {
        "pin()V" => ignore,
        "unpin()V" => ignore,
    }
);

/// The counter from which the library draws thread ids, after the one that it gives the main thread.
struct NextId(AtomicI64);

impl Default for NextId {
    fn default() -> NextId {
        NextId(AtomicI64::new(4))
    }
}

/// Gives the library of a restored VM a counter of its own, which goes on after the threads that there are.
pub fn resume_ids(t: &Thread) -> JResult<()> {
    let next = t.vm.extension::<NextId>();
    for thread in platform_threads(t) {
        next.0.fetch_max(thread.get::<i64>("tid") + 1, Ordering::Relaxed);
    }
    t.boot_class("java/lang/Thread$ThreadIdentifiers")?.set_static(t, "NEXT_TID_OFFSET", next.0.as_ptr() as i64);
    Ok(())
}

fn current(t: &Thread) -> JResult<Option<Obj<'_>>> {
    Ok(t.object())
}

fn scoped_value_cache(t: &Thread) -> JResult<Option<Obj<'_>>> {
    Ok(t.object().and_then(|thread| thread.get(SCOPED_VALUE_CACHE)))
}

fn sleep(t: &Thread, nanos: i64) -> JResult<()> {
    t.check_fault()?;
    let nanos = u64::try_from(nanos).map_err(|_| illegal_argument(t, "nanosecond timeout value out of range"))?;
    t.wait_until(Some(Duration::from_nanos(nanos)), || false)?;
    t.check_interrupt(Some("sleep interrupted"))
}

/// `time` is a deadline in milliseconds of the epoch, or else nanoseconds with 0 for no limit.
fn park(t: &Thread, _this: (), is_absolute: bool, time: i64) -> JResult<()> {
    t.await_permit(match (is_absolute, time) {
        (true, _) => Some(Duration::from_millis(time.saturating_sub(current_time_millis()).max(0) as u64)),
        (false, 0) => None,
        (false, _) => Some(Duration::from_nanos(time.max(0) as u64)),
    })
}

fn unpark(t: &Thread, _this: (), thread: Option<Obj>) -> JResult<()> {
    thread.and_then(|thread| t.thread_of(thread)).inspect(|thread| thread.grant_permit());
    Ok(())
}

/// The live threads, without the virtual ones.
pub fn platform_threads(t: &Thread) -> Vec<Obj<'_>> {
    let objects = t.stop_world(|world| {
        Vec::from_iter(world.threads.iter().filter_map(|thread| world.object_of(thread)).map(Obj::raw))
    });
    // SAFETY: this thread has passed no safepoint since it read them.
    let objects = objects.into_iter().map(|object| unsafe { t.handle(object) });
    let is_virtual = |thread: &Obj| thread.class().lineage().any(|class| &*class.name == "java/lang/BaseVirtualThread");
    objects.filter(|thread| thread.get::<i64>("eetop") != 0 && !is_virtual(thread)).collect()
}

pub fn all_threads(t: &Thread) -> JResult<Obj<'_>> {
    t.object_array(&*t.boot_class("java/lang/Thread")?, platform_threads(t), Ok)
}

/// The frames of a live thread. Handles in the current scope keep their classes loaded. As in HotSpot,
/// dumps of several threads show the hidden frames too.
pub fn frames_of(world: &World, thread: Obj, show_hidden: bool) -> Option<Vec<Activation>> {
    let mut frames = world.activations(&*world.current.thread_of(thread)?);
    frames.retain(|frame| show_hidden || !frame.method.is_hidden());
    frames.truncate(world.current.vm.config.flags.trace_depth);
    for frame in frames.iter().filter(|frame| frame.method.holder.is_unloadable()) {
        frame.method.holder.mirror(world.current);
    }
    Some(frames)
}

fn stack_trace<'t>(t: &'t Thread, this: Obj) -> JResult<Option<Obj<'t>>> {
    t.stop_world(|world| frames_of(world, this, false)).map(|frames| backtrace::elements(t, &frames)).transpose()
}

fn stack_traces<'t>(t: &'t Thread, threads: Obj) -> JResult<Obj<'t>> {
    let stacks = t.stop_world(|world| Vec::from_iter(threads.objects().map(|thread| frames_of(world, thread?, true))));
    let class = t.boot_class("[Ljava/lang/StackTraceElement;")?;
    t.object_array(&class, stacks, |frames| frames.map(|frames| backtrace::elements(t, &frames)).transpose())
}
