//! Making, connecting and accepting sockets, of the internet and of the Unix domain.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::addr::SocketAddrArg;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendFlags, Shutdown, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType,
    sockopt,
};
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, library, natives};

use super::{on_socket, options, throw_io, throw_socket, with_status};
use crate::system::descriptor::{Descriptor, Fd, adopt};
use crate::system::net::addresses::{has_ipv6, inet_address, socket_address};
use crate::system::os::{Failure, Outcome, attempt, io, path_from_bytes};
use crate::system::{policy, wait};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/Net" {
        "isIPv6Available0()Z" => has_ipv6,
        "isReusePortAvailable0()Z" => |_: &Running| Ok(true),
        "isExclusiveBindAvailable()I" => |_: &Running| Ok(-1),
        "shouldShutdownWriteBeforeClose0()Z" => |_: &Running| Ok(false),
        "pollinValue()S" => |_: &Running| Ok(libc::POLLIN),
        "polloutValue()S" => |_: &Running| Ok(libc::POLLOUT),
        "pollerrValue()S" => |_: &Running| Ok(libc::POLLERR),
        "pollhupValue()S" => |_: &Running| Ok(libc::POLLHUP),
        "pollnvalValue()S" => |_: &Running| Ok(libc::POLLNVAL),
        "pollconnValue()S" => |_: &Running| Ok(libc::POLLOUT),
        "socket0(ZZZZ)I" => open,
        "bind0(Ljava/io/FileDescriptor;ZZLjava/net/InetAddress;I)V" =>
            |t: &Running, fd: Fd, is_ipv6: bool, (): (), address: Obj, port: i32| {
                on_socket(t, || Ok(net::bind(fd.get(t)?, &socket_address(t, address, port, is_ipv6)?)?))
            },
        "listen(Ljava/io/FileDescriptor;I)V" => |t: &Running, fd: Fd, backlog: i32| {
            on_socket(t, || Ok(net::listen(fd.get(t)?, backlog)?))
        },
        "connect0(ZLjava/io/FileDescriptor;Ljava/net/InetAddress;I)I" =>
            |t: &Running, is_ipv6: bool, fd: Fd, address: Obj, port: i32| {
                with_status(t, throw_socket, || connect(t, fd, &socket_address(t, address, port, is_ipv6)?))
            },
        "accept(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;[Ljava/net/InetSocketAddress;)I" => accept_inet,
        "shutdown(Ljava/io/FileDescriptor;I)V" => shut_down,
        "localPort(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| Ok(i32::from(local(t, fd)?.port())),
        "remotePort(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| Ok(i32::from(remote(t, fd)?.port())),
        "localInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;" => local_address,
        "remoteInetAddress(Ljava/io/FileDescriptor;)Ljava/net/InetAddress;" => remote_address,
        "poll(Ljava/io/FileDescriptor;IJ)I" => |t: &Running, fd: Fd, events: i32, timeout: i64| {
            poll(t, fd, PollFlags::from_bits_retain(events as u16), timeout).map(|events| i32::from(events.bits()))
        },
        "pollConnect(Ljava/io/FileDescriptor;J)Z" => await_connection,
        "available(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| on_socket(t, || Ok(fd.available(t)?)),
        "sendOOB(Ljava/io/FileDescriptor;B)I" => send_urgent,
        "discardOOB(Ljava/io/FileDescriptor;)Z" => |t: &Running, fd: Fd| {
            io(t, || Ok(net::recv(fd.get(t)?, &mut [0; 8], RecvFlags::OOB).is_ok_and(|(count, _)| count > 0)))
        },
    }
    "sun/nio/ch/UnixAsynchronousSocketChannelImpl" {
        "checkConnect(I)V" => |t: &Running, fd: Fd| on_socket(t, || Ok(sockopt::socket_error(fd.get(t)?)??)),
    }
    "sun/nio/ch/UnixDomainSockets" {
        "init()Z" => |_: &Running| Ok(true),
        "socket0()I" => |t: &Running| on_socket(t, || Ok(adopt(t, create(t, AddressFamily::UNIX, SocketType::STREAM)?)?)),
        "bind0(Ljava/io/FileDescriptor;[B)V" => |t: &Running, fd: Fd, path: Obj| {
            on_socket(t, || Ok(net::bind(fd.get(t)?, &unix_address(t, path)?)?))
        },
        "connect0(Ljava/io/FileDescriptor;[B)I" => |t: &Running, fd: Fd, path: Obj| {
            with_status(t, throw_socket, || connect(t, fd, &unix_address(t, path)?))
        },
        "accept0(Ljava/io/FileDescriptor;Ljava/io/FileDescriptor;[Ljava/lang/Object;)I" =>
            |t: &Running, fd: Fd, accepted: Obj, peer: Obj| accept(t, fd, accepted, peer, |address| unix_path(t, address)),
        "localAddress0(Ljava/io/FileDescriptor;)[B" => local_path,
    }
);

/// What `connect` and `accept` give when they succeed.
const DONE: i32 = 1;

pub fn create(t: &Running, family: AddressFamily, kind: SocketType) -> Outcome<OwnedFd> {
    policy::check_network(t, "open a socket")?;
    Ok(net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?)
}

fn open(t: &Running, is_ipv6: bool, is_stream: bool, reuses_address: bool) -> JResult<i32> {
    on_socket(t, || {
        let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
        let socket = create(t, family, if is_stream { SocketType::STREAM } else { SocketType::DGRAM })?;
        if is_ipv6 {
            sockopt::set_ipv6_v6only(&socket, false)?;
        }
        if reuses_address {
            sockopt::set_socket_reuseaddr(&socket, true)?;
        }
        if !is_stream {
            options::set_multicast_defaults(&socket, is_ipv6);
        }
        Ok(adopt(t, socket)?)
    })
}

fn connect(t: &Running, fd: Fd, address: &(impl SocketAddrArg + Sync)) -> Outcome<i32> {
    let socket = fd.get(t)?;
    loop {
        match t.blocked(|| net::connect(&socket, address)) {
            // A listener of the Unix domain has a full backlog.
            Err(Errno::AGAIN) if socket.is_blocking() => {
                socket.wait(t, PollFlags::OUT, Some(std::time::Duration::ZERO))?;
                wait::pause(t, wait::SLICE)?;
            }
            Err(Errno::INPROGRESS) if socket.is_blocking() => {
                return check_connected(&socket, socket.wait(t, PollFlags::OUT, None)?).map(|()| DONE);
            }
            result => return Ok(result.map(|()| DONE)?),
        }
    }
}

fn check_connected(socket: &Descriptor, events: PollFlags) -> Outcome<()> {
    sockopt::socket_error(socket)??;
    if events.contains(PollFlags::HUP) { Err(Errno::NOTCONN.into()) } else { Ok(()) }
}

/// Gives no events if the wait ends early, after which the library looks whether it was closed.
fn poll(t: &Running, fd: Fd, events: PollFlags, timeout: i64) -> JResult<PollFlags> {
    attempt(
        || fd.get(t)?.wait(t, events, wait::milliseconds(timeout)),
        |errno| {
            if matches!(errno, Errno::INTR | Errno::BADF) {
                Ok(PollFlags::empty())
            } else {
                Err(throw_socket(t, errno))
            }
        },
    )
}

fn await_connection(t: &Running, fd: Fd, timeout: i64) -> JResult<bool> {
    let events = poll(t, fd, PollFlags::OUT, timeout)?;
    if events.is_empty() { Ok(false) } else { on_socket(t, || check_connected(&*fd.get(t)?, events).map(|()| true)) }
}

/// Fills in the `FileDescriptor` `accepted`, and puts the peer's address into the array `peer`.
fn accept<'t>(
    t: &'t Running,
    fd: Fd,
    accepted: Obj,
    peer: Obj,
    describe: impl FnOnce(SocketAddrAny) -> Outcome<Obj<'t>>,
) -> JResult<i32> {
    with_status(t, throw_io, || {
        let (socket, address) = fd.get(t)?.when_ready(t, PollFlags::IN, |fd| {
            net::acceptfrom_with(fd, SocketFlags::CLOEXEC).map_err(|errno| match errno {
                Errno::CONNABORTED => Errno::AGAIN,
                errno => errno,
            })
        })?;
        peer.set_element(0, describe(address.ok_or(Errno::AFNOSUPPORT)?)?);
        accepted.set("fd", adopt(t, socket)?);
        Ok(DONE)
    })
}

fn accept_inet(t: &Running, fd: Fd, accepted: Obj, peer: Obj) -> JResult<i32> {
    accept(t, fd, accepted, peer, |address| {
        let address = SocketAddr::try_from(address)?;
        let arguments = args![inet_address(t, None, address)?, i32::from(address.port())];
        Ok(library::construct(t, "java/net/InetSocketAddress", "(Ljava/net/InetAddress;I)V", arguments)?)
    })
}

fn shut_down(t: &Running, fd: Fd, sides: i32) -> JResult<()> {
    on_socket(t, || {
        match net::shutdown(fd.get(t)?, [Shutdown::Read, Shutdown::Write, Shutdown::Both][sides as usize]) {
            Err(Errno::NOTCONN) => Ok(()),
            result => Ok(result?),
        }
    })
}

fn send_urgent(t: &Running, fd: Fd, byte: i32) -> JResult<i32> {
    let send = |fd: std::os::fd::BorrowedFd| net::send(fd, &[byte as u8], SendFlags::OOB | SendFlags::NOSIGNAL);
    with_status(t, throw_io, || Ok(fd.get(t)?.when_ready(t, PollFlags::OUT, send)? as i32))
}

fn local(t: &Running, fd: Fd) -> JResult<SocketAddr> {
    on_socket(t, || Ok(net::getsockname(fd.get(t)?)?.try_into()?))
}

fn remote(t: &Running, fd: Fd) -> JResult<SocketAddr> {
    on_socket(t, || Ok(net::getpeername(fd.get(t)?)?.ok_or(Errno::NOTCONN)?.try_into()?))
}

fn local_address(t: &Running, fd: Fd) -> JResult<Obj<'_>> {
    inet_address(t, None, local(t, fd)?)
}

fn remote_address(t: &Running, fd: Fd) -> JResult<Obj<'_>> {
    inet_address(t, None, remote(t, fd)?)
}

fn unix_address(t: &Running, path: Obj) -> Outcome<SocketAddrUnix> {
    let path = path_from_bytes(path);
    policy::check_write(t, &path)?;
    SocketAddrUnix::new(path)
        .map_err(|_| Failure::from(t.throw("java/net/SocketException", "Unix domain path too long")))
}

/// The path is empty if the socket has no name.
fn unix_path(t: &Running, address: SocketAddrAny) -> Outcome<Obj<'_>> {
    Ok(array::of(t, SocketAddrUnix::try_from(address)?.path_bytes().unwrap_or_default())?)
}

fn local_path(t: &Running, fd: Fd) -> JResult<Obj<'_>> {
    on_socket(t, || unix_path(t, net::getsockname(fd.get(t)?)?))
}
