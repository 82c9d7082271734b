//! Verifies a method by ART's rules and translates it to register code.
//!
//! One function both checks an instruction and emits it. It runs over the blocks until their frames
//! stop changing, and then once more, in order, for the code that is kept. Only reachable
//! instructions are decoded.
//!
//! DEX constants have no type, so each DEX register is first split into one register per kind, and a
//! constant is written in every kind that it could have. [`finish`] drops those that nothing reads
//! and joins the registers again.
//!
//! The files, each using only those before it: `frame`, `dead`, `finish`, `translator`, `operands`, `members`,
//! `operations`, `handlers`, and this one, which drives them.

mod dead;
mod finish;
mod frame;
mod handlers;
mod members;
mod operands;
mod operations;
mod translator;

use std::collections::{BTreeMap, BTreeSet};

use bytecode::{Access, Budget, ClassDef, Code, Hierarchy, MethodDef, Op, Pc, RefTypes};
use rustc_hash::FxHashMap;

use crate::code::CodeItem;
use crate::file::DexFile;
use crate::instruction::{Instruction, decode};
use crate::reader::{Result, reject};
use finish::Registers;
use frame::{Frame, Value};
use translator::{Coverage, Fact, Translator};

pub fn translate<'a>(
    file: &'a DexFile,
    item: &'a CodeItem<'a>,
    class: &'a ClassDef,
    method: &'a MethodDef,
    hierarchy: &'a mut dyn Hierarchy,
) -> Result<Code> {
    let mut translator = Translator {
        file,
        item,
        class,
        method,
        types: RefTypes::new(class, hierarchy),
        budget: Budget::default(),
        leaders: vec![false; item.instructions.len() / 2],
        landings: Vec::new(),
        frames: BTreeMap::new(),
        pending: BTreeSet::new(),
        offset: 0,
        next: 0,
        frame: Frame::default(),
        fact: Fact::None,
        code: Code::default(),
        registers: Registers::default(),
        interned: FxHashMap::default(),
        coverage: Coverage::default(),
    };
    translator.run().map_err(|error| error.in_method(class, method, Some(translator.offset)))
}

impl Translator<'_> {
    fn run(&mut self) -> Result<Code> {
        self.enter()?;
        self.find_landings()?;
        self.find_leaders()?;
        self.flow_to(0)?;
        while let Some(start) = self.pending.pop_first() {
            self.block(start)?;
            self.discard();
        }

        let mut positions = FxHashMap::default();
        for start in self.frames.keys().copied().collect::<Vec<_>>() {
            if let Some(jump) = self.code.ops.last_mut().filter(|op| **op == Op::Goto { target: start }) {
                *jump = Op::Nop;
            }
            positions.insert(start, self.code.ops.len() as Pc);
            self.block(start)?;
        }
        if !self.pending.is_empty() {
            return reject("the types of the registers do not settle");
        }
        self.add_handlers();
        self.code.resolve_labels(|offset| positions[&offset]);
        self.add_unlocking()?;
        // Line numbers are a courtesy, and obfuscators damage them on purpose.
        self.code.lines = self.item.lines().unwrap_or_default();
        let code = std::mem::take(&mut self.code);
        let arguments = self.method.argument_kinds().count();
        self.registers.finish(code, arguments, &mut self.budget)
    }

    /// Forgets what was emitted, apart from the entries that are shared.
    fn discard(&mut self) {
        let Code { ops, offsets, arguments, call_sites, switches, .. } = &mut self.code;
        ops.clear();
        offsets.clear();
        arguments.clear();
        call_sites.clear();
        switches.clear();
        self.coverage = Coverage::default();
    }

    /// Sets up the frame on entry. The arguments become the first registers of the result.
    fn enter(&mut self) -> Result<()> {
        let item = self.item;
        let method = self.method;
        let slots: usize = method.argument_kinds().map(|kind| kind.width()).sum();
        if slots != item.ins.into() || item.ins > item.registers {
            return reject("the argument registers disagree with the prototype");
        }
        let must_construct = &*method.name == "<init>";
        self.frame = Frame { values: vec![Value::Conflict; item.registers.into()], must_construct, locks: Some(0) };
        let receiver = if must_construct { Value::UninitializedThis } else { Value::Object(self.types.this) };
        let mut values = if method.access.contains(Access::STATIC) { Vec::new() } else { vec![receiver] };
        values.extend(bytecode::parameters(&method.descriptor).map(|parameter| Value::of(parameter, &mut self.types)));
        let mut reg = u32::from(item.registers - item.ins);
        for value in values {
            // A caller may pass any int as a boolean.
            self.write(reg, if value == Value::Bit { Value::Number(bytecode::Kind::Int) } else { value })?;
            reg += 1 + u32::from(value.is_wide());
        }
        Ok(())
    }

    fn find_leaders(&mut self) -> Result<()> {
        let mut seen = vec![false; self.leaders.len()];
        let handlers = self.landings.iter().flatten().map(|landing| landing.target);
        let mut starts: Vec<u32> = handlers.chain([0]).collect();
        while let Some(mut offset) = starts.pop() {
            let mut is_leader = true;
            loop {
                let Some(is_seen) = seen.get_mut(offset as usize) else { return reject("control leaves the code") };
                self.leaders[offset as usize] |= is_leader || *is_seen;
                if std::mem::replace(is_seen, true) {
                    break;
                }
                self.offset = offset;
                let (instruction, next) = decode(self.item.instructions, offset)?;
                starts.extend(instruction.targets());
                self.budget.spend(instruction.targets().count())?;
                if !instruction.falls_through() {
                    break;
                }
                offset = next;
                is_leader = matches!(instruction, Instruction::Switch { .. });
            }
        }
        Ok(())
    }

    /// Checks and emits the instructions from the leader `start` up to the next one.
    fn block(&mut self, start: u32) -> Result<()> {
        self.next = start;
        self.fact = Fact::None;
        self.frame.clone_from(&self.frames[&start]);
        loop {
            self.budget.spend(8)?;
            self.offset = self.next;
            let instruction;
            (instruction, self.next) = decode(self.item.instructions, self.offset)?;
            if !self.covered_instruction(&instruction)? {
                return Ok(());
            } else if self.leaders[self.next as usize] {
                self.emit(Op::Goto { target: self.next });
                self.cover_with_locks(self.code.ops.len() - 1, self.frame.locks);
                return self.flow_to(self.next);
            }
        }
    }
}
