//! Collecting cycles that pass through both Java's heap and the host's.
//!
//! The host describes the part of its heap that only Java keeps alive. For one full collection, the globals that this
//! part holds are no roots: each counts only once marking has reached a peer that leads to it.
//!
//! What marking never reaches is not freed yet, since the host's finalisers may still use it. It is revived, as an
//! object with a finaliser is, and its peers are reported dead. The host then drops the globals.

use layout::Ref;
use rustc_hash::FxHashMap;

use crate::object::Global;
use crate::runtime::Vm;

/// An index into [`HostGraph::nodes`].
pub type NodeId = usize;

/// One of the host's objects.
#[derive(Default)]
pub struct HostNode<'g> {
    pub successors: Vec<NodeId>,
    pub global: Option<&'g Global>,
}

/// The host's objects that nothing but Java's peers keeps alive. They must not change until the collection has ended.
#[derive(Default)]
pub struct HostGraph<'g> {
    pub nodes: Vec<HostNode<'g>>,
    /// The object behind each token of [`Globals::watch`](crate::Globals::watch).
    pub tokens: FxHashMap<u64, NodeId>,
}

struct Peer {
    object: Ref,
    token: u64,
    node: NodeId,
}

/// A host's graph during one collection.
pub(crate) struct Trial<'g> {
    graph: &'g HostGraph<'g>,
    /// For each node, the object of its global, which is out of the table meanwhile.
    objects: Vec<Ref>,
    is_reached: Vec<bool>,
    /// The peers that marking has not reached so far.
    unreached: Vec<Peer>,
}

impl<'g> Trial<'g> {
    /// The world is stopped until [`Trial::end`].
    pub fn begin(vm: &Vm, graph: &'g HostGraph<'g>) -> Trial<'g> {
        let take = |node: &HostNode| node.global.map_or(Ref::NULL, |global| vm.globals.replace(global, Ref::NULL));
        let peer = |(object, token)| Some(Peer { object, token, node: *graph.tokens.get(&token)? });
        Trial {
            graph,
            objects: graph.nodes.iter().map(take).collect(),
            is_reached: vec![false; graph.nodes.len()],
            unreached: vm.globals.watched().into_iter().filter_map(peer).collect(),
        }
    }

    /// Gives `keep` what the peers that have become live lead to.
    pub fn follow(&mut self, is_live: &dyn Fn(Ref) -> bool, keep: &mut dyn FnMut(Ref)) {
        let reached = self.unreached.extract_if(.., |peer| is_live(peer.object));
        let mut work: Vec<NodeId> = reached.map(|peer| peer.node).collect();
        while let Some(node) = work.pop() {
            if !std::mem::replace(&mut self.is_reached[node], true) {
                keep(self.objects[node]);
                work.extend(&self.graph.nodes[node].successors);
            }
        }
    }

    /// Puts the globals back, has `keep` revive their objects, and reports the peers that are left as dead.
    pub fn end(self, vm: &Vm, keep: &mut dyn FnMut(Ref)) {
        for (node, &object) in self.graph.nodes.iter().zip(&self.objects) {
            if let Some(global) = node.global {
                vm.globals.replace(global, object);
                keep(object);
            }
        }
        vm.globals.declare_dead(self.unreached.iter().map(|peer| peer.token).collect());
    }
}
