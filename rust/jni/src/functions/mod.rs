//! The functions, by subject. `table` gives each its name.

pub mod arrays;
pub mod buffers;
pub mod calls;
pub mod classes;
pub mod critical;
pub mod exceptions;
pub mod fields;
pub mod members;
pub mod natives;
pub mod references;
pub mod strings;
pub mod system;
