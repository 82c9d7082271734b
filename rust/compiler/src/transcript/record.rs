//! Listens while the compiler asks, and writes the transcript.

use std::cell::RefCell;
use std::sync::Arc;

use bytecode::{Name, Pc, Type};
use layout::ClassId;
use layout::call::Addresses;
use layout::class::MethodId;
use layout::site::Reason;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::{Id, ToAnswer};
use super::question::{Fact, Question, Renaming};
use super::saved::SavedCode;
use crate::env::{
    Body, CallFacts, ClassFacts, ClassKey, Env, FieldFacts, Inlinable, Linker, MethodFacts, ObjectId, Value,
};
use crate::probes::Probes;
use crate::profile::MethodProfile;
use crate::request::Compiled;

/// Stands between the compiler and the VM.
pub struct Recorder<'e> {
    env: &'e dyn Env,
    facts: RefCell<Vec<Fact>>,
    /// The same, to leave out repeats.
    asked: RefCell<FxHashSet<Fact>>,
}

impl<'e> Recorder<'e> {
    pub fn new(env: &'e dyn Env) -> Recorder<'e> {
        Recorder { env, facts: RefCell::default(), asked: RefCell::default() }
    }

    fn note<T: ToAnswer>(&self, question: Question, reply: T) -> T {
        if let Some(answer) = reply.to_answer() {
            let fact = Fact { question, answer };
            if self.asked.borrow_mut().insert(fact.clone()) {
                self.facts.borrow_mut().push(fact);
            }
        }
        reply
    }

    /// The transcript and the code of the method `root`. `None` if the code names something that no answer did.
    pub fn save(self, root: MethodId, compiled: &Compiled) -> Option<Vec<u8>> {
        let facts = self.facts.into_inner();
        // The inliner looks at many bodies that it leaves alone.
        let inlined = compiled.report.inlining.iter().filter(|call| call.inlined).map(|call| call.callee);
        let users = facts.iter().filter_map(|fact| fact.question.user());
        let built: FxHashSet<_> =
            compiled.summary.methods.iter().copied().chain(inlined).chain(users).chain([root]).collect();
        let matters = |fact: &Fact| !matches!(fact.question, Question::Body(method) if !built.contains(&method));

        let mut writer = Writer { env: self.env, numbers: FxHashMap::default(), facts: Vec::new() };
        writer.number(Id::Method(root));
        facts.into_iter().filter(matters).try_for_each(|fact| writer.add(fact))?;
        let mut code = SavedCode::of(compiled)?;
        code.rename(&mut writer)?;
        postcard::to_stdvec(&(writer.facts, code)).ok()
    }
}

struct Writer<'e> {
    env: &'e dyn Env,
    numbers: FxHashMap<Id, Id>,
    facts: Vec<Fact>,
}

impl Writer<'_> {
    fn add(&mut self, mut fact: Fact) -> Option<()> {
        fact.question.rename(self)?;
        fact.answer.named.iter_mut().flatten().for_each(|id| *id = self.number(*id));
        self.facts.push(fact);
        Some(())
    }

    fn number(&mut self, id: Id) -> Id {
        let next = self.numbers.len();
        *self.numbers.entry(id).or_insert(match id {
            Id::Class(_) => Id::Class(ClassId(next as u32)),
            Id::Method(_) => Id::Method(MethodId(next)),
            Id::Object(_) => Id::Object(ObjectId(next as u32)),
        })
    }
}

impl Renaming for Writer<'_> {
    /// A class that no answer has named came from a profile, and gets a fact that finds it.
    fn rename(&mut self, id: Id) -> Option<Id> {
        if let Id::Class(class) = id
            && !self.numbers.contains_key(&id)
        {
            let question = Question::ClassWithKey(self.env.key_of(class)?);
            self.add(Fact { question, answer: class.to_answer()? })?;
        }
        self.numbers.get(&id).copied()
    }
}

impl Env for Recorder<'_> {
    fn class(&self, class: ClassId) -> ClassFacts {
        self.note(Question::Class(class), self.env.class(class))
    }

    fn is_initialized(&self, class: ClassId) -> bool {
        self.note(Question::IsInitialized(class), self.env.is_initialized(class).then_some(())).is_some()
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        self.note(Question::IsSubtype(class, of), self.env.is_subtype(class, of))
    }

    fn find_class(&self, from: Option<ClassId>, name: &str) -> Option<ClassId> {
        self.note(Question::FindClass(from, name.into()), self.env.find_class(from, name))
    }

    fn mirror(&self, class: ClassId) -> ObjectId {
        self.note(Question::Mirror(class), self.env.mirror(class))
    }

    fn instance_fields(&self, class: ClassId) -> Vec<(Name, FieldFacts)> {
        self.note(Question::InstanceFields(class), self.env.instance_fields(class))
    }

    fn method(&self, method: MethodId) -> MethodFacts {
        self.note(Question::Method(method), self.env.method(method))
    }

    fn current_body(&self, method: MethodId) -> MethodId {
        self.note(Question::CurrentBody(method), self.env.current_body(method))
    }

    fn body(&self, method: MethodId) -> Option<Arc<Body>> {
        self.note(Question::Body(method), self.env.body(method))
    }

    fn resolved_class(&self, method: MethodId, index: u32) -> Option<ClassId> {
        self.note(Question::ResolvedClass(method, index), self.env.resolved_class(method, index))
    }

    fn resolved_field(&self, method: MethodId, pc: Pc) -> Option<FieldFacts> {
        self.note(Question::ResolvedField(method, pc), self.env.resolved_field(method, pc))
    }

    fn resolved_call(&self, method: MethodId, pc: Pc) -> Option<CallFacts> {
        self.note(Question::ResolvedCall(method, pc), self.env.resolved_call(method, pc))
    }

    fn resolved_constant(&self, method: MethodId, index: u32) -> Option<Value> {
        self.note(Question::ResolvedConstant(method, index), self.env.resolved_constant(method, index))
    }

    fn select(&self, method: MethodId, receiver: ClassId) -> Option<MethodId> {
        self.note(Question::Select(method, receiver), self.env.select(method, receiver))
    }

    fn unique_target(&self, method: MethodId, receiver: ClassId) -> Option<MethodId> {
        self.note(Question::UniqueTarget(method, receiver), self.env.unique_target(method, receiver))
    }

    fn unique_subtype(&self, class: ClassId) -> Option<ClassId> {
        self.note(Question::UniqueSubtype(class), self.env.unique_subtype(class))
    }

    fn class_of(&self, object: ObjectId) -> ClassId {
        self.note(Question::ClassOf(object), self.env.class_of(object))
    }

    /// That an object is no mirror follows from its class.
    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        self.note(Question::MirroredClass(object), self.env.mirrored_class(object))
    }

    fn array_length(&self, array: ObjectId) -> u32 {
        self.note(Question::ArrayLength(array), self.env.array_length(array))
    }

    fn read(&self, object: ObjectId, offset: u32, ty: Type) -> Option<Value> {
        self.note(Question::Read(object, offset, ty), self.env.read(object, offset, ty))
    }

    fn read_stable(&self, object: ObjectId, offset: u32, ty: Type) -> Option<Value> {
        self.note(Question::ReadStable(object, offset, ty), self.env.read_stable(object, offset, ty))
    }

    fn linker_target(&self, linker: Linker, object: ObjectId) -> Option<CallFacts> {
        self.note(Question::LinkerTarget(linker, object), self.env.linker_target(linker, object))
    }

    fn call_site_target(&self, site: ObjectId) -> Option<ObjectId> {
        self.note(Question::CallSiteTarget(site), self.env.call_site_target(site))
    }

    // Addresses become symbols, and the rest only decides what is worth doing.

    fn addresses(&self) -> Addresses {
        self.env.addresses()
    }

    fn probes(&self) -> Option<&Probes> {
        self.env.probes()
    }

    fn mirror_address(&self, class: ClassId) -> usize {
        self.env.mirror_address(class)
    }

    fn key_of(&self, class: ClassId) -> Option<ClassKey> {
        self.env.key_of(class)
    }

    fn class_with_key(&self, key: ClassKey) -> Option<ClassId> {
        self.env.class_with_key(key)
    }

    fn profile(&self, method: MethodId) -> Option<Arc<MethodProfile>> {
        self.env.profile(method)
    }

    fn concrete_subtypes(&self, class: ClassId, most: usize) -> Option<Vec<ClassId>> {
        self.env.concrete_subtypes(class, most)
    }

    fn has_counted(&self, counters: ObjectId, offset: u32) -> bool {
        self.env.has_counted(counters, offset)
    }

    fn has_trapped(&self, method: MethodId, pc: Pc, reason: Reason) -> bool {
        self.env.has_trapped(method, pc, reason)
    }

    fn should_inline(&self, call: &Inlinable) -> bool {
        self.env.should_inline(call)
    }

    fn end_inlining(&self) {
        self.env.end_inlining();
    }

    fn note_uninitialized(&self, class: ClassId) {
        self.env.note_uninitialized(class);
    }

    fn is_premature(&self) -> bool {
        self.env.is_premature()
    }
}
