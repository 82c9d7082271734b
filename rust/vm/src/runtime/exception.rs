//! Throwing and catching from Rust.
//!
//! The exception in flight is in the thread, and `Err(Thrown)` says that there is one. An abort
//! travels the same way, as a marker object that no handler matches. Rust cannot catch a stop
//! either.

use std::panic::{AssertUnwindSafe, catch_unwind};

use layout::Ref;

use super::ending::act_on_exhaustion;
use super::{Exception, Running, Thread, stop};
use crate::metadata::{Implicit, LinkError};
use crate::object::Obj;

/// Proof that the thread has an exception in flight.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

pub type JResult<T> = Result<T, Thrown>;

/// Why a thread is unwinding in the way that Java cannot catch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// The host asked for it, and knows why. Only this thread's current call ends.
    Host,
    /// `System.exit` or `Runtime.halt`, with its status.
    Exit(i32),
    Closed,
}

impl Thrown {
    /// For code that has seen the exception in the thread.
    pub(crate) const fn pending() -> Thrown {
        Thrown(())
    }
}

impl Running {
    #[inline]
    pub fn has_exception(&self) -> bool {
        self.carrier().has_exception()
    }

    pub fn throw_object(&self, exception: Obj) -> Thrown {
        self.carrier().info.exception.set(exception.raw());
        Thrown(())
    }

    /// Throws a new instance of a library class that has a constructor for a message.
    #[cold]
    pub fn throw(&self, class: &str, message: impl AsRef<str>) -> Thrown {
        self.throw_new(class, Some(message.as_ref()))
    }

    #[cold]
    pub fn throw_new(&self, class: &str, message: Option<&str>) -> Thrown {
        self.raise(Exception::New { class, message })
    }

    pub fn throw_link_error(&self, error: &LinkError) -> Thrown {
        self.throw(error.class, &error.message)
    }

    /// Has the layers above make the exception, which runs Java.
    pub(crate) fn raise(&self, exception: Exception) -> Thrown {
        self.scope(|t| (t.vm().upcalls.throw)(t, exception))
    }

    pub fn throw_null_pointer(&self) -> Thrown {
        self.raise(Exception::Implicit { kind: Implicit::NullPointer, message: None })
    }

    /// Throws the error that was allocated in advance.
    pub fn throw_out_of_memory(&self) -> Thrown {
        if let Some(halt) = act_on_exhaustion(self) {
            return halt;
        }
        let reserves = self.vm().collector.reserves.get().expect("the heap is too small for the class library");
        self.carrier().info.exception.set(reserves.out_of_memory.raw());
        Thrown(())
    }

    #[cold]
    pub(crate) fn throw_stack_overflow(&self) -> Thrown {
        self.with_stack_reserve(|| self.throw_new("java/lang/StackOverflowError", None)).unwrap_or_else(|| {
            let reserves = self.vm().collector.reserves.get().expect("the stack is too small for the class library");
            self.carrier().info.exception.set(reserves.stack_overflow.raw());
            Thrown(())
        })
    }

    /// Starts an unwind that Java cannot catch. The host's is a stop, which runs `finally` blocks.
    pub fn abort(&self, reason: Abort) -> Thrown {
        if reason == Abort::Host { stop::strike(self) } else { self.abort_at_once(reason) }
    }

    /// Starts an unwind that only releases monitors.
    pub(crate) fn abort_at_once(&self, reason: Abort) -> Thrown {
        let reserves = self.vm().collector.reserves.get().expect("nothing aborts a boot");
        self.stack().abort_reason.set(reason);
        self.carrier().info.exception.set(reserves.abort.raw());
        Thrown(())
    }

    /// The abort in flight, if what is in flight is one.
    pub fn aborting(&self) -> Option<Abort> {
        self.thread().aborting()
    }

    /// Takes the exception in flight. An abort stays in flight.
    pub fn catch(&self) -> JResult<Obj<'_>> {
        assert!(self.has_exception(), "no exception is in flight");
        match self.aborting() {
            Some(_) => Err(Thrown(())),
            // SAFETY: the exception is a root.
            None => Ok(unsafe { self.handle(self.carrier().info.exception.take()) }),
        }
    }

    /// Takes the exception in flight if it is an instance of this class of the library.
    pub fn catch_only(&self, class: &str) -> JResult<Obj<'_>> {
        let exception = self.catch()?;
        let is_instance = exception.class().lineage().any(|found| *found.name == *class);
        if is_instance { Ok(exception) } else { Err(self.throw_object(exception)) }
    }

    /// Ends whatever is in flight, an abort included. For the outermost caller.
    pub fn take_failure(&self) -> Result<Obj<'_>, Abort> {
        self.catch().map_err(|_| {
            stop::end(self);
            self.carrier().info.exception.set(Ref::NULL);
            self.stack().abort_reason.get()
        })
    }

    /// Turns a panic in `work` into an `InternalError`, before it can meet a compiled frame.
    #[inline]
    pub fn contain_panic<T>(&self, work: impl FnOnce() -> JResult<T>) -> JResult<T> {
        let frame = self.stack().frame.get();
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.stack().frame.set(frame);
            self.carrier().info.exception.set(Ref::NULL);
            if !self.vm().is_booted() {
                std::panic::resume_unwind(panic);
            }
            self.stack().nested_throws.set(0);
            Err(self.throw("java/lang/InternalError", panic_message(&*panic)))
        })
    }
}

/// The caller of these is this thread, and is running.
impl Thread {
    fn aborting(&self) -> Option<Abort> {
        let marker = self.vm().collector.reserves.get()?.abort.raw();
        if self.carrier().info.exception.get() == marker {
            return Some(self.stack().abort_reason.get());
        }
        stop::is_in_flight(self).then_some(Abort::Host)
    }

    /// Whether the ordinary rules decide which handler takes the exception in flight.
    pub(crate) fn is_catchable(&self) -> bool {
        self.stack().stopping.get().is_none() && self.aborting().is_none()
    }
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic")
}
