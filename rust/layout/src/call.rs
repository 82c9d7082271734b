//! Calls that compiled code makes.
//!
//! A **Java call** passes arguments as System V does, and preserves only the frame pointer and the
//! pinned register, which holds the thread. The first integer argument is the callee's `MethodId`, and the target is loaded from
//! its `MethodInfo::entry`. Java's arguments follow as [`places`] gives them, so none is on the
//! stack. OSR code takes the `MethodId` and the address of the interpreter's 64-bit registers.
//!
//! A **runtime call** goes through one stub that preserves every register (Cranelift's
//! `PreserveAll`). It takes a [`RuntimeCall`] and three 64-bit operands, of which unused ones may
//! be left out, and leaves its result in `ThreadInfo::result`.
//!
//! A **leaf call** is a plain call of an `extern "C"` function that neither throws nor reaches a
//! safepoint.
//!
//! No call returns an error. To unwind, the runtime pops compiled frames by their tables until it
//! finds a [`crate::site::Site`] that wants the exception.

use bytecode::Kind;

/// Registers for a Java call's integer and reference arguments, after the `MethodId`.
pub const INTEGER_ARGUMENTS: usize = 5;
pub const FLOAT_ARGUMENTS: usize = 8;

/// Where an argument travels. A 32-bit value leaves the upper half of its place undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Integer(usize),
    Float(usize),
    /// An index into `ThreadInfo::overflow`.
    Overflow(usize),
}

/// The place of each argument of a Java call, the receiver first.
pub fn places(kinds: impl IntoIterator<Item = Kind>) -> impl Iterator<Item = Place> {
    let mut integers = 0..INTEGER_ARGUMENTS;
    let mut floats = 0..FLOAT_ARGUMENTS;
    let mut overflow = 0..;
    kinds.into_iter().map_while(move |kind| {
        let register =
            if kind.is_float() { floats.next().map(Place::Float) } else { integers.next().map(Place::Integer) };
        register.or_else(|| overflow.next().map(Place::Overflow))
    })
}

/// The services of the runtime stub. Unless its comment says otherwise, each is a safepoint that
/// may throw, and needs a [`crate::site::Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum RuntimeCall {
    /// `(size)`: young memory as a buffer has it, for a size up to `MAX_SMALL_SIZE`. **No safepoint, no site, no
    /// failure**: past the end of the nursery it overdraws and arms the poll, so every method and
    /// loop that allocates must poll.
    Allocate,
    /// `(subclass id, superclass id)`: 1 or 0. **No safepoint and no site.**
    IsSubtype,
    /// `()`: serves an armed poll in a loop.
    Poll,
    /// `()`: serves an armed poll or throws `StackOverflowError`, at a method's entry.
    PollAtEntry,
    /// `(loop header, or -1 at the entry)`: the method's countdown is over. The frame may continue in the interpreter.
    EndBatch,
    /// `(index into the code's traps)`: continues the frame in the interpreter. Does not return.
    Deoptimize,
    /// `(class id)`: an instance of an initialised class that cannot be allocated inline.
    NewInstance,
    /// `(object)`: a copy as `Object.clone` makes it, or null if that would take a safepoint or throw.
    TryClone,
    /// `(object)`, not null: its identity hash.
    IdentityHash,
    /// `(array class id, length)`: also for negative and large lengths. The array may be old.
    NewArray,
    /// `(array class id, dimensions)`, with the lengths in `ThreadInfo::overflow`.
    NewMultiArray,
    /// `(class id)`.
    InitializeClass,
    /// `(object)`, not null.
    MonitorEnter,
    /// `(object)`, not null.
    MonitorExit,
    /// `(exception)`, not null. This and the following return only to a site that catches.
    Throw,
    ThrowNullPointer,
    ThrowDivisionByZero,
    /// `(index, length)`.
    ThrowIndexOutOfBounds,
    /// `(the object's class id, the target's class id)`.
    ThrowClassCast,
    /// `(the value's class id)`.
    ThrowArrayStore,
}

impl RuntimeCall {
    /// In the order of the variants.
    pub const NAMES: [&str; RuntimeCall::ThrowArrayStore as usize + 1] = [
        "allocation-buffer",
        "subtype-test",
        "loop-poll",
        "entry-poll",
        "hotness",
        "deoptimization",
        "new-instance",
        "clone",
        "identity-hash",
        "new-array",
        "new-nested-array",
        "class-initialization",
        "monitor-enter",
        "monitor-exit",
        "throw",
        "throw-null-pointer",
        "throw-division-by-zero",
        "throw-index-out-of-bounds",
        "throw-class-cast",
        "throw-array-store",
    ];
}

/// The addresses that one VM's compiled code may embed.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    /// Adding a `ClassId` gives the class's record.
    pub class_base: usize,
    /// Adding a shifted address, with wrapping, gives its card.
    pub card_base: usize,
    pub runtime_stub: usize,
    /// Like `runtime_stub`, for code that has nothing in the vector registers, which it does not preserve.
    pub integer_runtime_stub: usize,
    /// A function like `memmove`, which never splits a word.
    pub copy_references: usize,
    /// From a method to the count that [`RuntimeCall::EndBatch`] is about.
    pub countdown_offset: usize,
}

/// How much work a call asks for, by the indexes of its `int` arguments.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Work {
    Span { from: usize, to: usize },
    Product(usize, usize),
}

/// The calls that a leaf takes. A leaf has no safepoint, so those with more work go to a native that polls.
#[derive(Clone, Copy, Debug, Hash)]
pub struct LeafLimit {
    pub work: Work,
    pub most: i64,
}

impl LeafLimit {
    pub fn admits(self, argument: impl Fn(usize) -> i32) -> bool {
        let argument = |index| i64::from(argument(index));
        let work = match self.work {
            Work::Span { from, to } => argument(to) - argument(from),
            Work::Product(first, second) => argument(first) * argument(second),
        };
        work <= self.most
    }
}
