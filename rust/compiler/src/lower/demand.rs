//! What is likely to happen to each live value next: a use, for which it wants a register, or a
//! call, for which it has to be at home.
//!
//! The chances flow backwards. A block that uses a value, or calls, settles the matter; any other passes on those of
//! its successors, weighed by how likely each is. `edges` uses them to choose where a value should be after a merge.

use cranelift_entity::SecondaryMap;

use super::homes::Homes;
use crate::analysis::{Cfg, Liveness};
use crate::ir::{BlockId, Graph, Value};

#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// The probability of a use before the next call.
    pub register: f32,
    /// The probability of being live at the next call.
    pub home: f32,
}

/// For each block: the demand on its live-in values, and then on its phis.
pub fn demands(graph: &Graph, cfg: &Cfg, liveness: &Liveness, homes: &Homes) -> SecondaryMap<BlockId, Vec<Demand>> {
    let mut tables = SecondaryMap::<BlockId, Vec<Demand>>::with_capacity(graph.blocks.len());
    let mut current = SecondaryMap::<Value, Demand>::with_capacity(graph.nodes.len());
    // A second sweep lets a loop's blocks see one iteration ahead.
    let in_loops = cfg.order.iter().rev().filter(|&&block| cfg.loop_of(block).is_some());
    for &block in in_loops.chain(cfg.order.iter().rev()) {
        let body = &graph[block];
        let entering = || liveness.live_in[block].iter().map(|live| live.value).chain(body.phis.iter().copied());
        entering().for_each(|value| current[value] = Demand::default());
        let first_call = body.nodes.iter().position(|&value| graph[value].op.clobbers_registers());
        if let Some(call) = first_call.map(|index| body.nodes[index]) {
            let live = homes.live_after[&call].iter().map(|live| live.value);
            live.chain(graph.state_values(call)).for_each(|value| current[value].home = 1.0);
        }
        for &succ in body.succs.iter().filter(|_| first_call.is_none()) {
            let sources = liveness.sources(graph, block, succ);
            for (value, next) in sources.zip(&tables[succ]) {
                current[value].register += graph[succ].chance * next.register;
                current[value].home += graph[succ].chance * next.home;
            }
        }
        for &value in body.nodes.iter().take(first_call.map_or(usize::MAX, |index| index + 1)) {
            graph[value].args.iter().for_each(|&arg| current[arg].register = 1.0);
        }
        tables[block] = entering().map(|value| current[value]).collect();
    }
    tables
}
