//! The compiler's copy of a method's profile.

use bytecode::Pc;
use layout::ClassId;
use rustc_hash::FxHashMap;

/// Which classes a value has had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Seen {
    #[default]
    Nothing,
    One(ClassId),
    Many,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueProfile {
    pub class: Seen,
    pub null_seen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassCounts {
    /// The most frequent first.
    pub rows: Vec<(ClassId, u32)>,
    /// How often the class was none of `rows`.
    pub overflow: u32,
    pub null_seen: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SiteProfile {
    /// For `Goto` and `Branch`.
    Branch { taken: u32, not_taken: u32 },
    /// In the order of the switch table.
    Switch { cases: Vec<u32>, default: u32 },
    /// `arguments` are the first two references after the receiver.
    Call { count: u32, receivers: ClassCounts, arguments: [ValueProfile; 2], result: ValueProfile },
    /// The operand of a cast or an `instanceof`, or the value of a reference array store.
    TypeCheck(ClassCounts),
}

/// Counting starts when a method turns warm, possibly in the middle of a loop. A site whose counts
/// are all zero is unknown, not untaken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MethodProfile {
    pub entries: u32,
    /// The first two reference parameters, the receiver included.
    pub parameters: [ValueProfile; 2],
    pub sites: FxHashMap<Pc, SiteProfile>,
}
