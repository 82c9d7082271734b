//! Checks the promises of register code, so that tests can hold each front end to them.

use crate::{Code, Kind, Pc};

impl Code {
    /// Checks that control stays inside the code, and that on every path to a read the last write
    /// had the kind that is read. `arguments` includes the receiver.
    pub fn check(&self, arguments: &[Kind]) -> Result<(), String> {
        let mut entry: Vec<Option<Kind>> = arguments.iter().copied().map(Some).collect();
        if entry.len() > self.registers.into() || self.offsets.len() != self.ops.len() || self.ops.is_empty() {
            return Err("the sizes of the code disagree".to_owned());
        }
        let length = self.ops.len() as Pc;
        if let Some(bad) = self.handlers.iter().find(|h| h.start >= h.end || h.end > length || h.target >= length) {
            return Err(format!("{bad:?} is out of range"));
        }
        entry.resize(self.registers.into(), None);
        let mut states = vec![None; self.ops.len()];
        states[0] = Some(entry);
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(pc) = pending.pop_first() {
            let op = &self.ops[pc as usize];
            let before = states[pc as usize].clone().unwrap_or_default();
            let mut fault = None;
            op.for_each_use(self, |kind, reg| {
                if before.get(usize::from(reg)) != Some(&Some(kind)) {
                    fault = Some(format!("r{reg} does not hold {kind:?}"));
                }
            });
            let mut edges = Vec::new();
            self.for_each_successor(pc, |next| edges.push((next, op.definition())));
            let handlers = self.handlers_at(pc).filter(|handler| op.can_throw() || self.only_unlocks(handler));
            edges.extend(handlers.map(|handler| (handler.target, handler.exception.map(|reg| (Kind::Ref, reg)))));
            for (next, written) in edges {
                if next >= length || written.is_some_and(|(_, reg)| reg >= self.registers) {
                    return Err(format!("operation {pc} leaves the code or the frame"));
                }
                let mut after = before.clone();
                if let Some((kind, reg)) = written {
                    after[usize::from(reg)] = Some(kind);
                }
                let known: &mut Option<Vec<_>> = &mut states[next as usize];
                for (new, old) in after.iter_mut().zip(known.iter().flatten()) {
                    *new = new.filter(|_| new == old);
                }
                if known.as_ref() != Some(&after) {
                    *known = Some(after);
                    pending.insert(next);
                }
            }
            if let Some(fault) = fault {
                return Err(format!("operation {pc} at offset {}: {fault}", self.offsets[pc as usize]));
            }
        }
        Ok(())
    }
}
