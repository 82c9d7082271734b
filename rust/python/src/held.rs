//! The Python objects that Java refers to. Java knows each by a token.
//!
//! Most have a Java object as their peer, and are let go when that is collected. Java's collector
//! cannot see how much memory they hold, so making peers also paces collections, among them those of cycles.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::{FxHashMap, FxHashSet};
use vm::host::PEER;
use vm::{ClassRef, Collection, Lock, Obj, Running, gc};

/// A Python object that a Java phase can share, since cloning this does not need the GIL.
pub type Shared = Arc<Py<PyAny>>;

/// The fewest new peers that ask for a young collection at once, and the fewest survivors that ask for a full one.
const YOUNG_PERIOD: usize = 128;
const FULL_PERIOD: usize = 2048;
/// Fewer peers ask for a young collection once this many times the cost of the last one has passed.
/// Growth alone would not do, since an allocator hides what it serves from pages that it had kept.
const PATIENCE: u32 = 50;
const FEWEST_PEERS: usize = 4;
/// The least growth of the process that asks for a full collection.
const GROWTH: usize = 32 << 20;
const MEASURING_PERIOD: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Held {
    table: Lock<Table>,
    are_cycles_due: AtomicBool,
}

#[derive(Default)]
struct Table {
    objects: FxHashMap<u64, Shared>,
    /// The tokens that [`Held::attach`] made.
    attached: FxHashSet<u64>,
    last_token: u64,
    /// How many peers have been made since the last collection that they asked for.
    since_young: usize,
    /// From when on a few peers are enough to ask for the next.
    next_young: Option<Instant>,
    /// The fewest objects held since a full collection was last asked for.
    after_full: usize,
    /// The resident size from which growth is measured.
    base_size: Option<usize>,
    last_measured: Option<Instant>,
}

/// The memory that the process has resident.
fn resident_size() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    // SAFETY: it has no preconditions.
    Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize)
}

/// The CPU time of this thread, which other load on the machine does not stretch.
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Table {
    fn has_waited_long(&self) -> bool {
        self.since_young >= FEWEST_PEERS && self.next_young.is_none_or(|next| Instant::now() > next)
    }

    /// Whether the process has grown by much since the last time that it had.
    fn has_grown(&mut self, t: &Running) -> bool {
        let now = Instant::now();
        if self.last_measured.is_some_and(|last| now < last + MEASURING_PERIOD) {
            return false;
        }
        self.last_measured = Some(now);
        let Some(size) = resident_size() else { return false };
        let base = self.base_size.get_or_insert(size);
        // A full collection costs in proportion to the heap.
        let has_grown = size > *base + GROWTH.max(t.vm().heap.stats().used / 2);
        *base = if has_grown { size } else { size.min(*base) };
        has_grown
    }
}

impl Held {
    pub fn add(&self, object: Shared) -> u64 {
        let mut table = self.table.lock();
        table.last_token += 1;
        let token = table.last_token;
        table.objects.insert(token, object);
        token
    }

    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, token: u64) -> Option<Bound<'py, PyAny>> {
        Some(self.table.lock().objects.get(&token)?.bind(py).clone())
    }

    /// Holds `object` for as long as `peer` lives. This is a safepoint.
    pub fn tie(&self, t: &Running, peer: Obj, object: Shared) -> u64 {
        let token = self.add(object);
        t.vm().globals.watch(peer, token);
        self.pace(t);
        token
    }

    /// Like `tie`, for an instance of one of our classes, which remembers the token.
    pub fn attach(&self, t: &Running, peer: Obj, object: Shared) -> u64 {
        let token = self.tie(t, peer, object);
        self.table.lock().attached.insert(token);
        peer.set(PEER, token as i64);
        token
    }

    pub fn holds(&self, token: u64) -> bool {
        self.table.lock().objects.contains_key(&token)
    }

    /// The objects that may be let go a little before their peers, which then fail cleanly. Lent memory is not one.
    pub fn attached(&self, _: Python) -> Vec<(u64, Shared)> {
        let table = self.table.lock();
        table.attached.iter().filter_map(|&token| Some((token, table.objects.get(&token)?.clone()))).collect()
    }

    /// Whether to collect cycles now. That needs the GIL, which the thread that found it due may have lacked.
    #[inline]
    pub fn take_cycles_due(&self) -> bool {
        self.are_cycles_due.load(Ordering::Relaxed) && self.are_cycles_due.swap(false, Ordering::Relaxed)
    }

    /// Counts a new peer, and collects or asks for a collection if one is due.
    fn pace(&self, t: &Running) {
        let mut table = self.table.lock();
        table.since_young += 1;
        let count = table.objects.len();
        let has_many_survivors = count > 2 * table.after_full + FULL_PERIOD;
        if table.has_grown(t) || has_many_survivors {
            table.after_full = count;
            table.since_young = 0;
            return self.are_cycles_due.store(true, Ordering::Relaxed);
        }
        let has_many_new = table.since_young > YOUNG_PERIOD.max(count / 2);
        if !has_many_new && !table.has_waited_long() {
            return;
        }
        table.since_young = 0;
        drop(table);
        let start = thread_time();
        gc::collect(t, Collection::Young);
        self.table.lock().next_young = Some(Instant::now() + (thread_time() - start) * PATIENCE);
    }

    pub fn release(&self, _: Python, tokens: &[u64]) {
        let mut table = self.table.lock();
        let released = Vec::from_iter(tokens.iter().filter_map(|token| table.objects.remove(token)));
        tokens.iter().for_each(|token| _ = table.attached.remove(token));
        table.after_full = table.after_full.min(table.objects.len());
        // Their finalisers may come back here.
        drop(table);
        drop(released);
    }

    pub fn clear(&self, _: Python) {
        let released = std::mem::take(&mut self.table.lock().objects);
        drop(released);
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        self.table.lock().objects.values().try_for_each(|object| visit.call(&**object))
    }
}

/// The token in an instance of one of our classes.
#[inline]
pub fn token_of(object: Obj) -> Option<u64> {
    // A stub that extends another has two such fields, and `attach` sets the higher.
    let own = |class: ClassRef| class.field_refs().next().filter(|field| &*field.name == PEER);
    let field = object.class().lineage().filter_map(own).last()?;
    Some(object.load(&field).get::<i64>() as u64)
}
