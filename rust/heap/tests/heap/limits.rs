//! Sizing, exhaustion, and what outlives a heap.

use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use layout::thread::Tlab;
use tierup_heap::Collection;

use crate::world::{Class, FIELDS, World, read, write};

const MB: usize = 1 << 20;
const NEXT: usize = FIELDS[0] as usize;

/// Collects as the VM does, and gives up where that throws `OutOfMemoryError`.
fn allocate(world: &mut World, class: Class, length: usize) -> Option<Ref> {
    for kind in [Collection::Young, Collection::Last] {
        if let Some(object) = world.try_allocate(class, length) {
            return Some(object);
        }
        if world.collect(kind).exhausted {
            return None;
        }
    }
    world.try_allocate(class, length)
}

/// Adds a node to the list in the first handle.
fn push(world: &mut World) -> Option<()> {
    let node = allocate(world, Class::Node, 0)?;
    world.store(node, NEXT, world.handles.strong[0]);
    world.handles.strong[0] = node;
    Some(())
}

#[test]
fn a_heap_fills_to_its_maximum_and_recovers() {
    let mut world = World::new(16 * MB);
    world.handles.strong.push(Ref::NULL);
    let nodes = std::iter::from_fn(|| push(&mut world)).count();
    assert!((16 * MB..17 * MB).contains(&(nodes * crate::world::INSTANCE_SIZE)));
    let list = std::iter::successors(Some(world.handles.strong[0]), |&node| {
        Some(read::<Ref>(node, NEXT)).filter(|next| !next.is_null())
    });
    assert_eq!(list.count(), nodes);
    assert!(world.heap.stats().full_collections < 12);

    world.handles.strong[0] = Ref::NULL;
    assert!(allocate(&mut world, Class::Longs, 15 * MB / 8).is_some());
    assert!(allocate(&mut world, Class::Longs, 17 * MB / 8).is_none());
    assert_eq!(world.heap.stats().used, 0);
}

#[test]
fn eden_grows_with_survival_and_shrinks_without() {
    let mut world = World::new(256 * MB);
    world.handles.strong.push(Ref::NULL);
    let small = world.heap.stats().capacity;
    for _ in 0..400_000 {
        push(&mut world).unwrap();
    }
    assert!(world.heap.stats().capacity > small);
    world.handles.strong[0] = Ref::NULL;
    while world.heap.stats().capacity > small {
        allocate(&mut world, Class::Longs, 4000).unwrap();
        assert!(world.heap.stats().collections < 80);
    }
}

#[test]
fn short_lived_large_arrays_need_no_full_collection() {
    let mut world = World::new(64 * MB);
    for _ in 0..200 {
        let array = allocate(&mut world, Class::Longs, MB / 8).unwrap();
        write(array, ELEMENTS_OFFSET, 1u64);
    }
    let stats = world.heap.stats();
    assert!(stats.collections > 0 && stats.full_collections == 0 && stats.used < 10 * MB);
}

#[test]
fn overdrawing_asks_for_a_collection() {
    let mut world = World::new(64 * MB);
    let tlab = Tlab::default();
    while world.heap.refill(&tlab, 64, false).is_some() {}
    assert!(!world.heap.wants_collection());
    assert!(world.heap.is_young(world.heap.refill(&tlab, 64, true).unwrap()));
    assert!(world.heap.wants_collection());
    world.collect(Collection::Young);
    assert!(!world.heap.wants_collection());
}

#[test]
fn an_exported_array_outlives_its_references_and_its_heap() {
    let mut world = World::new(64 * MB);
    let array = allocate(&mut world, Class::Longs, 3).unwrap();
    write(array, ELEMENTS_OFFSET, 42u64);
    world.handles.strong.push(array);
    // SAFETY: it is a new primitive array.
    unsafe { world.heap.pin_at_next_collection(array) };
    world.heap.set_poison(true);
    world.collect(Collection::Young);
    let array = world.handles.strong.pop().unwrap();
    // SAFETY: it is the array's address since the collection.
    let guard = unsafe { world.heap.keep_pages(array) };
    world.collect(Collection::Full);
    drop(world);
    assert_eq!(read::<u64>(array, ELEMENTS_OFFSET), 42);
    drop(guard);
}

#[test]
fn dropped_heaps_give_their_address_space_back() {
    // Together these reserve more than a process can map.
    for _ in 0..100 {
        World::new(512 << 30);
    }
}

#[test]
fn verification_finds_a_missing_barrier_and_a_stale_reference() {
    let mut world = World::new(64 * MB);
    let mirror = allocate(&mut world, Class::Mirror, 0).unwrap();
    world.handles.strong.push(mirror);
    write(mirror, NEXT, world.try_allocate(Class::Node, 0).unwrap());
    assert!(world.verify().unwrap_err().contains("its card is clean"));
    world.collect(Collection::Young);
    world.heap.write_barrier(mirror.0 + NEXT);
    assert!(world.verify().unwrap_err().contains("is not the address of an object"));
}
