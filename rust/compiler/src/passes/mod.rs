//! The optimisations, and the order in which they run.

mod carry;
mod copies;
mod counted;
mod effects;
mod escape;
mod idle;
mod jumps;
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
use crate::request::{Refusal, Report, Request, Stage, Tier};
use crate::switches::{PASSES, Pass, Switches};
use crate::world::World;

/// The steps of the pipeline that are not among [`PASSES`], since no one switch turns them off.
const STEPS: [&str; 3] = ["build", "simplify", "loops"];

/// The names that [`Stage::IrAfter`] takes.
pub fn listed_passes() -> impl Iterator<Item = &'static str> {
    STEPS.iter().chain(PASSES).copied()
}

/// The step that does a pass's work. The passes of lowering have none, and are listed with the final graph.
fn step_of(pass: &str) -> &str {
    match pass {
        "inline" | "devirtualize" | "method-tests" | "receiver-tests" => "build",
        "intrinsics" | "call-sites" | "small-arrays" | "peel" | "prune" => "build",
        "fold" | "value-numbering" | "checks" | "memory" => "simplify",
        "hoist" | "predicate" => "loops",
        "wide-vectors" => "vectorize",
        _ => pass,
    }
}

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
        self.run_if(true, pass, body)
    }

    /// The same for a pass that suits only some graphs.
    fn run_if(&mut self, suits: bool, pass: Pass, body: impl FnOnce(&mut Graph) -> bool) -> Result<bool, Refusal> {
        let name = PASSES[pass as usize];
        if suits && self.switches.is_on(pass) {
            return self.step(name, body);
        }
        self.list_after(name);
        Ok(false)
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
        self.list_after(name);
        Ok(changed)
    }

    /// Prints the graph if this step was asked for. For one that repeats, its first run counts.
    fn list_after(&mut self, step: &str) {
        if matches!(self.request.listing, Some(Stage::IrAfter(pass)) if step_of(pass) == step) {
            self.report.listing.get_or_insert_with(|| print(self.graph, self.world));
        }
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
    pipeline.list_after("build");
    let simplify = |graph: &mut Graph| simplify::run(graph, world, switches);
    pipeline.step("simplify", simplify)?;
    // Without folding, an access could be left on a path where its object has turned out to be null.
    let has_threaded = pipeline.run_if(switches.is_on(Pass::Fold), Pass::ThreadJumps, jumps::run)?;
    if pipeline.run(Pass::ShortCopies, copies::run)? || has_threaded {
        pipeline.step("simplify", simplify)?;
    }
    if pipeline.run(Pass::Escape, |graph| escape::run(graph, world))? {
        pipeline.step("simplify", simplify)?;
    }
    let is_optimized = request.tier == Tier::Optimized;
    let move_out_of_loops = |graph: &mut Graph| loops::run(graph, world, switches, is_optimized);
    let has_loops = pipeline.step("loops", move_out_of_loops)?;
    if has_loops {
        pipeline.step("simplify", simplify)?;
    }
    // Each of these needs hoisting before it, and makes more of that possible.
    let may_reshape = is_optimized && has_loops;
    for (pass, reshape) in [(Pass::Unswitch, unswitch::run as fn(&mut Graph) -> bool), (Pass::Carry, carry::run)] {
        if pipeline.run_if(may_reshape, pass, reshape)? {
            pipeline.step("simplify", simplify)?;
            pipeline.step("loops", move_out_of_loops)?;
            pipeline.step("simplify", simplify)?;
        }
    }
    pipeline.run_if(has_loops, Pass::IdleLoops, idle::run)?;
    if pipeline.run(Pass::Select, |graph| select::run(graph, world))? {
        pipeline.step("simplify", simplify)?;
    }
    pipeline.run(Pass::Polls, polls::run)?;
    pipeline.report.parameter_effects = request.osr.is_none().then(|| effects::parameter_effects(pipeline.graph));
    pipeline.run_if(may_reshape, Pass::Vectorize, |graph| vectorize::run(graph, switches))?;
    if pipeline.run_if(may_reshape, Pass::Unroll, unroll::run)? {
        pipeline.step("simplify", simplify)?;
    }
    pipeline.run(Pass::Machine, machine::run)?;
    if matches!(request.listing, Some(Stage::Ir | Stage::IrAfter(_))) {
        pipeline.report.listing.get_or_insert_with(|| print(pipeline.graph, world));
    }
    Ok(())
}
