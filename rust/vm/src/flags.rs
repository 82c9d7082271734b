//! What the `java` launcher's flags change beyond the heap and the stacks, and the end that one of them asks for.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Abort, Thread, Thrown};

/// The status with which `-XX:+ExitOnOutOfMemoryError` ends a program.
const OUT_OF_MEMORY_STATUS: i32 = 3;

#[derive(Clone, Debug)]
pub struct Flags {
    /// The options as the program is told of them. Without them it sees its properties.
    pub arguments: Option<Vec<String>>,
    /// The number of processors to report, in place of the system's.
    pub processors: Option<u32>,
    /// Whether the limits of the process's control groups count.
    pub uses_container: bool,
    /// Whether `assert` is checked in the class library.
    pub system_assertions: bool,
    /// Whether `System.gc` collects.
    pub explicit_collections: bool,
    /// The most frames in a stack trace.
    pub trace_depth: usize,
    /// A shell command to run when the heap is first exhausted.
    pub on_out_of_memory: Option<String>,
    pub after_out_of_memory: AfterOutOfMemory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterOutOfMemory {
    Throw,
    Exit,
    Crash,
}

impl Default for Flags {
    fn default() -> Flags {
        Flags {
            arguments: None,
            processors: None,
            uses_container: true,
            system_assertions: false,
            explicit_collections: true,
            trace_depth: 1024,
            on_out_of_memory: None,
            after_out_of_memory: AfterOutOfMemory::Throw,
        }
    }
}

#[derive(Default)]
struct HasRunOutOfMemory(AtomicBool);

impl Thread {
    /// Ends the VM with a status, and runs no shutdown hook.
    pub fn halt(&self, status: i32) -> Thrown {
        let reason = self.vm.terminate(Abort::Exit(status));
        self.vm.config.host.halted();
        self.abort(reason)
    }

    /// Does what the flags ask for when the heap is exhausted. Gives the abort if that ends the VM.
    #[cold]
    pub(crate) fn act_on_exhaustion(&self) -> Option<Thrown> {
        let flags = &self.vm.config.flags;
        let is_first = || !self.vm.extension::<HasRunOutOfMemory>().0.swap(true, Ordering::Relaxed);
        if let Some(command) = flags.on_out_of_memory.as_ref().filter(|_| is_first()) {
            let command = command.replace("%p", &std::process::id().to_string());
            if let Err(error) = self.waiting(|| Command::new("/bin/sh").args(["-c", &command]).status()) {
                eprintln!("tierup: cannot run {command}: {error}");
            }
        }
        // Not through Java's streams, which would need the heap.
        let announce = |action: &str| {
            let line = format!("{action} due to java.lang.OutOfMemoryError: Java heap space\n");
            let _ = self.waiting(|| self.vm.config.host.write(1, line.as_bytes()));
        };
        match flags.after_out_of_memory {
            AfterOutOfMemory::Throw => None,
            AfterOutOfMemory::Exit => {
                announce("Terminating");
                Some(self.halt(OUT_OF_MEMORY_STATUS))
            }
            AfterOutOfMemory::Crash => {
                announce("Aborting");
                std::process::abort()
            }
        }
    }
}
