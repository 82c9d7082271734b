//! Having the pages that a large heap is about to use made resident, on another processor.
//!
//! The kernel takes about as long to provide a page as a collection takes to fill it. Left to the first write, that would
//! be much of each pause while the heap grows. The thread ends with its work, or else at the next collection or fork.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{Builder, JoinHandle};

use crate::memory::{HUGE_PAGE, Pages};

pub struct Pager {
    should_stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Pager {
    /// `wanted` is in the order of need. If the system refuses a thread, the pages come when they are written.
    pub fn start(wanted: Vec<Pages>) -> Pager {
        let should_stop = Arc::new(AtomicBool::new(false));
        let stop = should_stop.clone();
        let work = move || {
            for Pages(mapping, range) in wanted {
                let starts = range.clone().step_by(HUGE_PAGE).take_while(|_| !stop.load(Relaxed));
                starts.for_each(|start| mapping.populate(start..range.end.min(start + HUGE_PAGE)));
            }
        };
        Pager { should_stop, thread: Builder::new().name("tierup-pager".to_owned()).spawn(work).ok() }
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        self.should_stop.store(true, Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Mapping, PAGE};

    fn is_resident(page: usize) -> bool {
        let mut state = 0;
        // SAFETY: the page is mapped, and one byte is written for it.
        unsafe { libc::mincore(page as *mut _, PAGE, &raw mut state) == 0 && state & 1 != 0 }
    }

    #[test]
    fn the_wanted_pages_turn_resident_and_keep_their_contents() {
        let mapping = Arc::new(Mapping::new(4 * HUGE_PAGE).unwrap());
        let start = mapping.range().start;
        let end = start + 2 * HUGE_PAGE + PAGE;
        // SAFETY: the byte is the mapping's.
        unsafe { *(start as *mut u8) = 7 };
        let mut pager = Pager::start(vec![Pages(mapping.clone(), start..end)]);
        pager.thread.take().unwrap().join().unwrap();
        // SAFETY: as above.
        assert_eq!((unsafe { *(start as *const u8) }, is_resident(end - PAGE), is_resident(end)), (7, true, false));
    }
}
