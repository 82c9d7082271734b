//! Android's DEX format, versions 035 to 041: parsing, verification and translation to register code.
//!
//! Opening a file reads its header and the names of its classes. A class is read when it is asked
//! for, and a method is verified when it is translated. No input makes this crate panic.
//!
//! The modules, each using only those before it:
//! - `archive`: zip files, which need nothing else here.
//! - `reader`, `file`: a file's bytes, header and tables of identifiers.
//! - `value`, `annotations`: encoded values, and what is made of them.
//! - `instruction`, `code`: a method's code, which `translate` and `null_message` use.
//! - `class`: a class definition, put together from all of these.
//! - `tables`: the names that a profile's indexes stand for.
//! - `container`: the files of an APK, searched in order.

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
pub use class::find_class;
pub use container::{Container, ContainerError};
pub use file::{DexError, DexFile};
pub use tables::{MethodId, Tables};
