//! Telling the host of each operation of a stepped method, and of what its registers hold.

use bytecode::{Code, Kind, Liveness, Pc, Reg};
use rustc_hash::FxHashSet;

use crate::class;
use crate::metadata::Role;
use crate::object::{Obj, Value};
use crate::runtime::{Frame, JResult, Running};

/// A stepped copy has a stand-in before each operation of the original, so `pc` is twice the original's.
///
/// # Safety
/// `frame` is this thread's innermost, and is at `pc`.
pub(super) unsafe fn step(t: &Running, frame: &Frame, pc: Pc) -> JResult<()> {
    let copy = frame.method();
    let Role::Copy { of: original, .. } = copy.role else { unreachable!("only a copy is stepped") };
    let code = &class::translate(t, &original)?.body.code;
    let stepped = &class::translate(t, &copy)?.body;
    let liveness = stepped.liveness();
    let read = |register: Reg| {
        let is_reference = liveness.references(pc).any(|reference| reference == register);
        let kind = if is_reference { Kind::Ref } else { number_kind(&stepped.code, liveness, pc, register)? };
        // SAFETY: the register is live, and the collector keeps those that hold references current.
        let value = unsafe { Value::from_bits(t, Some(kind), *frame.registers().add(register.into())) };
        (!is_unfinished_string(t, value)).then_some((register, value))
    };
    let registers = Vec::from_iter(liveness.live(pc).filter_map(read));
    t.vm().config.host.step(t, original.declared(), code, pc / 2, &registers)
}

/// Only a read states a register's kind, so this looks ahead for one.
fn number_kind(code: &Code, liveness: &Liveness, start: Pc, register: Reg) -> Option<Kind> {
    let mut pending = vec![start];
    let mut seen = FxHashSet::default();
    while let Some(pc) = pending.pop() {
        if !liveness.is_live(pc, register) || !seen.insert(pc) {
            continue;
        }
        let op = &code.ops[pc as usize];
        let mut found = None;
        op.for_each_use(code, |kind, used| found = found.or((used == register).then_some(kind)));
        if found.is_some() {
            return found.filter(|&kind| kind != Kind::Ref);
        }
        if op.can_throw() {
            pending.extend(code.handlers_at(pc).filter(|it| it.exception != Some(register)).map(|it| it.target));
        }
        if op.definition().is_none_or(|(_, written)| written != register) {
            code.for_each_successor(pc, |next| pending.push(next));
        }
    }
    None
}

/// A string has no text to show until its constructor has run.
fn is_unfinished_string(t: &Running, value: Value) -> bool {
    matches!(value, Value::Ref(Some(it)) if it.class() == t.known().string && it.get::<Option<Obj>>("value").is_none())
}
