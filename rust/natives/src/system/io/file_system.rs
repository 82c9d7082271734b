//! `UnixFileSystem`, which serves `java.io.File`. Most failures are reported as false, zero or null.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_OMIT};
use rustix::io::{Errno, retry_on_intr};
use vm::native::Binding;
use vm::{JResult, Obj, Running, instance, natives};

use crate::system::os::{io, os_string};
use crate::system::{directory, policy};

pub static NATIVES: &[Binding] = natives!("java/io/UnixFileSystem" {
    "canonicalize0(Ljava/lang/String;)Ljava/lang/String;" => canonicalize,
    "getBooleanAttributes0(Ljava/io/File;)I" => |t: &Running, (): (), file: Obj| {
        attribute(t, file, |found| 1 | i32::from(found.is_file()) << 1 | i32::from(found.is_dir()) << 2)
    },
    "getLength0(Ljava/io/File;)J" => |t: &Running, (): (), file: Obj| attribute(t, file, |found| found.len() as i64),
    "getLastModifiedTime0(Ljava/io/File;)J" => |t: &Running, (): (), file: Obj| {
        attribute(t, file, |found| found.mtime().wrapping_mul(1000).wrapping_add(found.mtime_nsec() / 1_000_000))
    },
    "checkAccess0(Ljava/io/File;I)Z" => |t: &Running, (): (), file: Obj, access: i32| {
        inspect(t, file, |path| rustix::fs::access(path, Access::from_bits_retain(access as _)).is_ok())
    },
    "list0(Ljava/io/File;)[Ljava/lang/String;" => list,
    "getSpace0(Ljava/io/File;I)J" => space,
    "getNameMax0(Ljava/lang/String;)J" => longest_name,
    "setPermission0(Ljava/io/File;IZZ)Z" => set_permission,
    "setReadOnly0(Ljava/io/File;)Z" => |t: &Running, (): (), file: Obj| set_permission(t, (), file, 2, false, false),
    "setLastModifiedTime0(Ljava/io/File;J)Z" => set_modified,
    "createFileExclusively0(Ljava/lang/String;)Z" => create,
    "createDirectory0(Ljava/io/File;)Z" => |t: &Running, (): (), file: Obj| change(t, file, |path| fs::create_dir(path)),
    "delete0(Ljava/io/File;)Z" => |t: &Running, (): (), file: Obj| {
        change(t, file, |path| fs::remove_file(path).or_else(|_| fs::remove_dir(path)))
    },
    "rename0(Ljava/io/File;Ljava/io/File;)Z" => |t: &Running, (): (), from: Obj, to: Obj| {
        let to = path_of(t, to);
        change(t, from, |from| fs::rename(from, to))
    },
});

fn path_of(t: &Running, file: Obj) -> PathBuf {
    let path = file.get::<Option<Obj>>("path").map(Obj::text).unwrap_or_default();
    directory::locate(t, path.as_ref()).into_owned()
}

fn inspect<T>(t: &Running, file: Obj, look: impl FnOnce(&Path) -> T + Send) -> JResult<T> {
    let path = path_of(t, file);
    policy::check_read(t, &path)?;
    Ok(t.waiting(|| look(&path)))
}

fn change(t: &Running, file: Obj, change: impl FnOnce(&Path) -> std::io::Result<()> + Send) -> JResult<bool> {
    let path = path_of(t, file);
    policy::check_write(t, &path)?;
    Ok(t.waiting(|| change(&path)).is_ok())
}

fn attribute<T: Default>(t: &Running, file: Obj, pick: impl FnOnce(Metadata) -> T + Send) -> JResult<T> {
    inspect(t, file, |path| path.metadata().map(pick).unwrap_or_default())
}

fn canonicalize(t: &Running, (): (), path: String) -> JResult<Obj<'_>> {
    let path = &*directory::locate(t, path.as_ref());
    io(t, || {
        let resolved = t.waiting(|| {
            // The file need not exist, but the way to it must make sense.
            path.canonicalize().or_else(|_| match path.parent().map(rustix::fs::stat) {
                Some(Err(errno @ (Errno::LOOP | Errno::NAMETOOLONG))) => Err(errno),
                _ => Ok(policy::resolve(path)),
            })
        });
        Ok(os_string(t, resolved?)?)
    })
}

fn list<'t>(t: &'t Running, (): (), directory: Obj) -> JResult<Option<Obj<'t>>> {
    let names = |path: &Path| path.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>();
    let Ok(names) = inspect(t, directory, names)? else { return Ok(None) };
    instance::array(t, t.known().string, names, |name| os_string(t, name)).map(Some)
}

fn space(t: &Running, (): (), file: Obj, kind: i32) -> JResult<i64> {
    let Ok(store) = inspect(t, file, |path| rustix::fs::statvfs(path))? else { return Ok(0) };
    let blocks = [store.f_blocks, store.f_bfree, store.f_bavail][kind as usize];
    Ok(blocks.saturating_mul(store.f_frsize).try_into().unwrap_or(i64::MAX))
}

fn longest_name(_: &Running, (): (), directory: Option<String>) -> JResult<i64> {
    Ok(directory.and_then(|path| rustix::fs::statvfs(path).ok()).map_or(255, |store| store.f_namemax as i64))
}

/// `access` is one of the three bits of a mode's digit.
fn set_permission(t: &Running, (): (), file: Obj, access: i32, enable: bool, owner_only: bool) -> JResult<bool> {
    let bits = access as u32 * if owner_only { 0o100 } else { 0o111 };
    change(t, file, |path| {
        let mode = path.metadata()?.mode();
        fs::set_permissions(path, Permissions::from_mode(if enable { mode | bits } else { mode & !bits }))
    })
}

fn set_modified(t: &Running, (): (), file: Obj, milliseconds: i64) -> JResult<bool> {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec { tv_sec: milliseconds / 1000, tv_nsec: milliseconds % 1000 * 1_000_000 },
    };
    change(t, file, |path| Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?))
}

fn create(t: &Running, (): (), path: String) -> JResult<bool> {
    let path = &*directory::locate(t, path.as_ref());
    policy::check_write(t, path)?;
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    io(t, || match t.waiting(|| retry_on_intr(|| rustix::fs::open(path, flags, Mode::from(0o666)))) {
        Err(Errno::EXIST) => Ok(false),
        created => Ok(created.map(|_| true)?),
    })
}
