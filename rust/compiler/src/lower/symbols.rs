//! Finds where the symbols are in code that is to be saved.
//!
//! A symbol is normally one of Cranelift's own, and comes back as a relocation. But a class id should stay the immediate of
//! a comparison or a store, for which Cranelift has none. There the class gets a *stand-in*, a number that is no other
//! constant of the function, and afterwards every immediate that equals one is a use of that class.

use std::ops::Range;

use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData, types};
use layout::ClassId;
use rustc_hash::FxHashMap;

use super::marks::{self, Marked};
use super::{Lowering, SYMBOLS};
use crate::machine_code;
use crate::symbol::{Symbol, SymbolUse};

/// Positive, as ids are, and too large for any short encoding.
const FIRST_STAND_IN: u32 = 0x5b3d_0001;

#[derive(Default)]
pub struct Symbols {
    /// By the index of their external name.
    pub addresses: Vec<Symbol>,
    values: FxHashMap<Symbol, clif::GlobalValue>,
    /// The constants that are class ids.
    ids: Vec<(clif::Inst, ClassId)>,
    /// By their distance from `first_stand_in`.
    classes: Vec<ClassId>,
    first_stand_in: u32,
}

impl Lowering<'_> {
    pub(super) fn symbol(&mut self, symbol: Symbol) -> clif::Value {
        let Some(Symbols { addresses, values, .. }) = &mut self.tables.symbols else {
            let value = self.world.value_of(symbol);
            return if let Symbol::Class(_) = symbol { self.int(value as u32) } else { self.long(value as i64) };
        };
        let value = *values.entry(symbol).or_insert_with(|| {
            addresses.push(symbol);
            declare(self.at.func, SYMBOLS, addresses.len() as u32 - 1)
        });
        let value = self.at.ins().symbol_value(types::I64, value);
        if let Symbol::Class(_) = symbol { self.at.ins().ireduce(types::I32, value) } else { value }
    }

    /// A class id that is only compared, stored or multiplied by. Cranelift would put one that is added or extended into an
    /// address or a pool of constants, where it could not be found again.
    pub(super) fn class_immediate(&mut self, class: ClassId) -> clif::Value {
        let id = self.int(class.0);
        let constant = self.at.func.dfg.value_def(id).unwrap_inst();
        self.tables.symbols.iter_mut().for_each(|symbols| symbols.ids.push((constant, class)));
        id
    }
}

/// An address that is filled in after Cranelift has finished.
pub fn declare(function: &mut clif::Function, namespace: u32, index: u32) -> clif::GlobalValue {
    let name = function.declare_imported_user_function(clif::UserExternalName { namespace, index });
    let name = clif::ExternalName::User(name);
    function.create_global_value(clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false })
}

impl Symbols {
    /// Replaces each class id in the finished function by its stand-in.
    pub fn place_stand_ins(&mut self, function: &mut clif::Function) {
        self.classes = self.ids.iter().map(|&(_, class)| class).collect();
        self.classes.sort_unstable_by_key(|class| class.0);
        self.classes.dedup();
        self.first_stand_in = first_free(function, self.classes.len() as u32);
        for &(constant, class) in &self.ids {
            let index = self.classes.partition_point(|other| other.0 < class.0) as u32;
            if let InstructionData::UnaryImm { imm, .. } = &mut function.dfg.insts[constant] {
                *imm = i64::from(self.first_stand_in + index).into();
            }
        }
    }

    /// The stand-ins in the machine code. `None` if other bytes look like one too, as they rarely do by chance.
    pub fn find_classes(&self, code: &[u8], marked: &[Marked]) -> Option<Vec<SymbolUse>> {
        let mut uses = Vec::new();
        for (offset, &bytes) in (0..).zip(code.array_windows()) {
            let number = u32::from_le_bytes(bytes);
            let Some(&class) = self.classes.get(number.wrapping_sub(self.first_stand_in) as usize) else { continue };
            // Each run of marked code starts with an instruction.
            let Range { start, end } = marks::run_at(marked, offset)?.range;
            if !machine_code::is_immediate_at(&code[start as usize..end as usize], (offset - start) as usize, number) {
                return None;
            }
            uses.push(SymbolUse { offset, symbol: Symbol::Class(class) });
        }
        Some(uses)
    }
}

/// The first of `count` numbers that no constant of the function could put into an instruction, even negated.
fn first_free(function: &clif::Function, count: u32) -> u32 {
    let instructions = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    let constants = instructions.filter_map(|instruction| match function.dfg.insts[instruction] {
        InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as i32),
        InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits() as i32),
        InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits() as i32),
        _ => None,
    });
    let mut taken = Vec::from_iter(constants.map(i32::unsigned_abs).filter(|&number| number >= FIRST_STAND_IN));
    taken.sort_unstable();
    let step_over = |first: u32, number: u32| if (first..first + count).contains(&number) { number + 1 } else { first };
    taken.into_iter().fold(FIRST_STAND_IN, step_over)
}
