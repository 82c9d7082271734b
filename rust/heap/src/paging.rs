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
