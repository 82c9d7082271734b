//! Facts about a graph's shape. Each is computed afresh by the pass that needs it.

mod cfg;
mod liveness;

pub use self::cfg::Cfg;
pub use self::liveness::{Live, Liveness};
