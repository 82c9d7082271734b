//! Facts about a graph's shape. Each is computed afresh by the pass that needs it.

mod cfg;
mod liveness;

pub use cfg::Cfg;
pub use liveness::{Live, Liveness};
