//! Control flow: the sweep over a method's blocks, merges, loops and branches.
//!
//! A loop with edges into its middle (irreducible code, or the loops around an OSR entry) is first
//! swept once without its header, which peels the rest of that iteration. So the graph is reducible.

use std::ops::Range;

use bytecode::{Hints, Kind, Op as Bytecode, Operand, Pc};
use layout::site::{Reason, Resume};

use super::{Builder, Edge, Ended, MAX_LOOP_DEPTH, MAX_NODES, Path, RARELY, Step};
use crate::fold::Verdict;
use crate::ir::{Cond, NULL, Node, Op, Stamp, Value};
use crate::profile::SiteProfile;
use crate::switches::Pass;
use crate::world::Source;

/// How often a branch must have run before an unseen direction counts as untaken.
const ENOUGH_SAMPLES: u64 = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Taken,
    NotTaken,
}

impl Direction {
    /// Where the branch at `pc` goes on.
    fn next(self, pc: Pc, target: Pc) -> Pc {
        if self == Direction::Taken { target } else { pc + 1 }
    }
}

impl Builder<'_> {
    pub(super) fn path(&self) -> Path {
        Path { block: self.folder.scope.block, checkpoint: self.checkpoint }
    }

    pub(super) fn resume(&mut self, path: Path) {
        self.folder.scope.enter(path.block);
        self.checkpoint = path.checkpoint;
    }

    /// Splits the current path. Gives the paths on which `cond` holds and does not, where possible.
    pub(super) fn fork(&mut self, mut cond: Cond, chance: f32) -> (Option<Path>, Option<Path>) {
        let here = self.path();
        match self.folder.decide(&mut cond) {
            Verdict::Holds => return (Some(here), None),
            Verdict::Fails => return (None, Some(here)),
            Verdict::Unknown => {}
        }
        let (yes, no) = self.graph().branch(here.block, cond, chance);
        let mut side = |block, cond| {
            self.folder.scope.attach(block, [here.block]);
            self.folder.scope.enter(block);
            self.folder.learn(cond);
            Some(Path { block, ..here })
        };
        (side(yes, cond), side(no, !cond))
    }

    /// Continues on `path`, if there is one.
    pub(super) fn follow(&mut self, path: Option<Path>) -> Step {
        path.map(|path| self.resume(path)).ok_or(Ended)
    }

    /// Continues where all the edges meet, and gives the merged values that `is_live` wants.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>, is_live: impl Fn(usize) -> bool) -> Step<Vec<Value>> {
        if edges.len() <= 1 {
            let edge = edges.pop().ok_or(Ended)?;
            self.resume(edge.path);
            return Ok(edge.values);
        }
        let block = self.graph().add_block();
        let first = &edges[0];
        let differs =
            |&index: &usize| is_live(index) && edges.iter().any(|edge| edge.values[index] != first.values[index]);
        // A column for each value that needs a phi. Its stamps are taken on the edges, where more is known.
        let mut columns: Vec<_> = (0..first.values.len()).filter(differs).map(|index| (index, Vec::new())).collect();
        for edge in &edges {
            self.resume(edge.path);
            for (index, inputs) in &mut columns {
                inputs.push((edge.values[*index], self.stamp(edge.values[*index])));
            }
            self.graph().jump(edge.path.block, block);
        }
        let mut values: Vec<_> =
            (0..).zip(&first.values).map(|(index, &value)| if is_live(index) { value } else { NULL }).collect();
        for (index, inputs) in columns {
            let args: Vec<Value> = inputs.iter().map(|&(input, _)| input).collect();
            let variable = self.frame().variable(index);
            let kind = self.graph().kind(args[0]);
            values[index] = self.graph().add_phi(block, variable, kind, &args);
            self.folder.graph[values[index]].stamp = Stamp::of_alternatives(inputs, self.world);
        }
        self.folder.scope.attach(block, edges.iter().map(|edge| edge.path.block));
        let checkpoint =
            first.path.checkpoint.filter(|&state| edges.iter().all(|edge| edge.path.checkpoint == Some(state)));
        self.resume(Path { block, checkpoint });
        Ok(values)
    }

    pub(super) fn merge_paths(&mut self, paths: impl IntoIterator<Item = Path>) -> Step {
        self.merge(paths.into_iter().map(|path| Edge { path, values: Vec::new() }).collect(), |_| false).map(drop)
    }

    /// Builds the innermost frame's code from `start` on.
    pub(super) fn run_frame(&mut self, start: Pc) {
        let source = self.frame().source.clone();
        self.defer(start);
        self.sweep(&source, 0..source.flow().nest.order.len());
    }

    /// Leaves the current path for the block at `target` to pick up.
    fn defer(&mut self, target: Pc) -> Ended {
        let path = self.path();
        let frame = self.frame_mut();
        let edge = Edge { path, values: frame.registers.clone() };
        frame.pending[frame.source.flow().block_at(target)].push(edge);
        Ended
    }

    /// Builds the blocks at these positions of the method's order, each loop among them as a whole.
    pub(super) fn sweep(&mut self, source: &Source, mut positions: Range<usize>) {
        let nest = &source.flow().nest;
        while let Some(position) = positions.next() {
            self.too_large |= self.folder.graph.nodes.len() > MAX_NODES || self.loop_depth > MAX_LOOP_DEPTH;
            if self.too_large {
                return;
            }
            let block = nest.order[position] as usize;
            if let Some(id) = nest.loop_headed_by(block) {
                positions.start = nest.loops[id].span.end;
                self.loop_depth += 1;
                let _ = self.build_loop(source, id);
                self.loop_depth -= 1;
            } else if self.gather(source, block).is_ok() {
                let _ = self.run_block(source, block);
            }
        }
    }

    /// Continues at the start of `block`, with the edges that wait for it.
    pub(super) fn gather(&mut self, source: &Source, block: usize) -> Step {
        let pc = source.flow().operations(block).start;
        let edges = std::mem::take(&mut self.frame_mut().pending[block]);
        self.attribute_to(pc);
        let is_live =
            |reg: usize| reg < source.body.code.registers.into() && source.body.liveness().is_live(pc, reg as u16);
        self.frame_mut().registers = self.merge(edges, is_live)?;
        self.frame_mut().pc = pc;
        Ok(())
    }

    pub(super) fn run_block(&mut self, source: &Source, block: usize) -> Step {
        let operations = source.flow().operations(block);
        for pc in operations.clone() {
            self.frame_mut().pc = pc;
            self.attribute_to(pc);
            self.operation(source, pc)?;
        }
        Err(self.goto(source, operations.end))
    }

    fn build_loop(&mut self, source: &Source, id: usize) -> Step {
        let flow = source.flow();
        let span = flow.nest.loops[id].span.clone();
        let first = flow.nest.order[span.start] as usize;
        let rest = span.start + 1..span.end;
        let is_awaited = |&block: &u32| !self.frame().pending[block as usize].is_empty();
        let is_entered_in_the_middle = flow.nest.order[rest.clone()].iter().any(is_awaited);
        if is_entered_in_the_middle {
            self.sweep(source, rest.clone());
        }
        self.gather(source, first)?;
        self.peel_short_loop(source, id)?;

        let preheader = self.path().block;
        let header = self.graph().add_block();
        self.graph().jump(preheader, header);
        self.folder.scope.attach(header, [preheader]);
        self.folder.scope.enter(header);
        let mut phis = Vec::new();
        for reg in source.body.liveness().live(self.frame().pc).filter(|&reg| flow.assigned[id][usize::from(reg)]) {
            let variable = self.frame().variable(reg.into());
            let initial = self.get(reg);
            let kind = self.graph().kind(initial);
            let phi = self.graph().add_phi(header, variable, kind, &[initial]);
            self.set(reg, phi);
            phis.push((reg, phi));
        }
        let state = self.state(Resume::Before, self.on_throw_without_edge());
        let poll = self.emit(Node::new(Op::Poll { at_entry: false }, None, &[]).with_state(state));
        self.checkpoint = Some(state);
        let _ = self.run_block(source, first);
        self.sweep(source, rest);

        // If no path comes back, it was no loop after all.
        self.gather(source, first).inspect_err(|_| self.graph().remove(poll))?;
        for (reg, phi) in phis {
            let next = self.get(reg);
            self.graph()[phi].args.push(next);
        }
        let latch = self.path().block;
        self.graph().jump(latch, header);
        self.folder.close_loop(header);
        Ok(())
    }

    /// Jumps to `target`, and straight on if what is there depends only on what this path knows.
    pub(super) fn goto(&mut self, source: &Source, target: Pc) -> Ended {
        self.count_jump(target);
        if source.flow().nest.loop_headed_by(source.flow().block_at(target)).is_some() {
            return self.defer(target);
        }
        self.pass_through(source, target).unwrap_or_else(|| self.defer(target))
    }

    /// Executes a jump, an inlined return or a branch with a known outcome on this path alone, before a merge would
    /// blur what the path knows. `None` if the operation at `pc` is none of these.
    pub(super) fn pass_through(&mut self, source: &Source, pc: Pc) -> Option<Ended> {
        match source.body.code.ops[pc as usize] {
            _ if self.has_probes() => None,
            Bytecode::Goto { target } if target > pc => Some(self.goto(source, target)),
            Bytecode::Return { value } if self.frames.len() > 1 => {
                Some(self.finish(value.map(|(_, reg)| self.get(reg))))
            }
            Bytecode::Branch { condition, kind, lhs, rhs: rhs @ Operand::Imm(_), target } => {
                let mut cond = Cond::compare(condition, self.get(lhs), self.operand(kind, rhs));
                let direction = match self.folder.decide(&mut cond) {
                    Verdict::Holds => Direction::Taken,
                    Verdict::Fails => Direction::NotTaken,
                    Verdict::Unknown => return None,
                };
                let resumed = std::mem::replace(&mut self.frame_mut().pc, pc);
                let ended = match self.only_direction(source, pc) {
                    Some(only) if only != direction => self.deoptimize(Reason::UntakenBranch),
                    _ => self.defer(direction.next(pc, target)),
                };
                self.frame_mut().pc = resumed;
                Some(ended)
            }
            _ => None,
        }
    }

    /// Returns from the innermost frame.
    pub(super) fn finish(&mut self, result: Option<Value>) -> Ended {
        if self.frames.len() == 1 {
            self.emit(Node::new(Op::Return, None, result.as_slice()));
        } else {
            let edge = self.edge_with(result.unwrap_or(NULL));
            self.frame_mut().returns.push(edge);
        }
        Ended
    }

    pub(super) fn edge_with(&self, result: Value) -> Edge {
        Edge { path: self.path(), values: vec![result] }
    }

    pub(super) fn operand(&mut self, kind: Kind, operand: Operand) -> Value {
        match operand {
            Operand::Reg(reg) => self.get(reg),
            Operand::Imm(value) => self.graph().constant(kind, value.into()),
        }
    }

    pub(super) fn may_prune(&self, samples: u64) -> bool {
        samples >= ENOUGH_SAMPLES
            && self.folder.switches.is_on(Pass::Prune)
            && self.may_speculate(Reason::UntakenBranch)
    }

    /// The way that the current branch has always gone, if the code may rely on that.
    fn only_direction(&self, source: &Source, pc: Pc) -> Option<Direction> {
        let is_shared = source.facts.hints.contains(Hints::LAMBDA_FORM);
        let &SiteProfile::Branch { taken, not_taken } = source.site(pc).filter(|_| !is_shared)? else { return None };
        let (direction, count) = match (taken, not_taken) {
            (0, count) => (Direction::NotTaken, count),
            (count, 0) => (Direction::Taken, count),
            _ => return None,
        };
        self.may_prune(count.into()).then_some(direction)
    }

    pub(super) fn branch(&mut self, source: &Source, mut cond: Cond, target: Pc) -> Step {
        let pc = self.frame().pc;
        if self.folder.decide(&mut cond) == Verdict::Unknown
            && let Some(direction) = self.only_direction(source, pc)
        {
            self.guard(cond.when(direction == Direction::Taken), Reason::UntakenBranch)?;
            return Err(self.goto(source, direction.next(pc, target)));
        }
        let (taken, not_taken) = self.fork(cond, chance_taken(source, pc, target));
        for (path, next) in [(taken, target), (not_taken, pc + 1)] {
            if self.follow(path).is_ok() {
                self.goto(source, next);
            }
        }
        Err(Ended)
    }
}

/// Without a profile, loops are expected to go on and exceptions to be rare.
fn chance_taken(source: &Source, pc: Pc, target: Pc) -> f32 {
    if let Some(&SiteProfile::Branch { taken, not_taken }) = source.site(pc)
        && taken.max(not_taken) > 0
    {
        return (taken as f32 + 0.1) / (taken as f32 + not_taken as f32 + 0.2);
    }
    let flow = source.flow();
    let weight = |next: Pc| match source.body.code.ops[flow.operations(flow.block_at(next)).end as usize - 1] {
        Bytecode::Throw { .. } => RARELY,
        _ if flow.leaves_loop(pc, next) => 0.1,
        _ => 1.0,
    };
    weight(target) / (weight(target) + weight(pc + 1))
}
