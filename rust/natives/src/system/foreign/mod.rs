//! `java.lang.foreign`'s calls from Java to C. Calls from C to Java are not supported.

pub mod downcalls;
pub mod symbols;
mod x86_64;
