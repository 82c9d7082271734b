//! The state that a VM's threads share. Nothing is kept anywhere else, so any number of VMs can share a process.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytecode::Bytes;
use classfile::Image;
use heap::Heap;
use rustc_hash::FxHashMap;

use super::c_state::CState;
use super::monitors::Monitors;
use super::native::Bindings;
use super::safepoint::Safepoints;
use super::seams::BootSearch;
use super::slow_paths::SlowPaths;
use super::thread::Threads;
use super::{Abort, Config, DEFAULT_STACK, Requests, Thread, Tiering, Upcalls};
use crate::metadata::{Classes, Known};
use crate::object::{Bases, Collector, Globals, Interned};
use crate::sync::Lock;

/// What the class library needs to load a class and link a call site, with room to spare.
const SMALLEST_STACK: usize = 1 << 20;

const LARGEST_STACK: usize = 4 << 30;

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("{}: not the class library of a JDK 25: {cause}", path.display())]
    Image { path: PathBuf, cause: String },
    #[error("cannot reserve address space for the VM, which takes about 3 GB and 7 times max_heap: {0}")]
    Memory(#[from] io::Error),
    #[error("cannot open the class library: {0}")]
    Descriptors(io::Error),
    #[error("cannot open the map for perf: {0}")]
    PerfMap(io::Error),
    #[error("cannot open the jitdump file for perf: {0}")]
    JitDump(io::Error),
    #[error("the class library failed to start: {0}")]
    Library(String),
}

pub struct Vm {
    pub config: Config,
    pub(crate) tiering: Box<dyn Tiering>,
    pub(crate) upcalls: &'static Upcalls,
    /// Set when the first agent starts.
    pub boot_search: OnceLock<BootSearch>,
    pub heap: Heap,
    /// The mapped `lib/modules`.
    pub image_bytes: Bytes,
    pub image: Image,
    pub classes: Arc<Classes>,
    pub globals: Arc<Globals>,
    pub(crate) interned: Interned,
    pub(crate) collector: Collector,
    pub(crate) threads: Threads,
    pub(crate) safepoints: Safepoints,
    pub(crate) monitors: Monitors,
    pub(crate) bindings: Bindings,
    pub(crate) c: CState,
    /// Whether threads time how long they block and wait.
    pub(crate) times_stalls: AtomicBool,
    /// Those of the threads that have ended.
    pub(super) past_slow_paths: SlowPaths,
    pub(crate) booted: AtomicBool,
    termination: OnceLock<Abort>,
    extensions: Lock<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Vm {
    /// A VM with no classes and no threads.
    pub(crate) fn new(
        config: Config,
        tiering: Box<dyn Tiering>,
        upcalls: &'static Upcalls,
    ) -> Result<Arc<Vm>, BootError> {
        let path = config.java_home.join("lib/modules");
        let bad_image = |cause: &dyn ToString| BootError::Image { path: path.clone(), cause: cause.to_string() };
        let unreadable = |error: std::io::Error| match error.raw_os_error() {
            Some(libc::ENOMEM) => BootError::Memory(error),
            Some(libc::EMFILE | libc::ENFILE) => BootError::Descriptors(error),
            _ => bad_image(&error),
        };
        let file = std::fs::File::open(&path).map_err(unreadable)?;
        // SAFETY: an installed JDK is not rewritten in place while programs run on it.
        let image_bytes = Bytes::new(unsafe { memmap2::Mmap::map(&file) }.map_err(unreadable)?);
        let image = Image::new(image_bytes.clone()).map_err(|error| bad_image(&error))?;
        let classes = Classes::new()?;
        let heap = Heap::new(config.max_heap, classes.space.base())?;
        heap.set_poison(config.stress.gc);
        Ok(Arc::new(Vm {
            bindings: Bindings::new(&config.natives),
            config,
            tiering,
            upcalls,
            boot_search: OnceLock::new(),
            heap,
            image_bytes,
            image,
            classes: Arc::new(classes),
            globals: Arc::default(),
            interned: Interned::default(),
            collector: Collector::default(),
            threads: Threads::default(),
            safepoints: Safepoints::default(),
            monitors: Monitors::default(),
            c: CState::default(),
            times_stalls: AtomicBool::new(false),
            past_slow_paths: SlowPaths::default(),
            booted: AtomicBool::new(false),
            termination: OnceLock::new(),
            extensions: Lock::default(),
        }))
    }

    #[inline]
    pub fn known(&self) -> &Known {
        self.classes.known()
    }

    pub(crate) fn bases(&self) -> Bases {
        Bases { classes: self.classes.space.base(), cards: self.heap.card_base() }
    }

    pub fn is_booted(&self) -> bool {
        self.booted.load(Ordering::Acquire)
    }

    /// This VM's one value of type `T`, made on first use and dropped with the VM. Natives keep
    /// their tables here.
    pub fn extension<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let value = self.extensions.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        value.downcast().expect("extensions are keyed by their type")
    }

    /// Every thread, the VM's own included. Only their atomics may be used, unless the world is stopped.
    pub fn threads(&self) -> Vec<Arc<Thread>> {
        self.threads.by_id.lock().iter().flatten().cloned().collect()
    }

    pub fn thread_count(&self) -> usize {
        self.threads.by_id.lock().iter().flatten().count()
    }

    /// How many threads are not blocked, as of a moment ago.
    pub(crate) fn running_thread_count(&self) -> usize {
        let threads = self.threads.by_id.lock();
        threads.iter().flatten().filter(|thread| thread.carrier().is_running.load(Ordering::Relaxed)).count()
    }

    pub fn thread(&self, id: u32) -> Option<Arc<Thread>> {
        self.threads.by_id.lock().get((id as usize).checked_sub(1)?)?.clone()
    }

    /// The most CPU time of its own that any thread has needed to reach a safepoint for another.
    pub fn longest_safepoint_wait(&self) -> Duration {
        Duration::from_nanos(self.safepoints.longest_wait.load(Ordering::Relaxed))
    }

    /// How often compiled code has called into the runtime, by reason.
    pub fn slow_paths(&self) -> BTreeMap<&'static str, u64> {
        let mut sums = BTreeMap::from_iter(self.past_slow_paths.named());
        for thread in self.threads() {
            thread.carrier().slow_paths.named().for_each(|(reason, count)| *sums.entry(reason).or_default() += count);
        }
        sums
    }

    /// Why the VM has ended, if it has.
    #[inline]
    pub fn termination(&self) -> Option<Abort> {
        self.termination.get().copied()
    }

    /// Ends the VM: from now on every thread aborts at its next poll. The first reason stands.
    pub fn terminate(&self, reason: Abort) -> Abort {
        let reason = *self.termination.get_or_init(|| reason);
        self.threads().iter().for_each(|thread| thread.request(Requests::empty()));
        reason
    }

    pub(crate) fn stack_size(&self, requested: usize) -> usize {
        // A thread's own wish is a hint, while `-Xss` is also a limit.
        let (requested, least) = match (requested, self.config.stack_size) {
            (0, configured @ 1..) => (configured, SMALLEST_STACK),
            _ => (requested, DEFAULT_STACK),
        };
        // Frames here are larger than HotSpot's, for which programs choose their sizes.
        requested.saturating_mul(4).clamp(least, LARGEST_STACK).next_multiple_of(4096)
    }

    /// Makes the calling OS thread a thread of the VM that has no `java.lang.Thread`: it can use the heap but should
    /// run no Java. It is blocked until it enters, and ends by [`Thread::detach`].
    pub fn attach_bare(self: &Arc<Vm>) -> io::Result<Arc<Thread>> {
        let thread = Thread::create(self, self.stack_size(0))?;
        // SAFETY: the thread is new.
        unsafe { thread.claim() };
        Ok(thread)
    }
}
