//! Shapes accesses for the machine: constants move from indexes into displacements, an index is
//! widened once for each block, and a store does its own narrowing.
//!
//! Afterwards an access no longer names a whole element, so this runs last.

use bytecode::Kind;
use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Graph, Node, Op, Region, Unary, Value};

const MAX_ADDEND: i64 = 1 << 20;

pub fn run(graph: &mut Graph) -> bool {
    // A sum that is needed anyway, say by a range check, is as good an index as its operand.
    let mut is_needed = SecondaryMap::<Value, bool>::new();
    for &value in graph.blocks.values().flat_map(|block| block.phis.iter().chain(&block.nodes)) {
        let is_access = matches!(graph[value].op, Op::Load(_) | Op::Store(_));
        let others = graph[value].args.iter().enumerate().filter(|&(index, _)| !is_access || index != 1);
        others.for_each(|(_, &arg)| is_needed[arg] = true);
    }
    for block in graph.blocks.keys() {
        let mut widened = Vec::<(Value, Unary, Value)>::new();
        for value in std::mem::take(&mut graph[block].nodes) {
            let node = &graph[value];
            if node.is_safepoint() {
                widened.clear();
            }
            if let Op::Store(access) = node.op
                && let last = node.args.len() - 1
                && let stored = &graph[node.args[last]]
                && access.ty.size() < 4
            {
                let all_bits = (1 << (8 * access.ty.size())) - 1;
                let keeps_low_bits = match stored.op {
                    Op::Unary(Unary::Narrow(ty)) => ty.size() >= access.ty.size(),
                    Op::Binary(Binary::And) => graph.as_constant(stored.args[1]) == Some(all_bits),
                    _ => false,
                };
                if keeps_low_bits {
                    graph[value].args[last] = stored.args[0];
                }
            }
            if let Op::Load(access) | Op::Store(access) = graph[value].op
                && let Region::Elements(_) = access.region
                && let index = graph[value].args[1]
                && graph.kind(index) == Kind::Int
                && graph.as_constant(index).is_none()
            {
                // The index is not negative, so adding a positive constant cannot have wrapped.
                let (base, addend) = graph.as_sum(index);
                let is_natural = graph[base].stamp.lo >= 0;
                let splits = !is_needed[index] && addend.abs() < MAX_ADDEND && (addend > 0 || is_natural);
                let (base, addend) = if splits { (base, addend) } else { (index, 0) };
                let op = if addend == 0 || is_natural { Unary::ZeroExtend } else { Unary::Convert };
                let known =
                    widened.iter().rev().take(8).find(|entry| (entry.0, entry.1) == (base, op)).map(|entry| entry.2);
                graph[value].args[1] = known.unwrap_or_else(|| {
                    let wide = graph.append(block, Node::new(Op::Unary(op), Some(Kind::Long), &[base]));
                    widened.push((base, op, wide));
                    wide
                });
                if let Op::Load(access) | Op::Store(access) = &mut graph[value].op {
                    access.offset += (addend as i32) << access.shift;
                }
            }
            graph[block].nodes.push(value);
        }
    }
    true
}
