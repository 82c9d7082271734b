//! Tests of the heap through its public interface.

mod limits;
mod model;
mod world;
