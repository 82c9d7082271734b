//! Allocation from the thread's buffer.
//!
//! The buffer holds garbage, so the code writes every byte of a new object. It leaves out the zeroing of the words
//! that stores fill before anything can look at them:
//!
//! ```text
//! p = new Node            header
//! p.left = a              a           not zeroed
//! p.right = b             b           not zeroed
//! guard x != null         0, 0        `key` and `mark`, since the interpreter may take over here
//! p.key = x.key
//! ```

use std::mem::offset_of;
use std::ops::Range;

use bytecode::Type;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use layout::call::RuntimeCall;
use layout::object::{
    ALIGNMENT, CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MAX_SMALL_SIZE, STATUS_OFFSET, array_size,
};
use layout::thread::ZEROING_SLACK;
use layout::{ClassId, ThreadInfo};

use super::Lowering;
use crate::ir::{Graph, Node, Op, Value, element_shift};

/// A larger object is zeroed by a loop.
const LONGEST_UNROLLED: usize = 256;
const VECTOR: usize = 16;

/// For each byte of an object: whether a store in `following` writes it before anything can read it.
fn initialized_bytes(graph: &Graph, object: Value, size: usize, following: &[Value]) -> Vec<bool> {
    let mut is_written = vec![false; size];
    for node in following.iter().map(|&value| &graph[value]) {
        let is_harmless = node.state.is_none() && (node.op.is_removable() || matches!(node.op, Op::Store(_)));
        if !is_harmless {
            break;
        }
        if node.args.contains(&object) {
            let Some(bytes) = stored_bytes(graph, object, node).and_then(|bytes| is_written.get_mut(bytes)) else {
                break;
            };
            bytes.fill(true);
        }
    }
    is_written
}

/// The bytes of `object` that a node writes, if it is a store to a fixed place there.
fn stored_bytes(graph: &Graph, object: Value, node: &Node) -> Option<Range<usize>> {
    let Op::Store(access) = node.op else { return None };
    let index = match node.args[..] {
        [base, _] if base == object => 0,
        [base, index, _] if base == object => graph.as_constant(index)?,
        _ => return None,
    };
    let start = usize::try_from(index.checked_mul(1 << access.shift)?.checked_add(access.offset.into())?).ok()?;
    Some(start..start + access.ty.size())
}

impl Lowering<'_> {
    /// A small object with only its header written. `size` emits the size, once for each path.
    fn allocate(&mut self, class: clif::Value, size: impl Fn(&mut Self) -> clif::Value) -> clif::Value {
        let refill = self.new_block(true);
        let (join, object) = self.new_join(types::I64);
        let thread = self.at.ins().get_pinned_reg(types::I64);
        let top = self.load(types::I64, thread, offset_of!(ThreadInfo, tlab.top));
        let bytes = size(self);
        let new_top = self.at.ins().iadd(top, bytes);
        let end = self.load(types::I64, thread, offset_of!(ThreadInfo, tlab.end));
        let is_full = self.at.ins().icmp(IntCC::UnsignedGreaterThan, new_top, end);
        self.leave_if(is_full, refill);
        self.store(new_top, thread, offset_of!(ThreadInfo, tlab.top));
        self.jump(join, &[top]);

        self.at.goto_bottom(refill);
        let bytes = size(self);
        self.call_runtime(RuntimeCall::Allocate, &[bytes]);
        let memory = self.runtime_result(types::I64);
        self.jump(join, &[memory]);

        self.at.goto_bottom(join);
        let unlocked = self.int(0);
        self.store(unlocked, object, STATUS_OFFSET);
        self.store(class, object, CLASS_OFFSET);
        object
    }

    fn zero_vector(&mut self) -> clif::Value {
        let zeros = self.at.func.dfg.constants.insert(vec![0; VECTOR].into());
        self.at.ins().vconst(types::I64X2, zeros)
    }

    /// Zeroes the words from `start` on of which some byte is not `is_written`.
    fn zero_words(&mut self, object: clif::Value, start: usize, is_written: &[bool]) {
        let needs_zero =
            |offset: usize| is_written.get(offset..offset + ALIGNMENT).is_some_and(|word| word.contains(&false));
        let mut vector = None;
        let mut offset = start;
        while offset < is_written.len() {
            if needs_zero(offset) && needs_zero(offset + ALIGNMENT) {
                let zeros = *vector.get_or_insert_with(|| self.zero_vector());
                self.store(zeros, object, offset);
                offset += ALIGNMENT;
            } else if needs_zero(offset) {
                let zero = self.long(0);
                self.store(zero, object, offset);
            }
            offset += ALIGNMENT;
        }
    }

    /// Zeroes an object from `start` on, and up to [`ZEROING_SLACK`] bytes past its `size`.
    fn zero_in_loop(&mut self, object: clif::Value, start: usize, size: clif::Value) {
        let first = self.at.ins().iadd_imm_u(object, start as i64);
        let end = self.at.ins().iadd(object, size);
        let zeros = self.zero_vector();
        let (again, next) = self.new_join(types::I64);
        let done = self.new_block(false);
        self.jump(again, &[first]);
        self.at.goto_bottom(again);
        (0..ZEROING_SLACK).step_by(VECTOR).for_each(|offset| self.store(zeros, next, offset));
        let next = self.at.ins().iadd_imm_u(next, ZEROING_SLACK as i64);
        let goes_on = self.at.ins().icmp(IntCC::UnsignedLessThan, next, end);
        self.at.ins().brif(goes_on, again, &[next.into()], done, &[]);
        self.at.goto_bottom(done);
    }

    /// Allocates `value`, and zeroes it from `start` on as far as the nodes that follow it do not write it.
    fn new_of_size(
        &mut self,
        class: clif::Value,
        extent: Range<usize>,
        value: Value,
        following: &[Value],
    ) -> clif::Value {
        let size = |this: &mut Self| this.long(extent.end as i64);
        let object = self.allocate(class, size);
        if extent.end > LONGEST_UNROLLED {
            let size = size(self);
            self.zero_in_loop(object, extent.start, size);
        } else {
            self.zero_words(object, extent.start, &initialized_bytes(self.graph, value, extent.end, following));
        }
        self.fresh.push(value);
        object
    }

    pub(super) fn new_instance(&mut self, class: ClassId, size: u32, value: Value, following: &[Value]) -> clif::Value {
        let class = self.class_immediate(class);
        self.new_of_size(class, HEADER_SIZE..size as usize, value, following)
    }

    pub(super) fn new_array(&mut self, ty: Type, value: Value, following: &[Value]) -> clif::Value {
        let node = &self.graph[value];
        let shift = element_shift(ty);
        let class = match self.graph.as_class(node.args[0]) {
            Some(class) => self.class_immediate(class),
            None => self.operand(node.args[0]),
        };
        let length = self.operand(node.args[1]);
        // The length is stored as a whole word, with the padding after it.
        if let Some(constant) = self.graph.as_constant(node.args[1]).filter(|_| node.state.is_none()) {
            let array =
                self.new_of_size(class, ELEMENTS_OFFSET..array_size(constant as usize, shift), value, following);
            let length = self.long(constant);
            self.store(length, array, LENGTH_OFFSET);
            return array;
        }
        let rejoin = self.begin_rejoin(value);
        let slow = self.new_block(true);
        let longest = (MAX_SMALL_SIZE - ELEMENTS_OFFSET) >> shift;
        let is_large = self.at.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, longest as i64);
        self.leave_if(is_large, slow);
        let wide_length = self.widen(length);
        let overhead = self.long((ELEMENTS_OFFSET + ALIGNMENT - 1) as i64);
        let unaligned = self.indexed(overhead, wide_length, shift);
        let size = self.at.ins().band_imm_s(unaligned, -(ALIGNMENT as i64));
        let array = self.allocate(class, |_| size);
        self.store(wide_length, array, LENGTH_OFFSET);
        self.zero_in_loop(array, ELEMENTS_OFFSET, size);
        self.rejoin(&rejoin, Some(array));
        self.at.goto_bottom(slow);
        let class = self.operand(node.args[0]);
        self.end_rejoin(rejoin, slow, RuntimeCall::NewArray, &[class, length]).expect("an allocation has a result")
    }

    pub(super) fn new_box(&mut self, class: ClassId, ty: Type, offset: u16, size: u16, node: &Node) -> clif::Value {
        let [lowest, highest] = [2, 3].map(|index| self.graph.as_constant(node.args[index]).unwrap_or(0));
        let cached = self.new_block(false);
        let (join, result) = self.new_join(types::I64);
        let value = self.operand(node.args[0]);
        let index = self.at.ins().iadd_imm_s(value, -lowest);
        let is_cached = self.at.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, index, highest - lowest);
        self.leave_if(is_cached, cached);
        let class = self.class_immediate(class);
        let object = self.allocate(class, |this| this.long(size.into()));
        let mut is_written = vec![false; size.into()];
        is_written[offset.into()..][..ty.size()].fill(true);
        self.zero_words(object, HEADER_SIZE, &is_written);
        self.store_typed(ty, value, (object, offset.into()));
        self.jump(join, &[object]);

        self.at.goto_bottom(cached);
        let cache = self.operand(node.args[1]);
        let element = self.indexed(cache, index, element_shift(Type::Ref));
        let object = self.load(types::I64, element, ELEMENTS_OFFSET);
        self.jump(join, &[object]);
        self.at.goto_bottom(join);
        result
    }
}
