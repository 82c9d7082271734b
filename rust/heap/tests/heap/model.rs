//! Random programs run on the heap and on a plain graph. After each collection the two must agree.

use std::collections::{BTreeMap, BTreeSet};

use layout::object::status::{HASHED, PAYLOAD_SHIFT};
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, REFERENT_OFFSET, STATUS_OFFSET};
use layout::{ClassId, Ref};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tierup_heap::{Collection, Parallelism};

use crate::world::{Class, FIELDS, INSTANCE_SIZE, World, read, write};

const ROOTS: usize = 12;
/// The index of a node. It is also the object's identity hash.
type Id = usize;

#[derive(Clone, Debug)]
enum Step {
    New { class: Class, length: usize, root: usize, referent: usize },
    Store { holder: usize, slot: usize, value: usize },
    Load { holder: usize, slot: usize, root: usize },
    Forget(usize),
    Pin(usize),
    Collect(Collection),
}

struct Node {
    class: Class,
    length: usize,
    edges: BTreeMap<usize, Id>,
    referent: Option<Id>,
    fixed_at: Option<Ref>,
}

impl Node {
    fn offset(&self, slot: usize) -> Option<usize> {
        // Few slots of a long array are used, so that loads find what stores left.
        let element = slot % 7 * self.length.saturating_sub(1) / 6 * 8;
        match self.class {
            Class::Objects if self.length > 0 => Some(ELEMENTS_OFFSET + element),
            Class::Objects | Class::Longs => None,
            Class::Mirror if self.length > 0 && slot > 3 => Some(INSTANCE_SIZE + element),
            Class::Final => Some(FIELDS[1] as usize),
            _ => Some(FIELDS[slot % 2] as usize),
        }
    }

    fn is_active_final(&self) -> bool {
        self.class == Class::Final && !self.edges.contains_key(&(FIELDS[0] as usize))
    }
}

/// Node 0 is the mirror of the unloadable class. Every node has a weak handle.
struct Model {
    world: World,
    nodes: Vec<Node>,
    roots: [Option<Id>; ROOTS],
    to_pin: Vec<Id>,
}

impl Model {
    fn new(poison: bool) -> Model {
        let mut model = Model { world: World::new(64 << 20), nodes: Vec::new(), roots: [None; ROOTS], to_pin: vec![] };
        model.world.heap.set_poison(poison);
        model.world.handles.strong = vec![Ref::NULL; ROOTS];
        model.step(Step::New { class: Class::Mirror, length: 2, root: 0, referent: 0 });
        model.world.classes[Class::Unloadable as usize].mirror = model.address(Some(0));
        model
    }

    fn address(&self, id: Option<Id>) -> Ref {
        id.map_or(Ref::NULL, |id| self.world.handles.weak[id])
    }

    fn set_root(&mut self, root: usize, id: Option<Id>) {
        self.roots[root] = id;
        self.world.handles.strong[root] = self.address(id);
    }

    fn slot(&self, holder: usize, slot: usize) -> Option<(Id, usize)> {
        self.roots[holder].and_then(|id| Some((id, self.nodes[id].offset(slot)?)))
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::New { class: Class::Unloadable, .. } if self.address(Some(0)).is_null() => {}
            Step::New { class, length, root, referent } => {
                let Some(object) = self.world.try_allocate(class, length) else {
                    return self.collect(Collection::Young);
                };
                let id = self.nodes.len();
                write(object, STATUS_OFFSET, (id as u32) << PAYLOAD_SHIFT | HASHED);
                let referent = self.roots[referent].filter(|_| class as u8 >= Class::Soft as u8);
                if referent.is_some() {
                    self.world.store(object, REFERENT_OFFSET, self.address(referent));
                }
                if class == Class::Longs {
                    (0..length).for_each(|index| write(object, ELEMENTS_OFFSET + 8 * index, id * index));
                }
                let fixed_at = self.world.heap.is_pinned(object).then_some(object);
                self.nodes.push(Node { class, length, edges: BTreeMap::new(), referent, fixed_at });
                self.world.handles.weak.push(object);
                self.set_root(root, Some(id));
            }
            Step::Store { holder, slot, value } => {
                let Some((id, offset)) = self.slot(holder, slot) else { return };
                self.world.store(self.address(Some(id)), offset, self.address(self.roots[value]));
                match self.roots[value] {
                    Some(value) => self.nodes[id].edges.insert(offset, value),
                    None => self.nodes[id].edges.remove(&offset),
                };
            }
            Step::Load { holder, slot, root } => {
                let Some((id, offset)) = self.slot(holder, slot) else { return };
                self.set_root(root, self.nodes[id].edges.get(&offset).copied().or(self.nodes[id].referent));
            }
            Step::Forget(root) => self.set_root(root, None),
            Step::Pin(root) => {
                if let Some(id) = self.roots[root].filter(|&id| self.nodes[id].class == Class::Longs) {
                    // SAFETY: it is the present address of an array of longs.
                    unsafe { self.world.heap.pin_at_next_collection(self.address(Some(id))) };
                    self.to_pin.push(id);
                }
            }
            Step::Collect(kind) => self.collect(kind),
        }
    }

    fn trace(&self, live: &mut BTreeSet<Id>, mut stack: Vec<Id>, kind: Collection) {
        while let Some(id) = stack.pop() {
            let node = &self.nodes[id];
            if live.insert(id) {
                stack.extend(node.edges.values());
                stack.extend((node.class == Class::Unloadable).then_some(0));
                let is_soft = node.class == Class::Soft && kind != Collection::Last;
                stack
                    .extend(node.referent.filter(|_| is_soft || node.class == Class::Final && !node.is_active_final()));
            }
        }
    }

    /// What a collection must keep, and enqueue, if it takes `assumed` to be live.
    fn predict(&mut self, assumed: Vec<Id>, kind: Collection) -> (BTreeSet<Id>, BTreeSet<Id>) {
        let mut live = BTreeSet::new();
        let mut pending = BTreeSet::new();
        let mut next: Vec<Id> = self.roots.iter().flatten().copied().chain(assumed).collect();
        let mut is_last_round = false;
        loop {
            self.trace(&mut live, std::mem::take(&mut next), kind);
            for &id in &live {
                let node = &mut self.nodes[id];
                let Some(referent) = node.referent.filter(|referent| !live.contains(referent)) else { continue };
                if node.class == Class::Final {
                    node.edges.insert(FIELDS[0] as usize, id);
                    next.push(referent);
                } else if node.class != Class::Phantom || is_last_round {
                    node.referent = None;
                } else {
                    continue;
                }
                pending.insert(id);
            }
            if is_last_round {
                return (live, pending);
            }
            is_last_round = next.is_empty();
        }
    }

    fn collect(&mut self, kind: Collection) {
        let before = self.world.handles.weak.clone();
        let is_old = |id: &Id| !before[*id].is_null() && !self.world.heap.is_young(before[*id]);
        let mut assumed: Vec<Id> = (0..before.len()).filter(is_old).collect();
        assumed.extend(self.to_pin.iter().filter(|&&id| !self.world.heap.is_pinned(before[id])));
        let outcome = self.world.collect(kind);
        assert!(!outcome.exhausted && (outcome.full || kind == Collection::Young));
        let (live, pending) = self.predict(if outcome.full { vec![] } else { assumed }, kind);

        let survivors: BTreeSet<Id> = (0..before.len()).filter(|&id| !self.address(Some(id)).is_null()).collect();
        assert_eq!(survivors, live);
        assert_eq!(outcome.pending.len(), pending.len());
        assert!(pending.iter().all(|&id| outcome.pending.contains(&self.address(Some(id)))));
        assert_eq!(self.world.handles.strong, self.roots.map(|id| self.address(id)));
        for id in std::mem::take(&mut self.to_pin).into_iter().filter(|id| live.contains(id)) {
            let array = self.address(Some(id));
            assert!(self.world.heap.is_pinned(array));
            self.nodes[id].fixed_at.get_or_insert(array);
        }
        self.world.verify().unwrap();
        live.into_iter().for_each(|id| self.compare(id));
    }

    fn compare(&self, id: Id) {
        let node = &self.nodes[id];
        let object = self.address(Some(id));
        assert_eq!(read::<u32>(object, STATUS_OFFSET), (id as u32) << PAYLOAD_SHIFT | HASHED);
        assert_eq!(read::<ClassId>(object, CLASS_OFFSET), node.class.id());
        assert_eq!(node.fixed_at.unwrap_or(object), object);
        for offset in (0..14).filter_map(|slot| node.offset(slot)).chain(node.edges.keys().copied()) {
            assert_eq!(read::<Ref>(object, offset), self.address(node.edges.get(&offset).copied()));
        }
        if node.class == Class::Longs {
            assert!((0..node.length).all(|index| read::<usize>(object, ELEMENTS_OFFSET + 8 * index) == id * index));
        } else if node.class as u8 >= Class::Soft as u8 {
            assert_eq!(read::<Ref>(object, REFERENT_OFFSET), self.address(node.referent));
        }
    }
}

fn step() -> impl Strategy<Value = Step> {
    use Class::*;
    let classes = [Node, Node, Node, Node, Unloadable, Longs, Objects, Objects, Mirror, Soft, Weak, Final, Phantom];
    let length = prop_oneof![4 => 0..12usize, 2 => 50..600usize, 1 => 4_000..4_200usize, 1 => 5_000..40_000usize];
    prop_oneof![
        40 => (prop::sample::select(classes.to_vec()), length, 0..ROOTS, 0..ROOTS)
            .prop_map(|(class, length, root, referent)| Step::New { class, length, root, referent }),
        80 => (0..ROOTS, 0..14usize, 0..ROOTS).prop_map(|(holder, slot, value)| Step::Store { holder, slot, value }),
        15 => (0..ROOTS, 0..14usize, 0..ROOTS).prop_map(|(holder, slot, root)| Step::Load { holder, slot, root }),
        2 => (0..ROOTS).prop_map(Step::Forget),
        5 => (0..ROOTS).prop_map(Step::Pin),
        7 => Just(Step::Collect(Collection::Young)),
        1 => prop::sample::select(vec![Collection::Full, Collection::Last]).prop_map(Step::Collect),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_heap_agrees_with_a_graph(steps in prop::collection::vec(step(), 0..1000), poison: bool) {
        let mut model = Model::new(poison);
        for step in steps {
            model.step(step);
        }
        model.collect(Collection::Full);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn so_it_does_with_crews(steps in prop::collection::vec(step(), 0..1000), poison: bool) {
        let mut model = Model::new(poison);
        for (index, step) in steps.into_iter().enumerate() {
            // One thread must be able to go on from what a crew leaves.
            let threads = Some([2, 8, 1][index % 3]);
            model.world.heap.set_parallelism(Parallelism { threads, is_forced: true, is_repeatable: false });
            model.step(step);
        }
        model.collect(Collection::Full);
    }
}
