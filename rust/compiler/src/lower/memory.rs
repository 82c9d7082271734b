//! Loads and stores with their barriers, and thin locks.

use std::mem::offset_of;

use bytecode::Type;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use layout::call::RuntimeCall;
use layout::object::{CARD_SHIFT, CLASS_OFFSET, DIRTY_CARD, LENGTH_OFFSET, STATUS_OFFSET, status};
use layout::{ClassInfo, ThreadInfo};

use super::{Lowering, TRUSTED, clif_type};
use crate::ir::{Access, Atomic, Mode, NULL, Node, Op, Region, Value};
use crate::symbol::Symbol;

const _: () = assert!(STATUS_OFFSET == 0, "locks take an object's address as that of its status word");

/// What an element's address is made of. Cranelift turns `a[i] += x` into one instruction only if the load and the store
/// have the same value for an address. A safepoint gives the base another value, so none is kept across one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct AddressParts {
    block: Option<clif::Block>,
    base: clif::Value,
    index: clif::Value,
    shift: u8,
}

impl Lowering<'_> {
    pub(super) fn indexed(&mut self, base: clif::Value, index: clif::Value, shift: u8) -> clif::Value {
        let index = self.widen(index);
        let scaled = if shift == 0 { index } else { self.at.ins().ishl_imm_u(index, i64::from(shift)) };
        self.at.ins().iadd(base, scaled)
    }

    /// A register and a displacement for a base with an optional index.
    fn address(&mut self, access: Access, place: &[Value]) -> (clif::Value, i32) {
        let base = self.operand(place[0]);
        let Some(&index) = place.get(1) else { return (base, access.offset) };
        let displacement =
            |index: i64| i32::try_from(index).ok()?.checked_mul(1 << access.shift)?.checked_add(access.offset);
        if let Some(displacement) = self.graph.as_constant(index).and_then(displacement) {
            return (base, displacement);
        }
        let index = self.operand(index);
        let parts = AddressParts { block: self.at.current_block(), base, index, shift: access.shift };
        let known = self.last_address.filter(|(last, _)| *last == parts).map(|(_, address)| address);
        let address = known.unwrap_or_else(|| self.indexed(base, index, access.shift));
        self.last_address = Some((parts, address));
        (address, access.offset)
    }

    fn displaced(&mut self, (base, offset): (clif::Value, i32)) -> clif::Value {
        if offset == 0 { base } else { self.at.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    /// A load from a header, a class's record or the thread.
    pub(super) fn fixed_load(&mut self, node: &Node) -> clif::Value {
        let operand = node.args.first().map(|&arg| self.operand(arg));
        match (node.op, operand) {
            (Op::Length, Some(array)) => self.load(types::I32, array, LENGTH_OFFSET),
            (Op::ClassOf, Some(object)) => self.load(types::I32, object, CLASS_OFFSET),
            (_, Some(class)) => {
                let record = self.class_record(class);
                self.load(types::I64, record, offset_of!(ClassInfo, mirror))
            }
            (Op::CurrentThread, None) => self.load_thread(types::I64, offset_of!(ThreadInfo, current)),
            (Op::CarrierThread, None) => self.load_thread(types::I64, offset_of!(ThreadInfo, object)),
            (_, None) => self.load_thread(types::I64, offset_of!(ThreadInfo, exception)),
        }
    }

    /// Loads and plain stores are ordered enough on x86-64, and Cranelift leaves them where they are.
    pub(super) fn load_place(&mut self, access: Access, node: &Node) -> clif::Value {
        let (base, offset) = self.address(access, &node.args);
        let ins = self.at.ins();
        match access.ty {
            Type::Boolean => ins.uload8(types::I32, TRUSTED, base, offset),
            Type::Byte => ins.sload8(types::I32, TRUSTED, base, offset),
            Type::Char => ins.uload16(types::I32, TRUSTED, base, offset),
            Type::Short => ins.sload16(types::I32, TRUSTED, base, offset),
            ty => ins.load(clif_type(ty.kind()), TRUSTED, base, offset),
        }
    }

    pub(super) fn store_typed(&mut self, ty: Type, register: clif::Value, (base, offset): (clif::Value, i32)) {
        let ins = self.at.ins();
        match ty.size() {
            1 => ins.istore8(TRUSTED, register, base, offset),
            2 => ins.istore16(TRUSTED, register, base, offset),
            _ => ins.store(TRUSTED, register, base, offset),
        };
    }

    pub(super) fn store_place(&mut self, access: Access, node: &Node) {
        let place = &node.args[..node.args.len() - 1];
        let value = node.args[node.args.len() - 1];
        let register = self.operand(value);
        let address = self.address(access, place);
        let ty = clif::Type::int_with_byte_size(access.ty.size() as u16).unwrap_or(types::I64);
        if access.mode == Mode::Volatile {
            // An exchange is a cheaper full fence than `mfence`.
            let address = self.displaced(address);
            let bits = match self.type_of(register) {
                from if from.is_float() => self.at.ins().bitcast(ty, MemFlagsData::new(), register),
                from if from != ty => self.at.ins().ireduce(ty, register),
                _ => register,
            };
            self.at.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, bits);
        } else if let Some(bits) = self.graph.as_constant(value) {
            // Only a constant of the place's own width is stored as an immediate.
            let bits = self.at.ins().iconst(ty, bits & (u64::MAX >> (64 - ty.bits())) as i64);
            self.at.ins().store(TRUSTED, bits, address.0, address.1);
        } else {
            self.store_typed(access.ty, register, address);
        }
        if access.ty == Type::Ref && value != NULL && !self.fresh.contains(&place[0]) {
            let object_will_do =
                matches!(access.region, Region::Field(holder, _) if !self.world.class(holder).needs_exact_card);
            let slot = if object_will_do { address.0 } else { self.displaced(address) };
            self.mark_card(slot);
        }
    }

    fn card(&mut self, slot: clif::Value) -> clif::Value {
        let index = self.at.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT));
        let table = self.symbol(Symbol::CardBase);
        self.at.ins().iadd(table, index)
    }

    fn dirty(&mut self, card: clif::Value) {
        let dirty = self.at.ins().iconst(types::I8, i64::from(DIRTY_CARD));
        self.store(dirty, card, 0);
    }

    /// One cache line holds the cards of 32 KB, so threads that write them all the time take it from each other even
    /// while they share no object. Most cards are dirty already, those of the nursery above all.
    fn mark_card(&mut self, slot: clif::Value) {
        let card = self.card(slot);
        if !self.tests_cards {
            return self.dirty(card);
        }
        let clean = self.new_block(true);
        let done = self.new_block(false);
        let mark = self.load(types::I8, card, 0);
        let is_clean = self.at.ins().icmp_imm_u(IntCC::Equal, mark, 0);
        self.at.ins().brif(is_clean, clean, &[], done, &[]);
        self.at.goto_bottom(clean);
        self.dirty(card);
        self.jump(done, &[]);
        self.at.goto_bottom(done);
    }

    pub(super) fn atomic(&mut self, op: Atomic, access: Access, node: &Node) -> clif::Value {
        let address = self.address(access, &node.args[..2]);
        let address = self.displaced(address);
        let operand = self.operand(node.args[2]);
        let ty = self.type_of(operand);
        let old = match op {
            Atomic::CompareExchange => {
                let new = self.operand(node.args[3]);
                self.at.ins().atomic_cas(TRUSTED, address, operand, new)
            }
            Atomic::Exchange => self.at.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, operand),
            Atomic::Add => self.at.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Add, address, operand),
        };
        if access.ty == Type::Ref {
            self.mark_card(address);
        }
        old
    }

    /// On x86-64 only a full fence takes an instruction. A locked addition of zero is a cheaper one than `mfence`.
    pub(super) fn fence(&mut self, full: bool) {
        if full {
            let thread = self.at.ins().get_pinned_reg(types::I64);
            let zero = self.long(0);
            let scratch = self.displaced((thread, offset_of!(ThreadInfo, result) as i32));
            self.at.ins().atomic_rmw(types::I64, TRUSTED, AtomicRmwOp::Add, scratch, zero);
        }
    }

    pub(super) fn copy(&mut self, ty: Type, value: Value) {
        let node = &self.graph[value];
        let [source, from, target, to, bytes] = self.operands(node);
        self.vacate_registers(value);
        let source = self.at.ins().iadd(source, from);
        let target = self.at.ins().iadd(target, to);
        if ty == Type::Ref && !self.fresh.contains(&node.args[2]) {
            self.mark_cards(target, bytes);
        }
        let copy = if ty == Type::Ref { Symbol::CopyReferences } else { Symbol::CopyBytes };
        self.call_leaf(copy, &[target, source, bytes], None);
    }

    /// Dirties every card of the `bytes` from `target` on.
    fn mark_cards(&mut self, target: clif::Value, bytes: clif::Value) {
        // Starting one byte early keeps both ends inside the array when nothing is copied.
        let before = self.at.ins().iadd_imm_s(target, -1);
        let end = self.at.ins().iadd(before, bytes);
        let first = self.card(before);
        let last = self.card(end);
        let (marking, card) = self.new_join(types::I64);
        let done = self.new_block(false);
        self.jump(marking, &[first]);
        self.at.goto_bottom(marking);
        self.dirty(card);
        let is_last = self.at.ins().icmp(IntCC::Equal, card, last);
        self.leave_if(is_last, done);
        let next = self.at.ins().iadd_imm_s(card, 1);
        self.jump(marking, &[next]);
        self.at.goto_bottom(done);
    }

    fn lock_word(&mut self) -> clif::Value {
        self.load_thread(types::I32, offset_of!(ThreadInfo, lock_word))
    }

    /// Leaves for `slow` unless `word` is this thread's thin lock with a re-entry count below `limit`.
    fn require_owner(&mut self, word: clif::Value, mine: clif::Value, limit: u32, slow: clif::Block) {
        let difference = self.at.ins().bxor(word, mine);
        // The rotation moves the tag to the top, where it counts as a large number like another owner.
        let count = self.at.ins().rotr_imm_u(difference, i64::from(status::PAYLOAD_SHIFT));
        let is_other = self.at.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, count, i64::from(limit));
        self.leave_if(is_other, slow);
    }

    /// Takes a free lock by compare-and-swap, or counts up one that the thread holds. All else is for the runtime.
    pub(super) fn lock(&mut self, node: Value) {
        let [object] = self.operands(&self.graph[node]);
        let rejoin = self.begin_rejoin(node);
        let held = self.new_block(false);
        let slow = self.new_block(true);
        let word = self.load(types::I32, object, STATUS_OFFSET);
        let mine = self.lock_word();
        self.leave_if(word, held);
        let found = self.at.ins().atomic_cas(TRUSTED, object, word, mine);
        self.leave_if(found, slow);
        self.rejoin(&rejoin, None);

        self.at.goto_bottom(held);
        self.require_owner(word, mine, status::COUNT_MASK / status::COUNT_ONE, slow);
        let deeper = self.at.ins().iadd_imm_s(word, i64::from(status::COUNT_ONE));
        self.store(deeper, object, STATUS_OFFSET);
        self.rejoin(&rejoin, None);
        self.end_rejoin(rejoin, slow, RuntimeCall::MonitorEnter, &[object]);
    }

    pub(super) fn unlock(&mut self, node: Value) {
        let [object] = self.operands(&self.graph[node]);
        let rejoin = self.begin_rejoin(node);
        let nested = self.new_block(false);
        let slow = self.new_block(true);
        let word = self.load(types::I32, object, STATUS_OFFSET);
        let mine = self.lock_word();
        let differs = self.at.ins().icmp(IntCC::NotEqual, word, mine);
        self.leave_if(differs, nested);
        let unlocked = self.int(0);
        self.store(unlocked, object, STATUS_OFFSET);
        self.rejoin(&rejoin, None);

        self.at.goto_bottom(nested);
        self.require_owner(word, mine, status::COUNT_MASK / status::COUNT_ONE + 1, slow);
        let shallower = self.at.ins().iadd_imm_s(word, -i64::from(status::COUNT_ONE));
        self.store(shallower, object, STATUS_OFFSET);
        self.rejoin(&rejoin, None);
        self.end_rejoin(rejoin, slow, RuntimeCall::MonitorExit, &[object]);
    }

    pub(super) fn start_locked(&mut self, count: u32, node: &Node) {
        let [object] = self.operands(node);
        let mine = self.lock_word();
        let word = self.at.ins().iadd_imm_s(mine, i64::from((count - 1) * status::COUNT_ONE));
        self.store(word, object, STATUS_OFFSET);
    }
}
