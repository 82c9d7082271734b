//! Exception edges and the handler table.
//!
//! In DEX only an instruction that can throw leads to a handler, so a loop inside `synchronized`
//! may have none. An uncatchable unwind can start at any poll and must still release the monitor.
//! Each level of locking therefore gets a register and a last-resort handler of its own.

use std::ops::Range;

use bytecode::{ClassError, Handler, Kind, Op, Pc};

use super::finish::Place;
use super::frame::Value;
use super::translator::{Landing, Translator};
use crate::instruction::{Instruction, decode};
use crate::reader::Result;

impl Translator<'_> {
    pub(super) fn find_landings(&mut self) -> Result<()> {
        for block in &self.item.tries {
            let mut landings = Vec::new();
            for (class, offset) in self.item.catches(block)? {
                self.budget.spend(32)?;
                self.offset = offset;
                let class = class.map(|index| self.class_operand(index)).transpose()?;
                let caught = class.map_or_else(|| self.types.named("java/lang/Throwable"), |(_, caught)| caught);
                // As on Android, a handler for a class that is absent catches nothing.
                if self.types.name(caught).starts_with('[')
                    || matches!(self.types.facts(caught), Err(ClassError::Missing(_)))
                {
                    continue;
                }
                let (exception, target) = match decode(self.item.instructions, offset)? {
                    (Instruction::MoveException(reg), next) => (Some((reg, self.reg(reg, Kind::Ref)?)), next),
                    _ => (None, offset),
                };
                landings.push(Landing { class: class.map(|(index, _)| index), caught, exception, target });
            }
            self.landings.push(landings);
        }
        Ok(())
    }

    /// Translates an instruction with its exception edges, and says whether control continues.
    pub(super) fn covered_instruction(&mut self, instruction: &Instruction) -> Result<bool> {
        let block = self.item.try_at(self.offset).filter(|_| !matches!(instruction, Instruction::Return(_)));
        let before = block.map(|block| (block, self.frame.clone()));
        let locks = self.frame.locks;
        let first = self.code.ops.len();
        let continues = self.instruction(instruction)?;
        self.cover_with_locks(first, locks);
        if let Some((block, before)) = before.filter(|_| self.code.ops[first..].iter().any(Op::can_throw)) {
            self.coverage.tries.push((block, first as Pc..self.code.ops.len() as Pc));
            let after = std::mem::take(&mut self.frame);
            for index in 0..self.landings[block].len() {
                let Landing { caught, exception, target, .. } = self.landings[block][index];
                self.frame.clone_from(&before);
                exception.map(|(reg, _)| self.write(reg, Value::Object(caught))).transpose()?;
                self.flow_to(target)?;
            }
            self.frame = after;
        }
        Ok(continues)
    }

    /// Records that the operations from `first` on run with `locks` monitors held.
    pub(super) fn cover_with_locks(&mut self, first: usize, locks: Option<u8>) {
        let Some(depth @ 1..) = locks else { return };
        let span = first as Pc..self.code.ops.len() as Pc;
        match self.coverage.locks.last_mut() {
            Some((last_depth, last)) if (*last_depth, last.end) == (depth, span.start) => last.end = span.end,
            _ => self.coverage.locks.push((depth, span)),
        }
    }

    pub(super) fn add_handlers(&mut self) {
        let ops = &self.code.ops;
        // The registers of a handler that unlocks must be valid all through its range, so it stays exact.
        let unlocks = ops.iter().any(|op| matches!(op, Op::MonitorExit { .. }));
        let is_exact = |block: usize| unlocks && self.landings[block].iter().any(|landing| landing.class.is_none());
        self.coverage.tries.dedup_by(|(block, span), (last_block, last)| {
            let gap = &ops[last.end as usize..span.start as usize];
            let continues =
                block == last_block && (gap.is_empty() || !(is_exact(*block) || gap.iter().any(Op::can_throw)));
            last.end = if continues { span.end } else { last.end };
            continues
        });
        for &(block, Range { start, end }) in &self.coverage.tries {
            self.code.handlers.extend(self.landings[block].iter().map(
                |&Landing { class, exception, target, .. }| Handler {
                    start,
                    end,
                    target,
                    class,
                    exception: exception.map(|(_, reg)| reg),
                },
            ));
        }
    }

    /// Appends the last-resort handler of each level. Each rethrows into that of the level below.
    pub(super) fn add_unlocking(&mut self) -> Result<()> {
        let mut spans = std::mem::take(&mut self.coverage.locks);
        let Some(deepest) = spans.iter().map(|&(depth, _)| depth).max() else { return Ok(()) };
        let first = self.code.ops.len() as Pc;
        let src = self.registers.get(Place::Scratch(0), Kind::Ref)?;
        for level in 0..deepest {
            let object = self.registers.get(Place::Lock(level), Kind::Ref)?;
            self.emit(Op::MonitorExit { object });
            self.emit(Op::Throw { src });
            self.cover_with_locks(self.code.ops.len() - 1, Some(level));
        }
        spans.append(&mut self.coverage.locks);
        self.code.handlers.extend(spans.into_iter().map(|(depth, Range { start, end })| Handler {
            start,
            end,
            target: first + 2 * Pc::from(depth - 1),
            class: None,
            exception: Some(src),
        }));
        Ok(())
    }
}
