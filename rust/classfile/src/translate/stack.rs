//! The symbolic operand stack, which turns stack traffic into register operands.
//!
//! A slot only names where its value is: in a constant, in a local's register or in a temporary.
//! Nothing is copied until a register that the stack still names is about to be overwritten, or
//! until a jump, where each slot must be in its *home*, the temporary for its depth.

use bytecode::{Code, Kind, Op, Operand, Reg};

use crate::instruction::reject;
use crate::reader::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Reg(Kind, Reg),
    Const(Kind, u64),
    /// The upper half of a long or a double.
    Half,
    /// The index of the instruction that follows a `jsr`.
    Address(usize),
}

#[derive(Clone, Copy)]
struct Register {
    is_temporary: bool,
    /// How many slots name it.
    uses: u32,
}

/// The code so far, with the state of the frame at its end.
#[derive(Default)]
pub struct Emitter {
    pub code: Code,
    /// The source offset of what is emitted next.
    pub offset: u32,
    /// Operations before this one belong to other blocks.
    block_start: usize,
    slots: Vec<Slot>,
    registers: Vec<Register>,
    /// By slot.
    pub locals: Vec<Option<Reg>>,
    homes: Vec<Option<Reg>>,
}

impl Emitter {
    pub fn emit(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.offsets.push(self.offset);
    }

    /// Registers are numbered as they are first needed, which keeps frames small.
    pub fn allocate(&mut self, is_temporary: bool) -> Result<Reg> {
        let Some(count) = self.code.registers.checked_add(1) else { return reject("the frame is too large") };
        self.registers.push(Register { is_temporary, uses: 0 });
        Ok(std::mem::replace(&mut self.code.registers, count))
    }

    fn numbered(&mut self, is_temporary: bool, index: usize) -> Result<Reg> {
        let table = if is_temporary { &mut self.homes } else { &mut self.locals };
        table.resize(table.len().max(index + 1), None);
        if let Some(reg) = table[index] {
            return Ok(reg);
        }
        let reg = self.allocate(is_temporary)?;
        (if is_temporary { &mut self.homes } else { &mut self.locals })[index] = Some(reg);
        Ok(reg)
    }

    pub fn local(&mut self, slot: u16) -> Result<Reg> {
        self.numbered(false, slot.into())
    }

    pub fn home(&mut self, depth: usize) -> Result<Reg> {
        self.numbered(true, depth)
    }

    fn is_named(&self, reg: Reg) -> bool {
        self.registers[usize::from(reg)].uses > 0
    }

    /// An unused temporary: the home of `depth` if possible, else one that is no slot's home.
    fn temporary(&mut self, depth: usize) -> Result<Reg> {
        let mut reg = self.home(depth)?;
        let mut next = self.slots.len();
        while self.is_named(reg) {
            reg = self.home(next)?;
            next += 1;
        }
        Ok(reg)
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// Starts a block whose stack is `slots`.
    pub fn enter(&mut self, slots: &[Slot]) {
        self.truncate(0);
        slots.iter().for_each(|&slot| self.push_slot(slot));
        self.block_start = self.code.ops.len();
    }

    fn count(&mut self, slot: Slot, change: i32) {
        if let Slot::Reg(_, reg) = slot {
            let uses = &mut self.registers[usize::from(reg)].uses;
            *uses = uses.wrapping_add_signed(change);
        }
    }

    fn replace(&mut self, depth: usize, slot: Slot) {
        self.count(self.slots[depth], -1);
        self.count(slot, 1);
        self.slots[depth] = slot;
    }

    fn push_slot(&mut self, slot: Slot) {
        self.count(slot, 1);
        self.slots.push(slot);
    }

    pub fn push(&mut self, value: Slot) {
        self.push_slot(value);
        if matches!(value, Slot::Reg(kind, _) | Slot::Const(kind, _) if kind.width() == 2) {
            self.push_slot(Slot::Half);
        }
    }

    /// Pushes a temporary for the result of the operation that is emitted next.
    pub fn result(&mut self, kind: Kind) -> Result<Reg> {
        let reg = self.temporary(self.slots.len())?;
        self.push(Slot::Reg(kind, reg));
        Ok(reg)
    }

    /// The depth of the lowest of the top `count` slots.
    pub fn below(&self, count: usize) -> Result<usize> {
        self.slots.len().checked_sub(count).map_or_else(|| reject("the operand stack underflows"), Ok)
    }

    pub fn truncate(&mut self, depth: usize) {
        while let Some(slot) = (self.slots.len() > depth).then(|| self.slots.pop()).flatten() {
            self.count(slot, -1);
        }
    }

    pub fn duplicate(&mut self, count: usize, under: usize) -> Result<()> {
        let base = self.below(count + under)?;
        (base + under..base + under + count).for_each(|depth| self.push_slot(self.slots[depth]));
        self.slots[base..].rotate_right(count);
        Ok(())
    }

    pub fn swap(&mut self) -> Result<()> {
        self.below(2).map(|base| self.slots.swap(base, base + 1))
    }

    fn copy(&mut self, dst: Reg, value: Slot) -> Result<Slot> {
        let (kind, op) = match value {
            Slot::Reg(kind, src) => (kind, Op::Move { kind, dst, src }),
            Slot::Const(kind, bits) => (kind, Op::Const { kind, dst, bits }),
            Slot::Half | Slot::Address(_) => return reject("the operand is not a value"),
        };
        self.emit(op);
        Ok(Slot::Reg(kind, dst))
    }

    /// The register of the value at `depth`, which stays on the stack.
    pub fn register(&mut self, depth: usize) -> Result<Reg> {
        if let Slot::Reg(_, reg) = self.slots[depth] {
            return Ok(reg);
        }
        let reg = self.temporary(depth)?;
        let value = self.copy(reg, self.slots[depth])?;
        self.replace(depth, value);
        Ok(reg)
    }

    pub fn immediate(&self, depth: usize) -> Option<i32> {
        match self.slots[depth] {
            Slot::Const(Kind::Int | Kind::Ref, bits) => Some(bits as i32),
            Slot::Const(Kind::Long, bits) => i32::try_from(bits as i64).ok(),
            _ => None,
        }
    }

    pub fn operand(&mut self, depth: usize) -> Result<Operand> {
        self.immediate(depth).map_or_else(|| self.register(depth).map(Operand::Reg), |value| Ok(Operand::Imm(value)))
    }

    /// Pops values of these kinds, the last from the top, and tells `found` their registers in order.
    pub fn pop_each(&mut self, kinds: &[Kind], mut found: impl FnMut(usize, Reg)) -> Result<()> {
        let base = self.below(kinds.iter().map(|kind| kind.width()).sum())?;
        let mut depth = base;
        for (index, kind) in kinds.iter().enumerate() {
            found(index, self.register(depth)?);
            depth += kind.width();
        }
        self.truncate(base);
        Ok(())
    }

    pub fn pop<const N: usize>(&mut self, kinds: [Kind; N]) -> Result<[Reg; N]> {
        let mut regs = [0; N];
        self.pop_each(&kinds, |index, reg| regs[index] = reg)?;
        Ok(regs)
    }

    fn rename(&mut self, old: Reg, new: Reg) {
        for depth in (0..self.slots.len()).rev() {
            match self.slots[depth] {
                Slot::Reg(kind, reg) if reg == old => self.replace(depth, Slot::Reg(kind, new)),
                _ if !self.is_named(old) => break,
                _ => {}
            }
        }
    }

    /// Makes `reg` free to be overwritten, by moving its value if the stack names it.
    pub fn vacate(&mut self, reg: Reg) -> Result<()> {
        let names = |slot: &Slot| matches!(*slot, Slot::Reg(_, named) if named == reg);
        if let Some(depth) = self.is_named(reg).then(|| self.slots.iter().position(names)).flatten() {
            let spare = self.temporary(depth)?;
            self.copy(spare, self.slots[depth])?;
            self.rename(reg, spare);
        }
        Ok(())
    }

    /// Brings the lowest `count` slots home. The others keep their values.
    pub fn settle(&mut self, count: usize) -> Result<()> {
        for depth in 0..count {
            if let Slot::Reg(kind, _) | Slot::Const(kind, _) = self.slots[depth] {
                let home = self.home(depth)?;
                if self.slots[depth] != Slot::Reg(kind, home) {
                    self.vacate(home)?;
                    let value = self.copy(home, self.slots[depth])?;
                    self.replace(depth, value);
                }
            }
        }
        Ok(())
    }

    /// The last operation of the block, if it wrote `reg`.
    pub fn producer(&self, reg: Reg) -> Option<&Op> {
        self.code.ops[self.block_start..].last().filter(|op| op.definition().is_some_and(|(_, dst)| dst == reg))
    }

    /// Pops a value into a local. `is_protected` says whether a handler can see the locals.
    pub fn store(&mut self, kind: Kind, slot: u16, is_protected: bool) -> Result<()> {
        let depth = self.below(kind.width())?;
        let dst = self.local(slot)?;
        let value = self.slots[depth];
        match value {
            Slot::Reg(_, src) if src == dst => {}
            Slot::Reg(_, src) if self.redirect(src, dst, is_protected) => self.rename(src, dst),
            _ => {
                self.vacate(dst)?;
                self.copy(dst, self.slots[depth])?;
            }
        }
        self.truncate(depth);
        Ok(())
    }

    /// Tries to make the operation that has just computed the temporary `from` write `to` instead.
    fn redirect(&mut self, from: Reg, to: Reg, is_protected: bool) -> bool {
        if !self.registers[usize::from(from)].is_temporary || self.is_named(to) {
            return false;
        }
        let (producer, cast) = match &mut self.code.ops[self.block_start..] {
            // A failed cast leaves the local overwritten, which only a handler could notice.
            [.., producer, Op::CheckCast { src, .. }] if *src == from && !is_protected => (producer, Some(src)),
            [.., producer] => (producer, None),
            [] => return false,
        };
        let Some(dst) = producer.destination_mut().filter(|dst| **dst == from) else { return false };
        cast.into_iter().chain([dst]).for_each(|reg| *reg = to);
        true
    }
}
