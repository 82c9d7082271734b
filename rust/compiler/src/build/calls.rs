//! Finds what a call runs: by the receiver's stamp, the loaded classes, or the profile.
//!
//! A virtual call takes the first of these that applies:
//! 1. The receiver's exact class is known, or only one loaded class implements the method. The call is direct.
//! 2. The profile has seen a few targets. Each gets a test (see `receivers`) and a direct call, which can be inlined. If
//!    there were no others, the last test is a guard.
//! 3. The target is loaded from the virtual table, or from the interface table.

use std::mem::offset_of;

use bytecode::{Access, Kind, Reg, Type};
use layout::call::{LeafLimit, Work};
use layout::class::{InterfaceRow, MethodId, VTABLE_OFFSET};
use layout::site::{Reason, Resume};
use layout::{ClassId, ClassInfo};

use super::inline::Call;
use super::receivers::Guesses;
use super::{Builder, Edge, RARELY, Step};
use crate::env::{CallFacts, Dispatch, MethodFacts};
use crate::ir::{self, Binary, Cond, Mode, NULL, Node, OnNull, Op, Region, Stamp, Unary, Value};
use crate::profile::SiteProfile;
use crate::request::Assumption;
use crate::switches::Pass;
use crate::symbol::Symbol;
use crate::world::Source;

/// The result of looking for an interface in a class.
pub(super) struct Lookup {
    pub is_found: Cond,
    /// The address of the class's methods for the interface.
    pub methods: Value,
}

impl Builder<'_> {
    pub(super) fn invoke(&mut self, source: &Source, mut args: Vec<Value>, result: Option<(Kind, Reg)>) -> Step {
        let pc = self.frame().pc;
        let facts = self.resolved(self.world.env.resolved_call(source.id, pc))?;
        args.extend(facts.appendix.map(|appendix| self.folder.graph.object(self.world, appendix)));
        let (argument_profiles, result_profile) = match source.site(pc) {
            Some(&SiteProfile::Call { arguments, result, .. }) => (arguments, result),
            _ => Default::default(),
        };
        let references = args.iter().skip(usize::from(facts.dispatch != Dispatch::Static));
        let references: Vec<Value> =
            references.copied().filter(|&arg| self.folder.graph.kind(arg) == Kind::Ref).collect();
        references.into_iter().zip(argument_profiles).for_each(|(arg, profile)| self.expect_class(arg, profile));

        let mut returns = Vec::new();
        let call = Call { args: &args, result: result.map(|(kind, _)| kind), share: 1.0 };
        // Whether the last path ended makes no difference: all that goes on is in `returns`.
        let _ = self.dispatch(facts, call, &mut returns);
        let Some((_, dst)) = result else { return self.merge(returns, |_| false).map(drop) };

        // A path whose result decides the branch that follows goes straight to its target.
        if returns.len() > 1 && !source.flow().starts_block(pc + 1) {
            returns.retain(|edge| {
                self.resume(edge.path);
                self.set(dst, edge.values[0]);
                self.pass_through(source, pc + 1).is_none()
            });
        }
        let value = self.merge(returns, |_| true)?[0];
        self.record_result(value);
        self.expect_class(value, result_profile);
        self.set(dst, value);
        Ok(())
    }

    /// Adds to `returns` an edge for each way in which the call can return.
    pub(super) fn dispatch(&mut self, facts: CallFacts, call: Call, returns: &mut Vec<Edge>) -> Step {
        let method = self.world.method(facts.method);
        if let Some(linker) = method.linker {
            return self.call_linker(facts.method, linker, call, returns);
        }
        if facts.dispatch == Dispatch::Static {
            self.ensure_initialized(method.holder)?;
            return self.call_method(facts.method, call, returns);
        }
        let receiver = call.args[0];
        self.check_non_null(receiver)?;
        self.folder.refine(receiver, Stamp::declared(self.world, Some(facts.named)));
        if facts.dispatch == Dispatch::Direct {
            if self.world.class(facts.named).is_interface && method.access.contains(Access::PRIVATE) {
                self.guard(Cond::instance_of(receiver, facts.named, OnNull::Impossible), Reason::ClassCast)?;
            }
            return self.call_method(facts.method, call, returns);
        }
        if let Some(target) = self.only_target(facts, receiver) {
            return self.call_method(target, call, returns);
        }

        self.call_by_profile(facts, &method, call, returns)
    }

    /// Tests for the likely receivers one after the other, and leaves the rest to the method tables or to a guard.
    fn call_by_profile(&mut self, facts: CallFacts, method: &MethodFacts, call: Call, returns: &mut Vec<Edge>) -> Step {
        let receiver = call.args[0];
        let Guesses { tested, total, are_complete, is_monomorphic } = self.guess_targets(facts, call);
        // The call's own profile mixes all callers of its method. That of the argument or result which became the
        // receiver may know better.
        if !is_monomorphic
            && let Some(&(class, trap)) = self.expected_classes.get(&receiver)
            && let Some(target) = self.target_for(facts, receiver, class)
            && self.may_risk(trap)
        {
            self.guard_with(Cond::exactly(receiver, class, OnNull::Impossible), trap)?;
            return self.call_method(target, call, returns);
        }
        let mut remaining = total;
        for (index, &guess) in tested.iter().enumerate() {
            let cond = self.claim_of(guess, receiver);
            let call = Call { share: guess.count / total, ..call };
            if are_complete && index + 1 == tested.len() && self.may_speculate(Reason::UnexpectedType) {
                self.guard(cond, Reason::UnexpectedType)?;
                return self.call_method(guess.target, call, returns);
            }
            let (hit, miss) = self.fork(cond, guess.count / (remaining.max(guess.count) + 0.5));
            let _ = self.follow(hit).and_then(|()| self.call_method(guess.target, call, returns));
            self.follow(miss)?;
            remaining -= guess.count;
        }
        self.call_by_table(facts, method, call, returns)
    }

    /// The target, if finding it takes no test.
    fn only_target(&mut self, facts: CallFacts, receiver: Value) -> Option<MethodId> {
        let stamp = self.stamp(receiver);
        let class = stamp.class.filter(|&class| self.world.is_subtype(class, facts.named))?;
        if stamp.exact {
            return self.target_for(facts, receiver, class);
        }
        self.unique_target(facts.method, class)
    }

    fn unique_target(&mut self, method: MethodId, receiver: ClassId) -> Option<MethodId> {
        let allowed = self.optimized && self.folder.switches.is_on(Pass::Devirtualize);
        let target = allowed.then(|| self.world.env.unique_target(method, receiver))??;
        self.assume(Assumption::UniqueTarget { method, receiver, target });
        Some(target)
    }

    fn call_by_table(&mut self, facts: CallFacts, method: &MethodFacts, call: Call, returns: &mut Vec<Edge>) -> Step {
        let receiver = call.args[0];
        if self.world.class(facts.named).is_interface
            && let Some(target) = self.unique_target(facts.method, facts.named)
        {
            self.guard(Cond::instance_of(receiver, facts.named, OnNull::Impossible), Reason::ClassCast)?;
            return self.call_method(target, call, returns);
        }
        let target = match facts.dispatch {
            Dispatch::Interface(index) => {
                if facts.named != method.holder {
                    self.guard(Cond::instance_of(receiver, facts.named, OnNull::Impossible), Reason::ClassCast)?;
                }
                let interface = self.graph().class_id(method.holder);
                let Lookup { is_found, methods } = self.interface_methods(receiver, interface);
                self.guard(is_found, Reason::ClassCast)?;
                let slot = ir::Access::new(Region::Fixed, Type::Long, Mode::Plain, index as usize * size_of::<usize>());
                self.load(slot, &[methods], Stamp::ANY)
            }
            Dispatch::Virtual(index) => {
                if self.world.class(facts.named).is_interface {
                    self.guard(Cond::instance_of(receiver, facts.named, OnNull::Impossible), Reason::ClassCast)?;
                }
                let class = self.class_of(receiver);
                self.load_class_info(class, VTABLE_OFFSET + index as usize * size_of::<usize>(), Type::Long)
            }
            Dispatch::Static | Dispatch::Direct => self.graph().address(Symbol::Method(facts.method)),
        };
        self.record(facts.method, false, "the receiver has many classes, or is not known");
        self.call_out(Op::Call, Some(target), method, call, returns)
    }

    /// Looks for the interface with the id `wanted` in the receiver's class, as [`layout::class::interface_row`] does.
    pub(super) fn interface_methods(&mut self, receiver: Value, wanted: Value) -> Lookup {
        let class = self.class_of(receiver);
        let record = self.class_record(class);
        let mut field =
            |offset, ty| self.load(ir::Access::new(Region::Fixed, ty, Mode::Plain, offset), &[record], Stamp::ANY);
        let multiplier = field(offset_of!(ClassInfo, interface_multiplier), Type::Int);
        let shift = field(offset_of!(ClassInfo, interface_shift), Type::Int);
        let table = field(offset_of!(ClassInfo, interfaces), Type::Long);
        let hash = self.binary(Binary::Mul, multiplier, wanted);
        let row = self.binary(Binary::Ushr, hash, shift);
        let mut column = |offset| {
            let shift = size_of::<InterfaceRow>().trailing_zeros() as u8;
            self.load(
                ir::Access { shift, ..ir::Access::new(Region::Fixed, Type::Int, Mode::Plain, offset) },
                &[table, row],
                Stamp::ANY,
            )
        };
        let found = column(offset_of!(InterfaceRow, interface));
        let methods = column(offset_of!(InterfaceRow, methods));
        let methods = self.zero_extend(methods);
        Lookup { is_found: Cond::equal(found, wanted), methods: self.binary(Binary::Add, record, methods) }
    }

    /// Builds a call whose target is known: as an intrinsic, inline, or for real.
    fn call_method(&mut self, callee: MethodId, call: Call, returns: &mut Vec<Edge>) -> Step {
        let id = self.world.env.current_body(callee);
        let method = self.world.method(id);
        if !method.access.contains(Access::STATIC) {
            self.folder.refine(call.args[0], Stamp::declared(self.world, Some(method.holder)));
        }
        if method.may_inline && method.is_library && self.folder.switches.is_on(Pass::Intrinsics) {
            self.try_intrinsic(id, &method, call.args, returns)?;
        }
        if let Some(leaf) = method.leaf.filter(|_| method.may_inline) {
            self.record(id, false, "it is a direct call into the VM");
            if method.is_fence {
                self.effect(Node::new(Op::Fence { full: false }, None, &[]));
            }
            let Some(limit) = leaf.limit else {
                return self.call_out(Op::Leaf(Symbol::Leaf(id)), None, &method, call, returns);
            };
            let is_short = self.is_within(limit, call.args);
            let (short, long) = self.fork(is_short, 1.0 - RARELY);
            if self.follow(short).is_ok() {
                self.call_out(Op::Leaf(Symbol::Leaf(id)), None, &method, call, returns)?;
            }
            self.follow(long)?;
            let target = self.graph().address(Symbol::Method(callee));
            return self.call_out(Op::Call, Some(target), &method, call, returns);
        }
        match self.consider_inlining(id, call) {
            Ok((source, reason)) => {
                self.record(id, true, reason);
                self.inline(source, call, returns);
                Ok(())
            }
            Err(reason) => {
                self.record(id, false, reason);
                let target = self.graph().address(Symbol::Method(callee));
                self.call_out(Op::Call, Some(target), &method, call, returns)
            }
        }
    }

    /// The claim that a call asks for no more work than a leaf may do.
    fn is_within(&mut self, limit: LeafLimit, args: &[Value]) -> Cond {
        let (op, operands) = match limit.work {
            Work::Span { from, to } => (Binary::Sub, [to, from]),
            Work::Product(first, second) => (Binary::Mul, [first, second]),
        };
        let [x, y] = operands.map(|index| self.unary(Unary::Convert, Kind::Long, args[index]));
        let work = self.binary(op, x, y);
        let most = self.graph().long(limit.most);
        !Cond::less(most, work)
    }

    /// Emits a real call: an `Op::Call` of `target`, or an `Op::Leaf`.
    pub(super) fn call_out(
        &mut self,
        op: Op,
        target: Option<Value>,
        method: &MethodFacts,
        call: Call,
        returns: &mut Vec<Edge>,
    ) -> Step {
        let args: Vec<Value> = target.iter().chain(call.args).copied().collect();
        let mut node = Node::new(op, call.result, &args);
        if call.result == Some(Kind::Ref) {
            node.stamp = Stamp::described(self.world, method.holder, bytecode::result(&method.descriptor));
        }
        let mut result = if op == Op::Call { self.site(node, Resume::After)? } else { self.effect(node) };
        // C leaves the upper bits of a narrow result undefined.
        if op != Op::Call && call.result == Some(Kind::Int) {
            result = match Type::of(bytecode::result(&method.descriptor)) {
                Some(ty @ (Type::Byte | Type::Char | Type::Short)) => self.unary(Unary::Narrow(ty), Kind::Int, result),
                Some(Type::Boolean) => self.narrow(Type::Boolean, result),
                _ => result,
            };
        }
        returns.push(self.edge_with(if call.result.is_some() { result } else { NULL }));
        Ok(())
    }
}
