//! The body of a vectorised loop. Vectors exist only here, so the rest of the IR stays scalar.

use bytecode::{Kind, Type};

use super::op::{Binary, Test, Unary};

/// The elements `array[variable + start + offset..]`, where `array` and `start` index the node's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    pub ty: Type,
    pub array: usize,
    pub start: Option<usize>,
    pub offset: i32,
}

/// One operation on all lanes. Each number indexes the kernel's earlier steps, unless it is said to be an argument.
#[derive(Clone, Copy, Debug)]
pub enum Lanewise {
    /// An argument, in every lane.
    Splat(usize),
    /// The loop's variable.
    Counter,
    Load(Elements),
    Store(Elements, usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    /// Shifts a step by the count that is one of the node's arguments.
    Shift(Binary, usize, usize),
    Fma([usize; 3]),
    /// `(a, b, if true, if false)`.
    Select(Test, [usize; 4]),
}

/// A word that compiled code hands to a [`Routine`]. Each number indexes the node's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Minus the number of iterations, which the routine counts up to zero.
    Countdown,
    /// The address of the array, moved up by as many elements as come before the first that the loop does not reach.
    End(Elements),
    Argument(usize),
    /// An argument, reduced to the counts that a shift of this many bits has.
    ShiftCount(usize, u8),
    /// The loop's variable in the first iteration.
    Start,
    /// What each lane of the reduction starts with.
    Neutral,
    Constant(u64),
}

/// Machine code for a kernel, on vectors wider than Cranelift's. It finds its parameters at the start of the thread's
/// `overflow`, leaves the lanes of the reduction there, and preserves every register.
#[derive(Clone, Debug)]
pub struct Routine {
    pub code: Vec<u8>,
    pub parameters: Vec<Parameter>,
    pub lanes: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub steps: Vec<(Lanewise, Option<Kind>)>,
    /// How a step's lanes are folded into the node's result.
    pub reduction: Option<(Binary, usize)>,
    /// The bytes in a lane of an `Int`.
    pub int_size: usize,
    /// Without one, the steps are lowered to Cranelift's 128-bit vectors.
    pub routine: Option<Routine>,
}

impl Kernel {
    /// How often the steps are repeated in one trip round the loop.
    pub const COPIES: usize = 2;

    /// The iterations that one run of the steps covers. 64-bit kinds take two vectors.
    pub fn lanes(&self) -> usize {
        16 / self.int_size
    }

    /// The number of iterations is a multiple of this.
    pub fn stride(&self) -> usize {
        self.routine.as_ref().map_or(Kernel::COPIES * self.lanes(), |routine| routine.lanes)
    }
}
