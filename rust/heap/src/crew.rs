//! The threads that share the work of a large collection.
//!
//! A crew is started for one collection and joined at its end, which costs far less than any collection that has one.
//! So between collections there is no thread to think of when the process forks or the VM closes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{Builder, JoinHandle, available_parallelism};

use parking_lot::Mutex;
use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

/// Workers start one after the other, so each gains less than the last. `n` of them need `n * n` times this much to trace.
const UNIT_OF_WORK: usize = 1 << 20;
const MOST_WORKERS: usize = 256;

/// How many threads may collect, and when.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parallelism {
    /// By default, as many as the processors that the process may use within its container.
    pub threads: Option<usize>,
    /// Keeps young collections on one thread. How much a crew tenures varies, and with that when later ones come.
    pub is_repeatable: bool,
    /// For tests: every collection uses all the threads, however little there is to do, and in tiny pieces.
    pub is_forced: bool,
}

impl Parallelism {
    pub(crate) fn most_threads(self) -> usize {
        self.threads.unwrap_or_else(|| available_parallelism().map_or(1, usize::from))
    }
}

/// How finely work is divided.
#[derive(Clone, Copy)]
pub struct Grain {
    /// The objects or slots that a worker takes on between two offers to share.
    pub steps: usize,
    /// The heap that one task covers, in whole cards.
    pub bytes: usize,
}

pub const COARSE: Grain = Grain { steps: 1024, bytes: 256 << 10 };
const FINE: Grain = Grain { steps: 2, bytes: 8 << 10 };

impl Grain {
    /// Cuts `range` at each multiple of the grain, so that no two parts share a card.
    pub fn split(self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = (range.start / self.bytes * self.bytes..range.end).step_by(self.bytes);
        starts.map(move |start| start.max(range.start)..range.end.min(start + self.bytes))
    }
}

/// One thread's part in a search, whose tasks lead to more tasks.
pub trait Worker: Send {
    type Task: Send;
    fn perform(&mut self, task: Self::Task, others: &Others<Self::Task>);
}

/// A worker's way to the rest of the crew: a queue of its own, from which the idle ones steal.
pub struct Others<'a, Task> {
    crew: &'a Crew,
    give: &'a dyn Fn(Task),
}

impl<Task> Others<'_, Task> {
    pub fn give(&self, task: Task) {
        (self.give)(task);
    }

    /// Gives away the older half of a private stack, unless there is still something to steal. In a depth-first search
    /// that half leads to most of the work.
    pub fn share<T>(&self, stack: &mut Vec<T>, task: impl FnOnce(Vec<T>) -> Task) {
        if stack.len() > 1 && self.crew.pool.current_thread_has_pending_tasks() == Some(false) {
            self.give(task(stack.drain(..stack.len() / 2).collect()));
        }
    }
}

/// Keeps a worker off the cache lines of the others.
#[repr(align(128))]
struct Seat<W>(Mutex<W>);

struct Threads(Vec<JoinHandle<()>>);

impl Drop for Threads {
    fn drop(&mut self) {
        // The pool hands a task's panic to whoever waits for the task, so a thread ends with none.
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

pub struct Crew {
    /// It is dropped first, which tells the threads to end.
    pool: ThreadPool,
    _threads: Threads,
    pub grain: Grain,
}

impl Crew {
    /// A crew to trace about `bytes`. There is none if one thread will do, or the system refuses to start more.
    pub fn start(parallelism: Parallelism, bytes: usize) -> Option<Crew> {
        let useful =
            if parallelism.is_forced { MOST_WORKERS } else { MOST_WORKERS.min((bytes / UNIT_OF_WORK).isqrt()) };
        if useful < 2 {
            return None;
        }
        let allowed = parallelism.most_threads();
        if allowed < 2 {
            return None;
        }
        let mut threads = Threads(Vec::new());
        let builder = ThreadPoolBuilder::new().num_threads(useful.min(allowed)).spawn_handler(|thread| {
            threads.0.push(Builder::new().name("tierup-gc".to_owned()).spawn(|| thread.run())?);
            Ok(())
        });
        let pool = builder.build().ok()?;
        Some(Crew { pool, _threads: threads, grain: if parallelism.is_forced { FINE } else { COARSE } })
    }

    pub fn size(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Items are begun in their order, so the work on one may wait for that on an earlier one.
    pub fn for_each<T: Sync>(&self, items: &[T], work: impl Fn(&T) + Sync) {
        let next = AtomicUsize::new(0);
        self.pool.broadcast(|_| {
            while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
                work(item);
            }
        });
    }

    /// Performs `tasks` and all that they lead to, with a worker for each thread, and returns the workers.
    pub fn search<W: Worker>(&self, tasks: Vec<W::Task>, new_worker: impl Fn() -> W) -> impl Iterator<Item = W> {
        let seats = Vec::from_iter((0..self.size()).map(|_| Seat(Mutex::new(new_worker()))));
        self.pool.scope(|scope| tasks.into_iter().for_each(|task| self.queue(scope, &seats, task)));
        seats.into_iter().map(|seat| seat.0.into_inner())
    }

    fn queue<'s, W: Worker>(&'s self, scope: &Scope<'s>, seats: &'s [Seat<W>], task: W::Task) {
        scope.spawn(move |scope| {
            let seat = &seats[self.pool.current_thread_index().expect("tasks run in the pool")];
            let others = Others { crew: self, give: &|task| self.queue(scope, seats, task) };
            seat.0.lock().perform(task, &others);
        });
    }
}
