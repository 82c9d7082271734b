//! Android's DEX format, versions 035 to 041: parsing, verification and translation to register code.
//!
//! Opening a file reads its header and the names of its classes. A class is read when it is asked
//! for, and a method is verified when it is translated. No input makes this crate panic.

#![forbid(unsafe_code)]

mod annotations;
mod archive;
mod class;
mod code;
mod container;
mod file;
mod instruction;
mod null_message;
mod reader;
mod tables;
mod translate;
mod value;

pub use archive::{Archive, Entry, Source};
pub use container::{Container, ContainerError};
pub use file::{DexError, DexFile};
pub use tables::{MethodId, Tables};

type Result<T, E = bytecode::ClassError> = std::result::Result<T, E>;
