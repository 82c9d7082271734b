//! Backing off when the cache is full at its maximum.
//!
//! If the hot methods do not all fit, collecting and recompiling them costs more than it gains. So a full cache is
//! collected only after a *wait*, and meanwhile what has no code stays interpreted. Time is counted in the
//! interpreter's samples, which keeps synchronous runs repeatable.
//!
//! The time between two collections is an *epoch*. What was allocated in one sets the next wait:
//!
//! | In the epoch | Which suggests | The wait |
//! |---|---|---|
//! | Over a quarter of the bytes went to methods that had lost theirs | Methods are evicting each other | x 4 |
//! | Under a sixteenth of the cache was allocated | Collecting frees next to nothing | x 2 |
//! | Anything else | The program has moved on to other methods | / 4 |
//!
//! A long wait must not starve a method that turns hot late. So each counts the samples for which it has been refused,
//! and may force a collection when its *patience* runs out. Patience doubles each time that this was in vain.

use super::{Refusal, State, WhenFull};
use crate::metadata::MethodRef;

/// The longest wait, in samples for each byte of the cache: refilling it then costs under a tenth.
const LONGEST_WAIT_PER_BYTE: u64 = 256;
const LONGEST_WAIT: u64 = 1 << 27;
const SHORTEST_WAIT: u64 = 1 << 10;
/// A method may force a collection after it has waited for this many times the compile threshold.
const PATIENCE: u64 = 32;
const LEAST_PATIENCE: u64 = 1 << 13;
const MOST_DOUBLINGS: u32 = 6;

/// Whether a method may try for memory in the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    /// It wants none, or has to wait.
    Denied,
    Granted,
    /// It has waited for so long that it may also force a collection.
    MayCollect,
}

#[derive(Default)]
pub struct Pressure {
    /// The samples taken in warm methods so far.
    clock: u64,
    /// Counts the collections.
    epoch: u64,
    /// Whether even a small allocation has failed in this epoch.
    pub is_full: bool,
    /// The clock at the last collection at the maximum.
    last_collection: Option<u64>,
    wait: u64,
    /// The bytes allocated in this epoch, and those among them for methods that had lost theirs.
    allocated: usize,
    returned: usize,
    /// Under the flush policy: whether the last step was a collection, so that the next is growth.
    pub has_collected: bool,
}

/// How one method has fared under the pressure.
#[derive(Default)]
pub struct Backoff {
    /// The epoch that `has_run`, `has_returned`, `did_not_fit` and `waited` are about. A new one clears them.
    epoch: u64,
    has_run: bool,
    /// Whether it got memory again after losing it. The profile comes first, and its code counts too.
    has_returned: bool,
    did_not_fit: bool,
    /// The samples for which it has been refused.
    waited: u64,
    /// How many collections it has forced in vain.
    attempts: u32,
    /// Whether a collection took its code or profile, and it has had none since.
    pub has_lost_memory: bool,
}

impl Backoff {
    fn in_epoch(&mut self, epoch: u64) -> &mut Backoff {
        if self.epoch != epoch {
            *self =
                Backoff { epoch, attempts: self.attempts, has_lost_memory: self.has_lost_memory, ..Backoff::default() };
        }
        self
    }

    /// Whether the interpreter has finished a batch of the method since the last collection.
    pub fn has_run(&self, pressure: &Pressure) -> bool {
        self.epoch == pressure.epoch && self.has_run
    }
}

impl Pressure {
    pub fn start_epoch(&mut self) {
        self.epoch += 1;
        self.is_full = false;
        self.allocated = 0;
        self.returned = 0;
    }
}

impl State {
    fn backoff(&mut self, method: MethodRef) -> &mut Backoff {
        let epoch = self.pressure.epoch;
        self.record(method).backoff.in_epoch(epoch)
    }

    /// Counts a batch of a method's samples, and decides whether it may try for the memory that it wants.
    pub(super) fn admit(&mut self, method: MethodRef, wants_memory: bool) -> Admission {
        let batch = u64::from(self.options.sample_batch);
        let patience = LEAST_PATIENCE.max(PATIENCE * u64::from(self.options.compile_threshold));
        self.pressure.clock += batch;
        let is_full = self.pressure.is_full;
        let is_due = self.is_collection_due();
        let backoff = self.backoff(method);
        backoff.has_run = true;
        if !wants_memory {
            return Admission::Denied;
        }
        if !is_full && !backoff.did_not_fit {
            return Admission::Granted;
        }
        backoff.waited += batch;
        if backoff.waited >= patience << backoff.attempts.min(MOST_DOUBLINGS) {
            backoff.waited = 0;
            return Admission::MayCollect;
        }
        if is_due {
            return Admission::Granted;
        }
        self.refuse(method, Refusal::CacheFull);
        Admission::Denied
    }

    pub(super) fn is_collection_due(&self) -> bool {
        let wait = match self.options.collection {
            WhenFull::Off => return false,
            WhenFull::Flush => self.pressure.wait,
            // Aged code needs time to be called.
            WhenFull::Aging => {
                self.pressure.wait.max(self.options.compile_threshold.max(self.options.sample_batch).into())
            }
        };
        self.pressure.last_collection.is_none_or(|last| self.pressure.clock - last >= wait)
    }

    /// Judges the epoch that a collection at the maximum is about to end.
    pub(super) fn adjust_wait(&mut self) {
        let pressure = &mut self.pressure;
        let capacity = self.options.max_capacity;
        let wait = if pressure.returned > pressure.allocated / 4 {
            SHORTEST_WAIT.max(4 * pressure.wait)
        } else if pressure.allocated < capacity / 16 {
            SHORTEST_WAIT.max(2 * pressure.wait)
        } else {
            pressure.wait / 4
        };
        pressure.wait = wait.min(LONGEST_WAIT).min(LONGEST_WAIT_PER_BYTE * capacity as u64);
        pressure.last_collection = Some(pressure.clock);
    }

    pub(super) fn note_allocation(&mut self, method: MethodRef, bytes: usize) {
        let backoff = self.backoff(method);
        backoff.attempts = 0;
        backoff.has_returned |= std::mem::take(&mut backoff.has_lost_memory);
        let has_returned = backoff.has_returned;
        self.pressure.allocated += bytes;
        self.pressure.returned += if has_returned { bytes } else { 0 };
    }

    pub(super) fn note_no_room(&mut self, method: MethodRef, bytes: usize, was_forced: bool) {
        // One large method does not stop the small ones.
        self.pressure.is_full |= bytes <= self.options.max_capacity / 16;
        let backoff = self.backoff(method);
        backoff.did_not_fit = true;
        backoff.attempts += u32::from(was_forced);
    }
}
