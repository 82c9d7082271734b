//! Lookups in Java's collections, by a key that Python spells like several of Java's.
//!
//! To Java the `Long` 7 is not the `Integer` 7, and `'c'` is not `"c"`. So before Python's call of a method
//! such as `get`, `contains` or `put`, the collection is asked which of them it holds.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use smallvec::{SmallVec, smallvec};
use vm::{ClassRef, JResult, MethodRef, Obj, Running, args, call, library, throw};

use crate::argument::{Argument, Copies};
use crate::boxes::wrapper;
use crate::generic::{Generic, unboxed_type};
use crate::reference::Reference;

const COLLECTION: &str = "java/util/Collection";
const MAP: &str = "java/util/Map";
const SORTED: [&str; 4] = [
    "java/util/SortedMap",
    "java/util/SortedSet",
    "java/util/PriorityQueue",
    "java/util/concurrent/PriorityBlockingQueue",
];

/// How the names of the methods begin that compare a key with a sorted collection's.
const COMPARING: [&str; 7] = ["floor", "ceiling", "lower", "higher", "head", "tail", "sub"];

/// What a method does with its first parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Find,
    /// It finds the key, or else adds it.
    Add,
    /// It compares the key with those of a sorted collection, as it does with any other `Object` parameter.
    Compare,
    FindAll,
    AddAll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Elements,
    Keys,
    Values,
}

/// A method that looks a key up in its receiver.
pub struct Lookup {
    purpose: Purpose,
    part: Part,
    is_sorted: bool,
    /// Says whether the receiver holds a key.
    contains: MethodRef,
}

/// The types of box that Python spells like a value, its own first. `Ref` stands for `String`.
type Spellings = SmallVec<[Type; 5]>;

fn spellings(key: &Argument) -> Spellings {
    match *key {
        Argument::Boxed(own, ref plain) => {
            [own].into_iter().chain(spellings(plain).into_iter().filter(|&ty| ty != own)).collect()
        }
        Argument::Int(_) => {
            [Type::Int, Type::Long, Type::Short, Type::Byte].into_iter().filter(|&ty| key.is_exactly(ty)).collect()
        }
        // Java prints the `Float` nearest to 0.1 as 0.1, so that is how people write it.
        Argument::Float(value) if key.is_exactly(Type::Float) || (value as f32).to_string().parse() == Ok(value) => {
            smallvec![Type::Double, Type::Float]
        }
        _ if key.as_char().is_some() => smallvec![Type::Ref, Type::Char],
        _ => Spellings::new(),
    }
}

fn class_of(t: &Running, spelling: Type) -> JResult<ClassRef> {
    if spelling == Type::Ref { Ok(t.known().string) } else { wrapper(t, spelling) }
}

impl Lookup {
    /// `owner` is the class of the method's receivers.
    pub fn of(t: &Running, owner: ClassRef, method: MethodRef) -> JResult<Option<Lookup>> {
        let is_a = |name: &str| owner.lineage().chain(owner.all_interfaces.iter().copied()).any(|it| *it.name == *name);
        let is_map = is_a(MAP);
        if method.is_static() || !(is_map || is_a(COLLECTION)) {
            return Ok(None);
        }
        let is_sorted = SORTED.into_iter().any(is_a);
        let has_keys = is_map || is_sorted || is_a("java/util/Set");
        let purpose = match &*method.name {
            "contains" | "remove" | "indexOf" | "lastIndexOf" | "search" => Purpose::Find,
            "removeFirstOccurrence" | "removeLastOccurrence" => Purpose::Find,
            "get" | "getOrDefault" | "containsKey" | "containsValue" if is_map => Purpose::Find,
            "replace" | "computeIfPresent" if is_map => Purpose::Find,
            "put" | "putIfAbsent" | "putFirst" | "putLast" if has_keys => Purpose::Add,
            "merge" | "compute" | "computeIfAbsent" if has_keys => Purpose::Add,
            "add" | "addFirst" | "addLast" | "offer" if has_keys => Purpose::Add,
            "containsAll" | "removeAll" | "retainAll" | "equals" => Purpose::FindAll,
            "addAll" | "putAll" if has_keys => Purpose::AddAll,
            name if is_sorted && COMPARING.iter().any(|start| name.starts_with(start)) => Purpose::Compare,
            _ => return Ok(None),
        };
        let (part, holder, contains) = match &*method.name {
            "containsValue" | "contains" if is_map => (Part::Values, MAP, "containsValue(Ljava/lang/Object;)Z"),
            _ if is_map => (Part::Keys, MAP, "containsKey(Ljava/lang/Object;)Z"),
            _ => (Part::Elements, COLLECTION, "contains(Ljava/lang/Object;)Z"),
        };
        let takes_many = matches!(purpose, Purpose::FindAll | Purpose::AddAll);
        let lookup = Lookup {
            purpose,
            part,
            is_sorted: is_sorted && part != Part::Values,
            contains: library::class(t, holder)?.method_named(contains),
        };
        Ok((takes_many || method.descriptor.starts_with("(Ljava/lang/Object;")).then_some(lookup))
    }

    /// Whether the parameter with this index, of which the receiver is the first, is a key.
    pub fn is_key(&self, index: usize) -> bool {
        index == 1 || (index > 1 && self.purpose == Purpose::Compare)
    }

    /// The type that `key` should become in place of `declared`, if the receiver's contents call for one.
    pub fn target(
        &self,
        t: &Running,
        receiver: &Reference,
        key: &Argument,
        declared: &Generic,
    ) -> JResult<Option<Generic>> {
        if matches!(self.purpose, Purpose::FindAll | Purpose::AddAll) {
            return self.target_of_many(t, receiver, key, declared);
        }
        let spellings = spellings(key);
        let is_number = matches!(key.plain(), Argument::Int(_) | Argument::Float(_));
        let erasure = declared.fallback().unwrap_or(declared.class);
        let is_declared = unboxed_type(&declared.class).is_some();
        let takes_any_object = !is_declared && erasure == t.known().object;
        let could_be_a_box = is_number || !spellings.is_empty();
        if !takes_any_object || !could_be_a_box {
            return Ok(None);
        }
        let spelling = if self.is_sorted {
            // Comparing an integer with a `Double` has one meaning only.
            let compares = |ty: &Type| spellings.contains(ty) || (is_number && *ty == Type::Double);
            first_type(t, receiver.get(t), self.part)?.filter(compares)
        } else if spellings.len() < 2 {
            None
        } else {
            match self.held_spelling(t, receiver.get(t), key, &spellings)? {
                None if self.purpose == Purpose::Add && !matches!(key, Argument::Boxed(..)) => {
                    self.usual_type(t, receiver)?.filter(|ty| spellings.contains(ty))
                }
                held => held,
            }
        };
        Ok(spelling.map(|ty| class_of(t, ty)).transpose()?.map(Generic::from))
    }

    /// The spelling that the receiver holds. If it holds none and refuses the key's own, one that it accepts.
    fn held_spelling(&self, t: &Running, receiver: Obj, key: &Argument, spellings: &[Type]) -> JResult<Option<Type>> {
        let Some(contains) = receiver.class().select(&self.contains) else { return Ok(None) };
        let mut accepted = None;
        for &ty in spellings {
            let spelled = key.plain().convert(t, &class_of(t, ty)?.into(), &mut Copies::ignoring())?;
            match or_none(t, call::method::<bool>(t, contains, args![receiver, spelled]))? {
                Some(true) => return Ok(Some(ty)),
                Some(false) => accepted = accepted.or(Some(ty)),
                None => {}
            }
        }
        Ok(accepted.filter(|&ty| ty != spellings[0]))
    }

    /// The type of the first key that the proxy saw. Finding a hash table's first key can take long.
    fn usual_type(&self, t: &Running, receiver: &Reference) -> JResult<Option<Type>> {
        let known = usize::from(receiver.key_type.load(Relaxed)).checked_sub(1);
        if let Some(index) = known {
            return Ok(Some(Type::PRIMITIVES.get(index).copied().unwrap_or(Type::Ref)));
        }
        let found = first_type(t, receiver.get(t), self.part)?;
        found.inspect(|&ty| receiver.key_type.store(ty as u8 + 1, Relaxed));
        Ok(found)
    }

    fn target_of_many(
        &self,
        t: &Running,
        receiver: &Reference,
        keys: &Argument,
        declared: &Generic,
    ) -> JResult<Option<Generic>> {
        let object = t.known().object;
        let (container, parts): (_, &[Part]) = match (keys, self.part) {
            (Argument::List(container) | Argument::Set(container), Part::Elements) => (container, &[Part::Elements]),
            (Argument::Map(container), Part::Keys) => (container, &[Part::Keys, Part::Values]),
            _ => return Ok(None),
        };
        if declared.class.is_array() {
            return Ok(None);
        }
        let mut arguments = Vec::new();
        for (index, &part) in parts.iter().enumerate() {
            let given = || container.elements.iter().skip(index).step_by(parts.len());
            let own = declared.argument(t, index);
            let is_sought = self.purpose == Purpose::FindAll || part != Part::Values;
            if own.class != object || !is_sought || given().all(|key| spellings(key).len() < 2) {
                arguments.push(own);
                continue;
            }
            // What is added must keep its value.
            let serves = |ty: &Type| {
                *ty != Type::Ref && (self.purpose == Purpose::FindAll || given().all(|key| spellings(key).contains(ty)))
            };
            arguments.push(match first_type(t, receiver.get(t), part)?.filter(serves) {
                Some(ty) => Generic::from(wrapper(t, ty)?).or_else(object),
                None => own,
            });
        }
        Ok(Some(Generic::new(declared.class, arguments)))
    }
}

/// A collection may refuse to be asked, as a sorted one does a key of the wrong class.
fn or_none<T>(t: &Running, answer: JResult<T>) -> JResult<Option<T>> {
    answer.map(Some).or_else(|_| t.catch_only("java/lang/RuntimeException").map(|_| None))
}

/// The type of the receiver's first element, key or value, which is `Ref` unless that is a box.
fn first_type<'t>(t: &'t Running, receiver: Obj<'t>, part: Part) -> JResult<Option<Type>> {
    let first = || {
        let collection = match part {
            Part::Elements => receiver,
            Part::Keys => ask(t, receiver, MAP, "keySet()Ljava/util/Set;")?,
            Part::Values => ask(t, receiver, MAP, "values()Ljava/util/Collection;")?,
        };
        let iterator: Obj = ask(t, collection, COLLECTION, "iterator()Ljava/util/Iterator;")?;
        if !ask::<bool>(t, iterator, "java/util/Iterator", "hasNext()Z")? {
            return Ok(None);
        }
        let first: Option<Obj> = ask(t, iterator, "java/util/Iterator", "next()Ljava/lang/Object;")?;
        Ok(Some(first.and_then(|first| unboxed_type(&first.class())).unwrap_or(Type::Ref)))
    };
    Ok(or_none(t, first())?.flatten())
}

/// Calls a method without parameters of an interface of the library.
fn ask<'t, R: vm::FromJava<'t>>(t: &'t Running, receiver: Obj, interface: &str, signature: &str) -> JResult<R> {
    let interface = library::class(t, interface)?;
    let method = receiver.class().select(&interface.method_named(signature));
    call::method(t, method.ok_or_else(|| throw::class_cast(t, receiver.class(), interface))?, args![receiver])
}
