//! Linking (verification, JVMS 5.4.1) and initialisation (5.5).

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytecode::{Access, ClassError, ClassFacts, Hierarchy, Op};
use layout::class::INITIALIZED;

use super::{Class, ClassRef};
use crate::{JResult, MethodRef, Obj, Thread, Thrown, args};

const LOADED: u8 = 0;
const LINKED: u8 = 1;
const INITIALIZING: u8 = 2;
const FAILED: u8 = 3;

#[derive(Default)]
pub(super) struct Progress {
    /// The thread that is running the initialiser.
    initializer: u32,
    waiters: Vec<Arc<Thread>>,
    /// Whether the class's own initialiser has started.
    has_run: bool,
}

/// Answers a verifier as the loader of `class` would, whether the thread is running or blocked. A failure to load stays
/// pending on the thread.
pub(crate) struct Verification<'t> {
    pub thread: &'t Thread,
    pub class: ClassRef,
}

impl Verification<'_> {
    fn ask<R>(&self, name: &str, question: impl FnOnce(ClassRef) -> R) -> Result<R, ClassError> {
        // A verifier may carry on after a class that it could not get.
        let load = |t: &Thread| {
            t.has_exception().then(|| t.catch()).transpose()?;
            self.class.peek_class(t, name).map_or_else(|| self.class.load_named(t, name), Ok)
        };
        self.thread.enter(|t| load(t).map(question)).map_err(|_| ClassError::Missing(name.into()))
    }
}

impl Hierarchy for Verification<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        self.ask(name, |class| {
            let superclass = class.superclass.map(|superclass| superclass.name.clone());
            ClassFacts { superclass, is_interface: class.is_interface() }
        })
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError> {
        self.ask(class, |class| {
            let member = if descriptor.starts_with('(') {
                class.find_method(name, descriptor).map(|method| (method.access, method.holder))
            } else {
                class.find_field(name, descriptor).map(|field| (field.access, field.holder))
            };
            member.is_some_and(|(access, holder)| {
                access.contains(Access::PROTECTED) && !holder.is_in_package_of(&self.class)
            })
        })
    }

    fn holder(&mut self, class: &str, name: &str, descriptor: &str) -> Result<Option<bytecode::Name>, ClassError> {
        self.ask(class, |class| class.holder_of(name, descriptor).map(|holder| holder.name.clone()))
    }
}

impl Class {
    /// Runs a front end's check or translation, and throws what it reports.
    pub(crate) fn with_hierarchy<T>(
        &self,
        t: &Thread,
        work: impl FnOnce(&mut dyn Hierarchy) -> Result<T, ClassError>,
    ) -> JResult<T> {
        let outcome = work(&mut Verification { thread: t, class: ClassRef::new(self) });
        if t.has_exception() && !matches!(outcome, Err(ClassError::Missing(_))) {
            t.catch()?;
        }
        outcome.map_err(|error| t.throw_class_error(&self.name, error))
    }

    pub fn is_linked(&self) -> bool {
        self.info().state.load(Ordering::Acquire) != LOADED
    }

    /// Verifies the class and its supertypes. Threads that race each do the work.
    pub fn link(&self, t: &Thread) -> JResult<()> {
        let Some(definition) = self.definition().filter(|_| !self.is_linked()) else { return Ok(()) };
        t.check_stacks()?;
        self.superclass.iter().chain(&self.interfaces).try_for_each(|parent| parent.link(t))?;
        if !self.loader.is_boot() {
            // A large class takes milliseconds, for which a collection should not have to wait.
            self.with_hierarchy(t, |hierarchy| t.blocked(|| definition.body.verify(definition, hierarchy)))?;
            self.constrain_overrides().map_err(|error| error.throw(t))?;
        }
        let _ = self.info().state.compare_exchange(LOADED, LINKED, Ordering::Release, Ordering::Relaxed);
        Ok(())
    }

    /// Returns once the class is initialised, or is being initialised by this thread.
    #[inline]
    pub fn initialize(&self, t: &Thread) -> JResult<()> {
        if self.is_initialized() { Ok(()) } else { t.scope(|t| self.initialize_slowly(t)) }
    }

    fn initialize_slowly(&self, t: &Thread) -> JResult<()> {
        t.check_stacks()?;
        self.link(t)?;
        let state = &self.info().state;
        loop {
            let mut progress = self.progress.lock();
            match state.load(Ordering::Acquire) {
                INITIALIZED => return Ok(()),
                INITIALIZING if progress.initializer == t.id => return Ok(()),
                INITIALIZING => progress.waiters.push(t.shared()),
                FAILED => {
                    drop(progress);
                    return Err(self.throw_failed_before(t)?);
                }
                _ => {
                    progress.initializer = t.id;
                    state.store(INITIALIZING, Ordering::Release);
                    break;
                }
            }
            drop(progress);
            t.park(None)?;
        }
        t.initializing.update(|depth| depth + 1);
        let outcome = t.uninterrupted(self.is_library, || self.run_initializers(t));
        t.initializing.update(|depth| depth - 1);
        let failed = if self.may_try_again(t) { LINKED } else { FAILED };
        let mut progress = self.progress.lock();
        state.store(if outcome.is_ok() { INITIALIZED } else { failed }, Ordering::Release);
        std::mem::take(&mut progress.waiters).iter().for_each(|waiter| waiter.wake());
        drop(progress);
        outcome.inspect(|()| t.vm.jit.class_initialized(t, ClassRef::new(self)))
    }

    /// In the child of a fork. An initialiser that another thread was running starts again: the child has no other way to the class.
    pub(crate) fn forget_threads_but(&self, t: &Thread) {
        if self.info().state.load(Ordering::Acquire) == INITIALIZING {
            let mut progress = self.progress.lock();
            progress.waiters.clear();
            if progress.initializer != t.id {
                progress.has_run = false;
                self.info().state.store(LINKED, Ordering::Release);
            }
        }
    }

    fn run_initializers(&self, t: &Thread) -> JResult<()> {
        let mirror = self.mirror(t);
        for (field, definition) in self.fields.iter().zip(self.definition().map_or(&[][..], |class| &class.fields)) {
            if let Some(constant) = definition.initial.as_ref().filter(|_| field.is_static()) {
                t.scope(|t| {
                    mirror.store(field, t.resolve_constant(ClassRef::new(self), constant)?);
                    Ok(())
                })?;
            }
        }
        let outcome = self.initialize_supertypes(t).and_then(|()| {
            self.has_finalizer.store(self.needs_finalizer(t)?, Ordering::Relaxed);
            let Some(initializer) = self.initializer() else { return Ok(()) };
            self.progress.lock().has_run = true;
            t.call(initializer, &[])
        });
        let is_own_fault = || !self.may_try_again(t) && !t.carries_stop();
        outcome.or_else(|thrown| Err(if is_own_fault() { self.record_failure(t, t.catch()?)? } else { thrown }))
    }

    fn initializer(&self) -> Option<MethodRef> {
        self.declared_method("<clinit>", "()V").filter(|method| method.parameters.is_empty())
    }

    /// Whether initialisation may start again after what is in flight. A program's initialiser never runs twice. The
    /// library's does after a stop or a lack of stack or heap: the VM outlives the call, and would be of little use
    /// with part of its library broken for good.
    fn may_try_again(&self, t: &Thread) -> bool {
        // SAFETY: the exception is a root.
        let thrown = unsafe { t.nullable(t.info.exception.get()) };
        let is_shortage = |thrown: Obj| {
            matches!(&*thrown.class().name, "java/lang/StackOverflowError" | "java/lang/OutOfMemoryError")
        };
        let is_stopped = t.aborting().is_some() || t.carries_stop();
        if self.is_library {
            is_stopped || thrown.is_some_and(is_shortage)
        } else {
            is_stopped && !self.progress.lock().has_run
        }
    }

    fn initialize_supertypes(&self, t: &Thread) -> JResult<()> {
        if self.is_interface() {
            return Ok(());
        }
        self.superclass.map_or(Ok(()), |superclass| superclass.initialize(t))?;
        let has_defaults =
            |interface: &&ClassRef| interface.methods.iter().any(|method| !method.is_abstract() && !method.is_static());
        self.all_interfaces.iter().filter(has_defaults).try_for_each(|interface| interface.initialize(t))
    }

    fn needs_finalizer(&self, t: &Thread) -> JResult<bool> {
        let inherited = self.superclass.is_some_and(|superclass| superclass.has_finalizer.load(Ordering::Relaxed));
        match self.declared_method("finalize", "()V").filter(|method| method.is_virtual() && !self.is_interface()) {
            Some(method) if method.is_native() || method.is_abstract() => Ok(true),
            Some(method) => Ok(!matches!(method.get().program(t)?.body.code.ops[..], [Op::Return { .. }])),
            None => Ok(inherited),
        }
    }

    /// Throws what the initialiser threw, and keeps a summary that holds on to none of its objects.
    fn record_failure(&self, t: &Thread, thrown: Obj) -> JResult<Thrown> {
        const WRAPPER: &str = "java/lang/ExceptionInInitializerError";
        if !t.vm.is_booted() {
            return Ok(t.throw_object(thrown));
        }
        let message =
            thrown.get::<Option<Obj>>("detailMessage").map_or(String::new(), |text| format!(": {}", text.text()));
        let thread = t.object().and_then(|thread| thread.get::<Option<Obj>>("name")).map_or(String::new(), Obj::text);
        let summary = format!("Exception {}{message} [in thread \"{thread}\"]", thrown.class().java_name());
        self.mirror(t).set("<initialization error>", t.new_exception(WRAPPER, Some(&summary))?);
        if thrown.is_instance_of(&*t.boot_class("java/lang/Error")?) {
            return Ok(t.throw_object(thrown));
        }
        Ok(t.throw_object(t.construct(WRAPPER, "(Ljava/lang/Throwable;)V", args![thrown])?))
    }

    fn throw_failed_before(&self, t: &Thread) -> JResult<Thrown> {
        let cause = self.mirror(t).get::<Option<Obj>>("<initialization error>");
        let reason = if cause.is_some() { "" } else { ": its initialiser was stopped before it had finished" };
        let message = format!("Could not initialize class {}{reason}", self.java_name());
        let error = t.new_exception("java/lang/NoClassDefFoundError", Some(&message))?;
        if let Some(cause) = cause {
            error.set("cause", cause);
        }
        Ok(t.throw_object(error))
    }
}
