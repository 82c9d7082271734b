//! Recognises loops that step an `int` towards a bound which the loop does not change.
//!
//! ```text
//! for (int i = initial; i < limit; i += step)
//! ```
//!
//! The step is a constant of either sign. Such a loop need not end: with `i <= Integer.MAX_VALUE` the variable wraps.
//! A pass that relies on its ending asks [`Counted::is_finite`].

use bytecode::Kind;
use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{BlockId, ENTRY, Graph, Op, Stamp, Test, Value};
use crate::nest::Loop;

/// How the variable compares with the limit for as long as the loop goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    /// It has not reached the limit.
    Exclusive,
    /// It has not passed the limit.
    Inclusive,
    /// It differs from the limit, and the step is 1 or -1.
    Unequal,
}

#[derive(Clone, Copy)]
pub struct Counted {
    pub variable: Value,
    pub initial: Value,
    pub step: i64,
    pub limit: Value,
    pub bound: Bound,
    /// The branch or guard that ends the loop, which every iteration runs.
    pub test: Value,
}

/// The block of each node. Constants count as the entry's.
pub fn blocks_of_nodes(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, BlockId> {
    let mut blocks = SecondaryMap::with_default(ENTRY);
    for &block in &cfg.order {
        graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&value| blocks[value] = block);
    }
    blocks
}

impl Counted {
    pub fn find(graph: &Graph, cfg: &Cfg, found: &Loop, block_of: &SecondaryMap<Value, BlockId>) -> Option<Counted> {
        let header = cfg.blocks(found)[0];
        let latch = graph[header].preds[1];
        let recognise = |block: BlockId, test: Value| {
            let stays = |index: usize| cfg.contains(found, graph[block].succs[index]);
            let cond = match graph[test].op {
                Op::Guard { .. } => graph[test].cond()?,
                Op::Branch(_) if stays(0) != stays(1) => graph[test].cond()?.when(stays(0)),
                _ => return None,
            };
            let is_variable = |value: Value| matches!(graph[value].op, Op::Phi(_)) && block_of[value] == header;
            let (variable, limit) = if is_variable(cond.a) { (cond.a, cond.b) } else { (cond.b, cond.a) };
            if !is_variable(variable) || graph.kind(variable) != Kind::Int || cfg.contains(found, block_of[limit]) {
                return None;
            }
            let (base, step) = graph.as_sum(graph[variable].args[1]);
            // `a < b` keeps a rising `a`, or a falling `b`, short of the other. `!(a < b)` lets it get there.
            let bound = match (cond.test, cond.expect) {
                (Test::Less, true) if (variable == cond.a) == (step > 0) => Bound::Exclusive,
                (Test::Less, false) if (variable == cond.b) == (step > 0) => Bound::Inclusive,
                (Test::Equal, false) if step.abs() == 1 => Bound::Unequal,
                _ => return None,
            };
            let counted = Counted { variable, initial: graph[variable].args[0], step, limit, bound, test };
            (base == variable && step != 0 && cfg.dominates(block, latch)).then_some(counted)
        };
        // A guard serves only if the profile has pruned the loop's exit.
        let blocks = || cfg.blocks(found).iter().copied();
        let by_guard = |block: BlockId| graph[block].nodes.iter().find_map(|&test| recognise(block, test));
        blocks().find_map(|block| recognise(block, graph[block].terminator())).or_else(|| blocks().find_map(by_guard))
    }

    /// Whether the loop must end, because the variable cannot step over the limit and wrap.
    pub fn is_finite(&self, graph: &Graph) -> bool {
        graph[self.limit].stamp.is_within(self.safe_limits()) || graph.bounded.contains(&self.variable)
    }

    /// The limits at which the variable cannot wrap.
    pub fn safe_limits(&self) -> Stamp {
        // How far past the limit the variable can be when the test stops it.
        let overshoot = self.step - if self.bound == Bound::Inclusive { 0 } else { self.step.signum() };
        let ints = Stamp::of_kind(Kind::Int);
        Stamp::range(ints.lo - overshoot.min(0), ints.hi - overshoot.max(0))
    }
}

/// Tells later passes that the loop now only finishes what another has left.
pub fn expect_few_trips(graph: &mut Graph, cfg: &Cfg, found: &Loop, counted: &Counted, at_most: usize) {
    let ends_with_test = |&&block: &&BlockId| graph[block].terminator() == counted.test;
    let Some(&test_block) = cfg.blocks(found).iter().find(ends_with_test) else { return };
    let leaving = 2.0 / (at_most as f32 + 1.0);
    for succ in graph[test_block].succs.clone() {
        graph[succ].chance = if cfg.contains(found, succ) { 1.0 - leaving } else { leaving };
    }
}
