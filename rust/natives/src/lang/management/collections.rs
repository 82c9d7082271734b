//! The collector bean's details of single collections: the last one on request, and each in a notification.
//!
//! The first listener starts the thread that sends those.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use bytecode::Type;
use vm::gc::reports::{self, Cause, Report};
use vm::native::Binding;
use vm::{Global, JResult, Obj, Running, Value, args, array, call, instance, library, natives, string, threads};

use super::{COLLECTOR_NAME, Record, usage_of};
use crate::lang::system::current_time_millis;

pub static NATIVES: &[Binding] = natives!(
    // Beyond the standard attributes there is one, as on HotSpot.
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes(Ljava/lang/management/GarbageCollectorMXBean;)I" => |_: &Running| Ok(1),
        "fillGcAttributeInfo(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/String;[C\
         [Ljava/lang/String;)V" => describe_attributes,
        "getLastGcInfo0(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/Object;[C\
         [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;)Lcom/sun/management/GcInfo;" => last_info,
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled(Lcom/sun/management/GarbageCollectorMXBean;Z)V" => set_notifying,
    }
);

#[derive(Default)]
struct Notifier {
    /// The process in which the thread runs, or zero. The child of a fork needs a new one.
    process: AtomicU32,
}

fn describe_attributes(
    t: &Running,
    _this: (),
    _bean: (),
    _count: (),
    names: Obj,
    types: Obj,
    texts: Obj,
) -> JResult<()> {
    names.set_element(0, string::new(t, "GcThreadCount")?);
    texts.set_element(0, string::new(t, "How many threads collected")?);
    array::write(t, types, 0, &[u16::from(b'I')])
}

fn last_info<'t>(t: &'t Running, builder: Obj) -> JResult<Option<Obj<'t>>> {
    reports::last(t).map(|report| info(t, builder, &report)).transpose()
}

/// A `GcInfo`.
fn info<'t>(t: &'t Running, builder: Obj, report: &Report) -> JResult<Obj<'t>> {
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                      [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let boot = t.vm().extension::<Record>().start;
    let uptime = |instant: Instant| instant.saturating_duration_since(boot).as_millis() as i64;
    let usage_class = library::class(t, "java/lang/management/MemoryUsage")?;
    let pools = |stats| instance::array(t, usage_class, [stats], |stats| usage_of(t, stats));
    let before = pools(report.before)?;
    let after = pools(report.after)?;
    let workers = library::boxed(t, Type::Int, Value::Int(report.workers as i32))?;
    let attributes = instance::array(t, t.known().object, [workers], Ok)?;
    let id = report.after.collections as i64;
    let values = args![builder, id, uptime(report.started), uptime(report.ended), before, after, attributes];
    library::construct(t, "com/sun/management/GcInfo", descriptor, values)
}

fn set_notifying(t: &Running, _this: (), bean: Obj, is_enabled: bool) -> JResult<()> {
    reports::set_wanted(t, is_enabled);
    // The caller holds the bean's lock.
    let process = &t.vm().extension::<Notifier>().process;
    if !is_enabled || process.load(Relaxed) == std::process::id() {
        return Ok(());
    }
    let bean = Global::new(bean);
    let notify_for_ever = move |t: &Running| loop {
        let report = reports::next(t)?;
        // The library has printed what a listener threw.
        t.scope(|t| notify(t, bean.get(t), &report).or_else(|_| t.catch().map(drop)))?;
    };
    threads::start_helper(t.vm(), "Notification Thread", notify_for_ever)
        .map_err(|error| t.throw("java/lang/OutOfMemoryError", format!("unable to create native thread: {error}")))?;
    process.store(std::process::id(), Relaxed);
    Ok(())
}

/// The actions, and the causes that HotSpot has too, are in its words, which monitoring libraries look for.
fn notify(t: &Running, bean: Obj, report: &Report) -> JResult<()> {
    let builder = call::on(t, bean, "getGcInfoBuilder()Lcom/sun/management/internal/GcInfoBuilder;", &[])?;
    let name = string::new(t, COLLECTOR_NAME)?;
    let action = string::new(t, if report.is_full { "end of major GC" } else { "end of minor GC" })?;
    let cause = match report.cause {
        Cause::Allocation => "Allocation Failure",
        Cause::Program => "System.gc()",
        Cause::Vm => "Requested by the VM",
    };
    let signature = "createGCNotification(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;\
                     Lcom/sun/management/GcInfo;)V";
    let values = args![current_time_millis(), name, action, string::new(t, cause)?, info(t, builder, report)?];
    call::on(t, bean, signature, values)
}
