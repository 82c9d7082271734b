//! Writes out the copies between arrays that have turned out to be short, as loads and stores that other passes see through.
//!
//! The builder does that where it knows the length. The length of a small list is in a field, though, and is a constant only
//! once `simplify` has followed it through memory.

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;

use crate::ir::{Access, BlockId, Graph, Node, Op, SHORT_COPY, Stamp, Value, element_shift};

struct ShortCopy {
    access: Access,
    source: Value,
    from: i32,
    target: Value,
    to: i32,
    count: i32,
}

pub fn run(graph: &mut Graph) -> bool {
    let mut changed = false;
    for block in graph.blocks.keys() {
        if graph[block].nodes.iter().all(|&value| as_short_copy(graph, value).is_none()) {
            continue;
        }
        changed = true;
        for value in std::mem::take(&mut graph[block].nodes) {
            match as_short_copy(graph, value) {
                Some(copy) => write_out(graph, block, copy),
                None => graph[block].nodes.push(value),
            }
        }
    }
    changed
}

fn as_short_copy(graph: &Graph, value: Value) -> Option<ShortCopy> {
    let Op::Copy(ty) = graph[value].op else { return None };
    let [source, from, target, to, bytes] = graph[value].args[..] else { return None };
    let elements = |bytes: Value, header: usize| {
        i32::try_from(graph.as_constant(bytes)?.checked_sub(header as i64)? >> element_shift(ty)).ok()
    };
    Some(ShortCopy {
        access: Access::element(if ty == Type::Boolean { Type::Byte } else { ty }),
        source,
        from: elements(from, ELEMENTS_OFFSET)?,
        target,
        to: elements(to, ELEMENTS_OFFSET)?,
        count: elements(bytes, 0).filter(|&count| i64::from(count) <= SHORT_COPY)?,
    })
}

/// All loads come first, since the ranges may overlap.
fn write_out(graph: &mut Graph, block: BlockId, ShortCopy { access, source, from, target, to, count }: ShortCopy) {
    let load = |offset: i32| {
        let index = graph.int(from.wrapping_add(offset));
        let stamp = if access.ty == Type::Ref { Stamp::ANY } else { Stamp::of_type(access.ty) };
        graph.append(block, Node::new(Op::Load(access), Some(access.ty.kind()), &[source, index]).with_stamp(stamp))
    };
    for (offset, element) in (0..).zip(Vec::from_iter((0..count).map(load))) {
        let index = graph.int(to.wrapping_add(offset));
        graph.append(block, Node::new(Op::Store(access), None, &[target, index, element]));
    }
}
