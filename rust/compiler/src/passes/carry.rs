//! Keeps in a register a field that each iteration of a loop reads and writes.
//!
//! ```text
//! while (..) { p = this.pos; ..; this.pos = p + 1; }       p = this.pos;
//!                                                          while (..) { ..; p = p + 1; this.pos = p; }
//! ```
//!
//! The stores stay, so memory is right at every guard and for every other reader. Only the loads go: each waited for
//! the store before it, which made memory's latency the length of an iteration. After a rare node that may change the
//! field in another way, such as a call, it is loaded again.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::counted::blocks_of_nodes;
use super::variable::Variable;
use crate::analysis::Cfg;
use crate::ir::{Access, BlockId, Graph, Mode, Op, Region, Value};
use crate::nest::Loop;

/// More would only be spilled.
const MOST_FIELDS: usize = 4;
const MIN_TRIPS: f32 = 4.0;

/// As shares of the iterations: how often the field must be loaded and stored, and how often it may be lost.
const USUALLY: f32 = 0.5;
const RARELY: f32 = 0.1;

/// A field of one object, which does not change in the loop.
#[derive(Clone, Copy, PartialEq)]
struct Field {
    access: Access,
    base: Value,
}

/// What a node does to a field.
enum Effect {
    None,
    Load,
    Store(Value),
    /// It may change the field, to a value that is not known.
    Clobber,
}

impl Field {
    fn effect_of(self, graph: &Graph, value: Value) -> Effect {
        let node = &graph[value];
        match (node.op, &node.args[..]) {
            (Op::Load(access), &[base]) if self == (Field { access, base }) => Effect::Load,
            (Op::Store(access), &[base, stored]) if self == (Field { access, base }) => Effect::Store(stored),
            (op, _) if op.writes().changes(self.access.region, false) => Effect::Clobber,
            _ => Effect::None,
        }
    }
}

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let block_of = blocks_of_nodes(graph, &cfg);
    let mut changed = false;
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        let header = cfg.blocks(found)[0];
        if cfg.frequency[header] < MIN_TRIPS * cfg.frequency[graph[header].preds[0]] {
            continue;
        }
        let mut fields = early_loads(graph, &cfg, found, &block_of);
        fields.retain(|&(field, _)| is_worth_carrying(graph, &cfg, found, field));
        for &(field, load) in fields.iter().take(MOST_FIELDS) {
            carry(graph, &cfg, found, field, load);
            changed = true;
        }
    }
    changed
}

/// The first load of each field that could as well be loaded before the loop. As in hoisting, that is so if no test of
/// its object precedes it in the loop.
fn early_loads(graph: &Graph, cfg: &Cfg, found: &Loop, block_of: &SecondaryMap<Value, BlockId>) -> Vec<(Field, Value)> {
    let mut tested = FxHashSet::<Value>::default();
    let mut loads = Vec::<(Field, Value)>::new();
    for &value in cfg.blocks(found).iter().flat_map(|&block| &graph[block].nodes) {
        let node = &graph[value];
        match (node.op, &node.args[..]) {
            (Op::Guard { .. } | Op::Branch(_), args) => {
                let classes = args.iter().map(|&arg| &graph[arg]).filter(|arg| arg.op == Op::ClassOf);
                tested.extend(args.iter().copied().chain(classes.map(|class| class.args[0])));
            }
            (
                Op::Load(access @ Access { region: Region::Field(..) | Region::Static(..), mode: Mode::Plain, .. }),
                &[base],
            ) => {
                let field = Field { access, base };
                let is_safe = !cfg.contains(found, block_of[base]) && !tested.contains(&base);
                if is_safe && loads.iter().all(|&(other, _)| other != field) {
                    loads.push((field, value));
                }
            }
            _ => {}
        }
    }
    loads
}

fn is_worth_carrying(graph: &Graph, cfg: &Cfg, found: &Loop, field: Field) -> bool {
    let share = |is_counted: fn(Effect) -> bool| {
        let has_one =
            |block: &&BlockId| graph[**block].nodes.iter().any(|&value| is_counted(field.effect_of(graph, value)));
        let runs: f32 = cfg.blocks(found).iter().filter(has_one).map(|&block| cfg.frequency[block]).sum();
        runs / cfg.frequency[cfg.blocks(found)[0]]
    };
    share(|effect| matches!(effect, Effect::Store(_))) >= USUALLY
        && share(|effect| matches!(effect, Effect::Load)) >= USUALLY
        && share(|effect| matches!(effect, Effect::Clobber)) <= RARELY
}

/// `model` is one of the field's loads.
fn carry(graph: &mut Graph, cfg: &Cfg, found: &Loop, field: Field, model: Value) {
    let load = graph[model].clone();
    let preheader = graph[cfg.blocks(found)[0]].preds[0];
    let mut variable = Variable::like(graph, model);
    variable.leave(preheader, graph.insert_before_terminator(preheader, load.clone()));
    for &block in cfg.blocks(found) {
        let mut current = variable.enter(graph, block);
        for value in std::mem::take(&mut graph[block].nodes) {
            graph[block].nodes.push(value);
            match field.effect_of(graph, value) {
                Effect::None => {}
                Effect::Load => graph.replace(value, current),
                Effect::Store(stored) => current = stored,
                Effect::Clobber => {
                    current = graph.nodes.push(load.clone());
                    graph[block].nodes.push(current);
                }
            }
        }
        variable.leave(block, current);
    }
    variable.finish(graph);
}
