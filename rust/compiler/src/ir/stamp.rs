//! What is known about a value: an integer's range, or a reference's class and nullness.

use bytecode::{Kind, Type};
use layout::ClassId;

use super::{Binary, Graph, Node, Op, Unary, Value};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub lo: i64,
    pub hi: i64,
    /// Unless the reference is null, it is an instance of this class.
    pub class: Option<ClassId>,
    /// And not of a subclass.
    pub exact: bool,
    pub non_null: bool,
}

impl Stamp {
    pub const ANY: Stamp = Stamp::range(i64::MIN, i64::MAX);
    pub const NON_NULL: Stamp = Stamp { non_null: true, ..Stamp::ANY };

    pub const fn range(lo: i64, hi: i64) -> Stamp {
        Stamp { lo, hi, class: None, exact: false, non_null: false }
    }

    pub fn exactly(class: ClassId) -> Stamp {
        Stamp { class: Some(class), exact: true, ..Stamp::NON_NULL }
    }

    pub fn of_kind(kind: Kind) -> Stamp {
        if kind == Kind::Int { Stamp::of_type(Type::Int) } else { Stamp::ANY }
    }

    pub fn of_type(ty: Type) -> Stamp {
        match ty {
            // `Unsafe` can put any byte in a boolean.
            Type::Boolean => Stamp::range(0, u8::MAX.into()),
            Type::Byte => Stamp::range(i8::MIN.into(), i8::MAX.into()),
            Type::Char => Stamp::range(0, u16::MAX.into()),
            Type::Short => Stamp::range(i16::MIN.into(), i16::MAX.into()),
            Type::Int => Stamp::range(i32::MIN.into(), i32::MAX.into()),
            _ => Stamp::ANY,
        }
    }

    pub fn exact_class(self) -> Option<ClassId> {
        self.class.filter(|_| self.exact)
    }

    pub fn is_within(self, other: Stamp) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// What is known when both hold. Of two unrelated classes, the other's wins unless it is an interface.
    pub fn and(self, other: Stamp, world: &World) -> Stamp {
        let keep = match (self.class, other.class) {
            (_, None) => true,
            (None, _) => false,
            (Some(mine), Some(theirs)) => {
                self.exact
                    || !other.exact
                        && (world.is_subtype(mine, theirs)
                            || world.class(theirs).is_interface && !world.is_subtype(theirs, mine))
            }
        };
        Stamp {
            lo: self.lo.max(other.lo),
            hi: self.hi.min(other.hi),
            non_null: self.non_null || other.non_null,
            ..if keep { self } else { other }
        }
    }

    /// What is known when either holds.
    pub fn or(self, other: Stamp, world: &World) -> Stamp {
        let class = self.class.zip(other.class).and_then(|(mine, theirs)| {
            if world.is_subtype(mine, theirs) {
                return Some(theirs);
            }
            std::iter::successors(Some(mine), |&class| world.class(class).superclass)
                .find(|&class| world.is_subtype(theirs, class))
        });
        Stamp {
            lo: self.lo.min(other.lo),
            hi: self.hi.max(other.hi),
            class,
            exact: self.exact && other.exact && self.class == other.class,
            non_null: self.non_null && other.non_null,
        }
    }

    /// What is known of a value that is one of several.
    pub fn of_alternatives(alternatives: impl IntoIterator<Item = (Value, Stamp)>, world: &World) -> Stamp {
        let mut has_null = false;
        let others = alternatives.into_iter().filter(|&(value, _)| {
            has_null |= value == super::NULL;
            value != super::NULL
        });
        let stamp = others.map(|(_, stamp)| stamp).reduce(|all, next| all.or(next, world)).unwrap_or(Stamp::ANY);
        Stamp { non_null: stamp.non_null && !has_null, ..stamp }
    }

    /// The range of an integer operation's result, given those of its operands.
    pub fn infer(graph: &Graph, node: &Node, mut of: impl FnMut(Value) -> Stamp) -> Option<Stamp> {
        let kind = node.kind.filter(|kind| matches!(kind, Kind::Int | Kind::Long))?;
        let (lo, hi) = match node.op {
            Op::Binary(op) => binary_range(op, kind, of(node.args[0]), of(node.args[1]))?,
            Op::Unary(Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros) => (0, 64),
            Op::Unary(op) if !graph.kind(node.args[0]).is_float() => {
                let (lo, hi) = of(node.args[0]).wide();
                match op {
                    Unary::Convert => (lo, hi),
                    Unary::Negate => (-hi, -lo),
                    Unary::Abs => (0, hi.max(-lo)),
                    Unary::Narrow(ty) => Stamp::of_type(ty).wide(),
                    Unary::ZeroExtend if lo >= 0 => (lo, hi),
                    Unary::ZeroExtend => (0, u32::MAX.into()),
                    _ => return None,
                }
            }
            Op::Select(_) => {
                let first = of(node.args[2]).wide();
                let second = of(node.args[3]).wide();
                (first.0.min(second.0), first.1.max(second.1))
            }
            Op::Compare(_) => (-1, 1),
            Op::Length | Op::ClassOf => (0, i32::MAX.into()),
            _ => return None,
        };
        let range = Stamp::range(lo.try_into().ok()?, hi.try_into().ok()?);
        range.is_within(Stamp::of_kind(kind)).then_some(range)
    }

    fn wide(self) -> (i128, i128) {
        (self.lo.into(), self.hi.into())
    }
}

/// The range of the mathematical result. The caller discards one that would wrap.
fn binary_range(op: Binary, kind: Kind, left: Stamp, right: Stamp) -> Option<(i128, i128)> {
    let (a, b) = left.wide();
    let (c, d) = right.wide();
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
