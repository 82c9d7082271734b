//! `System`, `Runtime` and `Shutdown`: the streams, the clocks, the heap's size and the end.

use std::ops::ControlFlow;
use std::time::{SystemTime, UNIX_EPOCH};

use vm::native::Binding;
use vm::{Collection, JResult, Obj, Running, gc, leaves, library, monitor, natives};

use super::ignore;
use crate::system::{directory, machine};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/System" {
        "setIn0(Ljava/io/InputStream;)V" => |t: &Running, stream| set_stream(t, "in", stream),
        "setOut0(Ljava/io/PrintStream;)V" => |t: &Running, stream| set_stream(t, "out", stream),
        "setErr0(Ljava/io/PrintStream;)V" => |t: &Running, stream| set_stream(t, "err", stream),
        "checkKey(Ljava/lang/String;)V" => check_key,
        "identityHashCode(Ljava/lang/Object;)I" => |t: &Running, object: Option<Obj>| {
            Ok(object.map_or(0, |object| monitor::identity_hash(t, object)))
        },
    }
    "java/lang/Runtime" {
        "availableProcessors()I" => processors,
        "maxMemory()J" => |t: &Running| Ok(t.vm().heap.stats().max as i64),
        "totalMemory()J" => |t: &Running| Ok(t.vm().heap.stats().capacity as i64),
        "freeMemory()J" => |t: &Running| {
            let stats = t.vm().heap.stats();
            Ok(stats.capacity.saturating_sub(stats.used) as i64)
        },
        "gc()V" => collect,
    }
    "java/lang/Shutdown" {
        "beforeHalt()V" => ignore,
        "halt0(I)V" => |t: &Running, status| Err::<(), _>(vm::halt(t, status)),
    }
);

pub static LEAVES: &[Binding] = leaves!(
    "java/lang/System" {
        "currentTimeMillis()J" => current_time_millis,
        "nanoTime()J" => nano_time,
    }
    "jdk/internal/misc/VM" {
        "getNanoTimeAdjustment(J)J" => nanos_since,
    }
    "jdk/internal/perf/Perf" {
        "highResCounter()J" => nano_time,
        "highResFrequency()J" => nano_frequency,
    }
);

pub fn processors(t: &Running) -> JResult<i32> {
    Ok(machine::processor_count(&t.vm().config.flags) as i32)
}

/// Every access to one property starts here, which is the moment to bring `user.dir` up to date.
fn check_key(t: &Running, key: Option<String>) -> JResult<()> {
    match key.as_deref() {
        None => Err(t.throw("java/lang/NullPointerException", "key can't be null")),
        Some("") => Err(t.throw("java/lang/IllegalArgumentException", "key can't be empty")),
        Some(directory::PROPERTY) => directory::update_property(t),
        Some(_) => Ok(()),
    }
}

fn set_stream(t: &Running, field: &str, stream: Option<Obj>) -> JResult<()> {
    library::set_static(t, library::class(t, "java/lang/System")?, field, stream);
    Ok(())
}

pub extern "C" fn current_time_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

/// A clock's reading in nanoseconds, if the system has that clock.
pub fn read_clock(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| time.tv_sec * NANOS_PER_SECOND + time.tv_nsec)
}

extern "C" fn nano_time() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

extern "C" fn nano_frequency() -> i64 {
    NANOS_PER_SECOND
}

/// The nanoseconds since a second of the epoch, or -1 if that is 2^32 seconds away or more.
extern "C" fn nanos_since(second: i64) -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    match (now.as_secs() as i64).checked_sub(second) {
        Some(seconds) if seconds.unsigned_abs() < 1 << 32 => seconds * NANOS_PER_SECOND + i64::from(now.subsec_nanos()),
        _ => -1,
    }
}

fn collect(t: &Running) -> JResult<()> {
    // This is the library's last resort before it says that direct buffers have used up their memory.
    let mut callers = 0..3;
    let is_short_of_buffers = t.walk(|caller| match &*caller.method.holder.name {
        "java/nio/Bits" => ControlFlow::Break(true),
        _ => callers.next().map_or(ControlFlow::Break(false), |_| ControlFlow::Continue(())),
    });
    if is_short_of_buffers == Some(true) {
        gc::reclaim_from_host(t);
    }
    if t.vm().config.flags.explicit_collections {
        gc::collect_for(t, gc::reports::Cause::Program, Collection::Full);
    }
    Ok(())
}
