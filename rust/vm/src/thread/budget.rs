//! Counting a thread's steps: its calls and back edges.
//!
//! A thread that counts stays in the interpreter with its poll armed, so that every step takes the
//! slow path and other threads pay nothing.

use super::{Step, Thread};
use crate::JResult;

/// Loading and linking are free, so that a count does not depend on what ran before. But users' code
/// can take part in them, so there is an end to that.
const MOST_FREE_STEPS: u64 = 20_000_000;

impl Thread {
    /// Allows this many more steps, or any number, and returns how many were left.
    pub fn replace_steps(&self, steps: Option<u64>) -> Option<u64> {
        let before = self.steps.replace(steps);
        self.free_steps.set(MOST_FREE_STEPS);
        self.interpret_only.update(|count| count + u32::from(steps.is_some()) - u32::from(before.is_some()));
        self.arm_poll();
        before
    }

    pub(crate) fn is_counting_steps(&self) -> bool {
        self.steps.get().is_some()
    }

    pub(crate) fn take_step(&self, step: Step) -> JResult<()> {
        match self.steps.get() {
            None => {}
            Some(_) if self.uninterrupted.get() > 0 && self.free_steps.get() > 0 => {
                self.free_steps.update(|left| left - 1)
            }
            Some(0) => {
                self.begin_stop();
                self.commit_to_stop();
            }
            Some(left) => self.steps.set(Some(left - 1)),
        }
        if self.is_stopping() { self.step_towards_stop(step) } else { Ok(()) }
    }
}
