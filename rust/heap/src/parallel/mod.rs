//! The long phases of a collection, as a crew does them.
//!
//! Each has the same effect as its namesake for one thread, which is the place to start reading. Roots and
//! `java.lang.ref` are always left to the thread that collects.

pub mod buffers;
pub mod mark;
pub mod young;
