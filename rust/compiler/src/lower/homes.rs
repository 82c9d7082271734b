//! Home slots: where a value waits while its frame is at a safepoint.
//!
//! The collector has to find and update every reference in a frame, and deoptimization has to read every value of a
//! state. Cranelift cannot say where it has put a value, so each of these gets a stack slot of our own choosing, its
//! *home*. A value never changes, apart from the collector moving its object, so it is stored at most once on any path:
//!
//! ```text
//!                     register   home
//! p = load ...        yes        -
//! call f()            -          yes      stored before the call
//! call g()            -          yes      nothing to do
//! q = load p.next     yes        yes      reloaded at its first use
//! call h()            -          yes      nothing to do
//! ```
//!
//! A phi shares its home with its inputs wherever their lives do not overlap, so a variable that a loop leaves alone is
//! never copied. The values that share a home are a *group*. Slots are handed out on first use, and reused by linear
//! scan: the nodes are numbered in block order, and a group holds its slot from the first of these *positions* at which
//! a member is live to the last.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Live, Liveness};
use crate::ir::{Graph, Op, Value};

pub struct Homes {
    /// The name of the group that a value is in. One that is in none is its own group.
    groups: SecondaryMap<Value, PackedOption<Value>>,
    /// By group, as are the slots.
    lifetimes: SecondaryMap<Value, Lifetime>,
    slots: SecondaryMap<Value, Option<u32>>,
    /// For each slot, the last position at which it is taken.
    taken_until: Vec<u32>,
    /// What is live after each safepoint and call, apart from its own result.
    pub live_after: FxHashMap<Value, Vec<Live>>,
}

/// The first and the last position at which something is live.
#[derive(Clone, Copy)]
struct Lifetime {
    first: u32,
    last: u32,
}

impl Lifetime {
    const EMPTY: Lifetime = Lifetime { first: u32::MAX, last: 0 };

    fn union(self, other: Lifetime) -> Lifetime {
        Lifetime { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// A set of live values with constant-time changes.
#[derive(Default)]
struct LiveSet {
    members: Vec<Live>,
    index: SecondaryMap<Value, Option<u32>>,
}

impl LiveSet {
    /// Whether the value is new to the set.
    fn insert(&mut self, live: Live) -> bool {
        if let Some(index) = self.index[live.value] {
            self.members[index as usize].is_operand |= live.is_operand;
            return false;
        }
        self.index[live.value] = Some(self.members.len() as u32);
        self.members.push(live);
        true
    }

    fn remove(&mut self, value: Value) -> bool {
        let Some(index) = self.index[value].take() else { return false };
        self.members.swap_remove(index as usize);
        if let Some(moved) = self.members.get(index as usize) {
            self.index[moved.value] = Some(index);
        }
        true
    }
}

impl Homes {
    pub fn new(graph: &Graph, cfg: &Cfg, liveness: &Liveness) -> Homes {
        let mut homes = Homes {
            groups: SecondaryMap::new(),
            lifetimes: SecondaryMap::with_default(Lifetime::EMPTY),
            slots: SecondaryMap::new(),
            taken_until: Vec::new(),
            live_after: FxHashMap::default(),
        };
        homes.group_variables(graph, cfg);
        homes.trace_lifetimes(graph, cfg, liveness);
        homes
    }

    /// Groups the phis of each variable with their inputs. A group is named by a number past the
    /// graph's values, so that any member can leave it.
    fn group_variables(&mut self, graph: &Graph, cfg: &Cfg) {
        let mut names = FxHashMap::default();
        let phis = || cfg.order.iter().flat_map(|&block| &graph[block].phis).copied();
        for phi in phis() {
            let name = Value::from_u32((graph.nodes.len() + names.len()) as u32);
            self.groups[phi] = (*names.entry(graph[phi].op).or_insert(name)).into();
        }
        for phi in phis() {
            for &input in graph[phi].args.iter().filter(|&&input| !graph[input].op.floats()) {
                self.groups[input] = self.groups[input].expand().or(self.groups[phi].expand()).into();
            }
        }
    }

    /// Walks each block backwards. A value leaves its group if another member is live where it is defined.
    fn trace_lifetimes(&mut self, graph: &Graph, cfg: &Cfg, liveness: &Liveness) {
        let mut live = LiveSet::default();
        // How many members of each group are live.
        let mut live_members = SecondaryMap::<Value, u32>::new();
        let mut lifetimes = SecondaryMap::<Value, Lifetime>::with_default(Lifetime::EMPTY);
        let mut start = 0;
        for &block in &cfg.order {
            let body = &graph[block];
            let mut position = start + body.nodes.len() as u32 + 1;
            let next_start = position + 1;
            let mut uses = Vec::new();
            liveness.for_each_live_out(graph, block, |value| uses.push(value));
            for &value in body.phis.iter().chain(&body.nodes).rev() {
                for used in uses.drain(..).filter(|&used| live.insert(used)) {
                    live_members[self.group(used.value)] += 1;
                    lifetimes[used.value].last = position;
                }
                position = (position - 1).max(start + 1);
                if live.remove(value) {
                    let group = self.group(value);
                    live_members[group] -= 1;
                    if live_members[group] > 0 {
                        self.groups[value] = None.into();
                    }
                }
                if matches!(graph[value].op, Op::Phi(_)) {
                    lifetimes[value].first = start;
                    continue;
                }
                lifetimes[value].first = position;
                if graph[value].is_safepoint() || graph[value].op.clobbers_registers() {
                    self.live_after.insert(value, live.members.clone());
                }
                Liveness::for_each_use(graph, value, |used| uses.push(used));
            }
            uses.iter().for_each(|used| lifetimes[used.value].last = lifetimes[used.value].last.max(position));
            while let Some(&Live { value, .. }) = live.members.last() {
                live.remove(value);
                live_members[self.group(value)] -= 1;
            }
            start = next_start;
        }
        for (value, &lifetime) in lifetimes.iter() {
            let group = self.group(value);
            self.lifetimes[group] = self.lifetimes[group].union(lifetime);
        }
    }

    pub fn group(&self, value: Value) -> Value {
        self.groups[value].expand().unwrap_or(value)
    }

    /// The index of a value's slot.
    pub fn slot(&mut self, value: Value) -> u32 {
        let group = self.group(value);
        let Lifetime { first, last } = self.lifetimes[group];
        *self.slots[group].get_or_insert_with(|| {
            let slot = self.taken_until.iter().position(|&until| until < first).unwrap_or(self.taken_until.len());
            self.taken_until.resize(self.taken_until.len().max(slot + 1), 0);
            self.taken_until[slot] = last;
            slot as u32
        })
    }

    pub fn slot_count(&self) -> u32 {
        self.taken_until.len() as u32
    }
}
