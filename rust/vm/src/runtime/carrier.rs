//! The OS thread that carries a Java stack: its poll word, its allocation buffer, its native stack and its parker.
//!
//! The safepoint protocol needs nothing of a thread but its carrier. Any thread may use its atomics and its parker. A
//! method that touches a cell is for the carrier's own thread, or for whoever has stopped the world.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use layout::object::status::OWNER_SHIFT;
use layout::thread::{POLL_ARMED, Tlab};
use layout::{Ref, ThreadInfo};

use super::profile_gate::ProfileGate;
use super::slow_paths::SlowPaths;
use super::{Env, STACK_RESERVE, Thread, Vm};
use crate::arch::{self, Exits};
use crate::object::Bases;
use crate::parker::Parker;

/// What the runtime may need of the native stack between two checks, however small the stack.
const LEAST_FOR_RUNTIME: usize = 12 << 10;

#[repr(C)]
pub(crate) struct Carrier {
    /// What compiled code reads. It has four words that describe the Java stack, since one register must reach them
    /// all: the exception in flight, two of `java.lang.Thread`, and the lock word.
    pub info: ThreadInfo,
    exits: Exits<Thread>,
    pub bases: Bases,
    pub steering: Steering,
    pub native_stack: NativeStack,
    pub is_running: AtomicBool,
    pub c: Env,
    /// The bits of `Requests`.
    pub requests: AtomicU8,
    /// Since when the host's request has been put off, if it has.
    pub deferred_since: Cell<Option<Instant>>,
    pub parker: Parker,
    pub host_state: AtomicUsize,
    pub slow_paths: SlowPaths,
    /// The bytes that it has been given to allocate from (see `gc::allocated`).
    pub granted: Cell<i64>,
    /// Whether compiled code exhausted the heap, so that the interpreter's next allocation must check.
    pub awaits_allocation: Cell<bool>,
    /// Whether the host is collecting its garbage for this thread.
    pub is_reclaiming: Cell<bool>,
    /// Whether it is collecting the heap, for the sampler.
    pub is_collecting: AtomicBool,
    /// The OS thread, as `arch::os_thread` names it, or zero.
    owner: AtomicUsize,
    os_id: AtomicI32,
    random: Cell<u64>,
}

const _: () = assert!(offset_of!(Carrier, exits) == arch::EXITS_OFFSET);

/// How the interpreter on this thread counts, and whether it may leave for compiled code.
#[derive(Default)]
pub(crate) struct Steering {
    /// What one entry or back edge adds to a method's hotness.
    pub weight: Cell<i32>,
    /// What a call between the tiers adds to the interpreted side.
    pub transition_weight: Cell<i32>,
    /// How many reasons there are to enter no compiled code.
    pub interpret_only: Cell<u32>,
    /// How many rows the inline caches of this VM have.
    pub cache_rows: usize,
    pub profile_gate: ProfileGate,
}

#[derive(Default)]
pub(crate) struct NativeStack {
    /// The lowest stack pointer that Java may use.
    pub limit: Cell<usize>,
    /// How much Java may use at most.
    pub size: usize,
    bottom: Cell<usize>,
    top: Cell<usize>,
    /// How far the limit may be lowered, in order to throw.
    pub loan: Cell<usize>,
}

impl NativeStack {
    /// What is left, with the reserve.
    pub fn left(&self) -> usize {
        arch::stack_pointer().saturating_sub(self.bottom.get())
    }

    /// What is in use when the stack pointer is there. It is empty if that is on some other stack.
    pub fn above(&self, pointer: usize) -> Range<usize> {
        pointer..if pointer < self.bottom.get() { pointer } else { self.top.get() }
    }

    /// Whether `bytes` more can be used above the limit.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        arch::stack_pointer() > self.limit.get() + bytes
    }
}

impl Carrier {
    pub(super) fn new(vm: &Vm, id: u32, stack_size: usize) -> Carrier {
        Carrier {
            info: ThreadInfo {
                limit: AtomicUsize::new(0),
                tlab: Tlab::default(),
                exception: Cell::default(),
                object: Cell::default(),
                current: Cell::default(),
                lock_word: id << OWNER_SHIFT,
                result: Cell::new(0),
                overflow: [const { Cell::new(0) }; 256],
            },
            exits: Exits { ..vm.upcalls.exits },
            bases: vm.bases(),
            steering: Steering { cache_rows: vm.tiering.inline_cache_size(), ..Steering::default() },
            native_stack: NativeStack { size: stack_size, ..NativeStack::default() },
            is_running: AtomicBool::new(false),
            c: Env::default(),
            requests: AtomicU8::new(0),
            deferred_since: Cell::new(None),
            parker: Parker::default(),
            host_state: AtomicUsize::new(0),
            slow_paths: SlowPaths::default(),
            granted: Cell::new(0),
            awaits_allocation: Cell::new(false),
            is_reclaiming: Cell::new(false),
            is_collecting: AtomicBool::new(false),
            owner: AtomicUsize::new(0),
            os_id: AtomicI32::new(0),
            random: Cell::new(vm.config.seed ^ (vm.threads.next_serial() << 32)),
        }
    }

    /// Binds the carrier to the calling OS thread, and takes the limit from that thread's stack.
    pub(super) fn claim(&self) {
        self.owner.store(arch::os_thread(), Ordering::Relaxed);
        self.read_os_id();
        let stack = &self.native_stack;
        let Range { start: bottom, end: top } = arch::stack_bounds();
        let now = arch::stack_pointer();
        // A small stack, which a Python thread may have, is split in proportion.
        let reserve = STACK_RESERVE.min(now.saturating_sub(bottom) / 2);
        stack.bottom.set(bottom);
        stack.top.set(top);
        stack.loan.set(reserve / 2);
        let limit = bottom + (reserve / 2).max(LEAST_FOR_RUNTIME) + stack.loan.get();
        self.set_stack_limit(limit.max(now.saturating_sub(stack.size)));
    }

    pub(super) fn release(&self) {
        self.owner.store(0, Ordering::Relaxed);
    }

    /// Gives a new thread its `java.lang.Thread`.
    pub fn set_object(&self, object: Ref) {
        self.info.object.set(object);
        self.info.current.set(object);
    }

    /// Whether the caller is this OS thread.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.owner.load(Ordering::Relaxed) == arch::os_thread()
    }

    pub fn set_stack_limit(&self, limit: usize) {
        let old = self.native_stack.limit.replace(limit);
        // An armed poll stays armed, and picks up the new limit when it is served.
        let _ = self.info.limit.compare_exchange(old, limit, Ordering::SeqCst, Ordering::Relaxed);
    }

    pub fn arm_poll(&self) {
        self.info.limit.store(POLL_ARMED, Ordering::SeqCst);
    }

    pub fn disarm_poll(&self) {
        self.info.limit.store(self.native_stack.limit.get(), Ordering::SeqCst);
    }

    #[inline]
    pub fn is_poll_armed(&self) -> bool {
        self.info.limit.load(Ordering::Relaxed) == POLL_ARMED
    }

    #[inline]
    pub fn has_exception(&self) -> bool {
        !self.info.exception.get().is_null()
    }

    #[inline]
    pub fn may_enter_compiled_code(&self) -> bool {
        self.steering.interpret_only.get() == 0
    }

    /// Zeroed memory from the allocation buffer.
    #[inline]
    pub fn bump(&self, size: usize) -> Option<Ref> {
        // SAFETY: the memory was the buffer's.
        self.bump_unzeroed(size).inspect(|&memory| unsafe { arch::zero_new_object(memory, size) })
    }

    /// For a caller that writes every byte before the next safepoint.
    #[inline]
    pub fn bump_unzeroed(&self, size: usize) -> Option<Ref> {
        let tlab = &self.info.tlab;
        let top = tlab.top.get();
        (size <= tlab.end.get() - top).then(|| {
            tlab.top.set(top + size);
            Ref(top)
        })
    }

    /// The next of a sequence that depends only on the VM's seed and the order of thread starts.
    pub fn random(&self) -> u32 {
        let state = self.random.get().wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        self.random.set(state);
        ((state ^ (state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
    }

    /// A fork gives the thread a new id.
    pub fn read_os_id(&self) {
        // SAFETY: the call has no preconditions.
        self.os_id.store(unsafe { libc::gettid() }, Ordering::Relaxed);
    }

    pub fn os_id(&self) -> Option<i32> {
        Some(self.os_id.load(Ordering::Relaxed)).filter(|&id| id != 0)
    }

    pub fn cpu_clock(&self) -> Option<libc::clockid_t> {
        /// In the kernel's name for a clock: the scheduler's count, for one thread.
        const OF_THREAD: libc::clockid_t = 6;
        Some(!self.os_id()? << 3 | OF_THREAD)
    }

    /// The CPU time that the thread has used, while it lives. Any thread may ask.
    pub fn cpu_time(&self) -> Option<Duration> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live value, and an unknown clock is only an error.
        let status = unsafe { libc::clock_gettime(self.cpu_clock()?, &mut time) };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}
