//! Removes the entry poll of a method that can neither grow the stack nor use up the nursery.

use crate::ir::{ENTRY, Graph, Op};

pub fn run(graph: &mut Graph) -> bool {
    let mut nodes = graph.blocks.values().flat_map(|block| &block.nodes).map(|&value| graph[value].op);
    let is_leaf = !nodes.any(|op| op == Op::Call || op.allocates());
    let poll = graph[ENTRY].nodes.iter().copied().find(|&value| graph[value].op == Op::Poll { at_entry: true });
    poll.filter(|_| is_leaf).map(|poll| graph.remove(poll)).is_some()
}
