//! The cache against a simple model, and what forks and capacities do to it.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tierup_code_cache::CodeCache;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

/// Adds a function of `size` bytes that returns `value`, which is also its owner and fills its tables.
fn add(cache: &CodeCache<u32>, value: u32, size: usize, tables: usize) -> Option<(usize, Arc<u32>)> {
    let mut reservation = cache.reserve(size, tables)?;
    let address = reservation.address();
    let owner = Arc::new(value);
    // nop ...; mov eax, value; ret
    reservation.code().fill(0x90);
    reservation.code()[size - 6..].copy_from_slice(&[&[0xb8][..], &value.to_le_bytes(), &[0xc3]].concat());
    reservation.tables().fill(value as u8);
    reservation.commit(value, owner.clone());
    Some((address, owner))
}

fn call(address: usize) -> u32 {
    // SAFETY: the tests pass only addresses of functions that `add` made and that were not freed.
    unsafe { std::mem::transmute::<usize, extern "C" fn() -> u32>(address)() }
}

fn free_all(cache: &CodeCache<u32>) -> usize {
    // SAFETY: the tests do not call what they have freed.
    unsafe { cache.begin_collection().sweep(|_| true) }.len()
}

#[derive(Clone, Debug)]
enum Step {
    Add(usize, usize),
    Abandon(usize, usize),
    AddData(usize),
    FreeData(usize),
    Grow,
    /// Bit masks over the owners, and the size of a method that is added during the collection.
    Collect {
        marked: u32,
        wanted: u32,
        newcomer: usize,
    },
}

struct Method {
    size: usize,
    tables: usize,
    owner: Arc<u32>,
}

struct Model {
    methods: BTreeMap<usize, Method>,
    data: Vec<(NonNull<u8>, usize)>,
    next: u32,
}

impl Model {
    fn add(&mut self, cache: &CodeCache<u32>, size: usize, tables: usize) {
        self.next += 1;
        if let Some((address, owner)) = add(cache, self.next, size, tables) {
            assert!(self.methods.insert(address, Method { size, tables, owner }).is_none());
        }
    }

    fn step(&mut self, cache: &CodeCache<u32>, step: Step) {
        match step {
            Step::Add(size, tables) => self.add(cache, size, tables),
            Step::Abandon(size, tables) => drop(cache.reserve(size, tables)),
            Step::AddData(size) => {
                let Some(block) = cache.allocate_data(size) else { return };
                // SAFETY: the block has this size.
                let bytes = unsafe { std::slice::from_raw_parts_mut(block.as_ptr(), size) };
                assert!(bytes.iter().all(|&byte| byte == 0));
                bytes.fill(0xff);
                self.data.push((block, size));
            }
            Step::FreeData(_) if self.data.is_empty() => {}
            Step::FreeData(index) => {
                let (block, size) = self.data.swap_remove(index % self.data.len());
                // SAFETY: the model forgets it.
                unsafe { cache.free_data(block, size) };
            }
            Step::Grow => drop(cache.grow()),
            Step::Collect { marked, wanted, newcomer } => {
                let has = |mask: u32, owner: u32| mask >> (owner % 32) & 1 != 0;
                let collection = cache.begin_collection();
                for (address, method) in self.methods.iter().filter(|(_, method)| has(marked, *method.owner)) {
                    collection.mark(address + method.size / 2);
                }
                let is_garbage = |_: &usize, method: &mut Method| !has(marked | wanted, *method.owner);
                let garbage: Vec<_> = self.methods.extract_if(.., is_garbage).collect();
                self.add(cache, newcomer, 0);
                // SAFETY: the model has forgotten what is freed.
                let freed = unsafe { collection.sweep(|owner| !has(wanted, **owner)) };
                assert!(freed.into_iter().eq(garbage.iter().map(|(_, method)| method.owner.clone())));
                for (address, method) in garbage {
                    assert_eq!((cache.lookup(address), Arc::strong_count(&method.owner)), (None, 1));
                }
            }
        }
    }

    fn check(&self, cache: &CodeCache<u32>) {
        let mut blocks: Vec<_> = self.data.iter().map(|(block, size)| (block.as_ptr() as usize, *size)).collect();
        for (&address, method) in &self.methods {
            assert_eq!((address % 32, call(address)), (0, *method.owner));
            assert_eq!(cache.lookup(address + method.size - 1).as_ref(), Some(&method.owner));
            assert_eq!((cache.lookup(address - 1), cache.lookup(address + method.size)), (None, None));
            // SAFETY: nothing is freed here.
            let entry = unsafe { cache.running(address) }.unwrap();
            assert_eq!((entry.code().len(), entry.frame_size()), (method.size, *method.owner));
            // SAFETY: nothing changes the tables.
            assert_eq!(unsafe { &*entry.tables() }, vec![*method.owner as u8; method.tables]);
            blocks.extend([(address, method.size), (entry.tables().addr(), method.tables)]);
        }
        blocks.sort_unstable();
        assert!(blocks.is_sorted_by(|low, high| low.0 + low.1 < high.0), "blocks overlap");

        let stats = cache.stats();
        let used = stats.code_bytes + stats.data_bytes;
        let needed = blocks.iter().map(|block| block.1).sum::<usize>();
        assert!(needed <= used && used <= needed + 56 * blocks.len());
        assert!(stats.code_bytes <= stats.code_footprint && stats.code_footprint <= stats.capacity / 2);
        assert!(stats.data_bytes <= stats.data_footprint && stats.data_footprint <= stats.capacity / 2);
        assert_eq!(stats.methods, self.methods.len());

        let free = cache.free_space();
        assert!(free.blocks <= stats.methods + 1 && (free.blocks == 0) == (free.largest_block == 0));
        if stats.data_footprint < stats.capacity / 2 && free.blocks > 0 {
            assert!(cache.reserve(free.largest_block, 0).is_some(), "{free:?}");
        }
        assert!(cache.reserve(free.largest_block + 64, 0).is_none(), "{free:?}");
    }
}

fn step() -> impl Strategy<Value = Step> {
    let size = || prop_oneof![8 => 6..300usize, 2 => 300..3 * KB, 1 => 3 * KB..20 * KB];
    prop_oneof![
        30 => (size(), size()).prop_map(|(code, tables)| Step::Add(code, tables)),
        3 => (size(), size()).prop_map(|(code, tables)| Step::Abandon(code, tables)),
        8 => size().prop_map(Step::AddData),
        6 => any::<usize>().prop_map(Step::FreeData),
        1 => Just(Step::Grow),
        2 => (any::<u32>(), any::<u32>(), size())
            .prop_map(|(marked, wanted, newcomer)| Step::Collect { marked, wanted: wanted & marked >> 1, newcomer }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_cache_agrees_with_a_model(steps in prop::collection::vec(step(), 0..300)) {
        let cache = CodeCache::new(8 * KB, 128 * KB).unwrap();
        let mut model = Model { methods: BTreeMap::new(), data: Vec::new(), next: 0 };
        for step in steps {
            model.step(&cache, step);
            model.check(&cache);
        }
        // Nothing leaks, and what is freed coalesces: one method can then take almost all of the cache.
        while !model.data.is_empty() {
            model.step(&cache, Step::FreeData(0));
        }
        assert_eq!(free_all(&cache), model.methods.len());
        let stats = cache.stats();
        assert_eq!((stats.code_bytes, stats.data_bytes), (0, 0));
        assert!(stats.code_footprint <= 4 * KB && stats.data_footprint <= 4 * KB);
        assert!(add(&cache, 0, stats.capacity / 2 - 160, stats.capacity / 2 - 160).is_some());
    }
}

#[test]
fn a_hole_in_a_full_cache_is_reused() {
    let cache = CodeCache::new(16 * KB, 16 * KB).unwrap();
    let methods: Vec<_> = (0..).map_while(|value| add(&cache, value, 500, 8)).collect();
    // SAFETY: nothing is called.
    unsafe { cache.begin_collection().sweep(|owner| **owner == 3) };
    let with_hole = cache.free_space();
    assert_eq!(with_hole.largest_block, 520);
    assert_eq!(add(&cache, 99, 500, 8).unwrap().0, methods[3].0);
    assert_eq!(cache.free_space().blocks, with_hole.blocks - 1);
    drop(cache);
    assert!(methods.iter().all(|(_, owner)| Arc::strong_count(owner) == 1));
}

#[test]
fn capacity_doubles_and_then_grows_by_a_megabyte() {
    let cache = CodeCache::<u32>::new(128 * KB + 5000, 3 * MB + 512 * KB).unwrap();
    let capacities: Vec<_> = std::iter::from_fn(|| cache.grow()).collect();
    assert_eq!(capacities, [256 * KB, 512 * KB, MB, 2 * MB, 3 * MB, 3 * MB + 512 * KB]);
    for (initial, max) in [(4 * KB, MB), (2 * MB, MB), (MB, 1025 * MB)] {
        assert!(CodeCache::<u32>::new(initial, max).is_err());
    }
}

#[test]
fn the_end_of_a_huge_method_is_found() {
    let cache = CodeCache::new(16 * MB, 16 * MB).unwrap();
    let (address, owner) = add(&cache, 7, 5 * MB, 0).unwrap();
    assert_eq!(cache.lookup(address + 5 * MB - 1), Some(owner));
}

/// Forks, and returns whether `child` succeeded.
fn in_child(cache: &CodeCache<u32>, child: impl FnOnce() -> bool) -> bool {
    let fork = cache.prepare_fork().unwrap();
    // SAFETY: the child uses only the cache and the allocator, and leaves without unwinding.
    unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::_exit(i32::from(!(cache.enter_child(fork).is_ok() && child())));
        }
        let mut status = -1;
        libc::waitpid(pid, &mut status, 0);
        status == 0
    }
}

#[test]
fn forks_freeze_new_code_up_to_a_quarter_and_then_copy_it() {
    let cache = CodeCache::new(64 * KB, 64 * KB).unwrap();
    let mut addresses = Vec::new();
    let mut frozen = Vec::new();
    for value in 0..6 {
        addresses.push(add(&cache, value, 100, 8).unwrap().0);
        for _ in 0..2 {
            let overwrites_what_it_can = || {
                let inherited = addresses.iter().map(|&address| call(address)).eq(0..=value);
                free_all(&cache);
                inherited && add(&cache, 99, 1000, 8).is_some_and(|(address, _)| call(address) == 99)
            };
            assert!(in_child(&cache, overwrites_what_it_can));
            assert!(addresses.iter().map(|&address| call(address)).eq(0..=value));
            frozen.push(cache.stats().frozen_bytes / KB);
        }
    }
    assert_eq!(frozen, [4, 4, 8, 8, 12, 12, 16, 16, 16, 16, 16, 16]);
    assert_eq!(free_all(&cache), 2);
    assert!(add(&cache, 0, 17 * KB, 0).is_none() && add(&cache, 0, 15 * KB, 0).is_some());
}
