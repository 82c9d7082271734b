//! Socket options, multicast membership among them.

use std::os::fd::{AsFd, AsRawFd};

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, SOL_SOCKET, in_addr};
use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::on_socket;
use crate::system::descriptor::Fd;
use crate::system::os::checked;

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/Net" {
        "shouldSetBothIPv4AndIPv6Options0()Z" => |_: &Running| Ok(true),
        "canIPv6SocketJoinIPv4Group0()Z" => |_: &Running| Ok(true),
        "canJoin6WithIPv4Group0()Z" => |_: &Running| Ok(false),
        "canUseIPv6OptionsWithIPv4LocalAddress0()Z" => |_: &Running| Ok(true),
        "getIntOption0(Ljava/io/FileDescriptor;ZII)I" => get_standard,
        "setIntOption0(Ljava/io/FileDescriptor;ZIIIZ)V" => set_standard,
        "joinOrDrop4(ZLjava/io/FileDescriptor;III)I" => join4,
        "joinOrDrop6(ZLjava/io/FileDescriptor;[BI[B)I" => join6,
        "blockOrUnblock4(ZLjava/io/FileDescriptor;III)I" =>
            |t: &Running, blocks: bool, fd: Fd, group: i32, interface: i32, source: i32| {
                let name = if blocks { libc::IP_BLOCK_SOURCE } else { libc::IP_UNBLOCK_SOURCE };
                filter4(t, fd, name, group, interface, source)
            },
        "blockOrUnblock6(ZLjava/io/FileDescriptor;[BI[B)I" =>
            |t: &Running, blocks: bool, fd: Fd, group: Obj, interface: i32, source: Obj| {
                let name = if blocks { libc::MCAST_BLOCK_SOURCE } else { libc::MCAST_UNBLOCK_SOURCE };
                filter6(t, fd, name, group, interface, source)
            },
        "setInterface4(Ljava/io/FileDescriptor;I)V" => |t: &Running, fd: Fd, address: i32| {
            set(t, fd, (IPPROTO_IP, libc::IP_MULTICAST_IF), ipv4(address))
        },
        "getInterface4(Ljava/io/FileDescriptor;)I" => |t: &Running, fd: Fd| {
            get(t, fd, (IPPROTO_IP, libc::IP_MULTICAST_IF)).map(|[address]| i32::from_be(address))
        },
        "setInterface6(Ljava/io/FileDescriptor;I)V" => set_number::<IPPROTO_IPV6, { libc::IPV6_MULTICAST_IF }>,
        "getInterface6(Ljava/io/FileDescriptor;)I" => get_number::<IPPROTO_IPV6, { libc::IPV6_MULTICAST_IF }>,
    }
    "jdk/net/LinuxSocketOptions" {
        "keepAliveOptionsSupported0()Z" => |_: &Running| Ok(true),
        "quickAckSupported0()Z" => |_: &Running| Ok(true),
        "incomingNapiIdSupported0()Z" => |_: &Running| Ok(true),
        "setTcpKeepAliveProbes0(II)V" => set_number::<IPPROTO_TCP, { libc::TCP_KEEPCNT }>,
        "getTcpKeepAliveProbes0(I)I" => get_number::<IPPROTO_TCP, { libc::TCP_KEEPCNT }>,
        "setTcpKeepAliveTime0(II)V" => set_number::<IPPROTO_TCP, { libc::TCP_KEEPIDLE }>,
        "getTcpKeepAliveTime0(I)I" => get_number::<IPPROTO_TCP, { libc::TCP_KEEPIDLE }>,
        "setTcpKeepAliveIntvl0(II)V" => set_number::<IPPROTO_TCP, { libc::TCP_KEEPINTVL }>,
        "getTcpKeepAliveIntvl0(I)I" => get_number::<IPPROTO_TCP, { libc::TCP_KEEPINTVL }>,
        "setQuickAck0(IZ)V" => set_number::<IPPROTO_TCP, { libc::TCP_QUICKACK }>,
        "getQuickAck0(I)Z" => get_number::<IPPROTO_TCP, { libc::TCP_QUICKACK }>,
        "getIncomingNapiId0(I)I" => get_number::<SOL_SOCKET, { libc::SO_INCOMING_NAPI_ID }>,
        "setIpDontFragment0(IZZ)V" => |t: &Running, fd: Fd, is_on: bool, is_ipv6: bool| {
            let mode = if is_on { libc::IP_PMTUDISC_DO } else { libc::IP_PMTUDISC_DONT };
            set(t, fd, path_discovery(false), mode).and_then(|()| set(t, fd, path_discovery(is_ipv6), mode))
        },
        "getIpDontFragment0(IZ)Z" => |t: &Running, fd: Fd, is_ipv6: bool| {
            get(t, fd, path_discovery(is_ipv6)).map(|[mode]| mode == libc::IP_PMTUDISC_DO)
        },
        "getSoPeerCred0(I)J" => peer_credentials,
    }
);

/// A level and a name.
type Key = (i32, i32);

const LINGER: Key = (SOL_SOCKET, libc::SO_LINGER);

fn write<T>(socket: impl AsFd, (level, name): Key, value: T) -> Result<(), Errno> {
    let socket = socket.as_fd().as_raw_fd();
    let size = size_of::<T>() as libc::socklen_t;
    // SAFETY: the pointer and size are those of a local.
    checked(unsafe { libc::setsockopt(socket, level, name, (&raw const value).cast(), size) }).map(drop)
}

fn set<T>(t: &Running, fd: Fd, key: Key, value: T) -> JResult<()> {
    on_socket(t, || Ok(write(fd.get(t)?, key, value)?))
}

/// Reads an option that consists of `N` integers.
fn get<const N: usize>(t: &Running, fd: Fd, (level, name): Key) -> JResult<[i32; N]> {
    on_socket(t, || {
        let socket = fd.get(t)?;
        let mut value = [0; N];
        let mut size = size_of::<[i32; N]>() as libc::socklen_t;
        // SAFETY: the pointer and size are those of a local, for which any bytes are valid.
        checked(unsafe { libc::getsockopt(socket.raw(), level, name, value.as_mut_ptr().cast(), &mut size) })?;
        Ok(value)
    })
}

fn set_number<const LEVEL: i32, const NAME: i32>(t: &Running, fd: Fd, value: i32) -> JResult<()> {
    set(t, fd, (LEVEL, NAME), value)
}

fn get_number<const LEVEL: i32, const NAME: i32>(t: &Running, fd: Fd) -> JResult<i32> {
    get(t, fd, (LEVEL, NAME)).map(|[value]| value)
}

/// `is_adjusted` asks for values as Java means them, where Linux differs.
fn get_standard(t: &Running, fd: Fd, is_adjusted: bool, level: i32, name: i32) -> JResult<i32> {
    match (level, name) {
        LINGER => get(t, fd, LINGER).map(|[is_on, seconds]| if is_on != 0 { seconds } else { -1 }),
        // Linux doubles the size that was set.
        key @ (SOL_SOCKET, libc::SO_SNDBUF | libc::SO_RCVBUF) if is_adjusted => get(t, fd, key).map(|[size]| size / 2),
        key => get(t, fd, key).map(|[value]| value),
    }
}

fn set_standard(t: &Running, fd: Fd, is_adjusted: bool, level: i32, name: i32, value: i32) -> JResult<()> {
    match (level, name) {
        LINGER => set(t, fd, LINGER, [i32::from(value >= 0), value.max(0)]),
        key @ (IPPROTO_IP, libc::IP_TOS) if is_adjusted => set(t, fd, key, value & 0xfe),
        key => set(t, fd, key, value),
    }
}

fn path_discovery(is_ipv6: bool) -> Key {
    if is_ipv6 { (IPPROTO_IPV6, libc::IPV6_MTU_DISCOVER) } else { (IPPROTO_IP, libc::IP_MTU_DISCOVER) }
}

fn peer_credentials(t: &Running, fd: Fd) -> JResult<i64> {
    match get(t, fd, (SOL_SOCKET, libc::SO_PEERCRED))? {
        [_, -1, _] => {
            Err(t.throw("java/net/SocketException", "get option SO_PEERCRED failed: the socket is not connected"))
        }
        [_, user, group] => Ok(i64::from(user) << 32 | i64::from(group as u32)),
    }
}

/// A new socket gets only the groups that it joins itself, and sends to its own network alone. Not
/// every kernel has these options.
pub fn set_multicast_defaults(socket: impl AsFd, is_ipv6: bool) {
    let _ = write(&socket, (IPPROTO_IP, libc::IP_MULTICAST_ALL), 0);
    if is_ipv6 {
        let _ = write(&socket, (IPPROTO_IPV6, libc::IPV6_MULTICAST_ALL), 0);
        let _ = write(&socket, (IPPROTO_IPV6, libc::IPV6_MULTICAST_HOPS), 1);
    }
}

fn ipv4(address: i32) -> in_addr {
    in_addr { s_addr: address.to_be() as u32 }
}

fn ipv6(address: Obj) -> libc::in6_addr {
    libc::in6_addr { s6_addr: address.to_vec().try_into().expect("an IPv6 address has 16 bytes") }
}

fn join4(t: &Running, joins: bool, fd: Fd, group: i32, interface: i32, source: i32) -> JResult<i32> {
    if source != 0 {
        let name = if joins { libc::IP_ADD_SOURCE_MEMBERSHIP } else { libc::IP_DROP_SOURCE_MEMBERSHIP };
        return filter4(t, fd, name, group, interface, source);
    }
    let name = if joins { libc::IP_ADD_MEMBERSHIP } else { libc::IP_DROP_MEMBERSHIP };
    set(t, fd, (IPPROTO_IP, name), libc::ip_mreq { imr_multiaddr: ipv4(group), imr_interface: ipv4(interface) })
        .map(|()| 0)
}

fn filter4(t: &Running, fd: Fd, name: i32, group: i32, interface: i32, source: i32) -> JResult<i32> {
    let [imr_multiaddr, imr_interface, imr_sourceaddr] = [group, interface, source].map(ipv4);
    set(t, fd, (IPPROTO_IP, name), libc::ip_mreq_source { imr_multiaddr, imr_interface, imr_sourceaddr }).map(|()| 0)
}

fn join6(t: &Running, joins: bool, fd: Fd, group: Obj, interface: i32, source: Option<Obj>) -> JResult<i32> {
    if let Some(source) = source {
        let name = if joins { libc::MCAST_JOIN_SOURCE_GROUP } else { libc::MCAST_LEAVE_SOURCE_GROUP };
        return filter6(t, fd, name, group, interface, source);
    }
    let name = if joins { libc::IPV6_ADD_MEMBERSHIP } else { libc::IPV6_DROP_MEMBERSHIP };
    let request = libc::ipv6_mreq { ipv6mr_multiaddr: ipv6(group), ipv6mr_interface: interface as u32 };
    set(t, fd, (IPPROTO_IPV6, name), request).map(|()| 0)
}

fn filter6(t: &Running, fd: Fd, name: i32, group: Obj, interface: i32, source: Obj) -> JResult<i32> {
    // SAFETY: zeros are a valid storage, which is large and aligned enough for any kind of address.
    let [gsr_group, gsr_source] = [group, source].map(|address| unsafe {
        let mut storage: libc::sockaddr_storage = std::mem::zeroed();
        let stored = &mut *(&raw mut storage).cast::<libc::sockaddr_in6>();
        stored.sin6_family = libc::AF_INET6 as u16;
        stored.sin6_addr = ipv6(address);
        storage
    });
    let request = libc::group_source_req { gsr_interface: interface as u32, gsr_group, gsr_source };
    set(t, fd, (IPPROTO_IPV6, name), request).map(|()| 0)
}
