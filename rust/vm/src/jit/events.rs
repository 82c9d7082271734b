//! Everything that the JIT does is an event with a reason. The statistics are sums over the events.
//!
//! An event's details hold neither addresses nor durations, so that they repeat exactly in a run that
//! compiles synchronously. Those two stand beside them.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use compiler::request::Tier;
use layout::site::Reason;

use super::{Code, Feed, Hold};

/// The reason of an event in which a policy departed from the built-in decision.
pub(super) const BY_POLICY: &str = "policy";

/// How many events are kept.
const RING: usize = 1 << 16;
/// How many collections of the heap are kept.
const PAUSES: usize = 1 << 12;

/// Why a method stays in the interpreter.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the JIT is disabled")]
    Disabled,
    #[error("it is excluded by the `only` or `exclude` option")]
    Excluded,
    #[error("it is {0}")]
    Held(Hold),
    #[error("the policy declined it")]
    Declined,
    #[error("it has no bytecode of its own to compile")]
    NoBody,
    #[error("it is too large to compile")]
    TooLarge,
    #[error("the thread has too little stack left to run the compiler")]
    ShortStack,
    #[error("the code cache is full")]
    CacheFull,
    #[error("it is larger than the code cache")]
    LargerThanCache,
    #[error("something that the compilation assumed changed before it ended")]
    Outdated,
    #[error("it is precompiled once the classes that it uses are initialised")]
    Premature,
    #[error("its code was discarded too many times")]
    Unstable,
    #[error("the compiler failed: {0}")]
    Failed(Arc<str>),
}

impl Refusal {
    pub fn name(&self) -> &'static str {
        match self {
            Refusal::Disabled => "disabled",
            Refusal::Excluded => "excluded",
            Refusal::Held(hold) => hold.name(),
            Refusal::Declined => BY_POLICY,
            Refusal::NoBody => "no-bytecode",
            Refusal::TooLarge => "too-large",
            Refusal::ShortStack => "short-stack",
            Refusal::CacheFull => "cache-full",
            Refusal::LargerThanCache => "larger-than-cache",
            Refusal::Outdated => "outdated",
            Refusal::Premature => "uninitialized",
            Refusal::Unstable => "unstable",
            Refusal::Failed(_) => "failed",
        }
    }

    /// Whether another attempt would end the same way.
    pub(super) fn is_final(&self) -> bool {
        use Refusal::*;
        matches!(self, NoBody | TooLarge | LargerThanCache | Unstable | Failed(_))
    }
}

/// Why code may no longer be entered.
#[derive(Clone, Debug)]
pub enum Invalidation {
    Trap(Reason),
    /// The name of the class that broke an assumption.
    ClassLoaded(Arc<str>),
    /// A call site whose target the code took as a constant has another.
    Retargeted,
    /// An agent has given the method, or one inlined into it, a new body.
    Redefined,
    /// A class or an object that the code refers to has died.
    Unloaded,
    /// The method, or one inlined into it, must now be interpreted.
    Refused(Refusal),
    /// Lean code is due for promotion, and the interpreter has to gather a profile for that.
    Unprofiled,
    Requested,
    Replaced,
}

#[derive(Clone, Debug)]
pub enum Happening {
    Profile {
        hotness: u16,
        bytes: u32,
    },
    Compile {
        tier: Tier,
        osr: Option<u32>,
        cause: &'static str,
        is_lean: bool,
        /// Whether an earlier run did the compiling.
        is_restored: bool,
        /// Whether the policy chose another tier than the built-in one would have, or inlined differently.
        is_by_policy: bool,
        address: usize,
        hotness: u16,
        size: u32,
        bytecode: u32,
        inlined: u32,
    },
    /// `site` is the method that holds `offset`, which may be an inlined one.
    Deoptimize {
        reason: Reason,
        site: Arc<str>,
        offset: u32,
    },
    Invalidate {
        why: Invalidation,
        is_osr: bool,
    },
    Refuse(Refusal),
    Evict {
        reason: &'static str,
        address: usize,
        size: u32,
        is_osr: bool,
    },
    Collect {
        reason: &'static str,
        is_full: bool,
        methods: u32,
        profiles: u32,
        code_bytes: u32,
        data_bytes: u32,
    },
    Grow {
        capacity: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Event {
    /// Since the VM was created.
    pub time: Duration,
    pub method: Option<Arc<str>>,
    pub what: Happening,
    /// How long a compilation or a collection took.
    pub seconds: f32,
    /// The state of the code cache afterwards.
    pub cache_used: u32,
    pub cache_capacity: u32,
}

/// A collection of the heap, on the events' clock.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub time: Duration,
    pub length: Duration,
    pub is_full: bool,
}

#[derive(Clone, Debug)]
pub enum Detail {
    Flag(bool),
    Number(u64),
    Text(String),
}

impl Event {
    pub fn kind(&self) -> &'static str {
        match self.what {
            Happening::Profile { .. } => "profile",
            Happening::Compile { is_restored: true, .. } => "restore",
            Happening::Compile { osr: None, .. } => "compile",
            Happening::Compile { .. } => "osr",
            Happening::Deoptimize { .. } => "deoptimize",
            Happening::Invalidate { .. } => "invalidate",
            Happening::Refuse(_) => "refuse",
            Happening::Evict { .. } => "evict",
            Happening::Collect { .. } => "collect",
            Happening::Grow { .. } => "grow",
        }
    }

    pub(super) fn echo(&self, file: &mut File) {
        // The program goes on if its log has been closed.
        let _ = file.write_all(format!("{self}\n").as_bytes());
    }

    /// Of the code that was installed or evicted.
    pub fn address(&self) -> Option<usize> {
        match self.what {
            Happening::Compile { address, .. } | Happening::Evict { address, .. } => Some(address),
            _ => None,
        }
    }

    /// The first is always the reason.
    pub fn details(&self) -> Vec<(&'static str, Detail)> {
        let text = |name, text: &str| (name, Detail::Text(text.to_owned()));
        let number = |name, number: u32| (name, Detail::Number(number.into()));
        let flag = |name, flag| (name, Detail::Flag(flag));
        let reason = |reason| text("reason", reason);
        match self.what {
            Happening::Profile { hotness, bytes } => {
                vec![reason("warm"), number("hotness", hotness.into()), number("size", bytes)]
            }
            Happening::Compile {
                tier, osr, cause, is_lean, is_by_policy, hotness, size, bytecode, inlined, ..
            } => {
                let cause = if is_by_policy { BY_POLICY } else { cause };
                let sizes = [number("size", size), number("bytecode_size", bytecode), number("inlined", inlined)];
                let how = [reason(cause), text("tier", tier_name(tier)), number("hotness", hotness.into())];
                let offset = osr.map(|offset| number("offset", offset));
                how.into_iter().chain(is_lean.then(|| flag("lean", true))).chain(offset).chain(sizes).collect()
            }
            Happening::Deoptimize { reason: why, ref site, offset } => {
                vec![reason(why.name()), text("site", site), number("offset", offset)]
            }
            Happening::Invalidate { ref why, is_osr } => {
                let (why, class) = match why {
                    Invalidation::Trap(trap) => (trap.name(), None),
                    Invalidation::ClassLoaded(class) => ("class-loaded", Some(text("class", class))),
                    Invalidation::Retargeted => ("retargeted", None),
                    Invalidation::Redefined => ("redefined", None),
                    Invalidation::Unloaded => ("unloaded", None),
                    Invalidation::Refused(refusal) => (refusal.name(), None),
                    Invalidation::Unprofiled => ("unprofiled", None),
                    Invalidation::Requested => ("requested", None),
                    Invalidation::Replaced => ("replaced", None),
                };
                [reason(why), flag("osr", is_osr)].into_iter().chain(class).collect()
            }
            Happening::Refuse(ref refusal) => vec![reason(refusal.name()), text("message", &refusal.to_string())],
            Happening::Evict { reason: why, size, is_osr, .. } => {
                vec![reason(why), flag("osr", is_osr), number("size", size)]
            }
            Happening::Collect { reason: why, is_full, methods, profiles, code_bytes, data_bytes } => vec![
                reason(why),
                flag("full", is_full),
                number("freed_methods", methods),
                number("freed_profiles", profiles),
                number("freed_code_bytes", code_bytes),
                number("freed_data_bytes", data_bytes),
            ],
            Happening::Grow { capacity } => vec![reason("no-room"), number("capacity", capacity as u32)],
        }
    }
}

pub fn tier_name(tier: Tier) -> &'static str {
    match tier {
        Tier::Baseline => "baseline",
        Tier::Optimized => "optimized",
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "[jit {:8.3}] {:10}", self.time.as_secs_f64(), self.kind())?;
        self.method.iter().try_for_each(|method| write!(out, " {method}"))?;
        self.details().into_iter().try_for_each(|(name, detail)| match detail {
            Detail::Flag(flag) => write!(out, " {name}={flag}"),
            Detail::Number(number) => write!(out, " {name}={number}"),
            Detail::Text(text) if text.contains(char::is_whitespace) => write!(out, " {name}={text:?}"),
            Detail::Text(text) => write!(out, " {name}={text}"),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// Of all kinds.
    pub compiled: u64,
    pub baseline_compiled: u64,
    pub osr_compiled: u64,
    pub osr_entries: u64,
    pub precompiled: u64,
    /// These count as precompiled, but not as compiled.
    pub restored: u64,
    /// The tasks that the program's threads took over from the compiler threads.
    pub helped: u64,
    pub inlined: u64,
    pub profiled: u64,
    /// The compilations that the compiler could not finish.
    pub failed: u64,
    pub invalidations: u64,
    pub collections: u64,
    pub evictions: u64,
    pub events_dropped: u64,
    pub deoptimizations: BTreeMap<&'static str, u64>,
    pub refusals: BTreeMap<&'static str, u64>,
    /// The rest are over the compilations that were installed.
    pub bytecode_bytes: u64,
    pub code_bytes: u64,
    pub peak_memory: usize,
    pub compile_time: Duration,
    pub pass_times: Vec<(&'static str, Duration)>,
}

pub(super) struct Log {
    pub started: Instant,
    pub ring: VecDeque<Event>,
    pub pauses: VecDeque<Pause>,
    pub statistics: Statistics,
    /// The bytes used and the capacity, when the cache last changed.
    cache_used: u32,
    cache_capacity: u32,
    /// Where each event is also written, as a line.
    pub echo: Option<File>,
    pub feed: Option<Arc<Feed>>,
}

impl Log {
    pub fn new(capacity: usize) -> Log {
        Log {
            started: Instant::now(),
            ring: VecDeque::new(),
            pauses: VecDeque::new(),
            statistics: Statistics::default(),
            cache_used: 0,
            cache_capacity: capacity as u32,
            echo: None,
            feed: None,
        }
    }

    pub fn cache_changed(&mut self, cache: code_cache::Stats) {
        self.cache_used = (cache.code_bytes + cache.data_bytes) as u32;
        self.cache_capacity = cache.capacity as u32;
    }

    pub fn add_pause(&mut self, started: Instant, is_full: bool) {
        if self.pauses.len() == PAUSES {
            self.pauses.pop_front();
        }
        self.pauses.push_back(Pause { time: started - self.started, length: started.elapsed(), is_full });
    }

    pub fn add(&mut self, method: Option<&Arc<str>>, what: Happening) {
        self.add_timed(method, what, Duration::ZERO);
    }

    pub fn add_timed(&mut self, method: Option<&Arc<str>>, what: Happening, length: Duration) {
        self.statistics.count(&what);
        let event = Event {
            time: self.started.elapsed(),
            method: method.cloned(),
            what,
            seconds: length.as_secs_f32(),
            cache_used: self.cache_used,
            cache_capacity: self.cache_capacity,
        };
        if let Some(echo) = &mut self.echo {
            event.echo(echo);
        }
        if let Some(feed) = &self.feed {
            feed.push(event.clone());
        }
        if self.ring.len() == RING {
            self.ring.pop_front();
            self.statistics.events_dropped += 1;
        }
        self.ring.push_back(event);
    }
}

impl Statistics {
    fn count(&mut self, what: &Happening) {
        match *what {
            Happening::Profile { .. } => self.profiled += 1,
            Happening::Compile { is_restored: true, .. } => {
                self.restored += 1;
                self.precompiled += 1;
            }
            Happening::Compile { tier, osr, cause, size, bytecode, inlined, .. } => {
                self.compiled += 1;
                self.baseline_compiled += u64::from(tier == Tier::Baseline);
                self.osr_compiled += u64::from(osr.is_some());
                self.precompiled += u64::from(cause == super::pool::Cause::Precompile.name());
                self.inlined += u64::from(inlined);
                self.bytecode_bytes += u64::from(bytecode);
                self.code_bytes += u64::from(size);
            }
            Happening::Deoptimize { reason, .. } => *self.deoptimizations.entry(reason.name()).or_default() += 1,
            Happening::Invalidate { .. } => self.invalidations += 1,
            Happening::Refuse(ref refusal) => {
                self.failed += u64::from(matches!(refusal, Refusal::Failed(_) | Refusal::TooLarge));
                *self.refusals.entry(refusal.name()).or_default() += 1;
            }
            Happening::Evict { .. } => self.evictions += 1,
            Happening::Collect { .. } => self.collections += 1,
            Happening::Grow { .. } => {}
        }
    }

    pub(super) fn add_costs(&mut self, code: &Code) {
        self.compile_time += code.compile_time;
        self.peak_memory = self.peak_memory.max(code.peak_memory);
        for &(pass, time) in &code.pass_times {
            match self.pass_times.iter_mut().find(|(name, _)| *name == pass) {
                Some((_, total)) => *total += time,
                None => self.pass_times.push((pass, time)),
            }
        }
    }
}
