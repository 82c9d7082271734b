//! Builds the graph by running the register code abstractly, inlining and folding as it goes.
//!
//! Registers hold [`Value`]s. A jump leaves an [`Edge`] for its target, and a block is built once
//! all its forward edges are known. Code that a fold or the profile rules out is never visited.
//!
//! A guard does not capture the state at its own operation. It takes the *checkpoint*: the first
//! state captured since the last side effect. The interpreter harmlessly repeats what came after,
//! and guards that share a checkpoint share their exit:
//!
//! ```text
//! this.count = 0;      a side effect, so the checkpoint is dropped
//! x = a.length;        the guard "a is not null" captures a state here
//! y = b[x];            "b is not null" and "x is in range" use that same state
//! ```
//!
//! A failed guard still blames its own operation, through its [`Trap`], so that the next compilation leaves out just
//! that speculation.

mod calls;
mod control;
mod exceptions;
mod handles;
mod inline;
mod intrinsics;
mod objects;
mod operations;
mod peel;
mod probes;
mod receivers;
mod switch;

use std::rc::Rc;

use bytecode::{Access, Kind, Pc, Reg};
use layout::ClassId;
use layout::site::{OnThrow, Position, Reason, Resume, Trap};
use rustc_hash::FxHashMap;

use crate::flow;
use crate::fold::{Folder, Scoped, Verdict};
use crate::ir::{Binary, BlockId, Cond, Graph, NULL, Node, Op, Origin, OriginId, Stamp, State, StateId, Unary, Value};
use crate::profile::{Seen, ValueProfile};
use crate::request::{Assumption, InlineDecision, Refusal, Request, Tier};
use crate::switches::Switches;
use crate::world::{Source, World};

/// A method is refused beyond this many nodes, or loops nested this deep.
const MAX_NODES: usize = 100_000;
const MAX_LOOP_DEPTH: u32 = 100;

/// The probability given to a path that throws or calls for help.
const RARELY: f32 = 0.001;

pub struct Built {
    pub graph: Graph,
    pub assumptions: Vec<Assumption>,
    pub inlining: Vec<InlineDecision>,
}

/// The current path has no continuation: it has jumped, returned, thrown or deoptimized.
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// An unfinished block, put aside.
#[derive(Clone, Copy)]
struct Path {
    block: BlockId,
    checkpoint: Option<StateId>,
}

/// A path with what it carries: a frame's registers, or a call's result.
struct Edge {
    path: Path,
    values: Vec<Value>,
}

/// The compiled method, or one that is being inlined.
struct Frame {
    source: Rc<Source>,
    /// Of its method, in [`Graph::methods`].
    index: u32,
    /// Tells this frame's variables from those of others.
    serial: u32,
    pc: Pc,
    /// The call through which it is inlined.
    caller: Option<OriginId>,
    registers: Vec<Value>,
    /// For each block of the register code, the edges that wait for it.
    pending: Vec<Vec<Edge>>,
    returns: Vec<Edge>,
    /// While a call is being inlined: the registers that outlive it.
    suspended: Vec<(Reg, Value)>,
    /// How often it is entered for each entry of the compiled method.
    frequency: f32,
}

struct Builder<'a> {
    folder: Folder<'a>,
    world: &'a World<'a>,
    optimized: bool,
    is_lean: bool,
    /// The compiled method first, and the one that is being built last.
    frames: Vec<Frame>,
    frames_made: u32,
    loop_depth: u32,
    too_large: bool,
    checkpoint: Option<StateId>,
    /// The paths on which the current intrinsic leaves its work to the real method.
    declined: Vec<Path>,
    /// The classes whose initialisation has been checked on the way here.
    initialized: Scoped<ClassId, ()>,
    /// What constructors have put in the final fields of new objects, by offset.
    final_fields: Scoped<(Value, u32), Value>,
    /// The only class that a value has had, and the trap to blame if it has another.
    expected_classes: FxHashMap<Value, (ClassId, Trap)>,
    assumptions: Vec<Assumption>,
    inlining: Vec<InlineDecision>,
}

pub fn build(world: &World, request: &Request, switches: Switches) -> Result<Built, Refusal> {
    let source = world.source(request.method).ok_or(Refusal::NoBody)?;
    let mut graph = Graph::new();
    let mut builder = Builder {
        folder: Folder::new(&mut graph, world, switches),
        world,
        optimized: request.tier == Tier::Optimized,
        is_lean: request.is_lean,
        frames: Vec::new(),
        frames_made: 0,
        loop_depth: 0,
        too_large: false,
        checkpoint: None,
        declined: Vec::new(),
        initialized: Scoped::default(),
        final_fields: Scoped::default(),
        expected_classes: FxHashMap::default(),
        assumptions: Vec::new(),
        inlining: Vec::new(),
    };
    builder.push_frame(source.clone(), &[], 1.0);
    builder.attribute_to(request.osr.unwrap_or(0));
    match request.osr {
        Some(pc) => builder.enter_from_interpreter(&source, pc),
        None => builder.enter_by_call(&source),
    }
    builder.run_frame(request.osr.unwrap_or(0));
    world.env.end_inlining();
    if builder.too_large {
        return Err(Refusal::TooLarge);
    }
    let Builder { assumptions, inlining, .. } = builder;
    graph.origins.current = None;
    graph.tidy();
    Ok(Built { graph, assumptions, inlining })
}

impl Builder<'_> {
    fn enter_by_call(&mut self, source: &Source) {
        let facts = &source.facts;
        let receiver = Stamp { non_null: true, ..Stamp::declared(self.world, Some(facts.holder)) };
        let receiver = (!facts.access.contains(Access::STATIC)).then_some(receiver);
        let declared = bytecode::parameters(&facts.descriptor).map(|ty| Stamp::described(self.world, facts.holder, ty));
        let stamps: Vec<Stamp> = receiver.into_iter().chain(declared).collect();
        let mut profiles = source.profile.iter().flat_map(|profile| profile.parameters);
        for (reg, &kind) in (0..).zip(&facts.parameters) {
            let stamp = stamps.get(usize::from(reg)).copied().filter(|_| kind == Kind::Ref).unwrap_or(Stamp::ANY);
            let value = self.emit(Node::new(Op::Parameter(reg), Some(kind), &[]).with_stamp(stamp));
            self.set(reg, value);
            if kind == Kind::Ref {
                self.expect_class(value, profiles.next().unwrap_or_default());
            }
        }
        // The method has not begun, so none of its handlers applies.
        let state = self.state(Resume::Before, OnThrow::Unwind);
        self.emit(Node::new(Op::Poll { at_entry: true }, None, &[]).with_state(state));
        self.checkpoint = Some(state);
        self.count_down(None);
        self.record_entry(&facts.parameters);
    }

    fn enter_from_interpreter(&mut self, source: &Source, pc: Pc) {
        for reg in source.body.liveness().live(pc) {
            if let Some(kind) = flow::kind_at(&source.body.code, pc, reg) {
                let value = self.emit(Node::new(Op::Parameter(reg), Some(kind), &[]));
                self.set(reg, value);
            }
        }
    }

    fn push_frame(&mut self, source: Rc<Source>, args: &[Value], frequency: f32) {
        let methods = &mut self.folder.graph.methods;
        let index = methods.iter().position(|&method| method == source.id).unwrap_or_else(|| {
            methods.push(source.id);
            methods.len() - 1
        });
        let mut registers = args.to_vec();
        registers.resize(source.facts.parameters.len().max(source.body.code.registers.into()), NULL);
        self.frames_made += 1;
        self.frames.push(Frame {
            index: index as u32,
            serial: self.frames_made,
            pc: 0,
            caller: self.folder.graph.origins.current,
            registers,
            pending: std::iter::repeat_with(Vec::new).take(source.flow().block_count()).collect(),
            returns: Vec::new(),
            suspended: Vec::new(),
            frequency,
            source,
        });
    }

    /// Makes the nodes from now on stand for this operation of the innermost frame.
    fn attribute_to(&mut self, pc: Pc) {
        let origin = Origin { position: Position { method: self.frame().index, pc }, caller: self.frame().caller };
        let origins = &mut self.graph().origins;
        origins.current = Some(origins.all.push(origin));
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("the compiled method has a frame")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the compiled method has a frame")
    }

    fn get(&self, reg: Reg) -> Value {
        self.frame().registers[usize::from(reg)]
    }

    fn set(&mut self, reg: Reg, value: Value) {
        self.frame_mut().registers[usize::from(reg)] = value;
    }

    fn graph(&mut self) -> &mut Graph {
        self.folder.graph
    }

    fn stamp(&self, value: Value) -> Stamp {
        self.folder.stamp(value)
    }

    fn int(&mut self, value: i32) -> Value {
        self.graph().int(value)
    }

    fn emit(&mut self, node: Node) -> Value {
        self.folder.emit(node)
    }

    /// Emits a node that the interpreter must not repeat.
    fn effect(&mut self, node: Node) -> Value {
        self.checkpoint = None;
        self.emit(node)
    }

    fn unary(&mut self, op: Unary, kind: Kind, x: Value) -> Value {
        self.emit(Node::new(Op::Unary(op), Some(kind), &[x]))
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.emit(Node::new(Op::Binary(op), self.folder.graph[x].kind, &[x, y]))
    }

    fn select(&mut self, cond: Cond, yes: Value, no: Value) -> Value {
        let (first, second) = if cond.expect { (yes, no) } else { (no, yes) };
        self.emit(Node::new(Op::Select(cond.test), self.folder.graph[yes].kind, &[cond.a, cond.b, first, second]))
    }

    /// 1 if `cond` holds, and else 0.
    fn boolean(&mut self, cond: Cond) -> Value {
        let one = self.int(1);
        let zero = self.int(0);
        self.select(cond, one, zero)
    }

    fn state(&mut self, resume: Resume, on_throw: OnThrow) -> StateId {
        self.state_up_to(self.frames.len() - 1, resume, on_throw)
    }

    /// The state in which the frame at `depth` is the innermost.
    fn state_up_to(&mut self, depth: usize, resume: Resume, on_throw: OnThrow) -> StateId {
        let outer = &self.frames[..depth];
        let inner = &self.frames[depth];
        let mut registers: Vec<_> = outer.iter().flat_map(|frame| &frame.suspended).copied().collect();
        let outer_count = registers.len();
        match resume {
            Resume::After => registers.extend(inner.live_during()),
            Resume::Before => registers.extend(inner.with_values(inner.source.body.liveness().live(inner.pc))),
        }
        let frames = outer.iter().map(|frame| (frame.position(), frame.suspended.len() as u16));
        let frames = frames.chain([(inner.position(), (registers.len() - outer_count) as u16)]).collect();
        self.graph().states.push(State { resume, on_throw, frames, registers, objects: Vec::new() })
    }

    fn checkpoint(&mut self) -> StateId {
        let state = self.checkpoint.unwrap_or_else(|| self.state(Resume::Before, OnThrow::Unwind));
        *self.checkpoint.insert(state)
    }

    fn trap(&self, reason: Reason) -> Trap {
        Trap { reason, position: self.frame().position() }
    }

    /// Whether the current operation may be built on a guess that deoptimizes for `reason` if it is wrong.
    fn may_speculate(&self, reason: Reason) -> bool {
        self.may_risk(self.trap(reason))
    }

    fn may_risk(&self, Trap { reason, position }: Trap) -> bool {
        let method = self.folder.graph.methods[position.method as usize];
        self.optimized && !self.world.env.has_trapped(method, position.pc, reason)
    }

    /// Continues if `cond` holds, and otherwise deoptimizes.
    fn guard(&mut self, cond: Cond, reason: Reason) -> Step {
        self.guard_with(cond, self.trap(reason))
    }

    fn guard_with(&mut self, mut cond: Cond, trap: Trap) -> Step {
        match self.folder.decide(&mut cond) {
            Verdict::Holds => {}
            Verdict::Fails => return Err(self.leave(trap)),
            Verdict::Unknown => {
                let state = self.checkpoint();
                self.emit(Node::guard(cond, trap, state));
                self.folder.learn(cond);
            }
        }
        Ok(())
    }

    fn deoptimize(&mut self, reason: Reason) -> Ended {
        self.leave(self.trap(reason))
    }

    fn leave(&mut self, trap: Trap) -> Ended {
        let state = self.checkpoint();
        self.emit(Node::new(Op::Deoptimize(trap), None, &[]).with_state(state));
        Ended
    }

    /// Leaves an operation that is not resolved to the interpreter.
    fn resolved<T>(&mut self, answer: Option<T>) -> Step<T> {
        answer.ok_or_else(|| self.deoptimize(Reason::Unresolved))
    }

    /// Notes a value's profile. It costs a guard only if a call later has no better way to find its target.
    fn expect_class(&mut self, value: Value, profile: ValueProfile) {
        if let Seen::One(class) = profile.class {
            let trap = self.trap(Reason::UnexpectedType);
            self.expected_classes.entry(value).or_insert((class, trap));
        }
    }

    fn assume(&mut self, assumption: Assumption) {
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }
}

impl Frame {
    fn position(&self) -> Position {
        Position { method: self.index, pc: self.pc }
    }

    fn with_values(&self, regs: impl Iterator<Item = Reg>) -> impl Iterator<Item = (Reg, Value)> {
        regs.map(|reg| (reg, self.registers[usize::from(reg)]))
    }

    /// The registers that are still needed once the current operation is under way.
    fn live_during(&self) -> impl Iterator<Item = (Reg, Value)> {
        self.with_values(self.source.body.liveness().live_during(&self.source.body.code, self.pc))
    }

    /// The hint for the phis of a register.
    fn variable(&self, reg: usize) -> u32 {
        (self.serial << 16) | reg as u32
    }
}
