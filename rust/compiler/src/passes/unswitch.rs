//! Makes two loops of one whose body has a branch that goes the same way in every iteration.
//!
//! ```text
//! while (..) { a; if (x) b; else c; }       if (x) while (..) { a; b; }
//!                                           else   while (..) { a; c; }
//! ```
//!
//! The test itself is cheap. The gain is that each copy has fewer guards and stores in the way of hoisting, and may then
//! be a simple counted loop. The commonest such branch tests the class of a receiver.
//!
//! Each exit of the loop merges with its copy's, and what comes later gets the loop's values through phis there.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::counted::blocks_of_nodes;
use super::replica::Replica;
use super::variable::Variable;
use crate::analysis::Cfg;
use crate::ir::{BlockId, Cond, Graph, Node, OnNull, Op, Test, Value};
use crate::nest::Loop;

/// The most nodes in a loop that is copied, and the most copies in a method.
const BUDGET: usize = 160;
const MOST_COPIES: usize = 4;

/// The loop must be expected to go round this often, and the branch to run in this share of the iterations.
const MIN_TRIPS: f32 = 8.0;
const USUALLY: f32 = 0.5;

pub fn run(graph: &mut Graph) -> bool {
    let mut copies = 0;
    while copies < MOST_COPIES && unswitch_one(graph) {
        copies += 1;
    }
    copies > 0
}

/// Splits the most frequent loop that gains by it, if there is one.
fn unswitch_one(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let block_of = blocks_of_nodes(graph, &cfg);
    let loops = cfg.loops().iter().filter(|found| is_worth_copying(graph, &cfg, found));
    let candidates = loops.filter_map(|found| Some((found, invariant_branch(graph, &cfg, found, &block_of)?)));
    let Some((found, switch)) = candidates.max_by(|a, b| cfg.frequency[a.1].total_cmp(&cfg.frequency[b.1])) else {
        return false;
    };
    Split::new(graph, &cfg, found).perform(switch, &block_of);
    graph.tidy();
    true
}

/// A loop that usually makes a call keeps nothing in registers anyway.
fn is_worth_copying(graph: &Graph, cfg: &Cfg, found: &Loop) -> bool {
    let blocks = cfg.blocks(found);
    let iterations = cfg.frequency[blocks[0]];
    let entries = cfg.frequency[graph[blocks[0]].preds[0]];
    let size: usize = blocks.iter().map(|&block| graph[block].nodes.len()).sum();
    let has_call = |block: &&BlockId| graph[**block].nodes.iter().any(|&value| graph[value].op.is_call());
    let calls: f32 = blocks.iter().filter(has_call).map(|&block| cfg.frequency[block]).sum();
    found.is_innermost && size <= BUDGET && iterations >= MIN_TRIPS * entries.max(1.0) && calls < USUALLY * iterations
}

/// The first block that ends in a frequent branch on values from outside the loop, with both sides inside.
fn invariant_branch(
    graph: &Graph,
    cfg: &Cfg,
    found: &Loop,
    block_of: &SecondaryMap<Value, BlockId>,
) -> Option<BlockId> {
    let blocks = cfg.blocks(found);
    blocks.iter().copied().find(|&block| {
        let branch = &graph[graph[block].terminator()];
        matches!(branch.op, Op::Branch(_))
            && branch.args.iter().all(|&arg| !cfg.contains(found, block_of[arg]))
            && graph[block].succs.iter().all(|&succ| cfg.contains(found, succ))
            && cfg.frequency[block] >= USUALLY * cfg.frequency[blocks[0]]
    })
}

/// One loop that is being split. `cfg` describes the graph as it was before.
struct Split<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    found: &'a Loop,
    /// For each of the loop's blocks, in order.
    copies: Vec<BlockId>,
    /// The new blocks through which the loop leaves, each with the one through which its copy does.
    exits: Vec<(BlockId, BlockId)>,
}

impl<'a> Split<'a> {
    fn new(graph: &'a mut Graph, cfg: &'a Cfg, found: &'a Loop) -> Split<'a> {
        let copies = cfg.blocks(found).iter().map(|_| graph.add_block()).collect();
        Split { graph, cfg, found, copies, exits: Vec::new() }
    }

    fn copy_of(&self, block: BlockId) -> BlockId {
        self.copies[self.cfg.position(block) - self.found.span.start]
    }

    /// The original loop keeps the first side of the branch that ends `switch`, and the copy the second.
    fn perform(mut self, switch: BlockId, block_of: &SecondaryMap<Value, BlockId>) {
        let escaping = self.escaping_values(block_of);
        let twins = self.copy_nodes(&escaping);
        self.copy_edges();
        self.choose_before_loop(switch);
        for (original, twin) in escaping.into_iter().zip(twins) {
            self.merge_after_loop(original, twin, block_of[original]);
        }
        self.graph.keep_only_successor(switch, 0);
        self.graph.keep_only_successor(self.copy_of(switch), 1);
    }

    fn blocks_outside(&self) -> impl Iterator<Item = BlockId> + use<'a> {
        let (cfg, found) = (self.cfg, self.found);
        cfg.order.iter().copied().filter(move |&block| !cfg.contains(found, block))
    }

    /// The values that the loop defines and that are used outside it.
    fn escaping_values(&self, block_of: &SecondaryMap<Value, BlockId>) -> Vec<Value> {
        let graph = &*self.graph;
        let users = self.blocks_outside().flat_map(|block| graph[block].phis.iter().chain(&graph[block].nodes));
        let used = users.flat_map(|&user| graph[user].args.iter().copied().chain(graph.state_values(user)));
        let mut seen = FxHashSet::default();
        used.filter(|&value| self.cfg.contains(self.found, block_of[value]) && seen.insert(value)).collect()
    }

    /// Fills the copied blocks, and gives the copies of `wanted`.
    fn copy_nodes(&mut self, wanted: &[Value]) -> Vec<Value> {
        let mut replica = Replica::new(self.graph, []);
        for (&original, &block) in self.cfg.blocks(self.found).iter().zip(&self.copies) {
            let body = replica.graph[original].clone();
            replica.graph[block].phis = body.phis.iter().map(|&phi| replica.node(phi)).collect();
            replica.graph[block].nodes = body.nodes.iter().map(|&value| replica.node(value)).collect();
            replica.graph[block].chance = body.chance;
        }
        // What comes round the back edge had no copy yet when the header's phis got theirs.
        for phi in replica.graph[self.cfg.blocks(self.found)[0]].phis.clone() {
            let twin = replica.value(phi);
            replica.graph[twin].args[1] = replica.value(replica.graph[phi].args[1]);
            if replica.graph.bounded.contains(&phi) {
                replica.graph.bounded.insert(twin);
            }
        }
        wanted.iter().map(|&value| replica.value(value)).collect()
    }

    fn copy_edges(&mut self) {
        for &original in self.cfg.blocks(self.found) {
            let block = self.copy_of(original);
            let is_inside = |other: BlockId| self.cfg.contains(self.found, other);
            let preds = self.graph[original].preds.iter();
            self.graph[block].preds =
                preds.map(|&pred| if is_inside(pred) { self.copy_of(pred) } else { pred }).collect();
            for (index, succ) in self.graph[original].succs.clone().into_iter().enumerate() {
                if self.cfg.contains(self.found, succ) {
                    let inside = self.copy_of(succ);
                    self.graph[block].succs.push(inside);
                    continue;
                }
                // Only a block with several successors leaves a loop, so `succ` has no other predecessor.
                self.graph[succ].preds.clear();
                let exit = self.exit_to(original, succ);
                let twin_exit = self.exit_to(block, succ);
                self.graph[succ].chance = 1.0;
                self.graph[original].succs[index] = exit;
                self.graph[block].succs.push(twin_exit);
                self.exits.push((exit, twin_exit));
            }
        }
    }

    fn exit_to(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let exit = self.graph.add_block();
        self.graph[exit].chance = self.graph[to].chance;
        self.graph[exit].preds.push(from);
        self.graph.jump(exit, to);
        exit
    }

    /// Ends the preheader with the branch, whose sides are the two loops' new preheaders.
    fn choose_before_loop(&mut self, switch: BlockId) {
        let header = self.cfg.blocks(self.found)[0];
        let preheader = self.graph[header].preds[0];
        let mut cond: Cond = self.graph[self.graph[switch].terminator()].cond().expect("it ends in a branch");
        // The test for null may be in the loop, and it is still there.
        if let Test::Class { null: null @ OnNull::Impossible, .. } = &mut cond.test {
            *null = OnNull::Fail;
        }
        let chance = self.graph[self.graph[switch].succs[0]].chance;
        self.graph[preheader].nodes.pop();
        self.graph[preheader].succs.clear();
        let (yes, no) = self.graph.branch(preheader, cond, chance);
        for (side, header) in [(yes, header), (no, self.copy_of(header))] {
            self.graph.append(side, Node::new(Op::Jump, None, &[]));
            self.graph[side].succs.push(header);
            self.graph[header].preds[0] = side;
        }
    }

    /// Has all that follows the two loops use `original` or `twin`, by which loop ran.
    fn merge_after_loop(&mut self, original: Value, twin: Value, defined_in: BlockId) {
        let mut variable = Variable::like(self.graph, original);
        for &(exit, twin_exit) in &self.exits {
            variable.leave(exit, original);
            variable.leave(twin_exit, twin);
        }
        let cfg = self.cfg;
        for block in self.blocks_outside().filter(|&block| cfg.dominates(defined_in, block)) {
            let merged = variable.enter(self.graph, block);
            variable.leave(block, merged);
            for index in 0..self.graph[block].nodes.len() {
                substitute(self.graph, self.graph[block].nodes[index], original, merged);
            }
        }
        // A phi uses its input at the end of the predecessor. The variable's own have no inputs yet.
        for block in self.blocks_outside() {
            for phi in self.graph[block].phis.clone() {
                let preds = self.graph[block].preds.clone();
                for (input, pred) in self.graph[phi].args.iter_mut().zip(preds).filter(|(input, _)| **input == original)
                {
                    *input = variable.at_end_of(pred).expect("a definition dominates its uses");
                }
            }
        }
        variable.finish(self.graph);
    }
}

/// Makes one node use `new` for `old`. It gets a state of its own, since others may share the one that it has.
fn substitute(graph: &mut Graph, user: Value, old: Value, new: Value) {
    graph[user].args.iter_mut().filter(|arg| **arg == old).for_each(|arg| *arg = new);
    if let Some(state) = graph[user].state.filter(|&state| graph[state].values().any(|value| value == old)) {
        let mut state = graph[state].clone();
        state.values_mut().filter(|value| **value == old).for_each(|value| *value = new);
        graph[user].state = Some(graph.states.push(state));
    }
}
