//! Takes polls out of leaf methods and of innermost counted loops, while bounding the time between two.
//!
//! A poll in a tight loop costs little itself, but it is a safepoint, which keeps the loop from being unrolled or
//! vectorised. Simply dropping it would let one thread hold up a collection for two billion iterations. So a loop that
//! may run for long is *strip-mined*: it runs a strip of iterations without a poll, and a new loop around it polls
//! between strips.
//!
//! ```text
//! while (i < n) {             loop {
//!     poll;                       end = min(i + span, n);
//!     body;             =>        while (i < end) { body; i++; }
//!     i++;                        if (!(i < n)) break;
//! }                               poll;
//!                             }
//! ```
//!
//! The inner loop is still a counted one, so the later passes treat it like any other. A loop that is known to fit in
//! one strip just loses its poll. Code that allocates keeps its polls, since only a poll can start a collection.

use bytecode::Kind;

use super::counted::{Bound, Counted, blocks_of_nodes};
use crate::analysis::Cfg;
use crate::ir::{Binary, BlockId, Cond, Graph, Node, Op, Test, Unary, Value};
use crate::nest::Loop;

/// About how many nodes run between two polls. That takes a millisecond or so even if each load misses the cache.
const NODES_IN_STRIP: usize = 1 << 17;
/// A strip is a whole number of any vector loop's strides.
const SHORTEST_STRIP: usize = 64;
/// A loop that is expected to go round less often polls at less cost than it sets up a strip.
const MIN_TRIPS: f32 = 6.0;
/// The chance that another strip follows.
const ANOTHER_STRIP: f32 = 1e-4;

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    if let Some(poll) = removable_poll(graph, &cfg.order, true) {
        graph.remove(poll);
    }
    let block_of = blocks_of_nodes(graph, &cfg);
    let mut plans = Vec::new();
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        let counted = Counted::find(graph, &cfg, found, &block_of).filter(|counted| counted.is_finite(graph));
        let Some((counted, poll)) = counted.zip(removable_poll(graph, cfg.blocks(found), false)) else { continue };
        let span = strip_length(graph, cfg.blocks(found)) * counted.step;
        if fits_in_one_strip(graph, &counted, span) {
            graph.remove(poll);
        } else {
            plans.extend(Strips::plan(graph, &cfg, found, counted, poll, span));
        }
    }
    plans.into_iter().for_each(|strips| strips.apply(graph));
    true
}

fn removable_poll(graph: &Graph, blocks: &[BlockId], at_entry: bool) -> Option<Value> {
    let mut ops = blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&value| graph[value].op);
    // These take any time, so one iteration may be long.
    let is_long = |op| matches!(op, Op::Leaf(_) | Op::Copy(_) | Op::Runtime(_));
    if ops.any(|op| op == Op::Call || op.allocates() || (!at_entry && is_long(op))) {
        return None;
    }
    graph[blocks[0]].nodes.iter().copied().find(|&value| graph[value].op == Op::Poll { at_entry })
}

/// How many iterations may run without a poll.
fn strip_length(graph: &Graph, blocks: &[BlockId]) -> i64 {
    let nodes: usize = blocks.iter().map(|&block| graph[block].nodes.len()).sum();
    1 << (NODES_IN_STRIP / nodes).max(SHORTEST_STRIP).ilog2()
}

/// `span` is how far the variable moves in a strip.
fn fits_in_one_strip(graph: &Graph, counted: &Counted, span: i64) -> bool {
    let first = graph[counted.initial].stamp;
    let limit = graph[counted.limit].stamp;
    let (low, high) = if counted.step > 0 { (first, limit) } else { (limit, first) };
    // With `!=`, a variable that starts beyond its limit wraps all the way round to it.
    let may_go_all_round = counted.bound == Bound::Unequal && low.hi > high.lo;
    high.hi.saturating_sub(low.lo) <= span.abs() && !may_go_all_round
}

/// The strip-mining of one loop.
struct Strips {
    counted: Counted,
    header: BlockId,
    poll: Value,
    /// How far the variable moves in a strip.
    span: i64,
    /// The block of the loop's test, and what the test asks for another iteration.
    test_block: BlockId,
    goes_on: Cond,
    /// The block that the test leaves to, unless it is a guard.
    exit: Option<BlockId>,
}

impl Strips {
    fn plan(graph: &Graph, cfg: &Cfg, found: &Loop, counted: Counted, poll: Value, span: i64) -> Option<Strips> {
        let header = cfg.blocks(found)[0];
        let is_short = cfg.frequency[header] < MIN_TRIPS * cfg.frequency[graph[header].preds[0]];
        if is_short || span.abs() > i32::MAX.into() {
            return None;
        }
        // The iteration that ends a strip starts again in the next one, so it may have done nothing yet.
        let is_repeatable = |value: Value| match graph[value].op {
            Op::Guard { .. } | Op::Branch(_) | Op::Jump | Op::Poll { .. } => true,
            op => op.is_removable(),
        };
        let mut nodes =
            cfg.blocks(found).iter().flat_map(|&block| graph[block].nodes.iter().map(move |&value| (block, value)));
        let (test_block, first) = nodes.find(|&(_, value)| value == counted.test || !is_repeatable(value))?;
        let cond = graph[first].cond().filter(|_| first == counted.test)?;
        let (goes_on, exit) = match graph[test_block].succs[..] {
            _ if graph[test_block].terminator() != counted.test => (cond, None),
            [stay, exit] if cfg.contains(found, stay) => (cond, Some(exit)),
            [exit, _] => (!cond, Some(exit)),
            _ => return None,
        };
        Some(Strips { counted, header, poll, span, test_block, goes_on, exit })
    }

    fn apply(self, graph: &mut Graph) {
        let outer = self.surround(graph);
        let strip_limit = self.strip_limit(graph, outer);
        let shorten = |value: Value| if value == self.counted.limit { strip_limit } else { value };
        let latch = match self.exit {
            Some(exit) => {
                graph[self.counted.test].args.iter_mut().for_each(|arg| *arg = shorten(*arg));
                self.test_again(graph, exit)
            }
            None => {
                self.move_guard(graph, Cond { a: shorten(self.goes_on.a), b: shorten(self.goes_on.b), ..self.goes_on })
            }
        };
        graph[self.header].nodes.retain(|&value| value != self.poll);
        graph[latch].nodes.push(self.poll);
        graph.jump(latch, outer);
    }

    /// Puts the outer loop's header before the loop's own. Each variable gets a phi there, which starts the next
    /// strip with the value that ended the last.
    fn surround(&self, graph: &mut Graph) -> BlockId {
        let preheader = graph[self.header].preds[0];
        let outer = graph.add_block();
        graph[preheader].succs[0] = outer;
        graph[outer].preds.push(preheader);
        graph.append(outer, Node::new(Op::Jump, None, &[]));
        graph[outer].succs.push(self.header);
        graph[self.header].preds[0] = outer;
        for inner in graph[self.header].phis.clone() {
            let mut phi = graph[inner].clone();
            phi.args[1] = inner;
            let phi = graph.nodes.push(phi);
            graph[outer].phis.push(phi);
            graph[inner].args[0] = phi;
        }
        outer
    }

    /// The limit, or where the strip ends if that comes first.
    fn strip_limit(&self, graph: &mut Graph, outer: BlockId) -> Value {
        let Counted { variable, limit, step, bound, .. } = self.counted;
        let start = graph[variable].args[0];
        let span = graph.int(self.span as i32);
        let length = graph.int(self.span.abs() as i32);
        let wide_span = graph.long(self.span);
        let mut insert =
            |op, kind, args: &[Value]| graph.insert_before_terminator(outer, Node::new(op, Some(kind), args));
        if bound == Bound::Unequal {
            // The variable may wrap on its way, so the distance is unsigned.
            let distance =
                insert(Op::Binary(Binary::Sub), Kind::Int, &if step > 0 { [limit, start] } else { [start, limit] });
            let end = insert(Op::Binary(Binary::Add), Kind::Int, &[start, span]);
            return insert(Op::Select(Test::Below), Kind::Int, &[length, distance, end, limit]);
        }
        let wide_start = insert(Op::Unary(Unary::Convert), Kind::Long, &[start]);
        let wide_limit = insert(Op::Unary(Unary::Convert), Kind::Long, &[limit]);
        let end = insert(Op::Binary(Binary::Add), Kind::Long, &[wide_start, wide_span]);
        let nearer =
            insert(Op::Binary(if step > 0 { Binary::Min } else { Binary::Max }), Kind::Long, &[end, wide_limit]);
        insert(Op::Unary(Unary::Convert), Kind::Int, &[nearer])
    }

    /// Where the shortened test leaves the loop, repeats the real one. Gives the block in which the loop goes on.
    fn test_again(&self, graph: &mut Graph, exit: BlockId) -> BlockId {
        let strip_end = graph.add_block();
        graph[strip_end].chance = std::mem::replace(&mut graph[exit].chance, 1.0);
        graph[strip_end].preds.push(self.test_block);
        graph[self.test_block].succs.iter_mut().filter(|succ| **succ == exit).for_each(|succ| *succ = strip_end);
        let (again, done) = graph.branch(strip_end, self.goes_on, ANOTHER_STRIP);
        graph[exit].preds.clear();
        graph.jump(done, exit);
        again
    }

    /// Puts a branch on `in_strip` in the place of the guard that ends the loop, which then runs between strips.
    fn move_guard(&self, graph: &mut Graph, in_strip: Cond) -> BlockId {
        let block = self.test_block;
        let position = graph[block].nodes.iter().position(|&value| value == self.counted.test);
        let rest = graph[block].nodes.split_off(position.expect("the test is in its block"));
        let successors = std::mem::take(&mut graph[block].succs);
        let iterations = (self.span / self.counted.step) as f32;
        let (body, strip_end) = graph.branch(block, in_strip, 1.0 - 1.0 / iterations);
        for &successor in &successors {
            let index = graph.pred_index(successor, block);
            graph[successor].preds[index] = body;
        }
        graph[body].succs = successors;
        graph[body].nodes = rest[1..].to_vec();
        graph[strip_end].nodes.push(self.counted.test);
        strip_end
    }
}
