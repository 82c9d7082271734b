//! Removes the polls of leaf methods and of innermost counted loops, which end soon enough.
//! Code that allocates keeps them, since only a poll can start a collection.

use super::counted::{Counted, blocks_of_nodes};
use crate::analysis::Cfg;
use crate::ir::{BlockId, Graph, Op};

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    remove_poll(graph, &cfg.order, true);
    let block_of = blocks_of_nodes(graph, &cfg);
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        if Counted::find(graph, &cfg, found, &block_of).is_some_and(|counted| counted.is_finite(graph)) {
            remove_poll(graph, cfg.blocks(found), false);
        }
    }
    true
}

fn remove_poll(graph: &mut Graph, blocks: &[BlockId], at_entry: bool) {
    let mut ops = blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&value| graph[value].op);
    if !ops.any(|op| op == Op::Call || op.allocates() || !at_entry && matches!(op, Op::Leaf(_) | Op::Copy(_)))
        && let Some(&poll) = graph[blocks[0]].nodes.iter().find(|&&value| graph[value].op == Op::Poll { at_entry })
    {
        graph.remove(poll);
    }
}
