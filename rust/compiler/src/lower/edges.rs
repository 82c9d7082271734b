//! Where paths meet: chooses a place for each live value, and makes every edge deliver it there.
//!
//! The frequent edges decide, so that stores and reloads land on the rare ones. A loop header has to
//! decide before its back edge is seen; it weighs a value's uses in the loop against the loop's calls.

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

/// How many integer and float registers a loop's header fills, at most.
const LOOP_REGISTERS: [usize; 2] = [10, 14];

/// The same for a loop with calls and more than this many blocks, whose paths need room of their own.
const LARGE_LOOP_REGISTERS: [usize; 2] = [4, 6];
const LARGE_LOOP: usize = 40;

/// An edge whose Cranelift block is not yet terminated.
#[derive(Clone)]
pub struct Arrival {
    block: clif::Block,
    frequency: f32,
    /// For each live-in value and then each phi of the target: what the edge brings, and where it is.
    sources: Vec<(Value, Place)>,
}

/// What a block expects of its edges.
pub struct Meeting {
    block: clif::Block,
    columns: Vec<Column>,
}

#[derive(Clone, Copy)]
struct Column {
    value: Value,
    place: Place,
    /// Whether the register is a parameter of the block.
    is_passed: bool,
}

/// The choice for one value: in a register, at home, and whether the register can differ between edges.
type Choice = (bool, bool, bool);

impl Lowering<'_> {
    /// Records the edge from `from`, which continues in `block`.
    pub(super) fn arrival(&self, from: BlockId, to: BlockId, block: clif::Block) -> Arrival {
        let sources = self.liveness.sources(self.graph, from, to);
        Arrival {
            block,
            frequency: self.cfg.frequency[from],
            sources: sources.map(|value| (value, self.places[value])).collect(),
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
        if let (&[_], &[next]) = (&self.graph[block].nodes[..], &self.graph[block].succs[..])
            && self.cfg.loop_headed_by(block).is_none()
            && (self.cfg.loop_headed_by(next).is_none() || self.loop_headers.contains_key(&next))
        {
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
        for (index, (in_register, at_home, varies)) in choices.into_iter().enumerate() {
            let value = values[index].value;
            let first = arrivals[0].sources[index].1.register;
            let agree = first.is_some() && arrivals.iter().all(|arrival| arrival.sources[index].1.register == first);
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

    /// Sends the edges into an empty block straight on to the next, so that they are adapted only once.
    fn bypass(&mut self, block: BlockId, next: BlockId, mut arrivals: Vec<Arrival>) {
        let live = &self.liveness.live_in[block];
        let phis = &self.graph[block].phis;
        let column = |value: Value| {
            let through = live.binary_search_by_key(&value, |live| live.value).ok();
            (value, through.or_else(|| Some(live.len() + phis.iter().position(|&phi| phi == value)?)))
        };
        let columns: Vec<_> = self.liveness.sources(self.graph, block, next).map(column).collect();
        for arrival in &mut arrivals {
            let source = |&(constant, column): &(Value, Option<usize>)| {
                column.map_or((constant, Place::default()), |column| arrival.sources[column])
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
        arrival.sources.iter().for_each(|&(value, place)| self.places[value] = place);
    }

    /// Whether the home of `value` already holds what an edge brings for it.
    fn is_delivered(&self, value: Value, (source, place): (Value, Place)) -> bool {
        place.at_home && self.homes.group(source) == self.homes.group(value)
    }

    /// Ends an edge. Every load comes before the stores, which may overwrite the homes of dying values.
    fn conform(&mut self, arrival: &Arrival, meeting: &Meeting) {
        self.restore(arrival);
        let mut args = Vec::new();
        let mut stores = Vec::new();
        for (column, &source) in meeting.columns.iter().zip(&arrival.sources) {
            if column.is_passed {
                let register = self.operand(source.0);
                let is_pinned = matches!(self.graph[source.0].op, Op::Call | Op::Leaf(_) | Op::Parameter(_))
                    && self.param_of(register).is_none_or(|block| Some(block) == self.at.func.layout.entry_block());
                args.push(if is_pinned && !source.1.at_home { self.detach(register) } else { register });
            }
            if column.place.at_home && !self.is_delivered(column.value, source) {
                stores.push((column.value, self.operand(source.0)));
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
            let (source, place) = arrival.sources[index];
            total += arrival.frequency;
            loads += if place.register.is_none() && !self.graph[source].op.floats() { arrival.frequency } else { 0.0 };
            stores += if self.is_delivered(live.value, (source, place)) { 0.0 } else { arrival.frequency };
        }
        // Work on some edges pays if otherwise it is likely to be done after the merge, for all of them.
        let loads = loads / total;
        let stores = stores / total;
        let demand = self.demands[block][index];
        let wants_register = live.is_operand && loads <= (EAGERNESS * demand.register).max(MINORITY);
        let at_home = stores <= (EAGERNESS * demand.home).max(MINORITY)
            || !wants_register && stores + demand.register <= loads + demand.home;
        let in_register = wants_register || !at_home;
        (in_register, at_home, index >= self.liveness.live_in[block].len())
    }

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
        let mut choices = vec![(false, true, false); values.len()];
        for index in ranking {
            let kind = graph.kind(values[index].value);
            let place = entry.sources[index].1;
            let is_phi = index >= self.liveness.live_in[blocks[0]].len();
            let free = &mut free[usize::from(kind.is_float())];
            let is_worth_it = weight(index) > calls.max(SELDOM * iterations) || is_short && (is_phi || !place.at_home);
            if is_worth_it && *free > 0 {
                *free -= 1;
                let at_home = !is_phi && (place.at_home || calls > entry.frequency / 2.0);
                choices[index] = (true, at_home, is_phi || calls > 0.0 || has_safepoint && kind == Kind::Ref);
            }
        }
        choices
    }
}
