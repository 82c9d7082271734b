//! What has kept a piece of saved code from being restored, and so when it is worth another attempt.

use compiler::transcript::{Obstacle, Problem, Question};

use crate::jit::env::Compilation;
use crate::metadata::{ClassRef, MethodRef};

/// Where nothing tells when to try again, the method must first have run this many times as much.
const BACK_OFF: u32 = 4;

#[derive(Clone)]
pub(super) enum Setback {
    /// The code is for another method, or another program.
    Differs,
    /// The VM had no answer to this. It names only what is loaded for as long as the method.
    Awaits(Question),
    /// It may pass unseen, so the code rests until the method has this many samples.
    Rests { until: u32 },
}

impl Setback {
    pub fn of(obstacle: &Obstacle, method: MethodRef, env: &Compilation) -> Setback {
        let Obstacle::At(question, problem) = obstacle else { return Setback::Differs };
        let is_hidden = |id| env.method_ref(id).is_hidden();
        // Method handles that are made alike differ in their constants, and each has code of its own among many.
        let is_for_a_twin = method.holder.is_hidden && matches!(question, Question::ClassOf(_));
        match problem {
            Problem::Differs if is_for_a_twin => Setback::Differs,
            Problem::Differs if !question.may_differ_later(is_hidden) => Setback::Differs,
            Problem::NotYet if can_be_kept(question, method, env) => Setback::Awaits(question.clone()),
            _ => Setback::Rests { until: method.counters.samples().saturating_mul(BACK_OFF) },
        }
    }

    pub fn persists(&self, method: MethodRef, env: &Compilation) -> bool {
        match self {
            Setback::Differs => true,
            Setback::Awaits(question) => !question.has_answer(env),
            Setback::Rests { until } => method.counters.samples() < *until,
        }
    }
}

/// Whether the ids in a question stay valid while `method` is loaded.
fn can_be_kept(question: &Question, method: MethodRef, env: &Compilation) -> bool {
    let lasts = |class: ClassRef| !class.is_unloadable() || class == method.holder;
    match *question {
        Question::ClassWithKey(_) => true,
        Question::IsInitialized(class) => lasts(env.class_ref(class)),
        _ => question.user().is_some_and(|user| lasts(env.method_ref(user).holder)),
    }
}
