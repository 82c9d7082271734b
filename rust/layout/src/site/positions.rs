//! Where each instruction of a compiled method came from.
//!
//! A site knows its frames, but only calls are sites. A sampler stops a thread anywhere, and a debugger wants a line
//! for every instruction, so this table covers all of the code. It is only as exact as optimised code allows: an
//! instruction that does the work of two operations names one of them. Nothing that runs a program depends on it.

use serde::{Deserialize, Serialize};

use super::record::Position;

/// An operation in one copy of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub position: Position,
    /// If the copy is inlined: the index of the call's origin, which is less than this one's.
    pub caller: Option<u32>,
}

/// The instructions from `start` up to the next run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub start: u32,
    /// An index into [`Positions::origins`].
    pub origin: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions {
    pub origins: Vec<Origin>,
    /// In order. The first starts at 0, and neighbours differ in their origin.
    pub runs: Vec<Run>,
}

/// [`Positions`] in a few bytes for each run, as they are kept until somebody asks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PackedPositions(Box<[u8]>);

impl Positions {
    /// The frames of the instruction that contains `offset`, the innermost first.
    pub fn frames_at(&self, offset: u32) -> impl Iterator<Item = Position> {
        let following = self.runs.partition_point(|run| run.start <= offset);
        self.runs[..following].last().into_iter().flat_map(|run| self.frames_of(run.origin))
    }

    /// An origin's operation, and then the calls through which it was inlined.
    pub fn frames_of(&self, origin: u32) -> impl Iterator<Item = Position> {
        let at = |index: u32| self.origins[index as usize];
        std::iter::successors(Some(at(origin)), move |origin| origin.caller.map(at)).map(|origin| origin.position)
    }

    pub fn pack(mut self) -> PackedPositions {
        // Distances are shorter to write than offsets.
        let mut previous = 0;
        for run in &mut self.runs {
            run.start -= std::mem::replace(&mut previous, run.start);
        }
        PackedPositions(postcard::to_extend(&self, Vec::new()).expect("a vector takes any length").into())
    }
}

impl PackedPositions {
    /// The table for the code when `padding` bytes are put before it. They join its first run.
    pub fn unpack(&self, padding: u32) -> Positions {
        let mut positions: Positions = postcard::from_bytes(&self.0).expect("the table was serialised here");
        let mut start = padding;
        for run in positions.runs.iter_mut().skip(1) {
            start += run.start;
            run.start = start;
        }
        positions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_has_its_frames() {
        let call = Position { method: 0, pc: 4 };
        let inlined = Position { method: 1, pc: 300 };
        let origins = vec![Origin { position: call, caller: None }, Origin { position: inlined, caller: Some(0) }];
        let runs = vec![Run { start: 0, origin: 0 }, Run { start: 10, origin: 1 }, Run { start: 500, origin: 0 }];
        let positions = Positions { origins, runs }.pack().unpack(16);

        let frames = |offset| Vec::from_iter(positions.frames_at(offset));
        assert_eq!([frames(0), frames(25), frames(516)], [[call], [call], [call]]);
        assert_eq!([frames(26), frames(515)], [[inlined, call], [inlined, call]]);
    }
}
