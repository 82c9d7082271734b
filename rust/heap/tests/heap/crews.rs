//! Graphs that are large and tangled enough for the workers of a crew to meet.

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use tierup_heap::{Collection, Parallelism};

use crate::world::{Class, FIELDS, World, read, write};

/// Where a node keeps the three numbers that it and its two targets had, 20 bits each.
const NUMBERS: usize = 32;
const NUMBER_MASK: u64 = (1 << 20) - 1;
const TABLE: usize = 20_000;

/// A table of nodes that refer to each other at random, and whose entries are replaced at random.
struct Tangle {
    world: World,
    /// The number of the node in each entry.
    numbers: Vec<Option<u64>>,
    made: u64,
    seed: u64,
}

impl Tangle {
    fn new(parallelism: Parallelism) -> Tangle {
        let mut world = World::new(256 << 20);
        world.heap.set_poison(true);
        world.heap.set_parallelism(parallelism);
        world.handles.strong.push(world.try_allocate(Class::Objects, TABLE).unwrap());
        Tangle { world, numbers: vec![None; TABLE], made: 0, seed: 1 }
    }

    fn random(&mut self, bound: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.seed >> 33) as usize % bound
    }

    fn entry(&self, index: usize) -> Ref {
        read(self.world.handles.strong[0], ELEMENTS_OFFSET + 8 * index)
    }

    fn link(&self, node: Ref, field: usize, target: Ref) {
        let number = if target.is_null() { 0 } else { read::<u64>(target, NUMBERS) & NUMBER_MASK };
        let shift = 20 * (field + 1);
        write(node, NUMBERS, read::<u64>(node, NUMBERS) & !(NUMBER_MASK << shift) | number << shift);
        self.world.store(node, FIELDS[field] as usize, target);
    }

    fn mutate(&mut self) {
        for _ in 0..TABLE / 2 {
            let node = self.world.try_allocate(Class::Node, 0).unwrap();
            self.made += 1;
            write(node, NUMBERS, self.made);
            // A few entries are popular, so that workers reach one object at the same time.
            let [index, target, popular, holder] = [TABLE, TABLE, 16, TABLE].map(|bound| self.random(bound));
            self.link(node, 0, self.entry(target));
            self.link(node, 1, self.entry(popular));
            if !self.entry(holder).is_null() {
                self.link(self.entry(holder), 0, node);
            }
            self.world.store(self.world.handles.strong[0], ELEMENTS_OFFSET + 8 * index, node);
            self.numbers[index] = Some(self.made);
        }
    }

    /// Checks every node that can be reached, and that each number has one address.
    fn check(&mut self) {
        self.world.verify().unwrap();
        let mut addresses = vec![Ref::NULL; self.made as usize + 1];
        let mut stack = Vec::from_iter((0..TABLE).map(|index| (self.entry(index), self.numbers[index].unwrap_or(0))));
        while let Some((node, number)) = stack.pop() {
            assert_eq!(node.is_null(), number == 0);
            let known = std::mem::replace(&mut addresses[number as usize], node);
            if known != node {
                assert!(known.is_null(), "node {number} was copied twice");
                let numbers = read::<u64>(node, NUMBERS);
                assert_eq!(numbers & NUMBER_MASK, number);
                stack.push((read(node, FIELDS[0] as usize), numbers >> 20 & NUMBER_MASK));
                stack.push((read(node, FIELDS[1] as usize), numbers >> 40));
            }
        }
    }

    /// Where the entries are, apart from where the heap is.
    fn layout(&self) -> Vec<Option<usize>> {
        let table = self.world.handles.strong[0];
        let offset = |node: Ref| (!node.is_null()).then(|| table.0.wrapping_sub(node.0));
        (0..TABLE).map(|index| offset(self.entry(index))).collect()
    }
}

fn forced(threads: usize) -> Parallelism {
    Parallelism { threads: Some(threads), is_forced: true, is_repeatable: false }
}

#[test]
fn a_crew_compacts_as_one_thread_does() {
    let layouts = [1, 2, 8].map(|threads| {
        let mut tangle = Tangle::new(forced(threads));
        for _ in 0..8 {
            tangle.mutate();
            assert_eq!(tangle.world.collect(Collection::Full).workers, threads);
            tangle.check();
        }
        tangle.layout()
    });
    assert!(layouts[0] == layouts[1] && layouts[0] == layouts[2]);
}

#[test]
fn a_crew_copies_each_object_once() {
    for threads in [2, 8] {
        let mut tangle = Tangle::new(forced(threads));
        for round in 1..=24 {
            tangle.mutate();
            let is_full = round % 10 == 0;
            let outcome = tangle.world.collect(if is_full { Collection::Full } else { Collection::Young });
            assert_eq!((outcome.full, outcome.workers), (is_full, threads));
            tangle.check();
        }
    }
}

#[test]
fn a_repeatable_heap_copies_on_one_thread() {
    for (is_repeatable, workers) in [(false, 2), (true, 1)] {
        let mut world = World::new(1 << 30);
        world.heap.set_parallelism(Parallelism { threads: Some(2), is_repeatable, is_forced: false });
        assert_eq!((0..5).map(|_| grow(&mut world)).max(), Some(workers));
        world.verify().unwrap();
    }
}

/// Adds about 32 MB of live objects, and returns the most workers that a young collection used meanwhile.
fn grow(world: &mut World) -> usize {
    let mut most = 0;
    for _ in 0..4000 {
        let array = world.try_allocate(Class::Objects, 1000).unwrap_or_else(|| {
            let outcome = world.collect(Collection::Young);
            most = most.max(if outcome.full { 0 } else { outcome.workers });
            world.try_allocate(Class::Objects, 1000).unwrap()
        });
        world.handles.strong.push(array);
    }
    most
}

#[test]
fn only_a_large_collection_has_a_crew() {
    let mut world = World::new(1 << 30);
    world.heap.set_parallelism(Parallelism { threads: Some(3), ..Parallelism::default() });
    assert_eq!(world.collect(Collection::Full).workers, 1);
    assert_eq!(world.collect(Collection::Young).workers, 1);
    grow(&mut world);
    assert_eq!(world.collect(Collection::Full).workers, 3);
    world.verify().unwrap();
}
