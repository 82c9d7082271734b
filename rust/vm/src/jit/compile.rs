//! Running a task: allocating a profile, or compiling a method and installing its code.
//!
//! The compiler runs while the program goes on, so what it assumed may no longer hold when it has finished. Installing
//! checks all of that again under the locks that would change it, and has no safepoint between the check and the store
//! of the entry point.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::{Duration, Instant};

use bytecode::Pc;
use code_cache::Reservation;
use compiler::env::Env;
use compiler::request::{self, Compiled, Request};
use layout::Ref;
use layout::class::MethodId;

use super::code::Life;
use super::env::Compilation;
use super::pool::{Cause, Job, Task};
use super::probes::Probing;
use super::reclaim::Allocation;
use super::{Code, Happening, Invalidation, Jit, Refusal, State, hierarchy, stubs};
use crate::metadata::{Method, MethodRef};
use crate::runtime::{Running, panic_message};

/// What the compiler needs of the stack of a thread that does its own compiling.
pub(super) const LEAST_STACK: usize = 384 << 10;

/// What the compiler made, and what installing it needs to know besides.
struct Product<'c> {
    request: &'c Request,
    env: &'c Compilation<'c>,
    cause: Cause,
    compiled: Compiled,
    time: Duration,
    /// How far into its room the code was written.
    padding: usize,
}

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
            Job::Compile { tier, osr, cause } => {
                if !self.is_still_wanted(t, task, osr, cause)? {
                    return Ok(());
                }
                let tier = self.choose_tier(t, task, osr, cause, tier)?;
                if stubs::is_jni(&task.method) {
                    return self.install_stub(t, task, cause);
                }
                let request = Request { tier, osr, ..self.request(t, task.method) };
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
        let compiled = match self.compile_with(t, &env, request) {
            Err(Refusal::Premature) if !self.wait_for_classes(task.method, env.uninitialized.take()) => {
                return self.compile_and_install(t, task, request, cause);
            }
            outcome => outcome?,
        };
        let mut product = Product { request, env: &env, cause, compiled, time: started.elapsed(), padding: 0 };
        product.compiled.roots.extend(env.unloadable_mirrors());
        let bytes = product.compiled.size().max(product.table_bytes());
        self.stress_cache(t);
        match self.retry_with_room(t, task, bytes, || self.install(t, task, &mut product)) {
            // The recursion ends, since the next compilation does not make the refuted guess.
            Err(Refusal::Outdated) if self.state.lock().has_refuted(&env) => {
                self.compile_and_install(t, task, request, cause)
            }
            outcome => outcome,
        }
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

    /// Puts the code into the cache and makes it the method's, if it is still right. No safepoint.
    fn install(&self, t: &Running, task: &Task, product: &mut Product) -> Result<Allocation, Refusal> {
        let _hierarchy = t.vm().classes.hierarchy.lock();
        let classes_agree = product.compiled.assumptions.iter().all(|assumption| hierarchy::holds(t, assumption));
        if !classes_agree || !product.env.all_call_sites(t, |site, target| site.confirm(target)) {
            return Err(Refusal::Outdated);
        }
        let embedded = product.embedded();
        if product.has_obsolete_body(task.method) {
            return Err(Refusal::Outdated);
        }
        let mut state = self.state.lock();
        state.check_permission([task.method])?;
        if state.has_refuted(product.env) || !Probing::of(&product.env.probes).suits(task.method) {
            return Err(Refusal::Outdated);
        }
        // SAFETY: the compilation keeps every class that it has named loaded.
        let method_of = |&id: &MethodId| unsafe { Method::from_id(id) };
        state.check_permission(embedded.iter().map(method_of)).map_err(|_| Refusal::Outdated)?;
        let Some(mut room) = self.cache.reserve(product.compiled.size(), product.table_bytes()) else {
            return Ok(Allocation::NoRoom);
        };
        product.write(&mut room);
        state.note_allocation(task.method, product.compiled.size());
        let frame_size = product.compiled.frame_size;
        let effects = product.compiled.report.parameter_effects;
        let code =
            Arc::new(product.describe(task.method, state.record(task.method).name.clone(), room.address(), embedded));
        room.commit(frame_size, code.clone());
        state.log.cache_changed(self.cache.stats());

        for method in code.summary.methods.iter().map(method_of) {
            let traps = state.records.get_mut(&method).into_iter().flat_map(|record| &mut record.traps);
            traps.for_each(|trap| trap.is_recompiled = true);
        }
        let record = state.record(task.method);
        record.effects = effects.or(record.effects);
        if code.osr.is_none() && !state.options.is_synchronous() {
            // What was counted during the wait must not make the last interpreted calls ask for OSR.
            let hotness = task.method.hotness().min(state.options.compile_threshold);
            task.method.counters.start_batch(hotness, state.options.sample_batch);
        }
        product.env.all_call_sites(t, |site, _| {
            state.watches.add(site, &code);
            true
        });
        self.describe_code(t, &mut state, std::slice::from_ref(&code));
        let has_other_tier = matches!(task.job, Job::Compile { tier, .. } if tier != code.tier);
        let is_by_policy = has_other_tier || code.inlining.iter().any(|call| call.is_by_policy());
        state.publish(code, product.cause, is_by_policy, task.hotness);
        Ok(Allocation::Done)
    }
}

impl Product<'_> {
    fn table_bytes(&self) -> usize {
        self.compiled.roots.len() * size_of::<Ref>() + self.compiled.sites.len()
    }

    fn embedded(&self) -> Vec<MethodId> {
        let inlined = self.compiled.report.inlining.iter().filter(|call| call.inlined).map(|call| call.callee);
        let mut methods: Vec<_> = self.compiled.summary.methods.iter().copied().chain(inlined).collect();
        methods.extend(self.env.leaves());
        // SAFETY: the compilation keeps every class that it has named loaded.
        let declared = Vec::from_iter(methods.iter().map(|&id| unsafe { Method::from_id(id) }.declared().id()));
        methods.extend(declared);
        methods.sort_unstable();
        methods.dedup();
        methods
    }

    /// Whether a call would begin in a body that an agent has replaced. A frame that has begun may go on in OSR code.
    fn has_obsolete_body(&self, root: MethodRef) -> bool {
        let inlined = self.compiled.report.inlining.iter().filter(|call| call.inlined).map(|call| call.callee);
        let mut entered = inlined.chain(self.env.leaves()).chain(self.request.osr.is_none().then(|| root.id()));
        // SAFETY: the compilation keeps every class that it has named loaded.
        entered.any(|id| unsafe { Method::from_id(id) }.is_obsolete())
    }

    fn write(&mut self, room: &mut Reservation<Code>) {
        let compiled = &self.compiled;
        let (roots, sites) = room.tables().split_at_mut(compiled.roots.len() * size_of::<Ref>());
        sites.copy_from_slice(&compiled.sites);
        for (root, &object) in roots.as_chunks_mut().0.iter_mut().zip(&compiled.roots) {
            *root = self.env.address_of(object).0.to_ne_bytes();
        }
        let table = roots.as_ptr() as usize;
        self.padding = compiled.place(room.address(), room.code());
        for relocation in &compiled.relocations {
            let address = (table + relocation.root as usize * size_of::<Ref>()).to_ne_bytes();
            room.code()[self.padding + relocation.offset as usize..][..address.len()].copy_from_slice(&address);
        }
    }

    /// Moves what must outlast the compilation into the code's own record.
    fn describe(&mut self, method: MethodRef, name: Arc<str>, address: usize, embedded: Vec<MethodId>) -> Code {
        use std::mem::take;
        let compiled = &mut self.compiled;
        Code {
            name,
            tier: self.request.tier,
            is_stub: false,
            osr_offset: self.request.osr.map(|pc| method.source_offset(pc)),
            address,
            size: compiled.size(),
            padding: self.padding,
            body_size: compiled.body_size,
            bytecode_size: method.bytecode_size(),
            compile_time: self.time,
            pass_times: take(&mut compiled.report.pass_times),
            peak_memory: compiled.report.peak_memory,
            method,
            osr: self.request.osr,
            probing: Probing::of(&self.env.probes),
            summary: take(&mut compiled.summary),
            positions: take(&mut compiled.positions),
            embedded,
            assumptions: take(&mut compiled.assumptions),
            inlining: take(&mut compiled.report.inlining),
            root_count: compiled.roots.len(),
            life: AtomicU8::new(Life::Current as u8),
            idle_collections: AtomicU32::new(0),
        }
    }
}

impl State {
    pub(super) fn check_permission(&self, methods: impl IntoIterator<Item = MethodRef>) -> Result<(), Refusal> {
        let disabled = (!self.options.enabled).then_some(Refusal::Disabled);
        disabled.or_else(|| methods.into_iter().find_map(|method| self.restriction(method))).map_or(Ok(()), Err)
    }

    /// Whether a guess that a compilation was free to make has failed since, in other code or in the interpreter.
    fn has_refuted(&self, compilation: &Compilation) -> bool {
        compilation.guesses.borrow().iter().any(|&(method, pc, reason)| self.has_trapped(method, pc, reason))
    }

    /// Makes committed code the method's own.
    pub(super) fn publish(&mut self, code: Arc<Code>, cause: Cause, is_by_policy: bool, hotness: u16) {
        if let Some(previous) = self.record(code.method).code_for(code.osr).cloned() {
            self.invalidate(&previous, Invalidation::Replaced);
        }
        for assumption in &code.assumptions {
            let dependents = self.dependents.entry(hierarchy::subject(assumption)).or_default();
            if !dependents.last().is_some_and(|last| Arc::ptr_eq(last, &code)) {
                dependents.push(code.clone());
            }
        }
        self.young_code.extend((code.root_count > 0).then(|| code.clone()));
        if let Some(perf_map) = &mut self.perf_map {
            perf_map.add(&code);
        }
        self.log.statistics.add_costs(&code);
        let compiled = Happening::Compile {
            tier: code.tier,
            osr: code.osr_offset,
            cause: cause.name(),
            is_by_policy,
            address: code.address,
            hotness,
            size: code.size as u32,
            bytecode: code.bytecode_size,
            inlined: code.inlining.iter().filter(|call| call.inlined).count() as u32,
        };
        self.log.add_timed(Some(&code.name), compiled, code.compile_time);

        let rank = (cause != Cause::Precompile && !code.is_counting()).then_some(self.log.statistics.compiled);
        let record = self.record(code.method);
        record.refusal = None;
        record.rank = record.rank.or(rank);
        if code.osr.is_some() {
            record.osr.push(code);
        } else {
            code.method.set_entry(code.address);
            record.code = Some(code);
        }
    }
}

fn check_stack(t: &Running) -> Result<(), Refusal> {
    if t.carrier().native_stack.left() < LEAST_STACK { Err(Refusal::ShortStack) } else { Ok(()) }
}

/// The size of a method's profile, if it can have one.
pub(super) fn profile_bytes(method: &Method) -> Option<usize> {
    Some(method.translation.get()?.program.profile_words()? * size_of::<u64>())
}
