//! Register code and a profile in, machine code and its tables out.

pub mod env;
pub mod profile;
pub mod request;
