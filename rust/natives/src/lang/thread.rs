//! `Thread`. What only virtual threads need is in `continuation`.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use vm::native::Binding;
use vm::{Activation, JResult, Obj, Running, World, continuation, instance, library, monitor, natives, threads, wait};

use super::management::threads::count_started_thread;
use super::system::current_time_millis;
use super::{backtrace, ignore, illegal_argument};

const SCOPED_VALUE_CACHE: &str = "<scoped value cache>";

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Thread" {
        "currentThread()Ljava/lang/Thread;" => current,
        "currentCarrierThread()Ljava/lang/Thread;" => carrier,
        "setCurrentThread(Ljava/lang/Thread;)V" => |t: &Running, _carrier: (), thread: Obj| {
            t.set_current_thread(thread);
            Ok(())
        },
        "getNextThreadIdOffset()J" => |t: &Running| Ok(t.vm().extension::<NextId>().0.as_ptr() as i64),
        "start0()V" => |t: &Running, this| threads::start(t, this).map(|()| count_started_thread(t)),
        "yield0()V" => |t: &Running| {
            t.blocked(std::thread::yield_now);
            t.check_fault()
        },
        "sleepNanos0(J)V" => sleep,
        "interrupt0()V" => |t: &Running, this: Obj| unpark(t, (), Some(this)),
        "holdsLock(Ljava/lang/Object;)Z" => |t: &Running, object: Obj| Ok(monitor::is_held(t, object)),
        "getThreads()[Ljava/lang/Thread;" => all_threads,
        "getStackTrace0()Ljava/lang/Object;" => stack_trace,
        "dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;" => stack_traces,
        "scopedValueCache()[Ljava/lang/Object;" => scoped_value_cache,
        "setScopedValueCache([Ljava/lang/Object;)V" => |t: &Running, cache: Option<Obj>| {
            t.object().inspect(|thread| thread.set(SCOPED_VALUE_CACHE, cache));
            Ok(())
        },
        // The library searches the stack only for bindings that the VM has dropped, and this one drops none.
        "findScopedValueBindings()Ljava/lang/Object;" => |_: &Running| Ok(None::<Obj>),
        "ensureMaterializedForStackWalk(Ljava/lang/Object;)V" => ignore,
        "setPriority0(I)V" => ignore,
        "setNativeName(Ljava/lang/String;)V" => ignore,
        "clearInterruptEvent()V" => ignore,
    }
    "jdk/internal/misc/Unsafe" {
        "park(ZJ)V" => park,
        "unpark(Ljava/lang/Object;)V" => unpark,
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
pub fn resume_ids(t: &Running) -> JResult<()> {
    let next = t.vm().extension::<NextId>();
    for thread in platform_threads(t) {
        next.0.fetch_max(thread.get::<i64>("tid") + 1, Ordering::Relaxed);
    }
    library::set_static(
        t,
        library::class(t, "java/lang/Thread$ThreadIdentifiers")?,
        "NEXT_TID_OFFSET",
        next.0.as_ptr() as i64,
    );
    Ok(())
}

fn current(t: &Running) -> JResult<Option<Obj<'_>>> {
    Ok(t.current_thread())
}

fn carrier(t: &Running) -> JResult<Option<Obj<'_>>> {
    Ok(t.object())
}

fn scoped_value_cache(t: &Running) -> JResult<Option<Obj<'_>>> {
    Ok(t.object().and_then(|thread| thread.get(SCOPED_VALUE_CACHE)))
}

fn sleep(t: &Running, nanos: i64) -> JResult<()> {
    t.check_fault()?;
    let nanos = u64::try_from(nanos).map_err(|_| illegal_argument(t, "nanosecond timeout value out of range"))?;
    wait::until(t, Some(Duration::from_nanos(nanos)), || false)?;
    wait::check_interrupt(t, Some("sleep interrupted"))
}

/// `time` is a deadline in milliseconds of the epoch, or else nanoseconds with 0 for no limit.
fn park(t: &Running, _this: (), is_absolute: bool, time: i64) -> JResult<()> {
    let timeout = match (is_absolute, time) {
        (true, _) => Some(Duration::from_millis(time.saturating_sub(current_time_millis()).max(0) as u64)),
        (false, 0) => None,
        (false, _) => Some(Duration::from_nanos(time.max(0) as u64)),
    };
    continuation::holding_carrier(t, || wait::for_permit(t, timeout))
}

fn unpark(t: &Running, _this: (), thread: Option<Obj>) -> JResult<()> {
    thread.and_then(|thread| threads::of(t, thread)).inspect(|thread| thread.grant_permit());
    Ok(())
}

pub fn platform_threads(t: &Running) -> Vec<Obj<'_>> {
    let objects = t.stop_world(|world| {
        Vec::from_iter(world.threads.iter().filter_map(|thread| world.object_of(thread)).map(Obj::raw))
    });
    // SAFETY: this thread has passed no safepoint since it read them.
    let objects = objects.into_iter().map(|object| unsafe { t.handle(object) });
    objects.filter(|thread| thread.get::<i64>("eetop") != 0).collect()
}

pub fn all_threads(t: &Running) -> JResult<Obj<'_>> {
    instance::array(t, library::class(t, "java/lang/Thread")?, platform_threads(t), Ok)
}

/// The frames of a live thread. Handles in the current scope keep their classes loaded. As in HotSpot,
/// dumps of several threads show the hidden frames too.
pub fn frames_of(world: &World, thread: Obj, show_hidden: bool) -> Option<Vec<Activation>> {
    let mut frames = match threads::of(world.current, thread) {
        Some(thread) => world.activations(&thread),
        None => world.activations_of_mounted(thread)?,
    };
    frames.retain(|frame| show_hidden || !frame.method.is_hidden());
    frames.truncate(world.current.vm().config.flags.trace_depth);
    for frame in frames.iter().filter(|frame| frame.method.holder.is_unloadable()) {
        world.current.mirror(frame.method.holder);
    }
    Some(frames)
}

fn stack_trace<'t>(t: &'t Running, this: Obj) -> JResult<Option<Obj<'t>>> {
    t.stop_world(|world| frames_of(world, this, false)).map(|frames| backtrace::elements(t, &frames)).transpose()
}

fn stack_traces<'t>(t: &'t Running, threads: Obj) -> JResult<Obj<'t>> {
    let stacks = t.stop_world(|world| Vec::from_iter(threads.objects().map(|thread| frames_of(world, thread?, true))));
    let class = library::class(t, "[Ljava/lang/StackTraceElement;")?;
    instance::array(t, class, stacks, |frames| frames.map(|frames| backtrace::elements(t, &frames)).transpose())
}
