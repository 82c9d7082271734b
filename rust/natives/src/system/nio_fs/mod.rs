//! `sun.nio.fs`, which serves `java.nio.file`. Failures are thrown as `UnixException`, which the
//! library translates.

pub mod attributes;
pub mod files;
pub mod mounts;
pub mod users;
pub mod watch;

use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::io::{Errno, retry_on_intr};
use vm::{JResult, Running, args, library};

use super::descriptor::Fd;
use super::os::{Address, Outcome, attempt};
use super::policy;

/// The descriptor that stands for the working directory.
const HERE: Fd = Fd(libc::AT_FDCWD);

/// One of the policy's checks of a path.
type Check = fn(&Running, &Path) -> JResult<()>;
const READ: Check = policy::check_read;
const WRITE: Check = policy::check_write;

fn unix<T>(t: &Running, work: impl FnOnce() -> Outcome<T>) -> JResult<T> {
    attempt(work, |errno| {
        Err(t.throw_object(library::construct(t, "sun/nio/fs/UnixException", "(I)V", args![errno.raw_os_error()])?))
    })
}

/// Where the policy takes an open file to be.
fn location(fd: Fd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.0).into()
}

/// Makes a call on a path that is relative to a directory, if the policy allows it.
fn at<T>(
    t: &Running,
    check: Check,
    directory: Fd,
    path: Address,
    call: impl Fn(BorrowedFd, &Path) -> Result<T, Errno> + Sync,
) -> Outcome<T> {
    let path = path.path();
    if directory == HERE {
        check(t, path)?;
        return Ok(t.waiting(|| retry_on_intr(|| call(CWD, path)))?);
    }
    check(t, &location(directory).join(path))?;
    let directory = directory.get(t)?;
    Ok(t.waiting(|| retry_on_intr(|| call(directory.as_fd(), path)))?)
}

/// A call that changes the file at a path.
fn change(t: &Running, path: Address, call: impl Fn(&Path) -> Result<(), Errno> + Sync) -> JResult<()> {
    unix(t, || at(t, WRITE, HERE, path, |_, path| call(path)))
}

/// A call that changes the attributes of an open file, which may be open only for reading.
fn change_open(t: &Running, fd: Fd, call: impl Fn(BorrowedFd) -> Result<(), Errno> + Send) -> JResult<()> {
    WRITE(t, &location(fd))?;
    on_open(t, fd, call)
}

fn on_open<T>(t: &Running, fd: Fd, call: impl Fn(BorrowedFd) -> Result<T, Errno> + Send) -> JResult<T> {
    unix(t, || Ok(fd.call(t, call)?))
}
