//! A method body in register code, with the symbolic tables that its operations index.
//!
//! A `Code` is self-contained. It has no subroutines, and a synchronized method locks and unlocks
//! by explicit operations, so a frame is nothing but its registers and its position.
//!
//! Operations name entries of the tables, and the tables name operations, so `op` is part of this module. The other
//! files each give `Code` the methods for one subject.

mod check;
mod cleanup;
mod digest;
mod disassemble;
mod edit;
mod liveness;
mod locks;
mod op;

use std::sync::Arc;

pub use cleanup::Sequel;
pub use digest::digest;
pub use liveness::Liveness;
pub use op::{Args, BinaryOp, Condition, Index, InvokeKind, Op, Operand, Pc, Reg};

use crate::{Kind, Name};

/// A symbolic reference to a field or a method.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef {
    pub class: Name,
    pub name: Name,
    pub descriptor: Name,
    /// Whether `class` must be an interface; `None` where the format does not say.
    pub interface: Option<bool>,
}

/// A loadable constant (JVMS 4.4).
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// UTF-16, since a Java string may hold lone surrogates.
    String(Arc<[u16]>),
    /// An internal class name.
    Class(Name),
    MethodType(Name),
    /// `kind` is the reference kind of JVMS 5.4.3.5.
    MethodHandle {
        kind: u8,
        member: MemberRef,
    },
    /// Computed once per class; `key` tells a class's dynamic constants apart.
    Dynamic {
        key: u32,
        bootstrap: Arc<Bootstrap>,
    },
}

impl Constant {
    /// Like `==`, but floats compare by their bits, so that 0.0 is not -0.0 and a NaN is itself.
    pub fn is_same(&self, other: &Constant) -> bool {
        match (self, other) {
            (Constant::Float(mine), Constant::Float(theirs)) => mine.to_bits() == theirs.to_bits(),
            (Constant::Double(mine), Constant::Double(theirs)) => mine.to_bits() == theirs.to_bits(),
            (Constant::Dynamic { key, bootstrap }, Constant::Dynamic { key: their_key, bootstrap: theirs }) => {
                key == their_key && (Arc::ptr_eq(bootstrap, theirs) || bootstrap.is_same(theirs))
            }
            _ => self == other,
        }
    }
}

/// How to link a dynamic call site or compute a dynamic constant.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Bootstrap {
    /// A [`Constant::MethodHandle`].
    pub method: Constant,
    pub arguments: Vec<Constant>,
    pub name: Name,
    pub descriptor: Name,
}

impl Bootstrap {
    fn is_same(&self, other: &Bootstrap) -> bool {
        (&self.method, &self.name, &self.descriptor) == (&other.method, &other.name, &other.descriptor)
            && are_same(&self.arguments, &other.arguments)
    }
}

fn are_same(mine: &[Constant], theirs: &[Constant]) -> bool {
    mine.len() == theirs.len() && mine.iter().zip(theirs).all(|(mine, theirs)| mine.is_same(theirs))
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct SwitchTable {
    /// Sorted by key, without duplicates.
    pub cases: Vec<(i32, Pc)>,
    pub default: Pc,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ArrayData {
    pub length: u32,
    /// `length` little-endian elements.
    pub bytes: Vec<u8>,
}

/// An exception handler for the operations in `start..end`. The first match in [`Code::handlers`] wins.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Handler {
    pub start: Pc,
    pub end: Pc,
    pub target: Pc,
    /// An index into [`Code::classes`]; `None` catches everything.
    pub class: Option<Index>,
    /// The register that receives the exception.
    pub exception: Option<Reg>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub registers: u16,
    pub ops: Vec<Op>,
    /// For each operation, its offset in the source format's code.
    pub offsets: Vec<u32>,
    /// Source offset and line number, sorted by offset.
    pub lines: Vec<(u32, u32)>,
    pub handlers: Vec<Handler>,
    /// Whether each handler was verified for its whole range, as in a class file, and not just where something throws.
    pub handlers_hold_throughout: bool,
    pub arguments: Vec<(Kind, Reg)>,
    pub classes: Vec<Name>,
    pub fields: Vec<MemberRef>,
    pub methods: Vec<MemberRef>,
    pub constants: Vec<Constant>,
    pub call_sites: Vec<Arc<Bootstrap>>,
    pub switches: Vec<SwitchTable>,
    pub array_data: Vec<ArrayData>,
}

impl Code {
    /// Whether the two are equal, down to the signs of zeros among their constants.
    pub fn is_same(&self, other: &Code) -> bool {
        self == other
            && are_same(&self.constants, &other.constants)
            && self.call_sites.iter().zip(&other.call_sites).all(|(mine, theirs)| mine.is_same(theirs))
    }

    pub fn args(&self, args: Args) -> &[(Kind, Reg)] {
        &self.arguments[args.start as usize..][..args.count as usize]
    }

    /// Appends an argument list.
    pub fn add_args(&mut self, args: impl IntoIterator<Item = (Kind, Reg)>) -> Args {
        let start = self.arguments.len();
        self.arguments.extend(args);
        Args { start: start as u32, count: (self.arguments.len() - start) as u16 }
    }

    /// The handlers that cover `pc`, in the order in which they are tried.
    pub fn handlers_at(&self, pc: Pc) -> impl Iterator<Item = &Handler> {
        self.handlers.iter().filter(move |handler| (handler.start..handler.end).contains(&pc))
    }

    /// Calls `visit` for each operation that can follow `pc` without an exception.
    pub fn for_each_successor(&self, pc: Pc, mut visit: impl FnMut(Pc)) {
        let op = &self.ops[pc as usize];
        if op.falls_through() {
            visit(pc + 1);
        }
        match *op {
            Op::Goto { target } | Op::Branch { target, .. } => visit(target),
            Op::Switch { table, .. } => {
                let table = &self.switches[table as usize];
                table.cases.iter().for_each(|&(_, target)| visit(target));
                visit(table.default);
            }
            _ => {}
        }
    }

    /// Gives back the room that its tables had for growing. They are kept for as long as the class is.
    pub fn shrink_to_fit(&mut self) {
        self.ops.shrink_to_fit();
        self.offsets.shrink_to_fit();
        self.lines.shrink_to_fit();
        self.handlers.shrink_to_fit();
        self.arguments.shrink_to_fit();
        self.classes.shrink_to_fit();
        self.fields.shrink_to_fit();
        self.methods.shrink_to_fit();
        self.constants.shrink_to_fit();
    }

    /// The targets of backward jumps, in order.
    pub fn loop_headers(&self) -> Vec<Pc> {
        let mut headers = std::collections::BTreeSet::new();
        for pc in 0..self.ops.len() as Pc {
            self.for_each_successor(pc, |next| headers.extend((next <= pc).then_some(next)));
        }
        headers.into_iter().collect()
    }

    pub fn line(&self, pc: Pc) -> Option<u32> {
        let offset = *self.offsets.get(pc as usize)?;
        let after = self.lines.partition_point(|&(start, _)| start <= offset);
        Some(self.lines[after.checked_sub(1)?].1)
    }
}
