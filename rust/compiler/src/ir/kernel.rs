//! The body of a vectorised loop. Vectors exist only here, so the rest of the IR stays scalar.

use bytecode::{Kind, Type};

use super::op::{Binary, Unary};

/// The elements `array[variable + start + offset..]`, where `array` and `start` index the node's arguments.
#[derive(Clone, Copy, Debug)]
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
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub steps: Vec<(Lanewise, Option<Kind>)>,
    /// How a step's lanes are folded into the node's result.
    pub reduction: Option<(Binary, usize)>,
    /// The bytes in a lane of an `Int`.
    pub int_size: usize,
}

impl Kernel {
    /// How often the steps are repeated in one trip round the loop.
    pub const COPIES: usize = 2;

    /// The iterations that one run of the steps covers. 64-bit kinds take two vectors.
    pub fn lanes(&self) -> usize {
        16 / self.int_size
    }

    pub fn stride(&self) -> usize {
        Kernel::COPIES * self.lanes()
    }
}
