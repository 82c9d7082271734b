//! What is recorded about one site, and about the method that has it, before it is packed.

use bytecode::{Pc, Reg};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::class::MethodId;

/// A stack slot of 8 bytes, this many words below the frame pointer.
pub type Slot = u32;

/// What happens when the call at a site throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnThrow {
    /// No frame here has a handler: pop the compiled frame.
    Unwind,
    /// Return to the code, which tests `ThreadInfo::exception` after the call.
    Catch,
    /// A handler may apply but was not compiled: deoptimize and let the interpreter find it.
    Deoptimize,
}

/// How the innermost frame continues after deoptimization. Outer frames are inside their calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resume {
    /// Execute the operation at `pc`; the state holds what is live before it.
    Before,
    /// The call completes the operation at `pc`: give it the call's result and go on.
    After,
}

/// A frame at a site. `method` indexes [`Summary::methods`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub method: u32,
    pub pc: Pc,
}

/// What stack walks need to know about a site.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub on_throw: OnThrow,
    /// Each slot that holds a reference, once.
    pub references: SmallVec<[Slot; 12]>,
    /// The compiled method first, then what is inlined into it.
    pub frames: SmallVec<[Position; 6]>,
}

/// Where deoptimization finds a value. A 32-bit value is in the low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    Slot(Slot),
    /// A number, or null.
    Constant(u64),
    /// A reference in the method's root table.
    Root(u32),
    /// An index into [`State::objects`].
    Virtual(u32),
}

/// An object whose allocation was optimised away. Parts that are not listed are zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VirtualObject {
    /// The root that is its class's mirror.
    pub mirror: u32,
    /// For an array.
    pub length: u32,
    /// How many times the thread has locked it.
    pub locks: u32,
    /// Byte offset and value. The class gives each one's type.
    pub fields: Vec<(u32, Location)>,
    /// For the result of a wrapper's `valueOf`: the root that is its array of shared boxes, and the
    /// value of the first. If the only field's value is in that range, the object is that element.
    pub cache: Option<(u32, i64)>,
}

/// What deoptimization needs to know about a site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub resume: Resume,
    /// The live registers of each of [`Site::frames`].
    pub registers: Vec<Vec<(Reg, Location)>>,
    pub objects: Vec<VirtualObject>,
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Why compiled code was left.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Reason {
            $($(#[$doc])* $variant,)*
        }

        impl Reason {
            pub const ALL: &[Reason] = &[$(Reason::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Reason::$variant => $name,)*
                }
            }
        }
    };
}

reasons! {
    NullCheck "null-check",
    BoundsCheck "bounds-check",
    DivisionByZero "division-by-zero",
    ClassCast "class-cast",
    ArrayStore "array-store",
    /// A branch or a case that the profile never saw.
    UntakenBranch "untaken-branch",
    /// A receiver, argument, result or operand whose class the profile never saw.
    UnexpectedType "unexpected-type",
    /// A range check that was made once for a whole loop. Its position is the loop's header, or the
    /// check's own if only some iterations make it.
    LoopPredicate "loop-predicate",
    /// An invariant check that was hoisted out of a loop. Its position is the loop's header.
    HoistedCheck "hoisted-check",
    /// The operation was not resolved. The code stays valid for as long as that is so.
    Unresolved "unresolved",
    /// An exception reached a handler that was not compiled.
    Exception "exception",
    /// An intrinsic met a case that it leaves to the real method.
    Intrinsic "intrinsic",
    /// The code was invalidated while the frame was waiting in a call.
    Invalidated "invalidated",
    /// A loop in baseline code has better code now, which the interpreter will enter.
    Promoted "promoted",
}

/// A failed speculation: what was assumed, and for which operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trap {
    pub reason: Reason,
    pub position: Position,
}

/// What holds for a whole compiled method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The compiled method, then every method inlined into it.
    pub methods: Vec<MethodId>,
    pub traps: Vec<Trap>,
}
