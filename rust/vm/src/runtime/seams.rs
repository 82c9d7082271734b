//! Every way in which a lower layer calls a higher one. There are five.
//!
//! | Seam | Leads to | Because |
//! |---|---|---|
//! | [`Upcalls`] | The rest of this crate | Loading a class runs Java, throwing loads a class, and a poll may collect |
//! | [`Tiering`] | The JIT's driver | It hears of hot methods, new classes and collections |
//! | [`Host`] | The embedding program | It has the streams, the interruptions, and methods of its own |
//! | [`BootSearch`] | The natives for agents | Agents transform the boot loader's classes, and give it more |
//! | [`CLibraries`] | The `jni` crate | It has JNI's function table, and knows what the libraries export |

use std::any::Any;
use std::os::fd::RawFd;
use std::time::Instant;

use bytecode::{Code, MemberRef, Pc, Reg};
use heap::Heap;
use layout::Ref;
use layout::site::Reason;
use rustc_hash::FxHashSet;

use super::{CodeView, JResult, Running, Thread, Thrown, World};
use crate::arch::Exits;
use crate::metadata::{ClassRef, Classes, Implicit, MethodRef};
use crate::object::Value;

/// `boot` fills this in.
pub(crate) struct Upcalls {
    /// Where compiled code leaves for the runtime.
    pub exits: Exits<Thread>,
    /// Runs exactly this method, and gives its result as a register holds it.
    pub call: fn(&Running, MethodRef, &[Value]) -> JResult<u64>,
    /// Makes an exception and throws it.
    pub throw: fn(&Running, Exception) -> Thrown,
    /// Serves [`Requests::COLLECT`](super::Requests::COLLECT).
    pub collect_at_poll: fn(&Running),
    /// A collection has cleared references, for the library's threads to enqueue.
    pub wake_reference_threads: fn(&Running),
}

/// Defines the boot loader's class of this internal name, if there is a file for it. It may run Java.
pub type BootSearch = fn(&Running, &str) -> JResult<Option<ClassRef>>;

/// An exception that is yet to be made. Classes are the library's, by their internal names.
#[derive(Clone, Copy)]
pub(crate) enum Exception<'a> {
    New {
        class: &'a str,
        message: Option<&'a str>,
    },
    Implicit {
        kind: Implicit,
        message: Option<&'a str>,
    },
    /// No constructor runs, so it has no stack trace and takes no suppressed exceptions.
    Bare {
        class: &'a str,
    },
    HeapExhausted,
}

/// A frame that has left compiled code. `Reason::Invalidated` means that the code was not at fault.
pub(crate) struct Deoptimization {
    /// The code's `start`. It is not freed before the next safepoint.
    pub code: usize,
    pub reason: Reason,
    /// Where the speculation was made, which may be in an inlined method.
    pub method: MethodRef,
    pub pc: Pc,
}

/// What the JIT's driver is told and asked. A method that takes a [`Running`] may be a safepoint, and no other is.
///
/// In return the driver steers the interpreter by data: each method's entry point and counters, and each carrier's
/// weights.
pub(crate) trait Tiering: Any + Send + Sync {
    /// How many rows each inline cache has. It never changes.
    fn inline_cache_size(&self) -> usize;

    /// A thread is about to run Java; for the first thread, boot has ended.
    fn thread_started(&self, t: &Running);

    /// The countdown ran out at an entry. If the method has code afterwards, this very call runs it.
    fn on_entry(&self, t: &Running, method: MethodRef);

    /// The countdown ran out on a back edge to `header`. Returns the address of OSR code to enter.
    fn on_back_edge(&self, t: &Running, method: MethodRef, header: Pc) -> Option<usize>;

    /// The countdown ran out in baseline code, at its entry or at a loop's `header`. Returns whether the loop has
    /// OSR code, which the frame should leave for.
    fn on_baseline_batch(&self, t: &Running, method: MethodRef, header: Option<Pc>) -> bool;

    /// The interpreter is entering the code that `on_back_edge` returned.
    fn on_osr_entry(&self);

    /// A call came through `arch::aged_entry()`.
    fn on_aged_call(&self, method: MethodRef);

    /// Something happened at an operation that optimized code would assume never does: the interpreter saw it in a
    /// profiled method, or an exception is about to deoptimize a frame there.
    fn note_trap(&self, method: MethodRef, pc: Pc, reason: Reason);

    /// The interpreter's frames for a compiled one are complete.
    fn on_deoptimization(&self, classes: &Classes, event: Deoptimization);

    /// A class has joined its parents' `subtypes`, and cannot have instances yet.
    fn class_added(&self, t: &Running, class: ClassRef);

    fn class_initialized(&self, t: &Running, class: ClassRef);

    /// The code that contains a return address. It is valid until the next safepoint, and for as long as the address
    /// is on a stack.
    fn code_at(&self, address: usize) -> Option<CodeView<'_>>;

    /// Visits what compilations know and, unless the collection is `full`, the roots of code.
    fn visit_strong(&self, full: bool, visit: &mut dyn FnMut(&mut Ref));

    /// Visits the roots of code in a full collection. `visit` says whether the object is alive.
    fn visit_weak(&self, heap: &Heap, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool);

    /// `dead` will be freed on return: nothing may name those classes or their methods afterwards.
    fn after_full_collection(&self, world: &World, dead: &FxHashSet<ClassRef>);

    /// The heap has been collected, since `started`.
    fn note_pause(&self, started: Instant, is_full: bool);
}

/// What a VM has once it has loaded a native library.
///
/// # Safety
/// The table is JNI's, and what `find_function` gives is a JNI function for that method.
pub unsafe trait CLibraries: Sync {
    fn function_table(&self) -> usize;

    /// Looks a native up by name in the libraries of its loader. This may run Java.
    fn find_function(&self, t: &Running, method: MethodRef) -> JResult<Option<usize>>;
}

/// What a missing class is wanted as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Itself,
    Superclass,
    Interface,
}

/// The program that embeds the VM.
pub trait Host: Any + Send + Sync {
    /// Serves [`Requests::HOST`](super::Requests::HOST) on the thread that was asked. It may start an abort.
    fn poll(&self, _t: &Running) -> JResult<()> {
        Ok(())
    }

    /// Runs `wait`, in which the thread, already blocked, may wait for long.
    fn while_waiting(&self, _thread: &Thread, wait: &mut dyn FnMut()) {
        wait();
    }

    /// The thread, already blocked, goes to C, where it may stay for long. To keep such calls cheap, this is said again only
    /// after the thread has been blocked for some other reason.
    fn entering_c(&self, _thread: &Thread) {}

    /// C calls Java on a thread that has not come there from Java. If that is one of the host's, this runs `work` as a call
    /// of the host's own, or reports why it cannot, and returns true.
    fn call_for_c(&self, _work: &mut dyn FnMut(&Running) -> JResult<()>) -> bool {
        false
    }

    /// Runs a method in its place (see `intercept`). The result must be of the method's type.
    fn intercept<'t>(&self, t: &'t Running, method: MethodRef, _arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        Err(t.throw("java/lang/UnsatisfiedLinkError", format!("the host does not implement {}", *method)))
    }

    /// The stepped copy of `method` is about to run the operation at `pc`, with these live registers. It may fail
    /// only by an abort.
    fn step(&self, _t: &Running, _method: MethodRef, _code: &Code, _pc: Pc, _live: &[(Reg, Value)]) -> JResult<()> {
        Ok(())
    }

    /// The application's loader lacks a class of Android's framework. The host may define a stub for it now.
    fn supply_class(&self, _t: &Running, _name: &str, _need: Need) -> JResult<()> {
        Ok(())
    }

    /// Linking to a member of `_named` has failed with `thrown`, whose message the host may add to.
    fn link_failed(&self, _t: &Running, _named: ClassRef, _member: &MemberRef, thrown: Thrown) -> Thrown {
        thrown
    }

    /// The value, of type `_ty`, of a stub's static field, if the stub has one of that name.
    fn stub_field<'t>(
        &self,
        _t: &'t Running,
        _stub: ClassRef,
        _name: &str,
        _ty: ClassRef,
    ) -> JResult<Option<Value<'t>>> {
        Ok(None)
    }

    /// Memory is short: collects the host's garbage, which may hold Java objects. Returns whether there may have been
    /// any.
    fn reclaim(&self, _t: &Running) -> bool {
        false
    }

    /// A class is complete, and none of its code has run. This may be a safepoint, but must run no Java.
    fn class_defined(&self, _t: &Running, _class: ClassRef) {}

    /// The classes for which `is_dead` holds are about to be freed. The world is stopped.
    fn classes_unloading(&self, _is_dead: &dyn Fn(ClassRef) -> bool) {}

    /// A thread that Java or the JIT started, or that C attached, has done its last work, and is blocked.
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
