//! The layout of a method's profile, and how the interpreter and baseline code record into it.
//!
//! A profile is a [`Header`] and then a cell for each profiled operation, all zero at first. Counts
//! may race, but never wrap. Class ids in it are weak.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU16, AtomicU32};

use bytecode::{Code, InvokeKind, Op, Pc, Type};
use compiler::profile::{ClassCounts, MethodProfile, Seen, SiteProfile, ValueProfile};
use layout::{ClassId, Ref};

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

#[repr(C)]
struct Row {
    class: AtomicU32,
    count: Count,
}

/// An inline cache. All those of one VM have the same number of rows.
#[repr(C)]
pub struct ClassesCell {
    overflow: Count,
    null_seen: AtomicU32,
    rows: [Row],
}

impl ClassesCell {
    const fn size(rows: usize) -> usize {
        size_of::<Count>() + size_of::<AtomicU32>() + rows * size_of::<Row>()
    }

    /// # Safety
    /// An inline cache of that many rows begins at `start`, and outlasts `'p`.
    #[inline(always)]
    pub unsafe fn at<'p>(start: *const u64, rows: usize) -> &'p ClassesCell {
        // SAFETY: passed on. The cast keeps the slice's length as that of the last field.
        unsafe { &*(std::ptr::slice_from_raw_parts(start, rows) as *const ClassesCell) }
    }

    /// # Safety
    /// `value` is a current reference, or null.
    #[inline]
    pub unsafe fn record(&self, value: Ref) {
        if value.is_null() {
            return self.null_seen.store(1, Relaxed);
        }
        // SAFETY: passed on.
        let class = unsafe { value.class_id() }.0;
        let is_its_row = |row: &&Row| match row.class.load(Relaxed) {
            0 => row.class.compare_exchange(0, class, Relaxed, Relaxed).is_ok() || row.class.load(Relaxed) == class,
            found => found == class,
        };
        self.rows.iter().find(is_its_row).map_or(&self.overflow, |row| &row.count).add();
    }

    fn read(&self) -> ClassCounts {
        let mut rows: Vec<(ClassId, u32)> = Vec::new();
        for (class, count) in self.rows.iter().map(|row| (ClassId(row.class.load(Relaxed)), row.count.get())) {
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
        for Row { class, count } in self.rows.iter().filter(|row| is_dead(ClassId(row.class.load(Relaxed)))) {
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

/// That of a virtual or interface call is followed by an inline cache.
#[repr(C)]
pub struct CallCell {
    pub count: Count,
    pub result: ValueCell,
    pub arguments: [ValueCell; 2],
}

/// How far into the cell of a virtual or interface call its inline cache begins.
pub const RECEIVERS_WORD: usize = size_of::<CallCell>() / size_of::<u64>();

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

    pub fn words(self, cache_rows: usize) -> usize {
        let bytes = match self {
            CellKind::Branch => size_of::<BranchCell>(),
            CellKind::Switch(cases) => (cases + 1) * size_of::<Count>(),
            CellKind::Call => size_of::<CallCell>(),
            CellKind::VirtualCall => size_of::<CallCell>() + ClassesCell::size(cache_rows),
            CellKind::TypeCheck => ClassesCell::size(cache_rows),
        };
        bytes.div_ceil(size_of::<u64>())
    }
}

/// The size of the [`Header`], and so the first word of the first cell.
pub const HEADER_WORDS: usize = size_of::<Header>() / size_of::<u64>();

/// What the JIT's driver keeps in each method, for the interpreter to count into.
#[derive(Default)]
#[repr(C)]
pub struct Counters {
    /// The profile's words in the data space, or null. They are freed only at a safepoint.
    pub profile: AtomicPtr<u64>,
    /// The interpreter subtracts samples from this, and calls the driver once it is negative.
    pub countdown: AtomicI32,
    /// The hotness when the countdown is at 0.
    pub target: AtomicI32,
    /// The hotness when start-up ended.
    pub at_startup: AtomicU16,
}

impl Counters {
    /// Returns whether the driver wants to hear of it.
    #[inline]
    pub fn add_samples(&self, weight: i32) -> bool {
        let left = self.countdown.load(Relaxed).wrapping_sub(weight);
        self.countdown.store(left, Relaxed);
        left < 0
    }

    pub fn is_countdown_over(&self) -> bool {
        self.countdown.load(Relaxed) < 0
    }

    pub fn hotness(&self) -> u16 {
        self.samples().min(u16::MAX.into()) as u16
    }

    /// Like the hotness, but lean code counts on where that saturates.
    pub fn samples(&self) -> u32 {
        self.target.load(Relaxed).saturating_sub(self.countdown.load(Relaxed)).max(0) as u32
    }

    /// Sets the hotness, and has the driver called after `samples` more.
    pub fn set_hotness(&self, hotness: u16, samples: u16) {
        self.set_samples(hotness.into(), samples);
    }

    /// The same for [`Counters::samples`].
    pub fn set_samples(&self, so_far: u32, more: u16) {
        const MOST: u32 = 1 << 30;
        self.target.store(so_far.min(MOST) as i32 + i32::from(more) - 1, Relaxed);
        self.countdown.store(i32::from(more) - 1, Relaxed);
    }

    /// Sets the hotness, and has the driver called at its next multiple of `batch`.
    pub fn start_batch(&self, hotness: u16, batch: u16) {
        let begun = if hotness == u16::MAX { 0 } else { hotness % batch };
        self.set_hotness(hotness, batch - begun);
    }

    /// Has the driver called after `samples` more at the latest.
    pub fn end_batch_within(&self, samples: u16) {
        if self.countdown.load(Relaxed) >= samples.into() {
            self.set_hotness(self.hotness(), samples);
        }
    }

    pub fn has_profile(&self) -> bool {
        !self.profile.load(Relaxed).is_null()
    }
}

/// A profile together with the code that gives its layout.
pub struct Profile<'p> {
    code: &'p Code,
    cache_rows: usize,
    words: *const u64,
}

impl<'p> Profile<'p> {
    /// # Safety
    /// `words` is a profile of `code` with such inline caches, and is not freed while the result is used.
    pub unsafe fn new(code: &'p Code, cache_rows: usize, words: *const u64) -> Profile<'p> {
        Profile { code, cache_rows, words }
    }

    fn cell<T>(&self, word: usize) -> &'p T {
        // SAFETY: callers ask for the kind of cell that the layout has at that word.
        unsafe { &*self.words.add(word).cast() }
    }

    fn classes(&self, word: usize) -> &'p ClassesCell {
        // SAFETY: callers ask at a word where the layout has an inline cache.
        unsafe { ClassesCell::at(self.words.add(word), self.cache_rows) }
    }

    /// Each cell, with its operation and its first word.
    fn cells(&self) -> impl Iterator<Item = (Pc, CellKind, usize)> {
        let mut end = HEADER_WORDS;
        (0..).zip(&self.code.ops).filter_map(move |(pc, op)| {
            let kind = CellKind::of(self.code, op)?;
            let start = end;
            end += kind.words(self.cache_rows);
            Some((pc, kind, start))
        })
    }

    fn counts(&self, word: usize, cases: usize) -> &'p [Count] {
        // SAFETY: a switch's cell has that many counts.
        unsafe { std::slice::from_raw_parts(self.words.add(word).cast(), cases + 1) }
    }

    /// The address of the header.
    pub fn address(&self) -> usize {
        self.words as usize
    }

    /// The address of the cell of each operation that has one.
    pub fn cell_addresses(&self) -> impl Iterator<Item = (Pc, usize)> {
        self.cells().map(|(pc, _, word)| (pc, self.address() + word * size_of::<u64>()))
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
            CellKind::VirtualCall => call(self.cell(word), self.classes(word + RECEIVERS_WORD).read()),
            CellKind::TypeCheck => SiteProfile::TypeCheck(self.classes(word).read()),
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
                CellKind::VirtualCall => self.classes(word + RECEIVERS_WORD).forget(is_dead),
                CellKind::TypeCheck => self.classes(word).forget(is_dead),
                _ => {}
            }
        }
    }
}
