//! The queue of tasks, and the threads that run them.
//!
//! Threads start on demand and stay until the VM closes or forks. Without them, the requesting thread
//! runs its own task, and it may also help them. Either way a method is worked on by one thread at a time.
//! Nobody waits for the queue's lock or its signal while running.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytecode::Pc;
use compiler::request::Tier;
use rustc_hash::FxHashSet;

use super::compile::LEAST_STACK;
use super::respite::Respite;
use super::{Jit, Options};
use crate::metadata::MethodRef;
use crate::object::Global;
use crate::runtime::{JResult, Running, Vm};
use crate::sync::{Guards, Lock, OsThread};

const STACK: usize = 16 << 20;
/// Leaving the interpreter saves far more for each sample than a promotion does, and costs less.
const FIRST_CODE_GAIN: u64 = 20;
/// How often a thread that waits for the pool looks for an interruption.
const POLL_PERIOD: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The method has reached the baseline threshold.
    Warm,
    Hot,
    /// Its lean code has gone on running.
    Promoted,
    Requested,
    Precompile,
    /// The code is restored from the image.
    Saved,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Cause::Warm => "warm",
            Cause::Hot => "hot",
            Cause::Promoted => "promoted",
            Cause::Requested => "requested",
            Cause::Precompile => "precompile",
            Cause::Saved => "saved",
        }
    }
}

#[derive(Clone, Copy)]
pub enum Job {
    /// Make room for a profile.
    Profile,
    /// Install the method's saved code, if it has any that is right. This is too quick to be worth queueing.
    Restore {
        /// Whether to try even code whose last attempt met something that is still there.
        is_thorough: bool,
    },
    Compile {
        tier: Tier,
        osr: Option<Pc>,
        cause: Cause,
    },
}

/// A method has at most one task of each kind. The most urgent kind comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    Profile,
    Osr,
    Compile,
    Promote,
    Precompile,
}

impl Job {
    fn kind(self) -> Kind {
        match self {
            Job::Profile => Kind::Profile,
            Job::Restore { .. } => Kind::Precompile,
            Job::Compile { cause: Cause::Promoted, .. } => Kind::Promote,
            Job::Compile { osr: Some(_), .. } => Kind::Osr,
            Job::Compile { cause: Cause::Precompile, .. } => Kind::Precompile,
            Job::Compile { .. } => Kind::Compile,
        }
    }
}

pub struct Task {
    pub method: MethodRef,
    pub job: Job,
    /// The method's hotness when the task was requested.
    pub hotness: u16,
    /// Whether it may force a collection of a cache that is backing off.
    pub may_collect: bool,
    /// Keeps the class loaded.
    _mirror: Option<Global>,
}

impl Task {
    pub fn new(t: &Running, method: MethodRef, job: Job, may_collect: bool) -> Task {
        let mirror = method.holder.is_unloadable().then(|| t.scope(|t| Global::new(t.mirror(method.holder))));
        Task { method, job, hotness: method.hotness(), may_collect, _mirror: mirror }
    }

    /// What it is likely to save for its cost, going by how much the method has run while it waited.
    fn gain(&self) -> u64 {
        let waited = self.method.counters.samples().saturating_sub(self.hotness.into());
        u64::from(waited) * if self.job.kind() == Kind::Promote { 1 } else { FIRST_CODE_GAIN }
    }
}

#[derive(Default)]
pub struct Pool {
    queue: Lock<Queue>,
    /// Signals new work to the compiler threads.
    work: Condvar,
    /// Signals the end of a task.
    done: Condvar,
}

#[derive(Default)]
struct Queue {
    tasks: Vec<Task>,
    /// Taken in order, and only when there is nothing else.
    precompiles: VecDeque<Task>,
    /// What is queued or running.
    pending: FxHashSet<(MethodRef, Kind)>,
    /// The queued methods that have not been called since they turned warm, so that only their OSR code is urgent.
    in_first_call: FxHashSet<MethodRef>,
    active: Vec<MethodRef>,
    threads: Vec<OsThread>,
    idle: usize,
    pauses: u32,
    /// How many want the threads ended, for a fork or for good.
    stops: u32,
    respite: Option<Respite>,
    is_closed: bool,
    /// Whether a task may call the host, and so take any time.
    may_call_host: bool,
}

impl Jit {
    /// Queues a task unless the method has one like it, and sees to it that it is run.
    pub(super) fn submit(
        &self,
        t: &Running,
        options: &Options,
        method: MethodRef,
        job: Job,
        may_collect: bool,
    ) -> bool {
        let mut queue = self.pool.queue.lock();
        if queue.respite.as_mut().is_some_and(|respite| !respite.can_put_off(job, options)) {
            self.pool.end_respite(&mut queue);
        }
        // A waiting method repeats its request, and may have been called since the last.
        if job.kind() == Kind::Compile {
            if method.profile().is_some_and(|profile| profile.entries() == 0) {
                queue.in_first_call.insert(method);
            } else {
                queue.in_first_call.remove(&method);
            }
        }
        if queue.is_closed || !queue.pending.insert((method, job.kind())) {
            return false;
        }
        let task = Task::new(t, method, job, may_collect);
        if job.kind() == Kind::Precompile {
            queue.precompiles.push_back(task)
        } else {
            queue.tasks.push(task)
        }
        self.dispatch(t, options, queue);
        true
    }

    /// Has the queue worked on: by compiler threads, or else right here.
    fn dispatch<'j>(&'j self, t: &Running, options: &Options, mut queue: MutexGuard<'j, Queue>) {
        if queue.pauses > 0 || queue.stops > 0 {
            return;
        }
        if !options.is_synchronous() {
            // A fork may have given up on a thread that then ended.
            OsThread::reap(&mut queue.threads);
            let has_backlog = queue.pending.len() > queue.active.len() + queue.idle;
            if has_backlog && queue.threads.len() < options.threads {
                let vm = t.vm().clone();
                let builder = std::thread::Builder::new().name("tierup-jit".to_owned()).stack_size(STACK);
                queue.threads.extend(OsThread::spawn(builder, move || serve(vm)));
            }
            // If no thread can be started, this one does the work.
            if !queue.threads.is_empty() {
                return self.pool.work.notify_one();
            }
        }
        while let Some(task) = queue.take() {
            drop(queue);
            drop(self.run(t, &task));
            self.pool.finish(task, true);
            queue = self.pool.queue.lock();
        }
    }

    /// Runs the most urgent task on a thread of the program, which gains more by that than by interpreting on.
    pub(super) fn help(&self, t: &Running) {
        let mut queue = self.pool.queue.lock();
        let is_able = queue.stops == 0 && t.carrier().native_stack.left() >= 2 * LEAST_STACK;
        let Some(task) = is_able.then(|| queue.take()).flatten() else { return };
        drop(queue);
        // As a wait, so that the host's other threads go on.
        let thread = t.thread();
        t.waiting(|| thread.enter(|t| drop(self.run(t, &task))));
        self.state.lock().log.statistics.helped += 1;
        self.pool.finish(task, true);
    }

    pub(super) fn dispatch_queued(&self, t: &Running) {
        let options = self.state.lock().options.clone();
        self.dispatch(t, &options, self.pool.queue.lock());
    }

    /// Runs `work` on this thread, as soon as no other is working on the task's method.
    pub(super) fn run_here<R>(&self, t: &Running, task: Task, work: impl FnOnce(&Task) -> R) -> JResult<R> {
        self.pool
            .wait_for(t, |queue| (!queue.active.contains(&task.method)).then(|| queue.active.push(task.method)))?;
        let result = work(&task);
        self.pool.finish(task, false);
        self.dispatch_queued(t);
        Ok(result)
    }

    /// Waits until the queue is empty, and then pauses it if asked to. Returns false at once, having
    /// nested the pause, if it is paused already.
    pub(super) fn drain(&self, t: &Running, then_pause: bool) -> JResult<bool> {
        self.dispatch_queued(t);
        self.pool.wait_for(t, |queue| {
            let was_paused = queue.pauses > 0;
            (was_paused || queue.is_drained()).then(|| {
                queue.pauses += u32::from(then_pause);
                !was_paused
            })
        })
    }

    /// Undoes one [`Jit::pause`].
    pub fn resume(&self, t: &Running) {
        let mut queue = self.pool.queue.lock();
        queue.pauses = queue.pauses.saturating_sub(1);
        drop(queue);
        self.dispatch_queued(t);
    }
}

impl Pool {
    pub fn is_pending(&self, method: MethodRef) -> bool {
        let queue = self.queue.lock();
        [Kind::Osr, Kind::Compile, Kind::Promote, Kind::Precompile]
            .into_iter()
            .any(|kind| queue.pending.contains(&(method, kind)))
    }

    pub fn len(&self) -> usize {
        self.queue.lock().pending.len()
    }

    /// How many hot methods wait for their first code, counting the one that the caller is about to compile.
    pub fn backlog(&self) -> usize {
        1 + self.queue.lock().tasks.iter().filter(|task| task.job.kind() == Kind::Compile).count()
    }

    pub fn is_paused(&self) -> bool {
        self.queue.lock().pauses > 0
    }

    pub fn drop_tasks(&self) {
        self.queue.lock().drop_tasks();
        self.done.notify_all();
    }

    fn finish(&self, task: Task, was_queued: bool) {
        let mut queue = self.queue.lock();
        queue.active.retain(|&method| method != task.method);
        if was_queued {
            queue.forget(&task);
        }
        if queue.idle > 0 && !queue.is_drained() {
            self.work.notify_all();
        }
        self.done.notify_all();
    }

    /// Waits, as a safepoint, until `attempt` gives something.
    fn wait_for<R>(&self, t: &Running, mut attempt: impl FnMut(&mut Queue) -> Option<R> + Send) -> JResult<R> {
        self.end_respite(&mut self.queue.lock());
        loop {
            if let Some(result) = attempt(&mut self.queue.lock()) {
                return Ok(result);
            }
            let result = t.waiting(|| {
                let mut queue = self.queue.lock();
                attempt(&mut queue).or_else(|| {
                    attempt(&mut self.done.wait_timeout(queue, POLL_PERIOD).unwrap_or_else(PoisonError::into_inner).0)
                })
            });
            match result {
                Some(result) => return Ok(result),
                None => t.poll()?,
            }
        }
    }

    pub fn expect_host_calls(&self) {
        self.queue.lock().may_call_host = true;
    }

    /// Ends the threads after their present tasks. None starts until [`Pool::allow_threads`]. Returns false if it has
    /// run out of `patience` with one that may be in the host's hands.
    pub fn stop_threads(&self, patience: Duration) -> bool {
        let mut queue = self.queue.lock();
        queue.stops += 1;
        let threads = std::mem::take(&mut queue.threads);
        let deadline = queue.may_call_host.then(|| Instant::now() + patience);
        drop(queue);
        self.work.notify_all();
        let is_patient = || deadline.is_some_and(|deadline| Instant::now() < deadline);
        while is_patient() && !threads.iter().all(OsThread::has_ended) {
            std::thread::sleep(Duration::from_micros(200));
        }
        let is_late = |thread: &OsThread| deadline.is_some() && !thread.has_ended();
        let (late, ending): (Vec<_>, Vec<_>) = threads.into_iter().partition(is_late);
        for thread in ending {
            thread.join();
        }
        let have_all_ended = late.is_empty();
        self.queue.lock().threads.extend(late);
        have_all_ended
    }

    pub fn allow_threads(&self) {
        let mut queue = self.queue.lock();
        queue.stops = queue.stops.saturating_sub(1).max(queue.is_closed.into());
    }

    pub fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.queue.lock()));
    }

    /// In the child of a fork, where no task is running whatever the queue says.
    pub fn forget_tasks(&self) {
        let mut queue = self.queue.lock();
        let respite = Some(Respite::after_fork());
        let Queue { pauses, is_closed, may_call_host, .. } = *queue;
        *queue = Queue { pauses, stops: 1, respite, is_closed, may_call_host, ..Queue::default() };
    }

    /// It holds back only the threads that have yet to start.
    pub(super) fn set_respite(&self, respite: Option<Respite>) {
        self.queue.lock().respite = respite;
        self.work.notify_all();
    }

    fn end_respite(&self, queue: &mut Queue) {
        if queue.respite.take().is_some() {
            self.work.notify_all();
        }
    }

    fn sit_out_respite(&self) {
        let mut queue = self.queue.lock();
        while let Some(left) = queue.respite.as_ref().and_then(Respite::time_left).filter(|_| queue.stops == 0) {
            queue = self.work.wait_timeout(queue, left).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn close(&self, patience: Duration) -> bool {
        self.queue.lock().is_closed = true;
        self.drop_tasks();
        self.stop_threads(patience)
    }

    fn next_task(&self) -> Option<Task> {
        let mut queue = self.queue.lock();
        loop {
            if queue.stops > 0 {
                return None;
            }
            if let Some(task) = queue.take() {
                return Some(task);
            }
            queue.idle += 1;
            queue = self.work.wait(queue).unwrap_or_else(PoisonError::into_inner);
            queue.idle -= 1;
        }
    }
}

/// The life of a compiler thread.
fn serve(vm: Arc<Vm>) {
    let jit = Jit::of(&vm);
    jit.pool.sit_out_respite();
    let Ok(thread) = vm.attach_bare() else { return };
    let mut priority = None;
    while let Some(task) = jit.pool.next_task() {
        let wanted = jit.state.lock().options.thread_priority;
        if priority.replace(wanted) != Some(wanted) {
            // SAFETY: it changes only this thread's nice value, and may fail for want of permission.
            unsafe { libc::setpriority(libc::PRIO_PROCESS, libc::gettid() as libc::id_t, wanted) };
        }
        thread.enter(|t| drop(jit.run(t, &task)));
        jit.pool.finish(task, true);
    }
    vm.config.host.thread_ended(&thread);
    // SAFETY: the thread has left the VM, and nobody else enters as it.
    unsafe { thread.detach() };
}

impl Queue {
    fn take(&mut self) -> Option<Task> {
        if self.pauses > 0 {
            return None;
        }
        let ready = self.tasks.iter().enumerate().filter(|(_, task)| !self.active.contains(&task.method));
        let can_wait = |task: &Task| task.job.kind() == Kind::Compile && self.in_first_call.contains(&task.method);
        // First compilations and promotions compete.
        let urgency = |task: &Task| (task.job.kind().min(Kind::Compile), can_wait(task), Reverse(task.gain()));
        let task = match ready.min_by_key(|(_, task)| urgency(task)) {
            Some((index, _)) => self.tasks.remove(index),
            None => self.precompiles.pop_front_if(|task| !self.active.contains(&task.method))?,
        };
        self.active.push(task.method);
        Some(task)
    }

    fn is_drained(&self) -> bool {
        self.tasks.is_empty() && self.precompiles.is_empty() && self.active.is_empty()
    }

    fn drop_tasks(&mut self) {
        for task in std::mem::take(&mut self.tasks).into_iter().chain(std::mem::take(&mut self.precompiles)) {
            self.forget(&task);
        }
    }

    fn forget(&mut self, task: &Task) {
        self.pending.remove(&(task.method, task.job.kind()));
        if task.job.kind() == Kind::Compile {
            self.in_first_call.remove(&task.method);
        }
    }
}
