//! The three decisions that a host can take over: what to compile, what to inline, and what to evict.
//!
//! The driver works out its own answer first, and passes it along as the question's `default`. [`BuiltIn`] gives that
//! back, so every decision takes the same path whoever makes it. Only legal choices are offered, and whatever a policy
//! answers, the program means the same.
//!
//! A question is asked on the thread that does the work, with no lock held and the world running. So a policy may
//! block, and the driver must expect anything to have changed by the time that it has the answer.

use std::sync::Arc;

use bytecode::Pc;
use compiler::request::Tier;

use super::pool::{Cause, Task};
use super::{Code, Jit, Refusal};
use crate::metadata::MethodRef;
use crate::runtime::Running;

/// With less stack than this left, the host is not asked.
const HOST_STACK: usize = 128 << 10;

/// Each method may be a safepoint, but must neither run Java nor wait for the JIT.
pub trait Policy: Send + Sync {
    /// The tier to compile at. `None` declines, until the method has turned hot again.
    fn compile(&self, _t: &Running, request: &CompileRequest) -> Option<Tier> {
        Some(request.default)
    }

    fn inline(&self, _t: &Running, site: &InlineSite) -> bool {
        site.default
    }

    /// Whether it may answer either of those otherwise than by the default. Code is then neither saved nor restored.
    fn steers_compiler(&self) -> bool {
        false
    }

    /// This thread's run of questions about inlining is over, so the policy may let go of what it kept between them.
    fn end_inlining(&self, _t: &Running) {}

    /// For each candidate, whether to free it.
    fn evict(&self, _t: &Running, shortage: &Shortage) -> Vec<bool> {
        shortage.defaults()
    }
}

pub struct BuiltIn;

impl Policy for BuiltIn {}

/// A method that has turned hot, or that a saved profile lists.
pub struct CompileRequest {
    pub method: MethodRef,
    pub hotness: u16,
    /// The source offset of the loop, if the code is for on-stack replacement.
    pub osr_offset: Option<u32>,
    pub default: Tier,
}

/// A call that can be inlined.
pub struct InlineSite {
    /// The method that is being compiled.
    pub root: MethodRef,
    pub caller: MethodRef,
    pub callee: MethodRef,
    /// The source offset in the caller.
    pub offset: u32,
    /// How many inlined calls it is in.
    pub depth: u32,
    /// How often it runs for each entry of the root.
    pub frequency: f32,
    /// In nodes, so far.
    pub graph_size: usize,
    pub default: bool,
    /// Of the default, in plain words.
    pub reason: &'static str,
}

/// An allocation has failed in the code cache.
pub struct Shortage {
    /// The good code that was on no stack a moment ago, by address.
    pub candidates: Vec<Candidate>,
    /// The bytes of that allocation.
    pub needed: usize,
    /// Whether the cache is still below its maximum capacity.
    pub can_grow: bool,
}

pub struct Candidate {
    pub code: Arc<Code>,
    /// How many collections have aged it since it was last entered.
    pub idle_collections: u32,
    /// Why the built-in policy would free it, if it would.
    pub default: Option<&'static str>,
}

impl Shortage {
    pub fn defaults(&self) -> Vec<bool> {
        self.candidates.iter().map(|candidate| candidate.default.is_some()).collect()
    }
}

/// The samples that a method has yet to gather before a declined request is made again.
///
/// Its hotness is left alone, so that a policy can have a threshold of its own, or decline a method and take its loop.
#[derive(Default)]
pub(super) struct Declined {
    code: u16,
    osr: u16,
}

impl Declined {
    pub fn count(&mut self, samples: u16) {
        self.code = self.code.saturating_sub(samples);
        self.osr = self.osr.saturating_sub(samples);
    }

    /// `entry` is a loop, or `None` for the method's own.
    pub fn holds_back(&self, entry: Option<Pc>) -> bool {
        (if entry.is_some() { self.osr } else { self.code }) > 0
    }

    fn begin(&mut self, entry: Option<Pc>, samples: u16) {
        *(if entry.is_some() { &mut self.osr } else { &mut self.code }) = samples;
    }
}

impl Jit {
    /// Compilations that are under way may go on asking the policy before. What that one declined is asked anew.
    pub fn set_policy(&self, policy: Arc<dyn Policy>) {
        let mut state = self.state.lock();
        state.policy = policy;
        for record in state.records.values_mut() {
            record.declined = Declined::default();
            record.refusal.take_if(|refusal| *refusal == Refusal::Declined);
        }
        drop(state);
        self.pool.expect_host_calls();
    }

    /// The policy in force, if this thread can afford to ask it.
    pub(super) fn policy(&self, t: &Running) -> Arc<dyn Policy> {
        if can_ask_host(t) { self.state.lock().policy.clone() } else { Arc::new(BuiltIn) }
    }

    /// The tier for a task that the driver would run at `default`. This may be a safepoint.
    pub(super) fn choose_tier(
        &self,
        t: &Running,
        task: &Task,
        osr: Option<Pc>,
        cause: Cause,
        default: Tier,
    ) -> Result<Tier, Refusal> {
        if cause == Cause::Requested {
            return Ok(default);
        }
        let osr_offset = osr.map(|pc| task.method.source_offset(pc));
        let request = CompileRequest { method: task.method, hotness: task.hotness, osr_offset, default };
        let answer = self.policy(t).compile(t, &request);
        if answer.is_none() && cause != Cause::Precompile {
            let mut state = self.state.lock();
            // One that was only due baseline code is on its way to being hot.
            let head_start = if cause == Cause::Warm { task.method.hotness() } else { 0 };
            let samples = state.options.compile_threshold.saturating_sub(head_start);
            state.record(task.method).declined.begin(osr, samples);
        }
        answer.ok_or(Refusal::Declined)
    }
}

pub(super) fn can_ask_host(t: &Running) -> bool {
    t.carrier().native_stack.left() >= HOST_STACK
}
