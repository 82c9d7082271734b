//! What compiled code names that is at another place in each run.
//!
//! The graph never holds a class id or an address as a number, so no pass can compute with one. Lowering turns a symbol
//! into an immediate, and for code that is to be saved it also notes where that is.

use layout::ClassId;
use layout::class::MethodId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    /// The id itself. It is the only symbol of 32 bits.
    Class(ClassId),
    Record(ClassId),
    Mirror(ClassId),
    Method(MethodId),
    /// What a method's calls and loops are counted in.
    Countdown(MethodId),
    /// The function behind a method that is a leaf.
    Leaf(MethodId),
    /// A function that fills a profile. Code that calls one is not saved.
    Probe(usize),
    ClassBase,
    CardBase,
    RuntimeStub,
    IntegerRuntimeStub,
    CopyReferences,
    CopyBytes,
    FloatRemainder,
    DoubleRemainder,
}

impl Symbol {
    /// The bytes that its value takes in the code.
    pub fn size(self) -> usize {
        if matches!(self, Symbol::Class(_)) { size_of::<ClassId>() } else { size_of::<usize>() }
    }
}

/// A place in the code that holds a symbol's value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SymbolUse {
    pub offset: u32,
    pub symbol: Symbol,
}

pub(crate) extern "C" fn float_remainder(x: f32, y: f32) -> f32 {
    x % y
}

pub(crate) extern "C" fn double_remainder(x: f64, y: f64) -> f64 {
    // Scripting languages take remainders of whole numbers this way, and `fmod` goes bit by bit.
    let whole_x = x as u64;
    let whole_y = y as u64;
    let are_whole = whole_x as f64 == x && whole_y as f64 == y && (whole_x | whole_y) >> f64::MANTISSA_DIGITS == 0;
    if are_whole && whole_x != 0 && whole_y != 0 { (whole_x % whole_y) as f64 } else { x % y }
}
