//! Object allocation and garbage collection: precise, moving, generational, and stop-the-world.
//!
//! Small objects start in eden, are copied to a survivor space and then to the old space, which a
//! full collection compacts. Large and pinned objects never move. A large object is young until it
//! has survived a collection, so short-lived buffers die without a full one; a pinned object is old
//! from the start.
//!
//! The heap knows objects only through [`layout::ClassInfo`], and the rest of the VM only through
//! [`Roots`].
//!
//! The modules, each using only those before it:
//! - `memory`, `object`, `walk`, `roots`: address space, the shape and sequence of objects, and the way to the VM.
//! - `paging`, `cards`, `bitmap`: pages ahead of their use, and the tables beside the heap.
//! - `sizing`, `eden`, `arena`, `spaces`: how large each space is, how it allocates, and where it lies.
//! - `crew`: the threads of a large collection.
//! - `references`, `marker`, `compact`, `slide`, `parallel`, `young`, `mark`: the phases of collections.
//! - `views`, `state`: the books that the heap's lock guards.
//! - `collect`, `verify`, `fork`: what is done while the world is stopped.
//! - `heap`: the type that owns all of these.

mod arena;
mod bitmap;
mod cards;
mod collect;
mod compact;
mod crew;
mod eden;
mod fork;
mod heap;
mod mark;
mod marker;
mod memory;
mod object;
mod paging;
mod parallel;
mod references;
mod roots;
mod sizing;
mod slide;
mod spaces;
mod state;
mod verify;
mod views;
mod walk;
mod young;

pub use collect::{Collection, Outcome};
pub use crew::Parallelism;
pub use heap::{Heap, Stats};
pub use roots::Roots;
