//! The thread bean: counts, CPU times, stacks, who waits for whom, and deadlocks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64};

use rustc_hash::FxHashMap;
use vm::native::Binding;
use vm::wait::{self, Contention, Stalled};
use vm::{
    Activation, JResult, Obj, Running, Thread, World, args, array, instance, library, monitor, natives, status, threads,
};

use super::UNKNOWN;
use crate::lang::backtrace;
use crate::lang::system::read_clock;
use crate::lang::thread::{all_threads, frames_of, platform_threads};

const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
const OWNABLE: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// The low bits of Linux's id for a clock of one thread.
const USER_CLOCK: i32 = 5;
const CPU_CLOCK: i32 = 6;

pub static NATIVES: &[Binding] = natives!(
    "sun/management/VMManagementImpl" {
        "getTotalThreadCount()J" => |t: &Running| Ok(t.vm().extension::<Counts>().started.load(Relaxed) + 1),
        "getLiveThreadCount()I" => live_threads,
        "getPeakThreadCount()I" => |t: &Running| Ok(t.vm().extension::<Counts>().peak.load(Relaxed).max(live_threads(t)?)),
        "getDaemonThreadCount()I" => |t: &Running| {
            Ok(platform_threads(t).into_iter().filter_map(holder).filter(|holder| holder.get("daemon")).count() as i32)
        },
        "isThreadCpuTimeEnabled()Z" => |t: &Running| Ok(!t.vm().extension::<Counts>().is_cpu_time_off.load(Relaxed)),
        "isThreadContentionMonitoringEnabled()Z" => |t: &Running| Ok(wait::are_stalls_timed(t)),
    }
    "sun/management/ThreadImpl" {
        "getThreads()[Ljava/lang/Thread;" => all_threads,
        "getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V" => |t: &Running, ids, depth, infos: Obj| {
            let found = thread_infos(t, Some(ids), false, false, depth)?;
            (0..found.length()).for_each(|index| infos.set_element(index, found.element(index)));
            Ok(())
        },
        "dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;" => thread_infos,
        "findMonitorDeadlockedThreads0()[Ljava/lang/Thread;" => |t| deadlocked(t, false),
        "findDeadlockedThreads0()[Ljava/lang/Thread;" => |t| deadlocked(t, true),
        "getThreadTotalCpuTime0(J)J" => |t: &Running, id| Ok(time_of(t, id, CPU_CLOCK)),
        "getThreadUserCpuTime0(J)J" => |t: &Running, id| Ok(time_of(t, id, USER_CLOCK)),
        "getThreadTotalCpuTime1([J[J)V" => |t: &Running, ids, times| times_of(t, ids, times, CPU_CLOCK),
        "getThreadUserCpuTime1([J[J)V" => |t: &Running, ids, times| times_of(t, ids, times, USER_CLOCK),
        "setThreadCpuTimeEnabled0(Z)V" => |t: &Running, is_enabled: bool| {
            t.vm().extension::<Counts>().is_cpu_time_off.store(!is_enabled, Relaxed);
            Ok(())
        },
        "setThreadContentionMonitoringEnabled0(Z)V" => |t: &Running, is_enabled: bool| {
            wait::set_stalls_timed(t, is_enabled);
            Ok(())
        },
        // The library passes only the id 0, which stands for all threads.
        "resetContentionTimes0(J)V" => |t: &Running| {
            t.stop_world(|world| wait::reset_stall_times(world));
            Ok(())
        },
        "resetPeakThreadCount0()V" => |t: &Running| {
            live_threads(t).map(|count| t.vm().extension::<Counts>().peak.store(count, Relaxed))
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

pub fn count_started_thread(t: &Running) {
    let counts = t.vm().extension::<Counts>();
    counts.started.fetch_add(1, Relaxed);
    counts.peak.fetch_max(t.vm().thread_count() as i32, Relaxed);
}

fn live_threads(t: &Running) -> JResult<i32> {
    Ok(platform_threads(t).len() as i32)
}

pub(super) fn holder(thread: Obj) -> Option<Obj> {
    thread.get("holder")
}

pub(super) fn status_of(thread: Obj) -> i32 {
    holder(thread).map_or(0, |holder| holder.get("threadStatus"))
}

pub(super) fn id_of(thread: Obj) -> i64 {
    thread.get("tid")
}

pub(super) fn by_id<'t>(threads: &[Obj<'t>]) -> FxHashMap<i64, Obj<'t>> {
    threads.iter().map(|&thread| (id_of(thread), thread)).collect()
}

/// Nanoseconds on a clock of the thread with this id, or of the current one for 0.
fn time_of(t: &Running, id: i64, clock: i32) -> i64 {
    if id == 0 || t.object().is_some_and(|own| id_of(own) == id) {
        return read_thread_clock(0, clock);
    }
    let thread = platform_threads(t).into_iter().find(|&thread| id_of(thread) == id);
    time_of_thread(t, thread, clock)
}

fn times_of(t: &Running, ids: Obj, times: Obj, clock: i32) -> JResult<()> {
    let live = by_id(&platform_threads(t));
    let time = |id: &i64| time_of_thread(t, live.get(id).copied(), clock);
    array::write(t, times, 0, &Vec::from_iter(ids.to_vec().iter().map(time)))
}

fn time_of_thread(t: &Running, thread: Option<Obj>, clock: i32) -> i64 {
    match thread.and_then(|thread| threads::of(t, thread)).map(|thread| thread.os_id()) {
        Some(Some(os_id)) => read_thread_clock(os_id, clock),
        // It has started as far as Java can tell, but has not yet run.
        Some(None) => 0,
        None => UNKNOWN,
    }
}

/// `os_id` is 0 for the calling thread.
fn read_thread_clock(os_id: i32, clock: i32) -> i64 {
    read_clock(!os_id << 3 | clock).unwrap_or(UNKNOWN)
}

/// What a thread waits for, and the thread that holds that.
#[derive(Clone, Copy)]
pub(super) struct Wait<'t> {
    pub lock: Obj<'t>,
    pub owner: Option<Obj<'t>>,
}

pub(super) fn wait_of<'t>(t: &'t Running, world: &World, thread: Obj<'t>) -> Option<Wait<'t>> {
    if let Some((lock, owner)) = monitor::awaited_by(world, &*threads::of(t, thread)?) {
        return Some(Wait { lock: t.local(lock), owner: owner.map(|owner| t.local(owner)) });
    }
    let lock = thread.get::<Option<Obj>>("parkBlocker")?;
    let is_ownable = lock.class().lineage().any(|class| &*class.name == OWNABLE);
    Some(Wait { lock, owner: is_ownable.then(|| lock.get("exclusiveOwnerThread")).flatten() })
}

/// The threads on cycles of waiting for monitors and, if asked, for `java.util.concurrent`'s locks.
fn deadlocked(t: &Running, with_synchronizers: bool) -> JResult<Option<Obj<'_>>> {
    let threads = platform_threads(t);
    let places: FxHashMap<i64, usize> = threads.iter().map(|&thread| id_of(thread)).zip(0..).collect();
    let next: Vec<Option<usize>> = t.stop_world(|world| {
        let next = |&thread| {
            let wait = wait_of(t, world, thread)?;
            let is_parked = with_synchronizers && thread.get::<Option<Obj>>("parkBlocker") == Some(wait.lock);
            let is_stuck = is_parked || status_of(thread) == status::BLOCKED;
            places.get(&id_of(wait.owner.filter(|_| is_stuck)?)).copied()
        };
        threads.iter().map(next).collect()
    });
    let is_on_cycle = |&start: &usize| {
        std::iter::successors(next[start], |&index| next[index]).take(next.len()).any(|it| it == start)
    };
    let stuck = Vec::from_iter((0..threads.len()).filter(is_on_cycle).map(|index| threads[index]));
    (!stuck.is_empty()).then(|| instance::array(t, library::class(t, "java/lang/Thread")?, stuck, Ok)).transpose()
}

/// A monitor that a thread holds, and the depth of the frame that took it.
#[derive(Clone, Copy)]
pub(super) struct Held<'t> {
    pub lock: Obj<'t>,
    pub depth: i32,
}

/// A thread's monitors, innermost first, once for each frame among the first `frames` that took them. One
/// that the VM or a deeper frame took comes last, with no depth.
pub(super) fn monitors_of<'t>(t: &'t Running, world: &World, thread: &Thread, frames: usize) -> Vec<Held<'t>> {
    let locks = Vec::from_iter(monitor::held_by(world, thread).into_iter().map(|lock| t.local(lock)));
    let mut held = Vec::new();
    for (taken, depth) in world.locks_by_activation(thread, &locks).into_iter().take(frames).zip(0..) {
        held.extend(taken.into_iter().map(|lock| Held { lock, depth }));
    }
    for lock in locks {
        if !held.iter().any(|known| known.lock == lock) {
            held.push(Held { lock, depth: UNKNOWN as i32 });
        }
    }
    held
}

/// The locks of `java.util.concurrent` that have an owner, by its id.
fn by_owner(locks: Vec<Obj<'_>>) -> FxHashMap<i64, Vec<Obj<'_>>> {
    let mut owned = FxHashMap::<_, Vec<_>>::default();
    for lock in locks {
        if let Some(owner) = lock.get::<Option<Obj>>("exclusiveOwnerThread") {
            owned.entry(id_of(owner)).or_default().push(lock);
        }
    }
    owned
}

struct Snapshot<'t> {
    thread: Obj<'t>,
    status: i32,
    wait: Option<Wait<'t>>,
    contention: Contention,
    frames: Vec<Activation>,
    monitors: Vec<Held<'t>>,
    synchronizers: Vec<Obj<'t>>,
}

/// A `ThreadInfo` for each id, null if it is not a live thread's, or one for every thread.
fn thread_infos<'t>(
    t: &'t Running,
    ids: Option<Obj>,
    with_monitors: bool,
    with_synchronizers: bool,
    depth: i32,
) -> JResult<Obj<'t>> {
    let live = platform_threads(t);
    let threads: Vec<Option<Obj>> = match ids {
        Some(ids) => {
            let live = by_id(&live);
            ids.to_vec::<i64>().iter().map(|id| live.get(id).copied()).collect()
        }
        None => live.iter().copied().map(Some).collect(),
    };
    let take_all = |world: &World<'t>, locks| {
        let owned = by_owner(locks);
        let take = |thread| {
            let mut frames = frames_of(world, thread, true)?;
            frames.truncate(depth as usize);
            let record = threads::of(t, thread)?;
            let monitors = if with_monitors { monitors_of(t, world, &record, frames.len()) } else { Vec::new() };
            let synchronizers = owned.get(&id_of(thread)).cloned().unwrap_or_default();
            let contention = wait::contention_of(world, &record);
            let wait = wait_of(t, world, thread);
            Some(Snapshot { thread, status: status_of(thread), wait, contention, frames, monitors, synchronizers })
        };
        Vec::from_iter(threads.iter().map(|thread| thread.and_then(take)))
    };
    // Only a lock knows its owner, so finding a thread's locks takes a search of the heap.
    let snapshots = match t.vm().classes.boot_loader().recorded(OWNABLE).filter(|_| with_synchronizers) {
        Some(ownable) => vm::gc::with_instances_of(t, &ownable, take_all),
        None => t.stop_world(|world| take_all(world, Vec::new())),
    };
    instance::array(t, library::class(t, THREAD_INFO)?, snapshots, |it| it.map(|it| thread_info(t, it)).transpose())
}

fn thread_info<'t>(t: &'t Running, snapshot: Snapshot) -> JResult<Obj<'t>> {
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    let Snapshot { thread, status, wait, contention, frames, monitors, synchronizers } = snapshot;
    let lock = wait.map(|wait| wait.lock);
    let owner = wait.and_then(|wait| wait.owner);
    let stack = backtrace::elements(t, &frames)?;
    let depths = array::of(t, &Vec::from_iter(monitors.iter().map(|held| held.depth)))?;
    let monitors = instance::array(t, t.known().object, monitors, |held| Ok(held.lock))?;
    let synchronizers = instance::array(t, t.known().object, synchronizers, Ok)?;
    let figures = |it: Stalled| (it.count as i64, it.time.map_or(UNKNOWN, |time| time.as_millis() as i64));
    let (blocks, blocked_ms) = figures(contention.blocked);
    let (waits, waited_ms) = figures(contention.waited);
    let values = args![
        thread,
        status,
        lock,
        owner,
        blocks,
        blocked_ms,
        waits,
        waited_ms,
        stack,
        monitors,
        depths,
        synchronizers
    ];
    library::construct(t, THREAD_INFO, descriptor, values)
}
