//! When saved code is restored.
//!
//! It relies on what its run had loaded, linked and initialised by the time that it was compiled, so early in the next
//! run it often cannot be used *yet*. There are three chances:
//! - the precompilation of a method of the profile, which waits for any class that the code needs initialised;
//! - the method's first call, and then calls at growing distances, on the thread that makes them;
//! - the moment before the method would be compiled.
//!
//! An attempt ends at the first fact that does not hold, and costs a small fraction of a compilation. That adds up, so calls
//! try again only once what stood in the way has gone. The last chance takes nothing for granted.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytecode::{Constant, Pc};
use compiler::request::Request;
use compiler::transcript::{self, Obstacle, Question};
use smallvec::SmallVec;

use super::keys::MethodKey;
use super::setback::Setback;
use super::{Entry, Ticket, Variant, obstacle};
use crate::jit::env::Compilation;
use crate::jit::install::Product;
use crate::jit::pool::{Cause, Job, Task};
use crate::jit::{Jit, Refusal, State, saved};
use crate::metadata::{ClassRef, MethodRef};
use crate::resolve;
use crate::runtime::{JResult, Running};

/// The hotness at each attempt is this many times that of the one before, but at most `LONGEST_PAUSE` more.
const BACK_OFF: u16 = 4;
const LONGEST_PAUSE: u16 = 128;
const LEAST_STACK: usize = 64 << 10;

/// What a method's record keeps about restoring.
#[derive(Default)]
pub struct Attempts {
    /// The hotness from which a call tries again.
    due: u16,
    /// Whether calls no longer try. Code that was evicted or discarded comes back when the method is hot.
    are_over: bool,
    /// What the last one met.
    obstacle: Option<Box<str>>,
    /// What each entry that has failed met, by its serial number.
    setbacks: Vec<(u32, Setback)>,
}

impl Attempts {
    fn setback_of(&self, ticket: Ticket) -> Option<Setback> {
        self.setbacks.iter().find(|(serial, _)| *serial == ticket.serial).map(|(_, setback)| setback.clone())
    }

    fn note_failure(&mut self, ticket: Ticket, words: String, setback: Setback) {
        self.obstacle = Some(words.into());
        self.setbacks.retain(|(serial, _)| *serial != ticket.serial);
        self.setbacks.push((ticket.serial, setback));
    }
}

impl Jit {
    /// Tries a method that has ended a batch of samples, if it is due. Returns after how many more it wants to try again.
    /// This may be a safepoint.
    #[inline]
    pub(in crate::jit) fn restore_on_use(&self, t: &Running, method: MethodRef) -> Option<u16> {
        self.saved.has_inherited_code.load(Relaxed).then(|| self.restore_if_due(t, method))?
    }

    fn restore_if_due(&self, t: &Running, method: MethodRef) -> Option<u16> {
        let hotness = method.hotness();
        let mut state = self.state.lock();
        if !state.has_inherited_code(method) {
            return None;
        }
        let is_cache_full = state.pressure.is_full;
        let attempts = &mut state.record(method).attempts;
        if attempts.are_over || is_cache_full {
            return None;
        }
        if hotness < attempts.due {
            return Some(attempts.due - hotness);
        }
        let pause = hotness.saturating_mul(BACK_OFF - 1).clamp(1, LONGEST_PAUSE);
        attempts.due = hotness.saturating_add(pause);
        attempts.are_over = attempts.due == u16::MAX;
        drop(state);
        if t.carrier().native_stack.has_room_for(LEAST_STACK) && !self.pool.is_paused() {
            drop(self.run(t, &Task::new(t, method, Job::Restore { is_thorough: false }, false)));
        }
        Some(pause)
    }

    /// Tries each loaded method whose saved code is still waiting. This is a safepoint.
    pub(in crate::jit) fn restore_all(&self, t: &Running) -> JResult<()> {
        if !self.saved.has_inherited_code.load(Relaxed) || self.pool.is_paused() {
            return Ok(());
        }
        let methods =
            t.vm().classes.all().into_iter().filter(|class| class.is_linked()).flat_map(|it| it.method_refs());
        let waiting = methods.filter(|&method| !self.state.lock().restorable(method).is_empty());
        // A task keeps its class loaded, and making one is no safepoint.
        for task in
            Vec::from_iter(waiting.map(|method| Task::new(t, method, Job::Restore { is_thorough: true }, false)))
        {
            drop(self.run(t, &task));
            t.poll()?;
        }
        Ok(())
    }

    /// Whether the image makes a compilation needless, for now or for good. This may be a safepoint.
    pub(in crate::jit) fn is_left_to_image(
        &self,
        t: &Running,
        task: &Task,
        osr: Option<Pc>,
        cause: Cause,
    ) -> Result<bool, Refusal> {
        if cause == Cause::Requested || !self.saved.has_inherited_code.load(Relaxed) {
            return Ok(false);
        }
        let uninitialized = self.restore(t, task)?;
        let mut state = self.state.lock();
        let is_served = state.record(task.method).is_served(osr, cause);
        // Code that is compiled this early is worse than what was saved, and what stands in the way may well pass.
        if is_served || cause != Cause::Precompile || !state.has_inherited_code(task.method) {
            return Ok(is_served);
        }
        drop(state);
        match uninitialized.filter(|_| !task.method.holder.is_unloadable()) {
            Some(class) if !self.wait_for_classes(task.method, vec![class]) => {
                self.is_left_to_image(t, task, osr, cause)
            }
            _ => Ok(true),
        }
    }

    /// Installs what saved code is right for the task's method and its loops, and better than what they have. Returns a
    /// class that other code needs initialised, if there is one that is never unloaded. This may be a safepoint.
    pub(in crate::jit) fn restore(&self, t: &Running, task: &Task) -> Result<Option<ClassRef>, Refusal> {
        let candidates = self.state.lock().restorable(task.method);
        let mut uninitialized = None;
        for (ticket, entry) in &candidates {
            if self.state.lock().gains_by(task.method, entry) {
                uninitialized = self.restore_entry(t, task, *ticket, entry)?.or(uninitialized);
            }
        }
        let mut state = self.state.lock();
        if !candidates.is_empty() && !candidates.iter().any(|(_, entry)| state.gains_by(task.method, entry)) {
            state.record(task.method).attempts = Attempts { are_over: true, ..Attempts::default() };
        }
        Ok(uninitialized)
    }

    fn restore_entry(
        &self,
        t: &Running,
        task: &Task,
        ticket: Ticket,
        entry: &Entry,
    ) -> Result<Option<ClassRef>, Refusal> {
        let started = Instant::now();
        let Variant { osr, tier, is_lean } = entry.variant;
        let mut env = Compilation::new(t, task.method);
        env.probes.counts = is_lean;
        if let Job::Restore { is_thorough: false } = task.job {
            let setback = self.state.lock().record(task.method).attempts.setback_of(ticket);
            if setback.is_some_and(|setback| setback.persists(task.method, &env)) {
                return Ok(None);
            }
        }
        // The compiler's own threads make no objects.
        let supply = |question: &Question| matches!(task.job, Job::Restore { .. }) && load_string(t, &env, question);
        let compiled = match transcript::restore(&env, task.method.id(), entry.bytes.as_ref(), supply) {
            Ok(compiled) => compiled,
            Err(obstacle) => {
                let words = t.scope(|t| obstacle::describe(t, &env, &obstacle));
                let setback = Setback::of(&obstacle, task.method, &env);
                self.state.lock().record(task.method).attempts.note_failure(ticket, words, setback);
                let Obstacle::At(Question::IsInitialized(class), _) = obstacle else { return Ok(None) };
                return Ok(Some(env.class_ref(class)).filter(|class| !class.is_unloadable()));
            }
        };
        let request = Request { osr, tier, is_lean, ..self.request(t, task.method) };
        let product = Product::new(&request, &env, Cause::Saved, compiled, started.elapsed());
        match self.install_with_room(t, task, Product { ticket: Some(ticket), ..product }) {
            Ok(()) | Err(Refusal::Outdated) => Ok(None),
            Err(refusal) => Err(refusal),
        }
    }
}

/// Whether the question was for a string constant, which is now loaded. That runs no Java, and JVMS 5.4 allows it at any
/// time. This may be a safepoint.
fn load_string(t: &Running, env: &Compilation, question: &Question) -> bool {
    let Question::ResolvedConstant(user, index) = *question else { return false };
    let user = env.method_ref(user);
    let Some(translation) = user.translation.get() else { return false };
    let is_string = matches!(translation.body.code.constants[index as usize], Constant::String(_));
    is_string && t.scope(|t| resolve::constant(t, translation, index).map_err(|_| drop(t.catch())).is_ok())
}

impl State {
    fn gains_by(&mut self, method: MethodRef, entry: &Entry) -> bool {
        self.record(method).gains_by(entry.variant.osr, entry.variant.is_lean)
    }

    /// The saved code that would be better than what a method has, the best first.
    fn restorable(&mut self, method: MethodRef) -> SmallVec<[(Ticket, Entry); 2]> {
        let Some((key, image)) = MethodKey::of(&method).zip(self.image_in_force()) else { return SmallVec::new() };
        let must_be_listed = !image.is_profile_current && saved::has_lasting_name(&method.holder);
        let with_ticket = |entry: &Entry| (Ticket { key, serial: entry.serial }, entry.clone());
        let mut candidates = SmallVec::<[_; 2]>::from_iter(image.inherited(key).map(with_ticket));
        if !candidates.is_empty() {
            let is_allowed = self.restriction(method).is_none();
            let record = self.record(method);
            let is_allowed = is_allowed && (record.is_listed || !must_be_listed);
            candidates.retain(|(_, entry)| is_allowed && record.gains_by(entry.variant.osr, entry.variant.is_lean));
            candidates.sort_by_key(|(_, entry)| entry.variant.is_lean);
        }
        candidates
    }

    fn has_inherited_code(&mut self, method: MethodRef) -> bool {
        let found = MethodKey::of(&method).zip(self.image_in_force());
        found.is_some_and(|(key, image)| image.inherited(key).next().is_some())
    }

    /// Why a method that has no restored code has none, if this run has an image to restore from.
    pub(in crate::jit) fn why_not_restored(&self, method: MethodRef) -> Option<String> {
        let image = self.image.as_ref()?;
        let has_saved_code = MethodKey::of(&method).is_some_and(|key| image.inherited(key).next().is_some());
        let is_unlisted = !image.is_profile_current && saved::has_lasting_name(&method.holder);
        let record = self.records.get(&method);
        let obstacle = record.and_then(|record| record.attempts.obstacle.as_deref());
        let why = if self.policy.steers_compiler() {
            "a policy decides what is compiled"
        } else if !image.suits_options {
            "the JIT's options have changed"
        } else if let Some(obstacle) = obstacle {
            obstacle
        } else if !has_saved_code {
            "no earlier run with this build and these options left code for it whose guesses held"
        } else if self.restriction(method).is_some() {
            "it may not be compiled"
        } else if is_unlisted && !record.is_some_and(|record| record.is_listed) {
            "its JAR or class file has changed, or the profile does not list it"
        } else if record.is_some_and(|record| record.attempts.are_over) {
            "it was restored once, and has been discarded since"
        } else {
            "the method has not been called or precompiled yet"
        };
        Some(why.to_owned())
    }
}
