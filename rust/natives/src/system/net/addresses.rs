//! `InetAddress`, and the lookup of names.

use std::ffi::CStr;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::os::fd::AsFd;

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::addr::SocketAddrArg;
use rustix::net::{self, AddressFamily, SocketType};
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, call, instance, library, natives, string};

use crate::system::nio_ch::sockets;
use crate::system::os::io;
use crate::system::{policy, wait};

pub static NATIVES: &[Binding] = natives!(
    "java/net/InetAddress" {
        "init()V" => |_: &Running| Ok(()),
        "isIPv4Available()Z" => |_: &Running| Ok(has_family(AddressFamily::INET)),
        "isIPv6Supported()Z" => has_ipv6,
    }
    "java/net/Inet4Address" { "init()V" => |_: &Running| Ok(()) }
    "java/net/Inet6Address" { "init()V" => |_: &Running| Ok(()) }
    "java/net/Inet4AddressImpl" {
        "getLocalHostName()Ljava/lang/String;" => host_name,
        "lookupAllHostAddr(Ljava/lang/String;)[Ljava/net/InetAddress;" => look_up_ipv4,
        "getHostByAddr([B)Ljava/lang/String;" => name_of,
        "isReachable0([BI[BI)Z" => |t: &Running, (): (), address: Obj, timeout: i32, source: Option<Obj>| {
            is_reachable(t, (), address, 0, timeout, source)
        },
    }
    "java/net/Inet6AddressImpl" {
        "getLocalHostName()Ljava/lang/String;" => host_name,
        "lookupAllHostAddr(Ljava/lang/String;I)[Ljava/net/InetAddress;" => look_up,
        "getHostByAddr([B)Ljava/lang/String;" => name_of,
        "isReachable0([BII[BII)Z" => is_reachable,
    }
    // Proxies come from the system properties alone, not from a desktop's settings.
    "sun/net/spi/DefaultProxySelector" { "init()Z" => |_: &Running| Ok(false) }
    "sun/net/dns/ResolverConfigurationImpl" { "fallbackDomain0()Ljava/lang/String;" => domain }
    "sun/net/PortConfig" {
        "getLower0()I" => |_: &Running| Ok(ephemeral_port_bound(0)),
        "getUpper0()I" => |_: &Running| Ok(ephemeral_port_bound(1)),
    }
);

const UNKNOWN_HOST: &str = "java/net/UnknownHostException";

// The bits of `InetAddressResolver.LookupPolicy`.
const IPV4: i32 = 1;
const IPV6: i32 = 2;
const IPV4_FIRST: i32 = 4;
const IPV6_FIRST: i32 = 8;

fn has_family(family: AddressFamily) -> bool {
    net::socket_with(family, SocketType::STREAM, net::SocketFlags::CLOEXEC, None).is_ok()
}

pub fn has_ipv6(t: &Running) -> JResult<bool> {
    let property = args![string::new(t, "java.net.preferIPv4Stack")?];
    let is_unwanted: bool = library::call_static(t, "java/lang/Boolean", "getBoolean(Ljava/lang/String;)Z", property)?;
    let has_address = || std::fs::read("/proc/net/if_inet6").is_ok_and(|addresses| !addresses.is_empty());
    Ok(!is_unwanted && has_family(AddressFamily::INET6) && has_address())
}

/// The address in a `byte[]` of 4 or 16 bytes.
fn from_bytes(array: Obj, port: u16, scope: u32) -> SocketAddr {
    let bytes = array.to_vec::<u8>();
    match <[u8; 16]>::try_from(&*bytes) {
        Ok(bytes) => SocketAddrV6::new(bytes.into(), port, 0, scope).into(),
        Err(_) => SocketAddr::from(([bytes[0], bytes[1], bytes[2], bytes[3]], port)),
    }
}

/// An `InetAddress` and a port, in the form for a socket of one family.
pub fn socket_address(t: &Running, address: Obj, port: i32, is_ipv6: bool) -> JResult<SocketAddr> {
    let bytes: Obj = call::on(t, address, "getAddress()[B", &[])?;
    let scope: i32 = if bytes.length() == 16 { call::on(t, address, "getScopeId()I", &[])? } else { 0 };
    Ok(match from_bytes(bytes, port as u16, scope as u32) {
        SocketAddr::V4(any) if is_ipv6 && any.ip().is_unspecified() => (Ipv6Addr::UNSPECIFIED, any.port()).into(),
        SocketAddr::V4(address) if is_ipv6 => (address.ip().to_ipv6_mapped(), address.port()).into(),
        address => address,
    })
}

pub fn inet_address<'t>(t: &'t Running, name: Option<Obj>, address: SocketAddr) -> JResult<Obj<'t>> {
    let (class, bytes) = match address.ip().to_canonical() {
        IpAddr::V4(ip) => ("java/net/Inet4Address", array::of(t, &ip.octets())?),
        IpAddr::V6(ip) => ("java/net/Inet6Address", array::of(t, &ip.octets())?),
    };
    match address {
        SocketAddr::V6(address) if address.scope_id() != 0 && bytes.length() == 16 => {
            library::construct(t, class, "(Ljava/lang/String;[BI)V", args![name, bytes, address.scope_id() as i32])
        }
        _ => library::construct(t, class, "(Ljava/lang/String;[B)V", args![name, bytes]),
    }
}

/// The first or last port that the system hands out, or -1 if it does not say.
fn ephemeral_port_bound(index: usize) -> i32 {
    let range = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    range.split_whitespace().nth(index).and_then(|port| port.parse().ok()).unwrap_or(-1)
}

fn node_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn host_name(t: &Running) -> JResult<Obj<'_>> {
    string::new(t, &node_name())
}

fn domain(t: &Running) -> JResult<Option<Obj<'_>>> {
    node_name().split_once('.').map(|(_, domain)| string::new(t, domain)).transpose()
}

fn look_up_ipv4<'t>(t: &'t Running, (): (), name: Obj) -> JResult<Obj<'t>> {
    look_up(t, (), name, IPV4)
}

fn look_up<'t>(t: &'t Running, (): (), name: Obj, wanted: i32) -> JResult<Obj<'t>> {
    let text = name.text();
    policy::check_network(t, &format!("look up {text}"))?;
    let unknown =
        |cause: &str| t.throw(UNKNOWN_HOST, format!("{text}: {}", cause.rsplit(": ").next().unwrap_or(cause)));
    let query = (text.clone(), 0);
    let found = wait::aside(t, move || query.to_socket_addrs())?.map_err(|error| unknown(&error.to_string()))?;
    let mut addresses = Vec::new();
    for address in found.filter(|address| wanted & if address.is_ipv4() { IPV4 } else { IPV6 } != 0) {
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    if addresses.is_empty() {
        return Err(unknown("No address associated with hostname"));
    }
    addresses.sort_by_key(|address| wanted & if address.is_ipv4() { IPV6_FIRST } else { IPV4_FIRST } != 0);
    instance::array(t, library::class(t, "java/net/InetAddress")?, addresses, |address| {
        inet_address(t, Some(name), address)
    })
}

fn name_of<'t>(t: &'t Running, (): (), address: Obj) -> JResult<Obj<'t>> {
    let address = from_bytes(address, 0, 0);
    policy::check_network(t, &format!("look up {}", address.ip()))?;
    let name = wait::aside(t, move || {
        let address = address.as_any();
        let mut name = [0_u8; libc::NI_MAXHOST as usize];
        // SAFETY: the pointers and sizes are those of locals.
        let status = unsafe {
            let buffer = name.as_mut_ptr().cast();
            let room = libc::NI_MAXHOST;
            let none = std::ptr::null_mut();
            libc::getnameinfo(address.as_ptr().cast(), address.addr_len(), buffer, room, none, 0, libc::NI_NAMEREQD)
        };
        CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0).map(CStr::to_owned)
    })?;
    string::new(t, &name.ok_or_else(|| t.throw_new(UNKNOWN_HOST, None))?.to_string_lossy())
}

/// Tries the echo port, as the class documents for a process that may not send ICMP. A refusal is an answer.
fn is_reachable(t: &Running, (): (), address: Obj, scope: i32, timeout: i32, source: Option<Obj>) -> JResult<bool> {
    const ECHO_PORT: u16 = 7;
    let address = from_bytes(address, ECHO_PORT, scope.max(0) as u32);
    io(t, || {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = sockets::create(t, family, SocketType::STREAM)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        source.map(|source| net::bind(&socket, &from_bytes(source, 0, scope.max(0) as u32))).transpose()?;
        let mut result = net::connect(&socket, &address);
        if result == Err(Errno::INPROGRESS)
            && !wait::until_ready(t, socket.as_fd(), PollFlags::OUT, wait::milliseconds(timeout.into()))?.is_empty()
        {
            result = net::sockopt::socket_error(&socket)?;
        }
        Ok(matches!(result, Ok(()) | Err(Errno::CONNREFUSED)))
    })
}
