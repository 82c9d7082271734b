//! Finds which of its parameters a method modifies or lets escape, for its profile.

use bytecode::Kind;
use layout::site::Reason;

use crate::ir::{Graph, Op, Value};
use crate::request::ParameterEffects;

pub fn parameter_effects(graph: &Graph) -> ParameterEffects {
    let bit = |value: Value| match graph[value].op {
        Op::Parameter(index) if graph.kind(value) == Kind::Ref => 1_u64.checked_shl(index.into()).unwrap_or(0),
        _ => 0,
    };
    let bits = |values: &[Value]| values.iter().fold(0, |bits, &value| bits | bit(value));
    let mut modified = 0;
    let mut escaped = 0;
    for &value in graph.blocks.values().flat_map(|block| block.phis.iter().chain(&block.nodes)) {
        let args = &graph[value].args[..];
        let (changes, leaks) = match graph[value].op {
            Op::Store(_) | Op::Atomic(..) => (bit(args[0]), bits(&args[1..])),
            Op::Copy(_) => (bit(args[2]), 0),
            Op::Leaf(_) => (bits(args), 0),
            Op::Return => (0, bits(args)),
            Op::Select(_) => (bits(&args[2..]), bits(&args[2..])),
            Op::Phi(_) | Op::Call | Op::Runtime(_) => (bits(args), bits(args)),
            // Code that was left out can do anything with what it is given.
            Op::Guard { trap, .. } | Op::Deoptimize(trap)
                if matches!(trap.reason, Reason::UntakenBranch | Reason::UnexpectedType | Reason::Unresolved) =>
            {
                let all = graph.state_values(value).fold(0, |bits, value| bits | bit(value));
                (all, all)
            }
            _ => (0, 0),
        };
        modified |= changes;
        escaped |= leaks;
    }
    ParameterEffects { modified, escaped }
}
