//! Counting a thread's steps: its calls and back edges.
//!
//! A thread that counts stays in the interpreter with its poll armed, so that every step takes the
//! slow path and other threads pay nothing.

use std::cell::Cell;

use super::{Step, begin, commit, is_under_way, step_towards};
use crate::runtime::{JResult, Running};

/// Loading and linking are free, so that a count does not depend on what ran before. But users' code
/// can take part in them, so there is an end to that.
const MOST_FREE_STEPS: u64 = 20_000_000;

#[derive(Default)]
pub(crate) struct Budget {
    /// How many more steps are allowed, if they are counted.
    steps: Cell<Option<u64>>,
    free_steps: Cell<u64>,
}

impl Budget {
    pub fn is_counting(&self) -> bool {
        self.steps.get().is_some()
    }
}

/// Allows this many more steps, or any number, and returns how many were left.
pub fn replace_steps(t: &Running, steps: Option<u64>) -> Option<u64> {
    let budget = &t.stack().budget;
    let before = budget.steps.replace(steps);
    budget.free_steps.set(MOST_FREE_STEPS);
    // Counting is one of the reasons to stay in the interpreter.
    let reasons = &t.carrier().steering.interpret_only;
    reasons.update(|count| count + u32::from(steps.is_some()) - u32::from(before.is_some()));
    t.carrier().arm_poll();
    before
}

/// Counts a step. When none is left a stop begins, and every further step is that stop's to judge.
pub(crate) fn take_step(t: &Running, step: Step) -> JResult<()> {
    let budget = &t.stack().budget;
    let is_free = t.stack().uninterrupted.get() > 0 && budget.free_steps.get() > 0;
    match budget.steps.get() {
        None => {}
        Some(_) if is_free => budget.free_steps.update(|left| left - 1),
        Some(0) => {
            begin(t);
            commit(t);
        }
        Some(left) => budget.steps.set(Some(left - 1)),
    }
    if is_under_way(t) { step_towards(t, step) } else { Ok(()) }
}
