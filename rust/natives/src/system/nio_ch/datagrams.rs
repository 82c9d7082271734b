//! Datagram sockets. The library lays out their addresses itself, in native memory.

use std::mem::offset_of;
use std::os::fd::AsRawFd;

use libc::{sockaddr_in, sockaddr_in6};
use rustix::event::PollFlags;
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Running, Thrown, natives};

use super::{on_socket, throw_io, throw_socket, with_status};
use crate::system::descriptor::Fd;
use crate::system::os::{Address, checked, io};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/DatagramChannelImpl" {
        "receive0(Ljava/io/FileDescriptor;JIJZ)I" => receive,
        "send0(Ljava/io/FileDescriptor;JIJI)I" => send,
        "disconnect0(Ljava/io/FileDescriptor;Z)V" => |t: &Running, fd: Fd| {
            on_socket(t, || Ok(rustix::net::connect_unspec(fd.get(t)?)?))
        },
    }
    "sun/nio/ch/DatagramDispatcher" { "dup0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;)V" => replace }
    "sun/nio/ch/NativeSocketAddress" {
        "AFINET()I" => |_: &Running| Ok(libc::AF_INET),
        "AFINET6()I" => |_: &Running| Ok(libc::AF_INET6),
        "sizeofSockAddr4()I" => |_: &Running| Ok(size_of::<sockaddr_in>() as i32),
        "sizeofSockAddr6()I" => |_: &Running| Ok(size_of::<sockaddr_in6>() as i32),
        "sizeofFamily()I" => |_: &Running| Ok(size_of::<libc::sa_family_t>() as i32),
        "offsetFamily()I" => |_: &Running| Ok(offset_of!(sockaddr_in, sin_family) as i32),
        "offsetSin4Port()I" => |_: &Running| Ok(offset_of!(sockaddr_in, sin_port) as i32),
        "offsetSin4Addr()I" => |_: &Running| Ok(offset_of!(sockaddr_in, sin_addr) as i32),
        "offsetSin6Port()I" => |_: &Running| Ok(offset_of!(sockaddr_in6, sin6_port) as i32),
        "offsetSin6Addr()I" => |_: &Running| Ok(offset_of!(sockaddr_in6, sin6_addr) as i32),
        "offsetSin6ScopeId()I" => |_: &Running| Ok(offset_of!(sockaddr_in6, sin6_scope_id) as i32),
        "offsetSin6FlowInfo()I" => |_: &Running| Ok(offset_of!(sockaddr_in6, sin6_flowinfo) as i32),
    }
);

fn throw_unless_refused(t: &Running, errno: Errno, throw: super::Thrower) -> Thrown {
    if errno == Errno::CONNREFUSED { t.throw_new("java/net/PortUnreachableException", None) } else { throw(t, errno) }
}

pub fn throw_datagram(t: &Running, errno: Errno) -> Thrown {
    throw_unless_refused(t, errno, throw_io)
}

fn throw_addressed(t: &Running, errno: Errno) -> Thrown {
    throw_unless_refused(t, errno, throw_socket)
}

fn receive(t: &Running, fd: Fd, to: Address, room: i32, sender: Address, is_connected: bool) -> JResult<i32> {
    with_status(t, throw_addressed, || {
        fd.get(t)?.when_ready(t, PollFlags::IN, |fd| {
            let mut size = size_of::<sockaddr_in6>() as libc::socklen_t;
            // SAFETY: the library passes a buffer with that room, and one for the largest address.
            let count =
                unsafe { libc::recvfrom(fd.as_raw_fd(), to.pointer(), room as usize, 0, sender.pointer(), &mut size) };
            match checked(count) {
                // The refusal is of something sent while the socket was still connected.
                Err(Errno::CONNREFUSED) if !is_connected => Err(Errno::INTR),
                count => count.map(|count| count as i32),
            }
        })
    })
}

fn send(t: &Running, fd: Fd, from: Address, count: i32, target: Address, size: i32) -> JResult<i32> {
    with_status(t, throw_addressed, || {
        fd.get(t)?.when_ready(t, PollFlags::OUT, |fd| {
            // SAFETY: the library passes a buffer and an address of these sizes.
            let sent = unsafe {
                libc::sendto(fd.as_raw_fd(), from.pointer(), count as usize, 0, target.pointer(), size as u32)
            };
            checked(sent).map(|count| count as i32)
        })
    })
}

/// Makes the number `old` lead to the socket `new`.
fn replace(t: &Running, new: Fd, old: Fd) -> JResult<()> {
    io(t, || {
        let new = new.get(t)?;
        let old = old.get(t)?;
        // SAFETY: both are this VM's sockets, and both numbers stay open.
        Ok(checked(unsafe { libc::dup3(new.raw(), old.raw(), libc::O_CLOEXEC) }).map(drop)?)
    })
}
