//! Fits nodes to the machine: addressing modes, loads that extend, stores that narrow, cheaper
//! arithmetic, and constants that a loop should not rebuild.
//!
//! Afterwards an access no longer names a whole element, so this runs last.

use bytecode::{Kind, Type};
use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{Access, Binary, BlockId, Graph, Node, Op, Region, Test, Unary, Value};

/// A larger constant stays in the index, so that the scaled displacement is sure to fit in 32 bits.
const MAX_ADDEND: i64 = 1 << 20;

/// Constants leave a loop if they are used this often for each time that it is entered.
const MIN_USES: f32 = 8.0;

struct Fitter<'a> {
    graph: &'a mut Graph,
    block: BlockId,
    /// How often each value is an operand or in a state.
    uses: SecondaryMap<Value, u32>,
    /// Whether a value is an operand other than as the index of an access.
    is_operand: SecondaryMap<Value, bool>,
    /// The indexes that this block has widened since its last safepoint.
    widened: Vec<Widened>,
}

struct Widened {
    index: Value,
    by: Unary,
    wide: Value,
}

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let mut uses = SecondaryMap::new();
    let mut is_operand = SecondaryMap::new();
    for &value in graph.blocks.values().flat_map(|block| block.phis.iter().chain(&block.nodes)) {
        let is_access = matches!(graph[value].op, Op::Load(_) | Op::Store(_));
        for (index, &arg) in graph[value].args.iter().enumerate() {
            uses[arg] += 1;
            is_operand[arg] |= !is_access || index != 1;
        }
        graph.state_values(value).for_each(|held| uses[held] += 1);
    }
    let mut fitter = Fitter { graph, block: cfg.order[0], uses, is_operand, widened: Vec::new() };
    for &block in &cfg.order {
        fitter.block = block;
        fitter.widened.clear();
        for value in std::mem::take(&mut fitter.graph[block].nodes) {
            fitter.graph.resolve_args(value);
            fitter.node(value);
            fitter.graph[block].nodes.push(value);
        }
    }
    cfg.loops()
        .iter()
        .filter(|found| found.is_innermost)
        .for_each(|found| hoist_constants(graph, &cfg, cfg.blocks(found)));
    true
}

impl Fitter<'_> {
    fn emit(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        self.graph.append(self.block, Node::new(op, Some(kind), args))
    }

    fn node(&mut self, value: Value) -> Option<()> {
        let node = &self.graph[value];
        let constant = node.args.get(1).and_then(|&arg| self.graph.as_constant(arg));
        match node.op {
            Op::Load(access) => self.index(value, access)?,
            Op::Store(access) => {
                self.skip_narrowing(value, access.ty);
                self.index(value, access)?;
            }
            // A load whose only use masks its sign away can extend with zeros itself.
            Op::Binary(Binary::And) => {
                let loaded = node.args[0];
                let mask = constant?;
                let Op::Load(access) = &mut self.graph[loaded].op else { return None };
                access.ty = match (access.ty, mask, self.uses[loaded]) {
                    (Type::Byte, 0xff, 1) => Type::Boolean,
                    (Type::Short, 0xffff, 1) => Type::Char,
                    _ => return None,
                };
                self.graph[loaded].stamp = self.graph[value].stamp;
                self.graph.replace(value, loaded);
            }
            // A shift and an addition have less latency.
            Op::Binary(Binary::Mul) if !node.kind?.is_float() => {
                let x = node.args[0];
                let kind = node.kind?;
                let factor = constant.filter(|factor| (3..1 << 30).contains(factor))?;
                let (op, power) = [(Binary::Add, factor - 1), (Binary::Sub, factor + 1)]
                    .into_iter()
                    .find(|(_, power)| power.count_ones() == 1)?;
                let count = self.graph.int(power.trailing_zeros() as i32);
                let shifted = self.emit(Op::Binary(Binary::Shl), kind, &[x, count]);
                self.graph[value].op = Op::Binary(op);
                self.graph[value].args = [shifted, x][..].into();
            }
            // Whether a remainder is zero does not depend on the sign.
            _ if node.cond().is_some_and(|cond| cond.test == Test::Equal) && constant == Some(0) => {
                let remainder = &self.graph[node.args[0]];
                if remainder.op != Op::Binary(Binary::Rem) {
                    return None;
                }
                let is_power_of_two = |&divisor: &i64| divisor > 0 && divisor.count_ones() == 1;
                let divisor = self.graph.as_constant(remainder.args[1]).filter(is_power_of_two)?;
                let x = remainder.args[0];
                let kind = remainder.kind?;
                let mask = self.graph.constant(kind, divisor - 1);
                self.graph[value].args[0] = self.emit(Op::Binary(Binary::And), kind, &[x, mask]);
            }
            _ if node.is_safepoint() => self.widened.clear(),
            _ => {}
        }
        Some(())
    }

    /// A narrow store drops the upper bits anyway, so it can take its value from before they were cleared.
    fn skip_narrowing(&mut self, store: Value, ty: Type) {
        let last = self.graph[store].args.len() - 1;
        let stored = &self.graph[self.graph[store].args[last]];
        let keeps_low_bits = match stored.op {
            Op::Unary(Unary::Narrow(narrowed)) => narrowed.size() >= ty.size(),
            Op::Binary(Binary::And) if ty.size() < 4 => {
                self.graph.as_constant(stored.args[1]) == Some((1 << (8 * ty.size())) - 1)
            }
            _ => false,
        };
        if keeps_low_bits {
            self.graph[store].args[last] = stored.args[0];
        }
    }

    /// Moves a constant from an index to the displacement, and shares the widening of what is left.
    fn index(&mut self, value: Value, access: Access) -> Option<()> {
        let node = &self.graph[value];
        let place = if node.kind.is_some() { &node.args[..] } else { node.args.split_last()?.1 };
        let &[_, index] = place else { return None };
        if access.region == Region::Fixed || self.graph.as_constant(index).is_some() {
            return None;
        }
        // A sum that is needed anyway, say by a range check, is as good an index as its operand.
        // An `Int` index is not negative, so adding a positive constant cannot have wrapped.
        let (base, addend) = self.graph.as_sum(index);
        let is_natural = self.graph[base].stamp.lo >= 0;
        let is_wide = self.graph.kind(index) == Kind::Long;
        let splits = !self.is_operand[index]
            && addend.unsigned_abs() < MAX_ADDEND as u64
            && (addend > 0 || is_natural || is_wide);
        let (base, addend) = if splits { (base, addend) } else { (index, 0) };
        let op = if addend == 0 || is_natural { Unary::ZeroExtend } else { Unary::Convert };
        let mut recent = self.widened.iter().rev().take(8);
        let known = recent.find(|entry| entry.index == base && entry.by == op).map(|entry| entry.wide);
        self.graph[value].args[1] = known.or(is_wide.then_some(base)).unwrap_or_else(|| {
            let wide = self.emit(Op::Unary(op), Kind::Long, &[base]);
            self.widened.push(Widened { index: base, by: op, wide });
            wide
        });
        if let Op::Load(access) | Op::Store(access) = &mut self.graph[value].op {
            access.offset += (addend as i32) << access.shift;
        }
        Some(())
    }
}

/// Gives the floats and objects that a loop uses a node of their own, so that they can stay in registers.
fn hoist_constants(graph: &mut Graph, cfg: &Cfg, blocks: &[BlockId]) {
    let preheader = graph[blocks[0]].preds[0];
    let busy = blocks.iter().filter(|&&block| cfg.frequency[block] >= MIN_USES * cfg.frequency[preheader]);
    let nodes: Vec<Value> = busy.flat_map(|&block| &graph[block].nodes).copied().collect();
    if nodes.iter().any(|&value| graph[value].op.clobbers_registers()) {
        return;
    }
    let mut held = Vec::<(Value, Value)>::new();
    for value in nodes {
        let has_object_as_base = match graph[value].op {
            Op::Load(access) | Op::Store(access) => matches!(access.region, Region::Elements(_) | Region::Field(..)),
            _ => false,
        };
        for index in 0..graph[value].args.len() {
            let constant = graph[value].args[index];
            let kind = graph.kind(constant);
            let is_base = has_object_as_base && index == 0;
            if graph[constant].op.floats() && (kind.is_float() || is_base) {
                let known = held.iter().find(|&&(original, _)| original == constant).map(|&(_, copy)| copy);
                graph[value].args[index] = known.unwrap_or_else(|| {
                    let copy = graph.insert_before_terminator(preheader, Node::new(Op::Hold, Some(kind), &[constant]));
                    held.push((constant, copy));
                    copy
                });
            }
        }
    }
}
