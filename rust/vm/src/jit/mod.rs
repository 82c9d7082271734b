//! The JIT's driver: when to profile and compile, and what becomes of the code.
//!
//! The runtime (interpreter, stack walker, deoptimization) reaches it only through the `Tiering` seam,
//! which `tiering` implements. In return the driver steers it through data:
//! - `Method::info.entry`: `arch::interpreter_entry()`, `arch::aged_entry()`, or compiled code;
//! - `Counters::profile`: null, or `Program::profile_words()` zeroed words (see `crate::profile`);
//! - `Counters::countdown`, which falls by `Steering::weight` for each entry and back edge and by
//!   `Steering::transition_weight` for each call between tiers. It starts at 0, and the first entry
//!   or back edge to find it negative calls the driver, which must raise it again;
//! - `World::running_code` and `World::deoptimize_frames`.
//!
//! Entry points and profiles may be set at any time, but their memory is freed only while the world
//! is stopped. Compiler threads are bare threads (`Vm::attach_bare`) that enter for each question.
//!
//! A method goes through `hotness`, the `pool`, `compile`, which sees the VM through `env`, and `install`. Its `code` ends in
//! `invalidate` or in `reclaim`, and its `record` outlasts that. The `policy` has the last word on each step.
//! `saved` carries profiles to the next run, and `image` code.
//!
//! Locks are taken in this order: the class hierarchy's, `State`'s, the code cache's. The pool's
//! is taken alone.

mod call_sites;
mod code;
mod compile;
mod control;
mod debug;
mod env;
mod events;
mod feed;
mod fork;
mod hierarchy;
mod hotness;
mod image;
mod inspect;
mod install;
mod invalidate;
mod lean;
mod listing;
mod options;
mod perf;
mod policy;
mod pool;
mod pressure;
mod probes;
mod reclaim;
mod record;
mod respite;
mod sampler;
mod saved;
mod source;
mod stubs;
mod tiering;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use code_cache::CodeCache;
use compiler::Compiler;
pub use compiler::request::{Stage, Tier};
pub use compiler::{PASSES, listed_passes, processor_features, profile};
use layout::{ClassId, Ref};
use rustc_hash::FxHashMap;

pub use self::code::Code;
pub use self::control::{Loop, Paused};
pub use self::events::{Detail, Event, Happening, Invalidation, Pause, Refusal, Statistics, tier_name};
pub use self::feed::Feed;
pub use self::image::Bytes;
pub use self::inspect::{Inlining, Status};
pub use self::options::{Options, WhenFull};
pub use self::policy::{BuiltIn, Candidate, CompileRequest, InlineSite, Policy, Shortage};
pub use self::record::{Hold, Trap};
pub use self::sampler::{Mode, SampledFrame, Sampler, Samples, SessionId, Stack};
pub use self::saved::{
    MANY_CLASSES, SAVED_ROWS, SavedClass, SavedMethod, SavedProfile, SavedRow, SavedSite, SavedValue,
};
use crate::metadata::MethodRef;
use crate::runtime::{BootError, Vm};
use crate::sync::Lock;

pub struct Jit {
    cache: CodeCache<Code>,
    state: Lock<State>,
    pool: pool::Pool,
    /// Compilers that are not in use, kept for their buffers.
    compilers: Lock<Vec<Compiler>>,
    osr_entries: AtomicU64,
    /// Whether the program has started a thread.
    has_threads: AtomicBool,
    pub inline_cache_size: usize,
    saved: saved::Switches,
    sampler: Arc<Sampler>,
}

struct State {
    options: Arc<Options>,
    policy: Arc<dyn Policy>,
    /// For each method that has turned warm or been asked about.
    records: FxHashMap<MethodRef, record::Record>,
    /// The code that assumes something about the subtypes of each class.
    dependents: FxHashMap<ClassId, Vec<Arc<Code>>>,
    /// The code that relies on the target of each call site.
    watches: call_sites::Watches,
    stubs: stubs::Stubs,
    /// The code whose roots may be young.
    young_code: Vec<Arc<Code>>,
    /// The code that has lost a root in the garbage collection under way.
    orphans: Vec<Arc<Code>>,
    /// The objects that each compilation in progress knows.
    known_objects: Vec<Arc<Lock<Vec<Ref>>>>,
    /// The ids of the priority threads, each as often as it has asked to be one.
    priority_threads: Vec<u32>,
    pressure: pressure::Pressure,
    saved: saved::Saved,
    image: Option<Box<image::Image>>,
    log: events::Log,
    perf_map: Option<perf::PerfMap>,
    debug_info: Option<Box<debug::DebugInfo>>,
}

impl Jit {
    #[inline]
    pub fn of(vm: &Vm) -> &Jit {
        (&*vm.tiering as &dyn Any).downcast_ref().expect("every VM is booted with this driver")
    }

    pub(crate) fn new(options: &Options) -> Result<Jit, BootError> {
        let cache = CodeCache::new(options.initial_capacity, options.max_capacity)?;
        cache.set_nameless(options.perf_map);
        let debug_info = options.debug_info.then(|| debug::DebugInfo::open(&cache));
        let state = State {
            options: Arc::new(options.clone()),
            policy: Arc::new(BuiltIn),
            records: FxHashMap::default(),
            dependents: FxHashMap::default(),
            watches: call_sites::Watches::default(),
            stubs: stubs::Stubs::default(),
            young_code: Vec::new(),
            orphans: Vec::new(),
            known_objects: Vec::new(),
            priority_threads: Vec::new(),
            pressure: pressure::Pressure::default(),
            saved: saved::Saved::default(),
            image: None,
            log: events::Log::new(options.initial_capacity),
            perf_map: options.perf_map.then(perf::PerfMap::open).transpose().map_err(BootError::PerfMap)?,
            debug_info: debug_info.transpose().map_err(BootError::JitDump)?,
        };
        Ok(Jit {
            cache,
            sampler: Arc::new(Sampler::new(state.log.started)),
            state: Lock::new(state),
            pool: pool::Pool::default(),
            compilers: Lock::default(),
            osr_entries: AtomicU64::new(0),
            has_threads: AtomicBool::new(false),
            inline_cache_size: options.inline_cache_size,
            saved: saved::Switches::default(),
        })
    }

    /// Drops the queue, and returns whether the compiler threads have ended. The caller is blocked, or no thread of
    /// the VM.
    pub(crate) fn close(&self, patience: Duration) -> bool {
        self.sampler.suspend();
        let have_ended = self.pool.close(patience);
        self.end_debug_info(&mut self.state.lock());
        have_ended
    }
}
