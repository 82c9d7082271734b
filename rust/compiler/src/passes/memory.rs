//! What fields and elements are known to hold, for removing loads and stores.

use crate::analysis::Cfg;
use crate::ir::{Access, Graph, Mode, NULL, Op, Region, Value, Writes};
use crate::nest::Loop;

/// Older entries make way, which bounds the cost of each access.
const CAPACITY: usize = 48;

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    region: Region,
    base: Value,
    index: Option<Value>,
    value: Value,
    /// Whether only a store that this code makes can change it.
    is_constant: bool,
}

#[derive(Clone, Default)]
pub struct Memory(Vec<Entry>);

impl Memory {
    pub fn get(&self, access: Access, place: &[Value]) -> Option<Value> {
        let matches = |entry: &&Entry| {
            entry.region == access.region && entry.base == place[0] && entry.index == place.get(1).copied()
        };
        self.0.iter().find(matches).map(|entry| entry.value)
    }

    pub fn remember(&mut self, access: Access, place: &[Value], value: Value) {
        if self.0.len() == CAPACITY {
            self.0.remove(0);
        }
        let is_constant = matches!(access.mode, Mode::Constant { .. });
        self.0.push(Entry { region: access.region, base: place[0], index: place.get(1).copied(), value, is_constant });
    }

    /// Forgets each place that may be the same as this one, and remembers the new value.
    pub fn store(&mut self, graph: &Graph, access: Access, place: &[Value], value: Value) {
        let is_new = |value: Value| matches!(graph[value].op, Op::New { .. } | Op::NewArray(_));
        let is_older = |value: Value| matches!(graph[value].op, Op::Parameter(_) | Op::Object(_));
        let apart = |a: Value, b: Value| a != b && is_new(a) && (is_new(b) || is_older(b));
        // An index as a value plus a constant, with null standing in for the value of a constant index.
        let split =
            |index: Value| graph.as_constant(index).map_or_else(|| graph.as_sum(index), |constant| (NULL, constant));
        let indexes_differ = |(a, &b): (Value, &Value)| {
            let (a_base, a_addend) = split(a);
            let (b_base, b_addend) = split(b);
            a_base == b_base && a_addend != b_addend
        };
        self.0.retain(|entry| {
            let is_other_object = || apart(entry.base, place[0]) || apart(place[0], entry.base);
            let is_other_element = || entry.index.zip(place.get(1)).is_some_and(indexes_differ);
            entry.region != access.region || is_other_object() || is_other_element()
        });
        self.remember(access, place, value);
    }

    pub fn forget(&mut self, writes: Writes) {
        if writes != Writes::Nothing {
            self.0.retain(|entry| !writes.changes(entry.region, entry.is_constant));
        }
    }

    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|entry| other.0.contains(entry));
    }
}

/// Each way in which a loop writes memory, once.
pub fn loop_writes(graph: &Graph, cfg: &Cfg, of: &Loop) -> Vec<Writes> {
    let mut all = Vec::new();
    for &value in cfg.blocks(of).iter().flat_map(|&block| &graph[block].nodes) {
        let writes = graph[value].op.writes();
        if writes != Writes::Nothing && !all.contains(&writes) {
            all.push(writes);
        }
    }
    all
}
