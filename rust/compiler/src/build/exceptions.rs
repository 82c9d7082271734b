//! Exceptions: implicit checks, edges from calls, and the search for a handler.
//!
//! Handlers cost code and merges, so optimized code has an edge from a call only once an exception
//! has come out of it. Until then the runtime deoptimizes the frame to find the handler.

use bytecode::{Handler, Kind};
use layout::call::RuntimeCall;
use layout::site::{OnThrow, Reason, Resume};

use super::{Builder, Edge, Ended, Frame, Path, RARELY, Step};
use crate::env::Body;
use crate::fold::Verdict;
use crate::ir::{Cond, NULL, Node, OnNull, Op, Stamp, Value};

impl Frame {
    /// Whether the current operation has a handler.
    fn is_covered(&self) -> bool {
        self.source.body.code.handlers_at(self.pc).next().is_some()
    }

    /// Leaves `path` for the handler's block to pick up.
    fn defer_to_handler(&mut self, handler: &Handler, path: Path, exception: Value) {
        let mut values = self.registers.clone();
        if let Some(reg) = handler.exception {
            values[usize::from(reg)] = exception;
        }
        self.pending[self.source.flow().block_at(handler.target)].push(Edge { path, values });
    }
}

/// Whether a handler at most stores its exception in a variable that nothing reads.
fn ignores_exception(body: &Body, handler: &Handler) -> bool {
    let Some(exception) = handler.exception else { return true };
    let is_live = |pc, reg| body.liveness().is_live(pc, reg);
    let next = handler.target + 1;
    match body.code.ops[handler.target as usize] {
        bytecode::Op::Move { src, dst, .. } if src == exception => !is_live(next, dst) && !is_live(next, src),
        _ => !is_live(handler.target, exception),
    }
}

impl Builder<'_> {
    pub(super) fn on_throw_without_edge(&self) -> OnThrow {
        if self.frames.iter().any(Frame::is_covered) { OnThrow::Deoptimize } else { OnThrow::Unwind }
    }

    /// Emits a node that may call and throw, as part of the current operation.
    pub(super) fn site(&mut self, node: Node, resume: Resume) -> Step<Value> {
        // Baseline code must not deoptimize, so it has an edge from every call.
        let always_catches = !self.optimized && node.op == Op::Call;
        let expects_exceptions =
            |frame: &Frame| always_catches || self.world.env.has_trapped(frame.source.id, frame.pc, Reason::Exception);
        let catches = self.frames.iter().any(|frame| frame.is_covered() && expects_exceptions(frame));
        let state = self.state(resume, if catches { OnThrow::Catch } else { self.on_throw_without_edge() });
        let result = self.effect(node.with_state(state));
        if catches {
            let exception = self.emit(Node::new(Op::PendingException, Some(Kind::Ref), &[]));
            let (thrown, returned) = self.fork(Cond::non_null(exception), 10.0 * RARELY);
            if self.follow(thrown).is_ok() {
                self.catch(exception);
            }
            self.follow(returned)?;
        }
        Ok(result)
    }

    /// Continues if `cond` holds. Otherwise `thrower` throws, with the operands that `operands` emits.
    pub(super) fn check<const N: usize>(
        &mut self,
        mut cond: Cond,
        reason: Reason,
        thrower: RuntimeCall,
        operands: impl FnOnce(&mut Self) -> [Value; N],
    ) -> Step {
        if self.folder.decide(&mut cond) == Verdict::Holds {
            return Ok(());
        }
        if self.may_speculate(reason) {
            return self.guard(cond, reason);
        }
        let (passed, failed) = self.fork(cond, 1.0 - RARELY);
        if self.follow(failed).is_ok() {
            let operands = operands(self);
            self.throw_new(thrower, &operands);
        }
        self.follow(passed)
    }

    pub(super) fn check_non_null(&mut self, object: Value) -> Step {
        self.check(Cond::non_null(object), Reason::NullCheck, RuntimeCall::ThrowNullPointer, |_| [])
    }

    fn throw_new(&mut self, thrower: RuntimeCall, operands: &[Value]) -> Ended {
        let depth = self.frames.len() - 1;
        if self.on_throw_without_edge() == OnThrow::Unwind {
            return self.throw_out(thrower, operands, depth, OnThrow::Unwind);
        }
        if let Some((depth, handler)) = self.handler_that_ignores(thrower) {
            let path = self.path();
            self.frames[depth].defer_to_handler(&handler, path, NULL);
            return Ended;
        }
        let state = self.state(Resume::After, OnThrow::Catch);
        self.effect(Node::new(Op::Runtime(thrower), None, operands).with_state(state));
        let exception = self.emit(Node::new(Op::PendingException, Some(Kind::Ref), &[]).with_stamp(Stamp::NON_NULL));
        self.catch(exception)
    }

    /// The handler that catches what `thrower` throws, and the depth of its frame, if it never looks at the
    /// exception. There is then no need to make one.
    fn handler_that_ignores(&self, thrower: RuntimeCall) -> Option<(usize, Handler)> {
        let thrown = self.world.library_class(match thrower {
            RuntimeCall::ThrowNullPointer => "java/lang/NullPointerException",
            RuntimeCall::ThrowDivisionByZero => "java/lang/ArithmeticException",
            RuntimeCall::ThrowIndexOutOfBounds => "java/lang/ArrayIndexOutOfBoundsException",
            RuntimeCall::ThrowClassCast => "java/lang/ClassCastException",
            RuntimeCall::ThrowArrayStore => "java/lang/ArrayStoreException",
            _ => return None,
        })?;
        for (depth, Frame { source, pc, .. }) in self.frames.iter().enumerate().rev() {
            for handler in source.body.code.handlers_at(*pc) {
                let catches = match handler.class {
                    Some(index) => self.world.is_subtype(thrown, self.world.env.resolved_class(source.id, index)?),
                    None => true,
                };
                if catches {
                    return ignores_exception(&source.body, handler).then_some((depth, *handler));
                }
            }
        }
        None
    }

    /// Throws from the frame at `depth`, and leaves the search for a handler to the runtime.
    fn throw_out(&mut self, thrower: RuntimeCall, operands: &[Value], depth: usize, on_throw: OnThrow) -> Ended {
        let state = self.state_up_to(depth, Resume::After, on_throw);
        self.effect(Node::new(Op::Runtime(thrower), None, operands).with_state(state));
        self.emit(Node::new(Op::Unreachable, None, &[]));
        Ended
    }

    fn catch(&mut self, exception: Value) -> Ended {
        self.effect(Node::new(Op::ClearException, None, &[]));
        self.throw(exception)
    }

    /// Jumps to the handler for an exception that is not null, in whichever frame has one.
    pub(super) fn throw(&mut self, exception: Value) -> Ended {
        for depth in (0..self.frames.len()).rev() {
            let source = self.frames[depth].source.clone();
            let pc = self.frames[depth].pc;
            for handler in source.body.code.handlers_at(pc) {
                let (caught, missed) = if let Some(index) = handler.class {
                    let Some(class) = self.world.env.resolved_class(source.id, index) else {
                        // The interpreter has to load the class, and carries on with the search.
                        return self.throw_out(RuntimeCall::Throw, &[exception], depth, OnThrow::Deoptimize);
                    };
                    self.fork(Cond::instance_of(exception, class, OnNull::Impossible), 0.5)
                } else {
                    (Some(self.path()), None)
                };
                if let Some(path) = caught {
                    self.frames[depth].defer_to_handler(handler, path, exception);
                }
                if self.follow(missed).is_err() {
                    return Ended;
                }
            }
        }
        self.throw_out(RuntimeCall::Throw, &[exception], 0, OnThrow::Unwind)
    }
}
