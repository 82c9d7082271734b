//! Runs Cranelift, and completes the tables from the frame and the code that it made.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function, StackSlot, UserExternalName};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget, binemit};
use layout::site::{self, Location, Summary};

use super::marks::{Marked, Role, mark_at, positions};
use super::symbols::Symbols;
use super::{ROOTS, ROUTINES, SYMBOLS, Tables, lower};
use crate::ir::Graph;
use crate::request::{Compiled, Refusal, Report, Request, RootRelocation, Stage};
use crate::switches::Switches;
use crate::symbol::SymbolUse;
use crate::world::World;

fn internal(error: impl std::fmt::Debug) -> Refusal {
    Refusal::Internal(format!("{error:?}"))
}

fn target(verify: bool) -> Result<OwnedTargetIsa, Refusal> {
    let mut flags = settings::builder();
    let verifier = if verify { "true" } else { "false" };
    for (name, value) in [("opt_level", "none"), ("unwind_info", "false"), ("enable_verifier", verifier)] {
        flags.set(name, value).map_err(internal)?;
    }
    for name in ["preserve_frame_pointers", "enable_pinned_reg"] {
        flags.enable(name).map_err(internal)?;
    }
    cranelift_native::builder().map_err(internal)?.finish(settings::Flags::new(flags)).map_err(internal)
}

/// Tells the processors apart for which the code would differ.
pub fn processor_features() -> Option<String> {
    Some(target(false).ok()?.isa_flags().iter().map(|flag| format!("{flag} ")).collect())
}

pub struct Backend {
    context: Context,
    /// Without and with the verifier, each made when first needed.
    targets: [Option<OwnedTargetIsa>; 2],
}

impl Default for Backend {
    fn default() -> Backend {
        Backend { context: Context::new(), targets: [None, None] }
    }
}

impl Backend {
    /// Generates code. The result lacks its assumptions and the values of its symbols, and takes over `report`.
    pub fn generate(
        &mut self,
        graph: &Graph,
        world: &World,
        request: &Request,
        switches: Switches,
        mut report: Report,
    ) -> Result<Compiled, Refusal> {
        let isa = match &mut self.targets[usize::from(request.check)] {
            Some(isa) => isa,
            empty => empty.insert(target(request.check)?),
        };
        self.context.clear();
        let (tables, homes) = report.time("lower", || lower(&mut self.context.func, graph, world, request, switches));
        if request.listing == Some(Stage::Clif) {
            report.listing = Some(self.context.func.display().to_string());
        }
        report.time("cranelift", || {
            self.context.compile(&**isa, &mut ControlPlane::default()).map(drop).map_err(|error| internal(error.inner))
        })?;
        let code = self.context.compiled_code().ok_or_else(|| internal("no code"))?;

        let Tables { sites, traps, roots, hot_loops, marks, symbols } = tables;
        let marked = marks.read(code);
        let (sites, frame_size) = encode_sites(code, &marked, homes, sites)?;
        let Linked { bytes, relocations, mut uses, routines } =
            link(code, &self.context.func, graph, symbols.as_ref())?;
        if let Some(symbols) = &symbols {
            let Some(classes) = symbols.find_classes(code.code_buffer(), &marked) else {
                return self.generate(graph, world, &Request { is_saved: false, ..request.clone() }, switches, report);
            };
            uses.extend(classes);
        }
        let own = marked.iter().map(|marked| (marked.range.start, marked.mark.origin));
        let appended =
            routines.iter().filter_map(|routine| Some((routine.start, mark_at(&marked, routine.call)?.origin)));
        let positions = positions(&graph.origins, own.chain(appended)).pack();
        let summary = Summary { methods: graph.methods.clone(), traps };
        Ok(Compiled {
            code: bytes,
            body_size: code.code_buffer().len() as u32,
            line_offset: hot_loops.best_line_offset(&marked),
            relocations,
            symbols: request.is_saved.then_some(uses),
            frame_size,
            sites,
            summary,
            positions,
            roots,
            assumptions: Vec::new(),
            report,
            saved: None,
        })
    }
}

struct Linked {
    bytes: Vec<u8>,
    /// The places that still need a root's address.
    relocations: Vec<RootRelocation>,
    /// Those that need a symbol's.
    uses: Vec<SymbolUse>,
    routines: Vec<Appended>,
}

/// The offsets of a vector routine, and of the call to it.
struct Appended {
    start: u32,
    call: u32,
}

/// Appends the vector routines that the code calls.
fn link(code: &CompiledCode, function: &Function, graph: &Graph, symbols: Option<&Symbols>) -> Result<Linked, Refusal> {
    const TRAP: u8 = 0xcc;
    let mut bytes = code.code_buffer().to_vec();
    let mut relocations = Vec::new();
    let mut uses = Vec::new();
    let mut routines = Vec::new();
    for reloc in code.buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = reloc.target else {
            return Err(internal(reloc));
        };
        let UserExternalName { namespace, index } = function.params.user_named_funcs()[name];
        let offset = reloc.offset;
        match (reloc.kind, namespace) {
            (binemit::Reloc::Abs8, ROOTS) => relocations.push(RootRelocation { offset, root: index }),
            (binemit::Reloc::Abs8, SYMBOLS) if let Some(symbols) = symbols => {
                uses.push(SymbolUse { offset, symbol: symbols.addresses[index as usize] });
            }
            (binemit::Reloc::X86CallPCRel4, ROUTINES) => {
                let routine = graph.kernels[index as usize].routine.as_ref().ok_or_else(|| internal(reloc))?;
                bytes.resize(bytes.len().next_multiple_of(16), TRAP);
                let distance = bytes.len() as i32 - offset as i32 + reloc.addend as i32;
                bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
                routines.push(Appended { start: bytes.len() as u32, call: offset });
                bytes.extend(&routine.code);
            }
            _ => return Err(internal(reloc)),
        }
    }
    Ok(Linked { bytes, relocations, uses, routines })
}

/// Finds each site's return address and turns indexes of homes into slots. Also gives the frame's size.
fn encode_sites(
    code: &CompiledCode,
    marked: &[Marked],
    homes: StackSlot,
    sites: Vec<(site::Site, site::State)>,
) -> Result<(Vec<u8>, u32), Refusal> {
    let frame = code.buffer.frame_layout().ok_or_else(|| internal("no frame layout"))?;
    // Homes count upwards from the start of their stack slot, and a `Slot` counts down from the frame pointer.
    let first_home = (frame.frame_to_fp_offset - frame.stackslots[homes].offset) / 8;
    let mut sites: Vec<_> = sites.into_iter().map(Some).collect();
    let mut placed = Vec::with_capacity(sites.len());
    for call in code.buffer.call_sites() {
        let Some(Role::Site(index)) = mark_at(marked, call.ret_addr - 1).map(|mark| mark.role) else { continue };
        let Some((mut site, mut state)) = sites[index as usize].take() else { continue };
        site.references.iter_mut().for_each(|slot| *slot = first_home - *slot);
        let registers = state.registers.iter_mut().flatten().map(|register| &mut register.1);
        let fields = state.objects.iter_mut().flat_map(|object| &mut object.fields).map(|field| &mut field.1);
        for location in registers.chain(fields) {
            if let Location::Slot(slot) = location {
                *slot = first_home - *slot;
            }
        }
        placed.push((call.ret_addr, site, state));
    }
    if placed.len() != sites.len() {
        return Err(internal("a site has no call"));
    }
    Ok((site::encode(&placed), frame.frame_to_fp_offset))
}
