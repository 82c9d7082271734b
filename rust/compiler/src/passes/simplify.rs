//! One walk that folds, numbers values, and removes checks, loads and stores, so that each feeds the others.
//!
//! The builder has done the same as far as it could. What is new here is memory, the ranges of loop
//! variables, and whatever other passes have exposed.

use cranelift_entity::SecondaryMap;
use layout::object::{MAX_SMALL_SIZE, array_size};

use super::memory::{Memory, loop_writes};
use crate::analysis::Cfg;
use crate::fold::{Folder, Verdict};
use crate::ir::{BlockId, Cond, ENTRY, Graph, Node, Op, Stamp, StateId, Value, element_shift};
use crate::switches::{Pass, Switches};
use crate::world::World;

struct Simplifier<'a> {
    folder: Folder<'a>,
    memory: Memory,
}

pub fn run(graph: &mut Graph, world: &World, switches: Switches) -> bool {
    let cfg = Cfg::new(graph);
    let mut this = Simplifier { folder: Folder::new(graph, world, switches), memory: Memory::default() };
    // Memory at the end of each block that has turned out to be reachable.
    let mut ends = SecondaryMap::<BlockId, Option<Memory>>::new();
    for &block in &cfg.order {
        let graph = &mut *this.folder.graph;
        let mut arriving = graph[block].preds.iter().filter_map(|&pred| ends[pred].as_ref());
        match arriving.next() {
            Some(first) => this.memory.clone_from(first),
            None if block == ENTRY => {}
            None => {
                graph.unlink_successors(block);
                continue;
            }
        }
        arriving.for_each(|other| this.memory.intersect(other));
        this.folder.scope.attach(block, graph[block].preds.iter().copied().filter(|&pred| ends[pred].is_some()));
        this.folder.scope.enter(block);
        match cfg.loop_headed_by(block) {
            Some(found) => loop_writes(graph, &cfg, found).into_iter().for_each(|writes| this.memory.forget(writes)),
            None => this.enter(block),
        }
        this.block(block);
        ends[block] = Some(std::mem::take(&mut this.memory));
        if let [header] = this.folder.graph[block].succs[..]
            && cfg.position(header) <= cfg.position(block)
        {
            this.folder.close_loop(header);
        }
    }
    true
}

impl Simplifier<'_> {
    /// Learns from the branch that leads to a block, or simplifies its phis.
    fn enter(&mut self, block: BlockId) {
        let graph = &mut *self.folder.graph;
        for index in 0..graph[block].phis.len() {
            let phi = graph[block].phis[index];
            graph.resolve_args(phi);
            let twin = graph[block].phis[..index].iter().copied().find(|&other| graph[other].args == graph[phi].args);
            if let Some(input) = graph.sole_input(phi).or(twin) {
                graph.replace(phi, input);
            }
        }
        if let [pred] = graph[block].preds[..]
            && let Some(cond) = graph[graph[pred].terminator()].cond()
        {
            let holds = graph[pred].succs[0] == block;
            self.folder.learn(cond.when(holds));
        }
    }

    fn block(&mut self, block: BlockId) {
        for index in 0..self.folder.graph[block].nodes.len() {
            let value = self.folder.graph[block].nodes[index];
            self.folder.graph.resolve_args(value);
            let mut node = self.folder.graph[value].clone();
            match (node.op, node.cond()) {
                (Op::Guard { trap, .. }, Some(mut cond)) => match (self.folder.decide(&mut cond), node.state) {
                    (Verdict::Unknown, Some(state)) => {
                        let state = self.on_failure(cond, state);
                        self.folder.graph[value] = Node::guard(cond, trap, state);
                        self.folder.learn(cond);
                    }
                    (Verdict::Fails, Some(state)) => {
                        let graph = &mut *self.folder.graph;
                        graph[value] = Node::new(Op::Deoptimize(trap), None, &[]).with_state(state);
                        graph[block].nodes.truncate(index + 1);
                        return graph.unlink_successors(block);
                    }
                    _ => self.folder.graph.remove(value),
                },
                (Op::Branch(_), Some(mut cond)) => match self.folder.decide(&mut cond) {
                    Verdict::Holds => self.folder.graph.keep_only_successor(block, 0),
                    Verdict::Fails => self.folder.graph.keep_only_successor(block, 1),
                    Verdict::Unknown => {
                        self.folder.graph[value] = Node::new(Op::Branch(cond.test), None, &[cond.a, cond.b]);
                        if !cond.expect {
                            self.folder.graph[block].succs.swap(0, 1);
                        }
                    }
                },
                (Op::Switch(table), _) => {
                    let graph = &mut *self.folder.graph;
                    if let Some(key) = graph.as_constant(node.args[0]) {
                        let case = graph.switches[table as usize].iter().find(|&&(case, _)| i64::from(case) == key);
                        graph.keep_only_successor(block, case.map_or(0, |&(_, successor)| successor as usize));
                    }
                }
                _ => match self.folder.simplify(&mut node).or_else(|| self.access(value, &mut node)) {
                    Some(known) => self.folder.graph.replace(value, known),
                    None => {
                        self.folder.graph[value] = node;
                        self.folder.number(value);
                    }
                },
            }
        }
    }

    /// The state of a guard. If it holds a choice by the guard's own test, that is known wherever the state is used,
    /// and need not be computed on the usual path.
    fn on_failure(&mut self, cond: Cond, state: StateId) -> StateId {
        let graph = &mut *self.folder.graph;
        let choice = |value: Value| {
            let node = &graph[graph.resolve(value)];
            let is_same_test = matches!(node.op, Op::Select(_)) && node.cond()? == Cond { expect: true, ..cond };
            is_same_test.then(|| (value, graph.resolve(node.args[if cond.expect { 3 } else { 2 }])))
        };
        let Some((select, chosen)) = graph[state].values().find_map(choice) else { return state };
        let mut state = graph[state].clone();
        state.values_mut().filter(|value| **value == select).for_each(|value| *value = chosen);
        graph.states.push(state)
    }

    /// Tracks a node's effect on memory. Gives a replacement if it is a load or store that is not needed.
    fn access(&mut self, value: Value, node: &mut Node) -> Option<Value> {
        let graph = &*self.folder.graph;
        let is_on = self.folder.switches.is_on(Pass::Memory);
        match node.op {
            Op::Load(access) if is_on && access.is_tracked() => {
                if let Some(known) = self.memory.get(access, &node.args) {
                    self.folder.refine(known, node.stamp);
                    return Some(known);
                }
                self.memory.remember(access, &node.args, value);
            }
            Op::Store(access) if is_on && access.is_tracked() => {
                let (&stored, place) = node.args.split_last()?;
                if self.memory.get(access, place) == Some(stored) {
                    return Some(stored);
                }
                self.memory.store(graph, access, place, stored);
            }
            // A length that has turned out to be a small constant needs no safepoint.
            Op::NewArray(ty) => {
                node.stamp = graph.as_class(node.args[0]).map_or(node.stamp, Stamp::exactly);
                let length = usize::try_from(graph.as_constant(node.args[1])?).ok()?;
                node.state = node.state.filter(|_| array_size(length, element_shift(ty)) > MAX_SMALL_SIZE);
            }
            op => self.memory.forget(op.writes()),
        }
        None
    }
}
