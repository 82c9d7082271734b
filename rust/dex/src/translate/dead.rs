//! Removes the constants, moves and comparisons whose values nothing needs.
//!
//! Each need is followed backwards from its use to the operations that supply it, and only those pass it on
//! to their own operands. So the work is the size of the live ranges, however long a chain of copies is.

use bytecode::{Budget, Code, Op, Pc, Reg};
use smallvec::SmallVec;

use crate::reader::Result;

/// Following an edge is this much cheaper than what the budget counts elsewhere.
const EDGES_PER_STEP: usize = 16;

/// A way to reach an operation.
#[derive(Clone, Copy)]
enum Edge {
    /// From an operation that has completed.
    After(Pc),
    /// From one that has thrown. The register receives the exception.
    Caught(Pc, Option<Reg>),
}

type Edges = Vec<SmallVec<[Edge; 2]>>;

/// Which registers are needed before each operation.
struct Needs {
    registers: usize,
    bits: Vec<u64>,
    /// Those that have not yet been followed backwards.
    pending: Vec<(Pc, Reg)>,
}

impl Needs {
    fn add(&mut self, pc: Pc, reg: Reg) {
        let index = pc as usize * self.registers + usize::from(reg);
        let word = &mut self.bits[index / 64];
        let bit = 1 << (index % 64);
        if *word & bit == 0 {
            *word |= bit;
            self.pending.push((pc, reg));
        }
    }

    fn add_operands(&mut self, code: &Code, pc: Pc) {
        code.ops[pc as usize].for_each_use(code, |_, reg| self.add(pc, reg));
    }
}

fn has_effect(op: &Op) -> bool {
    !matches!(op, Op::Nop | Op::Const { .. } | Op::Move { .. } | Op::Compare { .. })
}

/// Turns them into `Nop`. It also pays for the liveness analysis that follows.
pub fn remove_dead_values(code: &mut Code, budget: &mut Budget) -> Result<()> {
    let registers = usize::from(code.registers);
    budget.spend(code.ops.len() * (1 + registers / 64 + code.handlers.len() / 16))?;
    let edges = edges(code, budget)?;
    let mut is_kept = Vec::from_iter(code.ops.iter().map(has_effect));
    let mut needs = Needs { registers, bits: vec![0; (code.ops.len() * registers).div_ceil(64)], pending: Vec::new() };
    for pc in (0..code.ops.len()).filter(|&pc| is_kept[pc]) {
        needs.add_operands(code, pc as Pc);
    }
    let mut followed = 0;
    while let Some((pc, reg)) = needs.pending.pop() {
        followed += edges[pc as usize].len();
        budget.spend(followed / EDGES_PER_STEP)?;
        followed %= EDGES_PER_STEP;
        for &edge in &edges[pc as usize] {
            match edge {
                Edge::After(from) if code.ops[from as usize].definition().is_some_and(|(_, dst)| dst == reg) => {
                    is_kept[from as usize] = true;
                    needs.add_operands(code, from);
                }
                Edge::Caught(_, exception) if exception == Some(reg) => {}
                Edge::After(from) | Edge::Caught(from, _) => needs.add(from, reg),
            }
        }
    }
    for (op, _) in code.ops.iter_mut().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
        *op = Op::Nop;
    }
    Ok(())
}

/// The edges that [`bytecode::Liveness`] follows, by where they lead.
fn edges(code: &Code, budget: &mut Budget) -> Result<Edges> {
    let mut edges: Edges = vec![SmallVec::new(); code.ops.len()];
    for pc in 0..code.ops.len() as Pc {
        code.for_each_successor(pc, |next| edges[next as usize].push(Edge::After(pc)));
    }
    for handler in &code.handlers {
        // It may be one that only unlocks, once its dead operations are gone.
        let first_effect = code.ops[handler.target as usize..].iter().find(|op| has_effect(op));
        let unlocks = handler.class.is_none() && matches!(first_effect, Some(Op::MonitorExit { .. }));
        let sources = (handler.start..handler.end).filter(|&pc| unlocks || code.ops[pc as usize].can_throw());
        let incoming = &mut edges[handler.target as usize];
        let before = incoming.len();
        incoming.extend(sources.map(|pc| Edge::Caught(pc, handler.exception)));
        budget.keep(size_of_val(&incoming[before..]))?;
    }
    Ok(edges)
}
