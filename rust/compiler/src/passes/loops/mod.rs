//! Moves work out of loops: invariant nodes, invariant guards, and range checks on the loop's variable.
//!
//! A guard that moves to the preheader deoptimizes to the loop's entry, and may fail where the loop
//! would not have. Its trap then switches that kind of motion off for the loop.
//!
//! Nodes do not name the checks that make them safe. Every such check has the object or its class as
//! an operand, so an invariant access may leave once no test of its object precedes it in the loop.

mod predicate;

use bytecode::Kind;
use cranelift_entity::SecondaryMap;
use layout::site::{Position, Reason, Trap};
use rustc_hash::FxHashSet;

use super::counted::blocks_of_nodes;
use super::memory::loop_writes;
use crate::analysis::Cfg;
use crate::ir::{Binary, BlockId, Cond, Graph, Mode, Node, Op, Region, Stamp, StateId, Value, Writes, infer_range};
use crate::nest::Loop;
use crate::switches::{Pass, Switches};
use crate::world::World;

/// A guard moves only if it runs in this share of the iterations.
const USUALLY: f32 = 0.3;

struct Motion<'a> {
    graph: &'a mut Graph,
    world: &'a World<'a>,
    cfg: &'a Cfg,
    found: &'a Loop,
    block_of: &'a mut SecondaryMap<Value, BlockId>,
    header: BlockId,
    preheader: BlockId,
    /// The header's poll, if guards may be moved at all.
    poll: Option<Value>,
    /// The state that the guards in the preheader share, once there is one.
    entry_state: Option<StateId>,
}

pub fn run(graph: &mut Graph, world: &World, switches: Switches, speculate: bool) -> bool {
    let cfg = Cfg::new(graph);
    let mut block_of = blocks_of_nodes(graph, &cfg);
    for found in cfg.loops() {
        let header = cfg.blocks(found)[0];
        let poll = graph[header].nodes.iter().copied().find(|&value| graph[value].op == Op::Poll { at_entry: false });
        let preheader = graph[header].preds[0];
        let poll = poll.filter(|_| speculate);
        let mut motion = Motion {
            graph,
            world,
            cfg: &cfg,
            found,
            block_of: &mut block_of,
            header,
            preheader,
            poll,
            entry_state: None,
        };
        if switches.is_on(Pass::Hoist) {
            motion.hoist();
        }
        if switches.is_on(Pass::Predicate) {
            motion.predicate();
        }
    }
    !cfg.loops().is_empty()
}

impl Motion<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        !self.cfg.contains(self.found, self.block_of[value])
    }

    /// The trap for guards in the preheader, unless one of that kind has failed.
    fn trap(&self, reason: Reason) -> Option<Trap> {
        self.trap_at(self.graph[self.graph[self.poll?].state?].position(), reason)
    }

    fn trap_at(&self, position: Position, reason: Reason) -> Option<Trap> {
        let method = self.graph.methods[position.method as usize];
        (!self.world.env.has_trapped(method, position.pc, reason)).then_some(Trap { reason, position })
    }

    /// Adds a guard to the preheader. Its state is the header's, as it is on entry.
    fn guard(&mut self, cond: Cond, trap: Trap) {
        let state = self.entry_state.or_else(|| {
            let mut state = self.graph[self.graph[self.poll?].state?].clone();
            for value in state.values_mut().filter(|value| self.block_of[**value] == self.header) {
                *value = self.graph[*value].args[0];
            }
            Some(self.graph.states.push(state))
        });
        self.entry_state = state;
        self.insert(Node::guard(cond, trap, state.expect("a loop with a trap has a poll")));
    }

    fn insert(&mut self, node: Node) -> Value {
        let value = self.graph.nodes.push(node);
        self.place(value);
        value
    }

    /// Puts a node at the end of the preheader.
    fn place(&mut self, value: Value) {
        // A range may have been inferred from a value that has since been replaced by a less known one.
        let node = &self.graph[value];
        if let Some(kind @ (Kind::Int | Kind::Long)) = node.kind.filter(|_| node.op.is_pure()) {
            self.graph[value].stamp =
                infer_range(self.graph, node, |arg| self.graph[arg].stamp).unwrap_or(Stamp::of_kind(kind));
        }
        self.graph.place_before_terminator(self.preheader, value);
        self.block_of[value] = self.preheader;
    }

    fn hoist(&mut self) {
        let writes = loop_writes(self.graph, self.cfg, self.found);
        let trap = self.trap(Reason::HoistedCheck);
        // The values that a test in the loop has looked at so far. A node that uses one may depend on that test.
        let mut tested = FxHashSet::<Value>::default();
        for &block in self.cfg.blocks(self.found) {
            let frequency = self.cfg.frequency[block];
            let pays = frequency >= self.cfg.frequency[self.preheader];
            let trap = trap.filter(|_| frequency >= USUALLY * self.cfg.frequency[self.header]);
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&value| {
                let node = &self.graph[value];
                let is_invariant = node.args.iter().all(|&arg| self.is_invariant(arg));
                let is_tested = node.args.iter().any(|arg| tested.contains(arg));
                if pays && is_invariant && self.try_to_hoist(value, is_tested, &writes, trap) {
                    return false;
                }
                let node = &self.graph[value];
                if matches!(node.op, Op::Guard { .. } | Op::Branch(_)) {
                    let matters = |arg: &&Value| {
                        !self.graph[**arg].op.floats() && (is_invariant || self.graph.kind(**arg) == Kind::Ref)
                    };
                    tested.extend(node.args.iter().filter(matters));
                    let classes = node.args.iter().map(|&arg| &self.graph[arg]).filter(|arg| arg.op == Op::ClassOf);
                    tested.extend(classes.map(|class| class.args[0]));
                }
                true
            });
            self.graph[block].nodes = nodes;
        }
    }

    /// Puts a node with invariant operands in the preheader, if it can go there.
    fn try_to_hoist(&mut self, value: Value, is_tested: bool, writes: &[Writes], trap: Option<Trap>) -> bool {
        let node = &self.graph[value];
        match (node.op, node.cond(), trap) {
            (Op::Guard { .. }, Some(cond), Some(trap)) if !is_tested => {
                self.guard(cond, trap);
                return true;
            }
            (Op::Binary(Binary::Div | Binary::Rem), ..) => {
                let may_be_zero = self.graph.as_constant(node.args[1]).is_none_or(|divisor| divisor == 0);
                if may_be_zero && !self.graph.kind(value).is_float() {
                    return false;
                }
            }
            (Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Mirror, ..) => {}
            // A virtual thread is mounted or moved only in a call, or while it waits for a lock.
            (Op::CurrentThread | Op::CarrierThread, ..) if !writes.contains(&Writes::Region(Region::Any)) => {}
            (Op::Length | Op::ClassOf | Op::Select(_), ..) if !is_tested => {}
            (Op::Load(access), ..) if !is_tested && access.is_tracked() => {
                let is_constant = matches!(access.mode, Mode::Constant { .. });
                if writes.iter().any(|writes| writes.changes(access.region, is_constant)) {
                    return false;
                }
                // Tests of other values may be what keeps the index in range.
                if let [array, index] = node.args[..] {
                    let Some(trap) = trap else { return false };
                    let length = self.insert(Node::new(Op::Length, Some(Kind::Int), &[array]));
                    self.guard(Cond::below(index, length), trap);
                }
            }
            _ => return false,
        }
        self.place(value);
        true
    }
}
