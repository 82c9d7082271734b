//! The thread bean: counts, CPU times, stacks, who waits for whom, and deadlocks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64};

use vm::native::Binding;
use vm::{Activation, JResult, Obj, Thread, World, args, natives, status};

use super::UNKNOWN;
use crate::lang::system::read_clock;
use crate::lang::thread::{all_threads, frames_of, platform_threads};
use crate::lang::{backtrace, no};

const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
const OWNABLE: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// The low bits of Linux's id for a clock of one thread.
const USER_CLOCK: i32 = 5;
const CPU_CLOCK: i32 = 6;

pub static NATIVES: &[Binding] = natives!(
    "sun/management/VMManagementImpl" {
        "getTotalThreadCount()J" => |t: &Thread| Ok(t.vm.extension::<Counts>().started.load(Relaxed) + 1),
        "getLiveThreadCount()I" => live_threads,
        "getPeakThreadCount()I" => |t: &Thread| Ok(t.vm.extension::<Counts>().peak.load(Relaxed).max(live_threads(t)?)),
        "getDaemonThreadCount()I" => |t: &Thread| {
            Ok(platform_threads(t).into_iter().filter_map(holder).filter(|holder| holder.get("daemon")).count() as i32)
        },
        "isThreadCpuTimeEnabled()Z" => |t: &Thread| Ok(!t.vm.extension::<Counts>().is_cpu_time_off.load(Relaxed)),
        "isThreadContentionMonitoringEnabled()Z" => no,
        "isThreadAllocatedMemoryEnabled()Z" => no,
    }
    "sun/management/ThreadImpl" {
        "getThreads()[Ljava/lang/Thread;" => all_threads,
        "getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V" => |t: &Thread, ids, depth, infos: Obj| {
            let found = thread_infos(t, Some(ids), false, (), depth)?;
            found.objects().enumerate().for_each(|(index, info)| infos.set_element(index, info));
            Ok(())
        },
        "dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;" => thread_infos,
        "findMonitorDeadlockedThreads0()[Ljava/lang/Thread;" => |t| deadlocked(t, false),
        "findDeadlockedThreads0()[Ljava/lang/Thread;" => |t| deadlocked(t, true),
        "getThreadTotalCpuTime0(J)J" => |t: &Thread, id| Ok(time_of(t, id, CPU_CLOCK)),
        "getThreadUserCpuTime0(J)J" => |t: &Thread, id| Ok(time_of(t, id, USER_CLOCK)),
        "getThreadTotalCpuTime1([J[J)V" => |t: &Thread, ids, times| times_of(t, ids, times, CPU_CLOCK),
        "getThreadUserCpuTime1([J[J)V" => |t: &Thread, ids, times| times_of(t, ids, times, USER_CLOCK),
        "setThreadCpuTimeEnabled0(Z)V" => |t: &Thread, is_enabled: bool| {
            t.vm.extension::<Counts>().is_cpu_time_off.store(!is_enabled, Relaxed);
            Ok(())
        },
        "resetPeakThreadCount0()V" => |t: &Thread| {
            live_threads(t).map(|count| t.vm.extension::<Counts>().peak.store(count, Relaxed))
        },
    }
);

#[derive(Default)]
struct Counts {
    /// Without the main thread.
    started: AtomicI64,
    peak: AtomicI32,
    is_cpu_time_off: AtomicBool,
}

pub fn count_started_thread(t: &Thread) {
    let counts = t.vm.extension::<Counts>();
    counts.started.fetch_add(1, Relaxed);
    counts.peak.fetch_max(t.vm.thread_count() as i32, Relaxed);
}

fn live_threads(t: &Thread) -> JResult<i32> {
    Ok(platform_threads(t).len() as i32)
}

fn holder(thread: Obj) -> Option<Obj> {
    thread.get("holder")
}

fn status_of(thread: Obj) -> i32 {
    holder(thread).map_or(0, |holder| holder.get("threadStatus"))
}

fn find<'t>(threads: &[Obj<'t>], id: i64) -> Option<Obj<'t>> {
    threads.iter().copied().find(|thread| thread.get::<i64>("tid") == id)
}

/// Nanoseconds on a clock of the thread with this id, or of the current one for 0.
fn time_of(t: &Thread, id: i64, clock: i32) -> i64 {
    let other = || t.thread_of(find(&platform_threads(t), id)?).filter(|other| other.id != t.id).map(|it| it.os_id());
    let is_current = id == 0 || t.object().is_some_and(|own| own.get::<i64>("tid") == id);
    match if is_current { Some(Some(0)) } else { other() } {
        Some(Some(os_id)) => read_clock(!os_id << 3 | clock).unwrap_or(UNKNOWN),
        // It has started as far as Java can tell, but has not yet run.
        Some(None) => 0,
        None => UNKNOWN,
    }
}

fn times_of(t: &Thread, ids: Obj, times: Obj, clock: i32) -> JResult<()> {
    ids.to_vec().into_iter().enumerate().for_each(|(index, id)| times.set_element(index, time_of(t, id, clock)));
    Ok(())
}

/// What a thread waits for, and the thread that holds that.
#[derive(Clone, Copy)]
struct Wait<'t> {
    lock: Obj<'t>,
    owner: Option<Obj<'t>>,
}

fn wait_of<'t>(t: &'t Thread, world: &World, thread: Obj<'t>) -> Option<Wait<'t>> {
    if let Some((lock, owner)) = world.awaited_monitor(&*t.thread_of(thread)?) {
        // SAFETY: they come from handles, and the world is stopped.
        return Some(unsafe { Wait { lock: t.handle(lock.raw()), owner: owner.map(|owner| t.handle(owner.raw())) } });
    }
    let lock = thread.get::<Option<Obj>>("parkBlocker")?;
    let is_ownable = lock.class().lineage().any(|class| &*class.name == OWNABLE);
    Some(Wait { lock, owner: is_ownable.then(|| lock.get("exclusiveOwnerThread")).flatten() })
}

/// The threads on cycles of waiting for monitors and, if asked, for `java.util.concurrent`'s locks.
fn deadlocked(t: &Thread, with_synchronizers: bool) -> JResult<Option<Obj<'_>>> {
    let threads = platform_threads(t);
    let next: Vec<Option<usize>> = t.stop_world(|world| {
        let next = |&thread| {
            let wait = wait_of(t, world, thread)?;
            let is_parked = with_synchronizers && thread.get::<Option<Obj>>("parkBlocker") == Some(wait.lock);
            let is_stuck = is_parked || status_of(thread) == status::BLOCKED;
            threads.iter().position(|&other| is_stuck && Some(other) == wait.owner)
        };
        threads.iter().map(next).collect()
    });
    let is_on_cycle = |&start: &usize| {
        std::iter::successors(next[start], |&index| next[index]).take(next.len()).any(|it| it == start)
    };
    let stuck = Vec::from_iter((0..threads.len()).filter(is_on_cycle).map(|index| threads[index]));
    (!stuck.is_empty()).then(|| t.object_array(&*t.boot_class("java/lang/Thread")?, stuck, Ok)).transpose()
}

struct Snapshot<'t> {
    thread: Obj<'t>,
    status: i32,
    wait: Option<Wait<'t>>,
    frames: Vec<Activation>,
    monitors: Vec<Obj<'t>>,
}

/// A `ThreadInfo` for each id, null if it is not a live thread's, or one for every thread.
fn thread_infos<'t>(t: &'t Thread, ids: Option<Obj>, with_monitors: bool, _locks: (), depth: i32) -> JResult<Obj<'t>> {
    let live = platform_threads(t);
    let threads: Vec<Option<Obj>> = match ids {
        Some(ids) => ids.to_vec().into_iter().map(|id| find(&live, id)).collect(),
        None => live.iter().copied().map(Some).collect(),
    };
    let snapshots = t.stop_world(|world| {
        let take = |thread| {
            let mut frames = frames_of(world, thread, true)?;
            frames.truncate(depth as usize);
            let held = if with_monitors { world.held_monitors(&*t.thread_of(thread)?) } else { Vec::new() };
            // SAFETY: they come from handles, and the world is stopped.
            let monitors = held.into_iter().map(|object| unsafe { t.handle(object.raw()) }).collect();
            Some(Snapshot { thread, status: status_of(thread), wait: wait_of(t, world, thread), frames, monitors })
        };
        Vec::from_iter(threads.iter().map(|thread| thread.and_then(take)))
    });
    t.object_array(&*t.boot_class(THREAD_INFO)?, snapshots, |it| it.map(|it| thread_info(t, it)).transpose())
}

fn thread_info<'t>(t: &'t Thread, Snapshot { thread, status, wait, frames, monitors }: Snapshot) -> JResult<Obj<'t>> {
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    let (lock, owner) = (wait.map(|wait| wait.lock), wait.and_then(|wait| wait.owner));
    let stack = backtrace::elements(t, &frames)?;
    // Which frame took each lock is not known.
    let depths = t.primitive_array(&vec![UNKNOWN as i32; monitors.len()])?;
    let monitors = t.object_array(&t.vm.known().object, monitors, Ok)?;
    let (count, time) = (UNKNOWN, UNKNOWN);
    let values = args![thread, status, lock, owner, count, time, count, time, stack, monitors, depths, None];
    t.construct(THREAD_INFO, descriptor, values)
}
