//! Running a task: allocating a profile, restoring saved code, or compiling a method.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

use bytecode::Pc;
use compiler::env::Env;
use compiler::request::{self, Compiled, Request};

use super::env::Compilation;
use super::install::Product;
use super::pool::{Cause, Job, Task};
use super::reclaim::Allocation;
use super::{Happening, Jit, Refusal, State, stubs};
use crate::metadata::{Method, MethodRef};
use crate::runtime::{Running, panic_message};

/// What the compiler needs of the stack of a thread that does its own compiling.
pub(super) const LEAST_STACK: usize = 384 << 10;

impl Jit {
    /// Gives a method its profile, unless it has one or cannot have one.
    pub(super) fn allocate_profile(&self, state: &mut State, method: MethodRef) -> Allocation {
        let Some(bytes) = profile_bytes(&method).filter(|_| !method.counters.has_profile()) else {
            return Allocation::Done;
        };
        let Some(words) = self.cache.allocate_data(bytes) else { return Allocation::NoRoom };
        method.counters.profile.store(words.as_ptr().cast(), Release);
        state.note_allocation(method, bytes);
        state.log.cache_changed(self.cache.stats());
        state.report(method, Happening::Profile { hotness: method.hotness(), bytes: bytes as u32 });
        Allocation::Done
    }

    /// Runs a task, and records why if it is refused. This is a safepoint.
    pub(super) fn run(&self, t: &Running, task: &Task) -> Result<(), Refusal> {
        // A panic must not end a compiler thread, or leave its task unfinished for those who wait.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.attempt(t, task)))
            .unwrap_or_else(|panic| Err(Refusal::Failed(panic_message(&*panic).into())));
        if let (Job::Compile { osr, .. }, Err(refusal)) = (task.job, &outcome)
            && refusal.is_final()
            // Its library may be loaded yet.
            && !task.method.is_native()
        {
            self.state.lock().record(task.method).given_up.push(osr);
        }
        outcome.inspect_err(|refusal| self.state.lock().refuse(task.method, refusal.clone()))
    }

    fn attempt(&self, t: &Running, task: &Task) -> Result<(), Refusal> {
        match task.job {
            Job::Profile => self.retry_with_room(t, task, profile_bytes(&task.method).unwrap_or(0), || {
                Ok(self.allocate_profile(&mut self.state.lock(), task.method))
            }),
            Job::Restore { .. } => self.restore(t, task).map(drop),
            Job::Compile { tier, osr, cause } => {
                if !self.is_still_wanted(t, task, osr, cause)? || self.is_left_to_image(t, task, osr, cause)? {
                    return Ok(());
                }
                let tier = self.choose_tier(t, task, osr, cause, tier)?;
                if stubs::is_jni(&task.method) {
                    return self.install_stub(t, task, cause);
                }
                let is_lean = self.should_be_lean(task.method, tier, cause);
                let request = Request { tier, osr, is_lean, ..self.request(t, task.method) };
                self.compile_and_install(t, task, &request, cause)
            }
        }
    }

    pub(super) fn request(&self, t: &Running, method: MethodRef) -> Request {
        let state = self.state.lock();
        Request {
            method: method.id(),
            tier: state.options.max_tier,
            osr: None,
            disabled_passes: state.options.disabled_passes.clone(),
            check: t.vm().config.stress.verify,
            listing: None,
            is_lean: false,
            is_saved: false,
            has_threads: self.has_threads.load(Relaxed),
        }
    }

    /// False if the method has got such code since the task was made.
    fn is_still_wanted(&self, t: &Running, task: &Task, osr: Option<Pc>, cause: Cause) -> Result<bool, Refusal> {
        let mut state = self.state.lock();
        if state.record(task.method).is_served(osr, cause) {
            return Ok(false);
        }
        state.check_permission([task.method])?;
        if state.pressure.is_full && !task.may_collect && !state.is_collection_due() {
            return Err(Refusal::CacheFull);
        }
        check_stack(t)?;
        Ok(true)
    }

    fn compile_and_install(&self, t: &Running, task: &Task, request: &Request, cause: Cause) -> Result<(), Refusal> {
        if !self.is_still_wanted(t, task, request.osr, cause)? {
            return Ok(());
        }
        let mut env = Compilation::new(t, task.method);
        env.probes = self.probes(task.method, request, cause);
        let started = Instant::now();
        env.may_wait = cause == Cause::Precompile && self.state.lock().saved.profiles.contains_key(&task.method);
        let request = &Request { is_saved: self.is_worth_saving(task.method, request, &env), ..request.clone() };
        let compiled = match self.compile_with(t, &env, request) {
            Err(Refusal::Premature) if !self.wait_for_classes(task.method, env.uninitialized.take()) => {
                return self.compile_and_install(t, task, request, cause);
            }
            outcome => outcome?,
        };
        match self.install_with_room(t, task, Product::new(request, &env, cause, compiled, started.elapsed())) {
            // The recursion ends, since the next compilation does not make the refuted guess.
            Err(Refusal::Outdated) if self.state.lock().has_refuted(&env) => {
                self.compile_and_install(t, task, request, cause)
            }
            outcome => outcome,
        }
    }

    /// Whether this is the code that the method would get in any run. A profile has addresses of this one.
    fn is_worth_saving(&self, method: MethodRef, request: &Request, env: &Compilation) -> bool {
        let mut state = self.state.lock();
        let options = state.options.clone();
        let is_on_its_way = env.probes.recording.is_some() || (env.probes.counts && !request.is_lean);
        state.image_in_force().is_some() && !is_on_its_way && request.tier == state.record(method).next_tier(&options)
    }

    /// Runs the compiler with the thread blocked, so that it delays no safepoint.
    pub(super) fn compile_with(&self, t: &Running, env: &Compilation, request: &Request) -> Result<Compiled, Refusal> {
        check_stack(t)?;
        let compile = || catch_unwind(AssertUnwindSafe(|| self.run_compiler(env, request)));
        // SAFETY: a compilation has no token and no handle. It enters the VM anew for each answer.
        let outcome = unsafe { t.thread().blocked(compile) };
        // A panic may have kept the compiler from saying so.
        env.end_inlining();
        match outcome {
            Ok(Ok(compiled)) => Ok(compiled),
            Ok(Err(request::Refusal::NoBody)) => Err(Refusal::NoBody),
            Ok(Err(request::Refusal::TooLarge)) => Err(Refusal::TooLarge),
            Ok(Err(request::Refusal::Premature)) => Err(Refusal::Premature),
            Ok(Err(request::Refusal::Internal(message))) => Err(Refusal::Failed(message.into())),
            Err(panic) => Err(Refusal::Failed(panic_message(&*panic).into())),
        }
    }

    /// Not inlined, since even its own frame is large.
    #[inline(never)]
    fn run_compiler(&self, env: &Compilation, request: &Request) -> Result<Compiled, request::Refusal> {
        let idle = self.compilers.lock().pop();
        let mut compiler = idle.unwrap_or_default();
        let outcome = compiler.compile(env, request);
        self.compilers.lock().push(compiler);
        outcome
    }
}

fn check_stack(t: &Running) -> Result<(), Refusal> {
    if t.carrier().native_stack.left() < LEAST_STACK { Err(Refusal::ShortStack) } else { Ok(()) }
}

/// The size of a method's profile, if it can have one.
pub(super) fn profile_bytes(method: &Method) -> Option<usize> {
    Some(method.translation.get()?.program.profile_words()? * size_of::<u64>())
}
