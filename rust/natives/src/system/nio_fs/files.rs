//! Opening, naming, listing and copying files.

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::fs::{self, Access, AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use super::{HERE, READ, WRITE, at, change, location, on_open, unix};
use crate::system::descriptor::{Fd, adopt};
use crate::system::handles::Handles;
use crate::system::nio_ch::UNSUPPORTED_CASE;
use crate::system::open::open_at;
use crate::system::os::{Address, attempt, describe, os_bytes};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/fs/UnixNativeDispatcher" {
        "init()I" => |_: &Running| Ok(HAS_OPENAT | HAS_XATTR | HAS_BIRTH_TIME),
        "strerror(I)[B" => error_text,
        "open0(JII)I" => |t: &Running, path: Address, flags: i32, mode: i32| open(t, HERE, path, flags, mode),
        "openat0(IJII)I" => open,
        "dup(I)I" => |t: &Running, fd: Fd| unix(t, || Ok(adopt(t, rustix::io::fcntl_dupfd_cloexec(fd.get(t)?, 3)?)?)),
        "close0(I)V" => |t: &Running, fd: Fd| unix(t, || Ok(fd.close(t)?)),
        "read0(IJI)I" => |t: &Running, fd: Fd, to: Address, room: i32| unix(t, || Ok(fd.read(t, to.bytes(room))? as i32)),
        "write0(IJI)I" => |t: &Running, fd: Fd, from: Address, count: i32| {
            unix(t, || Ok(fd.write(t, from.bytes(count))? as i32))
        },
        "access0(JI)I" => access,
        "link0(JJ)V" => |t: &Running, target: Address, path: Address| change(t, path, |path| fs::link(target.path(), path)),
        "symlink0(JJ)V" => |t: &Running, target: Address, path: Address| {
            change(t, path, |path| fs::symlink(target.path(), path))
        },
        "unlink0(J)V" => |t: &Running, path: Address| unlink(t, HERE, path, 0),
        "rmdir0(J)V" => |t: &Running, path: Address| unlink(t, HERE, path, libc::AT_REMOVEDIR),
        "unlinkat0(IJI)V" => unlink,
        "mkdir0(JI)V" => |t: &Running, path: Address, mode: i32| {
            change(t, path, |path| fs::mkdir(path, Mode::from(mode as u32)))
        },
        "mknod0(JIJ)V" => make_node,
        "rename0(JJ)V" => |t: &Running, from: Address, to: Address| change(t, from, |from| fs::rename(from, to.path())),
        "renameat0(IJIJ)V" => rename_between,
        "readlink0(J)[B" => read_link,
        "realpath0(J)[B" => real_path,
        "opendir0(J)J" => |t: &Running, path: Address| open_listing(t, Fd(open(t, HERE, path, libc::O_DIRECTORY, 0)?)),
        "fdopendir(I)J" => open_listing,
        "readdir0(J)[B" => next_name,
        "closedir(J)V" => Handles::<Dir>::close,
    }
    "sun/nio/fs/LinuxNativeDispatcher" {
        "init()V" => |_: &Running| Ok(()),
        "posix_fadvise(IJJI)I" => advise,
        "directCopy0(IIJ)I" => copy_in_kernel,
    }
    "sun/nio/fs/UnixFileSystem" { "bufferedCopy0(IIJIJ)V" => copy_through_buffer }
);

const HAS_OPENAT: i32 = 1 << 1;
const HAS_XATTR: i32 = 1 << 3;
const HAS_BIRTH_TIME: i32 = 1 << 16;
/// How much is copied between two looks at whether to stop.
const COPY_STEP: usize = 8 << 20;

fn error_text(t: &Running, errno: i32) -> JResult<Obj<'_>> {
    os_bytes(
        t,
        if (1..4096).contains(&errno) { describe(Errno::from_raw_os_error(errno)) } else { format!("Error {errno}") },
    )
}

fn open(t: &Running, directory: Fd, path: Address, flags: i32, mode: i32) -> JResult<i32> {
    let flags = OFlags::from_bits_retain(flags as u32);
    let mode = Mode::from(mode as u32);
    let check =
        if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) { WRITE } else { READ };
    unix(t, || {
        let path = path.path();
        if directory == HERE {
            check(t, path)?;
            return Ok(open_at(t, CWD, path, flags, mode)?.0);
        }
        check(t, &location(directory).join(path))?;
        Ok(open_at(t, directory.get(t)?.as_fd(), path, flags, mode)?.0)
    })
}

/// Gives the error number, or zero.
fn access(t: &Running, path: Address, access: i32) -> JResult<i32> {
    let access = Access::from_bits_retain(access as _);
    attempt(
        || at(t, READ, HERE, path, |_, path| fs::access(path, access).map(|()| 0)),
        |errno| Ok(errno.raw_os_error()),
    )
}

fn unlink(t: &Running, directory: Fd, path: Address, flags: i32) -> JResult<()> {
    let flags = AtFlags::from_bits_retain(flags as u32);
    unix(t, || at(t, WRITE, directory, path, |directory, path| fs::unlinkat(directory, path, flags)))
}

fn make_node(t: &Running, path: Address, mode: i32, device: i64) -> JResult<()> {
    let file_type = FileType::from_raw_mode(mode as u32);
    let mode = Mode::from(mode as u32);
    change(t, path, |path| fs::mknodat(CWD, path, file_type, mode, device as u64))
}

fn rename_between(t: &Running, source: Fd, from: Address, target: Fd, to: Address) -> JResult<()> {
    unix(t, || {
        let target = target.get(t)?;
        at(t, WRITE, source, from, |source, from| fs::renameat(source, from, &target, to.path()))
    })
}

fn read_link(t: &Running, path: Address) -> JResult<Obj<'_>> {
    array::of(t, unix(t, || at(t, READ, HERE, path, |_, path| fs::readlink(path, [])))?.as_bytes())
}

fn real_path(t: &Running, path: Address) -> JResult<Obj<'_>> {
    os_bytes(t, unix(t, || Ok(t.waiting(|| path.path().canonicalize())?))?)
}

/// Takes over the descriptor.
fn open_listing(t: &Running, directory: Fd) -> JResult<i64> {
    unix(t, || {
        let listing = rustix::io::fcntl_dupfd_cloexec(directory.get(t)?, 3);
        if directory.get(t)?.file_type != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        directory.close(t)?;
        Ok(Handles::add(t, Dir::new(listing?)?))
    })
}

fn next_name(t: &Running, handle: i64) -> JResult<Option<Obj<'_>>> {
    let entry = unix(t, || {
        let listing = Handles::<Dir>::get(t, handle)?;
        Ok(t.waiting(|| listing.lock().read()).transpose()?)
    })?;
    entry.map(|entry| array::of(t, entry.file_name().to_bytes())).transpose()
}

fn advise(t: &Running, fd: Fd, offset: i64, length: i64, advice: i32) -> JResult<i32> {
    on_open(t, fd, |fd| {
        // SAFETY: the call takes only numbers.
        Ok(unsafe { libc::posix_fadvise(std::os::fd::AsRawFd::as_raw_fd(&fd), offset, length, advice) })
    })
}

/// `flag` is null, or an `int` that another thread sets to cancel a copy.
fn check_cancelled(flag: Address) -> Result<(), Errno> {
    let flags = flag.items::<AtomicI32>(i32::from(!flag.pointer::<i32>().is_null()));
    if flags.iter().any(|flag| flag.load(Ordering::Relaxed) != 0) { Err(Errno::CANCELED) } else { Ok(()) }
}

/// Gives zero when it is done, or the status that makes the library copy the rest through a buffer.
fn copy_in_kernel(t: &Running, target: Fd, source: Fd, cancel: Address) -> JResult<i32> {
    unix(t, || {
        let source = source.get(t)?;
        let target = target.get(t)?;
        // Files that the kernel makes up, as in `/proc`, seem empty to this call.
        let mut status = UNSUPPORTED_CASE;
        loop {
            match t.waiting(|| fs::copy_file_range(&source, None, &target, None, COPY_STEP)) {
                Ok(0) => return Ok(status),
                Ok(_) => status = 0,
                Err(_) => return Ok(UNSUPPORTED_CASE),
            }
            check_cancelled(cancel)?;
            t.poll()?;
        }
    })
}

fn copy_through_buffer(
    t: &Running,
    target: Fd,
    source: Fd,
    buffer: Address,
    size: i32,
    cancel: Address,
) -> JResult<()> {
    let buffer = buffer.bytes(size);
    unix(t, || {
        while let count @ 1.. = source.read(t, buffer)? {
            check_cancelled(cancel)?;
            t.poll()?;
            let mut rest = &buffer[..count];
            while !rest.is_empty() {
                rest = &rest[target.write(t, rest)?..];
            }
        }
        Ok(())
    })
}
