//! Class hierarchy analysis: what holds for all the loaded subtypes of a class.
//!
//! The answers are right only until the next class is defined, so installing checks them again under
//! the hierarchy's lock, and each new class is checked against the code that relies on them.

use compiler::request::Assumption;
use layout::ClassId;

use crate::metadata::{ClassRef, Method, MethodRef, Role};
use crate::runtime::Running;

/// A larger hierarchy is not searched.
const MOST_CLASSES: usize = 512;

/// What a call runs for an instance of exactly `receiver`, if that is no error.
pub fn select(method: &Method, receiver: ClassRef) -> Option<MethodRef> {
    receiver.select(method).filter(|target| !target.is_abstract() && !matches!(target.role, Role::Fails(_)))
}

pub fn unique_target(method: &Method, receiver: ClassRef) -> Option<MethodRef> {
    agreed(receiver, |class| select(method, class))
}

pub fn unique_subtype(class: ClassRef) -> Option<ClassRef> {
    agreed(class, Some)
}

/// `None` if there are more than `most`.
pub fn concrete_subtypes(class: ClassRef, most: usize) -> Option<Vec<ClassRef>> {
    let mut found = Vec::new();
    agreed(class, |class| {
        found.extend((!found.contains(&class)).then_some(class));
        (found.len() <= most).then_some(())
    })?;
    Some(found)
}

/// The class about whose subtypes an assumption is.
pub fn subject(assumption: &Assumption) -> ClassId {
    match *assumption {
        Assumption::UniqueTarget { receiver: class, .. } | Assumption::UniqueSubtype { class, .. } => class,
    }
}

/// For an assumption whose classes are loaded.
pub fn holds(t: &Running, assumption: &Assumption) -> bool {
    // SAFETY: callers pass only assumptions of a compilation or of code that is not dead, whose classes are loaded.
    agreed(unsafe { t.class_by_id(subject(assumption)) }, |class| allows(assumption, class).then_some(())).is_some()
}

/// Whether a new class, one of whose supertypes is `parent`, breaks an assumption of code that is not dead.
pub fn is_broken_by(assumption: &Assumption, class: ClassRef, parent: ClassRef) -> bool {
    subject(assumption) == parent.id() && !allows(assumption, class)
}

/// What `answer` gives for all the concrete subtypes of `class`, if there are any and they agree.
fn agreed<T: PartialEq>(class: ClassRef, mut answer: impl FnMut(ClassRef) -> Option<T>) -> Option<T> {
    let mut found = None;
    let mut stack = vec![class];
    for _ in 0..MOST_CLASSES {
        let Some(class) = stack.pop() else { return found };
        if !class.is_abstract() {
            let answer = answer(class)?;
            if found.as_ref().is_some_and(|earlier| *earlier != answer) {
                return None;
            }
            found = Some(answer);
        }
        stack.extend(class.subtypes.lock().iter().take(MOST_CLASSES));
    }
    None
}

/// Whether a concrete subtype of the subject agrees with an assumption, whose classes are loaded.
fn allows(assumption: &Assumption, class: ClassRef) -> bool {
    match *assumption {
        Assumption::UniqueTarget { method, target, .. } => {
            // SAFETY: callers pass only assumptions of a compilation or of code that is not dead, whose classes are
            // loaded.
            select(&*unsafe { Method::from_id(method) }, class).is_some_and(|selected| selected.id() == target)
        }
        Assumption::UniqueSubtype { subtype, .. } => class.id() == subtype,
    }
}
