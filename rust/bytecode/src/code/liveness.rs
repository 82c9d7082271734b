//! Which registers are live before each operation, and which of those hold references.
//!
//! The collector reads this as the map of an interpreted frame, and the compiler prunes frame
//! states by it, so both agree on what a frame contains.

use crate::{Code, Handler, Kind, Pc, Reg};

pub struct Liveness {
    /// Words in one set of registers.
    words: usize,
    /// For each operation, the live set followed by its subset of references.
    sets: Vec<u64>,
}

impl Liveness {
    pub fn new(code: &Code) -> Liveness {
        let words = usize::from(code.registers).div_ceil(64).max(1);
        let mut this = Liveness { words, sets: vec![0; 2 * words * code.ops.len()] };
        let unlocks: Vec<bool> = code.handlers.iter().map(|handler| code.only_unlocks(handler)).collect();
        let stop_points = code.stop_points();
        let mut row = vec![0; 2 * words];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (pc, op) in code.ops.iter().enumerate().rev() {
                row.fill(0);
                let written = op.definition().map(|(_, reg)| reg);
                code.for_each_successor(pc as Pc, |next| this.merge(&mut row, next, written));
                let is_stop_point = stop_points.get(pc) == Some(&true);
                for (handler, &unlocks) in code.handlers.iter().zip(&unlocks) {
                    let is_reached = || unlocks || op.can_throw() || is_stop_point && code.may_clean_up(handler);
                    if (handler.start..handler.end).contains(&(pc as Pc)) && is_reached() {
                        this.merge(&mut row, handler.target, handler.exception);
                    }
                }
                op.for_each_use(code, |kind, reg| {
                    let (word, bit) = position(reg);
                    row[word] |= bit;
                    row[words + word] |= if kind == Kind::Ref { bit } else { 0 };
                });
                let stored = &mut this.sets[2 * words * pc..][..2 * words];
                changed |= stored != row;
                stored.copy_from_slice(&row);
            }
        }
        this
    }

    fn row(&self, pc: Pc) -> &[u64] {
        &self.sets[2 * self.words * pc as usize..][..2 * self.words]
    }

    /// Adds to `row` what is live at `pc`, apart from a register that is written on the way there.
    fn merge(&self, row: &mut [u64], pc: Pc, written: Option<Reg>) {
        let (word, bit) = written.map_or((0, 0), position);
        for (index, (into, &from)) in row.iter_mut().zip(self.row(pc)).enumerate() {
            *into |= if index == word || index == word + self.words { from & !bit } else { from };
        }
    }

    pub fn is_live(&self, pc: Pc, reg: Reg) -> bool {
        let (word, bit) = position(reg);
        self.row(pc)[word] & bit != 0
    }

    /// The registers that are live before the operation at `pc`.
    pub fn live(&self, pc: Pc) -> impl Iterator<Item = Reg> {
        members(&self.row(pc)[..self.words])
    }

    /// The live registers that hold references.
    pub fn references(&self, pc: Pc) -> impl Iterator<Item = Reg> {
        members(&self.row(pc)[self.words..])
    }

    /// Whether the register is among those.
    #[inline]
    pub fn is_reference(&self, pc: Pc, reg: Reg) -> bool {
        let (word, bit) = position(reg);
        self.row(pc)[self.words + word] & bit != 0
    }

    /// The registers still needed once the operation at `pc`, which can throw, has read its operands.
    pub fn live_during(&self, code: &Code, pc: Pc) -> impl Iterator<Item = Reg> {
        self.live(pc).filter(move |&reg| self.outlives(code, pc, reg))
    }

    /// Whether `reg` is still needed once the operation at `pc`, which can throw, has read its operands.
    pub fn outlives(&self, code: &Code, pc: Pc, reg: Reg) -> bool {
        let op = &code.ops[pc as usize];
        let written = op.definition().map(|(_, reg)| reg);
        let caught = |handler: &Handler| handler.exception != Some(reg) && self.is_live(handler.target, reg);
        (op.falls_through() && written != Some(reg) && self.is_live(pc + 1, reg)) || code.handlers_at(pc).any(caught)
    }
}

fn position(reg: Reg) -> (usize, u64) {
    (usize::from(reg / 64), 1 << (reg % 64))
}

fn members(set: &[u64]) -> impl Iterator<Item = Reg> {
    set.iter().enumerate().flat_map(|(index, &word)| {
        let rest = std::iter::successors(Some(word), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(move |bits| (index * 64) as Reg + bits.trailing_zeros() as Reg)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Op;

    #[test]
    fn a_handler_keeps_the_destination_of_a_throwing_operation() {
        let code = Code {
            registers: 3,
            ops: vec![
                Op::ArrayLength { dst: 1, array: 0 },
                Op::Return { value: Some((Kind::Int, 1)) },
                Op::Throw { src: 1 },
            ],
            handlers: vec![Handler { start: 0, end: 1, target: 2, class: None, exception: Some(2) }],
            ..Code::default()
        };
        let liveness = Liveness::new(&code);
        assert_eq!(liveness.references(0).collect::<Vec<_>>(), [0, 1]);
        assert_eq!(liveness.live_during(&code, 0).collect::<Vec<_>>(), [1]);
        assert_eq!(liveness.references(1).count(), 0);
    }
}
