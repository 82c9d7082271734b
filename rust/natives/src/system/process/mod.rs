//! Starting, awaiting and inspecting processes.

pub mod handle;
pub mod launch;
