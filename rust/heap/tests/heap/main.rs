//! Tests of the heap through its public interface.

mod crews;
mod limits;
mod model;
mod world;
