//! Executable memory for compiled methods: a bounded cache that grows and can be collected.
//!
//! One reservation holds a data half and then a code half. The data half is private memory, for
//! methods' tables and for profiles. The code half is a file in memory that is mapped twice: there it
//! is executable, and elsewhere writable. Each half is an mspace, whose footprint is limited to half
//! the present capacity.
//!
//! The cache decides nothing. When an allocation fails, its user grows or collects, and tries again.
//!
//! The modules, each using only those before it: `memory` (system calls), `mspace` (allocation), `index` (from an
//! address to its method and mark), `entry` (one method), `store` (all the memory and its books); the operations
//! `reservation`, `collection`, `fork` and `free_space`; and `cache`, which offers them.

mod cache;
mod collection;
mod entry;
mod fork;
mod free_space;
mod index;
mod memory;
mod mspace;
mod reservation;
mod store;

pub use cache::{CAPACITY_UNIT, CodeCache, LARGEST_CAPACITY, Stats};
pub use collection::Collection;
pub use entry::Entry;
pub use fork::Fork;
pub use free_space::FreeSpace;
pub use reservation::Reservation;
