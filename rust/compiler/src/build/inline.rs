//! Which calls are inlined.
//!
//! A callee's allowance grows with how often the call runs for each entry of the compiled method,
//! and shrinks as the graph fills up. Sizes count only the operations that the profile has reached.
//!
//! Those rules give only the default. The VM has the last word on every call that it is legal to inline.

use std::rc::Rc;

use bytecode::{Hints, Kind, Op as Bytecode};
use layout::class::MethodId;

use super::{Builder, Edge, Frame};
use crate::env::Inlinable;
use crate::ir::Value;
use crate::profile::SiteProfile;
use crate::request::InlineDecision;
use crate::switches::Pass;
use crate::world::Source;

/// Sizes of callees, in operations. This one is about the cost of the call itself, so it is inlined anywhere.
const TRIVIAL: usize = 5;
/// The most for a call that is not cold.
const SMALL: usize = 24;
/// The most for a hot call.
const LARGE: usize = 150;

/// Calls for each entry of the compiled method.
const HOT: f32 = 0.2;
const COLD: f32 = 0.03;
/// How much hotter a call counts if inlining it may save an allocation.
const NEW_OBJECT_BONUS: f32 = 2.0;

/// A call that has not run in this many entries of its method is rare, rather than unknown.
const ENOUGH_ENTRIES: u32 = 100;

/// What a call or an allocation adds to a method's size.
const CALL_SIZE: usize = 3;

/// Sizes of the graph, in nodes. Beyond this one, a call has to be ever hotter.
const ROOMY: usize = 300;
/// Beyond this, only small methods are inlined.
const CROWDED: usize = 1500;
/// Beyond this, only trivial methods and those that ask for it.
const FULL: usize = 4000;
/// Beyond this, none.
const OVERFULL: usize = 30_000;

/// In lean code: the largest callee, and the graph size from which only trivial ones are inlined.
const LEAN: usize = 8;
const LEAN_ROOM: usize = 100;

/// A callee whose own code is larger than this has inlined much, and would do so again.
const BIG_CODE: u32 = 5000;

const MAX_DEPTH: usize = 14;
const MAX_FORCED_DEPTH: usize = 48;

/// How many copies of a recursive method may be nested, and the graph size at which that stops.
const MAX_RECURSION: usize = 2;
const RECURSION_BUDGET: usize = 400;

/// Beyond these, the VM is not offered a call that the rules refuse, so that no answer makes a method too large to
/// compile. Calls that fold away add no nodes, so frames are counted too.
const MOST_NODES_TO_OVERRULE: usize = 10_000;
const MOST_FRAMES_TO_OVERRULE: u32 = 2000;
const MOST_LOOPS_TO_OVERRULE: u32 = 16;

/// A call that is being built.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub args: &'a [Value],
    pub result: Option<Kind>,
    /// The part of its operation's executions that come this way.
    pub share: f32,
}

/// Whether to inline, and either way the reason.
type Verdict = Result<&'static str, &'static str>;

fn refuse_if(condition: bool, reason: &'static str) -> Result<(), &'static str> {
    if condition { Err(reason) } else { Ok(()) }
}

/// The frames that method handles and lambdas put between two of the program's.
fn is_plumbing(frame: &Frame) -> bool {
    frame.source.facts.hints.intersects(Hints::FORCE_INLINE | Hints::HIDDEN)
}

impl Builder<'_> {
    /// How often the current call runs for each entry of the compiled method, if that is known.
    fn call_frequency(&self, call: Call) -> Option<f32> {
        let frame = self.frame();
        if frame.source.facts.hints.contains(Hints::LAMBDA_FORM) {
            // Its counts are those of all the handles that share it.
            return Some(frame.frequency * call.share);
        }
        let entries = frame.source.profile.as_ref()?.entries;
        let count = if let Some(&SiteProfile::Call { count, .. }) = frame.source.site(frame.pc) { count } else { 0 };
        (count > 0 || entries >= ENOUGH_ENTRIES)
            .then(|| frame.frequency * call.share * count as f32 / entries.max(1) as f32)
    }

    /// Like [`Builder::call_frequency`], with a guess where that is not known.
    fn likely_frequency(&self, call: Call) -> f32 {
        match self.call_frequency(call) {
            Some(frequency) => frequency,
            None if is_plumbing(self.frame()) => self.frame().frequency,
            None => self.frame().frequency.min(HOT / 2.0),
        }
    }

    /// Whether the call runs often enough to be worth more code than the least that will do.
    pub(super) fn is_frequent(&self, call: Call) -> bool {
        !self.is_lean && self.folder.graph.size() <= FULL && self.likely_frequency(call) >= HOT
    }

    /// The callee's code if it should be inlined, and either way the reason.
    pub(super) fn consider_inlining(
        &self,
        id: MethodId,
        call: Call,
    ) -> Result<(Rc<Source>, &'static str), &'static str> {
        let source = self.legal_source(id, call)?;
        let frequency = self.likely_frequency(call);
        let default = self.judge(&source, call, frequency);
        let (Ok(reason) | Err(reason)) = default;
        refuse_if(default.is_err() && !self.has_room_to_overrule(&source), reason)?;
        let site = Inlinable {
            caller: self.frame().source.id,
            pc: self.frame().pc,
            callee: id,
            depth: self.frames.len() as u32 - 1,
            frequency,
            graph_size: self.folder.graph.size(),
            default: default.is_ok(),
            reason,
        };
        let is_inlined = self.world.env.should_inline(&site);
        let reason = if is_inlined == site.default { reason } else { InlineDecision::BY_POLICY };
        if is_inlined { Ok((source, reason)) } else { Err(reason) }
    }

    /// The callee's code, unless inlining it would be wrong or pass a hard limit.
    fn legal_source(&self, id: MethodId, call: Call) -> Result<Rc<Source>, &'static str> {
        let facts = self.world.method(id);
        refuse_if(!self.optimized || !self.folder.switches.is_on(Pass::Inline), "inlining is off")?;
        refuse_if(self.recording().is_some(), "the code profiles its calls")?;
        refuse_if(!facts.may_inline, "it is excluded, traced or hooked")?;
        refuse_if(facts.hints.contains(Hints::DONT_INLINE), "it asks not to be inlined")?;
        let source = self.world.source(id).ok_or("it is native, or has not run")?;
        let kinds = call.args.iter().map(|&arg| self.folder.graph.kind(arg));
        let fits = kinds.eq(facts.parameters.iter().copied()) && (call.result.is_none() || call.result == facts.result);
        refuse_if(!fits, "its signature differs from the call's")?;
        refuse_if(self.folder.graph.size() > OVERFULL, "the compilation is too large")?;
        refuse_if(self.frames.len() >= MAX_FORCED_DEPTH, "it is nested too deeply")?;
        Ok(source)
    }

    fn has_room_to_overrule(&self, source: &Source) -> bool {
        self.folder.graph.size() + source.body.code.ops.len() <= MOST_NODES_TO_OVERRULE
            && self.frames_made < MOST_FRAMES_TO_OVERRULE
            && self.loop_depth < MOST_LOOPS_TO_OVERRULE
    }

    /// The built-in rules.
    fn judge(&self, source: &Source, call: Call, frequency: f32) -> Verdict {
        let facts = &source.facts;
        let nodes = self.folder.graph.size();
        if facts.hints.intersects(Hints::FORCE_INLINE | Hints::LAMBDA_FORM) {
            return Ok("it asks to be inlined");
        }
        let copies = self.frames.iter().filter(|frame| frame.source.id == source.id).count();
        refuse_if(copies > MAX_RECURSION, "it is recursive")?;
        refuse_if(source.body.code.ops.len() > 3 * LARGE, "it is too large")?;
        refuse_if(self.is_lean && source.body.code.ops.len() > 3 * LEAN, "the code is lean")?;
        let size = *source.reached_size.get_or_init(|| reached_size(source));
        if size <= TRIVIAL && copies == 0 {
            return Ok("it is trivial");
        }
        refuse_if(self.is_lean && (size > LEAN || nodes > LEAN_ROOM), "the code is lean")?;
        refuse_if(copies > 0 && nodes > RECURSION_BUDGET && size > TRIVIAL, "it is recursive")?;
        let depth = self.frames.iter().filter(|frame| !is_plumbing(frame)).count();
        refuse_if(depth > MAX_DEPTH, "it is nested too deeply")?;
        refuse_if(nodes > FULL, "the compilation is too large")?;

        // A new object that is passed to a real call has to be allocated.
        let is_new = |&arg: &Value| self.folder.graph[arg].op.allocates();
        let frequency = if call.args.iter().any(is_new) { NEW_OBJECT_BONUS * frequency } else { frequency };
        refuse_if(frequency < COLD, "the call is rare")?;
        // The fuller the graph, the more often a call has to run.
        let frequency = frequency / (nodes as f32 / ROOMY as f32).max(1.0).powi(2);
        refuse_if(frequency < COLD, "the compilation is too large for how often it is called")?;
        let has_big_code = facts.compiled_size.is_some_and(|size| size > BIG_CODE);
        refuse_if(has_big_code && copies == 0, "it is already compiled, and large")?;
        if size <= SMALL {
            return Ok("it is small");
        }
        refuse_if(size > LARGE, "it is too large")?;
        refuse_if(frequency < HOT, "it is too large for how often it is called")?;
        refuse_if(source.profile.is_none(), "it has no profile")?;
        refuse_if(nodes > CROWDED, "the compilation is too large")?;
        Ok("the call is hot")
    }

    pub(super) fn inline(&mut self, source: Rc<Source>, call: Call, returns: &mut Vec<Edge>) {
        let frequency = self.call_frequency(call).unwrap_or(self.frame().frequency);
        self.frame_mut().suspended = self.frame().live_during().collect();
        self.push_frame(source, call.args, frequency);
        self.run_frame(0);
        self.graph().origins.current = self.frame().caller;
        returns.extend(self.frames.pop().into_iter().flat_map(|frame| frame.returns));
    }

    pub(super) fn record(&mut self, callee: MethodId, inlined: bool, reason: &'static str) {
        let frame = self.frame();
        let depth = self.frames.len() as u32 - 1;
        self.inlining.push(InlineDecision {
            caller: frame.source.id,
            pc: frame.pc,
            callee,
            depth,
            inlined,
            reason: reason.into(),
        });
    }
}

/// The number of operations that cost code and lie on paths which the profile has seen.
fn reached_size(source: &Source) -> usize {
    let code = &source.body.code;
    let mut reached = vec![false; code.ops.len()];
    let mut work = vec![0];
    let mut size = 0;
    while let Some(pc) = work.pop() {
        if std::mem::replace(&mut reached[pc as usize], true) {
            continue;
        }
        let op = &code.ops[pc as usize];
        size += match op {
            Bytecode::Nop
            | Bytecode::Move { .. }
            | Bytecode::Const { .. }
            | Bytecode::Goto { .. }
            | Bytecode::Return { .. } => 0,
            Bytecode::Invoke { .. }
            | Bytecode::InvokeDynamic { .. }
            | Bytecode::New { .. }
            | Bytecode::NewArray { .. } => CALL_SIZE,
            _ => 1,
        };
        match (op, source.site(pc)) {
            (Bytecode::Branch { .. }, Some(SiteProfile::Branch { taken: 0, not_taken: 1.. })) => work.push(pc + 1),
            (&Bytecode::Branch { target, .. }, Some(SiteProfile::Branch { taken: 1.., not_taken: 0 })) => {
                work.push(target)
            }
            _ => code.for_each_successor(pc, |next| work.push(next)),
        }
    }
    size
}
