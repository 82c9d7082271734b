//! Block order, loops, dominators and expected frequencies of a graph.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::{BlockId, ENTRY, Graph};
use crate::nest::{Loop, Nest};

/// The most iterations that a loop is expected to make, even if it has never ended.
const MAX_TRIPS: f32 = 100_000.0;

pub struct Cfg {
    /// Each block after its dominators, and each loop as one run.
    pub order: Vec<BlockId>,
    /// How often a block runs for each entry of the method.
    pub frequency: SecondaryMap<BlockId, f32>,
    dominator: SecondaryMap<BlockId, BlockId>,
    nest: Nest,
}

impl Cfg {
    pub fn new(graph: &Graph) -> Cfg {
        // The search takes the last edge first, which leaves the order close to the source's.
        let successor = |block, edge| graph[BlockId::new(block)].succs.iter().nth_back(edge).map(|succ| succ.index());
        let nest = Nest::new(graph.blocks.len(), successor);
        let order = nest.order.iter().map(|&block| BlockId::from_u32(block)).collect();
        let mut cfg = Cfg { order, nest, frequency: SecondaryMap::new(), dominator: SecondaryMap::with_default(ENTRY) };
        for index in 1..cfg.order.len() {
            let block = cfg.order[index];
            let forward = graph[block].preds.iter().copied().filter(|&pred| cfg.position(pred) < index);
            cfg.dominator[block] = forward.reduce(|a, b| cfg.common_dominator(a, b)).unwrap_or(ENTRY);
        }
        cfg.estimate_frequencies(graph);
        cfg
    }

    /// Solves each loop alone for its trip count, inner ones first, and then the whole graph.
    fn estimate_frequencies(&mut self, graph: &Graph) {
        let mut trips = SecondaryMap::<BlockId, f32>::with_default(1.0);
        let spans = self.nest.loops.iter().map(|found| found.span.clone());
        for span in spans.chain(std::iter::once(0..self.order.len())) {
            let first = self.order[span.start];
            self.frequency[first] = 1.0;
            for index in span.start + 1..span.end {
                let block = self.order[index];
                let forward = graph[block].preds.iter().filter(|&&pred| self.position(pred) < index);
                let arriving: f32 = forward.map(|&pred| self.frequency[pred]).sum();
                self.frequency[block] = (arriving * graph[block].chance * trips[block]).clamp(1e-12, 1e12);
            }
            // A loop that goes round again with probability p makes 1 / (1 - p) trips.
            if let Some(&latch) = graph[first].preds.get(1) {
                trips[first] = 1.0 / (1.0 - self.frequency[latch]).max(1.0 / MAX_TRIPS);
            }
        }
    }

    pub fn position(&self, block: BlockId) -> usize {
        self.nest.position[block.index()] as usize
    }

    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.position(a) > self.position(b) { &mut a } else { &mut b };
            *later = self.dominator[*later];
        }
        a
    }

    pub fn dominates(&self, dominator: BlockId, mut block: BlockId) -> bool {
        while self.position(block) > self.position(dominator) {
            block = self.dominator[block];
        }
        block == dominator
    }

    /// Inner loops come first.
    pub fn loops(&self) -> &[Loop] {
        &self.nest.loops
    }

    pub fn loop_of(&self, block: BlockId) -> Option<&Loop> {
        self.nest.loop_of[block.index()].map(|id| &self.nest.loops[id as usize])
    }

    pub fn loop_headed_by(&self, block: BlockId) -> Option<&Loop> {
        self.nest.loop_headed_by(block.index()).map(|id| &self.nest.loops[id])
    }

    /// The blocks of a loop, the header first.
    pub fn blocks(&self, of: &Loop) -> &[BlockId] {
        &self.order[of.span.clone()]
    }

    pub fn contains(&self, within: &Loop, block: BlockId) -> bool {
        within.span.contains(&self.position(block))
    }
}
