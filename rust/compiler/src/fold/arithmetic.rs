//! Constant folding and algebraic identities, with Java's semantics.

use std::cmp::Ordering;

use bytecode::{Kind, Type};

use super::Folder;
use crate::ir::{Binary, Node, Op, Stamp, Unary, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Less,
    Equal,
    Greater,
    /// One of the two is NaN.
    Unordered,
}

fn to_float(kind: Kind, bits: i64) -> f64 {
    if kind == Kind::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// `None` for NaN, whose bits are left to the machine.
fn from_float(kind: Kind, value: f64) -> Option<i64> {
    let bits = if kind == Kind::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 };
    (!value.is_nan()).then_some(bits)
}

fn evaluate_unary(op: Unary, from: Kind, to: Kind, x: i64) -> Option<i64> {
    let unsigned = if from == Kind::Int { u64::from(x as u32) } else { x as u64 };
    let unused_bits = if from == Kind::Int { 32 } else { 0 };
    Some(match op {
        Unary::Reinterpret if from != Kind::Ref => x,
        Unary::Convert if from.is_float() && to == Kind::Int => (to_float(from, x) as i32).into(),
        Unary::Convert if from.is_float() && to == Kind::Long => to_float(from, x) as i64,
        Unary::Convert if from.is_float() => from_float(to, to_float(from, x))?,
        Unary::Convert if to == Kind::Float => (x as f32).to_bits().into(),
        Unary::Convert if to == Kind::Double => (x as f64).to_bits() as i64,
        Unary::Negate if from.is_float() => from_float(to, -to_float(from, x))?,
        Unary::Sqrt => from_float(to, to_float(from, x).sqrt())?,
        _ if from.is_float() => return None,
        Unary::Convert => x,
        Unary::Negate => x.wrapping_neg(),
        Unary::Abs => x.wrapping_abs(),
        Unary::Narrow(Type::Byte) => (x as i8).into(),
        Unary::Narrow(Type::Char) => (x as u16).into(),
        Unary::Narrow(Type::Short) => (x as i16).into(),
        Unary::ZeroExtend => unsigned as i64,
        Unary::BitCount => unsigned.count_ones().into(),
        Unary::LeadingZeros => (unsigned.leading_zeros() - unused_bits).into(),
        Unary::TrailingZeros => unsigned.trailing_zeros().min(64 - unused_bits).into(),
        Unary::ReverseBytes => (unsigned.swap_bytes() >> unused_bits) as i64,
        _ => return None,
    })
}

/// An `Int` result may need wrapping. Doubles are wide enough to round a float operation correctly.
fn evaluate_binary(op: Binary, kind: Kind, x: i64, y: i64) -> Option<i64> {
    if kind.is_float() {
        let x = to_float(kind, x);
        let y = to_float(kind, y);
        return match op {
            Binary::Add => from_float(kind, x + y),
            Binary::Sub => from_float(kind, x - y),
            Binary::Mul => from_float(kind, x * y),
            Binary::Div => from_float(kind, x / y),
            _ => None,
        };
    }
    let count = y as u32 & if kind == Kind::Int { 31 } else { 63 };
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div if y != 0 => x.wrapping_div(y),
        Binary::Rem if y != 0 => x.wrapping_rem(y),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << count,
        Binary::Shr => x >> count,
        Binary::Ushr if kind == Kind::Int => (x as u32 >> count).into(),
        Binary::Ushr => (x as u64 >> count) as i64,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        _ => return None,
    })
}

impl Folder<'_> {
    pub(super) fn fold_unary(&mut self, op: Unary, node: &mut Node) -> Option<Value> {
        let x = node.args[0];
        let kind = node.kind?;
        let from = self.graph.kind(x);
        if let Some(bits) = self.graph.as_constant(x) {
            return evaluate_unary(op, from, kind, bits).map(|bits| self.graph.constant(kind, bits));
        }
        let inner = &self.graph[x];
        let origin = inner.args.first().copied().filter(|&origin| self.graph[origin].kind == Some(kind));
        match (op, inner.op) {
            (Unary::Narrow(ty), _) if self.stamp(x).is_within(Stamp::of_type(ty)) => Some(x),
            (Unary::Abs, _) if !kind.is_float() && self.stamp(x).lo >= 0 => Some(x),
            (Unary::Convert, Op::Unary(Unary::Convert | Unary::ZeroExtend))
                if (from, kind) == (Kind::Long, Kind::Int) =>
            {
                origin
            }
            (Unary::Reinterpret, Op::Unary(Unary::Reinterpret)) | (Unary::Negate, Op::Unary(Unary::Negate)) => origin,
            _ => None,
        }
    }

    pub(super) fn fold_binary(&mut self, op: Binary, node: &mut Node) -> Option<Value> {
        let kind = node.kind?;
        if !kind.is_float() && op.commutes() && self.graph.as_constant(node.args[0]).is_some() {
            node.args.swap(0, 1);
        }
        let x = node.args[0];
        let y = node.args[1];
        match (self.graph.as_constant(x), self.graph.as_constant(y)) {
            (Some(x), Some(y)) => evaluate_binary(op, kind, x, y).map(|bits| self.graph.constant(kind, bits)),
            (_, Some(bits)) if kind.is_float() => {
                // Dividing by a power of two is exactly multiplying by its reciprocal.
                let divisor = to_float(kind, bits);
                let is_power_of_two = divisor.to_bits() << 12 == 0;
                let has_normal_reciprocal = (1e-30..1e30).contains(&divisor.abs());
                if op == Binary::Div && is_power_of_two && has_normal_reciprocal {
                    node.op = Op::Binary(Binary::Mul);
                    node.args[1] = self.graph.constant(kind, from_float(kind, 1.0 / divisor)?);
                }
                None
            }
            _ if kind.is_float() => None,
            (_, Some(constant)) => self.fold_with_constant(op, node, constant),
            _ => {
                if let Some(args) = self.as_rotation(op, x, y).or_else(|| self.as_rotation(op, y, x)) {
                    *node = Node::new(Op::Binary(Binary::RotateLeft), Some(kind), &args);
                    return None;
                }
                self.fold_variables(op, kind, x, y)
            }
        }
    }

    /// The value and the count, if `op` joins opposite shifts of one value that together rotate it.
    fn as_rotation(&self, op: Binary, left: Value, right: Value) -> Option<[Value; 2]> {
        let left = &self.graph[left];
        let right = &self.graph[right];
        let are_opposite_shifts = left.op == Op::Binary(Binary::Shl) && right.op == Op::Binary(Binary::Ushr);
        if !are_opposite_shifts || left.args[0] != right.args[0] {
            return None;
        }
        let bits = if left.kind? == Kind::Int { 32 } else { 64 };
        let is_whole = |count: Value| self.graph.as_constant(count).is_some_and(|count| count % bits == 0);
        let complements = |a: Value, b: Value| match (self.graph[a].op, &self.graph[a].args[..]) {
            (Op::Unary(Unary::Negate), &[count]) => count == b,
            (Op::Binary(Binary::Sub), &[whole, count]) => count == b && is_whole(whole),
            _ => false,
        };
        let a = left.args[1];
        let b = right.args[1];
        // With a count of zero the halves overlap, which only `Or` tolerates.
        let rotates = match self.graph.as_constant(a).zip(self.graph.as_constant(b)) {
            Some((a, b)) => {
                (a + b) % bits == 0 && a % bits != 0 && matches!(op, Binary::Or | Binary::Xor | Binary::Add)
            }
            None => op == Binary::Or && (complements(a, b) || complements(b, a)),
        };
        rotates.then_some([left.args[0], a])
    }

    fn fold_variables(&mut self, op: Binary, kind: Kind, x: Value, y: Value) -> Option<Value> {
        match op {
            Binary::Xor if x == y => Some(self.graph.constant(kind, 0)),
            Binary::And | Binary::Or if x == y => Some(x),
            Binary::Sub => {
                let (left, a) = self.graph.as_sum(x);
                let (right, b) = self.graph.as_sum(y);
                if left == right {
                    return Some(self.graph.constant(kind, a.wrapping_sub(b)));
                }
                let sum = &self.graph[x];
                let position = sum.args.iter().position(|&term| term == y);
                position.filter(|_| sum.op == Op::Binary(Binary::Add)).map(|position| sum.args[1 - position])
            }
            Binary::Min | Binary::Max => {
                let left = self.stamp(x);
                let right = self.stamp(y);
                let ordered = (x == y || left.hi <= right.lo).then_some((x, y));
                let (least, most) = ordered.or((right.hi <= left.lo).then_some((y, x)))?;
                Some(if op == Binary::Min { least } else { most })
            }
            _ => None,
        }
    }

    fn fold_with_constant(&mut self, op: Binary, node: &mut Node, constant: i64) -> Option<Value> {
        let x = node.args[0];
        let kind = node.kind?;
        let is_low_mask = constant & constant.wrapping_add(1) == 0;
        let count_mask = if kind == Kind::Int { 31 } else { 63 };
        let log = (constant > 0 && constant.count_ones() == 1).then(|| i64::from(constant.trailing_zeros()));
        let inner = &self.graph[x];
        // In `(y op nested) op constant`, the two constants can be combined.
        let nested = (inner.op == node.op).then(|| self.graph.as_constant(inner.args[1])).flatten();
        let (op, x, constant) = match (op, constant) {
            (Binary::Add | Binary::Sub | Binary::Or | Binary::Xor, 0) | (Binary::Mul | Binary::Div, 1) => {
                return Some(x);
            }
            (Binary::And, -1) => return Some(x),
            (Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft, _) if constant & count_mask == 0 => {
                return Some(x);
            }
            (Binary::Mul | Binary::And, 0) | (Binary::Rem, 1 | -1) => return Some(self.graph.constant(kind, 0)),
            (Binary::And, _) if is_low_mask && self.stamp(x).is_within(Stamp::range(0, constant)) => {
                return Some(x);
            }
            (Binary::Min | Binary::Max, _) => return self.fold_variables(op, kind, x, node.args[1]),
            (Binary::Sub, _) => (Binary::Add, x, constant.wrapping_neg()),
            (Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor, _) if let Some(nested) = nested => {
                (op, inner.args[0], evaluate_binary(op, kind, nested, constant)?)
            }
            (Binary::Mul, _) => (Binary::Shl, x, log?),
            (Binary::Div, _) if self.stamp(x).lo >= 0 => (Binary::Shr, x, log?),
            (Binary::Rem, _) if self.stamp(x).lo >= 0 => (Binary::And, x, (1 << log?) - 1),
            _ => return None,
        };
        let constant_kind = if matches!(op, Binary::Shl | Binary::Shr) { Kind::Int } else { kind };
        *node = Node::new(Op::Binary(op), Some(kind), &[x, self.graph.constant(constant_kind, constant)]);
        self.fold_binary(op, node)
    }

    pub(super) fn fold_compare(&mut self, unordered: i8, x: Value, y: Value) -> Option<Value> {
        let result = match self.order_of_constants(x, y)? {
            Order::Less => -1,
            Order::Equal => 0,
            Order::Greater => 1,
            Order::Unordered => unordered,
        };
        Some(self.graph.int(result.into()))
    }

    /// `None` unless both are constants.
    pub(super) fn order_of_constants(&self, x: Value, y: Value) -> Option<Order> {
        let kind = self.graph.kind(x);
        let x = self.graph.as_constant(x)?;
        let y = self.graph.as_constant(y)?;
        let ordering =
            if kind.is_float() { to_float(kind, x).partial_cmp(&to_float(kind, y)) } else { Some(x.cmp(&y)) };
        Some(match ordering {
            Some(Ordering::Less) => Order::Less,
            Some(Ordering::Equal) => Order::Equal,
            Some(Ordering::Greater) => Order::Greater,
            None => Order::Unordered,
        })
    }
}
