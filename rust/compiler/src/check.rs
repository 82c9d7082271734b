//! Checks the IR's invariants, so that a fault is blamed on the pass that made it.

use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{BlockId, Graph, Op, Test, Value};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

pub fn check(graph: &Graph) -> Result<(), String> {
    let cfg = Cfg::new(graph);
    let mut defined = SecondaryMap::<Value, Option<BlockId>>::new();
    let available = |defined: &SecondaryMap<Value, Option<BlockId>>, value: Value, at: BlockId| {
        let dominates = || defined[value].is_some_and(|block| cfg.dominates(block, at));
        graph[value].op.floats() || (graph[value].kind.is_some() && dominates())
    };
    for &block in &cfg.order {
        check_edges(graph, &cfg, block)?;
        let body = &graph[block];
        for &value in body.phis.iter().chain(&body.nodes) {
            let node = &graph[value];
            require!(defined[value].is_none(), "{value} is placed twice");
            require!(!node.op.floats() && !matches!(node.op, Op::Alias(_)), "{value} should not be in a block");
            require!(node.op.is_terminator() == (value == body.terminator()), "{block} does not end at its terminator");
            require!(matches!(node.op, Op::Phi(_)) == body.phis.contains(&value), "{value} is misplaced");
            if !matches!(node.op, Op::Phi(_)) {
                for input in node.args.iter().copied().chain(graph.state_values(value)) {
                    require!(available(&defined, input, block), "{value} uses {input}, which does not dominate it");
                }
            }
            check_node(graph, value)?;
            defined[value] = Some(block);
        }
    }
    for &block in &cfg.order {
        for &phi in &graph[block].phis {
            require!(graph[phi].args.len() == graph[block].preds.len(), "{phi} does not match its predecessors");
            for (&input, &pred) in graph[phi].args.iter().zip(&graph[block].preds) {
                require!(available(&defined, input, pred), "{phi} takes {input}, which does not dominate {pred}");
                require!(graph[input].kind == graph[phi].kind, "{phi} takes {input} of another kind");
            }
        }
    }
    Ok(())
}

fn check_edges(graph: &Graph, cfg: &Cfg, block: BlockId) -> Result<(), String> {
    let body = &graph[block];
    require!(!body.nodes.is_empty(), "{block} is empty");
    let expected = match graph[body.terminator()].op {
        Op::Jump => 1..=1,
        Op::Branch(_) => 2..=2,
        Op::Switch(_) => 2..=usize::MAX,
        _ => 0..=0,
    };
    require!(expected.contains(&body.succs.len()), "{block} has the wrong number of successors");
    for &succ in &body.succs {
        require!(graph[succ].preds.contains(&block), "{succ} does not know its predecessor {block}");
        require!(body.succs.len() == 1 || graph[succ].preds.len() == 1, "the edge from {block} to {succ} is critical");
    }
    for (index, &pred) in body.preds.iter().enumerate() {
        require!(graph[pred].succs.contains(&block), "{pred} does not know its successor {block}");
        let is_latch = index == 1 && body.preds.len() == 2 && cfg.dominates(block, pred);
        require!(cfg.position(pred) < cfg.position(block) || is_latch, "the loop at {block} is malformed");
    }
    Ok(())
}

fn check_node(graph: &Graph, value: Value) -> Result<(), String> {
    let node = &graph[value];
    let needs_state = node.op.is_call()
        || matches!(node.op, Op::Guard { .. } | Op::Deoptimize(_) | Op::Poll { .. } | Op::Lock | Op::Unlock);
    require!(node.state.is_some() == needs_state || matches!(node.op, Op::NewArray(_)), "{value} has the wrong state");
    require!(node.args.iter().all(|&arg| graph[arg].op != Op::Virtual), "{value} uses a virtual object");
    if let Some(cond) = node.cond().filter(|cond| !matches!(cond.test, Test::Entry(_))) {
        require!(graph[cond.a].kind == graph[cond.b].kind, "{value} compares different kinds");
    }
    for object in graph.state_values(value).filter(|&input| graph[input].op == Op::Virtual) {
        let described = |state| graph.states[state].objects.iter().any(|other| other.object == object);
        require!(node.state.is_some_and(described), "the state of {value} does not describe {object}");
    }
    Ok(())
}
