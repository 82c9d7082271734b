//! The file locks of `java.util.prefs`.

use std::path::Path;

use rustix::fs::{self, FlockOperation, Mode, OFlags};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use super::descriptor::{Fd, adopt};
use super::policy;

pub static NATIVES: &[Binding] = natives!("java/util/prefs/FileSystemPreferences" {
    "lockFile0(Ljava/lang/String;IZ)[I" => lock,
    "unlockFile0(I)I" => |t: &Running, fd: Fd| Ok(error_number(fd.close(t))),
    "chmod(Ljava/lang/String;I)I" => |t: &Running, path: String, mode: i32| {
        policy::check_write(t, Path::new(&path))?;
        Ok(error_number(fs::chmod(path, Mode::from(mode as u32))))
    },
});

fn error_number<T>(result: Result<T, Errno>) -> i32 {
    result.map_or_else(Errno::raw_os_error, |_| 0)
}

/// Gives the descriptor that holds the lock, or zero, and then an error number.
fn lock(t: &Running, path: String, mode: i32, is_shared: bool) -> JResult<Obj<'_>> {
    policy::check_write(t, Path::new(&path))?;
    let (flags, operation) = match is_shared {
        true => (OFlags::RDONLY, FlockOperation::NonBlockingLockShared),
        false => (OFlags::WRONLY | OFlags::CREATE, FlockOperation::NonBlockingLockExclusive),
    };
    let file = fs::open(path, flags | OFlags::CLOEXEC, Mode::from(mode as u32));
    let locked = file.and_then(|file| fs::fcntl_lock(&file, operation).and_then(|()| adopt(t, file)));
    array::of(t, &[locked.unwrap_or(0), error_number(locked)])
}
