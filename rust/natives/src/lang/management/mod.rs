//! The management beans that programs commonly read: runtime, class loading, compilation and memory
//! here, and the others in the submodules. The heap is one pool with one collector. What the VM does
//! not track, it reports as unsupported or as -1.

pub mod allocation;
pub mod collections;
pub mod dump;
pub mod system;
pub mod threads;

use std::sync::OnceLock;
use std::time::Instant;

use vm::jit::Jit;
use vm::native::Binding;
use vm::{Global, HeapStats, JResult, Obj, Running, args, gc, instance, library, natives, string};

use super::system::{current_time_millis, processors};
use super::{ignore, misc, no, string_array};

const HELPER: &str = "sun/management/ManagementFactoryHelper";
const COLLECTOR_NAME: &str = "Generational";
const UNKNOWN: i64 = -1;

/// The optional features that the beans have.
const SUPPORTED: &[&str] = &[
    "compTimeMonitoringSupport",
    "currentThreadCpuTimeSupport",
    "gcNotificationSupport",
    "objectMonitorUsageSupport",
    "otherThreadCpuTimeSupport",
    "synchronizerUsageSupport",
    "threadAllocatedMemorySupport",
    "threadContentionMonitoringSupport",
];

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/misc/VM" {
        "initialize()V" => |t: &Running| {
            t.vm().extension::<Record>();
            Ok(())
        },
    }
    "sun/management/VMManagementImpl" {
        "getVersion0()Ljava/lang/String;" => |t| vm::string::new(t, "4.0"),
        "initOptionalSupportFields()V" => |t: &Running| {
            let class = library::class(t, "sun/management/VMManagementImpl")?;
            SUPPORTED.iter().for_each(|feature| library::set_static(t, class, feature, true));
            Ok(())
        },
        "getProcessId()I" => |_: &Running| Ok(std::process::id() as i32),
        "getVmArguments0()[Ljava/lang/String;" => misc::runtime_arguments,
        "getStartupTime()J" => |t: &Running| Ok(t.vm().extension::<Record>().start_millis),
        "getUptime0()J" => |t: &Running| Ok(t.vm().extension::<Record>().start.elapsed().as_millis() as i64),
        "getAvailableProcessors()I" => processors,
        "getTotalClassCount()J" => |t: &Running| Ok((t.vm().classes.all().len() + t.vm().classes.unloaded_count()) as i64),
        "getUnloadedClassCount()J" => |t: &Running| Ok(t.vm().classes.unloaded_count() as i64),
        "getVerboseClass()Z" => no,
        "getVerboseGC()Z" => no,
        "getTotalCompileTime()J" => |t: &Running| Ok(Jit::of(t.vm()).statistics().compile_time.as_millis() as i64),
    }
    "sun/management/ClassLoadingImpl" { "setVerboseClass(Z)V" => stay_quiet }
    "sun/rmi/transport/GC" {
        "maxObjectInspectionAge()J" => |t: &Running| {
            Ok(gc::last_full_collection(t).unwrap_or(t.vm().extension::<Record>().start).elapsed().as_millis() as i64)
        },
    }
    "sun/management/MemoryImpl" {
        "setVerboseGC(Z)V" => |t: &Running, (), is_verbose| stay_quiet(t, is_verbose),
        "getMemoryUsage0(Z)Ljava/lang/management/MemoryUsage;" => usage,
        "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
        "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => managers,
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0()Ljava/lang/management/MemoryUsage;" => |t| usage(t, (), true),
        "getCollectionUsage0()Ljava/lang/management/MemoryUsage;" => |t| heap_usage(t, vm::gc::used_after_collection(t)),
        "getPeakUsage0()Ljava/lang/management/MemoryUsage;" => |t| heap_usage(t, vm::gc::peak_heap_use(t)),
        "resetPeakUsage0()V" => |t: &Running| {
            gc::reset_peak_heap_use(t);
            Ok(())
        },
        "getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;" => managers,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;" => pools,
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount()J" => |t: &Running| Ok(t.vm().heap.stats().collections as i64),
        "getCollectionTime()J" => |t: &Running| Ok((t.vm().heap.stats().pause_seconds * 1e3) as i64),
    }
    // HotSpot's options, of which this VM has none.
    "com/sun/management/internal/Flag" {
        "initialize()V" => ignore,
        "getInternalFlagCount()I" => |_: &Running| Ok(0),
        "getAllFlagNames()[Ljava/lang/String;" => |t| string_array(t, &[""; 0]),
        "getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => |_: &Running| Ok(0),
    }
);

/// What only the beans ask about a VM. It is made early in the boot.
struct Record {
    start: Instant,
    start_millis: i64,
    pool: OnceLock<Global>,
    collector: OnceLock<Global>,
}

impl Default for Record {
    fn default() -> Record {
        Record {
            start: Instant::now(),
            start_millis: current_time_millis(),
            pool: OnceLock::new(),
            collector: OnceLock::new(),
        }
    }
}

fn stay_quiet(t: &Running, is_verbose: bool) -> JResult<()> {
    if is_verbose {
        Err(t.throw("java/lang/UnsupportedOperationException", "tierup has no verbose output"))
    } else {
        Ok(())
    }
}

/// The usage of the heap, or of the other pools, of which there are none.
fn usage(t: &Running, _this: (), is_heap: bool) -> JResult<Obj<'_>> {
    if is_heap { heap_usage(t, t.vm().heap.stats().used) } else { new_usage(t, 0, 0, UNKNOWN) }
}

fn heap_usage(t: &Running, used: usize) -> JResult<Obj<'_>> {
    usage_of(t, HeapStats { used, ..t.vm().heap.stats() })
}

fn usage_of(t: &Running, stats: HeapStats) -> JResult<Obj<'_>> {
    let committed = stats.capacity.max(stats.used);
    new_usage(t, stats.used, committed, committed.max(stats.max) as i64)
}

fn new_usage(t: &Running, used: usize, committed: usize, max: i64) -> JResult<Obj<'_>> {
    library::construct(
        t,
        "java/lang/management/MemoryUsage",
        "(JJJJ)V",
        args![UNKNOWN, used as i64, committed as i64, max],
    )
}

/// An array of `interface` that holds the one bean in `cell`.
fn only_bean<'t>(
    t: &'t Running,
    interface: &str,
    cell: &OnceLock<Global>,
    create: impl FnOnce() -> JResult<Obj<'t>>,
) -> JResult<Obj<'t>> {
    let bean = cell.get().map_or_else(|| create().map(|bean| cell.get_or_init(|| Global::new(bean))), Ok)?;
    instance::array(t, library::class(t, interface)?, [bean.get(t)], Ok)
}

fn pools(t: &Running) -> JResult<Obj<'_>> {
    only_bean(t, "java/lang/management/MemoryPoolMXBean", &t.vm().extension::<Record>().pool, || {
        let factory = "createMemoryPool(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;";
        library::call_static(t, HELPER, factory, args![string::new(t, "Heap")?, true, UNKNOWN, UNKNOWN])
    })
}

fn managers(t: &Running) -> JResult<Obj<'_>> {
    only_bean(t, "java/lang/management/MemoryManagerMXBean", &t.vm().extension::<Record>().collector, || {
        // A library without the module `jdk.management` has only the plain bean.
        let detailed = "com/sun/management/internal/GarbageCollectorExtImpl";
        let class = library::find_class(t, detailed)?.map_or("sun/management/GarbageCollectorImpl", |_| detailed);
        library::construct(t, class, "(Ljava/lang/String;)V", args![string::new(t, COLLECTOR_NAME)?])
    })
}

/// Does for a VM from a snapshot what its boot would have: notes the time, and counts the library's threads.
pub fn note_restored(t: &Running) {
    t.vm().extension::<Record>();
    (1..t.vm().thread_count()).for_each(|_| threads::count_started_thread(t));
}
