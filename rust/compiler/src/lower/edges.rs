//! Where paths meet: chooses a place for each live value, and makes every edge deliver it there.
//!
//! The frequent edges decide, so that stores and reloads land on the rare ones. A loop header has to
//! decide before its back edge is seen; it weighs a value's uses in the loop against the loop's calls.
//!
//! ```text
//! if (rare) f();       The call leaves x only at home, while the other edge has it in a register. The
//! use(x);              merge expects a register, so the reload goes at the end of the rare edge.
//! ```

use bytecode::Kind;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir as clif;
use rustc_hash::FxHashMap;

use super::{Lowering, Place, clif_type};
use crate::analysis::Live;
use crate::ir::{BlockId, Op, Value};
use crate::nest::Loop;

/// Edges that make up less than this share of a merge are adapted to the others.
const MINORITY: f32 = 0.1;

/// A load or store on edges takes more code than a later one, so it has to be somewhat less frequent.
const EAGERNESS: f32 = 0.7;

/// A value is not kept in a register for a loop that uses it less often than this in an iteration.
const SELDOM: f32 = 0.08;

/// A loop with fewer iterations than this is not worth storing values for.
const SHORT_LOOP: f32 = 4.0;

/// How many registers a loop's header fills, at most.
const LOOP_REGISTERS: Registers = Registers { integers: 10, floats: 14 };

/// The same for a loop with calls and more than this many blocks, whose paths need room of their own.
const LARGE_LOOP_REGISTERS: Registers = Registers { integers: 4, floats: 6 };
const LARGE_LOOP: usize = 40;

/// An edge whose Cranelift block is not yet terminated.
#[derive(Clone)]
pub struct Arrival {
    block: clif::Block,
    frequency: f32,
    /// For each live-in value and then each phi of the target: what the edge brings, and where it is.
    sources: Vec<Source>,
}

#[derive(Clone, Copy)]
struct Source {
    value: Value,
    place: Place,
}

/// What a block expects of its edges.
pub struct Meeting {
    block: clif::Block,
    columns: Vec<Column>,
}

/// Where a block expects one of its live-in values or phis.
#[derive(Clone, Copy)]
struct Column {
    value: Value,
    place: Place,
    /// Whether the register is a parameter of the block.
    is_passed: bool,
}

/// Where one value is to be at the start of a block. It is in at least one of the two places.
#[derive(Clone, Copy)]
struct Choice {
    in_register: bool,
    at_home: bool,
    /// Whether the register must be a parameter of the block even if the edges so far agree on it: the value is a
    /// phi, or a back edge will bring it reloaded.
    varies: bool,
}

impl Choice {
    const ONLY_AT_HOME: Choice = Choice { in_register: false, at_home: true, varies: false };
}

#[derive(Clone, Copy)]
struct Registers {
    integers: usize,
    floats: usize,
}

impl Lowering<'_> {
    /// Records the edge from `from`, which continues in `block`.
    pub(super) fn arrival(&self, from: BlockId, to: BlockId, block: clif::Block) -> Arrival {
        let sources = self.liveness.sources(self.graph, from, to);
        Arrival {
            block,
            frequency: self.cfg.frequency[from],
            sources: sources.map(|value| Source { value, place: self.places[value] }).collect(),
        }
    }

    pub(super) fn jump_to(&mut self, from: BlockId, to: BlockId) {
        let arrival = self.arrival(from, to, self.at.current_block().expect("lowering is in a block"));
        match self.loop_headers.remove(&to) {
            Some(header) => self.conform(&arrival, &header),
            None => self.arrivals[to].push(arrival),
        }
    }

    /// Prepares to lower a block. Gives false if it has nothing left to lower.
    pub(super) fn begin_block(&mut self, block: BlockId) -> bool {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        self.is_cold = self.cold_blocks[block];
        self.fresh.clear();
        if self.graph[block].preds.len() <= 1 {
            arrivals.iter().for_each(|arrival| self.restore(arrival));
            return true;
        }
        if let Some(next) = self.bypass_target(block) {
            self.bypass(block, next, arrivals);
            return false;
        }
        let phis = self.graph[block].phis.iter().map(|&value| Live { value, is_operand: true });
        let values: Vec<Live> = self.liveness.live_in[block].iter().copied().chain(phis).collect();
        let headed = self.cfg.loop_headed_by(block);
        let choices = match headed {
            Some(found) => self.choose_for_loop(found, &values, &arrivals[0]),
            None => {
                (0..values.len()).map(|index| self.choose_for_merge(block, values[index], index, &arrivals)).collect()
            }
        };
        let mut meeting = Meeting { block: self.new_block(false), columns: Vec::with_capacity(values.len()) };
        for (index, Choice { in_register, at_home, varies }) in choices.into_iter().enumerate() {
            let value = values[index].value;
            let first = arrivals[0].sources[index].place.register;
            let agree =
                first.is_some() && arrivals.iter().all(|arrival| arrival.sources[index].place.register == first);
            let is_passed = in_register && (varies || !agree);
            let ty = clif_type(self.graph.kind(value));
            let passed = is_passed.then(|| self.at.func.dfg.append_block_param(meeting.block, ty));
            let register = passed.or(first).filter(|_| in_register);
            meeting.columns.push(Column { value, place: Place { register, at_home }, is_passed });
        }
        arrivals.iter().for_each(|arrival| self.conform(arrival, &meeting));
        meeting.columns.iter().for_each(|column| self.places[column.value] = column.place);
        self.at.goto_bottom(meeting.block);
        if headed.is_some() {
            self.loop_headers.insert(block, meeting);
        }
        true
    }

    /// The successor of a merge that does nothing but jump. The edges cannot be sent on to a loop that is yet to be
    /// opened, since a header takes its choices from a single entry.
    fn bypass_target(&self, block: BlockId) -> Option<BlockId> {
        let [next] = self.graph[block].succs[..] else { return None };
        let is_empty = self.graph[block].nodes.len() == 1 && self.cfg.loop_headed_by(block).is_none();
        let opens_loop = || self.cfg.loop_headed_by(next).is_some() && !self.loop_headers.contains_key(&next);
        (is_empty && !opens_loop()).then_some(next)
    }

    /// Sends the edges into an empty block straight on to the next, so that they are adapted only once.
    fn bypass(&mut self, block: BlockId, next: BlockId, mut arrivals: Vec<Arrival>) {
        let live = &self.liveness.live_in[block];
        let phis = &self.graph[block].phis;
        // Which of the sources for `block` a source for `next` is. A constant is none of them.
        let column = |value: Value| {
            let through = live.binary_search_by_key(&value, |live| live.value).ok();
            (value, through.or_else(|| Some(live.len() + phis.iter().position(|&phi| phi == value)?)))
        };
        let columns: Vec<_> = self.liveness.sources(self.graph, block, next).map(column).collect();
        for arrival in &mut arrivals {
            let source = |&(constant, column): &(Value, Option<usize>)| {
                column.map_or(Source { value: constant, place: Place::default() }, |column| arrival.sources[column])
            };
            arrival.sources = columns.iter().map(source).collect();
        }
        match self.loop_headers.remove(&next) {
            Some(header) => arrivals.iter().for_each(|arrival| self.conform(arrival, &header)),
            None => self.arrivals[next].append(&mut arrivals),
        }
    }

    fn restore(&mut self, arrival: &Arrival) {
        self.at.goto_bottom(arrival.block);
        arrival.sources.iter().for_each(|&Source { value, place }| self.places[value] = place);
    }

    /// Whether the home of `value` already holds what an edge brings for it.
    fn is_delivered(&self, value: Value, source: Source) -> bool {
        source.place.at_home && self.homes.group(source.value) == self.homes.group(value)
    }

    /// Whether the calling convention has dictated `register`: it is the result of a call, or an argument of the
    /// method.
    fn has_fixed_register(&self, value: Value, register: clif::Value) -> bool {
        let entry = self.at.func.layout.entry_block();
        matches!(self.graph[value].op, Op::Call | Op::Leaf(_) | Op::Parameter(_))
            && self.param_of(register).is_none_or(|block| Some(block) == entry)
    }

    /// Ends an edge. Every load comes before the stores, which may overwrite the homes of dying values.
    fn conform(&mut self, arrival: &Arrival, meeting: &Meeting) {
        self.restore(arrival);
        let mut args = Vec::new();
        let mut stores = Vec::new();
        for (column, &source) in meeting.columns.iter().zip(&arrival.sources) {
            if column.is_passed {
                let register = self.operand(source.value);
                let is_pinned = self.has_fixed_register(source.value, register);
                args.push(if is_pinned && !source.place.at_home { self.detach(register) } else { register });
            }
            if column.place.at_home && !self.is_delivered(column.value, source) {
                stores.push((column.value, self.operand(source.value)));
            }
        }
        stores.into_iter().for_each(|(value, register)| self.store_home(value, register));
        self.jump(meeting.block, &args);
    }

    fn choose_for_merge(&self, block: BlockId, live: Live, index: usize, arrivals: &[Arrival]) -> Choice {
        let mut total = 0.0;
        let mut loads = 0.0;
        let mut stores = 0.0;
        for arrival in arrivals {
            let source = arrival.sources[index];
            total += arrival.frequency;
            if source.place.register.is_none() && !self.graph[source.value].op.floats() {
                loads += arrival.frequency;
            }
            if !self.is_delivered(live.value, source) {
                stores += arrival.frequency;
            }
        }
        // Work on some edges pays if otherwise it is likely to be done after the merge, for all of them.
        let loads = loads / total;
        let stores = stores / total;
        let demand = self.demands[block][index];
        let wants_register = live.is_operand && loads <= (EAGERNESS * demand.register).max(MINORITY);
        let wants_home = stores <= (EAGERNESS * demand.home).max(MINORITY);
        // It has to be somewhere: a store now and a reload later, or a reload now and a store later.
        let home_is_cheaper = stores + demand.register <= loads + demand.home;
        let at_home = wants_home || (!wants_register && home_is_cheaper);
        let is_phi = index >= self.liveness.live_in[block].len();
        Choice { in_register: wants_register || !at_home, at_home, varies: is_phi }
    }

    /// Gives registers to the values that the loop touches most, if it does so more often than it calls.
    fn choose_for_loop(&self, found: &Loop, values: &[Live], entry: &Arrival) -> Vec<Choice> {
        let graph = self.graph;
        let blocks = self.cfg.blocks(found);
        let mut weights = FxHashMap::<Value, f32>::default();
        let mut calls = 0.0;
        let mut has_safepoint = false;
        for &block in blocks {
            let frequency = self.cfg.frequency[block];
            for &value in &graph[block].nodes {
                let node = &graph[value];
                calls += if node.op.clobbers_registers() { frequency } else { 0.0 };
                has_safepoint |= node.is_safepoint();
                for &touched in node.args.iter().chain([&value]).filter(|_| node.op != Op::KeepAlive) {
                    *weights.entry(self.homes.group(touched)).or_default() += frequency;
                }
            }
        }
        let iterations = self.cfg.frequency[blocks[0]];
        let is_short = iterations < SHORT_LOOP * entry.frequency && calls < MINORITY * entry.frequency;
        let weight = |index: usize| weights.get(&self.homes.group(values[index].value)).copied().unwrap_or(0.0);

        let mut ranking: Vec<usize> = (0..values.len()).collect();
        ranking.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
        let mut free = if calls > 0.0 && blocks.len() > LARGE_LOOP { LARGE_LOOP_REGISTERS } else { LOOP_REGISTERS };
        let mut choices = vec![Choice::ONLY_AT_HOME; values.len()];
        for index in ranking {
            let kind = graph.kind(values[index].value);
            let place = entry.sources[index].place;
            let is_phi = index >= self.liveness.live_in[blocks[0]].len();
            let free = if kind.is_float() { &mut free.floats } else { &mut free.integers };
            let is_busy = weight(index) > calls.max(SELDOM * iterations);
            let saves_store = is_short && (is_phi || !place.at_home);
            if (is_busy || saves_store) && *free > 0 {
                *free -= 1;
                let at_home = !is_phi && (place.at_home || calls > entry.frequency / 2.0);
                let is_reloaded = calls > 0.0 || (has_safepoint && kind == Kind::Ref);
                choices[index] = Choice { in_register: true, at_home, varies: is_phi || is_reloaded };
            }
        }
        choices
    }
}
