//! What compiled code should count and profile, and where the VM keeps that.
//!
//! Every address here stays valid for as long as the code is in the cache. A count is 32 bits wide, and stays at its
//! maximum.

use bytecode::Pc;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Probes {
    /// Whether each entry and each backward jump of the compiled method takes 1 from its signed countdown, and makes
    /// `RuntimeCall::EndBatch` if that is then negative.
    pub counts: bool,
    pub recording: Option<Recording>,
}

/// The addresses of the compiled method's profile.
pub struct Recording {
    pub header: usize,
    /// That of a jump or a branch is two counts: how often it was taken, and how often not.
    pub cells: FxHashMap<Pc, usize>,
    /// For each switch, what its leaf needs to find a key's case.
    pub jump_tables: FxHashMap<Pc, usize>,
    pub cache_rows: usize,
    pub recorder: Recorder,
}

/// The addresses of the leaves that record what is more than a count. They keep no reference.
pub struct Recorder {
    /// `(header, the first reference parameter, the second)`.
    pub entry: usize,
    /// `(cell, the first reference argument after the receiver, the second, the receiver of a virtual call, rows)`.
    pub call: usize,
    /// `(the call's cell, the reference that it returned)`.
    pub result: usize,
    /// `(cell, the reference that is tested or stored, rows)`.
    pub class: usize,
    /// `(cell, jump table, key)`.
    pub case: usize,
}

impl Recorder {
    /// Stands for a reference that the method or the call does not have.
    pub const ABSENT: usize = 1;
}
