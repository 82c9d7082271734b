//! The JIT's reports as plain data. Each struct becomes a dict with the fields of a class of `tierup._jit.results`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use vm::jit::{self, Code, Jit, Tier};
use vm::{MethodRef, Running, Vm};

type Seconds = BTreeMap<&'static str, f64>;

fn seconds(times: &[(&'static str, Duration)]) -> Seconds {
    times.iter().map(|&(pass, time)| (pass, time.as_secs_f64())).collect()
}

#[derive(IntoPyObject)]
pub struct Stats {
    compiled: u64,
    baseline_compiled: u64,
    osr_compiled: u64,
    osr_entries: u64,
    precompiled: u64,
    restored: u64,
    helped: u64,
    inlined: u64,
    profiled: u64,
    deoptimizations: u64,
    invalidations: u64,
    failed: u64,
    queued: usize,
    events_dropped: u64,
    compile_seconds: f64,
    bytecode_bytes: u64,
    code_bytes: u64,
    peak_memory: usize,
    deoptimizations_by_reason: BTreeMap<&'static str, u64>,
    refusals_by_reason: BTreeMap<&'static str, u64>,
    slow_paths_by_reason: BTreeMap<&'static str, u64>,
    seconds_by_pass: Seconds,
}

impl Stats {
    pub fn of(vm: &Vm) -> Stats {
        let jit = Jit::of(vm);
        let stats = jit.statistics();
        Stats {
            compiled: stats.compiled,
            baseline_compiled: stats.baseline_compiled,
            osr_compiled: stats.osr_compiled,
            osr_entries: stats.osr_entries,
            precompiled: stats.precompiled,
            restored: stats.restored,
            helped: stats.helped,
            inlined: stats.inlined,
            profiled: stats.profiled,
            deoptimizations: stats.deoptimizations.values().sum(),
            invalidations: stats.invalidations,
            failed: stats.failed,
            queued: jit.queue_length(),
            events_dropped: stats.events_dropped,
            compile_seconds: stats.compile_time.as_secs_f64(),
            bytecode_bytes: stats.bytecode_bytes,
            code_bytes: stats.code_bytes,
            peak_memory: stats.peak_memory,
            deoptimizations_by_reason: stats.deoptimizations,
            refusals_by_reason: stats.refusals,
            slow_paths_by_reason: vm.slow_paths(),
            seconds_by_pass: seconds(&stats.pass_times),
        }
    }
}

#[derive(IntoPyObject)]
pub struct CacheStats {
    capacity: usize,
    max_capacity: usize,
    code_bytes: usize,
    data_bytes: usize,
    frozen_bytes: usize,
    free_blocks: usize,
    largest_free_block: usize,
    methods: usize,
    collections: u64,
    evictions: u64,
}

impl CacheStats {
    pub fn of(jit: &Jit) -> CacheStats {
        let cache = jit.cache_stats();
        let free = jit.free_space();
        let jit::Statistics { collections, evictions, .. } = jit.statistics();
        CacheStats {
            capacity: cache.capacity,
            max_capacity: cache.max_capacity,
            code_bytes: cache.code_bytes,
            data_bytes: cache.data_bytes,
            frozen_bytes: cache.frozen_bytes,
            free_blocks: free.blocks,
            largest_free_block: free.largest_block,
            methods: cache.methods,
            collections,
            evictions,
        }
    }
}

#[derive(IntoPyObject)]
pub enum Detail {
    Flag(bool),
    Number(u64),
    Text(String),
}

/// The fields of `Event`, in order.
pub type Event = (f64, &'static str, Option<String>, Vec<(&'static str, Detail)>, f32, u32, u32);

pub fn event(event: jit::Event) -> Event {
    let details = event.details().into_iter().map(|(name, detail)| match detail {
        jit::Detail::Flag(flag) => (name, Detail::Flag(flag)),
        jit::Detail::Number(number) => (name, Detail::Number(number)),
        jit::Detail::Text(text) => (name, Detail::Text(text)),
    });
    let details = details.chain(event.address().map(|address| ("address", Detail::Number(address as u64))));
    let time = event.time.as_secs_f64();
    let method = event.method.as_deref().map(str::to_owned);
    (time, event.kind(), method, details.collect(), event.seconds, event.cache_used, event.cache_capacity)
}

#[derive(IntoPyObject)]
pub struct Entry {
    method: String,
    tier: &'static str,
    osr: bool,
    address: usize,
    size: usize,
    valid: bool,
    restored: bool,
    osr_offset: Option<u32>,
    bytecode_size: u32,
    compile_seconds: f64,
    seconds_by_pass: Seconds,
    peak_memory: usize,
}

impl Entry {
    pub fn of(code: Arc<Code>) -> Entry {
        Entry {
            method: code.name.to_string(),
            tier: code.tier_name(),
            osr: code.osr_offset.is_some(),
            address: code.address,
            size: code.size,
            valid: code.is_current(),
            restored: code.is_restored,
            osr_offset: code.osr_offset,
            bytecode_size: code.bytecode_size,
            compile_seconds: code.compile_time.as_secs_f64(),
            seconds_by_pass: seconds(&code.pass_times),
            peak_memory: code.peak_memory,
        }
    }
}

/// What `tierup._jit.explain` needs.
#[derive(IntoPyObject)]
pub struct Status {
    hotness: u16,
    compile_threshold: u16,
    is_limited_to_baseline: bool,
    is_counting: bool,
    is_lean: bool,
    has_profile: bool,
    is_queued: bool,
    is_paused: bool,
    code: Option<Entry>,
    osr: Vec<Entry>,
    refusal: Option<String>,
    failures: u32,
    is_demoted: bool,
    inlining: Vec<Call>,
    not_restored: Option<String>,
}

/// The callee, the offset, the depth, whether it was inlined, and why.
pub type Call = (String, u32, u32, bool, Cow<'static, str>);

pub fn call(call: jit::Inlining) -> Call {
    (call.callee, call.offset, call.depth, call.is_inlined, call.reason)
}

impl Status {
    pub fn of(t: &Running, method: MethodRef) -> Status {
        let status = Jit::of(t.vm()).status(t, method);
        let options = Jit::of(t.vm()).options();
        Status {
            not_restored: status.not_restored,
            hotness: status.hotness,
            compile_threshold: options.compile_threshold,
            is_limited_to_baseline: options.max_tier == Tier::Baseline,
            is_counting: status.code.as_ref().is_some_and(|code| code.is_counting()),
            is_lean: status.code.as_ref().is_some_and(|code| code.is_lean()),
            has_profile: status.has_profile,
            is_queued: status.is_queued,
            is_paused: Jit::of(t.vm()).is_paused(),
            code: status.code.map(Entry::of),
            osr: status.osr.into_iter().map(Entry::of).collect(),
            refusal: status.refusal.map(|refusal| refusal.to_string()),
            failures: status.failures,
            is_demoted: status.is_demoted,
            inlining: status.inlining.into_iter().map(call).collect(),
        }
    }
}
