//! Frame states: what the interpreter needs in order to take over from compiled code.
//!
//! Optimized code leaves out whatever the profile says does not happen, and has a *guard* check that it indeed does
//! not. When a guard fails, the code *deoptimizes*: the runtime builds interpreter frames and carries on in those. It
//! does the same to a frame that waits in a call while its code becomes invalid. A [`State`] says what goes in the
//! frames.
//!
//! With `get` inlined into `sum`, one compiled frame stands for two of the interpreter's:
//!
//! ```text
//! int sum(Box b, int t) { return t + b.get(); }      frames:     [sum at its call: 1,  get at 0: 1]
//! int get() { return this.cell.value; }              registers:  [r1 = t,              r0 = b     ]
//! ```
//!
//! If `cell` is null, `get` starts again in the interpreter, throws there, and unwinds into `sum`. Only the registers
//! that are live are listed. An outer frame is always in the middle of its call; [`Resume`] tells whether the innermost
//! one has yet to do its operation.
//!
//! A state is a use of each of its values, so they stay alive up to its node, though they need no machine register. An
//! object that escape analysis has removed is described by a [`VirtualState`], and is allocated only on deoptimizing.

use bytecode::Reg;
use layout::ClassId;
use layout::site::{OnThrow, Position, Resume};
use smallvec::SmallVec;

use super::ids::Value;
use crate::env::ObjectId;

/// An object that exists only in frame states.
#[derive(Clone, Debug, PartialEq)]
pub struct VirtualState {
    /// The `Op::Virtual` node that stands for it.
    pub object: Value,
    pub class: ClassId,
    /// For an array.
    pub length: u32,
    /// How many times the thread has locked it.
    pub locks: u32,
    /// By byte offset. Those that are not listed are zero.
    pub fields: Vec<(u32, Value)>,
    /// For a box: the array of shared ones, and the value of its first.
    pub cache: Option<(ObjectId, i64)>,
}

/// The interpreter frames that continue from a node.
#[derive(Clone, Debug)]
pub struct State {
    pub resume: Resume,
    pub on_throw: OnThrow,
    /// Outermost first, each with the number of `registers` that belong to it.
    pub frames: SmallVec<[(Position, u16); 3]>,
    pub registers: Vec<(Reg, Value)>,
    pub objects: Vec<VirtualState>,
}

impl State {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let fields = self.objects.iter().flat_map(|object| &object.fields).map(|field| field.1);
        self.registers.iter().map(|register| register.1).chain(fields)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let fields = self.objects.iter_mut().flat_map(|object| &mut object.fields).map(|field| &mut field.1);
        self.registers.iter_mut().map(|register| &mut register.1).chain(fields)
    }

    /// The position of the innermost frame.
    pub fn position(&self) -> Position {
        self.frames.last().expect("a state has a frame").0
    }
}
