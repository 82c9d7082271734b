//! How the host steers the JIT. Whatever takes a thread may be a safepoint.

use std::fs::File;
use std::io;
use std::sync::Arc;

use bytecode::Pc;
use compiler::request::Tier;

use super::perf::PerfMap;
use super::pool::{Cause, Job, Task};
use super::reclaim::Depth;
use super::{Code, Hold, Invalidation, Jit, Options, Refusal};
use crate::metadata::{ClassRef, Method, MethodRef};
use crate::runtime::{JResult, Running};
use crate::{class, jni};

#[derive(Debug, thiserror::Error)]
#[error("the JIT is paused, so waiting for it would never end")]
pub struct Paused;

/// The target of a backward jump.
#[derive(Clone, Copy)]
pub struct Loop {
    method: MethodRef,
    header: Pc,
    /// That of its first operation, in the class file's or the DEX file's code.
    pub offset: u32,
}

impl Loop {
    /// Whether the loop begins there. A class file's jump goes to the loads that the first operation has absorbed.
    pub fn begins_at(&self, offset: u32) -> bool {
        let offsets = self.method.code().map_or(&[][..], |code| &code.offsets);
        offset <= self.offset && !offsets.iter().any(|other| (offset..self.offset).contains(other))
    }
}

impl Jit {
    /// Changes all but the capacities and the size of inline caches. Code that the new options exclude is discarded.
    pub fn set_options(&self, t: &Running, options: Options) -> io::Result<()> {
        t.stop_world(|world| {
            let mut guard = self.state.lock();
            let state = &mut *guard;
            self.set_debug_info(t, state, options.debug_info)?;
            if options.perf_map != state.perf_map.is_some() {
                state.perf_map = options.perf_map.then(|| self.open_perf_map()).transpose()?;
                self.cache.set_nameless(options.perf_map);
            }
            let Options { initial_capacity, max_capacity, inline_cache_size, .. } = *state.options;
            let options = Arc::new(Options { initial_capacity, max_capacity, inline_cache_size, ..options });
            state.options = options.clone();
            state.image.iter_mut().for_each(|image| image.follow_options(&options));
            state.pressure.start_epoch();
            state.records.iter_mut().for_each(|(method, record)| record.is_excluded = options.excludes(method));
            state.withdraw_stubs(|_, record, _| record.is_excluded);
            world.threads.iter().for_each(|thread| state.set_weights(thread));
            drop(guard);

            t.vm().classes.for_each_method(|method| method.counters.set_hotness(method.hotness(), 1));
            // SAFETY: code that is not dead names only loaded methods.
            let is_excluded =
                |code: &Code| code.embedded.iter().any(|&id| options.excludes(&*unsafe { Method::from_id(id) }));
            self.abandon_where(world, &Invalidation::Refused(Refusal::Excluded), is_excluded);
            if !options.enabled {
                self.pool.drop_tasks();
            }
            Ok(())
        })
    }

    pub(super) fn open_perf_map(&self) -> io::Result<PerfMap> {
        let mut perf_map = PerfMap::open()?;
        self.cache.for_each(|entry| perf_map.add(entry.owner()));
        Ok(perf_map)
    }

    /// Writes the events so far to `file`, one to a line, and then each when it happens.
    pub fn echo_events(&self, mut file: File) {
        let log = &mut self.state.lock().log;
        log.ring.iter().for_each(|event| event.echo(&mut file));
        log.echo = Some(file);
    }

    /// Waits until no task is queued or running.
    pub fn wait(&self, t: &Running) -> JResult<Result<(), Paused>> {
        Ok(self.drain(t, false)?.then_some(()).ok_or(Paused))
    }

    /// Waits like [`Jit::wait`], and then holds new tasks back until [`Jit::resume`]. Pauses nest.
    pub fn pause(&self, t: &Running) -> JResult<()> {
        self.drain(t, true).map(drop)
    }

    /// Makes this thread's samples weigh more, or undoes that. Calls nest.
    pub fn set_priority_thread(&self, t: &Running, is_priority: bool) {
        let mut state = self.state.lock();
        if is_priority {
            state.priority_threads.push(t.id());
        } else if let Some(index) = state.priority_threads.iter().position(|&id| id == t.id()) {
            state.priority_threads.swap_remove(index);
        }
        state.set_weights(t.thread());
    }

    /// Compiles a method, or one of its [`Jit::loops`], on this thread and even while the pool is paused. It replaces
    /// any code that is there.
    pub fn compile(
        &self,
        t: &Running,
        method: MethodRef,
        tier: Tier,
        osr: Option<Loop>,
    ) -> JResult<Result<(), Refusal>> {
        self.translate(t, method)?;
        jni::prepare(t, method)?;
        assert!(osr.is_none_or(|it| it.method == method), "the loop is another method's");
        let job = Job::Compile { tier, osr: osr.map(|it| it.header), cause: Cause::Requested };
        let outcome = self.run_here(t, Task::new(t, method, job, true), |task| self.run(t, task))?;
        if osr.is_some() {
            // The interpreter looks for OSR code only at the end of a batch.
            method.counters.set_hotness(method.hotness(), 1);
        }
        Ok(outcome)
    }

    /// Where a method can be entered by OSR, in order. This may load classes, to verify it.
    pub fn loops(&self, t: &Running, method: MethodRef) -> JResult<Vec<Loop>> {
        self.translate(t, method)?;
        let headers = method.code().map(bytecode::Code::loop_headers).unwrap_or_default();
        Ok(headers.into_iter().map(|header| Loop { method, header, offset: method.source_offset(header) }).collect())
    }

    /// Queues a method behind all other work. Returns false if it has code or is queued already.
    pub fn precompile(&self, t: &Running, method: MethodRef) -> bool {
        let mut state = self.state.lock();
        let options = state.options.clone();
        let record = state.record(method);
        let job = Job::Compile { tier: record.next_tier(&options), osr: None, cause: Cause::Precompile };
        let is_wanted = options.enabled && !record.is_served(None, Cause::Precompile);
        drop(state);
        is_wanted && self.submit(t, &options, method, job, false)
    }

    /// Gives a method its register code, if it has bytecode. This may load classes, to verify it.
    pub(super) fn translate(&self, t: &Running, method: MethodRef) -> JResult<()> {
        if method.index().is_some() && !method.is_native() && !method.is_abstract() {
            class::translate(t, &method)?;
        }
        Ok(())
    }

    /// Discards a method's code, and the code that has inlined it, and continues their frames in the interpreter.
    pub fn deoptimize(&self, t: &Running, method: MethodRef) {
        self.abandon_uses(t, method, &Invalidation::Requested);
    }

    /// The same for all the methods of a class.
    pub fn deoptimize_class(&self, t: &Running, class: ClassRef) {
        // SAFETY: code that is not dead names only loaded methods.
        let uses_it = |code: &Code| code.embedded.iter().any(|&id| unsafe { Method::from_id(id) }.holder == class);
        t.stop_world(|world| self.abandon_where(world, &Invalidation::Requested, uses_it));
    }

    pub fn deoptimize_all(&self, t: &Running) {
        t.stop_world(|world| self.abandon_where(world, &Invalidation::Requested, |_| true));
    }

    fn abandon_uses(&self, t: &Running, method: MethodRef, why: &Invalidation) {
        self.state.lock().withdraw_stubs(|native, _, _| native == method);
        t.stop_world(|world| self.abandon_where(world, why, |code| code.embedded.contains(&method.id())));
    }

    /// Keeps a method from being compiled or inlined until [`Jit::release`], and discards what was. Holds nest.
    pub fn hold(&self, t: &Running, method: MethodRef, hold: Hold) {
        self.hold_all(t, &[method], hold);
    }

    pub fn hold_all(&self, t: &Running, methods: &[MethodRef], hold: Hold) {
        methods.iter().for_each(|&method| self.state.lock().record(method).holds.push(hold));
        let ids: rustc_hash::FxHashSet<_> = methods.iter().map(|method| method.id()).collect();
        self.state.lock().withdraw_stubs(|native, _, _| ids.contains(&native.id()));
        let why = Invalidation::Refused(Refusal::Held(hold));
        t.stop_world(|world| self.abandon_where(world, &why, |code| code.embedded.iter().any(|id| ids.contains(id))));
    }

    pub fn release(&self, _t: &Running, method: MethodRef, hold: Hold) {
        let mut state = self.state.lock();
        let record = state.record(method);
        if let Some(index) = record.holds.iter().position(|&held| held == hold) {
            record.holds.remove(index);
        }
        record.refusal.take_if(|refusal| *refusal == Refusal::Held(hold));
    }

    /// Frees OSR code and discarded code; if `full`, all code and all profiles. Code on a stack stays.
    pub fn collect(&self, t: &Running, full: bool) {
        self.collect_for(t, if full { Depth::Full } else { Depth::Partial }, "requested");
    }
}
