//! The cache as its user sees it: capacity, lookups, and the way in to each operation.

use std::io;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::collection::Collection;
use crate::entry::Entry;
use crate::fork::Fork;
use crate::free_space::FreeSpace;
use crate::memory::PAGE;
use crate::reservation::Reservation;
use crate::store::Store;

/// Capacities are rounded down to a multiple of this: a page for each half.
pub const CAPACITY_UNIT: usize = 2 * PAGE;
/// Every offset within the cache fits in 32 bits.
pub const LARGEST_CAPACITY: usize = 1 << 30;
/// Capacity doubles up to this, and then grows by this.
const GROWTH_STEP: usize = 1 << 20;

/// Holds methods that are each owned by a `T`.
///
/// It cannot pass for a cache of owners that borrow for a shorter time:
///
/// ```compile_fail
/// use tierup_code_cache::CodeCache;
///
/// fn shorten<'a>(cache: &'a CodeCache<&'static str>) -> &'a CodeCache<&'a str> {
///     cache
/// }
/// ```
pub struct CodeCache<T> {
    store: Store<T>,
    /// Held by the one collection that is under way. It is taken before the store's lock.
    collecting: Mutex<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    pub capacity: usize,
    pub max_capacity: usize,
    /// In use, with headers and the allocator's overhead.
    pub code_bytes: usize,
    pub data_bytes: usize,
    /// How far each mspace extends.
    pub code_footprint: usize,
    pub data_footprint: usize,
    /// The size of the region that is shared with other processes.
    pub frozen_bytes: usize,
    pub methods: usize,
}

impl<T> CodeCache<T> {
    pub fn new(initial_capacity: usize, max_capacity: usize) -> io::Result<CodeCache<T>> {
        let [capacity, max_capacity] = [initial_capacity, max_capacity].map(|size| size - size % CAPACITY_UNIT);
        if capacity == 0 || capacity > max_capacity || max_capacity > LARGEST_CAPACITY {
            let rule = "the code cache needs 8 KB <= initial capacity <= maximum capacity <= 1 GB";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, rule));
        }
        Ok(CodeCache { store: Store::new(capacity, max_capacity)?, collecting: Mutex::new(()) })
    }

    /// Takes the next step in capacity and returns it, or `None` at the maximum.
    pub fn grow(&self) -> Option<usize> {
        let mut state = self.store.state.lock();
        if state.capacity == self.store.max_capacity {
            return None;
        }
        state.capacity = self.store.max_capacity.min(state.capacity + state.capacity.min(GROWTH_STEP));
        state.set_limits();
        Some(state.capacity)
    }

    /// Fails if either half has no room within the present capacity.
    pub fn reserve(&self, code_size: usize, tables_size: usize) -> Option<Reservation<'_, T>> {
        Reservation::new(&self.store, code_size, tables_size)
    }

    /// Waits for any other collection to end.
    pub fn begin_collection(&self) -> Collection<'_, T> {
        Collection::begin(&self.store, self.collecting.lock())
    }

    /// From here until the fork has happened, no thread may change the cache.
    pub fn prepare_fork(&self) -> io::Result<Fork> {
        Fork::prepare(&self.store)
    }

    /// The first thing to do in the child.
    ///
    /// # Safety
    /// `fork` is this cache's, which has not changed since it made it.
    pub unsafe fn enter_child(&self, fork: Fork) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe { fork.enter_child(&self.store) }
    }

    /// Whether `address` is in the code half.
    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.store.code_start) < self.store.half()
    }

    /// The method whose code holds `address`, in constant time and without a lock.
    ///
    /// # Safety
    /// The address is outside the code half, or no method that covers it is freed during `'a`, which the cache
    /// outlives. That holds of a return address on a stack, say.
    #[inline]
    pub unsafe fn running<'a>(&self, address: usize) -> Option<Entry<'a, T>> {
        let start = self.store.owners.start_of(address.wrapping_sub(self.store.code_start))?;
        // SAFETY: the table names only committed methods, and this one stays by the caller's promise.
        let entry = unsafe { Entry::at(self.store.code_start + start) };
        (address - entry.address() < entry.code().len()).then_some(entry)
    }

    /// The owner of the method whose code holds `address`, which may be any.
    pub fn lookup(&self, address: usize) -> Option<Arc<T>> {
        let _state = self.store.state.lock();
        // SAFETY: the lock keeps every method from being freed.
        unsafe { self.running(address) }.map(|entry| Arc::clone(entry.owner()))
    }

    /// Visits the methods in the order of their addresses, with the cache's lock held.
    pub fn for_each(&self, mut visit: impl FnMut(Entry<'_, T>)) {
        for offset in &self.store.state.lock().methods {
            // SAFETY: the lock keeps every method from being freed.
            visit(unsafe { Entry::at(self.store.code_start + offset) });
        }
    }

    /// Zeroed memory in the data half, aligned to 16.
    pub fn allocate_data(&self, size: usize) -> Option<NonNull<u8>> {
        let block = NonNull::new(self.store.state.lock().data.allocate(size)? as *mut u8)?;
        // SAFETY: the block has just been allocated with this size.
        unsafe { block.write_bytes(0, size) };
        Some(block)
    }

    /// # Safety
    /// `allocate_data(size)` returned `block`, which is not used again.
    pub unsafe fn free_data(&self, block: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.store.state.lock().data.free(block.as_ptr() as usize, size) };
    }

    /// Takes the name off the code's mapping, or gives it back. When `perf` attaches to a running process, it consults
    /// the perf map only for memory that has no name.
    pub fn set_nameless(&self, is_nameless: bool) {
        let mut state = self.store.state.lock();
        if std::mem::replace(&mut state.is_nameless, is_nameless) != is_nameless {
            self.store.name_code(&state);
        }
    }

    /// Makes code writable where it runs, or undoes that. The kernel lets a debugger put a breakpoint in shared memory
    /// only if the process could write there itself.
    pub fn set_patchable(&self, is_patchable: bool) -> io::Result<()> {
        let mut state = self.store.state.lock();
        if state.is_patchable != is_patchable {
            self.store.protect_code(is_patchable)?;
            state.is_patchable = is_patchable;
        }
        Ok(())
    }

    /// Unlike [`CodeCache::stats`], this visits every method.
    pub fn free_space(&self) -> FreeSpace {
        FreeSpace::of(&self.store)
    }

    pub fn stats(&self) -> Stats {
        let state = self.store.state.lock();
        Stats {
            capacity: state.capacity,
            max_capacity: self.store.max_capacity,
            code_bytes: state.frozen_code_bytes + state.code.used(),
            data_bytes: state.data.used(),
            code_footprint: state.code.footprint(),
            data_footprint: state.data.footprint(),
            frozen_bytes: state.frozen,
            methods: state.methods.len(),
        }
    }
}

impl<T> Drop for CodeCache<T> {
    fn drop(&mut self) {
        // SAFETY: each owner is taken once, and the memory that held it is about to go.
        self.for_each(|entry| drop(unsafe { std::ptr::read(entry.owner()) }));
    }
}
