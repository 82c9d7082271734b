//! Orders any directed graph so that each loop is one run that starts at its header, and every
//! edge goes forward unless it returns to the header of a loop around it.
//!
//! A loop is a target of a depth-first search's back edge, with those of its descendants that reach
//! it. That also covers irreducible graphs, whose loops can be entered in the middle.

use std::ops::Range;

use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub struct Loop {
    /// Positions in [`Nest::order`].
    pub span: Range<usize>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

pub struct Nest {
    /// The vertices that vertex 0 reaches.
    pub order: Vec<u32>,
    /// The inverse of `order`, and [`UNREACHED`] for the rest.
    pub position: Vec<u32>,
    /// A loop comes before those around it.
    pub loops: Vec<Loop>,
    /// The innermost loop of each vertex.
    pub loop_of: Vec<Option<u32>>,
}

const UNREACHED: u32 = u32::MAX;

/// What a depth-first search from vertex 0 has found.
struct Search {
    preds: Vec<SmallVec<[u32; 4]>>,
    /// For each vertex: the positions in `preorder` of itself and of all that was first reached through it.
    descendants: Vec<Range<u32>>,
    preorder: Vec<usize>,
    postorder: Vec<usize>,
}

impl Search {
    fn run(count: usize, successor: impl Fn(usize, usize) -> Option<usize>) -> Search {
        let mut preds = vec![SmallVec::<[u32; 4]>::new(); count];
        let mut descendants = vec![UNREACHED..UNREACHED; count];
        let mut preorder = vec![0];
        let mut postorder = Vec::with_capacity(count);
        let mut stack = vec![(0, 0)];
        descendants[0].start = 0;
        while let Some((vertex, edge)) = stack.pop() {
            let Some(next) = successor(vertex, edge) else {
                descendants[vertex].end = preorder.len() as u32;
                postorder.push(vertex);
                continue;
            };
            stack.push((vertex, edge + 1));
            preds[next].push(vertex as u32);
            if descendants[next].start == UNREACHED {
                descendants[next].start = preorder.len() as u32;
                preorder.push(next);
                stack.push((next, 0));
            }
        }
        Search { preds, descendants, preorder, postorder }
    }

    /// Gives the loops, whose spans so far have only the right length, and the innermost loop of each vertex.
    /// Headers are taken in reverse preorder, so an inner loop claims its vertices first.
    fn find_loops(&self) -> (Vec<Loop>, Vec<Option<u32>>) {
        let Search { preds, descendants, preorder, .. } = self;
        let count = preds.len();
        let mut loops = Vec::<Loop>::new();
        let mut loop_of = vec![None; count];
        let mut visited_by = vec![usize::MAX; count];
        let mut work = Vec::new();
        for &header in preorder.iter().rev() {
            let inside = |vertex: &&u32| descendants[header].contains(&descendants[**vertex as usize].start);
            if !preds[header].iter().any(|pred| inside(&pred)) {
                continue;
            }
            let id = loops.len();
            let mut size = 0;
            let mut is_innermost = true;
            work.push(header as u32);
            while let Some(vertex) = work.pop() {
                if std::mem::replace(&mut visited_by[vertex as usize], id) != id {
                    size += 1;
                    let inner = *loop_of[vertex as usize].get_or_insert(id as u32) as usize;
                    if inner != id {
                        loops[inner].parent.get_or_insert(id);
                        is_innermost = false;
                    }
                    work.extend(preds[vertex as usize].iter().filter(inside));
                }
            }
            loops.push(Loop { span: 0..size, parent: None, is_innermost });
        }
        (loops, loop_of)
    }
}

impl Nest {
    /// `successor(vertex, n)` gives the target of a vertex's nth edge.
    pub fn new(count: usize, successor: impl Fn(usize, usize) -> Option<usize>) -> Nest {
        let search = Search::run(count, successor);
        let (loops, loop_of) = search.find_loops();
        Nest::lay_out(&search.postorder, loops, loop_of)
    }

    /// Goes through the vertices in reverse postorder, where a header reserves room for its whole loop.
    fn lay_out(postorder: &[usize], mut loops: Vec<Loop>, loop_of: Vec<Option<u32>>) -> Nest {
        let count = loop_of.len();
        let mut order = vec![0; postorder.len()];
        let mut position = vec![UNREACHED; count];
        let outermost = loops.len();
        let mut next_free = vec![None; outermost];
        next_free.push(Some(0));
        for &vertex in postorder.iter().rev() {
            let id = loop_of[vertex].map_or(outermost, |id| id as usize);
            let place = next_free[id].unwrap_or_else(|| {
                let around = next_free[loops[id].parent.unwrap_or(outermost)].get_or_insert(0);
                loops[id].span = *around..*around + loops[id].span.len();
                *around = loops[id].span.end;
                loops[id].span.start
            });
            next_free[id] = Some(place + 1);
            order[place] = vertex as u32;
            position[vertex] = place as u32;
        }
        Nest { order, position, loops, loop_of }
    }

    pub fn loop_headed_by(&self, vertex: usize) -> Option<usize> {
        let id = self.loop_of[vertex]? as usize;
        (self.loops[id].span.start == self.position[vertex] as usize).then_some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_are_contiguous_even_with_side_entries() {
        // 1..=3 is a loop that 0 also enters at 3; 2 loops on itself; 4 is the exit.
        let edges: [&[usize]; 5] = [&[1, 3], &[2, 4], &[2, 3], &[1], &[]];
        let nest = Nest::new(5, |vertex, edge| edges[vertex].get(edge).copied());
        assert_eq!(nest.order, [0, 1, 2, 3, 4]);
        let loops: Vec<_> = nest.loops.iter().map(|found| (found.span.clone(), found.parent)).collect();
        assert_eq!(loops, [(2..3, Some(1)), (1..4, None)]);
    }
}
