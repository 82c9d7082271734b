//! What the process inherits: its variables.

use vm::native::Binding;
use vm::{JResult, Obj, Running, instance, natives};

use super::os::os_bytes;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ProcessEnvironment" { "environ()[[B" => variables }
    // Standard input is the host's, even if it is a socket.
    "sun/nio/ch/InheritedChannel" { "getChannel()Ljava/nio/channels/Channel;" => |_: &Running| Ok(None::<Obj>) }
    // The natives of the management beans know the container's limits themselves.
    "jdk/internal/platform/CgroupMetrics" { "isUseContainerSupport()Z" => |_: &Running| Ok(false) }
);

/// Names and values in turn.
fn variables(t: &Running) -> JResult<Obj<'_>> {
    let texts = Vec::from_iter(std::env::vars_os().flat_map(|(name, value)| [name, value]));
    instance::array(t, t.known().array_of(bytecode::Type::Byte), texts, |text| os_bytes(t, text))
}
