//! Turns small, unpredictable branches into conditional moves.
//!
//! Both arms are then computed, and each phi where they met becomes a `Select`. That pays only if the arms are cheap
//! and cannot fault, and the branch would often be mispredicted.

use crate::ir::{Binary, BlockId, Graph, Node, Op, Stamp, Test, Unary, Value};
use crate::world::World;

/// A branch that goes each way at least this often is taken to be mispredicted.
const BALANCED: f32 = 0.15;

/// The most nodes, selects included, that replace a branch.
const BUDGET: usize = 5;

pub fn run(graph: &mut Graph, world: &World) -> bool {
    let mut changed = false;
    for block in graph.blocks.keys().rev() {
        changed |= convert(graph, world, block).is_some();
    }
    changed
}

fn convert(graph: &mut Graph, world: &World, block: BlockId) -> Option<()> {
    let [first, second] = graph[block].succs[..] else { return None };
    let cond = graph[graph[block].terminator()]
        .cond()
        .filter(|cond| !matches!(cond.test, Test::Class { .. } | Test::Subtype | Test::Entry(_)))?;
    let [merge] = graph[first].succs[..] else { return None };
    if graph[second].succs[..] != [merge] {
        return None;
    }
    let indexes = [first, second].map(|arm| graph.pred_index(merge, arm));
    let inputs = |phi: Value| indexes.map(|index| graph[phi].args[index]);
    let phis: Vec<_> = graph[merge].phis.iter().map(|&phi| (phi, inputs(phi))).filter(|(_, [a, b])| a != b).collect();
    let work: Vec<Value> =
        [first, second].iter().flat_map(|&arm| graph[arm].nodes.iter().rev().skip(1).rev()).copied().collect();
    let is_cheap = |&value: &Value| match graph[value].op {
        Op::Binary(op) => !matches!(op, Binary::Div | Binary::Rem) && !graph.kind(value).is_float(),
        Op::Unary(op) => matches!(op, Unary::Negate | Unary::Narrow(_)),
        Op::Select(test) => matches!(test, Test::Equal | Test::Less | Test::Below),
        _ => false,
    };
    let is_free = work.is_empty()
        && phis.iter().all(|(_, inputs)| inputs.iter().all(|&input| graph.as_constant(input).is_some()));
    let is_affordable = work.len() + phis.len() <= BUDGET && work.iter().all(is_cheap);
    let selects_float = phis.iter().any(|&(phi, _)| graph.kind(phi).is_float());
    let is_predictable = graph[first].chance.min(graph[second].chance) < BALANCED;
    if !is_affordable || selects_float || (is_predictable && !is_free) {
        return None;
    }
    for value in work {
        // A range may have been inferred from what was known only in the arm.
        graph[value].stamp = Stamp::of_kind(graph.kind(value));
        graph.place_before_terminator(block, value);
    }
    for (phi, [a, b]) in phis {
        let stamp = Stamp::of_alternatives([a, b].map(|input| (input, graph[input].stamp)), world);
        let kind = graph.kind(phi);
        let select = Node::new(Op::Select(cond.test), Some(kind), &[cond.a, cond.b, a, b]).with_stamp(stamp);
        graph[phi].args[indexes[0]] = graph.insert_before_terminator(block, select);
    }
    for arm in [first, second] {
        let last = graph[arm].nodes.len() - 1;
        graph[arm].nodes.drain(..last);
    }
    graph.keep_only_successor(block, 0);
    graph.unlink_successors(second);
    Some(())
}
