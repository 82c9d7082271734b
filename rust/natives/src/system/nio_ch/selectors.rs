//! Selectors, and the means by which threads wake each other from waits on descriptors.

use std::mem::offset_of;

use libc::epoll_event;
use rustix::event::{EventfdFlags, PollFlags, epoll, eventfd};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Resource, getrlimit};
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::{INTERRUPTED, throw_io, with_status};
use crate::system::descriptor::{Fd, adopt};
use crate::system::os::{Address, Failure, Outcome, checked, io};
use crate::system::wait;

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/EPoll" {
        "eventSize()I" => |_: &Running| Ok(size_of::<epoll_event>() as i32),
        "eventsOffset()I" => |_: &Running| Ok(offset_of!(epoll_event, events) as i32),
        "dataOffset()I" => |_: &Running| Ok(offset_of!(epoll_event, u64) as i32),
        "create()I" => |t: &Running| io(t, || Ok(adopt(t, epoll::create(epoll::CreateFlags::CLOEXEC)?)?)),
        "ctl(IIII)I" => |t: &Running, selector: Fd, operation: i32, fd: Fd, events: i32| {
            Ok(register(t, selector, operation, fd, events).map_or_else(Errno::raw_os_error, |_| 0))
        },
        "wait(IJII)I" => select,
    }
    "sun/nio/ch/EventFD" {
        "eventfd0()I" => |t: &Running| io(t, || Ok(adopt(t, eventfd(0, EventfdFlags::CLOEXEC)?)?)),
        "set0(I)I" => |t: &Running, fd: Fd| with_status(t, throw_io, || Ok(fd.write(t, &1_u64.to_ne_bytes())? as i32)),
    }
    "sun/nio/ch/IOUtil" {
        "makePipe(Z)J" => make_pipe,
        "write1(IB)I" => |t: &Running, fd: Fd, byte: i32| with_status(t, throw_io, || Ok(fd.write(t, &[byte as u8])? as i32)),
        "drain(I)Z" => drain,
        "drain1(I)I" => |t: &Running, fd: Fd| with_status(t, throw_io, || Ok(take(t, fd, &mut [0])? as i32)),
        "configureBlocking(Ljava/io/FileDescriptor;Z)V" => |t: &Running, fd: Fd, blocks: bool| {
            io(t, || Ok(fd.get(t).map(|descriptor| descriptor.set_blocking(blocks))?))
        },
        "fdVal(Ljava/io/FileDescriptor;)I" => |_: &Running, fd: Fd| Ok(fd.0),
        "setfdVal(Ljava/io/FileDescriptor;I)V" => set_number,
        "fdLimit()I" => |_: &Running| {
            Ok(getrlimit(Resource::Nofile).maximum.and_then(|limit| limit.try_into().ok()).unwrap_or(i32::MAX))
        },
        "iovMax()I" => |_: &Running| Ok(libc::UIO_MAXIOV),
        "writevMax()J" => |_: &Running| Ok(i64::from(i32::MAX)),
    }
    "sun/nio/ch/NativeThread" {
        "init()V" => |_: &Running| Ok(()),
        "supportPendingSignals0()Z" => |_: &Running| Ok(false),
        "current0()J" => |t: &Running| Ok(i64::from(t.id())),
        "signal0(J)V" => |t: &Running, thread: i64| {
            wait::interrupt(t, thread as u32);
            Ok(())
        },
    }
    "sun/nio/ch/UnixDispatcher" {
        "init()V" => |_: &Running| Ok(()),
        "preClose0(Ljava/io/FileDescriptor;)V" => |t: &Running, fd: Fd| {
            io(t, || Ok(fd.get(t).map(|descriptor| descriptor.begin_closing())?))
        },
        "close0(Ljava/io/FileDescriptor;)V" => |t: &Running, fd: Fd| io(t, || Ok(fd.close(t)?)),
    }
    // Standard input is the host's, so it is never a socket for Java to take over.
    "sun/nio/ch/InheritedChannel" { "createChannel()Ljava/nio/channels/Channel;" => |_: &Running| Ok(None::<Obj>) }
);

fn set_number(_: &Running, descriptor: Obj, number: i32) -> JResult<()> {
    descriptor.set("fd", number);
    Ok(())
}

fn register(t: &Running, selector: Fd, operation: i32, fd: Fd, events: i32) -> Result<i32, Errno> {
    let selector = selector.get(t)?;
    let watched = fd.get(t)?;
    let mut event = epoll_event { events: events as u32, u64: fd.0 as u64 };
    // SAFETY: the event is a local.
    checked(unsafe { libc::epoll_ctl(selector.raw(), operation, watched.raw(), &mut event) })
}

fn select(t: &Running, selector: Fd, events: Address, room: i32, timeout: i32) -> JResult<i32> {
    with_status(t, throw_io, || {
        let selector = selector.get(t)?;
        // SAFETY: the library passes an array with room for that many events.
        let collect = || checked(unsafe { libc::epoll_wait(selector.raw(), events.pointer(), room, 0) });
        let count = collect()?;
        if count > 0 || timeout == 0 || selector.wait(t, PollFlags::IN, wait::milliseconds(timeout.into()))?.is_empty()
        {
            return Ok(count);
        }
        // Another thread may have taken the events.
        Ok(Some(collect()?).filter(|&count| count > 0).unwrap_or(INTERRUPTED))
    })
}

/// Gives the reading end in the upper half, and the writing end in the lower.
fn make_pipe(t: &Running, blocks: bool) -> JResult<i64> {
    io(t, || {
        let (reading, writing) = pipe_with(PipeFlags::CLOEXEC)?;
        let ends = [adopt(t, reading)?, adopt(t, writing)?];
        for end in ends {
            Fd(end).get(t)?.set_blocking(blocks);
        }
        Ok(i64::from(ends[0]) << 32 | i64::from(ends[1]))
    })
}

/// Reads what is there, which may be nothing.
fn take(t: &Running, fd: Fd, buffer: &mut [u8]) -> Outcome<usize> {
    match fd.read(t, buffer) {
        Err(Failure::Os(Errno::AGAIN)) => Ok(0),
        result => result,
    }
}

/// Discards all input, and says whether there was any.
fn drain(t: &Running, fd: Fd) -> JResult<bool> {
    io(t, || {
        let mut buffer = [0; 16];
        let mut total = 0;
        loop {
            let count = take(t, fd, &mut buffer)?;
            total += count;
            if count < buffer.len() {
                return Ok(total > 0);
            }
        }
    })
}
