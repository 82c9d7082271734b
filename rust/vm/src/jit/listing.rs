//! A method's machine code as text, with its source lines, callees, guards and safepoints.

use std::fmt::Write;

use bytecode::Op;
use compiler::machine_code::{self, Call, Instruction, Role};
use compiler::probes::Recorder;
use layout::call::{Addresses, RuntimeCall};
use layout::site::{Position, Positions, SiteTable, SiteView, Summary};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{probes, source};
use crate::metadata::{Method, MethodRef};
use crate::runtime::Running;
use crate::runtime::native::Function;

/// Comments start in this column, unless the instruction is longer.
const INSTRUCTION_WIDTH: usize = 40;

/// Machine code and its tables, be it installed or not.
pub(super) struct Subject<'a> {
    pub bytes: &'a [u8],
    /// The offsets of the sites count from this far into `bytes`.
    pub padding: u32,
    /// How far the stack pointer is below the frame pointer.
    pub frame_size: u32,
    pub sites: SiteTable<'a>,
    pub summary: &'a Summary,
    pub positions: Positions,
}

struct Annotator<'a> {
    code: &'a Subject<'a>,
    methods: Vec<MethodRef>,
    addresses: Addresses,
    /// For the addresses that the code loads.
    names: FxHashMap<u64, String>,
}

/// # Safety
/// The methods of the code's summary are loaded.
pub(super) unsafe fn list(t: &Running, code: &Subject, addresses: Addresses) -> String {
    let instructions = machine_code::decode(code.bytes);
    // SAFETY: passed on, and there is no safepoint here.
    let methods = Vec::from_iter(code.summary.methods.iter().map(|&id| unsafe { Method::from_id(id) }));
    let annotator = Annotator { code, methods, addresses, names: name_addresses(t, addresses, &instructions) };

    let mut text = String::new();
    let mut last_frames = Vec::new();
    for Instruction { offset, text: instruction, role } in instructions {
        let frames = annotator.frames(offset);
        if frames != last_frames {
            let _ = match &frames[..] {
                [own, _, ..] if last_frames.get(1..) == frames.get(1..) => writeln!(text, "; {own}, inlined as above"),
                _ => writeln!(text, "; {}", frames.join("\n;   inlined in ")),
            };
            last_frames = frames;
        }
        let _ = match annotator.comment(role) {
            Some(comment) => writeln!(text, "{offset:6x}  {instruction:INSTRUCTION_WIDTH$} ; {comment}"),
            None => writeln!(text, "{offset:6x}  {instruction}"),
        };
    }
    text
}

/// An address is only ever compared, since a number in the code may be anything.
fn name_addresses(t: &Running, addresses: Addresses, instructions: &[Instruction]) -> FxHashMap<u64, String> {
    let constant = |instruction: &Instruction| match instruction.role {
        Role::LoadsConstant(constant) if constant != 0 => Some(constant),
        _ => None,
    };
    let wanted: FxHashSet<u64> = instructions.iter().filter_map(constant).collect();
    let mut names = FxHashMap::default();
    let mut offer = |address: usize, name: &dyn Fn() -> String| {
        if wanted.contains(&(address as u64)) {
            names.entry(address as u64).or_insert_with(name);
        }
    };
    offer(addresses.class_base, &|| "the class space".to_owned());
    offer(addresses.card_base, &|| "the card table".to_owned());
    offer(addresses.copy_references, &|| "copy_references".to_owned());
    offer(libc::memmove as *const () as usize, &|| "memmove".to_owned());
    let Recorder { entry, call, result, class, case } = probes::recorder();
    for (address, subject) in [(entry, "entry"), (call, "call"), (result, "result"), (class, "class"), (case, "case")] {
        offer(address, &|| format!("record_{subject}, for the profile"));
    }
    for class in t.vm().classes.all() {
        offer(class.mirror_address().0, &|| format!("{}.class", class.java_name()));
        for method in &class.methods {
            offer(method.id().0, &|| method.to_string());
            match t.vm().bindings.find(method) {
                Some(Function::Leaf(address)) => offer(address(), &|| method.to_string()),
                Some(Function::ShortLeaf(short)) => offer((short.leaf)(), &|| method.to_string()),
                _ => {}
            }
        }
    }
    names
}

impl Annotator<'_> {
    /// The innermost method first.
    fn frames(&self, offset: u32) -> Vec<String> {
        let frame = |position: Position| {
            let method = self.methods[position.method as usize];
            let path = source::path(&method.holder);
            let file = path.rsplit('/').next().unwrap_or(&path);
            let place = match method.line(position.pc) {
                Some(line) => format!("{file}:{line}"),
                None => format!("offset {}", method.source_offset(position.pc)),
            };
            format!("{} ({place})", *method)
        };
        self.code.positions.frames_at(offset).map(frame).collect()
    }

    fn comment(&self, role: Role) -> Option<String> {
        match role {
            Role::Other => None,
            Role::LoadsConstant(constant) => self.names.get(&constant).cloned(),
            Role::RoutineCall => Some("call a vector loop".to_owned()),
            Role::Call(call) => Some(self.call(call)),
            Role::Branch { taken, not_taken } => {
                let guard = [taken, not_taken].into_iter().flatten().find_map(|call| self.trap(call));
                guard.map(|reason| format!("guard: {reason}")).or_else(|| self.slow_path(taken?))
            }
        }
    }

    fn call(&self, call: Call) -> String {
        let site = self.code.sites.site(call.return_offset - self.code.padding);
        let name_of = |address: Option<u64>| self.names.get(&address?).cloned();
        let action = match (self.service(call), site) {
            (Some(service), _) if service == RuntimeCall::Deoptimize as usize => {
                self.trap(call).map_or("deoptimize".to_owned(), |reason| format!("deoptimize: {reason}"))
            }
            (Some(service), _) => format!("runtime: {}", RuntimeCall::NAMES[service]),
            (None, Some(site)) => format!("call {}", name_of(call.arguments[0]).unwrap_or_else(|| self.invoked(site))),
            (None, None) => format!("leaf call {}", name_of(call.target).as_deref().unwrap_or("of a helper")),
        };
        let Some(site) = site else { return action };
        let references =
            Vec::from_iter(site.references().map(|slot| format!("[rsp + {:#x}]", self.code.frame_size - 8 * slot)));
        if references.is_empty() {
            format!("{action}; safepoint")
        } else {
            format!("{action}; safepoint, references in {}", references.join(", "))
        }
    }

    /// The callee as the bytecode names it, for a call whose target is found as it runs.
    fn invoked(&self, site: SiteView) -> String {
        let named = site.frames().next().and_then(|position| {
            let code = self.methods[position.method as usize].code()?;
            let Op::Invoke { method, .. } = code.ops[position.pc as usize] else { return None };
            let method = &code.methods[method as usize];
            Some(format!("{}.{}{}, by dispatch", method.class.replace('/', "."), method.name, method.descriptor))
        });
        named.unwrap_or_else(|| "the target of a dynamic call site".to_owned())
    }

    /// The number of the [`RuntimeCall`], if it is one.
    fn service(&self, call: Call) -> Option<usize> {
        let stubs = [self.addresses.runtime_stub, self.addresses.integer_runtime_stub];
        let service =
            call.arguments[0].filter(|_| call.target.is_some_and(|target| stubs.contains(&(target as usize))));
        service.map(|service| service as usize).filter(|&service| service < RuntimeCall::NAMES.len())
    }

    /// The reason for which a call deoptimizes. Guards that share an exit each have their own.
    fn trap(&self, call: Call) -> Option<&'static str> {
        let index = call.arguments[1].filter(|_| self.service(call) == Some(RuntimeCall::Deoptimize as usize))?;
        Some(self.code.summary.traps.get(index as usize)?.reason.name())
    }

    fn slow_path(&self, call: Call) -> Option<String> {
        let service = self.service(call)?;
        let is_poll = [RuntimeCall::Poll, RuntimeCall::PollAtEntry].iter().any(|&poll| poll as usize == service);
        Some(if is_poll { "safepoint poll".to_owned() } else { format!("slow path: {}", RuntimeCall::NAMES[service]) })
    }
}
