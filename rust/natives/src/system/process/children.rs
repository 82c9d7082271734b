//! Awaiting processes. Each child is reaped: by the library's thread for it, or else by one that outlives the VM.

use std::time::Instant;

use rustc_hash::FxHashMap;
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use vm::native::Binding;
use vm::{JResult, Lock, Running, natives};

use super::handle::pid;
use super::relay::Relay;
use crate::system::wait;

pub static NATIVES: &[Binding] = natives!("java/lang/ProcessHandleImpl" { "waitForProcessExit0(JZ)I" => await_exit });

const NOT_A_CHILD: i32 = -2;
const REAPER_STACK: usize = 64 << 10;

/// The children that no thread has begun to await.
#[derive(Default)]
struct Children(Lock<FxHashMap<Pid, Child>>);

struct Child {
    /// None once it has been reaped.
    pid: Option<Pid>,
    relay: Relay,
}

impl Drop for Child {
    fn drop(&mut self) {
        let Some(pid) = self.pid.filter(|&pid| status_of(pid, true).is_none()) else { return };
        let reap = move || retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED)).is_ok();
        // If the system has no thread to spare, the child is reaped when the process ends.
        let _ = std::thread::Builder::new().name("tierup-reaper".to_owned()).stack_size(REAPER_STACK).spawn(reap);
    }
}

pub(super) fn add(t: &Running, pid: Pid, relay: Relay) {
    t.vm().extension::<Children>().0.lock().insert(pid, Child { pid: Some(pid), relay });
}

/// In the child of a fork, whose siblings they are.
pub fn forget_children(t: &Running) {
    t.vm().extension::<Children>().0.lock().drain().for_each(|(_, mut child)| child.pid = None);
}

/// The exit status as Java reports it, or none while the process runs.
fn status_of(pid: Pid, reaps: bool) -> Option<i32> {
    let mut options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
    options.set(WaitIdOptions::NOWAIT, !reaps);
    match waitid(WaitId::Pid(pid), options) {
        Ok(end) => {
            end.map(|end| end.exit_status().or(end.terminating_signal().map(|signal| 128 + signal)).unwrap_or(-1))
        }
        Err(Errno::CHILD) => Some(NOT_A_CHILD),
        Err(_) => Some(-1),
    }
}

fn await_exit(t: &Running, id: i64, reaps: bool) -> JResult<i32> {
    let Some(pid) = pid(id) else { return Ok(NOT_A_CHILD) };
    let mut child = reaps.then(|| t.vm().extension::<Children>().0.lock().remove(&pid)).flatten();
    let mut quiet_since = Instant::now();
    loop {
        if let Some(status) = status_of(pid, reaps) {
            if let Some(child) = &mut child {
                child.pid = None;
                std::mem::take(&mut child.relay).finish(t)?;
            }
            return Ok(status);
        }
        if child.as_mut().map_or(Ok(false), |child| child.relay.step(t))? {
            quiet_since = Instant::now();
        }
        // Only a signal could end the system's own wait.
        wait::pause(t, wait::backoff(quiet_since))?;
    }
}
