//! Threads. Each is an OS thread with a stack of interpreter frames and a stack of handles.
//!
//! A thread's cells are touched only by the thread itself while it runs, or by whoever has stopped
//! the world. Other threads use its atomics.

mod budget;
mod dormant;
mod fault;
mod fork;
mod java;
mod monitor;
mod safepoint;
mod stop_point;
mod stopping;

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use bytecode::Name;
use layout::object::status::OWNER_SHIFT;
use layout::thread::Tlab;
use layout::{Ref, ThreadInfo};
use memmap2::{MmapMut, MmapOptions};

pub use java::status;
pub(crate) use monitor::Monitors;
pub use safepoint::{Requests, World};
pub(crate) use safepoint::{Stop, Threads};
pub(crate) use stop_point::Step;

use crate::interpreter::Frame;
use crate::sync::Parker;
use crate::{Abort, JResult, LoaderRef, Obj, Vm, arch};

/// How much of either stack Java may use, unless the thread asks for more.
const DEFAULT_STACK: usize = 4 << 20;
/// Kept free of either stack: half to construct a `StackOverflowError`, half for the runtime.
const STACK_RESERVE: usize = 512 << 10;
/// What the runtime may need between two checks, however small the stack.
const LEAST_FOR_RUNTIME: usize = 12 << 10;
const HANDLES: usize = 1 << 20;

/// Why Java started a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Program,
    /// See [`dormant`].
    References,
}

#[repr(C)]
pub struct Thread {
    pub(crate) info: ThreadInfo,
    /// The innermost frame.
    pub(crate) frame: Cell<*mut Frame>,
    pub(crate) frame_limit: Cell<*mut Frame>,
    pub(crate) class_base: usize,
    pub(crate) card_base: usize,
    /// What one entry or back edge adds to a method's hotness.
    pub(crate) weight: Cell<i32>,
    /// What a call between the tiers adds to the interpreted side.
    pub(crate) transition_weight: Cell<i32>,
    /// While this is not zero, the interpreter enters no compiled code.
    pub(crate) interpret_only: Cell<u32>,
    pub(crate) handle_top: Cell<*mut Ref>,
    pub(crate) handle_end: *mut Ref,
    pub(crate) spilled_handles: crate::object::Spill,
    pub vm: Arc<Vm>,
    /// Not zero, and unique among the VM's current threads.
    pub id: u32,
    pub(crate) stack_limit: Cell<usize>,
    /// Frame pointer and true return address of each compiled frame that will deoptimize on return.
    pub(crate) redirected: RefCell<Vec<(usize, usize)>>,
    /// The classes whose supertypes this thread is loading.
    pub(crate) defining: RefCell<Vec<(LoaderRef, Name)>>,
    pub(crate) nested_throws: Cell<u32>,
    pub(crate) abort_reason: Cell<Abort>,
    /// Whether compiled code exhausted the heap, so that the interpreter's next allocation must check.
    pub(crate) awaits_allocation: Cell<bool>,
    pub(crate) is_reclaiming: Cell<bool>,
    stack_size: usize,
    stack_bottom: Cell<usize>,
    /// How much of the native stack below the limit is lent out by `with_stack_reserve`.
    loan: Cell<usize>,
    is_in_reserve: Cell<bool>,
    uninterrupted: Cell<u32>,
    /// How many class initialisers are in progress.
    pub(crate) initializing: Cell<u32>,
    stopping: Cell<Option<stopping::Stopping>>,
    steps: Cell<Option<u64>>,
    free_steps: Cell<u64>,
    deferred_since: Cell<Option<Instant>>,
    random: Cell<u64>,
    os_id: AtomicI32,
    is_running: AtomicBool,
    requests: AtomicU8,
    /// Whether the VM's end waits for this thread.
    is_awaited: AtomicBool,
    has_permit: AtomicBool,
    is_notified: AtomicBool,
    /// Unset for a thread that attached itself.
    origin: OnceLock<Origin>,
    must_retire: AtomicBool,
    has_retired: Cell<bool>,
    /// The address of what the host keeps for this thread, or zero.
    pub host_state: AtomicUsize,
    parker: Parker,
    memory: MmapMut,
    this: Weak<Thread>,
}

// SAFETY: the module's rule says who may touch the cells.
unsafe impl Send for Thread {}
// SAFETY: as above.
unsafe impl Sync for Thread {}

impl Thread {
    /// A blocked thread, already in the VM's list, that no OS thread has claimed yet.
    fn create(vm: &Arc<Vm>, stack_size: usize) -> io::Result<Arc<Thread>> {
        let handle_bytes = HANDLES * size_of::<Ref>();
        let mut memory =
            MmapOptions::new().len(handle_bytes + stack_size + STACK_RESERVE).no_reserve_swap().map_anon()?;
        let handles = memory.as_mut_ptr().cast::<Ref>();
        let base = handles.wrapping_add(HANDLES).cast::<Frame>();
        // SAFETY: the frames start here, after the handles.
        unsafe { base.write(Frame::boundary(std::ptr::null_mut(), 0, base.add(1))) };
        Ok(vm.threads.add(|id| {
            Arc::new_cyclic(|this| Thread {
                info: ThreadInfo {
                    limit: AtomicUsize::new(0),
                    tlab: Tlab::default(),
                    exception: Cell::default(),
                    object: Cell::default(),
                    lock_word: id << OWNER_SHIFT,
                    result: Cell::new(0),
                    overflow: [const { Cell::new(0) }; 256],
                },
                frame: Cell::new(base),
                frame_limit: Cell::new(base.wrapping_byte_add(stack_size)),
                class_base: vm.space.base(),
                card_base: vm.heap.card_base(),
                weight: Cell::new(0),
                transition_weight: Cell::new(0),
                interpret_only: Cell::new(0),
                handle_top: Cell::new(handles),
                handle_end: base.cast(),
                spilled_handles: Default::default(),
                vm: vm.clone(),
                id,
                stack_limit: Cell::new(0),
                redirected: RefCell::default(),
                defining: RefCell::default(),
                nested_throws: Cell::new(0),
                abort_reason: Cell::new(Abort::Closed),
                awaits_allocation: Cell::new(false),
                is_reclaiming: Cell::new(false),
                stack_size,
                stack_bottom: Cell::new(0),
                loan: Cell::new(0),
                is_in_reserve: Cell::new(false),
                uninterrupted: Cell::new(0),
                initializing: Cell::new(0),
                stopping: Cell::new(None),
                steps: Cell::new(None),
                free_steps: Cell::new(0),
                deferred_since: Cell::new(None),
                random: Cell::new(vm.config.seed ^ (vm.threads.next_serial() << 32)),
                os_id: AtomicI32::new(0),
                is_running: AtomicBool::new(false),
                requests: AtomicU8::new(0),
                is_awaited: AtomicBool::new(false),
                has_permit: AtomicBool::new(false),
                is_notified: AtomicBool::new(false),
                origin: OnceLock::new(),
                must_retire: AtomicBool::new(false),
                has_retired: Cell::new(false),
                host_state: AtomicUsize::new(0),
                parker: Parker::default(),
                memory,
                this: this.clone(),
            })
        }))
    }

    /// Reads the limit of the native stack from the OS thread that will run as this one.
    fn claim_stack(&self) {
        self.read_os_id();
        let (bottom, now) = (arch::stack_bottom(), arch::stack_pointer());
        // A small stack, which a Python thread may have, is split in proportion.
        let reserve = STACK_RESERVE.min(now.saturating_sub(bottom) / 2);
        self.stack_bottom.set(bottom);
        self.loan.set(reserve / 2);
        let limit = bottom + (reserve / 2).max(LEAST_FOR_RUNTIME) + self.loan.get();
        self.set_stack_limit(limit.max(now.saturating_sub(self.stack_size)));
    }

    fn set_stack_limit(&self, limit: usize) {
        let old = self.stack_limit.replace(limit);
        // An armed poll stays armed, and picks up the new limit when it is served.
        let _ = self.info.limit.compare_exchange(old, limit, Ordering::SeqCst, Ordering::Relaxed);
    }

    /// Throws `StackOverflowError` if either stack is at its limit. Any recursion that input can deepen calls this.
    #[inline]
    pub fn check_stacks(&self) -> JResult<()> {
        // SAFETY: a thread always has a frame.
        let frames_end = unsafe { (*self.frame.get()).end };
        let is_short = arch::stack_pointer() < self.stack_limit.get() || frames_end > self.frame_limit.get();
        if is_short { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }

    /// What is left of the native stack, with its reserve.
    pub(crate) fn stack_left(&self) -> usize {
        arch::stack_pointer().saturating_sub(self.stack_bottom.get())
    }

    /// Runs `work` with a little more of both stacks, unless it already has that.
    pub(crate) fn with_stack_reserve<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        if self.is_in_reserve.replace(true) {
            return None;
        }
        let (native, frames) = (self.stack_limit.get(), self.frame_limit.get());
        self.set_stack_limit(native - self.loan.get());
        self.frame_limit.set(frames.wrapping_byte_add(STACK_RESERVE / 2));
        let result = work();
        self.set_stack_limit(native);
        self.frame_limit.set(frames);
        self.is_in_reserve.set(false);
        Some(result)
    }

    fn read_os_id(&self) {
        // SAFETY: the call has no preconditions.
        self.os_id.store(unsafe { libc::gettid() }, Ordering::Relaxed);
    }

    /// The kernel's id of the thread, once it has begun to run. Any thread may ask.
    pub fn os_id(&self) -> Option<i32> {
        Some(self.os_id.load(Ordering::Relaxed)).filter(|&id| id != 0)
    }

    pub fn shared(&self) -> Arc<Thread> {
        self.this.upgrade().expect("a thread in use has an owner")
    }

    /// The `java.lang.Thread`, which the VM's own threads lack.
    pub fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.nullable(self.info.object.get()) }
    }

    /// The next of a sequence that depends only on the VM's seed and the order of thread starts.
    pub(crate) fn random(&self) -> u32 {
        self.random.update(|state| state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f));
        ((self.random.get() ^ (self.random.get() >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
    }

    /// Visits the references that the thread holds outside its frames.
    pub(crate) fn visit_roots(&self, visit: &mut dyn FnMut(&mut Ref)) {
        let base = self.memory.as_ptr().cast::<Ref>().cast_mut();
        let top = self.handle_top.get();
        self.spilled_handles.visit(self.handles_past_end(top), visit);
        // SAFETY: the world is stopped, and these handles have all been written.
        unsafe {
            let handles = std::slice::from_raw_parts_mut(base, top.min(self.handle_end).offset_from_unsigned(base));
            handles.iter_mut().for_each(&mut *visit);
            visit(&mut *self.info.exception.as_ptr());
            visit(&mut *self.info.object.as_ptr());
        }
    }
}
