//! Register code and a profile in, machine code and its tables out. See `docs/compiler.md`.
//!
//! The modules, each using only those before it:
//! - [`profile`], [`probes`], [`env`], [`symbol`], [`request`]: all that the VM and the compiler know of each other.
//! - `switches`, `cpu`: which passes are on, and what the processor offers.
//! - `nest`, `flow`: the loops of any graph, and the blocks of register code.
//! - `world`: the VM's answers, cached for one compilation.
//! - `ir`: the SSA graph. `analysis` finds its shape, `check` tests its invariants and `print` lists it.
//! - `fold`: the simplifications that the next two share.
//! - `wide`: machine code for vector loops that are wider than Cranelift's.
//! - [`machine_code`] reads finished code back.
//! - `build` makes the graph, `passes` optimises it, and `lower` hands it to Cranelift.
//! - [`transcript`] saves the result, and restores it in another run.

#![forbid(unsafe_code)]

mod analysis;
mod build;
mod check;
mod cpu;
pub mod env;
mod flow;
mod fold;
mod ir;
mod lower;
pub mod machine_code;
mod nest;
mod passes;
mod print;
pub mod probes;
pub mod profile;
pub mod request;
mod switches;
pub mod symbol;
pub mod transcript;
mod wide;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use env::Env;
pub use lower::processor_features;
pub use passes::listed_passes;
use request::{Compiled, Refusal, Report, Request};
pub use switches::PASSES;

/// Cranelift's buffers for more code than this take megabytes, so they are not kept for the next method.
const LARGE_CODE: usize = 16 << 10;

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
        if !request.is_saved {
            return self.run_passes(env, request);
        }
        let recorder = transcript::Recorder::new(env);
        let mut compiled = self.run_passes(&recorder, request)?;
        compiled.saved = recorder.save(request.method, &compiled);
        Ok(compiled)
    }

    fn run_passes(&mut self, env: &dyn Env, request: &Request) -> Result<Compiled, Refusal> {
        let world = world::World::new(env);
        let switches = switches::Switches::new(request);
        let mut report = Report::default();
        let build::Built { mut graph, assumptions, inlining } =
            report.time("build", || build::build(&world, request, switches))?;
        if env.is_premature() {
            return Err(Refusal::Premature);
        }
        report.inlining = inlining;
        passes::optimize(&mut graph, &world, request, switches, &mut report)?;
        report.peak_memory = graph.memory();
        let mut compiled = self.backend.generate(&graph, &world, request, switches, report)?;
        world.bind(&mut compiled);
        if compiled.code.len() > LARGE_CODE {
            *self = Compiler::new();
        }
        Ok(Compiled { assumptions, ..compiled })
    }
}
