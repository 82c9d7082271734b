//! Facts that hold in a block and in all that it dominates.

use std::hash::Hash;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BlockId, ENTRY};

/// The dominator tree so far, and the path in it to the current block.
pub struct Scope {
    /// Each block's immediate dominator and depth.
    tree: SecondaryMap<BlockId, (BlockId, usize)>,
    path: Vec<Option<BlockId>>,
    pub block: BlockId,
}

impl Scope {
    pub fn new() -> Scope {
        Scope { tree: SecondaryMap::with_default((ENTRY, 0)), path: vec![Some(ENTRY)], block: ENTRY }
    }

    /// Adds a block below the common dominator of its predecessors, back edges apart.
    pub fn attach(&mut self, block: BlockId, preds: impl IntoIterator<Item = BlockId>) {
        let common = |mut a: BlockId, mut b: BlockId| {
            while a != b {
                let deeper = if self.tree[a].1 > self.tree[b].1 { &mut a } else { &mut b };
                *deeper = self.tree[*deeper].0;
            }
            a
        };
        if let Some(dominator) = preds.into_iter().reduce(common) {
            self.tree[block] = (dominator, self.tree[dominator].1 + 1);
        }
    }

    pub fn enter(&mut self, mut block: BlockId) {
        self.block = block;
        self.path.resize(self.tree[block].1 + 1, None);
        while self.path[self.tree[block].1].replace(block) != Some(block) {
            block = self.tree[block].0;
        }
    }

    fn is_on_path(&self, block: BlockId) -> bool {
        self.path.get(self.tree[block].1) == Some(&Some(block))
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
        self.0.get(key)?.iter().rev().find(|entry| scope.is_on_path(entry.0)).map(|entry| entry.1)
    }

    pub fn insert(&mut self, scope: &Scope, key: K, value: V) {
        self.0.entry(key).or_default().push((scope.block, value));
    }
}
