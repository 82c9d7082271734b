//! Reading and writing, for the channels of files, pipes and sockets alike.

use std::io::IoSliceMut;

use rustix::event::PollFlags;
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Running, Thrown, natives};

use super::datagrams::throw_datagram;
use super::{END_OF_FILE, Thrower, throw_io, with_status};
use crate::system::descriptor::Fd;
use crate::system::os::{Address, Failure};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/UnixFileDispatcherImpl" {
        "read0(Ljava/io/FileDescriptor;JI)I" => read::<File>,
        "readv0(Ljava/io/FileDescriptor;JI)J" => scatter::<File>,
        "write0(Ljava/io/FileDescriptor;JI)I" => write::<File>,
        "writev0(Ljava/io/FileDescriptor;JI)J" => gather::<File>,
        "pread0(Ljava/io/FileDescriptor;JIJ)I" => read_at,
        "pwrite0(Ljava/io/FileDescriptor;JIJ)I" => write_at,
    }
    "sun/nio/ch/SocketDispatcher" {
        "read0(Ljava/io/FileDescriptor;JI)I" => read::<Incoming>,
        "readv0(Ljava/io/FileDescriptor;JI)J" => scatter::<Incoming>,
        "write0(Ljava/io/FileDescriptor;JI)I" => write::<File>,
        "writev0(Ljava/io/FileDescriptor;JI)J" => gather::<File>,
    }
    "sun/nio/ch/DatagramDispatcher" {
        "read0(Ljava/io/FileDescriptor;JI)I" => read::<Datagram>,
        "readv0(Ljava/io/FileDescriptor;JI)J" => scatter::<Datagram>,
        "write0(Ljava/io/FileDescriptor;JI)I" => write::<Datagram>,
        "writev0(Ljava/io/FileDescriptor;JI)J" => gather::<Datagram>,
    }
);

/// The kinds of channel differ in their exceptions.
trait Channel {
    const THROW: Thrower;
}

struct File;
struct Incoming;
struct Datagram;

impl Channel for File {
    const THROW: Thrower = throw_io;
}

impl Channel for Incoming {
    const THROW: Thrower = throw_reset;
}

impl Channel for Datagram {
    const THROW: Thrower = throw_datagram;
}

fn throw_reset(t: &Running, errno: Errno) -> Thrown {
    match errno {
        Errno::CONNRESET => t.throw("sun/net/ConnectionResetException", "Connection reset"),
        _ => throw_io(t, errno),
    }
}

fn count_or_end(count: usize) -> i64 {
    if count == 0 { END_OF_FILE.into() } else { count as i64 }
}

/// The buffers of an array of `iovec`.
fn buffers<'a>(vectors: Address, count: i32) -> impl Iterator<Item = &'a mut [u8]> {
    vectors.items::<libc::iovec>(count).iter().map(|vector| Address::of(vector.iov_base).bytes(vector.iov_len as i32))
}

fn read<C: Channel>(t: &Running, fd: Fd, to: Address, room: i32) -> JResult<i32> {
    with_status(t, C::THROW, || Ok(count_or_end(fd.read(t, to.bytes(room))?) as i32))
}

fn write<C: Channel>(t: &Running, fd: Fd, from: Address, count: i32) -> JResult<i32> {
    with_status(t, C::THROW, || Ok(fd.write(t, from.bytes(count))? as i32))
}

fn scatter<C: Channel>(t: &Running, fd: Fd, vectors: Address, count: i32) -> JResult<i64> {
    let mut buffers = Vec::from_iter(buffers(vectors, count).map(IoSliceMut::new));
    with_status(t, C::THROW, || {
        let count = match fd.is_standard() {
            true if !fd.get(t).is_ok_and(|file| file.is_stored()) => fd.read(t, &mut buffers[0]),
            _ => fd.get(t)?.when_ready(t, PollFlags::IN, |fd| rustix::io::readv(fd, &mut buffers)),
        };
        count.map(count_or_end)
    })
}

/// Small buffers are joined, so that they leave in one call and a datagram stays whole.
fn gather<C: Channel>(t: &Running, fd: Fd, vectors: Address, count: i32) -> JResult<i64> {
    const LARGEST_JOINED: usize = 128 << 10;
    let buffers = Vec::from_iter(buffers(vectors, count).map(|buffer| &*buffer));
    with_status(t, C::THROW, || {
        if buffers.iter().map(|buffer| buffer.len()).sum::<usize>() <= LARGEST_JOINED {
            return Ok(fd.write(t, &buffers.concat())? as i64);
        }
        let mut total = 0;
        for buffer in buffers {
            match fd.write(t, buffer) {
                Ok(written) if written < buffer.len() => return Ok(total + written as i64),
                Ok(written) => total += written as i64,
                Err(Failure::Os(_)) if total > 0 => break,
                Err(failure) => return Err(failure),
            }
        }
        Ok(total)
    })
}

fn read_at(t: &Running, fd: Fd, to: Address, room: i32, position: i64) -> JResult<i32> {
    with_status(t, throw_io, || {
        let read = |fd: std::os::fd::BorrowedFd| rustix::io::pread(fd, to.bytes(room), position as u64);
        Ok(count_or_end(fd.get(t)?.when_ready(t, PollFlags::IN, read)?) as i32)
    })
}

fn write_at(t: &Running, fd: Fd, from: Address, count: i32, position: i64) -> JResult<i32> {
    with_status(t, throw_io, || {
        let write = |fd: std::os::fd::BorrowedFd| rustix::io::pwrite(fd, from.bytes(count), position as u64);
        Ok(fd.get(t)?.when_ready(t, PollFlags::OUT, write)? as i32)
    })
}
