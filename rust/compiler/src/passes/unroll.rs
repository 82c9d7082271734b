//! Unrolls small counted loops.
//!
//! A new loop runs several iterations at a time without testing between them, for as long as that
//! many remain. The original loop follows it and runs the rest, so nothing after it changes.
//!
//! ```text
//! while (i < n - 3) { body(i); body(i + 1); body(i + 2); body(i + 3); i += 4; }
//! while (i < n)     { body(i); i += 1; }
//! ```

use bytecode::Kind;

use super::counted::{Bound, Counted, blocks_of_nodes, expect_few_trips};
use super::replica::Replica;
use crate::analysis::Cfg;
use crate::ir::{Binary, BlockId, Cond, Graph, Node, Op, Stamp, Unary, Value};
use crate::nest::Loop;

/// The most nodes in an unrolled body, where a guard counts as several.
const BUDGET: usize = 72;
const GUARD_COST: usize = 3;
const MAX_FACTOR: usize = 4;

/// The unrolled loop must be expected to go round this often, and the original to run this often in all.
const MIN_TRIPS: f32 = 4.0;
const MIN_FREQUENCY: f32 = 8.0;

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let block_of = blocks_of_nodes(graph, &cfg);
    let candidates = cfg.loops().iter().filter(|found| found.is_innermost).filter_map(|found| {
        let counted = Counted::find(graph, &cfg, found, &block_of)?;
        Some((found, counted, factor(graph, &cfg, found, &counted)?))
    });
    let candidates: Vec<_> = candidates.collect();
    candidates.iter().for_each(|&(found, counted, factor)| unroll(graph, &cfg, found, counted, factor));
    !candidates.is_empty()
}

/// How many copies of the body the new loop should have, if the loop is worth unrolling.
fn factor(graph: &Graph, cfg: &Cfg, found: &Loop, counted: &Counted) -> Option<usize> {
    let blocks = cfg.blocks(found);
    let mut size = 0;
    for &block in blocks {
        let leaves_loop = graph[block].succs.iter().any(|&succ| !cfg.contains(found, succ));
        if leaves_loop && graph[block].terminator() != counted.test {
            return None;
        }
        for &value in &graph[block].nodes {
            size += match graph[value].op {
                Op::Guard { .. } | Op::Branch(_) => GUARD_COST,
                Op::Switch(_) | Op::Vector(_) => return None,
                _ if graph[value].state.is_some() => return None,
                _ => 1,
            };
        }
    }
    let iterations = cfg.frequency[blocks[0]];
    let entries = cfg.frequency[graph[blocks[0]].preds[0]];
    let most = (BUDGET / size).min((iterations / entries / MIN_TRIPS) as usize).min(MAX_FACTOR);
    let suits = counted.step.abs() < 1 << 16 && iterations >= MIN_FREQUENCY;
    (suits && most >= 2).then(|| 1 << most.ilog2())
}

fn unroll(graph: &mut Graph, cfg: &Cfg, found: &Loop, counted: Counted, factor: usize) {
    let header = cfg.blocks(found)[0];
    let preheader = graph[header].preds[0];
    let limit = shortened_limit(graph, preheader, &counted, factor as i64);

    let main = graph.add_block();
    graph[preheader].succs[0] = main;
    graph[main].preds.push(preheader);
    let originals = graph[header].phis.clone();
    let mut phis = Vec::new();
    for &original in &originals {
        let mut phi = graph[original].clone();
        phi.args.truncate(1);
        phis.push(graph.nodes.push(phi));
        graph[original].args[0] = phis[phis.len() - 1];
    }
    graph[main].phis.clone_from(&phis);
    let variable = graph[counted.variable].args[0];
    let goes_on = if counted.step > 0 { Cond::less(variable, limit) } else { Cond::less(limit, variable) };
    let trips = cfg.frequency[header] / cfg.frequency[preheader];
    let (mut end, exit) = graph.branch(main, goes_on, 1.0 - factor as f32 / trips);
    graph.append(exit, Node::new(Op::Jump, None, &[]));
    graph[exit].succs.push(header);
    graph[header].preds[0] = exit;

    let mut current = phis.clone();
    for _ in 0..factor {
        let mut copy = Replica::new(graph, originals.iter().copied().zip(current));
        end = copy.iteration(cfg, found, counted.test, end);
        current = originals.iter().map(|&phi| copy.value(copy.graph[phi].args[1])).collect();
    }
    graph.jump(end, main);
    phis.into_iter().zip(current).for_each(|(phi, next)| graph[phi].args.push(next));
    expect_few_trips(graph, cfg, found, &counted, factor);
}

/// The exclusive limit below (or above) which `factor` more iterations are certain.
fn shortened_limit(graph: &mut Graph, preheader: BlockId, counted: &Counted, factor: i64) -> Value {
    let inclusive = if counted.bound == Bound::Inclusive { counted.step.signum() } else { 0 };
    let ints = Stamp::of_kind(Kind::Int);
    let (clamp, extreme) = if counted.step > 0 { (Binary::Max, ints.lo) } else { (Binary::Min, ints.hi) };
    let margin = graph.long(inclusive - (factor - 1) * counted.step);
    let extreme = graph.long(extreme);
    let mut insert =
        |op, kind, args: &[Value]| graph.insert_before_terminator(preheader, Node::new(op, Some(kind), args));
    let wide = insert(Op::Unary(Unary::Convert), Kind::Long, &[counted.limit]);
    let moved = insert(Op::Binary(Binary::Add), Kind::Long, &[wide, margin]);
    let clamped = insert(Op::Binary(clamp), Kind::Long, &[moved, extreme]);
    insert(Op::Unary(Unary::Convert), Kind::Int, &[clamped])
}

impl Replica<'_> {
    /// Copies the body without `test`, starting in the unfinished block `start`. Gives the unfinished last block.
    fn iteration(&mut self, cfg: &Cfg, found: &Loop, test: Value, start: BlockId) -> BlockId {
        let originals = cfg.blocks(found);
        let blocks: Vec<BlockId> =
            std::iter::once(start).chain(originals[1..].iter().map(|_| self.graph.add_block())).collect();
        let copy_of = |block: &BlockId| blocks[cfg.position(*block) - found.span.start];
        let latch = self.graph[originals[0]].preds[1];
        for (&original, &block) in originals.iter().zip(&blocks) {
            let body = self.graph[original].clone();
            if block != start {
                self.graph[block].phis = body.phis.iter().map(|&phi| self.node(phi)).collect();
                self.graph[block].preds = body.preds.iter().map(copy_of).collect();
                let follows_test = self.graph[body.preds[0]].terminator() == test;
                self.graph[block].chance = if follows_test { 1.0 } else { body.chance };
            }
            let back_edge = (original == latch).then(|| body.terminator());
            for &value in body.nodes.iter().filter(|&&value| value != test && Some(value) != back_edge) {
                let copy = self.node(value);
                self.graph[block].nodes.push(copy);
            }
            if body.terminator() == test {
                self.graph.append(block, Node::new(Op::Jump, None, &[]));
            }
            if original != latch {
                self.graph[block].succs =
                    body.succs.iter().filter(|&&succ| cfg.contains(found, succ)).map(copy_of).collect();
            }
        }
        copy_of(&latch)
    }
}
