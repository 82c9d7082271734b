//! The standard streams, which the host serves. It waits only briefly at a time, and the thread polls in between.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use vm::{Lock, Running};

use super::os::{Failure, IO_EXCEPTION, Outcome, checked};
use super::wait;

/// Input that was taken for a child, which did not read it.
#[derive(Default)]
struct Unread(Lock<Vec<u8>>);

/// Makes these bytes the next to be read.
pub fn give_back(t: &Running, bytes: Vec<u8>) {
    t.vm().extension::<Unread>().0.lock().splice(..0, bytes);
}

/// Gives none if no input came in the host's short wait.
pub fn try_read(t: &Running, buffer: &mut [u8]) -> Outcome<Option<usize>> {
    let unread = t.vm().extension::<Unread>();
    let mut unread = unread.0.lock();
    if !unread.is_empty() {
        let count = unread.len().min(buffer.len());
        buffer[..count].copy_from_slice(unread.drain(..count).as_slice());
        return Ok(Some(count));
    }
    drop(unread);
    ask_host(t, |host| host.read(buffer))
}

pub fn read(t: &Running, buffer: &mut [u8]) -> Outcome<usize> {
    loop {
        if let Some(count) = try_read(t, buffer)? {
            return Ok(count);
        }
        wait::check_interrupt(t)?;
    }
}

/// Writes everything, unless the wait is interrupted.
pub fn write(t: &Running, descriptor: i32, bytes: &[u8]) -> Outcome<usize> {
    let mut written = 0;
    while written < bytes.len() {
        written += ask_host(t, |host| host.write(descriptor, &bytes[written..]))?.unwrap_or(0);
        if written < bytes.len() {
            t.poll()?;
            if let Err(errno) = wait::check_interrupt(t) {
                return if written > 0 { Ok(written) } else { Err(errno.into()) };
            }
        }
    }
    Ok(written)
}

/// Lets the other end of a stream of the process see that Java has closed it. The number stays taken, and the host
/// keeps standard error for its own messages.
pub fn disconnect(descriptor: i32) -> Result<(), Errno> {
    if descriptor == libc::STDERR_FILENO {
        return Ok(());
    }
    let nothing = rustix::fs::open("/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
    // SAFETY: the host has given the stream to Java, and its number stays open.
    checked(unsafe { libc::dup2(nothing.as_raw_fd(), descriptor) }).map(drop)
}

fn ask_host(t: &Running, transfer: impl FnOnce(&dyn vm::Host) -> io::Result<usize> + Send) -> Outcome<Option<usize>> {
    let host = &*t.vm().config.host;
    let error = match t.waiting(|| transfer(host)) {
        Ok(count) => return Ok(Some(count)),
        Err(error) => error,
    };
    t.poll()?;
    match Errno::from_io_error(&error) {
        _ if error.kind() == ErrorKind::Interrupted => Ok(None),
        Some(errno) => Err(Failure::Os(errno)),
        None => Err(t.throw(IO_EXCEPTION, error.to_string()).into()),
    }
}
