//! The state of one method's translation, and the steps that every kind of instruction takes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bytecode::{Budget, ClassDef, Code, Index, MethodDef, Op, Operand, Pc, RefType, RefTypes, Reg};
use rustc_hash::FxHashMap;

use super::finish::Registers;
use super::frame::Frame;
use crate::code::CodeItem;
use crate::file::DexFile;
use crate::instruction::{Call, Loadable, VReg};
use crate::reader::Result;

/// What an entry in a table of the code was made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Class(RefType),
    Constant(Loadable, u32),
    Field {
        index: u32,
        is_static: bool,
        is_put: bool,
    },
    Method(Call, u32),
    /// An entry of the code's fields or methods, as a member of a superclass.
    InheritedField(Index, RefType),
    InheritedMethod(Index, RefType),
    /// By the offset of the instruction.
    Data(u32),
}

/// What an instruction tells the one that directly follows it.
#[derive(Clone, Copy)]
pub enum Fact {
    None,
    /// Two registers hold the same reference.
    Copied {
        dst: VReg,
        src: VReg,
    },
    /// `result` says whether the `objects` are instances of `class`.
    Tested {
        result: VReg,
        objects: [VReg; 2],
        class: RefType,
    },
    /// `result` is the sign of the difference between two longs.
    Compared {
        result: VReg,
        lhs: Reg,
        rhs: Operand,
    },
}

/// A handler of a try block.
#[derive(Clone, Copy)]
pub struct Landing {
    pub class: Option<Index>,
    pub caught: RefType,
    /// The destination of the handler's `move-exception`, if it has one.
    pub exception: Option<(VReg, Reg)>,
    /// The offset that follows that instruction.
    pub target: u32,
}

/// Runs of emitted operations, in order.
#[derive(Default)]
pub struct Coverage {
    /// With the index of their try block.
    pub tries: Vec<(usize, Range<Pc>)>,
    /// With the number of monitors held.
    pub locks: Vec<(u8, Range<Pc>)>,
}

pub struct Translator<'a> {
    pub file: &'a DexFile,
    pub item: &'a CodeItem<'a>,
    pub class: &'a ClassDef,
    pub method: &'a MethodDef,
    pub types: RefTypes<'a>,
    pub budget: Budget,
    /// For each offset, whether paths may join there.
    pub leaders: Vec<bool>,
    /// The handlers of each try block.
    pub landings: Vec<Vec<Landing>>,
    /// The frame at each leader that control reaches, and the leaders whose frame has changed.
    pub frames: BTreeMap<u32, Frame>,
    pub pending: BTreeSet<u32>,

    /// The instruction in hand, the next one, the frame, and what the previous one established.
    pub offset: u32,
    pub next: u32,
    pub frame: Frame,
    pub fact: Fact,

    /// Until the end, a jump's target is a source offset.
    pub code: Code,
    pub registers: Registers,
    pub interned: FxHashMap<Key, Index>,
    pub coverage: Coverage,
}

impl Translator<'_> {
    pub fn emit(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.offsets.push(self.offset);
    }

    /// Joins the frame in hand into that of the leader `target`.
    pub fn flow_to(&mut self, target: u32) -> Result<()> {
        let known = self.frames.get_mut(&target);
        self.budget.spend(1 + self.frame.values.len() / 16)?;
        self.budget.keep(if known.is_some() { 0 } else { size_of_val(&self.frame.values[..]) })?;
        let changed = match known {
            Some(known) => known.join(&self.frame, &mut self.types),
            None => self.frames.insert(target, self.frame.clone()).is_none(),
        };
        if changed {
            self.pending.insert(target);
        }
        Ok(())
    }

    pub fn intern<T>(
        &mut self,
        key: Key,
        table: impl FnOnce(&mut Code) -> &mut Vec<T>,
        entry: impl FnOnce() -> Result<T>,
    ) -> Result<Index> {
        if let Some(&known) = self.interned.get(&key) {
            return Ok(known);
        }
        let table = table(&mut self.code);
        table.push(entry()?);
        self.interned.insert(key, table.len() as Index - 1);
        Ok(table.len() as Index - 1)
    }

    pub fn class_index(&mut self, class: RefType) -> Index {
        *self.interned.entry(Key::Class(class)).or_insert_with(|| {
            self.code.classes.push(self.types.name(class).clone());
            self.code.classes.len() as Index - 1
        })
    }

    pub fn class_operand(&mut self, index: u32) -> Result<(Index, RefType)> {
        let class = self.types.named(&self.file.class_name(index)?);
        Ok((self.class_index(class), class))
    }
}
