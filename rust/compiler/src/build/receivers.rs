//! Which tests a virtual call makes of its receiver, going by the profile.
//!
//! A test pays in two ways. Where it holds, the target is known and can be inlined. And the call that follows it always
//! goes to one place, so the processor has only the test to predict. Many predict an indirect call that has several
//! targets badly, and some, in virtual machines above all, not at all.
//!
//! Classes that inherit one method share a test, which compares the entry in their virtual table. That also holds for
//! classes that the profile had no room for.

use bytecode::{Access, InvokeKind, Op as Bytecode};
use layout::ClassId;
use layout::class::MethodId;

use super::Builder;
use super::inline::Call;
use crate::env::{CallFacts, Dispatch};
use crate::ir::{Cond, OnNull, Test, Value};
use crate::profile::{ClassCounts, SiteProfile};
use crate::switches::Pass;
use crate::symbol::Symbol;

/// How often a call must have run before its receivers count as complete.
const ENOUGH_SAMPLES: f32 = 24.0;

/// This many are tested for whatever their shares, if there were no others.
const FEW: usize = 2;
/// A target that can be inlined is tested for if it takes this share of the calls that get as far as its test.
const LIKELY: f32 = 0.25;
const MOST_LIKELY: usize = 4;
/// Any other is, at a frequent call, if both it and those after it take this share of all the calls.
const NOTICEABLE: f32 = 0.04;
const MOST_TESTS: usize = 8;

/// The share of a class that the profile has no row for to inherit a method, as a part of the share of those that it has.
const INHERITS_TOO: f32 = 0.75;

/// A target, and the test that tells whether the call has it.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub target: MethodId,
    check: Check,
    /// How many of the profile's calls it stands for.
    pub count: f32,
}

#[derive(Clone, Copy)]
enum Check {
    Class(ClassId),
    /// The target is at this index of the virtual table.
    Entry(u32),
}

pub(super) struct Guesses {
    /// The likeliest first.
    pub tested: Vec<Guess>,
    pub total: f32,
    /// Whether the profile has seen no call for which all the tests fail.
    pub are_complete: bool,
    pub is_monomorphic: bool,
}

impl Builder<'_> {
    pub(super) fn guess_targets(&self, facts: CallFacts, call: Call) -> Guesses {
        let (mut guesses, mut others) = self.seen_receivers(facts, call.args[0]);
        let is_monomorphic = guesses.len() == 1 && others == 0.0;
        let has_overflowed = others > 0.0;
        let total = guesses.iter().map(|guess| guess.count).sum::<f32>() + others;
        let is_frequent = self.folder.switches.is_on(Pass::ReceiverTests) && self.is_frequent(call);
        if has_overflowed && is_frequent && self.add_loaded_receivers(&mut guesses, others, facts, call.args[0]) {
            others = 0.0;
        }
        if let (Dispatch::Virtual(index), true) = (facts.dispatch, self.has_virtual_table_entry(facts)) {
            guesses = self.share_tests(&guesses, others, index);
            self.expect_inherited_native(&mut guesses, others, facts.method, index);
        }
        guesses.sort_by(|one, other| other.count.total_cmp(&one.count));
        let found = guesses.len();
        if has_overflowed || found > FEW {
            self.keep_worthwhile(&mut guesses, total, is_frequent, call);
        }
        let are_complete = !has_overflowed && guesses.len() == found && total >= ENOUGH_SAMPLES;
        Guesses { tested: guesses, total, are_complete, is_monomorphic }
    }

    /// The claim that a call with this receiver has the target.
    pub(super) fn claim_of(&mut self, guess: Guess, receiver: Value) -> Cond {
        match guess.check {
            Check::Class(class) => Cond::exactly(receiver, class, OnNull::Impossible),
            Check::Entry(index) => {
                let class = self.class_of(receiver);
                Cond::new(Test::Entry(index), class, self.graph().address(Symbol::Method(guess.target)))
            }
        }
    }

    /// What the call runs if the receiver is of exactly `class`, provided that it can be.
    pub(super) fn target_for(&self, facts: CallFacts, receiver: Value, class: ClassId) -> Option<MethodId> {
        let mut bounds = self.stamp(receiver).class.into_iter().chain([facts.named]);
        let is_possible = bounds.all(|bound| self.world.is_subtype(class, bound));
        is_possible.then(|| self.world.env.select(facts.method, class)).flatten()
    }

    fn guess_class(&self, facts: CallFacts, receiver: Value, class: ClassId, count: f32) -> Option<Guess> {
        Some(Guess { target: self.target_for(facts, receiver, class)?, check: Check::Class(class), count })
    }

    /// The profile's receivers that are possible here, and how often the class was one that it had no row for.
    fn seen_receivers(&self, facts: CallFacts, receiver: Value) -> (Vec<Guess>, f32) {
        match self.frame().source.site(self.frame().pc) {
            Some(SiteProfile::Call { receivers: ClassCounts { rows, overflow, .. }, .. })
                if self.optimized && self.folder.switches.is_on(Pass::Devirtualize) =>
            {
                let guess = |&(class, count): &(_, u32)| self.guess_class(facts, receiver, class, count.max(1) as f32);
                (rows.iter().filter_map(guess).collect(), *overflow as f32)
            }
            _ => (Vec::new(), 0.0),
        }
    }

    /// If the receiver can have only a few more classes, shares the `others` out among those, and returns true.
    fn add_loaded_receivers(&self, guesses: &mut Vec<Guess>, others: f32, facts: CallFacts, receiver: Value) -> bool {
        let Some(mut classes) = self.world.env.concrete_subtypes(facts.named, MOST_TESTS) else { return false };
        classes.retain(|&class| !guesses.iter().any(|guess| matches!(guess.check, Check::Class(it) if it == class)));
        let count = others / classes.len() as f32;
        guesses.extend(classes.iter().filter_map(|&class| self.guess_class(facts, receiver, class, count)));
        !classes.is_empty()
    }

    /// Whether every receiver is known to have the method in its virtual table, as the verifier makes sure for a class.
    fn has_virtual_table_entry(&self, facts: CallFacts) -> bool {
        self.folder.switches.is_on(Pass::MethodTests) && !self.world.class(facts.named).is_interface
    }

    /// Replaces the tests for classes that have one target by a test of the table's entry at `index`.
    fn share_tests(&self, guesses: &[Guess], others: f32, index: u32) -> Vec<Guess> {
        let seen = guesses.iter().map(|guess| guess.count).sum::<f32>();
        let mut shared = Vec::<Guess>::new();
        for &guess in guesses {
            let alike = || guesses.iter().filter(|other| other.target == guess.target);
            let classes = alike().count();
            // Two copies of a method that each know their class can do without tests of their own.
            let are_better_apart = || classes <= FEW && others == 0.0 && self.calls_own_receiver(guess.target);
            if classes == 1 || are_better_apart() {
                shared.push(guess);
            } else if !shared.iter().any(|earlier| earlier.target == guess.target) {
                let count = alike().map(|other| other.count).sum::<f32>() * (1.0 + INHERITS_TOO * others / seen);
                shared.push(Guess { target: guess.target, check: Check::Entry(index), count });
            }
        }
        shared
    }

    /// Among many classes, some are likely not to override `Object.hashCode`, and a native is dear to call by the table.
    fn expect_inherited_native(&self, guesses: &mut Vec<Guess>, others: f32, method: MethodId, index: u32) {
        if others > 0.0 && self.is_library_native(method) {
            let seen = guesses.iter().filter(|guess| guess.target == method).map(|guess| guess.count).sum::<f32>();
            guesses.retain(|guess| guess.target != method);
            guesses.push(Guess { target: method, check: Check::Entry(index), count: seen.max(others / 2.0) });
        }
    }

    /// The common ones have intrinsics.
    fn is_library_native(&self, method: MethodId) -> bool {
        let facts = self.world.method(method);
        facts.is_library && facts.access.contains(Access::NATIVE)
    }

    fn calls_own_receiver(&self, method: MethodId) -> bool {
        let Some(source) = self.world.source(self.world.env.current_body(method)) else { return false };
        let code = &source.body.code;
        code.ops.iter().any(|op| match *op {
            Bytecode::Invoke { kind: InvokeKind::Virtual | InvokeKind::Interface, args, .. } => {
                code.args(args).first().is_some_and(|&(_, register)| register == 0)
            }
            _ => false,
        })
    }

    fn keep_worthwhile(&self, guesses: &mut Vec<Guess>, total: f32, is_frequent: bool, call: Call) {
        let mut tests = 0;
        let mut remaining = total;
        guesses.retain(|&Guess { target, count, .. }| {
            let call = Call { share: count / total, ..call };
            let is_inlinable = || self.consider_inlining(self.world.env.current_body(target), call).is_ok();
            let is_likely = tests < MOST_LIKELY && count >= LIKELY * remaining;
            let is_noticeable = is_frequent && tests < MOST_TESTS && count >= NOTICEABLE * total;
            let has_rivals = remaining - count >= NOTICEABLE * total;
            let keep = (is_noticeable && has_rivals)
                || ((is_likely || is_noticeable) && is_inlinable())
                || (count >= NOTICEABLE * total && self.is_library_native(target));
            if keep {
                tests += 1;
                remaining -= count;
            }
            keep
        });
    }
}
