//! The sampling profiler. `docs/sampling.md` has what users see of it.
//!
//! The kernel interrupts each thread as it uses CPU time (`alarms`). The `signal` handler has the thread's `probe`
//! `capture` its stack, as bare addresses, into a `ring`. A thread of the sampler's own empties the rings now and
//! then, names the addresses in a `tree`, and adds to the `tally` of each session.
//!
//! An address means something only until its code or its class is freed. So whoever frees either first calls
//! [`Sampler::settle`], with the world stopped. A sample after that names only what is on a stack, which is not freed.
//!
//! Locks are taken in this order: the driver's, `reader`, `state`, and then the code cache's or the thread list's.

mod alarms;
mod capture;
mod probe;
mod ring;
mod signal;
mod tally;
mod tree;

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use self::alarms::{Counter, Timer};
use self::probe::Probe;
use self::ring::Ring;
use self::tally::Tally;
pub use self::tally::{Mode, SampledFrame, Stack, Timeline};
use self::tree::Tree;
use super::Jit;
use crate::runtime::{Thread, Vm};
use crate::sync::{Guards, Lock, OsThread};

/// At a shorter interval, a thread would do little but take signals.
const SHORTEST_INTERVAL: Duration = Duration::from_micros(100);
/// Waking the reader costs as much as several samples. Its first wait is short, since it also opens the counters.
const SAMPLES_PER_READING: u32 = 40;
const FIRST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// Counters take descriptors, which the program may need.
const MOST_COUNTERS: usize = 64;

/// One user of the sampler. Sessions may overlap, and then share the shortest of their intervals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SessionId(u64);

/// What was sampled. The numbers of frames and stacks index these tables.
#[derive(Default)]
pub struct Samples {
    pub count: u64,
    pub frames: Vec<SampledFrame>,
    /// Each with the CPU time for which it was the whole stack.
    pub stacks: Vec<(Stack, Duration)>,
    pub timeline: Timeline,
    /// Why some thread could not be sampled.
    pub failure: Option<String>,
}

/// A VM's sampler. Its sessions can still be read once the VM is gone.
pub struct Sampler {
    /// When the events' clock began.
    epoch: Instant,
    /// Held while sampling starts or stops.
    reader: Lock<Option<Reader>>,
    state: Lock<State>,
}

/// The thread that empties the rings. It ends when `stop` is dropped.
struct Reader {
    stop: mpsc::Sender<()>,
    thread: OsThread,
    vm: Arc<Vm>,
}

#[derive(Default)]
struct State {
    sessions: Vec<Session>,
    sessions_begun: u64,
    /// Every sample of every session, once.
    ever: Option<Tally>,
    tree: Tree,
    /// Set while threads are sampled.
    interval: Option<Duration>,
    watched: Vec<Watched>,
    threads_watched: u32,
    /// How many forks are under way, or have closed the VM.
    suspensions: u32,
}

struct Session {
    id: SessionId,
    interval: Duration,
    tally: Tally,
    failure: Option<String>,
}

struct Watched {
    probe: Arc<Probe>,
    timer: Timer,
}

/// Whether a thread was there when sampling began.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    Old,
    New,
}

impl Sampler {
    pub(super) fn new(epoch: Instant) -> Sampler {
        Sampler { epoch, reader: Lock::default(), state: Lock::default() }
    }

    /// Starts a session of the VM's sampler.
    pub fn begin(vm: &Arc<Vm>, interval: Duration) -> io::Result<SessionId> {
        let sampler = &Jit::of(vm).sampler;
        let mut id = SessionId(0);
        let started = sampler.change(Some(vm), |state| {
            state.sessions_begun += 1;
            id = SessionId(state.sessions_begun);
            let tally = Tally::new(sampler.epoch.elapsed());
            state.ever.get_or_insert_with(|| tally.clone());
            state.sessions.push(Session { id, interval: interval.max(SHORTEST_INTERVAL), tally, failure: None });
        });
        started.inspect_err(|_| drop(sampler.end(id))).map(|()| id)
    }

    /// Ends a session, and gives what it sampled.
    pub fn end(self: &Arc<Self>, id: SessionId) -> Samples {
        let mut samples = Samples::default();
        // A failure to go on is noted in the other sessions.
        let _ = self.change(None, |state| {
            samples = state.samples_of(Some(id));
            state.sessions.retain(|session| session.id != id);
        });
        samples
    }

    /// What one session has sampled so far, or all that there have been.
    pub fn samples(&self, id: Option<SessionId>) -> Samples {
        let mut state = self.state.lock();
        state.read_rings();
        state.samples_of(id)
    }

    /// Stops the alarms and the sampler's thread, for a fork or for good.
    pub(super) fn suspend(self: &Arc<Self>) {
        let _ = self.change(None, |state| state.suspensions += 1);
    }

    /// `vm` is this sampler's. A failure is noted in the sessions.
    pub(super) fn resume(self: &Arc<Self>, vm: &Arc<Vm>) {
        let _ = self.change(Some(vm), |state| state.suspensions -= 1);
    }

    pub(super) fn lock_all<'v>(&'v self, guards: &mut Guards<'v>) {
        guards.push(Box::new(self.reader.lock()));
        guards.push(Box::new(self.state.lock()));
    }

    /// A thread is about to run Java.
    pub(super) fn add_thread(&self, thread: &Thread) {
        let mut state = self.state.lock();
        if let Err(error) = state.watch(thread, Age::New, self.epoch) {
            state.note_failure(&error);
        }
    }

    /// Names all samples so far, since code or classes are about to be freed. The world is stopped.
    pub(super) fn settle(&self) {
        let mut state = self.state.lock();
        state.read_rings();
        state.tree.forget_addresses();
    }

    /// Edits the sessions or the suspensions, and then samples at the interval that they call for. An edit that may
    /// start the sampler needs `vm`.
    fn change(self: &Arc<Self>, vm: Option<&Arc<Vm>>, edit: impl FnOnce(&mut State)) -> io::Result<()> {
        let mut reader = self.reader.lock();
        let mut state = self.state.lock();
        state.read_rings();
        edit(&mut state);
        let wanted = state.sessions.iter().map(|session| session.interval).min().filter(|_| state.suspensions == 0);
        if wanted == state.interval {
            return Ok(());
        }
        drop(state);
        let previous = reader.take().map(Reader::stop);
        let mut state = self.state.lock();
        state.unwatch(|_| true);
        state.interval = None;
        let Some((interval, vm)) = wanted.zip(vm.cloned().or(previous)) else { return Ok(()) };
        *reader =
            Some(Reader::start(self.clone(), vm.clone(), interval).inspect_err(|error| state.note_failure(error))?);
        state.interval = Some(interval);
        let watched = vm.threads().iter().try_for_each(|thread| state.watch(thread, Age::Old, self.epoch));
        watched.inspect_err(|error| state.note_failure(error))
    }

    fn read_until_stopped(&self, vm: &Vm, interval: Duration, stop: &mpsc::Receiver<()>) {
        let mut counter_period = counter_period(interval);
        let period = (SAMPLES_PER_READING * interval).min(LONGEST_WAIT);
        let mut wait = FIRST_WAIT.min(period);
        while stop.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            wait = period;
            let is_listed =
                |probe: &Probe| vm.thread(probe.thread.id()).is_some_and(|listed| Arc::ptr_eq(&listed, &probe.thread));
            let mut state = self.state.lock();
            state.read_rings();
            state.unwatch(|probe| !is_listed(probe));
            let busy = state.busy_without_counter();
            drop(state);
            for probe in busy {
                match counter_period.map(|period| Counter::new(probe.os_id, period)) {
                    Some(Ok(counter)) => probe.counter.get_or_init(|| counter).set_running(true),
                    Some(Err(error)) if error.raw_os_error() == Some(libc::ESRCH) => {} // the thread has just ended
                    // The system forbids counters, or is out of descriptors.
                    _ => counter_period = None,
                }
            }
        }
    }
}

impl Reader {
    fn start(sampler: Arc<Sampler>, vm: Arc<Vm>, interval: Duration) -> io::Result<Reader> {
        let (stop, stopped) = mpsc::channel();
        let own_vm = vm.clone();
        let builder = std::thread::Builder::new().name("tierup-sampler".to_owned());
        let thread = OsThread::spawn(builder, move || sampler.read_until_stopped(&own_vm, interval, &stopped))?;
        Ok(Reader { stop, thread, vm })
    }

    fn stop(self) -> Arc<Vm> {
        drop(self.stop);
        self.thread.join();
        self.vm
    }
}

impl State {
    /// Starts to sample a thread, if threads are sampled and this one is not.
    fn watch(&mut self, thread: &Thread, age: Age, epoch: Instant) -> io::Result<()> {
        let Some(interval) = self.interval else { return Ok(()) };
        let carrier = thread.carrier();
        // A thread that has no OS thread at present is added when it gets one.
        let (Some(os_id), Some(clock), Some(now)) = (carrier.os_id(), carrier.cpu_clock(), carrier.cpu_time()) else {
            return Ok(());
        };
        if self.watched.iter().any(|Watched { probe, .. }| std::ptr::eq(&*probe.thread, thread) && probe.os_id == os_id)
        {
            return Ok(());
        }
        let timer_period = interval.max(alarms::tick());
        // A new thread is sampled in proportion to its length, however short that is.
        let (first, least_weight) = match age {
            Age::New => (spread(self.threads_watched, interval.saturating_sub(alarms::tick())), timer_period),
            Age::Old => (interval, Duration::ZERO),
        };
        self.threads_watched += 1;
        let probe = Arc::new(Probe {
            thread: thread.shared(),
            os_id,
            ring: Ring::new(),
            counter: OnceLock::new(),
            epoch,
            timer_period,
            accounted: AtomicU64::new(now.as_nanos() as u64),
            least_weight: AtomicU64::new(least_weight.as_nanos() as u64),
        });
        signal::register(probe.clone());
        let timer = Timer::new(os_id, clock, probe.ring.token());
        match timer.and_then(|timer| timer.start(first, interval).map(|()| timer)) {
            Ok(timer) => self.watched.push(Watched { probe, timer }),
            Err(error) => {
                signal::unregister(&probe);
                let has_ended = carrier.cpu_time().is_none();
                return if has_ended { Ok(()) } else { Err(error) };
            }
        }
        Ok(())
    }

    fn unwatch(&mut self, is_chosen: impl Fn(&Probe) -> bool) {
        for Watched { probe, timer } in Vec::from_iter(self.watched.extract_if(.., |watched| is_chosen(&watched.probe)))
        {
            drop(timer);
            probe.counter.get().inspect(|counter| counter.set_running(false));
            signal::unregister(&probe);
            self.read_ring(&probe);
        }
    }

    fn busy_without_counter(&self) -> Vec<Arc<Probe>> {
        let probes = || self.watched.iter().map(|watched| &watched.probe);
        let counters = probes().filter(|probe| probe.counter.get().is_some()).count();
        let busy = probes().filter(|probe| probe.counter.get().is_none() && probe.ring.has_had_samples());
        busy.take(MOST_COUNTERS - counters).cloned().collect()
    }

    fn note_failure(&mut self, error: &io::Error) {
        self.sessions.iter_mut().for_each(|session| session.failure = Some(error.to_string()));
    }

    fn read_rings(&mut self) {
        let watched = std::mem::take(&mut self.watched);
        watched.iter().for_each(|watched| self.read_ring(&watched.probe));
        self.watched = watched;
    }

    fn read_ring(&mut self, probe: &Probe) {
        let mut frames = Vec::new();
        while let Some(sample) = probe.ring.take(&mut frames) {
            // SAFETY: `settle` empties the rings before anything that they name is freed, and waits for this lock.
            let added = unsafe { self.tree.add(probe.thread.vm(), &frames, sample.activity) };
            let Some((stack, mode)) = added else { continue };
            let tallies = self.sessions.iter_mut().map(|session| &mut session.tally).chain(&mut self.ever);
            tallies.for_each(|tally| tally.add(stack, mode, sample.time, sample.weight));
        }
    }

    fn samples_of(&self, id: Option<SessionId>) -> Samples {
        let session = self.sessions.iter().find(|session| Some(session.id) == id);
        let tally = if id.is_some() { session.map(|session| &session.tally) } else { self.ever.as_ref() };
        let Some(tally) = tally else { return Samples::default() };
        let (frames, stacks) = self.tree.part(&tally.weights);
        let failure = session.and_then(|session| session.failure.clone());
        Samples { count: tally.count, frames, stacks, timeline: tally.timeline.clone(), failure }
    }
}

/// The period at which a counter supplies the samples that the timer cannot, if there are any.
fn counter_period(interval: Duration) -> Option<Duration> {
    let missing_rate = interval.as_secs_f64().recip() - alarms::tick().as_secs_f64().recip();
    (missing_rate >= 1.0).then(|| Duration::from_secs_f64(missing_rate.recip()))
}

/// The next of a sequence of times that are spread evenly up to `longest`. None is zero.
fn spread(index: u32, longest: Duration) -> Duration {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    longest.mul_f64((f64::from(index) * GOLDEN_RATIO).fract()) + Duration::from_nanos(1)
}
