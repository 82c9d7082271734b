//! What each machine instruction is for, carried through Cranelift as its source location.
//!
//! An instruction has room for one number. Here that is the index of a [`Mark`], doubled, and odd if the instruction is
//! on a rare path. What the register allocator and the prologue add has no location.

use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, RelSourceLoc, SourceLoc};
use layout::site::{self, Positions, Run};
use rustc_hash::FxHashMap;

use crate::ir::{ENTRY_ORIGIN, OriginId, Origins};

const RARE: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    pub origin: OriginId,
    pub role: Role,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// The call of the site with this index.
    Site(u32),
    /// A part of the loop with this index among those that are worth aligning.
    HotLoop(u32),
}

/// Machine instructions that have the same location.
pub struct Marked {
    pub range: Range<u32>,
    pub mark: Mark,
    pub is_rare: bool,
}

#[derive(Default)]
pub struct Marks(Vec<Mark>);

impl Marks {
    /// The source location for instructions with this mark.
    pub fn add(&mut self, mark: Mark) -> SourceLoc {
        if self.0.last() != Some(&mark) {
            self.0.push(mark);
        }
        SourceLoc::new(2 * (self.0.len() as u32 - 1))
    }

    /// The origin of what was lowered last.
    pub fn latest_origin(&self) -> OriginId {
        self.0.last().map_or(ENTRY_ORIGIN, |mark| mark.origin)
    }

    /// Flags the instructions of the rare paths, which are laid out apart from their neighbours.
    pub fn flag_rare_paths(function: &mut Function) {
        let Function { stencil, .. } = function;
        for block in stencil.layout.blocks().filter(|&block| stencil.layout.is_cold(block)) {
            for inst in stencil.layout.block_insts(block) {
                let location = stencil.srclocs[inst].expand(SourceLoc::new(0));
                if !location.is_default() {
                    stencil.srclocs[inst] = RelSourceLoc::new(location.bits() | RARE);
                }
            }
        }
    }

    /// The instructions of the finished code that have a mark, in order.
    pub fn read(&self, code: &CompiledCode) -> Vec<Marked> {
        let located = code.buffer.get_srclocs_sorted().iter().filter(|location| !location.loc.is_default());
        let marked = located.map(|location| Marked {
            range: location.start..location.end,
            mark: self.0[location.loc.bits() as usize / 2],
            is_rare: location.loc.bits() & RARE != 0,
        });
        marked.collect()
    }
}

pub fn run_at(marked: &[Marked], offset: u32) -> Option<&Marked> {
    let candidate = marked.get(marked.partition_point(|other| other.range.end <= offset))?;
    candidate.range.contains(&offset).then_some(candidate)
}

/// The mark of the instruction that contains `offset`.
pub fn mark_at(marked: &[Marked], offset: u32) -> Option<Mark> {
    run_at(marked, offset).map(|run| run.mark)
}

/// The table for code whose origin changes at these offsets, which rise. What has no mark joins the run before it.
pub fn positions(origins: &Origins, changes: impl Iterator<Item = (u32, OriginId)>) -> Positions {
    let mut table = Table { origins, positions: Positions::default(), indexes: FxHashMap::default() };
    let mut runs = vec![Run { start: 0, origin: table.index_of(ENTRY_ORIGIN) }];
    let mut previous = ENTRY_ORIGIN;
    for (start, id) in changes.filter(|&(_, id)| std::mem::replace(&mut previous, id) != id) {
        let origin = table.index_of(id);
        if runs.last().is_some_and(|last| last.origin != origin) {
            runs.push(Run { start, origin });
        }
    }
    Positions { runs, ..table.positions }
}

/// Keeps the origins that the code still has, each once.
struct Table<'a> {
    origins: &'a Origins,
    positions: Positions,
    indexes: FxHashMap<site::Origin, u32>,
}

impl Table<'_> {
    fn index_of(&mut self, id: OriginId) -> u32 {
        let built = self.origins.all[id];
        let origin = site::Origin { position: built.position, caller: built.caller.map(|call| self.index_of(call)) };
        *self.indexes.entry(origin).or_insert_with(|| {
            self.positions.origins.push(origin);
            self.positions.origins.len() as u32 - 1
        })
    }
}
