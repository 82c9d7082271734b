//! What the verifier and the translator need in order to expand `jsr` and `ret`.
//!
//! Both visit an instruction once for each combination of return addresses that reaches it, which
//! turns `ret` into a plain jump. Forgetting the addresses that no `ret` can still use lets the
//! copies join again after a subroutine, however it was left.

use bytecode::Budget;
use rustc_hash::FxHashSet;

use crate::attributes::Body;
use crate::instruction::{Instruction, Listing};
use crate::reader::Result;

/// The pairs of instruction index and local slot from which a `ret` may read that slot.
#[derive(Default)]
pub struct LiveAddresses(FxHashSet<(usize, u16)>);

impl LiveAddresses {
    pub fn new(body: &Body, listing: &Listing, budget: &mut Budget) -> Result<LiveAddresses> {
        let instructions = || listing.instructions.iter().enumerate();
        let mut pending: Vec<(usize, u16)> = instructions()
            .filter_map(
                |(index, instruction)| {
                    if let Instruction::Ret(slot) = *instruction { Some((index, slot)) } else { None }
                },
            )
            .collect();
        if pending.is_empty() {
            return Ok(LiveAddresses::default());
        }
        let mut predecessors = vec![Vec::new(); listing.offsets.len()];
        for (index, instruction) in instructions() {
            instruction.targets().for_each(|target| predecessors[listing.index(target)].push(index));
            if instruction.falls_through() {
                predecessors[index + 1].push(index);
            } else if let Instruction::Jsr(_) = instruction {
                budget.spend(pending.len())?;
                predecessors[index + 1].extend(pending.iter().map(|&(ret, _)| ret));
            }
        }
        for catch in &body.catches {
            let covered = listing.index(catch.start)..listing.index(catch.end);
            budget.spend(covered.len())?;
            predecessors[listing.index(catch.target)].extend(covered);
        }
        let mut live: FxHashSet<_> = pending.iter().copied().collect();
        while let Some((index, slot)) = pending.pop() {
            budget.spend(4 * predecessors[index].len())?;
            for &before in &predecessors[index] {
                let overwrites =
                    matches!(listing.instructions[before], Instruction::Store(_, stored) if stored == slot);
                if !overwrites && live.insert((before, slot)) {
                    pending.push((before, slot));
                }
            }
        }
        Ok(LiveAddresses(live))
    }

    pub fn contains(&self, index: usize, slot: u16) -> bool {
        self.0.contains(&(index, slot))
    }
}
