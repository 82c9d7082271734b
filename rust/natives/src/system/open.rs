//! Opening a file in a way that others can end.
//!
//! The system's own wait, for the other end of a named pipe or for a lease, ends only by a signal. So no open blocks,
//! and the waiting is done here.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, SpliceFlags, pipe_with, tee};
use vm::Running;

use super::descriptor::{Fd, adopt};
use super::os::{Failure, Outcome};
use super::wait;

/// Opens a file for the VM. The caller has asked the policy.
pub fn open_at(t: &Running, directory: BorrowedFd, path: &Path, flags: OFlags, mode: Mode) -> Outcome<Fd> {
    let fd = Fd(adopt(t, open_when_possible(t, directory, path, flags, mode)?)?);
    let file = fd.get(t)?;
    if file.file_type == FileType::Fifo
        && flags & OFlags::ACCMODE == OFlags::RDONLY
        && let Err(failure) = await_writer(t, file.as_fd())
    {
        let _ = fd.close(t);
        return Err(failure);
    }
    Ok(fd)
}

fn open_when_possible(t: &Running, directory: BorrowedFd, path: &Path, flags: OFlags, mode: Mode) -> Outcome<OwnedFd> {
    let is_pipe = || {
        let status = fs::statat(directory, path, AtFlags::empty());
        status.is_ok_and(|status| FileType::from_raw_mode(status.st_mode) == FileType::Fifo)
    };
    let mut start = None;
    loop {
        match t.waiting(|| fs::openat(directory, path, flags | OFlags::CLOEXEC | OFlags::NONBLOCK, mode)) {
            Err(Errno::INTR | Errno::AGAIN) => {}
            // It has no reader yet.
            Err(Errno::NXIO) if is_pipe() => {}
            opened => return Ok(opened?),
        }
        wait::pause(t, wait::backoff(*start.get_or_insert_with(Instant::now)))?;
    }
}

/// Until a named pipe has had a writer, a read would take it to be at its end.
fn await_writer(t: &Running, pipe: BorrowedFd) -> Outcome<()> {
    let (_sink, scratch) = pipe_with(PipeFlags::CLOEXEC)?;
    let start = Instant::now();
    let mut timeout = Duration::ZERO;
    // A writer that has written nothing raises no event. But `tee`, which takes no input away, would wait for it.
    while tee(pipe, &scratch, 1, SpliceFlags::NONBLOCK) != Err(Errno::AGAIN) {
        match wait::until_ready(t, pipe, PollFlags::IN, Some(timeout)) {
            Ok(events) if !events.is_empty() => break,
            Ok(_) | Err(Failure::Os(Errno::INTR)) => t.poll()?,
            Err(failure) => return Err(failure),
        }
        timeout = wait::backoff(start);
    }
    Ok(())
}
