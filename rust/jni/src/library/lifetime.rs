//! Whether a library can be closed with its VM. It cannot while a thread or a handler may still run its code.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::elf::SharedObject;

/// What the C compiler links to unasked. Any other library may have been given the address of a callback.
const SYSTEM: [&str; 7] = ["ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libm.so", "libpthread.so", "librt.so"];

/// These leave an address with the C library that closing does not take back.
const LASTING: [&str; 6] = ["on_exit", "pthread_key_create", "putenv", "sigaction", "signal", "tss_create"];

pub enum Lifetime {
    Vm,
    /// That of the VM if the process then has none but these threads, which were there before the library.
    VmUnlessThreads(BTreeSet<OsString>),
    Process,
}

impl Lifetime {
    /// For a library that is not the JDK's, before it is opened.
    pub fn of(file: &SharedObject) -> Lifetime {
        let is_system = |name: &str| SYSTEM.iter().any(|prefix| name.starts_with(prefix));
        let is_contained = file.needed().all(is_system) && !LASTING.iter().any(|name| file.mentions(name));
        is_contained.then(threads).flatten().map_or(Lifetime::Process, Lifetime::VmUnlessThreads)
    }

    /// The VM has just gone.
    pub fn is_over(&self) -> bool {
        match self {
            Lifetime::Vm => true,
            Lifetime::VmUnlessThreads(older) => threads().is_some_and(|all| all.is_subset(older)),
            Lifetime::Process => false,
        }
    }
}

fn threads() -> Option<BTreeSet<OsString>> {
    std::fs::read_dir("/proc/self/task").ok()?.map(|entry| Some(entry.ok()?.file_name())).collect()
}
