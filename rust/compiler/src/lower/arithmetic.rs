//! Arithmetic with Java's semantics.

use bytecode::{Kind, Type};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};

use super::{Lowering, clif_type};
use crate::ir::{Binary, Node, Stamp, Unary};
use crate::symbol::Symbol;

impl Lowering<'_> {
    /// Zero-extends an `Int`.
    pub(super) fn widen(&mut self, x: clif::Value) -> clif::Value {
        if self.type_of(x) == types::I64 { x } else { self.at.ins().uextend(types::I64, x) }
    }

    pub(super) fn unary(&mut self, op: Unary, node: &Node) -> clif::Value {
        let [x] = self.operands(node);
        let from = self.type_of(x);
        let to = node.kind.map_or(types::INVALID, clif_type);
        let ins = self.at.ins();
        let result = match op {
            Unary::Negate if from.is_float() => ins.fneg(x),
            Unary::Negate => ins.ineg(x),
            Unary::Abs if from.is_float() => ins.fabs(x),
            Unary::Abs => ins.iabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Rint => ins.nearest(x),
            Unary::Convert => match (from, to) {
                (types::I32, types::I64) => ins.sextend(to, x),
                (types::I64, types::I32) => x,
                (types::F32, types::F64) => ins.fpromote(to, x),
                (types::F64, types::F32) => ins.fdemote(to, x),
                _ if from.is_float() => ins.fcvt_to_sint_sat(to, x),
                _ => ins.fcvt_from_sint(to, x),
            },
            Unary::Narrow(ty) => {
                let narrow = ins.ireduce(if ty == Type::Byte { types::I8 } else { types::I16 }, x);
                if ty == Type::Char { self.at.ins().uextend(to, narrow) } else { self.at.ins().sextend(to, narrow) }
            }
            Unary::ZeroExtend => ins.uextend(to, x),
            Unary::Reinterpret => ins.bitcast(to, MemFlagsData::new(), x),
            Unary::BitCount => ins.popcnt(x),
            Unary::LeadingZeros => ins.clz(x),
            Unary::TrailingZeros => ins.ctz(x),
            Unary::ReverseBytes => ins.bswap(x),
        };
        if self.type_of(result) == to { result } else { self.at.ins().ireduce(to, result) }
    }

    pub(super) fn binary(&mut self, op: Binary, node: &Node) -> clif::Value {
        let [x, y] = self.operands(node);
        match (op, self.type_of(x)) {
            (Binary::Div | Binary::Rem, types::I32 | types::I64) => self.divide(op, node, x, y),
            (Binary::Rem, ty) => {
                let function = if ty == types::F32 { Symbol::FloatRemainder } else { Symbol::DoubleRemainder };
                let call = self.call_leaf(function, &[x, y], node.kind);
                self.at.func.dfg.first_result(call)
            }
            _ => self.arithmetic(op, x, y),
        }
    }

    /// An operation that is one instruction, on scalars or vectors.
    pub(super) fn arithmetic(&mut self, op: Binary, x: clif::Value, y: clif::Value) -> clif::Value {
        let is_float = self.type_of(x).lane_type().is_float();
        let ins = self.at.ins();
        match (op, is_float) {
            (Binary::Add, true) => ins.fadd(x, y),
            (Binary::Sub, true) => ins.fsub(x, y),
            (Binary::Mul, true) => ins.fmul(x, y),
            (Binary::Div, true) => ins.fdiv(x, y),
            (Binary::Min, true) => ins.fmin(x, y),
            (Binary::Max, true) => ins.fmax(x, y),

            (Binary::Add, _) => ins.iadd(x, y),
            (Binary::Sub, _) => ins.isub(x, y),
            (Binary::Mul, _) => ins.imul(x, y),
            (Binary::Div | Binary::Rem, _) => unreachable!("{op:?} takes several instructions"),
            (Binary::And, _) => ins.band(x, y),
            (Binary::Or, _) => ins.bor(x, y),
            (Binary::Xor, _) => ins.bxor(x, y),
            (Binary::Shl, _) => ins.ishl(x, y),
            (Binary::Shr, _) => ins.sshr(x, y),
            (Binary::Ushr, _) => ins.ushr(x, y),
            (Binary::RotateLeft, _) => ins.rotl(x, y),
            (Binary::Min, _) => ins.smin(x, y),
            (Binary::Max, _) => ins.smax(x, y),
            (Binary::MulHigh, _) => ins.smulhi(x, y),
            (Binary::UnsignedMulHigh, _) => ins.umulhi(x, y),
        }
    }

    fn divide(&mut self, op: Binary, node: &Node, x: clif::Value, y: clif::Value) -> clif::Value {
        let dividend = self.graph[node.args[0]].stamp;
        let divisor = self.graph[node.args[1]].stamp;
        if let Some(constant) = self.graph.as_constant(node.args[1]).filter(|constant| constant.unsigned_abs() > 1) {
            let magnitude = self.divide_by_constant(x, constant.unsigned_abs(), dividend.lo < 0);
            let quotient = if constant < 0 { self.at.ins().ineg(magnitude) } else { magnitude };
            if op == Binary::Div {
                return quotient;
            }
            let multiple = if constant.unsigned_abs().is_power_of_two() {
                self.at.ins().ishl_imm_u(magnitude, i64::from(constant.trailing_zeros()))
            } else {
                self.at.ins().imul(quotient, y)
            };
            return self.at.ins().isub(x, multiple);
        }
        if dividend.lo >= 0 && divisor.lo >= 0 {
            return if op == Binary::Div { self.at.ins().udiv(x, y) } else { self.at.ins().urem(x, y) };
        }
        if op == Binary::Rem {
            return self.at.ins().srem(x, y);
        }
        let may_be_minus_one = Stamp::range(-1, -1).is_within(divisor);
        if !may_be_minus_one {
            return self.at.ins().sdiv(x, y);
        }
        // The machine faults on the one quotient that overflows.
        let negate = self.new_block(true);
        let (join, result) = self.new_join(self.type_of(x));
        let is_minus_one = self.at.ins().icmp_imm_s(IntCC::Equal, y, -1);
        self.leave_if(is_minus_one, negate);
        let quotient = self.at.ins().sdiv(x, y);
        self.jump(join, &[quotient]);
        self.at.goto_bottom(negate);
        let negated = self.at.ins().ineg(x);
        self.jump(join, &[negated]);
        self.at.goto_bottom(join);
        result
    }

    /// Multiplies by the reciprocal (Granlund and Montgomery, 1994), for a divisor of at least 2.
    fn divide_by_constant(&mut self, x: clif::Value, divisor: u64, may_be_negative: bool) -> clif::Value {
        let bits = self.type_of(x).bits();
        let log = (divisor - 1).ilog2() + 1;
        let sign = self.at.ins().sshr_imm_u(x, i64::from(bits - 1));
        if divisor.is_power_of_two() {
            // A shift rounds down, so a negative dividend first gains `divisor - 1`.
            let bias = self.at.ins().ushr_imm_u(sign, i64::from(bits - log));
            let biased = self.at.ins().iadd(x, bias);
            return self.at.ins().sshr_imm_u(biased, i64::from(log));
        }
        let multiplier = self.long(((1_u128 << (bits - 1 + log)) / u128::from(divisor) + 1) as i64);
        let floor = if bits == 32 {
            let wide = self.at.ins().sextend(types::I64, x);
            let product = self.at.ins().imul(wide, multiplier);
            let shifted = self.at.ins().sshr_imm_u(product, i64::from(31 + log));
            self.at.ins().ireduce(types::I32, shifted)
        } else {
            let high = self.at.ins().smulhi(x, multiplier);
            let high = self.at.ins().iadd(high, x);
            self.at.ins().sshr_imm_u(high, i64::from(log - 1))
        };
        if may_be_negative { self.at.ins().isub(floor, sign) } else { floor }
    }

    pub(super) fn compare(&mut self, unordered: i8, node: &Node) -> clif::Value {
        let [x, y] = self.operands(node);
        let flags = match (self.graph.kind(node.args[0]), unordered > 0) {
            (Kind::Int | Kind::Long, _) => {
                [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|cc| self.at.ins().icmp(cc, x, y))
            }
            (_, true) => [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan].map(|cc| self.at.ins().fcmp(cc, x, y)),
            (_, false) => [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan].map(|cc| self.at.ins().fcmp(cc, x, y)),
        };
        let [greater, less] = flags.map(|flag| self.at.ins().uextend(types::I32, flag));
        self.at.ins().isub(greater, less)
    }
}
