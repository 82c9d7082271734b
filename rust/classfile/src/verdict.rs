//! What checking a class file has found, in a form that spares another run the work.
//!
//! The format checks depend on the file's bytes alone. Verification also depends on what the [`Hierarchy`] says about other
//! classes, so its questions are noted with the answers. Where they get the same answers, in the same order, the verifier
//! would load the same classes and accept the file again. Only successes are kept: every error comes from a full check.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytecode::{ClassError, ClassFacts, Hierarchy, digest};
use serde::{Deserialize, Serialize};

use crate::reader::Result;

/// It belongs to one sequence of bytes, and is shared by all classes that are defined from them.
#[derive(Default)]
pub struct Verdict {
    is_well_formed: AtomicBool,
    /// The [`Fact`]s of an earlier run's verification, one after the other.
    inherited: Option<Box<[u8]>>,
    /// Those of this run's, if there were none or they no longer held.
    found: OnceLock<Box<[u8]>>,
}

/// A [`Verdict`] on a well-formed file, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct SavedVerdict<'a> {
    /// `None` if the class was never linked.
    #[serde(borrow)]
    verification: Option<&'a [u8]>,
}

/// A question to the hierarchy, and its answer.
#[derive(Serialize, Deserialize)]
enum Fact<'a> {
    Class { name: &'a str, digest: u64 },
    Member { class: &'a str, name: &'a str, descriptor: &'a str, is_foreign_protected: bool },
}

impl From<SavedVerdict<'_>> for Verdict {
    fn from(saved: SavedVerdict) -> Verdict {
        Verdict { is_well_formed: true.into(), inherited: saved.verification.map(Box::from), found: OnceLock::new() }
    }
}

impl Verdict {
    /// `None` unless the file has passed the format checks.
    pub fn save(&self) -> Option<SavedVerdict<'_>> {
        self.is_well_formed.load(Relaxed).then(|| SavedVerdict { verification: self.verification() })
    }

    /// Runs the format checks, unless they have passed before.
    pub(crate) fn check_format(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.is_well_formed.load(Relaxed) {
            check()?;
            self.is_well_formed.store(true, Relaxed);
        }
        Ok(())
    }

    /// Runs the verifier, unless it has accepted the file among classes like these.
    pub(crate) fn verify(
        &self,
        hierarchy: &mut dyn Hierarchy,
        verify: impl FnOnce(&mut dyn Hierarchy) -> Result<()>,
    ) -> Result<()> {
        if self.verification().is_some_and(|facts| all_hold(facts, hierarchy)) {
            return Ok(());
        }
        let mut recorder = Recorder { hierarchy, facts: Some(Vec::new()) };
        verify(&mut recorder)?;
        if let Some(facts) = recorder.facts {
            self.found.get_or_init(|| facts.into());
        }
        Ok(())
    }

    fn verification(&self) -> Option<&[u8]> {
        self.found.get().or(self.inherited.as_ref()).map(|facts| &**facts)
    }
}

fn all_hold(mut facts: &[u8], hierarchy: &mut dyn Hierarchy) -> bool {
    while let Ok((fact, rest)) = postcard::take_from_bytes(facts) {
        let holds = match fact {
            Fact::Class { name, digest } => hierarchy.class(name).is_ok_and(|now| digest_of(&now) == digest),
            Fact::Member { class, name, descriptor, is_foreign_protected } => {
                hierarchy.is_foreign_protected(class, name, descriptor).is_ok_and(|now| now == is_foreign_protected)
            }
        };
        if !holds {
            return false;
        }
        facts = rest;
    }
    facts.is_empty()
}

fn digest_of(ClassFacts { superclass, is_interface }: &ClassFacts) -> u64 {
    digest((superclass, is_interface))
}

/// Stands between the verifier and the hierarchy.
struct Recorder<'h> {
    hierarchy: &'h mut dyn Hierarchy,
    /// `None` once a question has had no answer.
    facts: Option<Vec<u8>>,
}

impl Recorder<'_> {
    fn note(&mut self, fact: std::result::Result<Fact, &ClassError>) {
        self.facts = self.facts.take().zip(fact.ok()).and_then(|(facts, fact)| postcard::to_extend(&fact, facts).ok());
    }
}

impl Hierarchy for Recorder<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts> {
        let answer = self.hierarchy.class(name);
        self.note(answer.as_ref().map(|facts| Fact::Class { name, digest: digest_of(facts) }));
        answer
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool> {
        let answer = self.hierarchy.is_foreign_protected(class, name, descriptor);
        let fact = |&is_foreign_protected| Fact::Member { class, name, descriptor, is_foreign_protected };
        self.note(answer.as_ref().map(fact));
        answer
    }
}
