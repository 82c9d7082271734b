//! Register code and a profile in, machine code and its tables out.

#![forbid(unsafe_code)]

pub mod env;
pub mod profile;
pub mod request;

use env::Env;
use request::{Compiled, Refusal, Request};

/// The names that `Request::disabled_passes` accepts.
pub const PASSES: &[&str] = &["inline"];

/// Compiles one method at a time, reusing its buffers.
#[derive(Default)]
pub struct Compiler {}

impl Compiler {
    pub fn new() -> Compiler {
        Compiler::default()
    }

    pub fn compile(&mut self, _env: &dyn Env, _request: &Request) -> Result<Compiled, Refusal> {
        Err(Refusal::Internal("no code generator".into()))
    }
}
