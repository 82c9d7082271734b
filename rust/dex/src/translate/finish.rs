//! Registers split by kind, and the last pass, which removes dead values and joins them again.

use bytecode::{Budget, Code, Kind, Liveness, Op, Pc, Reg};
use rustc_hash::FxHashMap;

use super::dead::remove_dead_values;
use crate::instruction::VReg;
use crate::reader::{Result, reject};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Dex(VReg),
    /// For use within one instruction.
    Scratch(u8),
    /// The object that is locked at this level.
    Lock(u8),
}

#[derive(Default)]
pub struct Registers {
    groups: FxHashMap<Place, usize>,
    /// For each place, its register of each kind.
    members: Vec<[Option<Reg>; 5]>,
    /// For each register, its index in `members`.
    owners: Vec<usize>,
}

impl Registers {
    pub fn get(&mut self, place: Place, kind: Kind) -> Result<Reg> {
        let group = *self.groups.entry(place).or_insert(self.members.len());
        self.members.resize(self.groups.len(), [None; 5]);
        let member = &mut self.members[group][kind as usize];
        if member.is_none() {
            if self.owners.len() == Reg::MAX.into() {
                return reject("the frame is too large");
            }
            self.owners.push(group);
        }
        Ok(*member.get_or_insert(self.owners.len() as Reg - 1))
    }

    /// The first `arguments` registers keep their numbers.
    pub fn finish(&self, mut code: Code, arguments: usize, budget: &mut Budget) -> Result<Code> {
        code.registers = self.owners.len() as Reg;
        remove_dead_values(&mut code, budget)?;
        let liveness = Liveness::new(&code);

        // A place shares one register among its kinds, unless two of them are ever needed at once.
        let mut is_split = vec![false; self.members.len()];
        for (op, next) in code.ops.iter().zip(1..) {
            if let Some((_, dst)) = op.definition() {
                let group = self.owners[usize::from(dst)];
                is_split[group] |=
                    self.members[group].iter().flatten().any(|&reg| reg != dst && liveness.is_live(next, reg));
            }
        }
        let mut numbers = vec![None; self.owners.len()];
        let mut count = 0;
        let mut number = |reg: Reg| {
            let group = self.owners[usize::from(reg)];
            let shared = self.members[group].iter().flatten().min().filter(|_| !is_split[group]);
            *numbers[usize::from(*shared.unwrap_or(&reg))].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        (0..arguments as Reg).for_each(|reg| _ = number(reg));
        code.rename_registers(number);
        code.registers = count;
        remove_nops(&mut code);
        Ok(code)
    }
}

fn remove_nops(code: &mut Code) {
    let mut positions = Vec::with_capacity(code.ops.len() + 1);
    let mut kept = 0;
    for pc in 0..code.ops.len() {
        positions.push(kept as Pc);
        if code.ops[pc] != Op::Nop {
            code.ops[kept] = code.ops[pc];
            code.offsets[kept] = code.offsets[pc];
            kept += 1;
        }
    }
    positions.push(kept as Pc);
    code.ops.truncate(kept);
    code.ops.shrink_to_fit();
    code.offsets.truncate(kept);
    code.resolve_labels(|pc| positions[pc as usize]);
    code.handlers.retain_mut(|handler| {
        handler.start = positions[handler.start as usize];
        handler.end = positions[handler.end as usize];
        handler.start < handler.end
    });
}
