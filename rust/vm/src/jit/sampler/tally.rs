//! Sums of samples, by stack and over time. They grow with the number of different stacks, not with the length of a run.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

/// The timeline starts with steps of this length, and doubles them so as to have no more than so many.
const FIRST_STEP: Duration = Duration::from_millis(10);
const MOST_STEPS: usize = 4096;

/// How a method was running.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Interpreter,
    Baseline,
    Optimized,
    Native,
    Gc,
}

impl Mode {
    pub const NAMES: [&str; 5] = ["interpreter", "baseline", "optimized", "native", "gc"];

    pub fn name(self) -> &'static str {
        Mode::NAMES[self as usize]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SampledFrame {
    /// `a.B.m(I)V`.
    pub method: Arc<str>,
    pub mode: Mode,
    pub is_inlined: bool,
}

/// A node of the call tree: one frame on top of the stack that is its parent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stack {
    /// An index that is less than this node's own.
    pub parent: Option<u32>,
    pub frame: u32,
}

/// Numbers values in the order in which they first come.
#[derive(Clone)]
pub struct Numbered<T> {
    pub values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { values: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

/// CPU time in each mode, in steps of wall-clock time.
#[derive(Clone, Default)]
pub struct Timeline {
    /// On the events' clock.
    pub start: Duration,
    pub step: Duration,
    pub steps: Vec<[Duration; Mode::NAMES.len()]>,
}

impl Timeline {
    fn add(&mut self, time: Duration, mode: Mode, weight: Duration) {
        let elapsed = time.saturating_sub(self.start);
        while elapsed >= self.step * MOST_STEPS as u32 {
            let merge = |pair: &[[Duration; _]]| std::array::from_fn(|mode| pair.iter().map(|step| step[mode]).sum());
            self.steps = self.steps.chunks(2).map(merge).collect();
            self.step *= 2;
        }
        let index = (elapsed.as_nanos() / self.step.as_nanos()) as usize;
        self.steps.resize(self.steps.len().max(index + 1), Default::default());
        self.steps[index][mode as usize] += weight;
    }
}

#[derive(Clone, Default)]
pub struct Tally {
    pub count: u64,
    /// By the number of the stack.
    pub weights: FxHashMap<u32, Duration>,
    pub timeline: Timeline,
}

impl Tally {
    pub fn new(start: Duration) -> Tally {
        Tally { timeline: Timeline { start, step: FIRST_STEP, steps: Vec::new() }, ..Tally::default() }
    }

    pub fn add(&mut self, stack: u32, mode: Mode, time: Duration, weight: Duration) {
        self.count += 1;
        *self.weights.entry(stack).or_default() += weight;
        self.timeline.add(time, mode, weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_timeline_gets_coarser_and_loses_nothing() {
        let mut tally = Tally::new(Duration::from_secs(5));
        for second in 5..1005 {
            let mode = if second < 505 { Mode::Interpreter } else { Mode::Gc };
            tally.add(0, mode, Duration::from_secs(second), Duration::from_millis(1));
        }
        let Timeline { step, steps, .. } = tally.timeline;
        assert!(steps.len() <= MOST_STEPS);
        let (early, late) = steps.split_at(Duration::from_millis(499_700).div_duration_f64(step) as usize);
        let sum = |steps: &[[Duration; 5]], mode: Mode| steps.iter().map(|step| step[mode as usize]).sum::<Duration>();
        assert_eq!([sum(early, Mode::Interpreter), sum(late, Mode::Gc)], [Duration::from_millis(500); 2]);
    }
}
