//! `FileDescriptor`, the two file streams and `RandomAccessFile`.

use std::path::Path;

use rustix::fs::{self, CWD, FileType, Mode, OFlags, SeekFrom};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use crate::system::descriptor::Fd;
use crate::system::open::open_at;
use crate::system::os::{Failure, IO_EXCEPTION, Outcome, attempt, describe, io};
use crate::system::{directory, policy};

pub static NATIVES: &[Binding] = natives!(
    "java/io/FileDescriptor" {
        "getHandle(I)J" => |_: &Running| Ok(-1_i64),
        "getAppend(I)Z" => |t: &Running, number| Ok(is_appending(t, number)),
        "close0()V" => close,
        "sync0()V" => sync,
    }
    "java/io/FileCleanable" {
        "cleanupClose0(IJ)V" => |t: &Running, fd: Fd| io(t, || Ok(fd.close(t)?)),
    }
    "java/io/FileInputStream" {
        "open0(Ljava/lang/String;)V" => |t: &Running, this: Obj, path: String| open(t, this, &path, OFlags::RDONLY),
        "read0()I" => read_byte,
        "readBytes([BII)I" => read,
        "length0()J" => length,
        "position0()J" => position,
        "skip0(J)J" => skip,
        "available0()I" => |t: &Running, this: Obj| io(t, || Ok(descriptor(t, this)?.available(t)?)),
        "isRegularFile0(Ljava/io/FileDescriptor;)Z" =>
            |t: &Running, (): (), fd: Fd| Ok(fd.get(t).is_ok_and(|file| file.file_type == FileType::RegularFile)),
    }
    "java/io/FileOutputStream" {
        "open0(Ljava/lang/String;Z)V" => open_for_writing,
        "write(IZ)V" => write_byte,
        "writeBytes([BIIZ)V" => write,
    }
    "java/io/RandomAccessFile" {
        "open0(Ljava/lang/String;I)V" => open_for_random_access,
        "read0()I" => read_byte,
        "readBytes0([BII)I" => read,
        "write0(I)V" => write_byte,
        "writeBytes0([BII)V" => write,
        "getFilePointer()J" => position,
        "seek0(J)V" => |t: &Running, this: Obj, to: i64| seek(t, this, SeekFrom::Start(to as u64)).map(drop),
        "length0()J" => length,
        "setLength0(J)V" => set_length,
    }
);

/// The most that one write copies out of the heap at a time.
const WRITE_CHUNK: usize = 1 << 20;

/// The descriptor of a stream that is still open.
fn descriptor(t: &Running, stream: Obj) -> JResult<Fd> {
    let number = stream.get::<Option<Obj>>("fd").map_or(-1, |descriptor| descriptor.get("fd"));
    if number == -1 { Err(t.throw(IO_EXCEPTION, "Stream Closed")) } else { Ok(Fd(number)) }
}

pub fn is_appending(t: &Running, number: i32) -> bool {
    Fd(number).process_stream(t).is_some_and(|fd| fs::fcntl_getfl(fd).is_ok_and(|flags| flags.contains(OFlags::APPEND)))
}

fn close(t: &Running, this: Obj) -> JResult<()> {
    let fd = Fd(this.get("fd"));
    this.set("fd", -1);
    io(t, || Ok(fd.close(t)?))
}

fn sync(t: &Running, fd: Fd) -> JResult<()> {
    let synced = fd.call(t, |file| fs::fsync(file));
    synced.map_err(|_| t.throw("java/io/SyncFailedException", "sync failed"))
}

fn open(t: &Running, stream: Obj, path: &str, flags: OFlags) -> JResult<()> {
    let path = Path::new(if path.len() > 1 { path.strip_suffix('/').unwrap_or(path) } else { path });
    let place = &*directory::locate(t, path);
    if flags == OFlags::RDONLY { policy::check_read(t, place) } else { policy::check_write(t, place) }?;
    let open = || {
        let fd = open_at(t, CWD, place, flags, Mode::from(0o666))?;
        if fd.get(t)?.file_type == FileType::Directory {
            fd.close(t)?;
            return Err(Errno::ISDIR.into());
        }
        Ok(fd)
    };
    let fd = attempt(open, |errno| {
        Err(t.throw("java/io/FileNotFoundException", format!("{} ({})", path.display(), describe(errno))))
    })?;
    let descriptor = stream.get::<Option<Obj>>("fd").ok_or_else(|| t.throw_null_pointer())?;
    descriptor.set("fd", fd.0);
    descriptor.set("append", flags.contains(OFlags::APPEND));
    Ok(())
}

fn open_for_writing(t: &Running, this: Obj, path: String, appends: bool) -> JResult<()> {
    open(t, this, &path, OFlags::WRONLY | OFlags::CREATE | if appends { OFlags::APPEND } else { OFlags::TRUNC })
}

fn open_for_random_access(t: &Running, this: Obj, path: String, mode: i32) -> JResult<()> {
    let meanings = [(2, OFlags::RDWR | OFlags::CREATE), (4, OFlags::SYNC), (8, OFlags::DSYNC)];
    open(t, this, &path, meanings.into_iter().filter(|(bit, _)| mode & bit != 0).map(|(_, flag)| flag).collect())
}

/// Streams know nothing of interrupted calls.
fn restarting(t: &Running, mut call: impl FnMut() -> Outcome<usize>) -> JResult<usize> {
    io(t, || {
        loop {
            match call() {
                Err(Failure::Os(Errno::INTR)) => {}
                result => return result,
            }
        }
    })
}

fn check_bounds(t: &Running, array: Obj, offset: i32, count: i32) -> JResult<()> {
    let fits = offset >= 0 && count >= 0 && offset as usize + count as usize <= array.length();
    if fits { Ok(()) } else { Err(t.throw_new("java/lang/IndexOutOfBoundsException", None)) }
}

fn read_byte(t: &Running, this: Obj) -> JResult<i32> {
    let fd = descriptor(t, this)?;
    let mut byte = [0];
    Ok(if restarting(t, || fd.read(t, &mut byte))? == 0 { -1 } else { byte[0].into() })
}

fn read(t: &Running, this: Obj, array: Obj, offset: i32, count: i32) -> JResult<i32> {
    check_bounds(t, array, offset, count)?;
    if count == 0 {
        return Ok(0);
    }
    let fd = descriptor(t, this)?;
    let mut buffer = vec![0_u8; count as usize];
    let count = restarting(t, || fd.read(t, &mut buffer))?;
    array::write(t, array, offset, &buffer[..count])?;
    Ok(if count == 0 { -1 } else { count as i32 })
}

fn write_all(t: &Running, stream: Obj, mut bytes: &[u8]) -> JResult<()> {
    while !bytes.is_empty() {
        let fd = descriptor(t, stream)?;
        bytes = &bytes[restarting(t, || fd.write(t, bytes))?..];
    }
    Ok(())
}

fn write_byte(t: &Running, this: Obj, byte: i32) -> JResult<()> {
    write_all(t, this, &[byte as u8])
}

fn write(t: &Running, this: Obj, array: Obj, offset: i32, count: i32) -> JResult<()> {
    check_bounds(t, array, offset, count)?;
    let end = offset + count;
    let mut starts = (offset..end).step_by(WRITE_CHUNK);
    starts
        .try_for_each(|start| write_all(t, this, &array::read(t, array, start, (end - start).min(WRITE_CHUNK as i32))?))
}

fn seek(t: &Running, stream: Obj, to: SeekFrom) -> JResult<i64> {
    io(t, || Ok(fs::seek(descriptor(t, stream)?.get(t)?, to)? as i64))
}

fn position(t: &Running, this: Obj) -> JResult<i64> {
    seek(t, this, SeekFrom::Current(0))
}

fn skip(t: &Running, this: Obj, count: i64) -> JResult<i64> {
    seek(t, this, SeekFrom::Current(count)).map(|_| count)
}

fn length(t: &Running, this: Obj) -> JResult<i64> {
    io(t, || Ok(fs::fstat(descriptor(t, this)?.get(t)?)?.st_size))
}

fn set_length(t: &Running, this: Obj, length: i64) -> JResult<()> {
    io(t, || {
        let file = descriptor(t, this)?.get(t)?;
        t.waiting(|| rustix::io::retry_on_intr(|| fs::ftruncate(&file, length as u64)))?;
        if position(t, this)? > length {
            fs::seek(&file, SeekFrom::End(0))?;
        }
        Ok(())
    })
}
