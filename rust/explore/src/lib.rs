//! What a class path holds, read without a VM: its classes, methods and strings, and the calls of a method.
//!
//! It works on register code, so class files and DEX are alike to it. A class or a method that cannot be read spoils no
//! other, and is reported beside the results.
//!
//! The modules, each using only those before it: `index` (where each class is), `constants` (what is known of a call's
//! arguments), `listing` and `callers`.

#![forbid(unsafe_code)]

mod callers;
mod constants;
mod index;
mod listing;

pub use callers::{CallSite, Callee, callers};
pub use constants::Argument;
pub use index::{ClassPath, Index};
pub use listing::{methods, strings};
