//! What the process inherits: its variables and its time zone.

use std::path::Path;

use vm::native::Binding;
use vm::{JResult, Obj, Thread, natives};

use super::os::{os_bytes, os_string};

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ProcessEnvironment" { "environ()[[B" => variables }
    "java/util/TimeZone" {
        "getSystemTimeZoneID(Ljava/lang/String;)Ljava/lang/String;" => zone_name,
        "getSystemGMTOffsetID()Ljava/lang/String;" => zone_offset,
    }
    // Standard input is the host's, even if it is a socket.
    "sun/nio/ch/InheritedChannel" { "getChannel()Ljava/nio/channels/Channel;" => |_: &Thread| Ok(None::<Obj>) }
    // The management beans describe the machine, not a container.
    "jdk/internal/platform/CgroupMetrics" { "isUseContainerSupport()Z" => |_: &Thread| Ok(false) }
);

/// Names and values in turn.
fn variables(t: &Thread) -> JResult<Obj<'_>> {
    let texts = Vec::from_iter(std::env::vars_os().flat_map(|(name, value)| [name, value]));
    t.object_array(&t.vm.known().array_of(bytecode::Type::Byte), texts, |text| os_bytes(t, text))
}

fn zone_name(t: &Thread) -> JResult<Option<Obj<'_>>> {
    let linked = || Some(Path::new("/etc/localtime").read_link().ok()?.to_str()?.split_once("zoneinfo/")?.1.to_owned());
    let named = || Some(std::fs::read_to_string("/etc/timezone").ok()?.trim().to_owned());
    let zone = std::env::var("TZ").ok().filter(|zone| !zone.is_empty()).or_else(linked).or_else(named);
    zone.map(|zone| os_string(t, zone.trim_start_matches(':').trim_start_matches("posix/"))).transpose()
}

/// The present offset, for a zone that Java does not know by name.
fn zone_offset(t: &Thread) -> JResult<Obj<'_>> {
    // SAFETY: zeros are a valid `tm`, and both pointers are to locals.
    let minutes = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut local);
        local.tm_gmtoff / 60
    };
    let sign = if minutes < 0 { '-' } else { '+' };
    let offset = format!("GMT{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60);
    t.string(if minutes == 0 { "GMT" } else { &offset })
}
