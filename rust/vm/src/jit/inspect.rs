//! What the host can see of the JIT. Only the questions about a method need a thread.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use compiler::env::Env;
use compiler::profile::MethodProfile;
use compiler::request::{Compiled, ParameterEffects, Request, Stage};
use layout::site::SiteTable;

use super::env::Compilation;
use super::listing::{self, Subject};
use super::record::Record;
use super::{Code, Event, Jit, Options, Pause, Refusal, Statistics, Trap};
use crate::metadata::{Method, MethodRef};
use crate::runtime::{JResult, Running};

/// What became of a call in a method's code.
pub struct Inlining {
    pub callee: String,
    /// In the caller, which is the method itself at the least depth.
    pub offset: u32,
    pub depth: u32,
    pub is_inlined: bool,
    pub reason: Cow<'static, str>,
}

/// All that the driver knows about a method.
pub struct Status {
    pub hotness: u16,
    pub has_profile: bool,
    pub is_queued: bool,
    pub code: Option<Arc<Code>>,
    pub osr: Vec<Arc<Code>>,
    /// What keeps it from being compiled, or last did.
    pub refusal: Option<Refusal>,
    pub traps: Vec<Trap>,
    /// How many of its compilations a failed speculation has ended.
    pub failures: u32,
    /// Whether those are so many that it is compiled without speculation.
    pub is_demoted: bool,
    pub effects: Option<ParameterEffects>,
    pub inlining: Vec<Inlining>,
    /// Why it has no code from an earlier run, if this one has an image.
    pub not_restored: Option<String>,
}

impl Jit {
    pub fn options(&self) -> Arc<Options> {
        self.state.lock().options.clone()
    }

    pub fn statistics(&self) -> Statistics {
        Statistics { osr_entries: self.osr_entries.load(Relaxed), ..self.state.lock().log.statistics.clone() }
    }

    /// The most recent events, oldest first.
    pub fn events(&self) -> Vec<Event> {
        self.state.lock().log.ring.iter().cloned().collect()
    }

    /// The most recent collections of the heap, oldest first.
    pub fn pauses(&self) -> Vec<Pause> {
        self.state.lock().log.pauses.iter().copied().collect()
    }

    /// The number of tasks that are queued or running.
    pub fn queue_length(&self) -> usize {
        self.pool.len()
    }

    pub fn is_paused(&self) -> bool {
        self.pool.is_paused()
    }

    pub fn cache_stats(&self) -> code_cache::Stats {
        self.cache.stats()
    }

    pub fn free_space(&self) -> code_cache::FreeSpace {
        self.cache.free_space()
    }

    /// By address, discarded code that has not been freed included.
    pub fn all_code(&self) -> Vec<Arc<Code>> {
        let mut all = Vec::new();
        self.cache.for_each(|entry| all.push(entry.owner().clone()));
        all
    }

    pub fn lookup(&self, address: usize) -> Option<Arc<Code>> {
        self.cache.lookup(address)
    }

    /// Whether an address is in the code half of the cache.
    pub fn contains(&self, address: usize) -> bool {
        self.cache.contains(address)
    }

    pub fn code_of(&self, _t: &Running, method: MethodRef) -> Option<Arc<Code>> {
        self.state.lock().records.get(&method)?.code.clone()
    }

    /// A copy of a method's profile. Its class ids hold until the next safepoint.
    pub fn profile_of(&self, _t: &Running, method: MethodRef) -> Option<MethodProfile> {
        method.profile().map(|profile| profile.copy())
    }

    /// What became of the calls in some code, if that is current.
    pub fn inlining_of(&self, _t: &Running, code: &Code) -> Vec<Inlining> {
        // SAFETY: current code names only loaded methods.
        let method_of = |id| unsafe { Method::from_id(id) };
        let calls = code.inlining.iter().filter(|_| code.is_current()).map(|call| Inlining {
            callee: method_of(call.callee).to_string(),
            offset: method_of(call.caller).source_offset(call.pc),
            depth: call.depth,
            is_inlined: call.inlined,
            reason: call.reason.clone(),
        });
        calls.collect()
    }

    pub fn sampler(&self) -> &Arc<super::Sampler> {
        &self.sampler
    }

    pub fn status(&self, t: &Running, method: MethodRef) -> Status {
        let is_queued = self.pool.is_pending(method);
        let state = self.state.lock();
        let blank = Record::default();
        let record = state.records.get(&method).unwrap_or(&blank);
        let is_other_native = method.is_native() && !super::stubs::is_jni(&method);
        let has_no_body = is_other_native || method.is_abstract() || t.vm().bindings.find(&method).is_some();
        // These follow from the options, which may have changed since the refusal was recorded.
        let is_past = |refusal: &Refusal| matches!(refusal, Refusal::Disabled | Refusal::Excluded);
        let refusal = (has_no_body.then_some(Refusal::NoBody))
            .or((!state.options.enabled).then_some(Refusal::Disabled))
            .or_else(|| state.restriction(method))
            .or_else(|| record.refusal.clone().filter(|refusal| !is_past(refusal)));
        let has_restored_code = record.code.iter().chain(&record.osr).any(|code| code.is_restored);
        let inlining = record.code.iter().chain(&record.osr).take(1).flat_map(|code| self.inlining_of(t, code));
        Status {
            hotness: method.hotness(),
            has_profile: method.profile().is_some(),
            is_queued,
            code: record.code.clone(),
            osr: record.osr.clone(),
            refusal,
            traps: record.traps.clone(),
            failures: record.failures,
            is_demoted: record.next_tier(&state.options) != state.options.max_tier,
            effects: record.effects,
            inlining: inlining.collect(),
            not_restored: state.why_not_restored(method).filter(|_| !has_restored_code && !has_no_body),
        }
    }

    /// A method's register code, or `None` if it has no bytecode.
    pub fn bytecode<'m>(&self, t: &Running, method: &'m Method) -> JResult<Option<&'m bytecode::Code>> {
        self.translate(t, method.to_ref())?;
        Ok(method.code())
    }

    /// Prints a method at a stage of its compilation. Nothing is installed.
    pub fn listing(&self, t: &Running, method: MethodRef, stage: Stage) -> JResult<Result<String, Refusal>> {
        self.translate(t, method)?;
        let compiled = self.compile_to_list(t, &Compilation::new(t, method), method, Some(stage));
        Ok(compiled.map(|compiled| compiled.report.listing.unwrap_or_default()))
    }

    /// Prints a method's machine code, or if it has none, what it would get.
    pub fn native_listing(&self, t: &Running, method: MethodRef) -> JResult<Result<String, Refusal>> {
        self.translate(t, method)?;
        let env = Compilation::new(t, method);
        if let Some(code) = self.code_of(t, method)
            && let Some(view) = self.view_at(code.address)
            // SAFETY: current code is not freed before the next safepoint.
            && let Some(entry) = unsafe { self.cache.running(code.address) }
        {
            let subject = Subject {
                bytes: entry.code(),
                padding: code.padding as u32,
                frame_size: entry.frame_size(),
                sites: view.sites,
                summary: &code.summary,
                positions: code.positions(),
            };
            // SAFETY: current code names only loaded methods.
            return Ok(Ok(unsafe { listing::list(t, &subject, env.addresses()) }));
        }
        Ok(self.compile_to_list(t, &env, method, None).map(|compiled| {
            let subject = Subject {
                bytes: &compiled.code,
                padding: 0,
                frame_size: compiled.frame_size,
                sites: SiteTable(&compiled.sites),
                summary: &compiled.summary,
                positions: compiled.positions.unpack(0),
            };
            // SAFETY: the compilation keeps every class that it has named loaded.
            unsafe { listing::list(t, &subject, env.addresses()) }
        }))
    }

    /// Compiles a method as things stand, at the tier that it has or would get.
    fn compile_to_list(
        &self,
        t: &Running,
        env: &Compilation,
        method: MethodRef,
        listing: Option<Stage>,
    ) -> Result<Compiled, Refusal> {
        let mut request = Request { listing, ..self.request(t, method) };
        request.tier = self.code_of(t, method).map_or(request.tier, |code| code.tier);
        self.compile_with(t, env, &request)
    }
}
