//! Making compiled or restored code a method's own.
//!
//! The compiler runs while the program goes on, so what it assumed may no longer hold when it has finished. Installing
//! checks all of that again under the locks that would change it, and has no safepoint between the check and the store
//! of the entry point.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::Duration;

use code_cache::Reservation;
use compiler::request::{Compiled, Request};
use layout::Ref;
use layout::class::MethodId;

use super::code::Life;
use super::env::Compilation;
use super::image::{Ticket, Variant};
use super::pool::{Cause, Job, Task};
use super::probes::Probing;
use super::reclaim::Allocation;
use super::record::Rank;
use super::{Code, Happening, Invalidation, Jit, Refusal, State, hierarchy};
use crate::metadata::{Method, MethodRef};
use crate::runtime::Running;

/// What the compiler made, and what installing it needs to know besides.
pub(super) struct Product<'c> {
    pub request: &'c Request,
    pub env: &'c Compilation<'c>,
    pub cause: Cause,
    pub compiled: Compiled,
    pub time: Duration,
    /// How far into its room the code was written.
    pub padding: usize,
    /// Its place in the image.
    pub ticket: Option<Ticket>,
}

impl Jit {
    /// This is a safepoint.
    pub(super) fn install_with_room(&self, t: &Running, task: &Task, mut product: Product) -> Result<(), Refusal> {
        product.compiled.roots.extend(product.env.unloadable_mirrors());
        let bytes = product.compiled.size().max(product.table_bytes());
        self.stress_cache(t);
        self.retry_with_room(t, task, bytes, || self.install(t, task, &mut product))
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
        // Threads restore code without taking turns.
        if product.cause == Cause::Saved
            && !state.record(task.method).gains_by(product.request.osr, product.request.is_lean)
        {
            return Ok(Allocation::Done);
        }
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
        if let Some(image) = state.image_in_force() {
            product.ticket.inspect(|&ticket| image.renew(ticket));
            let added = product
                .compiled
                .saved
                .take()
                .and_then(|bytes| image.add(task.method, Variant::of(product.request), bytes));
            product.ticket = product.ticket.or(added);
        }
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
        if code.osr.is_none()
            && !code.is_restored
            && product.cause != Cause::Promoted
            && !state.options.is_synchronous()
        {
            // What was counted during the wait must not make the last interpreted calls ask for OSR.
            let hotness = task.method.hotness().min(state.options.compile_threshold);
            task.method.counters.start_batch(hotness, state.options.sample_batch);
        }
        product.env.all_call_sites(t, |site, _| {
            state.watches.add(site, &code);
            true
        });
        self.describe_code(t, &mut state, std::slice::from_ref(&code));
        let has_other_tier = !code.is_restored && matches!(task.job, Job::Compile { tier, .. } if tier != code.tier);
        let is_by_policy = has_other_tier || code.inlining.iter().any(|call| call.is_by_policy());
        state.publish(code, product.cause, is_by_policy, task.hotness);
        Ok(Allocation::Done)
    }
}

impl<'c> Product<'c> {
    pub fn new(request: &'c Request, env: &'c Compilation, cause: Cause, compiled: Compiled, time: Duration) -> Self {
        Product { request, env, cause, compiled, time, padding: 0, ticket: None }
    }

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
            is_restored: self.cause == Cause::Saved,
            ticket: self.ticket,
            method,
            osr: self.request.osr,
            probing: Probing::of(&self.env.probes),
            summary: take(&mut compiled.summary),
            positions: take(&mut compiled.positions),
            embedded,
            assumptions: take(&mut compiled.assumptions),
            inlining: take(&mut compiled.report.inlining),
            root_count: compiled.roots.len(),
            parked_sites: Default::default(),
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
    pub(super) fn has_refuted(&self, compilation: &Compilation) -> bool {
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
        if !code.is_restored {
            self.log.statistics.add_costs(&code);
        }
        let compiled = Happening::Compile {
            tier: code.tier,
            osr: code.osr_offset,
            cause: cause.name(),
            is_lean: code.is_lean(),
            is_restored: code.is_restored,
            is_by_policy,
            address: code.address,
            hotness,
            size: code.size as u32,
            bytecode: code.bytecode_size,
            inlined: code.inlining.iter().filter(|call| call.inlined).count() as u32,
        };
        self.log.add_timed(Some(&code.name), compiled, code.compile_time);

        let has_earned_rank =
            !matches!(cause, Cause::Precompile | Cause::Saved) && (code.is_lean() || !code.is_counting());
        let rank =
            has_earned_rank.then_some(Rank { is_lean: code.is_lean(), compiled_before: self.log.statistics.compiled });
        let record = self.record(code.method);
        record.refusal = None;
        record.rank = record.rank.into_iter().chain(rank).min();
        if code.osr.is_some() {
            record.osr.push(code);
        } else {
            code.method.set_entry(code.address);
            record.code = Some(code);
        }
    }
}
