//! The JIT's options and their defaults. Others arrive normalised: the Python package checks and derives them.

use std::sync::LazyLock;
use std::thread::available_parallelism;

use std::ffi::CString;

use compiler::request::Tier;

use crate::metadata::Method;

/// What the code cache does when an allocation fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    Flush,
    Aging,
    Off,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub enabled: bool,
    pub profiling: bool,
    pub warmup_threshold: u16,
    /// 0 skips the tier of baseline code that counts.
    pub baseline_threshold: u16,
    /// 0 compiles a method at its first call, on the thread that calls it.
    pub compile_threshold: u16,
    pub osr_threshold: u16,
    /// With this many hot methods waiting, each gets lean code first. 0 is never.
    pub lean_backlog: usize,
    pub sample_batch: u16,
    pub priority_thread_weight: u16,
    pub invoke_transition_weight: u16,
    pub inline_cache_size: usize,
    pub initial_capacity: usize,
    pub max_capacity: usize,
    pub collection: WhenFull,
    pub background: bool,
    pub threads: usize,
    /// A nice value.
    pub thread_priority: i32,
    pub max_tier: Tier,
    /// Glob patterns over `a.B.m`.
    pub only: Vec<CString>,
    pub exclude: Vec<CString>,
    pub disabled_passes: Vec<String>,
    pub perf_map: bool,
    pub debug_info: bool,
}

/// The processors that the process may use within its container.
pub(super) static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, usize::from));
/// More compiler threads would seldom find work, and each keeps its buffers.
const MOST_DEFAULT_THREADS: usize = 4;

/// `JitOptions` in Python starts from these too.
impl Default for Options {
    fn default() -> Options {
        Options {
            enabled: true,
            profiling: true,
            warmup_threshold: 256,
            baseline_threshold: 0,
            compile_threshold: 2048,
            osr_threshold: 4096,
            lean_backlog: 8,
            sample_batch: 128,
            priority_thread_weight: 1,
            invoke_transition_weight: 1,
            inline_cache_size: 5,
            initial_capacity: 1 << 20,
            max_capacity: 64 << 20,
            collection: WhenFull::Aging,
            background: true,
            threads: (*CORES / 2).clamp(1, MOST_DEFAULT_THREADS),
            thread_priority: 0,
            max_tier: Tier::Optimized,
            only: Vec::new(),
            exclude: Vec::new(),
            disabled_passes: Vec::new(),
            perf_map: false,
            debug_info: false,
        }
    }
}

impl Options {
    pub const MOST_CACHE_ROWS: usize = 8;

    pub(super) fn excludes(&self, method: &Method) -> bool {
        if self.only.is_empty() && self.exclude.is_empty() {
            return false;
        }
        let name = CString::new(format!("{}.{}", method.holder.java_name(), method.name)).unwrap_or_default();
        // SAFETY: both are C strings.
        let fits =
            |pattern: &CString, text: &CString| unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) } == 0;
        let with_descriptor = || CString::new(method.to_string()).unwrap_or_default();
        let matches = |pattern: &CString| {
            fits(pattern, &name) || (pattern.as_bytes().contains(&b'(') && fits(pattern, &with_descriptor()))
        };
        self.exclude.iter().any(matches) || !(self.only.is_empty() || self.only.iter().any(matches))
    }

    /// Tells options apart under which the compiler would make other code of a method, whatever its facts.
    pub fn code_key(&self) -> String {
        let thresholds = (self.warmup_threshold, self.baseline_threshold, self.compile_threshold, self.osr_threshold);
        format!(
            "{:?}",
            (
                self.max_tier,
                &self.disabled_passes,
                self.profiling,
                thresholds,
                self.inline_cache_size,
                self.lean_backlog
            )
        )
    }

    /// Whether methods are both compiled and profiled from their first call, so that only their code can profile.
    pub(super) fn profiles_at_first_use(&self) -> bool {
        self.profiling && self.compile_threshold == 0 && self.warmup_threshold == 0
    }

    pub(super) fn is_synchronous(&self) -> bool {
        !self.background || self.compile_threshold == 0
    }
}
