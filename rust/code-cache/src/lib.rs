//! Executable memory for compiled methods: a bounded cache that grows and can be collected.
//!
//! One reservation holds a data half and then a code half. The data half is private memory, for
//! methods' tables and for profiles. The code half is a file in memory that is mapped twice: there it
//! is executable, and elsewhere writable. Each half is an mspace, whose footprint is limited to half
//! the present capacity.
//!
//! The cache decides nothing. When an allocation fails, its user grows or collects, and tries again.

mod collection;
mod entry;
mod fork;
mod index;
mod memory;
mod mspace;

use std::collections::BTreeSet;
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

pub use crate::collection::Collection;
pub use crate::entry::{Entry, Reservation};
pub use crate::fork::Fork;
use crate::index::{Marks, Owners};
use crate::memory::{Backing, Mapping, PAGE};
use crate::mspace::Mspace;

/// Capacities are rounded down to a multiple of this: a page for each half.
pub const CAPACITY_UNIT: usize = 2 * PAGE;
/// Every offset within the cache fits in 32 bits.
pub const LARGEST_CAPACITY: usize = 1 << 30;
/// Capacity doubles up to this, and then grows by this.
const GROWTH_STEP: usize = 1 << 20;

/// Holds methods that are each owned by a `T`.
pub struct CodeCache<T> {
    reservation: Mapping,
    writable: Mapping,
    code_start: usize,
    max_capacity: usize,
    owners: Owners,
    marks: Marks,
    /// Taken before `state`.
    collecting: Mutex<()>,
    state: Mutex<State>,
    owned: PhantomData<Arc<T>>,
}

struct State {
    capacity: usize,
    code: Mspace,
    data: Mspace,
    /// Where each method's code starts in the code half.
    methods: BTreeSet<usize>,
    /// The size of the frozen start of the code half, and how much of it was in use.
    frozen: usize,
    frozen_code_bytes: usize,
    /// Whether anything was committed since the last fork.
    has_new_code: bool,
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
        let half = max_capacity / 2;
        let reservation = Mapping::new(max_capacity)?;
        let writable = Mapping::new(half)?;
        // SAFETY: each gets a half of its own, and `set_limits` keeps it inside.
        let (code, data) =
            unsafe { (Mspace::new(writable.start, Backing::File), Mspace::new(reservation.start, Backing::Private)) };
        let methods = BTreeSet::new();
        let state = State { capacity, code, data, methods, frozen: 0, frozen_code_bytes: 0, has_new_code: false };
        let cache = CodeCache {
            code_start: reservation.start + half,
            reservation,
            writable,
            max_capacity,
            owners: Owners::new(half)?,
            marks: Marks::new(half)?,
            collecting: Mutex::new(()),
            state: Mutex::new(state),
            owned: PhantomData,
        };
        cache.open_code_space(&mut cache.state.lock(), 0)?;
        Ok(cache)
    }

    #[inline]
    fn half(&self) -> usize {
        self.max_capacity / 2
    }

    fn set_limits(&self, state: &mut State) {
        state.code.set_limit((state.capacity / 2).min(self.half() - state.frozen));
        state.data.set_limit(state.capacity / 2);
    }

    /// Takes the next step in capacity and returns it, or `None` at the maximum.
    pub fn grow(&self) -> Option<usize> {
        let mut state = self.state.lock();
        if state.capacity == self.max_capacity {
            return None;
        }
        state.capacity = self.max_capacity.min(state.capacity + state.capacity.min(GROWTH_STEP));
        self.set_limits(&mut state);
        Some(state.capacity)
    }

    /// Whether `address` is in the code half.
    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.code_start) < self.half()
    }

    /// The method whose code holds `address`, in constant time and without a lock.
    ///
    /// # Safety
    /// The address is outside the cache, or its method is not freed during `'a`: it is on a stack, say.
    #[inline]
    pub unsafe fn running<'a>(&self, address: usize) -> Option<Entry<'a, T>> {
        let start = self.owners.start_of(address.wrapping_sub(self.code_start))?;
        // SAFETY: the table names only committed methods.
        let entry = unsafe { Entry::at(self.code_start + start) };
        (address - entry.address() < entry.code().len()).then_some(entry)
    }

    /// The owner of the method whose code holds `address`, which may be any.
    pub fn lookup(&self, address: usize) -> Option<Arc<T>> {
        let _state = self.state.lock();
        // SAFETY: the lock keeps every method from being freed.
        unsafe { self.running(address) }.map(|entry| Arc::clone(entry.owner()))
    }

    /// Visits the methods in the order of their addresses, with the cache's lock held.
    pub fn for_each(&self, mut visit: impl FnMut(Entry<'_, T>)) {
        for offset in &self.state.lock().methods {
            // SAFETY: the lock keeps every method from being freed.
            visit(unsafe { Entry::at(self.code_start + offset) });
        }
    }

    /// Zeroed memory in the data half, aligned to 16.
    pub fn allocate_data(&self, size: usize) -> Option<NonNull<u8>> {
        let block = NonNull::new(self.state.lock().data.allocate(size)? as *mut u8)?;
        // SAFETY: the block has just been allocated with this size.
        unsafe { block.write_bytes(0, size) };
        Some(block)
    }

    /// # Safety
    /// `allocate_data(size)` returned `block`, which is not used again.
    pub unsafe fn free_data(&self, block: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.state.lock().data.free(block.as_ptr() as usize, size) };
    }

    pub fn stats(&self) -> Stats {
        let state = self.state.lock();
        Stats {
            capacity: state.capacity,
            max_capacity: self.max_capacity,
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
