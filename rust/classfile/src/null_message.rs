//! The text of a `NullPointerException`, word for word as HotSpot gives it (JEP 358).
//!
//! A forward sweep records which instruction pushed each stack slot. The expression that was null
//! is then spelt out by following those links backwards.

use bytecode::{Access, InvokeKind, Kind, MethodDef, Type};

use crate::attributes::Variable;
use crate::file::ClassFile;
use crate::instruction::{Instruction, Listing};
use crate::pool::Pool;

/// How many dereferences of an expression are shown.
const DETAIL: usize = 5;
/// Bounds the memory of the sweep, in stack slots.
const MAX_SLOTS: usize = 1 << 20;

#[derive(Clone, Default)]
struct State {
    /// The instruction that pushed each slot, unless paths disagree.
    sources: Vec<Option<usize>>,
    /// Which of the first 64 locals have been assigned, and so no longer count as parameters.
    assigned: u64,
}

struct Explainer<'a> {
    pool: &'a Pool,
    method: &'a MethodDef,
    listing: Listing,
    variables: Vec<Variable<'a>>,
    states: Vec<Option<State>>,
}

pub fn explain(file: &ClassFile, method: &MethodDef, index: usize, offset: u32) -> Option<String> {
    let body = file.body(index).ok()?;
    let listing = Listing::new(&body).ok()?;
    let variables = file.variables(&body).ok()?;
    let failed = listing.offsets.binary_search(&offset).ok()?;
    let mut states = vec![None; listing.offsets.len()];
    states[0] = Some(State::default());
    for catch in &body.catches {
        states[listing.index(catch.target)].get_or_insert(State { sources: vec![None], assigned: 0 });
    }
    let mut explainer = Explainer { pool: &file.pool, method, listing, variables, states };
    let action = explainer.action(explainer.listing.instructions.get(failed)?)?;
    explainer.sweep(failed);
    Some(action + &explainer.cause(failed).unwrap_or_default())
}

fn width(descriptor: &str) -> usize {
    Type::of(descriptor).map_or(0, |ty| ty.kind().width())
}

fn class_text(name: &str) -> String {
    match name {
        "java/lang/Object" => "Object".to_owned(),
        "java/lang/String" => "String".to_owned(),
        _ => name.replace('/', "."),
    }
}

impl Explainer<'_> {
    /// How many slots an instruction pops and pushes. A shuffle or a cast makes no new value.
    fn effect(&self, instruction: &Instruction) -> Option<(usize, usize)> {
        use Instruction as I;
        let descriptor = |index| self.pool.signature(index).ok().map(|(_, descriptor)| descriptor);
        let call = |index, receiver| {
            let descriptor = descriptor(index)?;
            Some((
                receiver + bytecode::parameters(descriptor).map(width).sum::<usize>(),
                width(bytecode::result(descriptor)),
            ))
        };
        Some(match *instruction {
            I::Const(kind, _) | I::Load(kind, _) => (0, kind.width()),
            I::Ldc { width, .. } => (0, width),
            I::Store(kind, _) => (kind.width(), 0),
            I::ArrayLoad(element) => (2, element.kind().width()),
            I::ArrayStore(element) => (2 + element.kind().width(), 0),
            I::Pop(count) => (count, 0),
            I::Binary(op, kind) => (kind.width() + if op.is_shift() { 1 } else { kind.width() }, kind.width()),
            I::Negate(kind) => (kind.width(), kind.width()),
            I::Convert(from, to) => (from.width(), to.kind().width()),
            I::Compare { kind, .. } => (2 * kind.width(), 1),
            I::If { unary, .. } => (2 - usize::from(unary), 0),
            I::Jsr(_) | I::New(_) => (0, 1),
            I::Switch { .. } | I::Throw | I::MonitorEnter | I::MonitorExit => (1, 0),
            I::Field { index, is_static, is_put } => {
                let object = usize::from(!is_static);
                let value = width(descriptor(index)?);
                if is_put { (object + value, 0) } else { (object, value) }
            }
            I::Invoke { kind, index, .. } => call(index, usize::from(kind != InvokeKind::Static))?,
            I::InvokeDynamic(index) => call(index, 0)?,
            I::NewPrimitiveArray(_) | I::NewReferenceArray(_) | I::ArrayLength | I::InstanceOf(_) => (1, 1),
            I::NewMultiArray { dimensions, .. } => (dimensions.into(), 1),
            _ => (0, 0),
        })
    }

    fn after(&self, index: usize) -> Option<State> {
        let instruction = &self.listing.instructions[index];
        let mut state = self.states[index].clone()?;
        let (popped, pushed) = self.effect(instruction)?;
        let sources = &mut state.sources;
        sources.truncate(sources.len().checked_sub(popped)?);
        sources.extend(std::iter::repeat_n(Some(index), pushed));
        match *instruction {
            Instruction::Store(kind, slot) => {
                state.assigned |= (2 * kind.width() as u64 - 1).unbounded_shl(slot.into())
            }
            Instruction::Swap => sources.last_chunk_mut::<2>()?.reverse(),
            Instruction::Dup { count, under } => {
                let base = sources.len().checked_sub(count + under)?;
                sources.extend_from_within(base + under..);
                sources[base..].rotate_right(count);
            }
            _ => {}
        }
        Some(state)
    }

    /// Sweeps the code in order until the state before instruction `goal` is known.
    fn sweep(&mut self, goal: usize) {
        let mut progress = true;
        let mut slots = 0;
        while std::mem::take(&mut progress) {
            for (index, instruction) in self.listing.instructions.iter().enumerate() {
                if slots > MAX_SLOTS || (index == goal && self.states[goal].is_some()) {
                    return;
                }
                let Some(mut state) = self.after(index) else { continue };
                let jumps = instruction.targets().map(|target| self.listing.index(target));
                for next in instruction.falls_through().then_some(index + 1).into_iter().chain(jumps) {
                    if let Some(known) = &self.states[next] {
                        state.assigned |= known.assigned;
                        for (source, other) in state.sources.iter_mut().zip(&known.sources) {
                            *source = source.filter(|_| source == other);
                        }
                    }
                    slots += 1 + state.sources.len();
                    progress |= self.states[next].replace(state.clone()).is_none();
                }
            }
        }
    }

    fn action(&self, instruction: &Instruction) -> Option<String> {
        let array = |element| match element {
            Type::Byte => "byte/boolean",
            Type::Ref => "object",
            _ => element.keyword(),
        };
        let name = |index| self.pool.signature(index).ok().map(|(name, _)| &**name);
        Some(match *instruction {
            Instruction::ArrayLoad(element) => format!("Cannot load from {} array", array(element)),
            Instruction::ArrayStore(element) => format!("Cannot store to {} array", array(element)),
            Instruction::ArrayLength => "Cannot read the array length".to_owned(),
            Instruction::Throw => "Cannot throw exception".to_owned(),
            Instruction::MonitorEnter => "Cannot enter synchronized block".to_owned(),
            Instruction::MonitorExit => "Cannot exit synchronized block".to_owned(),
            Instruction::Field { index, is_static: false, is_put } => {
                format!("Cannot {} field \"{}\"", if is_put { "assign" } else { "read" }, name(index)?)
            }
            // At a constructor call, the program is making the exception itself.
            Instruction::Invoke { kind, index, .. } if kind != InvokeKind::Static && name(index)? != "<init>" => {
                format!("Cannot invoke \"{}\"", self.method_text(index)?)
            }
            _ => return None,
        })
    }

    /// The instruction that pushed the operand at `position` of instruction `user`.
    fn source(&self, user: usize, position: usize) -> Option<usize> {
        let sources = &self.states[user].as_ref()?.sources;
        *sources.get(sources.len().checked_sub(self.effect(&self.listing.instructions[user])?.0)? + position)?
    }

    fn cause(&self, failed: usize) -> Option<String> {
        let is_call = matches!(self.listing.instructions[self.source(failed, 0)?], Instruction::Invoke { .. });
        let subject = if is_call { "the return value of " } else { "" };
        Some(format!(" because {subject}\"{}\" is null", self.expression(failed, 0, DETAIL, 0)?))
    }

    /// The text of an operand. `nesting` bounds the recursion through subscripts, which cost no detail.
    fn expression(&self, user: usize, position: usize, detail: usize, nesting: usize) -> Option<String> {
        let source = self.source(user, position).filter(|_| detail > 0 && nesting < 16)?;
        let holder = || self.expression(source, 0, detail - 1, nesting);
        Some(match self.listing.instructions[source] {
            Instruction::Load(Kind::Int | Kind::Ref, slot) => self.variable(slot, source, user),
            Instruction::Const(Kind::Ref, _) => "null".to_owned(),
            Instruction::Const(Kind::Int, bits) => (bits as i32).to_string(),
            Instruction::ArrayLoad(Type::Int | Type::Ref) => {
                let subscript = self.expression(source, 1, detail, nesting + 1);
                format!("{}[{}]", holder().as_deref().unwrap_or("<array>"), subscript.as_deref().unwrap_or("..."))
            }
            Instruction::Field { index, is_static, .. } => {
                let holder = if is_static { Some(class_text(self.pool.owner(index).ok()?)) } else { holder() };
                holder.map_or(String::new(), |holder| holder + ".") + self.pool.signature(index).ok()?.0
            }
            Instruction::Invoke { index, .. } => self.method_text(index)?,
            _ => return None,
        })
    }

    fn variable(&self, slot: u16, load: usize, user: usize) -> String {
        let offset = self.listing.offsets[load];
        if let Some(found) = self.variables.iter().find(|entry| entry.slot == slot && entry.scope.contains(&offset)) {
            return found.name.to_owned();
        }
        let is_untouched = slot < 64 && self.states[user].as_ref().is_some_and(|state| state.assigned >> slot & 1 == 0);
        let numbers = self.method.argument_kinds().zip(usize::from(self.method.access.contains(Access::STATIC))..);
        match numbers.flat_map(|(kind, number)| std::iter::repeat_n(number, kind.width())).nth(slot.into()) {
            Some(0) if is_untouched => "this".to_owned(),
            Some(number) if is_untouched => format!("<parameter{number}>"),
            _ => format!("<local{slot}>"),
        }
    }

    fn method_text(&self, index: u16) -> Option<String> {
        let member = self.pool.member(index).ok()?;
        // Here HotSpot matches by prefix, so `StringBuilder` loses its package too.
        let shorten = |name: String| match name.strip_prefix("java.lang.") {
            Some(rest) if rest.starts_with("Object") || rest.starts_with("String") => rest.to_owned(),
            _ => name,
        };
        let parameters: Vec<_> =
            bytecode::parameters(&member.descriptor).map(bytecode::source_name).map(shorten).collect();
        Some(format!("{}.{}({})", class_text(&member.class), member.name, parameters.join(", ")))
    }
}
