//! File channels: positions, sizes, locks and transfers.

use std::os::fd::BorrowedFd;

use rustix::fs::{self, OFlags, SeekFrom};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use super::UNSUPPORTED_CASE;
use crate::system::descriptor::{Descriptor, Fd};
use crate::system::os::{Failure, checked, io};
use crate::system::wait;

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/UnixFileDispatcherImpl" {
        "force0(Ljava/io/FileDescriptor;Z)I" => |t: &Running, fd: Fd, with_metadata: bool| {
            on_file(t, fd, |fd| if with_metadata { fs::fsync(fd) } else { fs::fdatasync(fd) }).map(|()| 0)
        },
        "seek0(Ljava/io/FileDescriptor;J)J" => seek,
        "truncate0(Ljava/io/FileDescriptor;J)I" => |t: &Running, fd: Fd, size: i64| {
            on_file(t, fd, |fd| fs::ftruncate(fd, size as u64)).map(|()| 0)
        },
        "size0(Ljava/io/FileDescriptor;)J" => |t: &Running, fd: Fd| {
            io(t, || if fd.is_hosts_stream(t) { Ok(0) } else { Ok(fs::fstat(fd.get(t)?)?.st_size) })
        },
        "available0(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| io(t, || Ok(fd.available(t)?)),
        "isOther0(Ljava/io/FileDescriptor;)Z" => |t: &Running, fd: Fd| Ok(!fd.get(t).is_ok_and(|file| file.is_stored())),
        "lock0(Ljava/io/FileDescriptor;ZJJZ)I" => lock,
        "release0(Ljava/io/FileDescriptor;JJ)V" => |t: &Running, fd: Fd, start: i64, size: i64| {
            io(t, || Ok(set_lock(&*fd.get(t)?, libc::F_UNLCK, start, size)?))
        },
        "closeIntFD(I)V" => |t: &Running, fd: Fd| io(t, || Ok(fd.close(t)?)),
        "setDirect0(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| on_file(t, fd, bypass_cache),
    }
    "sun/nio/ch/FileDispatcherImpl" {
        "init0()V" => |_: &Running| Ok(()),
        "transferTo0(Ljava/io/FileDescriptor;JJLjava/io/FileDescriptor;Z)J" =>
            |t: &Running, source: Fd, position: i64, count: i64, target: Fd| {
                Ok(copy(t, (source, Some(position as u64)), (target, None), count))
            },
        "transferFrom0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;JJZ)J" =>
            |t: &Running, source: Fd, target: Fd, position: i64, count: i64| {
                Ok(copy(t, (source, None), (target, Some(position as u64)), count))
            },
    }
    "sun/nio/ch/FileKey" { "init(Ljava/io/FileDescriptor;[J)V" => identify }
);

fn on_file<T>(t: &Running, fd: Fd, call: impl Fn(BorrowedFd) -> Result<T, Errno> + Send) -> JResult<T> {
    io(t, || Ok(fd.call(t, call)?))
}

/// A negative position asks for the current one.
fn seek(t: &Running, fd: Fd, position: i64) -> JResult<i64> {
    io(t, || Ok(fs::seek(fd.get(t)?, u64::try_from(position).map_or(SeekFrom::Current(0), SeekFrom::Start))? as i64))
}

/// Gives the size of a block, to which transfers must then be aligned.
fn bypass_cache(fd: BorrowedFd) -> Result<i32, Errno> {
    fs::fcntl_setfl(fd, fs::fcntl_getfl(fd)? | OFlags::DIRECT)?;
    Ok(fs::fstatvfs(fd)?.f_frsize as i32)
}

fn identify(t: &Running, fd: Fd, into: Obj) -> JResult<()> {
    let status = on_file(t, fd, |fd| fs::fstat(fd))?;
    array::write(t, into, 0, &[status.st_dev as i64, status.st_ino as i64])
}

/// The lock belongs to the open file and not to the process, so VMs in one process exclude each other.
fn set_lock(file: &Descriptor, kind: i32, start: i64, size: i64) -> Result<(), Errno> {
    let l_len = if size == i64::MAX { 0 } else { size };
    let range = libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start: start, l_len, l_pid: 0 };
    // SAFETY: the command takes a pointer to a `flock`.
    checked(unsafe { libc::fcntl(file.raw(), libc::F_OFD_SETLK, &range) }).map(drop)
}

fn lock(t: &Running, fd: Fd, blocks: bool, start: i64, size: i64, is_shared: bool) -> JResult<i32> {
    const NO_LOCK: i32 = -1;
    const LOCKED: i32 = 0;
    const TRY_AGAIN: i32 = 2;
    io(t, || match set_lock(&*fd.get(t)?, if is_shared { libc::F_RDLCK } else { libc::F_WRLCK }, start, size) {
        Ok(()) => Ok(LOCKED),
        // Only a signal could end the system's own wait. The library retries while the channel is open.
        Err(Errno::AGAIN | Errno::ACCESS) if blocks => Ok(wait::pause(t, wait::SLICE).map(|()| TRY_AGAIN)?),
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(NO_LOCK),
        Err(errno) => Err(Failure::Os(errno)),
    })
}

/// Copies within the kernel. Where that fails, the library copies by itself and meets any real error.
fn copy(t: &Running, (source, mut from): (Fd, Option<u64>), (target, mut to): (Fd, Option<u64>), count: i64) -> i64 {
    let copied = target.get(t).and_then(|target| {
        source.call(t, |source| fs::copy_file_range(source, from.as_mut(), &target, to.as_mut(), count as usize))
    });
    copied.ok().filter(|&count| count > 0).map_or(UNSUPPORTED_CASE.into(), |count| count as i64)
}
