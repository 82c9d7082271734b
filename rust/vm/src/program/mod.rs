//! The form in which the interpreter runs a method. It is only data, made from register code alone.
//!
//! Instruction 0 is `Enter`, and instruction `pc + 1` is the operation at `pc`.

pub mod decode;
pub mod instr;

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};

use bytecode::{InvokeKind, Kind, Op, Pc, Reg};
use compiler::env::Body;
use layout::ClassId;

use self::decode::{Decoder, distance};
use self::instr::{Instr, NO_REGISTER, Opcode, stand_in};
use crate::profile::{CellKind, HEADER_WORDS};

/// What the interpreter keeps in each method: how a call of it begins.
#[repr(C)]
pub struct Start {
    /// The program's first instruction, or one that stands in for it.
    pub instr: AtomicPtr<Instr>,
    /// Null, or the Rust function that stands in for the method. Only `runtime::native` knows its type. For a JNI
    /// native it is the C function.
    pub function: AtomicPtr<()>,
}

impl Default for Start {
    fn default() -> Start {
        Start { instr: AtomicPtr::new(instr::unprepared()), function: AtomicPtr::default() }
    }
}

impl Start {
    pub fn set(&self, instr: &'static Instr) {
        self.instr.store(std::ptr::from_ref(instr).cast_mut(), Ordering::Release);
    }

    pub fn is(&self, instr: &'static Instr) -> bool {
        std::ptr::eq(self.instr.load(Ordering::Acquire), instr)
    }
}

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

pub struct Program {
    /// Call sites point into its table of arguments.
    body: Arc<Body>,
    instrs: Box<[Instr]>,
    profile_words: usize,
    /// Of each inline cache in the profile.
    pub cache_rows: usize,
    /// Instructions point into these two.
    _call_sites: Box<[CallSite]>,
    _jump_tables: Box<[JumpTable]>,
}

impl Program {
    /// `boolean_array` is the class of `boolean[]`, whose stores share an operation with those of `byte[]`.
    pub fn new(body: Arc<Body>, parameters: &[Kind], boolean_array: ClassId, cache_rows: usize) -> Program {
        let code = &body.code;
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
                has_receivers: matches!(CellKind::of(code, op), Some(CellKind::VirtualCall)),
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
            boolean_array: boolean_array.0,
            call_sites: call_sites.iter(),
            jump_tables: jump_tables.iter(),
        };
        let [first, second] = first_two_references(parameters.iter().copied().zip(0..));
        let mut instrs = Vec::with_capacity(code.ops.len() + 1);
        instrs.push(Instr::new(Opcode::Enter, [code.registers + 1, first, second], 0));
        let mut profile_words = HEADER_WORDS;
        for (pc, op) in (0..).zip(&code.ops) {
            instrs.push(decoder.decode(pc, op, code.ops.get(pc as usize + 1), profile_words as u16));
            profile_words += CellKind::of(code, op).map_or(0, |kind| kind.words(cache_rows));
        }
        Program {
            body,
            instrs: instrs.into(),
            profile_words,
            cache_rows,
            _call_sites: call_sites,
            _jump_tables: jump_tables,
        }
    }

    /// For code that has a `Nop` before each operation: has the interpreter stop at those, to report a step.
    pub fn report_steps(&mut self) {
        for nop in self.instrs.iter_mut().skip(1).step_by(2) {
            *nop = Instr::new(Opcode::StandIn, [stand_in::STEP, 0, 0], 0);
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

    pub fn jump_table(&self, pc: Pc) -> &JumpTable {
        assert!(matches!(self.body.code.ops[pc as usize], Op::Switch { .. }));
        // SAFETY: a switch's immediate is the address of one of this program's tables.
        unsafe { &*(self.instr(pc).immediate() as *const JumpTable) }
    }

    pub fn call_site(&self, pc: Pc) -> &CallSite {
        assert!(matches!(self.body.code.ops[pc as usize], Op::Invoke { .. } | Op::InvokeDynamic { .. }));
        // SAFETY: a call's immediate is the address of one of this program's sites.
        unsafe { &*(self.instr(pc).immediate() as *const CallSite) }
    }
}

fn first_two_references(arguments: impl Iterator<Item = (Kind, Reg)>) -> [Reg; 2] {
    let mut references = arguments.filter(|&(kind, _)| kind == Kind::Ref).map(|(_, register)| register);
    [(); 2].map(|()| references.next().unwrap_or(NO_REGISTER))
}
