//! What exception handlers do, for the unwinding of a call that the host stops.
//!
//! A stop can strike at a loop's header, where nothing throws otherwise. [`crate::Liveness`] keeps alive there what
//! the handlers that it may enter need.

use crate::{Code, Handler, Op, Pc};

/// Where a handler's code can lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequel {
    pub returns: bool,
    pub throws: bool,
    /// It gets back into the code that the handler covers.
    pub retries: bool,
}

impl Code {
    /// Whether `handler` only releases a monitor and rethrows.
    ///
    /// These are the only handlers that an abort runs. Their registers count as live in their whole range, since an
    /// abort can start at any poll.
    pub fn only_unlocks(&self, handler: &Handler) -> bool {
        let mut body = self.ops[handler.target as usize..].iter().filter(|op| !matches!(op, Op::Nop | Op::Move { .. }));
        handler.class.is_none()
            && matches!((body.next(), body.next()), (Some(Op::MonitorExit { .. }), Some(Op::Throw { .. })))
    }

    /// Whether `handler` may be a `finally` block or close a resource.
    pub(crate) fn may_clean_up(&self, handler: &Handler) -> bool {
        let catches_errors =
            |index| matches!(&*self.classes[index as usize], "java/lang/Throwable" | "java/lang/Error");
        handler.class.is_none_or(catches_errors) && !self.only_unlocks(handler)
    }

    pub fn has_cleanup(&self) -> bool {
        self.handlers.iter().any(|handler| self.may_clean_up(handler))
    }

    /// For each operation, whether a stop can enter cleanup from there although nothing throws. Empty if none can.
    pub(crate) fn stop_points(&self) -> Vec<bool> {
        if !self.handlers_hold_throughout || !self.has_cleanup() {
            return Vec::new();
        }
        let mut is_header = vec![false; self.ops.len()];
        for pc in 0..self.ops.len() as Pc {
            self.for_each_successor(pc, |next| is_header[next as usize] |= next <= pc);
        }
        is_header
    }

    /// Whether the registers of `handler`, which covers `pc`, are sure to be valid there.
    pub fn can_enter(&self, handler: &Handler, pc: Pc) -> bool {
        let is_stop_point = || self.stop_points().get(pc as usize) == Some(&true);
        self.ops[pc as usize].can_throw() || self.may_clean_up(handler) && is_stop_point()
    }

    /// Whether a stop at a loop's header leaves out none of the method's cleanup.
    pub fn reaches_cleanup(&self, header: Pc) -> bool {
        self.handlers_hold_throughout || self.ops[header as usize].can_throw() || !self.has_cleanup()
    }

    /// What can follow once `handler` has caught something.
    pub fn sequel(&self, handler: &Handler) -> Sequel {
        let mut is_reached = vec![false; self.ops.len()];
        let mut work = vec![handler.target];
        while let Some(pc) = work.pop() {
            if !std::mem::replace(&mut is_reached[pc as usize], true) {
                self.for_each_successor(pc, |next| work.push(next));
            }
        }
        let mut reached = self.ops.iter().zip(&is_reached).filter_map(|(op, is_reached)| is_reached.then_some(op));
        // One handler may have several ranges, and one of them may take in its own first operations.
        let ranges = self.handlers.iter().filter(|other| other.target == handler.target);
        let mut covered = ranges.flat_map(|other| other.start..other.end.min(handler.target));
        Sequel {
            returns: reached.clone().any(|op| matches!(op, Op::Return { .. })),
            throws: reached.any(|op| matches!(op, Op::Throw { .. })),
            retries: covered.any(|pc| is_reached[pc as usize]),
        }
    }
}
