//! What the child of a fork must not share with its parent: file offsets, random numbers that are
//! yet to be handed out, its process id and its children. No Java runs here.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use vm::{Obj, Running, library};

use crate::system::{self, Offsets};

/// The library's shared generators: a class, its static field, and the fields that lead to an `AtomicLong`.
const SEEDS: &[(&str, &str, &[&str])] = &[
    ("java/lang/Math$RandomNumberGeneratorHolder", "randomNumberGenerator", &["seed"]),
    ("java/lang/StrictMath$RandomNumberGeneratorHolder", "randomNumberGenerator", &["seed"]),
    ("java/util/SplittableRandom", "defaultGen", &[]),
    ("java/util/concurrent/ThreadLocalRandom", "seeder", &[]),
];

/// These keep bytes that they have read ahead from the system.
const SECURE_SOURCES: &[&str] = &[
    "sun/security/provider/NativePRNG",
    "sun/security/provider/NativePRNG$Blocking",
    "sun/security/provider/NativePRNG$NonBlocking",
];

pub struct Fork(Offsets);

impl Fork {
    /// Called while the VM stands still for the fork.
    pub fn prepare(vm: &vm::Vm) -> Fork {
        Fork(Offsets::read(vm))
    }

    pub fn enter_child(self, t: &Running) {
        self.0.unshare(t);
        system::forget_bells(t);
        system::forget_children(t);

        let hasher = RandomState::new();
        let process = std::process::id();
        // `Random` keeps 48 bits.
        let fresh = |purpose: &str| (hasher.hash_one((process, Instant::now(), purpose)) >> 16) as i64;
        for (class, field, path) in SEEDS {
            let seed =
                static_object(t, class, field).and_then(|start| path.iter().try_fold(start, |it, step| it.get(step)));
            seed.inspect(|seed| seed.set("value", fresh(class)));
        }
        t.object().inspect(|thread| thread.set("threadLocalRandomSeed", fresh("this thread")));
        for source in SECURE_SOURCES.iter().filter_map(|class| static_object(t, class, "INSTANCE")) {
            source.set("buffered", 0);
        }
        if let Some(handle) = static_object(t, "java/lang/ProcessHandleImpl", "current") {
            handle.set("pid", i64::from(process));
            // Zero matches any start.
            handle.set("startTime", 0_i64);
        }
    }
}

fn static_object<'t>(t: &'t Running, class: &str, field: &str) -> Option<Obj<'t>> {
    library::get_static(t, t.vm().classes.boot_loader().recorded(class)?, field)
}
