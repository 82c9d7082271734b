//! The optimisations, and the order in which they run.

mod carry;
mod counted;
mod effects;
mod escape;
mod idle;
mod loops;
mod machine;
mod memory;
mod polls;
mod replica;
mod select;
mod simplify;
mod unroll;
mod unswitch;
mod variable;
mod vectorize;

use crate::check::check;
use crate::ir::Graph;
use crate::print::print;
use crate::request::{Refusal, Report, Request, Tier};
use crate::switches::{PASSES, Pass, Switches};
use crate::world::World;

struct Pipeline<'a> {
    graph: &'a mut Graph,
    world: &'a World<'a>,
    request: &'a Request,
    switches: Switches,
    report: &'a mut Report,
}

impl Pipeline<'_> {
    /// Runs a pass unless it is off, and tells whether it changed the graph.
    fn run(&mut self, pass: Pass, body: impl FnOnce(&mut Graph) -> bool) -> Result<bool, Refusal> {
        if self.switches.is_on(pass) { self.step(PASSES[pass as usize], body) } else { Ok(false) }
    }

    /// Runs what no single switch turns off.
    fn step(&mut self, name: &'static str, body: impl FnOnce(&mut Graph) -> bool) -> Result<bool, Refusal> {
        let changed = self.report.time(name, || {
            let changed = body(self.graph);
            if changed {
                self.graph.tidy();
            }
            changed
        });
        self.check(name)?;
        Ok(changed)
    }

    fn check(&self, after: &str) -> Result<(), Refusal> {
        let outcome = if self.request.check { check(self.graph) } else { Ok(()) };
        outcome.map_err(|fault| Refusal::Internal(format!("after {after}: {fault}\n{}", print(self.graph, self.world))))
    }
}

pub fn optimize(
    graph: &mut Graph,
    world: &World,
    request: &Request,
    switches: Switches,
    report: &mut Report,
) -> Result<(), Refusal> {
    let mut pipeline = Pipeline { graph, world, request, switches, report };
    pipeline.check("build")?;
    let simplify = |graph: &mut Graph| simplify::run(graph, world, switches);
    pipeline.step("simplify", simplify)?;
    if pipeline.run(Pass::Escape, |graph| escape::run(graph, world))? {
        pipeline.step("simplify", simplify)?;
    }
    let is_optimized = request.tier == Tier::Optimized;
    let move_out_of_loops = |graph: &mut Graph| loops::run(graph, world, switches, is_optimized);
    let has_loops = pipeline.step("loops", move_out_of_loops)?;
    if has_loops {
        pipeline.step("simplify", simplify)?;
        // Each of these needs hoisting before it, and makes more of that possible.
        for (pass, reshape) in [(Pass::Unswitch, unswitch::run as fn(&mut Graph) -> bool), (Pass::Carry, carry::run)] {
            if is_optimized && pipeline.run(pass, reshape)? {
                pipeline.step("simplify", simplify)?;
                pipeline.step("loops", move_out_of_loops)?;
                pipeline.step("simplify", simplify)?;
            }
        }
        pipeline.run(Pass::IdleLoops, idle::run)?;
    }
    if pipeline.run(Pass::Select, |graph| select::run(graph, world))? {
        pipeline.step("simplify", simplify)?;
    }
    pipeline.run(Pass::Polls, polls::run)?;
    pipeline.report.parameter_effects = request.osr.is_none().then(|| effects::parameter_effects(pipeline.graph));
    if is_optimized && has_loops {
        pipeline.run(Pass::Vectorize, |graph| vectorize::run(graph, switches))?;
        if pipeline.run(Pass::Unroll, unroll::run)? {
            pipeline.step("simplify", simplify)?;
        }
    }
    pipeline.run(Pass::Machine, machine::run)?;
    Ok(())
}
