//! Starting, awaiting and inspecting processes.

pub mod children;
pub mod handle;
pub mod launch;
mod relay;
mod spawn;
