//! What a class gains after it is defined: its state of initialisation, and what its references have resolved to.
//!
//! The first outcome of resolving a reference is that of every later attempt (JVMS 5.4.3), so errors are kept too.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use bytecode::{Constant, Name};
use rustc_hash::FxHashMap;

use super::{Class, ClassRef, Root};
use crate::sync::Lock;

/// The values of a class's `state`, besides `layout::class::INITIALIZED`.
pub(crate) mod state {
    pub const LOADED: u8 = 0;
    pub const LINKED: u8 = 1;
    pub const INITIALIZING: u8 = 2;
    pub const FAILED: u8 = 3;
}

/// What a reference resolved to, or the root of the `LinkageError` that it threw.
pub type Resolution<T> = Result<T, Root>;

#[derive(Default)]
pub(crate) struct Linkage {
    pub progress: Lock<Progress>,
    pub nest_host: OnceLock<ClassRef>,
    /// By name.
    pub classes: Lock<FxHashMap<Name, Resolution<ClassRef>>>,
    /// The loadable constants that the library computes.
    pub constants: Lock<Vec<(Constant, Resolution<Root>)>>,
}

/// Who runs the class's initialiser, and who waits for it. Threads are named by their ids.
#[derive(Default)]
pub(crate) struct Progress {
    pub initializer: u32,
    pub waiters: Vec<u32>,
    /// Whether the class's own initialiser has started.
    pub has_run: bool,
}

impl Class {
    pub fn is_linked(&self) -> bool {
        self.info().state.load(Ordering::Acquire) != state::LOADED
    }
}
