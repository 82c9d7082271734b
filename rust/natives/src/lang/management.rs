//! The management beans that programs commonly read: runtime, class loading, memory, threads and
//! the operating system. The heap is one pool with one collector. What the VM does not track, it
//! reports as unsupported or as -1.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, Ordering::Relaxed};
use std::time::Instant;

use vm::native::Binding;
use vm::{Activation, Global, JResult, Obj, Thread, args, natives};

use super::system::{current_time_millis, processors, read_clock};
use super::thread::{all_threads, frames_of, platform_threads};
use super::{backtrace, ignore, misc, no, string_array};

const HELPER: &str = "sun/management/ManagementFactoryHelper";
const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
const UNKNOWN: i64 = -1;

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/misc/VM" {
        "initialize()V" => |t: &Thread| {
            t.vm.extension::<Record>();
            Ok(())
        },
    }
    "sun/management/VMManagementImpl" {
        "getVersion0()Ljava/lang/String;" => |t| Thread::string(t, "4.0"),
        "initOptionalSupportFields()V" => |t: &Thread| {
            t.boot_class("sun/management/VMManagementImpl")?.set_static(t, "currentThreadCpuTimeSupport", true);
            Ok(())
        },
        "getProcessId()I" => |_: &Thread| Ok(std::process::id() as i32),
        "getVmArguments0()[Ljava/lang/String;" => misc::runtime_arguments,
        "getStartupTime()J" => |t: &Thread| Ok(t.vm.extension::<Record>().start_millis),
        "getUptime0()J" => |t: &Thread| Ok(t.vm.extension::<Record>().start.elapsed().as_millis() as i64),
        "getAvailableProcessors()I" => processors,
        "getTotalClassCount()J" => |t: &Thread| Ok((t.vm.classes.all().len() + t.vm.classes.unloaded_count()) as i64),
        "getUnloadedClassCount()J" => |t: &Thread| Ok(t.vm.classes.unloaded_count() as i64),
        "getVerboseClass()Z" => no,
        "getVerboseGC()Z" => no,
        "getTotalThreadCount()J" => |t: &Thread| Ok(t.vm.extension::<Record>().started.load(Relaxed)),
        "getLiveThreadCount()I" => live_threads,
        "getPeakThreadCount()I" => |t: &Thread| Ok(t.vm.extension::<Record>().peak.load(Relaxed).max(live_threads(t)?)),
        "getDaemonThreadCount()I" => |t: &Thread| {
            Ok(platform_threads(t).into_iter().filter_map(holder).filter(|holder| holder.get("daemon")).count() as i32)
        },
        "isThreadCpuTimeEnabled()Z" => |t: &Thread| Ok(t.vm.extension::<Record>().measures_cpu.load(Relaxed)),
        "isThreadContentionMonitoringEnabled()Z" => no,
        "isThreadAllocatedMemoryEnabled()Z" => no,
    }
    "sun/management/MemoryImpl" {
        "getMemoryUsage0(Z)Ljava/lang/management/MemoryUsage;" => usage,
        "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
        "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => managers,
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0()Ljava/lang/management/MemoryUsage;" => |t| usage(t, (), true),
        "getCollectionUsage0()Ljava/lang/management/MemoryUsage;" => |_: &Thread| Ok(None::<Obj>),
        "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => managers,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount()J" => |t: &Thread| Ok(t.vm.heap.stats().collections as i64),
        "getCollectionTime()J" => |t: &Thread| Ok((t.vm.heap.stats().pause_seconds * 1e3) as i64),
    }
    "sun/management/ThreadImpl" {
        "getThreads()[Ljava/lang/Thread;" => all_threads,
        "getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V" => |t: &Thread, ids, depth, infos: Obj| {
            let found = thread_infos(t, Some(ids), (), (), depth)?;
            found.objects().enumerate().for_each(|(index, info)| infos.set_element(index, info));
            Ok(())
        },
        "dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;" => thread_infos,
        // The library asks only about the current thread, since no more is declared as supported.
        "getThreadTotalCpuTime0(J)J" => |_: &Thread| Ok(read_clock(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(UNKNOWN)),
        "getThreadUserCpuTime0(J)J" => user_time,
        "setThreadCpuTimeEnabled0(Z)V" => |t: &Thread, is_enabled| {
            t.vm.extension::<Record>().measures_cpu.store(is_enabled, Relaxed);
            Ok(())
        },
        "resetPeakThreadCount0()V" => |t: &Thread| {
            live_threads(t).map(|count| t.vm.extension::<Record>().peak.store(count, Relaxed))
        },
    }
    "com/sun/management/internal/OperatingSystemImpl" {
        "initialize0()V" => ignore,
        "getProcessCpuTime0()J" => |_: &Thread| Ok(read_clock(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(UNKNOWN)),
        "getTotalMemorySize0()J" => |_: &Thread| Ok(setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE)),
        "getFreeMemorySize0()J" => |_: &Thread| Ok(setting(libc::_SC_AVPHYS_PAGES) * setting(libc::_SC_PAGESIZE)),
        "getMaxFileDescriptorCount0()J" => |_: &Thread| Ok(setting(libc::_SC_OPEN_MAX)),
        "getOpenFileDescriptorCount0()J" => |_: &Thread| {
            // The listing has a descriptor of its own.
            Ok(std::fs::read_dir("/dev/fd").map_or(UNKNOWN, |entries| entries.count() as i64 - 1))
        },
        "getCommittedVirtualMemorySize0()J" => |_: &Thread| Ok(UNKNOWN),
        "getProcessCpuLoad0()D" => |_: &Thread| Ok(UNKNOWN as f64),
        "getCpuLoad0()D" => |_: &Thread| Ok(UNKNOWN as f64),
    }
    // HotSpot's options, of which this VM has none.
    "com/sun/management/internal/Flag" {
        "initialize()V" => ignore,
        "getInternalFlagCount()I" => |_: &Thread| Ok(0),
        "getAllFlagNames()[Ljava/lang/String;" => |t| string_array(t, &[""; 0]),
        "getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => |_: &Thread| Ok(0),
    }
);

/// What only the beans ask about a VM. It is made early in the boot.
struct Record {
    start: Instant,
    start_millis: i64,
    started: AtomicI64,
    peak: AtomicI32,
    measures_cpu: AtomicBool,
    pool: OnceLock<Global>,
    collector: OnceLock<Global>,
}

impl Default for Record {
    fn default() -> Record {
        Record {
            start: Instant::now(),
            start_millis: current_time_millis(),
            started: AtomicI64::new(1),
            peak: AtomicI32::new(1),
            measures_cpu: AtomicBool::new(true),
            pool: OnceLock::new(),
            collector: OnceLock::new(),
        }
    }
}

pub fn count_started_thread(t: &Thread) {
    let record = t.vm.extension::<Record>();
    record.started.fetch_add(1, Relaxed);
    record.peak.fetch_max(t.vm.thread_count() as i32, Relaxed);
}

fn live_threads(t: &Thread) -> JResult<i32> {
    Ok(platform_threads(t).len() as i32)
}

fn holder(thread: Obj) -> Option<Obj> {
    thread.get("holder")
}

fn setting(name: libc::c_int) -> i64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(name) }
}

fn user_time(_: &Thread) -> JResult<i64> {
    // SAFETY: the record is plain numbers, and writable.
    let time = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0).then_some(usage.ru_utime)
    };
    Ok(time.map_or(UNKNOWN, |time| (time.tv_sec * 1_000_000 + time.tv_usec) * 1000))
}

/// The usage of the heap, or of the other pools, of which there are none.
fn usage(t: &Thread, _this: (), is_heap: bool) -> JResult<Obj<'_>> {
    let stats = t.vm.heap.stats();
    let committed = stats.capacity.max(stats.used) as i64;
    let (used, committed, max) =
        if is_heap { (stats.used as i64, committed, committed.max(stats.max as i64)) } else { (0, 0, UNKNOWN) };
    t.construct("java/lang/management/MemoryUsage", "(JJJJ)V", args![UNKNOWN, used, committed, max])
}

/// An array of `interface` that holds the one bean in `cell`.
fn only_bean<'t>(
    t: &'t Thread,
    interface: &str,
    cell: &OnceLock<Global>,
    create: impl FnOnce() -> JResult<Obj<'t>>,
) -> JResult<Obj<'t>> {
    let bean = cell.get().map_or_else(|| create().map(|bean| cell.get_or_init(|| Global::new(bean))), Ok)?;
    t.object_array(&*t.boot_class(interface)?, [bean.get(t)], Ok)
}

fn pools(t: &Thread) -> JResult<Obj<'_>> {
    only_bean(t, "java/lang/management/MemoryPoolMXBean", &t.vm.extension::<Record>().pool, || {
        let factory = "createMemoryPool(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;";
        t.call_static(HELPER, factory, args![t.string("Heap")?, true, UNKNOWN, UNKNOWN])
    })
}

fn managers(t: &Thread) -> JResult<Obj<'_>> {
    only_bean(t, "java/lang/management/MemoryManagerMXBean", &t.vm.extension::<Record>().collector, || {
        t.construct("sun/management/GarbageCollectorImpl", "(Ljava/lang/String;)V", args![t.string("Generational")?])
    })
}

/// A `ThreadInfo` for each id, null if it is not a live thread's, or one for every thread.
fn thread_infos<'t>(t: &'t Thread, ids: Option<Obj>, _monitors: (), _locks: (), depth: i32) -> JResult<Obj<'t>> {
    let live = platform_threads(t);
    let find = |id: i64| live.iter().copied().find(|thread| thread.get::<i64>("tid") == id);
    let threads: Vec<Option<Obj>> = match ids {
        Some(ids) => ids.to_vec().into_iter().map(find).collect(),
        None => live.iter().copied().map(Some).collect(),
    };
    let stacks = t.stop_world(|world| Vec::from_iter(threads.iter().map(|&thread| frames_of(world, thread?, true))));
    t.object_array(&*t.boot_class(THREAD_INFO)?, threads.into_iter().zip(stacks), |(thread, frames)| {
        let info = |(thread, frames): (_, Vec<_>)| thread_info(t, thread, &frames[..frames.len().min(depth as usize)]);
        thread.zip(frames).map(info).transpose()
    })
}

fn thread_info<'t>(t: &'t Thread, thread: Obj, frames: &[Activation]) -> JResult<Obj<'t>> {
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;)V";
    let status = holder(thread).map_or(0, |holder| holder.get::<i32>("threadStatus"));
    let (blocker, stack) = (thread.get::<Option<Obj>>("parkBlocker"), backtrace::elements(t, frames)?);
    t.construct(
        THREAD_INFO,
        descriptor,
        args![thread, status, blocker, None, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, stack],
    )
}
