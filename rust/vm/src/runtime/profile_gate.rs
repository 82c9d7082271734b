//! Hides the profiles from the interpreter while it finishes thawed frames.
//!
//! Those are interpreted however hot their methods are, and carriers that count in the same cells hold each other up. So
//! only a sample of the thaws counts. The gate opens again when any method ends a batch of samples, so a thread that goes
//! on to do other work leaves whole profiles.

use std::cell::Cell;

#[derive(Default)]
pub(crate) struct ProfileGate {
    /// All ones while it is shut, so that passing it takes no branch.
    mask: Cell<usize>,
    thaws: Cell<u32>,
}

impl ProfileGate {
    const THAWS_FOR_EACH_SAMPLE: u32 = 16;

    pub fn shut_unless_sampled(&self) {
        self.thaws.update(|thaws| (thaws + 1) % Self::THAWS_FOR_EACH_SAMPLE);
        self.mask.set(if self.thaws.get() == 0 { 0 } else { usize::MAX });
    }

    pub fn open(&self) {
        self.mask.set(0);
    }

    /// `profile`, or null.
    #[inline(always)]
    pub fn pass(&self, profile: *mut u64) -> *mut u64 {
        profile.map_addr(|address| address & !self.mask.get())
    }
}
