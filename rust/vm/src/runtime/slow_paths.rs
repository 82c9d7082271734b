//! How often compiled code has needed the runtime, by reason.
//!
//! Each thread counts for itself, so that counting shares no cache line. The VM keeps the sums of those that have ended.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use layout::call::RuntimeCall;

#[derive(Clone, Copy)]
pub(crate) enum SlowPath {
    Runtime(RuntimeCall),
    /// A call of a method that has bytecode, and no compiled code.
    InterpretedCall,
    /// A call of a native that is neither an intrinsic nor a leaf.
    NativeCall,
    /// A call through a method handle whose target compiled code could not find.
    LinkerCall,
}

const CALLS: [&str; 3] = ["interpreted-call", "native-call", "linker-call"];

#[derive(Default)]
pub(crate) struct SlowPaths([AtomicU64; CALLS.len() + RuntimeCall::NAMES.len()]);

impl SlowPaths {
    /// Only the thread that owns the counts adds to them.
    #[inline]
    pub fn count(&self, path: SlowPath) {
        let count = &self.0[match path {
            SlowPath::InterpretedCall => 0,
            SlowPath::NativeCall => 1,
            SlowPath::LinkerCall => 2,
            SlowPath::Runtime(call) => CALLS.len() + call as usize,
        }];
        count.store(count.load(Relaxed) + 1, Relaxed);
    }

    /// Moves the counts of a thread that has ended into these.
    pub fn take_over(&self, ended: &SlowPaths) {
        for (sum, count) in self.0.iter().zip(&ended.0) {
            sum.fetch_add(count.swap(0, Relaxed), Relaxed);
        }
    }

    /// Each reason that has occurred, with its count.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counts = self.0.iter().map(|count| count.load(Relaxed));
        CALLS.into_iter().chain(RuntimeCall::NAMES).zip(counts).filter(|&(_, count)| count > 0)
    }
}
