//! The typed register code that class files and DEX are both translated to, and the class
//! definitions that both front ends produce.
//!
//! This crate knows neither files nor the VM. Everything in it is symbolic: names and descriptors,
//! never addresses.

#![forbid(unsafe_code)]

mod check;
mod class;
mod cleanup;
mod code;
mod disassemble;
mod edit;
mod liveness;
mod locks;
mod op;
mod subtyping;
mod text;
mod types;

pub use class::*;
pub use cleanup::Sequel;
pub use code::*;
pub use liveness::Liveness;
pub use op::*;
pub use subtyping::{RefType, RefTypes};
pub use text::*;
pub use types::*;
