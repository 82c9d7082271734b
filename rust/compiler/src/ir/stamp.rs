//! What is known about a value: an integer's range, or a reference's class and nullness.

use bytecode::{Kind, Type};
use layout::ClassId;

use super::ids::{NULL, Value};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The least and the greatest value of an integer, both included.
    pub lo: i64,
    pub hi: i64,
    /// Unless the reference is null, it is an instance of this class.
    pub class: Option<ClassId>,
    /// Whether it is an instance of `class` itself, and not of a subclass.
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

    /// A reference with a declared class. The verifier does not enforce interfaces, so those prove nothing.
    pub fn declared(world: &World, class: Option<ClassId>) -> Stamp {
        match class.filter(|&class| !world.ends_in_interface(class)) {
            Some(class) => Stamp { class: Some(class), exact: world.class(class).is_exact, ..Stamp::ANY },
            None => Stamp::ANY,
        }
    }

    /// A parameter or result that a method of `holder` declares with this descriptor.
    pub fn described(world: &World, holder: ClassId, descriptor: &str) -> Stamp {
        if Type::of(descriptor) != Some(Type::Ref) || descriptor == Type::Ref.descriptor() {
            return Stamp::ANY;
        }
        Stamp::declared(world, world.env.find_class(Some(holder), bytecode::class_name(descriptor)))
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
        let keeps_own_class = match (self.class, other.class) {
            (_, None) => true,
            (None, _) => false,
            _ if self.exact => true,
            _ if other.exact => false,
            (Some(mine), Some(theirs)) => {
                let is_unrelated_interface = || world.class(theirs).is_interface && !world.is_subtype(theirs, mine);
                world.is_subtype(mine, theirs) || is_unrelated_interface()
            }
        };
        Stamp {
            lo: self.lo.max(other.lo),
            hi: self.hi.min(other.hi),
            non_null: self.non_null || other.non_null,
            ..if keeps_own_class { self } else { other }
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

    /// What is known of a value that is one of several. A null among them leaves the class of the others intact.
    pub fn of_alternatives(alternatives: impl IntoIterator<Item = (Value, Stamp)>, world: &World) -> Stamp {
        let mut has_null = false;
        let others = alternatives.into_iter().filter(|&(value, _)| {
            has_null |= value == NULL;
            value != NULL
        });
        let stamp = others.map(|(_, stamp)| stamp).reduce(|all, next| all.or(next, world)).unwrap_or(Stamp::ANY);
        Stamp { non_null: stamp.non_null && !has_null, ..stamp }
    }
}
