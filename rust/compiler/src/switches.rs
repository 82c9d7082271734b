//! The names of the passes, and which of them a compilation has switched off.

use crate::request::Request;

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $($(#[$doc])* $variant,)*
        }

        /// The names that [`Request::disabled_passes`] accepts.
        pub const PASSES: &[&str] = &[$($name),*];
    };
}

passes! {
    Inline "inline",
    /// Finding a call's target by the loaded classes or by the profile.
    Devirtualize "devirtualize",
    /// One test of the virtual table for the classes that inherit a method.
    MethodTests "method-tests",
    /// Testing a frequent call's receivers even where that inlines nothing.
    ReceiverTests "receiver-tests",
    Intrinsics "intrinsics",
    /// Taking the targets of call sites as constants, and following the counts of `guardWithTest`.
    CallSites "call-sites",
    /// Building small arrays of arrays from single allocations.
    SmallArrays "small-arrays",
    /// Writing out each iteration of a loop that is known to make few.
    Peel "peel",
    /// Leaving untaken branches to the interpreter.
    Prune "prune",
    Fold "fold",
    ValueNumbering "value-numbering",
    /// Removing null, type and range checks that earlier tests imply.
    Checks "checks",
    /// Removing loads and stores whose value is known.
    Memory "memory",
    /// Taking a path past a branch whose outcome it knows.
    ThreadJumps "thread-jumps",
    /// Loads and stores in place of a copy whose length turns out to be a small constant.
    ShortCopies "short-copies",
    /// Partial escape analysis, with the removal of boxes and locks.
    Escape "escape",
    Hoist "hoist",
    /// Checking a loop's indexes once, before it.
    Predicate "predicate",
    /// Splitting a loop at a branch that goes the same way in every iteration.
    Unswitch "unswitch",
    /// Keeping in registers the fields that a loop reads and writes.
    Carry "carry",
    /// Skipping counted loops that have no effect.
    IdleLoops "idle-loops",
    /// Conditional moves in place of unpredictable branches.
    Select "select",
    /// Removing polls from leaf methods, and strip-mining counted loops.
    Polls "polls",
    Vectorize "vectorize",
    /// Vectors of 256 bits, where the processor has them.
    WideVectors "wide-vectors",
    Unroll "unroll",
    /// Addressing modes and other choices that suit the machine.
    Machine "machine",
    /// Leaving a card alone if it is dirty already, in a program that has threads.
    CardTests "card-tests",
    /// Moving rare blocks out of line.
    Layout "layout",
    /// Placing the code so that its tight loops cross few cache lines.
    Align "align",
}

/// Which passes are on.
#[derive(Clone, Copy)]
pub struct Switches {
    /// A bit for each [`Pass`].
    disabled: u32,
}

impl Switches {
    pub fn new(request: &Request) -> Switches {
        let is_disabled = |&index: &usize| request.disabled_passes.iter().any(|name| name == PASSES[index]);
        Switches { disabled: (0..PASSES.len()).filter(is_disabled).map(|index| 1 << index).sum() }
    }

    pub fn is_on(self, pass: Pass) -> bool {
        self.disabled & (1 << pass as u32) == 0
    }
}
