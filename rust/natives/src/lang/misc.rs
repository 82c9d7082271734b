//! The small classes of `jdk.internal`: `VM`, `CDS`, `Perf` and the feature switches.

use std::ops::ControlFlow;

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, library, natives};

use super::reflect::call::is_reflective;
use super::{ignore, no, string_array};

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0()Ljava/lang/ClassLoader;" => latest_user_loader,
        "getRuntimeArguments()[Ljava/lang/String;" => runtime_arguments,
        "getuid()J" => |_: &Running| identity(libc::getuid),
        "geteuid()J" => |_: &Running| identity(libc::geteuid),
        "getgid()J" => |_: &Running| identity(libc::getgid),
        "getegid()J" => |_: &Running| identity(libc::getegid),
    }
    // No archive of classes is ever read or written.
    "jdk/internal/misc/CDS" {
        "getCDSConfigStatus()I" => |_: &Running| Ok(0),
        "getRandomSeedForDumping()J" => |_: &Running| Ok(0_i64),
        "initializeFromArchive(Ljava/lang/Class;)V" => ignore,
        "needsClassInitBarrier0(Ljava/lang/Class;)Z" => no,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "closeScope0(Ljdk/internal/foreign/MemorySessionImpl;\
         Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" => await_scoped_accesses,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled()Z" => no,
    }
    "jdk/internal/perf/Perf" {
        "createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => counter,
    }
);

fn identity(query: unsafe extern "C" fn() -> u32) -> JResult<i64> {
    // SAFETY: the calls for user and group ids have no preconditions.
    Ok(unsafe { query() }.into())
}

fn latest_user_loader(t: &Running) -> JResult<Option<Obj<'_>>> {
    let loader = t.walk(|frame| match frame.method {
        method if method.holder.is_library || is_reflective(&method) => ControlFlow::Continue(()),
        method => ControlFlow::Break(method.holder.loader),
    });
    // The host calls as if from the class path.
    let has_host = t.thread().host_state().load(std::sync::atomic::Ordering::Relaxed) != 0;
    let loader = if loader.is_none() && has_host { Some(library::system_loader(t)?) } else { loader };
    Ok(loader.and_then(|loader| t.loader_object(loader)))
}

/// The launcher's options, or else the user's properties as the options that would set them.
pub fn runtime_arguments(t: &Running) -> JResult<Obj<'_>> {
    if let Some(arguments) = &t.vm().config.flags.arguments {
        return string_array(t, arguments);
    }
    let given =
        t.vm().config.properties.iter().filter(|(key, _)| key != "java.class.path" && key != "sun.java.command");
    string_array(t, &Vec::from_iter(given.map(|(key, value)| format!("-D{key}={value}"))))
}

/// Nothing outside the VM reads a counter, so it can live in the heap.
fn counter(t: &Running, _this: (), _name: (), _variability: (), _units: (), value: i64) -> JResult<Obj<'_>> {
    let bytes = array::of(t, &value.to_ne_bytes())?;
    library::call_static(t, "java/nio/ByteBuffer", "wrap([B)Ljava/nio/ByteBuffer;", args![bytes])
}

/// Returns once no other thread is between its check that a shared arena is open and its access.
fn await_scoped_accesses(t: &Running) -> JResult<()> {
    let class = library::class(t, "jdk/internal/misc/ScopedMemoryAccess")?;
    let is_access = |frame: &vm::Activation| frame.method.holder == class && frame.method.name.ends_with("Internal");
    let is_busy = |world: &vm::World| {
        // A compiled loop may have made the check once, before its first round.
        world.deoptimize_frames_with(class);
        world.threads.iter().any(|thread| world.activations(thread).iter().any(is_access))
    };
    while t.stop_world(is_busy) {
        t.blocked(std::thread::yield_now);
        t.poll()?;
    }
    Ok(())
}
