//! The queue from one thread's signal handler to whoever holds the sampler's lock. Neither side waits or allocates.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::capture::{Activity, MAX_DEPTH, RawFrame};

/// In words: about as many of the deepest stacks as come between two readings.
const CAPACITY: usize = 1 << 15;
/// A sample is its depth, its activity, its time and its weight, and then a word for each frame.
const HEADER: usize = 4;
/// Set in the word of an interpreted frame. No address has it.
const INTERPRETED: usize = 1 << 63;

pub struct Sample {
    pub activity: Activity,
    /// On the events' clock.
    pub time: Duration,
    /// The CPU time that it stands for.
    pub weight: Duration,
}

pub struct Ring {
    words: Box<[AtomicUsize]>,
    /// How many words have ever been written, and read.
    written: AtomicUsize,
    read: AtomicUsize,
}

/// A sample that the reader cannot see yet.
pub struct Draft<'r> {
    ring: &'r Ring,
    start: usize,
    depth: usize,
}

impl Ring {
    pub fn new() -> Ring {
        // SAFETY: zeros are valid atomics. Made this way, the pages of a thread that never runs stay untouched.
        let words = unsafe { Box::new_zeroed_slice(CAPACITY).assume_init() };
        Ring { words, written: AtomicUsize::new(0), read: AtomicUsize::new(0) }
    }

    /// A number that no other ring has while this one lives.
    pub fn token(&self) -> usize {
        self.words.as_ptr() as usize
    }

    fn word(&self, index: usize) -> &AtomicUsize {
        &self.words[index % CAPACITY]
    }

    pub fn has_had_samples(&self) -> bool {
        self.written.load(Relaxed) > 0
    }

    /// `None` if the reader has fallen behind.
    pub fn begin(&self) -> Option<Draft<'_>> {
        let start = self.written.load(Relaxed);
        let used = start - self.read.load(Acquire);
        (used + HEADER + MAX_DEPTH <= CAPACITY).then_some(Draft { ring: self, start, depth: 0 })
    }

    /// Takes the oldest sample, and puts its frames in `frames`, the innermost first.
    pub fn take(&self, frames: &mut Vec<RawFrame>) -> Option<Sample> {
        let start = self.read.load(Relaxed);
        if start == self.written.load(Acquire) {
            return None;
        }
        let word = |index: usize| self.word(start + index).load(Relaxed);
        let [depth, activity, time, weight] = std::array::from_fn(word);
        frames.clear();
        frames.extend((HEADER..HEADER + depth).map(word).map(|word| match word & INTERPRETED {
            0 => RawFrame::Compiled { address: word },
            _ => RawFrame::Interpreted { method: word & !INTERPRETED },
        }));
        self.read.store(start + HEADER + depth, Release);
        let [time, weight] = [time, weight].map(|nanoseconds| Duration::from_nanos(nanoseconds as u64));
        Some(Sample { activity: Activity::ALL[activity], time, weight })
    }
}

impl Draft<'_> {
    pub fn is_empty(&self) -> bool {
        self.depth == 0
    }

    /// Adds the next frame outwards. `None` if there is no room for it.
    pub fn push(&mut self, frame: RawFrame) -> Option<()> {
        let word = match frame {
            RawFrame::Compiled { address } => address,
            RawFrame::Interpreted { method } => method | INTERPRETED,
        };
        (self.depth < MAX_DEPTH).then(|| {
            self.ring.word(self.start + HEADER + self.depth).store(word, Relaxed);
            self.depth += 1;
        })
    }

    pub fn publish(self, Sample { activity, time, weight }: Sample) {
        let header = [self.depth, activity as usize, time.as_nanos() as usize, weight.as_nanos() as usize];
        (self.start..).zip(header).for_each(|(index, word)| self.ring.word(index).store(word, Relaxed));
        self.ring.written.store(self.start + HEADER + self.depth, Release);
    }
}
