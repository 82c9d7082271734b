//! One virtual machine. All state hangs off this struct, so any number can share a process.

use std::any::{Any, TypeId};
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytecode::{Bytes, Code, Pc};
use classfile::Image;
use heap::Heap;
use rustc_hash::FxHashMap;

use crate::class::{ClassSpace, Classes};
use crate::gc::Collector;
use crate::jit::{self, Jit};
use crate::native::{Binding, Bindings};
use crate::object::{Globals, Interned};
use crate::thread::{Monitors, Threads};
use crate::{BootError, ClassRef, Flags, JResult, Known, Lock, MethodRef, Thread, Value};

/// The rare events to make frequent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    pub gc: bool,
    pub deopt: bool,
    pub code_cache: bool,
    /// Whether to check the IR after each pass, and the heap before each full collection.
    pub verify: bool,
}

/// The program that embeds the VM.
pub trait Host: Any + Send + Sync {
    /// Serves [`crate::Requests::HOST`] on the thread that it was made of. It may start an abort.
    fn poll(&self, _thread: &Thread) -> JResult<()> {
        Ok(())
    }

    /// Runs `wait`, in which the thread, already blocked, may wait for long.
    fn while_waiting(&self, _thread: &Thread, wait: &mut dyn FnMut()) {
        wait();
    }

    /// Runs a method in its place (see [`crate::intercept`]). The result must be of the method's type.
    fn intercept<'t>(&self, thread: &'t Thread, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        thread.call(thread.original(method, false), arguments)
    }

    /// The stepped copy of `method` is about to run the operation at `pc`. It may fail only by an abort.
    fn step(&self, _thread: &Thread, _method: MethodRef, _code: &Code, _pc: Pc) -> JResult<()> {
        Ok(())
    }

    /// The value, of type `_ty`, of a stub's static field, if the stub has one of that name.
    fn stub_field<'t>(
        &self,
        _thread: &'t Thread,
        _stub: ClassRef,
        _name: &str,
        _ty: ClassRef,
    ) -> JResult<Option<Value<'t>>> {
        Ok(None)
    }

    /// Memory is short: collects the host's garbage, which may hold Java objects. Returns whether there may have been any.
    fn reclaim(&self, _thread: &Thread) -> bool {
        false
    }

    /// A class is complete, and none of its code has run. This may be a safepoint, but must run no Java.
    fn class_defined(&self, _thread: &Thread, _class: ClassRef) {}

    /// The classes for which `is_dead` holds are about to be freed. The world is stopped.
    fn classes_unloading(&self, _is_dead: &dyn Fn(ClassRef) -> bool) {}

    /// A thread that Java started has run its last Java, and is blocked.
    fn thread_ended(&self, _thread: &Thread) {}

    /// Java has ended the VM. Other threads may still be stuck outside it.
    fn halted(&self) {}

    /// Takes some of what Java writes to descriptor 1 or 2, and says how much. The thread is blocked.
    /// To have it poll and try again, fail with `Interrupted`.
    fn write(&self, descriptor: i32, bytes: &[u8]) -> std::io::Result<usize>;

    /// Supplies what Java reads from descriptor 0, by the rules of [`Host::write`].
    fn read(&self, buffer: &mut [u8]) -> std::io::Result<usize>;

    /// Whether descriptor 0, 1 or 2 leads to the process's own, so that Java may use it as any open file.
    fn is_process_stream(&self, _descriptor: i32) -> bool {
        false
    }

    /// The process's descriptor that a child can inherit for Java's 0, 1 or 2, if there is one. The thread is blocked.
    fn inheritable_stream(&self, descriptor: i32) -> Option<RawFd> {
        Some(descriptor)
    }
}

#[derive(Clone)]
pub struct Config {
    pub java_home: PathBuf,
    /// System properties, `java.class.path` among them.
    pub properties: Vec<(String, String)>,
    pub max_heap: usize,
    /// What `-Xss` asks for each thread, or zero.
    pub stack_size: usize,
    /// Whether `assert` is checked outside the class library.
    pub assertions: bool,
    pub flags: Flags,
    pub stress: Stress,
    pub seed: u64,
    pub jit: jit::Options,
    pub natives: Vec<&'static [Binding]>,
    pub host: Arc<dyn Host>,
}

pub struct Vm {
    pub config: Config,
    pub jit: Jit,
    pub heap: Heap,
    /// The mapped `lib/modules`.
    pub image_bytes: Bytes,
    pub image: Image,
    pub classes: Classes,
    pub(crate) space: ClassSpace,
    pub(crate) threads: Threads,
    pub(crate) monitors: Monitors,
    pub(crate) collector: Collector,
    pub(crate) globals: Arc<Globals>,
    pub(crate) interned: Interned,
    pub(crate) bindings: Bindings,
    pub(crate) known: OnceLock<Known>,
    pub(crate) handle_fields: OnceLock<crate::invoke::HandleFields>,
    pub(crate) booted: AtomicBool,
    extensions: Lock<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Vm {
    /// A VM with no classes and no threads.
    pub(crate) fn new(config: Config) -> Result<Arc<Vm>, BootError> {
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
        let space = ClassSpace::new()?;
        let heap = Heap::new(config.max_heap, space.base())?;
        heap.set_poison(config.stress.gc);
        Ok(Arc::new(Vm {
            jit: Jit::new(&config)?,
            bindings: Bindings::new(&config.natives),
            config,
            heap,
            image_bytes,
            image,
            classes: Classes::default(),
            space,
            threads: Threads::default(),
            monitors: Monitors::default(),
            collector: Collector::default(),
            globals: Arc::default(),
            interned: Interned::default(),
            known: OnceLock::new(),
            handle_fields: OnceLock::new(),
            booted: AtomicBool::new(false),
            extensions: Lock::default(),
        }))
    }

    #[inline]
    pub fn known(&self) -> &Known {
        self.known.get().expect("the core classes are loaded before anything runs")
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
}
