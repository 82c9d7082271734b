//! The lock for what belongs to the process and not to one VM.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Guards gdb's list and the start of the jitdump file, for a few instructions or system calls at a time.
///
/// While it is held, it has the id of the process. A fork stops the open VMs, but not one that is starting or closing,
/// so a child may inherit it from a thread that the child does not have. It then takes the lock over, which means that
/// what it guards must be usable after any of its holder's stores.
static HOLDER: AtomicU32 = AtomicU32::new(0);

/// Proof that this thread holds the process's lock.
pub struct Locked(());

pub fn lock() -> Locked {
    let process = std::process::id();
    while HOLDER.fetch_update(Acquire, Relaxed, |holder| (holder != process).then_some(process)).is_err() {
        std::thread::yield_now();
    }
    Locked(())
}

impl Drop for Locked {
    fn drop(&mut self) {
        HOLDER.store(0, Release);
    }
}
