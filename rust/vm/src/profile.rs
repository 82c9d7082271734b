//! The layout of a method's profile, and how the interpreter records into it.
//!
//! A profile is a [`Header`] and then a cell for each profiled operation, all zero at first. Counts
//! may race, but never wrap. Class ids in it are weak.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytecode::{Code, InvokeKind, Op, Pc, Type};
use compiler::profile::{ClassCounts, MethodProfile, Seen, SiteProfile, ValueProfile};
use layout::{ClassId, Ref};

use crate::interpreter::Program;

pub const ROWS: usize = 5;

#[repr(transparent)]
pub struct Count(AtomicU32);

impl Count {
    #[inline]
    pub fn add(&self) {
        self.0.store(self.get().saturating_add(1), Relaxed);
    }

    #[inline]
    fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// One class id, whose low bits are free for two flags.
#[repr(transparent)]
pub struct ValueCell(AtomicU32);

impl ValueCell {
    const NULL_SEEN: u32 = 1;
    const MANY: u32 = 2;
    const FLAGS: u32 = Self::NULL_SEEN | Self::MANY;

    /// # Safety
    /// `value` is a current reference, or null.
    #[inline]
    pub unsafe fn record(&self, value: Ref) {
        let old = self.0.load(Relaxed);
        // SAFETY: passed on.
        let new = match (!value.is_null()).then(|| unsafe { value.class_id() }.0) {
            None => old | Self::NULL_SEEN,
            Some(class) if old & !Self::NULL_SEEN == 0 || old & !Self::NULL_SEEN == class => old | class,
            Some(_) => (old & Self::NULL_SEEN) | Self::MANY,
        };
        self.0.store(new, Relaxed);
    }

    fn read(&self) -> ValueProfile {
        let word = self.0.load(Relaxed);
        let class = match word & !Self::NULL_SEEN {
            0 => Seen::Nothing,
            Self::MANY => Seen::Many,
            class => Seen::One(ClassId(class)),
        };
        ValueProfile { class, null_seen: word & Self::NULL_SEEN != 0 }
    }

    fn forget(&self, is_dead: &dyn Fn(ClassId) -> bool) {
        if matches!(self.read().class, Seen::One(class) if is_dead(class)) {
            self.0.fetch_and(Self::FLAGS, Relaxed);
        }
    }
}

/// An inline cache.
#[repr(C)]
pub struct ClassesCell {
    rows: [(AtomicU32, Count); ROWS],
    overflow: Count,
    null_seen: AtomicU32,
}

impl ClassesCell {
    /// # Safety
    /// `value` is a current reference, or null.
    #[inline]
    pub unsafe fn record(&self, value: Ref) {
        if value.is_null() {
            return self.null_seen.store(1, Relaxed);
        }
        // SAFETY: passed on.
        let class = unsafe { value.class_id() }.0;
        let is_its_row = |row: &&(AtomicU32, Count)| match row.0.load(Relaxed) {
            0 => row.0.compare_exchange(0, class, Relaxed, Relaxed).is_ok() || row.0.load(Relaxed) == class,
            found => found == class,
        };
        self.rows.iter().find(is_its_row).map_or(&self.overflow, |row| &row.1).add();
    }

    fn read(&self) -> ClassCounts {
        let mut rows: Vec<(ClassId, u32)> = Vec::new();
        for (class, count) in self.rows.iter().map(|row| (ClassId(row.0.load(Relaxed)), row.1.get())) {
            // A cleared row lets a class claim a second one.
            match rows.iter_mut().find(|row| row.0 == class) {
                Some(row) => row.1 = row.1.saturating_add(count),
                None if class != ClassId::default() => rows.push((class, count)),
                None => {}
            }
        }
        rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        ClassCounts { rows, overflow: self.overflow.get(), null_seen: self.null_seen.load(Relaxed) != 0 }
    }

    fn forget(&self, is_dead: &dyn Fn(ClassId) -> bool) {
        for (class, count) in self.rows.iter().filter(|row| is_dead(ClassId(row.0.load(Relaxed)))) {
            class.store(0, Relaxed);
            count.0.store(0, Relaxed);
        }
    }
}

#[repr(C, align(8))]
pub struct Header {
    pub entries: Count,
    pub parameters: [ValueCell; 2],
}

#[repr(C)]
pub struct BranchCell {
    pub taken: Count,
    pub not_taken: Count,
}

#[repr(C)]
pub struct CallCell {
    pub count: Count,
    pub result: ValueCell,
    pub arguments: [ValueCell; 2],
}

#[repr(C)]
pub struct VirtualCallCell {
    pub call: CallCell,
    pub receivers: ClassesCell,
}

#[derive(Clone, Copy)]
pub enum CellKind {
    Branch,
    /// A count for each of this many cases, and one for the default.
    Switch(usize),
    Call,
    VirtualCall,
    TypeCheck,
}

impl CellKind {
    pub fn of(code: &Code, op: &Op) -> Option<CellKind> {
        Some(match *op {
            Op::Goto { .. } | Op::Branch { .. } => CellKind::Branch,
            Op::Switch { table, .. } => CellKind::Switch(code.switches[table as usize].cases.len()),
            Op::Invoke { kind: InvokeKind::Virtual | InvokeKind::Interface, .. } => CellKind::VirtualCall,
            Op::Invoke { .. } | Op::InvokeDynamic { .. } => CellKind::Call,
            Op::CheckCast { .. } | Op::InstanceOf { .. } | Op::ArrayStore { element: Type::Ref, .. } => {
                CellKind::TypeCheck
            }
            _ => return None,
        })
    }

    pub fn words(self) -> usize {
        let bytes = match self {
            CellKind::Branch => size_of::<BranchCell>(),
            CellKind::Switch(cases) => (cases + 1) * size_of::<Count>(),
            CellKind::Call => size_of::<CallCell>(),
            CellKind::VirtualCall => size_of::<VirtualCallCell>(),
            CellKind::TypeCheck => size_of::<ClassesCell>(),
        };
        bytes.div_ceil(size_of::<u64>())
    }
}

/// A profile together with the program that gives its layout.
pub struct Profile<'p> {
    program: &'p Program,
    words: *const u64,
}

impl<'p> Profile<'p> {
    /// # Safety
    /// `words` is a profile of `program`, which is not freed while the result is used.
    pub unsafe fn new(program: &'p Program, words: *const u64) -> Profile<'p> {
        Profile { program, words }
    }

    fn cell<T>(&self, word: usize) -> &'p T {
        // SAFETY: callers ask for the kind of cell that the layout has at that word.
        unsafe { &*self.words.add(word).cast() }
    }

    fn cells(&self) -> impl Iterator<Item = (Pc, CellKind, usize)> {
        let code = &self.program.body.code;
        (0..).zip(&code.ops).filter_map(|(pc, op)| Some((pc, CellKind::of(code, op)?, self.program.cell(pc))))
    }

    fn counts(&self, word: usize, cases: usize) -> &'p [Count] {
        // SAFETY: a switch's cell has that many counts.
        unsafe { std::slice::from_raw_parts(self.words.add(word).cast(), cases + 1) }
    }

    pub fn entries(&self) -> u32 {
        self.cell::<Header>(0).entries.get()
    }

    pub fn copy(&self) -> MethodProfile {
        let call = |cell: &CallCell, receivers| SiteProfile::Call {
            count: cell.count.get(),
            receivers,
            arguments: cell.arguments.each_ref().map(ValueCell::read),
            result: cell.result.read(),
        };
        let read = |kind, word| match kind {
            CellKind::Branch => {
                let BranchCell { taken, not_taken } = self.cell(word);
                SiteProfile::Branch { taken: taken.get(), not_taken: not_taken.get() }
            }
            CellKind::Switch(cases) => {
                let counts = self.counts(word, cases);
                SiteProfile::Switch {
                    cases: counts[..cases].iter().map(Count::get).collect(),
                    default: counts[cases].get(),
                }
            }
            CellKind::Call => call(self.cell(word), ClassCounts::default()),
            CellKind::VirtualCall => call(self.cell(word), self.cell::<VirtualCallCell>(word).receivers.read()),
            CellKind::TypeCheck => SiteProfile::TypeCheck(self.cell::<ClassesCell>(word).read()),
        };
        let header: &Header = self.cell(0);
        MethodProfile {
            entries: header.entries.get(),
            parameters: header.parameters.each_ref().map(ValueCell::read),
            sites: self.cells().map(|(pc, kind, word)| (pc, read(kind, word))).collect(),
        }
    }

    /// Clears every mention of classes that are being unloaded.
    pub fn forget(&self, is_dead: &dyn Fn(ClassId) -> bool) {
        self.cell::<Header>(0).parameters.iter().for_each(|value| value.forget(is_dead));
        for (_, kind, word) in self.cells() {
            if let CellKind::Call | CellKind::VirtualCall = kind {
                let call: &CallCell = self.cell(word);
                call.arguments.iter().chain([&call.result]).for_each(|value| value.forget(is_dead));
            }
            match kind {
                CellKind::VirtualCall => self.cell::<VirtualCallCell>(word).receivers.forget(is_dead),
                CellKind::TypeCheck => self.cell::<ClassesCell>(word).forget(is_dead),
                _ => {}
            }
        }
    }
}
