//! A compiled method, and its roots.
//!
//! In the data space it has a table of roots and then its sites. The roots are the objects that it
//! uses as constants, and the mirror of every class that it names and that could be unloaded. They
//! are weak unless the code is on a stack: code that loses one is discarded.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::Duration;

use bytecode::Pc;
use code_cache::Entry;
use compiler::request::{Assumption, InlineDecision, Tier};
use heap::Heap;
use layout::Ref;
use layout::class::MethodId;
use layout::site::{PackedPositions, Position, Positions, SiteTable, Summary};

use super::Jit;
use super::image::Ticket;
use super::probes::Probing;
use crate::arch;
use crate::metadata::{Method, MethodRef};
use crate::runtime::CodeView;
use crate::runtime::parked_sites::ParkedSites;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Life {
    /// It is the method's code, or that of one of its loops.
    Current,
    /// It is not entered, but frames may still run in it.
    Retired,
    /// No frame will run in it again. The methods and classes that it names may be gone.
    Dead,
}

pub struct Code {
    /// `a.B.m(I)V`.
    pub name: Arc<str>,
    pub tier: Tier,
    /// Whether it is a JNI stub, which serves several natives and has no sites.
    pub(super) is_stub: bool,
    /// The source offset of the loop at which it is entered.
    pub osr_offset: Option<u32>,
    pub address: usize,
    pub size: usize,
    /// The length of the no-ops at its start, which the offsets of its sites leave out.
    pub(super) padding: usize,
    /// The length of what follows those, up to the vector routines.
    pub(super) body_size: u32,
    pub bytecode_size: u32,
    pub compile_time: Duration,
    pub pass_times: Vec<(&'static str, Duration)>,
    pub peak_memory: usize,
    /// Whether an earlier run compiled it. Its `compile_time` is then what restoring it took.
    pub is_restored: bool,
    /// Its place in the image, if it has one.
    pub(super) ticket: Option<Ticket>,
    pub(super) method: MethodRef,
    pub(super) osr: Option<Pc>,
    pub(super) probing: Probing,
    pub(super) summary: Summary,
    pub(super) positions: PackedPositions,
    /// Every method that it runs without going through the method's entry point.
    pub(super) embedded: Vec<MethodId>,
    pub(super) assumptions: Vec<Assumption>,
    pub(super) inlining: Vec<InlineDecision>,
    pub(super) root_count: usize,
    pub(super) parked_sites: ParkedSites,
    pub(super) life: AtomicU8,
    /// How many collections have aged it since it was last entered.
    pub(super) idle_collections: AtomicU32,
}

impl Code {
    pub(super) fn life(&self) -> Life {
        [Life::Current, Life::Retired, Life::Dead][usize::from(self.life.load(Relaxed))]
    }

    /// The driver's lock is held.
    pub(super) fn set_life(&self, life: Life) {
        self.life.store(life as u8, Relaxed);
    }

    /// Whether calls or loops still enter it.
    pub fn is_current(&self) -> bool {
        self.life() == Life::Current
    }

    /// Whether current code has not been called since a collection aged it.
    pub(super) fn is_aged(&self) -> bool {
        if self.is_stub { self.idle_collections.load(Relaxed) > 0 } else { self.method.entry() == arch::aged_entry() }
    }

    /// Where each of its instructions came from, by offset from `address`. Each call unpacks the whole table.
    pub fn positions(&self) -> Positions {
        self.positions.unpack(self.padding as u32)
    }

    /// The method that one of its positions is in.
    ///
    /// # Safety
    /// The code is not dead, and the caller uses the result only up to the next safepoint.
    pub unsafe fn method_at(&self, position: Position) -> MethodRef {
        // SAFETY: code dies before any class that it names is freed.
        unsafe { Method::from_id(self.summary.methods[position.method as usize]) }
    }

    /// Whether it adds to its method's hotness, and so is replaced once that is hot.
    pub fn is_counting(&self) -> bool {
        self.probing.counts
    }

    /// Whether it is optimized code that inlines next to nothing. See `lean`.
    pub fn is_lean(&self) -> bool {
        self.tier == Tier::Optimized && self.probing.counts
    }

    /// Its name for tools that know nothing of OSR.
    pub(super) fn symbol(&self) -> String {
        self.osr_offset.map_or_else(|| self.name.to_string(), |offset| format!("{} [osr {offset}]", self.name))
    }

    /// # Safety
    /// The code is in the cache, and the caller uses the result only up to the next safepoint.
    pub(super) unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: code is readable, and is freed only while the world is stopped.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.size) }
    }

    pub fn tier_name(&self) -> &'static str {
        super::events::tier_name(self.tier)
    }
}

impl Jit {
    /// The code that contains a return address. It is valid until the next safepoint, and for as long
    /// as the address is on a stack.
    #[inline]
    pub(super) fn view_at(&self, address: usize) -> Option<CodeView<'_>> {
        // SAFETY: code is freed only while the world is stopped, and never while it is on a stack.
        unsafe { self.cache.running(address) }.map(|entry| view(&entry))
    }

    fn roots_of(&self, code: &Code) -> &[Cell<Ref>] {
        self.view_at(code.address).map_or(&[], |code| code.roots)
    }

    /// Visits what compilations know and, unless `full`, the roots of code.
    pub(super) fn visit_strong_roots(&self, full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        let state = self.state.lock();
        for objects in &state.known_objects {
            objects.lock().iter_mut().for_each(&mut *visit);
        }
        if !full {
            for root in state.young_code.iter().flat_map(|code| self.roots_of(code)) {
                let mut object = root.get();
                visit(&mut object);
                root.set(object);
            }
        }
    }

    pub(super) fn visit_weak_roots(&self, heap: &Heap, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let state = &mut *self.state.lock();
        if !full {
            return state.young_code.retain(|code| self.roots_of(code).iter().any(|root| heap.is_young(root.get())));
        }
        state.young_code.clear();
        self.cache.for_each(|entry| {
            let mut is_orphan = false;
            for root in view(&entry).roots {
                let mut object = root.get();
                let is_live = visit(&mut object);
                root.set(if is_live { object } else { Ref::NULL });
                is_orphan |= !is_live;
            }
            state.orphans.extend(is_orphan.then(|| entry.owner().clone()));
        });
    }
}

#[inline]
fn view<'a>(entry: &Entry<'a, Code>) -> CodeView<'a> {
    let code = entry.owner();
    let tables = entry.tables();
    let root_bytes = code.root_count * size_of::<Ref>();
    // SAFETY: installing laid the tables out like this, and only the collector changes the roots.
    let (roots, sites) = unsafe {
        let sites = std::slice::from_raw_parts(tables.cast::<u8>().add(root_bytes), tables.len() - root_bytes);
        (std::slice::from_raw_parts(tables.cast(), code.root_count), SiteTable(sites))
    };
    CodeView {
        start: entry.address(),
        padding: code.padding,
        sites,
        summary: &code.summary,
        roots,
        parked_sites: &code.parked_sites,
        is_osr: code.osr.is_some(),
    }
}
