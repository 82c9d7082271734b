//! Which values are live into each block.
//!
//! Each value is traced back from its uses to its definition, so the cost is that of the result.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::ir::{BlockId, ENTRY, Graph, Op, Value};

#[derive(Clone, Copy, Debug)]
pub struct Live {
    pub value: Value,
    /// Whether an instruction will read it. Otherwise only frame states need it.
    pub is_operand: bool,
}

/// A use outside the block of the definition. The order of the fields is the one in which uses are traced.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    value: Value,
    only_in_state: bool,
    block: BlockId,
}

pub struct Liveness {
    /// Sorted by value. A block's own phis are not included.
    pub live_in: SecondaryMap<BlockId, Vec<Live>>,
}

impl Liveness {
    pub fn new(graph: &Graph, cfg: &Cfg) -> Liveness {
        let mut defined_in = SecondaryMap::with_default(ENTRY);
        defined_in.resize(graph.nodes.len());
        let mut uses = Vec::new();
        for &block in &cfg.order {
            graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&value| defined_in[value] = block);
            let mut note = |live: Live| {
                if defined_in[live.value] != block {
                    uses.push(Use { value: live.value, only_in_state: !live.is_operand, block });
                }
            };
            graph[block].nodes.iter().for_each(|&value| Liveness::for_each_use(graph, value, &mut note));
            Liveness::for_each_phi_input(graph, block, &mut note);
        }
        // A value's operand uses come first, so they are the ones that mark the blocks they share.
        uses.sort_unstable();

        let mut live_in = SecondaryMap::<BlockId, Vec<Live>>::with_capacity(graph.blocks.len());
        let mut work = Vec::new();
        for Use { value, only_in_state, block } in uses {
            work.push(block);
            while let Some(block) = work.pop() {
                let is_known = live_in[block].last().is_some_and(|last| last.value == value);
                if block != defined_in[value] && !is_known {
                    live_in[block].push(Live { value, is_operand: !only_in_state });
                    work.extend(&graph[block].preds);
                }
            }
        }
        Liveness { live_in }
    }

    /// Visits the values that a node needs, constants apart.
    pub fn for_each_use(graph: &Graph, user: Value, mut visit: impl FnMut(Live)) {
        let is_operand = graph[user].op != Op::KeepAlive;
        let operands = graph[user].args.iter().map(|&value| Live { value, is_operand });
        let in_state = graph.state_values(user).map(|value| Live { value, is_operand: false });
        operands.chain(in_state).filter(|live| !graph[live.value].op.floats()).for_each(&mut visit);
    }

    fn for_each_phi_input(graph: &Graph, block: BlockId, mut visit: impl FnMut(Live)) {
        if let [succ] = graph[block].succs[..]
            && !graph[succ].phis.is_empty()
        {
            let index = graph.pred_index(succ, block);
            let inputs = graph[succ].phis.iter().map(|&phi| graph[phi].args[index]);
            inputs.filter(|&value| !graph[value].op.floats()).for_each(|value| visit(Live { value, is_operand: true }));
        }
    }

    /// What an edge brings: the values that are live into its target, then the inputs of the phis there.
    pub fn sources<'a>(&'a self, graph: &'a Graph, from: BlockId, to: BlockId) -> impl Iterator<Item = Value> + 'a {
        let phis = &graph[to].phis;
        let index = if phis.is_empty() { 0 } else { graph.pred_index(to, from) };
        self.live_in[to].iter().map(|live| live.value).chain(phis.iter().map(move |&phi| graph[phi].args[index]))
    }

    /// Visits what is live at the end of a block, some of it more than once.
    pub fn for_each_live_out(&self, graph: &Graph, block: BlockId, mut visit: impl FnMut(Live)) {
        graph[block].succs.iter().flat_map(|&succ| &self.live_in[succ]).copied().for_each(&mut visit);
        Liveness::for_each_phi_input(graph, block, visit);
    }
}
