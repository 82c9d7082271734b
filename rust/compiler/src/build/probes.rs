//! Builds the counting and profiling that [`crate::probes`] asks for.
//!
//! A profile belongs to one method's register code, so code that records inlines nothing and builds every operation
//! that it passes. A probe is a side effect, so a guard after it does not make the interpreter count again what came
//! before the current operation.

use bytecode::{InvokeKind, Kind, Op as Bytecode, Pc, Type};
use layout::call::RuntimeCall;
use layout::site::{OnThrow, Resume};

use super::{Builder, RARELY};
use crate::ir::{Access, Binary, Cond, Mode, Node, Op, Region, Stamp, Value};
use crate::probes::{Recorder, Recording};
use crate::symbol::Symbol;
use crate::world::Source;

/// Other threads count into the same words.
const COUNT: Access = Access { region: Region::Counts, ty: Type::Int, mode: Mode::Opaque, shift: 0, offset: 0 };
const COUNT_BYTES: usize = 4;

impl<'a> Builder<'a> {
    pub(super) fn recording(&self) -> Option<&'a Recording> {
        self.world.env.probes()?.recording.as_ref()
    }

    pub(super) fn has_probes(&self) -> bool {
        self.counts() || self.recording().is_some()
    }

    fn counts(&self) -> bool {
        self.frames.len() == 1 && self.world.env.probes().is_some_and(|probes| probes.counts)
    }

    /// The recording, and the address of the cell of the current operation, if that has one.
    fn cell(&self) -> Option<(&'a Recording, usize)> {
        let recording = self.recording().filter(|_| self.frames.len() == 1)?;
        Some((recording, *recording.cells.get(&self.frame().pc)?))
    }

    fn word(&mut self, word: usize) -> Value {
        self.graph().long(word as i64)
    }

    /// Counts a sample if the jump is backward. The frame is then at its target, as in the interpreter.
    pub(super) fn count_jump(&mut self, target: Pc) {
        let pc = self.frame().pc;
        if target <= pc {
            self.frame_mut().pc = target;
            self.count_down(Some(target));
            self.frame_mut().pc = pc;
        }
    }

    /// Counts a sample, at the method's entry or at the header of a loop.
    pub(super) fn count_down(&mut self, header: Option<Pc>) {
        if !self.counts() {
            return;
        }
        let countdown = Symbol::Countdown(self.frame().source.id);
        let address = self.graph().address(countdown);
        let before = self.load(COUNT, &[address], Stamp::ANY);
        let one = self.int(1);
        let left = self.binary(Binary::Sub, before, one);
        self.store(COUNT, &[address, left]);

        let zero = self.int(0);
        let (Some(is_over), Some(goes_on)) = self.fork(Cond::less(left, zero), RARELY) else {
            unreachable!("nothing is known of the countdown")
        };
        self.resume(is_over);
        let on_throw = if header.is_some() { self.on_throw_without_edge() } else { OnThrow::Unwind };
        let state = self.state(Resume::Before, on_throw);
        let place = self.int(header.map_or(-1, |header| header as i32));
        self.effect(Node::new(Op::Runtime(RuntimeCall::EndBatch), None, &[place]).with_state(state));
        // A merge of two paths cannot end.
        let _ = self.merge_paths([goes_on, self.path()]);
    }

    pub(super) fn record_entry(&mut self, parameters: &[Kind]) {
        let Some(recording) = self.recording() else { return };
        let [first, second] = self.first_two_references(parameters.iter().copied().zip(0..));
        let header = self.word(recording.header);
        self.call_recorder(recording.recorder.entry, &[header, first, second]);
    }

    /// Records what the current operation is about to do.
    pub(super) fn record_operation(&mut self, source: &Source, op: &Bytecode) {
        let Some((recording, address)) = self.cell() else { return };
        let cell = self.word(address);
        let rows = self.word(recording.cache_rows);
        match *op {
            Bytecode::Goto { .. } => self.add_to_count(cell),
            Bytecode::Branch { condition, kind, lhs, rhs, .. } => {
                let is_taken = Cond::compare(condition, self.get(lhs), self.operand(kind, rhs));
                let not_taken = self.word(address + COUNT_BYTES);
                let count = self.select(is_taken, cell, not_taken);
                self.add_to_count(count);
            }
            Bytecode::Switch { src, .. } => {
                let table = self.word(recording.jump_tables[&self.frame().pc]);
                self.call_recorder(recording.recorder.case, &[cell, table, self.get(src)]);
            }
            Bytecode::CheckCast { src, .. } | Bytecode::InstanceOf { src, .. } | Bytecode::ArrayStore { src, .. } => {
                self.call_recorder(recording.recorder.class, &[cell, self.get(src), rows]);
            }
            Bytecode::Invoke { args, .. } | Bytecode::InvokeDynamic { args, .. } => {
                let args = source.body.code.args(args);
                let kind = if let Bytecode::Invoke { kind, .. } = *op { kind } else { InvokeKind::Static };
                let others = args.iter().copied().skip(usize::from(kind != InvokeKind::Static));
                let [first, second] = self.first_two_references(others);
                let has_cache = matches!(kind, InvokeKind::Virtual | InvokeKind::Interface);
                let receiver = if has_cache { self.get(args[0].1) } else { self.word(Recorder::ABSENT) };
                self.call_recorder(recording.recorder.call, &[cell, first, second, receiver, rows]);
            }
            _ => {}
        }
    }

    /// Records what the current call has returned.
    pub(super) fn record_result(&mut self, result: Value) {
        if let Some((recording, address)) = self.cell().filter(|_| self.folder.graph.kind(result) == Kind::Ref) {
            let cell = self.word(address);
            self.call_recorder(recording.recorder.result, &[cell, result]);
        }
    }

    fn call_recorder(&mut self, leaf: usize, args: &[Value]) {
        self.effect(Node::new(Op::Leaf(Symbol::Probe(leaf)), None, args));
    }

    fn add_to_count(&mut self, address: Value) {
        let before = self.load(COUNT, &[address], Stamp::ANY);
        let one = self.int(1);
        let most = self.int(-1);
        let sum = self.binary(Binary::Add, before, one);
        let after = self.select(Cond::equal(before, most), before, sum);
        self.store(COUNT, &[address, after]);
    }

    fn first_two_references(&mut self, registers: impl Iterator<Item = (Kind, bytecode::Reg)>) -> [Value; 2] {
        let absent = self.word(Recorder::ABSENT);
        let mut references = registers.filter(|&(kind, _)| kind == Kind::Ref).map(|(_, reg)| self.get(reg));
        [(); 2].map(|()| references.next().unwrap_or(absent))
    }
}
