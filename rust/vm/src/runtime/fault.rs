//! Faults in mapped files, which Java sees as an `InternalError`.
//!
//! The signal's handler only marks the thread, since it may have stopped between any two instructions. The error is
//! thrown a little later: at the thread's next poll that can throw, or before its call ends.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{JResult, Requests, Running, Thrown, Vm, walk};

impl Vm {
    /// Marks the calling OS thread, and says whether it is one of this VM's. It does not allocate, and its locks are
    /// never held during an access to a mapping.
    pub fn note_fault(&self) -> bool {
        // SAFETY: the call has no preconditions.
        let os_id = unsafe { libc::gettid() };
        let threads = self.threads.by_id.lock();
        let mut is_known = false;
        for thread in threads.iter().flatten().filter(|thread| thread.os_id() == Some(os_id)) {
            thread.request(Requests::FAULT);
            is_known = true;
        }
        is_known
    }
}

impl Running {
    #[inline]
    pub(super) fn has_faulted(&self) -> bool {
        self.carrier().requests.load(Relaxed) & Requests::FAULT.bits() != 0
    }

    /// Throws the error for a fault that no poll has met yet.
    #[inline]
    pub fn check_fault(&self) -> JResult<()> {
        if self.has_faulted() { Err(self.throw_fault()) } else { Ok(()) }
    }

    #[cold]
    fn throw_fault(&self) -> Thrown {
        self.carrier().requests.fetch_and(!Requests::FAULT.bits(), SeqCst);
        // Compiled code has no edge from a poll to a handler.
        walk::redirect_frames(self.thread(), |_| true);
        self.throw("java/lang/InternalError", "a fault occurred in an unsafe memory access operation")
    }
}
