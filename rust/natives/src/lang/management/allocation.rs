//! The thread bean's counts of allocated bytes. Those of other threads are read in a stopped world.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use vm::gc::allocated;
use vm::native::Binding;
use vm::{Obj, Running, array, natives, threads};

use super::UNKNOWN;
use super::threads::{by_id, id_of};
use crate::lang::thread::platform_threads;

pub static NATIVES: &[Binding] = natives!(
    "sun/management/VMManagementImpl" {
        "isThreadAllocatedMemoryEnabled()Z" => |t: &Running| Ok(!t.vm().extension::<Switch>().is_off.load(Relaxed)),
    }
    "sun/management/ThreadImpl" {
        "setThreadAllocatedMemoryEnabled0(Z)V" => |t: &Running, is_enabled: bool| {
            t.vm().extension::<Switch>().is_off.store(!is_enabled, Relaxed);
            Ok(())
        },
        "getThreadAllocatedMemory0(J)J" => |t: &Running, id| Ok(bytes_of(t, id)),
        "getThreadAllocatedMemory1([J[J)V" => |t: &Running, ids: Obj, sizes| {
            array::write(t, sizes, 0, &bytes_of_each(t, &ids.to_vec()))
        },
        "getTotalThreadAllocatedMemory()J" => |t: &Running| Ok(t.stop_world(|world| allocated::total(world))),
    }
);

/// Only the library heeds it. The VM always counts.
#[derive(Default)]
struct Switch {
    is_off: AtomicBool,
}

/// The id 0 stands for the current thread.
fn bytes_of(t: &Running, id: i64) -> i64 {
    let is_own = id == 0 || t.object().is_some_and(|own| id_of(own) == id);
    if is_own { allocated::by_current_thread(t) } else { bytes_of_each(t, &[id])[0] }
}

fn bytes_of_each(t: &Running, ids: &[i64]) -> Vec<i64> {
    let live = by_id(&platform_threads(t));
    t.stop_world(|world| {
        let bytes = |id| Some(allocated::by_thread(world, &*threads::of(t, *live.get(id)?)?));
        ids.iter().map(|id| bytes(id).unwrap_or(UNKNOWN)).collect()
    })
}
