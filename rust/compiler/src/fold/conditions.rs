//! Decides conditions from stamps and from the tests that dominate them, and learns from new ones.
//!
//! This is what removes null, type and range checks.
//!
//! In `if (i >= 0 && i < a.length) a[i]++`, the first branch narrows the range of `i` and the second is recorded as it
//! is. Together they decide the unsigned comparison that guards the load, and the one that guards the store.

use bytecode::{Condition, Kind};
use layout::ClassId;

use super::Folder;
use super::arithmetic::Order;
use crate::ir::{Binary, Cond, NULL, Node, OnNull, Op, Stamp, Test, Value};
use crate::switches::Pass;

/// What is known of a claim at the current point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Fails,
    Unknown,
}

/// The result of a test, if it is the same whenever control gets to the current point.
type Outcome = Option<bool>;

impl Folder<'_> {
    /// If the verdict is unknown, `cond` may have been put in a simpler form.
    pub fn decide(&mut self, cond: &mut Cond) -> Verdict {
        while self.switches.is_on(Pass::Fold)
            && let Some(simpler) = self.rewrite(*cond)
        {
            *cond = simpler.when(cond.expect);
        }
        match self.outcome(cond.test, cond.a, cond.b) {
            Some(outcome) if outcome == cond.expect => Verdict::Holds,
            Some(_) => Verdict::Fails,
            None => Verdict::Unknown,
        }
    }

    /// A claim that is true exactly when the test of `cond` is.
    fn rewrite(&mut self, Cond { test, a, b, .. }: Cond) -> Option<Cond> {
        match test {
            Test::Equal if self.graph[a].op.floats() && !self.graph[b].op.floats() => Some(Cond::equal(b, a)),
            Test::Equal | Test::Less => self.look_through(test, a, b),
            Test::Class { class, exact, null } => {
                let now_exact = exact || self.world.class(class).is_exact;
                let now_null = if self.stamp(a).non_null { OnNull::Impossible } else { null };
                let simpler = Test::Class { class, exact: now_exact, null: now_null };
                if simpler != test {
                    return Some(Cond::new(simpler, a, b));
                }
                // When the class is certain, only nullness is left to test.
                match (null, self.class_outcome(a, class, exact)?) {
                    (OnNull::Fail, true) => Some(Cond::non_null(a)),
                    (OnNull::Pass, false) => Some(!Cond::non_null(a)),
                    _ => None,
                }
            }
            Test::Subtype if self.graph[a].op == Op::ClassOf => {
                let class = self.graph.as_class(b)?;
                Some(Cond::instance_of(self.graph[a].args[0], class, OnNull::Impossible))
            }
            _ => None,
        }
    }

    /// Tests the operands of a `Compare`, a `Select` or a class lookup in place of its result.
    fn look_through(&mut self, test: Test, a: Value, b: Value) -> Option<Cond> {
        if let Some(class) = self.graph.as_object(b).and_then(|mirror| self.world.env.mirrored_class(mirror)) {
            return Some(Cond::exactly(self.graph.as_get_class(a)?, class, OnNull::Impossible));
        }
        if let Some(class) = self.graph.as_class(b).filter(|_| test == Test::Equal && self.graph[a].op == Op::ClassOf) {
            return Some(Cond::exactly(self.graph[a].args[0], class, OnNull::Impossible));
        }
        let (value, constant, swapped) = match self.graph.as_constant(b) {
            Some(constant) => (a, constant, false),
            None => (b, self.graph.as_constant(a)?, true),
        };
        let holds = |result: i64| match (test, swapped) {
            (Test::Equal, _) => result == constant,
            (_, false) => result < constant,
            (_, true) => constant < result,
        };
        let node = &self.graph[value];
        match node.op {
            Op::Select(_) => {
                let first = holds(self.graph.as_constant(node.args[2])?);
                (first != holds(self.graph.as_constant(node.args[3])?)).then_some(node.cond()?.when(first))
            }
            Op::Compare(unordered) => {
                let x = node.args[0];
                let y = node.args[1];
                // Float tests are false for NaN, so describe the outcome that NaN does not have.
                let negated = holds(unordered.into());
                let is_float = self.graph.kind(x).is_float();
                let [if_less, if_equal, if_greater] = [-1, 0, 1].map(|result| holds(result) != negated);
                let condition = match (if_less, if_equal, if_greater) {
                    (true, false, false) => Condition::Lt,
                    (true, true, false) => Condition::Le,
                    (false, true, false) => Condition::Eq,
                    (true, false, true) => Condition::Ne,
                    (false, true, true) => Condition::Ge,
                    (false, false, true) => Condition::Gt,
                    _ => return None,
                };
                let cond = if is_float { compare_floats(condition, x, y)? } else { Cond::compare(condition, x, y) };
                Some(cond.when(!negated))
            }
            _ => None,
        }
    }

    fn recorded(&self, test: Test, a: Value, b: Value) -> Outcome {
        self.outcomes.get(&self.scope, &key(test, a, b))
    }

    fn outcome(&self, test: Test, a: Value, b: Value) -> Outcome {
        if !self.switches.is_on(Pass::Fold) {
            return None;
        }
        let derived = match test {
            Test::Equal if self.graph.kind(a) == Kind::Ref => self.same_object(a, b),
            Test::Equal => self.equal(a, b),
            Test::Less => self.less(a, b),
            Test::Below => self.below(a, b),
            Test::FloatEqual => self.order_of_constants(a, b).map(|order| order == Order::Equal),
            Test::FloatLess => self.order_of_constants(a, b).map(|order| order == Order::Less),
            Test::FloatAtMost => self.order_of_constants(a, b).map(|order| matches!(order, Order::Less | Order::Equal)),
            Test::Class { null, .. } if a == NULL => Some(null == OnNull::Pass),
            Test::Class { class, exact, null } => {
                let null_agrees = |&outcome: &bool| null == OnNull::Impossible || outcome == (null == OnNull::Pass);
                self.class_outcome(a, class, exact).filter(null_agrees)
            }
            Test::Entry(_) => None,
            Test::Subtype if a == b => Some(true),
            Test::Subtype => {
                let class = |id| self.graph.as_class(id);
                class(a).zip(class(b)).map(|(class, of)| self.world.is_subtype(class, of))
            }
        };
        derived.or_else(|| self.recorded(test, a, b))
    }

    /// The outcome of a class test if the object is not null.
    fn class_outcome(&self, object: Value, class: ClassId, exact: bool) -> Outcome {
        let stamp = self.stamp(object);
        let Some(known) = stamp.class else {
            let facts = self.world.class(class);
            return (!exact && &*facts.name == "java/lang/Object").then_some(true);
        };
        match (exact, stamp.exact) {
            (true, true) => Some(known == class),
            (true, false) => (!self.world.is_subtype(class, known)).then_some(false),
            (false, true) => Some(self.world.is_subtype(known, class)),
            (false, false) if self.world.is_subtype(known, class) => Some(true),
            (false, false) => self.world.are_disjoint(known, class).then_some(false),
        }
    }

    fn same_object(&self, a: Value, b: Value) -> Outcome {
        let is_new = |value: Value| matches!(self.graph[value].op, Op::New { .. } | Op::NewArray(_));
        let is_distinct = |value: Value| is_new(value) || self.graph[value].op.floats();
        if a == b || (is_distinct(a) && is_distinct(b)) {
            return Some(a == b);
        }
        let first = self.stamp(a);
        let second = self.stamp(b);
        let classes_differ = first.exact && second.exact && first.class != second.class;
        let differs_from = |stamp: Stamp, other: Value| stamp.non_null && (other == NULL || classes_differ);
        (differs_from(first, b) || differs_from(second, a)).then_some(false)
    }

    fn equal(&self, a: Value, b: Value) -> Outcome {
        if let Some((first, second)) = self.graph.as_class(a).zip(self.graph.as_class(b)) {
            return Some(first == second);
        }
        match (self.less(a, b), self.less(b, a)) {
            (Some(true), _) | (_, Some(true)) => Some(false),
            (Some(false), Some(false)) => Some(true),
            _ => None,
        }
    }

    /// A value as a sum that does not wrap.
    pub(super) fn as_exact_sum(&self, value: Value) -> (Value, i64) {
        let (base, addend) = self.graph.as_sum(value);
        if addend == 0 {
            return (value, 0);
        }
        let range = self.stamp(base);
        let limits = Stamp::of_kind(self.graph.kind(value));
        let moved = range.lo.checked_add(addend).zip(range.hi.checked_add(addend));
        if moved.is_some_and(|(lo, hi)| Stamp::range(lo, hi).is_within(limits)) { (base, addend) } else { (value, 0) }
    }

    fn less(&self, a: Value, b: Value) -> Outcome {
        let first = self.stamp(a);
        let second = self.stamp(b);
        if first.hi < second.lo || first.lo >= second.hi {
            return Some(first.hi < second.lo);
        }
        // With a = x + p and b = y + q, the question is whether x - y < q - p. An earlier comparison of x with y may
        // settle that: `i < n` shows `i - 1 < n`, and `i + 1 <= n`.
        let (x, p) = self.as_exact_sum(a);
        let (y, q) = self.as_exact_sum(b);
        let slack = q.checked_sub(p)?;
        if x == y {
            return Some(slack > 0);
        }
        match (self.recorded(Test::Less, x, y), self.recorded(Test::Less, y, x)) {
            (Some(true), _) if slack >= 0 => Some(true),
            (_, Some(false)) if slack >= 1 => Some(true),
            (Some(false), _) if slack <= 0 => Some(false),
            (_, Some(true)) if slack <= 1 => Some(false),
            _ if (x, y) != (a, b) => self.recorded(Test::Less, a, b),
            _ => None,
        }
    }

    fn below(&self, index: Value, length: Value) -> Outcome {
        let limit = self.stamp(length);
        if limit.lo < 0 {
            return None;
        }
        let node = &self.graph[index];
        // `x & (length - 1)`, as a hash table computes it.
        let is_mask = |&arg: &Value| self.graph.as_sum(arg) == (length, -1);
        if node.op == Op::Binary(Binary::And) && limit.lo > 0 && node.args.iter().any(is_mask) {
            return Some(true);
        }
        let range = self.stamp(index);
        if range.hi < 0 {
            return Some(false);
        }
        if range.lo >= 0 && node.op == Op::Binary(Binary::Rem) && node.args[1] == length {
            return Some(true);
        }
        self.less(index, length).filter(|&less| !less || range.lo >= 0)
    }

    /// Records that `cond` holds from here on.
    pub fn learn(&mut self, cond: Cond) {
        if !self.switches.is_on(Pass::Checks) {
            return;
        }
        let Cond { test, a, b, expect } = cond;
        let first = self.stamp(a);
        let second = self.stamp(b);
        match (test, expect) {
            (Test::Equal, false) if b == NULL => return self.refine(a, Stamp::NON_NULL),
            (Test::Equal, true) if self.graph.kind(a) == Kind::Ref && (first.non_null || second.non_null) => {
                self.refine(a, Stamp::NON_NULL);
                self.refine(b, Stamp::NON_NULL);
            }
            (Test::Equal, _) if self.graph.kind(a) == Kind::Ref => {}
            (Test::Equal, true) => {
                self.refine(a, second);
                self.refine(b, first);
            }
            // Differing from a constant narrows a range only if the constant is one of its ends.
            (Test::Equal, false) if second.lo == second.hi && first.lo < first.hi => {
                let lo = first.lo + i64::from(first.lo == second.lo);
                let hi = first.hi - i64::from(first.hi == second.lo);
                self.refine(a, Stamp::range(lo, hi));
            }
            (Test::Less, true) => {
                self.refine(a, Stamp::range(i64::MIN, second.hi.saturating_sub(1)));
                self.refine(b, Stamp::range(first.lo.saturating_add(1), i64::MAX));
            }
            (Test::Less, false) => {
                self.refine(a, Stamp::range(second.lo, i64::MAX));
                self.refine(b, Stamp::range(i64::MIN, first.hi));
            }
            (Test::Below, true) if second.lo >= 0 => {
                self.refine(a, Stamp::range(0, i64::MAX));
                return self.learn(Cond::less(a, b));
            }
            (Test::Class { class, exact, null }, true) => {
                self.refine(a, Stamp { class: Some(class), exact, non_null: null != OnNull::Pass, ..Stamp::ANY });
            }
            (Test::Class { null: OnNull::Pass, .. }, false) => self.refine(a, Stamp::NON_NULL),
            _ => {}
        }
        self.outcomes.insert(&self.scope, key(test, a, b), expect);
    }

    pub(super) fn fold_select(&mut self, node: &mut Node) -> Option<Value> {
        let mut cond = node.cond()?;
        let first = node.args[2];
        let second = node.args[3];
        if first == second {
            return Some(first);
        }
        match self.decide(&mut cond) {
            Verdict::Holds => return Some(first),
            Verdict::Fails => return Some(second),
            Verdict::Unknown => {}
        }
        let (first, second) = if cond.expect { (first, second) } else { (second, first) };
        node.op = Op::Select(cond.test);
        node.args = [cond.a, cond.b, first, second].into();
        None
    }
}

/// A comparison that is false for NaN. There is no such test for inequality.
fn compare_floats(condition: Condition, x: Value, y: Value) -> Option<Cond> {
    Some(match condition {
        Condition::Lt => Cond::new(Test::FloatLess, x, y),
        Condition::Le => Cond::new(Test::FloatAtMost, x, y),
        Condition::Eq => Cond::new(Test::FloatEqual, x, y),
        Condition::Ge => Cond::new(Test::FloatAtMost, y, x),
        Condition::Gt => Cond::new(Test::FloatLess, y, x),
        Condition::Ne => return None,
    })
}

/// Equality is recorded under one order of its operands.
fn key(test: Test, a: Value, b: Value) -> (Test, Value, Value) {
    if test == Test::Equal { (test, a.max(b), a.min(b)) } else { (test, a, b) }
}
