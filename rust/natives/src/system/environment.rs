//! What the process inherits: its variables.

use vm::native::Binding;
use vm::{JResult, Obj, Thread, natives};

use super::os::os_bytes;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ProcessEnvironment" { "environ()[[B" => variables }
    // Standard input is the host's, even if it is a socket.
    "sun/nio/ch/InheritedChannel" { "getChannel()Ljava/nio/channels/Channel;" => |_: &Thread| Ok(None::<Obj>) }
    // The natives of the management beans know the container's limits themselves.
    "jdk/internal/platform/CgroupMetrics" { "isUseContainerSupport()Z" => |_: &Thread| Ok(false) }
);

/// Names and values in turn.
fn variables(t: &Thread) -> JResult<Obj<'_>> {
    let texts = Vec::from_iter(std::env::vars_os().flat_map(|(name, value)| [name, value]));
    t.object_array(&t.vm.known().array_of(bytecode::Type::Byte), texts, |text| os_bytes(t, text))
}
