//! A method made ready to interpret: its instructions, and what its references have resolved to.
//!
//! Instruction 0 is `Enter`, and instruction `pc + 1` is the operation at `pc`. Each resolution is
//! stored once, so threads that race agree on the result.

use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};

use bytecode::{ClassError, ClassFacts, Code, Hierarchy, Index, InvokeKind, Kind, Op, Pc, Reg, Type};
use compiler::env::Body;

use super::decode::{Decoder, distance};
use super::instr::{Instr, NO_REGISTER, Opcode, stand_in};
use crate::class::{Target, link_call, link_field};
use crate::profile::{CellKind, Header};
use crate::{ClassRef, FieldRef, IntoJava, JResult, Method, MethodRef, Root, Thread, Value, invoke};

/// How many arguments a call copies without looking at their number.
pub const INLINE_ARGUMENTS: usize = 4;

#[derive(Default)]
pub struct CallSite {
    /// The callee, or the byte offset of its entry in a table.
    pub callee: AtomicUsize,
    pub first: [Reg; INLINE_ARGUMENTS],
    /// The address of all the arguments in `Code::arguments`.
    pub all: usize,
    /// The registers of the arguments whose classes are profiled.
    pub profiled: [Reg; 2],
    /// Whether the call's cell has an inline cache.
    pub has_receivers: bool,
    pub interface: AtomicU32,
    /// The address of the appendix's root.
    pub appendix: AtomicUsize,
    /// What the call resolved to; for a dynamic one, possibly its error.
    target: OnceLock<Result<Target, Root>>,
}

/// A switch, with distances in bytes. The default is the case after the last.
pub struct JumpTable {
    /// Empty if the keys are dense enough for `by_key`.
    keys: Box<[i32]>,
    lowest: i32,
    /// For each key from `lowest` up, or for each of `keys`: its case and its distance.
    by_key: Box<[(u32, i32)]>,
    default: (u32, i32),
}

impl JumpTable {
    fn new(table: &bytecode::SwitchTable, from: Pc) -> JumpTable {
        let default = (table.cases.len() as u32, distance(from, table.default));
        let cases = (0..).zip(&table.cases).map(|(case, &(key, target))| (key, (case, distance(from, target))));
        let (lowest, highest) =
            table.cases.first().zip(table.cases.last()).map_or((0, 0), |(low, high)| (low.0, high.0));
        let span = highest.abs_diff(lowest) as usize;
        if span > 8 * table.cases.len() + 16 {
            let (keys, by_key): (Vec<_>, Vec<_>) = cases.unzip();
            return JumpTable { keys: keys.into(), lowest, by_key: by_key.into(), default };
        }
        let mut by_key: Box<[_]> = vec![default; span + 1].into();
        cases.for_each(|(key, row)| by_key[key.abs_diff(lowest) as usize] = row);
        JumpTable { keys: Box::default(), lowest, by_key, default }
    }

    #[inline(always)]
    pub fn find(&self, key: i32) -> (u32, i32) {
        let index = if self.keys.is_empty() { key.wrapping_sub(self.lowest) as u32 as usize } else { self.search(key) };
        self.by_key.get(index).copied().unwrap_or(self.default)
    }

    #[inline(never)]
    fn search(&self, key: i32) -> usize {
        self.keys.binary_search(&key).unwrap_or(usize::MAX)
    }
}

/// A loadable constant's value.
#[derive(Clone, Copy)]
pub enum Loaded {
    Number(u64),
    Reference(Root),
}

pub struct Program {
    pub body: Arc<Body>,
    instrs: Box<[Instr]>,
    profile_words: usize,
    classes: Box<[OnceLock<ClassRef>]>,
    /// For reading and for writing.
    fields: Box<[[OnceLock<FieldRef>; 2]]>,
    constants: Box<[OnceLock<Loaded>]>,
    /// Instructions point into these two.
    _call_sites: Box<[CallSite]>,
    _jump_tables: Box<[JumpTable]>,
}

impl Method {
    /// Translates the method, which has a body, if that has not been done.
    pub(crate) fn program(&self, t: &Thread) -> JResult<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        self.holder.link(t)?;
        self.holder.with_hierarchy(t, |hierarchy| Ok(self.adopt(t, self.translate(hierarchy)?)))
    }

    /// The program, unless the method has no body or translating it would load a class or fail.
    pub(crate) fn program_without_loading(&self, t: &Thread) -> Option<&Program> {
        self.program.get().map(|program| &**program).or_else(|| {
            let is_verified = self.holder.is_linked() || self.holder.loader.is_boot();
            let mut loaded = LoadedOnly { t, class: self.holder, has_missed: false };
            let code = is_verified.then(|| self.translate(&mut loaded))?.ok()?;
            (!loaded.has_missed).then(|| self.adopt(t, code))
        })
    }

    fn translate(&self, hierarchy: &mut dyn Hierarchy) -> Result<Code, ClassError> {
        let declared = self.holder.definition().zip(self.index()).filter(|_| !self.is_native() && !self.is_abstract());
        let (class, index) = declared.ok_or_else(|| ClassError::Verify(format!("{self} has no code")))?;
        let mut code = class.body.translate(class, index, hierarchy)?;
        if self.is_stepped() {
            crate::intercept::add_steps(&mut code);
        }
        if code.registers >= NO_REGISTER - 1 {
            return Err(ClassError::Verify(format!("{self} needs too many registers")));
        }
        Ok(code)
    }

    fn adopt(&self, t: &Thread, code: Code) -> &Program {
        self.program.get_or_init(|| Box::new(Program::new(t, self, code)))
    }
}

struct LoadedOnly<'t> {
    t: &'t Thread,
    class: ClassRef,
    has_missed: bool,
}

impl LoadedOnly<'_> {
    fn verification(&mut self, name: &str) -> Result<crate::class::Verification<'_>, ClassError> {
        self.has_missed |= self.class.peek_class(self.t, name).is_none();
        let verification = crate::class::Verification { thread: self.t, class: self.class };
        if self.has_missed { Err(ClassError::Missing(name.into())) } else { Ok(verification) }
    }
}

impl Hierarchy for LoadedOnly<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        self.verification(name)?.class(name)
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError> {
        self.verification(class)?.is_foreign_protected(class, name, descriptor)
    }

    fn holder(&mut self, class: &str, name: &str, descriptor: &str) -> Result<Option<bytecode::Name>, ClassError> {
        self.verification(class)?.holder(class, name, descriptor)
    }
}

fn first_two_references(arguments: impl Iterator<Item = (Kind, Reg)>) -> [Reg; 2] {
    let mut references = arguments.filter(|&(kind, _)| kind == Kind::Ref).map(|(_, register)| register);
    [(); 2].map(|()| references.next().unwrap_or(NO_REGISTER))
}

fn unresolved<T: Default>(count: usize) -> Box<[T]> {
    (0..count).map(|_| T::default()).collect()
}

impl Program {
    fn new(t: &Thread, method: &Method, code: Code) -> Program {
        let call_site = |op: &Op| {
            let (args, receivers) = match *op {
                Op::Invoke { kind, args, .. } => (code.args(args), usize::from(kind != InvokeKind::Static)),
                Op::InvokeDynamic { args, .. } => (code.args(args), 0),
                _ => return None,
            };
            Some(CallSite {
                first: std::array::from_fn(|index| args.get(index).map_or(0, |&(_, register)| register)),
                all: args.as_ptr() as usize,
                profiled: first_two_references(args[receivers..].iter().copied()),
                has_receivers: matches!(CellKind::of(&code, op), Some(CellKind::VirtualCall)),
                ..CallSite::default()
            })
        };
        let jump_table = |(pc, op): (Pc, &Op)| match *op {
            Op::Switch { table, .. } => Some(JumpTable::new(&code.switches[table as usize], pc)),
            _ => None,
        };
        let call_sites: Box<[_]> = code.ops.iter().filter_map(call_site).collect();
        let jump_tables: Box<[_]> = (0..).zip(&code.ops).filter_map(jump_table).collect();

        let mut decoder = Decoder {
            spare: code.registers,
            boolean_array: t.vm.known().array_of(Type::Boolean).id().0,
            call_sites: call_sites.iter(),
            jump_tables: jump_tables.iter(),
        };
        let [first, second] = first_two_references(method.parameters.iter().copied().zip(0..));
        let mut instrs = Vec::with_capacity(code.ops.len() + 1);
        instrs.push(Instr::new(Opcode::Enter, [code.registers + 1, first, second], 0));
        let mut profile_words = size_of::<Header>() / size_of::<u64>();
        for (pc, op) in (0..).zip(&code.ops) {
            instrs.push(decoder.decode(pc, op, code.ops.get(pc as usize + 1), profile_words as u16));
            profile_words += CellKind::of(&code, op).map_or(0, CellKind::words);
        }
        if method.is_stepped() {
            instrs
                .iter_mut()
                .skip(1)
                .step_by(2)
                .for_each(|nop| *nop = Instr::new(Opcode::StandIn, [stand_in::STEP, 0, 0], 0));
        }
        Program {
            instrs: instrs.into(),
            profile_words,
            classes: unresolved(code.classes.len()),
            fields: unresolved(code.fields.len()),
            constants: unresolved(code.constants.len()),
            body: Arc::new(Body::new(code)),
            _call_sites: call_sites,
            _jump_tables: jump_tables,
        }
    }

    pub fn start(&self) -> &Instr {
        &self.instrs[0]
    }

    pub fn instr(&self, pc: Pc) -> &Instr {
        &self.instrs[pc as usize + 1]
    }

    pub fn pc_of(&self, instr: *const Instr) -> Option<Pc> {
        let index = (instr as usize).wrapping_sub(self.instrs.as_ptr() as usize) / size_of::<Instr>();
        (1..self.instrs.len()).contains(&index).then(|| index as Pc - 1)
    }

    pub fn registers(&self) -> usize {
        usize::from(self.start().a)
    }

    /// The size of the method's profile, unless its instructions cannot address one so large.
    pub fn profile_words(&self) -> Option<usize> {
        (self.profile_words <= usize::from(u16::MAX)).then_some(self.profile_words)
    }

    /// The first word of the profile cell of an operation that has one.
    pub fn cell(&self, pc: Pc) -> usize {
        let instr = self.instr(pc);
        if instr.opcode() == Opcode::SetElementRef { instr.low() as usize } else { usize::from(instr.c) }
    }

    pub fn call_site(&self, pc: Pc) -> &CallSite {
        assert!(matches!(self.body.code.ops[pc as usize], Op::Invoke { .. } | Op::InvokeDynamic { .. }));
        // SAFETY: a call's immediate is the address of one of this program's sites.
        unsafe { &*(self.instr(pc).immediate() as *const CallSite) }
    }
}

/// Resolution. Each `peek` gives what its `resolve` would, if that needs no loading and no Java.
impl Program {
    pub fn resolve_class(&self, t: &Thread, method: MethodRef, index: Index) -> JResult<ClassRef> {
        let name = &self.body.code.classes[index as usize];
        once(&self.classes[index as usize], || method.holder.resolve_class(t, name))
    }

    pub fn peek_class(&self, t: &Thread, method: MethodRef, index: Index) -> Option<ClassRef> {
        let name = &self.body.code.classes[index as usize];
        self.classes[index as usize].get().copied().or_else(|| method.holder.peek_class(t, name))
    }

    /// The field's index, whether it is static, and whether it is written.
    fn field_access(&self, pc: Pc) -> (usize, bool, bool) {
        match self.body.code.ops[pc as usize] {
            Op::GetField { field, .. } => (field as usize, false, false),
            Op::PutField { field, .. } => (field as usize, false, true),
            Op::GetStatic { field, .. } => (field as usize, true, false),
            Op::PutStatic { field, .. } => (field as usize, true, true),
            _ => unreachable!("an operation that accesses no field"),
        }
    }

    pub fn resolve_field(&self, t: &Thread, method: MethodRef, pc: Pc) -> JResult<FieldRef> {
        let (index, is_static, is_write) = self.field_access(pc);
        let cache = &self.fields[index][usize::from(is_write)];
        if let Some(&field) = cache.get().filter(|field| field.is_static() == is_static) {
            return Ok(field);
        }
        let member = &self.body.code.fields[index];
        let named = method.holder.resolve_class(t, &member.class)?;
        if is_static {
            t.supply_stub_field(named, member)?;
        }
        let field = t.linking(&method.holder, &named, || link_field(&method, named, member, is_static, is_write))?;
        Ok(*cache.get_or_init(|| field))
    }

    pub fn peek_field(&self, t: &Thread, method: MethodRef, pc: Pc) -> Option<FieldRef> {
        let (index, is_static, is_write) = self.field_access(pc);
        let cached = self.fields[index][usize::from(is_write)].get().filter(|field| field.is_static() == is_static);
        cached.copied().or_else(|| {
            let member = &self.body.code.fields[index];
            link_field(&method, method.holder.peek_class(t, &member.class)?, member, is_static, is_write).ok()
        })
    }

    pub fn resolve_call(&self, t: &Thread, method: MethodRef, pc: Pc) -> JResult<Target> {
        let (code, from) = (&self.body.code, method.holder);
        let link = || match code.ops[pc as usize] {
            Op::Invoke { kind, method: index, .. } => {
                let member = &code.methods[index as usize];
                let named = from.resolve_class(t, &member.class)?;
                match t.linking(&from, &named, || link_call(&from, named, member, kind))? {
                    target if target.method.is_signature_polymorphic() => {
                        t.uninterrupted(true, || invoke::link_polymorphic(t, from, target.method, member)).map(Ok)
                    }
                    target => Ok(Ok(target)),
                }
            }
            Op::InvokeDynamic { site, .. } => {
                match t.uninterrupted(true, || invoke::link_call_site(t, method, &code.call_sites[site as usize])) {
                    Ok(target) => Ok(Ok(target)),
                    Err(_) => from.keep(t, Some(t.catch_only("java/lang/LinkageError")?)).map(Err),
                }
            }
            _ => unreachable!("an operation that is no call"),
        };
        once(&self.call_site(pc).target, link)?
            .map_err(|error| error.get(t).map_or_else(|| t.throw_null_pointer(), |error| t.throw_again(error)))
    }

    pub fn peek_call(&self, t: &Thread, method: MethodRef, pc: Pc) -> Option<Target> {
        if let Some(target) = self.call_site(pc).target.get() {
            return target.ok();
        }
        let Op::Invoke { kind, method: index, .. } = self.body.code.ops[pc as usize] else { return None };
        let member = &self.body.code.methods[index as usize];
        let target = link_call(&method.holder, method.holder.peek_class(t, &member.class)?, member, kind).ok()?;
        Some(target).filter(|target| !target.method.is_signature_polymorphic())
    }

    pub fn resolve_constant(&self, t: &Thread, method: MethodRef, index: Index) -> JResult<Loaded> {
        once(&self.constants[index as usize], || {
            Ok(match t.resolve_constant(method.holder, &self.body.code.constants[index as usize])? {
                Value::Ref(object) => Loaded::Reference(method.holder.keep(t, object)?),
                number => Loaded::Number(number.into_bits()),
            })
        })
    }

    /// The constant, if the interpreter has loaded it.
    pub fn loaded_constant(&self, index: Index) -> Option<Loaded> {
        self.constants[index as usize].get().copied()
    }
}

/// Like `get_or_try_init`, but holds no lock while `make` runs Java.
fn once<T: Copy>(cell: &OnceLock<T>, make: impl FnOnce() -> JResult<T>) -> JResult<T> {
    cell.get().map_or_else(|| make().map(|value| *cell.get_or_init(|| value)), |&value| Ok(value))
}
