//! The questions whose answers compiled code can rely on.

use bytecode::{Pc, Type};
use layout::ClassId;
use layout::class::MethodId;
use serde::{Deserialize, Serialize};

use super::answer::{Answer, Id, ToAnswer};
use crate::env::{ClassKey, Env, Linker, ObjectId};

/// Each stands for the method of [`Env`] with the same name, and has its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    Class(ClassId),
    IsInitialized(ClassId),
    IsSubtype(ClassId, ClassId),
    FindClass(Option<ClassId>, Box<str>),
    ClassWithKey(ClassKey),
    Mirror(ClassId),
    InstanceFields(ClassId),
    Method(MethodId),
    CurrentBody(MethodId),
    Body(MethodId),
    ResolvedClass(MethodId, u32),
    ResolvedField(MethodId, Pc),
    ResolvedCall(MethodId, Pc),
    ResolvedConstant(MethodId, u32),
    Select(MethodId, ClassId),
    UniqueTarget(MethodId, ClassId),
    UniqueSubtype(ClassId),
    ClassOf(ObjectId),
    MirroredClass(ObjectId),
    ArrayLength(ObjectId),
    Read(ObjectId, u32, Type),
    ReadStable(ObjectId, u32, Type),
    LinkerTarget(Linker, ObjectId),
    CallSiteTarget(ObjectId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub question: Question,
    pub answer: Answer,
}

/// Turns ids into a transcript's numbers, or back. Either way an id keeps its sort.
pub trait Renaming {
    fn rename(&mut self, id: Id) -> Option<Id>;

    fn class(&mut self, class: &mut ClassId) -> Option<()> {
        let Id::Class(renamed) = self.rename(Id::Class(*class))? else { return None };
        *class = renamed;
        Some(())
    }

    fn method(&mut self, method: &mut MethodId) -> Option<()> {
        let Id::Method(renamed) = self.rename(Id::Method(*method))? else { return None };
        *method = renamed;
        Some(())
    }

    fn object(&mut self, object: &mut ObjectId) -> Option<()> {
        let Id::Object(renamed) = self.rename(Id::Object(*object))? else { return None };
        *object = renamed;
        Some(())
    }
}

impl Question {
    /// Whether the VM has got far enough to say anything.
    pub fn has_answer(&self, env: &dyn Env) -> bool {
        self.ask(env).is_some()
    }

    /// Whether a wrong answer may give way to the right one, as when a call site gets a new target or a method handle a form
    /// of its own. The question is then about another object, or another hidden method.
    pub fn may_differ_later(&self, is_hidden: impl Fn(MethodId) -> bool) -> bool {
        use Question::*;
        match *self {
            Method(method) | Body(method) => is_hidden(method),
            ClassOf(_) | Read(..) | ReadStable(..) | LinkerTarget(..) | CallSiteTarget(_) => true,
            _ => false,
        }
    }

    pub(super) fn ask(&self, env: &dyn Env) -> Option<Answer> {
        match *self {
            Question::Class(class) => env.class(class).to_answer(),
            Question::IsInitialized(class) => env.is_initialized(class).then_some(()).to_answer(),
            Question::IsSubtype(class, of) => env.is_subtype(class, of).to_answer(),
            Question::FindClass(from, ref name) => env.find_class(from, name).to_answer(),
            Question::ClassWithKey(key) => env.class_with_key(key).to_answer(),
            Question::Mirror(class) => env.mirror(class).to_answer(),
            Question::InstanceFields(class) => env.instance_fields(class).to_answer(),
            Question::Method(method) => env.method(method).to_answer(),
            Question::CurrentBody(method) => env.current_body(method).to_answer(),
            Question::Body(method) => env.body(method).to_answer(),
            Question::ResolvedClass(method, index) => env.resolved_class(method, index).to_answer(),
            Question::ResolvedField(method, pc) => env.resolved_field(method, pc).to_answer(),
            Question::ResolvedCall(method, pc) => env.resolved_call(method, pc).to_answer(),
            Question::ResolvedConstant(method, index) => env.resolved_constant(method, index).to_answer(),
            Question::Select(method, receiver) => env.select(method, receiver).to_answer(),
            Question::UniqueTarget(method, receiver) => env.unique_target(method, receiver).to_answer(),
            Question::UniqueSubtype(class) => env.unique_subtype(class).to_answer(),
            Question::ClassOf(object) => env.class_of(object).to_answer(),
            Question::MirroredClass(object) => env.mirrored_class(object).to_answer(),
            Question::ArrayLength(array) => env.array_length(array).to_answer(),
            Question::Read(object, offset, ty) => env.read(object, offset, ty).to_answer(),
            Question::ReadStable(object, offset, ty) => env.read_stable(object, offset, ty).to_answer(),
            Question::LinkerTarget(linker, object) => env.linker_target(linker, object).to_answer(),
            Question::CallSiteTarget(site) => env.call_site_target(site).to_answer(),
        }
    }

    pub(super) fn rename(&mut self, names: &mut impl Renaming) -> Option<()> {
        use Question::*;
        match self {
            ClassWithKey(_) | FindClass(None, _) => Some(()),
            Class(class) | IsInitialized(class) | Mirror(class) | InstanceFields(class) | UniqueSubtype(class) => {
                names.class(class)
            }
            FindClass(Some(from), _) => names.class(from),
            IsSubtype(class, of) => names.class(class).and_then(|()| names.class(of)),
            Method(method) | CurrentBody(method) | Body(method) => names.method(method),
            ResolvedClass(user, _) | ResolvedField(user, _) | ResolvedCall(user, _) | ResolvedConstant(user, _) => {
                names.method(user)
            }
            Select(method, class) | UniqueTarget(method, class) => {
                names.method(method).and_then(|()| names.class(class))
            }
            ClassOf(object) | MirroredClass(object) | ArrayLength(object) | CallSiteTarget(object) => {
                names.object(object)
            }
            Read(object, ..) | ReadStable(object, ..) | LinkerTarget(_, object) => names.object(object),
        }
    }

    /// The method about one of whose operands it asks.
    pub fn user(&self) -> Option<MethodId> {
        use Question::*;
        match *self {
            ResolvedClass(user, _) | ResolvedField(user, _) | ResolvedCall(user, _) | ResolvedConstant(user, _) => {
                Some(user)
            }
            _ => None,
        }
    }
}
