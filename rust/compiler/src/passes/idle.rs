//! Skips counted loops that have no effect. Inlining and escape analysis leave such loops behind.
//!
//! The loop stays in the graph, but its variable starts where it would have ended, so the first test leaves.

use bytecode::Kind;

use super::counted::{Bound, Counted, blocks_of_nodes, expect_few_trips};
use crate::analysis::Cfg;
use crate::ir::{Binary, Graph, Node, Op, Value};

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let block_of = blocks_of_nodes(graph, &cfg);
    let mut changed = false;
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        let Some(counted) = Counted::find(graph, &cfg, found, &block_of) else { continue };
        let blocks = cfg.blocks(found);
        let is_idle = |&value: &Value| {
            let op = graph[value].op;
            value == counted.test || op.is_pure() || matches!(op, Op::Jump | Op::Poll { .. })
        };
        let only_counts = graph[blocks[0]].phis == [counted.variable];
        let ends_at_limit = counted.step.abs() == 1 && counted.bound == Bound::Exclusive;
        if only_counts && ends_at_limit && blocks.iter().flat_map(|&block| &graph[block].nodes).all(is_idle) {
            let further = Op::Binary(if counted.step > 0 { Binary::Max } else { Binary::Min });
            let end = Node::new(further, Some(Kind::Int), &[counted.initial, counted.limit]);
            graph[counted.variable].args[0] = graph.insert_before_terminator(graph[blocks[0]].preds[0], end);
            expect_few_trips(graph, &cfg, found, &counted, 1);
            changed = true;
        }
    }
    changed
}
