//! The token that says: this thread runs inside the VM, in this handle scope.
//!
//! It is only ever lent, as `t: &Running`, and cannot cross to another thread:
//!
//! ```compile_fail,E0277
//! fn share(t: &tierup_vm::Running) {
//!     std::thread::scope(|threads| drop(threads.spawn(|| t.poll())));
//! }
//! ```
//!
//! It is also the [`Scope`] in which new handles are made. Its own methods concern only the thread: its scopes, its
//! stacks, its exception and its polls.

use std::ops::{ControlFlow, Deref};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::carrier::Carrier;
use super::java_stack::JavaStack;
use super::{Activation, JResult, STACK_RESERVE, Thread, Vm, walk};
use crate::object::{Obj, Scope};
use crate::sync::Finally;

pub struct Running {
    scope: Scope,
    thread: NonNull<Thread>,
}

impl Deref for Running {
    type Target = Scope;

    #[inline]
    fn deref(&self) -> &Scope {
        &self.scope
    }
}

impl Thread {
    /// Runs `work` inside the VM, in a new scope. Panics unless the caller is the OS thread that attached as this one.
    #[inline]
    pub fn enter<R>(&self, work: impl FnOnce(&Running) -> R) -> R {
        let carrier = self.carrier();
        assert!(carrier.is_current(), "a thread can only enter as itself, and not once it is detached");
        let was_running = carrier.is_running.load(Ordering::Relaxed);
        if !was_running {
            self.vm().safepoints.start_running(carrier);
        }
        let _restore = Finally(|| carrier.is_running.store(was_running, Ordering::Release));
        // SAFETY: the caller is this thread, and is now running.
        unsafe { self.scope(work) }
    }

    /// Makes the token where there is none at hand: in the interpreter's fast loop, and below compiled code.
    ///
    /// # Safety
    /// The caller is this thread, and is running.
    #[inline]
    pub(crate) unsafe fn scope<R>(&self, work: impl FnOnce(&Running) -> R) -> R {
        // SAFETY: passed on. The thread outlives the token, which is only lent, and is dropped at the end of this call.
        let token = Running { scope: unsafe { Scope::new(&self.stack().handles) }, thread: NonNull::from(self) };
        // SAFETY: the token is a local that is never moved, and the scopes opened in `work` end before it does.
        unsafe { token.scope.open() };
        work(&token)
    }
}

impl Running {
    /// Runs `work`, and then releases the handles that it made through the new token. Every native runs in a scope; a
    /// loop that makes handles needs its own.
    #[inline]
    pub fn scope<R>(&self, work: impl FnOnce(&Running) -> R) -> R {
        // SAFETY: the token is the proof.
        unsafe { self.thread().scope(work) }
    }

    #[inline]
    pub fn thread(&self) -> &Thread {
        // SAFETY: the thread outlives its tokens.
        unsafe { self.thread.as_ref() }
    }

    #[inline]
    pub fn vm(&self) -> &Arc<Vm> {
        self.thread().vm()
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.thread().id()
    }

    #[inline]
    pub(crate) fn carrier(&self) -> &Carrier {
        self.thread().carrier()
    }

    #[inline]
    pub(crate) fn stack(&self) -> &JavaStack {
        self.thread().stack()
    }

    /// What `Thread.currentThread` returns: the virtual thread that is mounted, or else [`Running::object`].
    pub fn current_thread(&self) -> Option<Obj<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.nullable(self.carrier().info.current.get()) }
    }

    /// Mounts a virtual thread, or unmounts it if `thread` is the platform thread again.
    pub fn set_current_thread(&self, thread: Obj) {
        self.carrier().info.current.set(thread.raw());
    }

    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.carrier().info.current != self.carrier().info.object
    }

    /// The platform thread's `java.lang.Thread`, which the VM's own threads lack.
    pub fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.nullable(self.carrier().info.object.get()) }
    }

    /// Visits the thread's activations, innermost first. On a virtual thread they end with its own. `visit` must not reach
    /// a safepoint.
    pub fn walk<B>(&self, visit: impl FnMut(Activation) -> ControlFlow<B>) -> Option<B> {
        let mount = self.stack().mount.get();
        walk::activations(self.thread(), if mount.is_virtual { mount.entry } else { std::ptr::null() }, visit)
    }

    /// Throws `StackOverflowError` if either stack is at its limit. Any recursion that input can deepen calls this.
    #[inline]
    pub fn check_stacks(&self) -> JResult<()> {
        if self.thread().is_out_of_stack() { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }

    /// Runs `work` with a little more of both stacks, unless it already has that.
    pub(crate) fn with_stack_reserve<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let carrier = self.carrier();
        let stack = self.stack();
        if stack.is_in_reserve.replace(true) {
            return None;
        }
        let native_limit = carrier.native_stack.limit.get();
        let frame_limit = stack.frame_limit.get();
        carrier.set_stack_limit(native_limit - carrier.native_stack.loan.get());
        stack.frame_limit.set(frame_limit.wrapping_byte_add(STACK_RESERVE / 2));
        let _restore = Finally(|| {
            carrier.set_stack_limit(native_limit);
            stack.frame_limit.set(frame_limit);
            stack.is_in_reserve.set(false);
        });
        Some(work())
    }
}
