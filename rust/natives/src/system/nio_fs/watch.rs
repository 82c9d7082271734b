//! `LinuxWatchService`, on inotify.

use std::mem::offset_of;
use std::os::fd::AsFd;

use libc::inotify_event;
use rustix::event::{PollFlags, epoll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use super::{HERE, READ, at, on_open, unix};
use crate::system::descriptor::{Fd, adopt};
use crate::system::os::{Address, Failure};
use crate::system::wait;

pub static NATIVES: &[Binding] = natives!("sun/nio/fs/LinuxWatchService" {
    "eventSize()I" => |_: &Running| Ok(size_of::<inotify_event>() as i32),
    "eventOffsets()[I" => event_offsets,
    "inotifyInit()I" => |t: &Running| unix(t, || Ok(adopt(t, inotify::init(CreateFlags::CLOEXEC)?)?)),
    "inotifyAddWatch(IJI)I" => add_watch,
    "inotifyRmWatch(II)V" => |t: &Running, fd: Fd, watch: i32| on_open(t, fd, |fd| inotify::remove_watch(fd, watch)),
    "configureBlocking(IZ)V" => |t: &Running, fd: Fd, blocks: bool| {
        unix(t, || Ok(fd.get(t).map(|fd| fd.set_blocking(blocks))?))
    },
    "socketpair([I)V" => socket_pair,
    "poll(II)I" => await_either,
});

fn event_offsets(t: &Running) -> JResult<Obj<'_>> {
    let offsets = [
        offset_of!(inotify_event, wd),
        offset_of!(inotify_event, mask),
        offset_of!(inotify_event, cookie),
        offset_of!(inotify_event, len),
        size_of::<inotify_event>(),
    ];
    array::of(t, &offsets.map(|offset| offset as i32))
}

fn add_watch(t: &Running, fd: Fd, path: Address, events: i32) -> JResult<i32> {
    unix(t, || {
        let watcher = fd.get(t)?;
        let events = WatchFlags::from_bits_retain(events as u32);
        at(t, READ, HERE, path, |_, path| inotify::add_watch(&watcher, path, events))
    })
}

fn socket_pair(t: &Running, into: Obj) -> JResult<()> {
    unix(t, || {
        let (one, other) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        Ok(array::write(t, into, 0, &[adopt(t, one)?, adopt(t, other)?])?)
    })
}

/// Gives the number of readable descriptors.
fn await_either(t: &Running, one: Fd, other: Fd) -> JResult<i32> {
    unix(t, || {
        let both = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        for fd in [one, other] {
            epoll::add(&both, fd.get(t)?, epoll::EventData::new_u64(0), epoll::EventFlags::IN)?;
        }
        match wait::until_ready(t, both.as_fd(), PollFlags::IN, None) {
            Ok(_) | Err(Failure::Os(Errno::INTR)) => {}
            Err(failure) => return Err(failure),
        }
        let mut ready = [const { std::mem::MaybeUninit::uninit() }; 2];
        Ok(epoll::wait(&both, &mut ready, Some(&Default::default()))?.0.len() as i32)
    })
}
