//! The basic blocks and loops of a method's register code.

use std::ops::Range;

use bytecode::{Code, Kind, Op, Pc, Reg};
use smallvec::SmallVec;

use crate::nest::Nest;

pub struct Flow {
    /// The first operation of each block, and then the end of the code.
    starts: Vec<Pc>,
    pub nest: Nest,
    /// For each loop, whether it writes each register.
    pub assigned: Vec<Vec<bool>>,
}

impl Flow {
    pub fn new(code: &Code) -> Flow {
        let mut starts = vec![0, code.ops.len() as Pc];
        starts.extend(code.handlers.iter().map(|handler| handler.target));
        for (pc, op) in (0..).zip(&code.ops) {
            if !op.falls_through() || matches!(op, Op::Branch { .. }) {
                starts.push(pc + 1);
                code.for_each_successor(pc, |next| starts.push(next));
            }
        }
        starts.sort_unstable();
        starts.dedup();

        let block_at = |pc: Pc| starts.partition_point(|&start| start <= pc) - 1;
        let successors = |block: &[Pc]| {
            let mut targets = SmallVec::<[usize; 4]>::new();
            code.for_each_successor(block[1] - 1, |next| targets.push(block_at(next)));
            for handler in &code.handlers {
                let mut covered = block[0].max(handler.start)..block[1].min(handler.end);
                if covered.any(|pc| code.ops[pc as usize].can_throw()) {
                    targets.push(block_at(handler.target));
                }
            }
            targets
        };
        let successors: Vec<_> = starts.windows(2).map(successors).collect();
        let nest = Nest::new(successors.len(), |block, edge| successors[block].iter().nth_back(edge).copied());

        let mut assigned = vec![vec![false; code.registers.into()]; nest.loops.len()];
        for (found, assigned) in nest.loops.iter().zip(&mut assigned) {
            for &block in &nest.order[found.span.clone()] {
                let start = starts[block as usize];
                let end = starts[block as usize + 1];
                let written = code.ops[start as usize..end as usize].iter().filter_map(|op| Some(op.definition()?.1));
                let caught = code.handlers.iter().filter(|handler| handler.target == start);
                written
                    .chain(caught.filter_map(|handler| handler.exception))
                    .for_each(|reg| assigned[reg as usize] = true);
            }
        }
        Flow { starts, nest, assigned }
    }

    pub fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn block_at(&self, pc: Pc) -> usize {
        self.starts.partition_point(|&start| start <= pc) - 1
    }

    pub fn operations(&self, block: usize) -> Range<Pc> {
        self.starts[block]..self.starts[block + 1]
    }

    pub fn starts_block(&self, pc: Pc) -> bool {
        self.starts.binary_search(&pc).is_ok()
    }

    /// Whether going from one operation to another leaves the innermost loop around the first.
    pub fn leaves_loop(&self, from: Pc, to: Pc) -> bool {
        let target = self.nest.position[self.block_at(to)] as usize;
        self.nest.loop_of[self.block_at(from)].is_some_and(|id| !self.nest.loops[id as usize].span.contains(&target))
    }
}

/// The kind of a register that is live at `start`: that of any read which its value reaches.
pub fn kind_at(code: &Code, start: Pc, reg: Reg) -> Option<Kind> {
    let mut visited = vec![false; code.ops.len()];
    let mut work = vec![start];
    while let Some(pc) = work.pop() {
        if std::mem::replace(&mut visited[pc as usize], true) {
            continue;
        }
        let op = &code.ops[pc as usize];
        let mut found = None;
        op.for_each_use(code, |kind, read| found = found.or((read == reg).then_some(kind)));
        if found.is_some() {
            return found;
        }
        let reached = code.handlers_at(pc).filter(|handler| op.can_throw() || code.only_unlocks(handler));
        work.extend(reached.filter(|handler| handler.exception != Some(reg)).map(|handler| handler.target));
        if op.definition().is_none_or(|(_, written)| written != reg) {
            code.for_each_successor(pc, |next| work.push(next));
        }
    }
    None
}
