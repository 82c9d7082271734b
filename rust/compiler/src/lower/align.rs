//! Places a method's code so that its tight loops cross as few cache lines as they can.
//!
//! The processor fetches from one line in a cycle, so a short loop that straddles two can take twice as long. Cranelift
//! aligns no block. All that we can do is to move the whole method, by starting it with instructions that do nothing.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::marks::{Marked, Role};
use crate::analysis::Cfg;
use crate::ir::BlockId;
use crate::request::{CODE_STEP, LINE};

/// A loop matters if it runs this often for each entry of the method, and is no longer than this.
const MIN_FREQUENCY: f32 = 32.0;
const LONGEST: u32 = 4 * LINE;
/// What the register allocator adds to a loop has no source location, and leaves gaps of up to this length.
const LONGEST_GAP: u32 = 24;

/// The innermost loops that are worth aligning.
#[derive(Default)]
pub struct HotLoops {
    frequencies: Vec<f32>,
    /// What marks the instructions of each block.
    pub roles: SecondaryMap<BlockId, Role>,
}

impl HotLoops {
    pub fn find(cfg: &Cfg) -> HotLoops {
        let mut hot = HotLoops::default();
        for blocks in cfg.loops().iter().filter(|found| found.is_innermost).map(|found| cfg.blocks(found)) {
            if cfg.frequency[blocks[0]] >= MIN_FREQUENCY {
                let role = Role::HotLoop(hot.frequencies.len() as u32);
                blocks.iter().for_each(|&block| hot.roles[block] = role);
                hot.frequencies.push(cfg.frequency[blocks[0]]);
            }
        }
        hot
    }

    /// Where in a line the code had best start, if that makes a difference.
    pub fn best_line_offset(&self, code: &[Marked]) -> Option<u32> {
        let extents = self.extents(code);
        let fetches = |shift: u32| -> f32 {
            let lines = |Range { start, end }: &Range<u32>| (end + shift).div_ceil(LINE) - (start + shift) / LINE;
            let tight = extents.iter().zip(&self.frequencies).filter_map(|(extent, frequency)| {
                Some((extent.as_ref().filter(|extent| extent.len() <= LONGEST as usize)?, frequency))
            });
            tight.map(|(extent, frequency)| lines(extent) as f32 * frequency).sum()
        };
        let offsets = || (0..LINE).step_by(CODE_STEP as usize);
        let best = offsets().min_by(|&a, &b| fetches(a).total_cmp(&fetches(b)))?;
        offsets().any(|other| fetches(other) > fetches(best)).then_some(best)
    }

    /// Where the first run of each loop's instructions lies.
    fn extents(&self, code: &[Marked]) -> Vec<Option<Range<u32>>> {
        let mut extents = vec![None; self.frequencies.len()];
        for Marked { range, mark, .. } in code.iter().filter(|marked| !marked.is_rare) {
            let Role::HotLoop(index) = mark.role else { continue };
            let extent = extents[index as usize].get_or_insert(range.clone());
            if range.start <= extent.end + LONGEST_GAP {
                extent.end = range.end;
            }
        }
        extents
    }
}
