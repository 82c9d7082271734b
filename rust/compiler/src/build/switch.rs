//! Switches: comparisons for the frequent cases, and then one `Switch` node for the rest.

use bytecode::{Index, Pc};
use layout::site::Reason;
use rustc_hash::FxHashMap;

use super::{Builder, Ended, Path, Step};
use crate::ir::{Cond, Node, Op, Value};
use crate::profile::SiteProfile;
use crate::world::Source;

/// A switch first compares its key with up to this many cases, while each takes this share of what is left.
/// A comparison that fails costs far less than an indirect jump, and the chain is mispredicted no more often.
const COMPARED_CASES: usize = 8;
const FREQUENT_CASE: f32 = 0.15;

/// Added to the count of each successor, so that none has a chance of zero.
const SMOOTHING: f32 = 0.1;

struct Case {
    key: i32,
    target: Pc,
    count: u32,
}

struct Successor {
    /// `None` for the cases that have never run, and are left to the interpreter.
    target: Option<Pc>,
    count: f32,
}

impl Builder<'_> {
    pub(super) fn switch(&mut self, source: &Source, key: Value, table: Index) -> Step {
        let table = &source.body.code.switches[table as usize];
        let (counts, default_count) = match source.site(self.frame().pc) {
            Some(SiteProfile::Switch { cases, default }) => (&cases[..], *default),
            _ => (&[][..], 0),
        };
        let range = self.stamp(key);
        let counts = counts.iter().copied().chain(std::iter::repeat(0));
        let cases = table.cases.iter().zip(counts).map(|(&(key, target), count)| Case { key, target, count });
        let mut cases: Vec<Case> = cases.filter(|case| (range.lo..=range.hi).contains(&case.key.into())).collect();
        if range.lo == range.hi {
            return Err(self.goto(source, cases.first().map_or(table.default, |case| case.target)));
        }
        let total = cases.iter().map(|case| u64::from(case.count)).sum::<u64>() + u64::from(default_count);
        let prune = self.may_prune(total);
        let remaining = self.compare_frequent_cases(source, key, &mut cases, total)?;

        // Cases with the same target share a successor. The default's is the first, and its cases need no key.
        let destination = |target: Pc, count: u32| (count > 0 || !prune).then_some(target);
        let default = destination(table.default, default_count);
        let mut successors = vec![Successor { target: default, count: default_count as f32 }];
        let mut indexes = FxHashMap::from_iter([(default, 0)]);
        let mut keys = Vec::new();
        for case in cases {
            let target = destination(case.target, case.count);
            let index = *indexes.entry(target).or_insert(successors.len());
            if index == successors.len() {
                successors.push(Successor { target, count: 0.0 });
            }
            successors[index].count += case.count as f32;
            keys.extend((index > 0).then_some((case.key, index as u32)));
        }
        Err(self.jump_by_table(source, key, keys, successors, remaining))
    }

    /// Takes the frequent cases out of `cases`, and gives how many of the `total` executions get past their tests.
    fn compare_frequent_cases(&mut self, source: &Source, key: Value, cases: &mut Vec<Case>, total: u64) -> Step<u64> {
        let mut remaining = total;
        for _ in 0..COMPARED_CASES {
            let likeliest = (0..cases.len()).max_by_key(|&index| cases[index].count);
            let is_frequent = |&index: &usize| cases[index].count as f32 > FREQUENT_CASE * remaining as f32;
            let Some(index) = likeliest.filter(is_frequent) else { break };
            let case = cases.remove(index);
            let wanted = self.int(case.key);
            let (hit, miss) = self.fork(Cond::equal(key, wanted), case.count as f32 / (remaining + 1) as f32);
            if self.follow(hit).is_ok() {
                self.goto(source, case.target);
            }
            self.follow(miss)?;
            remaining -= u64::from(case.count);
        }
        Ok(remaining)
    }

    fn jump_by_table(
        &mut self,
        source: &Source,
        key: Value,
        keys: Vec<(i32, u32)>,
        successors: Vec<Successor>,
        total: u64,
    ) -> Ended {
        let here = self.path();
        let several = successors.len() > 1;
        if several {
            let index = self.graph().switches.len() as u32;
            self.graph().switches.push(keys);
            self.emit(Node::new(Op::Switch(index), None, &[key]));
        }
        let smoothed_total = total as f32 + SMOOTHING * successors.len() as f32;
        for Successor { target, count } in successors {
            if several {
                let block = self.graph().add_block();
                self.graph().link(here.block, block);
                self.graph()[block].chance = (count + SMOOTHING) / smoothed_total;
                self.folder.scope.attach(block, [here.block]);
                self.resume(Path { block, ..here });
            }
            match target {
                Some(target) => self.goto(source, target),
                None => self.deoptimize(Reason::UntakenBranch),
            };
        }
        Ended
    }
}
