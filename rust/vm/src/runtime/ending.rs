//! How Java ends its own VM: by `halt`, or by running out of memory under a flag that asks for it.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Abort, AfterOutOfMemory, Running, Thrown};

/// The status with which `-XX:+ExitOnOutOfMemoryError` ends a program.
const OUT_OF_MEMORY_STATUS: i32 = 3;

#[derive(Default)]
struct HasRunOutOfMemory(AtomicBool);

/// Ends the VM with a status, and runs no shutdown hook.
pub fn halt(t: &Running, status: i32) -> Thrown {
    let reason = t.vm().terminate(Abort::Exit(status));
    t.vm().config.host.halted();
    t.abort(reason)
}

/// Does what the flags ask for when the heap is exhausted. Gives the abort if that ends the VM.
#[cold]
pub(crate) fn act_on_exhaustion(t: &Running) -> Option<Thrown> {
    let flags = &t.vm().config.flags;
    let is_first = || !t.vm().extension::<HasRunOutOfMemory>().0.swap(true, Ordering::Relaxed);
    if let Some(command) = flags.on_out_of_memory.as_ref().filter(|_| is_first()) {
        let command = command.replace("%p", &std::process::id().to_string());
        if let Err(error) = t.waiting(|| Command::new("/bin/sh").args(["-c", &command]).status()) {
            eprintln!("tierup: cannot run {command}: {error}");
        }
    }
    // Not through Java's streams, which would need the heap.
    let announce = |action: &str| {
        let line = format!("{action} due to java.lang.OutOfMemoryError: Java heap space\n");
        let host = &t.vm().config.host;
        let _ = t.waiting(|| host.write(1, line.as_bytes()));
    };
    match flags.after_out_of_memory {
        AfterOutOfMemory::Throw => None,
        AfterOutOfMemory::Exit => {
            announce("Terminating");
            Some(halt(t, OUT_OF_MEMORY_STATUS))
        }
        AfterOutOfMemory::Crash => {
            announce("Aborting");
            std::process::abort()
        }
    }
}
