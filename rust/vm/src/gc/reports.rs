//! What each collection did, for the management beans. The last report is kept, and all of them for a listener.

use std::collections::VecDeque;

pub use crate::object::{Cause, Report};
use crate::runtime::{JResult, Running, Vm};

/// A listener that falls this far behind misses the oldest reports.
const LONGEST_BACKLOG: usize = 1024;

pub(super) fn add(vm: &Vm, report: Report) {
    let mut reports = vm.collector.reports.lock();
    reports.last = Some(report);
    if let Some(backlog) = &mut reports.backlog {
        if backlog.len() == LONGEST_BACKLOG {
            backlog.pop_front();
        }
        backlog.push_back(report);
    }
    let listener = reports.listener;
    drop(reports);
    listener.and_then(|id| vm.thread(id)).inspect(|thread| thread.wake());
}

pub fn last(t: &Running) -> Option<Report> {
    t.vm().collector.reports.lock().last
}

/// Whether reports are kept for [`next`] from now on.
pub fn set_wanted(t: &Running, are_wanted: bool) {
    t.vm().collector.reports.lock().backlog = are_wanted.then(VecDeque::new);
}

/// Waits for the oldest report that has not been taken. Only one thread may call this.
pub fn next(t: &Running) -> JResult<Report> {
    loop {
        let mut reports = t.vm().collector.reports.lock();
        reports.listener = Some(t.id());
        if let Some(report) = reports.backlog.as_mut().and_then(VecDeque::pop_front) {
            return Ok(report);
        }
        drop(reports);
        t.park(None)?;
    }
}
