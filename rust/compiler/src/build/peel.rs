//! Writes out the iterations of a loop that is known to make only a few.
//!
//! ```text
//! for (int c = x - 1; c <= x + 1; c++)          guard x is far from overflowing
//!     sum += a[c];                        =>    sum += a[x - 1]; sum += a[x]; sum += a[x + 1];
//! ```
//!
//! An iteration is *peeled* by building the loop's blocks as if they were straight code, with the back edge leading to
//! the next copy. That is right for any loop, so the count of iterations is only a guess: if the tests do not fold, or
//! the copies grow too large, a real loop follows them. Constant indexes then let small arrays escape analysis.

use bytecode::{BinaryOp, Kind, Op as Bytecode, Pc};
use layout::site::Reason;

use super::{Builder, Step};
use crate::ir::{Cond, NULL, Stamp, Test, Value};
use crate::profile::SiteProfile;
use crate::switches::Pass;
use crate::world::Source;

const MOST_ITERATIONS: i64 = 8;
/// The most nodes in all copies of one loop, and the graph size at which peeling stops.
const BUDGET: usize = 400;
const FULL: usize = 3000;
/// How often the loop's test must run for each entry of the compiled method.
const MIN_FREQUENCY: f32 = 0.5;

/// The test at the top of a loop, with the values that it has on entry.
struct FirstTest {
    /// The variable and its limit differ only by a constant from this value, which is null if both are constants.
    base: Value,
    iterations: i64,
}

impl Builder<'_> {
    /// The current path is at the loop's header, before and after.
    pub(super) fn peel_short_loop(&mut self, source: &Source, id: usize) -> Step {
        let Some(FirstTest { base, iterations }) = self.first_test(source, id)? else { return Ok(()) };
        if base != NULL {
            if !self.may_speculate(Reason::LoopPredicate) {
                return Ok(());
            }
            self.rule_out_overflow(base)?;
        }
        let span = source.flow().nest.loops[id].span.clone();
        let header = source.flow().nest.order[span.start] as usize;
        // The last round only runs the test that leaves.
        for left in (0..=iterations as usize).rev() {
            let before = self.folder.graph.size();
            let _ = self.run_block(source, header);
            self.sweep(source, span.start + 1..span.end);
            self.gather(source, header)?;
            let size = self.folder.graph.size() - before;
            if left > 1 && size * iterations as usize > BUDGET {
                break;
            }
        }
        Ok(())
    }

    /// Tells the folder that small constants can be added to `base`, so that it can compare such sums.
    fn rule_out_overflow(&mut self, base: Value) -> Step {
        const FAR: i32 = 1 << 30;
        let Stamp { lo, hi, .. } = self.stamp(base);
        let [lowest, highest] = [-FAR, FAR].map(|limit| self.int(limit));
        if lo < i64::from(i32::MIN) + 2 * MOST_ITERATIONS {
            self.guard(Cond::less(lowest, base), Reason::LoopPredicate)?;
        }
        if hi > i64::from(i32::MAX) - 2 * MOST_ITERATIONS {
            self.guard(Cond::less(base, highest), Reason::LoopPredicate)?;
        }
        Ok(())
    }

    /// Looks ahead through the loop's header. It may emit the header's checks, which the first iteration then omits.
    fn first_test(&mut self, source: &Source, id: usize) -> Step<Option<FirstTest>> {
        let flow = source.flow();
        let operations = flow.operations(flow.nest.order[flow.nest.loops[id].span.start] as usize);
        let last = operations.end - 1;
        let ops = &source.body.code.ops;
        let Bytecode::Branch { condition, kind: Kind::Int, lhs, rhs, target } = ops[last as usize] else {
            return Ok(None);
        };
        let can_look_ahead = ops[operations.start as usize..last as usize].iter().all(has_no_effect);
        if !can_look_ahead || !flow.leaves_loop(last, target) || !self.is_worth_peeling(source, last) {
            return Ok(None);
        }

        let registers = self.frame().registers.clone();
        for pc in operations.start..last {
            self.frame_mut().pc = pc;
            self.attribute_to(pc);
            self.operation(source, pc)?;
        }
        let goes_on = !Cond::compare(condition, self.get(lhs), self.operand(Kind::Int, rhs));
        self.frame_mut().registers = registers;
        self.frame_mut().pc = operations.start;

        let [(base, first), (other_base, second)] = [goes_on.a, goes_on.b].map(|value| {
            self.folder
                .graph
                .as_constant(value)
                .map_or_else(|| self.folder.graph.as_sum(value), |constant| (NULL, constant))
        });
        let iterations = match (goes_on.test, goes_on.expect) {
            (Test::Less, true) => second - first,
            (Test::Less, false) => first - second + 1,
            _ => 0,
        };
        let is_near = base == NULL || first.abs().max(second.abs()) <= MOST_ITERATIONS;
        let is_short = base == other_base && is_near && (1..=MOST_ITERATIONS).contains(&iterations);
        Ok(is_short.then_some(FirstTest { base, iterations }))
    }

    fn is_worth_peeling(&self, source: &Source, test: Pc) -> bool {
        let Some(&SiteProfile::Branch { taken, not_taken }) = source.site(test) else { return false };
        let entries = source.profile.as_ref().map_or(0, |profile| profile.entries).max(1);
        let frequency = self.frame().frequency * (taken as f32 + not_taken as f32) / entries as f32;
        let is_on = self.optimized && self.folder.switches.is_on(Pass::Peel);
        is_on && frequency >= MIN_FREQUENCY && self.folder.graph.size() < FULL
    }
}

fn has_no_effect(op: &Bytecode) -> bool {
    matches!(
        op,
        Bytecode::Nop
            | Bytecode::Move { .. }
            | Bytecode::Const { .. }
            | Bytecode::Binary { op: BinaryOp::Add | BinaryOp::Sub, .. }
            | Bytecode::ArrayLength { .. }
            | Bytecode::GetStatic { .. }
    )
}
