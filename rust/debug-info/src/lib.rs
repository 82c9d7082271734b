//! Tells gdb and `perf` about compiled code and loaded classes. See `docs/debugging.md`.
//!
//! The VM describes both as plain data, which names nothing of its own, so a description may outlast its class.
//!
//! The modules, each using only those before it:
//! - `description`: that data.
//! - `elf`, `unit`, `unwind`, `classes`, `functions`: an ELF file in memory, and the DWARF in it.
//! - `process`: the lock for what all VMs of a process share.
//! - `gdb`: the list in which gdb finds those files. `catalog` keeps it short.
//! - `jitdump`: the file for `perf inject`.

mod catalog;
mod classes;
mod description;
mod elf;
mod functions;
mod gdb;
mod jitdump;
mod process;
mod unit;
mod unwind;

pub use catalog::Catalog;
pub use description::{Call, Class, Field, Function, Line, Method, Place, Scope, Variable};
pub use jitdump::JitDump;
pub use unwind::{PROLOGUE_LENGTH, find_returns};
