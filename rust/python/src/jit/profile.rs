//! A method's profile as plain data, with names for its classes. Sites start with the index of their operation.

use bytecode::{InvokeKind, Kind, Op, Pc};
use pyo3::prelude::*;
use vm::jit::Jit;
use vm::jit::profile::{ClassCounts, Seen, SiteProfile, ValueProfile};
use vm::{MethodRef, Running};

/// A class's name or "many", and whether null was seen.
type Value = (Option<String>, bool);
/// The rows, the overflow, and whether null was seen.
type Classes = (Vec<(String, u32)>, u32, bool);
/// The callee, the count, the receivers, the arguments and the result.
type Call = (Pc, String, u32, Classes, Vec<Value>, Value);
/// The key and count of each case, and the default's count.
type Switch = (Pc, Vec<(i32, u32)>, u32);

#[derive(Clone, Default, IntoPyObject)]
pub struct Profile {
    /// The offset and the text of each.
    operations: Vec<(u32, String)>,
    entries: u32,
    inline_cache_size: usize,
    parameters: Vec<Value>,
    /// A bit for each modified parameter, and one for each that escapes.
    effects: Option<(u64, u64)>,
    calls: Vec<Call>,
    branches: Vec<(Pc, u32, u32)>,
    switches: Vec<Switch>,
    type_checks: Vec<(Pc, Classes)>,
    /// The reason, the count, whether it was recompiled, and the root.
    traps: Vec<(Pc, &'static str, u32, bool, String)>,
}

pub fn copy(t: &Running, method: MethodRef) -> Option<Profile> {
    let jit = Jit::of(t.vm());
    let seen = jit.profile_of(t, method)?;
    let code = method.code()?;
    let status = jit.status(t, method);
    // SAFETY: a profile names only loaded classes, and there is no safepoint here.
    let name = |class| unsafe { t.class_by_id(class) }.java_name();
    let value = |value: &ValueProfile| match value.class {
        Seen::Nothing => (None, value.null_seen),
        Seen::One(class) => (Some(name(class)), value.null_seen),
        Seen::Many => (Some("many".to_owned()), value.null_seen),
    };
    let classes = |counts: &ClassCounts| {
        (counts.rows.iter().map(|&(class, count)| (name(class), count)).collect(), counts.overflow, counts.null_seen)
    };
    let trap = |trap: vm::jit::Trap| {
        Some((trap.pc, trap.reason.name(), trap.count, trap.is_recompiled, trap.root?.to_string()))
    };
    let references = method.parameters.iter().filter(|&&kind| kind == Kind::Ref).count();
    let mut profile = Profile {
        operations: (0..).zip(&code.offsets).map(|(pc, &offset)| (offset, code.describe(pc))).collect(),
        entries: seen.entries,
        inline_cache_size: jit.inline_cache_size,
        parameters: seen.parameters.iter().take(references).map(value).collect(),
        effects: status.effects.map(|effects| (effects.modified, effects.escaped)),
        traps: status.traps.into_iter().filter_map(trap).collect(),
        ..Profile::default()
    };
    for (&pc, site) in &seen.sites {
        match (site, code.ops[pc as usize]) {
            (&SiteProfile::Branch { taken, not_taken }, _) => profile.branches.push((pc, taken, not_taken)),
            (SiteProfile::TypeCheck(counts), _) => profile.type_checks.push((pc, classes(counts))),
            (SiteProfile::Switch { cases, default }, Op::Switch { table, .. }) => {
                let keys = code.switches[table as usize].cases.iter().map(|case| case.0);
                profile.switches.push((pc, keys.zip(cases.iter().copied()).collect(), *default));
            }
            (SiteProfile::Call { count, receivers, arguments, result }, op) => {
                let (callee, passed) = match op {
                    Op::Invoke { kind, method, args, .. } => {
                        let receivers = usize::from(kind != InvokeKind::Static);
                        (code.methods[method as usize].to_string(), &code.args(args)[receivers..])
                    }
                    Op::InvokeDynamic { site, args, .. } => {
                        let site = &code.call_sites[site as usize];
                        (format!("{}{}", site.name, site.descriptor), code.args(args))
                    }
                    _ => continue,
                };
                let references = passed.iter().filter(|argument| argument.0 == Kind::Ref).count();
                let arguments = arguments.iter().take(references).map(value).collect();
                profile.calls.push((pc, callee, *count, classes(receivers), arguments, value(result)));
            }
            _ => {}
        }
    }
    Some(profile)
}
