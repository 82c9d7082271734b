//! The bytes of a saved compilation: the number of facts, each fact, and then the code with its tables.
//!
//! The facts come first and singly, so that an attempt that fails reads no further than it gets.

use std::borrow::Cow;

use layout::site::{PackedPositions, Summary};
use serde::{Deserialize, Serialize};

use super::question::Renaming;
use crate::env::ObjectId;
use crate::request::{Assumption, Compiled, InlineDecision, ParameterEffects, Report, RootRelocation};
use crate::symbol::{Symbol, SymbolUse};

/// What is kept of a [`Compiled`].
#[derive(Serialize, Deserialize)]
pub struct SavedCode<'a> {
    #[serde(borrow)]
    code: Cow<'a, [u8]>,
    body_size: u32,
    line_offset: Option<u32>,
    relocations: Vec<RootRelocation>,
    symbols: Vec<SymbolUse>,
    frame_size: u32,
    #[serde(borrow)]
    sites: Cow<'a, [u8]>,
    summary: Summary,
    positions: PackedPositions,
    roots: Vec<ObjectId>,
    assumptions: Vec<Assumption>,
    inlining: Vec<InlineDecision>,
    parameter_effects: Option<ParameterEffects>,
}

impl<'a> SavedCode<'a> {
    pub fn of(compiled: &'a Compiled) -> Option<SavedCode<'a>> {
        Some(SavedCode {
            code: Cow::Borrowed(&compiled.code),
            body_size: compiled.body_size,
            line_offset: compiled.line_offset,
            relocations: compiled.relocations.clone(),
            symbols: compiled.symbols.clone()?,
            frame_size: compiled.frame_size,
            sites: Cow::Borrowed(&compiled.sites),
            summary: compiled.summary.clone(),
            positions: compiled.positions.clone(),
            roots: compiled.roots.clone(),
            assumptions: compiled.assumptions.clone(),
            inlining: compiled.report.inlining.clone(),
            parameter_effects: compiled.report.parameter_effects,
        })
    }

    /// The code still holds the symbols' values from the run that saved it.
    pub fn into_compiled(self) -> Compiled {
        Compiled {
            code: self.code.into_owned(),
            body_size: self.body_size,
            line_offset: self.line_offset,
            relocations: self.relocations,
            symbols: Some(self.symbols),
            frame_size: self.frame_size,
            sites: self.sites.into_owned(),
            summary: self.summary,
            positions: self.positions,
            roots: self.roots,
            assumptions: self.assumptions,
            report: Report { inlining: self.inlining, parameter_effects: self.parameter_effects, ..Report::default() },
            saved: None,
        }
    }

    /// Sites and positions hold only indexes into the tables here.
    pub fn rename(&mut self, names: &mut impl Renaming) -> Option<()> {
        self.symbols.iter_mut().try_for_each(|place| rename_symbol(&mut place.symbol, names))?;
        self.summary.methods.iter_mut().try_for_each(|method| names.method(method))?;
        self.roots.iter_mut().try_for_each(|object| names.object(object))?;
        self.assumptions.iter_mut().try_for_each(|assumption| rename_assumption(assumption, names))?;
        let mut methods = self.inlining.iter_mut().flat_map(|call| [&mut call.caller, &mut call.callee]);
        methods.try_for_each(|method| names.method(method))
    }
}

fn rename_symbol(symbol: &mut Symbol, names: &mut impl Renaming) -> Option<()> {
    use Symbol::*;
    match symbol {
        Class(class) | Record(class) | Mirror(class) => names.class(class),
        Method(method) | Countdown(method) | Leaf(method) => names.method(method),
        Probe(_) => None,
        ClassBase | CardBase | RuntimeStub | IntegerRuntimeStub => Some(()),
        CopyReferences | CopyBytes | FloatRemainder | DoubleRemainder => Some(()),
    }
}

fn rename_assumption(assumption: &mut Assumption, names: &mut impl Renaming) -> Option<()> {
    match assumption {
        Assumption::UniqueTarget { method, receiver, target } => {
            names.class(receiver)?;
            [method, target].into_iter().try_for_each(|method| names.method(method))
        }
        Assumption::UniqueSubtype { class, subtype } => {
            [class, subtype].into_iter().try_for_each(|class| names.class(class))
        }
    }
}
