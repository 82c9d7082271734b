//! `NetworkInterface`. An alias such as `eth0:1` counts as an address of its interface.

use std::ffi::CStr;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};

use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, class, instance, library, natives, string};

use super::addresses::{has_ipv6, inet_address, socket_address};
use crate::system::os::{checked, describe};

pub static NATIVES: &[Binding] = natives!("java/net/NetworkInterface" {
    "init()V" => |_: &Running| Ok(()),
    "getAll()[Ljava/net/NetworkInterface;" => all,
    "getByName0(Ljava/lang/String;)Ljava/net/NetworkInterface;" => by_name,
    "getByIndex0(I)Ljava/net/NetworkInterface;" => by_index,
    "getByInetAddress0(Ljava/net/InetAddress;)Ljava/net/NetworkInterface;" => by_address,
    "boundInetAddress0(Ljava/net/InetAddress;)Z" => |t: &Running, address: Obj| Ok(by_address(t, address)?.is_some()),
    "isUp0(Ljava/lang/String;I)Z" => has_flags::<{ libc::IFF_UP | libc::IFF_RUNNING }>,
    "isLoopback0(Ljava/lang/String;I)Z" => has_flags::<{ libc::IFF_LOOPBACK }>,
    "isP2P0(Ljava/lang/String;I)Z" => has_flags::<{ libc::IFF_POINTOPOINT }>,
    "supportsMulticast0(Ljava/lang/String;I)Z" => has_flags::<{ libc::IFF_MULTICAST }>,
    "getMacAddr0([BLjava/lang/String;I)[B" => hardware_address,
    "getMTU0(Ljava/lang/String;I)I" => largest_packet,
});

#[derive(Default)]
struct Interface {
    name: String,
    index: u32,
    flags: i32,
    hardware_address: Vec<u8>,
    addresses: Vec<Assigned>,
}

struct Assigned {
    ip: IpAddr,
    prefix_length: u32,
    broadcast: Option<IpAddr>,
}

fn fail(t: &Running, errno: Errno) -> vm::Thrown {
    t.throw("java/net/SocketException", describe(errno))
}

/// # Safety
/// `address` is null, or points to an address of the family that it names.
unsafe fn read_ip(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: passed on.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => Some((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into()),
            libc::AF_INET6 => Some((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into()),
            _ => None,
        }
    }
}

/// # Safety
/// `entry` comes from `getifaddrs`.
unsafe fn record(entry: &libc::ifaddrs, interfaces: &mut Vec<Interface>) {
    // SAFETY: an entry has a name, and its addresses are null or of the family that they name.
    let (name, link, [ip, mask, broadcast]) = unsafe {
        let link = entry.ifa_addr.as_ref().filter(|address| i32::from(address.sa_family) == libc::AF_PACKET);
        let link = link.map(|_| &*entry.ifa_addr.cast::<libc::sockaddr_ll>());
        let addresses = [entry.ifa_addr, entry.ifa_netmask, entry.ifa_ifu].map(|address| read_ip(address));
        (CStr::from_ptr(entry.ifa_name).to_string_lossy(), link, addresses)
    };
    let name = name.split(':').next().unwrap_or_default();
    let flags = entry.ifa_flags as i32;
    let position = interfaces.iter().position(|known| known.name == name).unwrap_or_else(|| {
        interfaces.push(Interface { name: name.to_owned(), flags, ..Interface::default() });
        interfaces.len() - 1
    });
    let interface = &mut interfaces[position];
    if let Some(link) = link {
        interface.index = link.sll_ifindex as u32;
        interface.hardware_address = link.sll_addr.into_iter().take(link.sll_halen.into()).collect();
    }
    let prefix_length = mask.map_or(0, |mask| match mask {
        IpAddr::V4(mask) => mask.to_bits().count_ones(),
        IpAddr::V6(mask) => mask.to_bits().count_ones(),
    });
    let broadcast = broadcast.filter(|address| address.is_ipv4() && flags & libc::IFF_BROADCAST != 0);
    interface.addresses.extend(ip.map(|ip| Assigned { ip, prefix_length, broadcast }));
}

/// The interfaces that have an address. They and their addresses come last first, as in other JVMs.
fn list(t: &Running) -> JResult<Vec<Interface>> {
    let mut interfaces = Vec::new();
    let mut first = std::ptr::null_mut();
    // SAFETY: the list is read only between its making and its release.
    unsafe {
        checked(libc::getifaddrs(&mut first)).map_err(|errno| fail(t, errno))?;
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            record(entry, &mut interfaces);
        }
        libc::freeifaddrs(first);
    }
    let has_ipv6 = has_ipv6(t)?;
    interfaces.retain_mut(|interface| {
        interface.addresses.retain(|address| has_ipv6 || address.ip.is_ipv4());
        interface.addresses.reverse();
        !interface.addresses.is_empty()
    });
    interfaces.reverse();
    Ok(interfaces)
}

fn to_java<'t>(t: &'t Running, interface: &Interface) -> JResult<Obj<'t>> {
    let object = library::construct(t, "java/net/NetworkInterface", "()V", args![])?;
    let addresses = instance::array(t, library::class(t, "java/net/InetAddress")?, &interface.addresses, |assigned| {
        let IpAddr::V6(ip) = assigned.ip else { return inet_address(t, None, SocketAddr::new(assigned.ip, 0)) };
        let address = inet_address(t, None, SocketAddrV6::new(ip, 0, 0, interface.index).into())?;
        if ip.to_ipv4_mapped().is_none() {
            address.get::<Option<Obj>>("holder6").inspect(|holder| holder.set("scope_ifname", object));
        }
        Ok(address)
    })?;
    let numbered = interface.addresses.iter().enumerate();
    let bindings =
        instance::array(t, library::class(t, "java/net/InterfaceAddress")?, numbered, |(index, assigned)| {
            let binding = library::construct(t, "java/net/InterfaceAddress", "()V", args![])?;
            binding.set("address", addresses.element(index));
            binding.set(
                "broadcast",
                assigned.broadcast.map(|ip| inet_address(t, None, SocketAddr::new(ip, 0))).transpose()?,
            );
            binding.set("maskLength", assigned.prefix_length as i16);
            Ok(binding)
        })?;
    let name = string::new(t, &interface.name)?;
    object.set("name", name);
    object.set("displayName", name);
    object.set("index", interface.index as i32);
    object.set("addrs", addresses);
    object.set("bindings", bindings);
    object.set("childs", array::new(t, class::array_of(t, object.class())?, 0)?);
    Ok(object)
}

fn all(t: &Running) -> JResult<Option<Obj<'_>>> {
    let class = library::class(t, "java/net/NetworkInterface")?;
    let interfaces = list(t)?;
    (!interfaces.is_empty())
        .then(|| instance::array(t, class, &interfaces, |interface| to_java(t, interface)))
        .transpose()
}

fn find(t: &Running, is_wanted: impl Fn(&Interface) -> bool) -> JResult<Option<Obj<'_>>> {
    list(t)?.into_iter().find(is_wanted).map(|interface| to_java(t, &interface)).transpose()
}

fn by_name(t: &Running, name: String) -> JResult<Option<Obj<'_>>> {
    find(t, |interface| interface.name == name)
}

fn by_index(t: &Running, index: i32) -> JResult<Option<Obj<'_>>> {
    find(t, |interface| interface.index as i32 == index)
}

fn by_address<'t>(t: &'t Running, address: Obj) -> JResult<Option<Obj<'t>>> {
    let ip = socket_address(t, address, 0, false)?.ip();
    find(t, |interface| interface.addresses.iter().any(|assigned| assigned.ip == ip))
}

fn named(t: &Running, name: &str) -> JResult<Interface> {
    list(t)?.into_iter().find(|interface| interface.name == name).ok_or_else(|| fail(t, Errno::NODEV))
}

fn has_flags<const FLAGS: i32>(t: &Running, name: String) -> JResult<bool> {
    Ok(named(t, &name)?.flags & FLAGS == FLAGS)
}

fn hardware_address(t: &Running, (): (), name: String) -> JResult<Option<Obj<'_>>> {
    let address = named(t, &name)?.hardware_address;
    address.iter().any(|&byte| byte != 0).then(|| array::of(t, &address)).transpose()
}

fn largest_packet(t: &Running, name: String) -> JResult<i32> {
    let text = std::fs::read_to_string(format!("/sys/class/net/{name}/mtu")).unwrap_or_default();
    text.trim().parse().map_err(|_| fail(t, Errno::NODEV))
}
