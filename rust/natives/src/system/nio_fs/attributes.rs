//! Reading and changing the attributes of files.

use std::os::fd::BorrowedFd;
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, Gid, Mode, Statx, StatxFlags, Timespec, Timestamps, Uid, XattrFlags, makedev};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::{HERE, READ, WRITE, at, change, change_open, on_open, unix};
use crate::system::descriptor::Fd;
use crate::system::os::{Address, Outcome, attempt};

pub static NATIVES: &[Binding] = natives!("sun/nio/fs/UnixNativeDispatcher" {
    "stat0(JLsun/nio/fs/UnixFileAttributes;)I" => |t: &Running, path: Address, into: Obj| {
        attempt(|| stat(t, HERE, path, 0, into).map(|()| 0), |errno| Ok(errno.raw_os_error()))
    },
    "lstat0(JLsun/nio/fs/UnixFileAttributes;)V" => |t: &Running, path: Address, into: Obj| {
        unix(t, || stat(t, HERE, path, libc::AT_SYMLINK_NOFOLLOW, into))
    },
    "fstatat0(IJILsun/nio/fs/UnixFileAttributes;)V" => |t: &Running, directory: Fd, path: Address, flags: i32, into: Obj| {
        unix(t, || stat(t, directory, path, flags, into))
    },
    "fstat0(ILsun/nio/fs/UnixFileAttributes;)V" => |t: &Running, fd: Fd, into: Obj| {
        on_open(t, fd, |fd| status(fd, Path::new(""), AtFlags::EMPTY_PATH)).map(|status| fill(into, &status))
    },
    "statvfs0(JLsun/nio/fs/UnixFileStoreAttributes;)V" => stat_store,
    "chown0(JII)V" => |t: &Running, path: Address, user: i32, group: i32| {
        change(t, path, |path| fs::chown(path, uid(user), gid(group)))
    },
    "lchown0(JII)V" => |t: &Running, path: Address, user: i32, group: i32| {
        change(t, path, |path| fs::chownat(CWD, path, uid(user), gid(group), AtFlags::SYMLINK_NOFOLLOW))
    },
    "fchown0(III)V" => |t: &Running, fd: Fd, user: i32, group: i32| {
        change_open(t, fd, |fd| fs::fchown(fd, uid(user), gid(group)))
    },
    "chmod0(JI)V" => |t: &Running, path: Address, mode: i32| set_mode(t, HERE, path, mode, 0),
    "fchmodat0(IJII)V" => set_mode,
    "fchmod0(II)V" => |t: &Running, fd: Fd, mode: i32| change_open(t, fd, |fd| fs::fchmod(fd, Mode::from(mode as u32))),
    "fchmodatNoFollowSupported0()Z" => |_: &Running| Ok(false),
    "futimens0(IJJ)V" => |t: &Running, fd: Fd, accessed: i64, modified: i64| {
        change_open(t, fd, |fd| fs::futimens(fd, &timestamps(accessed, modified)))
    },
    "utimensat0(IJJJI)V" => set_times,
    "fgetxattr0(IJJI)I" => |t: &Running, fd: Fd, name: Address, value: Address, room: i32| {
        on_open(t, fd, |fd| fs::fgetxattr(fd, name.text(), value.bytes(room))).map(|count| count as i32)
    },
    "flistxattr(IJI)I" => |t: &Running, fd: Fd, names: Address, room: i32| {
        on_open(t, fd, |fd| fs::flistxattr(fd, names.bytes(room))).map(|count| count as i32)
    },
    "fsetxattr0(IJJI)V" => |t: &Running, fd: Fd, name: Address, value: Address, count: i32| {
        change_open(t, fd, |fd| fs::fsetxattr(fd, name.text(), value.bytes(count), XattrFlags::empty()))
    },
    "fremovexattr0(IJ)V" => |t: &Running, fd: Fd, name: Address| change_open(t, fd, |fd| fs::fremovexattr(fd, name.text())),
});

fn status(directory: BorrowedFd, path: &Path, flags: AtFlags) -> Result<Statx, Errno> {
    fs::statx(directory, path, flags, StatxFlags::BASIC_STATS | StatxFlags::BTIME)
}

fn stat(t: &Running, directory: Fd, path: Address, flags: i32, into: Obj) -> Outcome<()> {
    let flags = AtFlags::from_bits_retain(flags as u32);
    at(t, READ, directory, path, |directory, path| status(directory, path, flags)).map(|status| fill(into, &status))
}

fn fill(into: Obj, status: &Statx) {
    into.set("st_mode", i32::from(status.stx_mode));
    into.set("st_ino", status.stx_ino as i64);
    into.set("st_dev", makedev(status.stx_dev_major, status.stx_dev_minor) as i64);
    into.set("st_rdev", makedev(status.stx_rdev_major, status.stx_rdev_minor) as i64);
    into.set("st_nlink", status.stx_nlink as i32);
    into.set("st_uid", status.stx_uid as i32);
    into.set("st_gid", status.stx_gid as i32);
    into.set("st_size", status.stx_size as i64);
    into.set("birthtime_available", status.stx_mask & StatxFlags::BTIME.bits() != 0);
    for (seconds, nanoseconds, time) in [
        ("st_atime_sec", "st_atime_nsec", status.stx_atime),
        ("st_mtime_sec", "st_mtime_nsec", status.stx_mtime),
        ("st_ctime_sec", "st_ctime_nsec", status.stx_ctime),
        ("st_birthtime_sec", "st_birthtime_nsec", status.stx_btime),
    ] {
        into.set(seconds, time.tv_sec);
        into.set(nanoseconds, i64::from(time.tv_nsec));
    }
}

fn stat_store(t: &Running, path: Address, into: Obj) -> JResult<()> {
    let store = unix(t, || at(t, READ, HERE, path, |_, path| fs::statvfs(path)))?;
    into.set("f_frsize", store.f_frsize as i64);
    into.set("f_blocks", store.f_blocks as i64);
    into.set("f_bfree", store.f_bfree as i64);
    into.set("f_bavail", store.f_bavail as i64);
    Ok(())
}

/// -1 leaves the owner as it is.
fn uid(id: i32) -> Option<Uid> {
    (id != -1).then(|| Uid::from_raw(id as u32))
}

fn gid(id: i32) -> Option<Gid> {
    (id != -1).then(|| Gid::from_raw(id as u32))
}

fn set_mode(t: &Running, directory: Fd, path: Address, mode: i32, flags: i32) -> JResult<()> {
    let mode = Mode::from(mode as u32);
    let flags = AtFlags::from_bits_retain(flags as u32);
    unix(t, || at(t, WRITE, directory, path, |directory, path| fs::chmodat(directory, path, mode, flags)))
}

fn timestamps(accessed: i64, modified: i64) -> Timestamps {
    const SECOND: i64 = 1_000_000_000;
    let time =
        |nanoseconds: i64| Timespec { tv_sec: nanoseconds.div_euclid(SECOND), tv_nsec: nanoseconds.rem_euclid(SECOND) };
    Timestamps { last_access: time(accessed), last_modification: time(modified) }
}

fn set_times(t: &Running, directory: Fd, path: Address, accessed: i64, modified: i64, flags: i32) -> JResult<()> {
    let times = timestamps(accessed, modified);
    let flags = AtFlags::from_bits_retain(flags as u32);
    unix(t, || at(t, WRITE, directory, path, |directory, path| fs::utimensat(directory, path, &times, flags)))
}
