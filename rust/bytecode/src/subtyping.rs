//! The reference types that both verifiers compute with (JVMS 4.10.1.2).
//!
//! Where paths join, a type is the set of the classes that arrive, not their common superclass.
//! Joining therefore loads nothing, and classes are loaded only to decide an assignment.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Access, ClassDef, ClassError, ClassFacts, Hierarchy, Name, Type};

/// A class, an array class, or a set of those. Equal types have equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RefType(u32);

impl RefType {
    pub const OBJECT: RefType = RefType(0);
}

type Members = SmallVec<[RefType; 4]>;

enum Entry {
    Class(Name),
    Union(Members),
}

/// The types that the code of one class mentions.
pub struct RefTypes<'a> {
    pub hierarchy: &'a mut dyn Hierarchy,
    pub this: RefType,
    entries: Vec<Entry>,
    classes: FxHashMap<Name, RefType>,
    unions: FxHashMap<Members, RefType>,
    facts: FxHashMap<RefType, ClassFacts>,
}

impl<'a> RefTypes<'a> {
    pub fn new(class: &ClassDef, hierarchy: &'a mut dyn Hierarchy) -> RefTypes<'a> {
        let mut types = RefTypes {
            hierarchy,
            this: RefType::OBJECT,
            entries: Vec::new(),
            classes: FxHashMap::default(),
            unions: FxHashMap::default(),
            facts: FxHashMap::default(),
        };
        types.named("java/lang/Object");
        types.this = types.named(&class.name);
        // No loader can find a hidden class, so the class itself is never asked for.
        let is_interface = class.access.contains(Access::INTERFACE);
        types.facts.insert(types.this, ClassFacts { superclass: class.superclass.clone(), is_interface });
        types
    }

    /// The type with this internal name.
    pub fn named(&mut self, name: &str) -> RefType {
        if let Some(&known) = self.classes.get(name) {
            return known;
        }
        let name = Name::from(name);
        let new = RefType(self.entries.len() as u32);
        self.entries.push(Entry::Class(name.clone()));
        self.classes.insert(name, new);
        new
    }

    /// The single classes that a type stands for.
    pub fn members(&self, ty: RefType) -> Members {
        match &self.entries[ty.0 as usize] {
            Entry::Class(_) => smallvec![ty],
            Entry::Union(members) => members.clone(),
        }
    }

    /// The internal name of a single class, or of the first in a set.
    pub fn name(&self, ty: RefType) -> &Name {
        match &self.entries[ty.0 as usize] {
            Entry::Class(name) => name,
            Entry::Union(members) => self.name(members[0]),
        }
    }

    pub fn describe(&self, ty: RefType) -> String {
        let name = |&member| crate::source_name(&crate::class_descriptor(self.name(member)));
        self.members(ty).iter().map(name).collect::<Vec<_>>().join(" or ")
    }

    pub fn union(&mut self, a: RefType, b: RefType) -> RefType {
        if a == b || a.min(b) == RefType::OBJECT {
            return a.min(b);
        }
        let mut members = self.members(a);
        members.extend(self.members(b));
        members.sort_unstable();
        members.dedup();
        *self.unions.entry(members).or_insert_with_key(|members| {
            self.entries.push(Entry::Union(members.clone()));
            RefType(self.entries.len() as u32 - 1)
        })
    }

    /// Whether every member is an array whose element type is `wanted`.
    pub fn is_array(&self, ty: RefType, wanted: impl Fn(Type) -> bool) -> bool {
        let element = |&member| self.name(member).strip_prefix('[').and_then(Type::of);
        self.members(ty).iter().all(|member| element(member).is_some_and(&wanted))
    }

    /// The type of the elements, if every member is an array of references.
    pub fn component(&mut self, ty: RefType) -> Option<RefType> {
        let mut all = None;
        for member in self.members(ty) {
            let name = self.name(member).clone();
            let element = name.strip_prefix('[').filter(|element| Type::of(element) == Some(Type::Ref))?;
            let element = self.named(crate::class_name(element));
            all = Some(self.union(all.unwrap_or(element), element));
        }
        all
    }

    pub fn facts(&mut self, class: RefType) -> Result<ClassFacts, ClassError> {
        if !self.facts.contains_key(&class) {
            let name = self.name(class).clone();
            self.facts.insert(class, self.hierarchy.class(&name)?);
        }
        Ok(self.facts[&class].clone())
    }

    /// Whether `ancestor` is `class` or one of its superclasses. Neither may be a set.
    pub fn is_subclass(&mut self, mut class: RefType, ancestor: RefType) -> Result<bool, ClassError> {
        let mut steps = 0;
        // A chain longer than the number of known types can only be a cycle.
        while class != ancestor && steps <= self.entries.len() && !self.name(class).starts_with('[') {
            let Some(parent) = self.facts(class)?.superclass else { break };
            class = self.named(&parent);
            steps += 1;
        }
        Ok(class == ancestor)
    }

    /// Whether `from` may be used as the single class `to`. Interfaces are checked at run time.
    pub fn is_assignable(&mut self, from: RefType, to: RefType) -> Result<bool, ClassError> {
        if from == to || to == RefType::OBJECT {
            return Ok(true);
        }
        if let Entry::Union(members) = &self.entries[from.0 as usize] {
            return members.clone().iter().try_fold(true, |all, &member| Ok(all && self.is_assignable(member, to)?));
        }
        match (self.name(from).starts_with('['), self.name(to).starts_with('[')) {
            (_, true) => match (self.component(from), self.component(to)) {
                (Some(from), Some(to)) => self.is_assignable(from, to),
                _ => Ok(false),
            },
            (true, false) => Ok(matches!(&**self.name(to), "java/lang/Cloneable" | "java/io/Serializable")),
            (false, false) => Ok(self.facts(to)?.is_interface || self.is_subclass(from, to)?),
        }
    }
}
