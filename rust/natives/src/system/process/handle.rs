//! `ProcessHandleImpl`, which reads `/proc`. A process is known by its id and its starting time,
//! since ids are used again.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::process::{Pid, Signal, kill_process};
use vm::native::Binding;
use vm::{JResult, Lock, Obj, Running, instance, natives, string};

use crate::system::nio_fs::users::name_of_user;
use crate::system::os::os_string;
use crate::system::policy;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ProcessHandleImpl" {
        "getCurrentPid0()J" => |_: &Running| Ok(i64::from(std::process::id())),
        "isAlive0(J)J" => |t: &Running, id: i64| Ok(Status::of(t, id).map_or(-1, |status| status.started)),
        "parent0(JJ)J" => |t: &Running, id: i64, started: i64| {
            Ok(Status::of_same(t, id, started).map_or(-1, |status| status.parent))
        },
        "getProcessPids0(J[J[J[J)I" => list,
        "destroy0(JJZ)Z" => destroy,
    }
    "java/lang/ProcessHandleImpl$Info" { "info0(J)V" => describe }
);

struct Status {
    parent: i64,
    /// In milliseconds since the epoch.
    started: i64,
    /// In nanoseconds.
    processor_time: i64,
}

impl Status {
    fn of(t: &Running, id: i64) -> Option<Status> {
        Status::read(id, boot_time(t)?)
    }

    /// A starting time of zero matches any.
    fn of_same(t: &Running, id: i64, started: i64) -> Option<Status> {
        Status::of(t, id).filter(|status| started == 0 || status.started == started)
    }

    fn read(id: i64, boot_time: i64) -> Option<Status> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The second field is the name in brackets, which may hold anything.
        let fields = Vec::from_iter(str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace());
        let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
        let ticks = rustix::param::clock_ticks_per_second() as i64;
        Some(Status {
            parent: field(4)?,
            started: boot_time * 1000 + field(22)? * 1000 / ticks,
            processor_time: (field(14)? + field(15)?) * (1_000_000_000 / ticks),
        })
    }
}

/// In seconds since the epoch. It is read once: the system's figure moves whenever the clock is set, after which no
/// process would match its starting time.
#[derive(Default)]
struct BootTime(Lock<Option<i64>>);

fn boot_time(t: &Running) -> Option<i64> {
    let read =
        || fs::read_to_string("/proc/stat").ok()?.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok());
    let known = t.vm().extension::<BootTime>();
    let mut known = known.0.lock();
    *known = known.or_else(read);
    *known
}

pub fn pid(id: i64) -> Option<Pid> {
    Pid::from_raw(i32::try_from(id).ok().filter(|&id| id > 0)?)
}

/// Lists the children of `parent`, or all processes for zero. Gives their number, also if they do not fit.
fn list(t: &Running, parent: i64, ids: Obj, parents: Option<Obj>, starts: Option<Obj>) -> JResult<i32> {
    let boot_time = boot_time(t);
    let found = t.waiting(|| {
        let entries = fs::read_dir("/proc").ok()?;
        let boot_time = boot_time?;
        let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let processes = ids.filter_map(|id| Some((id, Status::read(id, boot_time)?)));
        Some(Vec::from_iter(processes.filter(|(_, status)| parent == 0 || status.parent == parent)))
    });
    let found = found.ok_or_else(|| t.throw("java/lang/RuntimeException", "Unable to open /proc"))?;
    for (index, (id, status)) in found.iter().enumerate().take(ids.length()) {
        ids.set_element(index, *id);
        parents.inspect(|parents| parents.set_element(index, status.parent));
        starts.inspect(|starts| starts.set_element(index, status.started));
    }
    Ok(found.len() as i32)
}

fn destroy(t: &Running, id: i64, started: i64, by_force: bool) -> JResult<bool> {
    policy::check_processes(t, &format!("end process {id}"))?;
    let target = Status::of_same(t, id, started).and(pid(id));
    Ok(target.is_some_and(|pid| kill_process(pid, if by_force { Signal::KILL } else { Signal::TERM }).is_ok()))
}

fn describe(t: &Running, info: Obj, id: i64) -> JResult<()> {
    let Some(status) = Status::of(t, id) else { return Ok(()) };
    info.set("startTime", status.started);
    info.set("totalTime", status.processor_time);
    let user = fs::metadata(format!("/proc/{id}")).ok().and_then(|directory| name_of_user(t, directory.uid()));
    info.set("user", user.map(|name| string::new(t, &name.to_string_lossy())).transpose()?);

    let line = fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
    let Some(line) = line.strip_suffix(&[0]) else { return Ok(()) };
    let mut words = Vec::from_iter(line.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned()));
    if let Ok(executable) = fs::read_link(format!("/proc/{id}/exe")) {
        words[0] = executable.into();
    }
    info.set("command", os_string(t, &words[0])?);
    info.set("commandLine", os_string(t, words.join(OsStr::new(" ")))?);
    info.set("arguments", instance::array(t, t.known().string, &words[1..], |word| os_string(t, word))?);
    Ok(())
}
