//! The constants that reach calls, by a forward analysis of one method's register code.
//!
//! A value is reported only if it is the same on every path. An array that the method makes is followed element by
//! element until it *escapes*: something else may then write to it, and nothing more is known of it or of the arrays
//! in it. So a live register or an element that is `Unknown` never refers to an array whose contents are still known.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use bytecode::{BinaryOp, Budget, ClassError, Code, Constant, Kind, Liveness, MemberRef, Op, Operand, Pc, Reg, Type};

/// What is known of an argument. An array is known as a whole or not at all.
pub enum Argument {
    Unknown,
    Null,
    /// As a register holds it.
    Number(Type, u64),
    Text(Arc<[u16]>),
    /// With the type of its elements.
    Array(Type, Vec<Argument>),
}

/// The arguments of these calls, without receivers. A method that is too complex to analyse gives none.
pub(crate) fn arguments(code: &Code, calls: &[(Pc, &MemberRef)]) -> BTreeMap<Pc, Vec<Argument>> {
    if calls.is_empty() {
        return BTreeMap::new();
    }
    let mut leaders = BTreeSet::from_iter(code.handlers.iter().map(|handler| handler.target));
    for pc in 0..code.ops.len() as Pc {
        code.for_each_successor(pc, |next| leaders.extend((next != pc + 1).then_some(next)));
    }
    let mut analysis = Analysis {
        code,
        calls: calls.iter().copied().collect(),
        leaders,
        liveness: Liveness::new(code),
        states: BTreeMap::new(),
        pending: BTreeSet::new(),
        found: BTreeMap::new(),
        budget: Budget::default(),
    };
    analysis.run().map(|()| analysis.found).unwrap_or_default()
}

#[derive(Clone, PartialEq)]
enum Fact {
    Unknown,
    /// A number, zero-extended, or null.
    Bits(u64),
    Text(Arc<[u16]>),
    /// The array that was last made at this operation.
    Array(Pc),
}

#[derive(Clone, PartialEq)]
struct State {
    registers: Vec<Fact>,
    /// The elements of the arrays that have not escaped.
    arrays: BTreeMap<Pc, Rc<Vec<Fact>>>,
}

impl State {
    fn get(&self, register: Reg) -> &Fact {
        &self.registers[usize::from(register)]
    }

    fn bits(&self, register: Reg) -> Option<u64> {
        if let &Fact::Bits(bits) = self.get(register) { Some(bits) } else { None }
    }

    /// The array in a register and an index into it, if both are known and the index is in range.
    fn element(&self, array: Reg, index: Reg) -> Option<(Pc, usize)> {
        let &Fact::Array(array) = self.get(array) else { return None };
        let index = self.bits(index)? as usize;
        (index < self.arrays.get(&array)?.len()).then_some((array, index))
    }

    fn escape(&mut self, mut facts: Vec<Fact>) {
        while let Some(fact) = facts.pop() {
            if let Fact::Array(array) = fact
                && let Some(elements) = self.arrays.remove(&array)
            {
                facts.extend(elements.iter().filter(|element| matches!(element, Fact::Array(_))).cloned());
            }
        }
    }

    /// Keeps only what also holds in `other`.
    fn meet(&mut self, other: &State) {
        let mut lost = Vec::new();
        for (mine, theirs) in self.registers.iter_mut().zip(&other.registers).filter(|(mine, theirs)| *mine != *theirs)
        {
            lost.extend([std::mem::replace(mine, Fact::Unknown), theirs.clone()]);
        }
        for (array, elements) in &self.arrays {
            lost.extend((other.arrays.get(array) != Some(elements)).then_some(Fact::Array(*array)));
        }
        for (array, elements) in &other.arrays {
            if self.arrays.get(array) != Some(elements) {
                lost.extend(elements.iter().cloned());
            }
        }
        self.escape(lost);
    }

    fn size(&self) -> usize {
        self.registers.len() + self.arrays.values().map(|elements| 1 + elements.len()).sum::<usize>()
    }
}

struct Analysis<'a> {
    code: &'a Code,
    calls: BTreeMap<Pc, &'a MemberRef>,
    /// The operations at which paths join.
    leaders: BTreeSet<Pc>,
    liveness: Liveness,
    states: BTreeMap<Pc, State>,
    pending: BTreeSet<Pc>,
    /// The last visit of a call has the final state.
    found: BTreeMap<Pc, Vec<Argument>>,
    budget: Budget,
}

type Step<T = ()> = Result<T, ClassError>;

impl Analysis<'_> {
    fn run(&mut self) -> Step {
        self.flow(0, &State { registers: vec![Fact::Unknown; self.code.registers.into()], arrays: BTreeMap::new() })?;
        while let Some(mut pc) = self.pending.pop_first() {
            let mut state = self.states[&pc].clone();
            loop {
                self.operation(pc, &mut state)?;
                let mut successors = Vec::new();
                self.code.for_each_successor(pc, |next| successors.push(next));
                let goes_on = successors.contains(&(pc + 1)) && !self.leaders.contains(&(pc + 1));
                for next in successors.into_iter().filter(|&next| !goes_on || next != pc + 1) {
                    self.flow(next, &state)?;
                }
                if !goes_on {
                    break;
                }
                pc += 1;
            }
        }
        Ok(())
    }

    fn flow(&mut self, target: Pc, state: &State) -> Step {
        // A stale copy of an array's reference would make it escape where paths join.
        let mut state = state.clone();
        for (_, fact) in
            (0..).zip(&mut state.registers).filter(|&(register, _)| !self.liveness.is_live(target, register))
        {
            *fact = Fact::Unknown;
        }
        let Some(known) = self.states.get_mut(&target) else {
            self.budget.keep(state.size() * size_of::<Fact>())?;
            self.states.insert(target, state);
            self.pending.insert(target);
            return Ok(());
        };
        self.budget.spend(state.size())?;
        let before = known.clone();
        known.meet(&state);
        self.pending.extend((*known != before).then_some(target));
        Ok(())
    }

    fn operation(&mut self, pc: Pc, state: &mut State) -> Step {
        let code = self.code;
        let op = &code.ops[pc as usize];
        self.budget.spend(1 + code.handlers.len())?;
        if let (Some(member), &Op::Invoke { args, .. }) = (self.calls.get(&pc).copied(), op) {
            let types = Vec::from_iter(bytecode::parameters(&member.descriptor).filter_map(Type::of));
            let registers = &code.args(args)[usize::from(args.count) - types.len()..];
            let argument = |(ty, &(_, register))| self.argument(state, ty, state.get(register), 0);
            let arguments = types.into_iter().zip(registers).map(argument).collect::<Step<_>>()?;
            self.found.insert(pc, arguments);
        }
        let mut escaping = Vec::new();
        if !keeps_track(op, state) {
            op.for_each_use(code, |_, register| escaping.push(state.get(register).clone()));
        }
        state.escape(escaping);
        if op.can_throw() {
            for handler in code.handlers_at(pc) {
                let mut caught = state.clone();
                handler.exception.into_iter().for_each(|it| caught.registers[usize::from(it)] = Fact::Unknown);
                self.flow(handler.target, &caught)?;
            }
        }
        self.write_arrays(pc, state)?;
        if let Some((_, register)) = op.definition() {
            state.registers[usize::from(register)] = self.result(pc, state).unwrap_or(Fact::Unknown);
        }
        Ok(())
    }

    fn write_arrays(&mut self, pc: Pc, state: &mut State) -> Step {
        match self.code.ops[pc as usize] {
            Op::NewArray { length, .. } => {
                if let Some(length) = state.bits(length).filter(|&length| length <= LONGEST_ARRAY) {
                    self.budget.keep(length as usize * size_of::<Fact>())?;
                    state.arrays.insert(pc, Rc::new(vec![Fact::Bits(0); length as usize]));
                }
            }
            Op::ArrayStore { src, array, index, .. } => {
                if let Some((array, index)) = state.element(array, index) {
                    let value = narrow(self.element_type(array), state.get(src).clone());
                    state.arrays.entry(array).and_modify(|elements| Rc::make_mut(elements)[index] = value);
                }
            }
            Op::FillArray { array, data } => {
                if let &Fact::Array(array) = state.get(array)
                    && let Some(elements) = state.arrays.get_mut(&array)
                {
                    let ty = self.element_type(array);
                    let items = self.code.array_data[data as usize].bytes.chunks_exact(ty.size());
                    self.budget.spend(elements.len())?;
                    for (element, bytes) in Rc::make_mut(elements).iter_mut().zip(items) {
                        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                        *element = narrow(ty, Fact::Bits(bits));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// What an operation writes to its destination, if that is known.
    fn result(&self, pc: Pc, state: &State) -> Option<Fact> {
        let integer = |kind: Kind, register: Reg| match kind {
            Kind::Int => Some(i64::from(state.bits(register)? as i32)),
            Kind::Long => Some(state.bits(register)? as i64),
            _ => None,
        };
        let of_kind = |kind: Kind, value: i64| match kind {
            Kind::Int => Some(Fact::Bits(u64::from(value as u32))),
            Kind::Long => Some(Fact::Bits(value as u64)),
            _ => None,
        };
        match self.code.ops[pc as usize] {
            Op::Move { src, .. } => Some(state.get(src).clone()),
            Op::Const { bits, .. } => Some(Fact::Bits(bits)),
            Op::LoadConstant { constant, .. } => match &self.code.constants[constant as usize] {
                Constant::String(text) => Some(Fact::Text(text.clone())),
                _ => None,
            },
            Op::Negate { kind, src, .. } => of_kind(kind, integer(kind, src)?.wrapping_neg()),
            Op::Convert { from, to, src, .. } => Some(narrow(to, of_kind(to.kind(), integer(from, src)?)?)),
            Op::Binary { op, kind, lhs, rhs, .. } => {
                let rhs = match rhs {
                    Operand::Reg(register) => integer(kind, register)?,
                    Operand::Imm(value) => value.into(),
                };
                of_kind(kind, fold(op, kind, integer(kind, lhs)?, rhs)?)
            }
            Op::NewArray { .. } => Some(Fact::Array(pc)),
            Op::ArrayLength { array, .. } => match state.get(array) {
                Fact::Array(array) => Some(Fact::Bits(state.arrays.get(array)?.len() as u64)),
                _ => None,
            },
            Op::ArrayLoad { array, index, .. } => {
                state.element(array, index).map(|(array, index)| state.arrays[&array][index].clone())
            }
            _ => None,
        }
    }

    fn element_type(&self, array: Pc) -> Type {
        let Op::NewArray { class, .. } = self.code.ops[array as usize] else { unreachable!("no array is made there") };
        self.code.classes[class as usize].strip_prefix('[').and_then(Type::of).unwrap_or(Type::Ref)
    }

    fn argument(&mut self, state: &State, ty: Type, fact: &Fact, depth: usize) -> Step<Argument> {
        self.budget.keep(size_of::<Argument>())?;
        Ok(match fact {
            Fact::Bits(_) if ty == Type::Ref => Argument::Null,
            &Fact::Bits(bits) => Argument::Number(ty, bits),
            Fact::Text(text) => Argument::Text(text.clone()),
            Fact::Array(array) if depth < DEEPEST_ARRAY && state.arrays.contains_key(array) => {
                let ty = self.element_type(*array);
                let elements = state.arrays[array].iter().map(|element| self.argument(state, ty, element, depth + 1));
                let elements = elements.collect::<Step<Vec<_>>>()?;
                let is_whole = !elements.iter().any(|element| matches!(element, Argument::Unknown));
                if is_whole { Argument::Array(ty, elements) } else { Argument::Unknown }
            }
            Fact::Array(_) | Fact::Unknown => Argument::Unknown,
        })
    }
}

const LONGEST_ARRAY: u64 = 1 << 18;
/// An array may contain itself.
const DEEPEST_ARRAY: usize = 4;

/// Whether the analysis knows all that an operation does with the arrays that it reads.
fn keeps_track(op: &Op, state: &State) -> bool {
    match *op {
        Op::ArrayStore { array, index, .. } | Op::ArrayLoad { element: Type::Ref, array, index, .. } => {
            state.element(array, index).is_some()
        }
        Op::Move { .. }
        | Op::ArrayLoad { .. }
        | Op::ArrayLength { .. }
        | Op::FillArray { .. }
        | Op::CheckCast { .. }
        | Op::InstanceOf { .. }
        | Op::Branch { .. } => true,
        _ => false,
    }
}

/// What reading a value back from an element of this type gives.
fn narrow(ty: Type, fact: Fact) -> Fact {
    let Fact::Bits(bits) = fact else { return fact };
    Fact::Bits(match ty {
        Type::Boolean => bits & 1,
        Type::Byte => u64::from(bits as i8 as u32),
        Type::Char => u64::from(bits as u16),
        Type::Short => u64::from(bits as i16 as u32),
        _ => bits,
    })
}

/// The operands are sign-extended, and the caller cuts the result to its kind.
fn fold(op: BinaryOp, kind: Kind, lhs: i64, rhs: i64) -> Option<i64> {
    let (count, unsigned) = if kind == Kind::Int { (rhs & 31, u64::from(lhs as u32)) } else { (rhs & 63, lhs as u64) };
    Some(match op {
        BinaryOp::Add => lhs.wrapping_add(rhs),
        BinaryOp::Sub => lhs.wrapping_sub(rhs),
        BinaryOp::Mul => lhs.wrapping_mul(rhs),
        BinaryOp::Div | BinaryOp::Rem if rhs == 0 => return None,
        BinaryOp::Div => lhs.wrapping_div(rhs),
        BinaryOp::Rem => lhs.wrapping_rem(rhs),
        BinaryOp::And => lhs & rhs,
        BinaryOp::Or => lhs | rhs,
        BinaryOp::Xor => lhs ^ rhs,
        BinaryOp::Shl => lhs << count,
        BinaryOp::Shr => lhs >> count,
        BinaryOp::Ushr => (unsigned >> count) as i64,
    })
}
