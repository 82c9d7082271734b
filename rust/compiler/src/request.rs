//! What the VM asks of the compiler, and what it gets back.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use bytecode::Pc;
use layout::ClassId;
use layout::class::MethodId;
use layout::site::{PackedPositions, Summary};
use serde::{Deserialize, Serialize};

use crate::env::ObjectId;
use crate::symbol::SymbolUse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// No speculation and no inlining: the code leaves only for an unresolved operation.
    Baseline,
    Optimized,
}

/// A form of the method that can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The final graph.
    Ir,
    /// The graph after one of [`crate::listed_passes`].
    IrAfter(&'static str),
    Clif,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: MethodId,
    pub tier: Tier,
    /// For on-stack replacement: the target of a backward branch, at which the code is entered.
    pub osr: Option<Pc>,
    pub disabled_passes: Vec<String>,
    /// Check the IR after every pass, and run Cranelift's verifier.
    pub check: bool,
    pub listing: Option<Stage>,
    /// Inline next to nothing, which makes optimized code at a fraction of the cost.
    pub is_lean: bool,
    /// Also give the code in the form that another run can restore. It must not record a profile.
    pub is_saved: bool,
    /// Whether several threads are likely to run it. The code is right either way.
    pub has_threads: bool,
}

/// A fact about the loaded classes. The VM checks it again at install, and invalidates the code
/// when a new class breaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Assumption {
    UniqueTarget { method: MethodId, receiver: ClassId, target: MethodId },
    UniqueSubtype { class: ClassId, subtype: ClassId },
}

/// A place in the code for the 64-bit address of an entry of the root table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RootRelocation {
    pub offset: u32,
    pub root: u32,
}

/// What became of a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlineDecision {
    pub caller: MethodId,
    pub pc: Pc,
    pub callee: MethodId,
    pub depth: u32,
    pub inlined: bool,
    /// In plain words.
    pub reason: Cow<'static, str>,
}

impl InlineDecision {
    /// The reason wherever the VM has overruled the compiler.
    pub(crate) const BY_POLICY: &str = "the policy decided so";

    pub fn is_by_policy(&self) -> bool {
        self.reason == InlineDecision::BY_POLICY
    }
}

/// How a method treats its parameters, one bit for each of the first 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParameterEffects {
    pub modified: u64,
    pub escaped: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub pass_times: Vec<(&'static str, Duration)>,
    /// Bytes held by the IR at its largest.
    pub peak_memory: usize,
    pub inlining: Vec<InlineDecision>,
    pub parameter_effects: Option<ParameterEffects>,
    pub listing: Option<String>,
}

impl Report {
    /// Runs `work`, and adds its time to that of the pass `name`.
    pub(crate) fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        match self.pass_times.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1 += start.elapsed(),
            None => self.pass_times.push((name, start.elapsed())),
        }
        result
    }
}

/// The size of a cache line.
pub const LINE: u32 = 64;
/// Code starts at a multiple of this, which keeps its constants aligned.
pub const CODE_STEP: u32 = 16;

pub struct Compiled {
    /// Position-independent apart from `relocations`. It starts at its entry point.
    pub code: Vec<u8>,
    /// Of the method's own code. The vector routines that follow it have no frame.
    pub body_size: u32,
    /// Where in a cache line it should start, if its loops are faster for that.
    pub line_offset: Option<u32>,
    pub relocations: Vec<RootRelocation>,
    /// Known only for code that can be saved, or has been restored.
    pub symbols: Option<Vec<SymbolUse>>,
    pub frame_size: u32,
    /// Made by `layout::site::encode`.
    pub sites: Vec<u8>,
    pub summary: Summary,
    pub positions: PackedPositions,
    /// The objects of the root table, which the collector keeps up to date.
    pub roots: Vec<ObjectId>,
    pub assumptions: Vec<Assumption>,
    pub report: Report,
    /// For [`crate::transcript::restore`].
    pub saved: Option<Vec<u8>>,
}

impl Compiled {
    /// The bytes that [`Compiled::place`] needs.
    pub fn size(&self) -> usize {
        self.code.len() + self.line_offset.map_or(0, |_| (LINE - CODE_STEP) as usize)
    }

    /// Writes the code into `room`, which will run at `address`. Gives the length of the no-ops that come first, by
    /// which the offsets of sites and relocations move.
    pub fn place(&self, address: usize, room: &mut [u8]) -> usize {
        const NOP: [u8; 8] = [0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
        let padding = self.line_offset.map_or(0, |offset| (offset as usize).wrapping_sub(address) % LINE as usize);
        let (before, rest) = room.split_at_mut(padding);
        let (code, after) = rest.split_at_mut(self.code.len());
        code.copy_from_slice(&self.code);
        [before, after].into_iter().for_each(|spare| spare.as_chunks_mut().0.fill(NOP));
        padding
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the method has no code to compile")]
    NoBody,
    #[error("the method is too large")]
    TooLarge,
    #[error("the VM put the compilation off")]
    Premature,
    #[error("compiler error: {0}")]
    Internal(String),
}
