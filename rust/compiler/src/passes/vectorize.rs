//! Runs the bulk of a simple counted loop on vectors.
//!
//! The loop must be straight-line code without checks, whose accesses step by one element, and may
//! carry one integer reduction. One [`Op::Vector`] node before it does whole strides, and the original
//! loop does the rest, or everything if two arrays turn out to overlap.
//!
//! A long loop gets a routine on 256-bit vectors where the processor has them. Others use Cranelift's 128-bit ones,
//! which cost less to start, and cover fewer operations.

use bytecode::{Kind, Type};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::counted::{Bound, Counted, blocks_of_nodes, expect_few_trips};
use crate::analysis::Cfg;
use crate::ir::{Binary, BlockId, Elements, Graph, Kernel, Lanewise, Node, Op, Region, Test, Unary, Value};
use crate::nest::Loop;
use crate::switches::{Pass, Switches};
use crate::{cpu, wide};

const MIN_TRIPS: f32 = 12.0;
/// From this many iterations on, a wide routine repays its call.
const WIDE_TRIPS: f32 = 48.0;
const MAX_STEPS: usize = 32;

pub fn run(graph: &mut Graph, switches: Switches) -> bool {
    let may_be_wide = switches.is_on(Pass::WideVectors) && cpu::has_wide_vectors();
    let zeros = [graph.int(0), graph.long(0)];
    let cfg = Cfg::new(graph);
    let block_of = blocks_of_nodes(graph, &cfg);
    let mut changed = false;
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        let Some(counted) = Counted::find(graph, &cfg, found, &block_of) else { continue };
        let mut plan = Plan { graph, cfg: &cfg, found, block_of: &block_of, counted, zeros, parts: Parts::default() };
        if plan.analyse().is_some() && plan.choose_width(may_be_wide) {
            let parts = plan.parts;
            apply(graph, &cfg, found, &counted, parts);
            changed = true;
        }
    }
    changed
}

/// The elements `array[variable + start + offset]`, where `array` and `start` are invariant.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stream {
    array: Value,
    start: Option<Value>,
    offset: i64,
}

impl Stream {
    /// Whether both have the same index in each iteration.
    fn is_in_step_with(self, other: Stream) -> bool {
        self.start == other.start && self.offset == other.offset
    }
}

/// A load or a store in the loop.
#[derive(Clone, Copy)]
struct ArrayAccess {
    stream: Stream,
    ty: Type,
    stores: bool,
}

#[derive(Default)]
struct Parts {
    kernel: Kernel,
    /// The invariant values that the steps name.
    inputs: Vec<Value>,
    steps_of: FxHashMap<Value, usize>,
    accesses: Vec<ArrayAccess>,
    /// The phi of the reduction.
    accumulator: Option<Value>,
}

struct Plan<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    found: &'a Loop,
    block_of: &'a SecondaryMap<Value, BlockId>,
    counted: Counted,
    /// An `Int` and a `Long`.
    zeros: [Value; 2],
    parts: Parts,
}

impl Plan<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        !self.cfg.contains(self.found, self.block_of[value])
    }

    fn trips(&self) -> f32 {
        let header = self.cfg.blocks(self.found)[0];
        self.cfg.frequency[header] / self.cfg.frequency[self.graph[header].preds[0]]
    }

    /// Gives whether either width will do.
    fn choose_width(&mut self, may_be_wide: bool) -> bool {
        let is_long = self.trips() >= WIDE_TRIPS;
        let kernel = &mut self.parts.kernel;
        let suits_narrow = kernel.steps.iter().all(|&(step, kind)| has_narrow_form(kernel, step, kind));
        if may_be_wide && (is_long || !suits_narrow) {
            kernel.routine = wide::assemble(kernel);
        }
        suits_narrow || kernel.routine.is_some()
    }

    /// Fills in `parts`, if the loop can be vectorised.
    fn analyse(&mut self) -> Option<()> {
        let graph = self.graph;
        let blocks = self.cfg.blocks(self.found);
        let header = blocks[0];
        let counted = self.counted;
        if counted.step != 1 || counted.bound == Bound::Inclusive || self.trips() < MIN_TRIPS {
            return None;
        }
        for &value in blocks.iter().flat_map(|&block| &graph[block].nodes).filter(|&&value| value != counted.test) {
            let node = &graph[value];
            let step = match node.op {
                Op::Load(access) | Op::Store(access)
                    if access.is_tracked() && access.region == Region::Elements(access.ty) =>
                {
                    let stream = self.stream(node.args[0], node.args[1])?;
                    let stores = node.kind.is_none();
                    self.parts.accesses.push(ArrayAccess { stream, ty: access.ty, stores });
                    let array = self.input(stream.array);
                    let start = stream.start.map(|start| self.input(start));
                    let place = Elements { ty: access.ty, array, start, offset: stream.offset as i32 };
                    if stores { Lanewise::Store(place, self.step(node.args[2])?) } else { Lanewise::Load(place) }
                }
                // These join the kernel when something needs them.
                Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Select(_) | Op::Jump => continue,
                _ => return None,
            };
            self.push(value, step);
        }
        for &phi in graph[header].phis.iter().filter(|&&phi| phi != counted.variable) {
            if !matches!(graph.kind(phi), Kind::Int | Kind::Long) || self.parts.accumulator.replace(phi).is_some() {
                return None;
            }
            self.parts.kernel.reduction = Some(self.reduction(phi, graph[phi].args[1])?);
        }
        self.choose_lanes()
    }

    /// The operation and the step by which `next` follows from the accumulator `phi`.
    fn reduction(&mut self, phi: Value, next: Value) -> Option<(Binary, usize)> {
        let node = &self.graph[next];
        let kind = self.graph.kind(phi);
        match (node.op, &node.args[..]) {
            (Op::Binary(op), &[x, y]) if op.commutes() && op != Binary::Mul && is_lanewise(op, kind) => {
                let term = [(x, y), (y, x)].into_iter().find(|&(first, _)| first == phi)?.1;
                Some((op, self.step(term)?))
            }
            // `if (test) sum += term` adds zero where the test fails.
            (Op::Select(test), &[a, b, yes, no]) if (yes == phi) != (no == phi) => {
                let (op, term) = self.reduction(phi, if yes == phi { no } else { yes })?;
                let zero = self.step(self.zeros[usize::from(kind == Kind::Long)]).filter(|_| op == Binary::Add)?;
                let [yes, no] = if yes == phi { [zero, term] } else { [term, zero] };
                let step = Lanewise::Select(test, [self.step(a)?, self.step(b)?, yes, no]);
                self.parts.kernel.steps.push((step, Some(kind)));
                Some((op, self.parts.kernel.steps.len() - 1))
            }
            _ => None,
        }
    }

    /// Narrow lanes serve if all accesses are that narrow, and no result depends on higher bits.
    fn choose_lanes(&mut self) -> Option<()> {
        let Parts { kernel, accesses, .. } = &mut self.parts;
        let size = accesses.first()?.ty.size();
        let needs_only_low_bits = |&(step, kind): &(Lanewise, Option<Kind>)| match step {
            _ if kind.is_some_and(|kind| kind != Kind::Int) => false,
            Lanewise::Unary(Unary::Narrow(ty), _) => ty.size() >= size,
            Lanewise::Unary(op, _) => op == Unary::Negate,
            Lanewise::Binary(Binary::Mul, ..) => size > 1,
            Lanewise::Binary(op, ..) => {
                matches!(op, Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor)
            }
            Lanewise::Shift(..) | Lanewise::Counter | Lanewise::Fma(_) | Lanewise::Select(..) => false,
            Lanewise::Splat(_) | Lanewise::Load(_) | Lanewise::Store(..) => true,
        };
        let is_narrow = kernel.reduction.is_none()
            && accesses.iter().all(|access| access.ty.size() == size)
            && kernel.steps.iter().all(needs_only_low_bits);
        kernel.int_size = if is_narrow { size.min(4) } else { 4 };
        let suits = |access: &ArrayAccess| access.ty != Type::Ref;
        // An array that is read and written at different distances carries a dependence.
        let has_dependence = conflicts(accesses).any(|(store, other)| store.array == other.array);
        (accesses.iter().all(suits) && kernel.steps.len() <= MAX_STEPS && !has_dependence).then_some(())
    }

    fn stream(&self, array: Value, index: Value) -> Option<Stream> {
        let (mut base, mut offset) = self.graph.as_sum(index);
        let mut start = None;
        if let (Op::Binary(Binary::Add), &[a, b]) = (self.graph[base].op, &self.graph[base].args[..]) {
            let (moving, fixed) = if self.is_invariant(b) { (a, b) } else { (b, a) };
            let (variable, more) = self.graph.as_sum(moving);
            base = variable;
            offset += more;
            start = Some(fixed);
        }
        let is_regular = base == self.counted.variable && offset.abs() < 1 << 20;
        (is_regular && start.into_iter().chain([array]).all(|value| self.is_invariant(value))).then_some(Stream {
            array,
            start,
            offset,
        })
    }

    fn input(&mut self, value: Value) -> usize {
        let inputs = &mut self.parts.inputs;
        inputs.iter().position(|&other| other == value).unwrap_or_else(|| {
            inputs.push(value);
            inputs.len() - 1
        })
    }

    fn push(&mut self, value: Value, step: Lanewise) -> usize {
        self.parts.kernel.steps.push((step, self.graph[value].kind));
        *self.parts.steps_of.entry(value).or_insert(self.parts.kernel.steps.len() - 1)
    }

    /// The step that computes a value in every lane.
    fn step(&mut self, value: Value) -> Option<usize> {
        if let Some(&step) = self.parts.steps_of.get(&value) {
            return Some(step);
        }
        let node = &self.graph[value];
        let kind = self.graph.kind(value);
        let step = match node.op {
            _ if kind == Kind::Ref || self.parts.kernel.steps.len() > MAX_STEPS => return None,
            _ if self.is_invariant(value) => Lanewise::Splat(self.input(value)),
            _ if value == self.counted.variable => Lanewise::Counter,
            Op::Unary(op) => Lanewise::Unary(op, self.step(node.args[0])?),
            Op::Fma => Lanewise::Fma(self.steps(&node.args)?),
            Op::Select(test) => Lanewise::Select(test, self.steps(&node.args)?),
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::Ushr)) if self.is_invariant(node.args[1]) => {
                Lanewise::Shift(op, self.step(node.args[0])?, self.input(node.args[1]))
            }
            Op::Binary(op) if is_lanewise(op, kind) => {
                Lanewise::Binary(op, self.step(node.args[0])?, self.step(node.args[1])?)
            }
            _ => return None,
        };
        Some(self.push(value, step))
    }

    fn steps<const N: usize>(&mut self, values: &[Value]) -> Option<[usize; N]> {
        values.iter().map(|&value| self.step(value)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// Whether the step can be lowered to 128-bit vectors.
fn has_narrow_form(kernel: &Kernel, step: Lanewise, kind: Option<Kind>) -> bool {
    match step {
        Lanewise::Splat(_) | Lanewise::Counter | Lanewise::Load(_) | Lanewise::Shift(..) => true,
        Lanewise::Store(place, _) => place.ty.size() >= kernel.int_size,
        Lanewise::Unary(Unary::Convert, x) => {
            matches!((kernel.steps[x].1, kind), (Some(Kind::Int), _) | (Some(Kind::Float), Some(Kind::Double)))
        }
        Lanewise::Unary(Unary::Abs, _) => kind != Some(Kind::Long),
        Lanewise::Unary(op, _) => matches!(op, Unary::Negate | Unary::Sqrt | Unary::Narrow(_)),
        Lanewise::Binary(Binary::Min | Binary::Max, ..) => kind == Some(Kind::Int),
        Lanewise::Binary(..) => true,
        Lanewise::Fma(_) | Lanewise::Select(..) => false,
    }
}

fn is_lanewise(op: Binary, kind: Kind) -> bool {
    match op {
        Binary::Add | Binary::Sub | Binary::Mul | Binary::And | Binary::Or | Binary::Xor => true,
        Binary::Div => kind.is_float(),
        Binary::Min | Binary::Max => kind != Kind::Long,
        _ => false,
    }
}

/// The pairs of a store and another access that would interfere if they were to the same array.
fn conflicts(accesses: &[ArrayAccess]) -> impl Iterator<Item = (Stream, Stream)> {
    accesses.iter().filter(|access| access.stores).flat_map(|store| {
        let interferes = |other: &&ArrayAccess| other.ty == store.ty && !other.stream.is_in_step_with(store.stream);
        accesses.iter().filter(interferes).map(|other| (store.stream, other.stream))
    })
}

fn apply(graph: &mut Graph, cfg: &Cfg, found: &Loop, counted: &Counted, parts: Parts) {
    let preheader = graph[cfg.blocks(found)[0]].preds[0];
    let start = graph[counted.variable].args[0];
    let stride = parts.kernel.stride();
    let whole_strides = graph.int(-(stride as i32));
    let mut insert = |op, kind, args: &[Value]| graph.insert_before_terminator(preheader, Node::new(op, kind, args));
    // The distance is unsigned, so it is right even if it exceeds the largest `int`.
    let distance = insert(Op::Binary(Binary::Sub), Some(Kind::Int), &[counted.limit, start]);
    let count = insert(Op::Binary(Binary::And), Some(Kind::Int), &[distance, whole_strides]);
    let end = insert(Op::Binary(Binary::Add), Some(Kind::Int), &[start, count]);
    let mut end = insert(Op::Select(Test::Less), Some(Kind::Int), &[start, counted.limit, end, start]);
    // If two such arrays are the same at run time, the vector loop gets nothing to do.
    for (store, other) in conflicts(&parts.accesses) {
        end = insert(Op::Select(Test::Equal), Some(Kind::Int), &[store.array, other.array, start, end]);
    }
    let initial = parts.accumulator.map(|phi| graph[phi].args[0]);
    let args: Vec<Value> = parts.inputs.into_iter().chain([start, end]).chain(initial).collect();
    let node = Node::new(Op::Vector(graph.kernels.len() as u32), initial.map(|initial| graph.kind(initial)), &args);
    graph.kernels.push(parts.kernel);
    let result = graph.insert_before_terminator(preheader, node);
    graph.origins.copy(counted.test, result);
    parts.accumulator.into_iter().for_each(|phi| graph[phi].args[0] = result);
    graph[counted.variable].args[0] = end;
    expect_few_trips(graph, cfg, found, counted, stride);
}
