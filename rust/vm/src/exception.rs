//! Throwing and catching from Rust.
//!
//! The exception in flight is in the thread, and `Err(Thrown)` says that there is one. An abort
//! travels the same way, as a marker object that no handler matches. Rust cannot catch a stop
//! (`thread/stopping.rs`) either.

use std::panic::{AssertUnwindSafe, catch_unwind};

use layout::Ref;

use crate::{Class, Obj, Thread, args};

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

/// The exceptions that programs make operations throw in hot loops. Their constructors are cached.
#[derive(Clone, Copy)]
pub(crate) enum Implicit {
    NullPointer,
    Arithmetic,
    IndexOutOfBounds,
    ClassCast,
}

impl Implicit {
    pub const CLASSES: [&str; 4] = [
        "java/lang/NullPointerException",
        "java/lang/ArithmeticException",
        "java/lang/ArrayIndexOutOfBoundsException",
        "java/lang/ClassCastException",
    ];
}

impl Thrown {
    /// For code that has seen the exception in the thread.
    pub(crate) const fn pending() -> Thrown {
        Thrown(())
    }
}

impl Thread {
    #[inline]
    pub fn has_exception(&self) -> bool {
        !self.info.exception.get().is_null()
    }

    pub fn throw_object(&self, exception: Obj) -> Thrown {
        self.info.exception.set(exception.raw());
        Thrown(())
    }

    /// Throws a new instance of a library class that has a constructor for a message.
    #[cold]
    pub fn throw(&self, class: &str, message: impl AsRef<str>) -> Thrown {
        self.throw_new(class, Some(message.as_ref()))
    }

    #[cold]
    pub fn throw_new(&self, class: &str, message: Option<&str>) -> Thrown {
        self.scope(|t| t.new_exception(class, message).map_or_else(|thrown| thrown, |object| t.throw_object(object)))
    }

    pub fn new_exception(&self, class: &str, message: Option<&str>) -> JResult<Obj<'_>> {
        // Without this, a broken library would recurse while it reports being broken.
        assert!(self.nested_throws.get() < 16, "cannot construct {class}: {}", message.unwrap_or_default());
        assert!(self.vm.known.get().is_some(), "{class}: {}", message.unwrap_or_default());
        self.nested_throws.update(|depth| depth + 1);
        let exception = match message {
            Some(text) => {
                self.string(text).and_then(|text| self.construct(class, "(Ljava/lang/String;)V", args![text]))
            }
            None => self.construct(class, "()V", &[]),
        };
        self.nested_throws.update(|depth| depth - 1);
        exception
    }

    fn throw_implicit(&self, kind: Implicit, message: Option<&str>) -> Thrown {
        let construct = |t: &Thread| {
            let cached = &t.vm.known().implicit_constructors[kind as usize];
            let constructor = match cached.get() {
                Some(&constructor) => constructor,
                None => {
                    let class = t.boot_class(Implicit::CLASSES[kind as usize])?;
                    *cached.get_or_init(|| class.method_named("<init>(Ljava/lang/String;)V"))
                }
            };
            let exception = t.new_instance(constructor.holder)?;
            t.call::<()>(constructor, args![exception, message.map(|text| t.string(text)).transpose()?])?;
            Ok(t.throw_object(exception))
        };
        self.scope(construct).unwrap_or_else(|thrown| thrown)
    }

    pub fn throw_null_pointer(&self) -> Thrown {
        self.throw_implicit(Implicit::NullPointer, None)
    }

    pub fn throw_division_by_zero(&self) -> Thrown {
        self.throw_implicit(Implicit::Arithmetic, Some("/ by zero"))
    }

    pub fn throw_index_out_of_bounds(&self, index: i32, length: i32) -> Thrown {
        let message = format!("Index {index} out of bounds for length {length}");
        self.throw_implicit(Implicit::IndexOutOfBounds, Some(&message))
    }

    pub fn throw_array_store(&self, value: &Class) -> Thrown {
        self.throw("java/lang/ArrayStoreException", value.java_name())
    }

    pub fn throw_class_cast(&self, actual: &Class, target: &Class) -> Thrown {
        let [[from, here], [to, there]] = [actual, target].map(|class| {
            &**class.introduction.get_or_init(|| Box::new([class.java_name(), self.describe_place(class)]))
        });
        let message = if here == there {
            ["class ", from, " cannot be cast to class ", to, " (", from, " and ", to, " are in ", here, ")"].concat()
        } else {
            [
                "class ",
                from,
                " cannot be cast to class ",
                to,
                " (",
                from,
                " is in ",
                here,
                "; ",
                to,
                " is in ",
                there,
                ")",
            ]
            .concat()
        };
        self.throw_implicit(Implicit::ClassCast, Some(&message))
    }

    /// A class's module and loader, as error messages give them.
    pub fn describe_place(&self, class: &Class) -> String {
        self.scope(|t| {
            let name = class.module(t).and_then(|module| module.get::<Option<Obj>>("name"));
            let module = name.map_or("unnamed module".to_owned(), |name| format!("module {}", name.text()));
            format!("{module} of loader {}", class.loader.describe(t))
        })
    }

    /// Throws the error that was allocated in advance.
    pub fn throw_out_of_memory(&self) -> Thrown {
        if let Some(halt) = self.act_on_exhaustion() {
            return halt;
        }
        let error =
            self.vm.collector.reserves.get().expect("the heap is too small for the class library").out_of_memory;
        self.info.exception.set(error.raw());
        Thrown(())
    }

    #[cold]
    pub(crate) fn throw_stack_overflow(&self) -> Thrown {
        self.with_stack_reserve(|| self.throw_new("java/lang/StackOverflowError", None)).unwrap_or_else(|| {
            let reserves = self.vm.collector.reserves.get().expect("the stack is too small for the class library");
            self.info.exception.set(reserves.stack_overflow.raw());
            Thrown(())
        })
    }

    /// Starts an unwind that Java cannot catch. The host's is a stop, which runs `finally` blocks.
    pub fn abort(&self, reason: Abort) -> Thrown {
        if reason == Abort::Host { self.strike() } else { self.abort_at_once(reason) }
    }

    /// Starts an unwind that only releases monitors.
    pub(crate) fn abort_at_once(&self, reason: Abort) -> Thrown {
        let reserves = self.vm.collector.reserves.get().expect("nothing aborts a boot");
        self.abort_reason.set(reason);
        self.info.exception.set(reserves.abort.raw());
        Thrown(())
    }

    /// The abort in flight, if what is in flight is one.
    pub fn aborting(&self) -> Option<Abort> {
        let marker = self.vm.collector.reserves.get()?.abort.raw();
        if self.info.exception.get() == marker {
            return Some(self.abort_reason.get());
        }
        self.is_stop_in_flight().then_some(Abort::Host)
    }

    /// Whether the ordinary rules decide which handler takes the exception in flight.
    pub(crate) fn is_catchable(&self) -> bool {
        !self.is_stopping() && self.aborting().is_none()
    }

    /// Takes the exception in flight. An abort stays in flight.
    pub fn catch(&self) -> JResult<Obj<'_>> {
        assert!(self.has_exception(), "no exception is in flight");
        match self.aborting() {
            Some(_) => Err(Thrown(())),
            // SAFETY: the exception is a root.
            None => Ok(unsafe { self.handle(self.info.exception.take()) }),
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
            self.end_stop();
            self.info.exception.set(Ref::NULL);
            self.abort_reason.get()
        })
    }

    /// Turns a panic in `work` into an `InternalError`, before it can meet a compiled frame.
    #[inline]
    pub fn contain_panic<T>(&self, work: impl FnOnce() -> JResult<T>) -> JResult<T> {
        let frame = self.frame.get();
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.frame.set(frame);
            self.info.exception.set(Ref::NULL);
            if !self.vm.is_booted() {
                std::panic::resume_unwind(panic);
            }
            self.nested_throws.set(0);
            Err(self.throw("java/lang/InternalError", panic_message(&*panic)))
        })
    }
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic")
}
