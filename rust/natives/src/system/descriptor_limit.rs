//! The soft limit on open descriptors, which Java programs expect to be as high as the hard one.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use vm::{Lock, Running, Vm};

/// How near to the limit a descriptor's number may come. The host and the VM open some that Java never sees.
const MARGIN: u64 = 64;

/// When to raise it.
#[derive(Clone, Copy)]
pub enum DescriptorLimit {
    AtOnce,
    /// For a process that is not the VM's own. A limit that the host sets later stands.
    WhenNeeded,
}

#[derive(Default)]
struct AtStart(Lock<Option<u64>>);

impl DescriptorLimit {
    pub fn raise(self, vm: &Vm) {
        match self {
            DescriptorLimit::AtOnce => raise_to_hard_limit(),
            DescriptorLimit::WhenNeeded => *vm.extension::<AtStart>().0.lock() = getrlimit(Resource::Nofile).current,
        }
    }
}

/// Called with each descriptor that Java gets.
pub fn make_room_above(t: &Running, number: i32) {
    let at_start = *t.vm().extension::<AtStart>().0.lock();
    if at_start.is_some_and(|soft| number as u64 + MARGIN >= soft) && getrlimit(Resource::Nofile).current == at_start {
        raise_to_hard_limit();
    }
}

fn raise_to_hard_limit() {
    let hard = getrlimit(Resource::Nofile).maximum;
    // If the system refuses, Java meets the limit as an `IOException`.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: hard, maximum: hard });
}
