//! How much memory and how many processors the process may use: the machine's, within the limits of its container.

mod cgroup;

use std::path::Path;

use vm::Flags;

use self::cgroup::Groups;

fn groups(uses_container: bool) -> Option<Groups<'static>> {
    uses_container.then(|| Groups::of_process(Path::new("/")))?
}

/// In bytes.
pub fn memory(uses_container: bool) -> u64 {
    let info = rustix::system::sysinfo();
    let physical = info.totalram * u64::from(info.mem_unit);
    groups(uses_container).and_then(|groups| groups.memory_limit()).map_or(physical, |limit| limit.min(physical))
}

pub fn free_memory(uses_container: bool) -> u64 {
    let info = rustix::system::sysinfo();
    let physical = info.freeram * u64::from(info.mem_unit);
    let free = groups(uses_container).and_then(|groups| groups.free_memory().or_else(|| groups.memory_limit()));
    free.map_or(physical, |free| free.min(physical))
}

pub fn processor_count(flags: &Flags) -> u32 {
    flags.processors.unwrap_or_else(|| {
        let quota = groups(flags.uses_container).and_then(|groups| groups.processor_limit());
        usable_processors().min(quota.unwrap_or(u32::MAX)).max(1)
    })
}

/// Those that the calling thread may run on, which takes in a `cpuset`.
fn usable_processors() -> u32 {
    // SAFETY: zeros are a valid set, and its size is passed with it.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        match libc::sched_getaffinity(0, size_of_val(&set), &mut set) {
            0 => libc::CPU_COUNT(&set) as u32,
            _ => libc::sysconf(libc::_SC_NPROCESSORS_ONLN) as u32,
        }
    }
}
