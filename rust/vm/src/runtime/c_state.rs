//! What a VM and its threads keep for C code, and a thread's way to C and back.
//!
//! A thread in C is blocked, so nobody waits for it. Each JNI function makes it run for a moment. The `jni` module has
//! the operations.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{CLibraries, Running, Thread};
use crate::object::{CRefKind, Locals, Slots};
use crate::sync::Finally;

/// A thread's part. Its address is the `JNIEnv*` that C gets.
#[derive(Default)]
#[repr(C)]
pub struct Env {
    /// The address of JNI's function table, from the thread's first way to C.
    functions: Cell<usize>,
    /// Whether the host knows that the thread goes to C, and has not had it since.
    pub(crate) is_host_told: Cell<bool>,
    /// Whether C made this a thread of the VM.
    pub(crate) is_attached: AtomicBool,
    pub(crate) locals: Locals,
    pub(crate) extension: OnceCell<Box<dyn Any + Send>>,
}

/// The VM's part.
pub(crate) struct CState {
    /// Unset until the VM first needs them.
    pub libraries: OnceLock<&'static dyn CLibraries>,
    pub globals: Slots,
    pub weak_globals: Slots,
}

impl Default for CState {
    fn default() -> CState {
        CState {
            libraries: OnceLock::new(),
            globals: Slots::new(CRefKind::Global),
            weak_globals: Slots::new(CRefKind::Weak),
        }
    }
}

impl Thread {
    #[inline]
    pub fn env(&self) -> *const Env {
        std::ptr::from_ref(self).wrapping_byte_add(Thread::ENV_OFFSET).cast()
    }

    /// # Safety
    /// `env` came from [`Thread::env`], and that thread outlives the result.
    #[inline]
    pub unsafe fn of_env<'t>(env: *const Env) -> &'t Thread {
        // SAFETY: the caller's promise.
        unsafe { &*env.byte_sub(Thread::ENV_OFFSET).cast() }
    }

    /// Whether the caller is the OS thread that attached as this one.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.carrier().is_current()
    }

    /// Whether the caller is this thread, and is blocked in C, having come from Java or having been attached there. A
    /// thread that the host has sent to C is not, since the VM cannot know what it has done with the host's locks.
    #[inline]
    pub fn is_current_in_c(&self) -> bool {
        let came_from_java = || {
            // SAFETY: only the thread itself changes its frames' headers, and it always has a frame.
            let innermost = unsafe { &*self.stack().frame.get() };
            match innermost.method {
                Some(method) => method.is_native() && !innermost.is_intercepted(),
                None => innermost.caller.is_null() && self.is_attached_by_c(),
            }
        };
        self.is_current() && !self.carrier().is_running.load(Ordering::Relaxed) && came_from_java()
    }

    pub fn is_attached_by_c(&self) -> bool {
        self.carrier().c.is_attached.load(Ordering::Relaxed)
    }

    /// Whether an exception is in flight, which a thread may ask about itself without entering the VM.
    #[inline]
    pub fn has_exception_in_c(&self) -> bool {
        // SAFETY: a collection may be moving the exception, but writes no null in its place.
        self.is_current() && !unsafe { self.carrier().info.exception.as_ptr().read_volatile() }.is_null()
    }

    /// Blocks the thread for a stay in C.
    ///
    /// # Safety
    /// The caller is this thread. It uses no token or handle until it has returned from C.
    #[inline]
    pub(crate) unsafe fn leave_for_c(&self) {
        self.carrier().is_running.store(false, Ordering::Release);
        if !self.carrier().c.is_host_told.get() {
            self.tell_host();
        }
    }

    #[cold]
    fn tell_host(&self) {
        let env = &self.carrier().c;
        self.vm().config.host.entering_c(self);
        // A stub takes the flag to mean that the table is there too.
        if let Some(libraries) = self.vm().c.libraries.get() {
            env.functions.set(libraries.function_table());
            env.is_host_told.set(true);
        }
    }

    /// Runs `work` inside the VM, for C.
    ///
    /// # Safety
    /// [`Thread::is_current_in_c`] holds.
    #[inline]
    pub unsafe fn enter_from_c<R>(&self, work: impl FnOnce(&Running) -> R) -> R {
        self.vm().safepoints.return_from_c(self.carrier());
        // SAFETY: the caller is this thread, and the token is gone by then.
        let _leave = Finally(|| unsafe { self.leave_for_c() });
        // SAFETY: the thread is now running.
        unsafe { self.scope(work) }
    }
}
