//! Interval arithmetic: the range of an integer node's result, from those of its operands.
//!
//! Ranges are worked out as if nothing wrapped. If the result does not fit its kind, nothing is known.

use bytecode::Kind;

use super::graph::{Graph, Node};
use super::ids::Value;
use super::op::{Binary, Op, Unary};
use super::stamp::Stamp;

/// The range of an integer operation's result, given those of its operands.
pub fn infer_range(graph: &Graph, node: &Node, mut of: impl FnMut(Value) -> Stamp) -> Option<Stamp> {
    let kind = node.kind.filter(|kind| matches!(kind, Kind::Int | Kind::Long))?;
    let (lo, hi) = match node.op {
        Op::Binary(op) => binary_range(op, kind, of(node.args[0]), of(node.args[1]))?,
        Op::Unary(Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros) => (0, 64),
        Op::Unary(op) if !graph.kind(node.args[0]).is_float() => {
            let (lo, hi) = wide(of(node.args[0]));
            match op {
                Unary::Convert => (lo, hi),
                Unary::Negate => (-hi, -lo),
                Unary::Abs => (0, hi.max(-lo)),
                Unary::Narrow(ty) => wide(Stamp::of_type(ty)),
                Unary::ZeroExtend if lo >= 0 => (lo, hi),
                Unary::ZeroExtend => (0, u32::MAX.into()),
                _ => return None,
            }
        }
        Op::Select(_) => {
            let first = of(node.args[2]);
            let second = of(node.args[3]);
            (first.lo.min(second.lo).into(), first.hi.max(second.hi).into())
        }
        Op::Compare(_) => (-1, 1),
        Op::Length | Op::ClassOf => (0, i32::MAX.into()),
        _ => return None,
    };
    let range = Stamp::range(lo.try_into().ok()?, hi.try_into().ok()?);
    range.is_within(Stamp::of_kind(kind)).then_some(range)
}

/// The bounds in a type that no operation on two of them overflows.
fn wide(stamp: Stamp) -> (i128, i128) {
    (stamp.lo.into(), stamp.hi.into())
}

/// The range of the mathematical result. The caller discards one that would wrap.
fn binary_range(op: Binary, kind: Kind, left: Stamp, right: Stamp) -> Option<(i128, i128)> {
    // The left operand is in a..=b, and the right one in c..=d.
    let (a, b) = wide(left);
    let (c, d) = wide(right);
    let bits = if kind == Kind::Int { 32 } else { 64 };
    let count = (c == d).then_some((c & (bits - 1)) as u32);
    let span = |corners: [i128; 4]| Some((corners.into_iter().min()?, corners.into_iter().max()?));
    Some(match op {
        Binary::Add => (a + c, b + d),
        Binary::Sub => (a - d, b - c),
        Binary::Mul => span([a * c, a * d, b * c, b * d])?,
        Binary::Div if c > 0 && d > 0 => span([a / c, a / d, b / c, b / d])?,
        Binary::Rem => {
            let most = c.abs().max(d.abs()).max(1) - 1;
            (if a < 0 { -most } else { 0 }, b.clamp(0, most))
        }
        Binary::And if a >= 0 && c >= 0 => (0, b.min(d)),
        Binary::And if a >= 0 => (0, b),
        Binary::And if c >= 0 => (0, d),
        Binary::Or | Binary::Xor if a >= 0 && c >= 0 => {
            (0, (b.max(d).max(0) as u128 + 1).next_power_of_two() as i128 - 1)
        }
        Binary::Shl => (a << count?, b << count?),
        Binary::Shr | Binary::Ushr if a >= 0 && count.is_none() => (0, b),
        Binary::Shr => (a >> count?, b >> count?),
        Binary::Ushr if a >= 0 => (a >> count?, b >> count?),
        Binary::Ushr => (0, ((1 << bits) - 1) >> count?),
        Binary::Min => (a.min(c), b.min(d)),
        Binary::Max => (a.max(c), b.max(d)),
        _ => return None,
    })
}
