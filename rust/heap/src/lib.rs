//! Object allocation and garbage collection.
