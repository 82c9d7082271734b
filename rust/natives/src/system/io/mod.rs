//! `java.io`.

pub mod console;
pub mod file_system;
pub mod serialization;
pub mod streams;
