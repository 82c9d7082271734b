//! `Continuation` and `VirtualThread`, whose scheduler is the library's own.

use vm::jit::Jit;
use vm::native::Binding;
use vm::{JResult, Obj, Running, call, continuation, leaves, natives, threads};

use super::ignore;

/// The classes whose initialisers start the threads behind virtual threads.
const SCHEDULERS: [&str; 2] = ["java/lang/VirtualThread", "sun/nio/ch/Poller"];

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0()Z" => |_: &Running| Ok(true),
    }
    "jdk/internal/vm/Continuation" {
        "enterSpecial(Ljdk/internal/vm/Continuation;ZZ)V" => threads::run_continuation,
        "doYield()I" => |t: &Running| Ok(continuation::try_yield(t)? as i32),
        "isPinned0(Ljdk/internal/vm/ContinuationScope;)I" => |t: &Running| {
            Ok(continuation::pinned(t)?.map_or(0, |reason| reason as i32))
        },
        "pin()V" => |t: &Running| {
            continuation::pin(t);
            Ok(())
        },
        "unpin()V" => |t: &Running| {
            continuation::unpin(t);
            Ok(())
        },
    }
    "java/lang/VirtualThread" {
        "takeVirtualThreadListToUnblock()Ljava/lang/VirtualThread;" => next_to_unblock,
        // There is no flight recorder to tell.
        "postPinnedEvent(Ljava/lang/String;)V" => ignore,
    }
);

/// These tell JVMTI's agents, of which there are none.
pub static LEAVES: &[Binding] = leaves!(
    "java/lang/VirtualThread" {
        "notifyJvmtiStart()V" => nothing,
        "notifyJvmtiEnd()V" => nothing,
        "notifyJvmtiMount(Z)V" => nothing,
        "notifyJvmtiUnmount(Z)V" => nothing,
        "notifyJvmtiDisableSuspend(Z)V" => nothing,
    }
);

extern "C" fn nothing() {}

fn next_to_unblock(t: &Running) -> JResult<Obj<'_>> {
    continuation::next_to_unblock(t)
}

/// Gives the child of a fork a scheduler and pollers of its own, if the parent had any: their threads have not come along.
pub fn restart_scheduler(t: &Running) -> JResult<()> {
    // A virtual thread that has forked is still on the old scheduler's carrier.
    if t.is_virtual() {
        return Ok(());
    }
    let loaded = SCHEDULERS.iter().filter_map(|name| t.vm().classes.boot_loader().recorded(name));
    for class in loaded.filter(|class| class.is_initialized()) {
        call::method::<()>(t, class.method_named("<clinit>()V"), &[])?;
        // Compiled code has the old ones as constants.
        Jit::of(t.vm()).deoptimize_class(t, class);
    }
    Ok(())
}
