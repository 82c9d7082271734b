//! Which monitors a frame holds. Frames do not record that, so it is read off the code that will release them.

use std::collections::BTreeMap;

use crate::{Code, Liveness, Op, Pc, Reg};

impl Code {
    /// The registers with the objects that are locked when control is at `start`, the last one first. These are
    /// the operands of the exits ahead that match no entry ahead.
    pub fn held_locks(&self, start: Pc, liveness: &Liveness) -> Vec<Reg> {
        let mut by_nesting = BTreeMap::new();
        let mut is_seen = vec![false; self.ops.len()];
        // With each position, how many more monitors have been released than taken on the way there.
        let mut pending = vec![(start, 0_i32)];
        while let Some((pc, released)) = pending.pop() {
            if std::mem::replace(&mut is_seen[pc as usize], true) {
                continue;
            }
            let after = match self.ops[pc as usize] {
                Op::MonitorEnter { .. } => released - 1,
                Op::MonitorExit { object } => {
                    if released >= 0 && liveness.references(start).any(|reg| reg == object) {
                        by_nesting.entry(released).or_insert(object);
                    }
                    released + 1
                }
                _ => released,
            };
            // Any later handler is reached from that one, with its own monitor released.
            let catch_all = self.handlers_at(pc).find(|handler| handler.class.is_none());
            pending.extend(catch_all.map(|handler| (handler.target, released)));
            self.for_each_successor(pc, |next| pending.push((next, after)));
        }
        by_nesting.into_values().collect()
    }
}
