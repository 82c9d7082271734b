//! The operating system's bean. Its figures are for the whole process, Python included, and within its container.

use std::time::Instant;

use vm::native::Binding;
use vm::{JResult, Lock, Running, natives};

use super::UNKNOWN;
use crate::lang::ignore;
use crate::lang::system::read_clock;
use crate::system::machine;

pub static NATIVES: &[Binding] = natives!("com/sun/management/internal/OperatingSystemImpl" {
    "initialize0()V" => ignore,
    "getProcessCpuTime0()J" => |_: &Running| Ok(process_time().unwrap_or(UNKNOWN)),
    "getTotalMemorySize0()J" => |t: &Running| Ok(machine::memory(t.vm().config.flags.uses_container) as i64),
    "getFreeMemorySize0()J" => |t: &Running| Ok(machine::free_memory(t.vm().config.flags.uses_container) as i64),
    "getTotalSwapSpaceSize0()J" => |_: &Running| memory(|info| info.totalswap),
    "getFreeSwapSpaceSize0()J" => |_: &Running| memory(|info| info.freeswap),
    "getCommittedVirtualMemorySize0()J" => |_: &Running| {
        Ok(first_line("/proc/self/statm").first().map_or(UNKNOWN, |pages| pages * setting(libc::_SC_PAGESIZE)))
    },
    "getMaxFileDescriptorCount0()J" => |_: &Running| Ok(setting(libc::_SC_OPEN_MAX)),
    "getOpenFileDescriptorCount0()J" => |_: &Running| {
        // The listing has a descriptor of its own.
        Ok(std::fs::read_dir("/dev/fd").map_or(UNKNOWN, |entries| entries.count() as i64 - 1))
    },
    "getProcessCpuLoad0()D" => process_load,
    "getCpuLoad0()D" => system_load,
});

/// A load is the busy share of the time since it was last asked for.
#[derive(Default)]
struct Loads {
    process: Lock<(i64, i64)>,
    system: Lock<(i64, i64)>,
}

fn load_since(last: &Lock<(i64, i64)>, busy: i64, total: i64) -> f64 {
    let (busy_before, total_before) = std::mem::replace(&mut *last.lock(), (busy, total));
    ((busy - busy_before) as f64 / (total - total_before).max(1) as f64).clamp(0.0, 1.0)
}

fn process_load(t: &Running) -> JResult<f64> {
    let elapsed = Instant::now().duration_since(t.vm().extension::<super::Record>().start).as_nanos() as i64;
    let total = elapsed * i64::from(machine::processor_count(&t.vm().config.flags));
    let last = &t.vm().extension::<Loads>().process;
    Ok(process_time().map_or(UNKNOWN as f64, |busy| load_since(last, busy, total)))
}

fn system_load(t: &Running) -> JResult<f64> {
    let [user, nice, system, idle, waiting, hard, soft, stolen, ..] = first_line("/proc/stat")[..] else {
        return Ok(UNKNOWN as f64);
    };
    let busy = user + nice + system + hard + soft + stolen;
    Ok(load_since(&t.vm().extension::<Loads>().system, busy, busy + idle + waiting))
}

fn process_time() -> Option<i64> {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The numbers on the first line of a file.
fn first_line(path: &str) -> Vec<i64> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.lines().take(1).flat_map(str::split_whitespace).flat_map(str::parse).collect()
}

fn setting(name: libc::c_int) -> i64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(name) }
}

fn memory(figure: fn(&rustix::system::Sysinfo) -> u64) -> JResult<i64> {
    let info = rustix::system::sysinfo();
    Ok((figure(&info) * u64::from(info.mem_unit)) as i64)
}
