//! Frame states.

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
    pub length: u32,
    pub locks: u32,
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
