//! What the VM says about a piece of code or a class. A type is given by its descriptor.

use std::ops::Range;

use bytecode::Name;
use layout::ClassId;

/// A compiled method. Offsets count from `address`.
pub struct Function {
    /// For tools that show one name for all of it.
    pub symbol: String,
    pub address: usize,
    pub size: u32,
    /// The instructions that open the frame and work in it. Before them come no-ops, and after them the routines that
    /// they call, which have no frame.
    pub body: Range<u32>,
    /// The offset of each `ret` that follows the closing of the frame.
    pub returns: Vec<u32>,
    /// The compiled method first. A scope comes after its caller.
    pub scopes: Vec<Scope>,
    /// In order, from offset 0. Each lasts until the next.
    pub lines: Vec<Line>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Method {
    /// `a.B.m`.
    pub name: String,
    /// `a/B.java`.
    pub file: String,
    pub descriptor: Name,
}

/// One copy of a method: the compiled one, or one that is inlined.
pub struct Scope {
    pub method: Method,
    pub inlined_at: Option<Call>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy)]
pub struct Call {
    /// An index into [`Function::scopes`].
    pub scope: usize,
    pub line: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub start: u32,
    /// An index into [`Function::scopes`].
    pub scope: usize,
    pub number: Option<u32>,
}

pub struct Variable {
    pub name: Name,
    pub descriptor: Name,
    pub is_parameter: bool,
    /// At other offsets its value is not known.
    pub places: Vec<(Range<u32>, Place)>,
}

/// Where a variable's value is.
#[derive(Clone, Copy)]
pub enum Place {
    /// This many words below the frame pointer.
    Slot(u32),
    /// In the register for this integer argument of a Java call.
    IntegerArgument(usize),
    FloatArgument(usize),
    Memory(usize),
    Constant(u64),
}

pub struct Class {
    /// `a.B`.
    pub name: String,
    pub id: ClassId,
    /// Of an instance.
    pub size: usize,
    /// Those of an instance, inherited ones included, by offset.
    pub fields: Vec<Field>,
    /// The address from which the offsets of the static fields count.
    pub mirror: usize,
    pub statics: Vec<Field>,
}

pub struct Field {
    pub name: Name,
    pub descriptor: Name,
    pub offset: usize,
}

impl Function {
    /// Each of its lines, with the offsets that it covers.
    pub(crate) fn line_ranges(&self) -> impl Iterator<Item = (Range<u32>, Line)> {
        let ends = self.lines.iter().skip(1).map(|line| line.start).chain([self.size]);
        self.lines.iter().zip(ends).map(|(&line, end)| (line.start..end, line))
    }
}

/// A name as the tools' formats can hold it. Java allows null characters in names, and line breaks.
pub(crate) fn printable(name: &str) -> Vec<u8> {
    name.replace(char::is_control, "?").into_bytes()
}
