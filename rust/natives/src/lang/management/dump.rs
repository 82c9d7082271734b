//! Every thread's stack as text, in the form that `jstack` prints. It runs no Java and allocates no object, so it works
//! in a deadlock and with a full heap.

use std::fmt::Write;

use vm::{Activation, Obj, Running, World, status, threads};

use super::threads::{holder, id_of, monitors_of, status_of, wait_of};
use crate::lang::thread::frames_of;

pub fn dump_threads(t: &Running) -> String {
    t.stop_world(|world| {
        let mut all = Vec::from_iter(world.threads.iter().filter_map(|thread| world.object_of(thread)));
        all.sort_by_key(|&thread| id_of(thread));
        all.into_iter().filter_map(|thread| describe(t, world, thread)).collect()
    })
}

/// `None` for a thread that has ended.
fn describe<'t>(t: &'t Running, world: &World, thread: Obj<'t>) -> Option<String> {
    let record = threads::of(t, thread)?;
    let frames = frames_of(world, thread, false)?;
    let name = thread.get::<Option<Obj>>("name").map(Obj::text).unwrap_or_default();
    let daemon = if holder(thread).is_none_or(|holder| holder.get("daemon")) { " daemon" } else { "" };
    let os_id = record.os_id().map(|id| format!(" nid={id}")).unwrap_or_default();
    let mut text = format!("\"{name}\" #{}{daemon}{os_id}\n", id_of(thread));
    let _ = writeln!(text, "   java.lang.Thread.State: {}", state_name(status_of(thread)));

    // A monitor's depth counts the hidden frames too.
    let all_frames = world.activations(&record);
    let held = monitors_of(t, world, &record, all_frames.len());
    let shown = all_frames.into_iter().zip(0..).filter(|(frame, _)| !frame.method.is_hidden()).take(frames.len());
    let mut wait = wait_of(t, world, thread);
    for (frame, depth) in shown {
        let _ = writeln!(text, "\tat {}", place(frame));
        if let Some(wait) = wait.take() {
            let verb = if status_of(thread) == status::BLOCKED { "waiting to lock" } else { "waiting on" };
            let owner = wait.owner.map(|owner| format!(", held by #{}", id_of(owner))).unwrap_or_default();
            let _ = writeln!(text, "\t- {verb} {}{owner}", lock_name(wait.lock));
        }
        for held in held.iter().filter(|held| held.depth == depth) {
            let _ = writeln!(text, "\t- locked {}", lock_name(held.lock));
        }
    }
    Some(text + "\n")
}

fn state_name(status: i32) -> &'static str {
    // The bits that tell the kinds of waiting apart are left out.
    const WAITS_FOR_GOOD: i32 = 0x10;
    const WAITS_FOR_A_TIME: i32 = 0x20;
    match status {
        status::BLOCKED => "BLOCKED",
        _ if status & WAITS_FOR_GOOD != 0 => "WAITING",
        _ if status & WAITS_FOR_A_TIME != 0 => "TIMED_WAITING",
        _ => "RUNNABLE",
    }
}

fn lock_name(lock: Obj) -> String {
    format!("<{:#018x}> (a {})", lock.raw().0, lock.class().java_name())
}

/// As a stack trace prints it.
fn place(Activation { method, pc }: Activation) -> String {
    let file = method.holder.definition().and_then(|definition| definition.source_file.as_deref());
    let source = match (file, method.line(pc.unwrap_or(0))) {
        _ if method.is_native() => "Native Method".to_owned(),
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.to_owned(),
        (None, _) => "Unknown Source".to_owned(),
    };
    format!("{}.{}({source})", method.holder.java_name(), method.name)
}
