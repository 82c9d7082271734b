//! Tests, branches and switches, and the order of blocks.
//!
//! Cranelift lays a branch's second target out directly after it, and cold blocks at the end.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use layout::call::RuntimeCall;
use layout::class::{DISPLAY_SIZE, InterfaceRow, VTABLE_OFFSET, display_offset};
use layout::object::CLASS_OFFSET;
use layout::site::Trap;
use layout::{ClassId, ClassInfo, Shape};

use super::{Lowering, TRUSTED, clif_type};
use crate::analysis::Cfg;
use crate::env::SubtypeTest;
use crate::ir::{BlockId, Graph, Node, OnNull, Op, Test, Value};
use crate::symbol::Symbol;

/// A branch that is taken less often than this is moved out of line.
const UNLIKELY: f32 = 0.04;

/// A switch with fewer cases compares them, and one with sparser keys is split.
const MIN_TABLE_CASES: usize = 4;
const MAX_TABLE_SPREAD: i64 = 6;

/// The blocks to lay out at the end. A loop's exit is not one, however unlikely: it runs once for each entry.
pub fn cold_blocks(graph: &Graph, cfg: &Cfg) -> SecondaryMap<BlockId, bool> {
    let mut cold = SecondaryMap::new();
    for &block in &cfg.order[1..] {
        let preds = &graph[block].preds;
        let stays_in_loop = cfg.loop_of(preds[0]).is_none_or(|around| cfg.contains(around, block));
        let is_unlikely = graph[block].chance < UNLIKELY / (graph[preds[0]].succs.len() as f32 - 1.0).max(1.0);
        cold[block] = match cfg.loop_headed_by(block) {
            Some(_) => cold[preds[0]] && cfg.frequency[block] < 4.0 * cfg.frequency[preds[0]],
            None => (is_unlikely && stays_in_loop) || preds.iter().all(|&pred| cold[pred]),
        };
    }
    cold
}

/// Where a test goes, and whether `yes` is to follow it in the code.
#[derive(Clone, Copy)]
struct Targets {
    yes: clif::Block,
    no: clif::Block,
    yes_is_next: bool,
}

impl Lowering<'_> {
    pub(super) fn terminator(&mut self, block: BlockId, value: Value) {
        let node = &self.graph[value];
        let succs = &self.graph[block].succs;
        match node.op {
            Op::Jump => self.jump_to(block, succs[0]),
            Op::Branch(test) => {
                let [a, b] = self.operands(node);
                let targets = self.open_successors(block);
                // Staying in a loop comes first, so that its blocks are contiguous.
                let rank = |succ| {
                    let stays_in_loop = self.cfg.loop_of(block).is_some_and(|around| self.cfg.contains(around, succ));
                    (stays_in_loop, self.graph[succ].chance)
                };
                let yes_is_next = rank(succs[0]) > rank(succs[1]);
                self.test(test, a, b, Targets { yes: targets[0], no: targets[1], yes_is_next });
            }
            Op::Switch(index) => {
                let [key] = self.operands(node);
                let targets = self.open_successors(block);
                self.switch(key, &self.graph.switches[index as usize], &targets);
            }
            Op::Return => {
                let results: Vec<_> = node.args.iter().map(|&result| self.argument(result)).collect();
                self.at.ins().return_(&results);
            }
            Op::Deoptimize(trap) => self.deoptimize(trap, value),
            _ => self.unreachable(),
        }
    }

    fn open_successors(&mut self, block: BlockId) -> Vec<clif::Block> {
        let succs = &self.graph[block].succs;
        let open = |&succ: &BlockId| {
            let target = self.new_block(self.cold_blocks[succ]);
            let arrival = self.arrival(block, succ, target);
            self.arrivals[succ].push(arrival);
            target
        };
        succs.iter().map(open).collect()
    }

    fn switch(&mut self, key: clif::Value, cases: &[(i32, u32)], targets: &[clif::Block]) {
        if cases.len() < MIN_TABLE_CASES {
            for &(value, target) in cases {
                let value = self.int(value as u32);
                let matches = self.at.ins().icmp(IntCC::Equal, key, value);
                self.leave_if(matches, targets[target as usize]);
            }
            return self.jump(targets[0], &[]);
        }
        let first = i64::from(cases[0].0);
        let last = i64::from(cases[cases.len() - 1].0);
        let most = MAX_TABLE_SPREAD * cases.len() as i64 + 64;
        if last - first >= most {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let pivot = self.int(upper[0].0 as u32);
            let lower_block = self.new_block(false);
            let is_lower = self.at.ins().icmp(IntCC::SignedLessThan, key, pivot);
            self.leave_if(is_lower, lower_block);
            self.switch(key, upper, targets);
            self.at.goto_bottom(lower_block);
            return self.switch(key, lower, targets);
        }
        // A few unused entries cost less than subtracting the first key.
        let base = if (0..16).contains(&first) { 0 } else { first };
        let mut table = vec![0; (last - base + 1) as usize];
        cases.iter().for_each(|&(value, target)| table[(i64::from(value) - base) as usize] = target);
        let calls: Vec<_> = [0]
            .iter()
            .chain(&table)
            .map(|&target| self.at.func.dfg.block_call(targets[target as usize], &[]))
            .collect();
        let table = self.at.func.create_jump_table(clif::JumpTableData::new(calls[0], &calls[1..]));
        let offset = self.int(base as u32);
        let index = if base == 0 { key } else { self.at.ins().isub(key, offset) };
        self.at.ins().br_table(index, table);
    }

    pub(super) fn guard(&mut self, test: Test, expect: bool, trap: Trap, value: Value) {
        let [a, b] = self.operands(&self.graph[value]);
        let next = self.new_block(false);
        let exit = self.new_block(true);
        let (yes, no) = if expect { (next, exit) } else { (exit, next) };
        self.test(test, a, b, Targets { yes, no, yes_is_next: expect });
        self.at.goto_bottom(exit);
        self.deoptimize(trap, value);
        self.at.goto_bottom(next);
    }

    pub(super) fn select(&mut self, test: Test, node: &Node) -> clif::Value {
        let [a, b] = self.operands(node);
        let constants = [2, 3].map(|index| self.graph.as_constant(node.args[index]));
        let ty = clif_type(self.graph.kind(node.args[2]));
        // A choice between 1 and 0 is the flag itself.
        if ty.is_int()
            && let [Some(first @ 1), Some(0)] | [Some(first @ 0), Some(1)] = constants
            && let Some(flag) = self.flag(test, a, b, first == 1)
        {
            return self.at.ins().uextend(ty, flag);
        }
        let [first, second] = [2, 3].map(|index| self.operand(node.args[index]));
        if let Some(flag) = self.flag(test, a, b, true) {
            return self.at.ins().select(flag, first, second);
        }
        let yes = self.new_block(false);
        let no = self.new_block(false);
        let (join, result) = self.new_join(ty);
        self.test(test, a, b, Targets { yes, no, yes_is_next: true });
        for (block, value) in [(yes, first), (no, second)] {
            self.at.goto_bottom(block);
            self.jump(join, &[value]);
        }
        self.at.goto_bottom(join);
        result
    }

    /// Whether a test has the outcome `expect`, if that takes no branch.
    fn flag(&mut self, test: Test, a: clif::Value, b: clif::Value, expect: bool) -> Option<clif::Value> {
        let float = |cc: FloatCC| if expect { cc } else { cc.complement() };
        let (cc, a, b) = match test {
            Test::Equal => (IntCC::Equal, a, b),
            Test::Less => (IntCC::SignedLessThan, a, b),
            Test::Below => (IntCC::UnsignedLessThan, a, b),
            Test::FloatEqual => return Some(self.at.ins().fcmp(float(FloatCC::Equal), a, b)),
            Test::FloatLess => return Some(self.at.ins().fcmp(float(FloatCC::LessThan), a, b)),
            Test::FloatAtMost => return Some(self.at.ins().fcmp(float(FloatCC::LessThanOrEqual), a, b)),
            Test::Class { class, exact, null: OnNull::Impossible } => {
                let (found, wanted) = self.class_comparison(a, class, exact)?;
                (IntCC::Equal, found, wanted)
            }
            Test::Entry(index) => {
                let record = self.class_record(a);
                (IntCC::Equal, self.load(types::I64, record, VTABLE_OFFSET + index as usize * size_of::<usize>()), b)
            }
            Test::Class { .. } | Test::Subtype => return None,
        };
        Some(self.at.ins().icmp(if expect { cc } else { cc.complement() }, a, b))
    }

    /// Two values that are equal exactly if the object passes a class test.
    fn class_comparison(
        &mut self,
        object: clif::Value,
        class: ClassId,
        exact: bool,
    ) -> Option<(clif::Value, clif::Value)> {
        let facts = self.world.class(class);
        let is_object_array = &*facts.name == "[Ljava/lang/Object;";
        if !exact && !is_object_array && facts.subtype_test == SubtypeTest::Runtime {
            return None;
        }
        let wanted = self.class_immediate(class);
        if exact {
            return Some((self.load(types::I32, object, CLASS_OFFSET), wanted));
        }
        let id = self.at.ins().uload32(TRUSTED, object, CLASS_OFFSET as i32);
        let record = self.class_record(id);
        Some(match facts.subtype_test {
            SubtypeTest::Display(depth) => (self.load(types::I32, record, display_offset(depth)), wanted),
            SubtypeTest::Interface => (self.interface_in_row(record, wanted), wanted),
            // Only `Object[]` gets here, and every array of references is one.
            SubtypeTest::Runtime => {
                let shape = self.load(types::I8, record, offset_of!(ClassInfo, shape));
                (shape, self.at.ins().iconst(types::I8, Shape::ReferenceArray as i64))
            }
        })
    }

    pub(super) fn class_record(&mut self, id: clif::Value) -> clif::Value {
        let base = self.symbol(Symbol::ClassBase);
        let id = self.widen(id);
        self.at.ins().iadd(base, id)
    }

    /// What a class has in the row of its interface table where `interface` would be.
    fn interface_in_row(&mut self, record: clif::Value, interface: clif::Value) -> clif::Value {
        let multiplier = self.load(types::I32, record, offset_of!(ClassInfo, interface_multiplier));
        let hash = self.at.ins().imul(multiplier, interface);
        let shift = self.load(types::I32, record, offset_of!(ClassInfo, interface_shift));
        let row = self.at.ins().ushr(hash, shift);
        let table = self.load(types::I64, record, offset_of!(ClassInfo, interfaces));
        let row = self.indexed(table, row, size_of::<InterfaceRow>().trailing_zeros() as u8);
        self.load(types::I32, row, offset_of!(InterfaceRow, interface))
    }

    fn test(&mut self, mut test: Test, a: clif::Value, b: clif::Value, targets: Targets) {
        let Targets { yes, no, yes_is_next } = targets;
        if let Test::Class { null: null @ (OnNull::Pass | OnNull::Fail), .. } = &mut test {
            let is_null = self.at.ins().icmp_imm_s(IntCC::Equal, a, 0);
            self.leave_if(is_null, if *null == OnNull::Pass { yes } else { no });
            *null = OnNull::Impossible;
        }
        if let Some(flag) = self.flag(test, a, b, !yes_is_next) {
            let (far, next) = if yes_is_next { (no, yes) } else { (yes, no) };
            self.at.ins().brif(flag, far, &[], next, &[]);
            return;
        }
        match test {
            Test::Class { class, .. } => {
                let found = self.load(types::I32, a, CLASS_OFFSET);
                let wanted = self.symbol(Symbol::Class(class));
                self.test_subtype(found, wanted, targets);
            }
            _ => self.test_subtype(a, b, targets),
        }
    }

    /// Tries equality, the display and the interface table before asking the runtime.
    fn test_subtype(&mut self, class: clif::Value, of: clif::Value, Targets { yes, no, .. }: Targets) {
        let same = self.at.ins().icmp(IntCC::Equal, class, of);
        self.leave_if(same, yes);
        let record = self.class_record(class);
        let wanted = self.class_record(of);
        let offset = self.load(types::I32, wanted, offset_of!(ClassInfo, check_offset));
        let entry = self.indexed(record, offset, 0);
        let found = self.load(types::I32, entry, 0);
        let in_display = self.at.ins().icmp(IntCC::Equal, found, of);
        let slow = self.new_block(true);
        self.at.ins().brif(in_display, yes, &[], slow, &[]);

        self.at.goto_bottom(slow);
        // A miss is final for a class that displays list. Only the others have the offset of `id` here.
        let is_decided = self.at.ins().icmp_imm_u(IntCC::NotEqual, offset, offset_of!(ClassInfo, id) as i64);
        self.leave_if(is_decided, no);
        let found = self.interface_in_row(record, of);
        let implements = self.at.ins().icmp(IntCC::Equal, found, of);
        self.leave_if(implements, yes);
        // That settles it for an interface, which is neither an array nor so deep that it fills its display.
        let element = self.load(types::I32, wanted, offset_of!(ClassInfo, element));
        let deepest = self.load(types::I32, wanted, display_offset(DISPLAY_SIZE - 1));
        let either = self.at.ins().bor(element, deepest);
        let is_interface = self.at.ins().icmp_imm_u(IntCC::Equal, either, 0);
        self.leave_if(is_interface, no);
        self.call_runtime(RuntimeCall::IsSubtype, &[class, of]);
        let answer = self.runtime_result(types::I32);
        self.at.ins().brif(answer, yes, &[], no, &[]);
    }
}
