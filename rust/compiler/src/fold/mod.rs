//! Folding, value numbering, and what dominating tests have shown.
//!
//! The graph builder and the `simplify` pass share this. Both visit each block after its dominators
//! and record facts under the block in which they become true; a fact applies while that block is on
//! the dominator path of the current one. Such facts may choose what a node becomes, but never enter
//! its stamp, which has to stay true when the node is hoisted.

mod arithmetic;
mod conditions;
mod loads;
mod scope;

use bytecode::Kind;

pub use self::conditions::Verdict;
pub use self::scope::{Scope, Scoped};
use crate::ir::{Args, BlockId, Graph, NULL, Node, Op, Stamp, Test, Value, infer_range};
use crate::switches::{Pass, Switches};
use crate::world::World;

pub struct Folder<'a> {
    pub graph: &'a mut Graph,
    pub world: &'a World<'a>,
    pub scope: Scope,
    pub switches: Switches,
    /// The pure nodes so far, by what they compute.
    numbered: Scoped<(Op, Option<Kind>, Args), Value>,
    /// What tests have shown of values, beyond their own stamps.
    stamps: Scoped<Value, Stamp>,
    /// How the tests so far came out.
    outcomes: Scoped<(Test, Value, Value), bool>,
}

impl<'a> Folder<'a> {
    pub fn new(graph: &'a mut Graph, world: &'a World<'a>, switches: Switches) -> Folder<'a> {
        Folder {
            graph,
            world,
            scope: Scope::new(),
            switches,
            numbered: Scoped::default(),
            stamps: Scoped::default(),
            outcomes: Scoped::default(),
        }
    }

    /// What is known of a value at the current point.
    pub fn stamp(&self, value: Value) -> Stamp {
        self.stamp_to_depth(value, 2)
    }

    /// Works the range out afresh from what is known here of the operands, through `depth` levels of arithmetic.
    fn stamp_to_depth(&self, value: Value, depth: u32) -> Stamp {
        let node = &self.graph[value];
        if node.op.floats() {
            return node.stamp;
        }
        let known = self.stamps.get(&self.scope, &value).unwrap_or(node.stamp);
        if depth == 0 || !matches!(node.op, Op::Binary(_) | Op::Unary(_)) {
            return known;
        }
        let inferred = infer_range(self.graph, node, |arg| self.stamp_to_depth(arg, depth - 1));
        inferred.map_or(known, |range| known.and(range, self.world))
    }

    /// Records that `stamp` holds of a value from here on.
    pub fn refine(&mut self, value: Value, stamp: Stamp) {
        let before = self.stamp_to_depth(value, 0);
        let after = before.and(stamp, self.world);
        if after != before && !self.graph[value].op.floats() {
            self.stamps.insert(&self.scope, value, after);
        }
    }

    /// At the end of a loop's latch: narrows the stamps of the header's phis. A variable that only
    /// rises, and is known here not to wrap, never falls below its initial value.
    pub fn close_loop(&mut self, header: BlockId) {
        let [preheader, latch] = self.graph[header].preds[..] else { return };
        let phis = self.graph[header].phis.clone();
        let mut inputs = |block, index: usize| {
            self.scope.enter(block);
            let input = |&phi: &Value| self.graph.resolve(self.graph[phi].args[index]);
            phis.iter().map(input).map(|input| (input, self.stamp(input))).collect::<Vec<_>>()
        };
        let initials = inputs(preheader, 0);
        let nexts = inputs(latch, 1);
        for ((phi, (initial, on_entry)), (next, at_latch)) in phis.into_iter().zip(initials).zip(nexts) {
            let mut stamp = Stamp::of_alternatives([(initial, on_entry), (next, at_latch)], self.world);
            match self.as_exact_sum(next) {
                (base, 1..) if base == phi => stamp.lo = on_entry.lo,
                (base, ..=-1) if base == phi => stamp.hi = on_entry.hi,
                _ => {}
            }
            self.graph[phi].stamp = self.graph[phi].stamp.and(stamp, self.world);
        }
    }

    /// An existing value that `node` equals. Otherwise the node may have been put in a simpler form.
    pub fn simplify(&mut self, node: &mut Node) -> Option<Value> {
        if self.switches.is_on(Pass::Fold)
            && let Some(value) = self.fold(node)
        {
            return Some(value);
        }
        if !node.op.is_pure() {
            return None;
        }
        if let Some(range) = infer_range(self.graph, node, |arg| self.graph[arg].stamp) {
            node.stamp = node.stamp.and(range, self.world);
        }
        self.numbered.get(&self.scope, &(node.op, node.kind, node.args.clone()))
    }

    /// Offers a node that stays in the graph to later calls of [`Folder::simplify`].
    pub fn number(&mut self, value: Value) {
        let node = &self.graph[value];
        if node.op.is_pure() && self.switches.is_on(Pass::ValueNumbering) {
            self.numbered.insert(&self.scope, (node.op, node.kind, node.args.clone()), value);
        }
    }

    /// Appends a node to the current block, unless an existing value will do.
    pub fn emit(&mut self, mut node: Node) -> Value {
        self.simplify(&mut node).unwrap_or_else(|| {
            let value = self.graph.append(self.scope.block, node);
            self.number(value);
            value
        })
    }

    fn fold(&mut self, node: &mut Node) -> Option<Value> {
        match node.op {
            Op::Unary(op) => self.fold_unary(op, node),
            Op::Binary(op) => self.fold_binary(op, node),
            Op::Compare(unordered) => self.fold_compare(unordered, node.args[0], node.args[1]),
            Op::Select(_) => self.fold_select(node),
            Op::Length => self.fold_length(node.args[0]),
            Op::ClassOf => self.stamp(node.args[0]).exact_class().map(|class| self.graph.class_id(class)),
            Op::Mirror => {
                let class = self.graph.as_class(node.args[0])?;
                Some(self.graph.object(self.world, self.world.env.mirror(class)))
            }
            Op::Load(access) => self.fold_load(access, &node.args),
            Op::KeepAlive => self.graph[node.args[0]].op.floats().then_some(NULL),
            _ => None,
        }
    }
}
