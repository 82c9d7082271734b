//! Register code and a profile in, machine code and its tables out.
//!
//! `build` makes the SSA graph, inlining and folding on the way; `passes` optimises it; and `lower`
//! hands it to Cranelift. The VM is seen only through [`Env`]. See `docs/compiler.md`.

#![forbid(unsafe_code)]

mod analysis;
mod build;
pub mod env;
mod fold;
mod ir;
mod lower;
mod passes;
pub mod profile;
pub mod request;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use env::Env;
pub use lower::disassemble;
pub use passes::PASSES;
use request::{Compiled, Refusal, Report, Request, Stage};

/// Compiles one method at a time, reusing its buffers.
#[derive(Default)]
pub struct Compiler {
    backend: lower::Backend,
}

impl Compiler {
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// A panic in the compiler or in Cranelift fails just this compilation.
    pub fn compile(&mut self, env: &dyn Env, request: &Request) -> Result<Compiled, Refusal> {
        catch_unwind(AssertUnwindSafe(|| self.run(env, request))).unwrap_or_else(|panic| {
            *self = Compiler::new();
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Refusal::Internal(message.unwrap_or("panic").to_owned()))
        })
    }

    fn run(&mut self, env: &dyn Env, request: &Request) -> Result<Compiled, Refusal> {
        let world = world::World::new(env);
        let switches = passes::Switches::new(request);
        let mut report = Report::default();
        let build::Built { mut graph, assumptions, inlining } =
            report.time("build", || build::build(&world, request, switches))?;
        if env.is_premature() {
            return Err(Refusal::Premature);
        }
        report.inlining = inlining;
        passes::optimize(&mut graph, &world, request, switches, &mut report)?;
        report.peak_memory = graph.memory();
        if request.listing == Some(Stage::Ir) {
            report.listing = Some(ir::print(&graph, &world));
        }
        Ok(Compiled { assumptions, ..self.backend.generate(&graph, &world, request, switches, report)? })
    }
}
