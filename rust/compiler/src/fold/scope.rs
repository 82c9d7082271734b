//! Facts that hold in a block and in all that it dominates.
//!
//! ```text
//!      b0: if (x != null)         "x is not null" is recorded under b1. It applies in b1 and b2, since the
//!     /  \                        path from the entry to either passes b1. It does not apply in b3.
//!   b1    |
//!   |     |                       So nothing has to be undone on leaving a block, and blocks can be visited
//!   b2    |                       in any order that puts dominators first.
//!     \  /
//!      b3
//! ```

use std::hash::Hash;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BlockId, ENTRY};

#[derive(Clone, Copy)]
struct Link {
    dominator: BlockId,
    depth: usize,
}

/// The dominator tree so far, and the path in it to the current block.
pub struct Scope {
    tree: SecondaryMap<BlockId, Link>,
    /// The dominators of the current block, by their depth.
    path: Vec<Option<BlockId>>,
    pub block: BlockId,
}

impl Scope {
    pub fn new() -> Scope {
        Scope {
            tree: SecondaryMap::with_default(Link { dominator: ENTRY, depth: 0 }),
            path: vec![Some(ENTRY)],
            block: ENTRY,
        }
    }

    /// Adds a block below the common dominator of its predecessors, back edges apart.
    pub fn attach(&mut self, block: BlockId, preds: impl IntoIterator<Item = BlockId>) {
        let common = |mut a: BlockId, mut b: BlockId| {
            while a != b {
                let deeper = if self.tree[a].depth > self.tree[b].depth { &mut a } else { &mut b };
                *deeper = self.tree[*deeper].dominator;
            }
            a
        };
        if let Some(dominator) = preds.into_iter().reduce(common) {
            self.tree[block] = Link { dominator, depth: self.tree[dominator].depth + 1 };
        }
    }

    /// Makes `block` the current one. The path is rewritten only up to where it meets the old one.
    pub fn enter(&mut self, mut block: BlockId) {
        self.block = block;
        self.path.resize(self.tree[block].depth + 1, None);
        while self.path[self.tree[block].depth].replace(block) != Some(block) {
            block = self.tree[block].dominator;
        }
    }

    fn is_on_path(&self, block: BlockId) -> bool {
        self.path.get(self.tree[block].depth) == Some(&Some(block))
    }
}

/// A map whose entries apply in the blocks that their own block dominates.
pub struct Scoped<K, V>(FxHashMap<K, SmallVec<[(BlockId, V); 1]>>);

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Scoped(FxHashMap::default())
    }
}

impl<K: Hash + Eq, V: Copy> Scoped<K, V> {
    pub fn get(&self, scope: &Scope, key: &K) -> Option<V> {
        self.0.get(key)?.iter().rev().find(|&&(block, _)| scope.is_on_path(block)).map(|&(_, value)| value)
    }

    pub fn insert(&mut self, scope: &Scope, key: K, value: V) {
        self.0.entry(key).or_default().push((scope.block, value));
    }
}
