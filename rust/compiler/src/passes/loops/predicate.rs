//! Loop predication: checks the whole range of an index once, before a counted loop.
//!
//! An index that is linear in the loop's variable is at its extremes in the first and the last iteration. If it is in
//! bounds there, it is in all the others:
//!
//! ```text
//!                                       guard 2 * 0 + k >= 0
//!                                       guard 2 * (n - 1) + k < a.length
//! for (i = 0; i < n; i++) {             for (i = 0; i < n; i++) {
//!     guard 2 * i + k in a        =>
//!     sum += a[2 * i + k];                  sum += a[2 * i + k];
//! }                                     }
//! ```
//!
//! The new guards can fail where the loop would not have, for it might have left early. That is harmless: the
//! interpreter runs the loop from its start and throws, if at all, in the right iteration. The next compilation keeps
//! the check inside. The guards compute in 64 bits, so they also show that the index does not wrap.

use bytecode::Kind;
use layout::site::{Reason, Trap};

use super::Motion;
use crate::ir::{Binary, Cond, Node, Op, Test, Unary, Value};
use crate::passes::counted::{Bound, Counted};

/// A guard that only some iterations run is replaced if they make up this share.
const SOMETIMES: f32 = 0.2;

/// Range checks move out of loops that make at least this many iterations.
const MIN_TRIPS: f32 = 2.5;

/// Beyond any index, and far from overflowing when scaled.
const FAR: i64 = 1 << 40;
const MAX_SCALE: i64 = 1 << 16;

/// An index that is made of more nodes is not looked into.
const MAX_SIZE: u32 = 12;

/// A guard that requires `start <= index < end`.
struct Check {
    guard: Value,
    trap: Trap,
    index: Linear,
    start: Edge,
    end: Edge,
}

/// One end of a range: an invariant value plus a constant.
#[derive(Clone, Copy)]
struct Edge {
    value: Value,
    addend: i64,
}

impl Edge {
    fn at(value: Value) -> Edge {
        Edge { value, addend: 0 }
    }

    fn after(value: Value) -> Edge {
        Edge { value, addend: 1 }
    }
}

impl Motion<'_> {
    fn widen(&mut self, value: Value) -> Value {
        self.insert(Node::new(Op::Unary(Unary::Convert), Some(Kind::Long), &[value]))
    }

    fn long(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.insert(Node::new(Op::Binary(op), Some(Kind::Long), &[x, y]))
    }

    fn long_with(&mut self, op: Binary, x: Value, constant: i64) -> Value {
        let constant = self.graph.long(constant);
        self.long(op, x, constant)
    }

    /// Replaces guards that bound `scale * variable + invariant` by guards on its first and last value.
    pub(super) fn predicate(&mut self) -> Option<()> {
        let trap = self.trap(Reason::LoopPredicate)?;
        if self.cfg.frequency[self.header] < MIN_TRIPS * self.cfg.frequency[self.preheader] {
            return None;
        }
        let counted = Counted::find(self.graph, self.cfg, self.found, self.block_of)?;
        let checks = self.checks(&counted, trap);
        // The checks below need a loop that ends, and so does taking the poll out of an innermost one.
        if !counted.is_finite(self.graph) && (self.found.is_innermost || !checks.is_empty()) {
            let safe = counted.safe_limits();
            let lowest = self.graph.int(safe.lo as i32);
            let highest = self.graph.int(safe.hi as i32);
            let wraps =
                if counted.step > 0 { Cond::less(highest, counted.limit) } else { Cond::less(counted.limit, lowest) };
            self.guard(!wraps, trap);
            self.graph.bounded.insert(counted.variable);
        }
        if checks.is_empty() {
            return None;
        }

        let (lowest, highest) = self.extremes(&counted, trap);
        for Check { guard, trap, index, start, end } in checks {
            let mut offset = self.graph.long(index.constant);
            for (term, factor) in index.terms {
                let term = self.widen(term);
                let term = self.long_with(Binary::Mul, term, factor);
                offset = self.long(Binary::Add, offset, term);
            }
            let [first, last] = if index.scale > 0 { [lowest, highest] } else { [highest, lowest] }.map(|variable| {
                let scaled = self.long_with(Binary::Mul, variable, index.scale);
                self.long(Binary::Add, scaled, offset)
            });
            let [start, end] = [start, end].map(|Edge { value, addend }| {
                let bound = self.widen(value);
                self.long_with(Binary::Add, bound, addend)
            });
            self.guard(!Cond::less(first, start), trap);
            self.guard(Cond::less(last, end), trap);
            self.graph.remove(guard);
        }
        Some(())
    }

    /// The guards that can be replaced. One that only some iterations run is a greater risk, so it
    /// has a trap of its own, and stays if a branch on the variable may be what protects it.
    fn checks(&mut self, counted: &Counted, trap: Trap) -> Vec<Check> {
        let limits = [0, i32::MIN, i32::MAX].map(|limit| self.graph.int(limit));
        let latch = self.graph[self.header].preds[1];
        let test_block = self.block_of[counted.test];
        let mut checks = Vec::new();
        let mut branches_on_variable = false;
        for &block in self.cfg.blocks(self.found).iter().filter(|&&block| self.cfg.dominates(test_block, block)) {
            let always = self.cfg.dominates(block, latch);
            let often = self.cfg.frequency[block] >= SOMETIMES * self.cfg.frequency[self.header];
            let nodes = &self.graph[block].nodes;
            let after_test = nodes.iter().position(|&value| value == counted.test).map_or(0, |index| index + 1);
            for &guard in &nodes[after_test..] {
                let node = &self.graph[guard];
                let trap = match node.op {
                    Op::Guard { .. } if always => Some(trap),
                    Op::Guard { trap, .. } if often && !branches_on_variable => {
                        self.trap_at(trap.position, Reason::LoopPredicate)
                    }
                    Op::Branch(_) | Op::Switch(_) => {
                        branches_on_variable |=
                            node.args.iter().any(|&arg| self.as_linear(arg, counted.variable).is_some());
                        None
                    }
                    _ => None,
                };
                checks.extend(trap.and_then(|trap| self.as_check(guard, trap, counted.variable, limits)));
            }
        }
        checks
    }

    fn as_check(&self, guard: Value, trap: Trap, variable: Value, [zero, least, most]: [Value; 3]) -> Option<Check> {
        let Cond { test, a, b, expect } = self.graph[guard].cond()?;
        // A signed comparison bounds one side, and the range of an `int` stands in for the other.
        let (moving, start, end) = match (self.is_invariant(a), self.is_invariant(b)) {
            (false, true) => match test {
                Test::Below if expect => (a, Edge::at(zero), Edge::at(b)),
                Test::Less if expect => (a, Edge::at(least), Edge::at(b)),
                Test::Less => (a, Edge::at(b), Edge::after(most)),
                _ => return None,
            },
            (true, false) => match test {
                Test::Less if expect => (b, Edge::after(a), Edge::after(most)),
                Test::Less => (b, Edge::at(least), Edge::after(a)),
                _ => return None,
            },
            _ => return None,
        };
        Some(Check { guard, trap, index: self.as_linear(moving, variable)?, start, end })
    }

    fn as_linear(&self, value: Value, variable: Value) -> Option<Linear> {
        // Only an `int` is an index, and its constants are small enough that the sums here cannot overflow.
        if self.graph.kind(value) != Kind::Int {
            return None;
        }
        let mut sum = Linear::default();
        self.decompose(value, 1, variable, &mut sum)?;
        (sum.scale != 0).then_some(sum)
    }

    /// The least and greatest values of the variable, which does not wrap. If the
    /// loop is not entered they are far out on the wrong sides, so that every range check passes.
    fn extremes(&mut self, counted: &Counted, trap: Trap) -> (Value, Value) {
        let first = self.widen(counted.initial);
        let limit = self.widen(counted.limit);
        let ascends = counted.step > 0;
        let beyond = |a, b| if ascends { Cond::less(b, a) } else { Cond::less(a, b) };
        if counted.bound == Bound::Unequal {
            self.guard(!beyond(first, limit), trap);
        }
        let margin = if counted.bound == Bound::Inclusive { 0 } else { counted.step.signum() };
        let mut last = self.long_with(Binary::Sub, limit, margin);
        let skipped = beyond(first, last);
        if counted.step.abs() > 1 {
            let distance = self.long(Binary::Sub, last, first);
            let excess = self.long_with(Binary::Rem, distance, counted.step);
            last = self.long(Binary::Sub, last, excess);
        }

        let (lowest, highest) = if ascends { (first, last) } else { (last, first) };
        let [lowest, highest] = [(lowest, FAR), (highest, -FAR)].map(|(value, far)| {
            let far = self.graph.long(far);
            self.insert(Node::new(Op::Select(skipped.test), Some(Kind::Long), &[skipped.a, skipped.b, far, value]))
        });
        (lowest, highest)
    }

    /// Adds `factor * value` to `sum`, if it is linear in the variable.
    fn decompose(&self, value: Value, factor: i64, variable: Value, sum: &mut Linear) -> Option<()> {
        let node = &self.graph[value];
        let constant = node.args.get(1).and_then(|&arg| self.graph.as_constant(arg));
        sum.size += 1;
        match node.op {
            _ if factor.abs() > MAX_SCALE || sum.size > MAX_SIZE => return None,
            _ if value == variable => sum.scale += factor,
            Op::Const(constant) => sum.constant += factor * constant,
            _ if self.is_invariant(value) => sum.terms.push((value, factor)),
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => {
                self.decompose(node.args[0], factor, variable, sum)?;
                self.decompose(node.args[1], if op == Binary::Add { factor } else { -factor }, variable, sum)?;
            }
            Op::Binary(Binary::Mul) => self.decompose(node.args[0], factor * constant?, variable, sum)?,
            Op::Binary(Binary::Shl) => self.decompose(node.args[0], factor << (constant? & 31), variable, sum)?,
            _ => return None,
        }
        Some(())
    }
}

/// `scale * variable + constant`, plus multiples of invariant values.
#[derive(Default)]
struct Linear {
    scale: i64,
    constant: i64,
    terms: Vec<(Value, i64)>,
    /// How many nodes it was made from.
    size: u32,
}
