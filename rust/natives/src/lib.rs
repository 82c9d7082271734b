//! The class library's native methods, one module for each Java package or class.

mod absent;
mod agents;
pub mod android;
mod fork;
mod instrument;
mod invoke;
mod lang;
mod start;
mod system;

pub use absent::advice_for_class;
pub use fork::Fork;
pub use instrument::start_agent;
pub use lang::continuation::restart_scheduler;
pub use lang::management::dump::dump_threads;
pub use start::{ImageFile, start};
pub use system::machine::memory;
pub use system::{DescriptorLimit, Policy, deliver_signal};
use vm::native::Binding;

/// Every table of bindings, for [`vm::Config::natives`].
pub fn all() -> Vec<&'static [Binding]> {
    [lang::TABLES, system::TABLES, invoke::TABLES, android::TABLES, instrument::TABLES, &[absent::NATIVES]].concat()
}
