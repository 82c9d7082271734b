//! Class files up to Java 25 and the jimage that holds the class library: parsing, verification and
//! translation to register code.
//!
//! Parsing reads only the declarations. Everything else stays in the file's bytes until the VM asks
//! for it. No input makes this crate panic.
//!
//! The modules, each using only those before it:
//! - `image`: the jimage, which needs nothing else here.
//! - `reader`, `pool`, `attributes`, `annotations`: the pieces of a file.
//! - `verdict`: what checks have found before.
//! - `file`: a parsed file, and what can be looked up in it. `format` checks one.
//! - `instruction`, `subroutines`: decoded code.
//! - `verify`, `translate`, `null_message`: the three uses of that code, which `class_body` offers to the VM.
//! - `parse`: from bytes to a class definition.

#![forbid(unsafe_code)]

mod annotations;
mod attributes;
mod class_body;
mod file;
mod format;
mod image;
mod instruction;
mod null_message;
mod parse;
mod pool;
mod reader;
mod subroutines;
mod translate;
mod verdict;
mod verify;

pub use annotations::renumber_annotations;
pub use image::{Image, ImageError};
pub use parse::{parse, parse_with_verdict};
pub use verdict::{SavedVerdict, Verdict};
