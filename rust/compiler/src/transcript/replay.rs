//! Puts a transcript's questions to the running VM, and binds the saved code to its answers.
//!
//! It ends at the first answer that differs. The compiler asks some questions only after others have said that they make
//! sense, such as for the field at an operation of a body that it has seen, and the same order keeps that so here.

use layout::ClassId;
use layout::class::MethodId;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::answer::{Answer, Id};
use super::question::{Fact, Question, Renaming};
use super::saved::SavedCode;
use crate::env::{Env, ObjectId};
use crate::request::Compiled;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The VM has no answer. It may have one once the program has got further.
    NotYet,
    Differs,
}

/// Why saved code cannot be used.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The question has the running VM's ids.
    At(Question, Problem),
    /// The bytes are not what a [`super::Recorder`] wrote.
    Unreadable,
}

/// The code that was saved as `bytes`, if it is right for the method `root` of this VM. `supply` is told of a question
/// that has no answer yet, and returns whether it has seen to one.
pub fn restore(
    env: &dyn Env,
    root: MethodId,
    mut bytes: &[u8],
    supply: impl Fn(&Question) -> bool,
) -> Result<Compiled, Obstacle> {
    let root = Id::Method(root);
    let mut bindings = Bindings { ids: vec![root], taken: FxHashSet::from_iter([root]) };
    for _ in 0..take::<usize>(&mut bytes)? {
        let Fact { mut question, answer } = take(&mut bytes)?;
        question.rename(&mut bindings).ok_or(Obstacle::Unreadable)?;
        let now = question.ask(env).or_else(|| supply(&question).then(|| question.ask(env))?);
        bindings.compare(&answer, now).map_err(|problem| Obstacle::At(question, problem))?;
    }
    let mut code: SavedCode = take(&mut bytes)?;
    code.rename(&mut bindings).ok_or(Obstacle::Unreadable)?;
    let mut compiled = code.into_compiled();
    World::new(env).bind(&mut compiled);
    Ok(compiled)
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, Obstacle> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| Obstacle::Unreadable)?;
    *bytes = rest;
    Ok(value)
}

struct Bindings {
    /// By number. Numbers were given in the order in which they are bound.
    ids: Vec<Id>,
    taken: FxHashSet<Id>,
}

impl Bindings {
    fn compare(&mut self, then: &Answer, now: Option<Answer>) -> Result<(), Problem> {
        let now = now.ok_or(Problem::NotYet)?;
        if then.content != now.content || then.named.len() != now.named.len() {
            return Err(Problem::Differs);
        }
        for (&number, id) in then.named.iter().zip(now.named) {
            let Some(number) = number else { continue };
            if !self.bind(number, id.ok_or(Problem::NotYet)?) {
                return Err(Problem::Differs);
            }
        }
        Ok(())
    }

    /// Returns false if the number or the id already has another partner.
    fn bind(&mut self, number: Id, id: Id) -> bool {
        if let Some(bound) = self.rename(number) {
            return bound == id;
        }
        self.ids.push(id);
        self.taken.insert(id)
    }
}

impl Renaming for Bindings {
    fn rename(&mut self, number: Id) -> Option<Id> {
        let index = match number {
            Id::Class(ClassId(index)) | Id::Object(ObjectId(index)) => index as usize,
            Id::Method(MethodId(index)) => index,
        };
        self.ids.get(index).copied()
    }
}
