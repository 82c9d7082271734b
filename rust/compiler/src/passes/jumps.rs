//! Jump threading: two paths that meet only to part again at a branch never meet, if each knows which way that goes.
//!
//! ```text
//! caller = checks ? getCaller() : null;          if (checks) {
//! if (checks) {                           =>         verify(getCaller());
//!     verify(caller);                            }
//! }
//! ```
//!
//! A path knows that from an earlier branch on the same test, or from what it gives to a phi. The builder does the same
//! within a method (`pass_through`), and this finds what inlining and the removal of loads have exposed since.
//! No phi is added: one that is used beyond a single side of the branch keeps the paths together.

use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::{BlockId, Cond, Graph, NULL, Test, Value};

/// A block of phis and a branch, between two predecessors that each have a successor to themselves.
struct Crossing {
    block: BlockId,
    /// By the index of the predecessor.
    targets: [BlockId; 2],
}

pub fn run(graph: &mut Graph) -> bool {
    let crossings = Vec::from_iter(graph.blocks.keys().filter_map(|block| Crossing::at(graph, block)));
    if crossings.is_empty() {
        return false;
    }
    let cfg = Cfg::new(graph);
    let users = users_of_phis(graph, &cfg, &crossings);
    let mut changed = false;
    for crossing in crossings.iter().filter(|crossing| cfg.loop_headed_by(crossing.block).is_none()) {
        let choose = |&phi: &Value| {
            let has_all_uses =
                |&side: &usize| users[&phi].iter().all(|&user| cfg.dominates(crossing.targets[side], user));
            (0..2).find(has_all_uses).map(|side| (phi, graph[phi].args[side]))
        };
        let Some(choices) = graph[crossing.block].phis.iter().map(choose).collect::<Option<Vec<_>>>() else { continue };
        for (phi, input) in choices {
            graph.replace(phi, input);
        }
        crossing.bypass(graph);
        changed = true;
    }
    changed
}

impl Crossing {
    fn at(graph: &Graph, block: BlockId) -> Option<Crossing> {
        let [first, second] = graph[block].preds[..] else { return None };
        let [if_holds, if_fails] = graph[block].succs[..] else { return None };
        let [branch] = graph[block].nodes[..] else { return None };
        let cond = graph[branch].cond()?;
        let outcome =
            |index, pred| by_input(graph, block, index, cond).or_else(|| by_earlier_branch(graph, pred, cond));
        match (outcome(0, first)?, outcome(1, second)?) {
            (true, false) => Some(Crossing { block, targets: [if_holds, if_fails] }),
            (false, true) => Some(Crossing { block, targets: [if_fails, if_holds] }),
            _ => None,
        }
    }

    fn bypass(&self, graph: &mut Graph) {
        graph[self.block].succs.clear();
        for (pred, target) in std::mem::take(&mut graph[self.block].preds).into_iter().zip(self.targets) {
            graph[pred].succs[0] = target;
            graph[target].preds[0] = pred;
            graph[target].chance = 1.0;
        }
    }
}

/// The outcome of a test of one of the block's phis against a constant, for the input at `index`.
fn by_input(graph: &Graph, block: BlockId, index: usize, Cond { test, a, b, .. }: Cond) -> Option<bool> {
    let input = graph[block].phis.contains(&a).then(|| graph[a].args[index])?;
    match test {
        Test::Equal if b == NULL => (input == NULL || graph[input].stamp.non_null).then_some(input == NULL),
        Test::Equal => Some(graph.as_constant(input)? == graph.as_constant(b)?),
        Test::Less => Some(graph.as_constant(input)? < graph.as_constant(b)?),
        _ => None,
    }
}

/// The outcome of `cond`, if the last branch on the only way to `block` has tested it.
fn by_earlier_branch(graph: &Graph, mut block: BlockId, cond: Cond) -> Option<bool> {
    loop {
        let [pred] = graph[block].preds[..] else { return None };
        if graph[pred].succs.len() > 1 {
            return (graph[graph[pred].terminator()].cond() == Some(cond)).then(|| graph[pred].succs[0] == block);
        }
        block = pred;
    }
}

/// The blocks that use each phi of a crossing, apart from its own branch. A phi uses its inputs in the predecessors.
fn users_of_phis(graph: &Graph, cfg: &Cfg, crossings: &[Crossing]) -> FxHashMap<Value, Vec<BlockId>> {
    let phis = crossings.iter().flat_map(|crossing| &graph[crossing.block].phis);
    let mut users = FxHashMap::from_iter(phis.map(|&phi| (phi, Vec::new())));
    let mut note = |value: Value, user: BlockId| users.get_mut(&value).into_iter().for_each(|users| users.push(user));
    for &block in &cfg.order {
        for &phi in &graph[block].phis {
            graph[phi].args.iter().zip(&graph[block].preds).for_each(|(&input, &pred)| note(input, pred));
        }
        for node in graph[block].nodes.iter().map(|&value| &graph[value]) {
            let in_state = node.state.into_iter().flat_map(|state| graph[state].values());
            node.args.iter().copied().chain(in_state).for_each(|value| note(value, block));
        }
    }
    for &Crossing { block, .. } in crossings {
        for phi in &graph[block].phis {
            users.entry(*phi).or_default().retain(|&user| user != block);
        }
    }
    users
}
