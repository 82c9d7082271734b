//! Restores a graph after a pass: drops what is unreachable, replaced or unused, and joins blocks.
//!
//! Passes therefore only have to mark their changes, and never keep lists of uses.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::graph::{Graph, Node};
use super::ids::{BlockId, ENTRY, Value};
use super::op::Op;

impl Graph {
    pub fn tidy(&mut self) {
        let blocks = self.remove_unreachable_blocks();
        self.remove_trivial_phis(&blocks);
        self.remove_unused_nodes(&blocks);
        for &block in &blocks {
            while self.absorb_successor(block) {}
        }
    }

    /// Ends `block` with a jump to the successor at `index`, in place of its branch or switch.
    pub fn keep_only_successor(&mut self, block: BlockId, index: usize) {
        let terminator = self[block].terminator();
        self[terminator] = Node::new(Op::Jump, None, &[]);
        let kept = self[block].succs.remove(index);
        self.unlink_successors(block);
        self[block].succs.push(kept);
        self[kept].chance = 1.0;
    }

    /// Removes the edges out of `block`, and what phis take from them.
    pub fn unlink_successors(&mut self, block: BlockId) {
        for succ in std::mem::take(&mut self[block].succs) {
            let index = self.pred_index(succ, block);
            self[succ].preds.remove(index);
            for &phi in &self.blocks[succ].phis {
                if matches!(self.nodes[phi].op, Op::Phi(_)) {
                    self.nodes[phi].args.remove(index);
                }
            }
        }
    }

    /// Gives the blocks that remain, each after its dominators.
    fn remove_unreachable_blocks(&mut self) -> Vec<BlockId> {
        let mut reached = EntitySet::with_capacity(self.blocks.len());
        reached.insert(ENTRY);
        let mut blocks = vec![ENTRY];
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            blocks.extend(self[block].succs.iter().filter(|&&succ| reached.insert(succ)));
            next += 1;
        }
        for block in self.blocks.keys().filter(|&block| !reached.contains(block)) {
            self.unlink_successors(block);
            self[block].phis.clear();
            self[block].nodes.clear();
        }
        blocks
    }

    /// The only value that a phi merges, apart from itself.
    pub fn sole_input(&self, phi: Value) -> Option<Value> {
        let mut inputs = self[phi].args.iter().map(|&arg| self.resolve(arg)).filter(|&arg| arg != phi);
        let first = inputs.next()?;
        inputs.all(|input| input == first).then_some(first)
    }

    fn remove_trivial_phis(&mut self, blocks: &[BlockId]) {
        let mut phis: Vec<Value> = blocks.iter().flat_map(|&block| &self[block].phis).copied().collect();
        loop {
            let before = phis.len();
            phis.retain(|&phi| {
                let Some(input) = self.sole_input(phi) else { return true };
                self.replace(phi, input);
                false
            });
            if phis.len() == before {
                return;
            }
        }
    }

    /// Marks from the nodes that have effects, resolving aliases on the way, and sweeps.
    fn remove_unused_nodes(&mut self, blocks: &[BlockId]) {
        let mut used = SecondaryMap::<Value, bool>::with_capacity(self.nodes.len());
        let mut seen_states = EntitySet::with_capacity(self.states.len());
        let is_needed =
            |node: &Node| !matches!(node.op, Op::Alias(_)) && (node.state.is_some() || !node.op.is_removable());
        let all = blocks.iter().flat_map(|&block| &self[block].nodes).copied();
        let mut work: Vec<Value> = all.filter(|&value| is_needed(&self[value])).collect();
        work.iter().for_each(|&value| used[value] = true);
        while let Some(value) = work.pop() {
            self.resolve_args(value);
            let mut mark = |input: Value| {
                if !std::mem::replace(&mut used[input], true) {
                    work.push(input);
                }
            };
            self[value].args.iter().copied().for_each(&mut mark);
            if let Some(state) = self[value].state.filter(|&state| seen_states.insert(state)) {
                for input in self.states[state].values_mut() {
                    while let Op::Alias(next) = self.nodes[*input].op {
                        *input = next;
                    }
                    mark(*input);
                }
            }
        }
        for &block in blocks {
            self[block].phis.retain(|&phi| used[phi]);
            self[block].nodes.retain(|&value| used[value]);
        }
    }

    /// Replaces a branch by a guard, if one of its successors does nothing but deoptimize.
    fn turn_branch_into_guard(&mut self, block: BlockId) {
        let [first, second] = self[block].succs[..] else { return };
        let Some(cond) = self[self[block].terminator()].cond() else { return };
        let exit = |succ: BlockId| match (&self[succ].nodes[..], &self[self[succ].terminator()]) {
            ([_], &Node { op: Op::Deoptimize(trap), state: Some(state), .. }) => Some((succ, trap, state)),
            _ => None,
        };
        let Some((gone, trap, state)) = exit(first).or_else(|| exit(second)) else { return };
        let guard = self.insert_before_terminator(block, Node::guard(cond.when(gone == second), trap, state));
        self.origins.copy(self[block].terminator(), guard);
        self.keep_only_successor(block, usize::from(gone == first));
        self[gone].nodes.clear();
    }

    /// Appends to `block` its only successor, if nothing else reaches that. Gives whether it did.
    fn absorb_successor(&mut self, block: BlockId) -> bool {
        self.turn_branch_into_guard(block);
        let [succ] = self[block].succs[..] else { return false };
        if self[succ].preds.len() != 1 {
            return false;
        }
        let absorbed = std::mem::take(&mut self[succ]);
        self[block].nodes.pop();
        self[block].nodes.extend(absorbed.nodes);
        for &next in &absorbed.succs {
            let index = self.pred_index(next, succ);
            self[next].preds[index] = block;
        }
        self[block].succs = absorbed.succs;
        true
    }
}
